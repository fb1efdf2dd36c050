//! Turns what an expression gives into what a result holds.

use std::borrow::Cow;
use std::marker::PhantomData;

use super::probe::{Arm0, Arm1, Arm2, Arm3, Arm4, Moved, moved};
use crate::memory::Tally;
use crate::scan::table::Rebuilt;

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
        Tally::Rows.add(list.len() * size_of::<T::Owned>());
        list.into_iter().map(|item| Tally::Rows.own(item)).collect()
    };
    Arm0[T: ?Sized + ToOwned] Cow<'_, T> => T::Owned, |value| tallied(value);
    Arm0[T: ?Sized + ToOwned] Option<Cow<'_, T>> => Option<T::Owned>, |value| value.map(tallied);
    Arm0[] &String => String, |text| Tally::Rows.own(text.as_str());
    Arm0[] &Option<String> => Option<String>, |text| text.as_deref().map(|text| Tally::Rows.own(text));
    Arm0[T] Rebuilt<T> => T, |row| row.0;
    Arm1[T: ?Sized] &T => T::Owned where T, |value| Tally::Rows.own::<T>(value);
    Arm1[] String => String, |text| (Tally::Rows.add(text.capacity()), text).1;
    Arm1[] Option<String> => Option<String>, |text| text.inspect(|text| Tally::Rows.add(text.capacity()));
    Arm3[T] T => T, |value| value;
}

#[inline(always)]
fn tallied<T: ToOwned + ?Sized>(value: Cow<'_, T>) -> T::Owned {
    Tally::Rows.add(size_of_val(&*value));
    value.into_owned()
}

/// The type of a field of the user's struct.
///
/// In `Struct { field: if false { target.witness() } else { .. } }` rustc learns it before it
/// checks the second branch. A value that has that type already, or whose type is open (`None`,
/// `0`, `x.into()`), is then left as it is.
pub struct Target<F>(PhantomData<fn() -> F>);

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
