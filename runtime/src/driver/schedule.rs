//! Decides what a free thread does next: open a pipeline, work in one, or finalize one.
//!
//! Threads take the first pipeline that has morsels left, so a later, independent pipeline starts
//! only when the earlier ones would leave a thread idle. No user code runs under the lock.

use std::ops::Range;
use std::sync::Mutex;

use super::intake::PushedWorkers;
use super::worker::{Morsels, Worker};
use crate::base::buffers::ShortVec;
use crate::base::error::Result;
use crate::base::locks::lock;
use crate::pipeline::pushed::Pusher;
use crate::pipeline::{Flow, Joins, Pipeline, Scan};
use crate::run::context::Context;
use crate::run::link::Portion;
use crate::run::recorder::Activity;
use crate::run::spans::Span;
use crate::run::team::{Job, Step, Turn};
use crate::run::tuning::Strategy;

/// Runs the pipelines to completion, or to the first failure.
///
/// One that starts with joins runs alone, after all before it, since its shape depends on their sizes. So does
/// one that scans a query.
pub(crate) fn run(pipelines: &[Pipeline<'_>], context: &Context) -> Result<()> {
    let scans = || {
        let inputs = pipelines.iter().filter_map(|pipeline| pipeline.joins).flat_map(|joins| joins.scans());
        pipelines.iter().map(|pipeline| (pipeline.number, pipeline.source)).chain(inputs)
    };
    #[cfg(feature = "cloud")]
    for (_, scan) in scans() {
        if let Scan::Streamed(stream) = scan {
            stream.begin(context);
        }
    }
    if let Some(progress) = context.progress() {
        let scans = scans().map(|(number, scan)| (context.position(number), scan));
        progress.weigh(&Vec::from_iter(scans), Scan::estimated_rows);
    }
    run_unweighed(pipelines, context)
}

/// As [`run`], for pipelines whose share of the progress is known.
pub(crate) fn run_unweighed(pipelines: &[Pipeline<'_>], context: &Context) -> Result<()> {
    let (morsels, mut first) = (ShortVec::from_iter(pipelines.iter().map(|_| Morsels::default())), 0);
    let overlaps = |pipeline: &Pipeline<'_>| pipeline.joins.is_none() && pipeline.source.pusher().is_none();
    for batch in pipelines.chunk_by(|a, b| overlaps(a) && overlaps(b)) {
        match batch[0].joins {
            Some(joins) if !batch[0].is_futile() && !morsels[first].is_satisfied() => {
                run_joined(joins, &batch[0], &morsels[first..], context)?
            }
            _ => run_batch(batch, first, &morsels[first..], context)?,
        }
        first += batch.len();
    }
    Ok(())
}

/// The joins may stream several pipelines into the sink, whose morsels are numbered in one sequence.
fn run_joined(joins: &dyn Joins, pipeline: &Pipeline<'_>, morsels: &[Morsels], context: &Context) -> Result<()> {
    let run = |part: &Pipeline<'_>| {
        let own = [Morsels::default(), Morsels::default()];
        own[0].follow(&morsels[0]);
        run_batch(std::slice::from_ref(part), 0, &own, context).map(|()| morsels[0].follow(&own[1]))
    };
    joins.run(pipeline, &run, &context.of(pipeline.number))?;
    if pipeline.continued {
        morsels[1].follow(&morsels[0]);
    }
    Ok(())
}

/// Pushes these rows through a pipeline on the calling thread, and neither combines nor finalizes.
pub(crate) fn try_out(
    pipeline: &Pipeline<'_>,
    samples: impl Iterator<Item = Range<usize>>,
    context: &Context,
) -> Result<()> {
    let mut worker = Worker::new(pipeline, 0, context);
    for (number, positions) in samples.enumerate() {
        if worker.push_morsel(number, positions, context)? == Flow::Finished {
            break;
        }
    }
    Ok(())
}

fn run_batch(pipelines: &[Pipeline<'_>], first: usize, morsels: &[Morsels], context: &Context) -> Result<()> {
    if let Some(pusher) = pipelines[0].source.pusher() {
        let (pipeline, span) = (&pipelines[0], context.spans().open(context.position(pipelines[0].number)));
        return span.in_scope(|| run_pushed(pusher, pipeline, morsels, &context.of(pipeline.number)));
    }
    let schedule = Schedule {
        pipelines,
        first,
        morsels,
        phases: Mutex::new(pipelines.iter().map(|_| PipelineState::Waiting).collect()),
        spans: pipelines.iter().map(|_| Mutex::default()).collect(),
        context,
    };
    context.team().run(&schedule, 1);
    context.check()
}

fn run_pushed(pusher: &dyn Pusher, pipeline: &Pipeline<'_>, morsels: &[Morsels], context: &Context) -> Result<()> {
    // The query may take steps together with the other processes, whose sinks may want more than this one.
    if prepare(pipeline, &morsels[0], context)? || context.portion() != Portion::ALL && !pipeline.is_futile() {
        pusher.push(&PushedWorkers { pipeline, morsels: &morsels[0], context, numbers: Mutex::default() }, context)?;
    }
    finalize(pipeline, morsels, context).and_then(|()| context.check())
}

/// Returns whether the pipeline has to run.
fn prepare(pipeline: &Pipeline<'_>, morsels: &Morsels, context: &Context) -> Result<bool> {
    pipeline.sink.sequence().into_iter().for_each(|sequence| morsels.resume(sequence));
    let is_skipped = || morsels.is_satisfied() || pipeline.is_futile();
    if !is_skipped() {
        let _timer = context.time(Activity::Finalize);
        pipeline.sink.prepare(context)?;
    }
    if is_skipped() {
        context.note(Strategy::Skipped);
        morsels.exhaust();
    }
    Ok(!morsels.is_exhausted())
}

/// `morsels` start with those of the pipeline.
fn finalize(pipeline: &Pipeline<'_>, morsels: &[Morsels], context: &Context) -> Result<()> {
    let timer = context.time(Activity::Finalize);
    if let Scan::Streamed(stream) = pipeline.source {
        stream.close(context)?;
    }
    pipeline.sink.sequence().into_iter().for_each(|sequence| morsels[0].leave_off(sequence));
    if pipeline.continued {
        morsels[1].follow(&morsels[0]);
    } else {
        pipeline.sink.finalize(context)?;
    }
    drop(timer);
    context.progress().iter().for_each(|progress| progress.finalized(context.position(pipeline.number)));
    Ok(())
}

struct Schedule<'q> {
    pipelines: &'q [Pipeline<'q>],
    /// The position of the first in the list that `after` refers to. Those before it are finalized.
    first: usize,
    morsels: &'q [Morsels],
    phases: Mutex<ShortVec<PipelineState<'q>>>,
    /// Each lasts from the opening of its pipeline to the end of its finalize.
    spans: ShortVec<Mutex<Span>>,
    context: &'q Context<'q>,
}

enum PipelineState<'q> {
    Waiting,
    /// One thread is opening or finalizing it.
    Claimed,
    Scanning(Workers<'q>),
    Finalized,
}

struct Workers<'q> {
    /// Those whose helper's turn ended.
    #[expect(clippy::vec_box, reason = "a box keeps each `Task` small")]
    parked: Vec<Box<Worker<'q>>>,
    started: usize,
    combined: usize,
    limit: usize,
}

enum Task<'q> {
    Open,
    Start(usize),
    Resume(Box<Worker<'q>>),
    Finalize,
}

impl Job for Schedule<'_> {
    fn step(&self, turn: Turn) -> Step {
        if self.context.stop().has_failed() {
            return Step::Done;
        }
        let (index, task) = match self.claim() {
            Ok(claimed) => claimed,
            Err(step) => return step,
        };
        let (mut task, mut width) = (Some(task), 1);
        self.context.stop().attempt(&mut || {
            if let Some(task) = task.take() {
                let context = &self.context.of(self.pipelines[index].number);
                width = self
                    .span(index, &task)
                    .in_scope(|| context.check().and_then(|()| self.perform(index, task, turn, context)))?;
            }
            Ok(())
        });
        self.context.team().wake(width);
        Step::Worked
    }
}

impl<'q> Schedule<'q> {
    fn claim(&self) -> Result<(usize, Task<'q>), Step> {
        let mut phases = lock(&self.phases);
        let is_finalized = |phase: &PipelineState<'_>| matches!(phase, PipelineState::Finalized);
        for (index, pipeline) in self.pipelines.iter().enumerate() {
            let ready =
                pipeline.after.iter().all(|&other| other < self.first || is_finalized(&phases[other - self.first]));
            let task = match &mut phases[index] {
                PipelineState::Waiting if ready => Task::Open,
                PipelineState::Scanning(workers) => match workers.claim(self.morsels[index].is_exhausted()) {
                    Some(task) => task,
                    None => continue,
                },
                _ => continue,
            };
            if matches!(task, Task::Open | Task::Finalize) {
                phases[index] = PipelineState::Claimed;
            }
            return Ok((index, task));
        }
        Err(if phases.iter().all(is_finalized) { Step::Done } else { Step::Idle })
    }

    fn span(&self, index: usize, task: &Task<'q>) -> Span {
        let mut span = lock(&self.spans[index]);
        if matches!(task, Task::Open) {
            *span = self.context.spans().open(self.context.position(self.pipelines[index].number));
        }
        if matches!(task, Task::Finalize) { std::mem::take(&mut span) } else { Span::clone(&span) }
    }

    /// Returns the number of threads that the task has made work for.
    fn perform(&self, index: usize, task: Task<'q>, turn: Turn, context: &Context) -> Result<usize> {
        match task {
            Task::Open => return self.open(index, context),
            Task::Start(0) if self.pipelines[index].unnests() || self.pipelines[index].starts_alone() => {
                return self.try_alone(index, context);
            }
            Task::Start(number) => {
                self.work(index, Worker::new(&self.pipelines[index], number, context), turn, context)?
            }
            Task::Resume(worker) => self.work(index, *worker, turn, context)?,
            Task::Finalize => self.finalize(index, context)?,
        }
        Ok(1)
    }

    /// Where the size of the source says little about the work, the pipeline gets all threads if its first worker is not soon done.
    fn try_alone(&self, index: usize, context: &Context) -> Result<usize> {
        self.work(index, Worker::new(&self.pipelines[index], 0, context), Turn::trial(), context)?;
        if self.morsels[index].is_exhausted() {
            return Ok(1);
        }
        let threads = context.team().threads();
        if let PipelineState::Scanning(workers) = &mut lock(&self.phases)[index] {
            workers.limit = threads;
        }
        Ok(threads)
    }

    fn finalize(&self, index: usize, context: &Context) -> Result<()> {
        finalize(&self.pipelines[index], &self.morsels[index..], context)?;
        lock(&self.phases)[index] = PipelineState::Finalized;
        Ok(())
    }

    fn open(&self, index: usize, context: &Context) -> Result<usize> {
        let (pipeline, morsels) = (&self.pipelines[index], &self.morsels[index]);
        let is_parallel = prepare(pipeline, morsels, context)? && context.is_parallel(morsels.open(pipeline, context)?);
        let limit = if is_parallel && !pipeline.starts_alone() { context.team().threads() } else { 1 };
        lock(&self.phases)[index] =
            PipelineState::Scanning(Workers { parked: Vec::new(), started: 0, combined: 0, limit });
        Ok(limit)
    }

    fn work(&self, index: usize, mut worker: Worker<'q>, turn: Turn, context: &Context) -> Result<()> {
        worker.work(&self.morsels[index], turn, context)?;
        let unfinished = if self.morsels[index].is_exhausted() {
            context.check()?;
            worker.combine(context)?;
            None
        } else {
            Some(Box::new(worker))
        };
        if let PipelineState::Scanning(workers) = &mut lock(&self.phases)[index] {
            match unfinished {
                Some(worker) => workers.parked.push(worker),
                None => workers.combined += 1,
            }
        }
        Ok(())
    }
}

impl<'q> Workers<'q> {
    fn claim(&mut self, exhausted: bool) -> Option<Task<'q>> {
        if let Some(worker) = self.parked.pop() {
            Some(Task::Resume(worker))
        } else if exhausted {
            (self.combined == self.started).then_some(Task::Finalize)
        } else if self.started < self.limit {
            self.started += 1;
            Some(Task::Start(self.started - 1))
        } else {
            None
        }
    }
}
