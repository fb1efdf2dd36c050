//! The methods of our value types that panic outside a query, as a query calls them: with an [`Error`] in its place.
//!
//! The macro knows them by their names. It passes the receiver through a probe, which wraps one of our types in
//! [`Checked`] and leaves any other as it is, and then the result through another.

use super::probe::{Arm0, Arm1, Moved};
use crate::base::error::{Error, Result};
use crate::value::date::Date;
use crate::value::decimal::{Decimal, Decimal128, Scaled};
use crate::value::duration::SignedDuration;
use crate::value::timestamp::Timestamp;

pub struct Checked<T>(T);

pub enum Outcome<T> {
    Value(T),
    Overflow,
    DivisionByZero,
}

impl<T> From<Option<T>> for Outcome<T> {
    #[inline(always)]
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Overflow, Self::Value)
    }
}

/// One of our value types, or a reference to one.
pub trait Ours: Copy {
    type Value;

    fn value(self) -> Self::Value;
}

macro_rules! ours {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        impl<$($generics)*> Ours for $type {
            type Value = Self;

            #[inline(always)]
            fn value(self) -> Self {
                self
            }
        }
    )*};
}

ours!([] Date; [] Timestamp; [] SignedDuration; [const S: u32] Decimal<S>; [const S: u32] Decimal128<S>;);

impl<T: Ours> Ours for &T {
    type Value = T::Value;

    #[inline(always)]
    fn value(self) -> T::Value {
        T::value(*self)
    }
}

impl<T: Ours> Arm0<Moved<T>> {
    #[inline(always)]
    pub fn checked(&self) -> Checked<T::Value> {
        Checked(self.get().take().value())
    }
}

impl<T> Arm1<Moved<T>> {
    #[inline(always)]
    pub fn checked(&self) -> T {
        self.get().take()
    }
}

impl<T: Ours> Arm0<&T> {
    /// For a receiver that must not be moved unless its method takes it. Only one of ours is `Some`.
    #[inline(always)]
    pub fn checked_copy(&self) -> Option<Checked<T::Value>> {
        Some(Checked(T::value(**self.get())))
    }
}

impl<T> Arm1<&T> {
    #[inline(always)]
    pub fn checked_copy(&self) -> Option<T> {
        None
    }
}

impl<T> Arm0<Moved<Outcome<T>>> {
    #[inline(always)]
    pub fn outcome(&self, expression: &str) -> Result<T> {
        match self.get().take() {
            Outcome::Value(value) => Ok(value),
            Outcome::Overflow => Err(Error::overflow(expression)),
            Outcome::DivisionByZero => Err(Error::division_by_zero(expression)),
        }
    }
}

impl<T> Arm1<Moved<T>> {
    #[inline(always)]
    pub fn outcome(&self, _expression: &str) -> Result<T> {
        Ok(self.get().take())
    }
}

impl<F: Copy, C: Copy> Arm0<(F, (F, C))> {
    /// The function that a path names, or its checked twin if it is that constructor of ours.
    #[inline(always)]
    pub fn constructor(&self) -> C {
        self.get().1.1
    }
}

impl<F: Copy, Ours> Arm1<(F, Ours)> {
    #[inline(always)]
    pub fn constructor(&self) -> F {
        self.get().0
    }
}

/// The checked twins of the constructors of [`SignedDuration`].
pub mod checked_constructors {
    use super::Outcome;
    pub use crate::value::duration::SignedDuration;

    macro_rules! constructors {
        ($($name:ident)*) => {$(
            #[inline(always)]
            pub fn $name(count: i64) -> Outcome<SignedDuration> {
                count.checked_mul(SignedDuration::$name(1).as_micros()).map(SignedDuration::from_micros).into()
            }
        )*};
    }

    constructors!(from_millis from_secs from_minutes from_hours from_days);
}

macro_rules! calendars {
    ($($method:ident: $checked:ident),*) => {$(
        impl Checked<Date> {
            #[inline]
            pub fn $method(self, count: i64) -> Outcome<Date> {
                self.0.$checked(count).into()
            }
        }

        impl Checked<Timestamp> {
            #[inline]
            pub fn $method(self, count: i64) -> Outcome<Timestamp> {
                self.0.date().$checked(count).map(|date| self.0.on(date)).into()
            }
        }
    )*};
}

calendars!(add_days: checked_add_days, add_months: checked_add_months);

impl Checked<SignedDuration> {
    #[inline]
    pub fn abs(self) -> Outcome<SignedDuration> {
        self.0.as_micros().checked_abs().map(SignedDuration::from_micros).into()
    }
}

macro_rules! decimals {
    ($($decimal:ident),*) => {$(
        impl<const SCALE: u32> Checked<$decimal<SCALE>> {
            #[inline]
            pub fn abs(self) -> Outcome<$decimal<SCALE>> {
                self.0.units().checked_abs().map($decimal::from_units).into()
            }

            #[inline]
            pub fn round<const S: u32>(self) -> Outcome<$decimal<S>> {
                self.div_round(1)
            }

            #[inline]
            pub fn div_round<const S: u32>(self, divisor: impl Scaled) -> Outcome<$decimal<S>> {
                if divisor.wide_units() == 0 { Outcome::DivisionByZero } else { self.0.checked_div_round(divisor).into() }
            }
        }
    )*};
}

decimals!(Decimal, Decimal128);
