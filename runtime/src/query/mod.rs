//! [`Query`], and the ways to run one.

pub(crate) mod cluster;
pub(crate) mod explain;
#[allow(missing_docs, reason = "no part of the API")]
pub(crate) mod inner;
#[cfg(feature = "arrow")]
pub(crate) mod load;
pub(crate) mod page;
pub(crate) mod profile;
pub(crate) mod row_source;
pub(crate) mod rows;
pub(crate) mod run;
pub(crate) mod settings;
pub(crate) mod svg;
#[cfg(feature = "arrow")]
pub(crate) mod write;

use std::fmt;
use std::marker::PhantomData;

use self::cluster::Way;
use self::explain::Explain;
use self::profile::Profile;
use self::rows::Rows;
use self::run::QueryRun;
use crate::base::error::{Error, ErrorKind};
use crate::run::context::{Context, Execution};
use crate::run::link::Link;
use crate::run::outline::{Outline, Outlines};
use crate::run::recorder::Activity;
use crate::run::settings::{BorrowedSettings, Settings};
use crate::sink::Sink;
use crate::sink::in_order::{Fate, InOrder};
use crate::sink::output::{Collecting, Combining, Destination};
use crate::sink::table::TableSink;
use crate::table::{Record, Table};
use crate::typing::print::Layout;

/// What [`query!`](crate::query!) gives. It does nothing until asked, and can be run again.
///
/// If an expression panics, all workers stop and the panic resumes on the calling thread.
#[must_use = "a query does nothing until it is run"]
pub struct Query<P> {
    pub(crate) plan: P,
    /// Its pipelines, without those of its sources.
    own: &'static [Outline],
    /// The name of a row that is a single value.
    column: &'static str,
    pub(crate) settings: Settings,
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
    const IS_PARTITIONED: bool;

    #[doc(hidden)]
    fn execute(&self, run: QueryRun<'_, Self::Row>) -> Result<Layout<Self::Row>, Error>;

    #[doc(hidden)]
    fn outlines(&self) -> Outlines;

    #[doc(hidden)]
    fn borrowed(&self) -> BorrowedSettings<'_> {
        BorrowedSettings::default()
    }
}

pub trait Sealed {}

impl<P: Plan> Query<P> {
    /// Runs the query and collects its rows.
    pub fn run(&self) -> Result<Rows<P::Row>, Error> {
        self.collect(usize::MAX)
    }

    /// Runs the query and gives its only row. None or several are [`ErrorKind::RowCount`].
    pub fn one(&self) -> Result<P::Row, Error> {
        let mut rows = self.collect(2)?.rows;
        if rows.len() == 1 { Ok(rows.swap_remove(0)) } else { Err(not_one(rows.len())) }
    }

    /// Runs the query and gives its row, if it has one. Several are [`ErrorKind::RowCount`].
    pub fn optional(&self) -> Result<Option<P::Row>, Error> {
        let mut rows = self.collect(2)?.rows;
        if rows.len() < 2 { Ok(rows.pop()) } else { Err(several()) }
    }

    /// Runs the query as far as its first row, and gives that. An `order by` still sorts all rows unless it has a `limit`.
    pub fn first(&self) -> Result<Option<P::Row>, Error> {
        Ok(self.collect(1)?.rows.into_iter().next())
    }

    /// Runs the query and pushes its rows into `sink`.
    pub fn run_into<S: Sink<P::Row>>(&self, sink: S) -> Result<S::Output, Error> {
        self.attend(Way::Own, |link| {
            let (execution, combining) = (self.start(link, false), Combining::new(&sink));
            let context = &execution.context();
            self.plan.execute(QueryRun { context, destination: &combining })?;
            let global = combining.into_global();
            let output = sink.finalize(global, context);
            execution.finish(output)
        })
    }

    /// Runs the query and calls `each` with every row, in order, without collecting them.
    ///
    /// One call runs at a time, on any of the query's threads.
    pub fn for_each(&self, mut each: impl FnMut(P::Row) + Send) -> Result<(), Error> {
        let each = |row| {
            each(row);
            Ok(())
        };
        self.run_to(&InOrder::new(each, Fate::PassedOn), |_| Ok(()))
    }

    /// As [`Self::for_each`], but the first error of `each` stops the query and is returned.
    ///
    /// ```
    /// use std::io::Write;
    ///
    /// let mut out = Vec::new();
    /// pipewright::query! { from n in 1..=3 }.try_for_each(|n| write!(out, "{n};"))?;
    /// assert_eq!(out, b"1;2;3;");
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn try_for_each<E: From<Error> + Send>(
        &self,
        mut each: impl FnMut(P::Row) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let mut failure = None;
        let each = |row| each(row).map_err(|error| (failure = Some(error), Error::custom("by its caller")).1);
        let outcome = self.run_to(&InOrder::new(each, Fate::PassedOn), |_| Ok(()));
        failure.map_or_else(|| outcome.map_err(E::from), Err)
    }

    /// `finish` follows if the pipelines have not failed.
    fn run_to<T>(
        &self,
        destination: &dyn Destination<P::Row>,
        finish: impl FnOnce(&Context) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let way = destination.whole_rows().map_or(Way::Own, Way::Whole);
        self.attend(way, |link| self.run_linked(link, destination, finish))
    }

    fn run_linked<T>(
        &self,
        link: Option<&dyn Link>,
        destination: &dyn Destination<P::Row>,
        finish: impl FnOnce(&Context) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let execution = self.start(link, false);
        let context = &execution.context();
        execution.finish(self.plan.execute(QueryRun { context, destination }).and_then(|_| finish(context)))
    }

    /// Runs the query and stores its rows column by column, for later queries.
    ///
    /// The rows are anonymous, or of a struct that derives [`Record`]. Only the latter get narrow encodings.
    /// If each of its fields is just a column of a `Table`, a key or an aggregate, no rows are made at all,
    /// and the new table may share strings and whole columns with the old, until either grows.
    pub fn to_table(&self) -> Result<Table<P::Row>, Error>
    where
        P::Row: Record,
    {
        self.to_table_of(0)
    }

    /// For about this many rows.
    fn to_table_of(&self, expected_rows: usize) -> Result<Table<P::Row>, Error>
    where
        P::Row: Record,
    {
        let sink = TableSink::new(expected_rows);
        self.run_to(&sink, |_| Ok(())).map(|()| sink.into_table())
    }

    /// The pipelines that the query runs, and what each waits for.
    pub fn explain(&self) -> Explain {
        Explain { pipelines: self.plan.outlines().placed() }
    }

    /// Runs the query as [`Self::run`] does, drops its rows, and gives what each pipeline did.
    ///
    /// A `partitioned` query runs as in [`Self::for_each`] instead, since its rows need not fit in memory.
    pub fn profile(&self) -> Result<Profile, Error> {
        self.attend(Way::Profile, |link| {
            let execution = self.start(link, true);
            if execution.outlines.is_partitioned() {
                let (context, destination) = (&execution.context(), &InOrder::new(|_| Ok(()), Fate::PassedOn));
                execution.finish(self.plan.execute(QueryRun { context, destination }))?;
                return Profile::new(execution).with_processes(link);
            }
            let _rows = self.collect_in(usize::MAX, &execution)?;
            Ok(Profile::new(execution))
        })
    }

    fn start<'a>(&'a self, link: Option<&'a dyn Link>, is_profiled: bool) -> Execution<'a> {
        Execution::new(self.plan.outlines(), (&self.settings, self.plan.borrowed()), link, is_profiled)
    }

    fn collect(&self, enough: usize) -> Result<Rows<P::Row>, Error> {
        self.attend(Way::Whole(enough), |link| self.collect_in(enough, &self.start(link, false)))
    }

    fn collect_in(&self, enough: usize, execution: &Execution<'_>) -> Result<Rows<P::Row>, Error> {
        let (context, collecting) = (&execution.context(), Collecting::new(enough));
        let layout = self.plan.execute(QueryRun { context, destination: &collecting })?;
        let _timer = context.time(Activity::Finalize);
        Ok(Rows { rows: execution.finish(collecting.into_rows(context))?, layout })
    }
}

#[cold]
fn not_one(rows: usize) -> Error {
    let found = if rows == 0 { "none" } else { "more" };
    Error::new(ErrorKind::RowCount, format!("expected exactly one row, and the query has {found}"))
}

#[cold]
fn several() -> Error {
    Error::new(ErrorKind::RowCount, "expected at most one row, and the query has more")
}

impl<P> fmt::Debug for Query<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plan = Explain { pipelines: Outlines::new(self.own).placed() };
        f.debug_struct("Query").field("plan", &plan.to_string()).finish_non_exhaustive()
    }
}

/// The sources of a query, and the emitted closure that runs its pipelines over them.
pub struct Compiled<S, F, R, const IS_PARTITIONED: bool = false> {
    sources: S,
    body: F,
    outlines: &'static [Outline],
    /// Adds the pipelines of those sources that have any.
    nest: fn(&S, &mut Outlines),
    row: PhantomData<fn() -> R>,
}

impl<S, F, R, const P: bool> Sealed for Compiled<S, F, R, P> {}

impl<S, F: Fn(&S, QueryRun<'_, R>) -> Result<Layout<R>, Error>, R: Send, const P: bool> Plan for Compiled<S, F, R, P> {
    type Row = R;

    const IS_PARTITIONED: bool = P;

    #[inline]
    fn execute(&self, run: QueryRun<'_, R>) -> Result<Layout<R>, Error> {
        (self.body)(&self.sources, run)
    }

    fn outlines(&self) -> Outlines {
        let mut outlines = Outlines::new(self.outlines);
        (self.nest)(&self.sources, &mut outlines);
        outlines
    }
}

macro_rules! constructors {
    ($($name:ident: $is_partitioned:literal),*) => {$(
        /// What `query!` expands to.
        #[inline]
        pub fn $name<S, F, R>(
            sources: S,
            outlines: &'static [Outline],
            column: &'static str,
            body: F,
            nest: fn(&S, &mut Outlines),
        ) -> Query<Compiled<S, F, R, $is_partitioned>>
        where
            F: Fn(&S, QueryRun<'_, R>) -> Result<Layout<R>, Error>,
        {
            let plan = Compiled { sources, body, outlines, nest, row: PhantomData };
            Query { plan, own: outlines, column, settings: Settings::default() }
        }
    )*};
}

constructors!(compiled: false, compiled_partitioned: true);
