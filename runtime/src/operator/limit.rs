//! `offset` and `limit` in source order, which stop the scan as soon as they can.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::filter::{Condition, Tools};
use crate::base::error::Result;
use crate::chunk::{Chunk, Scratch, Slot};
use crate::pipeline::row_ids::{RowIdScan, RowIds};
use crate::pipeline::{Breaker, Flow, Local, Morsel, Resident, Scan, Transient};
use crate::run::context::Context;
use crate::vector::morsel_list::MorselList;

/// The rows that a run of `offset` and `limit` clauses lets through.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub(crate) start: usize,
    pub(crate) end: usize,
}

impl Bounds {
    /// Every row.
    pub const ALL: Self = Self { start: 0, end: usize::MAX };

    /// Then `offset rows`.
    #[must_use]
    pub fn offset(self, rows: usize) -> Self {
        Self { start: self.start.saturating_add(rows).min(self.end), end: self.end }
    }

    /// Then `limit rows`.
    #[must_use]
    pub fn limit(self, rows: usize) -> Self {
        Self { start: self.start, end: self.start.saturating_add(rows).min(self.end) }
    }

    /// With the rows before it.
    #[must_use]
    pub fn head(self) -> Self {
        Self { start: 0, end: self.end }
    }

    pub(crate) fn is_empty(self) -> bool {
        self.start == self.end
    }

    pub(crate) fn range(self) -> Range<usize> {
        self.start..self.end
    }
}

/// The sink of `offset` and `limit`.
///
/// Morsels are claimed in order, and each is scanned to its end or until it fills the bounds by
/// itself. So once the finished morsels hold enough rows, the claimed ones hold the first rows.
pub struct Limit<'a> {
    slots: &'a [Slot],
    bounds: Bounds,
    seen: AtomicUsize,
    morsels: MorselList<RowIds<'a>>,
    result: RowIdScan<'a>,
}

impl<'a> Limit<'a> {
    /// Keeps these slots of the rows in the bounds.
    pub fn new(slots: &'a [Slot], bounds: Bounds) -> Self {
        Self { slots, bounds, seen: AtomicUsize::new(0), morsels: MorselList::default(), result: RowIdScan::default() }
    }

    /// The rows in the bounds.
    pub fn scan(&self) -> Scan<'_> {
        Scan::Resident(&self.result)
    }
}

impl Breaker for Limit<'_> {
    fn free(&self) {
        self.result.free();
    }

    fn wants_nothing(&self) -> bool {
        self.bounds.is_empty()
    }

    fn stops_early(&self) -> bool {
        self.bounds.end < usize::MAX
    }

    fn local(&self, _: &Context) -> Box<dyn Local + '_> {
        Box::new(LocalLimit { limit: self, rows: RowIds::new(self.slots) })
    }

    fn finalize(&self, context: &Context) -> Result<()> {
        self.result.set(RowIds::concat(self.slots, self.morsels.take(), self.bounds.range(), context)?);
        Ok(())
    }
}

/// As a condition, it skips a pipeline if it has no rows itself.
impl Condition for Limit<'_> {
    fn rejects_all(&self) -> bool {
        self.result.rows() == 0
    }

    fn is_idle(&self) -> bool {
        true
    }

    fn test(&self, _: &Chunk, _: Tools<'_>, mask: &mut [bool]) -> Result<()> {
        mask.fill(true);
        Ok(())
    }
}

struct LocalLimit<'l, 'a> {
    limit: &'l Limit<'a>,
    rows: RowIds<'a>,
}

impl Local for LocalLimit<'_, '_> {
    fn sink(&mut self, chunk: &Chunk, _: &mut Scratch, context: &Context) -> Result<Flow> {
        let end = self.limit.bounds.end;
        self.rows.push(chunk, chunk.len().min(end - self.rows.len), context)?;
        Ok(if self.rows.len == end { Flow::Finished } else { Flow::Continue })
    }

    fn settle(&mut self, batch: &dyn Transient, worker: usize, context: &Context) -> Result<()> {
        self.rows.settle(batch, worker, context)
    }

    fn end_morsel(&mut self, morsel: &Morsel, _: &Context) -> Result<Flow> {
        let rows = self.rows.len;
        if rows == 0 {
            return Ok(Flow::Continue);
        }
        self.limit.morsels.push(morsel.number, self.rows.take());
        let seen = self.limit.seen.fetch_add(rows, Relaxed) + rows;
        Ok(if seen >= self.limit.bounds.end { Flow::Finished } else { Flow::Continue })
    }
}
