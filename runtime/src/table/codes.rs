//! A column with few possible values, seen as codes.
//!
//! Code `c` stands for the column's minimum plus `c`, or for that entry of its dictionary, and the
//! last code for a missing value. An expression that names only this column and cannot fail is run
//! once over a chunk of [`Form::Codes`](crate::chunk::Form), and after that it is a table lookup.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use super::integers::{Integers, Offsets, for_rows, widen, with_offsets};
use crate::chunk::{Chunk, Form, Slot};
use crate::error::Result;
use crate::key::distinct::Strings;
use crate::key::words::{Mark, WordsMut};

/// Beyond this, a table over an integer's codes no longer fits the cache.
pub(super) const MAX_INTEGER_CODES: u64 = 1 << 16;

const CODES_PER_CHUNK: usize = 1 << 10;

/// The codes of one column of one source.
#[derive(Clone, Copy)]
pub struct Codes<'a> {
    pub(super) column: &'a Integers,
    pub(super) slot: Slot,
    /// Of text: what the values index, if no text is there twice.
    pub(super) dictionary: Option<&'a Arc<Strings>>,
}

impl Codes<'_> {
    pub(crate) fn dictionary(&self) -> Option<&Arc<Strings>> {
        self.dictionary
    }

    /// Makes each row's word its index in the dictionary.
    pub(crate) fn write(&self, chunk: &Chunk, mut out: WordsMut<'_>) {
        let Integers { offsets, base, present, .. } = self.column;
        with_offsets!(offsets, offsets => for_rows(offsets, chunk, self.slot, out.words, |offset, word| {
            *word = base.wrapping_add_unsigned(widen(offset));
        }));
        if self.has_missing() {
            for (position, &id) in chunk.ids(self.slot).iter().enumerate() {
                if !present[id as usize] {
                    out.set(position, Err(Mark::Missing));
                }
            }
        }
    }
    pub(crate) fn count(&self) -> usize {
        self.column.span() as usize + usize::from(self.has_missing())
    }

    pub(crate) fn has_missing(&self) -> bool {
        !self.column.present.is_empty()
    }

    pub(crate) fn are_consecutive(&self, chunk: &Chunk) -> bool {
        matches!(chunk.form(self.slot), Form::Consecutive(_))
    }

    /// Calls `each` with chunks that hold every code once, in order.
    pub(crate) fn for_each_chunk(&self, mut each: impl FnMut(&Chunk) -> Result<()>) -> Result<()> {
        let mut chunk = Chunk::default();
        (0..self.count()).step_by(CODES_PER_CHUNK).try_for_each(|start| {
            chunk.set_codes(self.slot, start..self.count().min(start + CODES_PER_CHUNK));
            each(&chunk)
        })
    }

    /// Sets each output to the table's entry for that row's code.
    pub(crate) fn look_up<T: Copy>(&self, chunk: &Chunk, table: &[T], out: &mut [T]) {
        let Some(&last) = table.last() else { return };
        let least = self.column.min.wrapping_sub(self.column.base) as u64;
        with_offsets!(&self.column.offsets, offsets => for_rows(offsets, chunk, self.slot, out, |offset, out| {
            *out = table[(widen(offset).wrapping_sub(least) as usize).min(table.len() - 1)];
        }));
        if self.has_missing() {
            for_rows(&self.column.present, chunk, self.slot, out, |present, out| {
                *out = if present { *out } else { last }
            });
        }
    }

    /// Clears the mask for the rows that are missing, or whose code is not in `codes`.
    pub(crate) fn mask_range(&self, chunk: &Chunk, codes: &RangeInclusive<usize>, mask: &mut [bool]) {
        let first = (self.column.min.wrapping_sub(self.column.base) as u64).wrapping_add(*codes.start() as u64);
        let width = codes.end() - codes.start();
        // Comparing at the stored width puts up to sixteen rows in one SSE2 instruction.
        with_offsets!(&self.column.offsets, offsets => for_rows(offsets, chunk, self.slot, mask, |offset, passes| {
            *passes &= offset.wrapping_sub(first as _) <= width as _;
        }));
        if self.has_missing() {
            for_rows(&self.column.present, chunk, self.slot, mask, |present, passes| *passes &= present);
        }
    }
}

/// A table over a column's codes, made once enough rows have gone by to pay for it.
pub(crate) struct Memo<'a, T> {
    codes: Option<Codes<'a>>,
    rows_seen: AtomicUsize,
    table: OnceLock<Result<T>>,
}

impl<'a, T> Memo<'a, T> {
    pub fn new(codes: Option<Codes<'a>>) -> Self {
        Self { codes, rows_seen: AtomicUsize::new(0), table: OnceLock::new() }
    }

    pub fn codes(&self) -> Option<Codes<'a>> {
        self.codes
    }

    /// The table, if it has been made.
    pub fn get(&self) -> Option<(Codes<'a>, &T)> {
        self.codes.zip(self.table.get()?.as_ref().ok())
    }

    /// The table, if it is worth having now that this many more rows need the expression.
    pub fn earn(&self, rows: usize, make: impl FnOnce(Codes<'a>) -> Result<T>) -> Result<Option<(Codes<'a>, &T)>> {
        let Some(codes) = self.codes else { return Ok(None) };
        if self.table.get().is_none() && self.rows_seen.fetch_add(rows, Relaxed) + rows < codes.count() {
            return Ok(None);
        }
        let table = self.table.get_or_init(|| make(codes)).as_ref().map_err(Clone::clone)?;
        Ok(Some((codes, table)))
    }
}
