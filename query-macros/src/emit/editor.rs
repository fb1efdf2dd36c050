//! A copy of a query's columns as plain Rust, which only rust-analyzer reads.
//!
//! It is made from the tokens alone, since a query that is being typed does not parse. It comes first in the
//! expansion, since completion expands twice and needs the two results to agree up to the cursor.

use proc_macro2::{Delimiter, Ident, TokenStream, TokenTree};
use quote::quote;
use syn::parse::Parser;

use crate::tokens::marks::{CLAUSE_WORDS, is_bare, is_punct, is_word};
use crate::tokens::names::bare_names;

/// The input of `query!` starts with the path of the runtime.
pub fn with_mirror(input: TokenStream, expansion: &TokenStream) -> TokenStream {
    let mut tokens = input.into_iter();
    let (runtime, mut mirror) = (tokens.next(), Mirror::default());
    mirror.scan(tokens.collect());
    let code = mirror.code;
    // A block around the expansion would drop the temporaries of its sources.
    code!(({
        #[allow(unexpected_cfgs)]
        {
            #[cfg(rust_analyzer)]
            {
                use #runtime::{__private as __pw, query as __query};
                #code
            }
        }
    }, #expansion).1)
}

#[derive(Default)]
struct Mirror {
    code: TokenStream,
    /// Aliases and the names of `with`s.
    names: Vec<Ident>,
}

impl Mirror {
    fn scan(&mut self, tokens: TokenStream) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        for (index, token) in tokens.iter().enumerate() {
            let (before, after) = (&tokens[..index], &tokens[index + 1..]);
            let follows = |words: [&str; 2]| words.iter().any(|word| is_word(before.last(), word));
            match token {
                alias if follows(["from", "join"]) && is_word(after.first(), "in") => self.alias(alias, &after[1..]),
                TokenTree::Group(group) => {
                    self.scan(group.stream());
                    if let [.., with, name, _] = before
                        && ["with", "recursive"].iter().any(|word| is_word(Some(with), word))
                    {
                        self.bind(name, &result_of(token).unwrap_or_default());
                    }
                }
                TokenTree::Ident(name) if is_bare(before) && self.names.contains(name) => {
                    let members = members(after);
                    self.code.extend(quote!(let _ = &#name #members;));
                }
                _ => {}
            }
        }
    }

    fn alias(&mut self, alias: &TokenTree, rest: &[TokenTree]) {
        let ends = |&index: &usize| {
            CLAUSE_WORDS.iter().chain(&["on"]).any(|word| is_word(rest.get(index), word)) && is_bare(&rest[..index])
        };
        let source = &rest[..(1..rest.len()).find(ends).unwrap_or(rest.len())];
        let source = match source {
            [subquery] if let Some(rows) = result_of(subquery) => rows,
            _ => source.iter().cloned().collect(),
        };
        if syn::parse2::<syn::Expr>(source.clone()).is_ok() {
            self.bind(alias, &code!(*__pw::probe(&(#source)).relation(0).whole().read(loop {}, loop {}).get(0)));
        }
    }

    fn bind(&mut self, pattern: &TokenTree, value: &TokenStream) {
        if !value.is_empty() && syn::Pat::parse_single.parse2(quote!(#pattern)).is_ok() {
            self.code.extend(code!(let #pattern = &#value;));
            self.names.extend(bare_names(quote!(#pattern)));
        }
    }
}

/// The rows of a subquery. Its first part alone gives their type, and is never recursive.
fn result_of(subquery: &TokenTree) -> Option<TokenStream> {
    let TokenTree::Group(group) = subquery else { return None };
    let tokens = Vec::from_iter(group.stream());
    let first = tokens.split(|token| is_word(Some(token), "union")).next()?;
    let is_query = ["from", "select"].iter().any(|word| is_word(first.first(), word));
    (group.delimiter() == Delimiter::Parenthesis && is_query).then(|| code!(__query! { #(#first)* }.run().unwrap()))
}

fn is_name(word: &Ident) -> bool {
    syn::parse2::<Ident>(quote!(#word)).is_ok()
}

/// The fields at the start of these tokens. A dot that still lacks its field is given one.
fn members(tokens: &[TokenTree]) -> TokenStream {
    let (mut members, mut rest) = (TokenStream::new(), tokens);
    while let [dot, after @ ..] = rest
        && is_punct(Some(dot), '.')
    {
        match after {
            [TokenTree::Ident(_), TokenTree::Group(_), ..] | [TokenTree::Literal(_), ..] => break,
            _ if is_punct(after.first(), '.') || is_punct(after.get(1), ':') => break,
            [TokenTree::Ident(field), later @ ..] if is_name(field) => {
                members.extend(quote!(#dot #field));
                rest = later;
            }
            _ => return code!(#members #dot __field),
        }
    }
    members
}
