//! Arrow record batches as a source.

use std::borrow::Borrow;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, RecordBatch};

use super::columns::{Column, Problem, conform};
use super::field::{Kind, ReadRow};
use super::format::{ColumnBatch, Cursor, Decode, External, Format, MayPass, Request, Wanted, invalid};
use crate::base::error::Result;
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
    fn estimated_rows(&self) -> Option<usize> {
        Some(self.0.iter().map(RecordBatch::num_rows).sum())
    }

    fn open(&self, request: Arc<Request>) -> Result<Box<dyn Cursor<'_> + '_>> {
        Ok(Box::new(ArrowCursor { batches: &self.0, request, batch: 0, row: 0, positions: Vec::new() }))
    }
}

struct ArrowCursor<'a> {
    batches: &'a [RecordBatch],
    request: Arc<Request>,
    batch: usize,
    row: usize,
    /// By field: its column in that batch.
    positions: Vec<Option<usize>>,
}

impl<'a> Cursor<'a> for ArrowCursor<'a> {
    fn share_read(&self) -> f64 {
        let within = self.batches.get(self.batch).map_or(0.0, |batch| self.row as f64 / batch.num_rows().max(1) as f64);
        (self.batch as f64 + within) / self.batches.len().max(1) as f64
    }

    fn claim(&mut self, _: MayPass<'_>, context: &Context) -> Result<Option<Decode<'a>>> {
        let Some(batch) = self.batches.get(self.batch) else { return Ok(None) };
        let (place, first, request) = (format!("Arrow batch {}", self.batch + 1), self.row, Arc::clone(&self.request));
        if first == 0 {
            let names = Vec::from_iter(batch.schema_ref().fields().iter().map(|field| field.name()));
            self.positions = request.locate(&names, &place)?;
        }
        let (positions, tuning) = (self.positions.clone(), context.tuning());
        let lists = positions.iter().zip(&request.fields).filter(|(_, field)| matches!(field.ty.kind, Kind::List(_)));
        let bytes: usize = lists.filter_map(|(&at, _)| Some(batch.column(at?).get_buffer_memory_size())).sum();
        // A slice counts all the bytes of its parent, so the estimate needs a floor.
        let fitting = tuning.block_bytes * LIST_BYTES_FACTOR / (bytes / batch.num_rows().max(1)).max(1);
        let rows = (batch.num_rows() - first).min(tuning.morsel_rows).min(fitting.max(tuning.chunk_rows));
        (self.batch, self.row) =
            if first + rows == batch.num_rows() { (self.batch + 1, 0) } else { (self.batch, first + rows) };
        Ok(Some(Box::new(move || {
            let arrays = Vec::from_iter(positions.iter().map(|&at| Some(batch.column(at?).slice(first, rows))));
            decode(&request, &arrays, (first, rows), &place)
        })))
    }
}

/// The arrays are by field. `first` is the number of rows before these in their file or batch.
pub(super) fn decode(
    request: &Request,
    arrays: &[Option<ArrayRef>],
    (first, rows): (usize, usize),
    place: &str,
) -> Result<ColumnBatch> {
    let column = |(field, array): (&Wanted, &Option<ArrayRef>)| {
        array.as_ref().map(|array| decode_column(field, array, first, place)).transpose()
    };
    Ok(ColumnBatch::new(rows, request.fields.iter().zip(arrays).map(column).collect::<Result<_>>()?))
}

pub(super) fn decode_column(field: &Wanted, array: &ArrayRef, first: usize, place: &str) -> Result<Column> {
    conform(array, &field.ty).map_err(|Problem { row, message }| {
        let row = row.map_or(String::new(), |row| format!(", row {}", first + row + 1));
        invalid(format!("{place}{row}, column `{}`", field.name), message)
    })
}
