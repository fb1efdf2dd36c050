//! The tables that the generated queries run on, here and in SQLite.
#![allow(missing_docs)]

mod compare;
mod statistics;

use pipewright::{Aggregate, Error, Plan, Query, Record, Table};
use rusqlite::types::Value;
use rusqlite::{Connection, params};
pub use {compare::check, statistics::coarse};

/// The module `cases`, with the queries that the generator has written under this name.
#[macro_export]
macro_rules! cases {
    ($name:literal) => {
        #[allow(unused, reason = "generated")]
        mod cases {
            use pipewright::{query, shard};
            use pipewright_differential::*;
            use pipewright_tests::Batches;

            #[cfg(not(clippy))]
            include!(concat!(env!("OUT_DIR"), "/", $name, ".rs"));
            // It would take minutes over code that nobody reads.
            #[cfg(clippy)]
            pub const CASES: &[Case] = &[];
        }
    };
}

#[derive(Clone, Debug, Record)]
pub struct Row {
    pub id: i64,
    pub k: Option<i64>,
    pub g: i64,
    pub v: Option<i64>,
    pub s: String,
    pub t: Option<String>,
    pub xs: Vec<i64>,
}

pub struct Db {
    pub rows: [Vec<Row>; 3],
    pub tables: [Table<Row>; 3],
    sqlite: Connection,
    seed: u64,
}

pub type Cells = Vec<Vec<String>>;
pub type Results = Vec<Result<Cells, Error>>;

pub struct Case {
    pub seed: u64,
    pub rust: &'static str,
    pub sql: &'static str,
    pub is_ordered: bool,
    pub features: &'static [&'static str],
    pub run: fn(&Db) -> Results,
    /// The same query without the optional rewrites.
    pub as_written: Option<fn(&Db) -> Results>,
}

impl Db {
    /// With `spread`, the keys are too sparse for a bitmap. With `skew`, most are zero.
    pub fn new(seed: u64, sizes: [i64; 3], spread: i64, skew: bool) -> rusqlite::Result<Self> {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut row = |id| {
            let mut number = || {
                if skew && random.u8(..3) > 0 { 0 } else { random.i64(-1..4) * if random.bool() { spread } else { 1 } }
            };
            let (k, g, v, xs) = (number(), number(), number(), vec![number(), number(), number()]);
            let [s, t] = [(); 2].map(|()| ["a", "ab", "b", "", "ba"][random.usize(..5)].to_owned());
            let [has_k, has_v, has_t] = [(); 3].map(|()| random.u8(..4) > 0);
            Row {
                id,
                k: has_k.then_some(k),
                g,
                v: has_v.then_some(v),
                s,
                t: has_t.then_some(t),
                xs: xs[..random.usize(..=3)].to_vec(),
            }
        };
        let (rows, sqlite) =
            (sizes.map(|size| (0..size).map(&mut row).collect::<Vec<_>>()), Connection::open_in_memory()?);
        statistics::register(&sqlite)?;
        for (number, rows) in rows.iter().enumerate() {
            sqlite.execute(&format!("create table table{number} (id, k, g, v, s, t, xs)"), [])?;
            for Row { id, k, g, v, s, t, xs } in rows {
                sqlite.execute(
                    &format!("insert into table{number} values (?, ?, ?, ?, ?, ?, ?)"),
                    params![id, k, g, v, s, t, format!("{xs:?}")],
                )?;
            }
        }
        Ok(Self { tables: rows.each_ref().map(|rows| rows.iter().cloned().collect()), rows, sqlite, seed })
    }

    /// The rows of a table that this one of three processes holds. Many shards are empty, or have all.
    pub fn shard(&self, table: usize) -> &[Row] {
        let (rows, mut random) = (&self.rows[table], fastrand::Rng::with_seed(self.seed + table as u64));
        let mut cut = || [0, rows.len(), random.usize(..=rows.len()), random.usize(..=rows.len())][random.usize(..4)];
        let (mut ends, rank) = ([0, cut(), cut(), rows.len()], pipewright_tests::processes::cluster().rank());
        ends.sort_unstable();
        &rows[ends[rank]..ends[rank + 1]]
    }

    pub fn sql(&self, sql: &str) -> rusqlite::Result<Cells> {
        let mut statement = self.sqlite.prepare(sql)?;
        let columns = statement.column_count();
        statement
            .query_map([], |row| (0..columns).map(|column| row.get::<_, Value>(column).map(Cell::cell)).collect())?
            .collect()
    }
}

pub trait Cell: Into<Value> {
    fn cell(self) -> String {
        format!("{:?}", self.into())
    }
}

impl<T: Into<Value>> Cell for T {}

/// As SQLite's `group_concat`.
pub fn joined(items: &[impl ToString]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(",")
}

/// A sum, as a user's aggregate.
pub struct Total;

impl Aggregate for Total {
    type Input = i64;
    type State = i64;
    type Output = i64;

    fn empty(&self) -> i64 {
        0
    }

    fn update(&self, total: &mut i64, value: &i64) {
        *total += value;
    }

    fn merge(&self, total: &mut i64, other: i64) {
        *total += other;
    }

    fn finish(&self, total: i64) -> i64 {
        total
    }
}

pub fn results<P: Plan>(query: Query<P>, cells: fn(P::Row) -> Vec<String>) -> Results {
    let mut results = Vec::new();
    for result in pipewright_tests::runs(query).results {
        results.push(result.map(|rows| rows.into_iter().map(cells).collect()));
    }
    results
}
