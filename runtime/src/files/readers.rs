//! Reads a batch's cells in the types in which a [`Table`](crate::Table) gives them.

use std::marker::PhantomData;
use std::sync::Arc;

use super::columns::Column;
use super::field::{Field, ReadRow};
use super::format::ColumnBatch;
use super::relation::Batches;
use crate::chunk::{Buffer, Chunk, Form, Slot};
use crate::encoding::codes::{BatchCodes, Codes, Indexes};
use crate::table::column::{PlainColumn, TextColumn, WordColumn, WordReader};
use crate::typing::missing::Presence;
use crate::typing::own::Rebuilt;
use crate::value::word::Word;

const CHECKED: &str = "each cell was checked when its batch was decoded";

impl ColumnBatch {
    #[inline]
    fn column(&self, index: usize) -> &Column {
        self.columns[index].as_ref().expect("a field that is read was requested")
    }
}

/// `C` is the column that a table would have.
pub struct ExternalField<'a, C> {
    pub(super) batches: &'a Batches,
    pub(super) index: usize,
    pub(super) column: PhantomData<fn() -> C>,
}

impl<'a, C> ExternalField<'a, C> {
    pub fn codes(&self, of_integers: bool) -> Option<Codes<'_>> {
        (of_integers || self.batches.is_text(self.index)).then_some(Codes::Batches(self, self.batches.slot))
    }

    #[inline]
    pub fn read<'c>(&self, chunk: &'c Chunk, buffer: &'c mut Buffer) -> C::Reader<'c>
    where
        C: ExternalColumn,
    {
        C::read(self.batches.of(chunk), self.index, (chunk, self.batches.slot), buffer)
    }
}

impl<C> BatchCodes for ExternalField<'_, C> {
    fn indexes(&self, chunk: &Chunk) -> Option<Arc<Indexes>> {
        self.batches.of(chunk).column(self.index).indexes().cloned()
    }
}

type BatchRows<'c> = (&'c Chunk, Slot);

pub trait ExternalColumn {
    type Reader<'c>;

    fn read<'c>(batch: Arc<ColumnBatch>, index: usize, rows: BatchRows<'c>, buffer: &'c mut Buffer)
    -> Self::Reader<'c>;
}

impl<T: Word, P: Presence> ExternalColumn for WordColumn<T, P> {
    type Reader<'c> = WordReader<'c, T, P>;

    #[inline]
    fn read<'c>(
        batch: Arc<ColumnBatch>,
        index: usize,
        (chunk, slot): BatchRows<'c>,
        buffer: &'c mut Buffer,
    ) -> WordReader<'c, T, P> {
        batch.column(index).gather_words(chunk, slot, P::OPTIONAL, buffer);
        WordReader { words: &buffer.words[..chunk.len()], present: &buffer.present, marker: PhantomData }
    }
}

impl<P: Presence> ExternalColumn for TextColumn<P> {
    type Reader<'c> = BatchTextReader<'c, P>;

    #[inline]
    fn read<'c>(
        batch: Arc<ColumnBatch>,
        index: usize,
        (chunk, slot): BatchRows<'c>,
        _: &'c mut Buffer,
    ) -> BatchTextReader<'c, P> {
        BatchTextReader {
            batch,
            index,
            ids: chunk.ids(slot),
            are_codes: chunk.form(slot) == Form::Codes,
            presence: PhantomData,
        }
    }
}

pub struct BatchTextReader<'c, P> {
    batch: Arc<ColumnBatch>,
    index: usize,
    ids: &'c [u32],
    are_codes: bool,
    presence: PhantomData<P>,
}

impl<P: Presence> BatchTextReader<'_, P> {
    #[inline(always)]
    pub fn get(&self, position: usize) -> P::Of<&str> {
        let (column, row) = (self.batch.column(self.index), self.ids[position] as usize);
        P::from_option(
            (!P::OPTIONAL || column.is_present(row))
                .then(|| column.text(if self.are_codes { row } else { column.index(row) })),
        )
    }
}

impl<T: Field> ExternalColumn for PlainColumn<T> {
    type Reader<'c> = ValueReader<T>;

    fn read<'c>(
        batch: Arc<ColumnBatch>,
        index: usize,
        (chunk, slot): BatchRows<'c>,
        _: &'c mut Buffer,
    ) -> ValueReader<T> {
        // An outer join gives its missing rows the id zero, which an empty batch does not have.
        let (column, ids) = (batch.column(index), if batch.rows == 0 { &[] } else { chunk.ids(slot) });
        let cell = |id: u32| {
            if chunk.form(slot) == Form::Codes { column.entry(id as usize) } else { column.cell(id as usize) }
        };
        ValueReader(ids.iter().map(|&id| T::from_cell(cell(id)).expect(CHECKED)).collect())
    }
}

pub struct ValueReader<T>(Vec<T>);

impl<T> ValueReader<T> {
    #[inline(always)]
    pub fn get(&self, position: usize) -> &T {
        &self.0[position]
    }
}

pub struct WholeBatchRows<'a, T> {
    pub(super) batches: &'a Batches,
    pub(super) rows: PhantomData<fn() -> T>,
}

impl<'a, T> WholeBatchRows<'a, T> {
    pub fn codes(&self, _of_integers: bool) -> Option<Codes<'a>> {
        None
    }

    pub fn read<'c>(&self, chunk: &'c Chunk, _: &mut Buffer) -> BatchRowReader<'c, T> {
        BatchRowReader { batch: self.batches.of(chunk), ids: chunk.ids(self.batches.slot), rows: PhantomData }
    }
}

pub struct BatchRowReader<'c, T> {
    batch: Arc<ColumnBatch>,
    ids: &'c [u32],
    rows: PhantomData<fn() -> T>,
}

impl<T: ReadRow> BatchRowReader<'_, T> {
    pub fn get(&self, position: usize) -> Rebuilt<T> {
        let mut cells = self.batch.columns.iter().flatten().map(|column| column.cell(self.ids[position] as usize));
        Rebuilt(T::from_cells(&mut || cells.next().expect("whole rows use every field")).expect(CHECKED))
    }
}
