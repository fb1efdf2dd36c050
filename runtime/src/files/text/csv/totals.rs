//! Recognizes a total in the last row of a CSV file, which a query would add to what it sums up.
//!
//! A query that reads the label's column fails on the label or can filter by it. One that does not would never know.

use super::records::{Dialect, RawField};
use crate::base::text::quoted;
use crate::files::spelt::dates;
use crate::files::text::spelling::Spelling;

/// The last row is compared with this many first ones.
pub(super) const COMPARED_ROWS: usize = 100;

const WORDS: [&str; 15] = [
    "total",
    "totals",
    "subtotal",
    "sum",
    "summe",
    "gesamt",
    "gesamtsumme",
    "totale",
    "totaal",
    "somme",
    "suma",
    "summa",
    "итого",
    "合計",
    "合计",
];

pub(super) struct ColumnSum {
    pub name: String,
    pub is_used: bool,
    /// Whether it has a field that takes any text.
    pub is_text: bool,
}

pub(super) struct Totals {
    pub columns: Vec<ColumnSum>,
    pub first_rows: Vec<u8>,
}

/// A number or a date, in any spelling.
fn is_figure(text: &str) -> bool {
    let count = |test: fn(char) -> bool| text.chars().filter(|&character| test(character)).count();
    !text.starts_with(char::is_alphabetic) && count(char::is_numeric) > count(char::is_alphabetic)
        || dates::read(text, None).is_some()
}

/// Why a value was refused, if it is a total's label. It completes "the value ..".
pub(super) fn label_problem(text: &str) -> Option<String> {
    let fix = "delete the row, skip it with `.skip_footer(1)`, or read the column as text and filter by it";
    says_total(text).then(|| format!("looks like the label of a total: {fix}"))
}

fn says_total(text: &str) -> bool {
    text.to_lowercase().split(|character: char| !character.is_alphabetic()).any(|word| WORDS.contains(&word))
}

impl Totals {
    /// What is wrong with the first of these last lines, if it looks like a total.
    pub fn problem(&self, line: &[u8], dialect: Dialect, spelling: &Spelling<'_>) -> Option<String> {
        let line = &line[..memchr::memchr2(b'\n', b'\r', line).unwrap_or(line.len())];
        // With an odd number of quotes, it ends a record of several lines.
        if !memchr::memchr_iter(b'"', line).count().is_multiple_of(2) {
            return None;
        }
        let cells = |fields: &[RawField<'_>]| -> Vec<String> {
            let text =
                |field: &RawField<'_>| Some(field.lossy().trim().to_owned()).filter(|it| !spelling.is_missing(it));
            (0..self.columns.len()).map(|column| fields.get(column).and_then(text).unwrap_or_default()).collect()
        };
        let last = cells(&dialect.records(line, 0).next().filter(|(_, fields)| fields.len() >= self.columns.len())?.1);
        let mut rows: Vec<_> = dialect.records(&self.first_rows, 0).map(|(_, fields)| cells(&fields)).collect();
        rows.retain(|row| *row != last && row.iter().any(|cell| !cell.is_empty()));

        let filled = |column: usize| rows.iter().map(move |row| &row[column]).filter(|cell| !cell.is_empty());
        let figures = |column| filled(column).filter(|cell| is_figure(cell)).count();
        let unused = || (0..last.len()).filter(|&column| !self.columns[column].is_used);
        let is_label = |&column: &usize| {
            let label = &last[column];
            if says_total(label) {
                // Among names, `Total` may be one. It takes a gap where no other row has one.
                let is_gap = |other: usize| last[other].is_empty() && filled(other).count() == rows.len();
                figures(column) * 2 > filled(column).count()
                    || label.split_whitespace().count() <= 2 && !rows.is_empty() && unused().any(is_gap)
            } else {
                label.contains(char::is_alphabetic)
                    && !label.contains(char::is_numeric)
                    && !self.columns[column].is_text
                    && last.iter().any(String::is_empty)
                    && figures(column) == filled(column).count().max(1)
            }
        };
        let column = unused().find(is_label).filter(|_| last.iter().any(|cell| is_figure(cell)))?;
        Some(format!(
            "the last row, {}, looks like a total of the others: delete it, or read the column {} as text and filter by it, \
             or skip it with `.skip_footer(1)`",
            quoted(String::from_utf8_lossy(line).trim()),
            quoted(&self.columns[column].name)
        ))
    }
}
