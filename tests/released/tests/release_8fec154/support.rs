//! What the topics share.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use pipewright::{Date, Decimal, Error, ErrorKind, Record, Timestamp, date, dec};

pub type Outcome = Result<(), Box<dyn std::error::Error>>;

#[derive(Clone, Debug, PartialEq, Record)]
pub struct Order {
    pub id: i32,
    pub region: String,
    pub total: i32,
    pub price: Decimal<2>,
    pub discount: Option<f64>,
    pub placed: Date,
}

pub fn orders() -> Vec<Order> {
    let order =
        |id, region, total, price, discount, placed| Order { id, region: s(region), total, price, discount, placed };
    vec![
        order(1, "north", 30, dec!(1.50), None, date!(2024-01-31)),
        order(2, "south", 50, dec!(2.25), Some(0.5), date!(2024-02-01)),
        order(3, "north", 10, dec!(4.00), Some(0.25), date!(2024-02-29)),
        order(4, "north", 20, dec!(0.25), Some(0.75), date!(2025-03-01)),
    ]
}

pub fn s(text: &str) -> String {
    text.to_owned()
}

pub fn at(date: Date, hour: u32, minute: u32, second: u32) -> Timestamp {
    Timestamp::new(date, hour, minute, second).unwrap()
}

/// For rows whose order is unspecified.
pub fn sorted<T: Ord>(rows: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut rows = Vec::from_iter(rows);
    rows.sort();
    rows
}

#[track_caller]
pub fn kind<T>(result: Result<T, Error>) -> ErrorKind {
    result.err().expect("it fails").kind()
}

pub fn panics<T>(code: impl FnOnce() -> T) -> bool {
    catch_unwind(AssertUnwindSafe(code)).is_err()
}

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn file(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        path
    }
}
