//! Aggregates the right side of a left join before the join, where the rows are then grouped by the join's keys.
//!
//! Each left row then meets one group, whose states it merges into its own, in place of each of that group's rows.

use crate::plan::{Aggregate, Equality, Expr, Grouping, Join, JoinKind, Op, Plan, Risk, Slot, Value, ValueId, Values};

pub fn group_before_joins(plan: Plan, values: &mut Values) -> Plan {
    let mut plan = plan.map_inputs(|input| group_before_joins(input, values));
    let (Op::Group(grouping), [Plan { op: Op::Join(join), inputs: sides }]) = (&mut plan.op, &mut plan.inputs[..])
    else {
        return plan;
    };
    if !is_same_early(grouping, join, sides, values) {
        return plan;
    }
    let slot = values.new_slot();
    let split = |(index, aggregate)| split(aggregate, slot, index, values);
    let aggregates = grouping.aggregates.iter_mut().enumerate().map(split).collect();
    let mut keys = Vec::new();
    for key in &mut join.keys {
        let grouped = values.add(Value::Key { slot, part: keys.len() }, &key.build.text, key.build.span);
        keys.push(std::mem::replace(&mut key.build, values.name(grouped)));
    }
    sides[1].push(Op::Group(Grouping { slot, keys, aggregates, grand_total: None }));
    join.kind = JoinKind::OrEmpty;
    plan
}

/// Whether the rows stay the same. That the join's keys are among the grouping's is not needed for that, but it is
/// the sign that a left row has many matches.
fn is_same_early(grouping: &Grouping, join: &Join, sides: &[Plan], values: &Values) -> bool {
    let JoinKind::Left(marker) = join.kind else { return false };
    let is_by_keys = join.unmatched.is_none() && !join.asof && join.conditions.is_empty() && join.ranges.is_empty();
    let is_grouped = |key: &Expr| grouping.keys.iter().any(|grouped| grouped.is_same(key));
    let reads_right = |aggregate: &Aggregate| match &aggregate.update {
        Some(update) => {
            update.risk == Risk::None && aggregate.skips.is_some_and(|value| is_of_right(value, marker, values))
        }
        None => true,
    };
    is_by_keys
        && !join.defers_failure
        && !join.keys.is_empty()
        && join.keys.iter().all(|key| key.equality == Equality::Key && is_grouped(&key.probe))
        && sides[0].slots().is_disjoint(&sides[1].slots())
        && values.slots(&grouping.keys).is_subset(&sides[0].slots())
        && grouping.aggregates.iter().all(reads_right)
}

/// Whether it is a column of the join that has this marker.
fn is_of_right(value: ValueId, marker: Slot, values: &Values) -> bool {
    let Value::Nullable { marker: own, .. } = values[value] else { return false };
    matches!(values[own], Value::Id(slot) if slot == marker)
}

/// Gives the aggregate of the early grouping, and leaves one that merges its state.
fn split(aggregate: &mut Aggregate, slot: Slot, index: usize, values: &mut Values) -> Aggregate {
    let state = values.add(Value::State { slot, index }, &aggregate.text, proc_macro2::Span::call_site());
    let (state, merge) =
        (values.name(state), if aggregate.update.is_some() { code!(merge) } else { code!(merge_rows) });
    let code = state.code();
    let update =
        aggregate.update.replace(Expr::derived(code!(__pw::#merge(__state, #code);), &aggregate.text, &[&state]));
    let early = update.zip(aggregate.skips.take()).map(|(update, outer)| {
        // It stays an `Option`, so that the state keeps its type.
        let Value::Nullable { value, .. } = values[outer] else { unreachable!("it is of the right side") };
        let marker = values.computed(Expr::derived(code!(1_u32), "matched", &[]));
        let present = values.add(Value::Nullable { marker, value }, values.text(outer).to_owned(), values.span(outer));
        let (outer, name, body) = (outer.name(), present.name(), update.body);
        Expr::derived(code!(let #outer = #name; #body), update.text, &[&values.name(present)])
    });
    Aggregate::new(early, &aggregate.text)
}
