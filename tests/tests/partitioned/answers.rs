//! The promises of the manual hold across exchanges.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use pipewright::{Decimal, ErrorKind, query, stream};
use pipewright_tests::Strategy::{Absorbed, ExchangeFilter, Repartitioned, Sliced, Spilled};
use pipewright_tests::{runs, tiny};

use crate::{events, same};

#[test]
fn order_is_kept_where_it_is_promised() {
    let events = events(300);
    same!(are: from e in &events order by e.user desc select e.id, e.note).using(&[Spilled, Repartitioned, Sliced]);
    same!(are: from e in &events where exists(from o in &events where o.user? == e.id as i32) select e.id);
    same!(are: from e in &events order by e.note limit 2 per e.user offset 3 select e.id);
    same!(hold: from e in &events group by e.user select user, ids: collect(e.id), last: last(e.note));
    same!(hold: from e in &events select e.id, before: lag(e.id) over (partition by e.note), n: row_number() over (partition by e.user));
}

#[test]
fn keys_meet_whatever_their_types() {
    let (small, wide) = ([1_i8, 2, 3, -4], [100, 250, 300, -400].map(Decimal::<2>::from_units));
    runs(query! { partitioned from a in &small join b in &wide on a == b select a })
        .hold([1, 3, -4])
        .using(&[ExchangeFilter]);
    let floats = [0.0, -0.0, f64::NAN, -f64::NAN, 1.5];
    runs(query! { partitioned from x in &floats group by x select count() }).hold([2, 2, 1]).using(&[Absorbed]);
}

#[test]
fn a_named_value_is_evaluated_once_for_its_row() {
    let (events, calls) = (events(200), AtomicUsize::new(0));
    let noted = |note: &str| (calls.fetch_add(1, Relaxed), note.to_uppercase()).1;
    let query =
        query! { partitioned from e in &events let text = noted(e.note) order by text limit 3 per e.user select text };
    assert!(tiny(query).run().unwrap().is_sorted() && calls.swap(0, Relaxed) == 200);

    let ticket = || calls.fetch_add(1, Relaxed);
    let tickets = query! {
        partitioned from a in 0..20 let ticket = each ticket() join b in 0..60 on a == b % 20 group by ticket select count()
    };
    assert_eq!(tiny(tickets).run().unwrap(), [3; 20]);
}

#[test]
fn a_subquery_that_no_row_reaches_does_not_fail() {
    let failing =
        |count| query! { move partitioned from a in 0..count where exists(from b in 0..9 where 5 / b > 0 && b == a) };
    runs(failing(0)).are_empty();
    assert_eq!(tiny(failing(3)).run().unwrap_err().kind(), ErrorKind::DivisionByZero);
}

#[test]
fn a_stream_is_read_once_and_no_further_than_a_limit() {
    let rows = 2000;
    assert_eq!(
        query! { partitioned from n in stream(0..) limit rows group by n % 2 select count() }.run().unwrap(),
        [1000; 2]
    );
    let inner = query! { partitioned from n in 0..500 group by k: n % 100 select k order by k };
    assert_eq!(tiny(query! { from k in inner where k % 40 == 0 }).run().unwrap(), [0, 40, 80]);
}

#[test]
fn the_keys_of_a_subquery_filter_the_inputs_of_a_join_by_the_same_key() {
    let events = events(400);
    same!(hold: from a in &events join b in &events on a.id == b.id
        where exists(from id in (from e in &events group by id: e.id / 2 where sum(e.id) < 30 select id) where id == a.id)
        select (a.id, b.note));
    // A row whose match was dropped would seem to have none.
    same!(hold: from a in &events left join b in &events on a.id == b.id where b.id.unwrap() >= 0
        join n in 0..5_i64 on n == a.id select a.id);
}

#[test]
fn a_subquery_that_goes_first_fails_only_if_a_row_reaches_it() {
    let (events, large) = (events(100), [(1_i64, i64::MAX), (1, 1)]);
    let from = |least: i64| {
        let (events, large) = (&events, &large);
        tiny(query! { move partitioned from e in events where e.id >= least
            where exists(from id in (from l in large group by id: l.0 where sum(l.1) > 0 select id) where id == e.id)
            select e.id
        })
    };
    assert!(from(100).run().unwrap().is_empty());
    assert_eq!(from(99).run().unwrap_err().kind(), ErrorKind::Overflow);
}

#[test]
fn a_window_keeps_the_order_that_a_stored_query_has_made() {
    same!(are: with sorted = (from n in 0..40_i64 order by n desc select n)
        from a in sorted where a <= (from b in sorted select max(b))?
        select (a, row_number() over (partition by a % 3)));
}
