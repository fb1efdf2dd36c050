//! The types of `uuid`, `rust_decimal`, `chrono` and `jiff`, to the nanosecond.
#![cfg(any(feature = "uuid", feature = "rust_decimal", feature = "chrono", feature = "jiff"))]

#[cfg(any(feature = "chrono", feature = "jiff"))]
use super::valid;
use super::{Encode, by_parts};

#[cfg(feature = "uuid")]
by_parts! {
    [] uuid::Uuid, |id| id.as_u128(), |bits| Self::from_u128(bits);
}

#[cfg(feature = "rust_decimal")]
by_parts! {
    [] rust_decimal::Decimal, |number| u128::from_le_bytes(number.serialize()), |bits| Self::deserialize(bits.to_le_bytes());
}

#[cfg(feature = "chrono")]
by_parts! {
    [] chrono::NaiveDate, |date| chrono::Datelike::num_days_from_ce(date),
        |days| valid(Self::from_num_days_from_ce_opt(days));
    [] chrono::NaiveTime, |at| (chrono::Timelike::num_seconds_from_midnight(at), chrono::Timelike::nanosecond(at)),
        |(seconds, nanos)| {
            // A leap second may follow any second.
            let whole = Self::from_num_seconds_from_midnight_opt(seconds, 0);
            valid(whole.and_then(|whole| chrono::Timelike::with_nanosecond(&whole, nanos)))
        };
    [] chrono::NaiveDateTime, |at| (at.date(), at.time()), |(date, time)| Self::new(date, time);
    [] chrono::DateTime<chrono::Utc>, |at| at.naive_utc(), |at| at.and_utc();
    [] chrono::TimeDelta, |span| (span.num_seconds(), span.subsec_nanos()),
        |(seconds, nanos)| valid(Self::try_seconds(seconds).and_then(|whole| whole.checked_add(&Self::nanoseconds(nanos.into()))));
}

#[cfg(feature = "jiff")]
by_parts! {
    [] jiff::civil::Date, |date| (date.year(), date.month(), date.day()),
        |(year, month, day)| valid(Self::new(year, month, day).ok());
    [] jiff::civil::Time, |at| (at.hour(), at.minute(), at.second(), at.subsec_nanosecond()),
        |(hour, minute, second, nanos)| valid(Self::new(hour, minute, second, nanos).ok());
    [] jiff::civil::DateTime, |at| (at.date(), at.time()), |(date, time)| Self::from_parts(date, time);
    [] jiff::Timestamp, |at| at.as_nanosecond(), |nanos| valid(Self::from_nanosecond(nanos).ok());
    [] jiff::SignedDuration, |span| (span.as_secs(), span.subsec_nanos()), |(seconds, nanos)| valid(Self::from_secs(seconds).checked_add(Self::from_nanos(nanos.into())));
}
