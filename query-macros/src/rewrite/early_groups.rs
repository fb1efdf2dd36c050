//! Aggregates rows before the operator that would multiply them, and merges the states after it.

use crate::plan::{
    Aggregate, Equality, Expr, Grouping, Join, JoinKind, Op, Plan, Risk, Slot, Slots, Value, ValueId, Values,
};

/// With `rollup`, `cube` or `sets`, only the finest groups are repeated for each set.
pub fn group_before_sets(plan: Plan, values: &mut Values) -> Plan {
    let mut plan = plan.map_inputs(|input| group_before_sets(input, values));
    if plan.op.exprs().iter().any(|expr| values.has_pinned(expr)) || !plan.free_slots(values).is_empty() {
        return plan;
    }
    let (Op::Group(grouping), [Plan { op: Op::Repeat { slot: repeat, .. }, inputs }]) =
        (&mut plan.op, &mut plan.inputs[..])
    else {
        return plan;
    };
    let merges = grouping.aggregates.iter().all(|aggregate| aggregate.merges);
    let Some(sets) = grouping.sets.take_if(|sets| merges && values.slots([&sets.number]).contains(repeat)) else {
        return plan;
    };
    let (slot, mut keys) = (values.new_slot(), Vec::new());
    for (masked, (key, present)) in grouping.keys.iter_mut().zip(&sets.keys) {
        *masked = sets.masked(&regrouped(&mut key.clone(), slot, &mut keys, values), present);
    }
    let split = |(index, aggregate)| split(aggregate, slot, index, false, values);
    let aggregates = grouping.aggregates.iter_mut().enumerate().map(split).collect();
    inputs[0].push(Op::Group(Grouping::new(slot, keys, aggregates)));
    plan
}

/// With one `count(distinct x)`, the rows are grouped by their key and `x` first. None then need be kept.
/// Other aggregates can stand beside it if their states `may_merge`.
pub fn group_before_distinct(plan: Plan, may_merge: bool, values: &mut Values) -> Plan {
    let mut plan = plan.map_inputs(|input| group_before_distinct(input, may_merge, values));
    let (Op::Group(grouping), [input @ Plan { op: Op::Number(classes), .. }]) = (&plan.op, &plan.inputs[..]) else {
        return plan;
    };
    let counts = |aggregate: &Aggregate| aggregate.counts == Some(classes.class);
    let is_suited = grouping.aggregates.iter().any(counts)
        && grouping.aggregates.iter().all(|aggregate| counts(aggregate) || aggregate.merges && may_merge)
        && grouping.grand_total.is_none()
        && grouping.sets.is_none()
        && plan.op.exprs().into_iter().chain(input.op.exprs()).all(|expr| !values.has_pinned(expr))
        && plan.free_slots(values).is_empty();
    if !is_suited {
        return plan;
    }
    let (Op::Group(grouping), [Plan { op, .. }]) = (&mut plan.op, &mut plan.inputs[..]) else { unreachable!() };
    let Op::Number(classes) = op else { unreachable!() };
    let (slot, mut keys, mut aggregates) = (values.new_slot(), Vec::new(), Vec::new());
    grouping.keys.iter_mut().for_each(|key| _ = regrouped(key, slot, &mut keys, values));
    let counted = regrouped(classes.keys.last_mut().expect("the argument is a key"), slot, &mut keys, values);
    for aggregate in &mut grouping.aggregates {
        if aggregate.counts.take().is_some() {
            let peeled = counted.peeled();
            aggregate.update = Some(Expr::derived(code!(#peeled.count(__state);), &aggregate.text, &[&counted]));
        } else {
            aggregates.push(split(aggregate, slot, aggregates.len(), false, values));
        }
    }
    *op = Op::Group(Grouping::new(slot, keys, aggregates));
    plan
}

/// Where rows are joined and then grouped by the join's keys, each row of one side meets one group of the other.
pub fn group_before_joins(plan: Plan, values: &mut Values) -> Plan {
    let mut plan = plan.map_inputs(|input| group_before_joins(input, values));
    let (Op::Group(grouping), [Plan { op: Op::Join(join), inputs: sides }]) = (&mut plan.op, &mut plan.inputs[..])
    else {
        return plan;
    };
    let Some(side) = [1, 0].into_iter().find(|&side| is_same_early(grouping, join, sides, side, values)) else {
        return plan;
    };
    let (slot, is_left, mut keys) = (values.new_slot(), !join.is_inner(), Vec::new());
    let split = |(index, aggregate)| split(aggregate, slot, index, is_left, values);
    let aggregates = grouping.aggregates.iter_mut().enumerate().map(split).collect();
    for key in &mut join.keys {
        let own = if side == 1 { &mut key.build } else { &mut key.probe };
        let written = own.clone();
        let grouped = regrouped(own, slot, &mut keys, values);
        grouping.keys.iter_mut().filter(|key| key.is_same(&written)).for_each(|key| *key = grouped.clone());
    }
    sides[side].push(Op::Group(Grouping::new(slot, keys, aggregates)));
    join.kind = if is_left { JoinKind::OrEmpty } else { JoinKind::Inner };
    plan
}

/// Marks the inputs that the runtime may group first, where it finds that their joins multiply rows.
pub fn allow_at_run_time(plan: &mut Plan, values: &Values) {
    plan.inputs.iter_mut().for_each(|input| allow_at_run_time(input, values));
    let (Op::Group(grouping), [Plan { op: Op::JoinGraph(graph), inputs }]) = (&plan.op, &mut plan.inputs[..]) else {
        return;
    };
    // These run for rows without a match too, and keys run again for their group.
    let is_harmless = |expr: &Expr| expr.risk == Risk::None && values.memos(expr).next().is_none();
    let merges = |aggregate: &Aggregate| aggregate.merges && aggregate.update.iter().all(is_harmless);
    let is_suited = |input: &Plan| {
        let own = input.slots();
        let is_apart = |expr: &Expr| values.slots([expr]).is_disjoint(&own);
        let is_own = |expr: &Expr| values.slots([expr]).is_subset(&own) && is_harmless(expr);
        let is_grouped = matches!(input.op, Op::Group(_));
        (!is_grouped
            && grouping.updates().all(is_own)
            && grouping.keys.iter().all(|key| is_apart(key) || is_own(key))
            && graph.conditions.iter().all(|condition| is_apart(condition.expr())))
        .then(|| grouping.keys.iter().filter(|key| !is_apart(key)).count())
    };
    if graph.outer.is_none() && !grouping.aggregates.is_empty() && grouping.aggregates.iter().all(merges) {
        let suited = inputs.iter().enumerate().filter_map(|(number, input)| Some((is_suited(input)?, number)));
        graph.early = suited.min().map(|(_, input)| input);
    }
}

/// Makes the expression one more key of the grouping in this slot, and replaces it with that key's value.
fn regrouped(key: &mut Expr, slot: Slot, keys: &mut Vec<Expr>, values: &mut Values) -> Expr {
    let grouped = values.add(Value::Key { slot, part: keys.len() }, &key.text, key.span);
    keys.push(std::mem::replace(key, values.name(grouped)));
    key.clone()
}

/// Whether the rows stay the same if this side is grouped first.
///
/// That the join's keys are among the grouping's is not needed for that, but it is the sign that a row has many
/// matches. Neither is an unfiltered other side, but a filtered one would leave few of the groups a match.
fn is_same_early(grouping: &Grouping, join: &Join, sides: &[Plan], side: usize, values: &Values) -> bool {
    let (own, other): (Slots, _) = (sides[side].slots(), sides[1 - side].slots());
    let is_own_key = |expr: &Expr| join.keys.iter().any(|key| [&key.probe, &key.build][side].is_same(expr));
    let is_grouped = |key: &Expr| grouping.keys.iter().any(|grouped| grouped.is_same_key(key));
    let reads_side = |aggregate: &Aggregate| match (&aggregate.update, join.kind) {
        (None, _) => true,
        (Some(update), _) if update.risk != Risk::None => false,
        (Some(_), JoinKind::Left(marker)) => aggregate.skips.is_some_and(|value| is_of_right(value, marker, values)),
        (Some(update), _) => aggregate.merges && values.slots([update]).is_subset(&own),
    };
    let is_suited = match join.kind {
        JoinKind::Left(_) => side == 1 && join.keys.iter().all(|key| key.equality == Equality::Key),
        JoinKind::Inner => matches!(sides[1 - side].op, Op::Scan { .. }) && !grouping.aggregates.is_empty(),
        _ => false,
    };
    let is_by_keys = join.unmatched.is_none() && !join.asof && join.conditions.is_empty() && !join.has_search();
    is_suited
        && is_by_keys
        && !join.defers_failure
        && !join.keeps_order
        && !join.keys.is_empty()
        && join.keys.iter().all(|key| is_grouped(&key.probe) || is_grouped(&key.build))
        && join.keys.iter().all(|key| !values.has_pinned(&key.probe) && !values.has_pinned(&key.build))
        && own.is_disjoint(&other)
        && grouping.keys.iter().all(|key| values.slots([key]).is_subset(&other) || is_own_key(key))
        && grouping.aggregates.iter().all(reads_side)
}

/// Whether it is a column of the join that has this marker.
fn is_of_right(value: ValueId, marker: Slot, values: &Values) -> bool {
    let Value::Nullable { marker: own, .. } = values[value] else { return false };
    matches!(values[own], Value::Id(slot) if slot == marker)
}

/// Gives the aggregate of the early grouping, and leaves one that merges its state.
fn split(aggregate: &mut Aggregate, slot: Slot, index: usize, is_left: bool, values: &mut Values) -> Aggregate {
    let state = values.add(Value::State { slot, index }, &aggregate.text, proc_macro2::Span::call_site());
    let (state, merge) =
        (values.name(state), if is_left && aggregate.update.is_none() { code!(merge_rows) } else { code!(merge) });
    let code = state.code();
    let update =
        aggregate.update.replace(Expr::derived(code!(__pw::#merge(__state, #code);), &aggregate.text, &[&state]));
    let skips = aggregate.skips.take();
    let early = update.map(|update| {
        let Some(outer) = skips.filter(|_| is_left) else { return update };
        // It stays an `Option`, so that the state keeps its type.
        let Value::Nullable { value, .. } = values[outer] else { unreachable!("it is of the right side") };
        let marker = values.computed(Expr::derived(code!(1_u32), "matched", &[]));
        let present = values.add(Value::Nullable { marker, value }, values.text(outer).to_owned(), values.span(outer));
        let (outer, name, body) = (outer.name(), present.name(), update.body);
        Expr::derived(code!(let #outer = #name; #body), update.text, &[&values.name(present)])
    });
    let (merges, is_unread) = (aggregate.merges, aggregate.is_unread);
    Aggregate { merges, is_unread, skips: skips.filter(|_| !is_left), ..Aggregate::new(early, &aggregate.text) }
}
