//! The first key of a top-N, if it is a clustered column of a table. Its zones can then be skipped by their bounds.

use crate::chunk::{Chunk, Form};
use crate::encoding::codes::{Codes, TableCodes};
use crate::encoding::integers::ZONE_ROWS;
use crate::pipeline::row_ids::RowIds;

#[derive(Clone, Copy)]
pub(super) struct Lead<'a> {
    column: TableCodes<'a>,
    is_descending: bool,
}

impl<'a> Lead<'a> {
    pub fn new(column: Option<Codes<'a>>, is_descending: bool) -> Option<Self> {
        let Some(Codes::Keys(column)) = column else { return None };
        // The bounds leave out missing values, which may come first.
        (!column.has_missing() && column.column.is_clustered()).then_some(Self { column, is_descending })
    }

    /// Whether all rows of the chunk come after this one of those that are kept.
    pub fn rules_out(self, chunk: &Chunk, kept: &RowIds<'_>, row: u32) -> bool {
        let TableCodes { column, slot } = self.column;
        let (Form::Consecutive(first), Some(ids)) =
            (chunk.form(slot), kept.slots.iter().position(|&kept| kept == slot))
        else {
            return false;
        };
        let Some(threshold) = column.get(kept.ids[ids][row as usize] as usize) else { return false };
        let is_behind = |&(min, max): &(i64, i64)| if self.is_descending { max < threshold } else { min > threshold };
        let zones = column.zones.get(first / ZONE_ROWS..(first + chunk.len()).div_ceil(ZONE_ROWS));
        zones.is_some_and(|zones| zones.iter().all(is_behind))
    }
}
