//! What ends a query in one process ends it in all.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use pipewright::__private::watched;
use pipewright::{CancelToken, Cluster, Error, ErrorKind, query, shard};
use pipewright_tests::processes::{Processes, cluster, folder, on_processes, rank};
use pipewright_tests::{runs, tiny};

use crate::{fails, still_works};

/// Those of the other processes end only if they are stopped.
fn endless(cluster: &Cluster, each: impl Fn(u64) -> u64 + Sync) -> pipewright::Query<impl pipewright::Plan> {
    query! { move partitioned from n in 0..u64::MAX group by k: each(n) % 5 select k, rows: count() }
        .on_cluster(cluster)
}

fn signal(name: &str) {
    std::process::Command::new("sh").args(["-c", &format!("kill -{name} {}", std::process::id())]).status().unwrap();
}

#[test]
fn an_error_ends_the_query_everywhere_with_its_cause_and_rank() {
    on_processes(3, |cluster| {
        for guilty in 0..3 {
            let divisor = u64::from(cluster.rank() != guilty);
            let query = query! { partitioned from n in 0..u64::MAX select max(n / divisor) }.on_cluster(cluster);
            fails(
                query.one(),
                ErrorKind::DivisionByZero,
                &[&format!("rank {guilty}: division by zero in `n / divisor`")],
            );
            still_works(cluster);
        }
        // The others have delivered all their rows by then.
        let all = query! { partitioned from n in 0..3 }.on_cluster(cluster);
        let outcome = all.try_for_each(|n| if n == 2 { Err(Error::custom("no")) } else { Ok(()) });
        fails(outcome, ErrorKind::Custom, &[if cluster.rank() == 2 { "no" } else { "rank 2" }]);
        let spilled = tiny(query! { partitioned from n in 0..99 order by n }).on_cluster(cluster);
        let spilled = spilled.spill_to(folder().join(if cluster.rank() == 1 { "missing" } else { "" }));
        fails(spilled.run(), ErrorKind::Io, &["rank 1: cannot make a spill file"]);
        still_works(cluster);
    });
}

#[test]
fn a_panic_resumes_in_its_own_process_and_is_an_error_in_the_others() {
    on_processes(3, |cluster| {
        let query = endless(cluster, |n| if cluster.rank() == 1 { panic!("row {}", n.min(1)) } else { n });
        match catch_unwind(AssertUnwindSafe(|| query.run().map(drop))) {
            Ok(outcome) if cluster.rank() != 1 => fails(outcome, ErrorKind::Cluster, &["rank 1 panicked: row 1"]),
            outcome => assert_eq!(outcome.unwrap_err().downcast_ref::<String>().unwrap(), "row 1"),
        }
        still_works(cluster);
    });
}

#[test]
fn a_timeout_or_a_cancellation_ends_it_everywhere() {
    on_processes(3, |cluster| {
        let timeout = if cluster.rank() == 2 { Duration::from_millis(50) } else { Duration::MAX };
        fails(endless(cluster, |n| n).timeout(timeout).run(), ErrorKind::TimedOut, &["rank 2: ", "50ms"]);
        // A process that only waits for the others is stopped too.
        let rows = if cluster.rank() == 2 { 0 } else { u64::MAX };
        let waiting = query! { partitioned from n in shard(0..rows) select max(n) }.on_cluster(cluster);
        fails(waiting.timeout(timeout).one(), ErrorKind::TimedOut, &["rank 2: "]);
        let token = CancelToken::new();
        let cancelling = endless(cluster, |n| (cluster.rank() == 0).then(|| token.cancel()).map_or(n, |()| 0));
        fails(cancelling.cancel_on(&token).run(), ErrorKind::Cancelled, &["rank 0: "]);
        still_works(cluster);
    });
}

#[test]
fn a_process_that_comes_late_to_a_query_learns_why_it_failed() {
    on_processes(2, |cluster| {
        let (query, sign) = (query! { partitioned from n in 0..9 }.on_cluster(cluster), folder().join("timed out"));
        while cluster.rank() == 1 && !sign.exists() {
            std::thread::sleep(Duration::from_millis(5));
        }
        let timeout = if cluster.rank() == 0 { Duration::from_millis(20) } else { Duration::MAX };
        fails(query.timeout(timeout).run(), ErrorKind::TimedOut, &["rank 0: "]);
        std::fs::write(sign, "").unwrap();
        still_works(cluster);
    });
}

#[test]
fn a_failure_at_any_point_leaves_the_cluster_in_step() {
    on_processes(3, |cluster| {
        let query = || {
            tiny(query! {
                partitioned from a in 0..40_i64 join b in 0..40_i64 on a % 20 == b
                where a > (from c in 0..9_i64 select max(c))?
                group by b select b, total: sum(a) order by total, b
            })
        };
        let (expected, mut failures) = (query().run().unwrap().into_vec(), 0);
        for point in 0..150 {
            let (checks, is_guilty) = (AtomicUsize::new(0), point % 3 == cluster.rank());
            let check = move || {
                if is_guilty && checks.fetch_add(1, Relaxed) == point * point / 8 {
                    Err(Error::custom("planted"))
                } else {
                    Ok(())
                }
            };
            match watched(query().threads(1), Arc::new(check)).on_cluster(cluster).run() {
                Ok(rows) => assert_eq!(*rows, expected),
                outcome => {
                    (fails(outcome, ErrorKind::Custom, &[&format!("rank {}: ", point % 3), "planted"]), failures += 1).1
                }
            }
        }
        assert!(failures >= 30, "{failures}");
    });
}

#[test]
fn a_subquery_fails_only_if_a_row_of_some_process_reaches_it() {
    on_processes(3, |_| {
        let (none, last) = ([0_i64; 50], Vec::from_iter(0..50_i64));
        runs(query! { partitioned from n in &none where n > 0 where exists(from m in 0..9_i64 where 8 / (m - 8) < 0 && m == n) })
            .are_empty();
        runs(query! { partitioned from n in &last where n > 48 where exists(from m in 0..9_i64 where 8 / m > 0 && m == n) })
            .fail_with("rank 0: division");
    });
}

#[test]
fn a_killed_process_is_an_error_at_once() {
    let body = || {
        let (cluster, rows) = (cluster(), AtomicUsize::new(0));
        let query = endless(cluster, |n| {
            (cluster.rank() == 1 && rows.fetch_add(1, Relaxed) == 9999).then(|| signal("KILL")).map_or(n, |()| 0)
        });
        fails(query.run(), ErrorKind::Cluster, &["rank 1 (127.", "its connection has closed"]);
        fails(
            query! { partitioned from n in 0..9 }.on_cluster(cluster).run(),
            ErrorKind::Cluster,
            &["rank 1 ", "is lost"],
        );
    };
    if rank().is_some() {
        return body();
    }
    // No test lasts as long as this timeout.
    let processes = Processes::new(3, &body);
    let [first, mut killed, last] = [0, 1, 2].map(|rank| processes.start(rank, &[("PIPEWRIGHT_TIMEOUT", "100000")]));
    assert!(!processes.succeed(vec![first, last]).contains("panicked"));
    assert_eq!(killed.wait().0.code(), None);
}

#[test]
fn a_frozen_process_is_an_error_after_the_timeout_and_a_busy_one_is_not() {
    let body = || {
        let cluster = cluster();
        std::thread::sleep(Duration::from_secs(if cluster.rank() == 2 { 7 } else { 0 }));
        still_works(cluster);
        let freeze = |n: u64| (n == 5_999_999).then(|| signal("STOP")).map_or(n, |()| 0);
        let query = query! { partitioned from n in 0..6_000_000_u64 select (freeze(n), n) }.on_cluster(cluster);
        fails(query.run(), ErrorKind::Cluster, &["rank 2 (127.", "silent for 5s"]);
    };
    if rank().is_some() {
        return body();
    }
    let processes = Processes::new(3, &body);
    let [first, second, _frozen] = [0, 1, 2].map(|rank| processes.start(rank, &[("PIPEWRIGHT_TIMEOUT", "5")]));
    processes.succeed(vec![first, second]);
}

#[test]
fn a_process_may_exit_as_soon_as_its_run_returns() {
    let body = || {
        let rows = query! { partitioned from n in 0..300_000_u64 select n * 1_000_003 }.on_cluster(cluster()).run();
        std::process::exit(i32::from(rows.unwrap().len() != 300_000));
    };
    if rank().is_some() {
        body();
    }
    for _ in 0..5 {
        let processes = Processes::new(4, &body);
        processes.succeed((0..4).map(|rank| processes.start(rank, &[])).collect());
    }
}

#[test]
fn a_process_that_has_left_is_an_error_for_the_next_query() {
    let body = || {
        let cluster = Cluster::from_env().unwrap();
        still_works(&cluster);
        if cluster.rank() == 0 {
            fails(
                query! { partitioned from n in 0..9 }.on_cluster(&cluster).run(),
                ErrorKind::Cluster,
                &["rank 1 ", "closed"],
            );
        }
    };
    if rank().is_some() {
        return body();
    }
    let processes = Processes::new(2, &body);
    assert!(!processes.succeed((0..2).map(|rank| processes.start(rank, &[])).collect()).contains("panicked"));
}
