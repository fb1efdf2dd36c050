//! Memory follows what a query must keep, and stays within its limit.

use pipewright::{ErrorKind, Plan, Query, Record, query, stream};
use pipewright_tests::allocator::{Counting, live, peak};

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const MEGABYTE: usize = 1 << 20;

/// What the manual allows above 1.25 times the limit.
const ALLOWANCE: usize = 16 * MEGABYTE;

// One test, since the allocator counts the whole process.
#[test]
fn memory_is_bounded() {
    one_thread_starts_no_pool();
    only_what_is_kept_takes_memory();
    limits_hold();
    partitioned_queries_stay_within_their_limit();
}

fn one_thread_starts_no_pool() {
    let groups = query! { from a in 0..99_999 join b in 0..99_999 on a == b group by a select a order by a desc };
    assert_eq!(groups.threads(1).run().unwrap().len(), 99_999);
    rayon::ThreadPoolBuilder::new().num_threads(64).build_global().expect("no query has started the pool");
}

fn only_what_is_kept_takes_memory() {
    let keys = vec![7_i64; 50_000];
    let (count, bytes) = peak(|| query! { from a in &keys join b in &keys on a == b select count() }.one().unwrap());
    assert_eq!(count, 2_500_000_000);
    assert!(bytes < 100 * MEGABYTE, "an exploding join took {bytes} bytes");

    let texts = || stream((0..500_000).map(|n| format!("{n:0100}")));
    let top = query! { from t in texts() order by t desc limit 1 }.threads(2).memory_limit(8 * MEGABYTE);
    let (top, bytes) = peak(|| top.one().unwrap());
    assert!(top.ends_with("499999"));
    assert!(bytes < 8 * MEGABYTE, "the top of a 50 MB stream took {bytes} bytes");

    let documents = vec!["word ".repeat(8000); 200];
    let words = query! { from d in &documents from w in d.split(' ') select count() }.threads(2).memory_limit(MEGABYTE);
    let (count, bytes) = peak(|| words.one().unwrap());
    assert!(count == 200 * 8001 && bytes < MEGABYTE, "counting unnested words took {bytes} bytes");
    let top =
        query! { from n in &[300_000] from j in 0..n let t = format!("{j:0100}") order by t desc limit 2 select t };
    let (top, bytes) = peak(|| top.threads(2).memory_limit(MEGABYTE).run().unwrap());
    assert!(
        top[0].ends_with("299999") && bytes < MEGABYTE,
        "the top of unnested and memoized values took {bytes} bytes"
    );

    let last = query! { from t in texts() select (last(t), max(t)) }.threads(2).memory_limit(MEGABYTE);
    assert!(last.one().is_ok(), "strings that were replaced still count");
}

/// Doubles the limit until the query fits, if it `can_fit`. The first error names the `operator`.
#[track_caller]
fn check(mut query: Query<impl Plan>, operator: &str, can_fit: bool) {
    for threads in [2, 64] {
        for limit in (2..).map(|power| MEGABYTE << power).take(if can_fit { 8 } else { 5 }) {
            query = query.threads(threads).memory_limit(limit);
            let before = live();
            let (result, bytes) = peak(|| query.run().map(drop));
            let place = format!(
                "{operator}, {threads} threads, {} MB: {:.1} MB",
                limit / MEGABYTE,
                bytes as f64 / MEGABYTE as f64
            );
            println!("{place}");
            assert!(bytes <= limit + limit / 4 + ALLOWANCE, "{place}");
            assert!(live() < before + MEGABYTE, "{place}: memory was not returned");
            let Err(error) = result else {
                assert!(can_fit && limit > 8 * MEGABYTE, "{place}: the limit was not put to the test");
                assert!(limit <= bytes * 4, "{place}: a limit far above the need was refused");
                break;
            };
            assert_eq!(error.kind(), ErrorKind::MemoryLimit);
            assert!(limit > 4 * MEGABYTE || error.to_string().contains(operator), "{error}");
            assert!(limit < 512 * MEGABYTE, "{place}: it never fits");
        }
    }
}

fn limits_hold() {
    let keys = Vec::from_iter((0..1_000_000_i64).map(|n| n.wrapping_mul(0x5851_F42D_4C95_7F2D)));
    let texts = Vec::from_iter(keys[..400_000].iter().map(|key| format!("{key:080}")));
    check(query! { from a in &keys join b in &keys on a == b select count() }, "build or stream", true);
    check(query! { from a in &keys[..9] join b in &keys on a > b select count() }, "build b", true);
    check(query! { from a in &keys left join b in &keys on a == b select sum(b? % 2) }, "build or stream", true);
    check(query! { from t in &texts group by t select n: count() select max(n) }, "group by t", true);
    check(query! { from k in &keys group by k select n: min(k), m: count() select max(n % m) }, "group by k", true);
    check(query! { from t in &texts select all: collect(t) select all.len() }, "collect(t)", true);
    check(query! { from t in &texts order by t select t.len() }, "sort by t", true);
    check(
        query! { from k in &keys select n: sum(k % 9) over (partition by k % 1000 order by k) select max(n) },
        "number the rows",
        true,
    );
    check(query! { from t in &texts union all (from t in &texts) order by t select t.len() }, "store", true);
    check(query! { from t in &texts select format!("{t}!") }, "output", true);

    let long = |key: i64| format!("{key:0200}");
    check(query! { from k in &keys select collect(long(k)) }, "collect", false);
    check(query! { from k in &keys select collect((k, long(k))) }, "collect", false);
    check(query! { from k in &keys group by list: vec![k; 25] select count() }, "group by", false);
    check(query! { from k in &keys select vec![long(k)] distinct }, "group by", false);
    check(query! { from k in &keys group by k select n: first(long(k)), m: max(vec![k; 9]) }, "group by", false);
    check(query! { from k in &keys order by vec![k; 25] }, "sort by", false);
    check(query! { from k in &keys select vec![k; 25] }, "output", false);
    check(query! { from k in &keys from t in [long(k)] order by k select t.len() }, "sort by", false);
    check(query! { from k in &keys let t = long(k) where t.len() > 1 order by k select t.len() }, "sort by", false);
    check(query! { from a in &keys from b in &keys[..9999] select (a, b) }, "output", false);
    check(query! { from a in &keys from b in &texts[..9999] select (a, b) }, "output", false);
    check(query! { from a in &keys from b in &keys[..9999] order by b select a }, "sort by b", false);
    check(query! { from k in &keys[..50_000] select collect(k) over (order by k) }, "", false);
    let doubling = query! { with recursive up = (from n in &[0_u8] union all (from n in up from m in &[1, 2]
    select n)) from n in up };
    check(doubling, "", false);
}

fn partitioned_queries_stay_within_their_limit() {
    let texts = || stream((0..600_000_u64).map(|n| format!("{:0100}", n * 7919 % 600_000)));
    for threads in [2, 64] {
        let query = query! { partitioned from a in texts() join b in texts() on a == b group by a select a order by a };
        let (mut rows, limit) = (0, 8 * MEGABYTE);
        let (result, bytes) = peak(|| query.threads(threads).memory_limit(limit).for_each(|_| rows += 1));
        assert!(result.is_ok() && rows == 600_000, "{result:?}");
        assert!(bytes <= limit + limit / 4 + ALLOWANCE, "{threads} threads took {bytes} bytes");
    }

    #[derive(Clone, PartialEq, Eq, Hash, Record)]
    struct Document {
        id: usize,
        body: String,
    }
    let documents = |rows, bytes| Vec::from_iter((0..rows).map(|id| Document { id, body: "x".repeat(bytes) }));
    let (narrow, wide) = (documents(400_000, 200), documents(4000, 20_000));
    is_within_its_limit(
        query! { partitioned from d in stream(narrow.iter().cloned()) order by d.id select d.body },
        400_000,
    );
    is_within_its_limit(
        query! { partitioned from d in &wide let key = half(d.id) order by key select d.body.len() },
        4000,
    );
    is_within_its_limit(query! { partitioned from d in &wide select d distinct }, 4000);
}

fn half(id: usize) -> usize {
    id % 2
}

#[track_caller]
fn is_within_its_limit(query: Query<impl Plan>, expected_rows: usize) {
    let (mut rows, limit) = (0, 8 * MEGABYTE);
    let (result, bytes) = peak(|| query.threads(2).memory_limit(limit).for_each(|_| rows += 1));
    assert!(result.is_ok() && rows == expected_rows, "{result:?}");
    assert!(bytes <= limit + limit / 4 + ALLOWANCE, "it took {bytes} bytes");
}
