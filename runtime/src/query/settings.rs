//! The methods of [`Query`] that say what it may use, and what stops it.

use std::borrow::Borrow;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rayon::ThreadPool;

use super::run::QueryRun;
use super::{Plan, Query, Sealed};
use crate::base::cancel::CancelToken;
use crate::base::error::Result;
use crate::base::locks::lock;
use crate::run::outline::Outlines;
use crate::run::settings::{BorrowedSettings, Checkpoint, Report, SpillHook};
use crate::run::tuning::{Strategy, Tuning};
use crate::typing::print::Layout;

impl<P: Plan> Query<P> {
    /// Uses at most this many threads, the calling one included. `1`, like `0`, starts and borrows none.
    ///
    /// The default is the size of the rayon pool.
    pub fn threads(mut self, threads: usize) -> Self {
        self.settings.threads = Some(threads.max(1));
        self
    }

    /// Borrows threads from this pool, in place of the current one. The calling thread still takes part.
    pub fn pool(self, pool: &ThreadPool) -> Query<impl Plan<Row = P::Row>> {
        self.borrowing(pool)
    }

    /// Fails with [`Cancelled`](crate::ErrorKind::Cancelled) once this token is, or one given earlier.
    pub fn cancel_on(mut self, token: impl Borrow<CancelToken>) -> Self {
        self.settings.tokens.push(token.borrow().clone());
        self
    }

    /// Fails with [`TimedOut`](crate::ErrorKind::TimedOut) if a run takes longer than this.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.settings.timeout = Some(timeout);
        self
    }

    /// Fails with [`MemoryLimit`](crate::ErrorKind::MemoryLimit) before a run holds more bytes than this.
    ///
    /// Join tables, groups, sort and window buffers and the result count, with their strings. The
    /// sources do not, nor does heap memory inside your own types. The manual's `running.md` has the details.
    ///
    /// A `partitioned` query spills to the disk instead. Its default is half of the memory that the process may use.
    pub fn memory_limit(mut self, bytes: usize) -> Self {
        self.settings.memory_limit = Some(bytes);
        self
    }

    /// The folder in which a `partitioned` query makes its spill files. The default is [`std::env::temp_dir`].
    pub fn spill_to(mut self, folder: impl Into<PathBuf>) -> Self {
        self.settings.spill_folder = Some(folder.into());
        self
    }

    /// Fails with [`SpillLimit`](crate::ErrorKind::SpillLimit) before a run's spill files together hold more bytes than this.
    pub fn spill_limit(mut self, bytes: u64) -> Self {
        self.settings.spill_limit = Some(bytes);
        self
    }

    /// Lets a `with recursive` add rows in this many rounds, and fails with
    /// [`RecursionLimit`](crate::ErrorKind::RecursionLimit) if it goes on. The default is 10,000.
    pub fn recursion_limit(mut self, rounds: usize) -> Self {
        self.settings.recursion_limit = Some(rounds);
        self
    }

    /// Calls `report` with an estimate of the share that is done: first 0, then ever more, and 1 on success.
    ///
    /// One call runs at a time, on any of the query's threads, about a thousand times in a run at most.
    pub fn on_progress(self, report: impl FnMut(f64) + Send) -> Query<impl Plan<Row = P::Row>> {
        self.borrowing(Mutex::new(report))
    }

    /// Shows a progress bar during each run, if standard error is a terminal.
    #[cfg(feature = "indicatif")]
    pub fn progress_bar(mut self) -> Self {
        self.settings.progress_bar = true;
        self
    }

    fn borrowing<L>(self, setting: L) -> Query<WithBorrowed<P, L>> {
        Query {
            plan: WithBorrowed { plan: self.plan, setting },
            own: self.own,
            column: self.column,
            settings: self.settings,
        }
    }
}

trait Borrowed {
    fn add_to<'a>(&'a self, borrowed: &mut BorrowedSettings<'a>);
}

impl Borrowed for &ThreadPool {
    fn add_to<'a>(&'a self, borrowed: &mut BorrowedSettings<'a>) {
        borrowed.pool = Some(self);
    }
}

impl<F: FnMut(f64) + Send> Borrowed for Mutex<F> {
    fn add_to<'a>(&'a self, borrowed: &mut BorrowedSettings<'a>) {
        borrowed.on_progress = Some(self);
    }
}

impl<F: FnMut(f64) + Send> Report for Mutex<F> {
    fn report(&self, share: f64) {
        lock(self)(share);
    }
}

struct WithBorrowed<P, L> {
    plan: P,
    setting: L,
}

impl<P, L> Sealed for WithBorrowed<P, L> {}

impl<P: Plan, L: Borrowed> Plan for WithBorrowed<P, L> {
    type Row = P::Row;

    const IS_PARTITIONED: bool = P::IS_PARTITIONED;

    fn execute(&self, run: QueryRun<'_, P::Row>) -> Result<Layout<P::Row>> {
        self.plan.execute(run)
    }

    fn outlines(&self) -> Outlines {
        self.plan.outlines()
    }

    fn borrowed(&self) -> BorrowedSettings<'_> {
        let mut borrowed = self.plan.borrowed();
        self.setting.add_to(&mut borrowed);
        borrowed
    }
}

/// For tests: the same query with other thresholds. It records the strategies that it takes.
pub fn tuned<P>(mut query: Query<P>, tuning: Tuning, strategies: Arc<Mutex<BTreeSet<Strategy>>>) -> Query<P> {
    (query.settings.tuning, query.settings.strategies) = (tuning, Some(strategies));
    query
}

/// For tests: the same query, which calls `checkpoint` wherever it looks whether it should stop.
pub fn watched<P>(mut query: Query<P>, checkpoint: Checkpoint) -> Query<P> {
    query.settings.checkpoint = Some(checkpoint);
    query
}

/// For tests: the same query, whose spill files can be made to fail.
pub fn spilling<P>(mut query: Query<P>, hook: SpillHook) -> Query<P> {
    query.settings.spill_hook = Some(hook);
    query
}
