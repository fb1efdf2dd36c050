//! What a `Table` does beyond a slice: it skips zones, and a result's columns are gathered from it.

use std::fmt::Debug;
use std::sync::{Arc, Mutex};

use pipewright::__private::{Tuning, tuned};
use pipewright::{Decimal, Plan, Query, Record, Table, query};
use pipewright_tests::Strategy::*;
use pipewright_tests::shop::{customers, orders};
use pipewright_tests::{TINY, runs};

#[derive(Clone, Debug, Record)]
struct Reading {
    at: Option<i64>,
    serial: u64,
    level: f64,
}

#[test]
fn zones_are_skipped_only_if_none_of_their_rows_can_pass() {
    let reading = |n: i64| Reading {
        at: (n % 9 > 0 && n / 4096 != 2).then_some(n - 100),
        serial: (1 << 63) - 9000 + n as u64,
        level: (n - 15_000) as f64,
    };
    let table: Table<_> = (0..30_000).map(reading).collect();
    let count = |test: &dyn Fn(Reading) -> bool| [(0..30_000).map(reading).map(test).filter(|&passes| passes).count()];
    for edge in [-200, 3995, 3996, 20_000, 29_899] {
        runs(query! { from r in &table where r.at? > edge select count() }).are(count(&|r| r.at > Some(edge)));
        runs(query! { from r in &table where r.at? == edge select count() })
            .are(count(&|r| r.at == Some(edge)))
            .using(&[Pruned]);
    }
    runs(query! { from r in &table where r.serial >= 1 << 63 select count() }).are([21_000]);
    runs(query! { from r in &table where r.level < -12_000.0 select count() }).are([3000]);
}

/// The gathered table has the rows that `run` gives, can be queried, and can grow.
#[track_caller]
fn check<P: Plan<Row: Record + Debug + Clone>>(mut query: Query<P>) {
    pipewright_tests::start_threads();
    let texts = |rows: &[P::Row]| std::collections::BTreeSet::from_iter(rows.iter().map(|row| format!("{row:?}")));
    for tuning in [Tuning::default(), TINY] {
        let strategies = Arc::<Mutex<_>>::default();
        query = tuned(query, tuning, Arc::clone(&strategies));
        let (mut table, rows) = (query.to_table().unwrap(), query.run().unwrap().into_vec());
        assert!(strategies.lock().unwrap().contains(&GatheredColumns));
        table.extend(rows.iter().cloned());
        let both = query! { from row in &table }.run().unwrap();
        assert_eq!((both.len(), texts(&both[..rows.len()])), (rows.len() * 2, texts(&rows)));
        assert_eq!(texts(&both[rows.len()..]), texts(&rows));
    }
}

#[derive(Clone, Debug, Record)]
struct Line {
    id: i64,
    price: Decimal<2>,
    note: Option<String>,
    discount: Option<f64>,
    name: Option<String>,
    r#type: Option<i64>,
}

#[derive(Clone, Debug, Record)]
struct Total {
    note: Option<String>,
    initial: String,
    discount: Option<f64>,
    orders: i64,
    mean: Option<f64>,
}

#[test]
fn a_table_is_gathered_from_columns_keys_and_aggregates() {
    let orders: Table<_> = orders(400).into_iter().collect();
    for (customers, most) in [(customers(), 400), (customers(), 3), (customers(), 0), (Vec::new(), 9)] {
        let customers: Table<_> = customers.into_iter().collect();
        let lines = query! {
            from o in &orders left join c in &customers on o.customer == c.id where o.id < most
            select Line { id: o.id, price: o.price, note: o.note, discount: o.discount, name: c.name, r#type: c.token }
        };
        let table = lines.to_table().unwrap();
        let names = query! { from l in &table where l.name? > "customer 2" group by l.name select (name, count()) };
        runs(names).hold(query! { from l in lines.run().unwrap() where l.name? > "customer 2" group by l.name select (name, count()) }.run().unwrap());
        check(lines);
        check(query! {
            from o in &orders where o.id < most group by o.note, initial: o.region.to_uppercase(), o.discount
            select Total { note, initial, discount, orders: count(), mean: avg(o.discount) }
        });
    }
}

#[test]
fn distinct_strings_are_shared_or_copied() {
    #[derive(Clone, Debug, Record)]
    struct Text {
        text: Option<String>,
    }

    let texts: Table<_> = (0..70_000).map(|n| Text { text: (n % 50 > 0).then(|| n.to_string()) }).collect();
    check(query! { from t in &texts select Text { text: t.text } });
    check(query! { from t in &texts offset 40 limit 20 select Text { text: t.text } });
}

#[test]
fn floats_keep_their_bits() {
    let levels = [0.0, -0.0, f64::NAN, -f64::NAN, f64::MIN_POSITIVE / 2.0];
    let table: Table<_> = levels.iter().map(|&level| Reading { at: None, serial: 0, level }).collect();
    runs(query! { from r in &table select r.level.to_bits() }).are(levels.map(f64::to_bits));
}
