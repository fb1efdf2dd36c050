//! One field of a batch, in a layout that kernels can read.

mod builder;
mod conform;
mod export;
mod floats;
mod numbers;

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::{LargeStringArray, StringArray, StringViewArray};
use arrow_buffer::{NullBuffer, OffsetBuffer, ScalarBuffer};

pub(crate) use self::builder::Builder;
pub(crate) use self::conform::{Problem, conform};
pub(crate) use self::export::arrow_field;
use super::field::Cell;
use crate::base::buffers::sized;
use crate::chunk::{Buffer, Chunk, Form, Slot};
use crate::encoding::codes::Indexes;
use crate::value::word::Word;

/// Its values are of its field's type and in its range, and missing only if the field is optional.
pub struct Column {
    values: Values,
    /// If there are any, the values are a dictionary.
    indexes: Option<Arc<Indexes>>,
    nulls: Option<NullBuffer>,
}

enum Values {
    Words(ScalarBuffer<i64>),
    NarrowWords(ScalarBuffer<i32>),
    Wide(ScalarBuffer<i128>),
    Floats(ScalarBuffer<f64>),
    Text(TextArray),
    List(OffsetBuffer<i64>, Box<Column>),
}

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

    /// A column with these entries of this one, which has no missing values.
    #[cfg(feature = "parquet")]
    pub(crate) fn indexed(self, entries: usize, indexes: Vec<u32>, nulls: Option<NullBuffer>) -> Self {
        Self { values: self.values, indexes: Some(Arc::new(Indexes::new(entries, indexes))), nulls }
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

    #[inline]
    pub(crate) fn cell(&self, row: usize) -> Cell<'_> {
        if self.is_present(row) { self.entry(self.index(row)) } else { Cell::Missing }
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
        let out = sized(&mut buffer.words, ids.len());
        match &self.values {
            Values::Words(words) => gather(words, positions, form, out, i64::from),
            Values::NarrowWords(words) => gather(words, positions, form, out, i64::from),
            Values::Floats(floats) => gather(floats, positions, form, out, f64::to_stored),
            _ => unreachable!("the column is of words"),
        }
        if optional {
            sized(&mut buffer.present, ids.len())
                .iter_mut()
                .zip(ids)
                .for_each(|(present, &id)| *present = self.is_present(id as usize));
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
