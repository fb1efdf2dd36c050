//! A copy of a query's columns as plain Rust, which only rust-analyzer reads.
//!
//! It is made from the tokens alone, since a query that is being typed does not parse. It comes first in the
//! expansion, since completion expands twice and needs the two results to agree up to the cursor.

use proc_macro2::{Delimiter, Ident, TokenStream, TokenTree};
use quote::quote;
use syn::parse::Parser;

use crate::tokens::marks::{CLAUSE_WORDS, is_bare, is_punct, is_word, pattern_len};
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
                _ if follows(["from", "join"])
                    && let Some(len) = pattern_len(&tokens[index..]) =>
                {
                    self.alias(&tokens[index..index + len], &tokens[index + len + 1..]);
                }
                _ if is_word(Some(token), "let") => self.binding(after),
                TokenTree::Group(group) => {
                    self.scan(group.stream());
                    if let [.., with, name, _] = before
                        && ["with", "recursive"].iter().any(|word| is_word(Some(with), word))
                    {
                        self.bind(std::slice::from_ref(name), &result_of(token).unwrap_or_default());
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

    fn alias(&mut self, alias: &[TokenTree], rest: &[TokenTree]) {
        let ends = |&index: &usize| {
            CLAUSE_WORDS.iter().chain(&["on"]).any(|word| is_word(rest.get(index), word)) && is_bare(&rest[..index])
        };
        let source = &rest[..(1..rest.len()).find(ends).unwrap_or(rest.len())];
        let source = match source {
            [subquery] if let Some(rows) = result_of(subquery) => rows,
            _ => source.iter().cloned().collect(),
        };
        if syn::parse2::<syn::Expr>(source.clone()).is_ok() {
            let rows = code!(__pw::probe(&__pw::probe(__pw::probe(&(#source)).unsharded()).relation(0)).rows());
            self.bind(alias, &code!(*__pw::probe(#rows.whole().read(loop {}, loop {})).uncloned().get(0)));
        }
    }

    /// A `let` of a place. The pattern may be one that not every row matches.
    fn binding(&mut self, tokens: &[TokenTree]) {
        let Some(equals) = tokens.iter().position(|token| is_punct(Some(token), '=')) else { return };
        if let [TokenTree::Ident(name), after @ ..] = &tokens[equals + 1..]
            && self.names.contains(name)
            && let members = members(after)
            && after.get(members.clone().into_iter().count()).is_none_or(|next| !is_punct(Some(next), '.'))
            && !members.to_string().contains("__field")
        {
            self.bind(&tokens[..equals], &quote!(#name #members));
        }
    }

    fn bind(&mut self, pattern: &[TokenTree], value: &TokenStream) {
        if !value.is_empty() && syn::Pat::parse_single.parse2(quote!(#(#pattern)*)).is_ok() {
            self.code.extend(code!(let #(#pattern)* = &#value else { loop {} };));
            let is_variable = |name: &Ident| is_name(name) && !name.to_string().starts_with(char::is_uppercase);
            self.names.extend(bare_names(quote!(#(#pattern)*)).into_iter().filter(is_variable));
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
