//! What is inside a source's structs and lists, such as `t.driver?.car.seats`. A file reads it without the rest of them.

use std::marker::PhantomData;

use super::probe::{Arm1, Arm2, Moved};

/// The type of such a field, which rustc learns from the path to it.
pub struct LeafType<L: ?Sized>(PhantomData<fn(&L)>);

impl<L: ?Sized> Clone for LeafType<L> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<L: ?Sized> Copy for LeafType<L> {}

impl<L: ?Sized> LeafType<L> {
    pub const UNKNOWN: Self = Self(PhantomData);

    pub fn is(self, _: &L) {}
}

/// One in the path to it, after the field of the row.
#[derive(Clone, Copy)]
pub enum LeafStep<F = &'static str> {
    Field(F),
    /// Of a list, at the id in this slot.
    Item(usize),
    /// The length of a list.
    Count,
}

/// Where a kernel gets it from.
pub enum Leaf<C> {
    /// The reader gives the outermost field, and the kernel follows the path.
    InStruct,
    /// A `?` on the way has met `None`.
    Unknown,
    Cell(C),
}

/// Stands where a path without a `?` would be unknown.
#[cold]
pub fn always_known() -> ! {
    unreachable!("only a `?` makes a value unknown")
}

impl<F, L: ?Sized, P> Arm2<Moved<(F, LeafType<L>, P)>> {
    /// `P` is `Optional` if the path has a `?` before its last name, and `ends_known` if it has one after that.
    #[inline(always)]
    pub fn narrow(&self, _path: &[LeafStep], _ends_known: bool) -> F {
        self.get().take().0
    }
}

impl<R, L: ?Sized> Arm1<(&R, LeafType<L>)> {
    #[inline(always)]
    pub fn leaf<'l>(&self, _position: usize) -> Leaf<&'l L> {
        Leaf::InStruct
    }
}
