//! Runs the stages of a `partitioned` query. Each runs when the one that reads its exchange asks for it.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::blocks::{Buffers, Partition};
use super::columns::Shape;
use super::hash::KeyBits;
use super::pieces::{Tasks, is_small};
use super::sink::Feed;
use super::sizes::Sizes;
use super::task::{Share, Task};
use crate::base::error::{ErrorKind, Result};
use crate::base::locks::into_inner;
use crate::memory::allowance::{Ceiling, Loan};
use crate::memory::pages::return_freed_pages;
use crate::pipeline::{Scan, Sequence};
use crate::run::context::Context;

/// The share of the progress that an attempt has. If it fails, the stages get what it has not reported.
const ATTEMPT_SHARE: f64 = 0.9;

pub(super) type Body<'a> = &'a dyn Fn(&Task<'_>) -> Result<()>;

/// The ordinary plan, which is the fastest if it fits. It evaluates nothing that minds being evaluated again.
pub struct Attempt<'a> {
    pub body: Body<'a>,
    pub pipelines: usize,
    /// Whether all its memory is taken before its first row is made.
    pub has_one_output: bool,
    /// Whether its rows can be made a second time.
    pub may_restart: bool,
}

/// A stage is known by its position, and so is its exchange.
pub struct Stage<'a> {
    pub body: Body<'a>,
    pub pipelines: Range<usize>,
    /// The positions of the user's sources that it scans.
    pub sources: &'a [usize],
    /// The exchanges of which each task reads a share, and which no other stage reads.
    pub divided: &'a [usize],
    /// Those of which each reads all.
    pub wholes: &'a [usize],
    /// If one of these has no rows, nothing that it needs is run.
    pub gates: &'a [usize],
    pub division: Division<'a>,
    /// Whether a task can be begun again.
    pub retry: Retry,
    /// Whether it is a join by the keys of its own exchange, so that a filter of those can go on to its inputs.
    pub passes_filter: bool,
    /// The last stage has none.
    pub schema: Option<Schema<'a>>,
}

#[derive(Clone, Copy)]
pub struct Schema<'a> {
    pub columns: &'a [Shape],
    /// Each of these two adds a column, in this order.
    pub is_tagged: bool,
    pub is_hashed: bool,
    pub is_ordered: bool,
    /// Whether a column has the place of each row.
    pub is_placed: bool,
}

impl Schema<'_> {
    pub(super) fn hides_heap(&self) -> bool {
        self.columns.iter().any(|column| column.hides_heap)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Retry {
    Freely,
    /// A `let` would be evaluated again, so tasks are planned small.
    Reluctantly,
    /// An `each` would be.
    Never,
}

/// What a stage's operator needs in one task, and holds of it.
#[derive(Clone, Copy)]
pub enum Division<'a> {
    Whole,
    /// All rows of a key. It holds only a little of each key.
    Groups,
    /// All rows of a key, and it holds them.
    Keys,
    /// Any rows, though it does less work if those of a key are together.
    Slices,
    /// A range of sort keys, which this closure's pipeline finds.
    Ranges(Body<'a>),
    Join(Sides),
}

/// The probe side comes before the build side.
#[derive(Clone, Copy)]
pub struct Sides {
    pub first: First,
    /// Whether a failure of the build side counts only if the probe side has rows.
    pub defers_failure: bool,
    /// Whether its rows without a match are dropped.
    pub are_dropped: [bool; 2],
    /// Whether the smaller side is built.
    pub is_symmetric: bool,
    /// Whether the side that is built can be cut anywhere, and each slice joined with all of the other.
    pub may_slice: bool,
}

/// The side that is run first, and whose keys may filter the other.
#[derive(Clone, Copy)]
pub enum First {
    Probe,
    Build,
    Smaller,
}

/// A full exchange.
#[derive(Default)]
pub(super) struct Exchange {
    pub shapes: Vec<Shape>,
    pub partitions: Vec<Partition>,
    keys: Option<KeyBits>,
}

impl Exchange {
    fn is_empty(&self) -> bool {
        self.partitions.iter().all(|partition| partition.blocks.is_empty())
    }
}

/// What the reader of an exchange knows ahead.
#[derive(Clone, Copy, Default)]
struct Wishes<'a> {
    wants_keys: bool,
    filter: Option<&'a KeyBits>,
    /// The other side of its join is so small that one task takes all.
    is_undivided: bool,
    is_unmatched: bool,
}

/// `restart` forgets the rows of the result, where that can be done.
pub(crate) fn run(
    attempt: Option<Attempt<'_>>,
    stages: &[Stage<'_>],
    sources: &[Scan<'_>],
    restart: Option<&dyn Fn()>,
    context: &Context,
) -> Result<()> {
    let mut readers = vec![0; stages.len()];
    stages.iter().flat_map(|stage| stage.wholes.iter().chain(stage.gates)).for_each(|&read| readers[read] += 1);
    let shared = RefCell::new(readers.into_iter().map(|readers| (readers, None)).collect());
    let (sizes, left) = (&Sizes::new(context), Cell::new(stages.len()));
    let run =
        Run { stages, sources, sizes, context, is_collected: restart.is_some(), shared, left, done: Cell::new(0.0) };
    let ceiling = sizes.allowance.set(Ceiling { most: sizes.allowance.limit, least: 0 });
    let has_fitted = attempt.map_or(Ok(false), |attempt| run.attempt(&attempt, restart));
    let outcome = has_fitted
        .and_then(|fitted| if fitted { Ok(()) } else { run.fill(stages.len() - 1, Wishes::default()).map(drop) });
    sizes.allowance.set(ceiling);
    outcome
}

pub(super) struct Run<'a> {
    pub stages: &'a [Stage<'a>],
    sources: &'a [Scan<'a>],
    pub sizes: &'a Sizes,
    pub context: &'a Context<'a>,
    /// Whether the result is held in memory.
    is_collected: bool,
    /// By stage: how many have yet to read all of its exchange, and that once it is full.
    shared: RefCell<Vec<(usize, Option<Rc<Exchange>>)>>,
    /// The stages that have not run, and the share of the progress of those that have.
    left: Cell<usize>,
    done: Cell<f64>,
}

impl<'a> Run<'a> {
    /// A task of the last stage, with nothing to read.
    pub fn task<'t>(&'t self, sequence: &'t Sequence) -> Task<'t> {
        let (&Self { sizes, context, .. }, is_committed) = (self, AtomicBool::new(false));
        let ceiling = sizes.ceiling(if self.is_collected { 8 } else { 9 });
        Task { sizes, context, shares: &[], feed: None, routing: None, sequence, number: 0, is_committed, ceiling }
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
    fn attempt(&self, attempt: &Attempt<'_>, restart: Option<&dyn Fn()>) -> Result<bool> {
        let restart = restart.filter(|_| attempt.may_restart);
        let is_spent = |scan: &Scan<'_>| matches!(scan, Scan::Streamed(stream) if !stream.may_be_attempted());
        let may_fail_late = !attempt.has_one_output && restart.is_none();
        let cannot_tell = self.stages.iter().any(|stage| self.hides_groups(stage));
        if may_fail_late || cannot_tell || self.context.tuning().always_spills || self.sources.iter().any(is_spent) {
            return Ok(false);
        }
        let sequence = Sequence::default();
        let task = self.task(&sequence);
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

    /// An exchange that is read whole. It is dropped after its last reader.
    fn whole(&self, stage: usize) -> Result<Rc<Exchange>> {
        let known = self.shared.borrow_mut()[stage].1.take();
        let exchange = known.map_or_else(|| self.fill(stage, Wishes::default()).map(Rc::new), Ok)?;
        let (readers, kept) = &mut self.shared.borrow_mut()[stage];
        *readers -= 1;
        *kept = (*readers > 0).then(|| Rc::clone(&exchange));
        Ok(exchange)
    }

    /// The rows of the largest source beneath a stage, of which a grouping is taken to leave half.
    fn size(&self, stage: usize) -> usize {
        let Stage { sources, divided, wholes, division, .. } = self.stages[stage];
        let rows = |&source: &usize| {
            #[cfg(feature = "cloud")]
            if let Scan::Streamed(stream) = self.sources[source] {
                stream.begin(self.context);
            }
            self.sources[source].estimated_rows().unwrap_or(usize::MAX)
        };
        let known = |&input: &usize| {
            let rows = |exchange: &Rc<Exchange>| exchange.partitions[0].extent.rows;
            self.shared.borrow()[input].1.as_ref().map(rows).unwrap_or_else(|| self.size(input))
        };
        let most = sources.iter().map(rows).chain(divided.iter().chain(wholes).map(known)).max().unwrap_or(0);
        if matches!(division, Division::Groups) { most / 2 } else { most }
    }

    fn empty(&self, stage: usize) -> Exchange {
        let mut shapes = Vec::new();
        if let Some(Schema { columns, is_tagged, is_hashed, .. }) = self.stages[stage].schema {
            shapes
                .extend(columns.iter().chain([&Shape::WORDS].repeat(usize::from(is_tagged) + usize::from(is_hashed))));
        }
        Exchange { shapes, partitions: vec![Partition::default()], keys: None }
    }

    /// `filter` is that of the join's own rows.
    fn sides(&self, stages: [usize; 2], sides: Sides, filter: Option<&KeyBits>) -> Result<Vec<Exchange>> {
        let first = match sides.first {
            // The outer rows of a subquery over their own source have mostly been through more filters than its rows.
            First::Smaller if !sides.is_symmetric => usize::from(self.size(stages[1]) < self.size(stages[0])),
            First::Smaller => usize::from(self.size(stages[1]) <= self.size(stages[0])),
            side => usize::from(matches!(side, First::Build)),
        };
        let wants_keys = sides.are_dropped[1 - first];
        let (mut own, stop) = (self.empty(stages[first]), self.context.stop());
        let wishes = Wishes { wants_keys, filter, ..Wishes::default() };
        stop.attempt(&mut || self.fill(stages[first], wishes).map(|filled| own = filled));
        if let Some(mut failure) = stop.recover()
            && !(sides.defers_failure && first == 1 && self.fill(stages[0], Wishes::default())?.is_empty())
        {
            return Err(failure.surface());
        }
        let (keys, is_unmatched) = (own.keys.take(), own.is_empty());
        let whole = Partition::joined(own.partitions.iter());
        let is_undivided = (first == 1 || sides.is_symmetric) && is_small(&whole, self);
        let mut other = if is_unmatched && wants_keys {
            self.empty(stages[1 - first])
        } else {
            let is_unmatched = is_unmatched && is_undivided;
            self.fill(
                stages[1 - first],
                Wishes { wants_keys: false, filter: keys.as_ref().or(filter), is_undivided, is_unmatched },
            )?
        };
        if is_undivided {
            own.partitions = vec![whole];
        }
        // One that was skipped has only one.
        let count = own.partitions.len().max(other.partitions.len());
        [&mut own, &mut other].into_iter().for_each(|side| side.partitions.resize(count, Partition::default()));
        Ok(if first == 0 { vec![own, other] } else { vec![other, own] })
    }

    fn fill(&self, number: usize, wishes: Wishes<'_>) -> Result<Exchange> {
        let (stage, mut exchange) = (&self.stages[number], self.empty(number));
        for &gate in stage.gates {
            if self.whole(gate)?.is_empty() {
                return Ok(exchange);
            }
        }
        let wholes = stage.wholes.iter().map(|&input| self.whole(input)).collect::<Result<Vec<_>>>()?;
        let divided = match (stage.division, stage.divided) {
            (Division::Join(sides), &[probe, build]) => {
                self.sides([probe, build], sides, wishes.filter.filter(|_| stage.passes_filter))?
            }
            (_, inputs) => inputs.iter().map(|&input| self.fill(input, Wishes::default())).collect::<Result<_>>()?,
        };
        let feed = stage.schema.map(|schema| {
            let fan_out = if schema.is_hashed && !wishes.is_undivided { self.sizes.fan_out } else { 1 };
            let hashes =
                (schema.is_hashed && wishes.wants_keys).then(|| (Vec::new(), Loan::new(&self.sizes.allowance)));
            // A tagged row stands for others, and goes on whatever its key.
            let filter = wishes.filter.filter(|_| !schema.is_tagged);
            let buffers = Buffers::new(self.sizes, &exchange.shapes, fan_out, schema.is_ordered);
            Feed { schema, buffers, is_hashed: !wishes.is_unmatched, filter, hashes: Mutex::new(hashes) }
        });
        let wholes = Vec::from_iter(stage.wholes.iter().zip(&wholes).map(|(&exchange, whole)| Share {
            exchange,
            shapes: &whole.shapes,
            partition: &whole.partitions[0],
        }));
        let share = (1.0 - self.done.get()) / self.left.replace(self.left.get() - 1) as f64;
        let has_spilled = self.sizes.spilled.load(Relaxed) > 0;
        Tasks::run(self, stage, feed.as_ref(), (divided, &wholes), share)?;
        if has_spilled || self.sizes.spilled.load(Relaxed) > 0 {
            return_freed_pages();
        }
        let Some(Feed { buffers, hashes, .. }) = feed else { return Ok(exchange) };
        exchange.partitions = buffers.finish(&self.context.of(stage.pipelines.end - 1))?;
        exchange.keys = into_inner(hashes).map(|(hashes, loan)| KeyBits::new(&hashes, loan));
        Ok(exchange)
    }
}
