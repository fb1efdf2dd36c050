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
use parquet::basic::{ConvertedType, LogicalType, Type as Physical};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::FileMetaData;
use parquet::schema::types::{ColumnDescriptor, SchemaDescriptor, Type as Node};

use crate::files::columns::{Fit, as_uuid};
use crate::files::field::{Kind, Type};
use crate::files::request::Selection;

/// A column at the top of a file's schema.
pub(super) struct Root {
    /// Its chunks in each row group.
    leaves: Range<usize>,
    pub field: Field,
    /// A schema that has no other column.
    alone: SchemaDescriptor,
}

/// What one column of a batch is read from.
pub(super) struct StoredType {
    /// The chunk of its root's first leaf, and those that it needs.
    pub first_leaf: usize,
    pub leaves: Vec<usize>,
    /// Of a schema that has no other column.
    pub levels: FieldLevels,
    /// That of its root, with only it in use.
    pub ty: Type,
    pub flat: Option<Flat>,
}

/// A column that is one chunk with one value for each row. It may be inside structs.
pub(super) struct Flat {
    pub leaf: usize,
    pub field: Field,
    pub ty: Type,
    /// A bit for each definition level at which a value may be missing, since an `Option` stands there.
    pub optional_levels: u64,
}

impl Root {
    /// `times` is the column's entry in [`times`].
    pub fn new(
        schema: &SchemaDescriptor,
        root: usize,
        times: &[Option<DataType>],
        takes_intervals: bool,
    ) -> Result<Self> {
        let column = &schema.root_schema().get_fields()[root];
        let column = if takes_intervals { without_intervals(column)? } else { Arc::clone(column) };
        let alone = SchemaDescriptor::new(Arc::new(Node::group_type_builder("").with_fields(vec![column]).build()?));
        let first = (0..schema.num_columns()).take_while(|&leaf| schema.get_column_root_idx(leaf) < root).count();
        let plain = parquet_to_arrow_schema(&alone, None)?;
        let field = plain.fields().first().ok_or_else(|| ParquetError::General("it is an empty group".to_owned()))?;
        let time = |leaf: usize| times.get(leaf).filter(|_| times.len() == alone.num_columns())?.as_ref();
        let field =
            hinted(field, &mut alone.columns().iter().enumerate().map(|(leaf, column)| (&**column, time(leaf))));
        Ok(Self { leaves: first..first + alone.num_columns(), field, alone })
    }

    pub fn stored(&self, Fit { ty, leaves, .. }: Fit, selection: &Selection) -> Result<StoredType> {
        let (mask, first_leaf) = (ProjectionMask::leaves(&self.alone, leaves.iter().copied()), self.leaves.start);
        let hint = vec![self.field.clone()].into();
        let levels = parquet_to_arrow_field_levels(&self.alone, mask, Some(&hint))?;
        let leaves = Vec::from_iter(leaves.iter().map(|leaf| first_leaf + leaf));
        let flat = if let [leaf] = leaves[..] { self.flat(leaf, &ty, selection) } else { None };
        Ok(StoredType { first_leaf, leaves, levels, ty, flat })
    }

    fn flat(&self, leaf: usize, mut ty: &Type, selection: &Selection) -> Option<Flat> {
        let (mut field, mut path, mut level, mut optional_levels) = (&self.field, selection.path.iter(), 0, 0);
        loop {
            if field.is_nullable() {
                (optional_levels, level) = (optional_levels | u64::from(ty.optional).checked_shl(level)?, level + 1);
            }
            let Some(&position) = path.next() else { break };
            let (Kind::Struct(fields), DataType::Struct(stored)) = (&ty.kind, field.data_type()) else { return None };
            let names = Vec::from_iter(stored.iter().map(|field| field.name()));
            (field, ty) = (&stored[fields.find(position, &names).ok()??], &fields[position].ty);
        }
        let is_flat = !field.data_type().is_nested() && !selection.is_presence;
        let ty = Type { optional: selection.ty.optional, ..ty.clone() };
        is_flat.then(|| Flat { leaf, field: field.clone(), ty, optional_levels })
    }
}

/// The stock reader drops an interval's months, and so must give its bytes.
fn without_intervals(node: &Arc<Node>) -> Result<Arc<Node>> {
    let info = node.get_basic_info();
    Ok(match &**node {
        Node::GroupType { fields, .. } => {
            let fields = fields.iter().map(without_intervals).collect::<Result<_>>()?;
            Arc::new(Node::GroupType { basic_info: info.clone(), fields })
        }
        &Node::PrimitiveType { physical_type, type_length, .. } if info.converted_type() == ConvertedType::INTERVAL => {
            let bytes = Node::primitive_type_builder(info.name(), physical_type).with_length(type_length);
            Arc::new(bytes.with_repetition(info.repetition()).build()?)
        }
        Node::PrimitiveType { .. } => Arc::clone(node),
    })
}

type Leaves<'a, 'b> = &'a mut dyn Iterator<Item = (&'b ColumnDescriptor, Option<&'b DataType>)>;

/// With types that decode faster or share their bytes, and with INT96 in a unit that reaches all of its years.
fn hinted(field: &Field, leaves: Leaves<'_, '_>) -> Field {
    let mut inner = |field: &Arc<Field>| Arc::new(hinted(field, leaves));
    let data_type = match field.data_type() {
        DataType::List(item) => DataType::List(inner(item)),
        DataType::Map(entry, is_sorted) => DataType::Map(inner(entry), *is_sorted),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(inner).collect()),
        stored => match leaves.next().map(|(leaf, time)| (stored, leaf.physical_type(), leaf.logical_type_ref(), time))
        {
            Some((_, _, Some(LogicalType::Uuid), _)) => return as_uuid(field.clone()),
            Some((DataType::Timestamp(..), Physical::INT96, ..)) => DataType::Timestamp(TimeUnit::Microsecond, None),
            Some((&DataType::Decimal128(precision @ ..=18, scale), Physical::INT64, ..)) => {
                DataType::Decimal64(precision, scale)
            }
            Some((&DataType::Decimal128(precision @ ..=9, scale), Physical::INT32, ..)) => {
                DataType::Decimal32(precision, scale)
            }
            Some((DataType::Int64, .., Some(time))) => time.clone(),
            Some((DataType::Utf8, ..)) => DataType::Utf8View,
            Some((DataType::Binary, ..)) => DataType::BinaryView,
            _ => stored.clone(),
        },
    };
    field.clone().with_data_type(data_type)
}

/// By column, and in that by leaf: the type of time that the attached Arrow schema gives it.
///
/// The message is walked here, since Arrow's own conversion refuses all of it for one type that it does not know.
pub(super) fn times(footer: &FileMetaData) -> Option<Vec<Vec<Option<DataType>>>> {
    let entry = footer.key_value_metadata()?.iter().rfind(|entry| entry.key == ARROW_SCHEMA_META_KEY)?;
    let bytes = base64::prelude::BASE64_STANDARD.decode(entry.value.as_ref()?).ok()?;
    // A marker and a length may come before the message.
    let message = if bytes.starts_with(&[0xFF; 4]) { bytes.get(8..)? } else { &bytes };
    let fields = arrow_ipc::root_as_message(message).ok()?.header_as_schema()?.fields()?;
    // A tool that changes the columns may leave the old schema attached.
    let columns = footer.schema().get_fields();
    let is_current = fields.iter().map(|field| field.name()).eq(columns.iter().map(|column| Some(column.name())));
    is_current.then(|| fields.iter().map(leaf_times).collect())
}

fn leaf_times(field: arrow_ipc::Field<'_>) -> Vec<Option<DataType>> {
    // An array of runs has their ends before its values.
    let skipped = usize::from(field.type_type() == arrow_ipc::Type::RunEndEncoded);
    let children = field.children().filter(|children| !children.is_empty());
    children.map_or_else(|| vec![time(field)], |children| children.iter().skip(skipped).flat_map(leaf_times).collect())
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
        arrow_ipc::Type::Timestamp => {
            let timestamp = field.type_as_timestamp()?;
            Some(DataType::Timestamp(unit(timestamp.unit())?, timestamp.timezone().map(|_| "UTC".into())))
        }
        arrow_ipc::Type::Date => {
            (field.type_as_date()?.unit() == arrow_ipc::DateUnit::MILLISECOND).then_some(DataType::Date64)
        }
        _ => None,
    }
}
