//! The same queries over the Parquet files that `tpchgen-cli parquet` writes.

use std::path::Path;

use pipewright::{External, Parquet, ReadRow, parquet, query};

use super::Timed;
use super::schema::*;

#[allow(clippy::duplicate_mod, reason = "one text, compiled for the `Database` beside it")]
#[path = "queries.rs"]
pub mod queries;

/// The eight tables.
#[allow(missing_docs)]
pub struct Database {
    pub region: External<Region, Parquet>,
    pub nation: External<Nation, Parquet>,
    pub supplier: External<Supplier, Parquet>,
    pub customer: External<Customer, Parquet>,
    pub part: External<Part, Parquet>,
    pub partsupp: External<PartSupp, Parquet>,
    pub orders: External<Order, Parquet>,
    pub lineitem: External<LineItem, Parquet>,
    pub scale: f64,
}

impl Database {
    /// Each table is `NAME.parquet`, or a directory `NAME` of parts.
    pub fn open(directory: &Path, scale: f64) -> Self {
        fn table<T: ReadRow>(path: std::path::PathBuf) -> External<T, Parquet> {
            parquet(if path.is_dir() { path.join("*.parquet") } else { path.with_extension("parquet") })
        }
        macro_rules! tables {
            ($($name:ident),*) => { Self { $($name: table(directory.join(stringify!($name))),)* scale } };
        }
        tables!(region, nation, supplier, customer, part, partsupp, orders, lineitem)
    }
}
