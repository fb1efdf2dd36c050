//! The filter operator: conditions that may be tested in any order, cheapest per rejected row first.

mod dictionary;
pub(crate) mod keys;
pub(crate) mod predicate;
mod search;

use std::time::Instant;

use self::dictionary::FileColumn;
use crate::base::buffers::{ShortVec, sized};
use crate::base::error::Result;
use crate::chunk::selection::select;
use crate::chunk::{Chunk, Scratch};
use crate::key::keys::Keys;
use crate::key::zoned::ZoneProbe;
use crate::pipeline::{Downstream, Flow, Operator, Stage};
use crate::run::context::Context;
use crate::run::tuning::Strategy;

/// A worker measures its conditions on its first chunks, and then on one chunk in this many.
const SAMPLE_PERIOD: usize = 32;
const FIRST_SAMPLES: usize = 4;

/// An advisory condition that passes more than this share of rows costs more than it saves.
const USELESS_SHARE: f64 = 0.85;

/// One condition of a filter.
pub trait Condition: Sync {
    /// For a profile.
    fn text(&self) -> &'static str {
        "the keys of joins"
    }

    /// Whether it is known that no row can pass.
    fn rejects_all(&self) -> bool {
        false
    }

    /// Whether a later operator would reject the same rows.
    fn is_advisory(&self) -> bool {
        false
    }

    /// Whether every row passes for now.
    fn is_idle(&self) -> bool {
        false
    }

    /// Whether the bounds of the chunk's zone show that none of its rows passes.
    fn rules_out(&self, _chunk: &Chunk, _probe: &mut ZoneProbe, _scratch: &mut Scratch) -> bool {
        false
    }

    /// Likewise for the bounds of the batch that the chunk's rows are in, which hold for all of its morsel.
    fn rules_out_batch(&self, _chunk: &Chunk, _probe: &mut ZoneProbe, _scratch: &mut Scratch) -> bool {
        false
    }

    /// Gives the keys that pass to the index of its column, if it knows them and that has one.
    fn seek(&self) {}

    /// Its only column, if that is a file's and it can be tested on that column's codes.
    fn file_column(&self) -> Option<FileColumn<'_>> {
        None
    }

    /// Clears the mask for the rows that fail, if that is cheap enough to do for rows that have
    /// failed already. Returns whether it did.
    fn narrow(&self, _chunk: &Chunk, _mask: &mut [bool]) -> bool {
        false
    }

    /// Sets the mask to whether each row passes.
    fn test(&self, chunk: &Chunk, tools: Tools<'_>, mask: &mut [bool]) -> Result<()>;
}

/// What a condition borrows from its worker.
pub struct Tools<'a> {
    pub(crate) scratch: &'a mut Scratch,
    pub(crate) keys: &'a mut Keys,
    pub(crate) context: &'a Context<'a>,
}

pub struct Filter<'a> {
    pub conditions: &'a [&'a dyn Condition],
}

impl Operator for Filter<'_> {
    fn rejects_all(&self) -> bool {
        self.conditions.iter().any(|condition| condition.rejects_all())
    }

    fn seek(&self) -> bool {
        self.conditions.iter().for_each(|condition| condition.seek());
        true
    }

    fn stage(&self) -> Box<dyn Stage + '_> {
        let measured = self.conditions.iter().map(|&condition| TimedCondition::new(condition)).collect();
        Box::new(FilterStage {
            measured,
            chunks: 0,
            mask: Vec::new(),
            positions: Vec::new(),
            keys: Keys::default(),
            probe: ZoneProbe::default(),
            ruled_out: None,
            pending: Chunk::default(),
            has_passed: false,
        })
    }
}

struct TimedCondition<'a> {
    condition: &'a dyn Condition,
    column: Option<FileColumn<'a>>,
    /// These decay, so that the order follows the data.
    tested: f64,
    passed: f64,
    seconds: f64,
    dropped: bool,
    /// Whether the chunk in hand has been tested.
    done: bool,
}

impl<'a> TimedCondition<'a> {
    fn new(condition: &'a dyn Condition) -> Self {
        Self {
            condition,
            column: condition.file_column(),
            tested: 0.0,
            passed: 0.0,
            seconds: 0.0,
            dropped: false,
            done: false,
        }
    }

    fn record(&mut self, tested: usize, passed: usize, start: Instant, context: &Context) {
        const DECAY: f64 = 0.75;
        self.tested = self.tested * DECAY + tested as f64;
        self.passed = self.passed * DECAY + passed as f64;
        self.seconds = self.seconds * DECAY + start.elapsed().as_secs_f64();
        self.dropped = self.condition.is_advisory() && self.passed > self.tested * USELESS_SHARE;
        if self.dropped {
            context.note(Strategy::FilterDropped);
        }
    }

    fn cost_per_rejection(&self) -> f64 {
        self.seconds / (self.tested - self.passed + 0.01)
    }
}

struct FilterStage<'a> {
    measured: ShortVec<TimedCondition<'a>>,
    chunks: usize,
    mask: Vec<bool>,
    positions: Vec<u32>,
    keys: Keys,
    probe: ZoneProbe,
    /// The morsel in hand, and whether its bounds rule it out.
    ruled_out: Option<(usize, bool)>,
    /// The few rows that are left of earlier chunks. They go on together, since each chunk costs every later operator.
    pending: Chunk,
    has_passed: bool,
}

impl Stage for FilterStage<'_> {
    fn push(&mut self, chunk: &mut Chunk, next: &mut Downstream<'_, '_>) -> Result<Flow> {
        if self.measured.iter().all(|measured| measured.condition.is_idle()) {
            return self.pass_on(chunk, next);
        }
        if self.is_ruled_out(chunk, next.scratch) {
            next.context.note(Strategy::Pruned);
            return Ok(Flow::Continue);
        }
        let is_due = self.chunks < FIRST_SAMPLES || self.chunks.is_multiple_of(SAMPLE_PERIOD);
        let sampling = is_due && self.has_passed;
        self.chunks += 1;

        let mask = sized(&mut self.mask, chunk.len());
        mask.fill(true);
        let (mut narrowed, is_profiled) = (false, !next.counts.is_empty());
        for measured in &mut self.measured {
            let is_idle = measured.condition.is_idle() || (measured.dropped && !sampling);
            let start = is_profiled.then(Instant::now);
            measured.done = is_idle || measured.condition.narrow(chunk, mask);
            narrowed |= measured.done && !is_idle;
            book(measured.condition, start.filter(|_| !is_idle), next);
        }
        if narrowed {
            chunk.retain(select(mask, &mut self.positions));
        }

        for next_up in 0..self.measured.len() {
            let rows = chunk.len();
            if rows == 0 || self.measured[next_up].done {
                continue;
            }
            let start = (sampling || is_profiled).then(Instant::now);
            self.test(next_up, chunk, next)?;
            chunk.retain(select(&self.mask[..rows], &mut self.positions));
            book(self.measured[next_up].condition, start, next);
            if let Some(start) = start.filter(|_| sampling) {
                self.measured[next_up].record(rows, chunk.len(), start, next.context);
            }
        }
        if sampling {
            self.measured.sort_by(|a, b| a.cost_per_rejection().total_cmp(&b.cost_per_rejection()));
        }
        self.pass_on(chunk, next)
    }

    fn flush(&mut self, next: &mut Downstream<'_, '_>) -> Result<Flow> {
        if self.pending.is_empty() {
            return Ok(Flow::Continue);
        }
        let flow = next.push(&mut self.pending);
        self.pending.reset(0);
        flow
    }
}

/// In a profile, adds the time since `start` to that of the condition.
#[inline]
fn book(condition: &dyn Condition, start: Option<Instant>, next: &mut Downstream<'_, '_>) {
    if let Some((start, out)) = start.zip(next.counts.first_mut()) {
        out.add_condition(condition.text(), start.elapsed());
    }
}

impl FilterStage<'_> {
    /// Sets the mask by this condition, and by the others on its column if a dictionary allows that.
    fn test(&mut self, position: usize, chunk: &Chunk, next: &mut Downstream<'_, '_>) -> Result<()> {
        let (owner, &TimedCondition { condition, column, .. }) =
            (std::ptr::from_ref(self).addr(), &self.measured[position]);
        let (keys, context, mask) = (&mut self.keys, next.context, &mut self.mask[..chunk.len()]);
        if let Some(column) = column {
            let is_alike = |other: &TimedCondition<'_>| other.column == Some(column) && !other.condition.is_idle();
            let alike = self.measured.iter().filter(|other| is_alike(other)).map(|other| other.condition);
            if column.test(owner, alike, chunk, Tools { scratch: next.scratch, keys, context }, mask)? {
                self.measured.iter_mut().for_each(|other| other.done |= is_alike(other));
                return Ok(());
            }
        }
        condition.test(chunk, Tools { scratch: next.scratch, keys, context }, mask)
    }

    fn is_ruled_out(&mut self, chunk: &Chunk, scratch: &mut Scratch) -> bool {
        let conditions = || self.measured.iter().map(|measured| measured.condition);
        let is_batch_out = match self.ruled_out {
            Some((morsel, is_out)) if morsel == chunk.morsel => is_out,
            _ => conditions().any(|condition| condition.rules_out_batch(chunk, &mut self.probe, scratch)),
        };
        self.ruled_out = Some((chunk.morsel, is_batch_out));
        is_batch_out || conditions().any(|condition| condition.rules_out(chunk, &mut self.probe, scratch))
    }

    fn pass_on(&mut self, chunk: &mut Chunk, next: &mut Downstream<'_, '_>) -> Result<Flow> {
        let room = next.context.tuning().chunk_rows;
        // The first chunk may well be the only one.
        let is_small = std::mem::replace(&mut self.has_passed, true) && chunk.len() * 3 <= room;
        if (!is_small || self.pending.len() + chunk.len() > room) && self.flush(next)? == Flow::Finished {
            return Ok(Flow::Finished);
        }
        if !is_small {
            return next.push(chunk);
        }
        if !chunk.is_empty() {
            self.pending.append(chunk);
        }
        Ok(Flow::Continue)
    }
}
