//! One field of a batch, in a layout that kernels can read.

mod builder;
mod conform;
mod export;
mod numbers;

use std::borrow::Cow;

use arrow_array::{LargeStringArray, StringArray, StringViewArray};
use arrow_buffer::{NullBuffer, OffsetBuffer, ScalarBuffer};

pub(crate) use self::builder::Builder;
pub(crate) use self::conform::{Problem, conform};
pub(crate) use self::export::arrow_field;
use super::field::Cell;
use crate::chunk::{Buffer, sized};
use crate::value::word::Word;

/// Its values are of its field's type and in its range, and missing only if the field is optional.
pub struct Column {
    values: Values,
    nulls: Option<NullBuffer>,
}

enum Values {
    Words(ScalarBuffer<i64>),
    NarrowWords(ScalarBuffer<i32>),
    Wide(ScalarBuffer<i128>),
    Floats(ScalarBuffer<f64>),
    /// With keys, the texts are a dictionary.
    Text(Texts, Option<ScalarBuffer<i32>>),
    List(OffsetBuffer<i64>, Box<Column>),
}

enum Texts {
    Small(StringArray),
    Large(LargeStringArray),
    View(StringViewArray),
}

impl Column {
    #[inline(always)]
    pub(crate) fn is_present(&self, row: usize) -> bool {
        self.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row))
    }

    #[inline(always)]
    pub(crate) fn text(&self, row: usize) -> &str {
        let Values::Text(texts, keys) = &self.values else { unreachable!("the column is text") };
        let index = keys.as_ref().map_or(row, |keys| keys[row] as usize);
        match texts {
            Texts::Small(texts) => texts.value(index),
            Texts::Large(texts) => texts.value(index),
            Texts::View(texts) => texts.value(index),
        }
    }

    #[inline]
    pub(crate) fn cell(&self, row: usize) -> Cell<'_> {
        match &self.values {
            _ if !self.is_present(row) => Cell::Missing,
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

    pub(crate) fn gather_words(&self, ids: &[u32], optional: bool, buffer: &mut Buffer) {
        // An outer join gives its missing rows the id zero, which an empty column does not have.
        fn gather<T: Copy>(words: &[T], ids: &[u32], out: &mut [i64], word: impl Fn(T) -> i64) {
            let Some(last) = words.len().checked_sub(1) else { return };
            out.iter_mut().zip(ids).for_each(|(out, &id)| *out = word(words[last.min(id as usize)]));
        }
        let out = sized(&mut buffer.words, ids.len());
        match &self.values {
            Values::Words(words) => gather(words, ids, out, i64::from),
            Values::NarrowWords(words) => gather(words, ids, out, i64::from),
            Values::Floats(floats) => gather(floats, ids, out, f64::to_stored),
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
