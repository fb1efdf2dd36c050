//! One version of one file, and the decoding of its rows.

use std::fs::Metadata;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{ArrayRef, new_empty_array};
use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};

use super::group::Place;
use super::headers::Headers;
use super::morsels::Cuts;
use super::pages::Decoder;
use super::plain::Plain;
use super::pool::Pool;
use super::schema::StoredType;
use super::source::FileBytes;
use super::statistics::Described;
use super::stock::{Chunks, Reader};
use super::{headers, morsels, schema, statistics};
use crate::base::error::{Error, Result};
use crate::base::text::escaped;
use crate::files::arrow::{decode, decode_column};
use crate::files::columns::{Column, conform};
use crate::files::field::{Kind, Type};
use crate::files::format::{ColumnBatch, Request, invalid};
use crate::files::opened::Opened;
use crate::files::paths::{io_error, shown};
use crate::run::tuning::Tuning;

pub(super) struct OpenFile {
    path: PathBuf,
    source: Arc<FileBytes>,
    footer: ParquetMetaData,
    pub rows: usize,
    request: Arc<Request>,
    pool: Arc<Pool>,
    prunes: bool,
    /// By field, if it is used.
    columns: Vec<Option<StoredType>>,
}

/// The reader panics on some corrupt files.
fn caught<T>(read: impl FnOnce() -> Result<T, ParquetError>) -> Result<T, ParquetError> {
    catch_unwind(AssertUnwindSafe(read))
        .unwrap_or_else(|_| Err(ParquetError::General("its data is inconsistent".to_owned())))
}

/// Runs reads of the file. If it has changed meanwhile, that is the error, whatever they gave.
fn checked<T>(path: &Path, source: &FileBytes, read: impl FnOnce() -> Result<T, ParquetError>) -> Result<T> {
    let result = caught(read);
    source.0.check().map_err(|cause| io_error("read", path, cause))?;
    result.map_err(|cause| corrupt(path, &cause.to_string()))
}

fn corrupt(path: &Path, cause: &str) -> Error {
    invalid(shown(path), format!("this is no Parquet file, or it is truncated or corrupt: {}", escaped(cause)))
}

/// With its number of rows.
fn read_footer(source: &FileBytes) -> Result<(ParquetMetaData, usize), ParquetError> {
    let footer = ParquetMetaDataReader::new().parse_and_finish(source)?;
    let mut groups = footer.row_groups().iter();
    let rows = groups.try_fold(0_usize, |rows, group| rows.checked_add(group.num_rows().try_into().ok()?));
    // Some old writers leave the total at zero.
    let rows = rows.filter(|&rows| [rows as i64, 0].contains(&footer.file_metadata().num_rows()));
    Ok((footer, rows.ok_or_else(|| ParquetError::General("the counts of its rows disagree".to_owned()))?))
}

/// The rows and the bytes of a file. Its scan reports whatever is wrong with it.
pub(super) fn size(path: &Path) -> Option<(usize, u64)> {
    // Opening a pipe would take its writer from the scan.
    let bytes = path.metadata().ok().filter(Metadata::is_file)?.len();
    let source = FileBytes(Arc::new(Opened::new(path).ok()?));
    Some((checked(path, &source, || read_footer(&source)).ok()?.1, bytes))
}

impl OpenFile {
    pub fn new(path: PathBuf, request: Arc<Request>, pool: Arc<Pool>, prunes: bool) -> Result<Self> {
        let opened = Opened::new(&path).map_err(|cause| io_error("read", &path, cause))?;
        if opened.length().is_none() {
            return Err(invalid(shown(&path), "this is no Parquet file, since it is not a regular file"));
        }
        let source = Arc::new(FileBytes(Arc::new(opened)));
        let (footer, rows) = checked(&path, &source, || read_footer(&source))?;
        let file = footer.file_metadata();
        let names = Vec::from_iter(file.schema().get_fields().iter().map(|column| column.name()));
        let times = schema::times(file);
        let stored = |root: usize| {
            let time = times.as_ref().and_then(|times| times[root].as_ref());
            caught(|| StoredType::new(file.schema_descr(), root, time)).map_err(|cause| {
                let place = format!("{}, column `{}`", shown(&path), escaped(names[root]));
                invalid(place, format!("its type cannot be read: {}", escaped(&cause.to_string())))
            })
        };
        let roots = request.locate(&names, &shown(&path))?;
        let columns = roots.into_iter().map(|root| root.map(stored).transpose()).collect::<Result<_>>()?;
        Ok(Self { path, source, footer, rows, request, pool, prunes, columns })
    }

    pub fn fields(&self) -> usize {
        self.columns.len()
    }

    pub fn is_used(&self, field: usize) -> bool {
        self.columns[field].is_some()
    }

    pub fn ty(&self, field: usize) -> &Type {
        &self.request.fields[field].ty
    }

    /// `None` after the last group.
    pub fn rows_of(&self, group: usize) -> Option<usize> {
        self.footer.row_groups().get(group).map(|group| group.num_rows() as usize)
    }

    /// The least and the greatest value, if they can be trusted.
    pub fn bounds(&self, group: usize, field: usize) -> Option<Column> {
        let chunk = self.described(group, field)?;
        caught(|| Ok(statistics::bounds(&chunk))).ok()?
    }

    /// A column of a group, unless what the file says of its values is to be ignored.
    pub fn described(&self, group: usize, field: usize) -> Option<Described<'_>> {
        let stored = self.columns[field].as_ref().filter(|_| self.prunes)?;
        Some(Described { source: &self.source, footer: &self.footer, group, stored, ty: self.ty(field) })
    }

    pub fn cut(&self, group: usize, tuning: &Tuning) -> Result<Cuts> {
        let (group, mut chunks) = (self.footer.row_group(group), Vec::new());
        self.checked(|| {
            for (stored, field) in self.columns.iter().zip(&self.request.fields) {
                let leaves = stored.iter().flat_map(|stored| stored.leaves.clone());
                chunks.extend(leaves.map(|leaf| (group.column(leaf), matches!(field.ty.kind, Kind::List(_)))));
            }
            Ok(morsels::cut(&self.source, &chunks, group.num_rows() as usize, tuning))
        })
    }

    /// Of a flat column, unless the footer already shows that it does not fit its field. That is an error whichever
    /// rows are asked for.
    pub fn headers(&self, group: usize, field: usize) -> Option<Headers> {
        let (stored, ty) = (self.columns[field].as_ref()?, self.ty(field));
        self.attempt(|| {
            let chunk = self.footer.row_group(group).column(stored.leaves.start);
            let has_missing = chunk.statistics().and_then(|it| it.null_count_opt()).is_some_and(|count| count > 0);
            let is_flat = !stored.field.data_type().is_nested() && !matches!(ty.kind, Kind::List(_));
            (is_flat && (ty.optional || !has_missing)).then_some(())?;
            conform(&new_empty_array(stored.field.data_type()), ty).ok()?;
            headers::read(&self.source, chunk, self.rows_of(group)?)
        })
    }

    /// `None` if the column's type is left to the stock reader.
    pub fn decoder(&self, group: usize, field: usize) -> Option<Decoder<'_>> {
        let stored = self.columns[field].as_ref()?;
        let (chunk, data_type) = (self.footer.row_group(group).column(stored.leaves.start), stored.field.data_type());
        let plain = Plain::of(chunk.column_descr(), data_type)?;
        Some(Decoder { file: &self.source, pool: &self.pool, chunk, plain, data_type, ty: self.ty(field) })
    }

    /// Runs reads of our own. Any failure is left for the stock reader to meet again.
    pub fn attempt<T>(&self, read: impl FnOnce() -> Option<T>) -> Option<T> {
        self.checked(|| Ok(read())).ok()?
    }

    pub fn corrupt(&self, cause: &str) -> Error {
        corrupt(&self.path, cause)
    }

    /// Has the stock reader decode some rows of a group, for a field that is used.
    pub fn read(&self, place: &Place, field: usize, rows: Range<usize>) -> Result<Column> {
        let chunks = self.chunks(place.group, self.columns[field].as_ref().expect("the field is used"));
        let array = self.checked(|| chunks.reader(rows.clone(), rows.len())?.next(rows.len()))?;
        decode_column(&self.request.fields[field], &array, place.first_row + rows.start, &shown(&self.path))
    }

    /// By field: a reader of all the rows of a group.
    pub fn readers(&self, group: usize, batch_rows: usize) -> Result<Vec<Option<Reader>>> {
        let reader = |stored| self.chunks(group, stored).reader(0..self.rows_of(group).unwrap_or(0), batch_rows);
        self.checked(|| self.columns.iter().map(|stored| stored.as_ref().map(reader).transpose()).collect())
    }

    pub fn read_next(&self, readers: &mut [Option<Reader>], rows: usize) -> Result<Vec<Option<ArrayRef>>> {
        let next = |reader: &mut Option<Reader>| reader.as_mut().map(|reader| reader.next(rows)).transpose();
        self.checked(|| readers.iter_mut().map(next).collect())
    }

    pub fn decode(&self, arrays: &[Option<ArrayRef>], first_row: usize, rows: usize) -> Result<ColumnBatch> {
        decode(&self.request, arrays, (first_row, rows), &shown(&self.path))
    }

    fn chunks<'a>(&'a self, group: usize, stored: &'a StoredType) -> Chunks<'a> {
        Chunks { source: &self.source, footer: &self.footer, group, stored }
    }

    fn checked<T>(&self, read: impl FnOnce() -> Result<T, ParquetError>) -> Result<T> {
        checked(&self.path, &self.source, read)
    }
}
