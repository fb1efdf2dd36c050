//! The time, memory and answer of one query.

use std::time::{Duration, Instant};

use pipewright::{Error, ErrorKind, Plan, Query};

pub const TIMEOUT: Duration = Duration::from_secs(3);
/// A quadratic plan could fill the machine before its time is up.
const MEMORY_LIMIT: usize = 4 << 30;
const MOST_RUNS: usize = 5;
/// No further run starts after this, so a slow query is timed once.
const BUDGET: Duration = Duration::from_millis(150);

/// A count and a sum over the rows of a shape.
pub type Answer = (i64, i64);

pub struct Measurement {
    pub answer: Answer,
    /// Of the fastest run.
    pub millis: f64,
    /// As the profile prints it.
    pub peak: String,
}

/// A measurement, or why there is none.
pub type Outcome = Result<Measurement, &'static str>;

pub fn measure<P: Plan<Row = Answer>>(query: Query<P>) -> Outcome {
    repeat(&query.timeout(TIMEOUT).memory_limit(MEMORY_LIMIT)).map_err(|error| match error.kind() {
        ErrorKind::TimedOut => "timeout",
        ErrorKind::MemoryLimit => "out of memory",
        _ => panic!("the query failed: {error}"),
    })
}

fn repeat<P: Plan<Row = Answer>>(query: &Query<P>) -> Result<Measurement, Error> {
    let first = Instant::now();
    let answer = query.one()?;
    let mut best = first.elapsed();
    for _ in (1..MOST_RUNS).take_while(|_| first.elapsed() < BUDGET) {
        let start = Instant::now();
        assert_eq!(query.one()?, answer, "the query changed its answer");
        best = best.min(start.elapsed());
    }
    let profile = query.profile()?.to_string();
    let (_, peak) = profile.lines().next().and_then(|line| line.split_once("peak ")).expect("a profile has a peak");
    Ok(Measurement { answer, millis: best.as_secs_f64() * 1e3, peak: peak.to_owned() })
}
