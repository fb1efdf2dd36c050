//! The rows of a task's partitions as a relation, see [`crate::source`].

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::blocks::Partition;
use super::columns::{Rows, Shape};
use crate::base::error::Result;
use crate::base::locks::{exclusively, lock};
use crate::chunk::{Slot, check_rows};
use crate::memory::Charge;
use crate::pipeline::{Scan, Streamed, Transient};
use crate::run::context::Context;
use crate::source::Unpruned;
use crate::source::batches::WorkerBatches;

pub struct ExchangeRows<'a> {
    pub(super) slot: Slot,
    shapes: &'a [Shape],
    partition: &'a Partition,
    morsels: Vec<Range<usize>>,
    claimed: AtomicUsize,
    batches: WorkerBatches<Rows>,
    kept: Mutex<Kept>,
}

struct Kept {
    rows: Rows,
    charge: Charge,
}

impl<'a> ExchangeRows<'a> {
    pub(super) fn new(slot: Slot, shapes: &'a [Shape], partition: &'a Partition, morsels: Vec<Range<usize>>) -> Self {
        let kept = Mutex::new(Kept { rows: Rows::new(shapes), charge: Charge::NONE });
        Self { slot, shapes, partition, morsels, claimed: 0.into(), batches: WorkerBatches::default(), kept }
    }

    pub fn pruned(&self) -> Unpruned<'_> {
        Unpruned(Scan::Streamed(self))
    }

    /// The rows that the worker's ids point into. A scan that never ran has none.
    pub(super) fn batch(&self, worker: usize) -> Arc<Rows> {
        self.batches.get(worker).filter(|rows| rows.columns.len() == self.shapes.len()).unwrap_or_else(|| self.end())
    }

    fn end(&self) -> Arc<Rows> {
        self.batches.close(|| std::mem::take(&mut lock(&self.kept).rows))
    }
}

impl Transient for ExchangeRows<'_> {
    fn slot(&self) -> Slot {
        self.slot
    }

    fn keep(&self, worker: usize, ids: &mut [u32], context: &Context) -> Result<()> {
        let (batch, mut rows) = (self.batches.of(worker), ids.to_vec());
        let are_distinct = rows.is_sorted_by(u32::lt);
        if !are_distinct {
            rows.sort_unstable();
            rows.dedup();
        }
        let first = exclusively(&self.kept, |Kept { rows: kept, charge }| {
            // A sink that keeps all of a large batch is likely to keep all of the others.
            let keeps_all = rows.len() == batch.len && context.is_parallel(rows.len() * self.morsels.len());
            let (first, expected) =
                (kept.len, if keeps_all { self.partition.extent.rows.min(64 * batch.len) } else { 0 });
            check_rows(first + rows.len(), "a partition")?;
            kept.extend_from(&batch, &rows, expected, (charge, context.meter())).map(|()| first as u32)
        })?;
        for (position, id) in ids.iter_mut().enumerate() {
            *id = first + if are_distinct { position } else { rows.partition_point(|row| row < id) } as u32;
        }
        Ok(())
    }

    /// Only a top-N releases rows, and it keeps few of each morsel, so they are left where they are.
    fn release(&self, _: &[u32]) {}
}

impl Streamed for ExchangeRows<'_> {
    fn max_rows(&self) -> Option<usize> {
        Some(self.partition.extent.rows)
    }

    fn open(&self, _: &Context) -> Result<()> {
        Ok(())
    }

    fn next(&self, worker: usize, context: &Context) -> Result<Option<(usize, usize)>> {
        let number = self.claimed.fetch_add(1, Relaxed);
        let Some(blocks) = self.morsels.get(number) else { return Ok(None) };
        let earlier = Some(self.batches.replace(worker, Rows::default())).filter(|rows| !rows.columns.is_empty());
        let mut rows = earlier.unwrap_or_else(|| Rows::new(self.shapes));
        self.partition.read(blocks.clone(), &mut rows, context)?;
        let len = rows.len;
        self.batches.replace(worker, rows);
        Ok(Some((number, len)))
    }

    fn close(&self, _: &Context) -> Result<()> {
        self.end();
        Ok(())
    }

    fn kept_rows(&self) -> Option<usize> {
        self.batches.is_closed().then(|| self.end().len)
    }
}
