//! `limit N per key`: the rows are gathered by class, and the first of each are selected in linear time.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use super::entries::Entries;
use crate::chunk::{Chunk, Scratch, Slot};
use crate::context::Context;
use crate::driver::pipeline::{Breaker, Local};
use crate::error::Result;
use crate::filter::{Condition, Tools};
use crate::join::classes::Classes;
use crate::kernel::Kernel;
use crate::limit::Bounds;
use crate::locks::{lock, take};
use crate::sink::Flow;

const PARTITIONS: usize = 256;

/// The class, key and number of each row.
type Partition<K> = Vec<(u32, K, u32)>;

/// The sink of a scan of [`Classes`], and then a condition on a second scan of them.
pub struct TopPer<'a, K> {
    keys: Kernel<'a, Entries<K>>,
    slots: (Slot, Slot),
    bounds: Bounds,
    /// By partition of the classes, and by worker.
    partitions: Vec<Mutex<Vec<Partition<K>>>>,
    /// By number; none beyond its end.
    chosen: OnceLock<Vec<AtomicBool>>,
    rows: Mutex<usize>,
}

impl<'a, K> TopPer<'a, K> {
    pub fn new(keys: Kernel<'a, Entries<K>>, rows: &Classes<'_>, bounds: Bounds) -> Self {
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

/// The `count` least rows, and the others.
fn split<T: Ord>(rows: &mut [T], count: usize) -> (&mut [T], &mut [T]) {
    if (1..rows.len()).contains(&count) {
        rows.select_nth_unstable(count);
    }
    rows.split_at_mut(count.min(rows.len()))
}

impl<K: Ord + Send + Sync> Breaker for TopPer<'_, K> {
    fn wants_nothing(&self) -> bool {
        self.bounds.is_empty()
    }

    fn local(&self, _: &Context) -> Box<dyn Local + '_> {
        Box::new(LocalTop {
            top: self,
            keys: Entries::new(),
            partitions: (0..PARTITIONS).map(|_| Vec::new()).collect(),
            rows: 0,
        })
    }

    fn finalize(&self, context: &Context) -> Result<()> {
        let chosen: Vec<_> = (0..take(&self.rows)).map(|_| AtomicBool::new(false)).collect();
        context.fan_out(chosen.len(), PARTITIONS, &|partition| {
            let mut rows: Vec<_> = take(&self.partitions[partition]).into_iter().flatten().collect();
            rows.sort_unstable_by_key(|row| row.0);
            for class in rows.chunk_by_mut(|a, b| a.0 == b.0) {
                let within = split(split(class, self.bounds.end).0, self.bounds.start).1;
                within.iter().for_each(|row| chosen[row.2 as usize].store(true, Relaxed));
            }
            Ok(())
        })?;
        let _ = self.chosen.set(chosen);
        Ok(())
    }
}

impl<K: Send + Sync> Condition for TopPer<'_, K> {
    fn rejects_all(&self) -> bool {
        self.chosen.get().is_none_or(Vec::is_empty)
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
}

impl<K: Ord + Send + Sync> Local for LocalTop<'_, '_, K> {
    fn sink(&mut self, chunk: &Chunk, scratch: &mut Scratch, _: &Context) -> Result<Flow> {
        (self.top.keys)(chunk, scratch, &mut self.keys)?;
        let (classes, numbers) = (chunk.ids(self.top.slots.0), chunk.ids(self.top.slots.1));
        for ((key, &class), &number) in self.keys.drain().zip(classes).zip(numbers) {
            // Classes are row numbers, which may all be multiples of the number of partitions.
            let partition = class.wrapping_mul(0x9E37_79B9) >> (u32::BITS - PARTITIONS.ilog2());
            self.partitions[partition as usize].push((class, key, number));
        }
        self.rows += chunk.len();
        Ok(Flow::Continue)
    }

    fn combine(self: Box<Self>, _: &Context) -> Result<()> {
        *lock(&self.top.rows) += self.rows;
        self.top.partitions.iter().zip(self.partitions).for_each(|(workers, rows)| lock(workers).push(rows));
        Ok(())
    }
}
