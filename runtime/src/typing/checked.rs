//! The methods of our value types that panic outside a query, as a query calls them: with an [`Error`] in its place.
//!
//! The macro knows them by their names. It passes the receiver through a probe, which wraps one of our types in
//! [`Checked`] and leaves any other as it is. The result is not probed, since its type may still be open.

use super::probe::{Arm0, Arm1, Moved};
use crate::base::error::Error;
use crate::base::raise::raise;
use crate::value::date::Date;
use crate::value::decimal::{Decimal, Decimal128, Scaled};
use crate::value::duration::SignedDuration;
use crate::value::timestamp::Timestamp;

/// With the text of the call.
pub struct Checked<T>(T, &'static str);

#[inline(always)]
fn fits<T>(value: Option<T>, call: &str) -> T {
    raise(value.ok_or_else(|| Error::overflow(call)))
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
    pub fn checked(&self, call: &'static str) -> Checked<T::Value> {
        Checked(self.get().take().value(), call)
    }
}

impl<T> Arm1<Moved<T>> {
    #[inline(always)]
    pub fn checked(&self, _call: &str) -> T {
        self.get().take()
    }
}

impl<T: Ours> Arm0<&T> {
    /// For a receiver that must not be moved unless its method takes it. Only one of ours is `Some`.
    #[inline(always)]
    pub fn checked_copy(&self, call: &'static str) -> Option<Checked<T::Value>> {
        Some(Checked(T::value(**self.get()), call))
    }
}

impl<T> Arm1<&T> {
    #[inline(always)]
    pub fn checked_copy(&self, _call: &str) -> Option<T> {
        None
    }
}

impl<F: Fn(i64) -> SignedDuration + Copy> Arm0<(F, F)> {
    /// The function that a path names, or its checked twin if it is that constructor of ours.
    #[inline(always)]
    pub fn constructor(&self, call: &'static str) -> impl Fn(i64) -> SignedDuration + use<F> {
        let unit = self.get().0(1).as_micros();
        move |count| SignedDuration::from_micros(fits(count.checked_mul(unit), call))
    }
}

impl<F: Copy, Ours> Arm1<(F, Ours)> {
    #[inline(always)]
    pub fn constructor(&self, _call: &str) -> F {
        self.get().0
    }
}

macro_rules! calendars {
    ($($method:ident: $checked:ident),*) => {$(
        impl Checked<Date> {
            #[inline]
            pub fn $method(self, count: i64) -> Date {
                fits(self.0.$checked(count), self.1)
            }
        }

        impl Checked<Timestamp> {
            #[inline]
            pub fn $method(self, count: i64) -> Timestamp {
                self.0.on(fits(self.0.date().$checked(count), self.1))
            }
        }
    )*};
}

calendars!(add_days: checked_add_days, add_months: checked_add_months);

impl Checked<SignedDuration> {
    #[inline]
    pub fn abs(self) -> SignedDuration {
        SignedDuration::from_micros(fits(self.0.as_micros().checked_abs(), self.1))
    }
}

macro_rules! decimals {
    ($($decimal:ident),*) => {$(
        impl<const SCALE: u32> Checked<$decimal<SCALE>> {
            #[inline]
            pub fn abs(self) -> $decimal<SCALE> {
                $decimal::from_units(fits(self.0.units().checked_abs(), self.1))
            }

            #[inline]
            pub fn round<const S: u32>(self) -> $decimal<S> {
                self.div_round(1)
            }

            #[inline]
            pub fn div_round<const S: u32>(self, divisor: impl Scaled) -> $decimal<S> {
                raise(if divisor.wide_units() == 0 { Err(Error::division_by_zero(self.1)) } else { Ok(()) });
                fits(self.0.checked_div_round(divisor), self.1)
            }
        }
    )*};
}

decimals!(Decimal, Decimal128);
