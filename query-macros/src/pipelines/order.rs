//! Puts the pipelines in an order in which they can run, and finds those that a recursion repeats.

use std::collections::BTreeSet;

use super::{Breaker, BreakerId, Graph, Operator, Pipeline, Source, Step, StepKind};
use crate::plan::{Condition, Origin};

/// Drops the pipelines that the output does not need.
pub fn arrange(mut graph: Graph<'_>, output: BreakerId) -> Graph<'_> {
    let mut waiting = std::mem::take(&mut graph.pipelines);
    for pipeline in &mut waiting {
        let rescanned = if let Source::Rescan { class, .. } = pipeline.source { Some(class) } else { None };
        let conditions = pipeline.operators.iter().flat_map(|&operator| match graph.operators[operator] {
            Operator::Filter(conditions) => conditions,
            _ => &[],
        });
        let senders = conditions
            .filter_map(|condition| if let Condition::Member { of, .. } = condition { Some(*of) } else { None });
        pipeline.needs.extend(senders.chain(rescanned).map(|slot| graph.owners[&slot]));
    }
    let mut order = Order { graph, waiting, seen: BTreeSet::new() };
    order.visit(output);
    order.end_step(StepKind::Once);
    order.graph
}

struct Order<'p> {
    graph: Graph<'p>,
    waiting: Vec<Pipeline<'p>>,
    seen: BTreeSet<BreakerId>,
}

impl<'p> Order<'p> {
    fn feeding(&self, breaker: BreakerId) -> impl Iterator<Item = &Pipeline<'p>> {
        self.waiting.iter().filter(move |pipeline| pipeline.sink == breaker)
    }

    fn needs(&self, breaker: BreakerId) -> Vec<BreakerId> {
        self.feeding(breaker).flat_map(|pipeline| pipeline.needs.iter().copied()).collect()
    }

    fn visit(&mut self, breaker: BreakerId) {
        if !self.seen.insert(breaker) {
            return;
        }
        if let Breaker::Fixpoint { seed, step, .. } = self.graph.breakers[breaker] {
            self.visit(seed);
            self.visit_invariants(step);
            self.end_step(StepKind::Once);
            self.visit(step);
            return self.end_step(StepKind::Repeats(breaker));
        }
        let deferred = self.graph.deferring.get(&breaker).map(|&first| first..=breaker);
        if let Some(inside) = &deferred {
            let outside: Vec<_> =
                inside.clone().flat_map(|own| self.needs(own)).filter(|need| !inside.contains(need)).collect();
            outside.into_iter().for_each(|need| self.visit(need));
            self.end_step(StepKind::Once);
        }
        self.needs(breaker).into_iter().for_each(|need| self.visit(need));
        self.graph.pipelines.extend(self.waiting.extract_if(.., |pipeline| pipeline.sink == breaker));
        if deferred.is_some() {
            self.end_step(StepKind::Defers(breaker));
        }
    }

    /// What is the same in every round runs once, before the first.
    fn visit_invariants(&mut self, breaker: BreakerId) {
        if self.varies(breaker) {
            self.needs(breaker).into_iter().for_each(|need| self.visit_invariants(need));
        } else {
            self.visit(breaker);
        }
    }

    fn varies(&self, breaker: BreakerId) -> bool {
        self.feeding(breaker).any(|pipeline| {
            matches!(pipeline.source, Source::Relation { origin: Origin::Frontier(_), .. })
                || pipeline.needs.iter().any(|&need| self.varies(need))
        })
    }

    fn end_step(&mut self, kind: StepKind) {
        let pipelines = self.graph.steps.last().map_or(0, |last| last.pipelines.end)..self.graph.pipelines.len();
        if !pipelines.is_empty() {
            self.graph.steps.push(Step { pipelines, kind });
        }
    }
}
