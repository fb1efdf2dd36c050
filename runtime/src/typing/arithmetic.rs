//! Operators that are checked in every build profile, for integers, decimals and times.
//!
//! The arms are: one primitive type; the same behind references; decimals and times; and Rust's own operator.
//! The first keeps the type of `n + 1` known while `n` is still an unsuffixed integer.

use std::fmt::Display;
use std::ops;

use super::probe::{Arm0, Arm1, Arm2, Arm3, Moved};
use crate::base::error::{Error, Result};
use crate::value::decimal::{Decimal, Decimal128, Scaled};
use crate::value::decimal_ops::{DecimalProduct, DecimalSum, FromUnits};
use crate::value::duration::SignedDuration;
use crate::value::timestamp::Timestamp;
use crate::value::word::Word;

pub trait Primitive: Copy + Display {
    fn is_zero(self) -> bool;
    fn add(self, other: Self) -> Option<Self>;
    fn sub(self, other: Self) -> Option<Self>;
    fn mul(self, other: Self) -> Option<Self>;
    fn div(self, other: Self) -> Option<Self>;
    fn rem(self, other: Self) -> Option<Self>;
}

/// The right side of a shift.
pub trait Bits: Copy + Display {
    /// More than any type has, if it does not fit.
    fn bits(self) -> u32;
}

pub trait Integer: Copy + Display {
    fn shl(self, bits: u32) -> Option<Self>;
    fn shr(self, bits: u32) -> Option<Self>;
}

pub trait Signed: Copy + Display {
    fn neg(self) -> Option<Self>;
}

macro_rules! implement {
    ($trait:ident $methods:tt for $($type:ty),*) => { $(impl $trait for $type { implement!(@ $methods); })* };
    (@ { $($name:ident($($parameters:tt)*) -> $result:ty = $body:expr;)* }) => {$(
        #[inline(always)]
        fn $name($($parameters)*) -> $result {
            $body
        }
    )*};
}

implement! {
    Primitive {
        is_zero(self) -> bool = self == 0;
        add(self, other: Self) -> Option<Self> = self.checked_add(other);
        sub(self, other: Self) -> Option<Self> = self.checked_sub(other);
        mul(self, other: Self) -> Option<Self> = self.checked_mul(other);
        div(self, other: Self) -> Option<Self> = self.checked_div(other);
        rem(self, other: Self) -> Option<Self> = self.checked_rem(other);
    } for i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize
}

implement! {
    Primitive {
        is_zero(self) -> bool = self == 0.0;
        add(self, other: Self) -> Option<Self> = Some(self + other);
        sub(self, other: Self) -> Option<Self> = Some(self - other);
        mul(self, other: Self) -> Option<Self> = Some(self * other);
        div(self, other: Self) -> Option<Self> = Some(self / other);
        rem(self, other: Self) -> Option<Self> = Some(self % other);
    } for f32, f64
}

implement! {
    Integer {
        shl(self, bits: u32) -> Option<Self> = self.checked_shl(bits);
        shr(self, bits: u32) -> Option<Self> = self.checked_shr(bits);
    } for i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize
}

macro_rules! bits {
    ($($integer:ty),*) => {$(
        implement!(Bits { bits(self) -> u32 = self.try_into().unwrap_or(u32::MAX); } for $integer);
        implement!(Bits { bits(self) -> u32 = (*self).bits(); } for &$integer);
    )*};
}

bits!(i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize);

implement!(Signed { neg(self) -> Option<Self> = self.checked_neg(); } for i8, i16, i32, i64, i128, isize);
implement!(Signed { neg(self) -> Option<Self> = Some(-self); } for f32, f64);

impl<const S: u32> Signed for Decimal<S> {
    implement!(@ { neg(self) -> Option<Self> = self.units().checked_neg().map(Self::from_units); });
}

impl<const S: u32> Signed for Decimal128<S> {
    implement!(@ { neg(self) -> Option<Self> = self.units().checked_neg().map(Self::from_units); });
}

impl Signed for SignedDuration {
    implement!(@ { neg(self) -> Option<Self> = self.as_micros().checked_neg().map(Self::from_micros); });
}

/// The operands are passed by value, so that the loop around this need not keep them in memory.
#[inline(always)]
fn fits<T, A: Display, B: Display>(result: Option<T>, a: A, symbol: &str, b: B, expression: &str) -> Result<T> {
    match result {
        Some(value) => Ok(value),
        None => Err(failure(a, symbol, b, expression, false)),
    }
}

/// Adding, subtracting or multiplying by zero never fails, so a failure with zero is a division.
#[inline(always)]
fn checked<T: Primitive>(result: Option<T>, a: T, symbol: &str, b: T, expression: &str) -> Result<T> {
    match result {
        Some(value) => Ok(value),
        None => Err(failure(a, symbol, b, expression, b.is_zero())),
    }
}

#[cold]
#[inline(never)]
fn failure(a: impl Display, symbol: &str, b: impl Display, expression: &str, is_by_zero: bool) -> Error {
    let error = if is_by_zero { Error::division_by_zero } else { Error::overflow_of };
    error(expression, format_args!("{a} {symbol} {b}"))
}

#[inline(always)]
fn negative<T: Signed>(value: T, expression: &str) -> Result<T> {
    fits(value.neg(), 0, "-", value, expression)
}

/// Defines `$method` for the operands `($a, $b)`.
macro_rules! arm {
    ($arm:ident[$($generics:tt)*] $method:ident($x:tt: $a:ty, $y:tt: $b:ty, $text:tt) -> $result:ty
        $(where [$($bound:tt)*])? { $($body:tt)* }) => {
        impl<$($generics)*> $arm<Moved<($a, $b)>> {
            #[inline(always)]
            pub fn $method(&self, $text: &str) -> Result<$result> $(where $($bound)*)? {
                let ($x, $y) = self.get().take();
                $($body)*
            }
        }
    };
}

macro_rules! operators {
    ($($method:ident $assigning:ident: $trait:ident::$op:ident $assign_trait:ident::$assign:ident;)*) => {$(
        arm!(Arm3[A, B] $method(a: A, b: B, _) -> A::Output where [A: ops::$trait<B>] { Ok(ops::$trait::$op(a, b)) });
        arm!(Arm3[A, B] $assigning(a: &mut A, b: B, _) -> () where [A: ops::$assign_trait<B>] {
            ops::$assign_trait::$assign(a, b);
            Ok(())
        });
    )*};
}

// The names differ from those of `std::ops`, which the user may have imported.
operators! {
    plus plus_assign: Add::add AddAssign::add_assign;
    minus minus_assign: Sub::sub SubAssign::sub_assign;
    times times_assign: Mul::mul MulAssign::mul_assign;
    over over_assign: Div::div DivAssign::div_assign;
    modulo modulo_assign: Rem::rem RemAssign::rem_assign;
    left left_assign: Shl::shl ShlAssign::shl_assign;
    right right_assign: Shr::shr ShrAssign::shr_assign;
}

macro_rules! primitives {
    ($($method:ident $assigning:ident: $op:ident $symbol:literal),*) => {$(
        arm!(Arm0[T: Primitive] $method(a: T, b: T, text) -> T { checked(a.$op(b), a, $symbol, b, text) });
        arm!(Arm1[T: Primitive] $method(a: &T, b: T, text) -> T { checked(a.$op(b), *a, $symbol, b, text) });
        arm!(Arm1[T: Primitive] $method(a: T, b: &T, text) -> T { checked(a.$op(*b), a, $symbol, *b, text) });
        arm!(Arm1[T: Primitive] $method(a: &T, b: &T, text) -> T { checked(a.$op(*b), *a, $symbol, *b, text) });
        arm!(Arm0[T: Primitive] $assigning(a: &mut T, b: T, text) -> () {
            checked(a.$op(b), *a, $symbol, b, text).map(|c| *a = c)
        });
        arm!(Arm1[T: Primitive] $assigning(a: &mut T, b: &T, text) -> () {
            checked(a.$op(*b), *a, $symbol, *b, text).map(|c| *a = c)
        });
    )*};
}

primitives!(plus plus_assign: add "+", minus minus_assign: sub "-", times times_assign: mul "*");
primitives!(over over_assign: div "/", modulo modulo_assign: rem "%");

macro_rules! shifts {
    ($($method:ident $assigning:ident: $op:ident $symbol:literal),*) => {$(
        arm!(Arm0[T: Integer, U: Bits] $method(a: T, b: U, text) -> T { fits(a.$op(b.bits()), a, $symbol, b, text) });
        arm!(Arm1[T: Integer, U: Bits] $method(a: &T, b: U, text) -> T { fits(a.$op(b.bits()), *a, $symbol, b, text) });
        arm!(Arm0[T: Integer, U: Bits] $assigning(a: &mut T, b: U, text) -> () {
            fits(a.$op(b.bits()), *a, $symbol, b, text).map(|c| *a = c)
        });
    )*};
}

shifts!(left left_assign: shl "<<", right right_assign: shr ">>");

arm!(Arm2[A: DecimalSum<B>, B: Scaled] plus(a: A, b: B, text) -> A::Output {
    fits(FromUnits::sum::<false, A, B>(a, b), a, "+", b, text)
});
arm!(Arm2[A: DecimalSum<B>, B: Scaled] minus(a: A, b: B, text) -> A::Output {
    fits(FromUnits::sum::<true, A, B>(a, b), a, "-", b, text)
});
arm!(Arm2[A: DecimalProduct<B>, B: Scaled] times(a: A, b: B, text) -> A::Output {
    fits(FromUnits::product(a, b), a, "*", b, text)
});
arm!(Arm2[A: FromUnits] plus_assign(a: &mut A, b: A, text) -> () {
    fits(A::sum::<false, A, A>(*a, b), *a, "+", b, text).map(|c| *a = c)
});
arm!(Arm2[A: FromUnits] minus_assign(a: &mut A, b: A, text) -> () {
    fits(A::sum::<true, A, A>(*a, b), *a, "-", b, text).map(|c| *a = c)
});

macro_rules! times {
    ($($method:ident($a:ident $symbol:literal $b:ident): $checked:ident => $from:expr;)*) => {$(
        arm!(Arm2[] $method(a: $a, b: $b, text) -> $a {
            fits(a.to_word().$checked(b.to_word()).and_then($from), a, $symbol, b, text)
        });
    )*};
}

times! {
    plus(Timestamp "+" SignedDuration): checked_add => Timestamp::from_epoch_micros;
    minus(Timestamp "-" SignedDuration): checked_sub => Timestamp::from_epoch_micros;
    plus(SignedDuration "+" SignedDuration): checked_add => |micros| Some(SignedDuration::from_micros(micros));
    minus(SignedDuration "-" SignedDuration): checked_sub => |micros| Some(SignedDuration::from_micros(micros));
    times(SignedDuration "*" i64): checked_mul => |micros| Some(SignedDuration::from_micros(micros));
}

impl<T: Signed> Arm0<Moved<T>> {
    #[inline(always)]
    pub fn negated(&self, expression: &str) -> Result<T> {
        negative(self.get().take(), expression)
    }
}

impl<T: Signed> Arm1<Moved<&T>> {
    #[inline(always)]
    pub fn negated(&self, expression: &str) -> Result<T> {
        negative(*self.get().take(), expression)
    }
}

impl<T> Arm2<Moved<T>> {
    #[inline(always)]
    pub fn negated(&self, _: &str) -> Result<T::Output>
    where
        T: ops::Neg,
    {
        Ok(-self.get().take())
    }
}

// Rust's own `+` coerces these to `&str`, which a generic method cannot.
macro_rules! texts {
    ($($text:ty),*) => {$(
        arm!(Arm2[] plus(a: String, b: &$text, _) -> String { Ok(a + b) });
        arm!(Arm2[] plus_assign(a: &mut String, b: &$text, _) -> () {
            a.push_str(b);
            Ok(())
        });
    )*};
}

texts!(String, &str, std::borrow::Cow<'_, str>);
