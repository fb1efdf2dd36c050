//! [`CancelToken`], by which another thread stops a query.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Stops the queries that [watch](crate::Query::cancel_on) it or any of its clones.
///
/// ```
/// use pipewright::{CancelToken, ErrorKind, query, stream};
///
/// let token = CancelToken::new();
/// let endless = query! { from n in stream(0_u64..) select count() }.cancel_on(&token);
/// std::thread::spawn(move || token.cancel());
/// assert_eq!(endless.run().unwrap_err().kind(), ErrorKind::Cancelled);
/// ```
#[derive(Clone, Debug, Default)]
pub struct CancelToken(Arc<AtomicBool>);

impl CancelToken {
    /// A token that is not cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stops the queries that are running, and those that start later. It does not wait for them.
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }

    /// Whether [`Self::cancel`] has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Relaxed)
    }

    /// A guard that cancels the token when it is dropped, such as with the future that holds it.
    pub fn cancel_on_drop(&self) -> CancelOnDrop {
        CancelOnDrop(self.clone())
    }
}

/// See [`CancelToken::cancel_on_drop`].
#[derive(Debug)]
#[must_use = "dropping it cancels at once"]
pub struct CancelOnDrop(CancelToken);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}
