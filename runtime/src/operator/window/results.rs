//! The states of a window's frames, and how a row finds its own.

use std::sync::Arc;

use super::peers::{Boundaries, Partitions};
use super::runs::{Segments, Stretches};
use crate::aggregate::Finish;
use crate::base::buffers::sized;
use crate::base::error::{Error, Result};
use crate::base::freeable::Freeable;
use crate::base::simd::prefetch;
use crate::chunk::{Buffer, Chunk};
use crate::vector::morsel_list::MorselList;
use crate::vector::slab::{Run, Slab, Ticket};

/// What one worker has evaluated.
pub(super) struct Evaluated<S> {
    pub states: Slab<S>,
    /// For each morsel: its first position, its states, and the runs of its rows that share one.
    pub morsels: Vec<(usize, Ticket, Option<Segments>)>,
}

impl<S> Default for Evaluated<S> {
    fn default() -> Self {
        Self { states: Slab::default(), morsels: Vec::new() }
    }
}

pub(super) struct Results<S> {
    /// By morsel.
    states: Arc<[Run<S>]>,
    directory: Directory,
}

struct Directory {
    morsels: Stretches,
    changes: Vec<Option<Segments>>,
}

impl<S> Results<S> {
    pub fn new(workers: Vec<Evaluated<S>>, positions: usize) -> Self {
        let in_order = MorselList::default();
        for Evaluated { states, morsels } in workers {
            let sealed = states.seal();
            morsels
                .into_iter()
                .for_each(|(start, ticket, changes)| in_order.push(start, (start, sealed.run(&ticket), changes)));
        }
        let (starts, states, changes): (Vec<_>, Vec<_>, _) = in_order.take().into_iter().collect();
        Self {
            states: states.into(),
            directory: Directory { morsels: Stretches::new(starts.into_iter(), positions), changes },
        }
    }
}

impl Directory {
    /// Writes the morsel of each row's frame in the high half, and its index there in the low.
    fn locate(&self, layout: &Boundaries, numbers: &[u32], out: &mut [i64]) {
        layout.map(
            numbers,
            out,
            #[inline(always)]
            |position| {
                let (morsel, offset) = self.morsels.find(position);
                (morsel as i64) << 32 | self.changes[morsel].as_ref().map_or(offset, |runs| runs.run_of(offset)) as i64
            },
        );
    }
}

pub struct FrameField<'a, S> {
    pub(super) partitions: &'a Partitions<'a>,
    pub(super) results: &'a Freeable<Results<S>>,
    pub(super) expression: &'static str,
}

impl<S> FrameField<'_, S> {
    pub fn read<'c>(&'c self, chunk: &'c Chunk, buffer: &'c mut Buffer) -> FrameReader<'c, S> {
        let results = self.results.get().expect("a window is read after finalize");
        let places = sized(&mut buffer.words, chunk.len());
        results.directory.locate(&self.partitions.layout(), chunk.ids(self.partitions.number), places);
        FrameReader { states: Arc::clone(&results.states), places, expression: self.expression }
    }
}

pub struct FrameReader<'a, S> {
    states: Arc<[Run<S>]>,
    places: &'a [i64],
    expression: &'static str,
}

/// The rows by which a reader asks for states ahead, since those of neighbouring rows lie far apart.
const AHEAD: usize = 16;

impl<S: Finish> FrameReader<'_, S> {
    #[inline(always)]
    fn state(&self, position: usize) -> &S {
        let place = self.places[position];
        &self.states[(place >> 32) as usize][place as u32 as usize]
    }

    #[inline]
    pub fn get(&self, position: usize) -> Result<S::Cell<'_>> {
        prefetch(std::ptr::from_ref(self.state((position + AHEAD).min(self.places.len() - 1))).cast());
        self.state(position).finish().ok_or_else(|| Error::overflow(self.expression))
    }
}
