//! The order of sink, combine and finalize, and what may overlap or be skipped.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use pipewright::{Batch, Context, Error, ErrorKind, Flow, Sink, query, stream};
use pipewright_tests::{Strategy, runs, tiny};

/// What has happened, in order. Threads can wait for an event, which proves that they overlap.
#[derive(Default)]
struct Log {
    events: Mutex<Vec<(&'static str, usize)>>,
    changed: Condvar,
}

impl Log {
    fn record(&self, event: &'static str, worker: usize) {
        self.events.lock().unwrap().push((event, worker));
        self.changed.notify_all();
    }

    /// The timeout only turns a hang into a failure.
    fn wait_for(&self, wanted: &str) -> bool {
        let is_missing = |events: &mut Vec<(&str, usize)>| events.iter().all(|(event, _)| *event != wanted);
        !self
            .changed
            .wait_timeout_while(self.events.lock().unwrap(), Duration::from_secs(60), is_missing)
            .unwrap()
            .1
            .timed_out()
    }
}

#[derive(Default)]
struct Recorder {
    log: Log,
    workers: AtomicUsize,
    /// The first worker's first `sink` waits for another's `combine`.
    holds_first: bool,
    finish_after: Option<usize>,
}

impl Sink<i64> for &Recorder {
    type Local = (usize, Vec<i64>);
    type Global = Vec<i64>;
    type Output = Vec<i64>;

    fn local(&self) -> Self::Local {
        (self.workers.fetch_add(1, SeqCst), Vec::new())
    }

    fn global(&self) -> Vec<i64> {
        Vec::new()
    }

    fn sink(&self, (worker, rows): &mut Self::Local, batch: Batch<'_, i64>, _: &Context) -> Result<Flow, Error> {
        assert!(!self.holds_first || *worker > 0 || self.log.wait_for("combine"));
        self.log.record("sink", *worker);
        rows.extend(batch);
        Ok(if self.finish_after.is_some_and(|enough| rows.len() >= enough) { Flow::Finished } else { Flow::Continue })
    }

    fn combine(&self, global: &mut Vec<i64>, (worker, rows): Self::Local, _: &Context) -> Result<(), Error> {
        self.log.record("combine", worker);
        global.extend(rows);
        Ok(())
    }

    fn finalize(self, mut global: Vec<i64>, _: &Context) -> Result<Vec<i64>, Error> {
        self.log.record("finalize", 0);
        global.sort_unstable();
        Ok(global)
    }
}

#[test]
fn each_worker_sinks_and_then_combines_and_finalize_comes_last() {
    let numbers: Vec<i64> = (0..5000).collect();
    for threads in [1, 2, 8] {
        let recorder = Recorder::default();
        assert_eq!(tiny(query! { from n in &numbers }).threads(threads).run_into(&recorder).unwrap(), numbers);
        let mut events = recorder.log.events.into_inner().unwrap();
        assert_eq!(events.pop(), Some(("finalize", 0)));
        let workers = recorder.workers.into_inner();
        assert!((1..=threads).contains(&workers));
        for worker in 0..workers {
            let own: Vec<_> = events.iter().filter(|event| event.1 == worker).map(|event| event.0).collect();
            assert!(
                matches!(&own[..], [sinks @ .., "combine"] if sinks.iter().all(|event| *event == "sink")),
                "{own:?}"
            );
        }
    }
}

#[test]
fn a_combine_overlaps_the_sink_of_another_worker() {
    let (numbers, recorder) = (Vec::from_iter(0..100_i64), Recorder { holds_first: true, ..Recorder::default() });
    assert_eq!(tiny(query! { from n in &numbers }).threads(2).run_into(&recorder).unwrap(), numbers);
    let events = recorder.log.events.into_inner().unwrap();
    let position = |event| events.iter().position(|other| *other == event);
    assert!(position(("combine", 1)) < position(("sink", 0)) || position(("sink", 0)).is_none());
}

#[test]
fn independent_builds_overlap() {
    let log = Log::default();
    let meet = |own, other, _: i64| (log.record(own, 0), log.wait_for(other)).1;
    let joined = query! {
        from n in &[(1_i64, 1_i64)]
        join a in &[1_i64] on a == n.0 && meet("a", "b", a)
        join b in &[1_i64] on b == n.1 && meet("b", "a", b)
        select count()
    };
    assert_eq!(tiny(joined).threads(2).one().unwrap(), 1);
}

#[test]
fn an_empty_build_skips_its_probe() {
    let pulled = AtomicUsize::new(0);
    let endless = stream((0_i64..).inspect(|_| _ = pulled.fetch_add(1, SeqCst)));
    runs(query! { from n in endless join m in &[1_i64, 2] on m == n where m > 5 select count() })
        .are([0])
        .using(&[Strategy::Skipped]);
    assert_eq!(pulled.into_inner(), 0);
}

#[test]
fn an_endless_stream_is_stopped() {
    for threads in [1, 2, 8] {
        let limited = query! { from n in stream(0_i64..) where n % 1000 == 7 offset 1 limit 3 };
        assert_eq!(tiny(limited).threads(threads).run().unwrap(), [1007, 2007, 3007]);
        let filtered =
            query! { from n in stream(0_i64..) where n > 2 && exists(from m in 0..9_i64 where m == n) limit 2 };
        assert_eq!(tiny(filtered).threads(threads).run().unwrap(), [3, 4]);
        let recorder = Recorder { finish_after: Some(10), ..Recorder::default() };
        assert!(tiny(query! { from n in stream(0_i64..) }).threads(threads).run_into(&recorder).unwrap().len() >= 10);
        assert_eq!(
            query! { from n in stream(0_i64..) }.threads(threads).one().unwrap_err().kind(),
            ErrorKind::RowCount
        );
    }
}

#[test]
fn a_panic_stops_all_workers_and_resumes_on_the_caller() {
    let query = tiny(query! { from n in stream(0_i64..) where if n == 5000 { std::panic::panic_any(n) } else { true }
    select count() });
    let payload = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| query.run())).unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&5000_i64));
}

#[test]
fn queries_inside_a_small_pool_do_not_deadlock() {
    use rayon::prelude::*;
    let numbers: Vec<i64> = (0..300).collect();
    let count = |least| {
        tiny(query! { from a in &numbers join b in &numbers on a == b where a >= least select count() }).one().unwrap()
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    assert_eq!(
        pool.install(|| (0..64).into_par_iter().map(count).collect::<Vec<_>>()),
        Vec::from_iter((237..=300).rev())
    );
}
