//! One worker of a pipeline: claims morsels and pushes their chunks through.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use crate::base::buffers::ShortVec;
use crate::base::error::Result;
use crate::chunk::{Chunk, Scratch, check_rows};
use crate::pipeline::{Downstream, Flow, Local, Morsel, Pipeline, Scan, Stage};
use crate::run::context::Context;
use crate::run::recorder::Activity;
use crate::run::team::Turn;

/// Enough morsels per thread that the threads finish at about the same time.
const MORSELS_PER_THREAD: usize = 16;

/// Hands out the morsels of one pipeline, in order.
#[derive(Default)]
pub(super) struct Morsels {
    rows: AtomicUsize,
    morsel_rows: AtomicUsize,
    claimed: AtomicUsize,
    /// Rows; counted only for progress.
    scanned: AtomicUsize,
    exhausted: AtomicBool,
    /// Pipelines that share a sink number their morsels in one sequence.
    first_number: AtomicUsize,
    next_number: AtomicUsize,
    /// Whether the sink has said that it is finished.
    satisfied: AtomicBool,
}

impl Morsels {
    /// Starts the scan, and returns a bound on its rows.
    pub fn open(&self, pipeline: &Pipeline<'_>, context: &Context) -> Result<usize> {
        match pipeline.source {
            Scan::Streamed(stream) => {
                let rows = stream.max_rows().unwrap_or(usize::MAX);
                self.rows.store(rows, Relaxed);
                stream.open(context).map(|()| rows)
            }
            Scan::Resident(source) => {
                let (rows, tuning) = (source.open(context)?, context.tuning());
                check_rows(rows, "a source")?;
                let morsel_rows = if context.is_parallel(rows) {
                    (rows / (context.team().threads() * MORSELS_PER_THREAD) + 1).next_multiple_of(tuning.chunk_rows)
                } else if pipeline.unnests() {
                    rows / MORSELS_PER_THREAD + 1
                } else {
                    rows + 1
                };
                self.rows.store(rows, Relaxed);
                self.morsel_rows.store(morsel_rows.min(tuning.morsel_rows), Relaxed);
                Ok(rows)
            }
        }
    }

    /// Takes over the sink of an earlier pipeline.
    pub fn follow(&self, earlier: &Self) {
        self.first_number.store(earlier.next_number.load(Relaxed), Relaxed);
        self.next_number.store(earlier.next_number.load(Relaxed), Relaxed);
        self.satisfied.store(earlier.is_satisfied(), Relaxed);
    }

    pub fn is_satisfied(&self) -> bool {
        self.satisfied.load(Relaxed)
    }

    pub fn is_exhausted(&self) -> bool {
        self.exhausted.load(Relaxed)
    }

    pub fn exhaust(&self) {
        self.exhausted.store(true, Relaxed);
    }

    /// The share of the source that is done, now that this many more rows are.
    fn share_scanned(&self, source: Scan<'_>, rows: usize) -> f64 {
        let by_rows = (self.scanned.fetch_add(rows, Relaxed) + rows) as f64 / self.rows.load(Relaxed).max(1) as f64;
        if let Scan::Streamed(stream) = source { stream.share_read().unwrap_or(by_rows) } else { by_rows }
    }

    fn claim(
        &self,
        pipeline: &Pipeline<'_>,
        worker: usize,
        context: &Context,
    ) -> Result<Option<(usize, Range<usize>)>> {
        if let Scan::Streamed(stream) = pipeline.source {
            return Ok(stream.next(worker, context)?.map(|(number, rows)| (number, 0..rows)));
        }
        let (rows, morsel_rows) = (self.rows.load(Relaxed), self.morsel_rows.load(Relaxed));
        let number = self.claimed.fetch_add(1, Relaxed);
        let start = number * morsel_rows;
        if start + morsel_rows >= rows {
            self.exhaust();
        }
        let aligned = |position: usize| if position < rows { pipeline.sink.morsel_start(position) } else { rows };
        Ok((start < rows).then(|| (number, aligned(start)..aligned(start + morsel_rows))))
    }
}

/// A worker is a state, not a thread: it moves between threads when a helper's turn ends.
pub(super) struct Worker<'q> {
    pipeline: &'q Pipeline<'q>,
    chunk: Chunk,
    scratch: Scratch,
    stages: ShortVec<Box<dyn Stage + 'q>>,
    sink: Box<dyn Local + 'q>,
    counts: Vec<u64>,
}

impl<'q> Worker<'q> {
    pub fn new(pipeline: &'q Pipeline<'q>, number: usize, context: &Context) -> Self {
        Self {
            pipeline,
            chunk: Chunk::for_worker(number),
            scratch: Scratch::default(),
            stages: pipeline.operators.iter().map(|operator| operator.stage()).collect(),
            sink: pipeline.sink.local(context),
            counts: vec![0; if context.is_profiled() { pipeline.operators.len() + 1 } else { 0 }],
        }
    }

    /// Works through morsels until there are none or the turn is over.
    pub fn work(&mut self, morsels: &Morsels, turn: Turn, context: &Context) -> Result<()> {
        while !morsels.is_exhausted() {
            context.check()?;
            let _timer = context.time(Activity::Morsel);
            let Some((number, positions)) = morsels.claim(self.pipeline, self.chunk.worker, context)? else {
                morsels.exhaust();
                break;
            };
            let number = morsels.first_number.load(Relaxed) + number;
            morsels.next_number.fetch_max(number + 1, Relaxed);
            if self.push_morsel(number, positions.clone(), context)? == Flow::Finished {
                morsels.satisfied.store(true, Relaxed);
                morsels.exhaust();
            }
            if let Some(progress) = context.progress() {
                progress.scanned(self.pipeline.number, morsels.share_scanned(self.pipeline.source, positions.len()));
            }
            if turn.is_over() {
                break;
            }
        }
        Ok(())
    }

    pub fn push_morsel(&mut self, number: usize, positions: Range<usize>, context: &Context) -> Result<Flow> {
        let Self { pipeline, chunk, scratch, stages, sink, counts } = self;
        let mut downstream = Downstream { stages, sink: &mut **sink, scratch, context, counts };
        let chunk_rows = context.tuning().chunk_rows;
        let mut flow = Flow::Continue;
        chunk.morsel = number;
        for start in positions.clone().step_by(chunk_rows) {
            let positions = start..positions.end.min(start + chunk_rows);
            match pipeline.source {
                Scan::Resident(source) => source.fill(positions, chunk),
                Scan::Streamed(stream) => chunk.set_range(stream.slot(), positions),
            }
            flow = downstream.push(chunk)?;
            if flow == Flow::Finished {
                break;
            }
        }
        if flow == Flow::Continue {
            flow = downstream.flush()?;
        }
        context.check()?;
        if let Scan::Streamed(stream) = pipeline.source {
            sink.settle(stream, chunk.worker, context)?;
        }
        let end = sink.end_morsel(&Morsel { number, start: positions.start }, context)?;
        Ok(if flow == Flow::Finished { flow } else { end })
    }

    pub fn combine(self, context: &Context) -> Result<()> {
        let _timer = context.time(Activity::Combine);
        context.record(|recorder, pipeline| recorder.add_rows(pipeline, &self.counts));
        self.sink.combine(context)
    }
}
