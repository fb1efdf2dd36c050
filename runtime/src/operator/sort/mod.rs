//! `order by`, alone or with the `offset` and `limit` that follow it.
//!
//! Workers sort runs of keys, and `finalize` merges them. With a limit, a worker keeps only its
//! best rows, and the last of them turns most later rows away after one comparison. Without one,
//! a key of words takes the faster way of [`words`].

pub(crate) mod boundary;
pub(crate) mod merge;
pub(crate) mod packed;
pub(crate) mod sample;
pub(crate) mod top_per;
pub(crate) mod top_per_filter;
pub(crate) mod words;

use std::sync::{Mutex, OnceLock};

use self::boundary::{Boundary, Sorted};
use self::merge::{SortedRun, SortedRuns};
use super::limit::Bounds;
use crate::base::error::Result;
use crate::base::locks::{append, lock, take};
use crate::chunk::{Chunk, Kernel, Scratch, Slot, check_rows};
use crate::key::rows::KeyedRows;
use crate::key::sort::SortKey;
use crate::key::sort::entries::{Entries, Entry};
use crate::memory::{Charge, Tally};
use crate::pipeline::row_ids::{RowIdScan, RowIds};
use crate::pipeline::{Breaker, Flow, Local, Scan, Transient};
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
    /// In place of those, for a key of words.
    pieces: MorselList<KeyedRows<'a>>,
    result: RowIdScan<'a>,
    /// Of a window: the slot of the first part of the key.
    class: Option<Slot>,
    boundaries: OnceLock<ChargedVec<Boundary>>,
}

impl<'a, K> Sort<'a, K> {
    /// Keeps these slots of the rows that sort into the bounds.
    pub fn new(keys: Kernel<'a, Entries<K>>, slots: &'a [Slot], bounds: Bounds, class: Option<Slot>) -> Self {
        Self { keys, runs: Mutex::new(Vec::new()), rows: SortedRows::new(slots, bounds, class) }
    }

    pub fn sorted(&self) -> &dyn Sorted {
        &self.rows
    }

    pub fn scan(&self) -> Scan<'_> {
        Scan::Resident(&self.rows.result)
    }
}

impl Sorted for SortedRows<'_> {
    fn boundaries(&self) -> Option<&[Boundary]> {
        self.boundaries.get().map(|boundaries| &boundaries[..])
    }

    fn ids(&self, slot: Slot) -> &[u32] {
        self.result.ids(slot)
    }
}

impl<'a> SortedRows<'a> {
    fn new(slots: &'a [Slot], bounds: Bounds, class: Option<Slot>) -> Self {
        let (by_worker, pieces, result, boundaries) = Default::default();
        Self { slots, bounds, by_worker, pieces, result, class, boundaries }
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
        let pieces = self.pieces.take();
        if !pieces.is_empty() {
            return self.sort_words(pieces, context);
        }
        let parts = self.merge(runs, context)?;
        RowIds::concat(self.slots, parts, self.bounds.range(), context).map(|rows| self.result.set(rows))
    }
}

impl<K: SortKey + Send + Sync> Breaker for Sort<'_, K> {
    fn wants_nothing(&self) -> bool {
        self.rows.bounds.is_empty()
    }

    fn local(&self, context: &Context) -> Box<dyn Local + '_> {
        if let Some(width) = K::WORDS
            && self.rows.bounds.end > context.tuning().run_rows
        {
            let (kernel, mut keys) = (self.keys, Entries::new());
            return self.rows.local_words(
                width,
                Box::new(move |chunk, scratch, words, context| {
                    keys.of_each(kernel, chunk, scratch, context)?.for_each(|key| key.write_words(words));
                    Ok(())
                }),
            );
        }
        Box::new(LocalSort {
            sort: self,
            rows: RowIds::new(self.rows.slots),
            open: Entries::new(),
            runs: Vec::new(),
            heap: Charge::NONE,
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
}

impl<K: Ord> LocalSort<'_, '_, K> {
    #[inline(never)]
    fn sort_open(&mut self) {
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
        self.open.threshold = self.open.entries.len() - 1;
    }
}

impl<K: Ord + Send + Sync> Local for LocalSort<'_, '_, K> {
    fn sink(&mut self, chunk: &Chunk, scratch: &mut Scratch, context: &Context) -> Result<Flow> {
        check_rows(chunk.morsel.max(self.rows.len + chunk.len()), "a sort")?;
        self.open.next_place = (chunk.morsel as u64) << 32 | self.rows.len as u64;
        self.open.taken.clear();
        self.open.entries.reserve(chunk.len(), context)?;
        let mut mark = Tally::States.mark();
        (self.sort.keys)(chunk, scratch, &mut self.open)?;
        self.rows.push_positions(chunk, &self.open.taken, context)?;

        let (top, tuning) = (self.sort.rows.bounds.end, context.tuning());
        if top > tuning.run_rows {
            if self.open.entries.len() + tuning.chunk_rows > tuning.run_rows {
                self.close_run();
            }
        } else if self.open.entries.len() >= top * 2 {
            context.note(Strategy::TopN);
            self.prune();
        }
        self.heap.follow(&mut mark, context.meter())?;
        Ok(Flow::Continue)
    }

    fn settle(&mut self, batch: &dyn Transient, worker: usize, context: &Context) -> Result<()> {
        self.rows.settle(batch, worker, context)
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
