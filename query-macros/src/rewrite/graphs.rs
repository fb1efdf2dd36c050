//! Turns each chain of inner joins into a graph of its inputs, since only the runtime knows their sizes.

use crate::plan::{
    Condition, Equality, Expr, Join, JoinGraph, JoinVariable, Memo, Op, Plan, Risk, Slots, Value, Values,
};

/// The runtime keeps sets of inputs in the bits of a word.
const MOST_INPUTS: usize = 64;

pub fn form_graphs(plan: Plan, values: &Values) -> Plan {
    let Some(mut graph) = find_graph(&plan, values) else { return plan.map_inputs(|input| form_graphs(input, values)) };
    let (mut rest, mut inputs) = (plan, Vec::new());
    while inputs.len() + 1 < graph.names.len() {
        if let Op::Filter(conditions) = rest.op {
            graph.conditions.splice(0..0, conditions);
        }
        inputs.extend(rest.inputs.drain(1..));
        rest = rest.inputs.remove(0);
    }
    let inputs = inputs.into_iter().chain([rest]).rev().map(|input| below_stream(input, values)).collect();
    Plan { op: Op::JoinGraph(graph), inputs }
}

/// An input is one plain pipeline, so graphs start again only below its source.
fn below_stream(plan: Plan, values: &Values) -> Plan {
    let mut is_streamed = is_streaming(&plan.op);
    plan.map_inputs(|input| {
        if std::mem::take(&mut is_streamed) { below_stream(input, values) } else { form_graphs(input, values) }
    })
}

fn is_streaming(op: &Op) -> bool {
    matches!(op, Op::Filter(_) | Op::Join(_) | Op::Repeat { .. } | Op::Unnest { .. } | Op::Gate)
}

/// The operators of the plan's last pipeline, from the top.
fn stream(plan: &Plan) -> impl Iterator<Item = &Plan> {
    std::iter::successors(Some(plan), |plan| is_streaming(&plan.op).then(|| &plan.inputs[0]))
}

fn movable(plan: &Plan) -> Option<&Join> {
    let Op::Join(join) = &plan.op else { return None };
    let is_plain = join.is_inner() && join.ranges.is_empty() && !join.defers_failure && !join.keeps_order;
    let is_safe = plan.op.exprs().iter().all(|key| key.risk == Risk::None);
    (is_plain && is_safe && join.keys.iter().all(|key| key.equality != Equality::SameAs)).then_some(join)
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

    let forks = |link: &Plan| matches!(&link.op, Op::Join(join) if join.unmatched.is_some());
    let are_disjoint =
        slots.iter().map(Slots::len).sum::<usize>() == Slots::from_iter(slots.iter().flatten().copied()).len();
    let is_pinned_midway = |id| {
        let Value::Memo(Memo::Undecided { row, is_pinned: true, .. }) = &values[id] else { return false };
        (2..slots.len()).contains(&slots.iter().filter(|own| !own.is_disjoint(row)).count())
    };
    // Where the chain is cut, its lowest part becomes the graph.
    if stream(first).any(|link| movable(link).is_some())
        || inputs.iter().any(|input| stream(input).any(forks))
        || !are_disjoint
        || values.ids().any(is_pinned_midway)
        || inputs.len() > MOST_INPUTS
    {
        return None;
    }

    let mut variables = Vec::new();
    for key in joins.iter().flat_map(|(join, _)| &join.keys) {
        let member = |key: &Expr| Some((slots.iter().position(|own| values.slots([key]).is_subset(own))?, key.clone()));
        merge(
            &mut variables,
            JoinVariable { members: vec![member(&key.build)?, member(&key.probe)?], equality: key.equality },
        )?;
    }
    let first_name =
        stream(first).find_map(|link| if let Op::Scan { alias, .. } = &link.op { Some(&**alias) } else { None });
    Some(JoinGraph {
        names: [first_name.unwrap_or("the rows so far")]
            .into_iter()
            .chain(joins.iter().map(|(join, _)| &*join.name))
            .map(str::to_owned)
            .collect(),
        variables,
        conditions: Vec::new(),
        streams_first: stream(first)
            .any(|link| matches!(link.op, Op::Filter(_)) && link.op.exprs().iter().any(|test| test.risk >= Risk::Row)),
    })
}

/// Fails if that would make two different expressions of one input equal.
fn merge(variables: &mut Vec<JoinVariable>, new: JoinVariable) -> Option<()> {
    let meets = |variable: &mut JoinVariable| {
        variable.members.iter().any(|(_, old)| new.members.iter().any(|(_, new)| old.is_same(new)))
    };
    let (met, mut merged): (Vec<_>, _) =
        (variables.extract_if(.., meets).collect(), JoinVariable { members: Vec::new(), equality: Equality::Key });
    for variable in met.into_iter().chain([new]) {
        // If NaN cannot pass one equality, it is in none of the variable's members.
        merged.equality = if variable.equality == Equality::Rust { variable.equality } else { merged.equality };
        for (input, key) in variable.members {
            match merged.members.iter().find(|(other, _)| *other == input) {
                Some((_, other)) => other.is_same(&key).then_some(())?,
                None => merged.members.push((input, key)),
            }
        }
    }
    variables.push(merged);
    Some(())
}
