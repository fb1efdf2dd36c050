//! A query's rows as Arrow batches and files.

#[cfg(any(feature = "csv", feature = "ndjson", feature = "parquet"))]
mod file;
mod gathered;
#[cfg(feature = "parquet")]
mod parquet;
#[cfg(any(feature = "csv", feature = "ndjson", feature = "parquet"))]
mod partitions;
#[cfg(any(feature = "csv", feature = "ndjson", feature = "parquet"))]
mod parts;
#[cfg(any(feature = "csv", feature = "ndjson", feature = "parquet"))]
mod sink;
#[cfg(any(feature = "csv", feature = "ndjson", feature = "parquet"))]
pub(crate) mod target;
#[cfg(feature = "__text")]
pub(crate) mod text;

use std::cell::OnceCell;
use std::sync::{Arc, OnceLock};

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_schema::{ArrowError, Schema, SchemaRef};

use super::{Plan, Query};
use crate::base::error::{Error, ErrorKind, Result};
use crate::files::columns::{Builder, arrow_field};
use crate::files::field::{Cell, Logical, Type, WriteRow};
use crate::sink::in_order::{Fate, InOrder};

const BATCH_ROWS: usize = 1 << 13;
/// Far below the two gigabytes of text that an Arrow array can hold.
const BATCH_BYTES: usize = 1 << 24;

impl<P: Plan<Row: WriteRow>> Query<P> {
    /// Runs the query and gives its rows as Arrow batches. There is at least one, which has the schema.
    ///
    /// If each field is just a column of a `Table`, a key or an aggregate, no rows are made, and all threads
    /// make batches.
    pub fn to_arrow(&self) -> Result<Vec<RecordBatch>> {
        let (mut batcher, mut batches) = (Batcher::new(self.columns()?), Vec::new());
        let each = |row: P::Row| {
            with_cells(&row, self.column, &mut |cells| batcher.push(cells).map(|full| batches.extend(full)))
        };
        let mut destination = InOrder::new(each, Fate::Kept);
        destination.columns = P::Row::GATHERED.map(|_| OnceLock::new());
        let gathered = self.run_to(&destination, |context| {
            let columns = destination.columns.as_ref().and_then(OnceLock::get).zip(P::Row::GATHERED);
            columns.map(|(columns, fields)| gathered::batches(columns, fields, P::Row::columns, context)).transpose()
        })?;
        drop(destination);
        gathered.map_or_else(|| batcher.take().map(|last| batches.into_iter().chain([last]).collect()), Ok)
    }

    fn columns(&self) -> Result<Columns> {
        let named = |(name, ty): (_, Type)| {
            let name = if P::Row::IS_SINGLE { self.column } else { name };
            if ty.has(&|ty| ty.logical == Logical::Json { is_writable: false }) {
                let message =
                    format!("column `{name}` cannot be written: with `#[record(serde)]`, that needs `Serialize`");
                return Err(Error::new(ErrorKind::InvalidArgument, message));
            }
            Ok((name, ty))
        };
        P::Row::columns().into_iter().map(named).collect()
    }
}

type Columns = Vec<(&'static str, Type)>;

/// Gives `take` the cells of a row, and fails afterwards if no file can hold one of them. `single` is its name if the
/// row is one value.
#[inline]
fn with_cells<R: WriteRow>(row: &R, single: &str, take: &mut dyn FnMut(RowCells<'_>) -> Result<()>) -> Result<()> {
    let unfit = OnceCell::new();
    take(&|each| {
        let mut position = 0;
        row.cells(&mut |cell| {
            each(if let Cell::Unfit(cause) = cell { (unfit.set((position, cause)), Cell::Missing).1 } else { cell });
            position += 1;
        });
    })?;
    let Some((position, cause)) = unfit.into_inner() else { return Ok(()) };
    let name = if R::IS_SINGLE { single } else { R::columns()[position].0 };
    Err(Error::new(ErrorKind::Overflow, format!("column `{name}` cannot be written: the value {cause}")))
}

/// Calls its argument with each cell of a row.
type RowCells<'a> = &'a dyn Fn(&mut dyn FnMut(Cell<'_>));

struct Batcher {
    schema: SchemaRef,
    types: Vec<Type>,
    builders: Vec<Builder>,
    rows: usize,
    bytes: usize,
}

impl Batcher {
    fn new(columns: Columns) -> Self {
        let schema = Arc::new(Schema::new(Vec::from_iter(columns.iter().map(|(name, ty)| arrow_field(name, ty)))));
        let types: Vec<_> = columns.into_iter().map(|(_, ty)| ty).collect();
        Self { schema, builders: types.iter().map(Builder::new).collect(), types, rows: 0, bytes: 0 }
    }

    /// Gives the batch before this row, if that was full.
    fn push(&mut self, cells: RowCells<'_>) -> Result<Option<RecordBatch>> {
        let is_full = self.rows >= BATCH_ROWS || self.bytes >= BATCH_BYTES;
        let full = is_full.then(|| self.take()).transpose()?;
        let mut builders = self.builders.iter_mut();
        cells(&mut |cell| {
            self.bytes += cell.bytes();
            builders.next().expect("a row has a cell for each column").push(cell);
        });
        self.rows += 1;
        Ok(full)
    }

    fn take(&mut self) -> Result<RecordBatch> {
        let columns = self.builders.iter_mut().zip(&self.types).zip(self.schema.fields());
        let arrays = columns.map(|((builder, ty), field)| finish_array(builder, field.name(), ty));
        let options = RecordBatchOptions::new().with_row_count(Some(std::mem::take(&mut self.rows)));
        self.bytes = 0;
        RecordBatch::try_new_with_options(Arc::clone(&self.schema), arrays.collect::<Result<_>>()?, &options)
            .map_err(|cause| refuse("the rows", cause))
    }
}

/// The builder starts anew.
fn finish_array(builder: &mut Builder, name: &str, ty: &Type) -> Result<ArrayRef> {
    let column = std::mem::replace(builder, Builder::new(ty)).finish();
    column.into_arrow(ty).map_err(|cause| refuse(&format!("column `{name}`"), cause))
}

fn refuse(what: &str, cause: ArrowError) -> Error {
    Error::with_cause(ErrorKind::Overflow, format!("Arrow cannot hold {what}"), cause.into())
}
