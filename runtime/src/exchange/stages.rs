//! Runs the stages of a `partitioned` query. Each runs when the one that reads its exchange asks for it.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use super::blocks::{Buffers, Partition};
use super::columns::Shape;
use super::hash::KeyBits;
use super::pieces::Tasks;
use super::result::Outlet;
use super::segment::Extent;
use super::sink::Feed;
use super::sizes::Sizes;
use super::spread::Spread;
use super::staged::{Attempt, Body, Division, Schema, Stage, Staged};
use super::task::{Share, Task};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::locks::into_inner;
use crate::memory::allowance::Ceiling;
use crate::memory::pages::return_freed_pages;
use crate::pipeline::{Scan, Sequence};
use crate::run::context::Context;
use crate::run::link::Portion;

/// The share of the progress that an attempt has. If it fails, the stages get what it has not reported.
const ATTEMPT_SHARE: f64 = 0.9;

/// A full exchange.
#[derive(Clone, Default)]
pub(super) struct Exchange {
    /// The position of its stage.
    pub stage: usize,
    pub shapes: Vec<Shape>,
    /// Those of this process.
    pub partitions: Vec<Partition>,
    /// By rank: the rows that each process has made.
    pub made: Vec<Extent>,
    /// The weight of those that lie in partitions of another process.
    pub astray: usize,
    /// Whether the partitions are ranges of a sort.
    pub is_ranged: bool,
    pub keys: Option<Rc<KeyBits>>,
}

impl Exchange {
    /// Of all processes.
    pub fn total(&self) -> Extent {
        self.made.iter().copied().sum()
    }

    pub fn is_empty(&self) -> bool {
        self.total().rows == 0
    }
}

/// What the reader of an exchange knows ahead.
#[derive(Clone, Copy, Default)]
pub(super) struct Wishes<'a> {
    /// For a filter of the other side of its join. One with more keys than that has rows costs more than it saves.
    pub most_keys: usize,
    pub filter: Option<&'a KeyBits>,
    /// The other side of its join is so small that one task takes all.
    pub is_undivided: bool,
    pub is_unmatched: bool,
}

pub(crate) fn run(staged: &Staged<'_>, outlet: &Outlet<'_>, context: &Context) -> Result<()> {
    let (Staged { attempt, stages, sources, .. }, mut sizes) = (staged, Sizes::new(context));
    let link = context.link().filter(|_| context.portion() != Portion::ALL);
    if link.is_none() && context.link().is_some() && sources.iter().any(|&(_, is_shard)| is_shard) {
        let message = "one process runs this query alone, and would see only its own `shard(..)`: make each query \
                       around it `partitioned`, and none of them a shard";
        return Err(Error::new(ErrorKind::InvalidArgument, message));
    }
    let spread = link.map(|link| Spread::begin(link, staged, outlet, &mut sizes, context)).transpose()?;
    let mut readers = vec![0; stages.len()];
    stages.iter().flat_map(|stage| stage.wholes.iter().chain(stage.gates)).for_each(|&read| readers[read] += 1);
    let shared = RefCell::new(readers.into_iter().map(|readers| (readers, None)).collect());
    let (sizes, spread, left, done) = (&sizes, spread.as_ref(), Cell::new(stages.len()), Cell::new(0.0));
    let run = Run { stages, sources, outlet, sizes, spread, context, shared, left, done };
    let ceiling = sizes.allowance.set(Ceiling { most: sizes.allowance.limit, least: 0 });
    let has_fitted = attempt.as_ref().filter(|_| spread.is_none()).map_or(Ok(false), |attempt| run.attempt(attempt));
    let outcome = has_fitted.and_then(|fitted| if fitted { Ok(()) } else { run.finish() });
    sizes.allowance.set(ceiling);
    outcome
}

pub(super) struct Run<'a> {
    pub stages: &'a [Stage<'a>],
    pub sources: &'a [(Scan<'a>, bool)],
    outlet: &'a Outlet<'a>,
    pub sizes: &'a Sizes,
    /// If several processes run it.
    pub spread: Option<&'a Spread<'a>>,
    pub context: &'a Context<'a>,
    /// By stage: how many have yet to read all of its exchange, and that once it is full.
    pub shared: RefCell<Vec<(usize, Option<Exchange>)>>,
    /// The stages that have not run, and the share of the progress of those that have.
    left: Cell<usize>,
    done: Cell<f64>,
}

impl<'a> Run<'a> {
    /// A task of the last stage, with nothing to read.
    pub fn task<'t>(&'t self, sequence: &'t Sequence) -> Task<'t> {
        let (&Self { sizes, context, .. }, is_committed) = (self, AtomicBool::new(false));
        let ceiling = sizes.ceiling(if self.outlet.restart.is_some() { 8 } else { 9 });
        let (shares, feed, routing, number, is_empty) = Default::default();
        Task { sizes, context, shares, feed, routing, sequence, number, is_empty, is_committed, ceiling }
    }

    pub fn process(&self) -> Portion {
        self.spread.map_or(Portion::ALL, Spread::process)
    }

    /// Runs a body as this share of the progress. What its pipelines have kept is then gone, but for the result.
    pub fn perform(&self, body: Body<'_>, task: &Task<'_>, pipelines: Range<usize>, share: f64) -> Result<()> {
        self.narrow(share, pipelines.len());
        let outcome = body(task);
        for number in pipelines.filter(|&number| !self.context.outline(number).is_result()) {
            self.context.of(number).meter().into_iter().for_each(|account| account.release_kept());
        }
        outcome.map(|()| self.advance(share))
    }

    pub fn narrow(&self, share: f64, pipelines: usize) {
        let start = self.done.get();
        self.context.progress().into_iter().for_each(|progress| progress.narrow(start..start + share, pipelines));
    }

    pub fn advance(&self, share: f64) {
        self.done.update(|done| done + share);
    }

    /// Whether it is a grouping that may take more memory than the limit sees.
    pub fn hides_groups(&self, stage: &Stage<'_>) -> bool {
        let hides_heap = |&input: &usize| self.stages[input].schema.is_some_and(|schema| schema.hides_heap());
        matches!(stage.division, Division::Groups) && stage.divided.iter().any(hides_heap)
    }

    /// Returns whether it has given the result.
    fn attempt(&self, attempt: &Attempt<'_>) -> Result<bool> {
        let sequence = Sequence::default();
        let task = self.task(&sequence);
        if attempt.is_only {
            return self.perform(attempt.body, &task, 0..attempt.pipelines, 1.0).map(|()| true);
        }
        let restart = self.outlet.restart.filter(|_| attempt.may_restart);
        let may_fail_late = !attempt.has_one_output && restart.is_none();
        let cannot_tell = self.stages.iter().any(|stage| self.hides_groups(stage));
        let is_spent = self.sources.iter().any(|(scan, _)| !scan.may_be_attempted());
        if may_fail_late || cannot_tell || self.context.tuning().always_spills || is_spent {
            return Ok(false);
        }
        match (self.perform(attempt.body, &task, 0..attempt.pipelines, ATTEMPT_SHARE), task.is_committed.into_inner()) {
            (Err(error), is_committed)
                if error.kind() == ErrorKind::MemoryLimit && (!is_committed || restart.is_some()) =>
            {
                restart.into_iter().for_each(|restart| restart());
                return_freed_pages();
                self.done.set(self.context.progress().map_or(0.0, |progress| progress.reported()));
                Ok(false)
            }
            (outcome, _) => outcome.map(|()| true),
        }
    }

    fn finish(&self) -> Result<()> {
        let (last, sequence) = (self.stages.len() - 1, Sequence::default());
        let mut result = self.fill(last, Wishes::default())?;
        let (Some(spread), Some(deliver)) = (self.spread.filter(|it| it.shares_result()), self.outlet.deliver) else {
            return Ok(());
        };
        spread.broadcast(&mut result, self)?;
        let shares = &[Share { exchange: last, shapes: &result.shapes, partition: &result.partitions[0] }];
        let (task, end) = (Task { shares, ..self.task(&sequence) }, self.stages[last].pipelines.end);
        self.perform(deliver, &task, end - 1..end, 0.0)
    }

    /// An exchange that is read whole. It is dropped after its last reader.
    fn whole(&self, stage: usize) -> Result<Exchange> {
        let known = self.shared.borrow_mut()[stage].1.take();
        let exchange = known.map_or_else(|| self.fill(stage, Wishes::default()), Ok)?;
        let (readers, kept) = &mut self.shared.borrow_mut()[stage];
        *readers -= 1;
        *kept = (*readers > 0).then(|| exchange.clone());
        Ok(exchange)
    }

    pub fn schema(&self, stage: usize) -> Option<Schema<'a>> {
        self.stages[stage].schema.or(self.spread.is_some_and(Spread::shares_result).then_some(Outlet::SCHEMA))
    }

    pub fn empty(&self, stage: usize) -> Exchange {
        let shapes = self.schema(stage).map(|schema| schema.shapes()).unwrap_or_default();
        let made = vec![Extent::default(); self.process().ranks];
        Exchange { stage, shapes, partitions: vec![Partition::default()], made, ..Exchange::default() }
    }

    pub fn fill(&self, number: usize, wishes: Wishes<'_>) -> Result<Exchange> {
        let (stage, mut exchange) = (&self.stages[number], self.empty(number));
        for &gate in stage.gates {
            if self.whole(gate)?.is_empty() {
                return Ok(exchange);
            }
        }
        let mut wholes = stage.wholes.iter().map(|&input| self.whole(input)).collect::<Result<Vec<_>>>()?;
        let passed = Wishes { filter: wishes.filter.filter(|_| stage.passes_filter), ..Wishes::default() };
        let (mut divided, small) = match (stage.division, stage.divided) {
            (Division::Join(sides), &[probe, build]) => self.sides([probe, build], sides, passed.filter)?,
            (_, inputs) => (inputs.iter().map(|&input| self.fill(input, passed)).collect::<Result<_>>()?, None),
        };
        if let Some(spread) = self.spread {
            spread.route(number, (&mut divided, &mut wholes), small, self)?;
        }
        let feed = self.schema(number).map(|schema| {
            let fan_out = if schema.is_hashed && !wishes.is_undivided { self.sizes.first_fan_out } else { 1 };
            let buffers = Buffers::new(self.sizes, &exchange.shapes, fan_out, schema.is_ordered);
            let feed = Feed::new(
                schema,
                buffers,
                wishes.most_keys / self.process().ranks,
                self.spread.map(|spread| spread.peers.link),
            );
            let most_rows = self.outlet.whole_rows.filter(|_| stage.schema.is_none()).unwrap_or(usize::MAX);
            Feed { is_hashed: !wishes.is_unmatched, filter: wishes.filter, most_rows, ..feed }
        });
        let wholes = Vec::from_iter(wholes.iter().map(|whole| Share {
            exchange: whole.stage,
            shapes: &whole.shapes,
            partition: &whole.partitions[0],
        }));
        let share = (1.0 - self.done.get()) / self.left.replace(self.left.get() - 1) as f64;
        let (has_spilled, start) = (self.sizes.spilled.load(Relaxed) > 0, Instant::now());
        let mut tasks = || Tasks::run(self, number, feed.as_ref(), (std::mem::take(&mut divided), &wholes), share);
        let failure = match self.spread {
            Some(spread) => spread.take_part(number, &mut tasks, self)?,
            None => tasks().map(|()| None)?,
        };
        if has_spilled || self.sizes.spilled.load(Relaxed) > 0 {
            return_freed_pages();
        }
        let (mut bounds, mut hashes) = (None, None);
        if let Some(feed) = feed.filter(|_| failure.is_none()) {
            exchange.partitions = feed.buffers.finish(&self.booked(number))?;
            (bounds, hashes) = (feed.bounds.into_inner(), into_inner(feed.hashes));
        }
        match self.spread {
            Some(spread) => spread.end_stage(&mut exchange, (failure, bounds, hashes), start, self)?,
            None => {
                exchange.made = vec![exchange.partitions.iter().map(|partition| partition.extent).sum()];
                exchange.keys =
                    hashes.map(|(hashes, loan)| Rc::new(KeyBits::of(&hashes, self.sizes.side_bytes(), loan)));
            }
        }
        Ok(exchange)
    }

    /// That which the exchange of this stage is booked to.
    pub fn booked(&self, stage: usize) -> Context<'a> {
        self.context.of(self.stages[stage].pipelines.end - 1)
    }
}

/// Of a scan that has not begun.
#[cfg_attr(not(feature = "cloud"), expect(unused_variables))]
pub(super) fn surveyed_rows(scan: Scan<'_>, context: &Context) -> usize {
    #[cfg(feature = "cloud")]
    if let Scan::Streamed(stream) = scan {
        stream.begin(context);
    }
    scan.estimated_rows().unwrap_or(usize::MAX)
}
