//! Lets the keys of one side of a join filter the scans beneath the other side's groupings, unions and windows.
//!
//! Those run before the join does, so the keys are collected ahead, in a scan of their own.

use super::beneath::beneath;
use super::hints::hinted;
use super::transfer::{insert, passage};
use crate::plan::{Condition, Equality, Expr, Form, JoinKey, JoinKind, Op, Plan, Risk, Value, Values};

/// An input, its key, and whether it loses the rows that have no match.
type Member = (usize, Expr, bool);

pub fn pass_keys(plan: &mut Plan, values: &mut Values) {
    let mut variables: Vec<(Equality, Vec<Member>)> = Vec::new();
    match &plan.op {
        Op::JoinGraph(graph) => {
            let is_dropped = |input: usize| graph.outer.as_ref().is_none_or(|outer| outer.markers[1 - input].is_none());
            for variable in &graph.variables {
                let members = variable.members.iter().map(|(input, key)| (*input, key.clone(), is_dropped(*input)));
                variables.push((variable.equality, members.collect()));
            }
        }
        // The build side of a join that drops probe rows sends its keys itself.
        Op::Join(join) if join.unmatched.is_none() && !join.keeps_order => {
            let is_sender = matches!(join.kind, JoinKind::Inner | JoinKind::Semi);
            for key in join.keys.iter().filter(|_| !is_sender || !has_breaker(&plan.inputs[0])) {
                variables.push((key.equality, vec![(0, key.probe.clone(), false), (1, key.build.clone(), true)]));
            }
        }
        _ => {}
    }
    let is_graph = matches!(&plan.op, Op::JoinGraph(graph) if graph.outer.is_none());
    for (equality, members) in variables {
        // Among the inputs of inner joins any could wait for any other, so only those that wait for none send.
        let may_send =
            |(input, key, _): &&Member| key.risk == Risk::None && !(is_graph && has_breaker(&plan.inputs[*input]));
        let mut senders = Vec::from_iter(members.iter().filter(may_send));
        senders.sort_by_key(|(input, ..)| !plan.inputs[*input].contains(&|op| matches!(op, Op::Filter(_))));
        let is_reached = |(input, key, is_dropped): &&Member| {
            *is_dropped && key.risk == Risk::None && reaches_beneath(&plan.inputs[*input], key, values)
        };
        let receivers = Vec::from_iter(members.iter().filter(is_reached));
        for (sender, key, _) in senders {
            let receivers = Vec::from_iter(receivers.iter().filter(|receiver| receiver.0 != *sender));
            let added = (!receivers.is_empty()).then(|| collect(&mut plan.inputs[*sender], key, equality, values));
            let Some(Some((of, part))) = added else { continue };
            for (input, value, _) in receivers {
                let member = Condition::Member { of, name: key.text.clone(), part, value: value.clone(), equality };
                insert(&mut plan.inputs[*input], member, values);
            }
            break;
        }
    }
    if let (Op::Filter(conditions), [below]) = (&plan.op, &mut plan.inputs[..]) {
        let tests = conditions.iter().filter(|condition| matches!(condition, Condition::Test(_)));
        for test in tests.flat_map(|test| test.expr().conjuncts()) {
            if let Form::Equal(_, sides) = &test.form {
                let _ = pass_scalar(below, &sides[0], &sides[1], values)
                    .or_else(|| pass_scalar(below, &sides[1], &sides[0], values));
            }
        }
    }
    plan.inputs.iter_mut().for_each(|input| pass_keys(input, values));
}

/// Lets `column == (subquery)?` filter the column's scan, ahead of the joins that the subquery was written after.
fn pass_scalar(mut plan: &mut Plan, column: &Expr, scalar: &Expr, values: &mut Values) -> Option<()> {
    let (Form::Scalar(id) | Form::Known(id), Some(_)) = (&scalar.form, &scalar.label) else { return None };
    let Value::Nullable { value, .. } = values[*id] else { return None };
    while matches!(plan.op, Op::Filter(_)) {
        plan = &mut plan.inputs[0];
    }
    let (Op::Join(join), [rows, subquery]) = (&plan.op, &mut plan.inputs[..]) else { return None };
    let key = JoinKey { probe: column.clone(), build: values.name(value), equality: Equality::Key };
    let is_within = |side: &Expr, plan: &Plan| {
        let slots = values.slots([side]);
        side.risk == Risk::None && !values.has_pinned(side) && !slots.is_empty() && slots.is_subset(&plan.slots())
    };
    let is_constant = matches!(join.kind, JoinKind::Single(_))
        && join.keys.is_empty()
        && !join.defers_failure
        && !matches!(rows.op, Op::Number(_))
        && matches!(subquery.op, Op::Limit(_) | Op::Group(_));
    (is_constant && is_joined(rows) && is_within(&key.probe, rows) && is_within(&key.build, subquery)).then_some(())?;
    let (JoinKey { probe: value, build, equality }, of) = (hinted(&key, values), values.new_slot());
    subquery.push(Op::Collect { id: of, keys: vec![(build, equality)], is_scalar: true });
    insert(rows, Condition::Member { of, name: join.name.clone(), part: 0, value, equality }, values);
    Some(())
}

fn has_breaker(plan: &Plan) -> bool {
    plan.contains(&|op| !matches!(op, Op::Scan { .. } | Op::Filter(_) | Op::Collect { .. }))
}

/// One that only shows where a filter on the value would go.
fn member(value: &Expr, equality: Equality) -> Condition {
    Condition::Member { of: 0, name: String::new(), part: 0, value: value.clone(), equality }
}

/// Whether a filter on this value would get beneath an operator that keeps rows.
fn reaches_beneath(plan: &Plan, value: &Expr, values: &mut Values) -> bool {
    let member = member(value, Equality::Key);
    if let Some(input) = passage(plan, &values.slots([value])) {
        return reaches_beneath(&plan.inputs[input], value, values);
    }
    let is_streamed = matches!(&plan.op, Op::Union(union) if union.is_streamed);
    plan.inputs.iter().enumerate().any(|(input, below)| {
        let carried = beneath(plan, input, &member, values);
        carried.iter().any(|member| !is_streamed || is_joined(below) || reaches_beneath(below, member.expr(), values))
    })
}

fn is_joined(plan: &Plan) -> bool {
    plan.contains(&|op| matches!(op, Op::Join(_) | Op::JoinGraph(_)))
}

/// Adds the key to those that are collected at the start of the plan's last pipeline. Gives their id, and its position.
fn collect(plan: &mut Plan, key: &Expr, equality: Equality, values: &mut Values) -> Option<(usize, usize)> {
    if let Op::Collect { id, keys, .. } = &mut plan.op {
        keys.push((key.clone(), equality));
        return Some((*id, keys.len() - 1));
    }
    if is_repeatable(plan) {
        let id = values.new_slot();
        plan.push(Op::Collect { id, keys: vec![(key.clone(), equality)], is_scalar: false });
        return Some((id, 0));
    }
    if matches!(&plan.op, Op::Union(union) if union.columns.len() == 1) {
        let [member] = &beneath(plan, 0, &member(key, equality), values)[..] else { return None };
        return collect(&mut plan.inputs[0], member.expr(), equality, values);
    }
    // Beneath these are the same keys, or more.
    let passes = match &plan.op {
        Op::Join(join) => join.unmatched.is_none(),
        Op::JoinGraph(graph) => graph.outer.as_ref().is_some_and(|outer| outer.markers[0].is_none()),
        other => matches!(other, Op::Filter(_)),
    };
    (passes && values.slots([key]).is_subset(&plan.inputs[0].slots())).then_some(())?;
    collect(&mut plan.inputs[0], key, equality, values)
}

/// Whether it is one scan whose filters may run twice.
fn is_repeatable(plan: &Plan) -> bool {
    match &plan.op {
        Op::Filter(conditions) => conditions.iter().all(Condition::moves_freely) && is_repeatable(&plan.inputs[0]),
        Op::Union(union) => !union.is_streamed,
        other => matches!(other, Op::Scan { .. } | Op::Group(_)),
    }
}
