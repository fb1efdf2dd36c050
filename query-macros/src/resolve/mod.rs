//! Stage two: gives names their meaning, and turns the clauses into a plan in written order.

mod aggregate;
mod expr;
mod group;
mod leaves;
mod lend;
mod order;
mod pattern;
mod row;
mod scope;
mod select;
mod sets;
mod source;
mod subquery;
mod window;
mod with;

use std::mem::{replace, take};

use quote::ToTokens;
use syn::{BinOp, Result};

use self::expr::{Lowering, has_let};
use self::row::Row;
use self::scope::Scope;
use crate::parse::syntax::{Clause, ClauseKind, Query};
use crate::plan::{Expr, Plan, Program, Slot, ValueId, Values};
use crate::tokens::marks::has_window;

const MAX_CLAUSES: usize = 256;
const MAX_TABLES: usize = 64;

/// Which plan a query is resolved for.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Purpose {
    #[default]
    Ordinary,
    /// The one that a `partitioned` query tries first.
    Attempt,
    /// Its other one, in which any value may have to cross an exchange.
    Stages,
}

pub fn resolve(query: &Query, purpose: Purpose) -> Result<Program> {
    let mut resolver = Resolver { purpose, ..Resolver::default() };
    let level = resolver.query(query, Role::Rows)?;
    let row = if level.borrows.is_some() { resolver.lent(level.row()?) } else { level.row()?.clone() };
    let output = resolver.output(&row, &level.scope)?;
    let is_partitioned = purpose != Purpose::Ordinary;
    Ok(Program { root: level.plan, output: Some(output), is_partitioned, ..resolver.program })
}

#[derive(Default)]
struct Resolver {
    purpose: Purpose,
    program: Program,
    level: Level,
    /// The scopes of the queries around this one, the innermost last.
    outer: Vec<Scope>,
    /// In a subquery of an expression: a slot of the rows that it is evaluated for.
    outer_row: Option<Slot>,
    withs: Vec<with::Named>,
    subqueries: usize,
    in_with: bool,
    /// The number of queries whose clauses are being read.
    depth: usize,
    clauses: usize,
    tables: usize,
}

/// One query or subquery, as far as its clauses have been read.
#[derive(Default)]
struct Level {
    plan: Plan,
    scope: Scope,
    role: Role,
    first_slot: Slot,
    /// The aggregates that have a value even for no rows.
    total_aggregates: Vec<ValueId>,
    in_aggregate: bool,
    /// The `ref` of its last `select`.
    borrows: Option<proc_macro2::Ident>,
    last_clause: proc_macro2::TokenStream,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Role {
    #[default]
    Rows,
    Scalar,
    /// It collects the rows of another into one value.
    List,
}

impl Level {
    fn row(&self) -> Result<&Row> {
        match &self.scope.output {
            Some(row) => Ok(row),
            None => refuse!(&self.last_clause, "after a join or `group by`, a query needs a `select`"),
        }
    }
}

impl Resolver {
    fn values(&mut self) -> &mut Values {
        &mut self.program.values
    }

    fn query(&mut self, query: &Query, role: Role) -> Result<Level> {
        let withs = self.withs.len();
        let outer_row = self.outer_row.take();
        let in_with = replace(&mut self.in_with, true);
        query.withs.iter().try_for_each(|with| self.with(with))?;
        (self.outer_row, self.in_with) = (outer_row, in_with);
        let level = self.clauses(&query.clauses, role);
        self.withs.truncate(withs);
        level
    }

    /// A query that sees the names of this one.
    fn nested(&mut self, query: &Query, role: Role) -> Result<Level> {
        self.outer.push(self.level.scope.clone());
        let level = self.query(query, role);
        self.outer.pop();
        level
    }

    fn clauses(&mut self, clauses: &[Clause], role: Role) -> Result<Level> {
        let first_slot = self.values().next_slot();
        self.depth += 1;
        let around = replace(&mut self.level, Level { role, first_slot, ..Level::default() });
        for (position, clause) in clauses.iter().enumerate() {
            self.clause(clause, position == 0)?;
            self.level.last_clause = clause.tokens.clone();
        }
        self.depth -= 1;
        Ok(replace(&mut self.level, around))
    }

    fn clause(&mut self, clause: &Clause, is_first: bool) -> Result<()> {
        self.clauses += 1;
        self.tables += usize::from(matches!(clause.kind, ClauseKind::From(_) | ClauseKind::Join { .. }));
        match &clause.kind {
            _ if self.tables > MAX_TABLES => {
                refuse!(&clause.tokens, "a query reads at most {MAX_TABLES} tables: split it")
            }
            _ if self.clauses > MAX_CLAUSES => {
                refuse!(&clause.tokens, "a query has at most {MAX_CLAUSES} clauses: split it")
            }
            ClauseKind::From(source) => self.from(source, is_first),
            ClauseKind::Join { side, asof, source, on } => self.join(*side, *asof, source, on),
            ClauseKind::Where(condition) if has_window(condition.to_token_stream()) && !has_let(condition) => {
                // A window sees the rows from before the whole clause.
                let condition = self.lower(condition)?;
                condition.conjuncts().into_iter().for_each(|conjunct| self.filter(conjunct.clone()));
                Ok(())
            }
            ClauseKind::Where(condition) => {
                conjuncts(condition).into_iter().try_for_each(|part| self.test(part, false))
            }
            ClauseKind::Let { pattern, ty, value } => self.let_clause(pattern, ty.as_deref(), value),
            ClauseKind::Group(items) => self.group(items),
            ClauseKind::Select(Some(word), _) if self.depth > 1 || self.in_with => {
                refuse!(word, "only the query's result can borrow: write `ref` in its own last `select`")
            }
            ClauseKind::Select(borrows, items) => {
                self.level.borrows.clone_from(borrows);
                self.select(items)
            }
            ClauseKind::Distinct => self.distinct(),
            ClauseKind::Order(items) => self.order(items),
            ClauseKind::Offset(rows) => self.offset(rows, &clause.tokens),
            ClauseKind::Limit { count, per } => self.limit(count, per),
            ClauseKind::Set { operation, all, query } => self.set_operation(*operation, *all, query, &clause.tokens),
        }
    }

    /// Keeps the rows that pass one conjunct of `where` or `on`.
    fn test(&mut self, conjunct: &syn::Expr, in_on: bool) -> Result<()> {
        if let syn::Expr::Let(binding) = conjunct {
            return self.where_let(binding);
        }
        if has_let(conjunct) {
            refuse!(
                conjunct,
                "a `let` can be joined to other conditions only by `&&`; without names, write `matches!`"
            );
        }
        if !self.semi_join(conjunct)? {
            let condition = Lowering::new(self).in_on(in_on).expression(conjunct)?;
            self.filter(condition);
        }
        Ok(())
    }

    fn filter(&mut self, condition: Expr) {
        self.level.plan = take(&mut self.level.plan).filter(condition);
    }

    fn lower(&mut self, expr: &syn::Expr) -> Result<Expr> {
        Lowering::new(self).expression(expr)
    }

    /// An expression that is evaluated before any row is read.
    fn parameter(&mut self, expr: &syn::Expr, what: &str) -> Result<Expr> {
        let warnings = self.program.warnings.len();
        let parameter = self.lower(expr)?;
        self.program.warnings.truncate(warnings);
        if !parameter.values.is_empty() {
            refuse!(expr, "{what} cannot depend on a column");
        }
        Ok(parameter)
    }
}

/// The expression without the parentheses around it.
fn bare(expr: &syn::Expr) -> &syn::Expr {
    match expr {
        syn::Expr::Paren(syn::ExprParen { expr, .. }) | syn::Expr::Group(syn::ExprGroup { expr, .. }) => bare(expr),
        _ => expr,
    }
}

fn conjuncts(condition: &syn::Expr) -> Vec<&syn::Expr> {
    match bare(condition) {
        syn::Expr::Binary(both) if matches!(both.op, BinOp::And(_)) => {
            [conjuncts(&both.left), conjuncts(&both.right)].concat()
        }
        other => vec![other],
    }
}
