//! Frames and compresses the pages of one flat column chunk, and keeps its statistics and its page index.

use bytes::Bytes;
use parquet::basic::{Compression, Encoding, PageType, Type as Physical};
use parquet::column::page::{CompressedPage, Page, PageWriteSpec, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::data_type::ByteArray;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ColumnChunkMetaData, ColumnIndexBuilder, OffsetIndexBuilder, PageEncodingStats};
use parquet::file::statistics::{Statistics, ValueStatistics};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use super::packing::hybrid;

/// The most rows in a page, which is the least that a reader can skip.
pub(super) const PAGE_ROWS: usize = 1 << 14;

/// The least and the greatest of some values, in the plain encoding without a length.
#[derive(Default)]
pub(super) struct Bounds {
    pub ends: [Vec<u8>; 2],
    /// Whether each is one of the values, and does not only lie beyond them.
    pub are_exact: [bool; 2],
}

/// What a page holds besides its values.
pub(super) struct PageFacts<'a> {
    pub rows: usize,
    /// Empty if all are.
    pub present: &'a [bool],
    /// `None` if there are no values, or they have no order.
    pub bounds: Option<Bounds>,
    pub text_bytes: Option<usize>,
}

/// A finished column chunk, whose offsets count from its own start.
pub(super) struct EncodedChunk {
    pub bytes: Bytes,
    pub close: ColumnCloseResult,
}

pub(super) struct Pages {
    column: ColumnDescPtr,
    /// Of the data pages.
    encoding: Encoding,
    out: TrackedWrite<Vec<u8>>,
    page: Vec<u8>,
    snappy: snap::raw::Encoder,
    dictionary_bytes: usize,
    uncompressed_bytes: usize,
    data_pages: i32,
    rows: usize,
    missing: usize,
    text_bytes: Option<i64>,
    column_index: ColumnIndexBuilder,
    offset_index: OffsetIndexBuilder,
}

impl Pages {
    pub fn new(column: ColumnDescPtr, encoding: Encoding) -> Self {
        Self {
            column_index: ColumnIndexBuilder::new(column.physical_type()),
            offset_index: OffsetIndexBuilder::new(),
            column,
            encoding,
            out: TrackedWrite::new(Vec::new()),
            page: Vec::new(),
            snappy: snap::raw::Encoder::new(),
            dictionary_bytes: 0,
            uncompressed_bytes: 0,
            data_pages: 0,
            rows: 0,
            missing: 0,
            text_bytes: None,
        }
    }

    /// It comes before the data pages.
    pub fn dictionary(&mut self, entries: usize, values: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        self.page.clear();
        values(&mut self.page);
        let (num_values, encoding) = (entries as u32, Encoding::PLAIN);
        let written = self.write(&|buf| Page::DictionaryPage { buf, num_values, encoding, is_sorted: false })?;
        self.dictionary_bytes = written.compressed_size;
        Ok(())
    }

    /// `values` appends those that are present.
    pub fn data(&mut self, facts: PageFacts<'_>, values: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        self.start(&facts);
        values(&mut self.page);
        self.end(facts)
    }

    fn start(&mut self, &PageFacts { rows, present, .. }: &PageFacts<'_>) {
        self.page.clear();
        if self.column.max_def_level() > 0 {
            self.page.extend([0; 4]);
            hybrid(if present.is_empty() { &[true; PAGE_ROWS][..rows] } else { present }, 1, &mut self.page);
            let length = self.page.len() as u32 - 4;
            self.page[..4].copy_from_slice(&length.to_le_bytes());
        }
    }

    fn end(&mut self, PageFacts { rows, present, bounds, text_bytes }: PageFacts<'_>) -> Result<()> {
        let (encoding, missing) = (self.encoding, present.iter().filter(|&&is_present| !is_present).count());
        let written = self.write(&|buf| Page::DataPage {
            buf,
            num_values: rows as u32,
            encoding,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        })?;
        (self.data_pages, self.rows, self.missing) = (self.data_pages + 1, self.rows + rows, self.missing + missing);
        let text_bytes = text_bytes.map(|bytes| bytes as i64);
        self.text_bytes = text_bytes.map(|bytes| bytes + self.text_bytes.unwrap_or(0));
        self.offset_index.append_row_count(rows as i64);
        self.offset_index.append_offset_and_size(written.offset as i64, written.compressed_size as i32);
        self.offset_index.append_unencoded_byte_array_data_bytes(text_bytes);
        if bounds.is_none() && missing < rows {
            self.column_index.to_invalid();
        }
        let ([least, greatest], nans) = (bounds.unwrap_or_default().ends, self.is_float().then_some(0));
        self.column_index.append(missing == rows, least, greatest, missing as i64, nans);
        Ok(())
    }

    fn write(&mut self, page: &dyn Fn(Bytes) -> Page) -> Result<PageWriteSpec> {
        // Snappy can make a page a sixth longer, and its size must fit an `i32`.
        if self.page.len() > i32::MAX as usize / 7 * 6 - 1024 {
            return Err(ParquetError::General(format!("a text in `{}` is too long for a page", self.column.name())));
        }
        let compressed = self.snappy.compress_vec(&self.page).map_err(|cause| ParquetError::External(cause.into()))?;
        let page = CompressedPage::new(page(compressed.into()), self.page.len());
        let written = SerializedPageWriter::new(&mut self.out).write_page(page)?;
        self.uncompressed_bytes += written.uncompressed_size;
        Ok(written)
    }

    fn is_float(&self) -> bool {
        matches!(self.column.physical_type(), Physical::FLOAT | Physical::DOUBLE)
    }

    /// The bounds are those of all pages.
    pub fn finish(self, bounds: Option<Bounds>) -> Result<EncodedChunk> {
        let (statistics, has_dictionary) = (self.statistics(bounds), self.dictionary_bytes > 0);
        let dictionary =
            PageEncodingStats { page_type: PageType::DICTIONARY_PAGE, encoding: Encoding::PLAIN, count: 1 };
        let data =
            PageEncodingStats { page_type: PageType::DATA_PAGE, encoding: self.encoding, count: self.data_pages };
        let pages = Vec::from_iter(has_dictionary.then_some(dictionary).into_iter().chain([data]));
        let bytes = Bytes::from(self.out.into_inner()?);
        let metadata = ColumnChunkMetaData::builder(self.column)
            .set_compression(Compression::SNAPPY)
            .set_encodings(pages.iter().map(|pages| pages.encoding).chain([Encoding::RLE]).collect())
            .set_page_encoding_stats(pages)
            .set_total_compressed_size(bytes.len() as i64)
            .set_total_uncompressed_size(self.uncompressed_bytes as i64)
            .set_num_values(self.rows as i64)
            .set_dictionary_page_offset(has_dictionary.then_some(0))
            .set_data_page_offset(self.dictionary_bytes as i64)
            .set_unencoded_byte_array_data_bytes(self.text_bytes)
            .set_statistics(statistics)
            .build()?;
        let close = ColumnCloseResult {
            bytes_written: bytes.len() as u64,
            rows_written: self.rows as u64,
            metadata,
            bloom_filter: None,
            column_index: self.column_index.valid().then(|| self.column_index.build()).transpose()?,
            offset_index: Some(self.offset_index.build()),
        };
        Ok(EncodedChunk { bytes, close })
    }

    fn statistics(&self, bounds: Option<Bounds>) -> Statistics {
        fn sized<const BYTES: usize>(bytes: Vec<u8>) -> [u8; BYTES] {
            bytes.try_into().expect("a bound is of its column's type")
        }
        let nans = (self.is_float() && bounds.is_some()).then_some(0);
        let [is_min_exact, is_max_exact] = bounds.as_ref().map_or([false; 2], |bounds| bounds.are_exact);
        let [min, max] = bounds.map_or([None, None], |bounds| bounds.ends.map(Some));
        macro_rules! of {
            ($variant:ident, $value:expr) => {
                Statistics::$variant(
                    ValueStatistics::new(min.map($value), max.map($value), None, Some(self.missing as u64), false)
                        .with_min_is_exact(is_min_exact)
                        .with_max_is_exact(is_max_exact)
                        .with_nan_count(nans),
                )
            };
        }
        match self.column.physical_type() {
            Physical::BOOLEAN => of!(Boolean, |bytes| bytes == [1]),
            Physical::INT32 => of!(Int32, |bytes| i32::from_le_bytes(sized(bytes))),
            Physical::INT64 => of!(Int64, |bytes| i64::from_le_bytes(sized(bytes))),
            Physical::FLOAT => of!(Float, |bytes| f32::from_le_bytes(sized(bytes))),
            Physical::DOUBLE => of!(Double, |bytes| f64::from_le_bytes(sized(bytes))),
            Physical::BYTE_ARRAY => of!(ByteArray, ByteArray::from),
            Physical::FIXED_LEN_BYTE_ARRAY => of!(FixedLenByteArray, |bytes| ByteArray::from(bytes).into()),
            Physical::INT96 => unreachable!("no field is written as INT96"),
        }
    }
}

/// The values of a page that indexes a dictionary with this many entries.
pub(super) fn indexes(codes: &[u32], entries: usize, out: &mut Vec<u8>) {
    let width = super::packing::bits_of(entries as u64 - 1).max(1);
    out.push(width as u8);
    hybrid(codes, width, out);
}
