//! `exists` and scalar subqueries, each of which is applied to the rows so far.

use std::mem::take;

use proc_macro2::Span;
use quote::ToTokens;
use syn::{Result, UnOp};

use super::row::Row;
use super::{Level, Resolver, Role, bare};
use crate::parse::marked;
use crate::parse::syntax::{Marked, Query};
use crate::plan::{Expr, JoinKind, Op, Plan, Risk};

impl Resolver {
    fn for_each_row(&mut self, query: &Query, role: Role) -> Result<Level> {
        let around = std::mem::replace(&mut self.outer_row, self.level.plan.slots().first().copied());
        (self.nested(query, role), self.outer_row = around).0
    }

    fn apply(&mut self, subquery: Plan, kind: JoinKind, guard: Option<Expr>) -> String {
        self.subqueries += 1;
        let (name, inputs) = (format!("subquery {}", self.subqueries), vec![take(&mut self.level.plan), subquery]);
        self.level.plan = Plan { op: Op::Apply { kind, guard, name: name.clone() }, inputs };
        name
    }

    /// Returns whether the whole conjunct is an `exists` or a `!exists`.
    pub fn semi_join(&mut self, conjunct: &syn::Expr) -> Result<bool> {
        let (test, kind) = match bare(conjunct) {
            syn::Expr::Unary(not) if matches!(not.op, UnOp::Not(_)) => (bare(&not.expr), JoinKind::Anti),
            other => (other, JoinKind::Semi),
        };
        let syn::Expr::Macro(call) = test else { return Ok(false) };
        let Some(Marked::Exists(query)) = marked(&call.mac).transpose()? else { return Ok(false) };
        let level = self.for_each_row(&query, Role::Rows)?;
        self.apply(level.plan, kind, None);
        Ok(true)
    }

    pub fn exists(&mut self, query: &Query, guard: Option<Expr>) -> Result<Expr> {
        let (level, slot) = (self.for_each_row(query, Role::Rows)?, self.values().new_slot());
        let name = self.apply(level.plan, JoinKind::Mark(slot), guard);
        let marker = self.values().id(slot, &name);
        let matches = marker.code();
        Ok(Expr::derived(code!(#matches != 0), name, &[&marker]))
    }

    /// Gives the value, and the check for a second row if there can be one.
    pub fn scalar(
        &mut self,
        (query, role): (&Query, Role),
        guard: Option<Expr>,
        written: &impl ToTokens,
    ) -> Result<(Expr, Option<Expr>)> {
        let (level, slot) = (self.for_each_row(query, role)?, self.values().new_slot());
        let row = match level.row()?.spread() {
            Row::Record { path: None, fields } if fields.len() == 1 => fields[0].row.clone(),
            Row::Record { path: None, .. } => {
                refuse!(written, "a subquery in an expression selects one value, which may be a tuple")
            }
            row => row,
        };
        let is_one_row = matches!(&level.plan.op, Op::Group(grouping) if grouping.keys.is_empty());
        let is_total = is_one_row && matches!(row, Row::Value(value) if level.total_aggregates.contains(&value));
        self.apply(level.plan, JoinKind::Single(slot), guard);

        let (marker, span) = (self.marker(slot, level.first_slot), crate::tokens::code::last_span(written));
        let value = self.named(&if is_total { row } else { row.outer(marker) }, span);
        let (marker, text) = (self.values().name_at(marker.id, Span::call_site()), crate::tokens::text::text(written));
        let matches = marker.code();
        let check =
            Expr { risk: Risk::Row, ..Expr::derived(code!(__pw::at_most_one(#matches, #text)), text, &[&marker]) };
        Ok((value, (!is_one_row).then_some(check)))
    }
}
