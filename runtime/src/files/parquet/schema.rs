//! The Arrow type in which each column is decoded.
//!
//! It follows from the Parquet type of that column alone, so one that the query does not name may be of any kind. The
//! Arrow schema that some writers attach is asked only for units of time, which Parquet cannot always express. Its
//! layouts, such as a dictionary with small keys, need not fit the data, and the stock reader lacks some.

use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{DataType, Field, TimeUnit};
use base64::Engine;
use parquet::arrow::{
    ARROW_SCHEMA_META_KEY, FieldLevels, ProjectionMask, parquet_to_arrow_field_levels, parquet_to_arrow_schema,
};
use parquet::basic::Type as Physical;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::FileMetaData;
use parquet::schema::types::{SchemaDescriptor, Type};

/// A column at the top of a file's schema.
pub(super) struct StoredType {
    /// Its chunks in each row group. A column that a field can hold has just one.
    pub leaves: Range<usize>,
    pub field: Field,
    /// Of a schema that has no other column.
    pub levels: FieldLevels,
}

impl StoredType {
    /// `time` is the column's entry in [`times`].
    pub fn new(schema: &SchemaDescriptor, root: usize, time: Option<&DataType>) -> Result<Self> {
        let column = Arc::clone(&schema.root_schema().get_fields()[root]);
        let alone = SchemaDescriptor::new(Arc::new(Type::group_type_builder("").with_fields(vec![column]).build()?));
        let first = (0..schema.num_columns()).take_while(|&leaf| schema.get_column_root_idx(leaf) < root).count();
        let plain = parquet_to_arrow_schema(&alone, None)?;
        let (Some(field), Some(leaf)) = (plain.fields().first(), alone.columns().first()) else {
            return Err(ParquetError::General("it is an empty group".to_owned()));
        };
        let field = hinted(field, leaf.physical_type(), time);
        let levels = parquet_to_arrow_field_levels(&alone, ProjectionMask::all(), Some(&vec![field.clone()].into()))?;
        Ok(Self { leaves: first..first + alone.num_columns(), field, levels })
    }
}

/// With types that decode faster or share their bytes, and with INT96 in a unit that reaches all of its years.
fn hinted(field: &Field, physical: Physical, time: Option<&DataType>) -> Field {
    let data_type = match (field.data_type(), physical) {
        (DataType::List(item), _) => DataType::List(Arc::new(hinted(item, physical, time))),
        (DataType::Timestamp(..), Physical::INT96) => DataType::Timestamp(TimeUnit::Microsecond, None),
        (&DataType::Decimal128(precision, scale), Physical::INT64) if precision <= 18 => {
            DataType::Decimal64(precision, scale)
        }
        (&DataType::Decimal128(precision, scale), Physical::INT32) if precision <= 9 => {
            DataType::Decimal32(precision, scale)
        }
        (DataType::Int64, _) => time.cloned().unwrap_or(DataType::Int64),
        (DataType::Utf8, _) => DataType::Utf8View,
        (DataType::Binary, _) => DataType::BinaryView,
        (other, _) => other.clone(),
    };
    field.clone().with_data_type(data_type)
}

/// By column: the type of time that the attached Arrow schema gives it, or the items of its lists.
///
/// The message is walked here, since Arrow's own conversion refuses all of it for one type that it does not know.
pub(super) fn times(footer: &FileMetaData) -> Option<Vec<Option<DataType>>> {
    let entry = footer.key_value_metadata()?.iter().rfind(|entry| entry.key == ARROW_SCHEMA_META_KEY)?;
    let bytes = base64::prelude::BASE64_STANDARD.decode(entry.value.as_ref()?).ok()?;
    // A marker and a length may come before the message.
    let message = if bytes.starts_with(&[0xFF; 4]) { bytes.get(8..)? } else { &bytes };
    let fields = arrow_ipc::root_as_message(message).ok()?.header_as_schema()?.fields()?;
    // A tool that changes the columns may leave the old schema attached.
    let columns = footer.schema().get_fields();
    let is_current = fields.iter().map(|field| field.name()).eq(columns.iter().map(|column| Some(column.name())));
    is_current.then(|| fields.iter().map(time).collect())
}

fn time(field: arrow_ipc::Field<'_>) -> Option<DataType> {
    let unit = |unit| match unit {
        arrow_ipc::TimeUnit::SECOND => Some(TimeUnit::Second),
        arrow_ipc::TimeUnit::MILLISECOND => Some(TimeUnit::Millisecond),
        arrow_ipc::TimeUnit::MICROSECOND => Some(TimeUnit::Microsecond),
        arrow_ipc::TimeUnit::NANOSECOND => Some(TimeUnit::Nanosecond),
        _ => None,
    };
    match field.type_type() {
        arrow_ipc::Type::Duration => unit(field.type_as_duration()?.unit()).map(DataType::Duration),
        arrow_ipc::Type::Timestamp => Some(DataType::Timestamp(unit(field.type_as_timestamp()?.unit())?, None)),
        arrow_ipc::Type::Date => {
            (field.type_as_date()?.unit() == arrow_ipc::DateUnit::MILLISECOND).then_some(DataType::Date64)
        }
        // The values are the last child of a list, and of an array of runs.
        _ => time(field.children()?.iter().next_back()?),
    }
}
