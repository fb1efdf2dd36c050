//! Makes a [`Column`] cell by cell, or from the rows of others.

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
    /// Of the fields that are used. Each has a row also where the struct is missing.
    Struct(Vec<Option<Builder>>),
}

impl Builder {
    pub fn new(ty: &Type) -> Self {
        let values = match &ty.kind {
            Kind::Decimal { wide: true, .. } | Kind::Numeric | Kind::Uuid => Growing::Wide(Vec::new()),
            Kind::Float { .. } => Growing::Floats(Vec::new()),
            Kind::Text => Growing::Text(LargeStringBuilder::with_capacity(0, 0)),
            Kind::List(item) => Growing::List(vec![0], Box::new(Self::new(item))),
            Kind::Struct(fields) => {
                Growing::Struct(fields.iter().map(|field| field.is_used.then(|| Self::new(&field.ty))).collect())
            }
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
            (Growing::Struct(fields), _) => Self::push_struct(fields, cell),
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

    /// A column of one row.
    pub fn single(ty: &Type, cell: Cell<'_>) -> Column {
        let mut builder = Self::new(ty);
        builder.push(cell);
        builder.finish()
    }

    /// Appends a list, whose items `push` appends to the builder that it gets.
    #[cfg(feature = "ndjson")]
    #[inline]
    pub fn push_items<E>(&mut self, push: impl FnOnce(&mut Self) -> Result<(), E>) -> Result<(), E> {
        let Growing::List(offsets, items) = &mut self.values else { unreachable!("the column is of lists") };
        self.nulls.append_non_null();
        push(items).map(|()| offsets.push(items.nulls.len() as i64))
    }

    /// Appends a struct. The caller appends a value to each builder that it gets.
    #[cfg(feature = "ndjson")]
    #[inline]
    pub fn push_fields(&mut self) -> &mut [Option<Self>] {
        let Growing::Struct(fields) = &mut self.values else { unreachable!("the column is of structs") };
        self.nulls.append_non_null();
        fields
    }

    fn push_struct(fields: &mut [Option<Self>], cell: Cell<'_>) {
        let mut next = cell.into_fields();
        for field in fields {
            if let (Some(field), cell) = (field, next()) {
                field.push(cell);
            }
        }
    }

    fn push_list(&mut self, offsets: &mut Vec<i64>, list: Cell<'_>) {
        if let Cell::List(cells) = list {
            cells.into_iter().for_each(|cell| self.push(cell));
        }
        offsets.push(self.nulls.len() as i64);
    }

    /// Appends a column of the builder's type. The layouts are matched once, outside the loops.
    pub fn extend(&mut self, column: &Column) {
        let rows = 0..column.len();
        let entries = rows.clone().map(|row| column.index(row));
        match (&mut self.values, &column.values) {
            _ if column.nulls.is_some() => return rows.for_each(|row| self.push(column.cell(row))),
            (Growing::Words(own), Values::Words(words)) => own.extend(entries.map(|entry| words[entry])),
            (Growing::Words(own), Values::NarrowWords(words)) => {
                own.extend(entries.map(|entry| i64::from(words[entry])))
            }
            (Growing::Floats(own), Values::Floats(floats)) => own.extend(entries.map(|entry| floats[entry])),
            (Growing::Text(own), _) => entries.for_each(|entry| own.append_value(column.text(entry))),
            _ => return entries.for_each(|entry| self.push(column.entry(entry))),
        }
        self.nulls.append_n_non_nulls(rows.len());
    }

    /// Appends all that another builder of the same type holds, with a copy of each buffer.
    pub fn append(&mut self, mut other: Self) {
        let rows = other.nulls.len();
        match other.nulls.finish() {
            Some(nulls) => self.nulls.append_buffer(&nulls),
            None => self.nulls.append_n_non_nulls(rows),
        }
        match (&mut self.values, other.values) {
            (Growing::Words(own), Growing::Words(words)) => own.extend(words),
            (Growing::Wide(own), Growing::Wide(units)) => own.extend(units),
            (Growing::Floats(own), Growing::Floats(floats)) => own.extend(floats),
            (Growing::Text(own), Growing::Text(mut texts)) => {
                own.append_array(&texts.finish()).expect("offsets of 64 bits do not overflow");
            }
            (Growing::List(own, own_items), Growing::List(offsets, items)) => {
                own.extend(offsets[1..].iter().map(|offset| offset + own_items.nulls.len() as i64));
                own_items.append(*items);
            }
            (Growing::Struct(own), Growing::Struct(fields)) => {
                own.iter_mut().flatten().zip(fields.into_iter().flatten()).for_each(|(own, field)| own.append(field));
            }
            _ => unreachable!("the builders are of one type"),
        }
    }

    pub fn finish(mut self) -> Column {
        let values = match self.values {
            Growing::Words(words) => Values::Words(words.into()),
            Growing::Wide(units) => Values::Wide(units.into()),
            Growing::Floats(floats) => Values::Floats(floats.into()),
            Growing::Text(mut texts) => Values::Text(TextArray::Large(texts.finish())),
            Growing::List(offsets, items) => Values::List(OffsetBuffer::new(offsets.into()), Box::new(items.finish())),
            Growing::Struct(fields) => {
                Values::Struct(self.nulls.len(), fields.into_iter().map(|field| field.map(Self::finish)).collect())
            }
        };
        Column { values, indexes: None, nulls: self.nulls.finish() }
    }
}
