//! `limit N per key`: the rows are gathered by class, and all but the first of each are dropped as they pile up.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use crate::base::error::Result;
use crate::base::locks::{lock, take};
use crate::chunk::{Chunk, Kernel, Scratch, Slot};
use crate::key::sort::entries::Entries;
use crate::memory::{Charge, Tally};
use crate::operator::filter::{Condition, Tools};
use crate::operator::limit::Bounds;
use crate::operator::numbering::Numbering;
use crate::pipeline::{Breaker, Flow, Local};
use crate::run::context::Context;
use crate::vector::charged::ChargedVec;
use crate::vector::quick;

const PARTITIONS: usize = 256;

/// A partition is first pruned at this many rows, and then each time that it has doubled.
const FIRST_PRUNING: usize = 1 << 9;

struct Partition<K> {
    /// The class, key and number of each.
    rows: ChargedVec<(u32, K, u32)>,
    /// Its length after the last pruning.
    pruned: usize,
}

impl<K: Ord> Partition<K> {
    fn new() -> Self {
        Self { rows: ChargedVec::new(), pruned: 0 }
    }

    /// Leaves the rows that are within the bounds in their class.
    fn prune(&mut self, bounds: Range<usize>, context: &Context) -> Result<()> {
        quick::sort(&mut self.rows, Ord::cmp, context)?;
        let (mut class, mut before) = (None, 0);
        self.rows.retain(|row| {
            before = if class.replace(row.0) == Some(row.0) { before + 1 } else { 0 };
            bounds.contains(&before)
        });
        self.pruned = self.rows.len();
        Ok(())
    }
}

/// The sink of a scan of [`Numbering`], and then a condition on a second scan of them.
pub struct TopPer<'a, K> {
    keys: Kernel<'a, Entries<K>>,
    slots: (Slot, Slot),
    bounds: Bounds,
    /// By partition of the classes, and by worker.
    partitions: Vec<Mutex<Vec<Partition<K>>>>,
    /// By number; none beyond its end.
    chosen: OnceLock<ChargedVec<AtomicBool>>,
    rows: Mutex<usize>,
}

impl<'a, K> TopPer<'a, K> {
    pub fn new(keys: Kernel<'a, Entries<K>>, rows: &Numbering<'_>, bounds: Bounds) -> Self {
        Self {
            keys,
            slots: rows.slots(),
            bounds,
            partitions: (0..PARTITIONS).map(|_| Mutex::default()).collect(),
            chosen: OnceLock::new(),
            rows: Mutex::new(0),
        }
    }
}

impl<K: Ord + Send + Sync> Breaker for TopPer<'_, K> {
    fn wants_nothing(&self) -> bool {
        self.bounds.is_empty()
    }

    fn local(&self, _: &Context) -> Box<dyn Local + '_> {
        Box::new(LocalTop {
            top: self,
            keys: Entries::new(),
            partitions: (0..PARTITIONS).map(|_| Partition::new()).collect(),
            rows: 0,
            heap: Charge::NONE,
        })
    }

    fn finalize(&self, context: &Context) -> Result<()> {
        let chosen = ChargedVec::from_fn(take(&self.rows), context, |_| AtomicBool::new(false))?;
        context.fan_out(chosen.len(), PARTITIONS, &|partition| {
            let parts = take(&self.partitions[partition]).into_iter().map(|part| part.rows).collect();
            let mut all = Partition { rows: ChargedVec::concat(parts, context)?, pruned: 0 };
            all.prune(self.bounds.range(), context)?;
            all.rows.iter().for_each(|row| chosen[row.2 as usize].store(true, Relaxed));
            Ok(())
        })?;
        let _ = self.chosen.set(chosen);
        Ok(())
    }
}

impl<K: Send + Sync> Condition for TopPer<'_, K> {
    fn rejects_all(&self) -> bool {
        self.chosen.get().is_none_or(|chosen| chosen.is_empty())
    }

    fn test(&self, chunk: &Chunk, _: Tools<'_>, mask: &mut [bool]) -> Result<()> {
        let chosen = self.chosen.get().expect("rows are tested after finalize");
        mask.iter_mut()
            .zip(chunk.ids(self.slots.1))
            .for_each(|(passes, &number)| *passes = chosen[number as usize].load(Relaxed));
        Ok(())
    }
}

struct LocalTop<'t, 'a, K> {
    top: &'t TopPer<'a, K>,
    keys: Entries<K>,
    partitions: Vec<Partition<K>>,
    rows: usize,
    heap: Charge,
}

impl<K: Ord + Send + Sync> Local for LocalTop<'_, '_, K> {
    fn sink(&mut self, chunk: &Chunk, scratch: &mut Scratch, context: &Context) -> Result<Flow> {
        let mut mark = Tally::States.mark();
        let keys = self.keys.of_each(self.top.keys, chunk, scratch, context)?;
        let (classes, numbers) = (chunk.ids(self.top.slots.0), chunk.ids(self.top.slots.1));
        for ((key, &class), &number) in keys.zip(classes).zip(numbers) {
            // Classes are row numbers, which may all be multiples of the number of partitions.
            let partition = class.wrapping_mul(0x9E37_79B9) >> (u32::BITS - PARTITIONS.ilog2());
            let partition = &mut self.partitions[partition as usize];
            if partition.rows.len() >= FIRST_PRUNING.max(partition.pruned * 2) {
                partition.prune(0..self.top.bounds.end, context)?;
            }
            partition.rows.push((class, key, number), context)?;
        }
        self.rows += chunk.len();
        self.heap.follow(&mut mark, context.meter())?;
        Ok(Flow::Continue)
    }

    fn combine(self: Box<Self>, _: &Context) -> Result<()> {
        *lock(&self.top.rows) += self.rows;
        self.heap.keep();
        self.top.partitions.iter().zip(self.partitions).for_each(|(workers, rows)| lock(workers).push(rows));
        Ok(())
    }
}
