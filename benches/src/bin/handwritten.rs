//! Queries on a `Vec` of structs, beside careful code with rayon and hashbrown, and on 100 rows beside iterators.

use std::fmt::Debug;
use std::hash::Hash;
use std::hint::black_box;
use std::time::Instant;

use pipewright::query;
use rayon::prelude::*;

type Map<K, V> = hashbrown::HashMap<K, V, foldhash::fast::RandomState>;

const RUNS: usize = 11;

struct Order {
    id: i64,
    customer: i64,
    region: String,
    quantity: i32,
    price: i64,
}

struct Customer {
    id: i64,
    segment: String,
    is_active: bool,
}

fn shop(orders: i64) -> (Vec<Order>, Vec<Customer>) {
    let (mut random, count) = (fastrand::Rng::with_seed(1), orders / 10);
    let order = |id| Order {
        id,
        customer: random.i64(0..count),
        region: format!("region {}", random.u8(..50)),
        quantity: random.i32(1..50),
        price: random.i64(1..10_000),
    };
    let customer = |id| Customer { id, segment: format!("segment {}", id % 7), is_active: id % 3 > 0 };
    ((0..orders).map(order).collect(), (0..count).map(customer).collect())
}

/// One map per thread's share of the rows, which are then merged.
fn totals<'a, K: Hash + Eq + Send>(orders: &'a [Order], key: impl Fn(&'a Order) -> Option<K> + Sync) -> Map<K, i64> {
    let share = |orders: &'a [Order]| {
        let mut totals = Map::default();
        orders
            .iter()
            .filter_map(|o| Some((key(o)?, o.price)))
            .for_each(|(key, price)| *totals.entry(key).or_default() += price);
        totals
    };
    let merge = |mut all: Map<K, i64>, more: Map<K, i64>| {
        more.into_iter().for_each(|(key, total)| *all.entry(key).or_default() += total);
        all
    };
    orders
        .par_chunks(orders.len().div_ceil(rayon::current_num_threads()))
        .map(share)
        .reduce_with(merge)
        .unwrap_or_default()
}

fn owned<'a>(totals: impl IntoIterator<Item = (&'a str, i64)>) -> Vec<(String, i64)> {
    totals.into_iter().map(|(key, total)| (key.to_owned(), total)).collect()
}

fn compare<T: Ord + Debug>(
    name: &str,
    rows: usize,
    ours: impl Fn() -> pipewright::Rows<T>,
    theirs: impl Fn() -> Vec<T>,
) {
    let sorted = |mut rows: Vec<T>| (rows.sort(), rows).1;
    assert!(sorted(ours().into_vec()) == sorted(theirs()), "{name}: the answers differ");
    let repeats = 100_000_usize.div_ceil(rows);
    let micros = |job: &dyn Fn() -> Vec<T>| {
        let start = Instant::now();
        (0..repeats).for_each(|_| drop(black_box(job())));
        start.elapsed().as_secs_f64() * 1e6 / repeats as f64
    };
    let (ours, theirs): (Vec<_>, Vec<_>) = (0..RUNS).map(|_| (micros(&|| ours().into_vec()), micros(&theirs))).unzip();
    let [ours, theirs] = [ours, theirs].map(|mut times| *times.select_nth_unstable_by(RUNS / 2, f64::total_cmp).1);
    let digits = usize::from(theirs < 100.0);
    println!("| {name} | {rows} | {ours:.digits$} | {theirs:.digits$} | {:.2} |", theirs / ours);
}

fn joined(orders: &[Order], customers: &[Customer]) -> pipewright::Rows<(String, i64)> {
    let totals = query! {
        from o in orders join c in customers on c.id == o.customer where c.is_active
        group by c.segment select (segment, sum(o.price))
    };
    totals.run().unwrap()
}

fn main() {
    println!("| job | rows | `query!`, µs | by hand, µs | ratio |\n| --- | ---: | ---: | ---: | ---: |");
    for rows in [1_000_000, 10_000_000] {
        let (orders, customers) = &shop(rows as i64);
        compare(
            "filter",
            rows,
            || query! { from o in orders where o.quantity < 10 && o.price > 5000 select o.id }.run().unwrap(),
            || orders.par_iter().filter(|o| o.quantity < 10 && o.price > 5000).map(|o| o.id).collect(),
        );
        compare(
            "group by number",
            rows,
            || query! { from o in orders group by o.customer select (customer, sum(o.price)) }.run().unwrap(),
            || totals(orders, |o| Some(o.customer)).into_iter().collect(),
        );
        compare(
            "group by text",
            rows,
            || query! { from o in orders group by o.region select (region, sum(o.price)) }.run().unwrap(),
            || owned(totals(orders, |o| Some(o.region.as_str()))),
        );
        let by_hand = || {
            let segments: Map<_, _> =
                customers.iter().filter(|c| c.is_active).map(|c| (c.id, c.segment.as_str())).collect();
            owned(totals(orders, |o| segments.get(&o.customer).copied()))
        };
        compare("join and group", rows, || joined(orders, customers), by_hand);
    }

    let (orders, customers) = &shop(100);
    let with_iterators = || {
        use std::collections::HashMap;
        let segments: HashMap<_, _> =
            customers.iter().filter(|c| c.is_active).map(|c| (c.id, c.segment.as_str())).collect();
        let mut totals = HashMap::new();
        for (segment, price) in orders.iter().filter_map(|o| Some((*segments.get(&o.customer)?, o.price))) {
            *totals.entry(segment).or_default() += price;
        }
        owned(totals)
    };
    compare("join and group", 100, || joined(orders, customers), with_iterators);
}
