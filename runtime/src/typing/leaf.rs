//! A field inside a source's struct, such as `t.driver?.car.seats`. A file reads it without the struct around it.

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

/// Where a kernel gets it from.
pub enum Leaf<C> {
    /// The reader gives the outermost struct, and the kernel follows the path.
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
    pub fn narrow(&self, _names: &[&str], _ends_known: bool) -> F {
        self.get().take().0
    }
}

impl<R, L: ?Sized> Arm1<(&R, LeafType<L>)> {
    #[inline(always)]
    pub fn leaf<'l>(&self, _position: usize) -> Leaf<&'l L> {
        Leaf::InStruct
    }
}
