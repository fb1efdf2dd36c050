//! Makes a [`Column`] cell by cell.

use arrow_array::builder::LargeStringBuilder;
use arrow_buffer::{NullBufferBuilder, OffsetBuffer};

use super::{Column, TextArray, Values};
use crate::files::field::{Cell, Kind, Type};

pub(crate) struct Builder {
    values: Growing,
    nulls: NullBufferBuilder,
}

enum Growing {
    Words(Vec<i64>),
    Wide(Vec<i128>),
    Floats(Vec<f64>),
    Text(LargeStringBuilder),
    /// The offsets start with zero.
    List(Vec<i64>, Box<Builder>),
}

impl Builder {
    pub fn new(ty: &Type) -> Self {
        let values = match &ty.kind {
            Kind::Decimal { wide: true, .. } => Growing::Wide(Vec::new()),
            Kind::Float { .. } => Growing::Floats(Vec::new()),
            Kind::Text => Growing::Text(LargeStringBuilder::with_capacity(0, 0)),
            Kind::List(item) => Growing::List(vec![0], Box::new(Self::new(item))),
            _ => Growing::Words(Vec::new()),
        };
        Self { values, nulls: NullBufferBuilder::new(0) }
    }

    /// The cell is of the builder's type, or missing.
    #[inline(always)]
    pub fn push(&mut self, cell: Cell<'_>) {
        self.nulls.append(!matches!(cell, Cell::Missing));
        match (&mut self.values, &cell) {
            (Growing::Words(words), _) => words.push(if let Cell::Word(word) = cell { word } else { 0 }),
            (Growing::Wide(wide), _) => wide.push(if let Cell::Wide(units) = cell { units } else { 0 }),
            (Growing::Floats(floats), _) => floats.push(if let Cell::Float(float) = cell { float } else { 0.0 }),
            (Growing::Text(texts), cell) => texts.append_value(cell.text()),
            (Growing::List(offsets, items), _) => items.push_list(offsets, cell),
        }
    }

    #[cfg(feature = "__text")]
    #[inline(always)]
    pub fn push_word(&mut self, word: i64) {
        let Growing::Words(words) = &mut self.values else { unreachable!("the column is of words") };
        words.push(word);
        self.nulls.append_non_null();
    }

    #[cfg(feature = "__text")]
    #[inline(always)]
    pub fn push_text(&mut self, text: &str) {
        let Growing::Text(texts) = &mut self.values else { unreachable!("the column is text") };
        texts.append_value(text);
        self.nulls.append_non_null();
    }

    fn push_list(&mut self, offsets: &mut Vec<i64>, list: Cell<'_>) {
        if let Cell::List(cells) = list {
            cells.into_iter().for_each(|cell| self.push(cell));
        }
        offsets.push(self.nulls.len() as i64);
    }

    pub fn finish(mut self) -> Column {
        let values = match self.values {
            Growing::Words(words) => Values::Words(words.into()),
            Growing::Wide(units) => Values::Wide(units.into()),
            Growing::Floats(floats) => Values::Floats(floats.into()),
            Growing::Text(mut texts) => Values::Text(TextArray::Large(texts.finish())),
            Growing::List(offsets, items) => Values::List(OffsetBuffer::new(offsets.into()), Box::new(items.finish())),
        };
        Column { values, indexes: None, nulls: self.nulls.finish() }
    }
}
