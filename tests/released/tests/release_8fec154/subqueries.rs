//! Subqueries, `with` and recursion.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use pipewright::{ErrorKind, query, stream};

use crate::aggregates::Product;
use crate::support::*;

#[test]
fn subqueries_name_outer_columns() -> Outcome {
    let (keys, items) = ([Some(1), Some(2), None], [(Some(1), 3), (Some(1), 4), (None, 5)]);
    let rows = query! {
        from k in &keys
        select (
            k,
            exists(from i in &items where i.0 == k),
            (from i in &items where i.0 == k select count()),
            (from i in &items where i.0 == k select sum(i.1)),
            (from i in &items where i.0 == k select aggregate(Product, i.1)),
            (from i in &items where i.0 == k order by i.1 desc limit 1 select i.1),
        )
    };
    assert_eq!(
        sorted(rows.run()?),
        [(None, false, 0, None, 1, None), (Some(1), true, 2, Some(7), 12, Some(4)), (Some(2), false, 0, None, 1, None)]
    );
    let unmatched = query! {
        from k in (with known = (from k in &keys where k? != 3) from k in known)
        where !exists(from i in &items where i.0 == k select i.1) && k? < (from i in &items select max(i.1))?
    };
    assert_eq!(unmatched.run()?, [Some(2)]);
    Ok(())
}

#[test]
fn a_second_row_of_a_scalar_fails_only_if_a_row_reaches_it() -> Outcome {
    let items = [(1, 3), (1, 4), (2, 5)];
    let lookup = |keys: &[i32]| query! { from k in keys select (from i in &items where i.0 == k select i.1) }.one();
    assert_eq!((lookup(&[2])?, lookup(&[3])?), (Some(5), None));
    assert_eq!(kind(lookup(&[1])), ErrorKind::RowCount);
    Ok(())
}

#[test]
fn a_with_runs_once() -> Outcome {
    let calls = AtomicUsize::new(0);
    let pairs = query! {
        with small = (from n in stream((0..5).inspect(|_| _ = calls.fetch_add(1, SeqCst))) where n < 3)
        with tens = (from n in small select n, ten: n * 10)
        from a in small
        join t in tens on t.n == a + 1
        select (a, t.ten)
    };
    assert_eq!((sorted(pairs.run()?), calls.load(SeqCst)), (vec![(0, 10), (1, 20)], 5));
    Ok(())
}

#[test]
fn recursion_ends_when_no_rows_are_new() -> Outcome {
    let edges = [('a', 'b'), ('b', 'c'), ('c', 'a'), ('x', 'y')];
    let reached = query! {
        with recursive seen = (from n in &['a'] union (from n in seen join e in &edges on e.0 == n select e.1))
        from n in seen
    };
    assert_eq!(sorted(reached.run()?), ['a', 'b', 'c']);

    let up_to = |end: i32| {
        query! {
            move with recursive up = (from n in &[0] select depth: n
                union all (from u in up where u.depth < end select depth: u.depth + 1))
            from u in up select max(u.depth)
        }
    };
    assert_eq!(up_to(5).recursion_limit(5).one()?, Some(5));
    assert_eq!(kind(up_to(5).recursion_limit(4).one()), ErrorKind::RecursionLimit);
    assert_eq!(up_to(10_000).one()?, Some(10_000));
    assert_eq!(kind(up_to(10_001).one()), ErrorKind::RecursionLimit);
    Ok(())
}
