//! Takes the cells of a memoized value across an exchange, so that it is still evaluated at most once per row.

use std::marker::PhantomData;

use super::carried::{AsCells, Carried, Item};
use super::encode::{Encode, EncodeAs};
use super::scan::ExchangeRows;
use crate::base::error::Result;
use crate::chunk::Chunk;
use crate::operator::memoize::cell::{Cell, CellReader, Lazy, Memoized};
use crate::operator::memoize::{Memoize, Refill};
use crate::pipeline::{Operator, Stage};
use crate::typing::missing::Required;
use crate::typing::probe::{Arm0, Arm2, Moved, moved};

/// A cell that holds its value as bytes.
pub struct Portable<'r, T, F, C>(Lazy<'r, T, F>, PhantomData<C>);

impl<'r, T, F: Fn() -> Result<T>, C: EncodeAs<T>> Portable<'r, T, F, C> {
    pub fn owned(&self) -> Result<T> {
        self.0.through(C::encode, C::decode)
    }

    pub fn borrowed(&self) -> Result<Memoized<'r, T>> {
        self.owned().map(Memoized::Fresh)
    }
}

impl<'r, T: Encode, F> Arm0<Moved<Lazy<'r, T, F>>> {
    #[inline(always)]
    pub fn portable(&self) -> Portable<'r, T, F, ()> {
        Portable(self.get().take(), PhantomData)
    }

    #[inline(always)]
    pub fn portable_if_exact(&self) -> Portable<'r, T, F, ()> {
        self.portable()
    }
}

/// serde may change a value, so this is only for one that cannot be made afresh.
#[cfg(feature = "serde")]
impl<'r, 'de, T: serde::Serialize + serde::Deserialize<'de>, F> crate::typing::probe::Arm1<Moved<Lazy<'r, T, F>>> {
    #[inline(always)]
    pub fn portable(&self) -> Portable<'r, T, F, super::encode::UnlessBorrowed> {
        Portable(self.get().take(), PhantomData)
    }
}

impl<'r, T, F> Arm2<Moved<Lazy<'r, T, F>>> {
    /// Any other value is made afresh behind the exchange.
    #[inline(always)]
    pub fn portable(&self) -> Arm0<Moved<Lazy<'r, T, F>>> {
        moved(self.get().take())
    }

    #[inline(always)]
    pub fn portable_if_exact(&self) -> Arm0<Moved<Lazy<'r, T, F>>> {
        self.portable()
    }
}

impl CellReader<'_> {
    #[inline]
    pub fn carried(&self, position: usize) -> Item<'_, AsCells, Required> {
        Item(Some(self.encoded(position)), PhantomData)
    }
}

/// Gives the rows of an exchange the cells that they had before it.
pub struct Refilled<'a>(&'a Memoize, Box<Refill<'a>>);

impl ExchangeRows<'_> {
    pub fn refill<'a>(&'a self, memoize: &'a Memoize, column: &Carried<AsCells, Required>) -> Refilled<'a> {
        let (rows, index): (&'a ExchangeRows<'a>, _) = (self, column.index);
        let refill = move |chunk: &Chunk, cells: &mut [Cell]| {
            let column = &rows.batch(chunk.worker).columns[index];
            for (cell, &id) in cells.iter_mut().zip(chunk.ids(rows.slot)) {
                if !column.span(id).is_empty() {
                    *cell = Cell::of_encoded(&column.bytes[column.span(id)]);
                }
            }
        };
        Refilled(memoize, Box::new(refill))
    }
}

impl Operator for Refilled<'_> {
    fn rejects_all(&self) -> bool {
        false
    }

    fn stage(&self) -> Box<dyn Stage + '_> {
        self.0.stage_with(Some(&*self.1))
    }
}
