//! Rows with the words of their keys, as a join's build or a sort keeps them until its finalize.

use super::words::range;
use crate::base::error::Result;
use crate::pipeline::row_ids::RowIds;
use crate::run::context::{Context, STRIDE};
use crate::vector::charged::ChargedVec;
use crate::vector::slab::{Run, Slab, Ticket};

/// Consecutive rows of one morsel: at least one, and few enough to work through without a check.
pub(crate) struct KeyedRows<'a> {
    pub rows: RowIds<'a>,
    /// One column per word of the key.
    pub words: Vec<Run<i64>>,
    /// The least and greatest word of each column.
    pub ranges: Vec<(i64, i64)>,
}

/// Cuts one worker's morsels into [`KeyedRows`].
#[derive(Default)]
pub(crate) struct Cutter<'a> {
    /// By column.
    slabs: Vec<Slab<i64>>,
    /// Each with its morsel. The words of a long one are in the slabs for now.
    pieces: Vec<(usize, KeyedRows<'a>, Vec<Ticket>)>,
}

impl<'a> Cutter<'a> {
    /// Long pieces are copied, so that the buffers serve the next morsel.
    pub fn cut(
        &mut self,
        morsel: usize,
        rows: RowIds<'a>,
        words: &mut [ChargedVec<i64>],
        context: &Context,
    ) -> Result<()> {
        if (1..=context.tuning().chunk_rows).contains(&rows.len)
            && words.iter().all(|words| words.capacity() <= rows.len * 2)
        {
            self.pieces.push((
                morsel,
                KeyedRows::new(rows, words.iter_mut().map(std::mem::take).collect()),
                Vec::new(),
            ));
            return Ok(());
        }
        self.slabs.resize_with(words.len(), Slab::default);
        for start in (0..rows.len).step_by(STRIDE) {
            let (part, mut kept) = (start..rows.len.min(start + STRIDE), RowIds::new(rows.slots));
            kept.append(&rows, part.clone(), context)?;
            let columns = words.iter().map(|words| &words[part.clone()]);
            let piece = KeyedRows { rows: kept, words: Vec::new(), ranges: columns.clone().map(range).collect() };
            let tickets = columns.zip(&mut self.slabs).map(|(words, slab)| slab.copy_in(words, context));
            self.pieces.push((morsel, piece, tickets.collect::<Result<_>>()?));
        }
        words.iter_mut().for_each(|words| words.clear());
        Ok(())
    }

    /// Each with its morsel, in the order in which they were cut.
    pub fn finish(self) -> impl Iterator<Item = (usize, KeyedRows<'a>)> {
        let sealed = Vec::from_iter(self.slabs.into_iter().map(Slab::seal));
        self.pieces.into_iter().map(move |(morsel, mut piece, tickets)| {
            piece.words.extend(tickets.iter().zip(&sealed).map(|(ticket, sealed)| sealed.run(ticket)));
            (morsel, piece)
        })
    }
}

impl<'a> KeyedRows<'a> {
    pub fn new(rows: RowIds<'a>, words: Vec<ChargedVec<i64>>) -> Self {
        let ranges = words.iter().map(|words| range(words)).collect();
        Self { rows, ranges, words: words.into_iter().map(Run::from).collect() }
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
