//! Reads a batch's cells in the types in which a [`Table`](crate::Table) gives them.

use std::marker::PhantomData;
use std::sync::Arc;

use super::columns::Column;
use super::deferred::Deferred;
use super::field::{Codec, ReadRow};
use super::format::ColumnBatch;
use super::relation::Batches;
use crate::base::buffers::sized;
use crate::base::raise::raise;
use crate::chunk::{Buffer, Chunk, Form, Slot};
use crate::encoding::codes::{BatchCodes, Codes, Indexes};
use crate::table::column::{PlainColumn, TextColumn, WordColumn, WordReader};
use crate::typing::missing::Presence;
use crate::typing::own::Rebuilt;
use crate::value::word::Word;

impl ColumnBatch {
    #[inline]
    pub(super) fn column(&self, index: usize) -> &Column {
        self.columns[index].as_ref().expect("a field that is read was requested")
    }

    pub(super) fn indexes(&self, index: usize) -> Option<&Arc<Indexes>> {
        self.deferred(index).map_or_else(|| self.column(index).indexes(), Deferred::indexes)
    }

    /// The entries that a column's [`Self::indexes`] point to.
    pub(super) fn dictionary(&self, index: usize) -> Arc<Column> {
        self.deferred(index).map_or_else(|| Arc::new(self.column(index).dictionary()), Deferred::dictionary)
    }

    pub(super) fn gather_words(&self, index: usize, (chunk, slot): BatchRows<'_>, optional: bool, buffer: &mut Buffer) {
        match self.deferred(index) {
            Some(deferred) => raise(deferred.gather_words(chunk.ids(slot), chunk.form(slot), optional, buffer)),
            None => self.column(index).gather_words(chunk, slot, optional, buffer),
        }
    }

    /// A column, and where the chunk's rows are in it. One past its last is missing.
    pub(super) fn locate<'c>(
        &self,
        index: usize,
        (chunk, slot): BatchRows<'c>,
        buffer: &'c mut Buffer,
    ) -> (Arc<Column>, &'c [u32]) {
        let (ids, form) = (chunk.ids(slot), chunk.form(slot));
        let Some(deferred) = self.deferred(index) else {
            let column = self.column(index);
            return (Arc::new(if form == Form::Codes { column.dictionary() } else { column.clone() }), ids);
        };
        let positions = sized(&mut buffer.positions, ids.len());
        (raise(deferred.locate(ids, form, positions)), positions)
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
        let has_table = of_integers || self.batches.is_text(self.index);
        Some(if has_table { Codes::Batches } else { Codes::BatchKeys }(self, self.batches.slot))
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
        self.batches.of(chunk).indexes(self.index).cloned()
    }

    fn has_bounds(&self, chunk: &Chunk) -> bool {
        self.batches.of(chunk).deferred(self.index).is_some_and(Deferred::has_bounds)
    }
}

pub(super) type BatchRows<'c> = (&'c Chunk, Slot);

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
        batch.gather_words(index, (chunk, slot), P::OPTIONAL, buffer);
        WordReader { words: &buffer.words[..chunk.len()], present: &buffer.present, marker: PhantomData }
    }
}

impl<P: Presence> ExternalColumn for TextColumn<P> {
    type Reader<'c> = BatchTextReader<'c, P>;

    #[inline]
    fn read<'c>(
        batch: Arc<ColumnBatch>,
        index: usize,
        rows: BatchRows<'c>,
        buffer: &'c mut Buffer,
    ) -> BatchTextReader<'c, P> {
        BatchTextReader::new(batch.locate(index, rows, buffer))
    }
}

pub struct BatchTextReader<'c, P> {
    column: Arc<Column>,
    len: usize,
    rows: &'c [u32],
    presence: PhantomData<P>,
}

impl<'c, P: Presence> BatchTextReader<'c, P> {
    #[inline]
    pub(super) fn new((column, rows): (Arc<Column>, &'c [u32])) -> Self {
        Self { len: column.len(), column, rows, presence: PhantomData }
    }

    #[inline(always)]
    pub fn get(&self, position: usize) -> P::Of<&str> {
        let (column, row) = (&*self.column, self.rows[position] as usize);
        P::from_option(
            (!P::OPTIONAL || row < self.len && column.is_present(row)).then(|| column.text(column.index(row))),
        )
    }
}

impl<T, C: Codec<T>> ExternalColumn for PlainColumn<T, C> {
    type Reader<'c> = ValueReader<T>;

    fn read<'c>(batch: Arc<ColumnBatch>, index: usize, rows: BatchRows<'c>, buffer: &'c mut Buffer) -> ValueReader<T> {
        let (column, rows) = batch.locate(index, rows, buffer);
        // An outer join gives its missing rows the id zero, which an empty batch does not have.
        let rows = if batch.rows == 0 { &[] } else { rows };
        ValueReader::new(rows, |row| C::from_column(&column, row as usize))
    }
}

/// A join or an unnest repeats a row, whose value may be large, and so it is made once for each run.
pub struct ValueReader<T> {
    values: Vec<T>,
    positions: Vec<u32>,
}

impl<T> ValueReader<T> {
    fn new(rows: &[u32], value: impl Fn(u32) -> T) -> Self {
        let (mut values, mut positions) = (Vec::with_capacity(rows.len()), Vec::with_capacity(rows.len()));
        for run in rows.chunk_by(u32::eq) {
            positions.resize(positions.len() + run.len(), values.len() as u32);
            values.push(value(run[0]));
        }
        Self { values, positions }
    }

    #[inline(always)]
    pub fn get(&self, position: usize) -> &T {
        &self.values[self.positions[position] as usize]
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

    pub fn read<'c>(&self, chunk: &'c Chunk, buffer: &'c mut Buffer) -> BatchRowReader<'c, T> {
        let (batch, ids) = self.batches.decoded(chunk, buffer);
        BatchRowReader { batch, ids, rows: PhantomData }
    }
}

impl Batches {
    /// A batch with nothing deferred, and where the chunk's rows are in it.
    pub(super) fn decoded<'c>(&self, chunk: &'c Chunk, buffer: &'c mut Buffer) -> (Arc<ColumnBatch>, &'c [u32]) {
        let (batch, ids) = (self.of(chunk), chunk.ids(self.slot));
        if batch.deferred.is_empty() {
            return (batch, ids);
        }
        let positions = sized(&mut buffer.positions, ids.len());
        positions.iter_mut().zip(0..).for_each(|(position, row)| *position = row);
        (Arc::new(raise(batch.take(ids))), positions)
    }
}

pub struct BatchRowReader<'c, T> {
    batch: Arc<ColumnBatch>,
    ids: &'c [u32],
    rows: PhantomData<fn() -> T>,
}

impl<T: ReadRow> BatchRowReader<'_, T> {
    pub fn get(&self, position: usize) -> Rebuilt<T> {
        Rebuilt(T::from_columns(&self.batch.columns, self.ids[position] as usize))
    }
}
