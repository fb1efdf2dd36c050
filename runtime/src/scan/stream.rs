//! A [`Source`], whose batches are dropped after their morsel.
//!
//! While it is scanned, a row id points into the batch of the chunk's worker. A breaker that
//! holds ids has those rows moved to a store at the end of the morsel, and gets new ids. Once the
//! scan is closed, all ids point into the store. Kernels cannot tell the difference.

use std::sync::{Arc, Mutex};

use super::Unpruned;
use super::batches::{SharedCursor, WorkerBatches};
use super::slice::RowReader;
use crate::chunk::{Buffer, Chunk, Slot, check_rows};
use crate::context::Context;
use crate::driver::pipeline::{Scan, Streamed};
use crate::error::Result;
use crate::locks::{lock, take};
use crate::memory::Held;
use crate::source::Source;
use crate::table::codes::Codes;

/// See [`crate::scan`].
pub struct StreamRelation<'a, S: Source> {
    source: &'a S,
    cursor: SharedCursor<S::Cursor>,
    batches: Batches<S::Row>,
}

pub struct Batches<T> {
    slot: Slot,
    rows: WorkerBatches<Vec<T>>,
    store: Mutex<Store<T>>,
}

struct Store<T> {
    rows: Held<T>,
    /// The ids of released rows, which later rows overwrite.
    free: Vec<u32>,
}

impl<T> Default for Store<T> {
    fn default() -> Self {
        Self { rows: Held::new(), free: Vec::new() }
    }
}

impl<'a, S: Source> StreamRelation<'a, S> {
    pub(crate) fn new(source: &'a S, slot: Slot) -> Self {
        let batches = Batches { slot, rows: WorkerBatches::default(), store: Mutex::default() };
        Self { source, cursor: SharedCursor::new(), batches }
    }

    pub fn pruned(&self) -> Unpruned<'_> {
        Unpruned(Scan::Streamed(self))
    }

    #[inline(always)]
    pub fn field<F: ?Sized, A: Fn(&S::Row) -> &F + Copy>(&self, access: A) -> StreamField<'_, S::Row, A> {
        StreamField { batches: &self.batches, access }
    }

    pub fn whole(&self) -> StreamField<'_, S::Row, impl Fn(&S::Row) -> &S::Row + Copy + use<S>> {
        self.field(|row| row)
    }
}

impl<S: Source> Streamed for StreamRelation<'_, S> {
    fn slot(&self) -> Slot {
        self.batches.slot
    }

    fn max_rows(&self) -> Option<usize> {
        self.source.max_rows()
    }

    fn open(&self, context: &Context) -> Result<()> {
        self.source.open(context).map(|cursor| self.cursor.open(cursor))
    }

    fn next(&self, worker: usize, context: &Context) -> Result<Option<(usize, usize)>> {
        self.batches.rows.replace(worker, Vec::new());
        let Some((number, morsel)) = self.cursor.claim(|cursor| self.source.claim(cursor, context))? else {
            return Ok(None);
        };
        let rows = self.source.read(morsel, context)?;
        let len = rows.len();
        check_rows(len, "a morsel")?;
        self.batches.rows.replace(worker, rows);
        Ok(Some((number, len)))
    }

    fn keep(&self, worker: usize, ids: &mut [u32], context: &Context) -> Result<()> {
        let mut batch = self.batches.rows.replace(worker, Vec::new());
        let mut wanted = vec![false; batch.len()];
        ids.iter().for_each(|&id| wanted[id as usize] = true);
        let mut flags = wanted.iter();
        batch.retain(|_| flags.next() == Some(&true));

        let mut new_ids = vec![0; wanted.len()];
        let mut store = lock(&self.batches.store);
        check_rows(store.rows.len() + batch.len(), "a breaker")?;
        let more = batch.len().saturating_sub(store.free.len());
        store.rows.reserve(more, context)?;
        for (row, old_id) in batch.into_iter().zip((0..wanted.len()).filter(|&id| wanted[id])) {
            new_ids[old_id] = if let Some(id) = store.free.pop() {
                store.rows[id as usize] = row;
                id
            } else {
                store.rows.push(row, context)?;
                store.rows.len() as u32 - 1
            };
        }
        drop(store);
        ids.iter_mut().for_each(|id| *id = new_ids[*id as usize]);
        Ok(())
    }

    fn release(&self, ids: &[u32]) {
        lock(&self.batches.store).free.extend(ids);
    }

    fn close(&self) {
        self.cursor.close();
        self.batches.rows.close(take(&self.batches.store).rows.into_vec());
    }
}

pub struct StreamField<'a, T, A> {
    batches: &'a Batches<T>,
    access: A,
}

impl<'a, T, A: Copy> StreamField<'a, T, A> {
    #[inline(always)]
    pub fn codes(&self, _of_integers: bool) -> Option<Codes<'a>> {
        None
    }

    #[inline(always)]
    pub fn read<'c>(&self, chunk: &'c Chunk, _: &mut Buffer) -> RowReader<'c, Arc<Vec<T>>, A> {
        RowReader::new(self.batches.rows.of(chunk.worker), chunk, self.batches.slot, self.access)
    }
}
