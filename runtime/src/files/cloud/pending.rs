//! Work on the runtime that sends all requests.

use std::sync::{Arc, Condvar, LazyLock, Mutex, PoisonError};
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::locks::lock;
use crate::run::stop::Watch;

/// How often a thread that waits looks whether its query has been stopped.
const PATIENCE: Duration = Duration::from_millis(5);

/// They only decrypt and copy.
const MOST_THREADS: usize = 4;

static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    Builder::new_multi_thread().worker_threads(threads).thread_name("pipewright-cloud").enable_all().build()
});

/// It is abandoned when dropped.
pub(super) struct Pending<T> {
    outcome: Arc<(Mutex<Option<Result<T>>>, Condvar)>,
    task: Option<JoinHandle<()>>,
}

impl<T: Send + 'static> Pending<T> {
    pub fn spawn(work: impl Future<Output = Result<T>> + Send + 'static) -> Self {
        let runtime = match &*RUNTIME {
            Ok(runtime) => runtime,
            Err(cause) => {
                return Self::ready(Err(Error::new(ErrorKind::Io, format!("cannot start a thread: {cause}"))));
            }
        };
        let outcome = Arc::new((Mutex::new(None), Condvar::new()));
        let shared = Arc::clone(&outcome);
        let task = runtime.spawn(async move {
            let result = work.await;
            *lock(&shared.0) = Some(result);
            shared.1.notify_all();
        });
        Self { outcome, task: Some(task) }
    }

    pub fn ready(result: Result<T>) -> Self {
        Self { outcome: Arc::new((Mutex::new(Some(result)), Condvar::new())), task: None }
    }

    /// Any number of threads may wait.
    pub fn wait(&self, watch: &Watch) -> Result<T>
    where
        T: Clone,
    {
        self.wait_with(watch, |outcome| outcome.clone())
    }

    pub fn take(self, watch: &Watch) -> Result<T> {
        self.wait_with(watch, Option::take)
    }

    fn wait_with(&self, watch: &Watch, get: impl Fn(&mut Option<Result<T>>) -> Option<Result<T>>) -> Result<T> {
        let mut outcome = lock(&self.outcome.0);
        loop {
            if let Some(result) = get(&mut outcome) {
                return result;
            }
            // It takes the lock before it ends, unless it panics.
            if self.task.as_ref().is_none_or(JoinHandle::is_finished) {
                return Err(Error::new(ErrorKind::Io, "a request to a store has panicked"));
            }
            watch.check()?;
            outcome = self.outcome.1.wait_timeout(outcome, PATIENCE).unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    /// Lets it go on with no one waiting.
    pub fn detach(mut self) {
        self.task = None;
    }
}

impl<T> Drop for Pending<T> {
    fn drop(&mut self) {
        self.task.iter().for_each(JoinHandle::abort);
    }
}
