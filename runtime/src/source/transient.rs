//! Rust values that live for one batch: the rows of a stream, unnested items, and memoized values.
//!
//! While their pipeline runs, a row id points into the batch of the chunk's worker. A breaker that
//! holds ids has those rows moved to a store before the batch is dropped, and gets new ids. Later
//! pipelines find all ids in the store. Kernels cannot tell the difference.

use std::sync::{Arc, Mutex};

use super::batches::WorkerBatches;
use super::slice::RowReader;
use crate::base::error::{Error, Result};
use crate::base::locks::{exclusively, lock, take};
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

    pub(crate) fn free(&self) {
        self.close();
        self.batches.free();
    }

    /// See [`Transient::keep`](crate::pipeline::Transient::keep). `heap` gives the bytes that a row owns.
    pub(crate) fn keep(
        &self,
        worker: usize,
        ids: &mut [u32],
        heap: impl Fn(&T) -> usize,
        context: &Context,
    ) -> Result<()> {
        let mut batch = self.replace(worker, Vec::new());
        let mut wanted = vec![false; batch.len()];
        ids.iter().for_each(|&id| wanted[id as usize] = true);
        let mut flags = wanted.iter();
        batch.retain(|_| flags.next() == Some(&true));

        let (rows, meter) = (batch.len(), context.meter());
        let added: usize = meter.map_or(0, |_| batch.iter().map(&heap).sum());

        // Under the lock, the rows only move: those that overwrite released ones singly, and the others in one copy.
        let (first, reused, _overwritten) = exclusively(&self.store, |store| {
            let (first, free) = (store.rows.len(), store.free.len());
            check_rows(first + rows, "a breaker")?;
            store.rows.reserve(rows.saturating_sub(free), context)?;
            let reused = store.free.split_off(free.saturating_sub(rows));
            if meter.is_some() {
                let bytes = store.heap.bytes() + added;
                let overwritten: usize = reused.iter().map(|&id| heap(&store.rows[id as usize])).sum();
                store.heap.set(bytes.saturating_sub(overwritten), meter)?;
            }
            let appended = rows - reused.len();
            reused
                .iter()
                .zip(&mut batch[appended..])
                .for_each(|(&id, row)| std::mem::swap(&mut store.rows[id as usize], row));
            let overwritten = batch.split_off(appended);
            store.rows.reserve(appended, context)?.append(&mut batch);
            Ok::<_, Error>((first, reused, overwritten))
        })?;

        let (mut new_ids, lasting) = (vec![0; wanted.len()], (first as u32..).take(rows - reused.len()).chain(reused));
        (0..wanted.len()).filter(|&id| wanted[id]).zip(lasting).for_each(|(old, new)| new_ids[old] = new);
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
