//! Conversions to and from the types of `chrono` and `jiff`. Nanoseconds are rounded down.
#![cfg(any(feature = "chrono", feature = "jiff"))]

use super::date::Date;
use super::timestamp::Timestamp;
use crate::base::error::{Error, ErrorKind};

fn in_range<T>(converted: Option<T>, value: impl std::fmt::Debug) -> Result<T, Error> {
    converted.ok_or_else(|| {
        Error::new(ErrorKind::Overflow, format!("{value:?} is outside the range of the type that it is converted to"))
    })
}

#[cfg(feature = "chrono")]
mod with_chrono {
    use chrono::{DateTime, Datelike, NaiveDate, TimeZone, Utc};

    use super::{Date, Error, Timestamp, in_range};

    impl From<Timestamp> for DateTime<Utc> {
        fn from(at: Timestamp) -> Self {
            Self::from_timestamp_micros(at.0).expect("chrono has the years 1 to 9999")
        }
    }

    impl<Zone: TimeZone> TryFrom<DateTime<Zone>> for Timestamp {
        type Error = Error;

        fn try_from(at: DateTime<Zone>) -> Result<Self, Error> {
            in_range(Self::from_epoch_micros(at.timestamp_micros()), at)
        }
    }

    impl From<Date> for NaiveDate {
        fn from(date: Date) -> Self {
            DateTime::<Utc>::from(Timestamp::from(date)).date_naive()
        }
    }

    impl TryFrom<NaiveDate> for Date {
        type Error = Error;

        fn try_from(date: NaiveDate) -> Result<Self, Error> {
            in_range(Self::new(date.year(), date.month(), date.day()), date)
        }
    }
}

#[cfg(feature = "jiff")]
mod with_jiff {
    use super::{Date, Error, Timestamp, in_range};

    impl Timestamp {
        /// The day that it is in that time zone.
        ///
        /// # Panics
        ///
        /// If that is outside the years 1 to 9999.
        #[inline]
        #[track_caller]
        pub fn date_in(self, zone: &jiff::tz::TimeZone) -> Date {
            self.checked_date_in(zone).expect("the local date is outside the years 1 to 9999")
        }

        /// The hour that the clocks of that time zone show, from 0 to 23.
        #[inline]
        pub fn hour_in(self, zone: &jiff::tz::TimeZone) -> u32 {
            self.wall_clock(zone).hour()
        }

        pub(crate) fn checked_date_in(self, zone: &jiff::tz::TimeZone) -> Option<Date> {
            Self::from_epoch_micros(self.wall_clock(zone).0).map(Self::date)
        }

        /// It may be out of range.
        fn wall_clock(self, zone: &jiff::tz::TimeZone) -> Self {
            // No zone changes its offset in the last hours of 9999, which jiff's timestamps lack.
            let at = jiff::Timestamp::from_second(self.0.div_euclid(1_000_000)).unwrap_or(jiff::Timestamp::MAX);
            Self(self.0 + i64::from(zone.to_offset(at).seconds()) * 1_000_000)
        }
    }

    /// The last day of 9999 is beyond `jiff`'s timestamps.
    impl TryFrom<Timestamp> for jiff::Timestamp {
        type Error = Error;

        fn try_from(at: Timestamp) -> Result<Self, Error> {
            in_range(Self::from_microsecond(at.0).ok(), at)
        }
    }

    impl TryFrom<jiff::Timestamp> for Timestamp {
        type Error = Error;

        fn try_from(at: jiff::Timestamp) -> Result<Self, Error> {
            in_range(Self::from_epoch_micros(at.as_nanosecond().div_euclid(1000) as i64), at)
        }
    }

    impl From<Date> for jiff::civil::Date {
        fn from(date: Date) -> Self {
            jiff::civil::date(date.year() as i16, date.month() as i8, date.day() as i8)
        }
    }

    impl TryFrom<jiff::civil::Date> for Date {
        type Error = Error;

        fn try_from(date: jiff::civil::Date) -> Result<Self, Error> {
            in_range(Self::new(date.year().into(), date.month() as u32, date.day() as u32), date)
        }
    }
}
