//! Turns what an expression gives into what a result holds.

use std::borrow::Cow;
use std::marker::PhantomData;

use super::probe::{Arm0, Arm1, Arm2, Arm3, Arm4, Moved, moved};
use crate::memory::heap::{Heap, ListHeap, Measure, measured};
use crate::memory::{Tally, block_bytes};

macro_rules! own {
    ($($arm:ident[$($generics:tt)*] $view:ty => $owned:ty $(where $cloned:ident)?, |$value:ident| $own:expr;)*) => {$(
        impl<$($generics)*> $arm<Moved<$view>> {
            #[inline(always)]
            pub fn own(&self) -> $owned $(where $cloned: ToOwned)? {
                let $value = self.get().take();
                $own
            }
        }

        own!(@fit $arm[$($generics)*] $view => $owned $(where $cloned)?);
    )*};
    (@fit Arm0 $($rest:tt)*) => { own!(@fit_in Arm1 $($rest)*); };
    (@fit Arm1 $($rest:tt)*) => { own!(@fit_in Arm2 $($rest)*); };
    (@fit Arm2 $($rest:tt)*) => { own!(@fit_in Arm3 $($rest)*); };
    (@fit Arm3 $($rest:tt)*) => { own!(@fit_in Arm4 $($rest)*); };
    (@fit_in $arm:ident[$($generics:tt)*] $view:ty => $owned:ty $(where $cloned:ident)?) => {
        impl<F, $($generics)*> $arm<Moved<($view, Target<F>)>> {
            #[inline(always)]
            pub fn fit(&self) -> $owned $(where $cloned: ToOwned)? {
                moved(self.get().take().0).own()
            }
        }
    };
}

own! {
    Arm0[T: ?Sized] &&T => T::Owned where T, |value| Tally::Rows.own::<T>(value);
    Arm0[T: ?Sized] Option<&T> => Option<T::Owned> where T, |value| value.map(|value| Tally::Rows.own(value));
    Arm0[T: ?Sized] Vec<&T> => Vec<T::Owned> where T, |list| {
        Tally::Rows.add(block_bytes(list.len() * size_of::<T::Owned>()));
        list.into_iter().map(|item| Tally::Rows.own(item)).collect()
    };
    Arm0[T: ?Sized + ToOwned] Cow<'_, T> => T::Owned, |value| tallied(value);
    Arm0[T: ?Sized + ToOwned] Option<Cow<'_, T>> => Option<T::Owned>, |value| value.map(tallied);
    Arm0[] &String => String, |text| Tally::Rows.own(text.as_str());
    Arm0[] &Option<String> => Option<String>, |text| text.as_deref().map(|text| Tally::Rows.own(text));
    Arm0[T] Rebuilt<T> => T, |row| row.0;
    Arm0[T: Heap + Clone] &[T] => Vec<T>, |list| counted(list.to_vec());
    Arm1[T: ?Sized] &T => T::Owned where T, |value| Tally::Rows.own::<T>(value);
    Arm1[] String => String, |text| counted(text);
    Arm1[T: Heap] Option<T> => Option<T>, |value| counted(value);
    Arm1[T: Heap] Vec<T> => Vec<T>, |list| counted(list);
    Arm2[T] Vec<T> => Vec<T>, |list| (Tally::Rows.add(ListHeap::of(&list)), list).1;
    Arm3[T] T => T, |value| value;
}

#[inline(always)]
fn counted<T: Heap>(value: T) -> T {
    Tally::Rows.add(value.heap());
    value
}

#[inline(always)]
fn tallied<T: ToOwned + ?Sized>(value: Cow<'_, T>) -> T::Owned {
    Tally::Rows.add(block_bytes(size_of_val(&*value)));
    value.into_owned()
}

macro_rules! heap {
    ($arm:ident[$($generics:tt)*] $type:ty, $measure:ty) => {
        impl<$($generics)*> $arm<&$type> {
            /// The bytes that the value owns.
            #[inline(always)]
            pub fn heap_bytes(&self) -> usize {
                <$measure>::of(*self.get())
            }
        }
    };
}

measured!(heap: Arm0, Arm1, Arm2);

macro_rules! detach {
    ($($arm:ident[$($generics:tt)*] $view:ty => $owned:ty, |$value:ident| $detach:expr;)*) => {$(
        impl<$($generics)*> $arm<Moved<$view>> {
            /// A value that is keyed, sorted and owned as this one is, and borrows no temporary.
            #[inline(always)]
            pub fn detach(&self) -> $owned {
                let $value = self.get().take();
                $detach
            }
        }
    )*};
}

detach! {
    Arm0[T: ToOwned + ?Sized] &&T => T::Owned, |value| T::to_owned(value);
    Arm0[T: ToOwned + ?Sized] Option<&T> => Option<T::Owned>, |value| value.map(T::to_owned);
    Arm0[T: ToOwned + ?Sized] Vec<&T> => Vec<T::Owned>, |list| list.into_iter().map(T::to_owned).collect();
    Arm0[T: ToOwned + ?Sized] Cow<'_, T> => T::Owned, |value| value.into_owned();
    Arm0[T: ToOwned + ?Sized] Option<Cow<'_, T>> => Option<T::Owned>, |value| value.map(Cow::into_owned);
    Arm1[T: ToOwned + ?Sized] &T => T::Owned, |value| T::to_owned(value);
    Arm2[T] T => T, |value| value;
}

/// The type of a field of the user's struct.
///
/// In `Struct { field: if false { target.witness() } else { .. } }` rustc learns it before it
/// checks the second branch. A value that has that type already, or whose type is open (`None`,
/// `0`, `x.into()`), is then left as it is.
pub struct Target<F>(PhantomData<fn() -> F>);

impl<F> Clone for Target<F> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<F> Copy for Target<F> {}

impl<F> Target<F> {
    pub const UNKNOWN: Self = Self(PhantomData);

    /// Lets rustc learn the type from a pattern.
    pub fn is(&self, _: &F) {}

    pub fn witness(self) -> F {
        unreachable!("a witness is only type-checked")
    }
}

#[inline(always)]
pub fn fitted<T, F>(value: T, target: Target<F>) -> Arm0<Moved<(T, Target<F>)>> {
    moved((value, target))
}

impl<T> Arm0<Moved<(T, Target<T>)>> {
    #[inline(always)]
    pub fn fit(&self) -> T {
        self.get().take().0
    }
}

/// A row put together from its columns. It stands where a slice gives a reference to a row.
pub struct Rebuilt<T>(pub(crate) T);

impl<T> std::ops::Deref for Rebuilt<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}
