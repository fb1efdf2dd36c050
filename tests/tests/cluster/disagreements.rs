//! Processes that do not do the same are refused, and can go on.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use pipewright::{ErrorKind, query};
use pipewright_tests::processes::on_processes;

use crate::{fails, still_works};

#[test]
fn another_query_parameter_or_source_is_refused_before_any_row() {
    on_processes(3, |cluster| {
        let (is_odd, rows) = (cluster.rank() == 1, AtomicUsize::new(0));
        let seen = |n: usize| (rows.fetch_add(1, Relaxed), n).1;
        let refused = |outcome: Result<(), _>, words: &[&str]| {
            fails(outcome, ErrorKind::Cluster, words);
            still_works(cluster);
        };
        let (plain, other) = (
            query! { partitioned from n in 0..9 select seen(n) },
            query! { partitioned from m in 0..9 select seen(m) },
        );
        let (plain, other) = (plain.on_cluster(cluster), other.on_cluster(cluster));
        refused(
            if is_odd { other.run() } else { plain.run() }.map(drop),
            &["the query that they run", "rank 1", "m in 0..9"],
        );
        refused(if is_odd { plain.for_each(drop) } else { plain.run().map(drop) }, &["all rows", "its share"]);
        let (count, list) = (3 + usize::from(is_odd), vec![7; 3 + usize::from(is_odd)]);
        let limited = query! { partitioned from n in 0..9 order by seen(n) limit count };
        refused(limited.on_cluster(cluster).for_each(drop), &["`limit count`", "rank 0 has 3, and rank 1 has 4"]);
        let turned = query! { partitioned from n in 0..9 order by seen(n) desc if is_odd };
        refused(turned.on_cluster(cluster).for_each(drop), &["`desc if is_odd`"]);
        let picked = query! { partitioned from n in 0..9 order by match is_odd { true => seen(n), false => n % 2 } };
        refused(picked.on_cluster(cluster).for_each(drop), &["`order by match is_odd`"]);
        refused(
            query! { partitioned from n in &list select seen(n) }.on_cluster(cluster).for_each(drop),
            &["4 rows", "shard(..)"],
        );
        refused(query! { partitioned from n in 0..count select seen(n) }.on_cluster(cluster).for_each(drop), &["0..4"]);
        assert_eq!(rows.into_inner(), 0);
    });
}

#[test]
fn a_call_that_names_no_column_must_give_one_value() {
    on_processes(3, |cluster| {
        let own = || cluster.rank() as f64;
        let sum = query! { partitioned from n in 0..9 select sum(f64::from(n) + own()) }.on_cluster(cluster);
        fails(sum.one(), ErrorKind::Cluster, &["the value of `own()`"]);
        // Only the last process has a row that reaches it.
        let late = query! { partitioned from n in 0..9 where n == 8 select f64::from(n) + own() }.on_cluster(cluster);
        assert_eq!(late.one().unwrap(), 10.0);
    });
}
