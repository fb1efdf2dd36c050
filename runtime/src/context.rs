//! What one run of a query shares among its threads: settings, helpers and the first failure.

use std::any::Any;
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use crate::driver::crew::{Crew, Job, Step, Turn};
use crate::error::{Error, ErrorKind, Result};
use crate::locks::{lock, take};
use crate::tuning::{Strategy, Tuning};

#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    /// `None` takes the size of the current rayon pool.
    pub threads: Option<usize>,
    pub recursion_limit: Option<usize>,
    pub tuning: Tuning,
    pub strategies: Option<Arc<Mutex<BTreeSet<Strategy>>>>,
}

/// The running query, as a [`Source`](crate::Source) or [`Sink`](crate::Sink) sees it.
pub struct Context {
    settings: Settings,
    crew: Crew,
    stopped: AtomicBool,
    failure: Mutex<Option<Failure>>,
}

pub(crate) enum Failure {
    Error(Error),
    Panic(Box<dyn Any + Send>),
}

impl Failure {
    /// Gives the error, or resumes the panic. After a panic it is an error, which the panic outranks.
    pub fn surface(&mut self) -> Error {
        match std::mem::replace(self, Self::Error(Error::new(ErrorKind::Custom, "stopped"))) {
            Self::Error(error) => (*self = Self::Error(error.clone()), error).1,
            Self::Panic(payload) => resume_unwind(payload),
        }
    }
}

impl Context {
    /// Whether the query has failed on another thread. Slow work can check this and return early;
    /// what it returns is then ignored.
    pub fn is_stopped(&self) -> bool {
        self.stopped.load(Relaxed)
    }

    pub(crate) fn new(settings: &Settings) -> Self {
        Self {
            crew: Crew::new(settings.threads),
            settings: settings.clone(),
            stopped: AtomicBool::new(false),
            failure: Mutex::new(None),
        }
    }

    pub(crate) fn crew(&self) -> &Crew {
        &self.crew
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.settings
    }

    pub(crate) fn tuning(&self) -> &Tuning {
        &self.settings.tuning
    }

    pub(crate) fn note(&self, strategy: Strategy) {
        if let Some(strategies) = &self.settings.strategies {
            lock(strategies).insert(strategy);
        }
    }

    /// Unwinds the work in hand once the query has stopped. The first failure is already
    /// recorded, so this error is never shown.
    pub(crate) fn check(&self) -> Result<()> {
        if self.is_stopped() { Err(Error::new(ErrorKind::Custom, "stopped")) } else { Ok(()) }
    }

    /// Runs `work`, turning its error or panic into a stop of the whole query.
    pub(crate) fn attempt(&self, work: &mut dyn FnMut() -> Result<()>) {
        let failure = match catch_unwind(AssertUnwindSafe(work)) {
            Ok(Ok(())) => return,
            Ok(Err(error)) => Failure::Error(error),
            Err(payload) => match payload.downcast::<Raised>() {
                Ok(raised) => Failure::Error(raised.0),
                Err(payload) => Failure::Panic(payload),
            },
        };
        let mut first = lock(&self.failure);
        // A panic outranks an error: it has been printed, and must not be swallowed.
        if matches!((&*first, &failure), (None, _) | (Some(Failure::Error(_)), Failure::Panic(_))) {
            *first = Some(failure);
        }
        self.stopped.store(true, Relaxed);
    }

    /// Ends the run on the calling thread: returns the first error, or resumes the first panic.
    pub(crate) fn conclude(&self) -> Result<()> {
        self.recover().map_or(Ok(()), |mut failure| Err(failure.surface()))
    }

    /// Takes the first failure, once no thread is at work, so that the run can go on.
    pub(crate) fn recover(&self) -> Option<Failure> {
        self.stopped.store(false, Relaxed);
        take(&self.failure)
    }

    /// Whether work on this many rows is worth sharing among threads.
    pub(crate) fn is_parallel(&self, rows: usize) -> bool {
        rows >= self.tuning().parallel_rows && self.crew.threads() > 1
    }

    /// Runs `task(0..tasks)`, in parallel if they cover enough `rows`.
    pub(crate) fn fan_out(&self, rows: usize, tasks: usize, task: &Task<'_>) -> Result<()> {
        if tasks < 2 || !self.is_parallel(rows) {
            return (0..tasks).try_for_each(|index| self.check().and_then(|()| task(index)));
        }
        self.crew.run(&FanOut { context: self, next: AtomicUsize::new(0), tasks, task }, tasks);
        self.check()
    }

    /// [`Self::fan_out`] with one task per input, each of which it consumes.
    pub(crate) fn map<T: Send, U: Send + Sync>(
        &self,
        rows: usize,
        inputs: Vec<T>,
        task: &(dyn Fn(T) -> Result<U> + Sync),
    ) -> Result<Vec<U>> {
        let mut cells = Vec::with_capacity(inputs.len());
        for input in inputs {
            cells.push((Mutex::new(Some(input)), OnceLock::new()));
        }
        self.fan_out(rows, cells.len(), &|index| {
            let (input, output) = &cells[index];
            if let Some(input) = take(input) {
                let _ = output.set(task(input)?);
            }
            Ok(())
        })?;
        let mut outputs = Vec::with_capacity(cells.len());
        for (_, output) in cells {
            outputs.extend(output.into_inner());
        }
        Ok(outputs)
    }
}

type Task<'a> = dyn Fn(usize) -> Result<()> + Sync + 'a;

struct FanOut<'a> {
    context: &'a Context,
    next: AtomicUsize,
    tasks: usize,
    task: &'a Task<'a>,
}

impl Job for FanOut<'_> {
    fn step(&self, _: Turn) -> Step {
        let index = self.next.fetch_add(1, Relaxed);
        if index >= self.tasks || self.context.is_stopped() {
            return Step::Done;
        }
        self.context.attempt(&mut || (self.task)(index));
        Step::Worked
    }
}

/// An error on its way out of a user's closure, from which a kernel cannot return.
struct Raised(Error);

/// Stops the query from inside a user's closure, by unwinding without the panic hook.
#[inline(always)]
pub fn raise<T>(result: Result<T>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => unwind(error),
    }
}

#[cold]
fn unwind(error: Error) -> ! {
    // Without unwinding the process ends here, and should say why.
    if cfg!(not(panic = "unwind")) {
        panic!("{error}");
    }
    resume_unwind(Box::new(Raised(error)))
}
