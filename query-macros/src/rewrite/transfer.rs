//! Lets the keys of each join's build side filter the other tables of its chain, at their scans.
//!
//! A key flows to every column that the chain makes equal to it. Filtered builds go first, so
//! their keys also shrink the builds that follow, in either direction along the chain. Among the
//! inputs of a join graph, the runtime does this.

use super::beneath::beneath;
use super::pushdown::is_transparent;
use crate::plan::{Condition, Equality, Expr, Join, JoinGraph, JoinKind, Op, Plan, Risk, Slots, ValueId, Values};

/// An operator above the chain's first table, with the build side if it is a join.
struct Link {
    op: Op,
    build: Option<Plan>,
}

impl Link {
    fn join(&self) -> Option<&Join> {
        if let Op::Join(join) = &self.op { Some(join) } else { None }
    }

    /// Whether it drops the rows that have no match.
    fn is_sender(&self) -> bool {
        self.join().is_some_and(|join| matches!(join.kind, JoinKind::Inner | JoinKind::Semi))
            && self.build.as_ref().is_some_and(|build| !build.reads_frontier())
    }
}

fn is_in_chain(plan: &Plan) -> bool {
    match &plan.op {
        Op::Join(join) => join.unmatched.is_none(),
        Op::Filter(_) => is_in_chain(&plan.inputs[0]),
        _ => false,
    }
}

pub fn transfer(mut plan: Plan, values: &mut Values) -> Plan {
    let mut links = Vec::new();
    while is_in_chain(&plan) {
        let Plan { op, mut inputs } = plan;
        plan = inputs.remove(0);
        links.insert(0, Link { op, build: inputs.pop() });
    }
    let equals = equal_values(&links);
    let mut waiting: Vec<_> = (0..links.len()).filter(|&link| links[link].build.is_some()).collect();
    let mut to_first = Vec::new();
    while let Some(sender) = next_sender(&links, &mut waiting) {
        let (Some(join), Some(build)) = (links[sender].join(), &links[sender].build) else { continue };
        let mut to_builds = Vec::new();
        for (part, key) in join.keys.iter().enumerate().filter(|(_, key)| key.probe.risk == Risk::None) {
            let mut candidates = vec![key.probe.clone()];
            if is_selective(build) && key.equality != Equality::SameAs {
                let variable =
                    equals.iter().find(|variable| key.probe.value().is_some_and(|value| variable.contains(&value)));
                candidates.extend(variable.into_iter().flatten().map(|&value| values.name(value)));
            }
            let member = |plan: &Plan| {
                let slots = plan.slots();
                let value = candidates.iter().find(|value| values.slots([*value]).is_subset(&slots))?.clone();
                Some(Condition::Member { of: join.id, name: join.name.clone(), part, value, equality: key.equality })
            };
            to_first.extend(member(&plan));
            for &other in waiting.iter().filter(|&&other| links[other].join().is_some_and(|join| join.is_inner())) {
                to_builds.extend(links[other].build.as_ref().and_then(member).map(|member| (other, member)));
            }
        }
        for (other, member) in to_builds {
            links[other].build.iter_mut().for_each(|build| insert(build, member.clone(), values));
        }
    }
    to_first.into_iter().for_each(|member| insert(&mut plan, member, values));
    let first =
        if links.is_empty() { plan.map_inputs(|input| transfer(input, values)) } else { transfer(plan, values) };
    links.into_iter().fold(first, |probe, Link { op, build }| Plan {
        op,
        inputs: [probe].into_iter().chain(build.map(|build| transfer(build, values))).collect(),
    })
}

/// The last build that is filtered, or else the last. It gets no more filters, so there is no cycle.
fn next_sender(links: &[Link], waiting: &mut Vec<usize>) -> Option<usize> {
    let last =
        |test: &dyn Fn(&Link) -> bool| waiting.iter().rposition(|&link| links[link].is_sender() && test(&links[link]));
    let position = last(&|link| link.build.as_ref().is_some_and(is_selective)).or_else(|| last(&|_| true))?;
    Some(waiting.remove(position))
}

fn is_selective(plan: &Plan) -> bool {
    plan.contains(&|op| matches!(op, Op::Filter(_) | Op::Limit(_) | Op::Rescan { .. }))
}

/// The sets of values that are equal in every row that passes the whole chain.
fn equal_values(links: &[Link]) -> Vec<Vec<ValueId>> {
    let mut variables: Vec<Vec<ValueId>> = Vec::new();
    let keys = links.iter().filter_map(Link::join).filter(|join| join.is_inner()).flat_map(|join| &join.keys);
    for key in keys.filter(|key| key.equality != Equality::SameAs) {
        let safe = |side: &Expr| side.value().filter(|_| side.risk == Risk::None);
        let (Some(probe), Some(build)) = (safe(&key.probe), safe(&key.build)) else { continue };
        let joined =
            variables.extract_if(.., |variable| variable.contains(&probe) || variable.contains(&build)).flatten();
        let variable = joined.chain([probe, build]).collect();
        variables.push(variable);
    }
    variables
}

/// The input of an operator that a filter on these slots can move to.
pub fn passage(plan: &Plan, slots: &Slots) -> Option<usize> {
    match &plan.op {
        // The sender's build may be waiting for these rows.
        Op::Number(_) => None,
        _ if is_transparent(plan, slots) => Some(0),
        Op::Join(join) if join.is_inner() && slots.is_subset(&plan.inputs[1].slots()) => Some(1),
        Op::JoinGraph(graph) => {
            let is_always_there =
                |input: usize| graph.outer.as_ref().is_none_or(|outer| outer.markers[input].is_none());
            (0..plan.inputs.len()).find(|&input| is_always_there(input) && slots.is_subset(&plan.inputs[input].slots()))
        }
        _ => None,
    }
}

/// Adds a condition that only spares work, since a later operator drops the same rows, as low in the plan as it goes.
pub fn insert(plan: &mut Plan, condition: Condition, values: &mut Values) {
    if let (Op::JoinGraph(graph @ JoinGraph { outer: None, .. }), Condition::Member { value, .. }) =
        (&plan.op, &condition)
        && !condition.keeps_missing()
        && let Some(variable) =
            graph.variables.iter().find(|variable| variable.members.iter().any(|(_, key)| key.is_same_key(value)))
    {
        for (input, key) in &variable.members {
            insert(&mut plan.inputs[*input], condition.with_value(key.clone()), values);
        }
        return;
    }
    let slots = values.slots([condition.expr()]);
    let Some(input) = passage(plan, &slots) else {
        if insert_beneath(plan, &condition, values) {
            plan.push(Op::Filter(vec![condition]));
        }
        return;
    };
    let is_lowest = passage(&plan.inputs[input], &slots).is_none();
    match &mut plan.op {
        Op::Filter(conditions) if is_lowest && conditions.iter().all(Condition::moves_freely) => {
            let is_left = insert_beneath(&mut plan.inputs[input], &condition, values);
            conditions.extend(is_left.then_some(condition));
        }
        _ => insert(&mut plan.inputs[input], condition, values),
    }
}

/// Returns whether the condition is still worth testing above the operator.
fn insert_beneath(plan: &mut Plan, condition: &Condition, values: &mut Values) -> bool {
    let mut is_left = plan.inputs.is_empty() || matches!(condition, Condition::Test(_));
    for input in 0..plan.inputs.len() {
        let carried = beneath(plan, input, condition, values);
        is_left |= carried.is_empty();
        carried.into_iter().for_each(|carried| insert(&mut plan.inputs[input], carried, values));
    }
    is_left
}
