//! The memory that one run holds, against what it may.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Bytes that are held, and the most that ever were.
#[derive(Default)]
pub(crate) struct Gauge {
    held: AtomicUsize,
    peak: AtomicUsize,
}

impl Gauge {
    pub fn held(&self) -> usize {
        self.held.load(Relaxed)
    }

    pub fn peak(&self) -> usize {
        self.peak.load(Relaxed)
    }

    pub(super) fn add(&self, bytes: usize, limit: usize) -> bool {
        let within = |held: usize| held.checked_add(bytes).filter(|&held| held <= limit || bytes == 0);
        let added = self.held.fetch_update(Relaxed, Relaxed, within);
        added.map(|before| self.peak.fetch_max(before + bytes, Relaxed)).is_ok()
    }

    pub(super) fn remove(&self, bytes: usize) {
        self.held.fetch_sub(bytes, Relaxed);
    }
}

pub(crate) struct Allowance {
    pub gauge: Gauge,
    pub limit: usize,
    /// A `partitioned` query moves its ceiling around the limit.
    most: AtomicUsize,
    least: AtomicUsize,
    lent: AtomicUsize,
}

/// What can be charged.
#[derive(Clone, Copy)]
pub(crate) struct Ceiling {
    /// With the [`Loan`]s.
    pub most: usize,
    /// Besides them, whatever `most` is.
    pub least: usize,
}

impl Allowance {
    pub fn new(limit: usize) -> Self {
        Self { gauge: Gauge::default(), limit, most: limit.into(), least: 0.into(), lent: 0.into() }
    }

    pub fn ceiling(&self) -> usize {
        match (self.most.load(Relaxed), self.least.load(Relaxed)) {
            (most, 0) => most,
            (most, least) => most.max(self.lent() + least),
        }
    }

    /// Returns the one before.
    pub fn set(&self, Ceiling { most, least }: Ceiling) -> Ceiling {
        Ceiling { most: self.most.swap(most, Relaxed), least: self.least.swap(least, Relaxed) }
    }

    pub fn lent(&self) -> usize {
        self.lent.load(Relaxed)
    }
}

/// Bytes that count but are never refused: an exchange bounds its own, and could not undo the rows that it has taken.
pub(crate) struct Loan {
    allowance: Arc<Allowance>,
    bytes: usize,
}

impl Loan {
    pub fn new(allowance: &Arc<Allowance>) -> Self {
        Self { allowance: Arc::clone(allowance), bytes: 0 }
    }

    pub fn set(&mut self, bytes: usize) {
        let (Allowance { gauge, lent, .. }, before) = (&*self.allowance, std::mem::replace(&mut self.bytes, bytes));
        if bytes > before {
            lent.fetch_add(bytes - before, Relaxed);
            gauge.add(bytes - before, usize::MAX);
        } else if bytes < before {
            gauge.remove(before - bytes);
            lent.fetch_sub(before - bytes, Relaxed);
        }
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.set(0);
    }
}
