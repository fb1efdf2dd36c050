//! Parquet files as a source. A morsel is a row group, or a part of a large one.

mod hybrid;
mod pages;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::basic::Type as Physical;
use parquet::errors::ParquetError;

use self::pages::Indexed;
use super::arrow::{decode, locate};
use super::columns::{Column, conform};
use super::field::{Cell, ReadRow};
use super::format::{Batch, Cursor, Decode, External, Format, MayPass, Request, invalid};
use super::paths::{Files, Paths, estimate_rows, io_error, shown};
use crate::context::Context;
use crate::error::Result;

/// A morsel has at most this many times the usual rows. Each decodes its row group's dictionaries anew.
const MORSEL_FACTOR: usize = 2;

/// Reading every footer for an estimate would cost too much.
const USUAL_ROW_BYTES: u64 = 32;

/// The rows of Parquet files. Row groups whose statistics rule out a `where` are skipped.
pub fn parquet<T: ReadRow>(paths: impl Paths) -> External<T, Parquet> {
    External::new(Parquet(paths.to_paths()))
}

/// The format of [`parquet()`].
#[derive(Clone)]
pub struct Parquet(Vec<PathBuf>);

impl Format for Parquet {
    fn estimated_rows(&self) -> Option<usize> {
        estimate_rows(&self.0, USUAL_ROW_BYTES)
    }

    fn open(&self, request: Arc<Request>) -> Result<Box<dyn Cursor<'_> + '_>> {
        Ok(Box::new(ParquetCursor {
            paths: Files::new(&self.0)?,
            request,
            file: None,
            group: 0,
            rows: 0..0,
            first_row: 0,
        }))
    }
}

struct ParquetCursor {
    paths: Files,
    request: Arc<Request>,
    file: Option<Arc<OpenFile>>,
    /// The next row group.
    group: usize,
    /// What is left of the one before it, which starts at `first_row` of its file.
    rows: Range<usize>,
    first_row: usize,
}

impl<'a> Cursor<'a> for ParquetCursor {
    fn share_read(&self) -> f64 {
        let rows = self.file.as_ref().map_or(0, |file| file.metadata.metadata().file_metadata().num_rows());
        self.paths.share_read(((self.first_row + self.rows.start) as f64 / rows.max(1) as f64).min(1.0))
    }

    fn claim(&mut self, may_pass: MayPass<'_>, context: &Context) -> Result<Option<Decode<'a>>> {
        loop {
            context.check()?;
            match self.file.clone() {
                Some(file) if !self.rows.is_empty() => {
                    let parts = self.rows.len().div_ceil(context.tuning().morsel_rows * MORSEL_FACTOR);
                    let rows = self.rows.start..self.rows.start + self.rows.len().div_ceil(parts);
                    let (group, first_row) = (self.group - 1, self.first_row);
                    self.rows.start = rows.end;
                    return Ok(Some(Box::new(move || file.read(group, rows, first_row))));
                }
                Some(file) if self.group < file.metadata.metadata().num_row_groups() => {
                    let rows = file.metadata.metadata().row_group(self.group).num_rows() as usize;
                    let is_wanted = may_pass(&|field| {
                        guarded(&file.path, || Ok(file.statistics(self.group, field))).ok().flatten()
                    });
                    (self.first_row, self.group) = (self.first_row + self.rows.end, self.group + 1);
                    self.rows = if is_wanted { 0 } else { rows }..rows;
                }
                _ => {
                    let Some(path) = self.paths.next() else { return Ok(None) };
                    self.file = Some(Arc::new(OpenFile::new(path, Arc::clone(&self.request))?));
                    (self.group, self.rows, self.first_row) = (0, 0..0, 0);
                }
            }
        }
    }
}

/// The reader panics on some corrupt files.
fn guarded<T>(path: &Path, read: impl FnOnce() -> Result<T, ParquetError>) -> Result<T> {
    let result = catch_unwind(AssertUnwindSafe(read))
        .unwrap_or_else(|_| Err(ParquetError::General("its data is inconsistent".to_owned())));
    result.map_err(|cause| {
        invalid(
            shown(path),
            format!(
                "this is no Parquet file, or it is truncated or corrupt: {}",
                crate::print::escaped(&cause.to_string())
            ),
        )
    })
}

fn open(path: &Path) -> Result<File> {
    File::open(path).map_err(|cause| io_error("read", path, cause))
}

struct OpenFile {
    path: PathBuf,
    metadata: ArrowReaderMetadata,
    request: Arc<Request>,
    positions: Vec<Option<usize>>,
}

/// The schema with types that decode faster, and with INT96 in a unit that reaches all of its years.
fn hinted(metadata: &ArrowReaderMetadata) -> Schema {
    let hint = |(field, stored): (&Arc<Field>, &parquet::schema::types::TypePtr)| {
        let physical = stored.is_primitive().then(|| stored.get_physical_type());
        let data_type = match (field.data_type(), physical) {
            (DataType::Timestamp(_, zone), Some(Physical::INT96)) => {
                DataType::Timestamp(TimeUnit::Microsecond, zone.clone())
            }
            (&DataType::Decimal128(precision, scale), Some(Physical::INT64)) if precision <= 18 => {
                DataType::Decimal64(precision, scale)
            }
            (&DataType::Decimal128(precision, scale), Some(Physical::INT32)) if precision <= 9 => {
                DataType::Decimal32(precision, scale)
            }
            (DataType::Utf8, Some(_)) => DataType::Utf8View,
            (other, _) => other.clone(),
        };
        Field::clone(field).with_data_type(data_type)
    };
    Schema::new(Vec::from_iter(
        metadata.schema().fields().iter().zip(metadata.parquet_schema().root_schema().get_fields()).map(hint),
    ))
}

impl OpenFile {
    fn new(path: PathBuf, request: Arc<Request>) -> Result<Self> {
        let file = open(&path)?;
        let metadata = guarded(&path, || {
            let plain = ArrowReaderMetadata::load(&file, ArrowReaderOptions::new())?;
            let footer = plain.metadata();
            let rows = footer
                .row_groups()
                .iter()
                .try_fold(0_i64, |rows, group| rows.checked_add(group.num_rows()).filter(|_| group.num_rows() >= 0));
            // Some old writers leave the total at zero.
            if rows.is_none_or(|rows| ![rows, 0].contains(&footer.file_metadata().num_rows())) {
                return Err(ParquetError::General("the counts of its rows disagree".to_owned()));
            }
            ArrowReaderMetadata::try_new(
                Arc::clone(footer),
                ArrowReaderOptions::new().with_schema(Arc::new(hinted(&plain))),
            )
        })?;
        Ok(Self { positions: locate(&request, metadata.schema(), &shown(&path))?, path, metadata, request })
    }

    fn read(&self, group: usize, rows: Range<usize>, first_row: usize) -> Result<Batch> {
        let (file, mut positions) = (Arc::new(open(&self.path)?), self.positions.clone());
        let indexed = |(field, position): (usize, &mut Option<usize>)| {
            let column = guarded(&self.path, || Ok(self.read_indexed(&file, group, field, rows.clone()))).ok()??;
            position.take().map(|_| column)
        };
        let columns: Vec<_> = positions.iter_mut().enumerate().map(indexed).collect();
        if positions.iter().all(Option::is_none) && columns.iter().any(Option::is_some) {
            return Ok(Batch { rows: rows.len(), columns });
        }
        let rest = self.read_stock(group, rows, first_row, &positions)?;
        Ok(Batch {
            rows: rest.rows,
            columns: columns.into_iter().zip(rest.columns).map(|(indexed, stock)| indexed.or(stock)).collect(),
        })
    }

    fn read_indexed(&self, file: &Arc<File>, group: usize, field: usize, rows: Range<usize>) -> Option<Column> {
        let (root, schema, group) =
            (self.positions[field]?, self.metadata.parquet_schema(), self.metadata.metadata().row_group(group));
        let leaf = (0..schema.num_columns()).find(|&leaf| schema.get_column_root_idx(leaf) == root)?;
        let (data_type, ty) = (self.metadata.schema().field(root).data_type(), &self.request.fields[field].ty);
        let Indexed { values, indexes, nulls } =
            pages::read(file, group.column(leaf), data_type, rows, group.num_rows() as usize)?;
        (ty.optional || nulls.is_none()).then_some(())?;
        Some(conform(&values, ty).ok()?.indexed(values.len(), indexes, nulls))
    }

    fn read_stock(
        &self,
        group: usize,
        rows: Range<usize>,
        first_row: usize,
        positions: &[Option<usize>],
    ) -> Result<Batch> {
        let mut roots: Vec<_> = positions.iter().flatten().copied().collect();
        roots.sort_unstable();
        // Clones of one handle would share their position.
        let file = open(&self.path)?;
        let batch = guarded(&self.path, || {
            let mut reader = ParquetRecordBatchReaderBuilder::new_with_metadata(file, self.metadata.clone())
                .with_projection(ProjectionMask::roots(self.metadata.parquet_schema(), roots.iter().copied()))
                .with_row_groups(vec![group])
                .with_batch_size(rows.len());
            if rows.start > 0 {
                reader = reader.with_offset(rows.start).with_limit(rows.len());
            }
            let batch: Option<RecordBatch> = reader.build()?.next().transpose()?;
            batch
                .filter(|batch| batch.num_rows() == rows.len())
                .ok_or_else(|| ParquetError::EOF("a row group has too few rows".to_owned()))
        })?;
        let array = |position| Arc::clone(batch.column(roots.partition_point(|&root| root < position)));
        decode(&self.request, positions, &array, (first_row + rows.start, rows.len()), &shown(&self.path))
    }

    /// The least and the greatest value, if they can be trusted.
    fn statistics(&self, group: usize, field: usize) -> Option<Column> {
        let (schema, footer) = (self.metadata.schema(), self.metadata.metadata());
        let converter = StatisticsConverter::try_new(
            schema.field(self.positions[field]?).name(),
            schema,
            self.metadata.parquet_schema(),
        )
        .ok()?;
        let (leaf, group) = (converter.parquet_column_index()?, footer.row_group(group));
        // Old writers ordered bytes and unsigned numbers as signed ones, and INT96 has no order.
        if group.column(leaf).statistics()?.is_min_max_deprecated()
            || group.column(leaf).column_type() == Physical::INT96
        {
            return None;
        }
        let ends = [converter.row_group_mins([group]).ok()?, converter.row_group_maxes([group]).ok()?];
        let ends =
            conform(&arrow_select::concat::concat(&[&ends[0], &ends[1]]).ok()?, &self.request.fields[field].ty).ok()?;
        let is_usable = |row| {
            !matches!(ends.cell(row), Cell::Missing) && !matches!(ends.cell(row), Cell::Float(float) if float.is_nan())
        };
        (is_usable(0) && is_usable(1)).then_some(ends)
    }
}
