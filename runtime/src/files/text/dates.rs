//! Dates and times as people write them.

use chrono::{Datelike, NaiveDateTime, NaiveTime, Timelike};

use super::strftime;
use super::strftime::{Parts, Unread};
use crate::value::date::Date;
use crate::value::timestamp::Timestamp;

/// The spellings that have one reading.
const UNAMBIGUOUS: &[&str] = &[
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d %B %Y",
    "%d-%B-%Y",
    "%d/%B/%Y",
    "%d. %B %Y",
    "%B %d, %Y",
    "%B %d %Y",
    "%Y-%B-%d",
    "%A, %d %B %Y",
    "%A, %B %d, %Y",
    "%Y%m%d",
];
const DAY_FIRST: &[&str] = &["%d/%m/%Y", "%d-%m-%Y"];
const MONTH_FIRST: &[&str] = &["%m/%d/%Y", "%m-%d-%Y"];

const TIMES: &[&str] = &["%I:%M:%S%.f %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum DateOrder {
    DayFirst,
    MonthFirst,
}

/// An instant as it is written, with the seconds by which its zone is ahead of UTC if they are known.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Written(NaiveDateTime, Option<i32>);

/// `YYYY-MM-DD`.
#[inline(always)]
pub(super) fn plain(text: &[u8]) -> Option<Date> {
    let [_, _, _, _, b'-', _, _, b'-', _, _] = text else { return None };
    let number = |digits: &[u8]| {
        digits.iter().try_fold(0, |number, byte| byte.is_ascii_digit().then(|| number * 10 + u32::from(byte - b'0')))
    };
    Date::new(number(&text[..4])? as i32, number(&text[5..7])?, number(&text[8..])?)
}

/// A date in this format, and then perhaps a time and a zone.
fn in_format(text: &str, format: &str) -> Result<Written, Unread> {
    let mut parts = Parts::default();
    let rest = parts.read(text, format)?.trim_start_matches([' ', 'T', 't', ',']);
    if !rest.is_empty() {
        let with_time = |format: &&str| {
            let mut parts = parts.clone();
            match parts.read(rest, format).ok()?.trim() {
                "" => {}
                zone => parts.set_offset(strftime::offset(zone)?)?,
            }
            Some(parts)
        };
        parts = TIMES.iter().filter(|_| !parts.has_time()).find_map(with_time).ok_or(Unread::Mismatch)?;
    }
    parts.finish().map(|(local, offset)| Written(local, offset))
}

/// In the user's format, or else as ISO 8601 if the format would not read that in another way.
pub(super) fn read_as(text: &str, format: &str) -> Result<Written, String> {
    in_format(text, format).or_else(|unread| {
        let is_iso = plain(text.as_bytes().get(..10).unwrap_or_default()).is_some()
            && unread != Unread::UnknownHalfOfDay
            && !["%Y-%d", "%Y-%-d", "%Y-%e"].iter().any(|swapped| format.starts_with(swapped));
        is_iso.then(|| read(text, None)).flatten().ok_or_else(|| unread.explained(format))
    })
}

/// With no order, only spellings that need none.
pub(super) fn read(text: &str, order: Option<DateOrder>) -> Option<Written> {
    let formats = order.map_or(UNAMBIGUOUS, |order| if order == DateOrder::DayFirst { DAY_FIRST } else { MONTH_FIRST });
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    // Without a format, three digits are a slip rather than a year.
    let has_whole_year = |written: &Written| {
        let year = written.0.year();
        (year >= 1000 || text.contains(&format!("{year:04}"))) && (digits <= 4 || digits == 8)
    };
    formats
        .iter()
        .filter(|format| **format != "%Y%m%d" || digits == 8)
        .find_map(|format| in_format(text, format).ok().filter(has_whole_year))
}

impl Written {
    pub fn date(self) -> Result<Date, String> {
        if self.0.time() != NaiveTime::MIN {
            return Err("has a time of day: make the field a `Timestamp`".to_owned());
        }
        Date::new(self.0.year(), self.0.month(), self.0.day())
            .ok_or_else(|| "is outside the years 1 to 9999".to_owned())
    }

    pub fn timestamp(self) -> Result<Timestamp, String> {
        if !self.0.nanosecond().is_multiple_of(1000) {
            return Err("is finer than the microseconds of a `Timestamp`".to_owned());
        }
        let offset = self.1.ok_or(
            "has a zone whose name does not tell its offset: write one such as +02:00, or put the name in place of `%Z` \
             to read the local time as UTC",
        )?;
        let micros = self.0.and_utc().timestamp_micros() - i64::from(offset) * 1_000_000;
        Timestamp::from_epoch_micros(micros).ok_or_else(|| "is outside the years 1 to 9999".to_owned())
    }
}

/// `[-]H:MM:SS[.ffffff]`, in microseconds.
pub(super) fn duration(text: &str) -> Option<i128> {
    let (sign, text) = text.strip_prefix('-').map_or((1, text), |text| (-1, text));
    let (hours, rest) = text.split_once(':')?;
    let (rest, mut parts) = (format!("0:{rest}"), Parts::default());
    parts.read(&rest, "%H:%M:%S%.f").ok().filter(|unread| unread.is_empty())?;
    let rest = parts.time().ok().filter(|rest| rest.nanosecond().is_multiple_of(1000))?;
    Some(
        sign * ((i128::from(hours.parse::<u64>().ok()?) * 3600 + i128::from(rest.num_seconds_from_midnight()))
            * 1_000_000
            + i128::from(rest.nanosecond() / 1000)),
    )
}
