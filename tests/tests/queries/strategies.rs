//! Each strategy of the runtime, on each kind of source, against plain iterator code.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use pipewright::{Table, date, query, stream};
use pipewright_tests::Strategy::*;
use pipewright_tests::shop::{Customer, Order, Status, customers, orders};
use pipewright_tests::{for_each_source, runs};

fn pairs<'a>(orders: &'a [Order], customers: &'a [Customer], on: fn(&Order, &Customer) -> bool) -> Vec<(i64, &'a str)> {
    orders.iter().flat_map(|o| customers.iter().filter(move |c| on(o, c)).map(|c| (o.id, c.name.as_str()))).collect()
}

fn totals<K: Ord>(orders: &[Order], key: impl Fn(&Order) -> K) -> Vec<(K, i64, i64)> {
    let mut groups = BTreeMap::<K, (i64, i64)>::new();
    for order in orders {
        let (count, sum) = groups.entry(key(order)).or_default();
        (*count, *sum) = (*count + 1, *sum + i64::from(order.quantity));
    }
    groups.into_iter().map(|(key, (count, sum))| (key, count, sum)).collect()
}

#[test]
fn filters_keep_source_order() {
    let (rows, since) = (orders(900), date!(2024 - 01 - 05));
    let passes = |o: &&Order| {
        o.placed >= since && o.region != "south" && o.discount.is_some_and(|d| d > 0.1) && o.status == Status::Paid
    };
    for_each_source!(orders = rows => runs(query! {
        from o in orders
        where o.placed >= since && o.region != "south" && o.discount? > 0.1 && o.status == Status::Paid
    })
    .are(rows.iter().filter(passes)));
}

#[test]
fn a_table_decides_conditions_and_keys_by_its_codes() {
    let rows = orders(900);
    let table: Table<_> = rows.iter().cloned().collect();
    let ids = |test: fn(&&Order) -> bool| rows.iter().filter(test).map(|o| o.id);
    runs(query! { from o in &table where o.quantity >= 3 && o.quantity < 9 select o.id })
        .are(ids(|o| (3..9).contains(&o.quantity)))
        .using(&[CodeRange]);
    runs(query! { from o in &table where o.placed.day() == 2 select o.id })
        .are(ids(|o| o.placed.day() == 2))
        .using(&[CodeTable]);
    runs(query! { from o in &table where o.customer.is_none() select o.id })
        .are(ids(|o| o.customer.is_none()))
        .using(&[CodeTable]);
    runs(query! { from o in &table group by o.note select (note, count(), sum(o.quantity)) })
        .hold(totals(&rows, |o| o.note.clone()))
        .using(&[CodesAsKeys]);
    runs(
        query! { from o in &table group by region: o.region.to_uppercase() select (region, count(), sum(o.quantity)) },
    )
    .hold(totals(&rows, |o| o.region.to_uppercase()))
    .using(&[KeyPerCode, InternedKey]);
}

#[test]
fn unique_dense_keys_are_addressed_directly() {
    let (o, c) = (orders(500), customers());
    let expected = pairs(&o, &c, |o, c| o.customer.map(i64::from) == Some(c.id) && o.quantity > 2);
    for_each_source!(orders = o, customers = c => runs(query! {
        from o in orders join c in customers on o.customer == c.id where o.quantity > 2 select (o.id, c.name)
    })
    .hold(&expected)
    .using(&[DirectJoin, BitmapFilter, ParallelBuild, FilterDropped]));
}

#[test]
fn repeated_keys_and_residual_conditions() {
    let (o, c) = (orders(200), customers());
    let expected = pairs(&o, &c, |o, c| o.region == c.region && i64::from(o.quantity) > c.id);
    for_each_source!(orders = o, customers = c => runs(query! {
        from o in orders join c in customers on o.region == c.region && o.quantity as i64 > c.id select (o.id, c.name)
    })
    .hold(&expected)
    .using(&[DirectMultiJoin, InternedKey]));
}

#[test]
fn sparse_and_compound_keys_are_hashed() {
    let (o, c) = (orders(500), customers());
    let expected = pairs(&o, &c, |o, c| o.token == c.token && o.region == c.region && o.quantity > 2);
    for_each_source!(orders = o, customers = c => runs(query! {
        from o in orders
        join c in customers on (o.token, o.region) == (c.token, c.region)
        where o.quantity > 2
        select (o.id, c.name)
    })
    .hold(&expected)
    .using(&[HashJoin, BloomFilter]));
}

#[test]
fn groups_are_dense_hashed_or_partitioned() {
    let rows = orders(2000);
    for_each_source!(orders = rows => {
        runs(query! { from o in orders group by o.status select (status, count(), sum(o.quantity)) })
            .hold(totals(&rows, |o| o.status)).using(&[DenseGroups]);
        runs(query! { from o in orders group by key: (o.token, o.customer) select (key, count(), sum(o.quantity)) })
            .hold(totals(&rows, |o| (o.token, o.customer)))
            .using(&[LocalGroups, PartitionedGroups]);
        runs(query! { from o in orders group by half: o.id / 2 select (half, count(), sum(o.quantity)) })
            .hold(totals(&rows, |o| o.id / 2)).using(&[GroupedRuns, AscendingGroups]);
        runs(query! { from o in orders group by lap: o.id % 700 / 3 select (lap, count(), sum(o.quantity)) })
            .hold(totals(&rows, |o| o.id % 700 / 3)).using(&[PartitionedGroups]);
        runs(query! { from o in orders group by lap: o.id % 14 select (lap, count(), sum(o.quantity)) })
            .hold(totals(&rows, |o| o.id % 14));
        runs(query! { from o in orders group by step: o.id.max(50) - o.id % 3 select (step, count(), sum(o.quantity)) })
            .hold(totals(&rows, |o| o.id.max(50) - o.id % 3));
    });
}

#[test]
fn sorts_are_stable() {
    let rows = orders(700);
    let mut sorted = rows.clone();
    sorted.sort_by_key(|o| (Reverse(o.status), o.note.clone()));
    for_each_source!(orders = rows => {
        runs(query! { from o in orders order by o.status desc, o.note nulls first }).are(&sorted)
            .using(&[SerialSort, ParallelSort]);
        runs(query! { from o in orders order by o.status desc, o.note nulls first offset 3 limit 5 })
            .are(&sorted[3..8]).using(&[TopN]);
        #[expect(deprecated, reason = "an `offset` after a `limit` is warned of")]
        runs(query! { from o in orders where o.id % 2 == 1 offset 40 limit 30 offset 5 select o.id })
            .are((91..140).step_by(2));
    });
}

#[test]
fn keys_of_words_are_packed_for_a_sort_as_far_as_they_fit() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut wide = || [i64::MIN, -1, 0, 1, i64::MAX][random.usize(..5)];
    let rows = Vec::from_iter((0..3000).map(|n| (n, (n % 7 > 0).then_some(n * 31 % 11 - 5), wide(), wide() as u64)));
    type Row = (i32, Option<i32>, i64, u64);
    let ids = |order: fn(&Row) -> [i128; 3]| {
        let mut sorted = rows.clone();
        sorted.sort_by_key(order);
        Vec::from_iter(sorted.iter().map(|row| row.0))
    };
    for source in [&rows, &rows[..2].to_vec()] {
        let expected = |ids: Vec<i32>| ids.into_iter().filter(|&id| (id as usize) < source.len());
        runs(query! { from r in source order by r.1 desc nulls last select r.0 })
            .are(expected(ids(|r| [r.1.map_or(9, |n| -n).into(), 0, 0])))
            .using(&[PackedSort]);
        runs(query! { from r in &pipewright_tests::Batches(source) order by r.1 nulls first, r.2 desc select r.0 })
            .are(expected(ids(|r| [r.1.unwrap_or(-9).into(), -i128::from(r.2), 0])));
    }
    runs(query! { from r in &rows order by r.3 select r.0 }).are(ids(|r| [r.3.into(), 0, 0])).using(&[WideSort]);
    let by_all = ids(|r| [r.2.into(), -i128::from(r.3), r.1.unwrap_or(9).into()]);
    runs(query! { from r in &rows order by r.2, r.3 desc, r.1 nulls last offset 5 limit 2000 select r.0 })
        .are(&by_all[5..2005])
        .using(&[PrefixSort]);

    let before = |a: &Row| rows.iter().filter(|b| b.1 == a.1 && (b.2, b.3) < (a.2, a.3)).count() + 1;
    runs(query! { from r in &rows select rank() over (partition by r.1 order by r.2, r.3) })
        .are(rows.iter().map(before))
        .using(&[PrefixSort]);
}

#[test]
fn keys_with_text_are_sorted_as_bytes() {
    let mut random = fastrand::Rng::with_seed(8);
    let parts =
        ["", "\0", "a", "b", "\u{10FFFF}", "é", "https://www.example.com/", "a long part that many texts share"];
    let mut text = |most| String::from_iter((0..random.usize(..most)).map(|_| parts[random.usize(..parts.len())]));
    let rows = Vec::from_iter((0..2500).map(|n| (n, text(5), (n % 5 > 0).then(|| text(3)), n % 3 - 1)));
    let ids = |order: &dyn Fn(usize, usize) -> std::cmp::Ordering| {
        let mut ids = Vec::from_iter(0..rows.len());
        ids.sort_by(|&a, &b| order(a, b));
        ids
    };
    runs(query! { from r in &rows order by r.1 select r.0 })
        .are(ids(&|a, b| rows[a].1.cmp(&rows[b].1)))
        .using(&[ByteSort]);
    let key = |row: usize| (Reverse(&rows[row].2), Reverse(rows[row].3), &rows[row].1);
    runs(query! { from r in &pipewright_tests::Batches(&rows) order by r.2 desc nulls last, r.3 desc, r.1 offset 9 select r.0 })
        .are(&ids(&|a, b| key(a).cmp(&key(b)))[9..]);
    runs(query! { from r in &rows order by format!("the same start, and then {}", r.1) desc select r.0 })
        .are(ids(&|a, b| rows[b].1.cmp(&rows[a].1)));
    let rank = |a: &(_, String, _, i32)| rows.iter().filter(|b| b.3 == a.3 && b.1 < a.1).count() + 1;
    runs(query! { from r in &rows select rank() over (partition by r.3 order by r.1) }).are(rows.iter().map(rank));
}

#[test]
fn a_sort_leaves_out_the_last_keys_if_the_rows_come_in_their_order() {
    for (step, stray) in [(1, 0), (4, 0), (4, 7), (4, 14), (1, 299)] {
        let time = |n: i32| if n == stray { -1 } else { n / step };
        let rows = Vec::from_iter((0..300).map(|n| (n * 7 % 3, time(n), n)));
        let mut sorted = rows.clone();
        sorted.sort_unstable();
        let found = runs(query! { from r in &rows order by r.0, r.1 }).are(&sorted);
        found.using(if stray == 0 { &[Presorted] } else { &[] });
        let rank = |a: &(i32, i32, i32)| rows.iter().filter(|b| b.0 == a.0 && b.1 < a.1).count() + 1;
        let found = runs(query! { from r in &rows select rank() over (partition by r.0 order by r.1) });
        found.are(rows.iter().map(rank)).using(if (step, stray) == (1, 0) { &[CountingSort] } else { &[] });
    }
}

#[test]
fn a_top_n_turns_round_when_its_rows_come_in_the_opposite_order() {
    for step in [1, 2, 40] {
        let rows = Vec::from_iter((0..400).map(|n| (n / step, n % 3, n)));
        let mut sorted = rows.clone();
        sorted.sort_by_key(|row| Reverse(row.0));
        let found = runs(query! { from r in &rows order by r.0 desc limit 3 }).are(&sorted[..3]);
        found.using(if step == 1 { &[Backward] } else { &[] });
        let best = (0..3).flat_map(|key| sorted.iter().filter(move |row| row.1 == key).take(2));
        let found = runs(query! { from r in &rows order by r.0 desc limit 2 per r.1 }).hold(best);
        found.using(if step == 1 { &[Backward] } else { &[] });
    }
}

#[test]
fn a_top_n_skips_the_zones_that_cannot_reach_it() {
    #[derive(pipewright::Record)]
    struct Event {
        id: i64,
        time: i64,
    }
    let events = Table::from_iter((0..40_000).map(|id| Event { id, time: id / 5000 * 100_000 }));
    runs(query! { from e in &events order by e.time, e.id desc limit 2 select e.id })
        .are([4999, 4998])
        .using(&[Pruned]);
    runs(query! { from e in &events order by e.time desc limit 2 select e.id }).are([35_000, 35_001]).using(&[Pruned]);
    let failing = query! { from e in &events order by e.time, 1 / (e.id - 30_000) limit 2 select e.id };
    runs(failing).fail_with("zero");
}

#[test]
fn text_keys_get_one_code_wherever_they_first_come() {
    let text = |n: usize| format!("{n:0width$}", width = n % 40);
    let rows = Vec::from_iter((0..9000).map(|n| text(if n % 2 == 0 { n % 9 } else { n / 6 })));
    let mut counts = BTreeMap::new();
    rows.iter().for_each(|row| *counts.entry(row).or_insert(0) += 1);
    runs(query! { from t in &rows group by t select (t, count()) }).hold(&counts).using(&[InternedKey]);
    let wanted = Vec::from_iter((0..2000).map(text));
    runs(query! { from w in &wanted where exists(from t in &rows where t == w) })
        .hold(wanted.iter().filter(|wanted| counts.contains_key(wanted)));
}

#[test]
fn the_usual_thresholds_are_crossed_too() {
    let rows: Vec<i64> = (0..150_000).map(|n| n * 7919 % 100_003 * 1_000_003).collect();
    let mut counts = BTreeMap::new();
    rows.iter().for_each(|n| *counts.entry(n).or_insert(0_i64) += 1);
    let query = query! { from a in &rows join b in &rows on a == b group by a select (a, count()) order by a };
    assert!(query.run().unwrap().into_iter().eq(counts.into_iter().map(|(&n, count)| (n, count * count))));
}

#[test]
fn streams_join_and_group() {
    let (o, c) = (orders(20_000), customers());
    let rows = query! {
        from o in stream(o.clone()) join c in stream(c.clone()) on o.token == c.token select (o.id, c.name) order by id
    };
    assert!(pipewright_tests::tiny(rows).run().unwrap().iter().map(|(id, name)| (*id, name.as_str())).eq(pairs(
        &o,
        &c,
        |o, c| o.token == c.token
    )));
}
