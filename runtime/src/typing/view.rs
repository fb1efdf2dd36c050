//! How an expression sees a cell.

use std::borrow::Cow;

use super::probe::{Arm0, Arm1, Arm2, Arm3};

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

see! {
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
