//! What flows through a pipeline: row ids, and buffers to read their columns into.
//!
//! Every source and every grouping in a query has a *slot*. A joined row is one id per slot, and
//! a chunk stores these column-wise. It holds no values, so it is the same type in every query.

pub(crate) mod selection;

use std::ops::Range;

use self::selection::{gather, keep_positions};
use crate::base::buffers::{ShortVec, sized};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::simd::widest;

/// The position of a source or grouping among those of its query.
pub type Slot = usize;

/// One more than the greatest row id.
pub(crate) const MAX_ROWS: usize = u32::MAX as usize;

pub(crate) fn check_rows(rows: usize, holder: &str) -> Result<()> {
    if rows <= MAX_ROWS {
        return Ok(());
    }
    Err(Error::new(ErrorKind::TooManyRows, format!("{holder} holds {rows} rows, and the limit is {MAX_ROWS}")))
}

/// A bounded run of rows from one morsel.
#[derive(Default)]
pub struct Chunk {
    len: usize,
    /// By slot; only those in `slots` are meaningful.
    ids: ShortVec<Vec<u32>>,
    slots: ShortVec<Slot>,
    /// Of the first slot. A join scatters the ids of those that it adds.
    form: Form,
    pub(crate) morsel: usize,
    pub(crate) worker: usize,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Form {
    #[default]
    Scattered,
    /// The ids count up from this one.
    Consecutive(usize),
    /// The ids are not rows but the codes of one column, see [`crate::encoding::codes`].
    Codes,
    /// The two rows are the least and the greatest value of one column in this zone.
    Bounds(usize),
}

impl Chunk {
    pub(crate) fn for_worker(worker: usize) -> Self {
        Self { worker, ..Self::default() }
    }

    /// The number of rows.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no rows.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The rows' ids in one slot.
    #[inline]
    pub fn ids(&self, slot: Slot) -> &[u32] {
        &self.ids[slot][..self.len]
    }

    pub(crate) fn form(&self, slot: Slot) -> Form {
        if self.slots.first() == Some(&slot) { self.form } else { Form::Scattered }
    }

    /// Starts a chunk of `len` rows and no slots.
    pub(crate) fn reset(&mut self, len: usize) {
        self.len = len;
        self.slots.clear();
        self.form = Form::Scattered;
    }

    /// Adds a slot, whose ids the caller must write.
    pub(crate) fn add_slot(&mut self, slot: Slot) -> &mut [u32] {
        if self.ids.len() <= slot {
            self.ids.resize_with(slot + 1, Vec::new);
        }
        self.slots.push(slot);
        sized(&mut self.ids[slot], self.len)
    }

    pub(crate) fn remove_slot(&mut self, slot: Slot) {
        self.slots.retain(|other| *other != slot);
    }

    /// Adds a slot whose ids count up from `first`.
    pub(crate) fn add_range(&mut self, slot: Slot, first: usize) {
        let ids = self.add_slot(slot);
        widest(
            #[inline(always)]
            || {
                for (offset, id) in ids.iter_mut().enumerate() {
                    *id = (first as u32).wrapping_add(offset as u32);
                }
            },
        );
    }

    pub(crate) fn set_range(&mut self, slot: Slot, ids: Range<usize>) {
        self.reset(ids.len());
        self.add_range(slot, ids.start);
        self.form = Form::Consecutive(ids.start);
    }

    pub(crate) fn set_bounds(&mut self, slot: Slot, zone: usize) {
        self.set_range(slot, 0..2);
        self.form = Form::Bounds(zone);
    }

    pub(crate) fn set_codes(&mut self, slot: Slot, codes: Range<usize>) {
        self.set_range(slot, codes);
        self.form = Form::Codes;
    }

    /// Keeps the rows at these ascending positions.
    pub(crate) fn retain(&mut self, positions: &[u32]) {
        if positions.len() == self.len {
            return;
        }
        for &slot in &self.slots {
            keep_positions(&mut self.ids[slot], positions, std::mem::take(&mut self.form));
        }
        self.len = positions.len();
    }

    /// Adds the rows of a chunk that has the same slots, unless this one is empty.
    pub(crate) fn append(&mut self, other: &Chunk) {
        if self.len == 0 {
            self.reset(0);
            other.slots.iter().for_each(|&slot| _ = self.add_slot(slot));
            (self.morsel, self.worker) = (other.morsel, other.worker);
        }
        debug_assert!(
            self.slots.len() == other.slots.len() && self.slots.iter().all(|slot| other.slots.contains(slot))
        );
        for &slot in &self.slots {
            sized(&mut self.ids[slot], self.len + other.len)[self.len..].copy_from_slice(other.ids(slot));
        }
        self.len += other.len;
    }

    /// Becomes these rows of `other`.
    pub(crate) fn copy_from(&mut self, other: &Chunk, positions: Range<usize>) {
        self.reset(positions.len());
        (self.morsel, self.worker) = (other.morsel, other.worker);
        other.slots.iter().for_each(|&slot| self.add_slot(slot).copy_from_slice(&other.ids(slot)[positions.clone()]));
    }

    /// Becomes these slots of the rows of `other` at these positions.
    pub(crate) fn gather_from(&mut self, other: &Chunk, slots: &[Slot], positions: &[u32]) {
        self.reset(positions.len());
        (self.morsel, self.worker) = (other.morsel, other.worker);
        for &slot in slots {
            gather(other.ids(slot), positions, self.add_slot(slot));
        }
    }
}

/// A loop that `query!` emits. It reads columns of the chunk, and writes something for each row.
pub type Kernel<'a, Out> = &'a (dyn Fn(&Chunk, &mut Scratch, &mut Out) -> Result<()> + Sync + 'a);

/// A worker's buffers, which each kernel borrows in turn.
#[derive(Default)]
pub struct Scratch(Vec<Buffer>);

/// Room for one decoded column of a chunk.
#[derive(Default)]
pub struct Buffer {
    pub(crate) words: Vec<i64>,
    pub(crate) present: Vec<bool>,
    #[cfg(feature = "arrow")]
    pub(crate) positions: Vec<u32>,
}

impl Scratch {
    /// One buffer for each column that a kernel reads.
    #[inline]
    pub fn buffers<const N: usize>(&mut self) -> &mut [Buffer; N] {
        self.at_least(N).first_chunk_mut().expect("there are at least N buffers")
    }

    fn at_least(&mut self, count: usize) -> &mut [Buffer] {
        if self.0.len() < count {
            self.0.resize_with(count, Buffer::default);
        }
        &mut self.0
    }
}
