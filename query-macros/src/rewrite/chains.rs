//! Turns each graph of many inputs into a chain of graphs of two, since a partition has the rows of one key.

use crate::plan::{Condition, JoinGraph, JoinVariable, Op, Plan, Values};

/// The inputs keep their written order, except that one without a key to those before it waits. One that is filtered
/// and leads to no other goes ahead, since it is likely to drop rows that would otherwise cross more exchanges.
pub fn chain(plan: Plan, values: &Values) -> Plan {
    let Plan { op, inputs } = plan.map_inputs(|input| chain(input, values));
    let graph = match op {
        Op::JoinGraph(graph) if graph.outer.is_none() => graph,
        op => return Plan { op, inputs },
    };
    let JoinGraph { names, variables, mut conditions, streams_first, .. } = graph;
    let mut waiting = Vec::from_iter(inputs.into_iter().enumerate());
    let (mut joined, mut plan) = (vec![0], waiting.remove(0).1);
    while !waiting.is_empty() {
        let keys = |input: usize| {
            let key = |JoinVariable { members, equality }: &JoinVariable| {
                let own = members.iter().find(|member| member.0 == input)?;
                let other = members.iter().find(|member| joined.contains(&member.0))?;
                Some(JoinVariable { members: vec![(1, own.1.clone()), (0, other.1.clone())], equality: *equality })
            };
            Vec::from_iter(variables.iter().filter_map(key))
        };
        let has_key = |(input, _): &(usize, Plan)| !keys(*input).is_empty();
        let is_filtered_leaf = |next @ (input, plan): &(usize, Plan)| {
            let mut own = variables.iter().filter(|variable| variable.members.iter().any(|member| member.0 == *input));
            let is_leaf = own.all(|variable| variable.members.iter().any(|member| joined.contains(&member.0)));
            is_leaf && has_key(next) && matches!(plan.op, Op::Filter(_))
        };
        let position = waiting.iter().position(is_filtered_leaf).or_else(|| waiting.iter().position(has_key));
        let (input, next) = waiting.remove(position.unwrap_or(0));
        let first = if joined.len() == 1 { names[0].clone() } else { "the rows so far".to_owned() };
        let (names, variables) = (vec![first, names[input].clone()], keys(input));
        let graph = JoinGraph { names, variables, conditions: Vec::new(), streams_first, outer: None, early: None };
        plan = Plan { op: Op::JoinGraph(graph), inputs: vec![plan, next] };
        joined.push(input);
        let is_ready =
            |test: &mut Condition| waiting.is_empty() || values.slots([test.expr()]).is_subset(&plan.slots());
        let ready = Vec::from_iter(conditions.extract_if(.., is_ready));
        if !ready.is_empty() {
            plan.push(Op::Filter(ready));
        }
    }
    plan
}
