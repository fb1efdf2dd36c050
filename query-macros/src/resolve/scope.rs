//! The names that a query has bound so far.

use proc_macro2::{Ident, TokenStream};
use syn::Result;

use super::group::OpenGrouping;
use super::row::Row;
use crate::tokens::each::has_each;
use crate::tokens::marks::MARK;
use crate::tokens::names::bare_names;
use crate::tokens::shape::Shape;

#[derive(Clone, Default)]
pub struct Scope {
    /// Aliases, `let`s, keys and selected names.
    pub names: Vec<(Ident, Row)>,
    /// Keys and selected items, by their tokens, so that `o.id` outlives `o`.
    pub expressions: Vec<Remembered>,
    /// Names that are gone, with the clause that ended them.
    dropped: Vec<(Ident, &'static str)>,
    /// The rows if the query ended here.
    pub output: Option<Row>,
    pub grouping: Option<Box<OpenGrouping>>,
}

#[derive(Clone)]
pub struct Remembered {
    pub shape: Shape,
    /// The names in it. It means something else once one of them is bound again.
    pub names: Vec<Ident>,
    pub row: Row,
}

impl Scope {
    /// The scope after a clause that starts afresh.
    pub fn successor(&self, clause: &'static str) -> Self {
        let ended = self.names.iter().map(|(name, _)| (name.clone(), clause));
        Self { dropped: ended.chain(self.dropped.iter().cloned()).collect(), ..Self::default() }
    }

    pub fn get(&self, name: &Ident) -> Option<&Row> {
        self.names.iter().find(|(bound, _)| bound == name).map(|(_, row)| row)
    }

    /// Those that it has dropped included.
    pub fn bound_names(&self) -> impl Iterator<Item = &Ident> {
        self.names.iter().map(|(name, _)| name).chain(self.dropped.iter().map(|(name, _)| name))
    }

    /// A key or selected item whose text has this name in it.
    pub fn expression_with(&self, name: &Ident) -> Option<&Row> {
        self.dropped_by(name)?;
        self.expressions.iter().find(|known| known.names.contains(name)).map(|known| &known.row)
    }

    pub fn dropped_by(&self, name: &Ident) -> Option<&'static str> {
        self.dropped.iter().find(|(dropped, _)| dropped == name).map(|&(_, clause)| clause)
    }

    pub fn bind(&mut self, name: &Ident, row: Row) -> Result<()> {
        if self.get(name).is_some() {
            refuse!(name, "the query has two columns or aliases named `{name}`: rename one");
        }
        self.shadow(name, row);
        Ok(())
    }

    pub fn shadow(&mut self, name: &Ident, row: Row) {
        self.names.retain(|(bound, _)| bound != name);
        self.expressions.retain(|expression| !expression.names.contains(name));
        self.names.push((name.clone(), row));
    }

    /// Keeps the written form of a key that has been selected by its name.
    pub fn inherit(&mut self, earlier: &Self) {
        let is_selected = |known: &&Remembered| {
            let is_same = |row: &Row| matches!((row, &known.row), (Row::Value(a), Row::Value(b)) if a == b);
            self.names.iter().any(|(_, row)| is_same(row)) && known.names.iter().all(|name| self.get(name).is_none())
        };
        self.expressions.extend(earlier.expressions.iter().filter(is_selected).cloned().collect::<Vec<_>>());
    }

    /// Call it after binding the clause's names.
    pub fn remember(&mut self, tokens: TokenStream, row: Row) {
        let (shape, names) = (Shape::of(&tokens), bare_names(tokens.clone()));
        let is_needed = names.iter().any(|name| name == MARK || self.dropped_by(name).is_some());
        if is_needed && !has_each(tokens) && names.iter().all(|name| self.get(name).is_none()) {
            self.expressions.push(Remembered { shape, names, row });
        }
    }
}
