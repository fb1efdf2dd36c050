//! One worker of a pipeline: claims morsels and pushes their chunks through.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::base::buffers::ShortVec;
use crate::base::error::Result;
use crate::chunk::{Chunk, Scratch, check_rows};
use crate::pipeline::{Downstream, Flow, Local, Morsel, Pipeline, Scan, Sequence, Stage};
use crate::run::context::Context;
use crate::run::recorder::{Activity, Edge};
use crate::run::team::Turn;
use crate::run::tuning::Strategy;

/// Enough morsels per thread that the threads finish at about the same time.
const MORSELS_PER_THREAD: usize = 16;

/// Hands out the morsels of one pipeline, in order unless its sink asks for the last.
#[derive(Default)]
pub(super) struct Morsels {
    rows: AtomicUsize,
    /// Of this process's portion of a resident source.
    first_row: AtomicUsize,
    morsel_rows: AtomicUsize,
    claimed: AtomicUsize,
    /// Those of them from the start of the source, and those from its end.
    by_end: [AtomicUsize; 2],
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
        pipeline.seek(context);
        context.claim(|| pipeline.source.claims());
        match pipeline.source {
            Scan::Streamed(stream) if context.portion().rank > 0 && !stream.divides() => {
                self.exhaust();
                Ok(0)
            }
            Scan::Streamed(stream) => {
                let rows = stream.max_rows().unwrap_or(usize::MAX);
                self.rows.store(rows, Relaxed);
                if pipeline.sink.takes_gaps() {
                    stream.allow_gaps();
                }
                stream.open(context).map(|()| rows)
            }
            Scan::Resident(source) => {
                let (all, tuning) = (source.open(context)?, context.tuning());
                check_rows(all, "a source")?;
                let own = source.divided(all, context.portion());
                let rows = own.len();
                self.first_row.store(own.start, Relaxed);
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

    pub fn resume(&self, sequence: &Sequence) {
        self.first_number.store(sequence.next_morsel.load(Relaxed), Relaxed);
        self.next_number.store(sequence.next_morsel.load(Relaxed), Relaxed);
        self.satisfied.store(sequence.is_satisfied.load(Relaxed), Relaxed);
    }

    pub fn leave_off(&self, sequence: &Sequence) {
        sequence.next_morsel.store(self.next_number.load(Relaxed), Relaxed);
        sequence.is_satisfied.store(self.is_satisfied(), Relaxed);
    }

    pub fn is_satisfied(&self) -> bool {
        self.satisfied.load(Relaxed)
    }

    pub fn satisfy(&self) {
        self.satisfied.store(true, Relaxed);
        self.exhaust();
    }

    /// The number that the sink knows a morsel of this pipeline by.
    pub fn number(&self, own: usize) -> usize {
        let number = self.first_number.load(Relaxed) + own;
        self.next_number.fetch_max(number + 1, Relaxed);
        number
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
        (worker, is_backward): (usize, bool),
        context: &Context,
    ) -> Result<Option<(usize, Range<usize>)>> {
        if let Scan::Streamed(stream) = pipeline.source {
            return Ok(stream.next(worker, context)?.map(|(number, rows)| (number, 0..rows)));
        }
        let (rows, morsel_rows) = (self.rows.load(Relaxed), self.morsel_rows.load(Relaxed));
        let (claimed, count) = (self.claimed.fetch_add(1, Relaxed), rows.div_ceil(morsel_rows));
        if claimed + 1 >= count {
            self.exhaust();
        }
        if claimed >= count {
            return Ok(None);
        }
        let mut number = self.by_end[usize::from(is_backward)].fetch_add(1, Relaxed);
        if is_backward {
            context.note(Strategy::Backward);
            number = count - 1 - number;
        }
        let start = number * morsel_rows;
        let first = self.first_row.load(Relaxed);
        let aligned =
            |position: usize| first + if position < rows { pipeline.sink.morsel_start(position) } else { rows };
        Ok(Some((number, aligned(start)..aligned(start + morsel_rows))))
    }
}

/// A worker is a state, not a thread: it moves between threads when a helper's turn ends.
pub(super) struct Worker<'q> {
    pipeline: &'q Pipeline<'q>,
    chunk: Chunk,
    scratch: Scratch,
    stages: ShortVec<Box<dyn Stage + 'q>>,
    sink: Box<dyn Local + 'q>,
    counts: Vec<Edge>,
    /// In a profile: the time in all morsels, and that part of it in which the sink ended them.
    pub time: Duration,
    ending: Duration,
}

impl<'q> Worker<'q> {
    pub fn new(pipeline: &'q Pipeline<'q>, number: usize, context: &Context) -> Self {
        Self {
            pipeline,
            chunk: Chunk::for_worker(number),
            scratch: Scratch::default(),
            stages: pipeline.operators.iter().map(|operator| operator.stage()).collect(),
            sink: pipeline.sink.local(context),
            counts: vec![Edge::default(); if context.is_profiled() { pipeline.operators.len() + 1 } else { 0 }],
            time: Duration::ZERO,
            ending: Duration::ZERO,
        }
    }

    /// Works through morsels until there are none or the turn is over.
    pub fn work(&mut self, morsels: &Morsels, turn: Turn, context: &Context) -> Result<()> {
        while !morsels.is_exhausted() {
            context.check()?;
            let (timer, worker) = (context.time(Activity::Morsel), (self.chunk.worker, self.sink.wants_last_morsel()));
            let Some((number, positions)) = morsels.claim(self.pipeline, worker, context)? else {
                morsels.exhaust();
                break;
            };
            if self.push_morsel(morsels.number(number), positions.clone(), context)? == Flow::Finished {
                morsels.satisfy();
            }
            self.time += timer.as_ref().map_or(Duration::ZERO, |timer| timer.elapsed());
            if let Some(progress) = context.progress() {
                let share = morsels.share_scanned(self.pipeline.source, positions.len());
                progress.scanned(context.position(self.pipeline.number), share);
            }
            if turn.is_over() {
                break;
            }
        }
        Ok(())
    }

    pub fn push_morsel(&mut self, number: usize, positions: Range<usize>, context: &Context) -> Result<Flow> {
        let flow = self.push_batch(number, positions.clone(), context)?;
        let end = self.end_morsel(&Morsel { number, start: positions.start }, context)?;
        Ok(if flow == Flow::Finished { flow } else { end })
    }

    /// Pushes rows of a morsel through. If they are in a batch, that can then be dropped.
    pub fn push_batch(&mut self, number: usize, positions: Range<usize>, context: &Context) -> Result<Flow> {
        let Self { pipeline, chunk, scratch, stages, sink, counts, ending, .. } = self;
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
        let start = context.is_profiled().then(Instant::now);
        if let Scan::Streamed(stream) = pipeline.source {
            sink.settle(stream, chunk.worker, context)?;
        }
        *ending += start.map_or(Duration::ZERO, |start| start.elapsed());
        Ok(flow)
    }

    pub fn end_morsel(&mut self, morsel: &Morsel, context: &Context) -> Result<Flow> {
        let start = context.is_profiled().then(Instant::now);
        let flow = self.sink.end_morsel(morsel, context);
        self.ending += start.map_or(Duration::ZERO, |start| start.elapsed());
        flow
    }

    pub fn combine(mut self, context: &Context) -> Result<()> {
        let _timer = context.time(Activity::Combine);
        context.record(|recorder, pipeline| {
            let mut time = self.time.saturating_sub(self.ending);
            for edge in &mut self.counts {
                edge.before = std::mem::replace(&mut time, edge.after).saturating_sub(edge.after);
            }
            recorder.add_edges(pipeline, &self.counts, time + self.ending);
        });
        self.sink.combine(context)
    }
}
