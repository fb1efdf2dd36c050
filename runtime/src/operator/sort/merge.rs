//! Merges sorted runs. Splitters cut every run at the same keys, so the parts merge independently.

use std::ops::Range;

use crate::base::error::Result;
use crate::key::sort::entries::Entry;
use crate::memory::Charge;
use crate::run::context::Context;
use crate::run::tuning::Strategy;
use crate::vector::charged::ChargedVec;

/// Sorted entries, whose rows are among those of one worker.
pub(super) struct SortedRun<K> {
    pub worker: u32,
    pub entries: ChargedVec<Entry<K>>,
}

/// A run and an index in it.
pub(super) type RunPosition = (usize, usize);

/// A worker, and a row among those that it keeps.
pub(super) type WorkerRow = (u32, u32);

/// What a merge needs of runs whose keys it cannot see.
pub(super) trait SortedRuns: Sync {
    fn lengths(&self) -> Vec<usize>;

    /// Every `step`th entry of these ranges of the runs, in order.
    fn merge(&self, ranges: &[Range<usize>], step: usize) -> Vec<RunPosition>;

    /// The number of entries in `run` that come before `splitter`.
    fn rank(&self, run: usize, splitter: RunPosition) -> usize;

    /// The worker and row of each entry.
    fn rows(&self, cursors: &[RunPosition]) -> Vec<WorkerRow>;
}

impl<K: Ord + Sync> SortedRuns for Vec<SortedRun<K>> {
    fn lengths(&self) -> Vec<usize> {
        self.iter().map(|run| run.entries.len()).collect()
    }

    fn merge(&self, ranges: &[Range<usize>], step: usize) -> Vec<RunPosition> {
        let (mut heap, mut merged) = start(ranges, step);
        let before = |a: RunPosition, b: RunPosition| self[a.0].entries[a.1].compare(&self[b.0].entries[b.1]).is_lt();
        // One loop both builds the heap and drains it, since each copy of it costs build time.
        let mut unsettled = heap.len() / 2;
        loop {
            let mut parent = unsettled.saturating_sub(1);
            if unsettled > 0 {
                unsettled -= 1;
            } else {
                let Some(top) = heap.first_mut() else { return merged };
                merged.push(*top);
                top.1 += step;
                if top.1 >= ranges[top.0].end {
                    heap.swap_remove(0);
                }
            }
            while parent * 2 + 1 < heap.len() {
                let mut child = parent * 2 + 1;
                child += usize::from(child + 1 < heap.len() && before(heap[child + 1], heap[child]));
                if !before(heap[child], heap[parent]) {
                    break;
                }
                heap.swap(parent, child);
                parent = child;
            }
        }
    }

    fn rank(&self, run: usize, splitter: RunPosition) -> usize {
        self[run].entries.partition_point(|entry| entry.compare(&self[splitter.0].entries[splitter.1]).is_lt())
    }

    fn rows(&self, cursors: &[RunPosition]) -> Vec<WorkerRow> {
        cursors.iter().map(|&(run, index)| (self[run].worker, self[run].entries[index].row())).collect()
    }
}

/// The first cursors of a merge, and room for its output.
fn start(ranges: &[Range<usize>], step: usize) -> (Vec<RunPosition>, Vec<RunPosition>) {
    let heads = ranges.iter().enumerate().filter(|(_, range)| !range.is_empty()).map(|(run, range)| (run, range.start));
    (heads.collect(), Vec::with_capacity(ranges.iter().map(|range| range.len().div_ceil(step)).sum()))
}

/// Calls `each` with the worker and row of every entry, in consecutive parts, and gives what it makes of them.
pub(super) fn merge<T: Send + Sync>(
    runs: &dyn SortedRuns,
    each: &(dyn Fn(&[WorkerRow]) -> Result<T> + Sync),
    context: &Context,
) -> Result<Vec<T>> {
    const SAMPLES_PER_PART: usize = 16;
    let whole: Vec<_> = runs.lengths().into_iter().map(|len| 0..len).collect();
    let rows = whole.iter().map(Range::len).sum();
    let merge_part = |ranges: Vec<Range<usize>>| {
        let rows: usize = ranges.iter().map(Range::len).sum();
        let _buffers = Charge::of(rows * size_of::<(RunPosition, WorkerRow)>(), context.meter())?;
        each(&runs.rows(&runs.merge(&ranges, 1)))
    };
    let (is_parallel, most_rows) = (context.is_parallel(rows), context.tuning().morsel_rows);
    context.note(if is_parallel { Strategy::ParallelSort } else { Strategy::SerialSort });
    if !is_parallel && rows <= most_rows {
        return Ok(vec![merge_part(whole)?]);
    }
    let part_rows = if is_parallel { most_rows.min(rows / (context.team().threads() * 4)) } else { most_rows };
    let samples = runs.merge(&whole, (part_rows / SAMPLES_PER_PART).max(1));
    let (mut parts, mut rest) = (Vec::new(), whole);
    for &splitter in samples.iter().step_by(SAMPLES_PER_PART).skip(1) {
        context.check()?;
        let cut = |(run, rest): (usize, &mut Range<usize>)| {
            // An inconsistent `Ord` may rank a splitter before the last one.
            let end = runs.rank(run, splitter).max(rest.start);
            std::mem::replace(&mut rest.start, end)..end
        };
        parts.push(rest.iter_mut().enumerate().map(cut).collect());
    }
    parts.push(rest);
    context.map(rows, parts, &merge_part)
}
