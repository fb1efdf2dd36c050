//! The results of an expression for each code of its only column.

use std::any::Any;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use super::codes::{BatchCodes, Codes, Indexes, TableCodes};
use crate::base::error::Result;
use crate::base::locks::lock;
use crate::chunk::{Chunk, Form, Slot};

/// A batch's dictionary gets a table if this many rows per entry are likely to be looked up.
const ROWS_PER_ENTRY: f64 = 4.0;

/// A row of a plain scan counts this many times, if its table has that many rows per code. More are likely to follow.
const SCANNED_WEIGHT: usize = 8;

/// The codes that a worker evaluates at a time.
const PART_CODES: usize = 1 << 12;

/// A table over a column's codes, made once enough rows have gone by to pay for it. Each worker that needs it makes
/// some of its parts, which are `P`s.
pub(crate) struct CodeTable<'a, T, P> {
    codes: Option<Codes<'a>>,
    rows_seen: AtomicUsize,
    parts: OnceLock<Vec<Mutex<Option<P>>>>,
    next_part: AtomicUsize,
    table: OnceLock<Result<T>>,
}

/// A table over the codes of one batch.
pub(crate) struct BatchTable<T> {
    pub indexes: Arc<Indexes>,
    pub slot: Slot,
    pub table: Arc<T>,
}

impl<'a, T: Any + Send + Sync, P> CodeTable<'a, T, P> {
    pub fn new(codes: Option<Codes<'a>>) -> Self {
        let (rows_seen, parts, next_part, table) = Default::default();
        Self { codes, rows_seen, parts, next_part, table }
    }

    pub fn codes(&self) -> Option<TableCodes<'a>> {
        if let Some(Codes::Table(codes)) = self.codes { Some(codes) } else { None }
    }

    /// The table, if it has been made.
    pub fn get(&self) -> Option<(TableCodes<'a>, &T)> {
        self.codes().zip(self.table.get()?.as_ref().ok())
    }

    /// The table, if it is worth having now that the chunk's rows need the expression.
    pub fn once_it_pays(
        &self,
        chunk: &Chunk,
        mut make_part: impl FnMut(Range<usize>, Slot) -> Result<P>,
        join: impl FnOnce(TableCodes<'a>, Vec<P>) -> T,
    ) -> Result<Option<(TableCodes<'a>, &T)>> {
        let Some(codes) = self.codes() else { return Ok(None) };
        let count = codes.count();
        let mut make = |part: usize| make_part(part * PART_CODES..count.min((part + 1) * PART_CODES), codes.slot);
        if self.table.get().is_none() {
            let is_scanned = codes.are_consecutive(chunk) && codes.column.len() / SCANNED_WEIGHT >= count;
            let rows = chunk.len() * if is_scanned { SCANNED_WEIGHT } else { 1 };
            if self.rows_seen.fetch_add(rows, Relaxed) + rows < count {
                return Ok(None);
            }
            let parts = self.parts.get_or_init(|| (0..count.div_ceil(PART_CODES)).map(|_| Mutex::default()).collect());
            while let Some((number, part)) = parts.iter().enumerate().nth(self.next_part.fetch_add(1, Relaxed)) {
                let mut part = lock(part);
                *part = Some(make(number)?);
            }
        }
        let table = self.table.get_or_init(|| {
            let parts = self.parts.get().into_iter().flatten().enumerate();
            // A part is absent if its worker has failed, or has yet to begin it.
            let parts = parts.map(|(number, part)| lock(part).take().map_or_else(|| make(number), Ok));
            parts.collect::<Result<_>>().map(|parts| join(codes, parts))
        });
        Ok(Some((codes, table.as_ref().map_err(Clone::clone)?)))
    }

    /// The table for the chunk's batch, if that has a small dictionary. `make` gets its size and its slot.
    pub fn for_batch(
        &self,
        chunk: &Chunk,
        make: impl FnOnce(usize, Slot) -> Result<T>,
    ) -> Result<Option<BatchTable<T>>> {
        let Some(Codes::Batches(column, slot)) = self.codes else { return Ok(None) };
        BatchTable::of(column, slot, std::ptr::from_ref(self).addr(), chunk, make)
    }

    /// The codes of a file's column, if the expression names only that.
    pub fn batch_codes(&self) -> Option<(&'a dyn BatchCodes, Slot)> {
        let (Codes::Batches(column, slot) | Codes::BatchKeys(column, slot)) = self.codes? else { return None };
        Some((column, slot))
    }

    /// Whether that expression is just a column of integers.
    pub fn is_batch_key(&self) -> bool {
        matches!(self.codes, Some(Codes::BatchKeys(..)))
    }
}

impl<T: Any + Send + Sync> BatchTable<T> {
    /// As [`CodeTable::for_batch`]. `owner` is an address that tells this table from the others of the batch.
    pub fn of(
        column: &dyn BatchCodes,
        slot: Slot,
        owner: usize,
        chunk: &Chunk,
        make: impl FnOnce(usize, Slot) -> Result<T>,
    ) -> Result<Option<Self>> {
        let (ids @ &[first, .., last], Form::Scattered | Form::Consecutive(_)) = (chunk.ids(slot), chunk.form(slot))
        else {
            return Ok(None);
        };
        let Some(indexes) = column.indexes(chunk) else { return Ok(None) };
        let mut tables = lock(&indexes.tables);
        // Earlier conditions are taken to leave as much of the batch as of this chunk.
        let share = (ids.len() as f64 / (f64::from(first.abs_diff(last)) + 1.0)).min(1.0);
        let table = match tables.iter().find(|(memo, _)| *memo == owner) {
            Some((_, table)) => Arc::clone(table),
            None if indexes.entries as f64 * ROWS_PER_ENTRY > indexes.rows as f64 * share => return Ok(None),
            None => Arc::clone(&tables.push_mut((owner, Arc::new(make(indexes.entries, slot)?))).1),
        };
        drop(tables);
        Ok(table.downcast().ok().map(|table| BatchTable { indexes, slot, table }))
    }
}
