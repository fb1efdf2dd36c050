//! `group by`, and aggregates without one.
//!
//! A worker numbers its groups in a table that is not generic, and keeps their states in a `Vec`
//! beside it. A table that outgrows the cache is flushed to radix partitions, which are merged
//! one by one, in parallel. Groups that come in the order of their keys are only [lined up](ascending).

mod ascending;
pub(crate) mod early;
pub(crate) mod export;
mod merge;
pub(crate) mod read;

use std::sync::{Arc, Mutex, OnceLock};

pub(crate) use self::read::EMPTY_GROUP;
use self::read::GroupIds;
use crate::aggregate::{Place, State, UpdateKernel};
use crate::base::buffers::ShortVec;
use crate::base::error::Result;
use crate::base::freeable::Freeable;
use crate::base::hash::WordHasher;
use crate::base::locks::{lock, take};
use crate::chunk::{Chunk, Scratch, Slot};
use crate::key::group::GroupTable;
use crate::key::group::hashed::partitions;
use crate::key::group::packing::Packing;
use crate::key::part::{KeyPart, adopt_columns};
use crate::memory::{Charge, Tally};
use crate::pipeline::{Breaker, Flow, Local, Morsel};
use crate::run::context::Context;
use crate::run::tuning::Strategy;
use crate::vector::charged::ChargedVec;

pub struct Grouping<'a, S> {
    key: &'a [&'a KeyPart<'a>],
    update: UpdateKernel<'a, S>,
    hasher: WordHasher,
    packing: OnceLock<Packing>,
    /// Their number, from the first flush on.
    partitions: OnceLock<usize>,
    partials: Mutex<Vec<Partial<S>>>,
    numbering: GroupIds,
    /// By partition.
    merged: Freeable<[Groups<S>]>,
    /// The same, if a result is gathered from it.
    exported: OnceLock<Arc<[Groups<S>]>>,
    /// What a row gets that a subquery has no group for.
    empty: S,
    /// The number of the grouping set without keys.
    grand_total: Option<usize>,
}

/// Keys, word by word, and a state for each. Until they are merged, keys may repeat.
struct Groups<S> {
    keys: ChargedVec<i64>,
    states: ChargedVec<S>,
}

impl<S: State> Groups<S> {
    fn append(&mut self, other: Self, context: &Context) -> Result<()> {
        self.keys.move_in(other.keys, context)?;
        self.states.move_in(other.states, context)
    }

    fn seal(&mut self, context: &Context) -> Result<()> {
        let (mut mark, mut heap) = (Tally::States.mark(), Charge::NONE);
        for (step, state) in self.states.iter_mut().enumerate() {
            context.pace(step)?;
            state.seal(context)?;
        }
        heap.follow(&mut mark, context.meter())?;
        heap.keep();
        Ok(())
    }
}

fn choose_packing(key: &[&KeyPart<'_>], context: &Context) -> Packing {
    // A part that is not adopted is evaluated as usual, and a stop is seen at the next check.
    let _ = adopt_columns(key, context);
    let packing = Packing::of(key);
    if packing.packs() {
        context.note(Strategy::PackedKey);
    }
    packing
}

/// The key of the group that exists even without rows, if there is one.
fn total_key(parts: usize, grand_total: Option<usize>) -> Option<Vec<i64>> {
    let Some(subtotalled) = parts.checked_sub(1) else { return Some(Vec::new()) };
    Some([[0, 1].repeat(subtotalled), vec![grand_total? as i64]].concat())
}

/// What one worker has aggregated.
struct Partial<S> {
    table: GroupTable,
    states: ChargedVec<S>,
    /// Each flush adds one for each partition.
    flushed: Vec<Groups<S>>,
    /// Unless its keys ascend, when it adds one here.
    ascending: Vec<Groups<S>>,
    /// What the states own.
    heap: Charge,
}

impl<S> Partial<S> {
    /// Returns whether its keys ascended, and so were taken.
    fn set_aside(&mut self, context: &Context) -> Result<bool> {
        let Some(keys) = self.table.take_ascending(context)? else { return Ok(false) };
        let room = ChargedVec::with_capacity(self.states.len() * 9 / 8, context)?;
        self.ascending.push(Groups { keys, states: std::mem::replace(&mut self.states, room) });
        Ok(true)
    }

    fn flush(&mut self, partitions: usize, context: &Context) -> Result<()> {
        if !self.states.is_empty() && !self.set_aside(context)? {
            let partitioned = self.table.flush(partitions, context)?;
            deal(partitioned, &mut self.states, self.table.width(), &mut self.flushed, context)?;
        }
        Ok(())
    }

    fn has_flushed(&self) -> bool {
        !self.flushed.is_empty() || !self.ascending.is_empty()
    }
}

/// Moves the states to their partitions, and appends those.
fn deal<S>(
    (partitions, keys): (Vec<u8>, Vec<ChargedVec<i64>>),
    states: &mut ChargedVec<S>,
    width: usize,
    out: &mut Vec<Groups<S>>,
    context: &Context,
) -> Result<()> {
    let first = out.len();
    for keys in keys {
        out.push(Groups { states: ChargedVec::with_capacity(keys.len() / width, context)?, keys });
    }
    let out = &mut out[first..];
    for (state, partition) in states.drain().zip(partitions) {
        out[usize::from(partition)].states.push_reserved(state);
    }
    Ok(())
}

impl<'a, S: State> Grouping<'a, S> {
    pub fn new(slot: Slot, key: &'a [&'a KeyPart<'a>], update: UpdateKernel<'a, S>) -> Self {
        let (hasher, numbering) = (WordHasher::default(), GroupIds::new(slot));
        let (partials, merged) = (Mutex::new(Vec::new()), Freeable::default());
        Self {
            key,
            update,
            hasher,
            packing: OnceLock::new(),
            partitions: OnceLock::new(),
            partials,
            numbering,
            merged,
            exported: OnceLock::new(),
            empty: S::default(),
            grand_total: None,
        }
    }

    /// The last part of the key is the grouping set, and all others are missing in this one.
    #[must_use]
    pub fn with_grand_total(self, set: usize) -> Self {
        Self { grand_total: Some(set), ..self }
    }

    /// For one of several partitions. The rows of the grand total are in one of them, if there are any.
    #[must_use]
    pub fn in_partition(self, is_empty: bool) -> Self {
        Self { grand_total: self.grand_total.filter(|_| is_empty), ..self }
    }

    fn partitions(&self, context: &Context) -> usize {
        *self.partitions.get_or_init(|| partitions(context))
    }

    /// Decided when its pipeline starts, so that a grouping that is skipped costs nothing.
    fn packing(&self, context: &Context) -> &Packing {
        self.packing.get_or_init(|| choose_packing(self.key, context))
    }

    fn local_with<'g>(&'g self, update: UpdateKernel<'g, S>, context: &Context) -> Box<dyn Local + 'g> {
        let table = GroupTable::new(self.hasher, self.packing(context).clone());
        Box::new(LocalGrouping {
            grouping: self,
            update,
            place: Place::default(),
            partial: Partial {
                table,
                states: ChargedVec::new(),
                flushed: Vec::new(),
                ascending: Vec::new(),
                heap: Charge::NONE,
            },
        })
    }
}

impl<S: State> Breaker for Grouping<'_, S> {
    fn free(&self) {
        self.merged.free();
    }

    fn takes_gaps(&self) -> bool {
        true
    }

    fn prepare(&self, context: &Context) -> Result<()> {
        self.packing(context);
        Ok(())
    }

    fn local(&self, context: &Context) -> Box<dyn Local + '_> {
        self.local_with(self.update, context)
    }

    fn finalize(&self, context: &Context) -> Result<()> {
        let mut partials = take(&self.partials);
        for partial in &mut partials {
            std::mem::take(&mut partial.heap).keep();
        }
        let merged = if partials.iter().any(Partial::has_flushed) {
            self.merge_partitions(partials, context)?
        } else {
            let mut pieces = Vec::with_capacity(partials.len());
            for partial in partials {
                pieces.push(Groups { keys: partial.table.into_keys(), states: partial.states });
            }
            if let Some(mut keys) = total_key(self.key.len(), self.grand_total) {
                let len = self.packing(context).pack_keys(&mut keys);
                pieces.push(Groups {
                    keys: ChargedVec::copy_of(&keys[..len], context)?,
                    states: ChargedVec::filled(S::default(), 1, context)?,
                });
            }
            if pieces.len() != 1 {
                pieces = vec![self.merge(pieces, context)?];
            }
            pieces[0].seal(context).map(|()| pieces)?
        };
        let sizes = ShortVec::from_iter(merged.iter().map(|partition| partition.states.len()));
        self.merged.set(merged);
        self.numbering.set(&sizes)
    }
}

struct LocalGrouping<'g, 'a, S> {
    grouping: &'g Grouping<'a, S>,
    update: UpdateKernel<'g, S>,
    place: Place,
    partial: Partial<S>,
}

impl<S: State> Local for LocalGrouping<'_, '_, S> {
    fn sink(&mut self, chunk: &Chunk, scratch: &mut Scratch, context: &Context) -> Result<Flow> {
        let Partial { table, states, heap, .. } = &mut self.partial;
        table.assign(self.grouping.key, chunk, scratch, context)?;
        let (new, mut mark) = (table.len() - states.len(), Tally::States.mark());
        states.reserve(new, context)?.resize_with(table.len(), S::default);
        (self.update)(chunk, scratch, table.groups(chunk.len()), self.place.advance(chunk), states)?;
        heap.follow(&mut mark, context.meter())?;
        if table.is_full(context) {
            self.partial.flush(self.grouping.partitions(context), context)?;
        }
        Ok(Flow::Continue)
    }

    fn end_morsel(&mut self, _: &Morsel, context: &Context) -> Result<Flow> {
        if self.partial.table.is_ascending() {
            self.partial.flush(self.grouping.partitions(context), context)?;
        } else if self.partial.table.has_many_runs(context) {
            self.partial.set_aside(context)?;
        }
        Ok(Flow::Continue)
    }

    fn combine(mut self: Box<Self>, context: &Context) -> Result<()> {
        if self.partial.has_flushed() || self.partial.table.is_worth_partitioning(context) {
            self.partial.flush(self.grouping.partitions(context), context)?;
        }
        lock(&self.grouping.partials).push(self.partial);
        Ok(())
    }
}
