//! Explains a query that is wrong because a part of it is SQL.
//!
//! Only a query that has been refused is searched, so none of these words is reserved.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use syn::Error;

use crate::tokens::marks::{CLAUSE_WORDS, is_bare, is_parenthesized, is_punct, is_word};

/// The words inside clauses, after which an operand follows.
const INNER_WORDS: &[&str] =
    &["all", "by", "else", "for", "if", "in", "match", "move", "mut", "on", "per", "recursive"];

pub fn sql_habit(tokens: TokenStream) -> Option<Error> {
    let tokens: Vec<_> = tokens.into_iter().collect();
    tokens.iter().enumerate().find_map(|(index, token)| match token {
        TokenTree::Group(group) => sql_habit(group.stream()),
        _ => advice(&tokens[..index], token, &tokens[index + 1..]).map(|advice| Error::new(token.span(), advice)),
    })
}

fn lower_case(token: Option<&TokenTree>) -> Option<String> {
    if let Some(TokenTree::Ident(word)) = token { Some(word.to_string().to_lowercase()) } else { None }
}

fn is_keyword(word: &str) -> bool {
    CLAUSE_WORDS.contains(&word) || INNER_WORDS.contains(&word)
}

fn ends_operand(before: &[TokenTree]) -> bool {
    match before.split_last() {
        Some((TokenTree::Ident(word), earlier)) => !is_keyword(&word.to_string()) || !is_bare(earlier),
        Some((TokenTree::Punct(punct), _)) => punct.as_char() == '?',
        other => other.is_some(),
    }
}

fn advice(before: &[TokenTree], token: &TokenTree, after: &[TokenTree]) -> Option<&'static str> {
    if is_punct(Some(token), '<') && is_punct(after.first(), '>') {
        return Some("expressions are Rust: write `!=`");
    }
    if is_punct(Some(token), '.') && after.is_empty() && ends_operand(before) {
        return Some("expected a column or a method after `.`");
    }
    let (word, next) = (lower_case(Some(token)).filter(|_| is_bare(before))?, lower_case(after.first()));
    let is_binding = before.len() >= 2
        && lower_case(before.get(before.len() - 2)).is_some_and(|word| ["from", "join", "for"].contains(&&*word));
    Some(match (word.as_str(), next.as_deref()) {
        ("case", Some("when")) => "expressions are Rust: write `if .. { .. } else { .. }` or `match`",
        ("not", Some("in")) if ends_operand(before) => {
            "expressions are Rust: write `![a, b].contains(&x)` or `!exists(..)`"
        }
        ("not", Some("like")) if ends_operand(before) => "expressions are Rust: write `!x.like(..)`",
        ("not", Some(next)) if !is_keyword(next) => "expressions are Rust: write `!`",
        ("outer", Some("join")) => "write `left join`, `right join` or `full join`, without `outer`",
        ("top", _) if is_word(before.last(), "select") && matches!(after.first(), Some(TokenTree::Literal(_))) => {
            "write `limit N` after `order by`"
        }
        _ if !ends_operand(before) => return None,
        ("and", _) => "expressions are Rust: write `&&`",
        ("or", _) => "expressions are Rust: write `||`",
        ("is", Some("null")) => "expressions are Rust: write `.is_none()`",
        ("is", Some("not")) => "expressions are Rust: write `.is_some()`",
        ("in", _) if !is_binding && !before.iter().any(|token| is_word(Some(token), "for")) => {
            "expressions are Rust: write `[a, b].contains(&x)`, `matches!(x, A | B)` or `exists(..)`"
        }
        ("between", _) => "expressions are Rust: write `(low..=high).contains(&x)`",
        ("like", _) => "expressions are Rust: write `x.like(..)`",
        ("ilike", _) => "expressions are Rust: write `x.to_lowercase().like(..)`",
        ("using", _) => "write the condition out: `on a.id == b.id`",
        _ => return None,
    })
}

/// The query with `grouping sets` for each `group by sets (..)`, if it has one. Where the query is accepted as it
/// stands, that is a call of the user's own function.
pub fn with_grouping_sets(tokens: TokenStream) -> Option<TokenStream> {
    let tokens = Vec::from_iter(tokens);
    let (mut spelt, mut is_changed, mut is_key) = (Vec::new(), false, false);
    for (index, token) in tokens.iter().enumerate() {
        let before = &tokens[..index];
        if is_bare(before) && CLAUSE_WORDS.iter().any(|word| is_word(Some(token), word)) {
            is_key = is_word(Some(token), "group");
        }
        let starts_key = is_key && (is_word(before.last(), "by") || is_punct(before.last(), ','));
        if starts_key && is_word(Some(token), "sets") && is_parenthesized(tokens.get(index + 1)) {
            spelt.push(Ident::new("grouping", token.span()).into());
            is_changed = true;
        }
        let inside = if let TokenTree::Group(group) = token { with_grouping_sets(group.stream()) } else { None };
        spelt.push(match (token, inside) {
            (TokenTree::Group(group), Some(inside)) => {
                let mut changed = Group::new(group.delimiter(), inside);
                changed.set_span(group.span());
                is_changed = true;
                changed.into()
            }
            _ => token.clone(),
        });
    }
    is_changed.then(|| spelt.into_iter().collect())
}
