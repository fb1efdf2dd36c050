//! Turns each graph of many inputs into joins of two, since a partition has the rows of one key.

use std::collections::BTreeMap;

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
    let mut rest = Rest { inputs: inputs.into_iter().enumerate().collect(), names, variables, streams_first };
    while rest.fold_leaf() {}
    let first = *rest.inputs.keys().next().expect("a graph has inputs");
    while let Some(next) = rest.next_for(first) {
        rest.join(first, next);
        rest.names[first] = "the rows so far".to_owned();
        let (is_last, plan) = (rest.inputs.len() == 1, rest.inputs.get_mut(&first).expect("it stays"));
        let is_ready = |test: &mut Condition| is_last || values.slots([test.expr()]).is_subset(&plan.slots());
        let ready = Vec::from_iter(conditions.extract_if(.., is_ready));
        if !ready.is_empty() {
            plan.push(Op::Filter(ready));
        }
    }
    rest.inputs.remove(&first).expect("it stays")
}

/// What is left of a graph. Two inputs that are joined have the lower one's number.
struct Rest {
    inputs: BTreeMap<usize, Plan>,
    names: Vec<String>,
    variables: Vec<JoinVariable>,
    streams_first: bool,
}

fn has(variable: &JoinVariable, input: usize) -> bool {
    variable.members.iter().any(|member| member.0 == input)
}

impl Rest {
    fn variables_of(&self, input: usize) -> impl Iterator<Item = &JoinVariable> {
        self.variables.iter().filter(move |variable| has(variable, input))
    }

    /// Joins a filtered input to its only neighbour, if that has no condition of its own. The keys of the pair can then
    /// filter the next table, as those of a country's suppliers do their sales.
    fn fold_leaf(&mut self) -> bool {
        let pair = |(&leaf, plan): (&usize, &Plan)| {
            let members = self.variables_of(leaf).flat_map(|variable| &variable.members);
            let mut others = members.map(|member| member.0).filter(|&other| other != leaf);
            let other = others.next().filter(|&first| others.all(|other| other == first))?;
            (plan.has_condition() && !self.inputs[&other].has_condition()).then_some([leaf.min(other), leaf.max(other)])
        };
        let may_fold = self.inputs.len() > 2 && !self.streams_first;
        let Some([first, second]) = self.inputs.iter().find_map(pair).filter(|_| may_fold) else { return false };
        self.join(first, second);
        self.names[first] = format!("{} and {}", self.names[first], self.names[second]);
        true
    }

    fn next_for(&self, first: usize) -> Option<usize> {
        let mut waiting = self.inputs.keys().copied().filter(|&input| input != first);
        let has_key = |&input: &usize| self.variables_of(input).any(|variable| has(variable, first));
        let is_filtered_leaf = |input: &usize| {
            let is_leaf = self.variables_of(*input).all(|variable| has(variable, first));
            is_leaf && has_key(input) && self.inputs[input].has_condition()
        };
        waiting.clone().find(is_filtered_leaf).or_else(|| waiting.clone().find(has_key)).or_else(|| waiting.next())
    }

    fn join(&mut self, first: usize, second: usize) {
        let key = |JoinVariable { members, equality }: &JoinVariable| {
            let of = |input: usize| members.iter().find(|member| member.0 == input).map(|member| member.1.clone());
            Some(JoinVariable { members: vec![(1, of(second)?), (0, of(first)?)], equality: *equality })
        };
        let (names, streams_first) =
            ([first, second].map(|input| self.names[input].clone()).into(), self.streams_first);
        let variables = self.variables.iter().filter_map(key).collect();
        let graph = JoinGraph { names, variables, conditions: Vec::new(), streams_first, outer: None, early: None };
        let inputs = [first, second].map(|input| self.inputs.remove(&input).expect("it is left")).into();
        self.inputs.insert(first, Plan { op: Op::JoinGraph(graph), inputs });
        let members = self.variables.iter_mut().flat_map(|variable| &mut variable.members);
        members.filter(|member| member.0 == second).for_each(|member| member.0 = first);
        self.variables.retain(|variable| variable.members.iter().any(|member| member.0 != first));
    }
}
