//! TPC-H with each list of tables from the smallest to the largest, as `build.rs` writes it.

use pipewright::query;
use pipewright_benches::{Outcome, Setting};
use pipewright_examples::tpch::{Database, Timed};

mod queries {
    include!(concat!(env!("OUT_DIR"), "/smallest_first.rs"));
}

fn main() -> Outcome {
    let setting = Setting::read()?;
    let db = setting.tpch()?;
    setting.serve_tpch(|number| queries::numbered(number, &db, setting.threads))
}
