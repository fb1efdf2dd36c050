//! Moves conditions towards the sources, under the guard rule: one that can fail stays behind all
//! that was written before it.

use std::mem::take;

use super::beneath::beneath;
use super::disjunctions::implied;
use crate::plan::{Condition, Expr, Op, Plan, Risk, Slots, ValueId, Values};

/// The conditions of one place in the plan, in written order, as they are sorted out.
#[derive(Default)]
pub struct Sorted {
    /// Each is a filter of its own.
    pub staying: Vec<Condition>,
    /// Those so far that name no column. They may guard a constant.
    gates: Vec<Expr>,
}

impl Sorted {
    /// Gives the part of the condition that can move.
    pub fn take(&mut self, condition: Expr, values: &mut Values) -> Option<Condition> {
        let gates = self.gates.clone();
        if condition.values.is_empty() && !condition.is_pinned() {
            self.gates.push(condition.clone());
        }
        match condition.risk {
            Risk::None => Some(Condition::Test(condition)),
            Risk::Constant => {
                let text = condition.text.clone();
                let (number, gated) =
                    (values.new_slot(), Expr { text, ..Expr::all(&[gates, vec![condition]].concat()) });
                self.staying.push(Condition::Late(number, gated.clone()));
                Some(Condition::Early(number, gated))
            }
            Risk::Row | Risk::Unsafe | Risk::Each => {
                self.staying.push(Condition::Test(condition));
                None
            }
        }
    }

    pub fn stack_on(self, plan: Plan) -> Plan {
        self.staying.into_iter().fold(plan, |plan, condition| plan.then(Op::Filter(vec![condition])))
    }
}

/// Whether the operator's first input can be filtered in its place, by a condition on these slots.
pub fn is_transparent(plan: &Plan, slots: &Slots) -> bool {
    let passes = match &plan.op {
        Op::Join(join) => join.unmatched.is_none(),
        Op::Sort { bounds, .. } => bounds.is_empty(),
        Op::Filter(_) | Op::Gate | Op::Repeat { .. } | Op::Unnest { .. } | Op::Number(_) => true,
        _ => false,
    };
    passes && slots.is_subset(&plan.inputs[0].slots())
}

pub struct Pushdown<'v> {
    pub values: &'v mut Values,
    /// Whether conditions and keys that nobody wrote are derived too.
    pub derives: bool,
}

impl Pushdown<'_> {
    /// The plan with the `moving` conditions applied, each as early as it can be.
    pub fn push(&mut self, mut plan: Plan, mut moving: Vec<Condition>) -> Plan {
        let mut written = Vec::new();
        while let Op::Filter(conditions) = plan.op {
            for condition in conditions {
                match condition {
                    Condition::Test(test) => written.insert(0, test),
                    member => moving.push(member),
                }
            }
            plan = plan.inputs.remove(0);
        }
        if let Op::Join(join) = &mut plan.op
            && join.is_inner()
        {
            join.conditions.append(&mut written);
        }
        let mut sorted = Sorted::default();
        for condition in written {
            if self.derives {
                moving.extend(implied(&condition, self.values).into_iter().map(Condition::Test));
            }
            moving.extend(sorted.take(condition, self.values));
        }
        if matches!(plan.op, Op::Join(_)) {
            return sorted.stack_on(self.push_into_join(plan, moving));
        }
        let (mut below, above): (Vec<_>, Vec<_>) =
            moving.into_iter().partition(|condition| is_transparent(&plan, &self.values.slots([condition.expr()])));
        for input in 0..plan.inputs.len() {
            let carried =
                above.iter().filter(|_| self.derives).flat_map(|test| beneath(&plan, input, test, self.values));
            let moving = take(&mut below).into_iter().chain(carried).collect();
            plan.inputs[input] = self.push(take(&mut plan.inputs[input]), moving);
        }
        sorted.stack_on(place(plan, above, self.values))
    }
}

/// One filter. Conditions on the same column become one, which a table can then decide by its codes.
pub fn place(plan: Plan, conditions: Vec<Condition>, values: &Values) -> Plan {
    let (mut merged, mut seen): (Vec<(Option<ValueId>, Condition)>, Vec<Expr>) = Default::default();
    for condition in conditions {
        if let Condition::Test(test) = &condition {
            if seen.iter().any(|earlier| earlier.is_same(test)) {
                continue;
            }
            seen.push(test.clone());
        }
        let column = if let Condition::Test(test) = &condition { values.only_column(test) } else { None };
        match merged.iter_mut().find(|(other, _)| column.is_some() && *other == column) {
            Some((_, earlier)) => {
                *earlier = Condition::Test(Expr::all(&[earlier.expr().clone(), condition.expr().clone()]))
            }
            None => merged.push((column, condition)),
        }
    }
    if merged.is_empty() {
        plan
    } else {
        plan.then(Op::Filter(merged.into_iter().map(|(_, condition)| condition).collect()))
    }
}
