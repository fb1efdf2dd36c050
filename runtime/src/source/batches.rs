//! What every streamed source shares: a cursor that workers take turns at, and the batch that each worker has in hand.

use std::sync::{Arc, Mutex, OnceLock};

use crate::base::error::Result;
use crate::base::freeable::Freeable;
use crate::base::locks::{exclusively, lock, take};

/// With the number of the next morsel; `None` outside the scan.
pub(crate) struct SharedCursor<C>(Mutex<Option<(C, usize)>>);

impl<C> SharedCursor<C> {
    pub fn new() -> Self {
        Self(Mutex::new(None))
    }

    pub fn open(&self, cursor: C) {
        *lock(&self.0) = Some((cursor, 0));
    }

    /// The next morsel, after its number.
    pub fn claim<M>(&self, claim: impl FnOnce(&mut C) -> Result<Option<M>>) -> Result<Option<(usize, M)>> {
        // The cursor is put back only after a morsel, so an error or a panic ends the scan too.
        exclusively(&self.0, |held| {
            let Some((mut cursor, number)) = held.take() else { return Ok(None) };
            let Some(morsel) = claim(&mut cursor)? else { return Ok(None) };
            *held = Some((cursor, number + 1));
            Ok(Some((number, morsel)))
        })
    }

    #[cfg(feature = "arrow")]
    pub fn inspect<T>(&self, look: impl FnOnce(&C) -> T) -> Option<T> {
        lock(&self.0).as_ref().map(|(cursor, _)| look(cursor))
    }

    pub fn close(&self) {
        take(&self.0);
    }
}

/// The rows that a chunk's ids point into.
#[derive(Default)]
pub(crate) struct WorkerBatches<B> {
    by_worker: OnceLock<Box<Block<B>>>,
    /// After the scan: the rows that were kept.
    closed: OnceLock<Freeable<B>>,
}

/// The batches of some workers, and of those after them. It grows without moving, so no worker waits for another.
#[derive(Default)]
struct Block<B> {
    batches: [OwnBatch<B>; BLOCK_WORKERS],
    next: OnceLock<Box<Self>>,
}

const BLOCK_WORKERS: usize = 8;

/// Only its worker takes the lock, once per kernel, and so it has a cache line to itself.
#[derive(Default)]
#[repr(align(64))]
struct OwnBatch<B>(Mutex<Option<Arc<B>>>);

impl<B: Default> WorkerBatches<B> {
    fn blocks(&self) -> impl Iterator<Item = &Block<B>> {
        std::iter::successors(self.by_worker.get(), |block| block.next.get()).map(|block| &**block)
    }

    pub fn of(&self, worker: usize) -> Arc<B> {
        self.get(worker).expect("a chunk comes from a batch")
    }

    pub fn get(&self, worker: usize) -> Option<Arc<B>> {
        match self.closed.get() {
            Some(kept) => Some(kept.get().unwrap_or_default()),
            None => lock(&self.blocks().nth(worker / BLOCK_WORKERS)?.batches[worker % BLOCK_WORKERS].0).clone(),
        }
    }

    pub fn free(&self) {
        self.closed.get().into_iter().for_each(Freeable::free);
    }

    pub fn is_closed(&self) -> bool {
        self.closed.get().is_some()
    }

    /// Returns the worker's earlier batch, so that it is dropped outside the lock.
    pub fn replace(&self, worker: usize, rows: B) -> B {
        let first = self.by_worker.get_or_init(Box::default);
        let block = (0..worker / BLOCK_WORKERS).fold(first, |block, _| block.next.get_or_init(Box::default));
        let mut batch = lock(&block.batches[worker % BLOCK_WORKERS].0);
        std::mem::replace(Arc::get_mut(batch.get_or_insert_default()).expect("no reader outlives its kernel"), rows)
    }

    pub fn close(&self, kept: impl FnOnce() -> B) -> Arc<B> {
        let closed = self.closed.get_or_init(|| {
            self.blocks().flat_map(|block| &block.batches).for_each(|batch| drop(take(&batch.0)));
            let closed = Freeable::default();
            closed.set(kept());
            closed
        });
        closed.get().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::WorkerBatches;

    #[test]
    fn each_of_many_workers_has_its_own_batch() {
        let batches = WorkerBatches::<usize>::default();
        assert!((0..70).rev().all(|worker| batches.replace(worker, worker + 1) == 0));
        assert!((0..70).all(|worker| batches.get(worker).as_deref() == Some(&(worker + 1))));
        assert_eq!((batches.get(70), batches.get(500), batches.replace(33, 0)), (None, None, 34));
        batches.close(|| 99);
        assert_eq!(batches.get(500).as_deref(), Some(&99));
    }
}
