//! Instants in UTC.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;

use chrono::{DateTime, FixedOffset, NaiveDateTime};

use super::date::{Date, Unit, Weekday};
use super::duration::{SignedDuration, clock};
use crate::base::error::{Error, ErrorKind};

const SECOND: i64 = 1_000_000;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

/// An instant in UTC, to the microsecond, in the years 1 to 9999.
///
/// It parses from RFC 3339, with a `T` or a space, and is taken to be in UTC if there is no offset.
/// Arithmetic that leaves the range is an [`Error`] in a query and a panic elsewhere, in every build profile.
///
/// ```
/// use pipewright::{SignedDuration, Timestamp, Unit, date};
///
/// let at: Timestamp = "2024-03-01T00:30:00+01:00".parse()?;
/// assert_eq!(at.to_string(), "2024-02-29 23:30:00");
/// assert_eq!((at.date(), at.hour()), (date!(2024-02-29), 23));
/// assert_eq!(at - at.trunc(Unit::Hour), SignedDuration::from_minutes(30));
/// # Ok::<(), pipewright::Error>(())
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(pub(crate) i64);

impl Timestamp {
    /// The start of 0001-01-01.
    pub const MIN: Self = Self(Date::MIN.0 as i64 * DAY);
    /// The last microsecond of 9999-12-31.
    pub const MAX: Self = Self((Date::MAX.0 as i64 + 1) * DAY - 1);

    /// That time of the day, if there is one.
    pub const fn new(date: Date, hour: u32, minute: u32, second: u32) -> Option<Self> {
        let time = hour as i64 * HOUR + minute as i64 * MINUTE + second as i64 * SECOND;
        if hour < 24 && minute < 60 && second < 60 { Some(Self(date.0 as i64 * DAY + time)) } else { None }
    }

    /// The instant this many microseconds after the start of 1970, if it is in range.
    #[inline]
    pub const fn from_epoch_micros(micros: i64) -> Option<Self> {
        if Self::MIN.0 <= micros && micros <= Self::MAX.0 { Some(Self(micros)) } else { None }
    }

    /// The number of microseconds since the start of 1970.
    #[inline]
    pub const fn epoch_micros(self) -> i64 {
        self.0
    }

    /// The day that it is in.
    #[inline]
    pub const fn date(self) -> Date {
        Date(self.0.div_euclid(DAY) as i32)
    }

    /// The year.
    #[inline]
    pub const fn year(self) -> i32 {
        self.date().year()
    }

    /// The month, from 1 to 12.
    #[inline]
    pub const fn month(self) -> u32 {
        self.date().month()
    }

    /// The day of the month, from 1 to 31.
    #[inline]
    pub const fn day(self) -> u32 {
        self.date().day()
    }

    /// The day of the week.
    #[inline]
    pub const fn weekday(self) -> Weekday {
        self.date().weekday()
    }

    /// The hour, from 0 to 23.
    #[inline]
    pub const fn hour(self) -> u32 {
        (self.time() / HOUR) as u32
    }

    /// The minute, from 0 to 59.
    #[inline]
    pub const fn minute(self) -> u32 {
        (self.time() / MINUTE % 60) as u32
    }

    /// The second, from 0 to 59.
    #[inline]
    pub const fn second(self) -> u32 {
        (self.time() / SECOND % 60) as u32
    }

    /// The same time on the day that [`Date::add_days`] gives.
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn add_days(self, days: i64) -> Self {
        self.on(self.date().add_days(days))
    }

    /// The same time on the day that [`Date::add_months`] gives.
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn add_months(self, months: i64) -> Self {
        self.on(self.date().add_months(months))
    }

    /// The number of midnights from `earlier` to this instant.
    #[inline]
    pub const fn days_since(self, earlier: Self) -> i64 {
        self.date().days_since(earlier.date())
    }

    /// As [`Date::months_since`].
    #[inline]
    pub const fn months_since(self, earlier: Self) -> i64 {
        self.date().months_since(earlier.date())
    }

    /// The start of the period that holds this instant.
    #[inline]
    #[must_use]
    pub const fn trunc(self, unit: Unit) -> Self {
        let length = match unit {
            Unit::Hour => HOUR,
            Unit::Minute => MINUTE,
            Unit::Second => SECOND,
            _ => return Self(self.date().trunc(unit).0 as i64 * DAY),
        };
        Self(self.0 - self.0.rem_euclid(length))
    }

    /// The start of the period of this length that holds this instant. Periods are counted from the start of 1970.
    ///
    /// In a query, `trunc` takes a length too.
    ///
    /// # Panics
    ///
    /// If the length is not positive, or the period starts before the year 1.
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn trunc_to(self, length: SignedDuration) -> Self {
        assert!(length > SignedDuration::ZERO, "a period has a positive length");
        self.checked_trunc_to(length).expect("the period starts before the year 1")
    }

    #[inline]
    pub(crate) fn checked_trunc_to(self, length: SignedDuration) -> Option<Self> {
        self.0.checked_sub(self.0.rem_euclid(length.as_micros())).and_then(Self::from_epoch_micros)
    }

    /// The same time on another day.
    #[inline]
    pub(crate) fn on(self, date: Date) -> Self {
        Self(Self::from(date).0 + self.time())
    }

    #[inline]
    const fn time(self) -> i64 {
        self.0.rem_euclid(DAY)
    }
}

/// The start of the day.
impl From<Date> for Timestamp {
    #[inline]
    fn from(date: Date) -> Self {
        Self(i64::from(date.0) * DAY)
    }
}

impl Add<SignedDuration> for Timestamp {
    type Output = Self;

    #[inline]
    #[track_caller]
    fn add(self, offset: SignedDuration) -> Self {
        let Some(sum) = Self::from_epoch_micros(self.0.saturating_add(offset.as_micros())) else {
            panic!("{self} plus {offset} is outside the years 1 to 9999")
        };
        sum
    }
}

impl Sub<SignedDuration> for Timestamp {
    type Output = Self;

    #[inline]
    #[track_caller]
    fn sub(self, offset: SignedDuration) -> Self {
        self + -offset
    }
}

impl Sub for Timestamp {
    type Output = SignedDuration;

    #[inline]
    fn sub(self, earlier: Self) -> SignedDuration {
        SignedDuration::from_micros(self.0 - earlier.0)
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{} {}", self.date(), clock(self.time().unsigned_abs())))
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Timestamp {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let without_offset = |_| text.replacen(' ', "T", 1).parse::<NaiveDateTime>();
        let parsed = text.parse::<DateTime<FixedOffset>>().map(|at| at.naive_utc()).or_else(without_offset);
        parsed.ok().and_then(|at| Self::from_epoch_micros(at.and_utc().timestamp_micros())).ok_or_else(|| {
            Error::new(
                ErrorKind::Parse,
                format!("{text:?} is not a timestamp of the years 1 to 9999, such as 2024-01-31 09:30:00"),
            )
        })
    }
}
