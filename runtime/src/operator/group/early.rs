//! A grouping's aggregates over one input of the join beneath it, and their merge after that join.

use std::sync::RwLock;

use super::Grouping;
use crate::aggregate::{Place, State, UpdateKernel};
use crate::base::error::Result;
use crate::base::locks::{read, write};
use crate::chunk::{Chunk, Scratch, Slot};
use crate::key::part::KeyPart;
use crate::memory::{Charge, Tally};
use crate::pipeline::{Breaker, Local};
use crate::run::context::Context;
use crate::vector::charged::ChargedVec;

/// The part of grouping early that depends on the type of the states.
pub trait EarlyStates: Sync {
    /// One part of the later grouping's key.
    fn part(&self, part: usize, context: &Context) -> &KeyPart<'_>;

    fn local(&self) -> Box<dyn LocalStates + '_>;

    /// Calls `run` with the later grouping's sink for rows whose id in this slot is the number of a state.
    fn merge_in(&self, slot: Slot, run: &dyn Fn(&dyn Breaker) -> Result<()>) -> Result<()>;
}

pub trait LocalStates: Send {
    /// Adds each row to the state of its group, of which there are `count` now.
    fn update(&mut self, chunk: &Chunk, rows: (&[u32], usize), scratch: &mut Scratch, context: &Context) -> Result<()>;

    /// Numbers its states after those that were combined before.
    fn combine(self: Box<Self>, context: &Context) -> Result<()>;
}

pub struct Early<'g, 'a, S> {
    grouping: &'g Grouping<'a, S>,
    update: UpdateKernel<'g, S>,
    states: RwLock<ChargedVec<S>>,
}

impl<'a, S: State> Grouping<'a, S> {
    /// A grouping without a key needs another kernel for it, since its own knows only one group.
    pub fn early<'g>(&'g self, update: Option<UpdateKernel<'g, S>>) -> Early<'g, 'a, S> {
        Early { grouping: self, update: update.unwrap_or(self.update), states: RwLock::default() }
    }
}

impl<S: State> EarlyStates for Early<'_, '_, S> {
    fn part(&self, part: usize, context: &Context) -> &KeyPart<'_> {
        // That decides which words the parts give.
        self.grouping.packing(context);
        self.grouping.key[part]
    }

    fn local(&self) -> Box<dyn LocalStates + '_> {
        Box::new(LocalEarly { update: self.update, all: &self.states, own: ChargedVec::new(), heap: Charge::NONE })
    }

    fn merge_in(&self, slot: Slot, run: &dyn Fn(&dyn Breaker) -> Result<()>) -> Result<()> {
        let early = &read(&self.states)[..];
        let update = |chunk: &Chunk, _: &mut Scratch, groups: &[u32], _, states: &mut [S]| {
            for (&group, &id) in groups.iter().zip(chunk.ids(slot)) {
                states[group as usize].merge(early[id as usize].clone());
            }
            Ok(())
        };
        run(&Merging { grouping: self.grouping, update: &update })
    }
}

struct LocalEarly<'g, S> {
    update: UpdateKernel<'g, S>,
    all: &'g RwLock<ChargedVec<S>>,
    own: ChargedVec<S>,
    heap: Charge,
}

impl<S: State> LocalStates for LocalEarly<'_, S> {
    fn update(&mut self, chunk: &Chunk, rows: (&[u32], usize), scratch: &mut Scratch, context: &Context) -> Result<()> {
        let ((groups, count), mut mark) = (rows, Tally::States.mark());
        self.own.reserve(count - self.own.len(), context)?.resize_with(count, S::default);
        (self.update)(chunk, scratch, groups, Place::default(), &mut self.own)?;
        self.heap.follow(&mut mark, context.meter())
    }

    fn combine(self: Box<Self>, context: &Context) -> Result<()> {
        self.heap.keep();
        write(self.all).move_in(self.own, context)
    }
}

struct Merging<'g, 'a, S> {
    grouping: &'g Grouping<'a, S>,
    update: UpdateKernel<'g, S>,
}

impl<S: State> Breaker for Merging<'_, '_, S> {
    fn local(&self, context: &Context) -> Box<dyn Local + '_> {
        self.grouping.local_with(self.update, context)
    }

    fn finalize(&self, context: &Context) -> Result<()> {
        self.grouping.finalize(context)
    }
}
