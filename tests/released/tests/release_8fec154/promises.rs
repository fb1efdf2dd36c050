//! What the manual promises of the order and the number of evaluations.

use std::sync::atomic::{AtomicI64, Ordering::SeqCst};

use pipewright::{ErrorKind, query};

use crate::support::*;

/// Gives 1, 2, 3 and so on.
#[derive(Default)]
struct Counter(AtomicI64);

impl Counter {
    fn tick(&self) -> i64 {
        self.0.fetch_add(1, SeqCst) + 1
    }

    fn calls(&self) -> i64 {
        self.0.load(SeqCst)
    }
}

fn tick(counter: &Counter) -> i64 {
    counter.tick()
}

#[test]
fn a_call_that_names_no_column_runs_once_per_run() -> Outcome {
    #[derive(Clone, Debug, PartialEq, Eq, Hash)]
    struct Stamped {
        loaded: i64,
    }
    let counters: [Counter; 8] = Default::default();
    let [condition, named, key, argument, column, field, body, part] = &counters;
    let closure = || named.tick();
    let rows = query! {
        from n in 0..50_000_i64
        where tick(condition) > 0
        let stamp = closure()
        group by stamp, bucket: key.tick(), row: n
        select stamp, bucket,
            total: sum(tick(argument)),
            whole: tick(column),
            inside: Stamped { loaded: tick(field) },
            mapped: (row..row + 2).map(|_| tick(body)).max(),
            added: row + tick(part) - row
        distinct
    };
    assert_eq!(counters.each_ref().map(Counter::calls), [0; 8]);
    for run in [1, 2] {
        let r = rows.one()?;
        assert_eq!([r.stamp, r.bucket, r.total, r.whole, r.inside.loaded, r.mapped.unwrap(), r.added], [run; 7]);
        assert_eq!(counters.each_ref().map(Counter::calls), [run; 8]);
    }
    Ok(())
}

#[test]
fn a_source_is_evaluated_when_the_query_is_made_and_an_unused_let_never() -> Outcome {
    let (source, unused) = (Counter::default(), Counter::default());
    let rows = query! { from n in vec![source.tick()] let never = unused.0.fetch_add(n, SeqCst) select n };
    assert_eq!(source.calls(), 1);
    assert_eq!((rows.one()?, rows.one()?, source.calls(), unused.calls()), (1, 1, 1, 0));
    Ok(())
}

#[test]
fn a_failing_constant_surfaces_only_if_a_row_reaches_it() -> Outcome {
    let above = |least: i32| query! { from n in &[1, 2] where n > least select n + "x".parse::<i32>().or_fail() }.run();
    assert!(above(5)?.is_empty());
    assert_eq!(kind(above(0)), ErrorKind::Custom);
    Ok(())
}

#[test]
fn guards_hold() -> Outcome {
    let (divisors, names) = ([(1, 0), (2, 4), (3, 0)], ["zero", "one", "two"]);
    let rows = query! {
        from k in &[1, 2]
        join (id, d) in &divisors on id == k
        where names[id as usize] != "zero"
        let safe = if d == 0 { -1 } else { 8 / d }
        where d == 0 || 8 / d > 1
        select (sum(safe), sum(8 / d where d != 0), count(where d != 0 && 8 / d == 2))
    };
    assert_eq!(rows.one()?, (1, 2, 1));
    Ok(())
}

#[test]
fn source_order_is_kept_at_any_thread_count() -> Outcome {
    for threads in [0, 1, 4] {
        let rows = query! { from n in 0..300_000 where n % 100_000 < 2 select n + 1 limit 5 }.threads(threads);
        assert_eq!(rows.run()?, [1, 2, 100_001, 100_002, 200_001]);
    }
    Ok(())
}

#[test]
fn a_panic_of_the_users_resumes_on_the_calling_thread() {
    fn refuse(n: i32) -> i32 {
        if n == 70_000 { std::panic::panic_any(n) } else { n }
    }
    let rows = query! { from n in 0..100_000 select refuse(n) };
    let payload = std::panic::catch_unwind(|| rows.run()).unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&70_000));
}

#[test]
fn a_failed_query_drops_its_values() {
    let shared = std::sync::Arc::new(());
    let rows = query! {
        from r in pipewright::stream((0..5000).map(|n| (n, shared.clone())))
        order by r.0 desc
        select (1 / r.0, r.1)
    };
    assert_eq!((kind(rows.run()), std::sync::Arc::strong_count(&shared)), (ErrorKind::DivisionByZero, 1));
}
