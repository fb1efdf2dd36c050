//! Rows that workers pull from one iterator in turn: the items of a map or set, or of any iterator that can be cloned.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::batches::SharedCursor;
use super::held::{AHEAD, HeldRows};
use super::seeks::Seeks;
use crate::base::error::Result;
use crate::base::locks::lock;
use crate::chunk::{Chunk, Slot};
use crate::pipeline::index::Indexed;
use crate::pipeline::{Resident, Scan, Streamed, Transient};
use crate::run::context::Context;
use crate::run::tuning::Strategy;

/// Morsels start small and double, so that a `limit` takes few items.
const FIRST_MORSEL_ROWS: usize = 32;
const LAST_MORSEL_ROWS: usize = 1 << 12;

/// The items between two looks at whether to stop, since an iterator may be slow.
const STEP_ROWS: usize = 1 << 8;

/// A range of keys is counted up to this many, so that a join knows if it is small.
const COUNTED_ROWS: usize = 1 << 8;

/// An iterator, for code that is not generic over it.
pub(super) trait Items<H>: Send {
    fn pull(&mut self, rows: usize, is_backward: bool, out: &mut Vec<H>);

    fn size_hint(&self) -> (usize, Option<usize>);

    /// The next items, which stay where they are.
    fn peek(&self, rows: usize) -> Vec<H>;
}

/// It is never read backward.
pub(super) struct OneWay<I>(pub I);

pub(super) struct TwoWay<I>(pub I);

macro_rules! items {
    ($($wrapper:ident: $bound:ident, |$items:ident| $reversed:expr;)*) => {$(
        impl<I: $bound + Clone + Send> Items<I::Item> for $wrapper<I> {
            fn pull(&mut self, rows: usize, is_backward: bool, out: &mut Vec<I::Item>) {
                let $items = self.0.by_ref();
                if is_backward { out.extend($reversed.take(rows)) } else { out.extend($items.take(rows)) }
            }

            fn size_hint(&self) -> (usize, Option<usize>) {
                self.0.size_hint()
            }

            fn peek(&self, rows: usize) -> Vec<I::Item> {
                self.0.clone().take(rows).collect()
            }
        }
    )*};
}

items! {
    OneWay: Iterator, |items| items;
    TwoWay: DoubleEndedIterator, |items| items.rev();
}

pub(super) struct NoItems;

impl<H> Items<H> for NoItems {
    fn pull(&mut self, _: usize, _: bool, _: &mut Vec<H>) {}

    fn size_hint(&self) -> (usize, Option<usize>) {
        (0, Some(0))
    }

    fn peek(&self, _: usize) -> Vec<H> {
        Vec::new()
    }
}

/// The relation's rows, before and during the scan.
pub struct Pulled<'a, H> {
    pub(super) held: HeldRows<H>,
    pub(super) plan: Mutex<ScanPlan<'a, H>>,
    cursor: SharedCursor<Cursor<'a, H>>,
}

pub(super) type Arrange<'a, H> = fn(Vec<H>) -> Box<dyn Items<H> + 'a>;

/// What the scan will read.
pub(super) struct ScanPlan<'a, H> {
    /// `None` once the scan has begun.
    pub items: Option<Box<dyn Items<H> + 'a>>,
    /// Of the collection.
    pub len: usize,
    pub is_backward: bool,
    /// What the lookups in hand have found.
    pub found: Vec<H>,
    /// Puts those in the order of the collection, drops the repeated ones, and makes them items.
    pub arrange: Option<Arrange<'a, H>>,
    /// The first and the last item of the range that is scanned.
    pub ends: Option<(H, H)>,
    pub strategy: Option<Strategy>,
}

struct Cursor<'a, H> {
    items: Box<dyn Items<H> + 'a>,
    is_backward: bool,
    morsel_rows: usize,
    has_ended: bool,
}

impl<'a, H> Pulled<'a, H> {
    pub(super) fn new(slot: Slot) -> Self {
        let (items, len, is_backward, found, arrange, ends, strategy) = Default::default();
        let plan = Mutex::new(ScanPlan { items, len, is_backward, found, arrange, ends, strategy });
        Self { held: HeldRows::new(slot), plan, cursor: SharedCursor::new() }
    }

    pub(super) fn start(&self, items: impl Items<H> + 'a) {
        let plan = &mut *lock(&self.plan);
        (plan.len, plan.items) = (items.size_hint().0, Some(Box::new(items) as _));
    }
}

pub struct PulledScan<'s, 'a, H> {
    rows: &'s Pulled<'a, H>,
    /// If the rows are those of a map or set.
    pub(super) seeks: Option<Seeks<'s>>,
}

impl<'s, 'a, H: Send + Sync> PulledScan<'s, 'a, H> {
    pub(super) fn new(rows: &'s Pulled<'a, H>, is_indexed: bool) -> Self {
        Self { rows, seeks: is_indexed.then(|| Seeks::new(rows.held.rows.slot)) }
    }

    pub fn scan(&self) -> Scan<'_> {
        Scan::Streamed(self)
    }

    /// Reads the plan, once the constants have narrowed it.
    fn planned<T>(&self, read: impl FnOnce(&ScanPlan<'a, H>, &dyn Items<H>) -> Option<T>) -> Option<T> {
        self.seeks.iter().for_each(Seeks::seek_constants);
        let plan = lock(&self.rows.plan);
        read(&plan, plan.items.as_deref()?)
    }
}

impl<H: Send + Sync> Indexed for PulledScan<'_, '_, H> {
    fn seek_constants(&self) {
        self.seeks.iter().for_each(Seeks::seek_constants);
    }

    fn narrow(&self, context: &Context) -> bool {
        self.seeks.iter().for_each(|seeks| seeks.seek_probes(context));
        let strategy = lock(&self.rows.plan).strategy;
        strategy.into_iter().for_each(|strategy| context.note(strategy));
        strategy == Some(Strategy::SoughtKeys)
    }

    fn ahead(&self, most: usize) -> Option<&dyn Resident> {
        let held = &self.rows.held;
        if held.ahead.get().is_none() {
            let rows = self.planned(|_, items| (items.size_hint().0 <= most).then(|| items.peek(most + 1)));
            let _ = held.ahead.set(Arc::new(rows.filter(|rows| rows.len() <= most)?));
        }
        (held.rows() <= most).then_some(held)
    }
}

impl<H: Send + Sync> Resident for HeldRows<H> {
    fn rows(&self) -> usize {
        self.ahead.get().map_or(0, |rows| rows.len())
    }

    fn fill(&self, positions: Range<usize>, chunk: &mut Chunk) {
        chunk.set_range(self.rows.slot, positions);
        chunk.worker = AHEAD;
    }
}

impl<H: Send + Sync> Transient for PulledScan<'_, '_, H> {
    fn slot(&self) -> Slot {
        self.rows.held.rows.slot
    }

    /// What a source's rows own does not count towards the memory limit.
    fn keep(&self, worker: usize, ids: &mut [u32], context: &Context) -> Result<()> {
        self.rows.held.rows.keep(worker, ids, |_| 0, context)
    }

    fn release(&self, ids: &[u32]) {
        self.rows.held.rows.release(ids);
    }
}

impl<H: Send + Sync> Streamed for PulledScan<'_, '_, H> {
    fn free(&self) {
        self.rows.held.rows.free();
    }

    fn max_rows(&self) -> Option<usize> {
        self.planned(|plan, items| items.size_hint().1.or(self.seeks.as_ref().map(|_| plan.len)))
    }

    fn estimated_rows(&self) -> Option<usize> {
        let counted = self.planned(|plan, items| plan.ends.as_ref().map(|_| items.peek(COUNTED_ROWS).len()));
        counted.filter(|&rows| rows < COUNTED_ROWS).or_else(|| self.max_rows())
    }

    fn may_be_attempted(&self) -> bool {
        !std::mem::needs_drop::<H>()
    }

    fn open(&self, _: &Context) -> Result<()> {
        let plan = &mut *lock(&self.rows.plan);
        let (items, is_backward) = (plan.items.take().expect("a run scans a relation once"), plan.is_backward);
        self.rows.cursor.open(Cursor { items, is_backward, morsel_rows: FIRST_MORSEL_ROWS, has_ended: false });
        Ok(())
    }

    fn next(&self, worker: usize, context: &Context) -> Result<Option<(usize, usize)>> {
        let mut batch = self.rows.held.rows.replace(worker, Vec::new());
        batch.clear();
        let claimed = self.rows.cursor.claim(|cursor| cursor.pull(&mut batch, context))?;
        self.rows.held.rows.replace(worker, batch);
        Ok(claimed)
    }

    fn close(&self, _: &Context) -> Result<()> {
        self.rows.cursor.close();
        self.rows.held.rows.close();
        Ok(())
    }

    fn kept_rows(&self) -> Option<usize> {
        let rows = &self.rows.held.rows;
        rows.is_closed().then(|| rows.close().len())
    }

    fn may_be_brief(&self, sink_stops_early: bool) -> bool {
        self.seeks.is_some() && (sink_stops_early || lock(&self.rows.plan).ends.is_some())
    }

    fn indexed(&self) -> Option<&dyn Indexed> {
        self.seeks.as_ref().map(|_| self as _)
    }
}

impl<H> Cursor<'_, H> {
    /// Gives the number of rows, if there are any.
    fn pull(&mut self, batch: &mut Vec<H>, context: &Context) -> Result<Option<usize>> {
        let rows = self.morsel_rows.min(context.tuning().morsel_rows);
        self.morsel_rows = LAST_MORSEL_ROWS.min(rows * 2);
        while batch.len() < rows && !self.has_ended {
            context.check()?;
            let (before, wanted) = (batch.len(), STEP_ROWS.min(rows - batch.len()));
            batch.reserve(rows - before);
            self.items.pull(wanted, self.is_backward, batch);
            self.has_ended = batch.len() < before + wanted;
        }
        Ok(Some(batch.len()).filter(|&rows| rows > 0))
    }
}
