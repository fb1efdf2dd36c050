//! Measures how long a query takes to return after its timeout, for timeouts spread over its whole run.

use std::time::{Duration, Instant};

use pipewright::{ErrorKind, Plan, Query, query};

const ROWS: usize = 10_000_000;
const TIMEOUTS: u32 = 16;

fn measure(name: &str, mut query: Query<impl Plan>) {
    let start = Instant::now();
    let rows = query.run().unwrap();
    let (whole, mut delays) = (start.elapsed(), Vec::new());
    drop(rows);
    for timeout in (0..TIMEOUTS).map(|step| whole * (2 * step + 1) / (2 * TIMEOUTS)) {
        query = query.timeout(timeout);
        let start = Instant::now();
        let result = query.run();
        delays.push(start.elapsed().saturating_sub(timeout));
        assert!(result.err().is_none_or(|error| error.kind() == ErrorKind::TimedOut));
    }
    delays.sort();
    let [whole, median, worst] =
        [whole, delays[delays.len() / 2], delays[delays.len() - 1]].map(|time: Duration| time.as_secs_f64() * 1e3);
    println!("| {name} | {whole:.0} | {median:.1} | {worst:.1} |");
}

fn main() {
    let mut random = fastrand::Rng::with_seed(1);
    let keys: Vec<i64> = (0..ROWS).map(|_| random.i64(..)).collect();
    let (same, texts) = (vec![7; 20_000], Vec::from_iter(keys[..ROWS / 5].iter().map(|key| format!("{key:x}"))));
    println!("| query | run, ms | median delay | worst delay |\n| --- | ---: | ---: | ---: |");
    measure("scan", query! { from k in 0..50 * ROWS where k % 7 == 0 select count() });
    measure("exploding join", query! { from a in &same join b in &same on a == b select sum(a * b) });
    measure("hash join", query! { from a in &keys join b in &keys on a == b select count() });
    measure("as-of join", query! { from a in &keys[..9] asof join b in &keys on a > b select b });
    measure("grouping", query! { from k in &keys group by k select n: count() select max(n) });
    measure("grouping on strings", query! { from t in &texts group by t select n: count() select max(n) });
    measure("median", query! { from k in &keys select median(k) });
    measure("sort", query! { from k in &keys order by k });
    measure("sort on strings", query! { from t in &texts order by t });
    measure("top 2 per key", query! { from k in &keys order by k limit 2 per k % 1000 });
    measure("window of one partition", query! { from k in &keys select sum(k % 9) over (order by k rows -99..=0) });
    measure(
        "recursion",
        query! {
            with recursive tree = (from n in &[1] union (from n in tree from side in &[0, 1] where n < ROWS / 2
                select 2 * n + side))
            from n in tree select count()
        },
    );
}
