//! A partition that is too large for one morsel. Its morsels only keep the states of their rows, and once all are
//! there, any thread merges the frames of one.

use std::ops::Range;

use super::frame::Reach;
use super::peers::Boundaries;
use super::runs::Stretches;
use crate::aggregate::State;
use crate::aggregate::slide::Ends;
use crate::base::error::Result;
use crate::memory::{Charge, Tally};
use crate::run::context::Context;
use crate::vector::charged::ChargedVec;
use crate::vector::slab::Run;

impl Boundaries {
    /// That of this position, if it is large.
    pub fn large_partition(&self, position: usize) -> Option<Range<usize>> {
        Some(self.partitions.around(position)).filter(|partition| partition.len() > 2 * self.morsel_rows)
    }

    /// Where a morsel starts, so that it has either whole partitions or a part of one that is large.
    pub fn cut(&self, position: usize) -> usize {
        match self.large_partition(position) {
            Some(large) if large.end - position <= self.morsel_rows => large.end,
            Some(large) if position - large.start >= self.morsel_rows => position,
            _ => self.partitions.around(position).start,
        }
    }
}

/// One morsel.
pub(super) struct Part<S> {
    pub start: usize,
    pub states: Run<S>,
    pub reaches: ChargedVec<Reach>,
    /// The merge of all its states, if a frame can hold them all.
    pub total: Option<S>,
    pub _heap: Charge,
}

pub(super) struct Parts<S> {
    pub all: Vec<Part<S>>,
    stretches: Stretches,
}

pub(super) fn merged<S: State>(mut total: S, rows: &[S], context: &Context) -> Result<S> {
    context.in_strides(rows.len(), |part| rows[part].iter().for_each(|row| total.merge(row.clone())))?;
    Ok(total)
}

impl<S: State> Parts<S> {
    pub fn new(all: Vec<Part<S>>, positions: usize) -> Self {
        Self { stretches: Stretches::new(all.iter().map(|part| part.start), positions), all }
    }

    pub fn reach(&self, position: usize) -> Reach {
        let (part, offset) = self.stretches.find(position);
        self.all[part].reaches[offset]
    }

    /// The states at these positions, each run with its part.
    fn runs(&self, mut positions: Range<usize>) -> impl Iterator<Item = (&Part<S>, &[S])> {
        std::iter::from_fn(move || {
            let (part, offset) = self.stretches.find(positions.clone().next()?);
            let (part, states) = (&self.all[part], &self.all[part].states[offset..]);
            let states = &states[..states.len().min(positions.len())];
            positions.start += states.len();
            Some((part, states))
        })
    }

    /// The rows that some consecutive frames need, into which the frames are then made to point. Those that lie in
    /// all of the frames become one, so wide frames cost no more than narrow ones.
    pub fn rows_for(&self, frames: &mut [Ends], heap: &mut Charge, context: &Context) -> Result<ChargedVec<S>> {
        let ([start, first_end], [last_start, end]) = (frames[0], frames[frames.len() - 1]);
        let shared = if last_start < first_end { last_start..first_end } else { end..end };
        let dropped = shared.len().saturating_sub(1) as u32;
        let (mut rows, mut mark) =
            (ChargedVec::with_capacity((end - start - dropped) as usize, context)?, Tally::States.mark());
        let copy = |positions: Range<u32>, rows: &mut ChargedVec<S>| {
            self.runs(positions.start as usize..positions.end as usize).try_for_each(|(_, states)| {
                rows.reserve(states.len(), context)?.extend_from_slice(states);
                context.check()
            })
        };
        copy(start..shared.start, &mut rows)?;
        if !shared.is_empty() {
            let mut runs = self.runs(shared.start as usize..shared.end as usize);
            let total = runs.try_fold(S::default(), |total, (part, states)| match &part.total {
                Some(all) if states.len() == part.states.len() => merged(total, std::slice::from_ref(all), context),
                _ => merged(total, states, context),
            });
            rows.push(total?, context)?;
        }
        copy(shared.end..end, &mut rows)?;
        heap.follow(&mut mark, context.meter())?;
        frames.iter_mut().for_each(|frame| *frame = [frame[0] - start, frame[1] - start - dropped]);
        Ok(rows)
    }
}
