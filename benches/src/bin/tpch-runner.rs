//! TPC-H on tables in memory.

use pipewright_benches::{Outcome, Setting};
use pipewright_examples::tpch::queries;

fn main() -> Outcome {
    let setting = Setting::read()?;
    let db = setting.tpch()?;
    setting.serve_tpch(|number| queries::numbered(number, &db, setting.threads))
}
