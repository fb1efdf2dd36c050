//! Rust values that live for one batch: the rows of a stream, unnested items, and memoized values.
//!
//! While their pipeline runs, a row id points into the batch of the chunk's worker. A breaker that
//! holds ids has those rows moved to a store before the batch is dropped, and gets new ids. Later
//! pipelines find all ids in the store. Kernels cannot tell the difference.

use std::sync::{Arc, Mutex};

use super::batches::WorkerBatches;
use super::slice::RowReader;
use crate::base::error::Result;
use crate::base::locks::{lock, take};
use crate::chunk::{Buffer, Chunk, Slot, check_rows};
use crate::encoding::codes::Codes;
use crate::memory::Charge;
use crate::run::context::Context;
use crate::vector::charged::ChargedVec;

/// See the `source` module.
pub struct TransientRows<T> {
    pub(crate) slot: Slot,
    batches: WorkerBatches<Vec<T>>,
    store: Mutex<KeptRows<T>>,
}

struct KeptRows<T> {
    rows: ChargedVec<T>,
    /// The ids of released rows, which later rows overwrite.
    free: Vec<u32>,
    /// What the rows own.
    heap: Charge,
}

impl<T> Default for KeptRows<T> {
    fn default() -> Self {
        Self { rows: ChargedVec::new(), free: Vec::new(), heap: Charge::NONE }
    }
}

impl<T> TransientRows<T> {
    pub fn new(slot: Slot) -> Self {
        Self { slot, batches: WorkerBatches::default(), store: Mutex::default() }
    }

    #[inline(always)]
    pub fn field<F: ?Sized, A: Fn(&T) -> &F + Copy>(&self, access: A) -> TransientField<'_, T, A> {
        TransientField { rows: self, access }
    }

    pub fn whole(&self) -> TransientField<'_, T, impl Fn(&T) -> &T + Copy + use<T>> {
        self.field(|row| row)
    }

    /// Returns the worker's earlier batch.
    pub(crate) fn replace(&self, worker: usize, batch: Vec<T>) -> Vec<T> {
        self.batches.replace(worker, batch)
    }

    /// The rows that the worker's ids point into. Only a later pipeline reads without a batch in hand.
    pub(crate) fn of(&self, worker: usize) -> Arc<Vec<T>> {
        self.batches.get(worker).filter(|batch| !batch.is_empty()).unwrap_or_else(|| self.close())
    }

    /// Whether ids point into the store, which all workers read.
    pub(crate) fn is_closed(&self) -> bool {
        self.batches.is_closed()
    }

    pub(crate) fn close(&self) -> Arc<Vec<T>> {
        self.batches.close(|| {
            let KeptRows { rows, heap, .. } = take(&self.store);
            heap.keep();
            rows.into_vec()
        })
    }

    /// See [`Transient::keep`](crate::pipeline::Transient::keep). `heap` gives the bytes that a row owns.
    pub(crate) fn keep(&self, worker: usize, ids: &mut [u32], heap: fn(&T) -> usize, context: &Context) -> Result<()> {
        let mut batch = self.replace(worker, Vec::new());
        let mut wanted = vec![false; batch.len()];
        ids.iter().for_each(|&id| wanted[id as usize] = true);
        let mut flags = wanted.iter();
        batch.retain(|_| flags.next() == Some(&true));

        let (mut new_ids, meter) = (vec![0; wanted.len()], context.meter());
        let mut store = lock(&self.store);
        check_rows(store.rows.len() + batch.len(), "a breaker")?;
        let more = batch.len().saturating_sub(store.free.len());
        store.rows.reserve(more, context)?;
        if meter.is_some() {
            let overwritten = store.free.iter().rev().take(batch.len()).map(|&id| heap(&store.rows[id as usize]));
            let bytes = store.heap.bytes() + batch.iter().map(heap).sum::<usize>() - overwritten.sum::<usize>();
            store.heap.set(bytes, meter)?;
        }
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

    pub(crate) fn release(&self, ids: &[u32]) {
        lock(&self.store).free.extend(ids);
    }
}

pub struct TransientField<'a, T, A> {
    rows: &'a TransientRows<T>,
    access: A,
}

impl<'a, T, A: Copy> TransientField<'a, T, A> {
    #[inline(always)]
    pub fn codes(&self, _of_integers: bool) -> Option<Codes<'a>> {
        None
    }

    #[inline(always)]
    pub fn read<'c>(&self, chunk: &'c Chunk, _: &mut Buffer) -> RowReader<'c, Arc<Vec<T>>, A> {
        RowReader::new(self.rows.of(chunk.worker), chunk, self.rows.slot, self.access)
    }
}
