//! Writes tokens whose local names cannot meet the user's.
//!
//! Emitted code calls the runtime as `__pw`, and a kernel's position in its chunk is `__i`.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::ToTokens;

/// `quote!` with hygiene.
macro_rules! code {
    ($($code:tt)*) => { ::quote::quote_spanned!(::proc_macro2::Span::mixed_site()=> $($code)*) };
}

/// `code!` whose errors point at a token of the user's.
macro_rules! code_at {
    ($span:expr => $($code:tt)*) => { ::quote::quote_spanned!($crate::tokens::code::at($span)=> $($code)*) };
}

/// Returns a build error at some tokens.
macro_rules! refuse {
    ($tokens:expr, $($message:tt)*) => { return Err(::syn::Error::new_spanned($tokens, format!($($message)*))) };
}

pub fn at(span: Span) -> Span {
    Span::mixed_site().located_at(span)
}

pub fn local(kind: &str, number: usize) -> Ident {
    Ident::new(&format!("__{kind}{number}"), Span::mixed_site())
}

/// The token that stands for an expression in an error. Of a call, that is its name.
pub fn last_span(tokens: &impl ToTokens) -> Span {
    let tokens: Vec<_> = tokens.to_token_stream().into_iter().collect();
    let word = tokens.iter().rfind(|token| matches!(token, TokenTree::Ident(_) | TokenTree::Literal(_)));
    word.or(tokens.last()).map_or_else(Span::call_site, TokenTree::span)
}

pub fn option(value: Option<impl ToTokens>) -> TokenStream {
    value.map_or(code!(__pw::None), |value| code!(__pw::Some(#value)))
}

/// A cell as an expression sees it: a copy if it is `Copy`, and `&str` for a `String`.
pub fn seen(span: Span, cell: &TokenStream) -> TokenStream {
    code_at!(span=> __pw::probe(#cell).see().0)
}

/// `?` for the runtime's errors, without the traits that rustc would have to resolve for it.
pub fn propagate(result: &TokenStream) -> TokenStream {
    code!((match #result { __pw::Ok(__value) => __value, __pw::Err(__error) => return __pw::Err(__error) }))
}
