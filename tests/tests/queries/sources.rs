//! The in-memory sources.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::Arc;

use pipewright::{Record, Table, query};
use pipewright_tests::runs;

#[test]
fn collections_and_pointers() {
    let mut queue = VecDeque::from([2, 3]);
    queue.push_front(1);
    runs(query! { from n in &queue }).are([1, 2, 3]);
    runs(query! { from n in BTreeSet::from([2, 1]) }).are([1, 2]);
    runs(query! { from p in HashSet::from([(2, 'a')]) select p.1 }).are(['a']);
    runs(query! { from n in Arc::new(vec![1]) from m in Arc::<[u8]>::from([2]) select (n, m) }).are([(1, 2)]);
}

#[test]
fn a_map_is_pairs() {
    let prices = HashMap::from([("tea".to_owned(), 3), ("pie".to_owned(), 5)]);
    runs(query! { from (name, price) in &prices where price > 3 && name != "tea" select name }).are(["pie"]);
    runs(query! { from entry in BTreeMap::from([(2, "b"), (1, "a")]) where entry.0 > 0 }).are([(1, "a"), (2, "b")]);
}

#[test]
fn ranges_reach_the_ends_of_their_type() {
    runs(query! { from n in u64::MAX - 1..=u64::MAX }).are([u64::MAX - 1, u64::MAX]);
    runs(query! { from n in i8::MIN..=i8::MAX select (count(), sum(n)) }).are([(256, -128)]);
    runs(query! { from n in i64::MIN..i64::MAX limit 1 }).are([i64::MIN]);
    let end = std::hint::black_box(1);
    runs(query! { from n in 5..end }).are_empty();
}

#[test]
fn a_record_may_be_generic_or_borrow() {
    #[derive(Debug, Record)]
    struct Tagged<'a, T> {
        tag: &'a str,
        value: T,
        r#type: Option<bool>,
    }
    let tag = "x".to_owned();
    let table: Table<_> = [Tagged { tag: &tag, value: vec![1], r#type: None }].into_iter().collect();
    runs(query! { from t in &table select (t.tag, t.value, t.r#type) }).are([("x", [1], None::<bool>)]);
}
