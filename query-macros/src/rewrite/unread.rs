//! Finds the aggregates, and the columns of unions, that nothing reads.

use std::collections::BTreeSet;

use crate::plan::{Access, Aggregate, Expr, Op, Origin, Plan, Program, Slot, Slots, Union, Value, ValueId, Values};

pub fn mark(program: &mut Program) {
    let Program { withs, root, values, output, .. } = program;
    let mut reader = Reader { values, read: BTreeSet::new(), scans: Vec::new() };
    reader.add(output.iter().map(|output| &output.row));
    reader.walk(root);
    // A recursion may read a `with` that comes after it.
    for with in withs.iter_mut().filter(|with| with.recursion.is_some()) {
        for stored in [&mut with.plan].into_iter().chain(with.recursion.as_mut().map(|recursion| &mut recursion.step)) {
            reader.add(stored.op.exprs());
            stored.inputs.iter_mut().for_each(|input| reader.walk(input));
        }
    }
    for (index, with) in withs.iter_mut().enumerate().rev().filter(|(_, with)| with.recursion.is_none()) {
        let slots = Slots::from_iter(reader.scans.iter().filter(|scan| scan.0 == index).map(|scan| scan.1));
        if let Op::Union(union) = &mut with.plan.op {
            reader.mark_columns(union, &slots);
        }
        reader.add(with.plan.op.exprs());
        reader.walk(&mut with.plan.inputs[0]);
    }
}

/// Leaves out what is only type-checked, for a plan beside which another has that.
pub fn remove(plan: &mut Plan) {
    match &mut plan.op {
        Op::Group(grouping) => {
            for aggregate in grouping.aggregates.iter_mut().filter(|aggregate| aggregate.is_unread) {
                *aggregate = Aggregate { merges: true, is_unread: true, ..Aggregate::new(None, &aggregate.text) };
            }
        }
        Op::Union(union) => {
            for position in std::mem::take(&mut union.unread) {
                union.columns.iter_mut().for_each(|columns| columns[position] = Expr::derived(code!(()), "", &[]));
            }
        }
        _ => {}
    }
}

struct Reader<'v> {
    values: &'v mut Values,
    /// By the operators so far, from the top.
    read: BTreeSet<ValueId>,
    /// Each with its `with`.
    scans: Vec<(usize, Slot)>,
}

impl Reader<'_> {
    fn add<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) {
        self.read.extend(self.values.closure(exprs.into_iter().flat_map(|expr| expr.values.iter().copied())));
    }

    fn walk(&mut self, plan: &mut Plan) {
        match &mut plan.op {
            &mut Op::Scan { slot, origin: Origin::With(with), .. } => self.scans.push((with, slot)),
            Op::Union(union) => self.mark_columns(union, &[union.slot].into()),
            Op::Group(grouping) => {
                for (position, aggregate) in grouping.aggregates.iter_mut().enumerate() {
                    let is_own = |&id: &ValueId| {
                        let (Value::Aggregate { slot, index, .. } | Value::State { slot, index }) = self.values[id]
                        else {
                            return false;
                        };
                        (slot, index) == (grouping.slot, position)
                    };
                    let may_go = aggregate.update.as_ref().is_some_and(|update| !self.values.has_pinned(update));
                    aggregate.is_unread = may_go && !self.read.iter().any(is_own);
                }
            }
            _ => {}
        }
        self.add(plan.op.exprs());
        // A build side may read the probe side's rows, as those of its outer query.
        plan.inputs.iter_mut().rev().for_each(|input| self.walk(input));
    }

    /// The union's rows are read through these slots.
    fn mark_columns(&mut self, union: &mut Union, slots: &Slots) {
        let position = |id: ValueId| match &self.values[id] {
            Value::Column { slot, access: Access::Field(syn::Member::Unnamed(at)) } if slots.contains(slot) => {
                Some((id, at.index as usize))
            }
            _ => None,
        };
        let columns = Vec::from_iter(self.values.ids().filter_map(position));
        let is_unread = |&at: &usize| {
            columns.iter().all(|(id, own)| *own != at || !self.read.contains(id))
                && union.columns.iter().all(|columns| !self.values.has_pinned(&columns[at]))
        };
        union.unread = (0..union.columns[0].len()).filter(is_unread).collect();
        columns.iter().filter(|(_, at)| union.unread.contains(at)).for_each(|&(id, _)| self.values.mark_unread(id));
    }
}
