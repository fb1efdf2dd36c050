//! The workers of a pipeline whose source pushes its rows.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::worker::{Morsels, Worker};
use crate::base::error::Result;
use crate::base::locks::lock;
use crate::pipeline::pushed::{Inlet, Intake};
use crate::pipeline::{Flow, Morsel, Pipeline};
use crate::run::context::Context;

pub(super) struct PushedWorkers<'q> {
    pub pipeline: &'q Pipeline<'q>,
    pub morsels: &'q Morsels,
    pub context: &'q Context<'q>,
    /// How many there have been, and those that are free again. A source may start workers for each of many partitions.
    pub numbers: Mutex<(usize, Vec<usize>)>,
}

impl Intake for PushedWorkers<'_> {
    fn worker(&self) -> Box<dyn Inlet + '_> {
        let number = match &mut *lock(&self.numbers) {
            (count, free) if free.is_empty() => std::mem::replace(count, *count + 1),
            (_, free) => free.swap_remove(0),
        };
        let worker = Worker::new(self.pipeline, number, self.context);
        Box::new(PushedWorker { worker, number, morsels: self.morsels, context: self.context, numbers: &self.numbers })
    }
}

struct PushedWorker<'q> {
    worker: Worker<'q>,
    number: usize,
    morsels: &'q Morsels,
    context: &'q Context<'q>,
    numbers: &'q Mutex<(usize, Vec<usize>)>,
}

impl<'q> PushedWorker<'q> {
    fn step(&mut self, morsel: usize, step: impl FnOnce(&mut Worker<'q>, usize) -> Result<Flow>) -> Result<Flow> {
        let start = self.context.is_profiled().then(Instant::now);
        let flow = step(&mut self.worker, self.morsels.number(morsel))?;
        self.worker.time += start.map_or(Duration::ZERO, |start| start.elapsed());
        if flow == Flow::Finished {
            self.morsels.satisfy();
        }
        Ok(flow)
    }
}

impl Inlet for PushedWorker<'_> {
    fn number(&self) -> usize {
        self.number
    }

    fn push(&mut self, morsel: usize, rows: usize) -> Result<Flow> {
        let context = self.context;
        self.step(morsel, |worker, number| worker.push_batch(number, 0..rows, context))
    }

    fn end_morsel(&mut self, morsel: usize) -> Result<Flow> {
        let context = self.context;
        self.step(morsel, |worker, number| worker.end_morsel(&Morsel { number, start: 0 }, context))
    }

    fn combine(self: Box<Self>) -> Result<()> {
        self.worker.combine(self.context).map(|()| lock(self.numbers).1.push(self.number))
    }
}
