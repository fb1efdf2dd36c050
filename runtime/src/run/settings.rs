//! What a query may use, and what stops it.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rayon::ThreadPool;

use super::link::Network;
use super::tuning::{Strategy, Tuning};
use crate::base::cancel::CancelToken;
use crate::base::error::Result;

pub(crate) type Checkpoint = Arc<dyn Fn() -> Result<()> + Send + Sync + std::panic::RefUnwindSafe>;

/// Gets the bytes of a spill file before each write and after each read.
pub(crate) type SpillHook = Arc<dyn Fn(&mut [u8]) -> std::io::Result<()> + Send + Sync + std::panic::RefUnwindSafe>;

#[derive(Default)]
pub(crate) struct Settings {
    /// `None` takes the size of the pool.
    pub threads: Option<usize>,
    pub recursion_limit: Option<usize>,
    pub memory_limit: Option<usize>,
    pub spill_folder: Option<PathBuf>,
    pub spill_limit: Option<u64>,
    pub cluster: Option<Arc<dyn Network>>,
    pub timeout: Option<Duration>,
    pub tokens: Vec<CancelToken>,
    #[cfg(feature = "indicatif")]
    pub progress_bar: bool,
    pub tuning: Tuning,
    pub strategies: Option<Arc<Mutex<BTreeSet<Strategy>>>>,
    pub checkpoint: Option<Checkpoint>,
    pub spill_hook: Option<SpillHook>,
}

/// The settings that borrow. They are part of the plan's type, so that [`Query`](crate::Query) needs no lifetime.
#[derive(Default)]
pub struct BorrowedSettings<'a> {
    pub(crate) pool: Option<&'a ThreadPool>,
    pub(crate) on_progress: Option<&'a dyn Report>,
}

pub(crate) trait Report: Sync {
    fn report(&self, share: f64);
}
