//! Stage one: from tokens to clauses.

mod call;
mod habits;
mod limits;
mod order;
pub mod syntax;

use proc_macro2::{Ident, TokenStream};
use syn::buffer::Cursor;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Error, Expr, Pat, Result, Token, parenthesized, token};

pub use self::call::marked;
pub use self::habits::{sql_habit, with_grouping_sets};
pub use self::limits::check_size;
use self::syntax::*;
use crate::tokens::marks::{CLAUSE_WORDS, mark};
use crate::tokens::text::text;

pub fn parse(input: TokenStream) -> Result<Invocation> {
    let invocation = |input: ParseStream<'_>| {
        let (runtime, moves, is_partitioned) = (input.parse()?, eat(input, "move"), eat(input, "partitioned"));
        if is_partitioned && peek(input, "move") {
            return Err(input.error("`move` comes first: write `move partitioned`"));
        }
        Ok(Invocation { runtime, moves, is_partitioned, query: input.parse()? })
    };
    invocation.parse2(mark(input))
}

fn peek(input: ParseStream<'_>, word: &str) -> bool {
    input.cursor().ident().is_some_and(|(ident, _)| ident == word)
}

fn eat(input: ParseStream<'_>, word: &str) -> bool {
    peek(input, word) && input.call(Ident::parse_any).is_ok()
}

fn expect(input: ParseStream<'_>, word: &str) -> Result<()> {
    if eat(input, word) { Ok(()) } else { Err(unexpected(input, &[word], &format!("expected `{word}`"))) }
}

/// The error at the next token. If that is nearly one of these keywords, it says so in place of the message.
fn unexpected(input: ParseStream<'_>, keywords: &[&str], message: &str) -> Error {
    let Some(written) = input.cursor().ident().map(|(word, _)| word.to_string()) else { return input.error(message) };
    let lower_case = written.to_lowercase();
    let distances = keywords.iter().map(|keyword| (strsim::osa_distance(&lower_case, keyword), keyword));
    match distances.min_by_key(|&(distance, _)| distance) {
        Some((0, nearest)) if *nearest != written => {
            input.error(format!("keywords are in lower case: write `{nearest}`"))
        }
        Some((1, nearest)) if written.len() > 2 => {
            input.error(format!("`{written}` is no keyword: did you mean `{nearest}`?"))
        }
        _ => input.error(message),
    }
}

fn list<T>(input: ParseStream<'_>, item: fn(ParseStream<'_>) -> Result<T>) -> Result<Vec<T>> {
    let mut items = vec![item(input)?];
    while input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() && !starts_clause(input) {
        items.push(item(input)?);
    }
    Ok(items)
}

/// Whether what follows a comma can only be a clause, which makes the comma a trailing one.
fn starts_clause(input: ParseStream<'_>) -> bool {
    let Some((first, rest)) = input.cursor().ident() else { return false };
    let second = rest.ident().map(|(second, _)| second.to_string());
    match first.to_string().as_str() {
        "where" | "let" => true,
        "group" | "order" => second.as_deref() == Some("by"),
        "limit" | "offset" => rest.literal().is_some(),
        _ => false,
    }
}

fn tokens_between(mut from: Cursor<'_>, to: Cursor<'_>) -> TokenStream {
    let mut tokens = TokenStream::new();
    while let Some((token, rest)) = from.token_tree().filter(|_| from < to) {
        tokens.extend([token]);
        from = rest;
    }
    tokens
}

impl Parse for Query {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let (mut withs, mut clauses) = (Vec::new(), Vec::new());
        while eat(input, "with") {
            let recursive = !input.peek2(Token![=]) && eat(input, "recursive");
            let name = input.parse()?;
            input.parse::<Token![=]>()?;
            withs.push(With { name, recursive, query: subquery(input)? });
        }
        if peek(input, "partitioned") {
            return Err(input.error("`partitioned` stands once, at the very start of the outermost query"));
        }
        if !peek(input, "from") {
            return Err(unexpected(
                input,
                &["from", "with", "partitioned"],
                "a query starts with `from NAME in SOURCE`",
            ));
        }
        while !input.is_empty() {
            let start = input.cursor();
            let kind = clause(input)?;
            clauses.push(Clause { kind, tokens: tokens_between(start, input.cursor()) });
        }
        Ok(Self { withs, clauses })
    }
}

fn subquery(input: ParseStream<'_>) -> Result<Query> {
    let error = input.error("expected a query in parentheses: `(from ..)`");
    match input.parse::<syn::Macro>().ok().as_ref().and_then(marked).transpose()? {
        Some(Marked::Subquery(query)) => Ok(query),
        _ => Err(error),
    }
}

const CLAUSES: &str = "`from`, `join`, `where`, `let`, `group by`, `select`, `distinct`, `order by`, `offset`, \
                       `limit`, `union`, `intersect` or `except`";

fn clause(input: ParseStream<'_>) -> Result<ClauseKind> {
    if ["join", "left", "right", "full", "asof"].iter().any(|word| peek(input, word)) {
        return join(input);
    }
    if input.peek(Token![;]) {
        return Err(input.error("a clause needs no `;`"));
    }
    let start = input.fork();
    let word = input.call(Ident::parse_any).map_err(|_| input.error(format!("expected a clause: {CLAUSES}")))?;
    let set = |operation| Result::Ok(ClauseKind::Set { operation, all: eat(input, "all"), query: subquery(input)? });
    Ok(match word.to_string().as_str() {
        "from" => ClauseKind::From(source(input)?),
        "where" => ClauseKind::Where(input.parse()?),
        "let" => {
            let pattern = input.call(Pat::parse_single)?;
            let ty = input.parse::<Option<Token![:]>>()?.map(|_| input.parse()).transpose()?;
            let (_, value) = (input.parse::<Token![=]>()?, input.parse()?);
            if peek(input, "else") {
                return Err(input.error("to drop the rows that do not match, write `where let` and no `else`"));
            }
            ClauseKind::Let { pattern, ty, value }
        }
        "group" => ClauseKind::Group(expect(input, "by").and_then(|()| list(input, group_item))?),
        "select" if peek(input, "distinct") && input.peek2(syn::Ident) => {
            return Err(input.error("`distinct` is a clause of its own: write it after the selected items"));
        }
        "select"
            if input.peek(Token![*])
                && input.cursor().punct().is_some_and(|(_, rest)| {
                    rest.eof()
                        || rest.punct().is_some_and(|(next, _)| next.as_char() == ',')
                        || rest.ident().is_some_and(|(next, _)| next == "from")
                }) =>
        {
            return Err(input.error("there is no `select *`: select an alias for its whole rows"));
        }
        "select" => {
            let borrows = peek(input, "ref").then(|| input.call(Ident::parse_any)).transpose()?;
            ClauseKind::Select(borrows, list(input, item)?)
        }
        "distinct" => ClauseKind::Distinct,
        "order" => ClauseKind::Order(order::by(input)?),
        "offset" => ClauseKind::Offset(input.parse()?),
        "limit" => {
            let count = input.parse()?;
            if input.peek(Token![,]) {
                return Err(input.error("write `offset N limit M`"));
            }
            ClauseKind::Limit { count, per: if eat(input, "per") { list(input, Expr::parse)? } else { Vec::new() } }
        }
        "union" => set(SetOperation::Union)?,
        "intersect" => set(SetOperation::Intersect)?,
        "except" => set(SetOperation::Except)?,
        "with" => refuse!(word, "`with` goes before the first `from`"),
        "having" | "qualify" => refuse!(&word, "write `where` for SQL's `{word}`"),
        "groupby" | "orderby" | "group_by" | "order_by" => refuse!(&word, "write `{} by`", &word.to_string()[..5]),
        "sort" => refuse!(word, "write `order by`"),
        "filter" => refuse!(word, "write `where`"),
        "inner" => refuse!(word, "write `join` for an inner join"),
        "cross" => refuse!(word, "write another `from` for a cross join"),
        "over" => refuse!(word, "`over` follows an aggregate or a window function"),
        _ => return Err(unexpected(&start, CLAUSE_WORDS, &format!("`{word}` is no clause: expected {CLAUSES}"))),
    })
}

fn join(input: ParseStream<'_>) -> Result<ClauseKind> {
    let sides = [("left", Side::Left), ("right", Side::Right), ("full", Side::Both)];
    let side = sides.iter().find(|(word, _)| eat(input, word)).map_or(Side::Neither, |&(_, side)| side);
    if peek(input, "asof") && matches!(side, Side::Right | Side::Both) {
        return Err(input.error("an as-of join is `asof join` or `left asof join`"));
    }
    let asof = eat(input, "asof");
    expect(input, "join")?;
    let source = source(input)?;
    expect(input, "on")?;
    Ok(ClauseKind::Join { side, asof, source, on: input.parse()? })
}

fn alias(input: ParseStream<'_>) -> Result<Alias> {
    if input.peek(token::Paren) {
        let names;
        parenthesized!(names in input);
        let alias = Alias::Tuple(list(&names, Ident::parse_any)?);
        return if names.is_empty() { Ok(alias) } else { Err(names.error("expected `,`")) };
    }
    input.parse().map(Alias::Name)
}

fn source(input: ParseStream<'_>) -> Result<Source> {
    let (plain, pattern) = (input.fork(), input.fork());
    let is_plain = alias(&plain).is_ok() && peek(&plain, "in");
    let alias = if !is_plain && pattern.call(Pat::parse_single).is_ok() && peek(&pattern, "in") {
        Alias::Pattern(input.call(Pat::parse_single)?)
    } else {
        alias(input)?
    };
    if !eat(input, "in") {
        return Err(unexpected(input, &["in"], "a table is written `NAME in SOURCE`, as in `o in &orders`"));
    }
    Ok(Source { alias, rows: input.parse()? })
}

fn item(input: ParseStream<'_>) -> Result<Item> {
    let is_named = input.peek(syn::Ident) && input.peek2(Token![:]) && !input.peek2(Token![::]);
    let name = if is_named { Some((input.parse()?, input.parse::<Token![:]>()?).0) } else { None };
    let value = input.parse()?;
    match &value {
        Expr::Cast(cast)
            if name.is_none()
                && let Some(name) = as_alias(&cast.ty) =>
        {
            refuse!(name, "a name goes before its value: write `{name}: {}`", text(&cast.expr))
        }
        Expr::Assign(named) => refuse!(named.eq_token, "to name an item, write `{}: ..`", text(&named.left)),
        _ => Ok(Item { name, value }),
    }
}

/// The word after an `as`, if by Rust's and C's conventions it names no type.
fn as_alias(cast_to: &syn::Type) -> Option<&Ident> {
    let syn::Type::Path(path) = cast_to else { return None };
    path.path.get_ident().filter(|name| {
        let name = name.to_string();
        let is_number =
            name.strip_prefix(['i', 'u', 'f']).is_some_and(|bits| bits == "size" || bits.parse::<u8>().is_ok());
        let is_type = is_number || name == "char" || name == "bool" || name.starts_with("c_") || name.ends_with("_t");
        name.starts_with(char::is_lowercase) && !is_type
    })
}

fn group_item(input: ParseStream<'_>) -> Result<GroupItem> {
    for (word, subtotals) in [("rollup", GroupItem::Rollup as fn(_) -> _), ("cube", GroupItem::Cube)] {
        if input.peek2(token::Paren) && eat(input, word) {
            let keys;
            parenthesized!(keys in input);
            return Ok(subtotals(list(&keys, item)?));
        }
    }
    let ahead = input.fork();
    if eat(&ahead, "grouping") && eat(&ahead, "sets") {
        eat(input, "grouping");
        eat(input, "sets");
        let sets;
        parenthesized!(sets in input);
        return list(&sets, grouping_set).map(GroupItem::Sets);
    }
    refuse_position(input)?;
    item(input).map(GroupItem::Key)
}

fn grouping_set(input: ParseStream<'_>) -> Result<Vec<Item>> {
    let keys;
    parenthesized!(keys in input);
    if keys.is_empty() { Ok(Vec::new()) } else { list(&keys, item) }
}

/// SQL reads a key that is a number as a column's position. Here it would be a constant, and silently do nothing.
fn refuse_position(input: ParseStream<'_>) -> Result<()> {
    match input.fork().parse() {
        Ok(Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(position), .. })) => {
            refuse!(position, "a key is an expression, not a position: write the column's name")
        }
        _ => Ok(()),
    }
}
