//! What is inside a mark: a subquery, an aggregate, a window or an anonymous struct.

use proc_macro2::{Ident, TokenStream};
use quote::quote_spanned;
use syn::parse::{Parse, ParseStream};
use syn::{Expr, Result, Token, braced, parenthesized, token};

use super::syntax::{Call, Frame, Marked, Over};
use super::{eat, expect, item, list, order, peek, tokens_between};
use crate::tokens::code::at;
use crate::tokens::marks::{MARK, starts_query};
use crate::tokens::shape::Shape;

/// `None` for a macro of the user's.
pub fn marked(call: &syn::Macro) -> Option<Result<Marked>> {
    call.path.is_ident(MARK).then(|| call.parse_body())
}

impl Parse for Marked {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        if input.peek(token::Brace) {
            let fields;
            braced!(fields in input);
            return list(&fields, item).map(Self::Struct);
        }
        let name: Option<Ident> = if input.peek(token::Paren) { None } else { Some(input.parse()?) };
        let inner;
        parenthesized!(inner in input);
        match name {
            None => inner.parse().map(Self::Subquery),
            Some(name) if name == "exists" => inner.parse().map(Self::Exists),
            Some(name) if name == "collect" && starts_query(&inner.fork().parse()?) => {
                let (rows, row): (TokenStream, _) = (inner.parse()?, Ident::new("__item", at(name.span())));
                let mark = Ident::new(MARK, name.span());
                let collected = quote_spanned!(name.span()=> from #row in #mark!((#rows)) select #mark!(#name(#row)));
                syn::parse2(collected).map(Self::List)
            }
            Some(name) => {
                let mut call = call(name, &inner)?;
                if eat(input, "over") {
                    let inner;
                    parenthesized!(inner in input);
                    call.over = Some(over(&inner)?);
                }
                Ok(Self::Call(Box::new(call)))
            }
        }
    }
}

fn peek_by(input: ParseStream<'_>, word: &str) -> bool {
    let fork = input.fork();
    eat(&fork, word) && peek(&fork, "by")
}

fn call(name: Ident, input: ParseStream<'_>) -> Result<Call> {
    let rest = input.cursor().token_tree().map(|(_, rest)| rest);
    let is_alone = rest.is_some_and(|rest| rest.eof());
    if input.peek(Token![*]) && is_alone {
        return Err(input.error("to count rows, write `count()`"));
    }
    let distinct = !is_alone && !input.peek2(Token![.]) && eat(input, "distinct");
    let has_none = input.is_empty() || peek(input, "where") || peek_by(input, "order");
    let arguments = if has_none { Vec::new() } else { list(input, Expr::parse)? };
    if peek(input, "exact") && name != "sum" && name != "avg" {
        return Err(input.error("only `sum` and `avg` can be `exact`"));
    }
    let exact = eat(input, "exact");
    let (mut filter, mut order) = (None, Vec::new());
    while !input.is_empty() {
        if filter.is_none() && eat(input, "where") {
            filter = Some(input.parse()?);
        } else if order.is_empty() && eat(input, "order") {
            order = order::by(input)?;
        } else {
            return Err(input.error("expected `,`, `where`, `order by` or `)`"));
        }
    }
    Ok(Call { name, distinct, exact, arguments, filter, order, over: None })
}

fn over(input: ParseStream<'_>) -> Result<Over> {
    let start = input.cursor();
    let partition =
        if eat(input, "partition") { expect(input, "by").and_then(|()| list(input, Expr::parse))? } else { Vec::new() };
    let order = if eat(input, "order") { order::by(input)? } else { Vec::new() };
    let arrangement = Shape::of(&tokens_between(start, input.cursor()));
    let by_range = eat(input, "range");
    let frame = if by_range || eat(input, "rows") {
        match input.parse()? {
            Expr::Range(ends) => Some(Frame { by_range, ends }),
            other => refuse!(other, "a frame is a range of offsets from the current row, such as `-2..=0`"),
        }
    } else {
        None
    };
    if !input.is_empty() {
        return Err(input.error("expected `partition by`, `order by`, and `rows` or `range`, in that order"));
    }
    Ok(Over { partition, order, arrangement, frame })
}
