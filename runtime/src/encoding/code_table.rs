//! The results of an expression for each code of its only column.

use std::any::Any;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use super::codes::{Codes, Indexes, TableCodes};
use crate::base::error::Result;
use crate::base::locks::lock;
use crate::chunk::{Chunk, Slot};

/// A batch's dictionary gets a table if it has this many rows per entry.
const ROWS_PER_ENTRY: usize = 8;

/// A table over a column's codes, made once enough rows have gone by to pay for it.
pub(crate) struct CodeTable<'a, T> {
    codes: Option<Codes<'a>>,
    rows_seen: AtomicUsize,
    table: OnceLock<Result<T>>,
}

/// A table over the codes of one batch.
pub(crate) struct BatchTable<T> {
    pub indexes: Arc<Indexes>,
    pub slot: Slot,
    pub table: Arc<T>,
}

impl<'a, T: Any + Send + Sync> CodeTable<'a, T> {
    pub fn new(codes: Option<Codes<'a>>) -> Self {
        Self { codes, rows_seen: AtomicUsize::new(0), table: OnceLock::new() }
    }

    pub fn codes(&self) -> Option<TableCodes<'a>> {
        if let Some(Codes::Table(codes)) = self.codes { Some(codes) } else { None }
    }

    /// The table, if it has been made.
    pub fn get(&self) -> Option<(TableCodes<'a>, &T)> {
        self.codes().zip(self.table.get()?.as_ref().ok())
    }

    /// The table, if it is worth having now that this many more rows need the expression.
    pub fn once_it_pays(
        &self,
        rows: usize,
        make: impl FnOnce(TableCodes<'a>) -> Result<T>,
    ) -> Result<Option<(TableCodes<'a>, &T)>> {
        let Some(codes) = self.codes() else { return Ok(None) };
        if self.table.get().is_none() && self.rows_seen.fetch_add(rows, Relaxed) + rows < codes.count() {
            return Ok(None);
        }
        let table = self.table.get_or_init(|| make(codes)).as_ref().map_err(Clone::clone)?;
        Ok(Some((codes, table)))
    }

    /// The table for the chunk's batch, if that has a small dictionary. `make` gets its size and its slot.
    pub fn for_batch(
        &self,
        chunk: &Chunk,
        make: impl FnOnce(usize, Slot) -> Result<T>,
    ) -> Result<Option<BatchTable<T>>> {
        let Some(Codes::Batches(column, slot)) = self.codes else { return Ok(None) };
        let is_small = |indexes: &Arc<Indexes>| indexes.entries <= indexes.of_rows.len() / ROWS_PER_ENTRY;
        let Some(indexes) = column.indexes(chunk).filter(is_small) else { return Ok(None) };
        let (mut tables, address) = (lock(&indexes.tables), std::ptr::from_ref(self).addr());
        let table = match tables.iter().find(|(memo, _)| *memo == address) {
            Some((_, table)) => Arc::clone(table),
            None => Arc::clone(&tables.push_mut((address, Arc::new(make(indexes.entries, slot)?))).1),
        };
        drop(tables);
        Ok(table.downcast().ok().map(|table| BatchTable { indexes, slot, table }))
    }
}
