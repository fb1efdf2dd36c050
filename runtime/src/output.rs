//! The end of the last pipeline: rows are made from their ids and handed to a [`Sink`].

use std::sync::Mutex;

use crate::chunk::{Chunk, Scratch};
use crate::context::Context;
use crate::driver::pipeline::{Breaker, Local, Pipeline};
use crate::driver::schedule;
use crate::error::Result;
use crate::join::Join;
use crate::kernel::Kernel;
use crate::locks::{into_inner, lock};
use crate::sink::{Batch, Flow, Sink};

/// One run of a query. The sink's type is erased, so the query is compiled once for all sinks.
pub struct Run<'a, R> {
    pub(crate) context: &'a Context,
    pub(crate) destination: &'a dyn Destination<R>,
}

impl<'a, R> Run<'a, R> {
    #[inline]
    pub fn output<'k>(&'k self, project: Kernel<'k, Vec<R>>) -> Output<'k, R> {
        Output { project, destination: self.destination }
    }

    /// Evaluates a setting, such as a limit. An error that is raised inside a closure is caught.
    pub fn evaluate<T>(&self, evaluate: impl Fn() -> Result<T>) -> Result<T> {
        let mut value = None;
        self.context.attempt(&mut || evaluate().map(|evaluated| value = Some(evaluated)));
        self.context.conclude().map(|()| value.expect("an evaluation gives a value or fails"))
    }

    #[inline]
    pub fn drive(&self, pipelines: &[Pipeline<'_>]) -> Result<()> {
        drive(pipelines, self.context)
    }

    /// Runs the build side of a subquery, whose failure counts only if a row reaches its probe.
    pub fn drive_deferring(&self, pipelines: &[Pipeline<'_>], join: &Join<'_>) -> Result<()> {
        self.context.attempt(&mut || schedule::run(pipelines, self.context));
        join.defer(self.context.recover());
        Ok(())
    }
}

fn drive(pipelines: &[Pipeline<'_>], context: &Context) -> Result<()> {
    context.attempt(&mut || schedule::run(pipelines, context));
    context.conclude()
}

pub struct Output<'a, R> {
    project: Kernel<'a, Vec<R>>,
    destination: &'a dyn Destination<R>,
}

impl<R> Breaker for Output<'_, R> {
    fn local(&self, _: &Context) -> Box<dyn Local + '_> {
        self.destination.local(self.project)
    }

    /// [`Sink::finalize`] runs on the calling thread, so that its output need not be `Send`.
    fn finalize(&self, _: &Context) -> Result<()> {
        Ok(())
    }
}

pub(crate) trait Destination<R>: Sync {
    fn local<'a>(&'a self, project: Kernel<'a, Vec<R>>) -> Box<dyn Local + 'a>;
}

/// A sink with its global state.
pub(crate) struct Combining<'a, R, S: Sink<R>> {
    sink: &'a S,
    global: Mutex<S::Global>,
}

impl<'a, R, S: Sink<R>> Combining<'a, R, S> {
    pub fn new(sink: &'a S) -> Self {
        Self { sink, global: Mutex::new(sink.global()) }
    }

    pub fn into_global(self) -> S::Global {
        into_inner(self.global)
    }
}

impl<R: Send, S: Sink<R>> Destination<R> for Combining<'_, R, S> {
    fn local<'a>(&'a self, project: Kernel<'a, Vec<R>>) -> Box<dyn Local + 'a> {
        let (sink, global) = (self.sink, &self.global);
        Box::new(LocalOutput { sink, global, project, state: sink.local(), rows: Vec::new() })
    }
}

struct LocalOutput<'a, R, S: Sink<R>> {
    sink: &'a S,
    global: &'a Mutex<S::Global>,
    project: Kernel<'a, Vec<R>>,
    state: S::Local,
    rows: Vec<R>,
}

impl<R: Send, S: Sink<R>> Local for LocalOutput<'_, R, S> {
    fn sink(&mut self, chunk: &Chunk, scratch: &mut Scratch, context: &Context) -> Result<Flow> {
        self.rows.reserve(chunk.len());
        (self.project)(chunk, scratch, &mut self.rows)?;
        self.sink.sink(&mut self.state, Batch { rows: self.rows.drain(..), morsel: chunk.morsel }, context)
    }

    fn combine(self: Box<Self>, context: &Context) -> Result<()> {
        self.sink.combine(&mut lock(self.global), self.state, context)
    }
}

/// Collects rows in order. A worker that is sure to hold `enough` stops the scan.
pub(crate) struct Collect {
    pub enough: usize,
}

impl<R: Send> Sink<R> for Collect {
    type Local = Vec<(usize, Vec<R>)>;
    type Global = Vec<(usize, Vec<R>)>;
    type Output = Vec<R>;

    fn local(&self) -> Self::Local {
        Vec::new()
    }

    fn global(&self) -> Self::Global {
        Vec::new()
    }

    fn sink(&self, morsels: &mut Self::Local, batch: Batch<'_, R>, _: &Context) -> Result<Flow> {
        let mut rows = match morsels.pop_if(|(number, _)| *number == batch.morsel) {
            Some((_, rows)) => rows,
            None => Vec::new(),
        };
        rows.extend(batch.rows);
        // Each morsel here has a row at least.
        let at_least = rows.len() + morsels.len();
        morsels.push((batch.morsel, rows));
        Ok(if at_least >= self.enough { Flow::Finished } else { Flow::Continue })
    }

    fn combine(&self, global: &mut Self::Global, mut local: Self::Local, _: &Context) -> Result<()> {
        global.append(&mut local);
        Ok(())
    }

    fn finalize(self, mut morsels: Self::Global, _: &Context) -> Result<Vec<R>> {
        if let [(_, rows)] = &mut morsels[..] {
            return Ok(std::mem::take(rows));
        }
        let (mut order, mut total) = (Vec::new(), 0);
        for (number, rows) in &morsels {
            order.push((*number, order.len()));
            total += rows.len();
        }
        sort_positions(&mut order);
        let mut rows = Vec::with_capacity(total);
        for (_, position) in order {
            rows.append(&mut std::mem::take(&mut morsels[position].1));
        }
        Ok(rows)
    }
}

/// Not generic, since a sort is much code and every query has its own row type.
#[inline(never)]
fn sort_positions(order: &mut [(usize, usize)]) {
    order.sort_unstable();
}
