//! Lets all of `std`'s kinds of text meet in comparisons and joins, while each keeps its type.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::rc::Rc;
use std::sync::Arc;

use super::probe::{Arm0, Arm1, Moved, Peeled, peeled};

/// It compares, hashes and sorts as its `str`.
pub trait AsText {
    fn as_text(&self) -> &str;
}

/// Text that an expression sees as a reference to its own type, and not as `&str`.
pub trait BoxedText: AsText {}

/// Stands beside such a column in a comparison.
pub struct AnyText<'a>(pub(super) &'a str);

macro_rules! texts {
    ($($text:ty),*) => {$(
        impl AsText for $text {
            #[inline(always)]
            fn as_text(&self) -> &str {
                self
            }
        }
    )*};
}

texts!(str, String, Arc<str>, Rc<str>, Box<str>, Cow<'_, str>);

impl<T: AsText + ?Sized> AsText for &T {
    #[inline(always)]
    fn as_text(&self) -> &str {
        T::as_text(self)
    }
}

macro_rules! boxed {
    ($($text:ty),*) => {$(
        impl BoxedText for $text {}

        impl PartialEq<AnyText<'_>> for &$text {
            #[inline(always)]
            fn eq(&self, other: &AnyText<'_>) -> bool {
                self.as_text() == other.0
            }
        }

        impl PartialOrd<AnyText<'_>> for &$text {
            #[inline(always)]
            fn partial_cmp(&self, other: &AnyText<'_>) -> Option<Ordering> {
                Some(self.as_text().cmp(other.0))
            }
        }
    )*};
}

boxed!(Arc<str>, Rc<str>, Box<str>, Cow<'_, str>);

impl<T: BoxedText> BoxedText for &T {}

impl<T: BoxedText> PartialEq<T> for AnyText<'_> {
    #[inline(always)]
    fn eq(&self, other: &T) -> bool {
        self.0 == other.as_text()
    }
}

impl<T: BoxedText> PartialOrd<T> for AnyText<'_> {
    #[inline(always)]
    fn partial_cmp(&self, other: &T) -> Option<Ordering> {
        Some(self.0.cmp(other.as_text()))
    }
}

impl<'a, T: BoxedText, P> Arm0<Peeled<'a, T, P>> {
    /// For a key that is never read back.
    #[inline(always)]
    pub fn unboxed(&self) -> Arm0<Peeled<'a, str, P>> {
        peeled(self.get().value.map(T::as_text))
    }
}

impl<'a, T: ?Sized, P> Arm1<Peeled<'a, T, P>> {
    #[inline(always)]
    pub fn unboxed(&self) -> Arm0<Peeled<'a, T, P>> {
        peeled(self.get().value)
    }
}

impl<'a> AnyText<'a> {
    #[inline(always)]
    pub fn as_str(&self) -> &'a str {
        self.0
    }
}

impl<'a, T: AsText + ?Sized> Arm0<Moved<&'a T>> {
    /// The column before `.as_str()`, which `str` itself does not have.
    #[inline(always)]
    pub fn with_as_str(&self) -> AnyText<'a> {
        AnyText(self.get().take().as_text())
    }
}

impl<T> Arm1<Moved<T>> {
    #[inline(always)]
    pub fn with_as_str(&self) -> T {
        self.get().take()
    }
}
