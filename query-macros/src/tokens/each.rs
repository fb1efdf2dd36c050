//! The prefix `each`, which is a keyword only where the tokens would not parse otherwise.
//!
//! It becomes a `*` with an attribute, so that syn gives it the precedence of a unary operator.

use proc_macro2::{Delimiter, Ident, TokenStream, TokenTree};
use quote::quote_spanned;

use super::marks::{CLAUSE_WORDS, MARK, is_bare, is_punct, is_word};

/// The words that can follow a variable, besides those that start a clause.
const FOLLOWERS: &[&str] = &["as", "asc", "desc", "else", "for", "if", "in", "nulls", "on", "per", "range", "rows"];

/// Any other macro may have an `each` in its own syntax.
pub const KNOWN_MACROS: &[&str] = &["format", "matches", "vec"];

pub fn is_keyword(tokens: &[TokenTree], index: usize) -> bool {
    let next = |steps: usize| tokens.get(index + steps);
    let starts_operand = match next(1) {
        Some(TokenTree::Ident(word)) => {
            let is_receiver = is_punct(next(2), '.') && matches!(next(3), Some(TokenTree::Ident(_)));
            is_receiver || CLAUSE_WORDS.iter().chain(FOLLOWERS).all(|follower| word != follower)
        }
        Some(TokenTree::Group(group)) => group.delimiter() == Delimiter::None,
        other => matches!(other, Some(TokenTree::Literal(_))),
    };
    is_word(next(0), "each") && starts_operand && is_bare(&tokens[..index])
}

pub fn mark(each: &TokenTree) -> TokenStream {
    let mark = Ident::new(MARK, each.span());
    quote_spanned!(each.span()=> #[#mark] *)
}

/// Whether these tokens start with what [`mark`] gives.
pub fn is_marked(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [hash, TokenTree::Group(attribute), _, ..]
        if is_punct(Some(hash), '#') && is_word(attribute.stream().into_iter().next().as_ref(), MARK))
}

pub fn has_each(tokens: TokenStream) -> bool {
    let tokens: Vec<_> = tokens.into_iter().collect();
    tokens.iter().enumerate().any(|(index, token)| {
        is_marked(&tokens[index..]) || matches!(token, TokenTree::Group(group) if has_each(group.stream()))
    })
}

/// What follows the word, if the expression starts with it.
pub fn each_operand(expr: &syn::Expr) -> Option<&syn::Expr> {
    let syn::Expr::Unary(unary) = expr else { return None };
    unary.attrs.iter().any(|attribute| attribute.path().is_ident(MARK)).then_some(&unary.expr)
}
