//! A column with few possible values, seen as codes.
//!
//! Code `c` stands for the column's minimum plus `c`, or for that entry of its dictionary, and the
//! last code for a missing value. An expression that names only this column and cannot fail is run
//! once over a chunk of [`Form::Codes`](crate::chunk::Form), and after that it is a table lookup.

use std::any::Any;
use std::ops::{Range, RangeInclusive};
use std::sync::{Arc, Mutex};

use super::integers::{Integers, Offsets, Rows, widen, with_offsets};
use crate::base::error::Result;
use crate::base::simd::widest;
use crate::chunk::{Chunk, Form, Slot};

/// Beyond this, a table over an integer's codes no longer fits the cache.
pub(crate) const MAX_INTEGER_CODES: u64 = 1 << 16;

const CODES_PER_CHUNK: usize = 1 << 10;

/// The codes of one column of one source.
#[derive(Clone, Copy)]
pub enum Codes<'a> {
    /// They hold for all of a table.
    Table(TableCodes<'a>),
    /// Each batch of a file may have a dictionary of its own.
    Batches(&'a dyn BatchCodes, Slot),
    /// Integers of a file that are their own key. Only a filter of keys gains by their dictionaries and bounds.
    BatchKeys(&'a dyn BatchCodes, Slot),
    /// Integers of a table that are their own key, and so need no table. Their zones are in the order of their values.
    Keys(TableCodes<'a>),
}

#[derive(Clone, Copy)]
pub struct TableCodes<'a> {
    pub(crate) column: &'a Integers,
    pub(crate) slot: Slot,
}

impl TableCodes<'_> {
    pub(crate) fn count(&self) -> usize {
        self.column.span() as usize + usize::from(self.has_missing())
    }

    pub(crate) fn has_missing(&self) -> bool {
        self.column.has_missing()
    }

    pub(crate) fn are_consecutive(&self, chunk: &Chunk) -> bool {
        matches!(chunk.form(self.slot), Form::Consecutive(_))
    }

    /// Sets each output to the table's entry for that row's code.
    pub(crate) fn look_up<T: Copy>(&self, chunk: &Chunk, table: &[T], out: &mut [T]) {
        let Some(&last) = table.last() else { return };
        self.column.for_parts(chunk, self.slot, out, |part, rows, out| {
            let least = self.column.min.wrapping_sub(part.base) as u64;
            with_offsets!(&part.offsets, offsets => rows.for_each(offsets, out, move |offset, out| {
                *out = table[(widen(offset).wrapping_sub(least) as usize).min(table.len() - 1)];
            }));
        });
        self.column.for_flags(chunk, self.slot, out, |present, out| *out = if present { *out } else { last });
    }

    /// Sets the mask to whether each row is present and its word passes the test.
    #[inline(always)]
    pub(crate) fn mask_words(&self, chunk: &Chunk, mask: &mut [bool], test: impl Fn(i64) -> bool + Copy) {
        self.column.for_parts(chunk, self.slot, mask, |part, rows, mask| {
            let base = part.base;
            with_offsets!(&part.offsets, offsets => rows.for_each(offsets, mask, move |offset, passes| {
                *passes = test(base.wrapping_add_unsigned(widen(offset)));
            }));
        });
        self.mask_missing(chunk, mask);
    }

    /// Clears the mask for the rows that are missing, or whose code is not in `codes`.
    pub(crate) fn mask_range(&self, chunk: &Chunk, codes: &RangeInclusive<usize>, mask: &mut [bool]) {
        let [least, greatest] = [codes.start(), codes.end()].map(|&code| self.column.min.wrapping_add(code as i64));
        self.column.for_parts(chunk, self.slot, mask, |part, rows, mask| {
            let (least, greatest) = (least.max(part.min), greatest.min(part.max));
            if least > greatest {
                return mask.fill(false);
            }
            let (first, width) = (least.abs_diff(part.base), greatest.abs_diff(least));
            // Comparing at the stored width puts up to 64 rows in one instruction.
            with_offsets!(&part.offsets, offsets => rows.for_each(offsets, mask, move |offset, passes| {
                *passes &= offset.wrapping_sub(first as _) <= width as _;
            }));
        });
        self.mask_missing(chunk, mask);
    }

    fn mask_missing(&self, chunk: &Chunk, mask: &mut [bool]) {
        self.column.for_flags(chunk, self.slot, mask, |present, passes| *passes &= present);
    }
}

/// Calls `each` with chunks that hold each of these codes once, in order.
pub(crate) fn for_each_code(
    codes: Range<usize>,
    slot: Slot,
    worker: usize,
    mut each: impl FnMut(&Chunk) -> Result<()>,
) -> Result<()> {
    let mut chunk = Chunk::for_worker(worker);
    codes.clone().step_by(CODES_PER_CHUNK).try_for_each(|start| {
        chunk.set_codes(slot, start..codes.end.min(start + CODES_PER_CHUNK));
        each(&chunk)
    })
}

pub trait BatchCodes: Sync {
    /// Those of the batch that the chunk's rows are in.
    fn indexes(&self, chunk: &Chunk) -> Option<Arc<Indexes>>;

    /// Whether that batch gives its least and its greatest value to a chunk of [`Form::Bounds`].
    fn has_bounds(&self, chunk: &Chunk) -> bool;
}

/// Writes the codes of these rows, which may be said to be consecutive.
type Unpack = Box<dyn Fn(&[u32], bool, &mut [u32]) + Send + Sync>;

/// The codes of one column of one batch.
pub struct Indexes {
    pub(crate) entries: usize,
    pub(crate) rows: usize,
    /// Empty if they are unpacked on demand.
    pub(crate) of_rows: Vec<u32>,
    unpack: Option<Unpack>,
    /// The tables over them, each with the address of its memo.
    pub(super) tables: Mutex<Vec<(usize, Arc<dyn Any + Send + Sync>)>>,
}

impl Indexes {
    #[cfg(feature = "arrow")]
    pub(crate) fn new(entries: usize, of_rows: Vec<u32>) -> Self {
        Self { entries, rows: of_rows.len(), of_rows, unpack: None, tables: Mutex::default() }
    }

    #[cfg(feature = "arrow")]
    pub(crate) fn packed(entries: usize, rows: usize, unpack: Unpack) -> Self {
        Self { entries, rows, of_rows: Vec::new(), unpack: Some(unpack), tables: Mutex::default() }
    }

    /// Sets each output to the table's entry for that row's code.
    pub(crate) fn look_up<T: Copy>(&self, chunk: &Chunk, slot: Slot, table: &[T], out: &mut [T]) {
        let Some(last) = table.len().checked_sub(1) else { return };
        self.map(chunk, slot, out, move |code| table[last.min(code as usize)]);
    }

    /// Sets each output to what that row's code gives.
    #[inline]
    pub(crate) fn map<T>(&self, chunk: &Chunk, slot: Slot, out: &mut [T], each: impl Fn(u32) -> T + Copy) {
        let Some(unpack) = &self.unpack else {
            return Rows::of(chunk, slot).for_each(&self.of_rows, out, move |code, out| *out = each(code));
        };
        let (mut codes, are_consecutive) = ([0; CODES_PER_CHUNK], matches!(chunk.form(slot), Form::Consecutive(_)));
        for (ids, out) in chunk.ids(slot).chunks(CODES_PER_CHUNK).zip(out.chunks_mut(CODES_PER_CHUNK)) {
            let codes = &mut codes[..ids.len()];
            unpack(ids, are_consecutive, codes);
            widest(
                #[inline(always)]
                move || map_codes(codes, out, each),
            );
        }
    }
}

/// As arguments, the two slices are known not to overlap.
#[inline(always)]
fn map_codes<T>(codes: &[u32], out: &mut [T], each: impl Fn(u32) -> T) {
    out.iter_mut().zip(codes).for_each(|(out, &code)| *out = each(code));
}
