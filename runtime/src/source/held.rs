//! The fields of rows that arrive in batches: references to the rows of a collection, or values that stand for rows.

use std::borrow::Borrow;
use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

use super::lend::Lend;
use super::transient::TransientRows;
use crate::chunk::{Buffer, Chunk, Slot};
use crate::encoding::codes::Codes;
use crate::typing::own::Rebuilt;
use crate::typing::probe::{Arm0, Arm1};

/// Stands for a worker, whose batch is the rows that were listed ahead of the scan, if any.
pub(super) const AHEAD: usize = usize::MAX;

pub struct HeldRows<H> {
    pub(crate) rows: TransientRows<H>,
    pub(super) ahead: OnceLock<Arc<Vec<H>>>,
}

impl<H> HeldRows<H> {
    pub(crate) fn new(slot: Slot) -> Self {
        Self { rows: TransientRows::new(slot), ahead: OnceLock::new() }
    }

    fn read<'c>(&self, chunk: &'c Chunk) -> Held<'c, H> {
        let rows = match chunk.worker {
            AHEAD => self.ahead.get().cloned().unwrap_or_default(),
            worker => self.rows.of(worker),
        };
        Held { rows, ids: chunk.ids(self.rows.slot) }
    }

    pub(crate) fn field<T: ?Sized, A>(&self, access: A) -> HeldField<'_, H, T, A> {
        HeldField { rows: self, access, row: PhantomData }
    }

    pub(crate) fn lent<const PART: usize, A, I>(&self, access: A, index: I) -> LentField<'_, H, PART, A, I> {
        LentField { rows: self, access, index }
    }
}

/// Picks a field of a `T`. A closure does, and so does [`Itself`], whose type has a name.
pub trait Access<T: ?Sized>: Copy {
    type Field: ?Sized;

    fn of(self, row: &T) -> &Self::Field;
}

impl<T: ?Sized, F: ?Sized, A: Fn(&T) -> &F + Copy> Access<T> for A {
    type Field = F;

    #[inline(always)]
    fn of(self, row: &T) -> &F {
        self(row)
    }
}

#[derive(Clone, Copy)]
pub struct Itself;

impl<T: ?Sized> Access<T> for Itself {
    type Field = T;

    #[inline(always)]
    fn of(self, row: &T) -> &T {
        row
    }
}

/// Those of a chunk.
pub struct Held<'c, H> {
    rows: Arc<Vec<H>>,
    ids: &'c [u32],
}

impl<H> Held<'_, H> {
    #[inline(always)]
    fn get(&self, position: usize) -> &H {
        &self.rows[self.ids[position] as usize]
    }
}

/// A field of the `T` that each row is or points to.
pub struct HeldField<'r, H, T: ?Sized, A> {
    rows: &'r HeldRows<H>,
    access: A,
    row: PhantomData<fn(&T)>,
}

impl<'r, H, T: ?Sized, A: Copy> HeldField<'r, H, T, A> {
    #[inline(always)]
    pub fn codes(&self, _of_integers: bool) -> Option<Codes<'r>> {
        None
    }

    #[inline(always)]
    pub fn read<'c>(&self, chunk: &'c Chunk, _: &mut Buffer) -> HeldReader<'c, H, T, A> {
        HeldReader { rows: self.rows.read(chunk), access: self.access, row: PhantomData }
    }
}

pub struct HeldReader<'c, H, T: ?Sized, A> {
    rows: Held<'c, H>,
    access: A,
    row: PhantomData<fn(&T)>,
}

impl<H: Borrow<T>, T: ?Sized, A: Access<T>> HeldReader<'_, H, T, A> {
    #[inline(always)]
    pub fn get(&self, position: usize) -> &A::Field {
        self.access.of(self.rows.get(position).borrow())
    }
}

/// A field of what each row, or that part of a pair, refers to. `I` is its index, or `()`.
pub struct LentField<'r, H, const PART: usize, A, I> {
    rows: &'r HeldRows<H>,
    access: A,
    pub(super) index: I,
}

impl<'r, H, const PART: usize, A: Copy, I> LentField<'r, H, PART, A, I> {
    #[inline(always)]
    pub fn codes(&self, _of_integers: bool) -> Option<Codes<'r>> {
        None
    }

    #[inline(always)]
    pub fn read<'c>(&self, chunk: &'c Chunk, _: &mut Buffer) -> LentReader<'c, H, PART, A> {
        LentReader { rows: self.rows.read(chunk), access: self.access }
    }
}

pub struct LentReader<'c, H, const PART: usize, A> {
    rows: Held<'c, H>,
    access: A,
}

macro_rules! lend {
    ($($part:literal of [$($generic:ident),*] $held:ty => $type:ident, |$row:ident| $pick:expr;)*) => {$(
        impl<'a, $($generic: ?Sized,)* A: Access<$type>> LentReader<'_, $held, $part, A> {
            #[inline(always)]
            pub fn get(&self, position: usize) -> &'a A::Field {
                let $row = *self.rows.get(position);
                self.access.of($pick)
            }
        }

        impl<'a, $($generic: ?Sized,)* A: Access<$type, Field: 'a>, I> Lend<LentReader<'_, $held, $part, A>>
            for LentField<'_, $held, $part, A, I>
        {
            type Cell = &'a A::Field;

            #[inline(always)]
            fn lend(&self, reader: &LentReader<'_, $held, $part, A>, _: &Chunk, position: usize) -> Self::Cell {
                reader.get(position)
            }
        }
    )*};
}

lend! {
    0 of [T] &'a T => T, |item| item;
    0 of [K, V] (&'a K, &'a V) => K, |pair| pair.0;
    1 of [K, V] (&'a K, &'a V) => V, |pair| pair.1;
}

/// The whole rows of a map.
pub struct WholePairs<R>(pub(super) R);

impl<'r, H> WholePairs<&'r HeldRows<H>> {
    pub fn codes(&self, _of_integers: bool) -> Option<Codes<'r>> {
        None
    }

    pub fn read<'c>(&self, chunk: &'c Chunk, _: &mut Buffer) -> PairReader<'c, H> {
        PairReader(self.0.read(chunk))
    }
}

pub struct PairReader<'c, H>(Held<'c, H>);

impl<K: ToOwned + ?Sized, V: ToOwned + ?Sized> PairReader<'_, (&K, &V)> {
    pub fn get(&self, position: usize) -> Rebuilt<(K::Owned, V::Owned)> {
        let &(key, value) = self.0.get(position);
        Rebuilt((key.to_owned(), value.to_owned()))
    }
}

// For an editor, which must know the type of a pair even if it cannot be cloned.
impl<'c, H> Arm0<PairReader<'c, H>> {
    pub fn uncloned(&self) -> &Held<'c, H> {
        &self.get().0
    }
}

impl<R> Arm1<R> {
    pub fn uncloned(&self) -> &R {
        self.get()
    }
}

impl<'a, K: ?Sized, V: ?Sized> Lend<PairReader<'_, (&'a K, &'a V)>> for WholePairs<&HeldRows<(&'a K, &'a V)>> {
    type Cell = (&'a K, &'a V);

    fn lend(&self, reader: &PairReader<'_, Self::Cell>, _: &Chunk, position: usize) -> Self::Cell {
        *reader.0.get(position)
    }
}
