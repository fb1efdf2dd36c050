//! Rows with the words of their keys, as a join's build or a sort keeps them until its finalize.

use super::words::range;
use crate::base::error::Result;
use crate::pipeline::row_ids::RowIds;
use crate::run::context::{Context, STRIDE};
use crate::vector::charged::ChargedVec;
use crate::vector::morsel_list::MorselList;

/// Consecutive rows of one morsel: at least one, and few enough to work through without a check.
pub(crate) struct KeyedRows<'a> {
    pub rows: RowIds<'a>,
    /// One column per word of the key.
    pub words: Vec<ChargedVec<i64>>,
    /// The least and greatest word of each column.
    pub ranges: Vec<(i64, i64)>,
}

impl<'a> KeyedRows<'a> {
    pub fn new(rows: RowIds<'a>, words: Vec<ChargedVec<i64>>) -> Self {
        Self { rows, ranges: words.iter().map(|words| range(words)).collect(), words }
    }

    /// Cuts a morsel into pieces. Long ones are copied to their exact size, so that the buffers serve the next.
    pub fn cut(
        morsel: usize,
        rows: RowIds<'a>,
        words: &mut [ChargedVec<i64>],
        pieces: &MorselList<Self>,
        context: &Context,
    ) -> Result<()> {
        if (1..=context.tuning().chunk_rows).contains(&rows.len)
            && words.iter().all(|words| words.capacity() <= rows.len * 2)
        {
            pieces.push(morsel, Self::new(rows, words.iter_mut().map(std::mem::take).collect()));
            return Ok(());
        }
        for start in (0..rows.len).step_by(STRIDE) {
            let (part, mut kept) = (start..rows.len.min(start + STRIDE), RowIds::new(rows.slots));
            kept.append(&rows, part.clone(), context)?;
            let words = words.iter().map(|words| ChargedVec::copy_of(&words[part.clone()], context));
            pieces.push(morsel, Self::new(kept, words.collect::<Result<_>>()?));
        }
        words.iter_mut().for_each(|words| words.clear());
        Ok(())
    }

    /// The least and greatest word of one column of them all.
    pub fn range(pieces: &[Self], column: usize) -> (i64, i64) {
        let ranges = pieces.iter().map(|piece| piece.ranges[column]);
        ranges.fold((i64::MAX, i64::MIN), |all, one| (all.0.min(one.0), all.1.max(one.1)))
    }

    pub fn count(pieces: &[Self]) -> usize {
        pieces.iter().map(|piece| piece.rows.len).sum()
    }
}
