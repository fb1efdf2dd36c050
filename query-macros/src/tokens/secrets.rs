//! Keeps credentials that are written into a source out of its plan.

use proc_macro2::{Group, Literal, TokenStream, TokenTree};

use super::marks::{is_word, regrouped};

/// Without the arguments of `.option(..)`, and without the user and the query of any URL.
pub fn without_secrets(tokens: TokenStream) -> TokenStream {
    let mut kept = Vec::new();
    for token in tokens {
        kept.push(match token {
            TokenTree::Group(group) if is_word(kept.last(), "option") => {
                Group::new(group.delimiter(), code!(..)).into()
            }
            TokenTree::Group(group) => regrouped(&group, without_secrets(group.stream())),
            TokenTree::Literal(literal) => bare_url(&literal).unwrap_or(literal).into(),
            other => other,
        });
    }
    kept.into_iter().collect()
}

fn bare_url(literal: &Literal) -> Option<Literal> {
    let syn::Lit::Str(text) = syn::Lit::new(literal.clone()) else { return None };
    let text = text.value();
    let (scheme, rest) = text.split_once("://")?;
    // In the key of an object, a `?` is a wildcard.
    let rest = if scheme.starts_with("http") || rest.contains("sig=") { rest.split('?').next()? } else { rest };
    let host = rest.split('/').next()?.rfind('@').map_or(0, |at| at + 1);
    Some(Literal::string(&format!("{scheme}://{}", &rest[host..])))
}
