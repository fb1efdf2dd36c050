//! Prints the user's tokens as people write them, for plans and messages.

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};
use quote::ToTokens;

use super::marks::unmark;

pub fn text(tokens: &impl ToTokens) -> String {
    let mut out = String::new();
    write(unmark(tokens.to_token_stream()), &mut out);
    out
}

pub fn list<T>(items: impl IntoIterator<Item = T>, text: impl FnMut(T) -> String) -> String {
    items.into_iter().map(text).collect::<Vec<_>>().join(", ")
}

/// Words that an operand follows.
const KEYWORDS: &[&str] = &[
    "all",
    "as",
    "by",
    "else",
    "except",
    "if",
    "in",
    "intersect",
    "let",
    "match",
    "on",
    "over",
    "ref",
    "rows",
    "select",
    "union",
    "where",
];

fn write(tokens: TokenStream, out: &mut String) {
    // Whether the last token ended an operand, and whether a space may follow it.
    let (mut operand, mut spaced) = (false, false);
    let (mut generics, mut in_parameters) = (0, false);
    let mut tokens = tokens.into_iter().peekable();
    while let Some(token) = tokens.next() {
        let (word, before, after, ends_operand) = match token {
            TokenTree::Group(group) => {
                let mut inner = String::new();
                write(group.stream(), &mut inner);
                match group.delimiter() {
                    Delimiter::Parenthesis => (format!("({inner})"), !operand, true, true),
                    Delimiter::Bracket => (format!("[{inner}]"), !operand, true, true),
                    Delimiter::Brace => (format!("{{ {inner} }}"), true, true, true),
                    Delimiter::None => (inner, true, true, true),
                }
            }
            TokenTree::Punct(first) => {
                let (mut word, mut spacing) = (first.to_string(), first.spacing());
                while let (Spacing::Joint, Some(TokenTree::Punct(next))) = (spacing, tokens.peek())
                    && is_operator(&format!("{word}{next}"))
                {
                    spacing = next.spacing();
                    word.push(next.as_char());
                    tokens.next();
                }
                let (before, after, ends_operand) = match word.as_str() {
                    "<" if generics > 0 || out.ends_with("::") => (false, false, (generics += 1, false).1),
                    ">" if generics > 0 => (false, true, (generics -= 1, true).1),
                    "|" if in_parameters || !operand => {
                        in_parameters = !in_parameters;
                        (in_parameters, !in_parameters, false)
                    }
                    "." | "::" | ".." | "..=" => (!operand, false, false),
                    "," | ";" | ":" => (false, true, false),
                    "?" => (false, true, true),
                    "!" if operand => (false, true, true),
                    "!" | "-" | "*" | "&" | "&&" | "'" if !operand => (true, false, false),
                    "-" if is_date(out) => (false, false, false),
                    _ => (true, true, false),
                };
                (word, before, after, ends_operand)
            }
            word => {
                let word = word.to_string();
                let is_keyword = KEYWORDS.contains(&word.as_str()) && !out.ends_with('.') && (word != "all" || spaced);
                (word, true, true, !is_keyword)
            }
        };
        if before && spaced {
            out.push(' ');
        }
        out.push_str(&word);
        (operand, spaced) = (ends_operand, after);
    }
}

fn is_operator(word: &str) -> bool {
    let operators = "== != <= >= && || :: .. ..= => -> << >> += -= *= /= %= |= &= ^= <<= >>=";
    operators.split(' ').any(|operator| operator == word)
}

/// Whether the text so far is the year, or the year and month, of a date.
fn is_date(text: &str) -> bool {
    matches!(text.len(), 4 | 7) && text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-')
}

#[cfg(test)]
mod tests {
    #[test]
    fn prints_as_rustfmt_would() {
        for written in [
            "o.total * (1 - o.discount?) >= -5 && !o.tags.iter().any(|t| t == &name)",
            "x.round::<2>() < date!(1995-03-15).add_days(n as i64)",
            "if a { [1, 2][0] } else { f(&xs[1..], 'c') }",
            "sum(o.total where o.paid) over (partition by o.id rows -2..=0)",
        ] {
            assert_eq!(super::text(&written.parse::<proc_macro2::TokenStream>().unwrap()), written);
        }
    }
}
