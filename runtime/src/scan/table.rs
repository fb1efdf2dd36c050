//! A [`Table`], read column by column.

use std::ops::{Deref, Range};

use super::Unpruned;
use crate::chunk::{Buffer, Chunk, Slot};
use crate::driver::pipeline::{Resident, Scan};
use crate::table::codes::Codes;
use crate::table::column::Column;
use crate::{Record, Table};

/// See [`crate::scan`].
pub struct TableRelation<'a, T: Record> {
    columns: &'a T::Columns,
    extent: Extent,
}

struct Extent {
    rows: usize,
    slot: Slot,
}

impl<'a, T: Record> TableRelation<'a, T> {
    #[inline]
    pub(super) fn new(table: &'a Table<T>, slot: Slot) -> Self {
        Self { columns: &table.columns, extent: Extent { rows: table.len(), slot } }
    }

    #[inline]
    pub fn pruned(&self) -> Unpruned<'_> {
        Unpruned(Scan::Resident(&self.extent))
    }

    #[inline(always)]
    pub fn field<C>(&self, access: impl FnOnce(&T::Columns) -> &C) -> TableField<'a, C> {
        TableField { column: access(self.columns), slot: self.extent.slot }
    }

    #[inline]
    pub fn whole(&self) -> WholeRows<'a, T> {
        WholeRows { columns: self.columns, slot: self.extent.slot }
    }
}

impl Resident for Extent {
    fn rows(&self) -> usize {
        self.rows
    }

    fn fill(&self, positions: Range<usize>, chunk: &mut Chunk) {
        chunk.set_range(self.slot, positions);
    }
}

pub struct TableField<'a, C> {
    column: &'a C,
    slot: Slot,
}

impl<'a, C: Column> TableField<'a, C> {
    #[inline]
    pub fn codes(&self, of_integers: bool) -> Option<Codes<'a>> {
        self.column.codes(self.slot, of_integers)
    }

    #[inline(always)]
    pub fn read<'c>(&'c self, chunk: &'c Chunk, buffer: &'c mut Buffer) -> C::Reader<'c> {
        self.column.read(chunk, self.slot, buffer)
    }
}

pub struct WholeRows<'a, T: Record> {
    columns: &'a T::Columns,
    slot: Slot,
}

impl<'a, T: Record> WholeRows<'a, T> {
    #[inline]
    pub fn codes(&self, _of_integers: bool) -> Option<Codes<'a>> {
        None
    }

    #[inline]
    pub fn read<'c>(&'c self, chunk: &'c Chunk, _: &mut Buffer) -> WholeReader<'c, T> {
        WholeReader { columns: self.columns, ids: chunk.ids(self.slot) }
    }
}

pub struct WholeReader<'c, T: Record> {
    columns: &'c T::Columns,
    ids: &'c [u32],
}

impl<T: Record> WholeReader<'_, T> {
    #[inline]
    pub fn get(&self, position: usize) -> Rebuilt<T> {
        Rebuilt(T::rebuild(self.columns, self.ids[position] as usize))
    }
}

/// A row put together from its columns. It stands where a slice gives a reference to a row.
pub struct Rebuilt<T>(pub(crate) T);

impl<T> Deref for Rebuilt<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}
