//! When subqueries may fail, `with`, and recursion.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use pipewright::{ErrorKind, query, stream};
use pipewright_tests::runs;

#[test]
fn a_failure_surfaces_only_if_a_row_reaches_it() {
    let inner = [(0, 0), (1, 4)];
    runs(query! { from k in &[1] select (from i in &inner where i.0 == k select sum(8 / i.1)) }).are([Some(2)]);
    runs(query! { from k in &[0, 1] where k == 0 || exists(from i in &inner where i.0 == k && 8 / i.1 > 1) })
        .are([0, 1]);
    runs(
        query! { from k in &[0, 1] select if k > 0 { (from i in &inner where i.0 == k select 8 / i.1) } else { None } },
    )
    .are([None, Some(2)]);
    runs(query! { from k in &[1] where k > 1 select (from i in &inner select sum(8 / i.1)) }).are_empty();
    runs(query! { from k in &[1] select k > 0 || (from i in &inner select i.1)? > 0 }).are([Some(true)]);
    runs(query! { from k in &[1] select (from i in &inner select sum(8 / i.1)) }).fail_with("division by zero");
    for (keys, fails) in [(&[][..], false), (&[2], true)] {
        let found = runs(query! { from k in keys join j in &[2] on j == k where exists(from i in &inner
        where 8 / i.1 > 0 && i.0 == k) select k });
        if fails { found.fail_with("division by zero") } else { drop(found.are_empty()) }
    }
}

#[test]
fn a_subquery_keeps_the_order_of_the_outer_rows() {
    let rows = [(1, vec![5, 6]), (3, vec![]), (2, vec![9])];
    runs(query! { from o in &rows order by o.0 desc select (o.0, (from n in o.1 select sum(n))) }).are([
        (3, None),
        (2, Some(9)),
        (1, Some(11)),
    ]);
}

#[test]
fn the_same_text_inside_a_subquery_is_over_other_rows() {
    runs(query! { from n in 0..4 select rows: count() select (rows, (from n in 0..7 select count())) }).are([(4, 7)]);
}

#[test]
fn a_with_runs_once() {
    let pulled = AtomicUsize::new(0);
    let pairs = query! {
        with small = (from n in stream((0..5).inspect(|_| _ = pulled.fetch_add(1, SeqCst))) where n < 3)
        from a in small from b in small where a < b select count()
    };
    assert_eq!((pairs.one().unwrap(), pulled.load(SeqCst)), (3, 5));
}

#[test]
fn a_cycle_ends_with_union_and_fails_with_union_all() {
    let edges = [("a", "b"), ("b", "c"), ("c", "a"), ("x", "y")];
    runs(query! { with recursive r = (from n in &["a"] union (from n in r join e in &edges on e.0 == n select e.1))
    from n in r })
    .hold(["a", "b", "c"]);
    let endless = query! { with recursive r = (from n in &["a"] union all (from n in r join e in &edges on e.0 == n
    select e.1)) from n in r };
    let error = endless.run().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::RecursionLimit);
    assert!(error.to_string().starts_with("`r` still grows after 10000 rounds"), "{error}");
}

#[test]
fn the_recursion_limit_counts_the_rounds_that_add_rows() {
    let up_to_five = || {
        query! { with recursive r = (from n in &[0] union all (from n in r where n < 5 select n + 1))
        from n in r select max(n) }
    };
    assert_eq!(up_to_five().recursion_limit(5).one().unwrap(), Some(5));
    assert_eq!(up_to_five().recursion_limit(4).one().unwrap_err().kind(), ErrorKind::RecursionLimit);
}

#[test]
fn a_union_matches_names_and_keeps_the_order_of_its_inputs() {
    runs(query! {
        from n in 0..9 select a: n, b: None
        union all (from n in 9..20 select b: Some("x"), a: n)
        union all (from n in &[20] select a: n, b: None)
        where b.is_some() == (9..20).contains(&a)
        select a
    })
    .are(0..=20);
}

#[test]
fn an_outer_column_is_still_one_after_a_subquery_has_selected_it() {
    let rows = [(Some(1), 'a'), (None, 'b')];
    runs(query! { from o in &rows where exists(from i in &rows select a: o.0, b: i.0 distinct where b == o.0)
    select o.1 })
    .are(['a']);
}

#[test]
fn a_scalar_of_an_outer_joined_column_is_missing_without_rows() {
    runs(query! { from a in &[1] left join b in &[1] on a == b select (from n in 0..0 select b) }).are([None::<i32>]);
}

#[test]
fn patterns_guard_a_subquery() {
    let rows = [(0, None), (7, Some(1))];
    runs(query! { from (n, _) in &rows select match n { 0 => None, _ => (from m in &[1] where m == 7 / n select m) } })
        .are([None, Some(1)]);
    runs(query! { from (_, d) in &rows select if let Some(1) = d { (from m in &[1] where m == d.unwrap()
    select m) } else { None } })
    .are([None, Some(1)]);
}
