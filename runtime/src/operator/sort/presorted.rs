//! Finds out, without keeping their keys, that the rows of a window come in its order, as those of a log do.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::SortedRows;
use super::counting::seem_few;
use super::flat::WriteKeys;
use crate::base::buffers::sized;
use crate::base::error::Result;
use crate::chunk::{Chunk, Scratch};
use crate::key::sort::entries::Flat;
use crate::pipeline::Resident;
use crate::run::context::Context;
use crate::run::tuning::Strategy;

impl SortedRows<'_> {
    /// Does the whole sort, if the rows need only be dealt to a few partitions. A key has this many words.
    pub(super) fn deal_if_presorted<'k>(
        &self,
        width: usize,
        keys: &(dyn Fn() -> WriteKeys<'k> + Sync),
        context: &Context,
    ) -> Result<()> {
        let Some(window) = &self.window else { return Ok(()) };
        let (rows, tuning) = (window.rows.rows(), context.tuning());
        if rows <= tuning.morsel_rows || !window.rows.get().classes().is_some_and(|classes| seem_few(classes, context))
        {
            return Ok(());
        }
        // Whether rows tie would have to be noted.
        let worst = if window.has_peers { Ordering::Less } else { Ordering::Equal };
        let is_out_of_order = AtomicBool::new(false);
        let check = |positions: Range<usize>| {
            let (mut write, mut chunk, mut scratch, mut flat) =
                (keys(), Chunk::default(), Scratch::default(), Flat::default());
            for start in positions.step_by(tuning.chunk_rows).take_while(|_| !is_out_of_order.load(Relaxed)) {
                // Each chunk ends with the first row of the next.
                window.rows.fill(start..rows.min(start + tuning.chunk_rows + 1), &mut chunk);
                flat.rows = chunk.len();
                sized(&mut flat.words, chunk.len() * width);
                write(&chunk, &mut scratch, &mut flat)?;
                if !ascend(&flat.words[chunk.len()..chunk.len() * width], chunk.len(), worst) {
                    is_out_of_order.store(true, Relaxed);
                }
            }
            Ok(())
        };
        if width > 1 {
            check(0..1)?;
            let part = |part: usize| check(part * tuning.morsel_rows..rows.min((part + 1) * tuning.morsel_rows));
            let parts = if is_out_of_order.load(Relaxed) { 0 } else { rows.div_ceil(tuning.morsel_rows) };
            context.fan_out(rows, parts, &part)?;
        }
        if !is_out_of_order.into_inner() && self.deal(window, width == 1, context)? && width > 1 {
            context.note(Strategy::Presorted);
        }
        Ok(())
    }
}

/// Whether no row's order to the next is worse than that. The words are in columns of this many rows.
fn ascend(words: &[i64], rows: usize, worst: Ordering) -> bool {
    let (leading, key) = (&words[..rows], |row: usize| words[row..].iter().step_by(rows));
    let rises = leading.iter().zip(&leading[1..]).fold(true, |rises, (word, next)| rises & (word < next));
    rises || (1..rows).all(|row| leading[row - 1] < leading[row] || key(row - 1).cmp(key(row)) <= worst)
}
