//! An [`External`] source as a relation, see [`crate::source`]. It is streamed as [`crate::source::stream`] is.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use super::columns::Builder;
use super::field::{Fields, Kind, ReadRow};
use super::format::{ColumnBatch, Cursor, Demand, External, Format, Reading};
use super::kept::KeptColumns;
use super::pruning::{Pruner, Statistics};
use super::readers::{ExternalField, WholeBatchRows};
use super::request::{Request, Selection, fields_of};
use crate::base::error::Result;
use crate::base::locks::lock;
use crate::chunk::{Chunk, Kernel, Slot};
use crate::memory::Charge;
use crate::pipeline::{Scan, Streamed, Transient};
use crate::run::claims::Claim;
use crate::run::context::Context;
use crate::run::link::Portion;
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
        let (reading, batches) = (self.format.reading(), Batches::new(fields_of::<T>(&self.times), slot));
        ExternalRelation { reading, cursor: SharedCursor::new(), batches, prototype: T::no_columns() }
    }
}

pub struct ExternalRelation<'a, T: ReadRow> {
    reading: Box<dyn Reading<'a> + 'a>,
    cursor: FormatCursor<'a>,
    batches: Batches,
    prototype: T::Columns,
}

type FormatCursor<'a> = SharedCursor<Box<dyn Cursor<'a> + 'a>>;

pub struct Batches {
    pub(super) slot: Slot,
    pub(super) fields: Fields,
    /// By field: the number of those who read it whole.
    pub(super) readers: Vec<AtomicUsize>,
    /// The columns after those of the fields.
    pub(super) leaves: Mutex<Vec<Selection>>,
    /// A join graph asks several times, and a Parquet file's footer is parsed for it.
    estimated_rows: OnceLock<Option<usize>>,
    rows: WorkerBatches<ColumnBatch>,
    statistics: Mutex<Arc<ColumnBatch>>,
    store: KeptColumns,
    /// By field: the kept rows as a table would have them, for a grouping's key.
    pub(super) encoded: Vec<OnceLock<Option<Stored>>>,
    allows_gaps: AtomicBool,
    has_ended: AtomicBool,
}

impl<'a, T: ReadRow> ExternalRelation<'a, T> {
    /// Notes that the query uses the field.
    pub fn field<C>(&self, access: impl FnOnce(&T::Columns) -> &C) -> ExternalField<'_, C> {
        let address = std::ptr::from_ref(access(&self.prototype)).addr();
        let index =
            T::addresses(&self.prototype).iter().position(|&column| column == address).expect("a field is a column");
        self.batches.readers[index].fetch_add(1, Relaxed);
        ExternalField { batches: &self.batches, index, column: PhantomData }
    }

    pub fn whole(&self) -> WholeBatchRows<'_, T> {
        self.batches.readers.iter().for_each(|readers| _ = readers.fetch_add(1, Relaxed));
        WholeBatchRows { batches: &self.batches, rows: PhantomData }
    }

    pub fn pruned(&self) -> ExternalScan<'_, 'a> {
        ExternalScan {
            reading: &*self.reading,
            cursor: &self.cursor,
            batches: &self.batches,
            pruner: Pruner::default(),
        }
    }
}

pub struct ExternalScan<'s, 'a> {
    reading: &'s (dyn Reading<'a> + 'a),
    cursor: &'s FormatCursor<'a>,
    batches: &'s Batches,
    pub(super) pruner: Pruner<'s>,
}

impl<'s> ExternalScan<'s, '_> {
    /// The kernel gets a field's least value and then its greatest. If either fails, no row can pass.
    #[must_use]
    pub fn by<C>(mut self, field: &ExternalField<'_, C>, kernel: Kernel<'s, BoundsTest>) -> Self {
        if self.batches.fields[field.index].ty.is_built_in {
            self.pruner.add(field.index, kernel);
        }
        self
    }

    /// The kernel is a condition on only these fields, whose values the path of a file may give.
    #[must_use]
    pub fn __by_test(mut self, names: &[&str], kernel: Kernel<'s, [bool]>) -> Self {
        let position = |name: &&str| self.batches.fields.iter().position(|field| field.field == *name);
        names
            .iter()
            .map(position)
            .collect::<Option<_>>()
            .into_iter()
            .for_each(|fields| self.pruner.add_test(fields, kernel));
        self
    }

    pub fn scan(&self) -> Scan<'_> {
        Scan::Streamed(self)
    }
}

impl ExternalScan<'_, '_> {
    fn with_demand<T>(&self, ask: impl FnOnce(&Demand<'_>) -> T) -> T {
        let may_pass = &|constants| self.pruner.file_may_pass(constants, self.batches);
        ask(&Demand { request: Arc::new(self.batches.request()), may_pass })
    }
}

impl Unindexed for ExternalScan<'_, '_> {}

impl Batches {
    fn new(fields: Fields, slot: Slot) -> Self {
        let (readers, encoded) = fields.iter().map(|_| (AtomicUsize::new(0), OnceLock::new())).collect();
        let (leaves, estimated_rows, rows, statistics, store, allows_gaps, has_ended) = Default::default();
        Self { slot, fields, readers, leaves, estimated_rows, rows, statistics, store, encoded, allows_gaps, has_ended }
    }

    pub(super) fn kept_rows(&self) -> Option<usize> {
        self.rows.is_closed().then(|| self.rows.of(0).rows)
    }

    pub(super) fn is_text(&self, field: usize) -> bool {
        matches!(self.fields[field].ty.kind, Kind::Text)
    }

    pub(super) fn is_optional(&self, field: usize) -> bool {
        self.fields[field].ty.optional
    }

    /// Makes the chunk some rows that are in no file, such as the least and the greatest value of a column.
    pub(super) fn show(&self, batch: ColumnBatch, chunk: &mut Chunk) {
        chunk.set_range(self.slot, 0..batch.rows);
        chunk.worker = STATISTICS;
        *lock(&self.statistics) = Arc::new(batch);
    }

    pub(super) fn of(&self, chunk: &Chunk) -> Arc<ColumnBatch> {
        if chunk.worker == STATISTICS { Arc::clone(&lock(&self.statistics)) } else { self.rows.of(chunk.worker) }
    }

    fn is_whole(&self, field: usize) -> bool {
        self.readers[field].load(Relaxed) > 0
    }

    fn request(&self) -> Request {
        let mut fields = self.fields.clone();
        fields.iter_mut().enumerate().for_each(|(index, field)| field.is_used = self.is_whole(index));
        Request { allows_gaps: self.allows_gaps.load(Relaxed), ..Request::new(fields, &lock(&self.leaves)) }
    }

    fn builders(&self) -> Vec<Option<Builder>> {
        let whole =
            self.fields.iter().enumerate().map(|(index, it)| self.is_whole(index).then(|| Builder::new(&it.ty)));
        whole.chain(lock(&self.leaves).iter().map(|leaf| Some(Builder::new(&leaf.narrowed())))).collect()
    }
}

impl Streamed for ExternalScan<'_, '_> {
    fn free(&self) {
        self.batches.rows.free();
    }

    fn max_rows(&self) -> Option<usize> {
        None
    }

    fn estimated_rows(&self) -> Option<usize> {
        *self.batches.estimated_rows.get_or_init(|| self.with_demand(|demand| self.reading.estimated_rows(demand)))
    }

    #[cfg(feature = "cloud")]
    fn begin(&self, context: &Context) {
        self.reading.begin(context);
    }

    fn may_be_attempted(&self) -> bool {
        self.reading.is_repeatable()
    }

    fn divides(&self) -> bool {
        true
    }

    fn claims(&self) -> Option<Claim> {
        Some(self.with_demand(|demand| self.reading.identity(demand)))
    }

    fn share_read(&self) -> Option<f64> {
        self.cursor.inspect(|cursor| cursor.share_read())
    }

    fn allow_gaps(&self) {
        self.batches.allows_gaps.store(true, Relaxed);
    }

    fn open(&self, context: &Context) -> Result<()> {
        self.with_demand(|demand| self.reading.open(demand, context)).map(|cursor| self.cursor.open(cursor))
    }

    fn has_samples(&self) -> bool {
        self.reading.has_samples()
    }

    fn samples(&self, parts: usize, rows: usize) -> Box<dyn Iterator<Item = usize> + '_> {
        let batches = self.with_demand(|demand| self.reading.samples(demand, parts, rows)).into_iter().flatten();
        let put = |batch: ColumnBatch| (batch.rows, self.batches.rows.replace(0, batch)).0;
        Box::new(batches.chain([ColumnBatch::default()]).map(put).filter(|&rows| rows > 0))
    }

    fn kept_rows(&self) -> Option<usize> {
        self.batches.kept_rows()
    }

    fn next(&self, worker: usize, context: &Context) -> Result<Option<(usize, usize)>> {
        self.batches.rows.replace(worker, ColumnBatch::default());
        let prune = |statistics: &dyn Statistics| self.pruner.rows(statistics, self.batches, context);
        let note_end = |claimed: &Option<_>| self.batches.has_ended.store(claimed.is_none(), Relaxed);
        let claimed = self.cursor.claim(|cursor| cursor.claim(&prune, context).inspect(note_end))?;
        let Some((number, decode)) = claimed else { return Ok(None) };
        let batch = decode()?;
        let (number, rows) = (batch.number.unwrap_or(number), batch.rows);
        self.batches.rows.replace(worker, batch);
        Ok(Some((number, rows)))
    }

    fn close(&self, context: &Context) -> Result<()> {
        self.cursor.close();
        let has_ended = self.batches.has_ended.load(Relaxed);
        context.claim(|| self.reading.findings(has_ended));
        if has_ended && context.portion() == Portion::ALL {
            self.reading.finish()?;
        }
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
