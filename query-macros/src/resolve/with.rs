//! `with` and `with recursive`.

use proc_macro2::Ident;
use syn::Result;

use super::row::Row;
use super::sets::{pair_columns, reshape};
use super::{Level, Resolver, Role};
use crate::parse::syntax;
use crate::parse::syntax::{Clause, ClauseKind, SetOperation};
use crate::plan::{Expr, Op, Origin, Plan, Recursion, Union, With};
use crate::tokens::names::bare_names;

/// A `with` that is in scope.
pub struct Named {
    name: Ident,
    origin: Origin,
    shape: Row,
    columns: Vec<Expr>,
}

impl Resolver {
    pub fn with(&mut self, with: &syntax::With) -> Result<()> {
        let (name, query) = (&with.name, &with.query);
        let (mut seed, mut step) = (&query.clauses[..], None);
        if with.recursive && seed.iter().any(|clause| bare_names(clause.tokens.clone()).contains(name)) {
            let [before @ .., Clause { kind: ClauseKind::Set { operation: SetOperation::Union, all, query }, tokens }] =
                seed
            else {
                refuse!(name, "a recursive query ends with `union (..)` or `union all (..)`, and names itself there")
            };
            (seed, step) = (before, Some((query, *all, tokens)));
        }
        let visible = self.withs.len();
        query.withs.iter().try_for_each(|with| self.with(with))?;
        let seed = self.clauses(seed, Role::Rows)?;
        let shape = seed.row()?.clone();
        let columns = self.owned_columns(&shape.columns());
        let (plan, index) = (self.store(seed, columns.clone(), name)?, self.program.withs.len());
        if plan.reads_frontier() {
            refuse!(name, "a `with` inside a recursive query cannot read that query's rows");
        }
        self.program.withs.push(With { name: name.to_string(), plan, recursion: None });
        let named = |origin| Named { name: name.clone(), origin, shape: shape.clone(), columns: columns.clone() };

        if let Some((query, all, clause)) = step {
            self.withs.push(named(Origin::Frontier(index)));
            let (level, mut pairs) = (self.query(query, Role::Rows)?, Vec::new());
            pair_columns(&shape, level.row()?, &mut pairs, clause)?;
            if pairs.len() != columns.len() {
                refuse!(clause, "both sides of a recursive query must select in the same form");
            }
            let added = self.owned_columns(&Vec::from_iter(pairs.into_iter().map(|(_, added)| added)));
            let step = self.store(level, added, name)?;
            if frontier_scans(&step) != [index] {
                refuse!(clause, "the recursive part must read `{name}` exactly once");
            }
            if step.contains(&|op| matches!(op, Op::Join(join) if join.unmatched.is_some())) {
                refuse!(clause, "the recursive part cannot have a right or full join");
            }
            self.program.withs[index].recursion =
                Some(Recursion { step, distinct_columns: (!all).then_some(columns.len()) });
        }
        self.withs.truncate(visible);
        self.withs.push(named(Origin::With(index)));
        Ok(())
    }

    fn store(&mut self, level: Level, columns: Vec<Expr>, name: &Ident) -> Result<Plan> {
        let plan = level.plan.then(Op::Union(Union::new(self.values().new_slot(), vec![columns])));
        if !plan.free_slots(&self.program.values).is_empty() {
            refuse!(name, "a `with` runs once, so it cannot name the columns of an outer query");
        }
        Ok(plan)
    }

    pub fn scan_with(&mut self, rows: &syn::Expr, alias: &str) -> Option<(Plan, Row)> {
        let syn::Expr::Path(path) = rows else { return None };
        let named = self.withs.iter().rfind(|named| path.path.is_ident(&named.name))?;
        let (origin, shape, columns) = (named.origin, named.shape.clone(), named.columns.clone());
        let (text, slot) = (format!("{alias} in {}", named.name), self.values().new_slot());
        Some((
            Plan::leaf(Op::Scan { slot, origin, alias: alias.to_owned(), text }),
            reshape(&shape, self.stored_columns(slot, &columns)),
        ))
    }
}

fn frontier_scans(plan: &Plan) -> Vec<usize> {
    match plan.op {
        Op::Scan { origin: Origin::Frontier(with), .. } => vec![with],
        _ => plan.inputs.iter().flat_map(frontier_scans).collect(),
    }
}
