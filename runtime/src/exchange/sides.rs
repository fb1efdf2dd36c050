//! Fills the two exchanges of a join, so that what is learnt of the first spares work on the second.

use super::blocks::Partition;
use super::hash::KeyBits;
use super::pieces::is_small;
use super::staged::{Division, First, Sides, Stage};
use super::stages::{Exchange, Run, Wishes, surveyed_rows};
use crate::base::error::Result;
use crate::run::stop::Failure;

/// A side is far smaller if the other's source has this many times the rows that a broadcast of it would send.
const SMALL_SIDE_RATIO: usize = 16;

impl Run<'_> {
    /// The rows of the largest source beneath a stage, of which a grouping is taken to leave half.
    fn size(&self, stage: usize) -> usize {
        let Stage { sources, divided, wholes, division, .. } = self.stages[stage];
        let rows = |&(source, _): &(usize, usize)| match self.spread {
            Some(spread) => spread.source_rows[source],
            None => surveyed_rows(self.sources[source].0, self.context),
        };
        let known = |&input: &usize| {
            let rows = self.shared.borrow()[input].1.as_ref().map(|exchange| exchange.total().rows);
            rows.unwrap_or_else(|| self.size(input))
        };
        let most = sources.iter().map(rows).chain(divided.iter().chain(wholes).map(known)).max().unwrap_or(0);
        if matches!(division, Division::Groups) { most / 2 } else { most }
    }

    pub fn is_far_smaller(&self, rows: usize, other_rows: usize) -> bool {
        rows.saturating_mul((self.process().ranks - 1).max(1)) <= other_rows / SMALL_SIDE_RATIO
    }

    fn is_filtered(&self, stage: usize) -> bool {
        let Stage { has_condition, divided, wholes, .. } = self.stages[stage];
        has_condition || divided.iter().chain(wholes).any(|&input| self.is_filtered(input))
    }

    fn first(&self, stages: [usize; 2], sides: Sides, has_filter: bool) -> usize {
        let [probe, build] = match sides.first {
            First::Smaller => stages.map(|stage| self.size(stage)),
            side => return usize::from(matches!(side, First::Build)),
        };
        // The outer rows of a subquery over their own source have mostly been through more filters than its rows.
        let smaller = usize::from(build < probe || build == probe && sides.is_symmetric);
        // The keys of a whole table seldom turn a row away.
        let is_whole = !has_filter && !self.is_filtered(stages[smaller]);
        let is_large = !self.is_far_smaller(probe.min(build), probe.max(build));
        if is_whole && is_large && self.is_filtered(stages[1 - smaller]) { 1 - smaller } else { smaller }
    }

    /// Fills the exchange, and keeps a failure of its stages apart from one that must end the run.
    fn deferring(&self, stage: usize, wishes: Wishes<'_>) -> Result<Result<Exchange, Failure>> {
        if let Some(spread) = self.spread {
            return spread.deferring(|| self.fill(stage, wishes));
        }
        let (mut exchange, stop) = (self.empty(stage), self.context.stop());
        stop.attempt(&mut || self.fill(stage, wishes).map(|filled| exchange = filled));
        Ok(stop.recover().map_or(Ok(exchange), Err))
    }

    /// Also gives the side that is whole beside each task, if one is. `filter` is that of the join's own rows.
    pub fn sides(
        &self,
        stages: [usize; 2],
        sides: Sides,
        filter: Option<&KeyBits>,
    ) -> Result<(Vec<Exchange>, Option<usize>)> {
        let first = self.first(stages, sides, filter.is_some());
        let wants_keys = sides.are_dropped[1 - first];
        let most_keys = if wants_keys { self.size(stages[1 - first]) } else { 0 };
        let wishes = Wishes { most_keys, filter, ..Wishes::default() };
        let mut own = match sides.defers_failure && first == 1 {
            false => self.fill(stages[first], wishes)?,
            true => match self.deferring(stages[1], wishes)? {
                Ok(filled) => filled,
                Err(_) if self.fill(stages[0], Wishes::default())?.is_empty() => self.empty(stages[1]),
                Err(mut failure) => {
                    return Err(if let Some(spread) = self.spread { spread.raise(failure) } else { failure.surface() });
                }
            },
        };
        let (keys, is_unmatched) = (own.keys.take(), own.is_empty());
        let is_undivided = (first == 1 || sides.is_symmetric)
            && match self.spread {
                Some(spread) => {
                    is_unmatched
                        || sides.are_dropped[first] && spread.is_small(&own, self.size(stages[1 - first]), self)
                }
                None => is_small(own.total(), self.sizes.task_bytes(), self.context),
            };
        let mut other = if is_unmatched && wants_keys {
            self.empty(stages[1 - first])
        } else {
            let is_unmatched = is_unmatched && is_undivided;
            self.fill(
                stages[1 - first],
                Wishes { most_keys: 0, filter: keys.as_deref().or(filter), is_undivided, is_unmatched },
            )?
        };
        if is_undivided {
            own.partitions = vec![Partition::joined(own.partitions.iter())];
        }
        // One that was skipped has only one.
        let count = own.partitions.len().max(other.partitions.len());
        [&mut own, &mut other].into_iter().for_each(|side| side.partitions.resize(count, Partition::default()));
        Ok((if first == 0 { vec![own, other] } else { vec![other, own] }, is_undivided.then_some(first)))
    }
}
