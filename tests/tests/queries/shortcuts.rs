//! The ways in which the runtime spares a kernel or a pass, against plain iterator code.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};

use pipewright::{Decimal, Record, Table, query};
use pipewright_tests::Strategy::*;
use pipewright_tests::shop::orders;
use pipewright_tests::{for_each_source, runs, start_threads};

#[derive(Clone, Debug, PartialEq, Record)]
struct Note {
    id: i64,
    text: String,
}

#[test]
fn stored_words_are_keys_only_where_they_mean_the_same() {
    #[derive(Record)]
    struct Numbers {
        signed: i64,
        cents: Decimal<2>,
        maybe: Option<i32>,
    }

    // Only the second zone has a negative number.
    let signed = |n: i64| if n == 5000 { -1 } else { n % 700 };
    let row = |n: i64| Numbers {
        signed: signed(n),
        cents: Decimal::from_units(n),
        maybe: (n % 3 > 0).then_some(n as i32 % 9),
    };
    let (table, keys) = (&Table::from_iter((0..6000).map(row)), &[u64::MAX, 0, 7][..]);
    runs(query! { from n in table join k in keys on n.signed == k select count() }).are([18]);
    runs(query! { from n in table left join k in keys on n.signed == k select count(k) }).are([18]);
    runs(query! { from n in table left join k in keys on n.cents == k where k.is_some() select n.cents.units() })
        .hold([0, 700]);
    runs(query! { from n in table join k in keys on n.maybe == k select count() }).are([666]);
    runs(query! { from n in table join k in &[None, Some(1)] on n.maybe.same_as(k) select count() }).are([2667]);
}

#[test]
fn a_like_searches_whole_chunks() {
    let mut random = fastrand::Rng::with_seed(6);
    // Words often straddle two rows.
    let mut text = || String::from_iter((0..random.usize(..14)).map(|_| ['a', 'b', 'c', 'é'][random.usize(..4)]));
    let rows = Vec::from_iter((0..90_000).map(|id| Note { id, text: format!("{}{id}{}", text(), text()) }));
    let table = &Table::from_iter(rows.iter().cloned());
    let has = |note: &&Note| note.text.split_once("abé").is_some_and(|(_, rest)| rest.contains("c1"));
    let (matches, sum) = (rows.iter().filter(has).count(), rows.iter().filter(has).map(|note| note.id).sum::<i64>());
    runs(query! { from n in table where n.text.like("%abé%c1%") select (count(), sum(n.id)) })
        .are([(matches, sum)])
        .using(&[JoinedSearch]);
    runs(query! { from n in table where !n.text.like("%abé%c1%") select count() }).are([rows.len() - matches]);
    let ending = rows.iter().filter(|note| note.text.strip_suffix('c').is_some_and(|rest| rest.contains("ab")));
    runs(query! { from n in table where n.text.like("%ab%c") select count() }).are([ending.count()]);
}

#[test]
fn one_distinct_count_keeps_no_rows() {
    let rows = orders(900);
    let mut groups = BTreeMap::<_, (BTreeSet<_>, i64, i64)>::new();
    for o in &rows {
        let (customers, count, sum) = groups.entry(&o.note).or_default();
        customers.extend(o.customer.filter(|_| o.quantity > 0));
        (*count, *sum) = (*count + 1, *sum + i64::from(o.quantity));
    }
    for_each_source!(orders = rows => {
        let query = query! {
            from o in orders group by o.note select (note, count(), count(distinct o.customer where o.quantity > 0), sum(o.quantity))
        };
        assert!(!query.explain().to_string().contains("number the rows"));
        runs(query).hold(groups.iter().map(|(note, (customers, count, sum))| (note, count, customers.len(), sum)));
        runs(query! { from o in orders where o.id < 0 select (count(distinct o.region), max(o.id)) }).are([(0, None::<i64>)]);
    });
}

#[test]
fn a_window_deals_only_rows_that_come_in_its_order() {
    for (late, step) in [(-1, 1), (0, 1), (20, 1), (21, 1), (59, 1), (-1, 8)] {
        let rows = Vec::from_iter((0..60).map(|n| (n % 3, if n == late { 33 } else { n / step * 2 })));
        let rank = |&(class, at): &(i32, i32)| rows.iter().filter(|other| other.0 == class && other.1 < at).count() + 1;
        let found = runs(query! { from (class, at) in &rows select rank() over (partition by class order by at) });
        found.are(rows.iter().map(rank)).using(if (late, step) == (-1, 1) { &[CountingSort] } else { &[] });
    }
}

#[test]
fn many_threads_get_more_partitions() {
    start_threads();
    let query = query! { from n in 0..300_000_i64 group by key: n * 7919 % 100_003 * 1_000_003 select (key, count()) };
    let counts = BTreeMap::from_iter(query.threads(200).run().unwrap());
    assert_eq!((counts.len(), counts.values().sum::<i64>()), (100_003, 300_000));
    let firsts = query! { from n in 0..300_000_i64 limit 1 per n * 7919 % 100_003 * 1_000_003 select max(n) };
    assert_eq!(firsts.threads(200).one().unwrap(), Some(100_002));
}

#[test]
fn a_long_extend_keeps_its_rows_when_the_iterator_panics() {
    let (note, mut table) = (|id| Note { id, text: format!("note {}", id % 5000) }, Table::new());
    let rows = (0..).map(|id| if id == 70_001 { panic!("no more") } else { note(id) });
    assert!(catch_unwind(AssertUnwindSafe(|| table.extend(rows))).is_err());
    table.extend((70_001..140_000).map(note));
    assert!(query! { from n in &table }.run().unwrap().into_iter().eq((0..140_000).map(note)));
}
