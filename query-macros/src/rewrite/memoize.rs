//! Gives cells to each memoized value that the final plan would evaluate more than once for a row.
//!
//! They are made as late as can be: below the value's lowest use, and below the joins that were written after it.

use std::collections::BTreeSet;

use crate::plan::{
    Expr, Inlined, JoinKind, Memo, Op, Plan, Program, Slot, Slots, Value, ValueId, Values, WindowFunction,
};

/// In a plan that `is_staged`, an exchange evaluates each operator's keys once more.
pub fn add_cells(program: &mut Program, is_staged: bool) {
    let Program { values, withs, root, output, .. } = program;
    for memo in values.ids() {
        let Value::Memo(Memo::Undecided { row, reads, .. }) = &values[memo] else { continue };
        let (row, reads) = (row.clone(), reads.clone());
        let uses = Uses { memo, row: &row, reads: &reads, values, is_staged };
        let mut plans = Vec::from_iter(super::plans(withs, root).map(|plan| (plan, 0)));
        plans
            .last_mut()
            .into_iter()
            .for_each(|root| root.1 = uses.in_kernel(&Vec::from_iter(output.iter().map(|output| &output.row))));
        let place = plans.into_iter().find_map(|(plan, count)| uses.search(plan, count).map(|path| (plan, path)));
        let Some((plan, path)) = place else {
            values.decide(memo, Memo::Unneeded);
            continue;
        };
        let (slot, text) = (values.new_slot(), values.text(memo).to_owned());
        path.iter().fold(&mut *plan, |plan, &input| &mut plan.inputs[input]).push(Op::Memoize {
            slot,
            memo,
            text,
            carried: None,
        });
        share_with_subqueries(plan, slot, &reads, &mut Slots::new());
        values.decide(memo, Memo::Cells(slot));
    }
}

struct Uses<'a> {
    memo: ValueId,
    row: &'a Slots,
    reads: &'a Slots,
    values: &'a Values,
    is_staged: bool,
}

impl Uses<'_> {
    /// The inputs to follow to the plan whose rows need cells, given the number of evaluations above this one.
    fn search(&self, mut plan: &Plan, mut count: usize) -> Option<Vec<usize>> {
        let (mut path, mut depth, mut rescanned) = (Vec::new(), 0, Slots::new());
        loop {
            let own = match &plan.op {
                Op::Number(classes) if rescanned.contains(&classes.class) => 2,
                op => self.in_operator(op),
            };
            let input = match self.provider(plan) {
                Some(input) => input,
                None if own > 0 => return None,
                None if count > 0 => return (count > 1).then(|| path[..depth].to_vec()),
                None => plan.inputs.iter().position(|input| self.is_in(input))?,
            };
            let others = plan.inputs.iter().enumerate().filter(|(other, plan)| *other != input && self.is_in(plan));
            others.for_each(|(_, subquery)| rescans(subquery, self.reads, &mut rescanned));
            let evaluations = own + usize::from(count > 0 && self.multiplies(plan, input));
            path.push(input);
            if evaluations > 0 {
                (count, depth) = (count + evaluations, path.len());
            }
            plan = &plan.inputs[input];
        }
    }

    /// The input whose rows have all that the value depends on.
    fn provider(&self, plan: &Plan) -> Option<usize> {
        // A row without a group has no id that could stand for a cell.
        let inputs = if matches!(&plan.op, Op::Join(join) if join.kind == JoinKind::OrEmpty) { 1 } else { usize::MAX };
        plan.inputs.iter().take(inputs).position(|input| self.reads.is_subset(&input.slots()))
    }

    /// Whether the operator was written after the value, and can make several rows of one from this input.
    fn multiplies(&self, plan: &Plan, input: usize) -> bool {
        let is_later = |(other, plan): (usize, &Plan)| other != input && plan.slots().is_disjoint(self.row);
        match &plan.op {
            Op::Repeat { slot, .. } | Op::Unnest { slot, .. } => !self.row.contains(slot),
            Op::Join(join)
                if input == 0 && (join.asof || !matches!(join.kind, JoinKind::Inner | JoinKind::Left(_))) =>
            {
                false
            }
            Op::Join(_) | Op::JoinGraph(_) => plan.inputs.iter().enumerate().any(is_later),
            _ => false,
        }
    }

    fn is_in(&self, plan: &Plan) -> bool {
        plan.contains(&|op| self.in_operator(op) > 0)
    }

    /// How often the operator evaluates it for one row, where two stands for any more.
    fn in_operator(&self, op: &Op) -> usize {
        let apart = |exprs: &mut dyn Iterator<Item = &Expr>| exprs.map(|expr| self.in_kernel(&[expr])).sum::<usize>();
        let exchanged = if self.is_staged { apart(&mut op.partition_keys().into_iter()) } else { 0 };
        exchanged
            + match op {
                Op::Group(grouping) => {
                    let updates = Vec::from_iter(grouping.updates());
                    apart(&mut grouping.keys.iter()) + self.in_kernel(&updates)
                }
                Op::Join(join) => {
                    apart(&mut op.exprs().into_iter().chain(&join.conditions).chain(join.searches().flatten()))
                }
                Op::Window(window) => {
                    let functions = window.functions.iter().flat_map(WindowFunction::exprs);
                    let order = window.order.iter().map(|key| &key.value);
                    apart(&mut window.classes.keys.iter().chain(order.clone()).chain(order).chain(functions))
                }
                Op::LimitPer { .. } => 2 * apart(&mut op.exprs().into_iter()),
                Op::Sort { .. } | Op::Union(_) => self.in_kernel(&op.exprs()),
                _ => apart(&mut op.exprs().into_iter()),
            }
    }

    fn in_kernel(&self, exprs: &[&Expr]) -> usize {
        let named = BTreeSet::from_iter(exprs.iter().flat_map(|expr| expr.values.iter().copied()));
        if !self.values.closure(named.iter().copied()).contains(&self.memo) {
            return 0;
        }
        exprs.iter().map(|expr| Inlined::count(&expr.body, self.memo)).sum::<usize>() + self.in_bindings(named)
    }

    fn in_bindings(&self, named: BTreeSet<ValueId>) -> usize {
        let in_binding = |id| match &self.values[id] {
            Value::Computed(expr) => {
                usize::from(self.values.memo_of(id) == Some(self.memo)) + Inlined::count(&expr.body, self.memo)
            }
            Value::Nullable { value, .. } => self.in_bindings([*value].into()),
            _ => 0,
        };
        self.values.bound(named).into_iter().map(in_binding).sum()
    }
}

/// Adds the classes whose rows the plan scans again with these slots.
fn rescans(plan: &Plan, reads: &Slots, classes: &mut Slots) {
    match &plan.op {
        Op::Rescan { class, slots, .. } => classes.extend(reads.is_subset(slots).then_some(class)),
        _ => plan.inputs.iter().for_each(|input| rescans(input, reads, classes)),
    }
}

/// Lets a subquery that reads the outer rows reach their cells. The `classes` are those that keep them so far.
fn share_with_subqueries(plan: &mut Plan, cells: Slot, reads: &Slots, classes: &mut Slots) {
    plan.inputs.iter_mut().for_each(|input| share_with_subqueries(input, cells, reads, classes));
    match &mut plan.op {
        Op::Number(own) if reads.is_subset(&own.shared) && plan.inputs[0].slots().contains(&cells) => {
            own.shared.insert(cells);
            classes.insert(own.class);
        }
        Op::Rescan { class, slots, .. } if classes.contains(class) => _ = slots.insert(cells),
        _ => {}
    }
}
