//! A query as it was written.

use std::fmt;

use proc_macro2::{Ident, TokenStream, TokenTree};
use syn::{Expr, Pat, Type};

use crate::tokens::shape::Shape;
use crate::tokens::text::text;

pub struct Invocation {
    /// The path of the runtime crate.
    pub runtime: TokenTree,
    pub moves: bool,
    pub is_partitioned: bool,
    pub query: Query,
}

pub struct Query {
    pub withs: Vec<With>,
    /// The first is a `from`.
    pub clauses: Vec<Clause>,
}

pub struct With {
    pub name: Ident,
    pub recursive: bool,
    pub query: Query,
}

pub struct Clause {
    pub kind: ClauseKind,
    pub tokens: TokenStream,
}

pub enum ClauseKind {
    From(Source),
    Join {
        side: Side,
        asof: bool,
        source: Source,
        on: Expr,
    },
    Where(Expr),
    Let {
        pattern: Pat,
        ty: Option<Box<Type>>,
        value: Expr,
    },
    Group(Vec<GroupItem>),
    /// With its `ref`.
    Select(Option<Ident>, Vec<Item>),
    Distinct,
    Order(Vec<OrderItem>),
    Offset(Expr),
    Limit {
        count: Expr,
        per: Vec<Expr>,
    },
    Set {
        operation: SetOperation,
        all: bool,
        query: Query,
    },
}

pub struct Source {
    pub alias: Alias,
    pub rows: Expr,
}

pub enum Alias {
    Name(Ident),
    Tuple(Vec<Ident>),
    Pattern(Pat),
}

/// The side of a join that keeps its rows without a match.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Neither,
    Left,
    Right,
    Both,
}

pub struct Item {
    pub name: Option<Ident>,
    pub value: Expr,
}

pub enum GroupItem {
    Key(Item),
    Rollup(Vec<Item>),
    Cube(Vec<Item>),
    Sets(Vec<Vec<Item>>),
}

pub struct SortKey {
    pub value: Expr,
    pub descending: bool,
    /// Of `desc if`, without which the key ascends.
    pub only_if: Option<Box<Expr>>,
    pub none_first: bool,
}

pub enum OrderItem {
    Key(SortKey),
    /// `plain` is the same tokens as an expression, which they are if the scrutinee names a column.
    Match {
        scrutinee: Expr,
        arms: Vec<OrderArm>,
        plain: Option<SortKey>,
    },
}

pub struct OrderArm {
    pub pattern: Pat,
    pub guard: Option<Expr>,
    pub keys: Vec<SortKey>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum SetOperation {
    Union,
    Intersect,
    Except,
}

/// What a mark holds, see [`super::marks`].
pub enum Marked {
    Subquery(Query),
    Exists(Query),
    /// `collect(from ..)`, as the query that collects those rows.
    List(Query),
    /// `{ name: value, .. }`
    Struct(Vec<Item>),
    Call(Box<Call>),
}

/// An aggregate or a window function.
pub struct Call {
    pub name: Ident,
    pub distinct: bool,
    pub exact: bool,
    pub arguments: Vec<Expr>,
    pub filter: Option<Expr>,
    pub order: Vec<OrderItem>,
    pub over: Option<Over>,
}

pub struct Over {
    pub partition: Vec<Expr>,
    pub order: Vec<OrderItem>,
    /// The tokens of those two, by which windows share their sort.
    pub arrangement: Shape,
    pub frame: Option<Frame>,
}

pub struct Frame {
    pub by_range: bool,
    pub ends: syn::ExprRange,
}

impl fmt::Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for with in &self.withs {
            writeln!(f, "with {}{} = (\n{})", if with.recursive { "recursive " } else { "" }, with.name, with.query)?;
        }
        self.clauses.iter().try_for_each(|clause| writeln!(f, "{}", text(&clause.tokens)))
    }
}
