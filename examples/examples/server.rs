//! Runs queries from async code. A request that is dropped, here by a timeout, cancels its query.

use std::time::Duration;

use pipewright::{CancelToken, Error, query};

/// The pairs of numbers below `end` whose product ends in 1.
async fn pairs(end: u64) -> Result<i64, Error> {
    let token = CancelToken::new();
    // Tokio cannot stop a blocking task, so the future stops the query when it is dropped.
    let _guard = token.cancel_on_drop();
    let task = tokio::task::spawn_blocking(move || {
        let pairs = query! { from a in 0..end from b in 0..end where a * b % 10 == 1 select count() };
        let count = pairs.cancel_on(token).memory_limit(256 << 20).one();
        count.inspect_err(|error| println!("the blocking task ends: {error}"))
    });
    task.await.map_err(Error::custom)?
}

#[tokio::main]
async fn main() -> Result<(), Error> {
    for end in [1_000, 1_000_000] {
        match tokio::time::timeout(Duration::from_millis(500), pairs(end)).await {
            Ok(count) => println!("below {end}: {} pairs", count?),
            Err(_) => println!("below {end}: the client has given up"),
        }
    }
    Ok(())
}
