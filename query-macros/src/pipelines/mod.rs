//! Stage four: cuts the plan into pipelines, at each operator that needs all of its input.
//!
//! On the way down, the recursion gathers the slots that are read later, so that a breaker keeps no others.

mod explain;
mod graph;
mod liveness;
mod order;

use std::collections::BTreeSet;

pub use self::graph::*;
pub use self::liveness::{Dead, dead};
use crate::plan::{
    Condition, Division, Expr, Join, JoinGraph, Numbering, Op, Origin, Plan, Program, Slots, Stage, Values, Window,
    WindowFunction,
};

pub fn build(program: &Program, role: Role) -> Graph<'_> {
    let mut builder = Builder { graph: Graph { role, ..Graph::default() }, values: &program.values };
    (0..program.withs.len()).for_each(|with| builder.with(program, with));
    builder.end(&program.root, program.output.iter().map(|output| &output.row), Breaker::Output)
}

/// The pipelines of one stage. Those of a sort come after the one that routes its rows.
pub struct StageGraph<'p> {
    pub route: Option<Graph<'p>>,
    pub graph: Graph<'p>,
}

/// The pipelines are numbered from `first` on.
pub fn build_stages<'p>(program: &'p Program, stages: &'p [Stage], mut first: usize) -> Vec<StageGraph<'p>> {
    let (mut graphs, mut exchanges) = (Vec::new(), Vec::new());
    for stage in stages {
        let role = match stage.divided[..] {
            _ if Stage::are_for_cluster(stages) => Role::OnCluster,
            [] => Role::Whole,
            _ => Role::Each,
        };
        let builder = |first| Builder {
            graph: Graph { first, role, exchanges: exchanges.clone(), ..Graph::default() },
            values: &program.values,
        };
        let route = match &stage.division {
            Division::Ranges(scan, keys) => {
                Some(builder(first).end(scan, keys.iter().map(|key| &key.value), Breaker::Route(keys)))
            }
            _ => None,
        };
        let mut builder = builder(first + usize::from(route.is_some()));
        stage.recursion.into_iter().for_each(|with| builder.with(program, with));
        let graph = match &stage.exchange {
            Some(exchange) => builder.end(&stage.plan, exchange.exprs(), Breaker::Exchange(graphs.len(), exchange)),
            None => builder.end(&stage.plan, program.output.iter().map(|output| &output.row), Breaker::Output),
        };
        first = graph.first + graph.pipelines.len();
        exchanges.push(first - 1);
        graphs.push(StageGraph { route, graph });
    }
    graphs
}

struct Builder<'p> {
    graph: Graph<'p>,
    values: &'p Values,
}

/// Pipelines that have no sink yet. There are several above a right or full join.
type Open<'p> = Vec<Pipeline<'p>>;

fn start(source: Source<'_>, needs: impl IntoIterator<Item = BreakerId>) -> Open<'_> {
    vec![Pipeline { source, operators: Vec::new(), sink: 0, branch: 0, needs: BTreeSet::from_iter(needs) }]
}

fn scan<'p>(breaker: BreakerId) -> Open<'p> {
    start(Source::Breaker(breaker), [breaker])
}

impl<'p> Builder<'p> {
    fn with(&mut self, program: &'p Program, with: usize) {
        let seed = self.store(&program.withs[with].plan);
        self.graph.withs.insert(with, seed);
        if let Some(recursion) = &program.withs[with].recursion {
            let step = self.store(&recursion.step);
            let fixpoint = self.breaker(Breaker::Fixpoint { with, seed, step });
            self.graph.withs.insert(with, fixpoint);
        }
    }

    /// The last sink evaluates these expressions.
    fn end<'e>(mut self, plan: &'p Plan, exprs: impl Iterator<Item = &'e Expr>, sink: Breaker<'p>) -> Graph<'p> {
        let sink = self.sink(plan, &self.values.slots(exprs), sink);
        order::arrange(self.graph, sink)
    }

    fn breaker(&mut self, breaker: Breaker<'p>) -> BreakerId {
        self.graph.breakers.push(breaker);
        self.graph.breakers.len() - 1
    }

    fn close(&mut self, open: Open<'p>, sink: BreakerId, branch: usize) -> BreakerId {
        self.graph.pipelines.extend(open.into_iter().map(|pipeline| Pipeline { sink, branch, ..pipeline }));
        sink
    }

    fn close_into(&mut self, open: Open<'p>, breaker: Breaker<'p>) -> BreakerId {
        let sink = self.breaker(breaker);
        self.close(open, sink, 0)
    }

    fn sink(&mut self, input: &'p Plan, reads: &Slots, breaker: Breaker<'p>) -> BreakerId {
        let open = self.open(input, reads);
        self.close_into(open, breaker)
    }

    fn operate(&mut self, mut open: Open<'p>, operator: Operator<'p>, needs: Option<BreakerId>) -> Open<'p> {
        for pipeline in &mut open {
            pipeline.operators.push(self.graph.operators.len());
            pipeline.needs.extend(needs);
        }
        self.graph.operators.push(operator);
        open
    }

    /// `later` are the slots that are read above the plan.
    fn open(&mut self, plan: &'p Plan, later: &Slots) -> Open<'p> {
        let own = self.values.slots(plan.op.exprs());
        let slots = plan.inputs.first().map(|input| later & &input.slots()).unwrap_or_default();
        let reads = &slots | &own;
        let (breaker, owned) = match &plan.op {
            Op::Unit => return start(Source::Unit, []),
            &Op::Scan { slot, origin, ref text, .. } => {
                let with = if let Origin::With(with) = origin { Some(self.graph.withs[&with]) } else { None };
                return start(Source::Relation { slot, origin, text }, with);
            }
            &Op::Rescan { class, firsts, .. } => return start(Source::Rescan { class, firsts }, []),
            Op::Filter(conditions) => {
                let open = self.open(&plan.inputs[0], &reads);
                return self.operate(open, Operator::Filter(conditions), None);
            }
            Op::Repeat { slot, count } => {
                let open = self.open(&plan.inputs[0], &reads);
                return self.operate(open, Operator::Repeat { slot: *slot, count, carried: slots }, None);
            }
            &Op::Unnest { slot, ref items, arity } => {
                let open = self.open(&plan.inputs[0], &reads);
                return self.operate(open, Operator::Unnest { slot, items, arity, carried: slots }, None);
            }
            &Op::Memoize { slot, memo, ref text, carried } => {
                let open = self.open(&plan.inputs[0], &reads);
                return self.operate(open, Operator::Memoize { slot, memo, text, carried }, None);
            }
            Op::Join(join) => return self.join(join, &plan.inputs, later),
            Op::JoinGraph(graph) => return self.join_graph(graph, &plan.inputs, later),
            Op::Gate => return self.gate(&plan.inputs, later),
            Op::Union(union) if union.is_streamed => {
                let project = |(branch, input)| {
                    let open = self.open(input, &self.values.slots(union.read(branch)));
                    self.operate(open, Operator::Project { union, branch }, None)
                };
                return plan.inputs.iter().enumerate().flat_map(project).collect();
            }
            Op::Union(_) => return scan(self.store(plan)),
            Op::Collect { id, keys, is_scalar } => {
                let open = self.open(&plan.inputs[0], &reads);
                let collector = self.close_into(open.clone(), Breaker::Collect { keys, is_scalar: *is_scalar });
                self.graph.owners.insert(*id, collector);
                return open;
            }
            Op::Number(classes) => return scan(self.number_rows(classes, &plan.inputs[0], &slots)),
            Op::LimitPer { classes, order, bounds } => {
                let filter = Breaker::TopPerFilter { classes, order, bounds, slots: reads.clone() };
                let survivors = self.sink(&plan.inputs[0], &reads, filter);
                let rows = self.close_into(scan(survivors), Breaker::Numbering { classes, slots: reads });
                self.graph.owners.insert(classes.class, rows);
                let top = self.close_into(scan(rows), Breaker::TopPer { classes, order, bounds });
                return self.operate(scan(rows), Operator::Chosen(top), Some(top));
            }
            Op::Window(window) => return self.window(window, &plan.inputs[0], &slots),
            Op::Apply { .. } => unreachable!("rewriting has removed it"),
            Op::Group(grouping) => (Breaker::Group(grouping), Some(grouping.slot)),
            Op::Sort { keys, bounds } => (Breaker::Sort { window: None, keys, bounds, slots }, None),
            Op::Limit(bounds) => (Breaker::Limit { bounds: Some(bounds), slots }, None),
        };
        let sink = self.sink(&plan.inputs[0], if matches!(plan.op, Op::Group(_)) { &own } else { &reads }, breaker);
        self.graph.owners.extend(owned.map(|slot| (slot, sink)));
        scan(sink)
    }

    fn store(&mut self, plan: &'p Plan) -> BreakerId {
        let Op::Union(union) = &plan.op else { unreachable!("only a union is stored") };
        let sink = self.breaker(Breaker::Union(union));
        self.graph.owners.insert(union.slot, sink);
        for (branch, input) in plan.inputs.iter().enumerate() {
            let open = self.open(input, &self.values.slots(union.read(branch)));
            self.close(open, sink, branch);
        }
        sink
    }

    fn number_rows(&mut self, classes: &'p Numbering, input: &'p Plan, later: &Slots) -> BreakerId {
        let slots = later | &classes.shared;
        let sink =
            self.sink(input, &(&slots | &self.values.slots(&classes.keys)), Breaker::Numbering { classes, slots });
        self.graph.owners.insert(classes.class, sink);
        sink
    }

    fn join(&mut self, join: &'p Join, inputs: &'p [Plan], later: &Slots) -> Open<'p> {
        let per_pair = self.values.slots(&join.conditions);
        let (probe_slots, reads) = (inputs[0].slots(), later | &per_pair);
        let carried = &reads & &probe_slots;
        let mut slots = if join.kind.adds_rows() { &reads } else { &per_pair } & &inputs[1].slots();
        // A subquery's rows can have slots of the outer row on both sides.
        if join.unmatched.is_none() {
            slots = &slots - &probe_slots;
        }
        let sides = join.keys.iter().map(|key| (&key.probe, &key.build)).chain(join.searches().map(Into::into));
        let (probed, built): (Vec<_>, Vec<_>) = sides.unzip();
        let missing = &carried - &slots;

        let first = self.graph.breakers.len();
        let build = self.sink(&inputs[1], &(&slots | &self.values.slots(built)), Breaker::Build { join, slots });
        self.graph.owners.insert(join.id, build);
        self.graph.deferring.extend(join.defers_failure.then_some((build, first)));
        let open = self.open(&inputs[0], &(&carried | &self.values.slots(probed)));
        let mut open = self.operate(open, Operator::Probe { join, build, carried }, Some(build));
        if join.unmatched.is_some() {
            open.extend(start(Source::Unmatched { build, missing }, [build]));
        }
        open
    }

    fn join_graph(&mut self, graph: &'p JoinGraph, plans: &'p [Plan], later: &Slots) -> Open<'p> {
        let (reads, mut inputs) =
            (later | &self.values.slots(graph.conditions.iter().map(Condition::expr)), Vec::new());
        for (input, plan) in plans.iter().enumerate() {
            let slots = &reads & &plan.slots();
            let keyed = &slots | &self.values.slots(graph.keys().filter(|key| key.1 == input).map(|key| key.2));
            let may_sample = !plan.has_once(self.values);
            inputs.push(self.sink(plan, &keyed.clone(), Breaker::JoinInput { graph, input, slots, keyed, may_sample }));
        }
        start(Source::Joins { graph, inputs: inputs.clone() }, inputs)
    }

    fn gate(&mut self, inputs: &'p [Plan], later: &Slots) -> Open<'p> {
        let gate = self.sink(&inputs[1], &Slots::new(), Breaker::Limit { bounds: None, slots: Slots::new() });
        let first = self.graph.pipelines.len();
        let open = self.open(&inputs[0], later);
        let mut inside = self.graph.pipelines.split_off(first);
        let closed = inside.len();
        inside.extend(open);
        let mut inside = self.operate(inside, Operator::Gate(gate), Some(gate));
        self.graph.pipelines.extend(inside.drain(..closed));
        inside
    }

    /// The rows are numbered and sorted, each function is computed over them, and they go on in their old order.
    fn window(&mut self, window: &'p Window, input: &'p Plan, later: &Slots) -> Open<'p> {
        let Window { classes, order, functions, .. } = window;
        let mut slots = self
            .values
            .slots(order.iter().map(|key| &key.value).chain(functions.iter().flat_map(WindowFunction::exprs)));
        slots.extend(functions.iter().filter_map(|function| match function {
            WindowFunction::Aggregate(aggregate, _) => aggregate.distinct,
            WindowFunction::Ranking(..) => None,
        }));
        let rows = self.number_rows(classes, input, &(later | &slots));
        let sort = Breaker::Sort { window: Some(window), keys: order, bounds: &[], slots };
        let sort = (!classes.keys.is_empty() || !order.is_empty()).then(|| self.close_into(scan(rows), sort));
        let sorted = sort.unwrap_or(rows);
        let (peers, mut open) = (self.close_into(scan(sorted), Breaker::Peers { window, sort }), scan(rows));
        for (function, kind) in functions.iter().enumerate() {
            let result = match kind {
                WindowFunction::Ranking(..) => peers,
                WindowFunction::Aggregate(..) => self
                    .close_into(start(Source::Breaker(sorted), [peers]), Breaker::Frames { window, function, peers }),
            };
            self.graph.window_functions.insert((classes.number, function), result);
            open[0].needs.insert(result);
        }
        open
    }
}
