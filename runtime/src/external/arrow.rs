//! Arrow record batches as a source.

use std::borrow::Borrow;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::Schema;

use super::columns::{Problem, conform};
use super::field::ReadRow;
use super::format::{Batch, Cursor, Decode, External, Format, MayPass, Request, Wanted, invalid};
use crate::context::Context;
use crate::error::Result;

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
        Ok(Box::new(ArrowCursor { batches: &self.0, request, batch: 0, row: 0 }))
    }
}

struct ArrowCursor<'a> {
    batches: &'a [RecordBatch],
    request: Arc<Request>,
    batch: usize,
    row: usize,
}

impl<'a> Cursor<'a> for ArrowCursor<'a> {
    fn share_read(&self) -> f64 {
        let within = self.batches.get(self.batch).map_or(0.0, |batch| self.row as f64 / batch.num_rows().max(1) as f64);
        (self.batch as f64 + within) / self.batches.len().max(1) as f64
    }

    fn claim(&mut self, _: MayPass<'_>, context: &Context) -> Result<Option<Decode<'a>>> {
        let Some(batch) = self.batches.get(self.batch) else { return Ok(None) };
        let (place, first, request) = (format!("Arrow batch {}", self.batch + 1), self.row, Arc::clone(&self.request));
        let rows = (batch.num_rows() - first).min(context.tuning().morsel_rows);
        (self.batch, self.row) =
            if first + rows == batch.num_rows() { (self.batch + 1, 0) } else { (self.batch, first + rows) };
        Ok(Some(Box::new(move || {
            let positions = locate(&request, batch.schema_ref(), &place)?;
            decode(&request, &positions, &|position| batch.column(position).slice(first, rows), (first, rows), &place)
        })))
    }
}

pub(super) fn locate(request: &Request, schema: &Schema, place: &str) -> Result<Vec<Option<usize>>> {
    request.locate(&Vec::from_iter(schema.fields().iter().map(|field| field.name())), place)
}

/// `first` is the number of rows before these in their file or batch.
pub(super) fn decode(
    request: &Request,
    positions: &[Option<usize>],
    array: &dyn Fn(usize) -> ArrayRef,
    (first, rows): (usize, usize),
    place: &str,
) -> Result<Batch> {
    let column = |(field, position): (&Wanted, &Option<usize>)| {
        position.map(|position| conform(&array(position), &field.ty)).transpose().map_err(|Problem { row, message }| {
            let row = row.map_or(String::new(), |row| format!(", row {}", first + row + 1));
            invalid(format!("{place}{row}, column `{}`", field.name), message)
        })
    };
    Ok(Batch { rows, columns: request.fields.iter().zip(positions).map(column).collect::<Result<_>>()? })
}
