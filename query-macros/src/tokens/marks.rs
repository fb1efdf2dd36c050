//! Wraps the parts of an expression that are not Rust in a macro call, so that syn can parse the rest.
//!
//! They are aggregates, windows, subqueries and anonymous structs. `parse::call` parses what is inside a mark.

use proc_macro2::{Delimiter, Group, Ident, Punct, Spacing, TokenStream, TokenTree};

use super::each;

pub const MARK: &str = "__pipewright";
pub const ESCAPE: &str = "__pipewright_escape";

/// The words that start a clause.
pub const CLAUSE_WORDS: &[&str] = &[
    "asof",
    "distinct",
    "except",
    "from",
    "full",
    "group",
    "intersect",
    "join",
    "left",
    "let",
    "limit",
    "offset",
    "order",
    "right",
    "select",
    "union",
    "where",
    "with",
];

pub const AGGREGATES: &[&str] = &[
    "aggregate",
    "all",
    "any",
    "arg_max",
    "arg_min",
    "avg",
    "collect",
    "corr",
    "count",
    "first",
    "last",
    "max",
    "median",
    "min",
    "quantile",
    "stddev",
    "sum",
    "variance",
];

pub const WINDOW_FUNCTIONS: &[&str] = &["dense_rank", "lag", "lead", "ntile", "rank", "row_number"];

pub fn is_word(token: Option<&TokenTree>, word: &str) -> bool {
    matches!(token, Some(TokenTree::Ident(ident)) if ident == word)
}

pub fn is_punct(token: Option<&TokenTree>, character: char) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == character)
}

pub fn is_parenthesized(token: Option<&TokenTree>) -> bool {
    matches!(token, Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Parenthesis)
}

/// Whether the word after these tokens is a name of its own, and no field, method or end of a path.
pub fn is_bare(before: &[TokenTree]) -> bool {
    let back = |steps: usize| before.len().checked_sub(steps).map(|index| &before[index]);
    let is_member = is_punct(back(1), '.') && !is_punct(back(2), '.');
    let is_in_path = is_punct(back(1), ':') && is_punct(back(2), ':');
    !(is_member || is_in_path || is_word(back(1), "fn") || is_punct(back(1), '\''))
}

/// The length of the alias or pattern at the start of these tokens, if `in` follows it.
pub fn pattern_len(tokens: &[TokenTree]) -> Option<usize> {
    let is_separator = |token| is_punct(Some(token), ':');
    let mut path = 1;
    while tokens.get(path..path + 2).is_some_and(|colons| colons.iter().all(is_separator)) {
        path += 3;
    }
    let has_fields = matches!(tokens.get(path), Some(TokenTree::Group(_)));
    Some(path + usize::from(has_fields)).filter(|&len| is_word(tokens.get(len), "in"))
}

pub fn starts_query(tokens: &TokenStream) -> bool {
    let start = Vec::from_iter(tokens.clone());
    is_word(start.first(), "with") && matches!(start.get(1), Some(TokenTree::Ident(name)) if name != "as")
        || is_word(start.first(), "from") && pattern_len(&start[1..]).is_some()
}

fn is_query(group: &Group) -> bool {
    group.delimiter() == Delimiter::Parenthesis && starts_query(&group.stream())
}

/// Whether it is braces around fields, where Rust would take only a block. No block starts with `name:` or `a.b,`.
fn is_struct(before: &[TokenTree], group: &Group) -> bool {
    let starts_value = match before.last() {
        Some(TokenTree::Punct(punct)) => ",:=".contains(punct.as_char()) && is_bare(before),
        last => last.is_none() || is_word(last, "select") || is_word(last, "ref"),
    };
    if group.delimiter() != Delimiter::Brace || !starts_value {
        return false;
    }
    let fields = Vec::from_iter(group.stream());
    let is_name = |index: usize| matches!(fields.get(index), Some(TokenTree::Ident(_)));
    let end = (1..).step_by(2).find(|&dot| !(is_punct(fields.get(dot), '.') && is_name(dot + 1))).unwrap_or(1);
    is_name(0) && (is_punct(fields.get(end), ',') || is_punct(fields.get(1), ':') && !is_punct(fields.get(2), ':'))
}

pub fn regrouped(group: &Group, stream: TokenStream) -> TokenTree {
    let mut new = Group::new(group.delimiter(), stream);
    new.set_span(group.span());
    new.into()
}

pub fn mark(tokens: TokenStream) -> TokenStream {
    mark_with(tokens, true)
}

fn mark_with(tokens: TokenStream, allows_each: bool) -> TokenStream {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let descend = |index: usize| match &tokens[index] {
        TokenTree::Group(group) => {
            regrouped(group, mark_with(group.stream(), allows_each && !ends_with_foreign_macro(&tokens[..index])))
        }
        other => other.clone(),
    };
    let (mut out, mut index) = (Vec::new(), 0);
    while let Some(token) = tokens.get(index) {
        let next = |steps: usize| tokens.get(index + steps);
        let marked = match token {
            TokenTree::Ident(name) if name == "query" && is_punct(next(1), '!') && next(2).is_some() => {
                out.extend_from_slice(&tokens[index..index + 3]);
                index += 3;
                continue;
            }
            _ if allows_each && each::is_keyword(&tokens, index) => {
                out.extend(each::mark(token));
                index += 1;
                continue;
            }
            TokenTree::Group(group) if let Some(marked) = mark_escape(&tokens[..index], group) => {
                out.push(regrouped(group, mark_with(marked, allows_each)));
                index += 1;
                continue;
            }
            TokenTree::Ident(name) if is_parenthesized(next(1)) && is_bare(&tokens[..index]) => {
                let name = name.to_string();
                let follows_set_word = ["union", "intersect", "except"].iter().any(|word| is_word(out.last(), word));
                let reserved =
                    [AGGREGATES, WINDOW_FUNCTIONS, &["exists", "is_total"]].concat().contains(&name.as_str());
                if !reserved || follows_set_word {
                    0
                } else if is_word(next(2), "over") && is_parenthesized(next(3)) {
                    4
                } else {
                    2
                }
            }
            TokenTree::Group(group) if is_query(group) || allows_each && is_struct(&tokens[..index], group) => 1,
            _ => 0,
        };
        if marked == 0 {
            out.push(descend(index));
        } else {
            let mut group = Group::new(Delimiter::Parenthesis, (index..index + marked).map(descend).collect());
            group.set_span(tokens[index + marked - 1].span());
            let mut bang = Punct::new('!', Spacing::Alone);
            bang.set_span(token.span());
            out.extend([Ident::new(MARK, token.span()).into(), bang.into(), group.into()]);
        }
        index += marked.max(1);
    }
    out.into_iter().collect()
}

/// The arguments of `.like(pattern escape 'c')`, with an assignment for syn to parse in place of the word.
fn mark_escape(before: &[TokenTree], arguments: &Group) -> Option<TokenStream> {
    let [.., dot, method] = before else { return None };
    let tokens =
        Vec::from_iter((is_punct(Some(dot), '.') && is_word(Some(method), "like")).then(|| arguments.stream())?);
    let [pattern @ .., word, character @ TokenTree::Literal(_)] = &tokens[..] else { return None };
    let escape = Ident::new(ESCAPE, word.span());
    (is_word(Some(word), "escape") && !pattern.is_empty()).then(|| quote::quote!(#(#pattern)* = #escape(#character)))
}

/// Whether these tokens end with the name and the `!` of a macro whose syntax is unknown.
fn ends_with_foreign_macro(tokens: &[TokenTree]) -> bool {
    let [.., TokenTree::Ident(name), bang] = tokens else { return false };
    let mut others = [each::KNOWN_MACROS, CLAUSE_WORDS, &["by", "if", "on", "while"]].into_iter().flatten();
    is_punct(Some(bang), '!') && others.all(|other| name != other)
}

/// Gives back the tokens as they were written.
pub fn unmark(tokens: TokenStream) -> TokenStream {
    let (mut out, mut tokens) = (Vec::new(), Vec::from_iter(tokens).into_iter());
    loop {
        let is_each = each::is_marked(tokens.as_slice());
        match tokens.next() {
            Some(_) if is_each => out.extend(tokens.nth(1).map(|star| Ident::new("each", star.span()).into())),
            Some(TokenTree::Ident(name)) if name == ESCAPE => {
                out.pop();
                out.push(Ident::new("escape", name.span()).into());
                if let Some(TokenTree::Group(character)) = tokens.next() {
                    out.extend(character.stream());
                }
            }
            Some(TokenTree::Ident(name)) if name == MARK => {
                if let Some(TokenTree::Group(group)) = tokens.nth(1) {
                    out.extend(unmark(group.stream()));
                }
            }
            Some(TokenTree::Group(group)) => out.push(regrouped(&group, unmark(group.stream()))),
            Some(other) => out.push(other),
            None => return out.into_iter().collect(),
        }
    }
}

/// Whether there is a mark whose contents pass the test. Marks inside subqueries do not count.
fn has_mark(tokens: TokenStream, test: &dyn Fn(&[TokenTree]) -> bool) -> bool {
    let tokens: Vec<_> = tokens.into_iter().collect();
    tokens.iter().enumerate().any(|(index, token)| {
        let TokenTree::Group(group) = token else { return false };
        let is_mark = index >= 2 && is_word(tokens.get(index - 2), MARK);
        is_mark && test(&group.stream().into_iter().collect::<Vec<_>>())
            || !is_query(group) && has_mark(group.stream(), test)
    })
}

/// Whether there is an aggregate that is no window.
pub fn has_aggregate(tokens: TokenStream) -> bool {
    has_mark(tokens, &is_aggregate)
}

fn is_aggregate(mark: &[TokenTree]) -> bool {
    mark.len() == 2 && AGGREGATES.contains(&mark[0].to_string().as_str()) && !is_subquery(mark)
}

pub fn has_window(tokens: TokenStream) -> bool {
    has_mark(tokens, &|inner| inner.len() == 4)
}

pub fn has_subquery(tokens: TokenStream) -> bool {
    has_mark(tokens, &is_subquery)
}

fn is_subquery(mark: &[TokenTree]) -> bool {
    let is_query = matches!(mark.last(), Some(TokenTree::Group(group)) if is_query(group));
    is_word(mark.first(), "exists") || is_query && (mark.len() == 1 || is_word(mark.first(), "collect"))
}

/// The aggregates that are no windows, as their marks hold them. Those inside subqueries do not count.
pub fn aggregates(tokens: TokenStream) -> Vec<TokenStream> {
    let found = std::cell::RefCell::new(Vec::new());
    has_mark(tokens, &|inner| {
        (found.borrow_mut().extend(is_aggregate(inner).then(|| inner.iter().cloned().collect())), false).1
    });
    found.into_inner()
}
