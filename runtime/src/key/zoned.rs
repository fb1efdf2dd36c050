//! A key that is just a column of integers in a table, whose zones and stored words may spare its kernel.

use std::sync::OnceLock;

use super::words::Words;
use crate::chunk::{Chunk, Form, Kernel, Scratch};
use crate::encoding::codes::TableCodes;
use crate::encoding::integers::ZONE_ROWS;

/// A worker's buffers for running a key's kernel on the bounds of a zone or a batch.
#[derive(Default)]
pub struct ZoneProbe {
    pub(super) chunk: Chunk,
    words: Words,
}

impl ZoneProbe {
    /// The words of the two rows of its chunk.
    pub(super) fn bounds(&mut self, kernel: Kernel<'_, Words>, scratch: &mut Scratch) -> Option<(i64, i64)> {
        kernel(&self.chunk, scratch, &mut self.words).ok()?;
        let &[least, greatest] = self.words.words() else { return None };
        (self.words.marks().is_none() && !self.words.interned && least <= greatest).then_some((least, greatest))
    }
}

pub(super) struct ZonedColumn<'a> {
    pub codes: TableCodes<'a>,
    is_clustered: OnceLock<bool>,
    is_stored: OnceLock<bool>,
}

impl<'a> ZonedColumn<'a> {
    pub fn new(codes: TableCodes<'a>) -> Self {
        Self { codes, is_clustered: OnceLock::new(), is_stored: OnceLock::new() }
    }

    /// That of a chunk which comes straight from the table, if its bounds may tell much.
    pub fn zone(&self, chunk: &Chunk) -> Option<usize> {
        let TableCodes { column, slot } = self.codes;
        let Form::Consecutive(first) = chunk.form(slot) else { return None };
        let zone = first / ZONE_ROWS;
        let is_within = (first + chunk.len()).div_ceil(ZONE_ROWS) == zone + 1 && column.has_bounds(zone);
        (is_within && *self.is_clustered.get_or_init(|| column.is_clustered())).then_some(zone)
    }

    /// Whether the kernel's words are the stored ones. It converts to another type at most, which scales all words or
    /// refuses those of one sign, and so shows in the least or the greatest.
    pub fn is_stored(&self, kernel: Kernel<'_, Words>, scratch: &mut Scratch) -> bool {
        *self.is_stored.get_or_init(|| {
            let (TableCodes { column, slot }, mut probe) = (self.codes, ZoneProbe::default());
            let (least, greatest) = (
                column.zones.iter().position(|zone| zone.0 == column.min),
                column.zones.iter().position(|zone| zone.1 == column.max),
            );
            [least, greatest].into_iter().all(|zone| {
                zone.filter(|&zone| column.has_bounds(zone)).is_some_and(|zone| {
                    probe.chunk.set_bounds(slot, zone);
                    probe.bounds(kernel, scratch) == Some(column.zones[zone])
                })
            })
        })
    }
}
