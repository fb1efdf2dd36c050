//! Maps and sets as indexes, and iterators and channels as sources.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::Duration;

use pipewright::{CancelToken, ErrorKind, Plan, Query, channel, query};
use pipewright_tests::Strategy::{SoughtKeys, SoughtRange, SourceOrder};
use pipewright_tests::runs;

const ROWS: u64 = 5000;

fn squares<M: FromIterator<(u64, u64)>>() -> M {
    (0..ROWS).map(|n| (n, n * n)).collect()
}

/// The rows that the scan with this text gave.
#[track_caller]
pub fn scanned<P: Plan>(query: &Query<P>, scan: &str) -> usize {
    let profile = query.profile().unwrap().to_string();
    let line = profile.lines().find(|line| line.contains("  scan ") && line.ends_with(scan)).expect(&profile);
    line.split(" out").next().unwrap().rsplit(' ').next().unwrap().replace(',', "").parse().unwrap()
}

#[test]
fn an_equality_probes_the_key() {
    let (hashed, sorted) = (squares::<HashMap<_, _>>(), squares::<BTreeMap<_, _>>());
    let wanted = 70;
    let one = query! { from (n, square) in &hashed where n == wanted select square };
    assert_eq!(scanned(&one, "&hashed"), 1);
    runs(one).are([4900]).using(&[SoughtKeys]);
    runs(query! { from (n, square) in &sorted where 7 == n && square > 0 select square })
        .are([49])
        .using(&[SoughtKeys]);
    runs(query! { from (n, _) in &hashed where n == 7 && n == 8 }).are_empty();
    runs(query! { from (n, _) in &sorted where n == ROWS }).are_empty().using(&[SoughtKeys]);

    let (large, set) = (HashMap::from([(5_000_000_000_u64, 1), (705_032_704, 2)]), HashSet::from([3, 4]));
    runs(query! { from (n, value) in &large where n == 5_000_000_000 select value }).are([1]).using(&[SoughtKeys]);
    runs(query! { from n in &set where n == 4 }).are([4]).using(&[SoughtKeys]);
}

#[test]
fn any_kind_of_key_is_probed() {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    struct Id(u32);

    let names = HashMap::<String, u64>::from_iter((0..ROWS).map(|n| (format!("n{n}"), n)));
    let shared = BTreeMap::<Arc<str>, u64>::from_iter((0..ROWS).map(|n| (format!("n{n}").into(), n)));
    let ids = HashMap::<_, _>::from_iter((0..1000).map(|n| (Id(n), n)));
    let (name, few, some) = ("n12".to_owned(), ["n3", "none", "n3"], [Id(4), Id(7000)]);
    runs(query! { from (key, n) in &names where key == name select n }).are([12]).using(&[SoughtKeys]);
    runs(query! { from (key, n) in &shared where key == "n9" select n }).are([9]).using(&[SoughtKeys]);
    runs(query! { from (key, n) in &ids where key == Id(5) select n }).are([5]).using(&[SoughtKeys]);
    runs(query! { from f in &few join (key, n) in &names on key == f select n }).are([3, 3]).using(&[SoughtKeys]);
    runs(query! { from f in &few join (key, n) in &shared on key == f select n }).are([3, 3]).using(&[SoughtKeys]);
    runs(query! { from id in &some join (key, n) in &ids on key == id select n }).are([4]).using(&[SoughtKeys]);
}

#[test]
fn every_kind_of_join_probes_the_key() {
    let (map, few) = (squares::<HashMap<_, _>>(), [3_i32, -3, 9000, 3, 4]);
    macro_rules! probes {
        ($expected:expr, $($query:tt)*) => {{
            let query = query! { $($query)* };
            assert!(scanned(&query, "&map") <= few.len());
            runs(query).hold($expected).using(&[SoughtKeys]);
        }};
    }
    let matched = [Some(9), None, None, Some(9), Some(16)];
    probes!([9, 9, 16], from f in &few join (n, square) in &map on n == f select square);
    probes!([9, 9, 16], from (n, square) in &map join f in &few on n == f select square);
    probes!(matched, from f in &few left join (n, square) in &map on n == f select square);
    let many = Vec::from_iter(0..20_000_u64);
    let filtered = query! { from m in &many where m == 9 left join (n, square) in &map on n == m select square };
    assert_eq!((scanned(&filtered, "&map"), filtered.one().unwrap()), (1, Some(81)));
    probes!(matched, from (n, square) in &map right join f in &few on n == f select square);
    probes!([3, 3, 4], from f in &few where exists(from (n, _) in &map where n == f));
    probes!([-3, 9000], from f in &few where !exists(from (n, _) in &map where n == f));
    probes!([3, -3, 3, 4], from f in &few where f < 0 || exists(from (n, _) in &map where n == f));
    probes!(matched, from f in &few select (from (n, square) in &map where n == f select square));
    probes!([1, 0, 0, 1, 1], from f in &few select (from (n, _) in &map where n == f select count()));
    probes!([4], from f in &few asof join (n, square) in &map on n == f && square as i32 >= f * 4 select f);
    runs(query! { from f in &few full join (n, _) in &map on n == f select count() }).are([ROWS + 3]);
}

#[test]
fn one_lookup_leads_to_the_next() {
    let (first, second) = (squares::<HashMap<_, _>>(), squares::<BTreeMap<_, _>>());
    let chain = query! {
        from (a, b) in &first
        join (c, d) in &second on c == b
        left join (e, f) in &first on e == d
        where a == 3 && exists(from (n, _) in &second where n == b)
        select (d, f)
    };
    let profile = chain.profile().unwrap().to_string();
    assert!(!profile.contains("5,000"), "{profile}");
    runs(chain).are([(81, Some(6561))]);
}

#[test]
fn many_keys_scan_the_map() {
    let (map, many) = (squares::<HashMap<_, _>>(), Vec::from_iter(0..ROWS / 2));
    let all = query! { from m in &many where exists(from (n, _) in &map where n == m) select count() };
    assert_eq!((scanned(&all, "&map"), all.one().unwrap()), (5000, 2500));
}

#[test]
fn a_range_seeks_and_a_limit_stops() {
    let (map, set) = (squares::<BTreeMap<_, _>>(), BTreeSet::from(["ab", "b", "ba", "c"].map(String::from)));
    let between = query! { from (n, _) in &map where n > 10 && n >= 3 && n <= 13 select n };
    assert_eq!(scanned(&between, "&map"), 3);
    runs(between).are([11, 12, 13]).using(&[SoughtRange]);
    runs(query! { from (n, _) in &map where (4998..6000).contains(&n) select n })
        .are([4998, 4999])
        .using(&[SoughtRange]);
    runs(query! { from (n, _) in &map where n > 10 && n < 5 }).are_empty();
    runs(query! { from word in &set where word >= "b" && word < "c" }).are(["b", "ba"]).using(&[SoughtRange]);

    let last = query! { from (n, _) in &map where n < 4000 && n % 2 == 0 order by n desc offset 1 limit 2 select n };
    assert!(scanned(&last, "&map") < 100 && scanned(&query! { from entry in &map limit 20 }, "&map") < 100);
    runs(last).are([3996, 3994]).using(&[SoughtRange, SourceOrder]);
    runs(query! { from word in &set order by word limit 2 }).are(["ab", "b"]).using(&[SourceOrder]);
    runs(query! { from n in BTreeSet::from([None, Some(1), Some(2)]) order by n limit 1 }).are([Some(1)]);
}

#[test]
fn random_conditions_give_the_rows_of_a_loop() {
    let mut random = fastrand::Rng::with_seed(15);
    for _ in 0..60 {
        let map = BTreeMap::from_iter((0..random.usize(..900)).map(|_| (random.i16(-500..500), random.u8(..))));
        let few = Vec::from_iter((0..random.usize(..40)).map(|_| random.i64(-500..500) + 65_536 * random.i64(0..2)));
        let (low, high, count) = (random.i16(-600..600), random.i16(-600..600), random.usize(..70));
        let within = || map.iter().filter(|(key, _)| (low..=high).contains(*key));
        runs(query! { from (key, v) in &map where key >= low && high >= key order by key desc limit count })
            .are(within().rev().take(count));
        let found = few.iter().filter_map(|&f| within().find(|(key, _)| i64::from(**key) == f));
        runs(query! { from f in &few join (key, v) in &map on key == f where (low..=high).contains(&key) select (key, v) })
            .hold(found.clone());
        runs(query! { from f in &few where exists(from (key, _) in &map where key == f && key >= low && key <= high) })
            .hold(found.map(|(key, _)| key));
    }
}

#[test]
fn a_lookup_raises_no_error_that_a_scan_would_not() {
    let (map, few) = (squares::<HashMap<_, _>>(), [1, 2]);
    let zero = std::hint::black_box(0);
    runs(query! { from (n, square) in &map where square == 2 where n == 1 / zero }).are_empty();
    runs(query! { from f in &few join (n, _) in &map on n == f where n == 1 / zero select n })
        .fail_with("division by zero");
}

#[test]
fn a_map_with_any_hasher_is_a_source() {
    fn total<S: BuildHasher>(map: &HashMap<u64, u64, S>) -> u64 {
        query! { from (n, square) in map where n == 3 select sum(square) }.one().unwrap()
    }
    assert_eq!(total(&squares::<HashMap<_, _>>()), 9);
}

#[test]
fn an_iterator_that_can_be_cloned_is_a_source() {
    struct Item {
        name: String,
        count: u32,
    }
    let map = BTreeMap::from([1, 2, 3].map(|n| (n, Item { name: format!("i{n}"), count: n * 10 })));
    runs(query! { from item in map.values() where item.count > 10 select item.name }).are(["i2", "i3"]);
    runs(query! { from n in map.keys() where n > 1 }).are([2, 3]);
    runs(query! { from (n, item) in map.range(2..) where n < 3 select item.count }).are([20]);
    runs(query! { from word in "a b c".split(' ') where word != "b" }).are(["a", "c"]);
    runs(query! { from (at, n) in (1_i32..).map(|n| n * n).enumerate() where at > 0 limit 2 select n }).are([4, 9]);
    runs(query! { from n in (0..20_000).step_by(2) join m in (0..20_000).step_by(5) on m == n select count() })
        .are([2000]);
}

#[test]
fn a_channel_delivers_what_has_arrived() {
    let (sender, receiver) = std::sync::mpsc::channel::<i32>();
    let (reply, replies) = std::sync::mpsc::channel();
    let worker = std::thread::spawn(move || {
        query! { from n in channel(receiver) select n * 2 }.for_each(|doubled: i32| reply.send(doubled).unwrap())
    });
    for n in 0..5 {
        sender.send(n).unwrap();
        assert_eq!(replies.recv_timeout(Duration::from_secs(60)), Ok(n * 2));
    }
    drop(sender);
    worker.join().unwrap().unwrap();
}

#[test]
fn a_query_that_waits_for_a_channel_can_be_stopped() {
    let (sender, receiver) = std::sync::mpsc::channel();
    let source = channel(receiver);
    sender.send(1).unwrap();
    assert_eq!(query! { from n in &source limit 1 }.one().unwrap(), 1);
    let waiting = query! { from n in &source }.timeout(Duration::from_millis(20));
    assert_eq!(waiting.run().unwrap_err().kind(), ErrorKind::TimedOut);
    let token = CancelToken::new();
    std::thread::scope(|scope| {
        scope.spawn(|| token.cancel());
        assert_eq!(query! { from n in &source }.cancel_on(&token).run().unwrap_err().kind(), ErrorKind::Cancelled);
    });
}
