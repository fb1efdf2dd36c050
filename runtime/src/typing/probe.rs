//! A `match` on types, in stable Rust.
//!
//! `probe(x)` is an [`Arm0`], which derefs to an [`Arm1`], and so on. A method call takes the first
//! arm whose `impl` applies to the type of `x`. The arms that turn a mistake into one error in the query's words are
//! in [`crate::rules::refusals`].

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Deref;

use super::missing::{Optional, Required};

macro_rules! arms {
    ($($arm:ident -> $next:ident),*) => {$(
        pub struct $arm<X>($next<X>);

        impl<X> $arm<X> {
            #[inline(always)]
            pub(crate) fn get(&self) -> &X {
                self.0.get()
            }
        }

        impl<X> Deref for $arm<X> {
            type Target = $next<X>;

            #[inline(always)]
            fn deref(&self) -> &$next<X> {
                &self.0
            }
        }
    )*};
}

arms!(Arm0 -> Arm1, Arm1 -> Arm2, Arm2 -> Arm3, Arm3 -> Arm4);

pub struct Arm4<X>(X);

impl<X> Arm4<X> {
    #[inline(always)]
    pub(crate) fn get(&self) -> &X {
        &self.0
    }
}

#[inline(always)]
pub fn probe<X>(subject: X) -> Arm0<X> {
    Arm0(Arm1(Arm2(Arm3(Arm4(subject)))))
}

/// A value that an arm can take, though it is reached through `Deref`.
pub struct Moved<T>(Cell<Option<T>>);

impl<T> Moved<T> {
    #[inline(always)]
    pub(crate) fn take(&self) -> T {
        self.0.take().expect("a probe has one method called")
    }
}

/// A probe whose method consumes the value.
#[inline(always)]
pub fn moved<T>(value: T) -> Arm0<Moved<T>> {
    probe(Moved(Cell::new(Some(value))))
}

/// A value without the `Option` and the reference around it. `P` says if there was an `Option`.
pub struct Peeled<'a, T: ?Sized, P> {
    pub(crate) value: Option<&'a T>,
    presence: PhantomData<P>,
}

impl<T: ?Sized, P> Clone for Peeled<'_, T, P> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized, P> Copy for Peeled<'_, T, P> {}

#[inline(always)]
pub(crate) fn peeled<T: ?Sized, P>(value: Option<&T>) -> Arm0<Peeled<'_, T, P>> {
    probe(Peeled { value, presence: PhantomData })
}

macro_rules! peel {
    ($($arm:ident[$($bound:tt)*] $type:ty => $presence:ty, |$value:ident| $peel:expr;)*) => {$(
        impl<'a, T: $($bound)*> $arm<&'a $type> {
            #[inline(always)]
            pub fn peel(&self) -> Arm0<Peeled<'a, T, $presence>> {
                let $value = *self.get();
                peeled($peel)
            }
        }
    )*};
}

peel! {
    Arm0[?Sized] Option<&T> => Optional, |value| *value;
    Arm0[] &Option<T> => Optional, |value| value.as_ref();
    Arm1[] Option<T> => Optional, |value| value.as_ref();
    Arm1[?Sized] &T => Required, |value| Some(*value);
    Arm2[?Sized] T => Required, |value| Some(value);
}

impl<'a, T: ?Sized, P> Arm0<Peeled<'a, T, P>> {
    /// For the input of an aggregate that may get no rows, whose result is therefore an `Option`.
    #[inline(always)]
    pub fn optional(&self) -> Arm0<Peeled<'a, T, Optional>> {
        peeled(self.get().value)
    }

    #[inline(always)]
    pub fn is_present(&self) -> bool {
        self.get().value.is_some()
    }

    /// For a method of two values.
    #[inline(always)]
    pub fn with<U: ?Sized, Q>(&self, other: Arm0<Peeled<'a, U, Q>>) -> Arm0<(Option<&'a T>, Option<&'a U>)> {
        probe((self.get().value, other.get().value))
    }
}
