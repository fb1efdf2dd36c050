//! How one file spells its values, and the cell that a text stands for under that.
//!
//! A value with two readings is settled by an option, or by the unambiguous values at the start of
//! its file. Failing that it is an error, never a guess. Where the start shows nothing, the
//! later values must [agree](super::agreement).

use std::borrow::Cow;

use super::Options;
use super::agreement::{Answers, Question};
use crate::base::error::{Error, ErrorKind, Result};
use crate::files::columns::Builder;
use crate::files::field::{Cell, Kind, Type};
use crate::files::spelt::dates::{DateOrder, Written};
use crate::files::spelt::{self, dates, numbers};

const NO_VALUE: [&str; 6] = ["", "na", "n/a", "#n/a", "null", "none"];

#[inline(always)]
fn is_no_value(text: &str) -> bool {
    NO_VALUE.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// What the unambiguous values have shown.
#[derive(Clone, Copy, Default, PartialEq)]
enum Evidence<T> {
    #[default]
    None,
    Only(T),
    Mixed,
}

impl<T: Copy + PartialEq> Evidence<T> {
    /// Notes which of two readings are possible.
    fn note(&mut self, readings: [(T, bool); 2]) {
        let ([(shown, true), (_, false)] | [(_, false), (shown, true)]) = readings else { return };
        *self = self.and(Self::Only(shown));
    }

    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::None, only) | (only, Self::None) => only,
            _ if self == other => self,
            _ => Self::Mixed,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Shortcut {
    None,
    Number {
        scale: u32,
        least: i64,
        greatest: i64,
    },
    /// A decimal without a point, while the file may have none.
    Whole {
        scale: u32,
    },
    Date,
    Text,
}

impl Shortcut {
    /// For numbers that are known to have a decimal point.
    pub fn of_number(ty: &Type) -> Self {
        let (least, greatest) = ty.kind.range();
        match ty.kind {
            Kind::Integer { .. } | Kind::Decimal { wide: false, .. } if ty.check.is_none() => Self::Number {
                scale: ty.kind.scale(),
                least: least as i64,
                greatest: greatest.try_into().unwrap_or(i64::MAX),
            },
            _ => Self::None,
        }
    }

    /// As [`Self::push`], for bytes that are known to be UTF-8.
    #[inline(always)]
    pub fn push_text(self, text: &str, builder: &mut Builder) -> bool {
        match self {
            Self::Text => (!text.is_empty()).then(|| builder.push_text(text)).is_some(),
            _ => self.push(text.as_bytes(), builder),
        }
    }

    /// Adds the value if it is plainly spelt, and returns whether it did.
    #[inline(always)]
    pub fn push(self, bytes: &[u8], builder: &mut Builder) -> bool {
        let word = match self {
            Self::None => None,
            Self::Number { scale, least, greatest } => {
                numbers::plain(bytes, scale).filter(|units| (least..=greatest).contains(units))
            }
            Self::Whole { scale } => numbers::plain(bytes, scale).filter(|_| !bytes.contains(&b'.')),
            Self::Date => dates::plain(bytes).map(|date| date.epoch_days().into()),
            Self::Text => {
                return !bytes.is_empty() && str::from_utf8(bytes).map(|text| builder.push_text(text)).is_ok();
            }
        };
        word.map(|word| builder.push_word(word)).is_some()
    }
}

pub(crate) struct Spelling<'a> {
    options: &'a Options,
    decimal: Evidence<char>,
    order: Evidence<DateOrder>,
    /// Whether `1.234` has a decimal point, if nothing says otherwise.
    expects_point: bool,
    /// So that the quick parsers may read plain numbers.
    has_point: bool,
}

impl<'a> Spelling<'a> {
    pub fn new(options: &'a Options, expects_point: bool) -> Result<Self> {
        if let Some(other) = options.decimal_separator.filter(|separator| !['.', ','].contains(separator)) {
            return Err(Error::new(
                ErrorKind::InvalidArgument,
                format!("a decimal separator is '.' or ',', and not {other:?}"),
            ));
        }
        let mut spelling =
            Self { options, decimal: Evidence::None, order: Evidence::None, expects_point, has_point: false };
        spelling.settle();
        Ok(spelling)
    }

    pub fn observe(&mut self, text: &str, kind: &Kind) {
        let text = text.trim();
        match kind {
            _ if kind.is_number() && text.contains(['.', ',']) => {
                self.decimal
                    .note(['.', ','].map(|separator| (separator, numbers::normalized(text, separator).is_some())));
            }
            Kind::Date | Kind::Timestamp if !text.get(4..).is_some_and(|rest| rest.starts_with('-')) => {
                self.order.note(
                    [DateOrder::DayFirst, DateOrder::MonthFirst]
                        .map(|order| (order, dates::read(text, Some(order)).is_some())),
                );
            }
            _ => {}
        }
        self.settle();
    }

    /// Follows any change of the evidence, over which an option wins.
    fn settle(&mut self) {
        self.decimal = self.options.decimal_separator.map_or(self.decimal, Evidence::Only);
        self.has_point = self.decimal == Evidence::Only('.') || self.decimal == Evidence::None && self.expects_point;
    }

    /// Takes what `observe` shows of one record, if that `is_row` by its own spelling. A bad row must not decide how
    /// the good ones are read.
    pub(super) fn learn<T>(
        &mut self,
        record: &mut T,
        observe: impl FnOnce(&mut T, &mut Self),
        is_row: impl FnOnce(&T, &Self, &mut Answers) -> bool,
    ) {
        let answers = &mut Answers::default();
        let mut own = Self { decimal: Evidence::None, order: Evidence::None, expects_point: false, ..*self };
        own.settle();
        observe(record, &mut own);
        let both = (self.decimal.and(own.decimal), self.order.and(own.order));
        if both != (self.decimal, self.order) && (is_row(record, &own, answers) || answers.is_ambiguous) {
            (self.decimal, self.order) = both;
            self.settle();
        }
    }

    /// Whether the same has been shown to both.
    #[cfg(feature = "ndjson")]
    pub(super) fn agrees_with(&self, other: &Self) -> bool {
        (self.decimal, self.order) == (other.decimal, other.order)
    }

    pub fn knows_decimal_separator(&self) -> bool {
        matches!(self.decimal, Evidence::Only(_))
    }

    /// Whether `1.234` is read with a decimal point only for want of evidence.
    pub fn assumes_point(&self) -> bool {
        self.has_point && self.decimal == Evidence::None
    }

    /// Takes a number that the query does not use, whose comma may yet show that assumption wrong.
    #[inline(always)]
    pub fn glance(&self, bytes: &[u8], answers: &mut Answers) {
        if bytes.contains(&b',')
            && !answers.has(Question::HasDecimalPoint, false)
            && let Ok(text) = str::from_utf8(bytes.trim_ascii())
            && numbers::normalized(text, '.').is_none()
            && numbers::normalized(text, ',').is_some()
        {
            answers.give(Question::HasDecimalPoint, false, text);
        }
    }

    /// Whether this text stands for no value in a column that is not text.
    pub fn is_missing(&self, text: &str) -> bool {
        is_no_value(text) || self.options.missing.iter().any(|missing| missing == text)
    }

    /// How most values of this type can be read without [`Self::cell`].
    pub(super) fn shortcut(&self, ty: &Type, answers: &Answers) -> Shortcut {
        let has_point = self.has_point && (!self.assumes_point() || answers.has(Question::HasDecimalPoint, true));
        match ty.kind {
            _ if ty.check.is_some() || !self.options.missing.is_empty() => Shortcut::None,
            Kind::Integer { .. } | Kind::Decimal { wide: false, .. } if has_point || ty.kind.scale() == 0 => {
                Shortcut::of_number(ty)
            }
            Kind::Decimal { wide: false, scale } => Shortcut::Whole { scale },
            Kind::Date if self.options.date_format.is_none() => Shortcut::Date,
            Kind::Text => Shortcut::Text,
            _ => Shortcut::None,
        }
    }

    /// The error completes "the value ..". Text that `is_quoted` is never missing.
    pub fn cell<'t>(
        &self,
        bytes: Cow<'t, [u8]>,
        is_quoted: bool,
        ty: &Type,
        answers: &mut Answers,
    ) -> Result<Cell<'t>, String> {
        ty.checked(self.any_cell(utf8(bytes)?, is_quoted, ty, answers)?)
    }

    fn any_cell<'t>(
        &self,
        text: Cow<'t, str>,
        is_quoted: bool,
        ty: &Type,
        answers: &mut Answers,
    ) -> Result<Cell<'t>, String> {
        let (trimmed, kind) = (text.trim(), &ty.kind);
        let is_no_value = is_no_value(trimmed);
        if ty.optional && self.options.missing.iter().any(|missing| missing == trimmed) {
            return Ok(Cell::Missing);
        }
        if matches!(kind, Kind::Text) {
            let text = if ty.check.is_some() { Cow::Owned(trimmed.to_owned()) } else { text };
            let is_refused = || ty.check.is_some_and(|check| check(Cell::Text(Cow::Borrowed(&text))).is_err());
            return Ok(if ty.optional && (text.is_empty() && !is_quoted || is_no_value && is_refused()) {
                Cell::Missing
            } else {
                Cell::Text(text)
            });
        }
        match kind {
            _ if is_no_value && ty.optional => Ok(Cell::Missing),
            _ if is_no_value => Err(format!("is no {kind}: if it can be missing, make the field an `Option`")),
            Kind::Date | Kind::Timestamp => self.time(trimmed, ty, answers),
            Kind::Float { wide: true }
                if (self.has_point || !trimmed.contains('.'))
                    && let Ok(float) = trimmed.parse::<f64>()
                    && float.is_finite() =>
            {
                if self.assumes_point() && !answers.has(Question::HasDecimalPoint, true) && trimmed.contains('.') {
                    answers.give(Question::HasDecimalPoint, true, trimmed);
                }
                Ok(Cell::Float(float))
            }
            Kind::Float { .. }
                if !trimmed.contains(|c: char| c.is_ascii_digit())
                    && let Ok(float) = trimmed.parse() =>
            {
                Ok(Cell::Float(float))
            }
            _ if kind.is_number() => {
                let cell = self.number(trimmed, ty, answers)?;
                if let Some((currency, _)) = numbers::currency(trimmed) {
                    answers.give_currency(std::ptr::from_ref(ty).addr(), currency, trimmed);
                }
                Ok(cell)
            }
            _ => spelt::other(trimmed, ty),
        }
    }

    fn number(&self, text: &str, ty: &Type, answers: &mut Answers) -> Result<Cell<'static>, String> {
        let (kind, option) = (&ty.kind, "say which with `.decimal_separator('.')` or `.decimal_separator(',')`");
        let cell = |normalized: &String| numbers::cell(normalized, kind);
        // A spreadsheet shows a long integer as 1.23457E+11, and saves only what it shows.
        if matches!(kind, Kind::Integer { .. }) && text.contains("E+") {
            return Err("is an integer in scientific notation, and may have lost digits".to_owned());
        }
        let mut chosen = |has_point, cell: Result<_, _>| {
            if self.decimal == Evidence::None {
                answers.give(Question::HasDecimalPoint, has_point, text);
            }
            cell
        };
        match (['.', ','].map(|separator| numbers::normalized(text, separator)), self.decimal) {
            ([None, None], _) if ty.optional => {
                Err(format!("is no {kind}; if it stands for a missing value, say so with `.missing(..)`"))
            }
            ([None, None], _) => Err(format!("is no {kind}")),
            ([Some(point), Some(comma)], _) if point == comma => cell(&point),
            ([Some(only), _], Evidence::Only('.')) | ([_, Some(only)], Evidence::Only(',')) => cell(&only),
            (_, Evidence::Only(separator)) => Err(format!("does not have the file's decimal separator, {separator:?}")),
            ([Some(point), None], _) => chosen(true, cell(&point)),
            ([None, Some(comma)], _) => chosen(false, cell(&comma)),
            ([Some(point), _], _) if self.has_point && !text.contains(',') && numbers::currency(text).is_none() => {
                chosen(true, cell(&point))
            }
            ([Some(point), Some(comma)], _) => match (cell(&point), cell(&comma), kind) {
                // No integer has a fraction, where a decimal may just have too long a one.
                (Ok(point), Err(_), Kind::Integer { .. }) => chosen(true, Ok(point)),
                (Err(_), Ok(comma), Kind::Integer { .. }) => chosen(false, Ok(comma)),
                (Err(cause), Err(_), _) => Err(cause),
                _ => ambiguous(answers, format!("may have a decimal separator or one for thousands: {option}")),
            },
        }
    }

    /// A number, if the user has said what numbers count.
    pub fn counted(&self, text: &str, ty: &Type) -> Option<Result<Cell<'static>, String>> {
        dates::since_epoch(text, ty).or_else(|| dates::serial(text, ty).filter(|_| self.options.has_serial_dates))
    }

    fn time(&self, text: &str, ty: &Type, answers: &mut Answers) -> Result<Cell<'static>, String> {
        let is_counted = self.options.has_serial_dates || ty.epoch_unit().is_some();
        is_counted.then(|| self.counted(text, ty)).flatten().unwrap_or_else(|| self.written(text, answers)?.cell(ty))
    }

    fn written(&self, text: &str, answers: &mut Answers) -> Result<Written, String> {
        if let Some(format) = &self.options.date_format {
            return dates::read_as(text, format);
        }
        let options = "say how with `.date_format(\"%d/%m/%Y\")` or the like";
        if let Some(written) = dates::read(text, None) {
            return Ok(written);
        }
        match ([DateOrder::DayFirst, DateOrder::MonthFirst].map(|order| dates::read(text, Some(order))), self.order) {
            ([None, None], _) if text.parse::<f64>().is_ok() => {
                Err("is a number and no date: for a spreadsheet's days say `.serial_dates()`, and for a count since \
                     1970 `.epoch_unit(..)`"
                    .to_owned())
            }
            ([None, None], _) => Err(format!(
                "is no date that exists, or is spelt in an unknown way: {options}, where `%y` is a year of two digits"
            )),
            ([Some(only), _], Evidence::Only(DateOrder::DayFirst))
            | ([_, Some(only)], Evidence::Only(DateOrder::MonthFirst)) => Ok(only),
            (_, Evidence::Only(_) | Evidence::Mixed) => {
                answers.is_ambiguous |= self.order == Evidence::Mixed;
                Err(format!("is in a file that has dates with the day first and with the month first: {options}"))
            }
            ([Some(day_first), Some(month_first)], _) if day_first != month_first => {
                ambiguous(answers, format!("may have its day or its month first: {options}"))
            }
            ([Some(either), Some(_)], _) => Ok(either),
            (readings @ ([Some(only), _] | [_, Some(only)]), _) => {
                answers.give(Question::HasDayFirst, readings[0].is_some(), text);
                Ok(only)
            }
        }
    }
}

fn ambiguous<T>(answers: &mut Answers, cause: String) -> Result<T, String> {
    answers.is_ambiguous = true;
    Err(cause)
}

#[inline(always)]
fn utf8(bytes: Cow<'_, [u8]>) -> Result<Cow<'_, str>, String> {
    let text = match bytes {
        Cow::Borrowed(bytes) => str::from_utf8(bytes).map(Cow::Borrowed).ok(),
        Cow::Owned(bytes) => String::from_utf8(bytes).map(Cow::Owned).ok(),
    };
    text.ok_or_else(|| "is not UTF-8: name the file's encoding, such as `.encoding(\"windows-1252\")`".to_owned())
}
