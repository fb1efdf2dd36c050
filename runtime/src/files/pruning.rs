//! Finds the rows of a row group that may pass a scan's comparisons, from what its file says of them.
#![cfg_attr(not(feature = "parquet"), allow(dead_code))]

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::columns::Column;
use super::format::ColumnBatch;
use super::relation::Batches;
use crate::base::early::try_early;
use crate::chunk::{Chunk, Kernel, Scratch};
use crate::run::context::Context;
use crate::run::tuning::Strategy;
use crate::typing::bounds::{BoundsTest, Sought};

/// After this many row groups in a row whose page index spared nothing, only one in `RETRY_PERIOD` has it read.
const MOST_FRUITLESS: usize = 3;
const RETRY_PERIOD: usize = 16;

/// What a file says of one row group, as far as that can be trusted.
pub trait Statistics {
    fn rows(&self) -> usize;

    /// Two rows: the least and the greatest value of a field.
    fn bounds(&self, field: usize) -> Option<Column>;

    /// False if the field's Bloom filter lacks the value.
    fn may_hold(&self, field: usize, value: &Sought) -> bool;

    /// The rows of each page of a field, with its bounds if it has any.
    fn pages(&self, field: usize) -> Vec<(Range<usize>, Option<Column>)>;
}

#[derive(Default)]
pub(super) struct Pruner<'s> {
    comparisons: Vec<Comparisons<'s>>,
    /// Conditions, each after the fields that it reads.
    tests: Vec<(Vec<usize>, Kernel<'s, [bool]>)>,
}

/// Those on one field.
struct Comparisons<'s> {
    field: usize,
    kernels: Vec<Kernel<'s, BoundsTest>>,
    /// The row groups since its page index last spared a page.
    fruitless: AtomicUsize,
}

impl<'s> Pruner<'s> {
    pub fn add(&mut self, field: usize, kernel: Kernel<'s, BoundsTest>) {
        match self.comparisons.iter_mut().find(|known| known.field == field) {
            Some(known) => known.kernels.push(kernel),
            None => self.comparisons.push(Comparisons { field, kernels: vec![kernel], fruitless: AtomicUsize::new(0) }),
        }
    }

    pub fn add_test(&mut self, fields: Vec<usize>, kernel: Kernel<'s, [bool]>) {
        self.tests.push((fields, kernel));
    }

    /// By field: the one value that it has in a file, if that is known.
    pub fn file_may_pass(&self, constants: Vec<Option<Column>>, batches: &Batches) -> bool {
        let is_known = |(fields, _): &&(Vec<usize>, _)| fields.iter().all(|&field| constants[field].is_some());
        let (tests, mut chunk) = (Vec::from_iter(self.tests.iter().filter(is_known)), Chunk::default());
        batches.show(ColumnBatch::new(1, constants), &mut chunk);
        for (_, kernel) in tests {
            let mut passes = [true];
            // The scan is to meet a failure, and so no later condition may hide it.
            if !try_early(|| kernel(&chunk, &mut Scratch::default(), &mut passes)).unwrap_or(false) {
                break;
            } else if passes == [false] {
                return false;
            }
        }
        true
    }

    pub fn rows(&self, statistics: &dyn Statistics, batches: &Batches, context: &Context) -> Vec<Range<usize>> {
        let mut rows = Vec::from_iter(self.may_pass(statistics, batches, context).then(|| 0..statistics.rows()));
        for comparisons in &self.comparisons {
            if !rows.is_empty() {
                comparisons.drop_pages(&mut rows, statistics, batches, context);
            }
        }
        context.record(|recorder, pipeline| recorder.add_row_group(pipeline, rows.is_empty()));
        rows
    }

    /// A Bloom filter has to be read, so all bounds go first.
    fn may_pass(&self, statistics: &dyn Statistics, batches: &Batches, context: &Context) -> bool {
        let mut sought = Vec::new();
        for comparisons in &self.comparisons {
            let Some(ends) = statistics.bounds(comparisons.field) else { continue };
            let Some(values) = comparisons.test(ends, batches) else {
                context.note(Strategy::Pruned);
                return false;
            };
            sought.extend(values.into_iter().map(|value| (comparisons.field, value)));
        }
        let may_hold = sought.iter().all(|(field, value)| statistics.may_hold(*field, value));
        if !may_hold {
            context.note(Strategy::FileBloomFilter);
        }
        may_hold
    }
}

impl Comparisons<'_> {
    /// `None` if no value between these ends passes, and else the values that the field must equal.
    fn test(&self, ends: Column, batches: &Batches) -> Option<Vec<Sought>> {
        let (mut chunk, mut scratch, mut sought) = (Chunk::default(), Scratch::default(), Vec::new());
        batches.show(ColumnBatch::new(2, [vec![None; self.field], vec![Some(ends)]].concat()), &mut chunk);
        for kernel in &self.kernels {
            let mut test = BoundsTest::default();
            if try_early(|| kernel(&chunk, &mut scratch, &mut test)).unwrap_or(false) {
                test.may_pass().then_some(())?;
                sought.extend(test.sought);
            }
        }
        Some(sought)
    }

    fn drop_pages(
        &self,
        rows: &mut Vec<Range<usize>>,
        statistics: &dyn Statistics,
        batches: &Batches,
        context: &Context,
    ) {
        let fruitless = self.fruitless.fetch_add(1, Relaxed);
        if fruitless >= MOST_FRUITLESS && !fruitless.is_multiple_of(RETRY_PERIOD) {
            return;
        }
        let pages = statistics.pages(self.field).into_iter();
        let dropped = pages.filter_map(|(rows, ends)| self.test(ends?, batches).is_none().then_some(rows));
        let dropped = Vec::from_iter(dropped);
        if !dropped.is_empty() {
            context.note(Strategy::SkippedPages);
            self.fruitless.store(0, Relaxed);
            *rows = without(rows, &dropped);
        }
    }
}

/// Both ascend.
fn without(rows: &[Range<usize>], dropped: &[Range<usize>]) -> Vec<Range<usize>> {
    let mut left = Vec::new();
    for &Range { mut start, end } in rows {
        let later = &dropped[dropped.partition_point(|gap| gap.end <= start)..];
        for gap in later.iter().take_while(|gap| gap.start < end) {
            left.push(std::mem::replace(&mut start, gap.end)..gap.start);
        }
        left.push(start..end);
    }
    left.retain(|rows| !rows.is_empty());
    left
}

#[cfg(test)]
mod tests {
    #[test]
    fn without_leaves_the_other_rows() {
        let mut random = fastrand::Rng::with_seed(9);
        let mut draw = || {
            let mut cuts = Vec::from_iter((0..random.usize(..12)).map(|_| random.usize(..30)));
            cuts.sort_unstable();
            Vec::from_iter(cuts.chunks_exact(2).map(|ends| ends[0]..ends[1]).filter(|rows| !rows.is_empty()))
        };
        for _ in 0..2000 {
            let (rows, dropped) = (draw(), draw());
            let expected = rows.iter().cloned().flatten().filter(|row| dropped.iter().all(|gap| !gap.contains(row)));
            assert!(super::without(&rows, &dropped).into_iter().flatten().eq(expected), "{rows:?} {dropped:?}");
        }
    }
}
