//! The windows that SQLite cannot check.

use pipewright::{SignedDuration, Timestamp, date, query};
use pipewright_tests::Strategy::SplitPartition;
use pipewright_tests::runs;

use crate::aggregates::Product;

#[test]
fn rows_keep_their_order() {
    runs(query! { from n in &[3, 1, 2]
    select (n, row_number() over (order by n), row_number() over (), sum(n) over ()) })
    .are([(3, 3, 1, 6), (1, 1, 2, 6), (2, 2, 3, 6)]);
}

#[test]
fn any_aggregate_slides() {
    let mut random = fastrand::Rng::with_seed(5);
    let rows: Vec<(usize, i64)> = (0..120).map(|position| (position, random.i64(1..6))).collect();
    for (before, after) in [(0_i64, 0_i64), (3, 2), (-2, 9), (5, -3), (1, -4)] {
        let expected = rows.iter().map(|&(position, _)| {
            let is_in = |row: &&(usize, i64)| {
                row.0 / 50 == position / 50 && (-before..=after).contains(&(row.0 as i64 - position as i64))
            };
            let frame: Vec<_> = rows.iter().filter(is_in).map(|row| row.1).collect();
            let mut sorted = frame.clone();
            sorted.sort_unstable();
            let median =
                sorted.get(sorted.len() / 2).map(|upper| (upper + sorted[(sorted.len() - 1) / 2]) as f64 / 2.0);
            sorted.dedup();
            (
                median,
                frame.iter().product::<i64>(),
                frame.last().copied(),
                sorted.len(),
                sorted.iter().sum::<i64>(),
                frame,
            )
        });
        runs(query! {
            from (position, n) in &rows
            let part = position / 50
            select (
                median(n) over (partition by part rows -before..=after),
                aggregate(Product, n) over (partition by part rows -before..=after),
                last(n) over (partition by part rows -before..after + 1),
                count(distinct n) over (partition by part rows -before..=after),
                sum(distinct n) over (partition by part rows -before..=after),
                collect(n) over (partition by part rows -before..=after),
            )
        })
        .are(expected);
    }
}

#[test]
fn a_large_partition_is_shared_among_threads() {
    let mut random = fastrand::Rng::with_seed(6);
    // Large partitions lie between small ones.
    let row = |n: i64| (if n % 9 == 0 { n % 5 * 2 } else { n % 2 * 4 + 1 }, random.i64(0..60), n);
    let rows = Vec::from_iter((0..200).map(row));
    let mut sorted = rows.clone();
    sorted.sort_unstable();
    for (before, after) in [(0_i64, 0_i64), (3, 2), (30, 0), (1000, -2), (-20, 1000), (-40, 41)] {
        let expected = rows.iter().map(|row| {
            let own = Vec::from_iter(sorted.iter().filter(|other| other.0 == row.0).zip(0_i64..));
            let place = own.iter().find(|(other, _)| *other == row).unwrap().1;
            let within = |is_in: &dyn Fn(i64, i64) -> bool| {
                Vec::from_iter(
                    own.iter().filter(|(other, at)| is_in(at - place, other.1 - row.1)).map(|(other, _)| other.2),
                )
            };
            let by_rows = within(&|rows, _| (-before..=after).contains(&rows));
            (
                (by_rows.iter().sum::<i64>(), by_rows.first().copied(), by_rows.last().copied()),
                within(&|_, keys| (-before..=after).contains(&keys)).iter().sum::<i64>(),
                within(&|_, keys| keys <= 0).iter().sum::<i64>(),
                (within(&|rows, _| rows == -before.abs()).pop(), own.len()),
            )
        });
        runs(query! {
            from (key, time, n) in &rows
            select (
                (
                    sum(n) over (partition by key order by time rows -before..=after),
                    first(n) over (partition by key order by time rows -before..=after),
                    last(n) over (partition by key order by time rows -before..=after),
                ),
                sum(n) over (partition by key order by time range -before..=after),
                sum(n) over (partition by key order by time),
                (lag(n, before.abs()) over (partition by key order by time), count() over (partition by key)),
            )
        })
        .are(expected)
        .using(&[SplitPartition]);
    }
}

#[test]
fn a_range_counts_in_the_units_of_its_key() {
    let days = [date!(2024 - 02 - 28), date!(2024 - 03 - 01), date!(2024 - 03 - 04)];
    runs(query! { from d in &days select count() over (order by d range -2..=0) }).are([1, 2, 1]);
    runs(query! { from d in &days select count() over (order by d desc range -3..0) }).are([1, 1, 0]);
    let (times, gap) = (days.map(Timestamp::from), SignedDuration::from_hours(72));
    runs(query! { from t in &times select count() over (order by t range SignedDuration::ZERO..=gap) }).are([2, 2, 1]);
    runs(query! { from x in &[0.5, f64::NAN, 1.0, f64::INFINITY] select count() over (order by x range -0.5..=0.0) })
        .are([1, 1, 2, 1]);
    runs(query! { from n in &[i64::MIN, i64::MAX] select count() over (order by n range i64::MIN..=i64::MAX) })
        .are([1, 1]);
}

#[test]
fn windows_see_groups_and_where_qualifies() {
    runs(query! { from n in 1..=6 group by k: n % 3 select (k, sum(sum(n)) over (order by k)) }).hold([
        (0, 9),
        (1, 14),
        (2, 21),
    ]);
    runs(query! { from n in &[5, 9, 7] where n < 9 && rank() over (order by n desc) <= 2 }).are([7]);
    runs(query! { from n in &[1] select ntile(0) over () }).fail_with("at least one tile");
}

#[test]
fn limit_per_keeps_the_order_of_its_input() {
    let rows = [("a", 3), ("b", 9), ("a", 7), ("a", 5), ("b", 1)];
    runs(query! { from (k, n) in &rows limit 1 per k }).are([("a", 3), ("b", 9)]);
    runs(query! { from (k, n) in &rows order by n desc where n < 9 limit 2 per k select n }).are([7, 5, 1]);
}

#[test]
fn a_match_picks_the_sort_key_at_run_time() {
    enum Key {
        Name,
        Price { sign: i32 },
        Both,
    }
    let rows = [("b", 1), ("a", 1), ("c", 2)];
    for (key, expected) in
        [(Key::Name, "abc"), (Key::Price { sign: -1 }, "cab"), (Key::Price { sign: 1 }, "abc"), (Key::Both, "cba")]
    {
        runs(query! {
            from (name, price) in &rows
            order by match key { Key::Name => name, Key::Price { sign } => price * sign, _ => (price desc,
                name desc) }, name
            select name.chars().next().unwrap()
        })
        .are(expected.chars());
    }
    runs(query! { from (name, _) in &rows order by match name { "c" => 0, _ => 1 } select name }).are(["c", "b", "a"]);
}
