//! `union`, `intersect` and `except`.

use std::mem::take;

use proc_macro2::{Span, TokenStream};
use syn::Result;

use super::row::{Field, Row};
use super::{Resolver, Role};
use crate::parse::syntax::{Query, SetOperation};
use crate::plan::{Access, Aggregate, Expr, Op, Plan, Slot, Union, Value};
use crate::tokens::text::list;

impl Resolver {
    pub fn set_operation(
        &mut self,
        operation: SetOperation,
        all: bool,
        query: &Query,
        clause: &TokenStream,
    ) -> Result<()> {
        let other = self.query(query, Role::Rows)?;
        let mut pairs = Vec::new();
        let shape = pair_columns(self.level.row()?, other.row()?, &mut pairs, clause)?;
        let (left, right): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
        let mut right = self.owned_columns(&right);
        if operation == SetOperation::Union && self.is_whole_union(&left) {
            if let Op::Union(Union { columns, .. }) = &mut self.level.plan.op {
                columns.push(right);
            }
            self.level.plan.inputs.push(other.plan);
            return if all { Ok(()) } else { self.distinct() };
        }

        let (slot, mut columns) = (self.values().new_slot(), self.owned_columns(&left));
        let mut stored = self.stored_columns(slot, &columns);
        if operation != SetOperation::Union {
            columns.push(Expr::derived(code!(false), "side", &[]));
            right.push(Expr::derived(code!(true), "side", &[]));
        }
        let inputs = vec![take(&mut self.level.plan), other.plan];
        self.level.plan = Plan { op: Op::Union(Union::new(slot, vec![columns, right])), inputs };
        if operation != SetOperation::Union {
            stored = self.compare_counts(operation, all, slot, &stored);
        }

        let old = left.iter().map(|column| self.whole(column, Span::call_site()));
        let replacements: Vec<_> = old.zip(stored.iter().cloned()).collect();
        // One value can be selected twice, so the output and its names go by position.
        self.replace_columns(&replacements, "a set operation");
        let output = reshape(&shape, stored);
        if let Row::Record { fields, .. } = &output {
            let names = self.level.scope.names.iter_mut();
            names.for_each(|(name, row)| {
                fields.iter().filter(|field| field.name == *name).for_each(|field| *row = field.row.clone())
            });
        }
        self.level.scope.output = Some(output);
        if operation == SetOperation::Union && !all { self.distinct() } else { Ok(()) }
    }

    /// Whether the rows so far are exactly those of a union, which can then take another input.
    fn is_whole_union(&self, row: &[Row]) -> bool {
        let Op::Union(Union { slot: union, columns, .. }) = &self.level.plan.op else { return false };
        let is_column = |(index, column): (usize, &Row)| {
            let Row::Value(value) = column else { return false };
            let wanted = Access::Field(index.into());
            matches!(&self.program.values[*value], Value::Column { slot, access } if slot == union && *access == wanted)
        };
        columns[0].len() == row.len() && row.iter().enumerate().all(is_column)
    }

    pub fn owned_columns(&mut self, columns: &[Row]) -> Vec<Expr> {
        columns.iter().map(|column| self.owned(column, self.span_of(column))).collect()
    }

    pub fn stored_columns(&mut self, slot: Slot, columns: &[Expr]) -> Vec<Row> {
        let stored = |(index, column): (usize, &Expr)| {
            self.column(slot, syn::Index { index: index as u32, span: column.span }.into(), column.text.clone())
        };
        let stored: Vec<_> = columns.iter().enumerate().map(stored).collect();
        // The user did not write these, so an unused one needs no check.
        stored.iter().for_each(|column| drop(self.inlined(column, Span::call_site())));
        stored
    }

    /// Counts each row on both sides, and gives it as often as the operation says.
    fn compare_counts(&mut self, operation: SetOperation, all: bool, union: Slot, stored: &[Row]) -> Vec<Row> {
        let mut grouping = self.grouping();
        let key = |column| {
            let key = self.named(column, self.span_of(column));
            Row::Value(self.add_key(&mut grouping, key))
        };
        let keys = stored.iter().map(key).collect();
        let side = self.column(union, stored.len().into(), "side".to_owned());
        let side = self.named(&side, Span::call_site());
        let counts = [(false, "left rows"), (true, "right rows")].map(|(is_right, text)| {
            let (code, index) = (side.code(), grouping.aggregates.len());
            let update =
                Expr::derived(code!(__pw::Count::add(__state, (#code == #is_right) as usize);), text, &[&side]);
            grouping.aggregates.push(Aggregate::new(Some(update), text));
            let count = self.values().add(
                Value::Aggregate { slot: grouping.slot, index, can_overflow: false },
                text,
                Span::call_site(),
            );
            self.values().name(count)
        });
        self.level.plan.push(Op::Group(grouping));
        let [left, right] = counts.each_ref().map(Expr::code);
        let (code, text) = match (operation == SetOperation::Intersect, all) {
            (true, true) => (code!(::core::cmp::min(#left, #right) as usize), "the lesser count"),
            (true, false) => (code!(#left > 0 && #right > 0), "on both sides"),
            (false, true) => (code!(::core::cmp::max(#left - #right, 0) as usize), "the difference of the counts"),
            (false, false) => (code!(#right == 0), "only on the left"),
        };
        let count = Expr::derived(code, text, &counts.each_ref());
        if all {
            let slot = self.values().new_slot();
            self.level.plan.push(Op::Repeat { slot, count });
        } else {
            self.filter(count);
        }
        keys
    }
}

/// The shape with these columns, in order.
pub fn reshape(shape: &Row, columns: Vec<Row>) -> Row {
    let mut columns = columns.into_iter();
    let next = &mut |old: &Row| Ok(columns.next().unwrap_or_else(|| old.clone()));
    shape.map_columns(next).unwrap_or_else(|_| shape.clone())
}

/// Matches named columns by name and others by position. Returns the structure that both have.
pub fn pair_columns(left: &Row, right: &Row, pairs: &mut Vec<(Row, Row)>, clause: &TokenStream) -> Result<Row> {
    match (left.spread(), right.spread()) {
        (Row::Record { path, fields }, Row::Record { fields: others, .. }) => {
            let partner = |field: &Field| others.iter().find(|other| other.name == field.name);
            let Some(partners) =
                fields.iter().map(partner).collect::<Option<Vec<_>>>().filter(|_| fields.len() == others.len())
            else {
                let names = |fields: &[Field]| list(fields, |field| format!("`{}`", field.name));
                refuse!(clause, "the two sides select different columns: {}, and {}", names(&fields), names(&others))
            };
            let pair = |(field, other): (&Field, &Field)| {
                Ok(Field::new(&field.name, pair_columns(&field.row, &other.row, pairs, clause)?))
            };
            Ok(Row::Record { fields: fields.iter().zip(partners).map(pair).collect::<Result<_>>()?, path })
        }
        (Row::Tuple(rows), Row::Tuple(others)) if rows.len() == others.len() => rows
            .iter()
            .zip(&others)
            .map(|(row, other)| pair_columns(row, other, pairs, clause))
            .collect::<Result<_>>()
            .map(Row::Tuple),
        (Row::Tuple(rows), Row::Tuple(others)) => {
            refuse!(clause, "one side selects {} values, and the other {}", rows.len(), others.len())
        }
        (Row::Record { path: None, .. }, _) | (_, Row::Record { path: None, .. }) => {
            refuse!(clause, "one side selects named columns, and the other plain values")
        }
        (left, right) => {
            pairs.push((left, right));
            Ok(Row::Source { slot: 0, alias: String::new(), span: proc_macro2::Span::call_site() })
        }
    }
}
