//! Times each kind of join, subquery and window at two sizes, ten times apart.
//!
//! Each row has a few matches at either size, so work that is not linear shows in the ratio.

use std::time::Instant;

use pipewright::{Record, Table, query};

const SMALL: i64 = 200_000;
const RUNS: usize = 7;

#[derive(Record)]
struct Row {
    id: i64,
    /// About four rows share one.
    key: i64,
    /// One of ten.
    kind: i64,
    time: i64,
    list: [i32; 2],
}

fn table(rows: i64, seed: u64) -> Table<Row> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..rows)
        .map(|id| Row {
            id,
            key: random.i64(0..rows / 4),
            kind: random.i64(0..10),
            time: id * 10 + random.i64(0..30),
            list: [1, 2],
        })
        .collect()
}

type Job = fn(&Table<Row>, &Table<Row>) -> i64;

macro_rules! jobs {
    (|$left:ident, $right:ident| $($name:literal { $($query:tt)* })*) => {
        [$(($name, (|$left, $right| { let _ = $right; query! { $($query)* }.one().expect("the job runs") }) as Job)),*]
    };
}

fn main() {
    let jobs = jobs! { |left, right|
        "inner join" { from a in left join b in right on a.key == b.key select sum(b.kind) }
        "left join" { from a in left left join b in right on a.key == b.key && a.kind < b.kind select sum(b.kind) }
        "right join" { from a in left right join b in right on a.key == b.key select sum(a.kind) }
        "full join" { from a in left full join b in right on a.key == b.key select sum(b.kind) }
        "cross join with an equality" { from a in left from b in right where a.key == b.key select sum(b.kind) }
        "band join" { from a in left join b in right on b.time >= a.time - 15 && b.time <= a.time + 15
            select sum(b.kind) }
        "interval join" { from a in left join b in right on b.time <= a.time && a.time < b.time + b.kind * 5
            select sum(b.kind) }
        "as-of join" { from a in left asof join b in right on a.kind == b.kind && b.time <= a.time select sum(b.key) }
        "unnest" { from a in left from n in a.list select sum(n) }
        "exists" { from a in left where exists(from b in right where b.kind == a.kind && b.key != a.key)
            select count() }
        "exists by an inequality" { from a in left where !exists(from b in right
            where b.kind == a.kind && b.time > a.time) select count() }
        "scalar subquery" { from a in left select sum((from b in right where b.id == a.key select b.kind)) }
        "correlated aggregate" { from a in left select sum((from b in right where b.kind == a.kind select max(b.key))) }
        "correlated top 1" { from a in left select sum((from b in right where b.key == a.key
            order by b.time desc limit 1 select b.kind)) }
        "ranking" { from a in left select r: rank() over (partition by a.key order by a.time) select sum(r) }
        "lag" { from a in left select l: lag(a.key) over (partition by a.kind order by a.time) select sum(l) }
        "wide rows frame" { from a in left
            select m: max(a.key) over (order by a.time rows -(left.len() as i64) / 4..=0) select sum(m) }
        "wide range frame" { from a in left select s: sum(a.kind) over (order by a.time range 0..left.len() as i64)
            select sum(s) }
        "running median" { from a in left select m: median(a.key) over (order by a.time) select count(m) }
        "running count distinct" { from a in left select c: count(distinct a.key) over (order by a.time) select sum(c) }
        "limit per" { from a in left order by a.time desc limit 2 per a.key select sum(a.kind) }
    };
    let sizes = [SMALL, SMALL * 10].map(|rows| (table(rows, 1), table(rows, 2)));
    println!("| job | {SMALL} rows | {} rows | ratio |\n| --- | ---: | ---: | ---: |", SMALL * 10);
    for (name, job) in jobs {
        let [small, large] = sizes.each_ref().map(|(left, right)| {
            let answer = job(left, right);
            let mut times = [(); RUNS].map(|()| {
                let start = Instant::now();
                assert_eq!(job(left, right), answer, "{name} changed its answer");
                start.elapsed()
            });
            times.sort();
            times[RUNS / 2].as_secs_f64() * 1e3
        });
        println!("| {name} | {small:.1} | {large:.1} | {:.1} |", large / small);
    }
}
