//! A left, right or full join that builds whichever side is the smaller.

use super::input::JoinInput;
use super::sample::{estimate, sample_rows};
use super::{scanned_size, sizes};
use crate::base::buffers::ShortVec;
use crate::base::error::Result;
use crate::chunk::Slot;
use crate::driver::schedule;
use crate::key::encoder::BuildPhase;
use crate::operator::filter::{Condition, Filter};
use crate::operator::join::Join;
use crate::operator::join::matcher::{JoinKind, Matcher};
use crate::operator::join::probe::Probe;
use crate::pipeline::{Joins, Operator, Pipeline, RunPipeline, Scan};
use crate::run::context::Context;
use crate::run::tuning::Strategy;

pub struct OuterJoin<'a> {
    pub inputs: &'a [JoinInput<'a>; 2],
    /// By input, if it can be missing: the slot that is zero where it is.
    pub markers: [Option<Slot>; 2],
    /// As in a [`Matcher`].
    pub conditions: &'a [&'a dyn Condition],
    pub scratch: Slot,
    pub phase: &'a BuildPhase,
}

impl OuterJoin<'_> {
    /// Whether the left side has so few rows, or its filters leave so few, that the right side's index finds their matches.
    fn may_seek(&self, [mut left, right]: [usize; 2], context: &Context) -> Result<bool> {
        let [own, other] = self.inputs;
        let is_open = other.may_seek(right, 0) && !other.may_seek(right, left);
        if is_open && own.sampled().is_some() && left >= sample_rows(context) {
            left = estimate(own, own.conditions, left, context)? as usize;
        }
        Ok(other.may_seek(right, left))
    }

    fn build(input: &JoinInput<'_>, join: &Join<'_>, context: &Context) -> Result<()> {
        let filter = Filter { conditions: input.conditions };
        let wirings = input.branches.iter().zip(0_usize..);
        let wirings =
            ShortVec::from_iter(wirings.map(|(branch, at)| (branch.followed_by(&[&filter]), at.checked_sub(1))));
        let pipelines = input.branches.iter().zip(&wirings).zip(1..).map(|((branch, (operators, after)), count)| {
            let continued = count < input.branches.len();
            Pipeline { after: after.as_slice(), continued, ..branch.pipeline(operators, join) }
        });
        schedule::run_unweighed(&ShortVec::from_iter(pipelines), context)
    }
}

impl Joins for OuterJoin<'_> {
    fn scans(&self) -> Vec<(usize, Scan<'_>)> {
        self.inputs.iter().flat_map(JoinInput::scans).collect()
    }

    fn size(&self, context: &Context) -> Result<usize> {
        scanned_size(self.inputs, |input| self.markers[1 - input].is_none(), context)
    }

    fn run(&self, rest: &Pipeline<'_>, run: RunPipeline<'_>, context: &Context) -> Result<()> {
        let sizes = sizes(self.inputs, context)?;
        // The written order is the least surprising, and a side that unnests is larger than it looks.
        let unnests = self.inputs[0].branches.iter().flat_map(|branch| branch.operators).any(|step| step.unnests());
        let seeks = self.markers[0].is_none() && self.may_seek([sizes[0], sizes[1]], context)?;
        let is_swapped = (seeks || sizes[1] / 2 > sizes[0] && sizes[1] >= context.tuning().parallel_rows) && !unnests;
        if is_swapped {
            context.note(Strategy::Reordered);
        }
        let sides = if is_swapped { [1, 0] } else { [0, 1] };
        let ([streamed, built], [probed, marker]) =
            (sides.map(|at| &self.inputs[at]), sides.map(|at| self.markers[at]));
        let [key, built_key] = [streamed, built].map(|input| ShortVec::from_iter(input.keys.iter().map(|key| key.1)));
        let join = Join::new(&built_key, built.slots, probed.is_some());
        Self::build(built, &join, context)?;
        self.phase.end_building();

        let droppable = key.iter().enumerate().filter(|_| marker.is_none());
        let filters = ShortVec::from_iter(droppable.map(|(part, value)| join.filter(part, value)));
        let filters = filters.iter().map(|filter| filter as &dyn Condition);
        let conditions = ShortVec::from_iter(streamed.conditions.iter().copied().chain(filters));
        let tests = ShortVec::from_iter(self.conditions.iter().map(|&condition| (condition, false)));
        let matcher = Matcher {
            probe: Probe { join: &join, key: &key, carried: streamed.slots },
            kind: marker.map_or(JoinKind::Inner, JoinKind::Left),
            ranges: &[],
            conditions: &tests,
            nearest: false,
            probed,
            scratch: self.scratch,
        };
        let operators: [&dyn Operator; 2] = [&Filter { conditions: &conditions }, &matcher];
        let matched = Pipeline { continued: rest.continued || probed.is_some(), ..*rest };
        streamed.stream(&operators, &|| vec![format!("probe {}", built.name)], &matched, run, context)?;
        let Some(probed) = probed else { return Ok(()) };
        context.record(|recorder, pipeline| recorder.end_joins(pipeline));
        let unmatched = join.unmatched(streamed.slots, probed, marker.as_slice());
        run(&Pipeline { source: unmatched.scan(), joins: None, after: &[], ..*rest })
    }
}
