//! Reads what is inside the structs and lists of a [`Column`].

use std::borrow::Cow;
use std::ops::Range;

use arrow_buffer::NullBuffer;

use super::{Column, Values};
use crate::base::raise::raise;
use crate::chunk::{Chunk, check_rows};
use crate::files::field::{Cell, Codec};
use crate::typing::leaf::LeafStep;

/// The value of a field in a row of a batch, or of a struct's columns.
#[inline]
pub fn field_of<C: Codec<T>, T>(columns: &[Option<Column>], field: usize, row: usize) -> T {
    C::from_column(columns[field].as_ref().expect("a whole value uses every field"), row)
}

impl Column {
    /// The columns of its fields, and where a row that has a struct is in them.
    #[inline]
    pub fn fields(&self, row: usize) -> (&[Option<Self>], usize) {
        let Values::Struct(_, fields) = &self.values else { unreachable!("the column is of structs") };
        (fields, self.index(row))
    }

    #[inline]
    pub(crate) fn field<C: Codec<T>, T>(&self, field: usize, row: usize) -> T {
        let (fields, row) = self.fields(row);
        field_of::<C, T>(fields, field, row)
    }

    /// The items of all its lists, and those of a row that has one.
    #[inline]
    pub(crate) fn items(&self, row: usize) -> (&Self, Range<usize>) {
        let Values::List(offsets, items) = &self.values else { unreachable!("the column is of lists") };
        let index = self.index(row);
        (items, offsets[index] as usize..offsets[index + 1] as usize)
    }

    pub(super) fn struct_cell(fields: &[Option<Self>], row: usize) -> Cell<'_> {
        Cell::Struct(fields.iter().map(|field| field.as_ref().map_or(Cell::Missing, |field| field.cell(row))).collect())
    }

    /// One field of its structs, which is missing where they are.
    pub(crate) fn inner(&self, field: usize) -> Self {
        let Values::Struct(_, fields) = &self.values else { unreachable!("the column is of structs") };
        let inner = fields[field].as_ref().expect("the field is used");
        if self.indexes.is_none() {
            return Self { nulls: NullBuffer::union(self.nulls.as_ref(), inner.nulls.as_ref()), ..inner.clone() };
        }
        inner.at((0..self.len())
            .map(|row| if self.is_present(row) { self.index(row) as u32 } else { u32::MAX })
            .collect())
    }

    /// Moves from its rows to a field of their structs, an item of their lists, or their lengths. Gives the column
    /// that the rows then point into, past whose end are those that are missing.
    pub(crate) fn follow(&self, step: LeafStep<usize>, rows: &mut [u32], chunk: &Chunk) -> Cow<'_, Self> {
        let len = self.len();
        let entry =
            |row: u32| ((row as usize) < len && self.is_present(row as usize)).then(|| self.index(row as usize));
        match (step, &self.values) {
            (LeafStep::Field(field), Values::Struct(_, fields)) => {
                if self.indexes.is_some() || self.nulls.is_some() {
                    rows.iter_mut().for_each(|row| *row = entry(*row).map_or(u32::MAX, |entry| entry as u32));
                }
                Cow::Borrowed(fields[field].as_ref().expect("the field is used"))
            }
            (LeafStep::Item(slot), Values::List(offsets, items)) => {
                raise(check_rows(items.len(), "the lists of a batch"));
                for (row, &index) in rows.iter_mut().zip(chunk.ids(slot)) {
                    let item = entry(*row).map(|entry| (offsets[entry] + i64::from(index), offsets[entry + 1]));
                    *row = item.filter(|(item, end)| item < end).map_or(u32::MAX, |(item, _)| item as u32);
                }
                Cow::Borrowed(items)
            }
            (LeafStep::Count, Values::List(offsets, _)) => {
                let counts = rows.iter().map(|&row| entry(row).map_or(0, |entry| offsets[entry + 1] - offsets[entry]));
                let counts = Self { values: Values::Words(counts.collect()), indexes: None, nulls: None };
                rows.iter_mut().zip(0..).for_each(|(row, position)| *row = position);
                Cow::Owned(counts)
            }
            _ => unreachable!("a path fits its column"),
        }
    }

    /// A column of booleans: whether each row has a value.
    pub(crate) fn presence(&self) -> Self {
        let flags = (0..self.len()).map(|row| i32::from(self.is_present(row)));
        Self { values: Values::NarrowWords(flags.collect()), indexes: None, nulls: None }
    }

    /// This many rows with the value of its first.
    pub(crate) fn repeated(&self, rows: usize) -> Self {
        self.at(vec![0; rows])
    }
}
