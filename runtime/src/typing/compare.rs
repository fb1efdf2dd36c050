//! Comparisons where Rust's meaning of `None` and SQL's differ.

use super::missing::Optional;
use super::probe::{Arm0, Arm1, Arm2, Arm3, Peeled, peeled};
use super::text::{AnyText, AsText, BoxedText};
use crate::value::word::Word;

macro_rules! operands {
    ($($method:ident),*) => {$(
        impl<'a, T: ?Sized> Arm1<&'a T> {
            /// An operand that is no `Option`. The first arm refuses one that is.
            #[inline(always)]
            pub fn $method(&self) -> &'a T {
                self.get()
            }
        }
    )*};
}

operands!(ordered, ordered_right, equated, equated_with_value);

impl<T: PartialEq> Arm0<(Option<T>, T)> {
    /// Whether a value is known to equal the one before it.
    #[inline(always)]
    pub fn repeats(&self) -> bool {
        self.get().0.as_ref() == Some(&self.get().1)
    }
}

impl<T> Arm1<(Option<T>, T)> {
    pub fn repeats(&self) -> bool {
        false
    }
}

/// A value that stands where a reference would.
pub struct ByValue<T>(T);

impl<T> std::ops::Deref for ByValue<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

macro_rules! aligned {
    ($($arm:ident[$($generics:tt)*] $column:ty, $other:ty => $aligned:ty, |$value:ident| $align:expr;)*) => {$(
        impl<'a, $($generics)*> $arm<(&$column, &'a $other)> {
            /// The second value, in the form in which the first, a column, is seen.
            #[inline(always)]
            pub fn aligned(&self) -> $aligned {
                let $value = self.get().1;
                $align
            }
        }
    )*};
}

aligned! {
    Arm0[T] T, T => &'a T, |same| same;
    Arm1[] &str, String => ByValue<&'a str>, |text| ByValue(text);
    Arm1[] Option<&str>, Option<String> => ByValue<Option<&'a str>>, |text| ByValue(text.as_deref());
    Arm1[B: BoxedText] &str, B => ByValue<&'a str>, |text| ByValue(text.as_text());
    Arm1[A: BoxedText, B: AsText] &A, B => ByValue<AnyText<'a>>, |text| ByValue(AnyText(text.as_text()));
    Arm2[T] &T, T => ByValue<&'a T>, |value| ByValue(value);
    Arm2[T] Option<&T>, Option<T> => ByValue<Option<&'a T>>, |value| ByValue(value.as_ref());
    Arm3[A, B: ?Sized] A, B => &'a B, |other| other;
}

macro_rules! comparable {
    ($($arm:ident[$($generics:tt)*] $type:ty, $equals_itself:expr;)*) => {$(
        impl<'a, P, $($generics)*> $arm<Peeled<'a, $type, P>> {
            /// For a key that stands for Rust's `==`, under which NaN matches nothing.
            #[inline(always)]
            pub fn comparable(&self) -> Arm0<Peeled<'a, $type, Optional>> {
                peeled(self.get().value.filter($equals_itself))
            }
        }
    )*};
}

comparable! {
    Arm0[] f64, |value| !value.is_nan();
    Arm0[] f32, |value| !value.is_nan();
    Arm1[T: ?Sized] T, |_| true;
}

/// Stands in for a refused operand, so that one mistake is one error.
pub struct Anything;

impl<T: ?Sized> PartialEq<T> for Anything {
    fn eq(&self, _: &T) -> bool {
        false
    }
}

impl<T: ?Sized> PartialOrd<T> for Anything {
    fn partial_cmp(&self, _: &T) -> Option<std::cmp::Ordering> {
        None
    }
}

macro_rules! equalities {
    ($($arm:ident[$($generics:tt)*] $a:ty, $b:ty $(where [$($bound:tt)*])?, |$x:ident, $y:ident| $equal:expr;)*) => {$(
        impl<$($generics)*> $arm<(Option<&$a>, Option<&$b>)> {
            /// `==` in `on`, or `same_as` if `none_matches`. It agrees with the comparison of join keys.
            #[inline(always)]
            pub fn equal(&self, none_matches: bool) -> bool $(where $($bound)*)? {
                match *self.get() {
                    (Some($x), Some($y)) => $equal,
                    (None, None) => none_matches,
                    _ => false,
                }
            }
        }
    )*};
}

equalities! {
    Arm0[] f64, f64, |a, b| a.to_word() == b.to_word();
    Arm0[] f32, f32, |a, b| a.to_word() == b.to_word();
    Arm1[A: PartialEq<B> + ?Sized, B: ?Sized] A, B, |a, b| a == b;
    Arm2[A: Word, B: Word<Family = A::Family>] A, B, |a, b| a.word_as::<B>() == Some(b.to_word());
    Arm3[A: ?Sized, B: ?Sized] A, B where [A: PartialEq<B>], |a, b| a == b;
}
