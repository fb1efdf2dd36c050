//! TPC-H on Parquet files, as one process of the cluster that the environment describes.

#[path = "../../../examples/src/tpch/queries.rs"]
mod queries;

use std::sync::LazyLock;

use pipewright::Cluster;
use pipewright_benches::{Outcome, Setting};
use pipewright_examples::tpch::Timed;
use pipewright_examples::tpch::files::Database;

static CLUSTER: LazyLock<Cluster> = LazyLock::new(|| Cluster::from_env().expect("its processes start together"));

macro_rules! query {
    (move $($query:tt)*) => { pipewright::query! { move partitioned $($query)* }.on_cluster(&crate::CLUSTER) };
    ($($query:tt)*) => { pipewright::query! { partitioned $($query)* }.on_cluster(&crate::CLUSTER) };
}
use query;

fn main() -> Outcome {
    let setting = Setting::read()?;
    let db = Database::open(&setting.directory, setting.scale);
    LazyLock::force(&CLUSTER);
    setting.serve_tpch(|number| queries::numbered(number, &db, setting.threads))
}
