//! A copy of a query's columns as plain Rust, which only rust-analyzer reads.
//!
//! It is made from the tokens alone, since a query that is being typed does not parse. It comes first in the
//! expansion, since completion expands twice and needs the two results to agree up to the cursor.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::quote;

use crate::parse::{CLAUSE_WORDS, is_bare, is_punct, is_word};
use crate::resolve::bare_names;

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
                use #runtime::__private as __pw;
                #code
            }
        }
    }, #expansion).1)
}

#[derive(Default)]
struct Mirror {
    code: TokenStream,
    /// Aliases and the names of `with`s, and whether the copy has a variable for each.
    names: Vec<(Ident, bool)>,
}

impl Mirror {
    fn scan(&mut self, tokens: TokenStream) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        for (index, token) in tokens.iter().enumerate() {
            let (before, after) = (&tokens[..index], &tokens[index + 1..]);
            let follows = |words: [&str; 2]| words.iter().any(|word| is_word(before.last(), word));
            match token {
                TokenTree::Group(group) => self.scan(group.stream()),
                TokenTree::Ident(name) if follows(["from", "join"]) && is_word(after.first(), "in") => {
                    self.alias(name, &after[1..]);
                }
                TokenTree::Ident(name) if follows(["with", "recursive"]) => self.names.push((name.clone(), false)),
                TokenTree::Ident(name) if is_bare(before) && self.is_variable(name) => {
                    let members = members(after);
                    self.code.extend(quote!(let _ = &#name #members;));
                }
                _ => {}
            }
        }
    }

    fn is_variable(&self, name: &Ident) -> bool {
        self.names.iter().rfind(|(bound, _)| bound == name).is_some_and(|&(_, is_variable)| is_variable)
    }

    fn alias(&mut self, name: &Ident, rest: &[TokenTree]) {
        let ends = |&index: &usize| {
            CLAUSE_WORDS.iter().chain(&["on"]).any(|word| is_word(rest.get(index), word)) && is_bare(&rest[..index])
        };
        let source: TokenStream = rest[..(1..rest.len()).find(ends).unwrap_or(rest.len())].iter().cloned().collect();
        let is_variable = is_name(name)
            && syn::parse2::<syn::Expr>(source.clone()).is_ok()
            && bare_names(source.clone()).iter().all(|used| self.names.iter().all(|(bound, _)| bound != used));
        if is_variable {
            let row = code!(__pw::probe(&(#source)).relation(0).whole().read(loop {}, loop {}).get(0));
            self.code.extend(code!(let #name = &*#row;));
        }
        self.names.push((name.clone(), is_variable));
    }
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
