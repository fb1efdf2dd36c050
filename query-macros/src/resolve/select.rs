//! `select`, and the items that it shares with `let` and `group by`.

use proc_macro2::{Ident, Span};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{Member, Result};

use super::aggregate::check_arity;
use super::expr::{Lowering, is_capitalized};
use super::row::{Field, Row};
use super::scope::Scope;
use super::{Resolver, bare};
use crate::parse::marked;
use crate::parse::syntax::{Item, Marked};
use crate::plan::{Access, Expr, Output, Risk, Slot, Value, ValueId};
use crate::tokens::code::{at, local};
use crate::tokens::marks::{aggregates, has_aggregate};

#[derive(Clone, Copy, PartialEq)]
pub enum Naming {
    /// Later clauses can name it, as they can a `let` or a selected item.
    Named,
    Unnamed,
}

impl Resolver {
    /// Tuples and struct literals are taken apart, so that each element is a column.
    pub fn item(&mut self, expr: &syn::Expr, naming: Naming) -> Result<Row> {
        self.item_as(expr, naming, None)
    }

    pub fn item_as(&mut self, expr: &syn::Expr, naming: Naming, guard: Option<&Expr>) -> Result<Row> {
        if let Some(row) = Lowering::new(self).place(expr)? {
            return Ok(row);
        }
        match bare(expr) {
            syn::Expr::Macro(call) if let Some(Ok(Marked::Struct(items))) = marked(&call.mac) => {
                self.anonymous(&items, naming, guard)
            }
            syn::Expr::Tuple(tuple) if !tuple.elems.is_empty() => tuple
                .elems
                .iter()
                .map(|element| self.item_as(element, naming, guard))
                .collect::<Result<_>>()
                .map(Row::Tuple),
            syn::Expr::Struct(literal) if is_plain(literal) => {
                let fields = literal.fields.iter().map(|field| self.struct_field(&literal.path, field, naming, guard));
                let fields: Vec<_> = fields.collect::<Result<_>>()?;
                let Some(rest) = &literal.rest else {
                    return Ok(Row::Record { fields, path: Some(literal.path.clone()) });
                };
                let warnings = self.program.warnings.len();
                let mut lowering = Lowering::new(self).guarded(guard);
                let (rest, calls) = (lowering.expression(rest)?, lowering.calls_per_row);
                // `..Default::default()` is too common to be warned of.
                self.program.warnings.truncate(warnings);
                let whole = self.user_struct(&literal.path, &fields, Some(rest));
                Ok(Row::Value(self.computed(whole, calls && naming == Naming::Named)))
            }
            other => {
                let mut lowering = Lowering::new(self).guarded(guard);
                let (value, calls) = (lowering.item(other)?, lowering.calls_per_row);
                Ok(Row::Value(if borrows_temporary(other) && !value.is_pinned() {
                    self.values().computed(value)
                } else {
                    self.computed(value, calls && naming == Naming::Named)
                }))
            }
        }
    }

    pub fn anonymous(&mut self, items: &[Item], naming: Naming, guard: Option<&Expr>) -> Result<Row> {
        let mut fields = Vec::<Field>::new();
        for item in items {
            let name = name_of(item)?;
            if fields.iter().any(|field| field.name == *name) {
                refuse!(name, "this struct has two fields named `{name}`: rename one");
            }
            fields.push(Field::new(name, self.item_as(&item.value, naming, guard)?));
        }
        Ok(Row::Record { path: None, fields })
    }

    /// It is evaluated at most once per row if it is pinned, or if it `is_shared` and depends on the row.
    pub fn computed(&mut self, mut value: Expr, is_shared: bool) -> ValueId {
        // A borrow cannot be stored, and an `each` cannot be evaluated again.
        if value.risk == Risk::Each && value.value().is_none() && !value.has_open_type() {
            let body = &value.body;
            value.body = code_at!(value.span=> __pw::moved(#body).detach());
        }
        let row = self.level.plan.slots();
        if value.value().is_none() && (value.is_pinned() || is_shared && value.risk == Risk::Row) {
            self.values().memoized(value, row)
        } else {
            self.values().computed(value)
        }
    }

    fn struct_field(
        &mut self,
        path: &syn::Path,
        field: &syn::FieldValue,
        naming: Naming,
        guard: Option<&Expr>,
    ) -> Result<Field> {
        let Member::Named(name) = &field.member else { refuse!(&field.member, "expected a named field") };
        let row = self.item_as(&field.expr, naming, guard)?;
        if !has_open_type(&field.expr) {
            return Ok(Field::new(name, row));
        }
        // Later clauses see this column outside the literal, so the field has to lend it a type.
        let (value, open) = self.inlined_unmarked(&row, name.span());
        let code = open.code();
        let typed = code_at!(open.span=> {
            let __target = __pw::Target::UNKNOWN;
            if false && let #path { #name: ref __field, .. } = __pw::Target::UNKNOWN.witness() {
                __target.is(__field);
            }
            __pw::fitted(#code, __target).fit()
        });
        let memo = self.values().memo_of(value);
        let typed = Expr { written: open.written.clone(), ..Expr::derived(typed, &open.text, &[&open]) };
        let row = Row::Value(self.values().computed_with(typed, memo));
        Ok(Field { name: name.clone(), row, open: Some(open) })
    }

    pub fn select(&mut self, items: &[Item]) -> Result<()> {
        if self.level.scope.grouping.is_none() && items.iter().any(|item| has_aggregate(item.value.to_token_stream())) {
            // What was meant as a function of two values would else be reported as a column that is not grouped.
            for mark in items.iter().flat_map(|item| aggregates(item.value.to_token_stream())) {
                if let Marked::Call(call) = syn::parse2(mark)? {
                    check_arity(&call)?;
                }
            }
            self.group(&[])?;
        }
        self.warn_of_unnamed_keys(items);
        let rows: Vec<_> = items.iter().map(|item| self.item(&item.value, Naming::Named)).collect::<Result<_>>()?;
        let mut scope = self.level.scope.successor("select");
        if let ([Item { name: None, value }], [row]) = (items, &rows[..]) {
            expose(&mut scope, value, row);
            if let (syn::Expr::Struct(literal), Row::Value(_)) = (bare(value), row) {
                for field in &literal.fields {
                    if let Member::Named(name) = &field.member {
                        scope.shadow(name, self.member(row, &field.member)?);
                    }
                }
            }
            scope.output = Some(row.clone());
        } else {
            let mut fields = Vec::new();
            for (item, row) in items.iter().zip(&rows) {
                let name = name_of(item)?;
                scope.bind(name, row.clone())?;
                fields.push(Field::new(name, row.clone()));
            }
            items.iter().zip(rows).for_each(|(item, row)| scope.remember(item.value.to_token_stream(), row));
            scope.output = Some(Row::Record { path: None, fields });
        }
        scope.inherit(&self.level.scope);
        self.level.scope = scope;
        Ok(())
    }

    /// As in SQL, `group by at.month() select month` may have been meant to select the key.
    fn warn_of_unnamed_keys(&mut self, items: &[Item]) {
        let scope = &self.level.scope;
        let methods = scope.grouping.iter().flat_map(|grouping| &grouping.unnamed_keys);
        let is_meant = |name: &&Ident| scope.get(name).is_none() && methods.clone().any(|method| method == *name);
        let paths = items.iter().filter(|item| matches!(item.value, syn::Expr::Path(_)));
        let names = paths.filter_map(|item| implicit_name(&item.value)).filter(is_meant);
        self.program.warnings.extend(names.map(|name| Ident::new("KEY_HAS_NO_NAME", at(name.span()))));
    }

    pub fn output(&mut self, row: &Row, scope: &Scope) -> Result<Output> {
        let print = |place| code!(__pw::probe(#place).peel().print(__grid););
        let label = |field: &Field| field.name.unraw().to_string();
        let owned = self.owned(row, self.span_of(row));
        let (names, print) = match &row.spread() {
            Row::Record { path: None, fields } => (
                fields.iter().map(label).collect(),
                fields.iter().map(|Field { name, .. }| print(code!(&__row.#name))).collect(),
            ),
            Row::Record { path: Some(path), fields } => {
                let (names, cells) = (
                    fields.iter().map(|field| &field.name),
                    Vec::from_iter((0..fields.len()).map(|n| local("cell", n))),
                );
                let prints = cells.iter().map(|cell| print(code!(#cell)));
                (
                    fields.iter().map(label).collect(),
                    code!(if let #path { #(#names: #cells,)* .. } = __row { #(#prints)* }),
                )
            }
            Row::Tuple(rows) => {
                let names = rows.iter().map(|row| self.owned(row, Span::call_site()).text).collect();
                (names, (0..rows.len()).map(syn::Index::from).map(|index| print(code!(&__row.#index))).collect())
            }
            _ => (vec![owned.text.clone()], print(code!(__row))),
        };
        let exports = match row {
            Row::Record { fields, .. } => fields.iter().map(|field| self.export(field)).collect(),
            _ => None,
        };
        let whole = match *row {
            Row::Source { slot, ref alias, span } => {
                Some(self.values().add(Value::Column { slot, access: Access::Reader }, alias, span))
            }
            _ => None,
        };
        let column = if let [(name, _)] = &scope.names[..] { name.unraw().to_string() } else { "value".to_owned() };
        Ok(Output { row: owned, names, column, print, exports, whole })
    }

    fn export(&self, field: &Field) -> Option<(String, ValueId, Option<Slot>)> {
        let (row, marker) = match &field.row {
            Row::Outer { marker, row } => (&**row, Some(marker.slot)),
            row => (row, None),
        };
        let &Row::Value(value) = row else { return None };
        let is_stored = match self.program.values[value] {
            Value::Column { access: Access::Field(_), .. } => true,
            Value::Key { .. } | Value::Aggregate { .. } => marker.is_none(),
            _ => false,
        };
        is_stored.then(|| (field.name.unraw().to_string(), value, marker))
    }

    pub fn span_of(&self, row: &Row) -> Span {
        match *row {
            Row::Value(value) => self.program.values.span(value),
            Row::Source { span, .. } => span,
            _ => Span::call_site(),
        }
    }
}

fn name_of(item: &Item) -> Result<&Ident> {
    match item.name.as_ref().or(implicit_name(&item.value)) {
        Some(name) => Ok(name),
        None => refuse!(&item.value, "this item needs a name: write `name: ` before it"),
    }
}

/// `o.id` and `id` are named `id`.
pub fn implicit_name(expr: &syn::Expr) -> Option<&Ident> {
    match bare(expr) {
        syn::Expr::Path(path) => path.path.get_ident(),
        syn::Expr::Field(syn::ExprField { member: Member::Named(name), .. }) => Some(name),
        _ => None,
    }
}

/// Lets later clauses name the parts of a plain value.
fn expose(scope: &mut Scope, expr: &syn::Expr, row: &Row) {
    let mut parts = vec![(expr, row)];
    match (bare(expr), row) {
        (syn::Expr::Tuple(tuple), Row::Tuple(rows)) => parts.extend(tuple.elems.iter().zip(rows)),
        (syn::Expr::Struct(literal), Row::Record { fields, .. }) => {
            fields.iter().for_each(|field| scope.shadow(&field.name, field.row.clone()));
            let written = literal.fields.iter().zip(fields);
            return written
                .for_each(|(written, field)| scope.remember(written.expr.to_token_stream(), field.row.clone()));
        }
        (syn::Expr::Macro(_), Row::Record { fields, .. }) => {
            return fields.iter().for_each(|field| scope.shadow(&field.name, field.row.clone()));
        }
        _ => {}
    }
    let names: Vec<_> = parts.iter().map(|(expr, _)| implicit_name(expr)).collect();
    for (name, (_, row)) in names.iter().zip(&parts) {
        if let Some(unique) = name.filter(|_| names.iter().filter(|other| *other == name).count() == 1) {
            scope.shadow(unique, (*row).clone());
        }
    }
    parts.into_iter().for_each(|(expr, row)| scope.remember(expr.to_token_stream(), row.clone()));
}

fn is_plain(literal: &syn::ExprStruct) -> bool {
    let is_named = |field: &syn::FieldValue| matches!(field.member, Member::Named(_));
    literal.qself.is_none() && !literal.fields.is_empty() && literal.fields.iter().all(is_named)
}

/// Whether the expression may take its type from the place that it goes to.
fn has_open_type(expr: &syn::Expr) -> bool {
    match bare(expr) {
        syn::Expr::Lit(literal) => matches!(literal.lit, syn::Lit::Int(_) | syn::Lit::Float(_)),
        syn::Expr::Path(path) => path.path.is_ident("None"),
        syn::Expr::Unary(unary) => has_open_type(&unary.expr),
        syn::Expr::If(_) | syn::Expr::Match(_) => true,
        syn::Expr::Call(call) => call.args.iter().all(has_open_type),
        syn::Expr::Macro(call) => call.mac.path.is_ident("vec"),
        syn::Expr::MethodCall(call) => {
            let open = ["collect", "into", "parse", "product", "sum", "try_into"];
            call.turbofish.is_none() && open.iter().any(|name| call.method == name) || has_open_type(&call.receiver)
        }
        _ => false,
    }
}

/// Whether Rust keeps a temporary alive for a `let` of this. Such a value borrows, and so is never stored.
fn borrows_temporary(expr: &syn::Expr) -> bool {
    let ends_so =
        |block: &syn::Block| matches!(block.stmts.last(), Some(syn::Stmt::Expr(last, None)) if borrows_temporary(last));
    match bare(expr) {
        syn::Expr::Reference(_) => true,
        syn::Expr::Array(syn::ExprArray { elems, .. }) | syn::Expr::Tuple(syn::ExprTuple { elems, .. }) => {
            elems.iter().any(borrows_temporary)
        }
        syn::Expr::Call(call) => {
            matches!(&*call.func, syn::Expr::Path(function) if is_capitalized(&function.path))
                && call.args.iter().any(borrows_temporary)
        }
        syn::Expr::Cast(cast) => borrows_temporary(&cast.expr),
        syn::Expr::Block(block) => ends_so(&block.block),
        syn::Expr::If(branch) => {
            ends_so(&branch.then_branch) || branch.else_branch.iter().any(|(_, other)| borrows_temporary(other))
        }
        syn::Expr::Match(choice) => choice.arms.iter().any(|arm| borrows_temporary(&arm.body)),
        _ => false,
    }
}
