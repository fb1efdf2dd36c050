//! The types that a `range` frame can count in.

use chrono::{Datelike, TimeDelta};

use crate::value::date::Date;
use crate::value::decimal::{Decimal, Decimal128};
use crate::value::duration::SignedDuration;
use crate::value::span::Span;
use crate::value::timestamp::Timestamp;
use crate::value::word::Word;

/// The key of a `range` frame.
pub trait Measured {
    type Offset: Copy + Default;

    /// The place of the key plus the offset, or minus it if `back`.
    fn place(&self, offset: Self::Offset, back: bool) -> i128;
}

macro_rules! measured {
    ($($generics:tt $($key:ty),* => $offset:ty, |$k:ident| $place:expr, |$o:ident| $step:expr;)*) => {$($(
        measured!(@one $generics $key => $offset, |$k| $place, |$o| $step);
    )*)*};
    (@one [$($generics:tt)*] $key:ty => $offset:ty, |$k:ident| $place:expr, |$o:ident| $step:expr) => {
        impl<$($generics)*> Measured for $key {
            type Offset = $offset;

            #[inline]
            fn place(&self, $o: $offset, back: bool) -> i128 {
                let $k = self;
                let (place, step) = ($place as i128, $step as i128);
                if back { place.saturating_sub(step) } else { place.saturating_add(step) }
            }
        }
    };
}

measured! {
    [] i8, i16, i32, i64, isize, u8, u16, u32, u64, usize => i64, |key| *key, |offset| offset;
    [] Date => i64, |key| key.0, |days| days;
    [] Timestamp, SignedDuration => SignedDuration, |key| key.to_word(), |offset| offset.as_micros();
    [const S: u32] Decimal<S>, Decimal128<S> => Decimal<S>, |key| key.units(), |offset| offset.units();
    [] chrono::NaiveDate => i64, |key| key.num_days_from_ce(), |days| days;
    [] chrono::NaiveDateTime => TimeDelta, |key| epoch_nanos(&key.and_utc()), |offset| offset.nanos();
    [Zone: chrono::TimeZone] chrono::DateTime<Zone> => TimeDelta, |key| epoch_nanos(key), |offset| offset.nanos();
    [] TimeDelta => TimeDelta, |key| key.nanos(), |offset| offset.nanos();
}

/// A leap second counts as the last instant before it, so that places ascend with the times.
fn epoch_nanos(at: &chrono::DateTime<impl chrono::TimeZone>) -> i128 {
    i128::from(at.timestamp()) * 1_000_000_000 + i128::from(at.timestamp_subsec_nanos().min(999_999_999))
}

#[cfg(feature = "jiff")]
measured! {
    [] jiff::civil::Date => i64, |key| key.duration_since(jiff::civil::Date::MIN).as_hours() / 24, |days| days;
    [] jiff::civil::DateTime => jiff::SignedDuration,
        |key| key.duration_since(jiff::civil::DateTime::MIN).nanos(), |offset| offset.nanos();
    [] jiff::Timestamp => jiff::SignedDuration, |key| key.as_nanosecond(), |offset| offset.nanos();
    [] jiff::Zoned => jiff::SignedDuration, |key| key.timestamp().as_nanosecond(), |offset| offset.nanos();
    [] jiff::SignedDuration => jiff::SignedDuration, |key| key.nanos(), |offset| offset.nanos();
}

macro_rules! floats {
    ($($float:ty),*) => {$(
        impl Measured for $float {
            type Offset = Self;

            #[inline]
            fn place(&self, offset: Self, back: bool) -> i128 {
                let moved = if back { self - offset } else { self + offset };
                // Infinity less infinity would be NaN, which is out of order.
                if moved.is_nan() { *self } else { moved }.rank().into()
            }
        }
    )*};
}

floats!(f32, f64);
