//! The keys of `order by`.

use syn::parse::ParseStream;
use syn::parse::discouraged::Speculative;
use syn::{Expr, Pat, Result, Token, braced, parenthesized, token};

use super::syntax::{OrderArm, OrderItem, SortKey};
use super::{eat, expect, list, refuse_position};

/// What follows the word `order`.
pub fn by(input: ParseStream<'_>) -> Result<Vec<OrderItem>> {
    expect(input, "by")?;
    list(input, item)
}

fn item(input: ParseStream<'_>) -> Result<OrderItem> {
    if !input.peek(Token![match]) {
        refuse_position(input)?;
        return key(input).map(OrderItem::Key);
    }
    let (as_plain, as_choice) = (input.fork(), input.fork());
    match (key(&as_plain), choice(&as_choice)) {
        // Something follows the braces, as in `match .. { .. } desc`.
        (Ok(plain), choice) if choice.is_err() || as_plain.cursor() > as_choice.cursor() => {
            input.advance_to(&as_plain);
            Ok(OrderItem::Key(plain))
        }
        (plain, choice) => {
            let (scrutinee, arms) = choice?;
            input.advance_to(&as_choice);
            Ok(OrderItem::Match { scrutinee, arms, plain: plain.ok() })
        }
    }
}

fn key(input: ParseStream<'_>) -> Result<SortKey> {
    let value = input.parse()?;
    let descending = !eat(input, "asc") && eat(input, "desc");
    let only_if = (descending && eat(input, "if")).then(|| input.parse()).transpose()?;
    let none_first = eat(input, "nulls") && !eat(input, "last") && expect(input, "first").map(|()| true)?;
    Ok(SortKey { value, descending, only_if, none_first })
}

fn choice(input: ParseStream<'_>) -> Result<(Expr, Vec<OrderArm>)> {
    input.parse::<Token![match]>()?;
    let scrutinee = input.call(Expr::parse_without_eager_brace)?;
    let arms;
    braced!(arms in input);
    Ok((scrutinee, arms.parse_terminated(arm, Token![,])?.into_iter().collect()))
}

fn arm(input: ParseStream<'_>) -> Result<OrderArm> {
    let pattern = input.call(Pat::parse_multi_with_leading_vert)?;
    let guard = if eat(input, "if") { Some(input.parse()?) } else { None };
    input.parse::<Token![=>]>()?;
    let keys = if input.peek(token::Paren) && !is_expression(input) {
        let keys;
        parenthesized!(keys in input);
        list(&keys, key)?
    } else {
        vec![key(input)?]
    };
    Ok(OrderArm { pattern, guard, keys })
}

/// Whether the next group is Rust, and not a list such as `(a desc, b)`.
fn is_expression(input: ParseStream<'_>) -> bool {
    input.cursor().token_tree().is_some_and(|(group, _)| syn::parse2::<Expr>(group.into()).is_ok())
}
