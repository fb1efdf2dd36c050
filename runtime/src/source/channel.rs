//! [`channel`]: the rows that other threads send.

use std::sync::Mutex;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use super::custom::Source;
use crate::base::error::Error;
use crate::base::locks::lock;
use crate::run::context::Context;

/// How often a worker that waits looks whether the query has stopped.
const PATIENCE: Duration = Duration::from_millis(5);

const MORSEL_ROWS: usize = 1 << 12;

/// Makes a channel a source, which ends when all its senders are dropped.
///
/// A row goes through the query as soon as it has arrived, though a `limit` or an `offset` holds its rows until its end,
/// and a join streams only a channel that is written first. A timeout, a cancellation or a `limit` ends the wait for the
/// next row. A query that stops early drops the rows that it has taken; its next run goes on with those after them.
///
/// ```
/// use pipewright::{channel, query};
///
/// let (sender, receiver) = std::sync::mpsc::channel();
/// [3, 40, 5].into_iter().try_for_each(|n| sender.send(n)).unwrap();
/// assert_eq!(query! { from n in channel(receiver) where n > 10 }.first()?, Some(40));
/// # Ok::<(), pipewright::Error>(())
/// ```
pub fn channel<T>(receiver: Receiver<T>) -> Channel<T> {
    Channel(Mutex::new(receiver))
}

/// The source that [`channel`] returns.
pub struct Channel<T>(Mutex<Receiver<T>>);

impl<T: Send + Sync> Source for Channel<T> {
    type Row = T;
    type Cursor = ();
    type Morsel = Vec<T>;

    fn open(&self, _: &Context) -> Result<(), Error> {
        Ok(())
    }

    fn claim(&self, (): &mut (), context: &Context) -> Result<Option<Vec<T>>, Error> {
        let (receiver, rows) = (lock(&self.0), MORSEL_ROWS.min(context.tuning().morsel_rows));
        Ok(match receiver.recv_timeout(PATIENCE) {
            Ok(first) => Some([first].into_iter().chain(receiver.try_iter()).take(rows).collect()),
            // After a morsel, even an empty one, a worker sees whether the query still wants any.
            Err(RecvTimeoutError::Timeout) => Some(Vec::new()),
            Err(RecvTimeoutError::Disconnected) => None,
        })
    }

    fn read(&self, morsel: Vec<T>, _: &Context) -> Result<Vec<T>, Error> {
        Ok(morsel)
    }
}
