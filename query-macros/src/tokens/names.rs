//! Finds the names that some tokens use.

use proc_macro2::{Ident, TokenStream, TokenTree};

use super::marks::is_bare;

/// The words that could be variables, those that a format string captures included.
pub fn bare_names(tokens: TokenStream) -> Vec<Ident> {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let mut names = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        match token {
            TokenTree::Ident(name) if is_bare(&tokens[..index]) => names.push(name.clone()),
            TokenTree::Group(group) => names.extend(bare_names(group.stream())),
            TokenTree::Literal(literal) => names.extend(captured_names(literal)),
            _ => {}
        }
    }
    names
}

/// The names in `{name}`, `{name:?}` and `{:name$}`.
pub fn captured_names(literal: &proc_macro2::Literal) -> Vec<Ident> {
    let text = literal.to_string().replace("{{", "");
    let placeholders = text.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    let words = placeholders.flat_map(|placeholder| {
        let (name, spec) = placeholder.split_once(':').unwrap_or((placeholder, ""));
        let is_word = |character: char| character.is_alphanumeric() || character == '_';
        let counts = spec.split('$').rev().skip(1).filter_map(move |before| before.rsplit(|c| !is_word(c)).next());
        counts.chain([name])
    });
    let parse = |word: &str| {
        syn::parse_str::<Ident>(word).ok().map(|_| Ident::new(word.trim_start_matches("r#"), literal.span()))
    };
    words.filter(|word| word.chars().all(|c| c.is_alphanumeric() || c == '_')).filter_map(parse).collect()
}
