//! What a scan can narrow itself by: its comparisons with constants, and the keys of a few rows that will probe it.

use std::sync::Once;

use super::Unpruned;
use super::held::AHEAD;
use super::table::TableScan;
use crate::base::buffers::ShortVec;
use crate::base::early::try_early;
use crate::chunk::{Chunk, Kernel, Scratch, Slot};
use crate::key::index::{Index, ROWS_PER_SEEK, SoughtKeys};
use crate::pipeline::{Resident, Scan};
use crate::run::context::Context;
use crate::typing::bounds::BoundsTest;

pub(super) struct Seeks<'s> {
    slot: Slot,
    constants: ShortVec<Kernel<'s, BoundsTest>>,
    are_constants_sought: Once,
    /// Each kernel looks up the keys of the rows of its scan.
    probes: Vec<(&'s dyn Index, Scan<'s>, Kernel<'s, SoughtKeys>)>,
}

impl<'s> Seeks<'s> {
    pub fn new(slot: Slot) -> Self {
        Self { slot, constants: ShortVec::new(), are_constants_sought: Once::new(), probes: Vec::new() }
    }

    pub fn add_constant(&mut self, kernel: Kernel<'s, BoundsTest>) {
        self.constants.push(kernel);
    }

    pub fn add_probe(&mut self, index: &'s dyn Index, rows: Scan<'s>, kernel: Kernel<'s, SoughtKeys>) {
        self.probes.push((index, rows, kernel));
    }

    /// The first time, gives the constants to the indexes. One that fails is left to its filter.
    pub fn seek_constants(&self) {
        self.are_constants_sought.call_once_force(|_| {
            let (mut chunk, mut scratch) = (Chunk::for_worker(AHEAD), Scratch::default());
            chunk.set_range(self.slot, 0..0);
            for kernel in &self.constants {
                let mut test = BoundsTest { seeks: true, ..BoundsTest::default() };
                let _ = try_early(|| kernel(&chunk, &mut scratch, &mut test));
            }
        });
    }

    /// Gives the indexes the keys of the rows that will probe them, if those are few.
    pub fn seek_probes(&self, context: &Context) {
        for &(index, scan, kernel) in &self.probes {
            let most = index.most_keys();
            // Their filters may leave few of more, and to read as many rows as a build would is no great loss.
            let rows = match (scan.indexed(), scan) {
                _ if most == 0 => None,
                (Some(indexed), _) => indexed.ahead(most * ROWS_PER_SEEK),
                (None, Scan::Resident(rows)) => Some(rows).filter(|rows| rows.rows() <= most * ROWS_PER_SEEK),
                (None, Scan::Streamed(_)) => None,
            };
            rows.into_iter().for_each(|rows| index.end_keys(seek_all(rows, kernel, most, context)));
        }
    }
}

/// Returns whether the keys of all rows were looked up.
fn seek_all(rows: &dyn Resident, kernel: Kernel<'_, SoughtKeys>, most: usize, context: &Context) -> bool {
    let (mut chunk, mut scratch, mut sought) = (Chunk::default(), Scratch::default(), SoughtKeys::default());
    let (count, step) = (rows.rows(), context.tuning().chunk_rows);
    (0..count).step_by(step).all(|start| {
        rows.fill(start..count.min(start + step), &mut chunk);
        let has_run = !context.is_stopped() && try_early(|| kernel(&chunk, &mut scratch, &mut sought)).unwrap_or(false);
        has_run && !sought.is_refused && sought.count <= most
    })
}

/// The methods of a scan that has no index. The kernels that they are given are never compiled.
pub trait Unindexed: Sized {
    #[inline(always)]
    fn by_whole<F, K>(self, _field: &F, _kernel: &K) -> Self {
        self
    }

    #[inline(always)]
    fn by_keys<F, K>(self, _field: &F, _rows: Scan<'_>, _kernel: &K) -> Self {
        self
    }
}

/// Those of a scan that reads no files. Every type has them, hence their names.
pub trait Fileless: Sized {
    #[inline(always)]
    fn __by_leaf<F, K>(self, _field: &F, _kernel: &K) -> Self {
        self
    }

    #[inline(always)]
    fn __by_test<K>(self, _names: &[&str], _kernel: &K) -> Self {
        self
    }
}

impl<S> Fileless for S {}

impl Unindexed for Unpruned<'_> {}

impl Unindexed for TableScan<'_> {}
