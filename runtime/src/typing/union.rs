//! The columns of a set operation, which are `Option`s if any of its inputs has one.

use std::marker::PhantomData;

use super::missing::{Optional, Presence, Required};
use super::own::Target;
use super::probe::{Arm0, Arm1, Moved};

/// That of each input, as nested pairs of `Target`s.
pub trait Presences: Copy {
    type Any: Presence;
}

impl Presences for () {
    type Any = Required;
}

impl<P: Presence, Rest: Presences> Presences for (Target<P>, Rest) {
    type Any = P::Or<Rest::Any>;
}

impl<T> Arm0<Moved<Option<T>>> {
    /// Tells rustc whether this input's value is an `Option`.
    #[inline(always)]
    pub fn offered(&self, _: Target<Optional>) -> Option<T> {
        self.get().take()
    }
}

impl<T> Arm1<Moved<T>> {
    #[inline(always)]
    pub fn offered(&self, _: Target<Required>) -> Option<T> {
        Some(self.get().take())
    }
}

#[inline(always)]
pub fn united<P: Presences, T>(_: P, value: Option<T>) -> <P::Any as Presence>::Of<T> {
    P::Any::from_option(value)
}

/// Stands for a column that nothing reads. It keeps the type, so that a mistake is still a build error.
pub struct Unread<T>(PhantomData<fn() -> T>);

impl<T> Unread<T> {
    pub const NONE: Self = Self(PhantomData);

    pub fn of(_: T) -> Self {
        Self::NONE
    }

    pub fn witness(&self) -> &T {
        unreachable!("a witness is only type-checked")
    }
}
