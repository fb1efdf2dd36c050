//! `from` and `join`.

use std::mem::{swap, take};

use proc_macro2::{Ident, Span};
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{BinOp, Pat, Result, parse_quote_spanned};

use super::expr::{Lowering, has_let};
use super::pattern::bound_names;
use super::row::Row;
use super::{Purpose, Resolver, Role, bare, conjuncts};
use crate::parse::marked;
use crate::parse::syntax::{Alias, Marked, Side, Source};
use crate::plan::{Expr, Form, Join, JoinKind, Op, Origin, Plan, Step, StepKind, Value};
use crate::tokens::code::{last_span, seen};
use crate::tokens::each::has_each;
use crate::tokens::marks::{has_aggregate, has_subquery, has_window, unmark};
use crate::tokens::names::bare_names;
use crate::tokens::secrets::without_secrets;
use crate::tokens::text::{list, text};

impl Alias {
    fn names(&self) -> Vec<Ident> {
        match self {
            Self::Name(name) => vec![name.clone()],
            Self::Tuple(names) => names.clone(),
            Self::Pattern(pattern) => bound_names(pattern),
        }
    }

    fn text(&self) -> String {
        match self {
            Self::Name(name) => name.to_string(),
            Self::Tuple(names) => format!("({})", list(names, Ident::to_string)),
            Self::Pattern(pattern) => text(pattern),
        }
    }
}

impl Resolver {
    pub fn from(&mut self, source: &Source, is_first: bool) -> Result<()> {
        let (plan, row) = self.source(source)?;
        self.bind_alias(&source.alias, &row)?;
        self.level.scope.output = is_first.then_some(row);
        if is_first && matches!(self.level.plan.op, Op::Unit) {
            self.level.plan = plan;
        } else {
            let join = Join::new(self.values().new_slot(), source.alias.text(), JoinKind::Inner, Vec::new());
            self.attach(plan, join);
        }
        Ok(())
    }

    pub fn join(&mut self, side: Side, asof: bool, source: &Source, on: &syn::Expr) -> Result<()> {
        if has_aggregate(on.to_token_stream()) || has_window(on.to_token_stream()) {
            refuse!(on, "`on` cannot hold an aggregate or a window: give it a name in an earlier clause");
        }
        if has_let(on) {
            refuse!(on, "`on` cannot hold a `let`: write `where let` after the join, or `matches!` here");
        }
        let since = self.values().next_slot();
        let (mut build, row) = self.source(source)?;
        let earlier = self.level.scope.clone();
        self.bind_alias(&source.alias, &row)?;
        let marker = matches!(side, Side::Left | Side::Both).then(|| self.values().new_slot());
        let mut join = Join::new(
            self.values().new_slot(),
            source.alias.text(),
            marker.map_or(JoinKind::Inner, JoinKind::Left),
            Vec::new(),
        );
        join.unmatched = matches!(side, Side::Right | Side::Both).then(|| self.values().new_slot());
        join.asof = asof;
        if self.is_lateral(&build) && (asof || join.unmatched.is_some()) {
            refuse!(&source.rows, "the source of a right, full or as-of join cannot name an earlier alias");
        }

        let mut later = Vec::new();
        for conjunct in conjuncts(on).into_iter().flat_map(split_tuples) {
            let names = bare_names(conjunct.to_token_stream());
            let names_build = names.iter().any(|name| source.alias.names().contains(name));
            let names_probe = names.iter().any(|name| earlier.get(name).or(earlier.expression_with(name)).is_some());
            if !later.is_empty() || has_subquery(conjunct.to_token_stream()) && names_probe && join.is_inner() {
                later.push(conjunct);
                continue;
            }
            if has_subquery(conjunct.to_token_stream()) && names_probe && names_build {
                refuse!(conjunct, "in an outer or as-of join, a part of `on` with a subquery can name only one side");
            }
            // A subquery joins the side that it names.
            let on_build = !names_probe;
            on_build.then(|| swap(&mut self.level.plan, &mut build));
            let condition = Lowering::new(self).in_on(true).expression(&conjunct)?;
            on_build.then(|| swap(&mut self.level.plan, &mut build));
            let is_of_build = self.program.values.slots([&condition]).is_subset(&build.slots());
            if is_of_build && join.unmatched.is_none() && !condition.is_pinned() {
                build = build.filter(condition);
            } else {
                join.conditions.push(condition);
            }
        }
        if asof {
            self.check_asof(&join, &build, on)?;
        }

        self.level.scope = earlier;
        self.level.scope.output = None;
        if let Some(unmatched) = join.unmatched {
            let (marker, scope) = (self.marker(unmatched, self.level.first_slot), &mut self.level.scope);
            let rows = scope
                .names
                .iter_mut()
                .map(|(_, row)| row)
                .chain(scope.expressions.iter_mut().map(|known| &mut known.row));
            rows.for_each(|row| *row = row.clone().outer(marker));
            scope.grouping = None;
        }
        let row = marker.map_or(row.clone(), |marker| row.outer(self.marker(marker, since)));
        self.bind_alias(&source.alias, &row)?;
        self.attach(build, join);
        later.iter().try_for_each(|conjunct| self.test(conjunct, true))
    }

    fn check_asof(&self, join: &Join, build: &Plan, on: &syn::Expr) -> Result<()> {
        let (values, build) = (&self.program.values, build.slots());
        let side = |expr: &Expr| {
            let slots = values.slots([expr]);
            (!slots.is_empty() && slots.is_subset(&build), !slots.is_empty() && slots.is_disjoint(&build))
        };
        let is_inequality = |condition: &&Expr| match &condition.form {
            Form::Less { sides, .. } => {
                matches!([side(&sides[0]), side(&sides[1])], [(true, _), (_, true)] | [(_, true), (true, _)])
            }
            _ => false,
        };
        if join.conditions.iter().filter(is_inequality).count() == 0 {
            refuse!(on, "an as-of join needs a `<`, `<=`, `>` or `>=` between its two sides");
        }
        Ok(())
    }

    fn is_lateral(&self, plan: &Plan) -> bool {
        !plan.free_slots(&self.program.values).is_disjoint(&self.level.plan.slots())
    }

    fn attach(&mut self, build: Plan, join: Join) {
        let is_unnest =
            matches!(build.op, Op::Repeat { .. } | Op::Unnest { .. }) && matches!(build.inputs[0].op, Op::Unit);
        let is_lateral = self.is_lateral(&build);
        let probe = take(&mut self.level.plan);
        self.level.plan = if is_unnest && join.is_inner() {
            join.conditions.into_iter().fold(probe.then(build.op), Plan::filter)
        } else if is_lateral {
            let build = join.conditions.into_iter().fold(build, Plan::filter);
            Plan { op: Op::Apply { kind: join.kind, guard: None, name: join.name }, inputs: vec![probe, build] }
        } else {
            probe.join(build, join)
        };
    }

    fn bind_alias(&mut self, alias: &Alias, row: &Row) -> Result<()> {
        let names = match alias {
            Alias::Name(name) => return self.level.scope.bind(name, row.clone()),
            Alias::Tuple(names) => names,
            Alias::Pattern(pattern) => {
                let bindings = self.take_apart(pattern, row)?;
                return bindings.into_iter().try_for_each(|(name, row)| self.level.scope.bind(&name, row));
            }
        };
        for (index, name) in names.iter().enumerate().filter(|(_, name)| *name != "_") {
            if name == "None" {
                refuse!(name, "this pattern must match every row: name the column, and test it in a `where`");
            }
            let element = self.member(row, &syn::Index { index: index as u32, span: name.span() }.into())?;
            if let (Row::Value(value), Row::Source { .. } | Row::Value(_)) = (&element, row) {
                self.values().rename(*value, name.to_string());
            }
            self.level.scope.bind(name, element)?;
        }
        Ok(())
    }

    fn source(&mut self, source: &Source) -> Result<(Plan, Row)> {
        let (alias, mut rows) = (source.alias.text(), bare(&source.rows));
        if let syn::Expr::Reference(reference) = rows {
            rows = bare(&reference.expr);
        }
        // A function may be called `first` or `all`: here only a mark of one group is ours.
        if let syn::Expr::Macro(call) = rows
            && call.mac.tokens.clone().into_iter().count() == 1
            && let Some(Marked::Subquery(query)) = marked(&call.mac).transpose()?
        {
            let level = self.nested(&query, Role::Rows)?;
            let row = level.row()?.clone();
            return Ok((level.plan, row));
        }
        if let Some(scanned) = self.scan_with(rows, &alias) {
            return Ok(scanned);
        }
        let is_bound = |name: &Ident| {
            self.outer
                .iter()
                .chain([&self.level.scope])
                .any(|scope| scope.get(name).or(scope.expression_with(name)).is_some())
        };
        if bare_names(rows.to_token_stream()).iter().any(is_bound) || has_each(rows.to_token_stream()) {
            return self.unnest(rows, &source.alias);
        }
        let (slot, origin) = (self.values().new_slot(), Origin::Source(self.program.sources.len()));
        let written = unmark(source.rows.to_token_stream());
        if syn::parse2::<syn::Expr>(written.clone()).is_err() {
            refuse!(&source.rows, "a source is either one subquery, or plain Rust without subqueries and windows");
        }
        self.program.sources.push(written);
        self.program.source_slots.push(slot);
        let text = format!("{alias} in {}", text(&without_secrets(source.rows.to_token_stream())));
        Ok((
            Plan::leaf(Op::Scan { slot, origin, alias: alias.clone(), text }),
            Row::Source { slot, alias, span: last_span(rows) },
        ))
    }

    /// A stored list is read in place, by index. Any other is iterated.
    fn unnest(&mut self, rows: &syn::Expr, alias: &Alias) -> Result<(Plan, Row)> {
        let (slot, span) = (self.values().new_slot(), last_span(rows));
        let mut list = self.lower(rows)?;
        if matches!(rows, syn::Expr::Range(_)) {
            let range = &list.body;
            list.body = code_at!(span=> __pw::moved(#range).items());
        }
        let values = &self.program.values;
        let is_computed = |id| matches!(values[id], Value::Computed(_));
        if list.value().is_none_or(|list| values.closure([list]).into_iter().any(is_computed)) {
            let arity = match alias {
                Alias::Tuple(names) => Some(names.len()),
                Alias::Pattern(Pat::Tuple(tuple)) if !tuple.elems.iter().any(|part| matches!(part, Pat::Rest(_))) => {
                    Some(tuple.elems.len())
                }
                _ => None,
            };
            return Ok((
                Plan::default().then(Op::Unnest { slot, items: list, arity }),
                Row::Source { slot, alias: alias.text(), span },
            ));
        }
        // An item is read where it is unnested, and only a whole list can cross an exchange before that.
        let in_place = list.value().filter(|_| self.purpose != Purpose::Stages);
        if let Some((list_value, (source, path))) = in_place.and_then(|list| Some((list, self.path_of(list)?))) {
            let mut leaf = |kind, text| {
                let path = path.iter().cloned().chain([Step { kind, span, question: None }]).collect();
                self.leaf(list_value, source, path, text)
            };
            let (count, item) = (leaf(StepKind::Count, list.text), leaf(StepKind::Item(slot), alias.text()));
            self.mark_checked(item);
            return Ok((Plan::default().then(Op::Repeat { slot, count: self.values().name(count) }), Row::Value(item)));
        }
        let (code, index) = (list.code(), self.values().id(slot, "index"));
        let count = Expr::derived(code_at!(span=> __pw::rules::List::count(&#code)), &list.text, &[&list]);
        let item = self.values().add(Value::View(item(&list, &index, alias.text(), span)), alias.text(), span);
        Ok((Plan::default().then(Op::Repeat { slot, count }), Row::Value(item)))
    }
}

pub fn item(list: &Expr, index: &Expr, text: String, span: Span) -> Expr {
    let (code, position) = (list.code(), index.code());
    Expr::derived(seen(span, &code_at!(span=> __pw::rules::List::item(&#code, #position))), text, &[list, index])
}

/// `(a, b) == (c, d)` is two keys.
fn split_tuples(conjunct: &syn::Expr) -> Vec<syn::Expr> {
    if let syn::Expr::Binary(both) = conjunct
        && let (BinOp::Eq(op), syn::Expr::Tuple(left), syn::Expr::Tuple(right)) =
            (both.op, bare(&both.left), bare(&both.right))
        && left.elems.len() == right.elems.len()
    {
        let operand = |expr: &syn::Expr| -> syn::Expr {
            if matches!(expr, syn::Expr::Binary(_)) {
                parse_quote_spanned!(expr.span()=> (#expr))
            } else {
                expr.clone()
            }
        };
        let equal = |(left, right)| syn::ExprBinary {
            attrs: Vec::new(),
            left: operand(left).into(),
            op: BinOp::Eq(op),
            right: operand(right).into(),
        };
        return left
            .elems
            .iter()
            .zip(&right.elems)
            .flat_map(|pair| split_tuples(&syn::Expr::Binary(equal(pair))))
            .collect();
    }
    vec![conjunct.clone()]
}
