//! The row ids that a breaker holds on to, and a scan of them.

use std::ops::Range;

use super::{Resident, Transient};
use crate::base::buffers::ShortVec;
use crate::base::error::Result;
use crate::base::freeable::Freeable;
use crate::chunk::{Chunk, Slot};
use crate::run::context::Context;
use crate::vector::charged::ChargedVec;

/// Rows, as one column of ids for each slot that is still read after the breaker.
#[derive(Default)]
pub(crate) struct RowIds<'a> {
    pub slots: &'a [Slot],
    pub ids: Vec<ChargedVec<u32>>,
    pub len: usize,
    /// One for each column whose ids came from batches.
    settled: Vec<Settled>,
}

struct Settled {
    column: usize,
    /// The rows before this one have lasting ids.
    rows: usize,
    /// Those of them that [`RowIds::retain`] has dropped since the last batch.
    dropped: Vec<u32>,
}

impl<'a> RowIds<'a> {
    pub fn new(slots: &'a [Slot]) -> Self {
        Self { slots, ids: slots.iter().map(|_| ChargedVec::new()).collect(), ..Self::default() }
    }

    /// The rows of these consecutive parts that are in the range.
    pub fn concat(slots: &'a [Slot], mut parts: Vec<Self>, range: Range<usize>, context: &Context) -> Result<Self> {
        let end = range.end.min(parts.iter().map(|part| part.len).sum());
        if parts.len() == 1 && range.start == 0 && end == parts[0].len {
            return Ok(parts.swap_remove(0));
        }
        let mut before = 0;
        let kept = ShortVec::from_iter(parts.iter().map(|part| {
            let start = before;
            before += part.len;
            let within = |position: usize| position.saturating_sub(start).min(part.len);
            within(range.start.min(end))..within(end)
        }));
        let mut all = Self { len: end.saturating_sub(range.start), ..Self::new(slots) };
        for (column, ids) in all.ids.iter_mut().enumerate() {
            let of_parts = parts.iter().zip(&kept).map(|(part, kept)| &part.ids[column][kept.clone()]);
            *ids = ChargedVec::joined(of_parts, context)?;
            parts.iter_mut().for_each(|part| part.ids[column] = ChargedVec::new());
        }
        Ok(all)
    }

    /// Appends the first `rows` of the chunk.
    pub fn push(&mut self, chunk: &Chunk, rows: usize, context: &Context) -> Result<()> {
        for (ids, &slot) in self.ids.iter_mut().zip(self.slots) {
            ids.reserve(rows, context)?.extend_from_slice(&chunk.ids(slot)[..rows]);
        }
        self.len += rows;
        Ok(())
    }

    pub fn push_positions(&mut self, chunk: &Chunk, positions: &[u32], context: &Context) -> Result<()> {
        for (ids, &slot) in self.ids.iter_mut().zip(self.slots) {
            let source = chunk.ids(slot);
            ids.reserve(positions.len(), context)?.extend(positions.iter().map(|&position| source[position as usize]));
        }
        self.len += positions.len();
        Ok(())
    }

    pub fn append(&mut self, other: &Self, rows: Range<usize>, context: &Context) -> Result<()> {
        for (ids, other) in self.ids.iter_mut().zip(&other.ids) {
            ids.copy_in(&other[rows.clone()], context)?;
        }
        self.len += rows.len();
        Ok(())
    }

    /// A copy of these rows.
    pub fn pick(&self, rows: &[u32], context: &Context) -> Result<Self> {
        let ids = self.ids.iter().map(|ids| ids.gather(rows, context)).collect::<Result<_>>()?;
        Ok(Self { slots: self.slots, ids, len: rows.len(), ..Self::default() })
    }

    /// Keeps the flagged rows, in order. Returns how many rows were dropped before each.
    pub fn retain(&mut self, flags: &[bool]) -> Vec<u32> {
        for Settled { column, rows, dropped } in &mut self.settled {
            let before = dropped.len();
            dropped.extend((0..*rows).filter(|&row| !flags[row]).map(|row| self.ids[*column][row]));
            *rows -= dropped.len() - before;
        }
        for ids in &mut self.ids {
            let mut flags = flags.iter();
            ids.retain(|_| flags.next() == Some(&true));
        }
        self.len = flags.iter().filter(|&&flag| flag).count();
        let mut dropped = 0;
        flags.iter().map(|&flag| (dropped, dropped += u32::from(!flag)).0).collect()
    }

    /// Makes the ids that point into the worker's batch last.
    pub fn settle(&mut self, batch: &dyn Transient, worker: usize, context: &Context) -> Result<()> {
        let Some(column) = self.slots.iter().position(|&slot| slot == batch.slot()) else { return Ok(()) };
        let Settled { rows, dropped, .. } = match self.settled.iter().position(|settled| settled.column == column) {
            Some(known) => &mut self.settled[known],
            None => self.settled.push_mut(Settled { column, rows: 0, dropped: Vec::new() }),
        };
        let (old, new) = self.ids[column].split_at_mut(std::mem::replace(rows, self.len));
        if !dropped.is_empty() {
            // After a join, several rows can share one id.
            let mut held = old.to_vec();
            held.sort_unstable();
            dropped.sort_unstable();
            dropped.dedup();
            dropped.retain(|id| held.binary_search(id).is_err());
            batch.release(&std::mem::take(dropped));
        }
        if new.is_empty() { Ok(()) } else { batch.keep(worker, new, context) }
    }

    /// Makes `chunk` the rows at these positions.
    pub fn fill(&self, positions: Range<usize>, chunk: &mut Chunk) {
        chunk.reset(positions.len());
        for (ids, &slot) in self.ids.iter().zip(self.slots) {
            chunk.add_slot(slot).copy_from_slice(&ids[positions.clone()]);
        }
    }

    /// Takes the rows, leaving none.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.slots))
    }
}

/// The output of a breaker that picks and orders rows: the source of the next pipeline.
#[derive(Default)]
pub(crate) struct RowIdScan<'a>(Freeable<RowIds<'a>>);

impl<'a> RowIdScan<'a> {
    pub fn set(&self, rows: RowIds<'a>) {
        self.0.set(rows);
    }

    /// Those of its first slot.
    pub fn with_ids<T>(&self, read: impl FnOnce(&[u32]) -> T) -> T {
        read(&self.0.get().expect("only a finalized breaker has rows").ids[0])
    }

    pub fn free(&self) {
        self.0.free();
    }
}

impl Resident for RowIdScan<'_> {
    fn rows(&self) -> usize {
        self.0.get().map_or(0, |kept| kept.len)
    }

    fn fill(&self, positions: Range<usize>, chunk: &mut Chunk) {
        self.0.get().expect("only a finalized breaker has rows").fill(positions, chunk);
    }
}
