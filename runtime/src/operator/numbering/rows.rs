//! The numbered rows, which can be scanned in their order or in any other.

use std::ops::Range;

use crate::base::error::Result;
use crate::chunk::selection::gather;
use crate::chunk::{Chunk, Slot};
use crate::key::rows::KeyedRows;
use crate::run::context::Context;
use crate::vector::charged::ChargedVec;

pub struct NumberedRows {
    pub(super) len: usize,
    pub(super) number: Slot,
    /// The last is that of the classes.
    pub(super) columns: Vec<(Slot, Ids)>,
}

pub(super) enum Ids {
    /// From this one on, as those of a plain scan do.
    Counting(u32),
    Zero,
    Listed(ChargedVec<u32>),
}

impl Ids {
    /// Takes one column out of the pieces.
    pub fn take(pieces: &mut [KeyedRows<'_>], column: usize, context: &Context) -> Result<Self> {
        let rows = KeyedRows::count(pieces);
        let parts = Vec::from_iter(pieces.iter_mut().map(|piece| std::mem::take(&mut piece.rows.ids[column])));
        let follows = |pair: &[ChargedVec<u32>]| pair[0][pair[0].len() - 1].checked_add(1) == Some(pair[1][0]);
        // One row may be an outer join's missing one, whose id is no row of its table.
        if rows > 1
            && parts.windows(2).all(follows)
            && context.map(rows, parts.iter().collect(), &|ids| Ok(counts_up(ids)))?.into_iter().all(|counts| counts)
        {
            return Ok(Self::Counting(parts[0][0]));
        }
        ChargedVec::joined(parts.iter().map(|ids| &ids[..]), context).map(Self::Listed)
    }
}

/// Whether each id is one more than the last, without wrapping.
pub(crate) fn counts_up(ids: &[u32]) -> bool {
    let strays = ids.iter().zip(0..).fold(0, |strays, (id, row)| strays | id.wrapping_sub(row) ^ ids[0]);
    strays == 0 && ids.first() <= ids.last()
}

impl NumberedRows {
    /// By number. `None` if all rows are of one.
    pub(crate) fn classes(&self) -> Option<&[u32]> {
        if let Some((_, Ids::Listed(classes))) = self.columns.last() { Some(classes) } else { None }
    }

    pub(super) fn fill(&self, numbers: Range<usize>, chunk: &mut Chunk) {
        chunk.reset(numbers.len());
        for (column, &(slot, ref ids)) in self.columns.iter().enumerate() {
            match *ids {
                Ids::Counting(first) if column == 0 => {
                    chunk.set_range(slot, first as usize + numbers.start..first as usize + numbers.end);
                }
                Ids::Counting(first) => chunk.add_range(slot, first as usize + numbers.start),
                Ids::Zero => chunk.add_slot(slot).fill(0),
                Ids::Listed(ref ids) => chunk.add_slot(slot).copy_from_slice(&ids[numbers.clone()]),
            }
        }
        chunk.add_range(self.number, numbers.start);
    }

    /// Makes `chunk` the rows with these numbers, in the slots that are wanted and in that of the number.
    pub(crate) fn pick(&self, numbers: &[u32], is_wanted: impl Fn(Slot) -> bool, chunk: &mut Chunk) {
        chunk.reset(numbers.len());
        for (slot, ids) in self.columns.iter().filter(|(slot, _)| is_wanted(*slot)) {
            let out = chunk.add_slot(*slot);
            match ids {
                Ids::Counting(first) => out.iter_mut().zip(numbers).for_each(|(id, number)| *id = first + number),
                Ids::Zero => out.fill(0),
                Ids::Listed(ids) => gather(ids, numbers, out),
            }
        }
        chunk.add_slot(self.number).copy_from_slice(numbers);
    }
}
