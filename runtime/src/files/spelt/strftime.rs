//! Reads text in a `strftime` format.
//!
//! chrono reads each item. Left alone, it takes `25` for a whole year, counts `%f` in nanoseconds,
//! skips `%Z` and allows `%s` no sign, so those are watched or read here.

use chrono::format::{Fixed, Item, Numeric, Pad, Parsed, StrftimeItems, parse_and_remainder};
use chrono::{DateTime, NaiveDateTime, NaiveTime, TimeDelta};

const UTC_NAMES: [&str; 7] = ["Etc/UTC", "Etc/GMT", "UTC", "GMT", "WET", "UT", "Z"];

/// Why a text is not read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unread {
    Mismatch,
    YearDigits,
    UnknownHalfOfDay,
}

impl Unread {
    /// Completes "the value ..".
    pub fn explained(self, format: &str) -> String {
        let cause = match self {
            Self::Mismatch => "",
            Self::YearDigits => ": `%Y` is a year of four digits, and `%y` one of two",
            Self::UnknownHalfOfDay => ": `%I` needs `%p` for AM or PM, and `%H` is an hour up to 23",
        };
        format!("is no date in the format {format:?}{cause}")
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Zone {
    Unstated,
    /// Its name does not tell its offset.
    Unknown,
    /// Of UTC, by these seconds.
    Ahead(i32),
}

/// What has been read of one value.
#[derive(Clone, Default)]
pub(super) struct Parts<'t> {
    parsed: Parsed,
    zone: &'t str,
    has_short_year: bool,
    is_before_epoch: bool,
}

fn leading_digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

/// The seconds by which a zone is ahead of UTC. Other names do not tell: `CST` is in America and in China.
pub(super) fn offset(zone: &str) -> Option<i32> {
    let zone = zone.trim_matches(['(', ')', '[', ']']);
    let name = UTC_NAMES.iter().find(|name| zone.get(..name.len()).is_some_and(|it| it.eq_ignore_ascii_case(name)));
    match &zone[name.map_or(0, |name| name.len())..] {
        "" => Some(0),
        // The zone database gives these the opposite sign.
        _ if zone.contains('/') => None,
        digits => {
            let mut parsed = Parsed::new();
            chrono::format::parse(&mut parsed, digits, StrftimeItems::new("%#z")).ok()?;
            parsed.to_fixed_offset().ok().map(|offset| offset.local_minus_utc())
        }
    }
}

impl<'t> Parts<'t> {
    /// Reads the start of the text, and gives the rest.
    pub fn read(&mut self, mut text: &'t str, format: &str) -> Result<&'t str, Unread> {
        let (mut items, mut follows_number) = (StrftimeItems::new(format).peekable(), false);
        while let Some(item) = items.next() {
            text = match &item {
                Item::Numeric(Numeric::Nanosecond, Pad::Zero) => self.fraction(text)?,
                Item::Fixed(Fixed::Nanosecond) => text.strip_prefix('.').map_or(Ok(text), |it| self.fraction(it))?,
                Item::Numeric(Numeric::Timestamp, _) => {
                    self.is_before_epoch = text.starts_with('-');
                    self.item(&text[usize::from(self.is_before_epoch)..], &item)?
                }
                Item::Numeric(number, pad) => {
                    let rest = self.item(text, &item)?;
                    let digits = text[..text.len() - rest.len()].trim_start();
                    let width = match number {
                        Numeric::Year | Numeric::IsoYear => 4,
                        Numeric::Ordinal => 3,
                        Numeric::Quarter | Numeric::NumDaysFromSun | Numeric::WeekdayFromMon => 1,
                        _ => 2,
                    };
                    if width == 4 && digits.len() < 4 && digits.trim_start_matches('0').len() <= 2 {
                        self.has_short_year = true;
                    } else if follows_number && *pad == Pad::Zero && digits.len() < width {
                        // Where numbers touch, any of them may be the one that lacks a digit.
                        return Err(Unread::Mismatch);
                    }
                    if *number == Numeric::YearMod100
                        && leading_digits(rest) == 2
                        && !matches!(items.peek(), Some(Item::Numeric(..)))
                    {
                        return Err(Unread::YearDigits);
                    }
                    rest
                }
                Item::Fixed(Fixed::TimezoneName) => {
                    let rest = self.item(text, &item)?;
                    self.zone = &text[..text.len() - rest.len()];
                    rest
                }
                _ => self.item(text, &item)?,
            };
            follows_number = matches!(item, Item::Numeric(..));
        }
        Ok(text)
    }

    fn item(&mut self, text: &'t str, item: &Item<'_>) -> Result<&'t str, Unread> {
        parse_and_remainder(&mut self.parsed, text, std::iter::once(item)).map_err(|_| Unread::Mismatch)
    }

    /// The digits after a second's point.
    fn fraction(&mut self, text: &'t str) -> Result<&'t str, Unread> {
        let (digits, rest) = text.split_at(leading_digits(text));
        let (kept, finer) = digits.split_at(digits.len().min(9));
        let nanos = kept.parse::<i64>().map_err(|_| Unread::Mismatch)? * 10_i64.pow(9 - kept.len() as u32);
        // What is finer still must not pass for a whole number of microseconds.
        let nanos = nanos | i64::from(finer.bytes().any(|digit| digit != b'0'));
        self.parsed.set_nanosecond(nanos).map(|()| rest).map_err(|_| Unread::Mismatch)
    }

    pub fn has_time(&self) -> bool {
        let parsed = &self.parsed;
        [parsed.hour_div_12(), parsed.hour_mod_12(), parsed.minute(), parsed.second(), parsed.nanosecond()] != [None; 5]
            || parsed.timestamp().is_some()
    }

    pub fn set_offset(&mut self, seconds: i32) -> Option<()> {
        self.parsed.set_offset(seconds.into()).ok()
    }

    pub fn time(&mut self) -> Result<NaiveTime, Unread> {
        if !self.has_time() {
            return Ok(NaiveTime::MIN);
        }
        if self.parsed.hour_mod_12().is_some() && self.parsed.hour_div_12().is_none() {
            return Err(Unread::UnknownHalfOfDay);
        }
        if self.parsed.minute().is_none() && self.parsed.second().is_none() {
            self.parsed.set_minute(0).map_err(|_| Unread::Mismatch)?;
        }
        self.parsed.to_naive_time().map_err(|_| Unread::Mismatch)
    }

    /// The local time, and its zone.
    pub fn finish(mut self) -> Result<(NaiveDateTime, Zone), Unread> {
        if let Some(seconds) = self.parsed.timestamp() {
            let span = TimeDelta::new(seconds, self.parsed.nanosecond().unwrap_or(0)).ok_or(Unread::Mismatch)?;
            let instant = DateTime::UNIX_EPOCH.checked_add_signed(if self.is_before_epoch { -span } else { span });
            return Ok((instant.ok_or(Unread::Mismatch)?.naive_utc(), Zone::Ahead(0)));
        }
        if self.has_short_year {
            return Err(Unread::YearDigits);
        }
        // A month stands for its first day.
        let parsed = &self.parsed;
        if parsed.month().is_some() && [parsed.day(), parsed.ordinal()] == [None; 2] && parsed.weekday().is_none() {
            self.parsed.set_day(1).map_err(|_| Unread::Mismatch)?;
        }
        let date = self.parsed.to_naive_date().map_err(|_| Unread::Mismatch)?;
        let offset = match self.parsed.offset() {
            Some(_) => Zone::Ahead(self.parsed.to_fixed_offset().map_err(|_| Unread::Mismatch)?.local_minus_utc()),
            None if self.zone.is_empty() => Zone::Unstated,
            None => offset(self.zone).map_or(Zone::Unknown, Zone::Ahead),
        };
        Ok((date.and_time(self.time()?), offset))
    }
}
