//! One field of a batch, in a layout that kernels can read.

mod builder;
mod conform;
mod export;
mod fit;
mod floats;
#[cfg(feature = "json")]
mod json;
mod nested;
mod numbers;
mod structs;
mod uuids;

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::{Array, LargeStringArray, StringArray, StringViewArray};
use arrow_buffer::{NullBuffer, OffsetBuffer, ScalarBuffer};

pub(crate) use self::builder::Builder;
pub(crate) use self::conform::{Problem, conform};
pub(crate) use self::export::arrow_field;
pub(crate) use self::fit::Fit;
pub use self::structs::field_of;
#[cfg(feature = "parquet")]
pub(crate) use self::uuids::as_uuid;
pub(crate) use self::uuids::parsed_uuid;
#[cfg(any(feature = "parquet", feature = "csv", feature = "ndjson"))]
pub(crate) use self::uuids::spelt_uuid;
use super::field::Cell;
use crate::base::buffers::sized;
use crate::chunk::{Buffer, Chunk, Form, Slot};
use crate::encoding::codes::Indexes;
use crate::encoding::distinct::Joined;
use crate::value::word::Word;

/// Its values are of its field's type and in its range, and missing only if the field is optional.
#[derive(Clone)]
pub struct Column {
    values: Values,
    /// If there are any, the values are a dictionary.
    indexes: Option<Arc<Indexes>>,
    nulls: Option<NullBuffer>,
}

#[derive(Clone)]
enum Values {
    Words(ScalarBuffer<i64>),
    NarrowWords(ScalarBuffer<i32>),
    Wide(ScalarBuffer<i128>),
    Floats(ScalarBuffer<f64>),
    Text(TextArray),
    List(OffsetBuffer<i64>, Box<Column>),
    /// With their number. A field that is not used has no column.
    Struct(usize, Arc<[Option<Column>]>),
}

#[derive(Clone)]
enum TextArray {
    Small(StringArray),
    Large(LargeStringArray),
    View(StringViewArray),
}

impl Column {
    #[inline(always)]
    pub(crate) fn is_present(&self, row: usize) -> bool {
        self.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row))
    }

    /// The number of its rows.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.indexes.as_ref().map_or_else(|| self.entries(), |indexes| indexes.of_rows.len())
    }

    #[inline]
    fn entries(&self) -> usize {
        match &self.values {
            Values::Words(words) => words.len(),
            Values::NarrowWords(words) => words.len(),
            Values::Wide(units) => units.len(),
            Values::Floats(floats) => floats.len(),
            Values::Text(TextArray::Small(texts)) => texts.len(),
            Values::Text(TextArray::Large(texts)) => texts.len(),
            Values::Text(TextArray::View(texts)) => texts.len(),
            Values::List(offsets, _) => offsets.len() - 1,
            Values::Struct(entries, _) => *entries,
        }
    }

    /// A column of these rows, which shares its values. One past the last row is missing.
    pub(crate) fn at(&self, mut rows: Vec<u32>) -> Self {
        let len = self.len();
        let is_present = |row: u32| (row as usize) < len && self.is_present(row as usize);
        let nulls =
            (!rows.iter().all(|&row| is_present(row))).then(|| rows.iter().map(|&row| is_present(row)).collect());
        if nulls.is_some() || self.indexes.is_some() {
            rows.iter_mut().for_each(|row| *row = if is_present(*row) { self.index(*row as usize) as u32 } else { 0 });
        }
        // The entries under missing rows are no values of the field, so no condition may be tested on them all.
        let own = if self.nulls.is_none() { len } else { usize::MAX };
        let entries = self.indexes.as_ref().map_or(own, |indexes| indexes.entries);
        Self { values: self.values.clone(), indexes: Some(Arc::new(Indexes::new(entries, rows))), nulls }
    }

    /// A column of the entries of its dictionary.
    pub(crate) fn dictionary(&self) -> Self {
        Self { values: self.values.clone(), indexes: None, nulls: None }
    }

    /// Of a dictionary without missing rows.
    pub(crate) fn indexes(&self) -> Option<&Arc<Indexes>> {
        self.indexes.as_ref().filter(|_| self.nulls.is_none())
    }

    /// The position of a row's value.
    #[inline(always)]
    pub(crate) fn index(&self, row: usize) -> usize {
        self.indexes.as_ref().map_or(row, |indexes| indexes.of_rows[row] as usize)
    }

    #[inline(always)]
    pub(crate) fn text(&self, index: usize) -> &str {
        let Values::Text(texts) = &self.values else { unreachable!("the column is text") };
        match texts {
            TextArray::Small(texts) => texts.value(index),
            TextArray::Large(texts) => texts.value(index),
            TextArray::View(texts) => texts.value(index),
        }
    }

    /// Calls `each` with the texts of these rows, if they lie side by side and none is missing.
    pub(crate) fn joined_texts(&self, rows: &[u32], each: &mut dyn FnMut(Joined<'_>)) {
        let (Values::Text(texts), None, None, &[first, ..]) = (&self.values, &self.indexes, &self.nulls, rows) else {
            return;
        };
        let ends = first as usize..=first as usize + rows.len();
        if *ends.end() > self.len() || rows.iter().zip(first..).fold(0, |strays, (row, next)| strays | row ^ next) != 0
        {
            return;
        }
        let (bytes, bounds): (_, Vec<_>) = match texts {
            TextArray::Small(texts) => {
                (texts.value_data(), texts.offsets()[ends].iter().map(|&end| end as usize).collect())
            }
            TextArray::Large(texts) => {
                (texts.value_data(), texts.offsets()[ends].iter().map(|&end| end as usize).collect())
            }
            TextArray::View(_) => return,
        };
        each(Joined { bytes, bounds: &bounds });
    }

    #[inline]
    pub(crate) fn cell(&self, row: usize) -> Cell<'_> {
        if self.is_present(row) { self.entry(self.index(row)) } else { Cell::Missing }
    }

    /// Whether there is such a row, with a value.
    #[inline]
    pub(crate) fn has(&self, row: usize) -> bool {
        row < self.len() && self.is_present(row)
    }

    /// One past the last row is missing.
    #[inline]
    pub(crate) fn cell_or_missing(&self, row: usize) -> Cell<'_> {
        if row < self.len() { self.cell(row) } else { Cell::Missing }
    }

    #[inline]
    pub(crate) fn entry(&self, row: usize) -> Cell<'_> {
        match &self.values {
            Values::Words(words) => Cell::Word(words[row]),
            Values::NarrowWords(words) => Cell::Word(words[row].into()),
            Values::Wide(units) => Cell::Wide(units[row]),
            Values::Floats(floats) => Cell::Float(floats[row]),
            Values::Text(..) => Cell::Text(Cow::Borrowed(self.text(row))),
            Values::List(offsets, items) => Cell::List(items.cells(offsets[row] as usize..offsets[row + 1] as usize)),
            Values::Struct(_, fields) => Self::struct_cell(fields, row),
        }
    }

    fn cells(&self, rows: std::ops::Range<usize>) -> Vec<Cell<'_>> {
        rows.map(|row| self.cell(row)).collect()
    }

    /// Reads the chunk's rows, or those entries of the dictionary if it is a chunk of codes.
    pub(crate) fn gather_words(&self, chunk: &Chunk, slot: Slot, optional: bool, buffer: &mut Buffer) {
        let (ids, form) = (chunk.ids(slot), chunk.form(slot));
        let (positions, form) = match (&self.indexes, form) {
            (None, _) | (_, Form::Codes) => (ids, form),
            (Some(indexes), Form::Consecutive(first)) => (&indexes.of_rows[first..first + ids.len()], Form::Scattered),
            (Some(indexes), _) => {
                let positions = sized(&mut buffer.positions, ids.len());
                crate::chunk::selection::gather(&indexes.of_rows, ids, positions);
                (&*positions, Form::Scattered)
            }
        };
        self.gather_values(positions, form, sized(&mut buffer.words, ids.len()));
        if optional {
            sized(&mut buffer.present, ids.len())
                .iter_mut()
                .zip(ids)
                .for_each(|(present, &id)| *present = self.is_present(id as usize));
        }
    }

    /// One past the last is missing. `present` may be empty.
    pub(crate) fn gather_entries(&self, rows: &[u32], are_consecutive: bool, words: &mut [i64], present: &mut [bool]) {
        let form = if are_consecutive { Form::Consecutive(rows[0] as usize) } else { Form::Scattered };
        match &self.indexes {
            None => self.gather_values(rows, form, words),
            Some(indexes) => {
                let positions = rows.iter().map(|&row| indexes.of_rows.get(row as usize).copied().unwrap_or(0));
                self.gather_values(&Vec::from_iter(positions), Form::Scattered, words);
            }
        }
        let (len, rows) = (self.len() as u32, present.iter_mut().zip(rows));
        match &self.nulls {
            None => rows.for_each(|(present, &row)| *present = row < len),
            Some(nulls) => rows.for_each(|(present, &row)| *present = row < len && nulls.is_valid(row as usize)),
        }
    }

    fn gather_values(&self, positions: &[u32], form: Form, out: &mut [i64]) {
        match &self.values {
            Values::Words(words) => gather(words, positions, form, out, i64::from),
            Values::NarrowWords(words) => gather(words, positions, form, out, i64::from),
            Values::Floats(floats) => gather(floats, positions, form, out, f64::to_stored),
            _ => unreachable!("the column is of words"),
        }
    }
}

fn gather<T: Copy>(values: &[T], positions: &[u32], form: Form, out: &mut [i64], word: impl Fn(T) -> i64) {
    // An outer join gives its missing rows the id zero, which an empty column does not have.
    let Some(last) = values.len().checked_sub(1) else { return };
    match form {
        Form::Consecutive(first) => out.iter_mut().zip(&values[first..]).for_each(|(out, &value)| *out = word(value)),
        _ => out.iter_mut().zip(positions).for_each(|(out, &at)| *out = word(values[last.min(at as usize)])),
    }
}
