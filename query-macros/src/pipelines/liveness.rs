//! Finds the first pipeline at whose end nothing is left to read what an earlier one holds.

use std::collections::{BTreeMap, BTreeSet};

use super::{Breaker, BreakerId, Graph, Operator, Pipeline, Source, StepKind};
use crate::plan::{Condition, Expr, Join, Origin, Program, Slots, SortKey, WindowFunction};

pub enum Dead {
    /// The result of the sink of the pipeline at this position.
    Sink(usize),
    /// What that pipeline's sink kept of its source and its operators.
    Rows(usize),
}

/// By the position of the pipeline that frees them. The last frees nothing, since the run ends with it.
pub fn dead(graph: &Graph<'_>, program: &Program) -> BTreeMap<usize, Vec<Dead>> {
    let (pipelines, mut dead) = (&graph.pipelines, BTreeMap::<_, Vec<_>>::new());
    // A recursion reads the same things in every round.
    if graph.steps.iter().any(|step| matches!(step.kind, StepKind::Repeats(_))) {
        return dead;
    }
    let mut finished = Vec::<BTreeSet<usize>>::new();
    for index in 0..pipelines.len() {
        let earlier = graph.after(index).into_iter().flat_map(|other| finished[other].clone());
        finished.push(earlier.chain([index]).collect());
    }
    let reads = Vec::from_iter(pipelines.iter().map(|pipeline| program.values.slots(graph.exprs(pipeline, program))));
    let ends_sink = |index: usize| pipelines.get(index + 1).is_none_or(|next| next.sink != pipelines[index].sink);
    let last_sink = pipelines.last().map(|last| last.sink);
    let can_free = |&index: &usize| {
        ends_sink(index) && !graph.is_join_input(&pipelines[index]) && Some(pipelines[index].sink) != last_sink
    };
    for (own, pipeline) in pipelines.iter().enumerate() {
        let (sinks, owned) = graph.owned(pipeline.sink);
        let mut free = |slots: &Slots, item: Dead| {
            let is_reader = |&index: &usize| {
                index == own || !reads[index].is_disjoint(slots) || !pipelines[index].needs.is_disjoint(&sinks)
            };
            let readers = BTreeSet::from_iter((0..pipelines.len()).filter(is_reader));
            let last = (own..pipelines.len()).filter(can_free).find(|&index| finished[index].is_superset(&readers));
            last.into_iter().zip([item]).for_each(|(last, item)| dead.entry(last).or_default().push(item));
        };
        if ends_sink(own) && !graph.is_join_input(pipeline) {
            free(&owned, Dead::Sink(own));
        }
        free(&(&owned | &graph.made(pipeline)), Dead::Rows(own));
    }
    dead
}

fn join_exprs(join: &Join) -> impl Iterator<Item = &Expr> {
    join.keys.iter().flat_map(|key| [&key.probe, &key.build]).chain(&join.conditions).chain(join.searches().flatten())
}

impl<'p> Graph<'p> {
    /// The breakers whose readers read this one's result, and the slots through which that is read.
    fn owned(&self, breaker: BreakerId) -> (BTreeSet<BreakerId>, Slots) {
        let (mut sinks, mut slots) = (BTreeSet::from([breaker]), Slots::new());
        let classes = match self.breakers[breaker] {
            Breaker::Group(grouping) => return (sinks, [grouping.slot].into()),
            Breaker::Union(union) => {
                let scans = self.pipelines.iter().filter_map(|pipeline| match pipeline.source {
                    Source::Relation { slot, origin: Origin::With(with), .. } if self.withs[&with] == breaker => {
                        Some(slot)
                    }
                    _ => None,
                });
                return (sinks, scans.chain([union.slot]).collect());
            }
            Breaker::Numbering { classes, .. } | Breaker::TopPer { classes, .. } => Some(classes),
            Breaker::Sort { window, .. } => window.map(|window| &window.classes),
            Breaker::Peers { window, .. } | Breaker::Frames { window, .. } => Some(&window.classes),
            _ => None,
        };
        // The steps of a window read each other, and all end before the last scan of its rows.
        if let Some(classes) = classes {
            sinks.insert(self.owners[&classes.class]);
            slots.extend([classes.class, classes.number]);
        }
        (sinks, slots)
    }

    /// The slots whose rows or values it makes.
    fn made(&self, pipeline: &Pipeline<'_>) -> Slots {
        let operators = pipeline.operators.iter().filter_map(|&operator| match self.operators[operator] {
            Operator::Unnest { slot, .. } | Operator::Memoize { slot, .. } => Some(slot),
            Operator::Project { union, .. } => Some(union.slot),
            _ => None,
        });
        let source = match pipeline.source {
            Source::Relation { slot, .. } => Slots::from([slot]),
            // One of its inputs is streamed into it.
            Source::Joins { ref inputs, .. } => {
                self.pipelines.iter().filter(|it| inputs.contains(&it.sink)).flat_map(|it| self.made(it)).collect()
            }
            _ => Slots::new(),
        };
        operators.chain(source).collect()
    }

    /// All that it may evaluate. A probe may evaluate the keys of its build side again.
    fn exprs(&self, pipeline: &Pipeline<'p>, program: &'p Program) -> Vec<&'p Expr> {
        let mut exprs = Vec::new();
        if let Source::Joins { graph, .. } = pipeline.source {
            exprs.extend(graph.keys().map(|key| key.2).chain(graph.conditions.iter().map(Condition::expr)));
        }
        for &operator in &pipeline.operators {
            match self.operators[operator] {
                Operator::Filter(conditions) => exprs.extend(conditions.iter().map(Condition::expr)),
                Operator::Probe { join, .. } => exprs.extend(join_exprs(join)),
                Operator::Repeat { count: expr, .. } | Operator::Unnest { items: expr, .. } => exprs.push(expr),
                Operator::Project { union, branch } => exprs.extend(union.read(branch)),
                Operator::Memoize { .. } | Operator::Gate(_) | Operator::Chosen(_) => {}
            }
        }
        let sorted = |keys: &'p [SortKey]| keys.iter().map(|key| &key.value);
        match self.breakers[pipeline.sink] {
            Breaker::Build { join, .. } => exprs.extend(join_exprs(join)),
            Breaker::Group(grouping) => exprs.extend(grouping.keys.iter().chain(grouping.updates())),
            Breaker::Sort { keys, .. } | Breaker::Route(keys) => exprs.extend(sorted(keys)),
            Breaker::Union(union) => exprs.extend(union.read(pipeline.branch)),
            Breaker::Collect { keys, .. } => exprs.extend(keys.iter().map(|(key, _)| key)),
            Breaker::TopPerFilter { classes, order, .. } | Breaker::TopPer { classes, order, .. } => {
                exprs.extend(classes.keys.iter().chain(sorted(order)));
            }
            Breaker::Numbering { classes, .. } => exprs.extend(&classes.keys),
            Breaker::Peers { window, .. } | Breaker::Frames { window, .. } => {
                exprs.extend(sorted(&window.order).chain(window.functions.iter().flat_map(WindowFunction::exprs)));
            }
            Breaker::Exchange(_, exchange) => exprs.extend(exchange.exprs()),
            Breaker::Output => exprs.extend(program.output.iter().map(|output| &output.row)),
            Breaker::JoinInput { .. } | Breaker::Limit { .. } | Breaker::Fixpoint { .. } => {}
        }
        exprs
    }
}
