//! The parts of a pipeline, as the driver sees them.
//!
//! Each part is shared by all threads and makes a private state for each worker. They meet
//! through `dyn`, once per chunk.

#[allow(missing_docs, reason = "no part of the API")]
pub(crate) mod freeing;
pub(crate) mod index;
pub(crate) mod pushed;
pub(crate) mod row_ids;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Instant;

use self::index::Indexed;
use self::pushed::Pusher;
use crate::base::error::Result;
use crate::chunk::{Chunk, Scratch, Slot};
use crate::run::claims::Claim;
use crate::run::context::Context;
use crate::run::link::Portion;
use crate::run::recorder::Edge;

/// About the most that the values own which an operator makes for the rows in hand.
pub(crate) const BYTES_IN_HAND: usize = 1 << 17;

/// A source, streaming operators and a sink.
pub struct Pipeline<'a> {
    /// Its position among all those of the query.
    pub number: usize,
    /// Where the rows come from.
    pub source: Scan<'a>,
    /// The joins that they pass first. These may stream another of their inputs in place of that source.
    pub joins: Option<&'a dyn Joins>,
    /// What they pass through, in order.
    pub operators: &'a [&'a dyn Operator],
    /// Where they end.
    pub sink: &'a dyn Breaker,
    /// The positions of the pipelines that must be finalized before this one starts.
    pub after: &'a [usize],
    /// Whether the next pipeline goes on into the same sink, which is then not finalized yet.
    pub continued: bool,
}

impl Pipeline<'_> {
    /// Whether it is known that running it would change nothing.
    pub(crate) fn is_futile(&self) -> bool {
        self.sink.wants_nothing() || self.operators.iter().any(|operator| operator.rejects_all())
    }

    pub(crate) fn unnests(&self) -> bool {
        self.operators.iter().any(|operator| operator.unnests())
    }

    /// Whether it gets helpers only if its first worker is not soon done.
    pub(crate) fn starts_alone(&self) -> bool {
        matches!(self.source, Scan::Streamed(stream) if stream.may_be_brief(self.sink.stops_early()))
    }

    /// Lets the keys that its first filters know narrow a source that has indexes. Returns whether they have.
    pub(crate) fn seek(&self, context: &Context) -> bool {
        self.source.indexed().is_some_and(|source| {
            source.seek_constants();
            self.operators.iter().take_while(|operator| operator.seek()).for_each(drop);
            source.narrow(context)
        })
    }
}

/// Joins whose order is chosen from what their inputs turn out to hold.
pub trait Joins: Sync {
    /// The number and the source of each input's pipeline.
    fn scans(&self) -> Vec<(usize, Scan<'_>)>;

    /// The rows of the largest input.
    fn size(&self, context: &Context) -> Result<usize>;

    /// Builds the tables, and calls `run` with each pipeline that goes through them into `rest`.
    fn run(&self, rest: &Pipeline<'_>, run: RunPipeline<'_>, context: &Context) -> Result<()>;
}

pub type RunPipeline<'a> = &'a dyn Fn(&Pipeline<'_>) -> Result<()>;

/// The source of a pipeline.
#[derive(Clone, Copy)]
pub enum Scan<'a> {
    /// Rows that stay in memory for the whole query.
    Resident(&'a dyn Resident),
    /// Batches that are dropped after their morsel.
    Streamed(&'a dyn Streamed),
}

impl<'a> Scan<'a> {
    pub(crate) fn indexed(self) -> Option<&'a dyn Indexed> {
        match self {
            Self::Resident(source) => source.indexed(),
            Self::Streamed(stream) => stream.indexed(),
        }
    }

    pub(crate) fn pusher(self) -> Option<&'a dyn Pusher> {
        if let Self::Streamed(stream) = self { stream.pusher() } else { None }
    }

    pub(crate) fn may_be_attempted(self) -> bool {
        if let Self::Streamed(stream) = self { stream.may_be_attempted() } else { true }
    }

    /// What the processes that divide it must agree on.
    pub(crate) fn claims(&self) -> Option<Claim> {
        match self {
            Self::Resident(source) => Some(same_rows(source.all_rows())),
            Self::Streamed(stream) => stream.claims(),
        }
    }

    pub(crate) fn estimated_rows(&self) -> Option<usize> {
        match self {
            Self::Resident(source) => Some(source.rows()),
            Self::Streamed(stream) => stream.estimated_rows(),
        }
    }
}

/// For a source in memory.
pub(crate) fn same_rows(rows: usize) -> Claim {
    Claim::same("the length of a source", &rows, format!("{rows} rows")).advising(SHARD_ADVICE)
}

pub(crate) const SHARD_ADVICE: &str = "if each process holds its own part of it, write `shard(..)` around it";

/// Rows that stay in memory, and so can be read by id from any later pipeline.
pub trait Resident: Sync {
    /// The number of rows. Of an earlier result, it is known once that is finalized and opened.
    fn rows(&self) -> usize;

    /// With those that an index has ruled out, which may be others in another process.
    fn all_rows(&self) -> usize {
        self.rows()
    }

    /// The positions that one process reads, out of this many.
    fn divided(&self, rows: usize, portion: Portion) -> Range<usize> {
        portion.of(rows)
    }

    /// Starts a scan, and returns the number of rows.
    fn open(&self, _context: &Context) -> Result<usize> {
        Ok(self.rows())
    }

    /// Makes `chunk` the rows at these positions.
    fn fill(&self, positions: Range<usize>, chunk: &mut Chunk);

    /// Itself, if it has an index.
    fn indexed(&self) -> Option<&dyn Indexed> {
        None
    }
}

/// Rows that a worker holds only for a while: a morsel of a stream, or the values that an operator made for a chunk.
///
/// Each worker has one batch at a time, whose row ids start at zero. After the pipeline, ids point to the kept rows.
pub trait Transient: Sync {
    /// The slot whose ids point into the batch.
    fn slot(&self) -> Slot;

    /// Moves the rows with these ids out of the worker's batch, and gives them lasting ids.
    fn keep(&self, worker: usize, ids: &mut [u32], context: &Context) -> Result<()>;

    /// Gives up rows that were kept.
    fn release(&self, ids: &[u32]);
}

/// A source whose rows arrive in batches.
pub trait Streamed: Transient {
    /// A bound on the number of rows, if one is known before the scan.
    fn max_rows(&self) -> Option<usize>;

    /// About how many rows there are, for choosing the input of a join that is streamed.
    fn estimated_rows(&self) -> Option<usize> {
        self.max_rows()
    }

    /// Whether a second scan would give the same rows, and the memory limit sees all that its kept rows own.
    fn may_be_attempted(&self) -> bool {
        false
    }

    /// Whether it reads only its [portion](Context::portion). Any other is read by the first process of a cluster.
    fn divides(&self) -> bool {
        false
    }

    /// What the processes that divide it must agree on.
    fn claims(&self) -> Option<Claim> {
        None
    }

    /// Before the scan: says that the sink [takes gaps](Breaker::takes_gaps), so several files can be read at once.
    fn allow_gaps(&self) {}

    /// Before any pipeline runs: lets it send its first requests, so that all sources wait at once.
    #[cfg(feature = "cloud")]
    fn begin(&self, _context: &Context) {}

    /// Starts the scan.
    fn open(&self, context: &Context) -> Result<()>;

    /// The share of the input that has been claimed, if it is known better than from [`Self::max_rows`].
    fn share_read(&self) -> Option<f64> {
        None
    }

    /// Replaces the worker's batch. Returns the morsel's number and its length.
    fn next(&self, worker: usize, context: &Context) -> Result<Option<(usize, usize)>>;

    /// Ends the scan. From now on ids point to the kept rows.
    fn close(&self, context: &Context) -> Result<()>;

    /// Drops the kept rows, once nothing reads them.
    fn free(&self) {}

    /// The number of the kept rows, if the scan has ended and they are numbered from zero.
    fn kept_rows(&self) -> Option<usize> {
        None
    }

    /// Whether [`Self::samples`] may give any.
    fn has_samples(&self) -> bool {
        false
    }

    /// Before the scan: makes the batch of worker zero each of up to `parts` from all over the source, of up to `rows`.
    /// It gives their lengths, and drops the last at its end.
    fn samples(&self, _parts: usize, _rows: usize) -> Box<dyn Iterator<Item = usize> + '_> {
        Box::new(std::iter::empty())
    }

    /// Whether the scan may well be over before a helper would have woken.
    fn may_be_brief(&self, _sink_stops_early: bool) -> bool {
        false
    }

    /// Itself, if it has an index.
    fn indexed(&self) -> Option<&dyn Indexed> {
        None
    }

    /// Itself, if it makes its batches on threads of its own, and so is never asked for the next.
    fn pusher(&self) -> Option<&dyn Pusher> {
        None
    }
}

/// Whether a [`Sink`](crate::Sink) wants more rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Flow {
    /// Go on.
    Continue,
    /// Stop the scan. This worker gets no more rows; the others finish the morsels that they hold.
    Finished,
}

/// A streaming operator.
pub trait Operator: Sync {
    /// Whether it is known that no row can pass.
    fn rejects_all(&self) -> bool;

    /// Whether one row can become any number, so that the size of the source says nothing about the work.
    fn unnests(&self) -> bool {
        false
    }

    /// If it is a filter: gives the keys that it knows to the indexes of its columns, and returns `true`.
    fn seek(&self) -> bool {
        false
    }

    /// Drops the values that it made and a sink kept, once nothing reads them.
    fn free(&self) {}

    /// The operator's state in one worker.
    fn stage(&self) -> Box<dyn Stage + '_>;
}

/// An operator in one worker.
pub trait Stage: Send {
    /// Takes a chunk that is not empty, and pushes any number of bounded chunks on.
    fn push(&mut self, chunk: &mut Chunk, next: &mut Downstream<'_, '_>) -> Result<Flow>;

    /// Pushes on the rows that it has held back, since their morsel or batch ends.
    fn flush(&mut self, _next: &mut Downstream<'_, '_>) -> Result<Flow> {
        Ok(Flow::Continue)
    }
}

/// The sink of a pipeline.
pub trait Breaker: Sync {
    /// Whether the sink needs no rows at all.
    fn wants_nothing(&self) -> bool {
        false
    }

    /// Whether it wants only the first rows.
    fn stops_early(&self) -> bool {
        false
    }

    /// Before its pipeline's workers start, and so with all threads free. It may turn out to want nothing.
    fn prepare(&self, _context: &Context) -> Result<()> {
        Ok(())
    }

    /// Whether the numbers of its morsels may have gaps and be huge, as long as they are in the order of the source.
    fn takes_gaps(&self) -> bool {
        false
    }

    /// Where a morsel of a resident source starts in place of this position. A later position gives no earlier one.
    fn morsel_start(&self, position: usize) -> usize {
        position
    }

    /// If its morsels go on from those of an earlier sink.
    fn sequence(&self) -> Option<&Sequence> {
        None
    }

    /// The sink's state in one worker.
    fn local(&self, context: &Context) -> Box<dyn Local + '_>;

    /// Runs once, after every [`Local::combine`].
    fn finalize(&self, context: &Context) -> Result<()>;

    /// Drops its result, once nothing reads that.
    fn free(&self) {}
}

/// Where the pipelines of one partition leave off, and those of the next go on.
#[derive(Default)]
pub struct Sequence {
    pub(crate) next_morsel: AtomicUsize,
    /// Whether the sink has said that it is finished.
    pub(crate) is_satisfied: AtomicBool,
}

/// A sink in one worker.
pub trait Local: Send {
    /// Takes a chunk that is not empty.
    fn sink(&mut self, chunk: &Chunk, scratch: &mut Scratch, context: &Context) -> Result<Flow>;

    /// Runs before the worker's batch is dropped. A sink that holds ids into it makes them last.
    fn settle(&mut self, _batch: &dyn Transient, _worker: usize, _context: &Context) -> Result<()> {
        Ok(())
    }

    /// Runs after the last chunk of each morsel.
    fn end_morsel(&mut self, _morsel: &Morsel, _context: &Context) -> Result<Flow> {
        Ok(Flow::Continue)
    }

    /// Whether its next morsel had better be the last one that is left of a resident source.
    fn wants_last_morsel(&self) -> bool {
        false
    }

    /// Runs once, when the worker finds no more morsels.
    fn combine(self: Box<Self>, _context: &Context) -> Result<()> {
        Ok(())
    }
}

/// The morsel that a worker has just finished.
pub struct Morsel {
    pub(crate) number: usize,
    /// The position of its first row in a resident source.
    pub(crate) start: usize,
}

/// The rest of a worker's pipeline.
pub struct Downstream<'a, 'q> {
    pub(super) stages: &'a mut [Box<dyn Stage + 'q>],
    pub(super) sink: &'a mut (dyn Local + 'q),
    pub(crate) scratch: &'a mut Scratch,
    pub(crate) context: &'a Context<'a>,
    /// In a profile: the way into each stage, and into the sink.
    pub(crate) counts: &'a mut [Edge],
}

impl Downstream<'_, '_> {
    pub(super) fn flush(&mut self) -> Result<Flow> {
        let Self { stages, sink, scratch, context, counts } = self;
        let Some((stage, stages)) = stages.split_first_mut() else { return Ok(Flow::Continue) };
        timed(counts, 0, |counts| {
            let mut next = Downstream { stages, sink: *sink, scratch, context, counts };
            if stage.flush(&mut next)? == Flow::Finished { Ok(Flow::Finished) } else { next.flush() }
        })
    }

    /// Pushes a chunk whose ids point into a batch that is dropped next, so no later operator may hold it back.
    pub(crate) fn push_transient(&mut self, chunk: &mut Chunk, batch: &dyn Transient) -> Result<Flow> {
        let flow = if self.push(chunk)? == Flow::Finished { Flow::Finished } else { self.flush()? };
        self.sink.settle(batch, chunk.worker, self.context).map(|()| flow)
    }

    pub(crate) fn push(&mut self, chunk: &mut Chunk) -> Result<Flow> {
        self.context.check()?;
        if chunk.is_empty() {
            return Ok(Flow::Continue);
        }
        let Self { stages, sink, scratch, context, counts } = self;
        timed(counts, chunk.len(), |counts| match stages.split_first_mut() {
            Some((stage, stages)) => {
                stage.push(chunk, &mut Downstream { stages, sink: *sink, scratch, context, counts })
            }
            None => sink.sink(chunk, scratch, context),
        })
    }
}

/// Books the rows and the time to the first edge, if there is one. `work` gets the others.
#[inline(always)]
fn timed(edges: &mut [Edge], rows: usize, work: impl FnOnce(&mut [Edge]) -> Result<Flow>) -> Result<Flow> {
    let start = (!edges.is_empty()).then(Instant::now);
    let flow = work(edges.get_mut(1..).unwrap_or_default());
    if let Some(start) = start {
        (edges[0].rows, edges[0].after) = (edges[0].rows + rows as u64, edges[0].after + start.elapsed());
    }
    flow
}
