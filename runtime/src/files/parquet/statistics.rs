//! What a file says of the values of a row group, where that can be trusted.

use std::cmp::Ordering;
use std::ops::Range;

use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::basic::{ColumnOrder, SortOrder, Type as Physical};
use parquet::file::metadata::{ColumnChunkMetaData, FileMetaData, ParquetMetaData};

use super::file::OpenFile;
use super::indexes;
use super::schema::Flat;
use super::source::FileBytes;
use crate::files::columns::{Column, conform};
use crate::files::field::{Cell, Kind};
use crate::files::pruning::Statistics;
use crate::typing::bounds::Sought;

pub(super) struct GroupStatistics<'a> {
    pub file: &'a OpenFile,
    pub group: usize,
    pub rows: usize,
}

impl GroupStatistics<'_> {
    /// Of a remote file, each index would be a request that the scan has to wait for.
    fn indexed(&self, field: usize) -> Option<Described<'_>> {
        self.file.described(self.group, field).filter(|_| !self.file.is_remote())
    }
}

impl Statistics for GroupStatistics<'_> {
    fn rows(&self) -> usize {
        self.rows
    }

    fn bounds(&self, field: usize) -> Option<Column> {
        self.file.bounds(self.group, field)
    }

    fn may_hold(&self, field: usize, value: &Sought) -> bool {
        self.file.attempt(|| indexes::may_hold(&self.indexed(field)?, value)).unwrap_or(true)
    }

    fn pages(&self, field: usize) -> Vec<(Range<usize>, Option<Column>)> {
        self.file.attempt(|| indexes::pages(&self.indexed(field)?, self.rows)).unwrap_or_default()
    }
}

/// One column of one row group.
pub(super) struct Described<'a> {
    pub source: &'a FileBytes,
    pub footer: &'a ParquetMetaData,
    pub group: usize,
    pub stored: &'a Flat,
}

impl Described<'_> {
    pub fn chunk(&self) -> &ColumnChunkMetaData {
        self.footer.row_group(self.group).column(self.stored.leaf)
    }

    /// `None` unless its bounds are in the order of its values.
    pub fn converter(&self) -> Option<StatisticsConverter<'_>> {
        let (file, Flat { leaf, field, .. }) = (self.footer.file_metadata(), self.stored);
        is_trusted(file, self.stored).then_some(())?;
        StatisticsConverter::from_column_index(*leaf, field, file.schema_descr()).ok()
    }

    /// The two rows, unless they are missing or contradict each other.
    pub fn in_order(&self, ends: Column) -> Option<Column> {
        compare(&ends.cell(0), &ends.cell(1), &self.stored.ty.kind)?.is_le().then_some(ends)
    }
}

/// A column of the least and the greatest value.
pub(super) fn bounds(column: &Described<'_>) -> Option<Column> {
    let (converter, group) = (column.converter()?, column.footer.row_group(column.group));
    // In the deprecated fields, bytes and unsigned numbers are ordered as signed ones.
    (!column.chunk().statistics()?.is_min_max_deprecated()).then_some(())?;
    let ends = [converter.row_group_mins([group]).ok()?, converter.row_group_maxes([group]).ok()?];
    column.in_order(conform(&arrow_select::concat::concat(&[&ends[0], &ends[1]]).ok()?, &column.stored.ty).ok()?)
}

/// Whether the file's writer ordered this column as its values compare.
fn is_trusted(file: &FileMetaData, stored: &Flat) -> bool {
    let (leaf, data_type) = (stored.leaf, stored.field.data_type());
    let physical = file.schema_descr().column(leaf).physical_type();
    let is_bytes = matches!(physical, Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY);
    let has_known_order = match file.column_order(leaf) {
        ColumnOrder::TYPE_DEFINED_ORDER(order) => order != SortOrder::UNDEFINED,
        ColumnOrder::IEEE_754_TOTAL_ORDER => data_type.is_floating(),
        // The file states no order. Signed numbers have only ever had one.
        ColumnOrder::UNDEFINED => !is_bytes && !data_type.is_unsigned_integer(),
        ColumnOrder::INT96_TIMESTAMP_ORDER | ColumnOrder::UNKNOWN => false,
    };
    let is_decimal_in_bytes = is_bytes && data_type.is_decimal();
    let is_known_wrong = match file.created_by().unwrap_or_default().trim() {
        // Later releases add their version. These also misorder unsigned numbers, and lose bounds beside a NaN.
        "Polars" => is_decimal_in_bytes || data_type.is_unsigned_integer() || data_type.is_floating(),
        // It compared each byte as a signed one. `parquet-cpp-arrow` is its successor.
        writer => is_decimal_in_bytes && writer.split(' ').next() == Some("parquet-cpp"),
    };
    has_known_order && !is_known_wrong && physical != Physical::INT96
}

/// `None` if either is missing or NaN.
fn compare(left: &Cell<'_>, right: &Cell<'_>, kind: &Kind) -> Option<Ordering> {
    match (left, right, kind) {
        (Cell::Word(left), Cell::Word(right), Kind::Integer { signed: false, .. }) => {
            left.cast_unsigned().partial_cmp(&right.cast_unsigned())
        }
        (Cell::Word(left), Cell::Word(right), _) => left.partial_cmp(right),
        (Cell::Wide(left), Cell::Wide(right), _) => left.partial_cmp(right),
        (Cell::Float(left), Cell::Float(right), _) => left.partial_cmp(right),
        (Cell::Text(left), Cell::Text(right), _) => left.partial_cmp(right),
        (Cell::List(left), Cell::List(right), Kind::List(item)) => {
            let mut orders = left.iter().zip(right).map(|(left, right)| compare(left, right, &item.kind));
            orders.find(|&order| order != Some(Ordering::Equal)).unwrap_or(left.len().partial_cmp(&right.len()))
        }
        _ => None,
    }
}
