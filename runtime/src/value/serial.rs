//! `Serialize` and `Deserialize` for the value types. Each is a string, so that no digit is lost in JSON.
#![cfg(feature = "serde")]

use std::fmt;
use std::marker::PhantomData;

use serde::de::{Error, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::date::Date;
use super::decimal::{Decimal, Decimal128};
use super::duration::SignedDuration;
use super::timestamp::Timestamp;

trait Spelt: Sized {
    const EXPECTED: &'static str;
    const IS_NUMBER: bool = false;

    fn spell(&self) -> String;

    fn read(text: &str) -> Result<Self, String>;
}

macro_rules! spelt {
    ($([$($generics:tt)*] $type:ty, $expected:literal, $is_number:literal, |$value:ident| $spell:expr, $read:expr;)*) => {$(
        impl<$($generics)*> Spelt for $type {
            const EXPECTED: &'static str = $expected;
            const IS_NUMBER: bool = $is_number;

            fn spell(&self) -> String {
                let $value = self;
                $spell
            }

            fn read(text: &str) -> Result<Self, String> {
                $read(text).map_err(|error| error.to_string())
            }
        }

        #[doc = concat!("As ", $expected, ".")]
        impl<$($generics)*> Serialize for $type {
            fn serialize<To: Serializer>(&self, to: To) -> Result<To::Ok, To::Error> {
                to.serialize_str(&self.spell())
            }
        }

        impl<'de, $($generics)*> Deserialize<'de> for $type {
            fn deserialize<From: Deserializer<'de>>(from: From) -> Result<Self, From::Error> {
                // A compact format cannot say what comes next.
                let (reader, is_any) = (Reader(PhantomData), Self::IS_NUMBER && from.is_human_readable());
                if is_any { from.deserialize_any(reader) } else { from.deserialize_str(reader) }
            }
        }
    )*};
}

spelt! {
    [] Date, "a date such as \"2024-01-31\"", false, |date| date.to_string(), str::parse::<Self>;
    [] Timestamp, "a time such as \"2024-01-31T09:30:00Z\"", false,
        |at| at.to_string().replace(' ', "T") + "Z", str::parse::<Self>;
    [] SignedDuration, "a duration such as \"PT90.5S\"", false, |span| spell_duration(*span), read_duration;
    [const S: u32] Decimal<S>, "a decimal such as \"12.50\"", true, |number| number.to_string(), str::parse::<Self>;
    [const S: u32] Decimal128<S>, "a decimal such as \"12.50\"", true, |number| number.to_string(), str::parse::<Self>;
}

struct Reader<T>(PhantomData<T>);

impl<T: Spelt> Reader<T> {
    fn number<E: Error>(self, text: &str, number: Unexpected<'_>) -> Result<T, E> {
        if T::IS_NUMBER { self.visit_str(text) } else { Err(E::invalid_type(number, &self)) }
    }
}

impl<T: Spelt> Visitor<'_> for Reader<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(T::EXPECTED)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<T, E> {
        T::read(text).map_err(E::custom)
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<T, E> {
        self.number(&number.to_string(), Unexpected::Signed(number))
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<T, E> {
        self.number(&number.to_string(), Unexpected::Unsigned(number))
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<T, E> {
        let text = number.to_string();
        if text.trim_start_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit).count() > f64::DIGITS as usize {
            return Err(E::custom(format!("{text} may have lost digits as a float: write it as a string")));
        }
        self.number(&text, Unexpected::Float(number))
    }
}

/// In ISO 8601, as seconds.
fn spell_duration(span: SignedDuration) -> String {
    let seconds = Decimal128::<6>::from_units(span.as_micros().unsigned_abs().into()).to_string();
    let sign = if span < SignedDuration::ZERO { "-" } else { "" };
    format!("{sign}PT{}S", seconds.trim_end_matches('0').trim_end_matches('.'))
}

/// ISO 8601 with days of 24 hours, and without the units whose length varies.
fn read_duration(text: &str) -> Result<SignedDuration, String> {
    let read = || {
        let (sign, unsigned) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
        let parts = unsigned.strip_prefix('P').filter(|parts| !parts.is_empty() && !parts.ends_with('T'))?;
        let (days, time) = parts.split_once('T').unwrap_or((parts, ""));
        let mut micros = 0_i128;
        for (mut rest, units) in [(days, &[('D', 86_400)][..]), (time, &[('H', 3600), ('M', 60), ('S', 1)])] {
            for &(letter, seconds) in units {
                let Some((count, after)) = rest.split_once(letter) else { continue };
                let count: Decimal128<6> = count.parse().ok().filter(|_| !count.starts_with(['-', '+']))?;
                (micros, rest) = (micros.checked_add(count.units().checked_mul(seconds)?)?, after);
            }
            rest.is_empty().then_some(())?;
        }
        i64::try_from(micros * sign).ok().map(SignedDuration::from_micros)
    };
    read()
        .ok_or_else(|| format!("{text:?} is not a duration in whole microseconds, such as \"PT1H30M\" or \"PT90.5S\""))
}
