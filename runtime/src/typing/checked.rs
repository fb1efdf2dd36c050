//! The methods of our value types that panic outside a query, as a query calls them: with an [`Error`] in its place.
//!
//! The macro knows them by their names. It passes the receiver through a probe, which wraps one of our types in
//! [`Checked`] and leaves any other as it is. The result is not probed, since its type may still be open.

use super::probe::{Arm0, Arm1, Moved};
use crate::base::error::{Error, ErrorKind};
use crate::base::raise::raise;
use crate::value::date::{Date, Unit};
use crate::value::decimal::{Decimal, Decimal128, Scaled};
use crate::value::duration::SignedDuration;
use crate::value::timestamp::Timestamp;

/// With the text of the call.
pub struct Checked<T>(T, &'static str);

/// A method that only another crate has given the type.
impl<T> std::ops::Deref for Checked<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

/// The value, or else an error that names the values in the call.
macro_rules! fits {
    ($value:expr, $call:expr, $($values:tt)*) => {
        raise($value.ok_or_else(move || Error::overflow_of($call, format_args!($($values)*))))
    };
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
        move |count| SignedDuration::from_micros(fits!(count.checked_mul(unit), call, "{count} of that unit"))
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
                fits!(self.0.$checked(count), self.1, "{} and {count}", self.0)
            }
        }

        impl Checked<Timestamp> {
            #[inline]
            pub fn $method(self, count: i64) -> Timestamp {
                self.0.on(fits!(self.0.date().$checked(count), self.1, "{} and {count}", self.0))
            }
        }
    )*};
}

calendars!(add_days: checked_add_days, add_months: checked_add_months);

/// What a query can cut a timestamp down to.
#[diagnostic::on_unimplemented(
    message = "a `Timestamp` cannot be cut down to `{Self}`",
    note = "`trunc` takes a `Unit`, a `SignedDuration` or a `std::time::Duration`"
)]
pub trait Period {
    fn start(self, at: Timestamp, call: &str) -> Timestamp;
}

impl Period for Unit {
    #[inline]
    fn start(self, at: Timestamp, _: &str) -> Timestamp {
        at.trunc(self)
    }
}

impl Period for SignedDuration {
    #[inline]
    fn start(self, at: Timestamp, call: &str) -> Timestamp {
        raise(if self > Self::ZERO { Ok(()) } else { Err(no_period(call, &self)) });
        fits!(at.checked_trunc_to(self), call, "{at} and {self}")
    }
}

impl Period for std::time::Duration {
    #[inline]
    fn start(self, at: Timestamp, call: &str) -> Timestamp {
        let micros = i64::try_from(self.as_micros()).ok().filter(|_| self.subsec_nanos().is_multiple_of(1000));
        SignedDuration::from_micros(raise(micros.ok_or_else(|| no_period(call, &self)))).start(at, call)
    }
}

#[cold]
fn no_period(call: &str, period: &dyn std::fmt::Debug) -> Error {
    let message = format!("`{call}` needs a positive number of whole microseconds, and has {period:?}");
    Error::new(ErrorKind::InvalidArgument, message)
}

impl Checked<Timestamp> {
    #[inline]
    pub fn trunc(self, period: impl Period) -> Timestamp {
        period.start(self.0, self.1)
    }

    #[inline]
    pub fn trunc_to(self, period: SignedDuration) -> Timestamp {
        self.trunc(period)
    }

    #[cfg(feature = "jiff")]
    #[inline]
    pub fn date_in(self, zone: &jiff::tz::TimeZone) -> Date {
        fits!(self.0.checked_date_in(zone), self.1, "{} in that zone", self.0)
    }
}

impl Checked<SignedDuration> {
    #[inline]
    pub fn abs(self) -> SignedDuration {
        SignedDuration::from_micros(fits!(self.0.as_micros().checked_abs(), self.1, "{}", self.0))
    }
}

macro_rules! decimals {
    ($($decimal:ident),*) => {$(
        impl<const SCALE: u32> Checked<$decimal<SCALE>> {
            #[inline]
            pub fn abs(self) -> $decimal<SCALE> {
                $decimal::from_units(fits!(self.0.units().checked_abs(), self.1, "{}", self.0))
            }

            #[inline]
            pub fn round<const S: u32>(self) -> $decimal<S> {
                self.div_round(1)
            }

            #[inline]
            pub fn div_round<const S: u32>(self, divisor: impl Scaled) -> $decimal<S> {
                let Self(value, call) = self;
                let by_zero = move || Error::division_by_zero(call, format_args!("{value} / {divisor}"));
                raise(if divisor.wide_units() == 0 { Err(by_zero()) } else { Ok(()) });
                fits!(value.checked_div_round(divisor), call, "{value} / {divisor} at scale {S}")
            }
        }
    )*};
}

decimals!(Decimal, Decimal128);
