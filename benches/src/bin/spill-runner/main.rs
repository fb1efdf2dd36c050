//! Runs one job under a memory limit, for `benches/run spill`.

mod operators;

use std::path::Path;
use std::sync::OnceLock;

use pipewright::{Plan, Query};
use pipewright_benches::{Outcome, resident_peak};
use pipewright_examples::tpch::files::Database;
use pipewright_examples::tpch::{Timed, files};

#[path = "../../../../examples/src/tpch/queries.rs"]
mod partitioned;

macro_rules! query {
    (move $($query:tt)*) => { crate::limited(pipewright::query! { move partitioned $($query)* }) };
    ($($query:tt)*) => { crate::limited(pipewright::query! { partitioned $($query)* }) };
}
use query;

static LIMIT: OnceLock<usize> = OnceLock::new();

fn limited<P: Plan>(query: Query<P>) -> Query<P> {
    if let Some(&limit) = LIMIT.get() { query.memory_limit(limit) } else { query }
}

/// Prints the seconds of the fastest run with the peak in bytes, and then the rows. With no runs it prints a profile.
fn main() -> Outcome {
    let [_, job, directory, scale, limit, runs] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: JOB DIRECTORY SCALE ordinary|default|BYTES RUNS".into());
    };
    limit.parse().into_iter().for_each(|limit| _ = LIMIT.set(limit));
    let (directory, threads, is_ordinary) = (Path::new(directory), rayon::current_num_threads(), limit == "ordinary");
    let db = Database::open(directory, scale.parse()?);
    let query = match job.parse() {
        Ok(number) if is_ordinary => files::queries::numbered(number, &db, threads),
        Ok(number) => partitioned::numbered(number, &db, threads),
        Err(_) => operators::named(job, directory, scale.parse()?, is_ordinary),
    };
    let query: Box<dyn Timed> = query.ok_or("there is no such job")?;
    let laps = (0..runs.parse()?).map(|_: usize| query.time()).collect::<Result<Vec<_>, _>>()?;
    match laps.iter().min_by_key(|lap| lap.0) {
        Some((time, rows)) => print!("{} {}\n{rows}", time.as_secs_f64(), resident_peak()?),
        None => print!("{}", query.measure()?),
    }
    Ok(())
}
