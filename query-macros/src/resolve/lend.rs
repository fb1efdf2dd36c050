//! `select ref`: the result's row with the columns of sources borrowed, in place of owned.

use super::Resolver;
use super::row::{Field, Row};
use super::source::item;
use crate::plan::{Access, Expr, Slot, Step, StepKind, Value, ValueId, Values};
use crate::tokens::code::seen;

impl Resolver {
    pub fn lent(&mut self, row: &Row) -> Row {
        match &row.spread() {
            Row::Tuple(rows) => Row::Tuple(rows.iter().map(|row| self.lent(row)).collect()),
            Row::Record { path, fields } => {
                let field = |field: &Field| Field { row: self.lent(&field.row), ..field.clone() };
                Row::Record { path: path.clone(), fields: fields.iter().map(field).collect() }
            }
            Row::Outer { marker, row } => Row::Outer { marker: *marker, row: Box::new(self.lent(row)) },
            column => {
                let value = self.whole(column, self.span_of(column));
                Row::Value(self.lent_value(value))
            }
        }
    }

    /// What is computed or aggregated stays as it is, and so is owned.
    fn lent_value(&mut self, id: ValueId) -> ValueId {
        let (sources, values) = (&self.program.source_slots, &mut self.program.values);
        let is_made = |id| matches!(values[id], Value::Computed(_) | Value::Aggregate { .. } | Value::Window { .. });
        if values.closure([id]).into_iter().any(is_made) {
            return id;
        }
        let name = values.name(id);
        let mut lend = |values: &mut Values, old: ValueId| {
            if let Value::Column { slot, access: Access::Leaf(path) } = &values[old] {
                let (slot, path) = (*slot, path.clone());
                return Some(lent_leaf(values, old, slot, &path));
            }
            let (slot, member) = match values[old] {
                Value::Column { slot, access: Access::Field(ref member) } => (slot, Some(member.clone())),
                Value::Column { slot, .. } => (slot, None),
                Value::Id(_) => return Some(old),
                _ => return None,
            };
            sources.contains(&slot).then(|| values.derived(Value::Column { slot, access: Access::Lent(member) }, old))
        };
        values.substitute(&name, &mut lend).and_then(|lent| lent.value()).unwrap_or_else(|| {
            // Only a copy of a key, or of a row that the query has made, outlives it.
            let code = name.code();
            let copy = seen(name.span, &code_at!(name.span=> __pw::moved((__pw::Brief, #code)).lasting()));
            values.derived(Value::View(Expr::derived(copy, &name.text, &[&name])), id)
        })
    }
}

/// It is reached through its outermost struct, as that is lent. Its path has no `?`, which would be computed.
fn lent_leaf(values: &mut Values, leaf: ValueId, slot: Slot, path: &[Step]) -> ValueId {
    let follow = |outer: Option<ValueId>, &Step { ref kind, span, .. }: &Step| {
        let (outer, text) = (outer.map(|outer| values.name(outer)), values.text(leaf).to_owned());
        let value = match (kind, outer) {
            (StepKind::Field(name), None) => Value::Column { slot, access: Access::Lent(Some(name.clone().into())) },
            (StepKind::Field(name), Some(outer)) => {
                let code = outer.code();
                Value::View(Expr::derived(seen(span, &code_at!(span=> &#code.#name)), text, &[&outer]))
            }
            (&StepKind::Item(slot), Some(list)) => Value::View(item(&list, &values.id(slot, "index"), text, span)),
            _ => unreachable!("a path starts with a field, and only an operator reads a count"),
        };
        Some(values.derived(value, leaf))
    };
    path.iter().fold(None, follow).unwrap_or(leaf)
}
