//! Decodes a flat column that has a dictionary, and keeps its indexes.
//!
//! That spares the copy of each value, and lets a condition be tested once per entry. Whatever is
//! unusual or wrong gives `None`. The stock reader then reads that column, and words any error.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, Float64Array, Int32Array, Int64Array, StringArray};
use arrow_buffer::{ArrowNativeType, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow_schema::DataType;
use parquet::basic::{Encoding, Type as Physical};
use parquet::column::page::{Page, PageReader};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::ChunkReader;
use parquet::file::serialized_reader::SerializedPageReader;

use super::hybrid;
use super::source::FileBytes;

/// A page with more values is left to the stock reader, since a few bytes can claim billions.
const MOST_PAGE_ROWS: usize = 1 << 22;

pub(super) struct Indexed {
    /// The dictionary, and then the values of any pages that did not use it.
    pub values: ArrayRef,
    /// Zero for a missing value.
    pub indexes: Vec<u32>,
    pub nulls: Option<NullBuffer>,
}

/// `rows` are some of the `all_rows` of the chunk's row group.
pub(super) fn read(
    file: &Arc<FileBytes>,
    chunk: &ColumnChunkMetaData,
    data_type: &DataType,
    rows: Range<usize>,
    all_rows: usize,
) -> Option<Indexed> {
    let (column, dictionary) = (chunk.column_descr(), chunk.dictionary_page_offset().filter(|&offset| offset > 0)?);
    (column.max_rep_level() == 0 && column.max_def_level() <= 1).then_some(())?;
    let width = match (chunk.column_type(), data_type) {
        (Physical::INT32, DataType::Int32 | DataType::Date32 | DataType::Decimal32(..)) => Some(4),
        (Physical::INT64, DataType::Int64 | DataType::Decimal64(..) | DataType::Timestamp(..)) => Some(8),
        (Physical::DOUBLE, DataType::Float64) => Some(8),
        (Physical::BYTE_ARRAY, DataType::Utf8View | DataType::BinaryView) => None,
        _ => return None,
    };
    let values = PageValues { width, bytes: Vec::new(), ends: vec![0], count: 0 };
    let mut decoder = Decoder {
        values,
        entries: 0,
        is_optional: column.max_def_level() == 1,
        indexes: Vec::new(),
        levels: Vec::new(),
    };
    let (start, length) = chunk.byte_range();
    if rows.len() == all_rows {
        // One read serves all pages.
        let bytes = Arc::new(file.get_bytes(start, length.try_into().ok()?).ok()?);
        let moved = chunk.clone().into_builder().set_dictionary_page_offset(Some(0));
        let moved = moved.set_data_page_offset(chunk.data_page_offset().checked_sub(dictionary)?).build().ok()?;
        decoder.read_pages(&mut SerializedPageReader::new(bytes, &moved, all_rows, None).ok()?, rows)?;
    } else {
        decoder.read_pages(&mut SerializedPageReader::new(Arc::clone(file), chunk, all_rows, None).ok()?, rows)?;
    }
    let Decoder { values, indexes, levels, .. } = decoder;
    let nulls = levels.contains(&0).then(|| levels.iter().map(|&level| level == 1).collect());
    Some(Indexed { values: values.finish(data_type)?, indexes, nulls })
}

struct Decoder {
    values: PageValues,
    /// Of the dictionary.
    entries: usize,
    is_optional: bool,
    indexes: Vec<u32>,
    /// Of an optional column: one for each row that has a value.
    levels: Vec<u32>,
}

impl Decoder {
    fn read_pages(&mut self, pages: &mut dyn PageReader, rows: Range<usize>) -> Option<()> {
        let Page::DictionaryPage { buf, num_values, encoding: Encoding::PLAIN | Encoding::PLAIN_DICTIONARY, .. } =
            pages.get_next_page().ok()??
        else {
            return None;
        };
        self.entries = Some(num_values as usize).filter(|&entries| entries > 0)?;
        self.values.append(&buf, self.entries)?;
        let mut skipped = 0;
        while rows.start > skipped {
            match pages.peek_next_page().ok()??.num_levels? {
                page_rows if skipped + page_rows <= rows.start => skipped += page_rows,
                _ => break,
            }
            pages.skip_next_page().ok()?;
        }
        self.indexes.reserve(rows.len() + 8);
        while skipped + self.indexes.len() < rows.end {
            self.read_page(&pages.get_next_page().ok()??)?;
        }
        for decoded in [&mut self.indexes, &mut self.levels].into_iter().filter(|decoded| !decoded.is_empty()) {
            decoded.truncate(rows.end - skipped);
            decoded.drain(..rows.start - skipped);
        }
        Some(())
    }

    fn read_page(&mut self, page: &Page) -> Option<()> {
        let (rows, mut bytes) =
            (Some(page.num_values() as usize).filter(|&rows| rows <= MOST_PAGE_ROWS)?, &page.buffer()[..]);
        let level_bytes = match *page {
            Page::DataPage { .. } if !self.is_optional => 0,
            Page::DataPage { def_level_encoding: Encoding::RLE, .. } => {
                u32::from_le_bytes(*bytes.split_off(..4)?.first_chunk()?)
            }
            Page::DataPageV2 { def_levels_byte_len, rep_levels_byte_len: 0, .. } => def_levels_byte_len,
            _ => return None,
        };
        let (levels, first, mut present) = (bytes.split_off(..level_bytes as usize)?, self.indexes.len(), rows);
        if self.is_optional {
            hybrid::decode(levels, 1, rows, &mut self.levels)?;
            (self.levels[first..].iter().fold(0, |all, level| all | level) <= 1).then_some(())?;
            present = self.levels[first..].iter().sum::<u32>() as usize;
        }
        match page.encoding() {
            Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY => {
                let width = usize::from(*bytes.split_off_first().filter(|&&width| width <= 32)?);
                hybrid::decode(bytes, width, present, &mut self.indexes)?;
                let entries = self.entries as u32;
                (!self.indexes[first..].iter().fold(false, |any, &index| any | (index >= entries))).then_some(())?;
            }
            Encoding::PLAIN => {
                self.indexes.extend(self.values.count as u32..u32::try_from(self.values.count + present).ok()?);
                self.values.append(bytes, present)?;
            }
            _ => return None,
        }
        if present < rows {
            self.indexes.resize(first + rows, 0);
            let (indexes, levels) = (&mut self.indexes[first..], &self.levels[first..]);
            for row in (0..rows).rev() {
                present -= levels[row] as usize;
                indexes[row] = indexes[present] * levels[row];
            }
        }
        Some(())
    }
}

/// Values in the plain encoding, without the lengths of texts.
struct PageValues {
    /// `None` for text.
    width: Option<usize>,
    bytes: Vec<u8>,
    /// Of each text, after a zero.
    ends: Vec<i32>,
    count: usize,
}

impl PageValues {
    fn append(&mut self, mut bytes: &[u8], count: usize) -> Option<()> {
        self.count += count;
        if let Some(width) = self.width {
            self.bytes.extend_from_slice(bytes.get(..count.checked_mul(width)?)?);
            return Some(());
        }
        self.bytes.reserve(bytes.len());
        for _ in 0..count {
            let length = u32::from_le_bytes(*bytes.split_off(..4)?.first_chunk()?);
            self.bytes.extend_from_slice(bytes.split_off(..length as usize)?);
            self.ends.push(self.bytes.len().try_into().ok()?);
        }
        Some(())
    }

    fn numbers<T: ArrowNativeType, const WIDTH: usize>(&self, number: impl Fn([u8; WIDTH]) -> T) -> ScalarBuffer<T> {
        self.bytes.as_chunks().0.iter().map(|&bytes| number(bytes)).collect()
    }

    fn finish(self, data_type: &DataType) -> Option<ArrayRef> {
        let integers: ArrayRef = match (self.width, data_type) {
            (None, DataType::BinaryView) => {
                return Some(Arc::new(
                    BinaryArray::try_new(OffsetBuffer::new(self.ends.into()), self.bytes.into(), None).ok()?,
                ));
            }
            (None, _) => {
                return Some(Arc::new(
                    StringArray::try_new(OffsetBuffer::new(self.ends.into()), self.bytes.into(), None).ok()?,
                ));
            }
            (_, DataType::Float64) => return Some(Arc::new(Float64Array::new(self.numbers(f64::from_le_bytes), None))),
            (Some(4), _) => Arc::new(Int32Array::new(self.numbers(i32::from_le_bytes), None)),
            (Some(_), _) => Arc::new(Int64Array::new(self.numbers(i64::from_le_bytes), None)),
        };
        integers.to_data().into_builder().data_type(data_type.clone()).build().ok().map(arrow_array::make_array)
    }
}
