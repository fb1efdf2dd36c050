//! The schema, data and queries of TPC-H. Results on them are not audited TPC results.

mod answers;
pub mod files;
mod generate;
pub mod queries;
#[allow(missing_docs, reason = "the fields are the specification's columns")]
pub mod schema;

use std::fmt::Display;
use std::time::{Duration, Instant};

use pipewright::{Error, Plan, Profile, Query, Table, query};

pub use self::answers::check;
use self::schema::*;

/// The eight tables.
#[derive(Default)]
#[allow(missing_docs)]
pub struct Database {
    pub region: Table<Region>,
    pub nation: Table<Nation>,
    pub supplier: Table<Supplier>,
    pub customer: Table<Customer>,
    pub part: Table<Part>,
    pub partsupp: Table<PartSupp>,
    pub orders: Table<Order>,
    pub lineitem: Table<LineItem>,
    /// Q11 depends on it.
    pub scale: f64,
}

/// A query, whatever its type of rows.
pub trait Timed {
    /// Runs it, and gives the time until all rows were there.
    fn time(&self) -> Result<(Duration, Box<dyn Display + '_>), Error>;

    /// Its pipelines.
    fn plan(&self) -> String;

    /// Runs it, and gives what each pipeline did.
    fn measure(&self) -> Result<Profile, Error>;
}

impl<P: Plan> Timed for Query<P> {
    fn time(&self) -> Result<(Duration, Box<dyn Display + '_>), Error> {
        let start = Instant::now();
        let rows = self.run()?;
        Ok((start.elapsed(), Box::new(rows)))
    }

    fn plan(&self) -> String {
        self.explain().to_string()
    }

    fn measure(&self) -> Result<Profile, Error> {
        self.profile()
    }
}

/// The cells of a printed table, without its header.
pub fn cells(table: &str) -> Vec<Vec<&str>> {
    table.lines().skip(2).map(|line| line.split(" | ").map(str::trim).collect()).collect()
}

/// A scale factor, from a command line.
pub fn scale(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|scale| (0.001..=100.0).contains(scale)).ok_or("expected a number from 0.001 to 100")
}
