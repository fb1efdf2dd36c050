//! Locks that ignore poisoning.
//!
//! A panic stops the whole query and resumes on the calling thread, so nothing that a poisoned
//! lock guards reaches a result. A second panic would only hide the first.

use std::cell::Cell;
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::time::{Duration, Instant};

thread_local! {
    /// While a [`HeldTime`] runs on this thread.
    static HELD: Cell<Option<Duration>> = const { Cell::new(None) };
}

/// Measures how long this thread works inside [`exclusively`].
pub(crate) struct HeldTime {
    outer: Option<Duration>,
}

impl HeldTime {
    pub fn start() -> Self {
        Self { outer: HELD.replace(Some(Duration::ZERO)) }
    }

    pub fn so_far(&self) -> Duration {
        HELD.get().unwrap_or_default()
    }
}

impl Drop for HeldTime {
    fn drop(&mut self) {
        HELD.set(self.outer.map(|outer| outer + self.so_far()));
    }
}

/// For more than a moment's work under a lock that all workers need. A profile reports that time.
pub(crate) fn exclusively<T, R>(mutex: &Mutex<T>, work: impl FnOnce(&mut T) -> R) -> R {
    let (mut guard, before) = (lock(mutex), HELD.get());
    let start = before.map(|_| Instant::now());
    let result = work(&mut guard);
    HELD.set(before.zip(start).map(|(before, start)| before + start.elapsed()));
    result
}

pub(crate) fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn take<T: Default>(mutex: &Mutex<T>) -> T {
    std::mem::take(&mut *lock(mutex))
}

/// The first worker's items keep their allocation.
pub(crate) fn append<T>(shared: &Mutex<Vec<T>>, mut items: Vec<T>) {
    let mut shared = lock(shared);
    if shared.is_empty() { *shared = items } else { shared.append(&mut items) }
}

pub(crate) fn into_inner<T>(mutex: Mutex<T>) -> T {
    mutex.into_inner().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn read<T>(lock: &RwLock<T>) -> RwLockReadGuard<'_, T> {
    lock.read().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn write<T>(lock: &RwLock<T>) -> RwLockWriteGuard<'_, T> {
    lock.write().unwrap_or_else(PoisonError::into_inner)
}
