//! The least and the greatest value of a row group, where they can be trusted.

use std::cmp::Ordering;

use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::basic::{ColumnOrder, SortOrder, Type as Physical};
use parquet::file::metadata::{FileMetaData, ParquetMetaData};

use super::schema::StoredType;
use crate::files::columns::{Column, conform};
use crate::files::field::{Cell, Kind, Type};

/// A column of those two rows.
pub(super) fn bounds(footer: &ParquetMetaData, group: usize, stored: &StoredType, ty: &Type) -> Option<Column> {
    let (file, group, leaf) = (footer.file_metadata(), footer.row_group(group), stored.leaves.start);
    // In the deprecated fields, bytes and unsigned numbers are ordered as signed ones.
    if stored.field.data_type().is_nested()
        || group.column(leaf).statistics()?.is_min_max_deprecated()
        || !is_trusted(file, stored)
    {
        return None;
    }
    let converter = StatisticsConverter::from_column_index(leaf, &stored.field, file.schema_descr()).ok()?;
    let ends = [converter.row_group_mins([group]).ok()?, converter.row_group_maxes([group]).ok()?];
    let ends = conform(&arrow_select::concat::concat(&[&ends[0], &ends[1]]).ok()?, ty).ok()?;
    compare(&ends.cell(0), &ends.cell(1), &ty.kind)?.is_le().then_some(ends)
}

/// Whether the file's writer ordered this column as its values compare.
fn is_trusted(file: &FileMetaData, stored: &StoredType) -> bool {
    let (leaf, data_type) = (stored.leaves.start, stored.field.data_type());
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
