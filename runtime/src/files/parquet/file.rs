//! One version of one file, and the decoding of its rows.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, new_empty_array};
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};

use super::footer::{self, caught};
use super::group::Place;
use super::headers::Headers;
use super::morsels::Cuts;
use super::pages::Decoder;
use super::plain::Plain;
use super::pool::Pool;
use super::schema::{Flat, Root, StoredType};
use super::source::{Fetched, FileBytes};
use super::statistics::Described;
use super::stock::{Chunks, Reader};
use super::{headers, morsels, schema, statistics};
use crate::base::error::{Error, Result};
use crate::base::text::escaped;
use crate::files::arrow::decode_column;
use crate::files::columns::{Column, conform};
use crate::files::field::{Kind, Type};
use crate::files::format::{ColumnBatch, invalid};
use crate::files::inputs::Entry;
use crate::files::located::{Found, Located, row_numbers};
use crate::files::request::{Request, Selection};
use crate::run::tuning::Tuning;

/// What the files of a scan share.
#[derive(Clone)]
pub(super) struct Opener {
    pub request: Arc<Request>,
    pub pool: Arc<Pool>,
    pub prunes: bool,
}

pub(super) struct OpenFile {
    name: String,
    source: Arc<FileBytes>,
    is_remote: bool,
    footer: ParquetMetaData,
    pub rows: usize,
    opener: Opener,
    pub located: Located,
    /// By column of a batch, if it is used and the file has it.
    columns: Vec<Option<StoredType>>,
}

impl Opener {
    pub fn open(&self, entry: &Entry) -> Result<OpenFile> {
        self.read(entry, FileBytes::open(entry)?)
    }

    pub fn read(&self, entry: &Entry, source: FileBytes) -> Result<OpenFile> {
        let (name, Request { fields, columns, .. }) = (entry.name(), &*self.request);
        let (footer, rows) = footer::read(&name, &source)?;
        let file = footer.file_metadata();
        let names = Vec::from_iter(file.schema().get_fields().iter().map(|column| column.name()));
        let (times, mut located) = (schema::times(file), Located::new(fields, &names, &entry.provenance, &name)?);
        let mut stored = |selection: &Selection| {
            let (field, &Found::At(root)) = (&fields[selection.field], &located.found[selection.field]) else {
                return Ok(None);
            };
            let (ty, times) =
                (field.ty.narrowed(&selection.needs()), times.as_ref().map_or(&[][..], |times| &times[root]));
            let stored = caught(|| {
                let root = Root::new(
                    file.schema_descr(),
                    root,
                    times,
                    ty.has(&|ty| matches!(ty.kind, Kind::Duration) || ty.is_json()),
                )?;
                root.stored(located.fit(&field.name, &ty, &root.field, &name), selection)
            });
            stored.map(Some).map_err(|cause| {
                let place = format!("{name}, column `{}`", escaped(names[root]));
                invalid(place, format!("its type cannot be read: {}", escaped(&cause.to_string())))
            })
        };
        let columns =
            columns.iter().map(|selection| selection.as_ref().map_or(Ok(None), &mut stored)).collect::<Result<_>>()?;
        let (source, is_remote, opener) = (Arc::new(source), FileBytes::is_remote(entry), self.clone());
        Ok(OpenFile { name, source, is_remote, footer, rows, opener, located, columns })
    }
}

impl OpenFile {
    pub fn columns(&self) -> usize {
        self.columns.len()
    }

    pub fn is_remote(&self) -> bool {
        self.is_remote
    }

    pub fn is_used(&self, column: usize) -> bool {
        self.opener.request.columns[column].is_some()
    }

    pub fn is_stored(&self, column: usize) -> bool {
        self.columns[column].is_some()
    }

    fn selection(&self, column: usize) -> &Selection {
        self.opener.request.columns[column].as_ref().expect("the column is used")
    }

    pub fn ty(&self, column: usize) -> &Type {
        &self.selection(column).ty
    }

    fn flat(&self, group: usize, column: usize) -> Option<(&Flat, &ColumnChunkMetaData)> {
        let flat = self.columns[column].as_ref()?.flat.as_ref()?;
        Some((flat, self.footer.row_group(group).columns().get(flat.leaf)?))
    }

    /// `None` after the last group.
    pub fn rows_of(&self, group: usize) -> Option<usize> {
        self.footer.row_groups().get(group).map(|group| group.num_rows() as usize)
    }

    /// The least and the greatest value, if they can be trusted.
    pub fn bounds(&self, group: usize, column: usize) -> Option<Column> {
        let chunk = self.described(group, column)?;
        caught(|| Ok(statistics::bounds(&chunk))).ok()?
    }

    /// A column of a group, unless what the file says of its values is to be ignored.
    pub fn described(&self, group: usize, column: usize) -> Option<Described<'_>> {
        let (stored, _) = self.flat(group, column).filter(|_| self.opener.prunes)?;
        Some(Described { source: &self.source, footer: &self.footer, group, stored })
    }

    /// Those of a group that are used, each with whether it is read into a list.
    fn chunks_used(&self, group: usize) -> impl Iterator<Item = (&ColumnChunkMetaData, bool)> {
        let group = self.footer.row_group(group);
        self.columns
            .iter()
            .flatten()
            .flat_map(move |stored| stored.leaves.iter().map(move |&leaf| (group.column(leaf), stored.ty.has_list())))
    }

    pub fn prefetch(&self, group: usize) -> Fetched {
        let ranges =
            self.chunks_used(group).map(|(chunk, _)| chunk.byte_range()).map(|(start, bytes)| start..start + bytes);
        caught(|| Ok(self.source.prefetch(ranges))).unwrap_or_default()
    }

    pub fn cut(&self, group: usize, tuning: &Tuning) -> Result<Cuts> {
        let rows = self.rows_of(group).unwrap_or(0);
        self.checked(|| Ok(morsels::cut(&self.source, &Vec::from_iter(self.chunks_used(group)), rows, tuning)))
    }

    /// Of a flat column, unless the footer already shows that it does not fit its field. That is an error whichever
    /// rows are asked for.
    pub fn headers(&self, group: usize, column: usize) -> Option<Headers> {
        let (Flat { field, ty, .. }, chunk) = self.flat(group, column)?;
        self.attempt(|| {
            let has_missing = chunk.statistics().and_then(|it| it.null_count_opt()).is_some_and(|count| count > 0);
            (!ty.kind.is_nested() && (ty.optional || !has_missing)).then_some(())?;
            conform(&new_empty_array(field.data_type()), ty).ok()?;
            headers::read(&self.source, chunk, self.rows_of(group)?)
        })
    }

    /// `None` if the column's type is left to the stock reader.
    pub fn decoder(&self, group: usize, column: usize) -> Option<Decoder<'_>> {
        let (&Flat { ref field, ref ty, optional_levels, .. }, chunk) = self.flat(group, column)?;
        let (data_type, pool) = (field.data_type(), &self.opener.pool);
        let plain = Plain::of(chunk.column_descr(), data_type)?;
        Some(Decoder { file: &self.source, pool, chunk, plain, data_type, ty, optional_levels })
    }

    /// Runs reads of our own. Any failure is left for the stock reader to meet again.
    pub fn attempt<T>(&self, read: impl FnOnce() -> Option<T>) -> Option<T> {
        self.checked(|| Ok(read())).ok()?
    }

    pub fn corrupt(&self, cause: &str) -> Error {
        footer::corrupt(&self.name, cause)
    }

    /// Has the stock reader decode some rows of a group, for a column that is used.
    pub fn read(&self, place: &Place, column: usize, rows: Range<usize>) -> Result<Column> {
        let read = |stored| {
            self.checked(|| self.chunks(place.group, stored).reader(rows.clone(), rows.len())?.next(rows.len()))
        };
        let array = self.columns[column].as_ref().map(read).transpose()?;
        self.column(column, array.as_ref(), place.first_row + rows.start, rows.len())
    }

    /// By column: a reader of all the rows of a group.
    pub fn readers(&self, group: usize, batch_rows: usize) -> Result<Vec<Option<Reader>>> {
        let reader = |stored| self.chunks(group, stored).reader(0..self.rows_of(group).unwrap_or(0), batch_rows);
        self.checked(|| self.columns.iter().map(|stored| stored.as_ref().map(reader).transpose()).collect())
    }

    pub fn read_next(&self, readers: &mut [Option<Reader>], rows: usize) -> Result<Vec<Option<ArrayRef>>> {
        let next = |reader: &mut Option<Reader>| reader.as_mut().map(|reader| reader.next(rows)).transpose();
        self.checked(|| readers.iter_mut().map(next).collect())
    }

    pub fn decode(&self, arrays: &[Option<ArrayRef>], first_row: usize, rows: usize) -> Result<ColumnBatch> {
        let column = |(column, array): (usize, &Option<ArrayRef>)| {
            self.is_used(column).then(|| self.column(column, array.as_ref(), first_row, rows)).transpose()
        };
        Ok(ColumnBatch::new(rows, arrays.iter().enumerate().map(column).collect::<Result<_>>()?))
    }

    /// From the array of its root, if the file has that.
    fn column(&self, column: usize, array: Option<&ArrayRef>, first_row: usize, rows: usize) -> Result<Column> {
        let selection = self.selection(column);
        let (field, found) = (&self.opener.request.fields[selection.field], &self.located.found[selection.field]);
        let root = match self.columns[column].as_ref().zip(array) {
            Some((stored, array)) => decode_column(&field.name, &stored.ty, array, first_row, &self.name)?,
            None => found.fill(field, rows, &|| row_numbers(first_row, rows), &self.name)?.expect("it is not stored"),
        };
        Ok(selection.extract(&root))
    }

    fn chunks<'a>(&'a self, group: usize, stored: &'a StoredType) -> Chunks<'a> {
        Chunks { source: &self.source, footer: &self.footer, group, stored }
    }

    fn checked<T>(&self, read: impl FnOnce() -> Result<T, ParquetError>) -> Result<T> {
        footer::checked(&self.name, &self.source, read)
    }
}
