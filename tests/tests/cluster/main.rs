//! Queries on several real processes. `tests/on-cluster` and `tests/differential` run many more.

mod answers;
mod disagreements;
mod faults;
mod files;
mod start;

use pipewright::{Error, ErrorKind};

/// Asserts a failure of this kind, with all these words in its message.
#[track_caller]
fn fails<T>(outcome: Result<T, Error>, kind: ErrorKind, words: &[&str]) {
    let Err(error) = outcome else { panic!("it did not fail with {words:?}") };
    assert!(error.kind() == kind && words.iter().all(|word| error.to_string().contains(word)), "{error:?}");
}

/// Asserts that the cluster is still of use.
#[track_caller]
fn still_works(cluster: &pipewright::Cluster) {
    let counts = pipewright::query! { partitioned from n in 0..3000 group by r: n % 3 select r, n: count() order by r };
    assert_eq!(Vec::from_iter(counts.on_cluster(cluster).run().unwrap().iter().map(|row| row.n)), [1000; 3]);
}
