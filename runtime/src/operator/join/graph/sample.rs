//! Tries some of an input's rows, to tell how many its filters leave.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::input::JoinInput;
use crate::base::early::try_early;
use crate::base::error::Result;
use crate::chunk::{Chunk, Scratch};
use crate::driver::schedule;
use crate::operator::filter::{Condition, Filter};
use crate::pipeline::{Breaker, Flow, Local};
use crate::run::context::Context;

/// A sample is this many quarters of a chunk, spread over its input.
const SAMPLE_PARTS: usize = 32;

/// An input is sampled if it has this many times the rows of a sample.
pub(super) const SAMPLED_FROM: usize = 8;

/// A sample of a file is this many parts of two chunks. Each may cost a page and a dictionary for each column.
const FILE_SAMPLE_PARTS: usize = 4;

pub(super) fn sample_rows(context: &Context) -> usize {
    SAMPLE_PARTS * context.tuning().chunk_rows.div_ceil(4)
}

/// The rows that its own operators and these conditions leave, of at least those of a sample.
pub(super) fn estimate(
    own: &JoinInput<'_>,
    conditions: &[&dyn Condition],
    rows: usize,
    context: &Context,
) -> Result<f64> {
    let (branch, part_rows) = (&own.branches[0], sample_rows(context) / SAMPLE_PARTS);
    let passed = Counter { enough: usize::MAX, rows: 0.into() };
    let filter = Filter { conditions };
    let operators = branch.followed_by(&[&filter]);
    let (pipeline, stride) = (branch.pipeline(&operators, &passed), rows / SAMPLE_PARTS);
    if let Some(file) = own.sampled_file().filter(|_| !pipeline.is_futile()) {
        let mut tried = 0;
        let samples = file.samples(FILE_SAMPLE_PARTS, 2 * context.tuning().chunk_rows);
        let samples = samples.inspect(|rows| tried += rows).map(|rows| 0..rows);
        // The scan itself may skip a damaged page.
        let is_known = try_early(|| schedule::try_out(&pipeline, samples, context))? && tried > 0;
        let share = if is_known { (passed.rows.load(Relaxed) + SAMPLED_FROM) as f64 / tried as f64 } else { 1.0 };
        return Ok(share * rows as f64);
    }
    if !pipeline.is_futile() {
        let starts = (0..SAMPLE_PARTS).map(|part| stride * part + (stride - part_rows) / 2);
        schedule::try_out(&pipeline, starts.map(|start| start..start + part_rows), context)?;
    }
    // A filter on sorted rows can pass many between the samples.
    Ok((passed.rows.load(Relaxed) + SAMPLED_FROM) as f64 * rows as f64 / (SAMPLE_PARTS * part_rows) as f64)
}

pub(super) struct Counter {
    pub rows: AtomicUsize,
    pub enough: usize,
}

impl Breaker for Counter {
    fn local(&self, _: &Context) -> Box<dyn Local + '_> {
        Box::new(self)
    }

    fn finalize(&self, _: &Context) -> Result<()> {
        Ok(())
    }
}

impl Local for &Counter {
    fn sink(&mut self, chunk: &Chunk, _: &mut Scratch, _: &Context) -> Result<Flow> {
        let rows = self.rows.fetch_add(chunk.len(), Relaxed) + chunk.len();
        Ok(if rows < self.enough { Flow::Continue } else { Flow::Finished })
    }
}
