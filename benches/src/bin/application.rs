//! What an application does between its large reports, beside the same by hand: lookups in maps, scans of them, a join
//! that several reports share, and exact totals.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Debug;
use std::hint::black_box;
use std::time::Instant;

use pipewright::{Plan, Query, query};

const RUNS: usize = 11;

#[derive(Clone)]
struct Customer {
    name: String,
    region: u32,
    credit: i64,
}

#[derive(Clone)]
struct Invoice {
    customer: u64,
    cents: i64,
    note: String,
}

/// Prints a row. Each side is called with the numbers below `calls` in each run.
fn compare<T: PartialEq + Debug>(job: &str, calls: usize, ours: impl Fn(u64) -> T, by_hand: impl Fn(u64) -> T) {
    assert!((0..calls as u64).take(100).all(|call| ours(call) == by_hand(call)), "{job}");
    let time = |side: &dyn Fn(u64) -> T| {
        let start = Instant::now();
        (0..calls as u64).for_each(|call| drop(black_box(side(black_box(call)))));
        start.elapsed().as_secs_f64() * 1e6 / calls as f64
    };
    let mut times: [Vec<f64>; 2] =
        (0..RUNS).map(|_| (time(&ours), time(&by_hand))).collect::<(Vec<_>, Vec<_>)>().into();
    let [ours, by_hand] = times.each_mut().map(|times| *times.select_nth_unstable_by(RUNS / 2, f64::total_cmp).1);
    println!("| {job} | {ours:.1} | {by_hand:.2} | {:.2} |", by_hand / ours);
}

fn customers<M: FromIterator<(u64, Customer)>>(count: u64) -> M {
    let customer =
        |id| Customer { name: format!("customer {id}"), region: id as u32 % 50, credit: (id * 31 % 1000) as i64 };
    (0..count).map(|id| (id, customer(id))).collect()
}

fn lookups(hashed: &HashMap<u64, Customer>, sorted: &BTreeMap<u64, Customer>) {
    let id = |call: u64| call * 7919 % 200_000;
    let ten = |call: u64| std::array::from_fn::<_, 10, _>(|at| id(call * 10 + at as u64));
    let by_id = |x: u64| query! { move from (id, c) in hashed where id == x select c.credit };
    compare(
        "`id == x` in a `HashMap` of 200,000",
        10_000,
        |call| by_id(id(call)).one().unwrap(),
        |call| hashed[&id(call)].credit,
    );
    compare(
        "join of 10 rows to it",
        10_000,
        |call| query! { from x in ten(call) join (id, c) in hashed on id == x select sum(c.credit) }.one().unwrap(),
        |call| ten(call).iter().map(|x| hashed[x].credit).sum(),
    );
    compare(
        "`exists` in it for 10 rows",
        10_000,
        |call| query! { from x in ten(call) where exists(from (id, _) in hashed where id == x) }.run().unwrap().len(),
        |call| ten(call).iter().filter(|x| hashed.contains_key(x)).count(),
    );
    compare(
        "`limit 20` of a `BTreeMap` of a million",
        10_000,
        |_| query! { from (_, c) in sorted limit 20 select c.credit }.run().unwrap().into_vec(),
        |_| sorted.values().take(20).map(|c| c.credit).collect(),
    );
    let before = |x: u64| query! { move from (id, c) in sorted where id < x order by id desc limit 20 select c.credit };
    compare(
        "the 20 before a key in it",
        10_000,
        |call| before(id(call)).run().unwrap().into_vec(),
        |call| sorted.range(..id(call)).rev().take(20).map(|(_, c)| c.credit).collect(),
    );
}

macro_rules! scans {
    ($map:expr, $name:literal) => {
        compare(
            concat!("filter and sum of the ", $name),
            3,
            |_| query! { from (_, c) in $map where c.region < 25 select sum(c.credit) }.one().unwrap(),
            |_| $map.values().filter(|c| c.region < 25).map(|c| c.credit).sum(),
        );
        compare(
            "search of its texts",
            3,
            |_| query! { from (_, c) in $map where c.name.contains("77") select count() }.one().unwrap(),
            |_| $map.values().filter(|c| c.name.contains("77")).count() as i64,
        );
        compare(
            "grouping of it",
            3,
            |_| {
                BTreeMap::from_iter(
                    query! { from (_, c) in $map group by c.region select (region, sum(c.credit)) }.run().unwrap(),
                )
            },
            |_| {
                let mut totals = HashMap::new();
                $map.values().for_each(|c| *totals.entry(c.region).or_default() += c.credit);
                totals.into_iter().collect()
            },
        );
    };
}

fn billable<'a>(
    invoices: &'a [Invoice],
    customers: &'a HashMap<u64, Customer>,
) -> Query<impl Plan<Row = (&'a Invoice, &'a Customer)>> {
    query! { from i in invoices join (id, c) in customers on id == i.customer where c.credit > 100 select ref (i, c) }
}

fn shared_join(customers: &HashMap<u64, Customer>) {
    let mut random = fastrand::Rng::with_seed(1);
    let invoice = |n| Invoice { customer: random.u64(..200_000), cents: random.i64(0..100_000), note: format!("{n}") };
    let invoices = Vec::from_iter((0..2_000_000).map(invoice));
    let ours = |_| {
        let rows = billable(&invoices, customers);
        [
            query! { from (i, _) in &rows select sum(i.cents) }.one().unwrap(),
            query! { from (i, c) in &rows where c.region == 7 select sum(i.cents) }.one().unwrap(),
            query! { from (i, _) in &rows where i.note.len() < 6 select count() }.one().unwrap(),
            query! { from (i, _) in &rows order by i.cents desc limit 1 select i.cents }.one().unwrap(),
            query! { from (_, c) in &rows where c.name.ends_with('3') select count() }.one().unwrap(),
        ]
    };
    let by_hand = |_| {
        let rows =
            || invoices.iter().filter_map(|i| Some((i, customers.get(&i.customer)?))).filter(|(_, c)| c.credit > 100);
        [
            rows().map(|(i, _)| i.cents).sum(),
            rows().filter(|(_, c)| c.region == 7).map(|(i, _)| i.cents).sum(),
            rows().filter(|(i, _)| i.note.len() < 6).count() as i64,
            rows().map(|(i, _)| i.cents).max().unwrap(),
            rows().filter(|(_, c)| c.name.ends_with('3')).count() as i64,
        ]
    };
    compare("five reports on one join of two million rows", 1, ours, by_hand);
}

fn exact_total() {
    let mut random = fastrand::Rng::with_seed(2);
    let values = Vec::from_iter((0..10_000_000).map(|_| random.f64() * 1000.0));
    compare(
        "`sum(x exact)` of ten million, against `sum(x)`",
        1,
        |_| query! { from x in &values select sum(x exact) }.one().unwrap() as f32,
        |_| query! { from x in &values select sum(x) }.one().unwrap() as f32,
    );
}

fn main() {
    let (hashed, sorted): (HashMap<_, _>, BTreeMap<_, _>) = (customers(200_000), customers(1_000_000));
    println!("| job | `query!`, µs | by hand, µs | ratio |\n| --- | ---: | ---: | ---: |");
    lookups(&hashed, &sorted);
    scans!(&hashed, "`HashMap`");
    scans!(&sorted, "`BTreeMap`");
    shared_join(&hashed);
    exact_total();
}
