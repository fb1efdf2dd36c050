//! Joins, whose sides are exchanged by the same keys.

use syn::Result;

use super::order::{Order, are_few};
use super::{Cutter, Open};
use crate::plan::{
    Bound, Condition, Division, Equality, Exchange, Expr, First, Join, JoinGraph, JoinKind, Op, Origin, Plan, Risk,
    Route, Sides, Slot, Stage,
};
use crate::rewrite::has_risky_filter;

/// Whether it is sure to have few rows.
fn is_small(plan: &Plan) -> bool {
    match &plan.op {
        Op::Group(grouping) => grouping.keys.is_empty(),
        Op::Limit(bounds) | Op::Sort { bounds, .. } if are_few(bounds) => true,
        Op::Filter(_) | Op::Memoize { .. } | Op::Limit(_) | Op::Sort { .. } => is_small(&plan.inputs[0]),
        _ => false,
    }
}

impl Cutter {
    pub fn gate(&mut self, [input, rows]: [Plan; 2], is_observed: bool) -> Result<Open> {
        let (rows, one) = (self.cut(rows, false)?, Expr::derived(code!(1), "1", &[]));
        let gate =
            self.close(rows, Exchange { is_ordered: true, bounds: vec![Bound::Limit(one)], ..Exchange::default() })?;
        let mut open = self.cut(input, is_observed)?;
        open.stage.gates.push(gate);
        Ok(open)
    }

    pub fn join(&mut self, mut join: Box<Join>, [probe, build]: [Plan; 2], is_observed: bool) -> Result<Open> {
        let (is_inner, adds_rows) = (join.is_inner(), join.kind.adds_rows());
        let drops_probe = matches!(join.kind, JoinKind::Inner | JoinKind::Semi);
        let are_dropped = [drops_probe, join.unmatched.is_none()];
        // What can fail on the probe side is not reached if the build side has no rows.
        let is_risky = is_inner && has_risky_filter(&probe) || join.keys.iter().any(|key| key.probe.risk != Risk::None);
        let defers_failure = std::mem::take(&mut join.defers_failure);
        // Rows that the probe side reads too could not be made again after a failure.
        let is_shared = |op: &Op| matches!(op, Op::Scan { origin: Origin::With(_), .. } | Op::Rescan { .. });
        let may_be_early = !defers_failure || !build.contains(&is_shared) && !build.has_once(&self.program.values);
        let first = match are_dropped {
            [true, true] if !is_risky && may_be_early => First::Smaller,
            _ if defers_failure => First::Probe,
            [false, true] if !is_risky => First::Probe,
            _ => First::Build,
        };
        let may_skip = (first == First::Probe || defers_failure)
            && build.contains(&|op| op.exprs().iter().any(|expr| expr.risk != Risk::None));
        let is_broadcast = join.keys.is_empty()
            && join.unmatched.is_none()
            && join.kind != JoinKind::OrEmpty
            && !may_skip
            && is_small(&build);
        let keeps_order = is_observed && join.keeps_order;
        let may_multiply = matches!(join.kind, JoinKind::Inner | JoinKind::Left(_)) && !join.asof;
        let mut probe = self.cut(probe, keeps_order)?;

        // A key that must not be evaluated early is left to the join itself.
        let keys = join.keys.iter().filter(|key| !key.probe.is_pinned() && !key.build.is_pinned());
        let keys =
            keys.map(|key| [&key.probe, &key.build].map(|side| (side.clone(), key.equality == Equality::SameAs)));
        let (probed, built): (Vec<_>, Vec<_>) = keys.map(<(_, _)>::from).unzip();
        let input_keys =
            if are_dropped == [true; 2] && !is_broadcast { vec![probed.clone(), built.clone()] } else { Vec::new() };
        let may_slice = join.kind == JoinKind::Inner && !join.asof;
        if !is_broadcast {
            if !probed.is_empty() || may_slice {
                probe = self.displaced(probe)?;
            }
            let exchange = Exchange { keys: probed, is_ordered: probe.order.is_physical(), ..Exchange::default() };
            probe = self.exchange(probe, exchange, Division::Keys)?;
        }
        let mut build = match build.op {
            // A row without a group gets the id of none, so the groups must be made in the join's own task.
            Op::Group(grouping) if join.kind == JoinKind::OrEmpty => {
                let open = self.ahead_of_group(&grouping, build.inputs.into_iter().next().expect("it has an input"))?;
                let exchange = Self::group_exchange(&open, &grouping);
                let open = self.exchange(open, exchange, Division::Groups)?;
                Open { stage: self.then(open, Op::Group(grouping))?.stage, ..Open::default() }
            }
            _ => {
                let open = self.cut(build, join.asof || keeps_order && may_multiply)?;
                let open = self.in_order(open)?;
                let (route, is_ordered) = (Route::Broadcast, open.order.is_physical());
                let exchange = Exchange { route, keys: built, is_ordered, ..Exchange::default() };
                self.exchange(open, exchange, if is_broadcast { Division::Whole } else { Division::Keys })?
            }
        };

        let Join { keys, hints, ranges, .. } = &mut *join;
        let sides = keys.iter_mut().chain(hints).map(|key| (&mut key.probe, &mut key.build));
        for (probed, built) in sides.chain(ranges.iter_mut().map(|range| (&mut range.probe, &mut range.build))) {
            (*probed, *built) = (self.bind(probed, &mut probe.scope)?, self.bind(built, &mut build.scope)?);
        }
        [&mut probe, &mut build].into_iter().for_each(Open::note_slots);
        self.bind_all(&mut join.conditions, &mut probe.scope.clone().joined(build.scope.clone(), [None; 2]))?;
        if !adds_rows {
            build.scope.places.clear();
        }
        let order = match keeps_order {
            true if may_multiply => probe.order.multiplied(),
            true => probe.order,
            false => Order::default(),
        };
        let sides =
            (!is_broadcast).then_some(Sides { first, defers_failure, are_dropped, is_symmetric: false, may_slice });
        let markers = [join.unmatched, join.kind.marker()];
        Ok(Open { order, input_keys, ..Self::both([probe, build], Op::Join(join), sides, markers) })
    }

    pub fn join_graph(&mut self, mut graph: JoinGraph, inputs: [Plan; 2]) -> Result<Open> {
        let markers = graph.outer.as_ref().map_or([None; 2], |outer| outer.markers);
        let are_dropped = [markers[1].is_none(), markers[0].is_none()];
        let first = match are_dropped {
            [true, true] if !std::mem::take(&mut graph.streams_first) => First::Smaller,
            [false, true] => First::Probe,
            _ => First::Build,
        };
        let keys = |side| graph.keys().filter(|key| key.1 == side).map(|key| (key.2.clone(), false)).collect();
        let (keys, mut sides): ([Vec<_>; 2], _) = ([0, 1].map(keys), Vec::new());
        for (side, input) in inputs.into_iter().enumerate() {
            let (open, keys) = (self.cut(input, false)?, keys[side].clone());
            let mut open = self.exchange(open, Exchange { keys, ..Exchange::default() }, Division::Keys)?;
            let members = graph.variables.iter_mut().flat_map(|variable| &mut variable.members);
            self.bind_all(members.filter(|member| member.0 == side).map(|member| &mut member.1), &mut open.scope)?;
            open.note_slots();
            sides.push(open);
        }
        let (build, probe) = (sides.remove(1), sides.remove(0));
        let pairs = &mut probe.scope.clone().joined(build.scope.clone(), [None; 2]);
        self.bind_all(graph.conditions.iter_mut().map(Condition::expr_mut), pairs)?;
        let sides =
            Sides { first, defers_failure: false, are_dropped, is_symmetric: true, may_slice: graph.outer.is_none() };
        let input_keys = if graph.outer.is_none() { keys.into() } else { Vec::new() };
        Ok(Open { input_keys, ..Self::both([probe, build], Op::JoinGraph(graph), Some(sides), markers) })
    }

    /// The stage of a join. Without `sides`, that of the probe side goes on.
    fn both([probe, build]: [Open; 2], op: Op, sides: Option<Sides>, markers: [Option<Slot>; 2]) -> Open {
        let stage = Stage {
            plan: Plan { op, inputs: vec![probe.stage.plan, build.stage.plan] },
            division: sides.map_or(probe.stage.division, Division::Join),
            divided: [probe.stage.divided, build.stage.divided].concat(),
            ..probe.stage
        };
        Open { stage, scope: probe.scope.joined(build.scope, markers), ..Open::default() }
    }
}
