//! Turns each chain of inner joins into a graph of its inputs, since only the runtime knows their sizes.

use crate::plan::{
    Condition, Equality, Expr, Join, JoinGraph, JoinKey, JoinKind, JoinVariable, Memo, Op, Outer, Plan, Risk, Slots,
    Value, Values,
};

/// The runtime keeps sets of inputs in the bits of a word.
const MOST_INPUTS: usize = 64;

pub fn form_graphs(mut plan: Plan, values: &Values) -> Plan {
    if let Some(graph) = find_outer(&plan) {
        plan.op = Op::JoinGraph(graph);
    } else if let Some(mut graph) = find_graph(&plan, values) {
        let (mut rest, mut inputs) = (plan, Vec::new());
        while inputs.len() + 1 < graph.names.len() {
            if let Op::Filter(conditions) = rest.op {
                graph.conditions.splice(0..0, conditions);
            }
            inputs.extend(rest.inputs.drain(1..));
            rest = rest.inputs.remove(0);
        }
        plan = Plan { op: Op::JoinGraph(graph), inputs: inputs.into_iter().chain([rest]).rev().collect() };
    }
    let mut plan = plan.map_inputs(|input| form_graphs(input, values));
    // The join that was written last need not run last, so its conditions belong to the graph too.
    if is_safe_filter(&plan)
        && let (Op::Filter(conditions), Op::JoinGraph(graph @ JoinGraph { outer: None, .. })) =
            (&mut plan.op, &mut plan.inputs[0].op)
        && graph.names.len() > 2
    {
        graph.conditions.append(conditions);
        return plan.inputs.remove(0);
    }
    plan
}

fn is_streaming(op: &Op) -> bool {
    matches!(op, Op::Filter(_) | Op::Join(_) | Op::Repeat { .. } | Op::Unnest { .. } | Op::Gate)
}

/// The operators of the plan's last pipeline, from the top.
fn stream(plan: &Plan) -> impl Iterator<Item = &Plan> {
    std::iter::successors(Some(plan), |plan| is_streaming(&plan.op).then(|| &plan.inputs[0]))
}

/// A join that could build either side.
fn symmetric(plan: &Plan) -> Option<&Join> {
    let Op::Join(join) = &plan.op else { return None };
    let is_plain = !join.asof && !join.has_search() && !join.defers_failure && !join.keeps_order;
    let is_safe = plan.op.exprs().iter().all(|key| key.risk == Risk::None);
    (is_plain && is_safe && join.keys.iter().all(|key| key.equality != Equality::SameAs)).then_some(join)
}

fn movable(plan: &Plan) -> Option<&Join> {
    symmetric(plan).filter(|join| join.is_inner())
}

/// Whether each can be built or streamed, and keeps slots of its own.
fn are_inputs(inputs: &[&Plan]) -> bool {
    let forks = |link: &Plan| matches!(&link.op, Op::Join(join) if join.unmatched.is_some() && outer(link).is_none());
    let slots = Vec::from_iter(inputs.iter().flat_map(|input| input.slots()));
    slots.len() == Slots::from_iter(slots.iter().copied()).len() && !inputs.iter().any(|input| stream(input).any(forks))
}

fn outer(plan: &Plan) -> Option<&Join> {
    let is_outer = |join: &&Join| matches!(join.kind, JoinKind::Inner | JoinKind::Left(_)) && !join.is_inner();
    let join = symmetric(plan).filter(is_outer).filter(|join| !join.keys.is_empty() && join.finals.is_empty())?;
    (are_inputs(&[&plan.inputs[0], &plan.inputs[1]]) && !has_risky_filter(&plan.inputs[0])).then_some(join)
}

/// Such a filter may have come from a later join, and must then run only if that has rows.
pub fn has_risky_filter(plan: &Plan) -> bool {
    stream(plan)
        .any(|link| matches!(link.op, Op::Filter(_)) && link.op.exprs().iter().any(|test| test.risk >= Risk::Row))
}

fn first_name(plan: &Plan) -> String {
    let alias = stream(plan).find_map(|link| if let Op::Scan { alias, .. } = &link.op { Some(alias) } else { None });
    let is_joined = stream(plan).any(|link| matches!(link.op, Op::Join(_)));
    alias.filter(|_| !is_joined).map_or_else(|| "the rows so far".to_owned(), String::clone)
}

fn find_outer(plan: &Plan) -> Option<JoinGraph> {
    let join = outer(plan)?;
    let variable = |key: &JoinKey| JoinVariable {
        members: vec![(1, key.build.clone()), (0, key.probe.clone())],
        equality: key.equality,
    };
    Some(JoinGraph {
        names: vec![first_name(&plan.inputs[0]), join.name.clone()],
        variables: join.keys.iter().map(variable).collect(),
        conditions: join.conditions.iter().cloned().map(Condition::Test).collect(),
        streams_first: false,
        outer: Some(Outer { markers: [join.unmatched, join.kind.marker()], scratch: join.id }),
        early: None,
    })
}

fn is_safe_filter(plan: &Plan) -> bool {
    matches!(&plan.op, Op::Filter(conditions) if conditions.iter().all(Condition::moves_freely))
}

fn find_graph(plan: &Plan, values: &Values) -> Option<JoinGraph> {
    movable(plan)?;
    let chain = stream(plan).take_while(|link| movable(link).is_some() || is_safe_filter(link));
    let mut joins: Vec<_> = chain.filter_map(|link| Some((movable(link)?, &link.inputs))).collect();
    joins.reverse();
    let first = &joins[0].1[0];
    let inputs: Vec<_> = [first].into_iter().chain(joins.iter().map(|(_, sides)| &sides[1])).collect();
    let slots: Vec<_> = inputs.iter().map(|input| input.slots()).collect();

    let is_pinned_midway = |id| {
        let Value::Memo(Memo::Undecided { row, is_pinned: true, .. }) = &values[id] else { return false };
        (2..slots.len()).contains(&slots.iter().filter(|own| !own.is_disjoint(row)).count())
    };
    if !are_inputs(&inputs) || values.ids().any(is_pinned_midway) || inputs.len() > MOST_INPUTS {
        return None;
    }

    let mut variables = Vec::new();
    for key in joins.iter().flat_map(|(join, _)| &join.keys) {
        let member = |key: &Expr| Some((slots.iter().position(|own| values.slots([key]).is_subset(own))?, key.clone()));
        let members = vec![member(&key.build)?, member(&key.probe)?];
        merge(&mut variables, JoinVariable { members, equality: key.equality });
    }
    Some(JoinGraph {
        names: [first_name(first)].into_iter().chain(joins.iter().map(|(join, _)| join.name.clone())).collect(),
        variables,
        conditions: Vec::new(),
        streams_first: has_risky_filter(first),
        outer: None,
        early: None,
    })
}

/// The new variable stays apart if it would make two different expressions of one input equal.
fn merge(variables: &mut Vec<JoinVariable>, new: JoinVariable) {
    let meets = |variable: &JoinVariable| {
        variable.members.iter().any(|(_, old)| new.members.iter().any(|(_, new)| old.is_same_key(new)))
    };
    let mut merged = JoinVariable { members: Vec::new(), equality: Equality::Key };
    let mut clashes = false;
    for variable in variables.iter().filter(|variable| meets(variable)).chain([&new]) {
        // If NaN cannot pass one equality, it is in none of the variable's members.
        merged.equality = if variable.equality == Equality::Rust { variable.equality } else { merged.equality };
        for (input, key) in &variable.members {
            match merged.members.iter().find(|(other, _)| other == input) {
                Some((_, other)) => clashes |= !other.is_same_key(key),
                None => merged.members.push((*input, key.clone())),
            }
        }
    }
    variables.retain(|variable| clashes || !meets(variable));
    variables.push(if clashes { new } else { merged });
}
