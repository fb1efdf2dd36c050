//! Values that count themselves, and a fault that strikes at the nth step of a run.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicIsize, Ordering::SeqCst};

use pipewright::{CancelToken, Error};

/// What a step can do in place of its work.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// Cancels the token.
    Cancel,
    /// Returns an error.
    Error,
    /// Unwinds with [`Injected`].
    Panic,
}

/// The payload of an injected panic.
pub struct Injected;

/// The state of one run.
#[derive(Debug)]
pub struct Trial {
    fault: Fault,
    /// Steps until the fault; negative after it.
    countdown: AtomicIsize,
    /// [`Tracked`] values that were made, less those that were dropped.
    pub live: AtomicIsize,
    /// What [`Fault::Cancel`] cancels.
    pub token: CancelToken,
}

impl Trial {
    /// The fault strikes after this many steps.
    pub fn new(fault: Fault, steps: isize) -> Arc<Self> {
        Arc::new(Self { fault, countdown: steps.into(), live: 0.into(), token: CancelToken::new() })
    }

    /// Whether the run got as far as the fault.
    pub fn has_struck(&self) -> bool {
        self.countdown.load(SeqCst) < 0
    }

    /// One step that can return an error.
    pub fn step(&self) -> Result<(), Error> {
        match self.fault {
            _ if self.countdown.fetch_sub(1, SeqCst) != 0 => {}
            Fault::Cancel => self.token.cancel(),
            Fault::Error => return Err(Error::custom("injected")),
            // Unlike `panic!`, this prints nothing.
            Fault::Panic => std::panic::resume_unwind(Box::new(Injected)),
        }
        Ok(())
    }
}

/// A number on the heap, so that valgrind sees a leak too. To clone, hash or compare it is a step.
pub struct Tracked(pub Box<i64>, Arc<Trial>);

impl Tracked {
    /// A new value of that trial.
    pub fn new(number: i64, trial: &Arc<Trial>) -> Self {
        trial.live.fetch_add(1, SeqCst);
        Self(Box::new(number), Arc::clone(trial))
    }

    fn get(&self) -> i64 {
        if self.1.fault != Fault::Error {
            self.1.step().expect("only an error is returned");
        }
        *self.0
    }
}

impl Drop for Tracked {
    fn drop(&mut self) {
        assert!(self.1.live.fetch_sub(1, SeqCst) > 0, "a value was dropped twice");
    }
}

impl Clone for Tracked {
    fn clone(&self) -> Self {
        Self::new(self.get(), &self.1)
    }
}

impl Hash for Tracked {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.get().hash(state);
    }
}

impl Ord for Tracked {
    fn cmp(&self, other: &Self) -> Ordering {
        self.get().cmp(&other.0)
    }
}

impl PartialOrd for Tracked {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Tracked {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Tracked {}

impl std::fmt::Debug for Tracked {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}
