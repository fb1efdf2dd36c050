//! Merges the groups of a grouping's workers.

use std::sync::Mutex;

use super::{Grouping, Groups, Partial, ascending, deal};
use crate::aggregate::State;
use crate::base::error::Result;
use crate::base::locks::{lock, take};
use crate::key::group::hashed::{HashedGroups, MERGED_PARTITIONS};
use crate::key::group::partition;
use crate::run::context::Context;
use crate::run::tuning::Strategy;
use crate::vector::charged::ChargedVec;

impl<S: State> Grouping<'_, S> {
    pub(super) fn merge(&self, pieces: Vec<Groups<S>>, context: &Context) -> Result<Groups<S>> {
        let (mut keys, mut states, mut groups) = (ChargedVec::new(), ChargedVec::<S>::new(), Vec::new());
        let mut index = HashedGroups::new(self.hasher, self.packing(context).width);
        index.expect(pieces.iter().map(|piece| piece.states.len()).sum(), context)?;
        for mut piece in pieces {
            context.check()?;
            index.assign_all(&piece.keys, piece.states.len(), &mut keys, &mut groups, context)?;
            let states = &mut *states.reserve(piece.states.len(), context)?;
            for (state, &group) in piece.states.drain().zip(&groups) {
                match states.get_mut(group as usize) {
                    Some(merged) => merged.merge(state),
                    None => states.push(state),
                }
            }
        }
        Ok(Groups { keys, states })
    }

    /// Empties the lists, and gives in their order what `work` makes of each.
    fn for_each_list(
        lists: &[Mutex<Vec<Groups<S>>>],
        groups: usize,
        work: &(dyn Fn(Vec<Groups<S>>) -> Result<Vec<Groups<S>>> + Sync),
        context: &Context,
    ) -> Result<Vec<Groups<S>>> {
        context
            .fan_out(groups, lists.len(), &|index| work(take(&lists[index])).map(|done| *lock(&lists[index]) = done))?;
        let mut all = Vec::with_capacity(lists.len());
        for list in lists {
            all.append(&mut lock(list));
        }
        Ok(all)
    }

    pub(super) fn merge_partitions(&self, partials: Vec<Partial<S>>, context: &Context) -> Result<Vec<Groups<S>>> {
        let (mut flushed, mut ascending, mut groups) = (Vec::new(), Vec::new(), 0);
        let partitions = self.partitions(context);
        for mut partial in partials {
            partial.flush(partitions, context)?;
            flushed.append(&mut partial.flushed);
            ascending.append(&mut partial.ascending);
        }
        let (mut lists, mut keys, width) = (Vec::new(), Vec::new(), self.packing(context).width);
        lists.resize_with(partitions, || Mutex::new(Vec::new()));
        for piece in &ascending {
            groups += piece.states.len();
            keys.push(&piece.keys[..]);
        }
        let places = if flushed.is_empty() { ascending::places(&keys, width) } else { None };
        if let Some(places) = places {
            context.note(Strategy::AscendingGroups);
            ascending::line_up(ascending, &places, width, &lists[..MERGED_PARTITIONS]);
            return Self::join_lists(&lists, groups, context);
        }
        context.note(Strategy::PartitionedGroups);
        // Small pieces are dealt together, since each deal allocates for every partition.
        let (mut list, mut listed) = (0, 0);
        for piece in ascending {
            if listed >= context.tuning().parallel_rows {
                (list, listed) = (list + 1, 0);
            }
            listed += piece.states.len();
            lock(&lists[list % partitions]).push(piece);
        }
        let scatter = |pieces: Vec<Groups<S>>| {
            let (mut dealt, mut pieces) = (Vec::new(), pieces.into_iter());
            while let Some(mut piece) = pieces.next() {
                while piece.states.len() < context.tuning().parallel_rows
                    && let Some(next) = pieces.next()
                {
                    piece.append(next, context)?;
                }
                let partitioned = partition(&piece.keys, width, (self.hasher, partitions), context)?;
                deal(partitioned, &mut piece.states, width, &mut dealt, context)?;
            }
            Ok(dealt)
        };
        flushed.append(&mut Self::for_each_list(&lists, groups, &scatter, context)?);
        for (index, piece) in flushed.into_iter().enumerate() {
            groups += piece.states.len();
            lock(&lists[index % partitions]).push(piece);
        }
        let merged = Self::for_each_list(&lists, groups, &|pieces| Ok(vec![self.merge(pieces, context)?]), context)?;
        for (index, piece) in merged.into_iter().enumerate() {
            lock(&lists[index % MERGED_PARTITIONS]).push(piece);
        }
        Self::join_lists(&lists, groups, context)
    }

    /// Makes one sealed partition of the pieces in each of the first lists, which have no key in common.
    fn join_lists(lists: &[Mutex<Vec<Groups<S>>>], groups: usize, context: &Context) -> Result<Vec<Groups<S>>> {
        let join = |pieces: Vec<Groups<S>>| {
            let (mut keys, mut states) = (Vec::new(), Vec::new());
            for piece in pieces {
                keys.push(piece.keys);
                states.push(piece.states);
            }
            let mut all =
                Groups { keys: ChargedVec::concat(keys, context)?, states: ChargedVec::concat(states, context)? };
            all.seal(context).map(|()| vec![all])
        };
        Self::for_each_list(&lists[..MERGED_PARTITIONS], groups, &join, context)
    }
}
