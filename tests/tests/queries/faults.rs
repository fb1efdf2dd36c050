//! A cancellation, an error and a panic at every step of every sink: nothing leaks, is dropped twice or hangs.
//!
//! A step is each chunk at each operator, the end of a morsel, a combine, a finalize and each task of one,
//! each growth of a buffer, and each call of the user's code.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use pipewright::__private::watched;
use pipewright::{Aggregate, Batch, Context, Error, ErrorKind, Flow, Plan, Query, Sink, query, stream};
use pipewright_tests::tiny;
use pipewright_tests::tracked::{Fault, Injected, Tracked, Trial};

/// A run, and what makes its sources.
struct Run {
    trial: Arc<Trial>,
    threads: usize,
}

impl Run {
    /// Ids with values that repeat.
    fn rows(&self, count: i64) -> pipewright::Stream<std::vec::IntoIter<(i64, Tracked)>> {
        stream(Vec::from_iter((0..count).map(|id| (id, Tracked::new(id * 7 % 10, &self.trial)))))
    }

    fn prepare<P: Plan>(&self, query: Query<P>) -> Query<P> {
        let trial = Arc::clone(&self.trial);
        watched(tiny(query), Arc::new(move || trial.step())).threads(self.threads).cancel_on(&self.trial.token)
    }

    fn texts<P: Plan<Row: std::fmt::Debug>>(&self, query: Query<P>) -> Result<Vec<String>, Error> {
        Ok(self.prepare(query).run()?.iter().map(|row| format!("{row:?}")).collect())
    }
}

/// Strikes one step later in each run, until a run ends before its fault.
#[track_caller]
fn at_every_step(query: impl Fn(&Run) -> Result<Vec<String>, Error>) {
    let sorted = |run: &Run| query(run).map(|mut rows| (rows.sort(), rows).1);
    let expected = sorted(&Run { trial: Trial::new(Fault::Error, isize::MAX), threads: 1 }).unwrap();
    assert!(!expected.is_empty());
    for (fault, threads) in
        [Fault::Cancel, Fault::Error, Fault::Panic].into_iter().flat_map(|fault| [(fault, 1), (fault, 3)])
    {
        let mut failures = 0;
        for steps in 0.. {
            let run = Run { trial: Trial::new(fault, steps), threads };
            let (outcome, place) = (catch_unwind(AssertUnwindSafe(|| sorted(&run))), (fault, threads, steps));
            failures += usize::from(!matches!(outcome, Ok(Ok(_))));
            match (outcome, fault) {
                // A cancellation can come too late, and an expression that only narrows a search can fail unseen.
                (Ok(Ok(rows)), _) => assert_eq!(rows, expected, "{place:?}"),
                (Ok(Err(error)), Fault::Cancel) => assert_eq!(error.kind(), ErrorKind::Cancelled, "{place:?}"),
                (Ok(Err(error)), _) => {
                    assert!(fault == Fault::Error && error.to_string().contains("injected"), "{place:?}: {error}")
                }
                (Err(payload), _) => assert!(fault == Fault::Panic && payload.is::<Injected>(), "{place:?}"),
            }
            assert_eq!(run.trial.live.load(SeqCst), 0, "values leaked at {place:?}");
            if !run.trial.has_struck() {
                break;
            }
        }
        assert!(failures >= 10, "only {failures} runs met their fault");
    }
}

macro_rules! sinks {
    ($($name:ident: |$run:ident| { $($query:tt)* })*) => {$(
        #[test]
        fn $name() {
            at_every_step(|$run| $run.texts(query! { $($query)* }));
        }
    )*};
}

struct Greatest;

impl Aggregate for Greatest {
    type Input = Tracked;
    type State = Option<Tracked>;
    type Output = Option<Tracked>;

    fn empty(&self) -> Self::State {
        None
    }

    fn update(&self, state: &mut Self::State, value: &Tracked) {
        self.merge(state, Some(value.clone()));
    }

    fn merge(&self, state: &mut Self::State, other: Self::State) {
        *state = state.take().max(other);
    }

    fn finish(&self, state: Self::State) -> Self::Output {
        state.clone()
    }
}

sinks! {
    output: |run| { from r in run.rows(20) }
    limit: |run| { from r in run.rows(20) offset 2 limit 9 }
    join: |run| { from a in run.rows(9) join b in run.rows(14) on a.1 == b.1 && a.0 % 2 == b.0 % 2 select (a.0, b.1) }
    full_join: |run| { from a in run.rows(4) full join b in run.rows(12) on a.1 == b.1 select (a.0, b.1) }
    range_join: |run| { from a in run.rows(5) join b in run.rows(9) on a.1 < b.1 select (a.0, b.1) }
    grouping: |run| { from r in run.rows(24) group by r.1, odd: r.0 % 3
        select (r.1, odd, max(r.1), first(r.1), median(r.0)) }
    aggregates: |run| { from r in run.rows(16) select (collect(r.1
        order by r.1), aggregate(Greatest, r.1), count(distinct r.1)) }
    sort: |run| { from r in run.rows(24) order by r.1 desc }
    top: |run| { from r in run.rows(24) order by r.1 desc limit 3 }
    top_per_key: |run| { from r in run.rows(14) order by r.1 limit 2 per r.0 % 3 }
    union: |run| { from a in run.rows(8) select a.1 union (from b in run.rows(12) select b.1) }
    unnest: |run| { from r in run.rows(8) from copy in [r.1.clone(), r.1.clone()] select (r.0, copy) }
    window: |run| {
        from r in run.rows(12)
        select (r.0, rank() over (partition by r.0 % 2 order by r.1), max(r.1) over (order by r.0 rows -2..=0))
    }
    subquery: |run| {
        from a in run.rows(6)
        where a.0 + 1 > (from c in run.rows(4) select min(c.0 + 1))?
        select (a.1, (from b in run.rows(9) where b.1 == a.1 select max(b.1)))
    }
    recursion: |run| {
        with recursive reached = (
            from r in run.rows(2) select id: r.0, value: r.1
            union (from r in reached where r.id < 4 select id: r.id + 1, r.value)
        )
        from r in reached
    }
}

struct Keeper<'a>(&'a Trial);

impl Sink<(i64, Tracked)> for Keeper<'_> {
    type Local = Vec<Tracked>;
    type Global = Vec<Tracked>;
    type Output = Vec<String>;

    fn local(&self) -> Vec<Tracked> {
        Vec::new()
    }

    fn global(&self) -> Vec<Tracked> {
        Vec::new()
    }

    fn sink(&self, local: &mut Vec<Tracked>, mut rows: Batch<'_, (i64, Tracked)>, _: &Context) -> Result<Flow, Error> {
        rows.try_for_each(|row| self.0.step().map(|()| local.push(row.1))).map(|()| Flow::Continue)
    }

    fn combine(&self, global: &mut Vec<Tracked>, local: Vec<Tracked>, _: &Context) -> Result<(), Error> {
        self.0.step().map(|()| global.extend(local))
    }

    /// It gives up once the query has stopped, and that short output must never be returned.
    fn finalize(self, global: Vec<Tracked>, context: &Context) -> Result<Vec<String>, Error> {
        self.0.step()?;
        Ok(global.iter().take_while(|_| !context.is_stopped()).map(|value| format!("{value:?}")).collect())
    }
}

#[test]
fn a_sink_of_the_user() {
    at_every_step(|run| run.prepare(query! { from r in run.rows(20) }).run_into(Keeper(&run.trial)));
}

#[test]
fn rows_that_wait_for_their_turn() {
    at_every_step(|run| {
        let mut rows = Vec::new();
        run.prepare(query! { from r in run.rows(30) }).for_each(|row| rows.push(row.clone()))?;
        Ok(rows.iter().map(|row| format!("{row:?}")).collect())
    });
}
