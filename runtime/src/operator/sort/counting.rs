//! Sorts the rows of a window that has few partitions, if they come in its order: each is only dealt to its own.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::boundary::Boundary;
use super::{SortedRows, WindowSort};
use crate::base::error::Result;
use crate::base::locks::lock;
use crate::pipeline::row_ids::RowIds;
use crate::run::context::Context;
use crate::run::tuning::Strategy;
use crate::vector::charged::ChargedVec;

/// Each task has a count for each class, and a line of the cache for where it writes next.
const ROWS_PER_CLASS: usize = 16;

fn most_classes(context: &Context) -> usize {
    (context.tuning().morsel_rows / ROWS_PER_CLASS).max(4)
}

/// The rows that begin a class, among those from `start` on. It stops once they are too many.
fn firsts_of((classes, start): (&[u32], u32), context: &Context) -> Vec<u32> {
    let firsts = classes.iter().zip(start..).filter(|(class, row)| *class == row);
    firsts.map(|(_, row)| row).take(most_classes(context) + 1).collect()
}

/// By the first morsel.
pub(super) fn seem_few(classes: &[u32], context: &Context) -> bool {
    firsts_of((&classes[..classes.len().min(context.tuning().morsel_rows)], 0), context).len() <= most_classes(context)
}

impl SortedRows<'_> {
    /// Returns whether the classes were few enough. `are_peers` is whether all rows of one tie, and else none do.
    pub(super) fn deal(&self, window: &WindowSort<'_>, are_peers: bool, context: &Context) -> Result<bool> {
        let numbered = window.rows.get();
        let Some(classes) = numbered.classes().filter(|classes| seem_few(classes, context)) else {
            return Ok(false);
        };
        let (rows, part_rows) = (classes.len(), context.tuning().morsel_rows);
        let parts = || classes.chunks(part_rows).zip((0..).step_by(part_rows));
        let firsts = context.map(rows, parts().collect(), &|part| Ok(firsts_of(part, context)))?.concat();
        if firsts.len() > most_classes(context) {
            return Ok(false);
        }
        context.note(Strategy::CountingSort);
        // Only the pages with a first row are ever touched.
        let mut ranks = ChargedVec::filled(0_u32, firsts[firsts.len() - 1] as usize + 1, context)?;
        firsts.iter().zip(0..).for_each(|(&first, rank)| ranks[first as usize] = rank);
        let ranks = &ranks[..];
        let mut next = context.map(rows, parts().collect(), &|(classes, _)| {
            let mut counts = ChargedVec::filled(0_u32, firsts.len(), context)?;
            classes.iter().for_each(|&class| counts[ranks[class as usize] as usize] += 1);
            Ok(counts)
        })?;
        let within = if are_peers { Boundary::Nothing } else { Boundary::Peers };
        let (mut boundaries, mut before) = (ChargedVec::from_fn_in_parallel(rows, context, |_| within)?, 0);
        for rank in 0..firsts.len() {
            context.check()?;
            boundaries[before as usize] = Boundary::Partition;
            next.iter_mut().for_each(|counts| before += std::mem::replace(&mut counts[rank], before));
        }

        let numbers = ChargedVec::filled(0, rows, context)?.map(AtomicU32::new);
        let mut positions = ChargedVec::filled(0, rows, context)?;
        let tasks = parts().zip(next).zip(positions.chunks_mut(part_rows)).collect();
        context.map(rows, tasks, &|(((classes, start), mut next), positions): (
            (_, ChargedVec<u32>),
            &mut [u32],
        )| {
            let (next, numbers) = (&mut next[..], &numbers[..]);
            let classes: &[u32] = classes;
            for (position, &class) in positions.iter_mut().zip(classes) {
                let next = &mut next[ranks[class as usize] as usize];
                *position = std::mem::replace(next, *next + 1);
            }
            positions.iter().zip(start..).for_each(|(&position, row)| numbers[position as usize].store(row, Relaxed));
            Ok(())
        })?;
        let mut sorted = RowIds::new(self.slots);
        (sorted.len, sorted.ids[0]) = (rows, numbers.map(AtomicU32::into_inner));
        self.result.set(sorted);
        let _ = window.boundaries.set(boundaries);
        *lock(&window.positions) = Some(positions);
        Ok(true)
    }
}
