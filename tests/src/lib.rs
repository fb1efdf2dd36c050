//! Runs a query in every way that could change its rows, and makes data to run it on.

pub mod allocator;
pub mod processes;
pub mod shop;
pub mod tracked;

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::sync::{Arc, Mutex};

pub use pipewright::__private::Strategy;
use pipewright::__private::{Tuning, on_cluster_if_partitioned, tuned};
use pipewright::{Context, Error, Plan, Query, Source};

/// Thresholds at which a few rows reach every strategy.
pub const TINY: Tuning = Tuning {
    morsel_rows: 7,
    chunk_rows: 3,
    parallel_rows: 1,
    dense_slots: 16,
    local_groups: 8,
    run_rows: 16,
    early_fan_out: 1,
    block_bytes: 16,
    task_rows: 6,
    partition_rows: 12,
    always_spills: true,
};

/// Gives the tests eight threads on any machine.
pub fn start_threads() {
    let _ = rayon::ThreadPoolBuilder::new().num_threads(8).build_global();
}

/// The query with tiny morsels.
pub fn tiny<P>(query: Query<P>) -> Query<P> {
    start_threads();
    tuned(query, TINY, Arc::default())
}

/// What a query gave on 1, 2 and 8 threads, with the usual thresholds and with tiny ones.
pub struct Runs<R> {
    /// One for each of those.
    pub results: Vec<Result<Vec<R>, Error>>,
    strategies: BTreeSet<Strategy>,
}

/// Runs the query in all those ways. In a [process of a cluster](processes), a `partitioned` one runs there, in two.
pub fn runs<P: Plan>(mut query: Query<P>) -> Runs<P::Row> {
    start_threads();
    let (strategies, mut results) = (Arc::new(Mutex::new(BTreeSet::new())), Vec::new());
    let mut ways = [Tuning::default(), TINY].map(|tuning| [1, 2, 8].map(|threads| (tuning, threads))).concat();
    if processes::rank().is_some() {
        (query, ways) = (on_cluster_if_partitioned(query, processes::cluster()), vec![ways[0], ways[4]]);
    }
    for (tuning, threads) in ways {
        query = tuned(query, tuning, Arc::clone(&strategies)).threads(threads);
        results.push(query.run().map(pipewright::Rows::into_vec));
    }
    Runs { results, strategies: strategies.lock().unwrap().clone() }
}

fn texts<R: Debug>(rows: impl IntoIterator<Item = R>, sort: bool) -> Vec<String> {
    let mut texts: Vec<_> = rows.into_iter().map(|row| format!("{row:?}")).collect();
    if sort {
        texts.sort();
    }
    texts
}

// Rows are compared by their `Debug` text, so that `"a"` stands for a `String` and NaN equals NaN.
impl<R: Debug> Runs<R> {
    #[track_caller]
    fn compare(self, expected: Vec<String>, sort: bool) -> Self {
        for (run, result) in self.results.iter().enumerate() {
            assert_eq!(texts(result.as_ref().unwrap(), sort), expected, "in run {run}");
        }
        self
    }

    /// Asserts these rows, in this order.
    #[track_caller]
    pub fn are(self, expected: impl IntoIterator<Item: Debug>) -> Self {
        self.compare(texts(expected, false), false)
    }

    /// Asserts these rows, in any order.
    #[track_caller]
    pub fn hold(self, expected: impl IntoIterator<Item: Debug>) -> Self {
        self.compare(texts(expected, true), true)
    }

    /// Asserts that there are no rows.
    #[track_caller]
    pub fn are_empty(self) -> Self {
        self.compare(Vec::new(), false)
    }

    /// Asserts that every run failed with a message that has this in it.
    #[track_caller]
    pub fn fail_with(self, message: &str) {
        for result in &self.results {
            let error = result.as_ref().unwrap_err().to_string();
            assert!(error.contains(message), "{error}");
        }
    }

    /// Asserts that some run took each of these strategies.
    #[track_caller]
    pub fn using(self, strategies: &[Strategy]) {
        if std::env::var_os("AS_PARTITIONED").is_some() {
            return;
        }
        assert!(strategies.iter().all(|strategy| self.strategies.contains(strategy)), "only {:?} ran", self.strategies);
    }
}

/// A streamed source that can be read again. Its morsels have zero to four rows.
pub struct Batches<'a, T>(pub &'a [T]);

impl<'a, T: Clone + Send + Sync> Source for Batches<'a, T> {
    type Row = T;
    type Cursor = (&'a [T], usize);
    type Morsel = &'a [T];

    fn open(&self, _: &Context) -> Result<Self::Cursor, Error> {
        Ok((self.0, 0))
    }

    fn claim(&self, (rest, claimed): &mut Self::Cursor, _: &Context) -> Result<Option<&'a [T]>, Error> {
        *claimed += 1;
        Ok(if rest.is_empty() { None } else { rest.split_off(..rest.len().min(*claimed % 5)) })
    }

    fn read(&self, morsel: &'a [T], _: &Context) -> Result<Vec<T>, Error> {
        Ok(morsel.to_vec())
    }

    fn is_repeatable(&self) -> bool {
        true
    }
}

/// Evaluates `$body` with each of these slices as a slice, as a `Table` and as a streamed source.
#[macro_export]
macro_rules! for_each_source {
    ($($name:ident = $rows:expr),* => $body:expr) => {{
        { $(let $name = &$rows[..];)* $body; }
        { $(let $name = &$rows.iter().cloned().collect::<::pipewright::Table<_>>();)* $body; }
        { $(let $name = &$crate::Batches(&$rows[..]);)* $body; }
    }};
}

/// The examples of the manual run as doctests.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../README.md")]
    struct Readme;
    #[doc = include_str!("../../docs/language.md")]
    struct Language;
    #[doc = include_str!("../../docs/from-sql.md")]
    struct FromSql;
    #[doc = include_str!("../../docs/cookbook.md")]
    struct Cookbook;
    #[doc = include_str!("../../docs/running.md")]
    struct Running;
    #[doc = include_str!("../../docs/sources.md")]
    struct Sources;
    #[doc = include_str!("../../docs/text-files.md")]
    struct TextFiles;
    #[doc = include_str!("../../docs/files.md")]
    struct Files;
    #[doc = include_str!("../../docs/spilling.md")]
    struct Spilling;
    #[doc = include_str!("../../docs/cluster.md")]
    struct Cluster;
}
