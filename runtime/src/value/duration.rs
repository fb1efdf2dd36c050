//! The difference between two timestamps.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, Mul, Neg, Sub};

/// A span of time in microseconds, which may be negative. A day is 24 hours.
///
/// It holds about 292,000 years. Overflow is an [`Error`](crate::Error) in a query and a panic elsewhere, in every
/// build profile.
///
/// ```
/// use pipewright::SignedDuration;
///
/// let gap = SignedDuration::from_hours(1) - SignedDuration::from_minutes(90);
/// assert_eq!((gap.as_minutes(), gap.to_string()), (-30, "-00:30:00".to_owned()));
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SignedDuration(i64);

#[track_caller]
const fn checked(micros: Option<i64>) -> SignedDuration {
    SignedDuration(micros.expect("a duration fits 64 bits of microseconds"))
}

macro_rules! units {
    ($($from:ident $as:ident $name:literal $micros:expr;)*) => {$(
        #[doc = concat!("This many ", $name, ".")]
        #[inline]
        #[track_caller]
        pub const fn $from(count: i64) -> Self {
            checked(count.checked_mul($micros))
        }

        #[doc = concat!("The number of whole ", $name, ", rounded towards zero.")]
        #[inline]
        pub const fn $as(self) -> i64 {
            self.0 / $micros
        }
    )*};
}

impl SignedDuration {
    /// No time.
    pub const ZERO: Self = Self(0);

    units! {
        from_micros as_micros "microseconds" 1;
        from_millis as_millis "milliseconds" 1_000;
        from_secs as_secs "seconds" 1_000_000;
        from_minutes as_minutes "minutes" 60_000_000;
        from_hours as_hours "hours" 3_600_000_000;
        from_days as_days "days" 86_400_000_000;
    }

    /// The number of seconds, with their fraction.
    #[inline]
    pub const fn as_secs_f64(self) -> f64 {
        self.0 as f64 / 1e6
    }

    /// The length, without its sign.
    #[inline]
    #[must_use]
    #[track_caller]
    pub const fn abs(self) -> Self {
        checked(self.0.checked_abs())
    }
}

macro_rules! operators {
    ($($trait:ident::$method:ident($other:ident: $type:ty) = $checked:ident($operand:expr);)*) => {$(
        impl $trait<$type> for SignedDuration {
            type Output = Self;

            #[inline]
            #[track_caller]
            fn $method(self, $other: $type) -> Self {
                checked(self.0.$checked($operand))
            }
        }
    )*};
}

operators! {
    Add::add(other: Self) = checked_add(other.0);
    Sub::sub(other: Self) = checked_sub(other.0);
    Mul::mul(factor: i64) = checked_mul(factor);
}

impl Neg for SignedDuration {
    type Output = Self;

    #[inline]
    #[track_caller]
    fn neg(self) -> Self {
        checked(self.0.checked_neg())
    }
}

impl Sum for SignedDuration {
    fn sum<I: Iterator<Item = Self>>(durations: I) -> Self {
        durations.fold(Self::ZERO, Add::add)
    }
}

/// `HH:MM:SS`, with the microseconds if there are any.
pub(super) fn clock(micros: u64) -> String {
    let (seconds, fraction) = (micros / 1_000_000, micros % 1_000_000);
    let clock = format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    if fraction == 0 { clock } else { format!("{clock}.{fraction:06}") }
}

impl fmt::Display for SignedDuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}{}", if self.0 < 0 { "-" } else { "" }, clock(self.0.unsigned_abs())))
    }
}

impl fmt::Debug for SignedDuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
