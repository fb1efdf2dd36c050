//! Synthetic tables, in which the work of a good plan grows as the rows do.

use std::path::PathBuf;

use pipewright::{Record, Table, query};
use tempfile::TempDir;

#[derive(Record)]
pub struct Row {
    pub id: i64,
    /// About four rows share one.
    pub key: i64,
    /// The same, and independent of `key`.
    pub other: i64,
    /// As `key`, but zero in a tenth of the rows.
    pub skewed: i64,
    /// One of ten.
    pub kind: i64,
    /// One of a thousand.
    pub day: i64,
    /// Unique, and rising with `id`.
    pub time: i64,
    /// A little after `time`.
    pub end: i64,
    pub amount: i64,
}

pub struct Data {
    pub left: Table<Row>,
    pub right: Table<Row>,
    /// A hundredth as many rows, with the same range of keys.
    pub few: Table<Row>,
    pub files: Files,
}

/// The tables as Parquet, each written when it is first needed.
pub struct Files(TempDir);

impl Files {
    pub fn of(&self, table: &Table<Row>) -> PathBuf {
        let path = self.0.path().join(format!("{table:p}.parquet"));
        if !path.exists() {
            query! { from row in table select row }.write_parquet(&path).expect("the folder is ours");
        }
        path
    }
}

impl Data {
    pub fn new(rows: i64) -> Self {
        let table = |count: i64, seed| {
            let (mut random, keys) = (fastrand::Rng::with_seed(seed), rows / 4 + 1);
            let row = |id| {
                let time = id * 10 + random.i64(0..10);
                Row {
                    id,
                    key: random.i64(0..keys),
                    other: random.i64(0..keys),
                    skewed: if id % 10 == 0 { 0 } else { random.i64(0..keys) },
                    kind: random.i64(0..10),
                    day: random.i64(0..1000),
                    time,
                    end: time + random.i64(1..50),
                    amount: random.i64(0..100),
                }
            };
            (0..count).map(row).collect()
        };
        let files = Files(TempDir::new().expect("there is a temporary folder"));
        Self { files, left: table(rows, 1), right: table(rows, 2), few: table(rows / 100 + 1, 3) }
    }
}
