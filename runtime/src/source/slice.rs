//! A slice or a `VecDeque` of the user's own rows, read in place.

use std::marker::PhantomData;
use std::ops::{Index, Range};

use super::Unpruned;
use super::lend::Lend;
use crate::base::simd::prefetch;
use crate::chunk::{Buffer, Chunk, Form, Slot};
use crate::encoding::codes::Codes;
use crate::pipeline::{Resident, Scan};
use crate::run::link::Portion;
use crate::typing::probe::{Arm0, Arm1};

/// See [`crate::source`].
pub struct SliceRelation<'a, T, C: ?Sized = [T]> {
    rows: &'a C,
    len: usize,
    slot: Slot,
    /// Whether each process of a cluster may have them in another order.
    is_unordered: bool,
    row: PhantomData<&'a T>,
}

impl<'a, T> SliceRelation<'a, T> {
    #[inline]
    pub(crate) fn new(rows: &'a [T], slot: Slot) -> Self {
        Self::of(rows, rows.len(), slot)
    }

    #[inline]
    pub(crate) fn unordered(self) -> Self {
        Self { is_unordered: true, ..self }
    }
}

impl<'a, T, C: ?Sized> SliceRelation<'a, T, C> {
    #[inline]
    pub(super) fn of(rows: &'a C, len: usize, slot: Slot) -> Self {
        Self { rows, len, slot, is_unordered: false, row: PhantomData }
    }
}

impl<'a, T: Sync, C: ?Sized + Sync> SliceRelation<'a, T, C> {
    #[inline]
    pub fn pruned(&self) -> Unpruned<'_> {
        Unpruned(Scan::Resident(self))
    }

    #[inline(always)]
    pub fn field<F: ?Sized, A: Fn(&T) -> &F + Copy>(&self, access: A) -> SliceField<'a, C, A> {
        SliceField { rows: self.rows, slot: self.slot, access }
    }

    #[inline]
    pub fn whole(&self) -> SliceField<'a, C, impl Fn(&T) -> &T + Copy + use<T, C>> {
        self.field(|row| row)
    }
}

impl<T: Sync, C: ?Sized + Sync> Resident for SliceRelation<'_, T, C> {
    fn rows(&self) -> usize {
        self.len
    }

    fn divided(&self, rows: usize, portion: Portion) -> Range<usize> {
        match portion.rank {
            _ if !self.is_unordered => portion.of(rows),
            0 => 0..rows,
            _ => 0..0,
        }
    }

    fn fill(&self, positions: Range<usize>, chunk: &mut Chunk) {
        chunk.set_range(self.slot, positions);
    }
}

pub struct SliceField<'a, C: ?Sized, A> {
    rows: &'a C,
    slot: Slot,
    access: A,
}

impl<'a, C: ?Sized, A: Copy> SliceField<'a, C, A> {
    #[inline(always)]
    pub fn codes(&self, _of_integers: bool) -> Option<Codes<'a>> {
        None
    }

    #[inline(always)]
    pub fn read<'c>(&self, chunk: &'c Chunk, _: &mut Buffer) -> RowReader<'c, &'a C, A> {
        RowReader::new(self.rows, chunk, self.slot, self.access)
    }
}

impl<'a, T: 'a, C: ?Sized + Index<usize, Output = T>, F: ?Sized + 'a, A: Fn(&T) -> &F> Lend<RowReader<'_, &'a C, A>>
    for SliceField<'a, C, A>
{
    type Cell = &'a F;

    #[inline(always)]
    fn lend(&self, reader: &RowReader<'_, &'a C, A>, _: &Chunk, position: usize) -> &'a F {
        (self.access)(&self.rows[reader.ids[position] as usize])
    }
}

impl<T, C: ?Sized + Index<usize, Output = T>, F: ?Sized, A: Fn(&T) -> &F> Arm0<&SliceField<'_, C, A>> {
    /// Whether the whole value lies in its struct, as a number does and a `String` does not.
    #[inline(always)]
    pub fn is_in_row(&self) -> bool {
        !std::mem::needs_drop::<F>()
    }
}

impl<F> Arm1<&F> {
    #[inline(always)]
    pub fn is_in_row(&self) -> bool {
        false
    }
}

/// One field of the rows of a chunk, where rows are structs.
pub struct RowReader<'c, R, A> {
    rows: R,
    ids: &'c [u32],
    access: A,
    is_consecutive: bool,
}

/// The processor's own prefetching stops at the end of each page, and a scan of structs then waits for memory.
const PREFETCH_BYTES: usize = 1 << 12;

impl<'c, R, A> RowReader<'c, R, A> {
    #[inline(always)]
    pub(crate) fn new(rows: R, chunk: &'c Chunk, slot: Slot, access: A) -> Self {
        Self { rows, ids: chunk.ids(slot), access, is_consecutive: matches!(chunk.form(slot), Form::Consecutive(_)) }
    }

    #[inline(always)]
    pub fn get<'r, T: 'r, F: ?Sized>(&'r self, position: usize) -> &'r F
    where
        R: std::ops::Deref<Target: Index<usize, Output = T>>,
        A: Fn(&T) -> &F,
    {
        let cell = (self.access)(&self.rows[self.ids[position] as usize]);
        if size_of::<T>() > size_of::<u64>() {
            let ahead = usize::from(self.is_consecutive) * PREFETCH_BYTES.next_multiple_of(size_of::<T>());
            prefetch(std::ptr::from_ref(cell).cast::<u8>().wrapping_add(ahead));
        }
        cell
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
