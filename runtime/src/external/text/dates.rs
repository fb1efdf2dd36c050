//! Dates and times as people write them.

use chrono::format::{Parsed, StrftimeItems, parse_and_remainder};
use chrono::{Datelike, NaiveDate, NaiveTime, Timelike};

use crate::{Date, Timestamp};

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
pub(super) enum Order {
    DayFirst,
    MonthFirst,
}

/// An instant as it is written, with the seconds by which its zone is ahead of UTC.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Written(NaiveDate, NaiveTime, i32);

/// `YYYY-MM-DD`.
#[inline(always)]
pub(super) fn plain(text: &[u8]) -> Option<Date> {
    let [_, _, _, _, b'-', _, _, b'-', _, _] = text else { return None };
    let number = |digits: &[u8]| {
        digits.iter().try_fold(0, |number, byte| byte.is_ascii_digit().then(|| number * 10 + u32::from(byte - b'0')))
    };
    Date::new(number(&text[..4])? as i32, number(&text[5..7])?, number(&text[8..])?)
}

fn prefix<'t>(text: &'t str, format: &str) -> Option<(Parsed, &'t str)> {
    let mut parsed = Parsed::new();
    parse_and_remainder(&mut parsed, text, StrftimeItems::new(format)).ok().map(|rest| (parsed, rest))
}

/// A date in this format, and then perhaps a time and a zone.
pub(super) fn in_format(text: &str, format: &str) -> Option<Written> {
    let (parsed, rest) = prefix(text, format)?;
    let (date, rest) = (parsed.to_naive_date().ok()?, rest.trim_start_matches([' ', 'T', 't', ',']));
    if rest.is_empty() {
        return Some(Written(date, parsed.to_naive_time().unwrap_or(NaiveTime::MIN), parsed.offset().unwrap_or(0)));
    }
    TIMES.iter().find_map(|format| {
        let (time, zone) = prefix(rest, format)?;
        let offset = match zone.trim() {
            "" | "UTC" | "GMT" => 0,
            zone => prefix(zone, "%#z").filter(|(_, rest)| rest.is_empty())?.0.offset()?,
        };
        Some(Written(date, time.to_naive_time().ok()?, offset))
    })
}

/// With no order, only spellings that need none.
pub(super) fn read(text: &str, order: Option<Order>) -> Option<Written> {
    let formats = order.map_or(UNAMBIGUOUS, |order| if order == Order::DayFirst { DAY_FIRST } else { MONTH_FIRST });
    // chrono reads `24` as the year 24, and `202411` as a whole date.
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    let has_whole_year =
        |written: &Written| text.contains(&format!("{:04}", written.0.year())) && (digits <= 4 || digits == 8);
    formats
        .iter()
        .filter(|format| **format != "%Y%m%d" || digits == 8)
        .find_map(|format| in_format(text, format).filter(has_whole_year))
}

impl Written {
    pub fn date(self) -> Result<Date, String> {
        if self.1 != NaiveTime::MIN {
            return Err("has a time of day: make the field a `Timestamp`".to_owned());
        }
        Date::new(self.0.year(), self.0.month(), self.0.day())
            .ok_or_else(|| "is outside the years 1 to 9999".to_owned())
    }

    pub fn timestamp(self) -> Result<Timestamp, String> {
        if !self.1.nanosecond().is_multiple_of(1000) {
            return Err("is finer than the microseconds of a `Timestamp`".to_owned());
        }
        let micros = self.0.and_time(self.1).and_utc().timestamp_micros() - i64::from(self.2) * 1_000_000;
        Timestamp::from_epoch_micros(micros).ok_or_else(|| "is outside the years 1 to 9999".to_owned())
    }
}

/// `[-]H:MM:SS[.ffffff]`, in microseconds.
pub(super) fn duration(text: &str) -> Option<i128> {
    let (sign, text) = text.strip_prefix('-').map_or((1, text), |text| (-1, text));
    let (hours, rest) = text.split_once(':')?;
    let rest = NaiveTime::parse_from_str(&format!("0:{rest}"), "%H:%M:%S%.f")
        .ok()
        .filter(|rest| rest.nanosecond().is_multiple_of(1000))?;
    Some(
        sign * ((i128::from(hours.parse::<u64>().ok()?) * 3600 + i128::from(rest.num_seconds_from_midnight()))
            * 1_000_000
            + i128::from(rest.nanosecond() / 1000)),
    )
}
