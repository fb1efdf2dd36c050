//! Lets a sink take the columns of a file's batches as they are, with no rows in between.

use std::sync::Arc;

use super::field::{Codec, ReadRow};
use super::format::ColumnBatch;
use super::readers::{ExternalField, WholeBatchRows};
use super::relation::Batches;
use crate::base::buffers::sized;
use crate::base::error::Result;
use crate::chunk::{Buffer, Chunk, Slot};
use crate::encoding::cells::{CellBuffer, Cells, STAGED_ROWS};
use crate::encoding::distinct::{Joined, Strings, ValueList};
use crate::encoding::integers::Decoded;
use crate::encoding::text::{Located, Texts};
use crate::key::export::{BatchColumns, Export, Exportable, Exported};
use crate::memory::Charge;
use crate::run::context::Context;
use crate::table::column::Column;
use crate::table::stored::Stored;
use crate::table::whole::WholeColumns;
use crate::table::{Record, Table};
use crate::typing::probe::Arm0;

impl BatchColumns for Batches {
    fn cells<'b>(&self, field: usize, chunk: &Chunk, buffer: &'b mut CellBuffer) -> Cells<'b> {
        let (batch, are_texts, optional) = (self.of(chunk), self.is_text(field), self.is_optional(field));
        buffer.staged.clear();
        if batch.rows == 0 {
            // An outer join gives its missing rows the id zero, which an empty batch does not have.
            (0..chunk.len()).for_each(|_| buffer.staged.push_word(None));
            return buffer.staged.cells(are_texts);
        }
        if are_texts {
            return text_cells(&batch, field, (chunk, self.slot), optional, buffer);
        }
        batch.gather_words(field, (chunk, self.slot), optional, &mut buffer.decoded);
        let Buffer { words, present, .. } = &buffer.decoded;
        Cells::Words(Decoded { words: &words[..chunk.len()], present: &present[..usize::from(optional) * chunk.len()] })
    }

    fn is_text(&self, field: usize) -> bool {
        Self::is_text(self, field)
    }

    fn joined_texts(&self, field: usize, chunk: &Chunk, each: &mut dyn FnMut(Joined<'_>)) {
        let (batch, mut buffer) = (self.of(chunk), Buffer::default());
        if batch.indexes(field).is_none() {
            let (column, rows) = batch.locate(field, (chunk, self.slot), &mut buffer);
            column.joined_texts(rows, each);
        }
    }

    fn kept_rows(&self) -> Option<usize> {
        Self::kept_rows(self)
    }

    fn encode_kept(&self, field: usize, context: &Context) {
        self.encoded[field].get_or_init(|| self.encode(field, context).ok());
    }

    fn kept(&self, field: usize) -> Option<Exported<'_>> {
        Some(match self.encoded[field].get()?.as_ref()? {
            Stored::Integers(integers) => Exported::Integers(integers),
            Stored::Texts(texts) => Exported::Texts(texts),
        })
    }
}

/// A dictionary is copied once per morsel and its codes are kept, unless few of its entries can repeat.
fn text_cells<'b>(
    batch: &ColumnBatch,
    field: usize,
    (chunk, slot): (&Chunk, Slot),
    optional: bool,
    CellBuffer { decoded, staged, dictionary }: &'b mut CellBuffer,
) -> Cells<'b> {
    let Some(indexes) = batch.indexes(field).filter(|indexes| indexes.entries <= indexes.rows / 2) else {
        let (column, rows) = batch.locate(field, (chunk, slot), decoded);
        let (len, mut rest) = (column.len(), rows);
        column.joined_texts(rows, &mut |texts| (staged.push_texts(texts), rest = &[]).0);
        for row in rest.iter().map(|&row| row as usize) {
            staged.push_text((row < len && column.is_present(row)).then(|| column.text(column.index(row))));
        }
        return staged.cells(true);
    };
    let values = dictionary.get_or_insert_with(|| {
        let (mut values, entries) = (Strings::default(), batch.dictionary(field));
        (0..entries.len()).for_each(|entry| values.push(entries.text(entry)));
        values
    });
    let (words, present) = (sized(&mut decoded.words, chunk.len()), &mut decoded.present);
    indexes.map(chunk, slot, words, i64::from);
    present.clear();
    present.extend(words.iter().filter(|_| optional).map(|&code| (code as usize) < values.len()));
    Cells::Texts(Located { values, indexes: words, present, is_dictionary: true })
}

impl Batches {
    /// One field of the kept rows.
    fn encode(&self, field: usize, context: &Context) -> Result<Stored> {
        let mut stored =
            if self.is_text(field) { Stored::Texts(Texts::default()) } else { Stored::Integers(Arc::default()) };
        let (rows, (mut chunk, mut buffer, mut charge)) =
            (self.kept_rows().unwrap_or(0), (Chunk::default(), CellBuffer::default(), Charge::NONE));
        for start in (0..rows).step_by(STAGED_ROWS) {
            context.check()?;
            chunk.set_range(self.slot, start..rows.min(start + STAGED_ROWS));
            let cells = self.cells(field, &chunk, &mut buffer);
            if context.meter().is_some() {
                // A column has room for up to twice its cells.
                charge.add((cells.text_bytes() + chunk.len() * size_of::<i64>()) * 2, context.meter())?;
            }
            stored.extend(cells, &mut Vec::new());
            stored.judge_early();
        }
        charge.keep();
        Ok(stored)
    }

    fn export(&self, field: usize) -> Export<'_> {
        Export::new(self.slot, Exported::Batches(self, field))
    }
}

impl<C: Column> Exportable for ExternalField<'_, C> {
    fn export(&self) -> Option<Export<'_>> {
        C::IS_ENCODED.then(|| self.batches.export(self.index))
    }
}

impl<T: ReadRow> WholeColumns<T> for WholeBatchRows<'_, T> {
    fn exports(&self) -> Vec<Option<Export<'_>>> {
        let fields = Table::<T>::new().take_encoded().into_iter().enumerate();
        fields.map(|(field, stored)| stored.map(|_| self.batches.export(field))).collect()
    }

    fn push_plain(&self, chunk: &Chunk, columns: &mut <T as Record>::Columns) {
        T::load_plain(columns, &BatchRows { batch: &self.batches.of(chunk), chunk, slot: self.batches.slot });
    }
}

impl<'a, T: ReadRow> Arm0<&'a WholeBatchRows<'_, T>> {
    pub fn whole_columns(&self) -> Option<&'a dyn WholeColumns<T>> {
        Some(*self.get())
    }
}

/// Some rows of one batch.
pub struct BatchRows<'a> {
    batch: &'a ColumnBatch,
    chunk: &'a Chunk,
    slot: Slot,
}

impl BatchRows<'_> {
    /// Appends their values of one field, unless that has an encoding.
    pub fn push_plain<As: Codec<C::Value>, C: Column>(&self, field: usize, out: &mut C) {
        if !C::IS_ENCODED {
            let mut buffer = Buffer::default();
            let (column, rows) = self.batch.locate(field, (self.chunk, self.slot), &mut buffer);
            for &row in rows {
                out.push(As::from_column(&column, row as usize));
            }
        }
    }
}
