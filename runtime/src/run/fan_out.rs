//! Shares the work of a `finalize` among the query's threads.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use super::context::Context;
use super::recorder::Activity;
use super::team::{Job, Step, Turn};
use crate::base::error::Result;
use crate::base::locks::take;

impl Context<'_> {
    /// Whether work on this many rows is worth sharing among threads.
    pub(crate) fn is_parallel(&self, rows: usize) -> bool {
        rows >= self.tuning().parallel_rows && self.team().threads() > 1
    }

    /// Runs `task(0..tasks)`, in parallel if they cover enough `rows`.
    pub(crate) fn fan_out(&self, rows: usize, tasks: usize, task: &Subtask<'_>) -> Result<()> {
        if tasks < 2 || !self.is_parallel(rows) {
            return (0..tasks).try_for_each(|index| self.check().and_then(|()| task(index)));
        }
        self.team().run(&FanOut { context: self, next: AtomicUsize::new(0), tasks, task }, tasks);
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

type Subtask<'a> = dyn Fn(usize) -> Result<()> + Sync + 'a;

struct FanOut<'a> {
    context: &'a Context<'a>,
    next: AtomicUsize,
    tasks: usize,
    task: &'a Subtask<'a>,
}

impl Job for FanOut<'_> {
    fn step(&self, _: Turn) -> Step {
        let index = self.next.fetch_add(1, Relaxed);
        if index >= self.tasks || self.context.stop().has_failed() {
            return Step::Done;
        }
        let _timer = self.context.time(Activity::Finalize);
        self.context.stop().attempt(&mut || self.context.check().and_then(|()| (self.task)(index)));
        Step::Worked
    }
}
