//! How a run ends early: by its first failure, a cancellation or a timeout.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use super::settings::Settings;
use crate::base::cancel::CancelToken;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::locks::{lock, take};
use crate::base::raise::{Raised, panic_text};
use crate::base::text::escaped;

pub(crate) struct Stop<'a> {
    settings: &'a Settings,
    watch: Watch,
    /// Whether anything but a failure can stop the run.
    is_watched: bool,
    has_failed: AtomicBool,
    failure: Mutex<Option<Failure>>,
}

/// The ways to stop a run from outside, for work that cannot borrow the run.
#[derive(Clone, Default)]
pub(crate) struct Watch {
    tokens: Vec<CancelToken>,
    /// With the timeout.
    deadline: Option<(Instant, Duration)>,
    /// On a cluster: the failure of another process.
    pub elsewhere: Option<Arc<OnceLock<Error>>>,
}

impl Watch {
    /// The timeout counts from now.
    pub fn new(settings: &Settings) -> Self {
        let deadline = settings.timeout.and_then(|timeout| Some((Instant::now().checked_add(timeout)?, timeout)));
        Self { tokens: settings.tokens.clone(), deadline, elsewhere: None }
    }

    #[cfg(feature = "cloud")]
    pub fn until(timeout: Duration) -> Self {
        Self { deadline: Some((Instant::now() + timeout, timeout)), ..Self::default() }
    }

    pub fn check(&self) -> Result<()> {
        if let Some(error) = self.elsewhere.as_ref().and_then(|failure| failure.get()) {
            return Err(error.clone());
        }
        if self.tokens.iter().any(CancelToken::is_cancelled) {
            return Err(Error::new(ErrorKind::Cancelled, "the query was cancelled"));
        }
        match self.deadline {
            Some((deadline, timeout)) if Instant::now() >= deadline => {
                Err(Error::new(ErrorKind::TimedOut, format!("the query took longer than its timeout of {timeout:?}")))
            }
            _ => Ok(()),
        }
    }
}

pub(crate) enum Failure {
    Error(Error),
    Panic(Box<dyn Any + Send>),
}

/// Unwinds the work in hand. The first failure is already recorded, so this error is never shown.
fn stopped() -> Error {
    Error::new(ErrorKind::Custom, "stopped")
}

impl Failure {
    pub fn caught(work: &mut dyn FnMut() -> Result<()>) -> Result<(), Self> {
        match catch_unwind(AssertUnwindSafe(work)) {
            Ok(outcome) => outcome.map_err(Self::Error),
            Err(payload) => Err(payload.downcast::<Raised>().map_or_else(Self::Panic, |raised| Self::Error(raised.0))),
        }
    }

    /// What the other processes of a cluster are told.
    pub fn on_rank(&self, rank: usize) -> Error {
        match self {
            Self::Error(error) => error.clone().on_rank(rank),
            Self::Panic(payload) => {
                let text = panic_text(&**payload).map_or_else(String::new, |text| format!(": {}", escaped(text)));
                Error::new(ErrorKind::Cluster, format!("rank {rank} panicked{text}"))
            }
        }
    }

    /// Gives the error, or resumes the panic. After a panic it is an error, which the panic outranks.
    pub fn surface(&mut self) -> Error {
        match std::mem::replace(self, Self::Error(stopped())) {
            Self::Error(error) => (*self = Self::Error(error.clone()), error).1,
            Self::Panic(payload) => resume_unwind(payload),
        }
    }
}

impl<'a> Stop<'a> {
    pub fn new(settings: &'a Settings, watch: Watch) -> Self {
        let Watch { tokens, deadline, elsewhere } = &watch;
        let is_watched =
            deadline.is_some() || !tokens.is_empty() || elsewhere.is_some() || settings.checkpoint.is_some();
        Self { settings, watch, is_watched, has_failed: AtomicBool::new(false), failure: Mutex::new(None) }
    }

    #[cfg(feature = "cloud")]
    #[cfg_attr(not(any(feature = "parquet", feature = "__text")), expect(dead_code))]
    pub fn watch(&self) -> &Watch {
        &self.watch
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Relaxed)
    }

    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.has_failed() || self.is_watched { self.look() } else { Ok(()) }
    }

    /// An interruption is recorded at once, so the run fails even if a source takes it for its end.
    fn look(&self) -> Result<()> {
        if self.has_failed() {
            return Err(stopped());
        }
        self.interruption().inspect_err(|error| self.fail(Failure::Error(error.clone())))
    }

    fn interruption(&self) -> Result<()> {
        self.settings.checkpoint.as_ref().map_or(Ok(()), |checkpoint| checkpoint())?;
        self.watch.check()
    }

    /// Runs `work`, turning its error or panic into a stop of the whole query.
    pub fn attempt(&self, work: &mut dyn FnMut() -> Result<()>) {
        if let Err(failure) = Failure::caught(work) {
            self.fail(failure);
        }
    }

    fn fail(&self, failure: Failure) {
        let mut first = lock(&self.failure);
        // A panic outranks an error: it has been printed, and must not be swallowed.
        if matches!((&*first, &failure), (None, _) | (Some(Failure::Error(_)), Failure::Panic(_))) {
            *first = Some(failure);
        }
        self.has_failed.store(true, Relaxed);
    }

    /// Ends the run on the calling thread: returns the first error, or resumes the first panic.
    pub fn conclude(&self) -> Result<()> {
        self.recover().map_or(Ok(()), |mut failure| Err(failure.surface()))
    }

    /// Takes the first failure, once no thread is at work, so that the run can go on.
    pub fn recover(&self) -> Option<Failure> {
        self.has_failed.swap(false, Relaxed).then(|| take(&self.failure)).flatten()
    }
}
