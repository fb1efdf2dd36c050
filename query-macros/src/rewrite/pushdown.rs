//! Moves conditions towards the sources, under the guard rule: one that can fail stays behind all
//! that was written before it.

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

/// The plan with the `moving` conditions applied, each as early as it can be.
pub fn push(mut plan: Plan, mut moving: Vec<Condition>, values: &mut Values) -> Plan {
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
        moving.extend(implied(&condition, values).into_iter().map(Condition::Test));
        moving.extend(sorted.take(condition, values));
    }
    if matches!(plan.op, Op::Join(_)) {
        return sorted.stack_on(super::joins::push_into_join(plan, moving, values));
    }
    let (mut below, above) =
        moving.into_iter().partition(|condition| is_transparent(&plan, &values.slots([condition.expr()])));
    let plan = plan.map_inputs(|input| push(input, std::mem::take(&mut below), values));
    sorted.stack_on(place(plan, above, values))
}

/// One filter. Conditions on the same column become one, which a table can then decide by its codes.
pub fn place(plan: Plan, conditions: Vec<Condition>, values: &Values) -> Plan {
    let mut merged: Vec<(Option<ValueId>, Condition)> = Vec::new();
    for condition in conditions {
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

/// What an `||` over several tables demands of single columns, in whichever way it holds.
pub fn implied(condition: &Expr, values: &Values) -> Vec<Expr> {
    let branches = condition.disjuncts();
    if branches.len() < 2 || condition.risk != Risk::None || values.slots([condition]).len() < 2 {
        return Vec::new();
    }
    let mut columns: Vec<_> = branches[0].conjuncts().into_iter().filter_map(|part| values.only_column(part)).collect();
    columns.sort_unstable();
    columns.dedup();
    let demand = |column| {
        let of_branch = |branch: &&Expr| {
            let parts = branch.conjuncts().into_iter().filter(|part| values.only_column(part) == Some(column));
            Some(Vec::from_iter(parts.cloned())).filter(|parts| !parts.is_empty()).map(|parts| Expr::all(&parts))
        };
        let mut demands: Vec<_> = branches.iter().map(of_branch).collect::<Option<_>>()?;
        demands.dedup_by(|later, earlier| later.is_same(earlier));
        Some(Expr::any(&demands))
    };
    columns.into_iter().filter_map(demand).collect()
}
