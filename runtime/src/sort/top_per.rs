//! `limit N per key`: a heap for each class finds its first rows, and nothing else is sorted.

use std::collections::BinaryHeap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use foldhash::HashMap;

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

const PARTITIONS: usize = 32;

/// By class: the best keys so far, each with its row's number.
type Heaps<K> = HashMap<u32, BinaryHeap<(K, u32)>>;

/// The sink of a scan of [`Classes`], and then a condition on a second scan of them.
pub struct TopPer<'a, K> {
    keys: Kernel<'a, Entries<K>>,
    slots: (Slot, Slot),
    bounds: Bounds,
    /// By partition of the classes, and by worker.
    heaps: [Mutex<Vec<Heaps<K>>>; PARTITIONS],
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
            heaps: Default::default(),
            chosen: OnceLock::new(),
            rows: Mutex::new(0),
        }
    }
}

fn offer<K: Ord>(heaps: &mut Heaps<K>, class: u32, row: (K, u32), most: usize) {
    let heap = heaps.entry(class).or_insert_with(|| BinaryHeap::with_capacity(1));
    if heap.len() < most {
        heap.push(row);
    } else if let Some(mut worst) = heap.peek_mut().filter(|worst| row < **worst) {
        *worst = row;
    }
}

impl<K: Ord + Send + Sync> Breaker for TopPer<'_, K> {
    fn wants_nothing(&self) -> bool {
        self.bounds.is_empty()
    }

    fn local(&self, _: &Context) -> Box<dyn Local + '_> {
        Box::new(LocalTop { top: self, keys: Entries::new(), heaps: Default::default(), rows: 0 })
    }

    fn finalize(&self, context: &Context) -> Result<()> {
        let chosen: Vec<_> = (0..take(&self.rows)).map(|_| AtomicBool::new(false)).collect();
        context.fan_out(chosen.len(), PARTITIONS, &|partition| {
            let mut workers = take(&self.heaps[partition]);
            let mut merged = workers.pop().unwrap_or_default();
            for (class, heap) in workers.into_iter().flatten() {
                heap.into_iter().for_each(|row| offer(&mut merged, class, row, self.bounds.end));
            }
            for mut heap in merged.into_values() {
                while heap.len() > self.bounds.start
                    && let Some((_, number)) = heap.pop()
                {
                    chosen[number as usize].store(true, Relaxed);
                }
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
    heaps: [Heaps<K>; PARTITIONS],
    rows: usize,
}

impl<K: Ord + Send + Sync> Local for LocalTop<'_, '_, K> {
    fn sink(&mut self, chunk: &Chunk, scratch: &mut Scratch, _: &Context) -> Result<Flow> {
        (self.top.keys)(chunk, scratch, &mut self.keys)?;
        let (classes, numbers) = (chunk.ids(self.top.slots.0), chunk.ids(self.top.slots.1));
        for ((key, &class), &number) in self.keys.drain().zip(classes).zip(numbers) {
            // Classes are row numbers, which may all be multiples of the number of partitions.
            let partition = class.wrapping_mul(0x9E37_79B9) >> (u32::BITS - PARTITIONS.ilog2());
            offer(&mut self.heaps[partition as usize], class, (key, number), self.top.bounds.end);
        }
        self.rows += chunk.len();
        Ok(Flow::Continue)
    }

    fn combine(self: Box<Self>, _: &Context) -> Result<()> {
        *lock(&self.top.rows) += self.rows;
        self.top.heaps.iter().zip(self.heaps).for_each(|(workers, heaps)| lock(workers).push(heaps));
        Ok(())
    }
}
