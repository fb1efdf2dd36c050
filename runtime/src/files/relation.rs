//! An [`External`] source as a relation, see [`crate::source`]. It is streamed as [`crate::source::stream`] is.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use super::columns::{Builder, Column};
use super::field::{Kind, ReadRow, Type};
use super::format::{ColumnBatch, Cursor, External, Format, Request, Wanted};
use super::kept::KeptColumns;
use super::pruning::{Pruner, Statistics};
use super::readers::{ExternalField, WholeBatchRows};
use crate::base::error::Result;
use crate::base::locks::lock;
use crate::chunk::{Chunk, Kernel, Slot};
use crate::memory::Charge;
use crate::pipeline::{Scan, Streamed, Transient};
use crate::run::context::Context;
use crate::source::Scannable;
use crate::source::batches::{SharedCursor, WorkerBatches};
use crate::source::seeks::Unindexed;
use crate::table::stored::Stored;
use crate::typing::bounds::BoundsTest;

/// Stands for a worker, whose batch is the least and the greatest value of one field.
const STATISTICS: usize = usize::MAX;

impl<T: ReadRow, F: Format> Scannable for External<T, F> {
    type Relation<'a>
        = ExternalRelation<'a, T>
    where
        Self: 'a;

    fn relation(&self, slot: Slot) -> ExternalRelation<'_, T> {
        let batches = Batches::new(T::columns(), slot);
        ExternalRelation { format: &self.format, cursor: SharedCursor::new(), batches, prototype: T::no_columns() }
    }
}

pub struct ExternalRelation<'a, T: ReadRow> {
    format: &'a dyn Format,
    cursor: FormatCursor<'a>,
    batches: Batches,
    prototype: T::Columns,
}

type FormatCursor<'a> = SharedCursor<Box<dyn Cursor<'a> + 'a>>;

pub struct Batches {
    pub(super) slot: Slot,
    fields: Vec<(&'static str, Type, AtomicBool)>,
    /// A join graph asks several times, and a Parquet file's footer is parsed for it.
    estimated_rows: OnceLock<Option<usize>>,
    rows: WorkerBatches<ColumnBatch>,
    statistics: Mutex<Arc<ColumnBatch>>,
    store: KeptColumns,
    /// By field: the kept rows as a table would have them, for a grouping's key.
    pub(super) encoded: Vec<OnceLock<Option<Stored>>>,
    allows_gaps: AtomicBool,
}

impl<'a, T: ReadRow> ExternalRelation<'a, T> {
    /// Notes that the query uses the field.
    pub fn field<C>(&self, access: impl FnOnce(&T::Columns) -> &C) -> ExternalField<'_, C> {
        let address = std::ptr::from_ref(access(&self.prototype)).addr();
        let index =
            T::addresses(&self.prototype).iter().position(|&column| column == address).expect("a field is a column");
        self.batches.fields[index].2.store(true, Relaxed);
        ExternalField { batches: &self.batches, index, column: PhantomData }
    }

    pub fn whole(&self) -> WholeBatchRows<'_, T> {
        self.batches.fields.iter().for_each(|(_, _, is_used)| is_used.store(true, Relaxed));
        WholeBatchRows { batches: &self.batches, rows: PhantomData }
    }

    pub fn pruned(&self) -> ExternalScan<'_, 'a> {
        ExternalScan { format: self.format, cursor: &self.cursor, batches: &self.batches, pruner: Pruner::default() }
    }
}

pub struct ExternalScan<'s, 'a> {
    format: &'a dyn Format,
    cursor: &'s FormatCursor<'a>,
    batches: &'s Batches,
    pruner: Pruner<'s>,
}

impl<'s> ExternalScan<'s, '_> {
    /// The kernel gets a field's least value and then its greatest. If either fails, no row can pass.
    #[must_use]
    pub fn by<C>(mut self, field: &ExternalField<'_, C>, kernel: Kernel<'s, BoundsTest>) -> Self {
        if self.batches.fields[field.index].1.is_built_in {
            self.pruner.add(field.index, kernel);
        }
        self
    }

    pub fn scan(&self) -> Scan<'_> {
        Scan::Streamed(self)
    }
}

impl Unindexed for ExternalScan<'_, '_> {}

impl Batches {
    fn new(columns: Vec<(&'static str, Type)>, slot: Slot) -> Self {
        let encoded = columns.iter().map(|_| OnceLock::new()).collect();
        let fields = columns.into_iter().map(|(name, ty)| (name, ty, AtomicBool::new(false))).collect();
        let (rows, statistics, store, allows_gaps) = Default::default();
        Self { slot, fields, estimated_rows: OnceLock::new(), rows, statistics, store, encoded, allows_gaps }
    }

    pub(super) fn kept_rows(&self) -> Option<usize> {
        self.rows.is_closed().then(|| self.rows.of(0).rows)
    }

    pub(super) fn is_text(&self, field: usize) -> bool {
        matches!(self.fields[field].1.kind, Kind::Text)
    }

    pub(super) fn is_optional(&self, field: usize) -> bool {
        self.fields[field].1.optional
    }

    /// Makes the chunk these two rows of a field: a least and a greatest value.
    pub(super) fn show_bounds(&self, field: usize, ends: Column, chunk: &mut Chunk) {
        let mut columns: Vec<_> = self.fields.iter().map(|_| None).collect();
        columns[field] = Some(ends);
        *lock(&self.statistics) = Arc::new(ColumnBatch::new(2, columns));
        chunk.set_range(self.slot, 0..2);
        chunk.worker = STATISTICS;
    }

    pub(super) fn of(&self, chunk: &Chunk) -> Arc<ColumnBatch> {
        if chunk.worker == STATISTICS { Arc::clone(&lock(&self.statistics)) } else { self.rows.of(chunk.worker) }
    }

    fn request(&self) -> Arc<Request> {
        let wanted = |&(name, ref ty, ref is_used): &(_, Type, AtomicBool)| Wanted {
            name,
            ty: ty.clone(),
            is_used: is_used.load(Relaxed),
        };
        Arc::new(Request {
            fields: self.fields.iter().map(wanted).collect(),
            allows_gaps: self.allows_gaps.load(Relaxed),
        })
    }

    fn builders(&self) -> Vec<Option<Builder>> {
        self.fields.iter().map(|(_, ty, is_used)| is_used.load(Relaxed).then(|| Builder::new(ty))).collect()
    }
}

impl Streamed for ExternalScan<'_, '_> {
    fn max_rows(&self) -> Option<usize> {
        None
    }

    fn estimated_rows(&self) -> Option<usize> {
        *self.batches.estimated_rows.get_or_init(|| self.format.estimated_rows())
    }

    fn share_read(&self) -> Option<f64> {
        self.cursor.inspect(|cursor| cursor.share_read())
    }

    fn allow_gaps(&self) {
        self.batches.allows_gaps.store(true, Relaxed);
    }

    fn open(&self, _: &Context) -> Result<()> {
        self.format.open(self.batches.request()).map(|cursor| self.cursor.open(cursor))
    }

    fn has_samples(&self) -> bool {
        self.format.has_samples()
    }

    fn samples(&self, parts: usize, rows: usize) -> Box<dyn Iterator<Item = usize> + '_> {
        let batches = self.format.samples(self.batches.request(), parts, rows).into_iter().flatten();
        let put = |batch: ColumnBatch| (batch.rows, self.batches.rows.replace(0, batch)).0;
        Box::new(batches.chain([ColumnBatch::default()]).map(put).filter(|&rows| rows > 0))
    }

    fn kept_rows(&self) -> Option<usize> {
        self.batches.kept_rows()
    }

    fn next(&self, worker: usize, context: &Context) -> Result<Option<(usize, usize)>> {
        self.batches.rows.replace(worker, ColumnBatch::default());
        let prune = |statistics: &dyn Statistics| self.pruner.rows(statistics, self.batches, context);
        let claimed = self.cursor.claim(|cursor| cursor.claim(&prune, context))?;
        let Some((number, decode)) = claimed else { return Ok(None) };
        let batch = decode()?;
        let (number, rows) = (batch.number.unwrap_or(number), batch.rows);
        self.batches.rows.replace(worker, batch);
        Ok(Some((number, rows)))
    }

    fn close(&self, context: &Context) -> Result<()> {
        self.cursor.close();
        let (rows, columns) = self.batches.store.finish(self.batches.builders(), context)?;
        self.batches.rows.close(|| ColumnBatch::new(rows, columns));
        Ok(())
    }
}

impl Transient for ExternalScan<'_, '_> {
    fn slot(&self) -> Slot {
        self.batches.slot
    }

    fn keep(&self, worker: usize, ids: &mut [u32], context: &Context) -> Result<()> {
        let (batch, mut rows) = (self.batches.rows.replace(worker, ColumnBatch::default()), ids.to_vec());
        rows.sort_unstable();
        rows.dedup();
        let taken = batch.take(&rows)?;
        if context.meter().is_some() {
            let cells = taken.columns.iter().flatten().flat_map(|column| (0..rows.len()).map(|row| column.cell(row)));
            // A builder has room for up to twice its cells.
            Charge::of(cells.map(|cell| cell.bytes() * 2).sum(), context.meter())?.keep();
        }
        let first = self.batches.store.keep(self.batches.builders(), &taken)?;
        let mut new_ids = vec![0; batch.rows];
        rows.iter().zip(first..).for_each(|(&row, id)| new_ids[row as usize] = id);
        ids.iter_mut().for_each(|id| *id = new_ids[*id as usize]);
        Ok(())
    }

    /// Only a top-N releases rows, and it keeps few of each morsel, so they are left where they are.
    fn release(&self, _: &[u32]) {}
}
