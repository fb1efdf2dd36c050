//! Guesses the types of text, and tries the guesses on the reader itself.

use std::borrow::Cow;

use super::{is_code, scan};
use crate::base::error::Result;
use crate::files::field::{Field, Fields, Kind, Type};
use crate::files::format::Format;
use crate::files::inputs::Entry;
use crate::files::text::Answers;
use crate::files::text::blocks::Blocks;
use crate::files::text::spelling::Spelling;
use crate::value::date::Date;
use crate::value::decimal::Decimal;
use crate::value::duration::SignedDuration;
use crate::value::timestamp::Timestamp;

/// The name of its feature, by a file's first bytes.
pub(super) fn format(entry: &Entry) -> Result<&'static str> {
    Ok(match Blocks::open(entry, None)?.peek()?.trim_ascii_start() {
        [b'P', b'A', b'R', b'1', ..] => "parquet",
        [b'{' | b'[', ..] => "ndjson",
        _ => "csv",
    })
}

/// The types that all values of a column so far may have, with the likeliest first.
#[derive(Clone)]
pub(super) struct Guess {
    types: Vec<Type>,
    has_value: bool,
    pub has_missing: bool,
    /// Such as `NA`, which is missing unless the column is text.
    has_marker: bool,
}

impl Guess {
    /// In JSON, a string is no number or boolean.
    pub fn new(has_numbers: bool) -> Self {
        let numbers = [i64::file_type(), Decimal::<2>::file_type(), f64::file_type(), bool::file_type()];
        let times = [Date::file_type(), Timestamp::file_type(), SignedDuration::file_type()];
        let types = numbers.into_iter().filter(|_| has_numbers).chain(times).collect();
        Self { types, has_value: false, has_missing: false, has_marker: false }
    }

    pub fn add(&mut self, text: &str, spelling: &Spelling<'_>) {
        let text = text.trim();
        if spelling.is_missing(text) {
            self.has_marker = true;
            return;
        }
        let fraction =
            text.rsplit_once(['.', ',']).map(|(_, last)| last.bytes().take_while(u8::is_ascii_digit).count());
        let may_be_fraction = |digits| digits != 3 || !spelling.knows_decimal_separator();
        let is_code = is_code(text);
        self.has_value = true;
        self.types.retain(|ty| {
            let mut answers = Answers::default();
            let is_unlikely =
                is_code || matches!(ty.kind, Kind::Integer { .. }) && fraction.is_some_and(may_be_fraction);
            !is_unlikely
                && (spelling.cell(Cow::Borrowed(text.as_bytes()), false, ty, &mut answers).is_ok()
                    || answers.is_ambiguous)
        });
    }

    pub fn ty(&self) -> Type {
        match self.types.first().filter(|_| self.has_value) {
            Some(ty) => Type { optional: self.has_missing || self.has_marker, ..ty.clone() },
            None => Type { optional: self.has_missing, ..String::file_type() },
        }
    }
}

/// Makes text of each value that the reader refuses, as it does a date whose order the file leaves open. Gives the
/// fields that have such values.
pub(super) fn settle(format: &dyn Format, fields: &mut Fields) -> Result<Vec<String>> {
    let reads = |fields: &Fields, used: std::ops::Range<usize>| {
        let mut fields = fields.clone();
        fields.iter_mut().enumerate().for_each(|(index, field)| field.is_used = used.contains(&index));
        scan(format, &fields, &mut drop)
    };
    let is_time = |kind: &Kind| matches!(kind, Kind::Date | Kind::Timestamp | Kind::Duration);
    let (mut open, mut changed) = (Vec::from_iter(std::iter::once(0..fields.len())), Vec::new());
    while let Some(used) = open.pop().filter(|used| !used.is_empty()) {
        if reads(fields, used.clone()).is_ok() {
            continue;
        } else if used.len() > 1 {
            open.extend([used.start + used.len() / 2..used.end, used.start..used.start + used.len() / 2]);
            continue;
        }
        changed.push(fields[used.start].name.to_string());
        fields[used.start].ty.change_all(&|ty| ty.kind = if is_time(&ty.kind) { Kind::Text } else { ty.kind.clone() });
        if reads(fields, used.clone()).is_err() {
            fields[used.start]
                .ty
                .change_all(&|ty| ty.kind = if ty.kind.is_nested() { ty.kind.clone() } else { Kind::Text });
            reads(fields, used)?;
        }
    }
    // Columns that each can be read may still disagree, in the order of day and month or in their decimal separator.
    if reads(fields, 0..fields.len()).is_err() {
        for field in fields.iter_mut() {
            field.ty.change_all(&|ty| ty.kind = if ty.kind.is_nested() { ty.kind.clone() } else { Kind::Text });
        }
        changed = fields.iter().map(|field| field.name.to_string()).collect();
        reads(fields, 0..fields.len())?;
    }
    let note =
        |name| format!("{name:?} is text here, since its values leave their spelling open. An option can settle that.");
    Ok(changed.into_iter().map(note).collect())
}
