//! How an expression sees a cell.

use std::borrow::Cow;

use super::missing::Presence;
use super::probe::{Arm0, Arm1, Arm2, Arm3, Peeled};
use crate::value::word::Word;

// The view comes in a tuple: taking a field of a type that an earlier error left unknown silences what follows from it.
macro_rules! see {
    ($($arm:ident[$($generics:tt)*] $cell:ty => $view:ty, |$value:ident| $see:expr;)*) => {$(
        impl<$($generics)*> $arm<$cell> {
            #[inline(always)]
            pub fn see(&self) -> ($view,) {
                let $value = *self.get();
                ($see,)
            }
        }
    )*};
}

/// A value that is a view already.
#[derive(Clone, Copy)]
pub struct Seen<T>(pub(crate) T);

see! {
    Arm0[T: Copy] Seen<T> => T, |view| view.0;
    Arm0['a] &'a String => &'a str, |text| text;
    Arm0['a] &'a Option<String> => Option<&'a str>, |text| text.as_deref();
    Arm0['a, T] &'a Vec<T> => &'a [T], |list| list;
    Arm0['a, T] &'a Option<Vec<T>> => Option<&'a [T]>, |list| list.as_deref();
    Arm1[T: Copy] &T => T, |value| *value;
    Arm1[T: Copy] Option<&T> => Option<T>, |value| value.copied();
    Arm2['a, T] &'a Option<T> => Option<&'a T>, |value| value.as_ref();
    Arm3[T: Copy] T => T, |view| view;
}

/// The types that are keyed and sorted as a `str`, and owned as a `String`.
pub trait Text {
    fn text(&self) -> &str;
}

macro_rules! text {
    ($($text:ty),*) => {$(
        impl Text for $text {
            #[inline(always)]
            fn text(&self) -> &str {
                self
            }
        }
    )*};
}

text!(str, &str, String, &String, Cow<'_, str>);

macro_rules! as_stored {
    ($($arm:ident[$($bound:tt)*] => $view:ty, $is_plain:literal, $item:expr;)*) => {$(
        impl<'a, T: $($bound)*, P: Presence> $arm<Peeled<'a, T, P>> {
            /// The value as it is read back from a grouping's key or a union's column.
            #[inline(always)]
            pub fn as_stored(&self) -> P::Of<$view> {
                P::from_option(self.get().value.map($item))
            }

            /// Whether no expression can tell equal values apart, as one can if their type ignores letter case.
            #[inline(always)]
            pub fn is_plain(&self) -> bool {
                $is_plain
            }
        }
    )*};
}

as_stored! {
    Arm0[Word] => T, true, |value| *value;
    Arm1[Text + ?Sized] => &'a str, true, T::text;
    Arm2[Copy] => T, false, |value| *value;
    Arm3[?Sized] => &'a T, false, |value| value;
}
