//! A column's page index and Bloom filter, which lie outside the footer. One that is absent or damaged gives `None`.

use std::any::Any;
use std::ops::Range;

use arrow_schema::{DataType, TimeUnit};
use parquet::basic::Type as Physical;
use parquet::bloom_filter::Sbbf;
use parquet::file::metadata::page_index::PageIndexProvider;
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::page_index::index_reader::{decode_column_index, decode_offset_index};
use parquet::file::page_index::offset_index::OffsetIndexMetaData;
use parquet::file::reader::ChunkReader;

use super::statistics::Described;
use crate::files::columns::{Column, conform};
use crate::files::field::{Kind, Type};
use crate::typing::bounds::Sought;

/// The rows of each page, with its least and its greatest value if it has any.
pub(super) fn pages(column: &Described<'_>, rows: usize) -> Option<Vec<(Range<usize>, Option<Column>)>> {
    let (chunk, converter) = (column.chunk(), column.converter()?);
    let read =
        |range: Range<u64>| column.source.get_bytes(range.start, (range.end - range.start).try_into().ok()?).ok();
    let offsets = decode_offset_index(&read(chunk.offset_index_range()?)?).ok()?;
    let starts = offsets.page_locations().iter().map(|page| usize::try_from(page.first_row_index).ok());
    let starts: Vec<_> = starts.chain([Some(rows)]).collect::<Option<_>>()?;
    let count = starts.len() - 1;
    (count > 1 && starts[0] == 0 && starts.is_sorted_by(|start, next| start < next)).then_some(())?;

    let index = OneIndex(decode_column_index(&read(chunk.column_index_range()?)?, chunk.column_type()).ok()?, offsets);
    let (least, greatest) =
        (converter.data_page_mins(&index, [&0]).ok()?, converter.data_page_maxes(&index, [&0]).ok()?);
    (least.len() == count && greatest.len() == count).then_some(())?;
    let ty = Type { optional: true, ..column.stored.ty.clone() };
    let ends = conform(&arrow_select::concat::concat(&[&least, &greatest]).ok()?, &ty).ok()?;
    let page = |page: usize| {
        (starts[page]..starts[page + 1], column.in_order(ends.at(vec![page as u32, (count + page) as u32])))
    };
    Some((0..count).map(page).collect())
}

/// The index of one column of one row group, whichever the crate asks for.
#[derive(Debug)]
struct OneIndex(ColumnIndexMetaData, OffsetIndexMetaData);

impl PageIndexProvider for OneIndex {
    fn has_offset_indexes(&self) -> bool {
        true
    }

    fn has_column_indexes(&self) -> bool {
        true
    }

    fn column_index(&self, _: usize, _: usize) -> Option<&ColumnIndexMetaData> {
        Some(&self.0)
    }

    fn offset_index(&self, _: usize, _: usize) -> Option<&OffsetIndexMetaData> {
        Some(&self.1)
    }

    fn as_any(&self) -> &dyn Any {
        self
    }
}

/// A filter holds the hashes of plain values, so it is asked only where a field's values are those unchanged.
pub(super) fn may_hold(column: &Described<'_>, value: &Sought) -> Option<bool> {
    let is_unchanged = match (column.stored.field.data_type(), &column.stored.ty.kind) {
        _ if column.stored.ty.has_zone() => false,
        (DataType::Decimal32(_, stored) | DataType::Decimal64(_, stored), &Kind::Decimal { scale, wide: false }) => {
            u32::try_from(*stored) == Ok(scale)
        }
        (DataType::Date32, Kind::Date) | (DataType::Timestamp(TimeUnit::Microsecond, _), Kind::Timestamp) => true,
        (DataType::Utf8View | DataType::BinaryView, Kind::Text) => true,
        (stored, Kind::Integer { .. }) => stored.is_integer(),
        _ => false,
    };
    let chunk = column.chunk();
    let filter = || Sbbf::read_from_column_chunk(chunk, column.source).ok().flatten().filter(|it| it.num_blocks() > 0);
    match (chunk.column_type(), value) {
        _ if !is_unchanged => None,
        (Physical::INT32, &Sought::Word(word)) => Some(filter()?.check(&(word as i32))),
        (Physical::INT64, Sought::Word(word)) => Some(filter()?.check(word)),
        (Physical::BYTE_ARRAY, Sought::Text(text)) => Some(filter()?.check(text.as_str())),
        _ => None,
    }
}
