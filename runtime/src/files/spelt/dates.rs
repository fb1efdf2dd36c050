//! Dates and times as people write them.

use chrono::{Datelike, NaiveDateTime, NaiveTime, Timelike};

use super::strftime::{Parts, Unread, Zone};
use super::{numbers, strftime};
use crate::files::field::{Cell, DAY_NANOS, Kind, Logical, Type};
use crate::value::date::Date;

const SECOND: i128 = 1_000_000_000;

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
pub(crate) enum DateOrder {
    DayFirst,
    MonthFirst,
}

/// An instant as it is written.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Written(NaiveDateTime, Zone);

/// `YYYY-MM-DD`.
#[inline(always)]
pub(crate) fn plain(text: &[u8]) -> Option<Date> {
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
pub(crate) fn read_as(text: &str, format: &str) -> Result<Written, String> {
    in_format(text, format).or_else(|unread| {
        let is_iso = plain(text.as_bytes().get(..10).unwrap_or_default()).is_some()
            && unread != Unread::UnknownHalfOfDay
            && !["%Y-%d", "%Y-%-d", "%Y-%e"].iter().any(|swapped| format.starts_with(swapped));
        is_iso.then(|| read(text, None)).flatten().ok_or_else(|| unread.explained(format))
    })
}

/// With no order, only spellings that need none.
pub(crate) fn read(text: &str, order: Option<DateOrder>) -> Option<Written> {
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
    /// The cell of a date or a timestamp.
    pub fn cell(self, ty: &Type) -> Result<Cell<'static>, String> {
        let Self(local, zone) = self;
        if !(1..=9999).contains(&local.year()) {
            return Err("is outside the years 1 to 9999".to_owned());
        }
        let nanos = i128::from(local.and_utc().timestamp()) * SECOND + i128::from(local.nanosecond());
        match zone {
            Zone::Unstated => ty.time(nanos, true),
            _ if matches!(ty.kind, Kind::Date) => ty.time(nanos, true),
            Zone::Unknown => {
                Err("has a zone whose name does not tell its offset: write one such as +02:00, or put the \
                                  name in place of `%Z` to read the local time as UTC"
                    .to_owned())
            }
            Zone::Ahead(seconds) if seconds != 0 && ty.logical == Logical::Local => {
                Err("has an offset, which a time without a zone cannot keep: read it as a timestamp".to_owned())
            }
            Zone::Ahead(seconds) => ty.time(nanos - i128::from(seconds) * SECOND, false),
        }
    }
}

/// The units of `10^-places` in a plain number, unless it has more places.
fn units(text: &str, places: u32) -> Option<i128> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte));
    let number = numbers::normalized(text, '.').filter(|_| is_plain)?;
    match numbers::cell(&number, &Kind::Decimal { scale: places, wide: true }) {
        Ok(Cell::Wide(units)) => Some(units).filter(|units| units.unsigned_abs() >> 100 == 0),
        _ => None,
    }
}

/// `None` unless the text is a number and the source has a unit for those.
pub(crate) fn since_epoch(text: &str, ty: &Type) -> Option<Result<Cell<'static>, String>> {
    Some(ty.time(units(text, ty.epoch_unit()?.places())?, false))
}

/// A spreadsheet's count of days. Its fraction is saved with 15 digits in all, and so is rounded to milliseconds.
pub(crate) fn serial(text: &str, ty: &Type) -> Option<Result<Cell<'static>, String>> {
    const DAYS_TO_1970: i128 = 25_569;
    const PLACES: u32 = 18;
    let millis =
        (units(&text.replacen(',', ".", 1), PLACES)? * 86_400 + 10_i128.pow(PLACES - 3) / 2) / 10_i128.pow(PLACES - 3);
    Some(if millis * 1_000_000 < 61 * DAY_NANOS {
        Err("is before March 1900, where spreadsheets differ in their dates".to_owned())
    } else {
        ty.time(millis * 1_000_000 - DAYS_TO_1970 * DAY_NANOS, true)
    })
}

/// In nanoseconds: `[-]H:MM:SS[.fff]`, or ISO 8601's form. A time of day needs no seconds.
pub(crate) fn duration(text: &str, is_time_of_day: bool) -> Option<i128> {
    if is_time_of_day {
        return TIMES.iter().find_map(|format| clock(text, format));
    }
    // DuckDB, PostgreSQL and Python write days before the clock, each with a sign of its own.
    if let Some((days, clock)) = text.split_once(" days").or_else(|| text.split_once(" day")) {
        let clock = Some(clock.trim_start_matches([',', ' ', '+'])).filter(|clock| !clock.contains(['d', 'P', 'p']))?;
        return Some(
            i128::from(days.parse::<i32>().ok()?) * DAY_NANOS
                + if clock.is_empty() { 0 } else { duration(clock, false)? },
        );
    }
    let (sign, text) = text.strip_prefix('-').map_or((1, text), |text| (-1, text));
    if let Some(period) = text.strip_prefix(['P', 'p']) {
        return Some(sign * iso_duration(&period.to_ascii_uppercase())?);
    }
    let (hours, rest) = text.split_once(':')?;
    Some(sign * (i128::from(hours.parse::<u64>().ok()?) * 3600 * SECOND + clock(&format!("0:{rest}"), "%H:%M:%S%.f")?))
}

fn clock(text: &str, format: &str) -> Option<i128> {
    let mut parts = Parts::default();
    parts.read(text, format).ok().filter(|unread| unread.is_empty())?;
    let time: NaiveTime = parts.time().ok()?;
    Some(i128::from(time.num_seconds_from_midnight()) * SECOND + i128::from(time.nanosecond()))
}

/// What follows the `P`. Years and months have no fixed length, so they must be zero. Java signs each part.
fn iso_duration(period: &str) -> Option<i128> {
    let (days, time) = period.split_once('T').unwrap_or((period, ""));
    let sum = |mut rest: &str, designators: &[(char, i128)]| {
        let mut total = 0_i128;
        for &(designator, seconds) in designators {
            if let Some((count, later)) = rest.split_once(designator) {
                let nanos = units(&count.replacen(',', ".", 1), 9).filter(|&nanos| seconds > 0 || nanos == 0)?;
                (total, rest) = (total + nanos * seconds, later);
            }
        }
        rest.is_empty().then_some(total)
    };
    (!period.is_empty() && !period.ends_with('T')).then_some(())?;
    Some(
        sum(days, &[('Y', 0), ('M', 0), ('W', 604_800), ('D', 86_400)])?
            + sum(time, &[('H', 3600), ('M', 60), ('S', 1)])?,
    )
}
