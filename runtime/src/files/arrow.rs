//! Arrow record batches as a source.

use std::borrow::Borrow;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, RecordBatch};

use super::columns::{Column, Problem, conform};
use super::field::{ReadRow, Type};
use super::format::{Cursor, Decode, Demand, External, Format, MayPass, Reading, invalid};
use super::located::{Found, Located, Provenance, Vouched, row_numbers};
use super::request::Request;
use crate::base::error::Result;
use crate::pipeline::same_rows;
use crate::run::claims::Claim;
use crate::run::context::Context;

/// A morsel's lists take about this many times the bytes of a text file's morsel, since their items are copied.
const LIST_BYTES_FACTOR: usize = 16;

/// The rows of Arrow record batches, read in place where their layout allows.
///
/// ```
/// use pipewright::{Record, arrow, query};
///
/// #[derive(Record)]
/// struct Square { n: i64, square: i64 }
///
/// let batches = query! { from n in 0..10 select n, square: n * n }.to_arrow()?;
/// assert_eq!(query! { from s in arrow::<Square>(&batches) select sum(s.square) }.one()?, 285);
/// # Ok::<(), pipewright::Error>(())
/// ```
pub fn arrow<T: ReadRow>(batches: impl IntoIterator<Item: Borrow<RecordBatch>>) -> External<T, Arrow> {
    External::new(Arrow(batches.into_iter().map(|batch| batch.borrow().clone()).collect()))
}

/// The format of [`arrow()`].
#[derive(Clone)]
pub struct Arrow(Vec<RecordBatch>);

impl Format for Arrow {
    fn reading(&self) -> Box<dyn Reading<'_> + '_> {
        Box::new(&self.0[..])
    }
}

fn all_rows(batches: &[RecordBatch]) -> usize {
    batches.iter().map(RecordBatch::num_rows).sum()
}

impl<'a> Reading<'a> for &'a [RecordBatch] {
    fn is_repeatable(&self) -> bool {
        true
    }

    fn estimated_rows(&self, _: &Demand<'_>) -> Option<usize> {
        Some(all_rows(self))
    }

    fn identity(&self, _: &Demand<'_>) -> Claim {
        same_rows(all_rows(self))
    }

    fn open(&self, demand: &Demand<'_>, context: &Context) -> Result<Box<dyn Cursor<'a> + 'a>> {
        let own = context.portion().of(all_rows(self));
        let (mut batch, mut row) = (0, own.start);
        while let Some(rows) = self.get(batch).map(RecordBatch::num_rows).filter(|&rows| row > 0 && rows <= row) {
            (batch, row) = (batch + 1, row - rows);
        }
        let (request, (layout, vouched)) = (Arc::clone(&demand.request), Default::default());
        Ok(Box::new(ArrowCursor { batches: self, request, batch, row, left: own.len(), layout, vouched }))
    }
}

struct ArrowCursor<'a> {
    batches: &'a [RecordBatch],
    request: Arc<Request>,
    batch: usize,
    row: usize,
    /// The rows of the portion that have not been claimed.
    left: usize,
    /// Of that batch.
    layout: Option<Arc<Layout>>,
    vouched: Vouched,
}

#[derive(Default)]
struct Layout {
    place: String,
    located: Located,
    /// By field, if it has a column: that, and the type that it is read as.
    columns: Vec<Option<(usize, Type)>>,
}

impl ArrowCursor<'_> {
    fn layout(&self, batch: usize) -> Result<Layout> {
        let (stored, fields) = (self.batches[batch].schema_ref().fields(), &self.request.fields);
        let provenance = Provenance { name: format!("Arrow batch {}", batch + 1), folders: Vec::new() };
        let (names, place) = (Vec::from_iter(stored.iter().map(|field| field.name())), provenance.shown());
        let mut located = Located::new(fields, &names, &provenance, &place)?;
        let column = |field: usize| {
            let Found::At(at) = located.found[field] else { return None };
            Some((at, located.fit(&fields[field].name, &fields[field].ty, &stored[at], &place).ty))
        };
        Ok(Layout { columns: (0..fields.len()).map(column).collect(), place, located })
    }
}

impl<'a> Cursor<'a> for ArrowCursor<'a> {
    fn share_read(&self) -> f64 {
        let within = self.batches.get(self.batch).map_or(0.0, |batch| self.row as f64 / batch.num_rows().max(1) as f64);
        (self.batch as f64 + within) / self.batches.len().max(1) as f64
    }

    fn claim(&mut self, _: MayPass<'_>, context: &Context) -> Result<Option<Decode<'a>>> {
        let Some(batch) = self.batches.get(self.batch).filter(|batch| self.left > 0 || batch.num_rows() == 0) else {
            return Ok(None);
        };
        let (first, request, tuning) = (self.row, Arc::clone(&self.request), context.tuning());
        let layout = match self.layout.take().filter(|_| first > 0) {
            Some(layout) => layout,
            None => {
                let layout = self.layout(self.batch)?;
                let others = (0..self.batches.len()).map(|other| Ok(self.layout(other)?.located.absent));
                self.vouched.check(&layout.located.absent, others).map(|()| Arc::new(layout))?
            }
        };
        let lists = layout.columns.iter().flatten().filter(|(_, ty)| ty.has_list());
        let bytes: usize = lists.map(|&(at, _)| batch.column(at).get_buffer_memory_size()).sum();
        // A slice counts all the bytes of its parent, so the estimate needs a floor.
        let fitting = tuning.block_bytes * LIST_BYTES_FACTOR / (bytes / batch.num_rows().max(1)).max(1);
        let rows =
            (batch.num_rows() - first).min(self.left).min(tuning.morsel_rows).min(fitting.max(tuning.chunk_rows));
        (self.layout, self.left) = (Some(Arc::clone(&layout)), self.left - rows);
        (self.batch, self.row) =
            if first + rows == batch.num_rows() { (self.batch + 1, 0) } else { (self.batch, first + rows) };
        Ok(Some(Box::new(move || {
            let (Layout { place, located, columns }, fields) = (&*layout, &request.fields);
            let column = |field: usize| match &columns[field] {
                Some((at, ty)) => {
                    decode_column(&fields[field].name, ty, &batch.column(*at).slice(first, rows), first, place)
                        .map(Some)
                }
                None => located.found[field].fill(&fields[field], rows, &|| row_numbers(first, rows), place),
            };
            Ok(request.batch(rows, &(0..fields.len()).map(column).collect::<Result<Vec<_>>>()?))
        })))
    }
}

/// `first` is the number of rows before these in their file or batch.
pub(super) fn decode_column(name: &str, ty: &Type, array: &ArrayRef, first: usize, place: &str) -> Result<Column> {
    conform(array, ty).map_err(|Problem { row, message }| {
        let row = row.map_or(String::new(), |row| format!(", row {}", first + row + 1));
        invalid(format!("{place}{row}, column `{name}`"), message)
    })
}
