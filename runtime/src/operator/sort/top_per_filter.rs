//! Ahead of a `limit N per key`: keeps the best `N` rows of each key that one worker has seen, in their order.

use std::sync::Mutex;

use smallvec::SmallVec;

use super::direction::Direction;
use crate::base::error::Result;
use crate::base::hash::WordHasher;
use crate::base::locks::{lock, take};
use crate::chunk::{Chunk, Kernel, Scratch, Slot, check_rows};
use crate::key::group::GroupTable;
use crate::key::group::packing::Packing;
use crate::key::part::KeyPart;
use crate::key::sort::entries::Entries;
use crate::memory::{Charge, Tally};
use crate::operator::limit::Bounds;
use crate::pipeline::row_ids::{RowIdScan, RowIds};
use crate::pipeline::{Breaker, Flow, Local, Morsel, Scan, Transient};
use crate::run::context::Context;
use crate::vector::charged::ChargedVec;

/// With a greater `N` all rows are kept, since a row moves up to `N` others to take its place.
const MOST_KEPT: usize = 1 << 10;

pub struct TopPerFilter<'a, K> {
    key: &'a [&'a KeyPart<'a>],
    order: Kernel<'a, Entries<K>>,
    bounds: Bounds,
    survivors: Survivors<'a>,
}

/// The part that does not depend on the type of the order's key.
struct Survivors<'a> {
    slots: &'a [Slot],
    by_worker: Mutex<Vec<WorkerRows<'a>>>,
    result: RowIdScan<'a>,
}

struct WorkerRows<'a> {
    ids: RowIds<'a>,
    /// Of each row.
    morsels: ChargedVec<u32>,
}

impl<'a, K> TopPerFilter<'a, K> {
    pub fn new(key: &'a [&'a KeyPart<'a>], order: Kernel<'a, Entries<K>>, slots: &'a [Slot], bounds: Bounds) -> Self {
        let survivors = Survivors { slots, by_worker: Mutex::default(), result: RowIdScan::default() };
        Self { key, order, bounds, survivors }
    }

    pub fn scan(&self) -> Scan<'_> {
        Scan::Resident(&self.survivors.result)
    }
}

impl Survivors<'_> {
    fn finalize(&self, context: &Context) -> Result<()> {
        let (workers, mut runs) = (take(&self.by_worker), Vec::new());
        for worker in &workers {
            let mut start = 0;
            for run in worker.morsels.chunk_by(|a, b| a == b) {
                runs.push((run[0], &worker.ids, start..start + run.len()));
                start += run.len();
            }
        }
        runs.sort_unstable_by_key(|run| run.0);
        let mut all = RowIds::new(self.slots);
        runs.into_iter().try_for_each(|(_, ids, rows)| all.append(ids, rows, context))?;
        self.result.set(all);
        Ok(())
    }
}

impl<K: Ord + Send + Sync> Breaker for TopPerFilter<'_, K> {
    fn free(&self) {
        self.survivors.result.free();
    }

    fn wants_nothing(&self) -> bool {
        self.bounds.is_empty()
    }

    fn local(&self, _: &Context) -> Box<dyn Local + '_> {
        let table = GroupTable::new(WordHasher::default(), Packing::of(self.key));
        let rows = WorkerRows { ids: RowIds::new(self.survivors.slots), morsels: ChargedVec::new() };
        let (best, alive, heap, positions, direction) = Default::default();
        Box::new(LocalFilter {
            filter: self,
            table,
            keys: Entries::new(),
            rows,
            best,
            alive,
            heap,
            positions,
            direction,
        })
    }

    fn finalize(&self, context: &Context) -> Result<()> {
        self.survivors.finalize(context)
    }
}

/// The rows of one group, from the best to the worst. Each has its key, and its morsel to break a tie.
type Best<K> = SmallVec<[(K, u32, u32); 2]>;

struct LocalFilter<'f, 'a, K> {
    filter: &'f TopPerFilter<'a, K>,
    table: GroupTable,
    keys: Entries<K>,
    rows: WorkerRows<'a>,
    best: ChargedVec<Best<K>>,
    /// The rows that are in `best`.
    alive: usize,
    heap: Charge,
    positions: Vec<u32>,
    direction: Direction,
}

impl<K: Ord> LocalFilter<'_, '_, K> {
    /// Finds the positions of the rows that are among the best so far.
    fn rank(&mut self, chunk: &Chunk, scratch: &mut Scratch, context: &Context) -> Result<()> {
        let Self { filter, table, keys, rows, best, alive, heap, positions, .. } = self;
        let (kept, mut mark, mut spilled) = (filter.bounds.end, Tally::States.mark(), 0);
        table.assign(filter.key, chunk, scratch, context)?;
        let new = table.len() - best.len();
        best.reserve(new, context)?.resize_with(table.len(), Best::new);
        let keys = keys.of_each(filter.order, chunk, scratch, context)?;
        for (position, (key, &group)) in keys.zip(table.groups(chunk.len())).enumerate() {
            let best = &mut best[group as usize];
            let own = (key, chunk.morsel as u32, (rows.ids.len + positions.len()) as u32);
            match best.get_mut(kept - 1) {
                Some(worst) if own < *worst => *worst = own,
                Some(_) => continue,
                None => {
                    (*alive, spilled) = (*alive + 1, spilled + usize::from(best.len() >= best.inline_size()));
                    best.push(own);
                }
            }
            if let [better @ .., last] = &mut best[..]
                && better.last().is_some_and(|next| *last < *next)
            {
                let place = better.partition_point(|other| *other < *last);
                best[place..].rotate_right(1);
            }
            positions.push(position as u32);
        }
        heap.add(spilled * 2 * size_of::<(K, u32, u32)>(), context.meter())?;
        heap.follow(&mut mark, context.meter())
    }

    /// Drops the rows that have been beaten.
    #[inline(never)]
    fn prune(&mut self, context: &Context) -> Result<()> {
        let mut survives = vec![false; self.rows.ids.len];
        context.in_strides(self.best.len(), |groups| {
            self.best[groups].iter().flatten().for_each(|&(.., row)| survives[row as usize] = true);
        })?;
        let (dropped_before, mut flags) = (self.rows.ids.retain(&survives), survives.iter());
        self.rows.morsels.retain(|_| flags.next() == Some(&true));
        context.in_strides(self.best.len(), |groups| {
            self.best[groups].iter_mut().flatten().for_each(|(.., row)| *row -= dropped_before[*row as usize]);
        })
    }
}

impl<K: Ord + Send + Sync> Local for LocalFilter<'_, '_, K> {
    fn sink(&mut self, chunk: &Chunk, scratch: &mut Scratch, context: &Context) -> Result<Flow> {
        check_rows(chunk.morsel.max(self.rows.ids.len + chunk.len()), "a `limit .. per`")?;
        let is_ranked = self.filter.bounds.end <= MOST_KEPT;
        self.positions.clear();
        if is_ranked {
            let alive = self.alive;
            self.rank(chunk, scratch, context)?;
            self.direction.note(chunk.len(), self.positions.len() - (self.alive - alive));
        } else {
            self.positions.extend(0..chunk.len() as u32);
        }
        self.rows.ids.push_positions(chunk, &self.positions, context)?;
        self.rows.morsels.reserve(self.positions.len(), context)?.resize(self.rows.ids.len, chunk.morsel as u32);
        if is_ranked && self.rows.ids.len > self.alive * 2 + context.tuning().chunk_rows * 4 {
            self.prune(context)?;
        }
        Ok(Flow::Continue)
    }

    fn settle(&mut self, batch: &dyn Transient, worker: usize, context: &Context) -> Result<()> {
        self.rows.ids.settle(batch, worker, context)
    }

    fn end_morsel(&mut self, _: &Morsel, _: &Context) -> Result<Flow> {
        self.direction.end_morsel();
        Ok(Flow::Continue)
    }

    fn wants_last_morsel(&self) -> bool {
        self.direction.is_backward
    }

    fn combine(mut self: Box<Self>, context: &Context) -> Result<()> {
        if self.filter.bounds.end <= MOST_KEPT {
            self.prune(context)?;
        }
        lock(&self.filter.survivors.by_worker).push(self.rows);
        Ok(())
    }
}
