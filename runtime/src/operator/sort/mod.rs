//! `order by`, alone or with the `offset` and `limit` that follow it.
//!
//! With a limit, a worker keeps only its best rows, and the last of them turns most later rows away after one
//! comparison. Without one, a key of numbers and texts takes the way of [`flat`]. For any other, workers sort runs of
//! keys, and `finalize` merges them.

pub(crate) mod boundary;
mod bytes;
mod counting;
mod direction;
mod flat;
mod lead;
mod merge;
mod packed;
mod presorted;
mod radix;
mod sample;
mod splitters;
pub(crate) mod top_per;
pub(crate) mod top_per_filter;
mod words;

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use self::boundary::{Boundary, Positions, Sorted};
use self::bytes::ByteRows;
use self::direction::Direction;
use self::flat::WriteKeys;
use self::lead::Lead;
use self::merge::{SortedRun, SortedRuns};
use super::limit::Bounds;
use super::numbering::{Numbered, Numbering};
use crate::base::error::Result;
use crate::base::locks::{append, lock, take};
use crate::chunk::{Chunk, Kernel, Scratch, Slot, check_rows};
use crate::encoding::codes::Codes;
use crate::key::rows::KeyedRows;
use crate::key::sort::entries::{Entries, Entry};
use crate::key::sort::{Shape, SortKey};
use crate::memory::{Charge, Tally};
use crate::pipeline::row_ids::{RowIdScan, RowIds};
use crate::pipeline::{Breaker, Flow, Local, Morsel, Resident, Scan, Transient};
use crate::run::context::Context;
use crate::run::tuning::Strategy;
use crate::vector::charged::ChargedVec;
use crate::vector::morsel_list::MorselList;

pub struct Sort<'a, K> {
    keys: Kernel<'a, Entries<K>>,
    runs: Mutex<Vec<SortedRun<K>>>,
    rows: SortedRows<'a>,
}

/// The part of a sort that does not depend on the type of its key.
struct SortedRows<'a> {
    slots: &'a [Slot],
    bounds: Bounds,
    /// With what that worker's keys own.
    by_worker: Mutex<Vec<(RowIds<'a>, Charge)>>,
    /// In place of those, for a key of words or bytes.
    pieces: MorselList<KeyedRows<'a>>,
    /// One for each piece, for a key of bytes.
    bytes: MorselList<ByteRows>,
    result: RowIdScan<'a>,
    window: Option<WindowSort<'a>>,
    lead: Option<Lead<'a>>,
    /// If the rows come in their order: how many the finished morsels had.
    seen: Option<AtomicUsize>,
}

/// The first part of a window's key is the class. Its sort keeps only the rows' numbers.
struct WindowSort<'a> {
    rows: &'a Numbered,
    /// Those that are read from the sorted rows.
    slots: &'a [Slot],
    /// Whether it matters which rows tie.
    has_peers: bool,
    boundaries: OnceLock<ChargedVec<Boundary>>,
    positions: Mutex<Option<ChargedVec<u32>>>,
}

impl<'a, K> Sort<'a, K> {
    /// Keeps these slots of the rows that sort into the bounds.
    pub fn new(keys: Kernel<'a, Entries<K>>, slots: &'a [Slot], bounds: Bounds) -> Self {
        Self { keys, runs: Mutex::new(Vec::new()), rows: SortedRows::new(slots, bounds) }
    }

    /// For a top-N whose first key is just a column, and whose keys cannot fail.
    #[must_use]
    pub fn led_by(mut self, column: Option<Codes<'a>>, is_descending: bool) -> Self {
        self.rows.lead = Lead::new(column, is_descending);
        self
    }

    /// For a top-N whose rows may come in their order. It then stops as a limit does.
    #[must_use]
    pub fn in_order(mut self, is_in_order: bool) -> Self {
        self.rows.seen = is_in_order.then(AtomicUsize::default);
        self
    }

    /// For the sink of a scan of these rows.
    #[must_use]
    pub fn of_window(mut self, rows: &'a Numbering<'_>, has_peers: bool) -> Self {
        let rows = rows.numbered();
        let slots = std::mem::replace(&mut self.rows.slots, std::slice::from_ref(&rows.number));
        self.rows.window =
            Some(WindowSort { rows, slots, has_peers, boundaries: OnceLock::new(), positions: Mutex::default() });
        self
    }

    pub fn sorted(&self) -> &dyn Sorted {
        &self.rows
    }

    pub fn scan(&self) -> Scan<'_> {
        Scan::Resident(&self.rows)
    }
}

impl Sorted for SortedRows<'_> {
    fn boundaries(&self) -> Option<&[Boundary]> {
        self.window.as_ref()?.boundaries.get().map(|boundaries| &boundaries[..])
    }

    fn with_numbers(&self, read: &mut dyn FnMut(&[u32])) {
        self.result.with_ids(read);
    }

    fn take_positions(&self) -> Option<Positions> {
        take(&self.window.as_ref()?.positions).map(Positions)
    }
}

impl Resident for SortedRows<'_> {
    fn rows(&self) -> usize {
        self.result.rows()
    }

    fn fill(&self, positions: Range<usize>, chunk: &mut Chunk) {
        let Some(WindowSort { rows, slots, boundaries, .. }) = &self.window else {
            return self.result.fill(positions, chunk);
        };
        // Only the search for boundaries reads the class.
        let is_read = |slot| if slot == rows.class { boundaries.get().is_none() } else { slots.contains(&slot) };
        self.result.with_ids(|numbers| rows.get().pick(&numbers[positions], is_read, chunk));
    }
}

impl<'a> SortedRows<'a> {
    fn new(slots: &'a [Slot], bounds: Bounds) -> Self {
        let (by_worker, pieces, bytes, result) = Default::default();
        Self { slots, bounds, by_worker, pieces, bytes, result, window: None, lead: None, seen: None }
    }

    /// Returns the worker's number.
    fn add(&self, rows: RowIds<'a>, heap: Charge) -> u32 {
        let mut by_worker = lock(&self.by_worker);
        by_worker.push((rows, heap));
        by_worker.len() as u32 - 1
    }

    /// The rows in order, in consecutive parts.
    fn merge(&self, runs: &dyn SortedRuns, context: &Context) -> Result<Vec<RowIds<'a>>> {
        let by_worker = take(&self.by_worker);
        let gather = |part: &[(u32, u32)]| {
            let mut kept = RowIds::new(self.slots);
            for (column, ids) in kept.ids.iter_mut().enumerate() {
                let id = |(worker, row): (u32, u32)| by_worker[worker as usize].0.ids[column][row as usize];
                *ids = ChargedVec::from_fn(part.len(), context, |position| id(part[position]))?;
            }
            kept.len = part.len();
            Ok(kept)
        };
        merge::merge(runs, &gather, context)
    }

    fn finalize(&self, runs: &dyn SortedRuns, context: &Context) -> Result<()> {
        if self.boundaries().is_some() {
            return Ok(());
        }
        let (pieces, bytes) = (self.pieces.take(), self.bytes.take());
        if !pieces.is_empty() {
            check_rows(KeyedRows::count(&pieces), "a sort")?;
            return if bytes.is_empty() {
                self.sort_words(&pieces, context)
            } else {
                self.sort_bytes(&pieces, &bytes, context)
            };
        }
        let parts = self.merge(runs, context)?;
        RowIds::concat(self.slots, parts, self.bounds.range(), context).map(|rows| self.result.set(rows))
    }
}

impl<K: Send> Sort<'_, K> {
    fn write_keys(&self) -> WriteKeys<'_> {
        let (kernel, mut keys) = (self.keys, Entries::new());
        Box::new(move |chunk, scratch, flat| {
            keys.flat = Some(std::mem::take(flat));
            kernel(chunk, scratch, &mut keys).map(|()| *flat = keys.flat.take().unwrap_or_default())
        })
    }
}

impl<K: SortKey + Send + Sync> Breaker for Sort<'_, K> {
    fn free(&self) {
        self.rows.result.free();
    }

    fn wants_nothing(&self) -> bool {
        self.rows.bounds.is_empty() || self.rows.boundaries().is_some()
    }

    fn stops_early(&self) -> bool {
        self.rows.seen.is_some()
    }

    fn prepare(&self, context: &Context) -> Result<()> {
        let Shape::Words(width) = (const { K::SHAPE }) else { return Ok(()) };
        self.rows.deal_if_presorted(width, &|| self.write_keys(), context)
    }

    fn local(&self, context: &Context) -> Box<dyn Local + '_> {
        if const { !matches!(K::SHAPE, Shape::Typed) }
            && self.rows.bounds.end > context.tuning().run_rows
            && !self.stops_early()
        {
            return self.rows.local_flat(K::SHAPE, self.write_keys());
        }
        Box::new(LocalSort {
            sort: self,
            rows: RowIds::new(self.rows.slots),
            open: Entries::new(),
            runs: Vec::new(),
            heap: Charge::NONE,
            direction: Direction::default(),
            in_morsel: 0,
        })
    }

    fn finalize(&self, context: &Context) -> Result<()> {
        self.rows.finalize(&take(&self.runs), context)
    }
}

struct LocalSort<'s, 'a, K> {
    sort: &'s Sort<'a, K>,
    rows: RowIds<'a>,
    open: Entries<K>,
    runs: Vec<SortedRun<K>>,
    heap: Charge,
    direction: Direction,
    in_morsel: usize,
}

impl<K: Ord> LocalSort<'_, '_, K> {
    #[inline(never)]
    fn sort_open(&mut self) {
        if let Some(last) = self.open.threshold.take() {
            // If the rows come in the opposite order, all entries then descend, which the sort sees in one pass.
            let kept = self.sort.rows.bounds.end;
            self.open.entries.push_reserved(last);
            self.open.entries[kept - 1..].rotate_right(1);
            self.open.entries[..kept].reverse();
        }
        self.open.entries.sort_unstable_by(Entry::compare);
        self.open.entries.truncate(self.sort.rows.bounds.end);
    }

    fn close_run(&mut self) {
        self.sort_open();
        self.runs.push(SortedRun { worker: 0, entries: std::mem::take(&mut self.open.entries) });
    }

    /// Drops all but the top N, with their rows.
    fn prune(&mut self) {
        self.sort_open();
        let mut survives = vec![false; self.rows.len];
        for entry in self.open.entries.iter() {
            survives[entry.row() as usize] = true;
        }
        let dropped_before = self.rows.retain(&survives);
        for entry in self.open.entries.iter_mut() {
            entry.place -= u64::from(dropped_before[entry.row() as usize]);
        }
        self.open.threshold = self.open.entries.pop();
    }
}

impl<K: Ord + Send + Sync> Local for LocalSort<'_, '_, K> {
    fn sink(&mut self, chunk: &Chunk, scratch: &mut Scratch, context: &Context) -> Result<Flow> {
        check_rows(chunk.morsel.max(self.rows.len + chunk.len()), "a sort")?;
        if let Some((last, lead)) = self.open.threshold.as_ref().zip(self.sort.rows.lead)
            && lead.rules_out(chunk, &self.rows, last.row())
        {
            context.note(Strategy::Pruned);
            self.direction.note(chunk.len(), 0);
            return Ok(Flow::Continue);
        }
        self.in_morsel += chunk.len();
        self.open.next_place = (chunk.morsel as u64) << 32 | self.rows.len as u64;
        self.open.taken.clear();
        // The threshold goes back among them.
        self.open.entries.reserve(chunk.len() + 1, context)?;
        let mut mark = Tally::States.mark();
        (self.sort.keys)(chunk, scratch, &mut self.open)?;
        self.rows.push_positions(chunk, &self.open.taken, context)?;

        if self.open.threshold.is_some() {
            self.direction.note(chunk.len(), self.open.taken.len());
        }

        let (top, tuning) = (self.sort.rows.bounds.end, context.tuning());
        if top > tuning.run_rows {
            if self.open.entries.len() + tuning.chunk_rows > tuning.run_rows {
                self.close_run();
            }
        } else if self.open.entries.len() + usize::from(self.open.threshold.is_some()) >= top * 2 {
            context.note(Strategy::TopN);
            self.prune();
        }
        self.heap.follow(&mut mark, context.meter())?;
        Ok(Flow::Continue)
    }

    fn settle(&mut self, batch: &dyn Transient, worker: usize, context: &Context) -> Result<()> {
        self.rows.settle(batch, worker, context)
    }

    fn end_morsel(&mut self, _: &Morsel, context: &Context) -> Result<Flow> {
        self.direction.end_morsel();
        let (SortedRows { seen, bounds, .. }, rows) = (&self.sort.rows, std::mem::take(&mut self.in_morsel));
        if seen.as_ref().is_some_and(|seen| seen.fetch_add(rows, Relaxed) + rows >= bounds.end) {
            context.note(Strategy::SourceOrder);
            return Ok(Flow::Finished);
        }
        Ok(Flow::Continue)
    }

    fn wants_last_morsel(&self) -> bool {
        self.direction.is_backward
    }

    fn combine(mut self: Box<Self>, _: &Context) -> Result<()> {
        self.close_run();
        let worker = self.sort.rows.add(self.rows, self.heap);
        for run in &mut self.runs {
            run.worker = worker;
        }
        append(&self.sort.runs, self.runs);
        Ok(())
    }
}
