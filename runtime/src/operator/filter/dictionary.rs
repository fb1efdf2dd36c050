//! Tests all the conditions on one column of a file together, and once for each entry of a batch's dictionary.

use super::{Condition, Tools};
use crate::base::error::Result;
use crate::chunk::{Chunk, Slot};
use crate::encoding::code_table::BatchTable;
use crate::encoding::codes::{BatchCodes, for_each_code};
use crate::run::tuning::Strategy;

/// Whether each code passes.
enum Verdicts {
    /// No page of rows need be read.
    Unanimous(bool),
    /// A shift is vectorized, where a lookup is not.
    Bits(u32),
    Table(Vec<bool>),
}

/// The column of a file that a condition reads, if that is all it reads.
#[derive(Clone, Copy)]
pub struct FileColumn<'a>(pub(super) &'a dyn BatchCodes, pub(super) Slot);

impl PartialEq for FileColumn<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::addr_eq(self.0, other.0)
    }
}

impl FileColumn<'_> {
    /// Sets the mask to whether each row passes all the conditions, and returns whether the batch allowed that.
    /// `owner` is an address that tells these conditions from others on the same column.
    pub(super) fn test<'c>(
        self,
        owner: usize,
        conditions: impl Iterator<Item = &'c dyn Condition>,
        chunk: &Chunk,
        tools: Tools<'_>,
        mask: &mut [bool],
    ) -> Result<bool> {
        let make = |entries, slot| Verdicts::new(entries, (slot, chunk.worker), conditions, tools);
        let Some(BatchTable { indexes, slot, table }) = BatchTable::of(self.0, self.1, owner, chunk, make)? else {
            return Ok(false);
        };
        match *table {
            Verdicts::Unanimous(passes) => mask.fill(passes),
            Verdicts::Bits(bits) => indexes.map(chunk, slot, mask, move |code| bits.wrapping_shr(code) & 1 == 1),
            Verdicts::Table(ref table) => indexes.look_up(chunk, slot, table, mask),
        }
        Ok(true)
    }
}

impl Verdicts {
    fn new<'c>(
        entries: usize,
        (slot, worker): (Slot, usize),
        conditions: impl Iterator<Item = &'c dyn Condition>,
        Tools { scratch, keys, context }: Tools<'_>,
    ) -> Result<Self> {
        context.note(Strategy::CodeTable);
        let (mut table, mut own) = (vec![true; entries], Vec::new());
        for condition in conditions {
            let mut rest = table.iter_mut();
            for_each_code(0..entries, slot, worker, |codes| {
                own.resize(codes.len(), false);
                condition.test(codes, Tools { scratch, keys, context }, &mut own)?;
                own.iter().zip(&mut rest).for_each(|(own, all)| *all &= own);
                Ok(())
            })?;
        }
        Ok(match table.iter().filter(|&&passes| passes).count() {
            passing if passing == 0 || passing == entries => Self::Unanimous(passing > 0),
            _ if entries <= 32 => Self::Bits(table.iter().rfold(0, |bits, &passes| bits << 1 | u32::from(passes))),
            _ => Self::Table(table),
        })
    }
}
