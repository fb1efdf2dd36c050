//! A slice of the user's own rows, read in place.

use std::ops::Range;

use super::Unpruned;
use crate::chunk::{Buffer, Chunk, Slot};
use crate::driver::pipeline::{Resident, Scan};
use crate::table::codes::Codes;

/// See [`crate::scan`].
pub struct SliceRelation<'a, T> {
    pub(crate) rows: &'a [T],
    pub(crate) slot: Slot,
}

impl<'a, T: Sync> SliceRelation<'a, T> {
    #[inline]
    pub fn pruned(&self) -> Unpruned<'_> {
        Unpruned(Scan::Resident(self))
    }

    #[inline(always)]
    pub fn field<F: ?Sized, A: Fn(&T) -> &F + Copy>(&self, access: A) -> SliceField<'a, T, A> {
        SliceField { rows: self.rows, slot: self.slot, access }
    }

    #[inline]
    pub fn whole(&self) -> SliceField<'a, T, impl Fn(&T) -> &T + Copy + use<T>> {
        self.field(|row| row)
    }
}

impl<T: Sync> Resident for SliceRelation<'_, T> {
    fn rows(&self) -> usize {
        self.rows.len()
    }

    fn fill(&self, positions: Range<usize>, chunk: &mut Chunk) {
        chunk.set_range(self.slot, positions);
    }
}

pub struct SliceField<'a, T, A> {
    rows: &'a [T],
    slot: Slot,
    access: A,
}

impl<'a, T, A: Copy> SliceField<'a, T, A> {
    #[inline(always)]
    pub fn codes(&self, _of_integers: bool) -> Option<Codes<'a>> {
        None
    }

    #[inline(always)]
    pub fn read<'c>(&self, chunk: &'c Chunk, _: &mut Buffer) -> RowReader<'c, &'a [T], A> {
        RowReader { rows: self.rows, ids: chunk.ids(self.slot), access: self.access }
    }
}

/// One field of the rows of a chunk, where rows are structs.
pub struct RowReader<'c, R, A> {
    pub(crate) rows: R,
    pub(crate) ids: &'c [u32],
    pub(crate) access: A,
}

impl<R, A> RowReader<'_, R, A> {
    #[inline(always)]
    pub fn get<'r, T: 'r, F: ?Sized>(&'r self, position: usize) -> &'r F
    where
        R: std::ops::Deref<Target: std::ops::Index<usize, Output = T>>,
        A: Fn(&T) -> &F,
    {
        (self.access)(&self.rows[self.ids[position] as usize])
    }
}

/// The source of a query that has none: one row, with no columns.
pub fn one_row() -> Unpruned<'static> {
    struct OneRow;

    impl Resident for OneRow {
        fn rows(&self) -> usize {
            1
        }

        fn fill(&self, _: Range<usize>, chunk: &mut Chunk) {
            chunk.reset(1);
        }
    }

    Unpruned(Scan::Resident(&OneRow))
}
