//! Queries inside other programs: beside other queries, in pools, under locks and under limits.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::Duration;

use pipewright::{CancelToken, Context, Error, ErrorKind, Source, query, stream};
use pipewright_tests::{start_threads, tiny};
use rayon::prelude::*;

fn pool(threads: usize) -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new().num_threads(threads).thread_name(|_| "lent".to_owned()).build().unwrap()
}

#[test]
fn work_without_end_times_out() {
    let (timeout, keys) = (Duration::from_millis(20), vec![7_u8; 100_000]);
    let kinds = [
        query! { from n in stream(0_u64..) select count() }.timeout(timeout).one(),
        query! { from a in &keys join b in &keys on a == b join c in &keys on c == b
        select count() }
        .timeout(timeout)
        .one(),
        query! { with recursive up = (from n in &[0_i64] union all (from n in up select n + 1)) from n in up
        select count() }
        .recursion_limit(usize::MAX)
        .timeout(timeout)
        .one(),
    ];
    assert_eq!(kinds.map(|result| result.unwrap_err().kind()), [ErrorKind::TimedOut; 3]);
    assert_eq!(query! { from n in 0..5 select count() }.timeout(Duration::MAX).one().unwrap(), 5);
}

#[test]
fn a_cancelled_token_stops_later_runs_too() {
    let tokens = [CancelToken::new(), CancelToken::new()];
    let count = query! { from n in &[1, 2] select count() }.cancel_on(&tokens[0]).cancel_on(tokens[1].clone());
    assert_eq!(count.one().unwrap(), 2);
    drop(tokens[0].cancel_on_drop());
    assert_eq!(count.one().unwrap_err().kind(), ErrorKind::Cancelled);
}

#[test]
fn a_source_that_gives_up_is_not_taken_for_a_short_one() {
    struct Patient(CancelToken);

    impl Source for Patient {
        type Row = i64;
        type Cursor = ();
        type Morsel = ();

        fn open(&self, _: &Context) -> Result<(), Error> {
            Ok(())
        }

        fn claim(&self, (): &mut (), context: &Context) -> Result<Option<()>, Error> {
            self.0.cancel();
            Ok((!context.is_stopped()).then_some(()))
        }

        fn read(&self, (): (), _: &Context) -> Result<Vec<i64>, Error> {
            Ok(vec![1])
        }
    }

    let token = CancelToken::new();
    let error = query! { from n in Patient(token.clone()) select count() }.cancel_on(&token).one().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Cancelled);
}

#[test]
fn helpers_come_from_the_given_pool() {
    let (pool, caller, is_helped) = (pool(3), thread::current().id(), AtomicBool::new(false));
    let is_allowed = |_| {
        let is_lent = thread::current().name() == Some("lent");
        is_helped.fetch_or(is_lent, SeqCst);
        is_lent || thread::current().id() == caller
    };
    let numbers = stream((0_u64..).take_while(|_| !is_helped.load(SeqCst)));
    let strangers = query! { from n in numbers where !is_allowed(n) select count() };
    assert_eq!(strangers.pool(&pool).timeout(Duration::from_secs(60)).one().unwrap(), 0);
}

#[test]
fn a_short_query_ends_while_a_long_one_fills_the_pool() {
    let (pool, token, (started, has_started)) = (pool(2), CancelToken::new(), mpsc::sync_channel(1));
    thread::scope(|scope| {
        let long = scope.spawn(|| {
            let numbers = stream((0_u64..).inspect(|&n| _ = (n == 100_000).then(|| started.send(()))));
            query! { from n in numbers select count() }.threads(8).pool(&pool).cancel_on(&token).one()
        });
        has_started.recv().unwrap();
        assert_eq!(tiny(query! { from n in 0..1000_i64 select sum(n) }).pool(&pool).one().unwrap(), 499_500);
        // So does the pool's other work.
        assert_eq!(pool.install(|| 7), 7);
        token.cancel();
        assert_eq!(long.join().unwrap().unwrap_err().kind(), ErrorKind::Cancelled);
    });
}

#[test]
fn queries_run_inside_expressions() {
    let below = |end: i64| tiny(query! { move from n in 0..end select count() }).one().unwrap();
    let by_rayon = |end: i64| (0..end).into_par_iter().map(below).count() as i64;
    assert_eq!(tiny(query! { from n in 0..40_i64 select sum(below(n) + by_rayon(n)) }).one().unwrap(), 1560);
}

#[test]
fn queries_run_under_a_mutex_that_other_jobs_want() {
    let (pool, numbers) = (pool(2), Mutex::new(Vec::from_iter(0..200_i64)));
    let total = |_| {
        let numbers = numbers.lock().unwrap();
        let numbers = &numbers[..];
        tiny(query! { from a in numbers join b in numbers on a == b select sum(b) }).one().unwrap()
    };
    assert_eq!(pool.install(|| (0..50).into_par_iter().map(total).collect::<Vec<_>>()), [19_900; 50]);
}

#[tokio::test]
async fn dropping_a_future_cancels_its_query() {
    let token = CancelToken::new();
    let guard = token.cancel_on_drop();
    start_threads();
    let task =
        tokio::task::spawn_blocking(|| query! { from n in stream(0_u64..) select count() }.cancel_on(token).one());
    let request = async move { (std::future::pending::<()>().await, drop(guard)) };
    tokio::time::timeout(Duration::from_millis(5), request).await.unwrap_err();
    assert_eq!(task.await.unwrap().unwrap_err().kind(), ErrorKind::Cancelled);
}

#[test]
#[cfg(target_pointer_width = "64")]
fn more_rows_than_ids_are_refused_or_streamed() {
    let units = [(); 1 << 32];
    let error = query! { from unit in &units select count() }.one().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TooManyRows);
    assert_eq!(error.to_string(), "a source holds 4294967296 rows, and the limit is 4294967295");

    let half = &units[..1 << 31];
    assert_eq!(query! { from a in half from b in &[(), (), ()] limit 5 select count() }.one().unwrap(), 5);
    assert_eq!(query! { from n in 0..1_u64 << 40 offset 2 limit 1 }.one().unwrap(), 2);
}
