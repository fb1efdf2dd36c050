//! Unnesting streams its items, and a breaker keeps those that it needs.

use std::collections::HashMap;
use std::time::Duration;

use pipewright::{ErrorKind, query};
use pipewright_tests::{Batches, runs};

#[test]
fn a_limit_or_a_timeout_stops_an_endless_iterator() {
    runs(query! { from n in &[5_u64] from j in (n..) limit 3 select j }).are([5, 6, 7]);
    let endless = query! { from n in &[5_u64] from j in (n..) select count() }.timeout(Duration::from_millis(10));
    assert_eq!(endless.run().unwrap_err().kind(), ErrorKind::TimedOut);
}

#[test]
fn items_outlast_their_chunk_in_every_breaker() {
    let texts =
        Vec::from_iter((0..40).map(|n| Vec::from_iter((0..n % 9).map(|k| format!("w{}", n * k % 23))).join(" ")));
    let words = || texts.iter().flat_map(|text| text.split_whitespace());
    let mut sorted = Vec::from_iter(words());
    sorted.sort();
    let texts = &Batches(&texts);

    runs(query! { from t in texts from w in t.split_whitespace() select w }).are(words());
    runs(query! { from t in texts from w in t.split_whitespace() order by w select w }).are(&sorted);
    runs(query! { from t in texts from w in t.split_whitespace() order by w limit 7 select w }).are(&sorted[..7]);
    runs(query! { from t in texts from w in t.split_whitespace() where w != "w0" offset 9 limit 30 select w })
        .are(words().filter(|word| *word != "w0").skip(9).take(30));
    runs(query! { from t in texts from w in t.split_whitespace() from c in w.chars() order by c desc, w limit 1 select (w, c) })
        .are([("w0", 'w')]);
    runs(query! { from t in texts from w in t.split_whitespace() select (w, row_number() over (order by w)) limit 1 })
        .are([("w0", 1)]);
    runs(query! {
        from k in &["w3", "x"] full join w in (from t in texts from w in t.split_whitespace() select w) on k == w
        select (count(k), count(w))
    })
    .are([(words().filter(|word| *word == "w3").count() + 1, words().count())]);
    runs(query! { from t in texts from w in t.split_whitespace() right join k in &["w3", "x"] on k == w select (k, w) distinct })
        .hold([("w3", Some("w3")), ("x", None)]);
}

#[test]
fn an_input_that_unnests_into_the_most_rows_is_streamed() {
    let (few, many) = ([30_000], Vec::from_iter(0..10_000));
    let profile = |profile: pipewright::Profile| profile.to_string();
    let large = query! { from k in &many join j in (from n in &few from j in 0..n select j) on k == j select count() };
    assert!(profile(large.profile().unwrap()).contains("probe k"));
    let small = query! { from n in &few from j in 0..n / 1000 join k in &many on k == j select count() };
    assert!(!profile(small.profile().unwrap()).contains("probe k"));
    runs(large).are([10_000]);
    runs(small).are([30]);
}

#[test]
#[deny(for_loops_over_fallibles)]
fn an_option_unnests_without_a_warning() {
    let names = HashMap::from([(1, "one".to_owned())]);
    runs(query! { from k in 0..3 from name in names.get(&k) select (k, name) }).are([(1, "one")]);
}

#[test]
fn the_parts_of_a_tuple_are_printed_by_their_names() {
    struct Item {
        id: i32,
    }
    let items = HashMap::from([(1, Item { id: 7 })]);
    assert_eq!(query! { from (_, i) in &items select i.id }.run().unwrap().to_string().lines().next(), Some("i.id"));
    let pairs =
        query! { from n in 0..1 from (at, c) in n.to_string().into_bytes().into_iter().enumerate() select (at, c) };
    assert!(pairs.run().unwrap().to_string().replace(' ', "").starts_with("at|c\n"));
}
