//! TPC-H on Parquet files.

use pipewright_benches::{Outcome, Setting};
use pipewright_examples::tpch::files::{Database, queries};

fn main() -> Outcome {
    let setting = Setting::read()?;
    let db = Database::open(&setting.directory, setting.scale);
    setting.serve_tpch(|number| queries::numbered(number, &db, setting.threads))
}
