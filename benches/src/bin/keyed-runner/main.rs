//! The side of `keyed.py` that is Rust: `keyed-runner pipewright|sqlite|alone|churn ROWS`.
//!
//! An engine prints a line for each job, with its seconds and a checksum of its answers. `keyed.py` has the same jobs.

mod alone;
mod engines;

use std::time::Instant;

use pipewright::{KeyedTable, Record};
use pipewright_benches::Outcome;

use self::engines::{Engine, Sqlite};

#[derive(Clone, Record)]
struct Account {
    #[record(key)]
    id: i64,
    #[record(index)]
    customer: i64,
    region: String,
    cents: i64,
}

/// A row keeps its customer from one version to the next.
fn account(id: i64, version: i64) -> Account {
    let hash = |salt: i64| (id * 2_654_435_761 + salt * 40_503) % (1 << 32);
    Account {
        id,
        customer: hash(0) % 1_000_000,
        region: format!("region {}", hash(version) % 20),
        cents: hash(version) % 100_000,
    }
}

/// Distinct ids all over the table.
fn ids(count: i64, salt: i64, rows: i64) -> impl Iterator<Item = i64> {
    (0..count).map(move |step| (step * 829_348_951 + salt * 1_000_003) % rows)
}

fn jobs(engine: &mut dyn Engine, rows: i64) -> Outcome {
    let mut job = |name: &str, run: &dyn Fn(&mut dyn Engine) -> Outcome<i64>| {
        let start = Instant::now();
        let checksum = run(engine)?;
        println!("{name} {} {}", start.elapsed().as_secs_f64(), checksum + engine.total()?);
        Outcome::Ok(())
    };
    let by_key =
        |engine: &mut dyn Engine, count, salt| ids(count, salt, rows).map(|id| engine.cents(id)).sum::<Outcome<i64>>();
    let by_index = |engine: &mut dyn Engine, count, salt| {
        ids(count, salt, 1_000_000).map(|id| engine.owed(id)).sum::<Outcome<i64>>()
    };
    let upsert = |engine: &mut dyn Engine, count, salt| {
        ids(count, salt, rows + rows / 10)
            .try_for_each(|id| engine.upsert(&mut [account(id, salt)].into_iter()))
            .map(|()| 0)
    };
    job("key", &|engine| by_key(engine, 10_000, 1))?;
    job("index", &|engine| by_index(engine, 2000, 2))?;
    job("upsert", &|engine| upsert(engine, 2000, 3))?;
    job("remove", &|engine| ids(2000, 4, rows).try_for_each(|id| engine.remove(id)).map(|()| 0))?;
    job("batch", &|engine| {
        engine.upsert(&mut ids(rows / 10, 5, rows + rows / 10).map(|id| account(id, 5))).map(|()| 0)
    })?;
    let round = |engine: &mut dyn Engine, salt| {
        Ok(upsert(engine, 200, salt)?
            + by_key(engine, 800, salt + 10)?
            + by_index(engine, 100, salt)?
            + engine.report()?)
    };
    job("mixed", &|engine| (10..15).map(|salt| round(engine, salt)).sum())
}

fn main() -> Outcome {
    let [_, engine, rows] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: pipewright|sqlite|alone|churn ROWS".into());
    };
    let rows: i64 = rows.parse()?;
    let all = (0..rows).map(|id| account(id, 0));
    match engine.as_str() {
        "pipewright" => jobs(&mut KeyedTable::from_iter(all), rows),
        "sqlite" => jobs(&mut Sqlite::new(all)?, rows),
        "churn" => alone::churn(KeyedTable::from_iter(all)),
        _ => (alone::measure(KeyedTable::from_iter(all)), Ok(())).1,
    }
}
