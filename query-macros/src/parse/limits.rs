//! Refuses a query that is so large that the stages, which recurse, could overflow the stack.

use proc_macro2::{TokenStream, TokenTree};
use syn::Result;

use crate::tokens::marks::CLAUSE_WORDS;

const MAX_TOKENS: usize = 20_000;
const MAX_NESTING: usize = 32;
/// A chain of operators is a tree as deep as it is long.
const MAX_CHAIN: usize = 1000;

pub fn check_size(tokens: TokenStream) -> Result<()> {
    check(tokens, 0, 0, &mut 0)
}

fn check(tokens: TokenStream, nesting: usize, chain_around: usize, seen: &mut usize) -> Result<()> {
    let mut chain = chain_around;
    for token in tokens {
        (chain, *seen) = (chain + 1, *seen + 1);
        match &token {
            _ if *seen > MAX_TOKENS => refuse!(token, "a query has at most {MAX_TOKENS} tokens: split it"),
            _ if chain > MAX_CHAIN => {
                refuse!(token, "an expression has at most {MAX_CHAIN} tokens in a row: move some into a function")
            }
            TokenTree::Group(_) if nesting == MAX_NESTING => {
                refuse!(token, "brackets and subqueries nest at most {MAX_NESTING} deep: use `let` or `with`")
            }
            TokenTree::Group(group) => check(group.stream(), nesting + 1, chain, seen)?,
            TokenTree::Punct(punct) if ",;".contains(punct.as_char()) => chain = chain_around,
            TokenTree::Ident(word) if CLAUSE_WORDS.iter().any(|clause| word == clause) => chain = chain_around,
            _ => {}
        }
    }
    Ok(())
}
