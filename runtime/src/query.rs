//! [`Query`], and the ways to run one.

use std::collections::BTreeSet;
use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use crate::context::{Context, Settings};
use crate::error::{Error, ErrorKind};
use crate::in_order::InOrder;
use crate::output::{Collect, Combining, Run};
use crate::print::Layout;
use crate::tuning::{Strategy, Tuning};
use crate::{Record, Rows, Sink, Table};

/// What [`query!`](crate::query!) gives. It does nothing until asked, and can be run again.
///
/// If an expression panics, all workers stop and the panic resumes on the calling thread.
#[must_use = "a query does nothing until it is run"]
pub struct Query<P> {
    plan: P,
    explain: Explain,
    settings: Settings,
}

/// The compiled form of a [`Query`], by which a function can return one.
///
/// ```
/// use pipewright::{Plan, Query, query};
///
/// fn above(numbers: &[i64], least: i64) -> Query<impl Plan<Row = i64>> {
///     query! { move from n in numbers where n > least }
/// }
///
/// assert_eq!(*above(&[1, 5, 9], 4).run()?, [5, 9]);
/// # Ok::<(), pipewright::Error>(())
/// ```
pub trait Plan: Sealed {
    /// The rows of the result.
    type Row: Send;

    #[doc(hidden)]
    fn execute(&self, run: Run<'_, Self::Row>) -> Result<Layout<Self::Row>, Error>;
}

pub trait Sealed {}

impl<P: Plan> Query<P> {
    /// Runs the query and collects its rows.
    pub fn run(&self) -> Result<Rows<P::Row>, Error> {
        let (rows, layout) = self.execute(Collect { enough: usize::MAX })?;
        Ok(Rows { rows, layout })
    }

    /// Runs the query and gives its only row. None or several are [`ErrorKind::RowCount`].
    pub fn one(&self) -> Result<P::Row, Error> {
        let (mut rows, _) = self.execute(Collect { enough: 2 })?;
        if rows.len() == 1 { Ok(rows.swap_remove(0)) } else { Err(not_one(rows.len())) }
    }

    /// Runs the query and pushes its rows into `sink`.
    pub fn run_into<S: Sink<P::Row>>(&self, sink: S) -> Result<S::Output, Error> {
        Ok(self.execute(sink)?.0)
    }

    /// Runs the query and calls `each` with every row, in order, without collecting them.
    ///
    /// One call runs at a time, on any of the query's threads.
    pub fn for_each(&self, mut each: impl FnMut(P::Row) + Send) -> Result<(), Error> {
        self.try_for_each(|row| {
            each(row);
            Ok(())
        })
    }

    pub(crate) fn try_for_each(&self, each: impl FnMut(P::Row) -> Result<(), Error> + Send) -> Result<(), Error> {
        let context = Context::new(&self.settings);
        self.plan.execute(Run { context: &context, destination: &InOrder::new(each) }).map(drop)
    }

    /// Runs the query and stores its rows column by column, for later queries.
    ///
    /// The rows are anonymous, or of a struct that derives [`Record`]. Only the latter get narrow encodings.
    pub fn to_table(&self) -> Result<Table<P::Row>, Error>
    where
        P::Row: Record,
    {
        let mut table = Table::new();
        self.for_each(|row| table.push(row))?;
        Ok(table)
    }

    fn execute<S: Sink<P::Row>>(&self, sink: S) -> Result<(S::Output, Layout<P::Row>), Error> {
        let context = Context::new(&self.settings);
        let combining = Combining::new(&sink);
        let layout = self.plan.execute(Run { context: &context, destination: &combining })?;
        let global = combining.into_global();
        Ok((sink.finalize(global, &context)?, layout))
    }

    /// Uses at most this many threads, the calling one included. `1`, like `0`, uses only that one.
    ///
    /// The default is the size of the current rayon pool.
    pub fn threads(mut self, threads: usize) -> Self {
        self.settings.threads = Some(threads.max(1));
        self
    }

    /// Lets a `with recursive` add rows in this many rounds, and fails with
    /// [`ErrorKind::RecursionLimit`] if it goes on. The default is 10,000.
    pub fn recursion_limit(mut self, rounds: usize) -> Self {
        self.settings.recursion_limit = Some(rounds);
        self
    }

    /// The pipelines that the query runs, and what each waits for.
    pub fn explain(&self) -> Explain {
        self.explain.clone()
    }
}

#[cold]
fn not_one(rows: usize) -> Error {
    let found = if rows == 0 { "none" } else { "more" };
    Error::new(ErrorKind::RowCount, format!("expected exactly one row, and the query has {found}"))
}

impl<P> fmt::Debug for Query<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Query").field("plan", &self.explain.0).finish_non_exhaustive()
    }
}

/// A query's pipelines, as text for people. Its wording may change in any release.
#[derive(Clone, Debug)]
pub struct Explain(&'static str);

impl fmt::Display for Explain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

/// The sources of a query, and the emitted closure that runs its pipelines over them.
pub struct Compiled<S, F, R> {
    sources: S,
    body: F,
    row: PhantomData<fn() -> R>,
}

impl<S, F, R> Sealed for Compiled<S, F, R> {}

impl<S, F: Fn(&S, Run<'_, R>) -> Result<Layout<R>, Error>, R: Send> Plan for Compiled<S, F, R> {
    type Row = R;

    #[inline]
    fn execute(&self, run: Run<'_, R>) -> Result<Layout<R>, Error> {
        (self.body)(&self.sources, run)
    }
}

/// What `query!` expands to.
#[inline]
pub fn compiled<S, F, R>(sources: S, explain: &'static str, body: F) -> Query<Compiled<S, F, R>>
where
    F: Fn(&S, Run<'_, R>) -> Result<Layout<R>, Error>,
{
    let plan = Compiled { sources, body, row: PhantomData };
    Query { plan, explain: Explain(explain), settings: Settings::default() }
}

/// The same query with other thresholds. It records the strategies that it takes.
pub fn tuned<P>(mut query: Query<P>, tuning: Tuning, strategies: Arc<Mutex<BTreeSet<Strategy>>>) -> Query<P> {
    (query.settings.tuning, query.settings.strategies) = (tuning, Some(strategies));
    query
}
