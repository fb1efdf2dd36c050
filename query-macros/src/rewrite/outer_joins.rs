//! Makes outer joins inner ones where their unmatched rows are dropped, and moves the others above the inner joins.

use crate::plan::{
    Condition, Equality, Expr, Form, Join, JoinKind, Op, Plan, Risk, Slot, Slots, Value, ValueId, Values,
};

/// Adds the markers of the joins in which every row has a match from now on.
pub fn make_inner(plan: &mut Plan, values: &mut Values, matched: &mut Vec<Slot>) {
    if !plan.has_pinned(values) {
        find_matched(plan, &Slots::new(), values, matched);
        matched.iter().for_each(|&marker| values.always_match(marker));
    }
}

/// Rows are dropped above if any of the `needed` markers is zero.
fn find_matched(plan: &mut Plan, needed: &Slots, values: &Values, matched: &mut Vec<Slot>) {
    let mut needed = needed.clone();
    let mut is_nullable = [false; 2];
    match &mut plan.op {
        Op::Filter(conditions) => needed.extend(conditions.iter().flat_map(|test| markers(test.expr(), values))),
        Op::Join(join) => {
            if let Some(marker) = join.kind.marker().filter(|marker| needed.contains(marker)) {
                (join.kind, _) = (JoinKind::Inner, matched.push(marker));
            }
            matched.extend(join.unmatched.take_if(|marker| needed.contains(marker)));
            if join.is_inner() {
                needed.extend(join.conditions.iter().flat_map(|test| markers(test, values)));
            }
            is_nullable = [join.unmatched.is_some(), join.kind != JoinKind::Inner];
            // Which row is the nearest depends on all of them.
            if join.asof {
                needed = &needed & &plan.inputs[0].slots();
            }
        }
        Op::Apply { kind, .. } => is_nullable[1] = kind.marker().is_some() && kind.adds_rows(),
        Op::Repeat { .. } | Op::Unnest { .. } | Op::Sort { .. } => {}
        _ => needed.clear(),
    }
    let (is_apply, none) = (matches!(plan.op, Op::Apply { .. }), Slots::new());
    for (side, input) in plan.inputs.iter_mut().enumerate() {
        // There the marker of a join also stands for that of the join around it.
        if is_nullable.get(side) != Some(&true) {
            find_matched(input, if is_apply && side == 1 { &none } else { &needed }, values, matched);
        }
    }
}

/// The markers that are not zero in any row that meets the condition.
fn markers(condition: &Expr, values: &Values) -> Slots {
    let marker = |id: ValueId| {
        let Value::Nullable { marker, .. } = values[id] else { return None };
        if let Value::Id(slot) = values[marker] { Some(slot) } else { None }
    };
    let mut found = Slots::from_iter(condition.required.iter().copied().filter_map(marker));
    match &condition.form {
        Form::And(sides) => found.extend(sides.iter().flat_map(|side| markers(side, values))),
        Form::Or(sides) => found.extend(&markers(&sides[0], values) & &markers(&sides[1], values)),
        Form::Equal(Equality::Key, sides) => found.extend(sides.iter().filter_map(Expr::value).filter_map(marker)),
        _ => {}
    }
    found
}

/// Inner joins mostly drop rows, and the runtime can order them only if nothing stands between them.
pub fn move_up(plan: Plan, values: &Values) -> Plan {
    swap(plan.map_inputs(|input| move_up(input, values)), values)
}

fn is_safe(plan: &Plan) -> bool {
    match &plan.op {
        Op::Filter(conditions) => {
            conditions.iter().all(|test| matches!(test, Condition::Test(_)) && test.moves_freely())
        }
        Op::Join(join) => {
            let ends = join.searches().flatten();
            !join.keeps_order
                && !join.defers_failure
                && plan.op.exprs().into_iter().chain(ends).all(|expr| expr.risk == Risk::None)
        }
        _ => false,
    }
}

fn swap(mut plan: Plan, values: &Values) -> Plan {
    let is_left = |join: &Join| matches!(join.kind, JoinKind::Left(_)) && join.unmatched.is_none();
    if !matches!(&plan.op, Op::Join(join) if join.is_inner() && !join.has_search()) || !is_safe(&plan) {
        return plan;
    }
    let filters = std::iter::successors(plan.inputs.first(), |plan| plan.inputs.first())
        .take_while(|plan| matches!(plan.op, Op::Filter(_)) && is_safe(plan))
        .count();
    let left = (0..filters).fold(&plan.inputs[0], |plan, _| &plan.inputs[0]);
    if !matches!(&left.op, Op::Join(join) if is_left(join))
        || !is_safe(left)
        || !values.slots(plan.op.exprs()).is_subset(&(&left.inputs[0].slots() | &plan.inputs[1].slots()))
        || !left.slots().is_disjoint(&plan.inputs[1].slots())
        || values.has_pinned_memo()
    {
        return plan;
    }
    let mut top = std::mem::take(&mut plan.inputs[0]);
    let below = (0..=filters).fold(&mut top, |plan, _| &mut plan.inputs[0]);
    plan.inputs[0] = std::mem::take(below);
    *below = swap(plan, values);
    top
}
