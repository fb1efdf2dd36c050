//! What every streamed source shares: a cursor that workers take turns at, and the batch that each worker has in hand.

use std::sync::{Arc, Mutex, OnceLock, RwLock};

use crate::base::error::Result;
use crate::base::locks::{lock, read, take, write};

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
        let mut guard = lock(&self.0);
        let Some((mut cursor, number)) = guard.take() else { return Ok(None) };
        let Some(morsel) = claim(&mut cursor)? else { return Ok(None) };
        *guard = Some((cursor, number + 1));
        Ok(Some((number, morsel)))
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
    by_worker: RwLock<Vec<Arc<B>>>,
    /// After the scan: the rows that were kept.
    closed: OnceLock<Arc<B>>,
}

impl<B: Default> WorkerBatches<B> {
    #[cfg(feature = "arrow")]
    pub fn of(&self, worker: usize) -> Arc<B> {
        self.get(worker).expect("a chunk comes from a batch")
    }

    pub fn get(&self, worker: usize) -> Option<Arc<B>> {
        self.closed.get().cloned().or_else(|| read(&self.by_worker).get(worker).cloned())
    }

    pub fn is_closed(&self) -> bool {
        self.closed.get().is_some()
    }

    /// Returns the worker's earlier batch, so that it is dropped outside the lock.
    pub fn replace(&self, worker: usize, rows: B) -> B {
        let mut by_worker = write(&self.by_worker);
        if by_worker.len() <= worker {
            by_worker.resize_with(worker + 1, Arc::default);
        }
        let batch = Arc::get_mut(&mut by_worker[worker]).expect("no reader outlives its kernel");
        std::mem::replace(batch, rows)
    }

    pub fn close(&self, kept: impl FnOnce() -> B) -> Arc<B> {
        Arc::clone(self.closed.get_or_init(|| {
            write(&self.by_worker).clear();
            Arc::new(kept())
        }))
    }
}
