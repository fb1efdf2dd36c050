//! Calendar dates.

use std::fmt;
use std::str::FromStr;

use crate::base::error::{Error, ErrorKind};

/// A day of the proleptic Gregorian calendar, from 0001-01-01 to 9999-12-31.
///
/// ```
/// use pipewright::{Date, Unit, date};
///
/// let placed = date!(2024-01-31);
/// assert_eq!(placed.add_months(1), date!(2024-02-29));
/// assert_eq!(placed.trunc(Unit::Month).to_string(), "2024-01-01");
/// assert_eq!("2024-03-01".parse::<Date>()?.days_since(placed), 30);
/// # Ok::<(), pipewright::Error>(())
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Date(pub(crate) i32);

/// A day of the week. Weeks start on Monday.
///
/// All seven are here to stay, so a `match` needs no wildcard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub enum Weekday {
    Monday = 1,
    Tuesday,
    Wednesday,
    Thursday,
    Friday,
    Saturday,
    Sunday,
}

/// A period, for [`Date::trunc`] and [`Timestamp::trunc`](crate::Timestamp::trunc).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Unit {
    Year,
    Quarter,
    Month,
    /// From Monday to Sunday.
    Week,
    Day,
    Hour,
    Minute,
    Second,
}

impl Date {
    /// 0001-01-01.
    pub const MIN: Self = Self(datealgo::date_to_rd((1, 1, 1)));
    /// 9999-12-31.
    pub const MAX: Self = Self(datealgo::date_to_rd((9999, 12, 31)));

    /// The date, if it exists. For a constant, [`date!`](crate::date) checks this at build time.
    #[inline]
    pub const fn new(year: i32, month: u32, day: u32) -> Option<Self> {
        let exists = matches!((year, month, day), (1..=9999, 1..=12, 1..))
            && day <= datealgo::days_in_month(year, month as u8) as u32;
        if exists { Some(Self(datealgo::date_to_rd((year, month as u8, day as u8)))) } else { None }
    }

    /// The date this many days after 1970-01-01, if it is in range.
    #[inline]
    pub const fn from_epoch_days(days: i32) -> Option<Self> {
        if Self::MIN.0 <= days && days <= Self::MAX.0 { Some(Self(days)) } else { None }
    }

    /// The number of days since 1970-01-01.
    #[inline]
    pub const fn epoch_days(self) -> i32 {
        self.0
    }

    /// The year.
    #[inline]
    pub const fn year(self) -> i32 {
        datealgo::rd_to_date(self.0).0
    }

    /// The month, from 1 to 12.
    #[inline]
    pub const fn month(self) -> u32 {
        datealgo::rd_to_date(self.0).1 as u32
    }

    /// The day of the month, from 1 to 31.
    #[inline]
    pub const fn day(self) -> u32 {
        datealgo::rd_to_date(self.0).2 as u32
    }

    /// The day of the week.
    #[inline]
    pub const fn weekday(self) -> Weekday {
        use Weekday::{Friday, Monday, Saturday, Sunday, Thursday, Tuesday, Wednesday};
        [Monday, Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday][datealgo::rd_to_weekday(self.0) as usize - 1]
    }

    /// The date this many days later, or earlier if negative.
    ///
    /// # Panics
    ///
    /// If the result is outside the years 1 to 9999. In a query, that is an [`Error`].
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn add_days(self, days: i64) -> Self {
        let Some(date) = self.checked_add_days(days) else { out_of_range(self, days, "days") };
        date
    }

    #[inline]
    pub(crate) fn checked_add_days(self, days: i64) -> Option<Self> {
        i32::try_from(days.saturating_add(self.0.into())).ok().and_then(Self::from_epoch_days)
    }

    /// The same day this many months later, or the last day of that month if it is shorter.
    ///
    /// # Panics
    ///
    /// If the result is outside the years 1 to 9999. In a query, that is an [`Error`].
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn add_months(self, months: i64) -> Self {
        let Some(date) = self.checked_add_months(months) else { out_of_range(self, months, "months") };
        date
    }

    #[inline]
    pub(crate) fn checked_add_months(self, months: i64) -> Option<Self> {
        let target = self.month_number().saturating_add(months);
        let (year @ 1..=9999, month) = (target.div_euclid(12), target.rem_euclid(12) as u8 + 1) else { return None };
        let day = (self.day() as u8).min(datealgo::days_in_month(year as i32, month));
        Some(Self(datealgo::date_to_rd((year as i32, month, day))))
    }

    /// The number of days from `earlier` to this date.
    #[inline]
    pub const fn days_since(self, earlier: Self) -> i64 {
        (self.0 - earlier.0) as i64
    }

    /// The number of calendar months from that of `earlier` to that of this date. The days do not
    /// count: from January 31 to February 1 is one month.
    #[inline]
    pub const fn months_since(self, earlier: Self) -> i64 {
        self.month_number() - earlier.month_number()
    }

    /// The first day of the period that holds this date.
    #[inline]
    #[must_use]
    pub const fn trunc(self, unit: Unit) -> Self {
        let (year, month, _) = datealgo::rd_to_date(self.0);
        Self(match unit {
            Unit::Year => datealgo::date_to_rd((year, 1, 1)),
            Unit::Quarter => datealgo::date_to_rd((year, month - (month - 1) % 3, 1)),
            Unit::Month => datealgo::date_to_rd((year, month, 1)),
            // `Date::MIN` is a Monday, so this stays in range.
            Unit::Week => self.0 - (self.weekday() as i32 - 1),
            Unit::Day | Unit::Hour | Unit::Minute | Unit::Second => self.0,
        })
    }

    #[inline]
    const fn month_number(self) -> i64 {
        let (year, month, _) = datealgo::rd_to_date(self.0);
        year as i64 * 12 + (month as i64 - 1)
    }
}

#[cold]
#[track_caller]
fn out_of_range(date: Date, amount: i64, unit: &str) -> ! {
    panic!("{date} plus {amount} {unit} is outside the years 1 to 9999")
}

/// What `date!` expands to, once it has checked the date.
pub const fn date_literal(epoch_days: i32) -> Date {
    Date::from_epoch_days(epoch_days).expect("a date is within the years 1 to 9999")
}

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{:04}-{:02}-{:02}", self.year(), self.month(), self.day()))
    }
}

impl fmt::Debug for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Weekday {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}"))
    }
}

/// Reads `YYYY-MM-DD`.
impl FromStr for Date {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let number = |digits: &str| digits.parse().ok().filter(|_| !digits.starts_with('+'));
        let date = || match text.as_bytes() {
            [_, _, _, _, b'-', _, _, b'-', _, _] => {
                Self::new(number(&text[..4])? as i32, number(&text[5..7])?, number(&text[8..])?)
            }
            _ => None,
        };
        date().ok_or_else(|| Error::new(ErrorKind::Parse, format!("{text:?} is not a date of the form YYYY-MM-DD")))
    }
}
