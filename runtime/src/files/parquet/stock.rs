//! Has the `parquet` crate decode one column of one row group.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups, RowSelector};
use parquet::column::page::{PageIterator, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;

use super::schema::StoredType;
use super::source::FileBytes;

/// One column of one row group. The crate's own builder would need a type for every column of the file, and reads
/// nothing if the footer's total of rows is zero.
pub(super) struct Chunks<'a> {
    pub source: &'a Arc<FileBytes>,
    pub footer: &'a ParquetMetaData,
    pub group: usize,
    pub stored: &'a StoredType,
}

pub(super) struct Reader(ParquetRecordBatchReader);

impl Chunks<'_> {
    /// Reads `rows` in batches of `batch_rows`.
    pub fn reader(&self, rows: Range<usize>, batch_rows: usize) -> Result<Reader> {
        let selection =
            (rows.start > 0).then(|| vec![RowSelector::skip(rows.start), RowSelector::select(rows.len())].into());
        ParquetRecordBatchReader::try_new_with_row_groups(&self.stored.levels, self, batch_rows, selection).map(Reader)
    }
}

impl Reader {
    /// The next batch, which must have this many rows.
    pub fn next(&mut self, rows: usize) -> Result<ArrayRef> {
        let batch = self.0.next().transpose()?.filter(|batch| batch.num_rows() == rows);
        let batch = batch.ok_or_else(|| ParquetError::EOF("a row group has too few or too many rows".to_owned()))?;
        Ok(Arc::clone(batch.column(0)))
    }
}

impl RowGroups for Chunks<'_> {
    fn num_rows(&self) -> usize {
        self.footer.row_group(self.group).num_rows() as usize
    }

    fn column_chunks(&self, leaf: usize) -> Result<Box<dyn PageIterator>> {
        let chunk = self.footer.row_group(self.group).column(self.stored.first_leaf + leaf);
        let pages = SerializedPageReader::new(Arc::clone(self.source), chunk, self.num_rows(), None)?;
        Ok(Box::new(OneChunk(Some(Box::new(pages)))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::once(self.footer.row_group(self.group)))
    }

    fn metadata(&self) -> &ParquetMetaData {
        self.footer
    }
}

struct OneChunk(Option<Box<dyn PageReader>>);

impl Iterator for OneChunk {
    type Item = Result<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}

impl PageIterator for OneChunk {}
