//! `select ref`: the cells that a result can borrow, since their source outlives the query.

use super::Scannable;
use crate::chunk::Chunk;
use crate::typing::own::Rebuilt;
use crate::typing::probe::{Arm0, Arm1, Arm2, Arm3, Moved};
use crate::typing::view::Seen;

/// A field whose cells outlive their reader `R`.
pub trait Lend<R> {
    type Cell;

    fn lend(&self, reader: &R, chunk: &Chunk, position: usize) -> Self::Cell;
}

/// Says that a source holds its rows, which therefore end with the query.
pub struct Owner;

/// Says that it does not.
pub struct Borrower;

/// A cell that lasts.
pub struct Lasting<C>(C);

/// Stands for a cell that does not.
pub struct Brief;

impl<S: ?Sized> Arm0<&&S> {
    #[inline(always)]
    pub fn holder(&self) -> Borrower {
        Borrower
    }
}

impl<S: Scannable> Arm1<&S> {
    #[inline(always)]
    pub fn holder(&self) -> Owner {
        Owner
    }
}

impl<S> Arm2<&S> {
    #[inline(always)]
    pub fn holder(&self) -> Borrower {
        Borrower
    }
}

impl<F: Lend<R>, R> Arm0<(&Borrower, &F, &R)> {
    #[inline(always)]
    pub fn lend(&self, chunk: &Chunk, position: usize) -> Lasting<F::Cell> {
        Lasting(self.get().1.lend(self.get().2, chunk, position))
    }
}

impl<H, F, R> Arm1<(&H, &F, &R)> {
    #[inline(always)]
    pub fn lend(&self, _: &Chunk, _: usize) -> Brief {
        Brief
    }
}

impl<C, B> Arm0<Moved<(Lasting<C>, B)>> {
    /// Of a cell that may last and the same cell as its reader gives it, the one that a result can hold.
    #[inline(always)]
    pub fn lasting(&self) -> C {
        self.get().take().0.0
    }

    /// The same for a whole row, which is always borrowed.
    #[inline(always)]
    pub fn lasting_row(&self) -> C {
        self.lasting()
    }
}

impl<T: Copy> Arm1<Moved<(Brief, &T)>> {
    #[inline(always)]
    pub fn lasting(&self) -> Seen<T> {
        Seen(*self.get().take().1)
    }

    #[inline(always)]
    pub fn lasting_row(&self) -> T {
        self.lasting().0
    }
}

// The arm between these refuses what only a reader can lend.
impl<T: Copy> Arm3<Moved<(Brief, T)>> {
    #[inline(always)]
    pub fn lasting(&self) -> Seen<T> {
        Seen(self.get().take().1)
    }
}

/// What a reader gives for a cell that only it can lend.
pub trait BriefCell {
    type Value: ?Sized;
}

impl<T: ?Sized> BriefCell for &T {
    type Value = T;
}

impl<T: ?Sized> BriefCell for Option<&T> {
    type Value = T;
}

impl<T> BriefCell for Rebuilt<T> {
    type Value = T;
}
