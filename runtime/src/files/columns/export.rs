//! Turns a [`Column`] into an Arrow array of the type that other programs expect for its field.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    ArrayRef, Decimal128Array, FixedSizeBinaryArray, Float64Array, Int64Array, LargeListArray, LargeStringArray,
    MapArray, StructArray, UInt64Array,
};
use arrow_buffer::{Buffer, OffsetBuffer};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::extension::{EXTENSION_TYPE_METADATA_KEY, EXTENSION_TYPE_NAME_KEY};
use arrow_schema::{ArrowError, DataType, Field, TimeUnit};

use super::{Column, TextArray, Values, uuids};
use crate::files::field::{Kind, Logical, Type};

/// All of an `i64` needs 19 digits, and Arrow allows 38.
fn precision(wide: bool) -> u8 {
    if wide { 38 } else { 19 }
}

pub(crate) fn arrow_field(name: &str, ty: &Type) -> Field {
    let data_type = match ty.kind {
        Kind::Bool => DataType::Boolean,
        Kind::Integer { bits, signed } => {
            let types = if signed {
                [DataType::Int8, DataType::Int16, DataType::Int32, DataType::Int64]
            } else {
                [DataType::UInt8, DataType::UInt16, DataType::UInt32, DataType::UInt64]
            };
            types[bits.ilog2() as usize - 3].clone()
        }
        Kind::Float { wide: true } => DataType::Float64,
        Kind::Float { wide: false } => DataType::Float32,
        Kind::Decimal { scale, wide } => DataType::Decimal128(precision(wide), scale as i8),
        Kind::Numeric => DataType::Decimal128(precision(true), Kind::NUMERIC_SCALE as i8),
        Kind::Uuid => return uuids::as_uuid(Field::new(name, DataType::FixedSizeBinary(16), ty.optional)),
        Kind::Date => DataType::Date32,
        Kind::Timestamp => {
            DataType::Timestamp(TimeUnit::Microsecond, (ty.logical != Logical::Local).then(|| "UTC".into()))
        }
        Kind::Duration if ty.logical == Logical::TimeOfDay => DataType::Time64(TimeUnit::Microsecond),
        Kind::Duration => DataType::Duration(TimeUnit::Microsecond),
        Kind::Text => DataType::Utf8,
        Kind::List(ref item) if item.logical == Logical::Entry => DataType::Map(item_field(item), false),
        Kind::List(ref item) => DataType::List(item_field(item)),
        Kind::Struct(ref fields) => {
            let mut inner = Vec::from_iter(fields.iter().map(|field| arrow_field(&field.name, &field.ty)));
            if ty.logical == Logical::Entry {
                inner[0].set_nullable(false);
            }
            DataType::Struct(inner.into())
        }
    };
    let (field, json) = (
        Field::new(name, data_type, ty.optional),
        [(EXTENSION_TYPE_NAME_KEY, "arrow.json"), (EXTENSION_TYPE_METADATA_KEY, "")],
    );
    if ty.is_json() { field.with_metadata(json.map(|(key, value)| (key.to_owned(), value.to_owned()))) } else { field }
}

/// With the names that Parquet's specification gives.
fn item_field(item: &Type) -> Arc<Field> {
    Arc::new(arrow_field(
        if item.logical == Logical::Entry { "key_value" } else { Field::LIST_FIELD_DEFAULT_NAME },
        item,
    ))
}

/// The units of a [`Kind::Numeric`] in the scale that it is written with.
fn rescaled(cell: i128) -> Result<i128, ArrowError> {
    let (units, scale) = Kind::numeric_parts(cell);
    let excess = 10_i128.pow(scale.saturating_sub(Kind::NUMERIC_SCALE));
    let scaled = (units / excess).checked_mul(10_i128.pow(Kind::NUMERIC_SCALE.saturating_sub(scale)));
    scaled.filter(|scaled| units % excess == 0 && scaled.unsigned_abs() < 10_u128.pow(38)).ok_or_else(|| {
        ArrowError::InvalidArgumentError(format!(
            "{units}e-{scale} has more than 20 digits before its point or 18 after it: round it, or store it with \
             `#[record(text)]`"
        ))
    })
}

impl Column {
    /// The column is one that a builder made.
    pub(crate) fn into_arrow(self, ty: &Type) -> Result<ArrayRef, ArrowError> {
        let field = arrow_field("", ty);
        let data_type = field.data_type();
        let decimals = |units, nulls| {
            let DataType::Decimal128(precision, scale) = *data_type else { unreachable!("the column is of decimals") };
            let array = Decimal128Array::new(units, nulls).with_precision_and_scale(precision, scale)?;
            array.validate_decimal_precision(precision).map(|()| Arc::new(array))
        };
        let array: ArrayRef = match (self.values, &ty.kind) {
            (Values::Words(words), Kind::Decimal { .. }) => {
                decimals(words.iter().map(|&units| i128::from(units)).collect(), self.nulls)?
            }
            (Values::Words(words), Kind::Integer { signed: false, .. }) => {
                Arc::new(UInt64Array::new(words.into_inner().into(), self.nulls))
            }
            (Values::Words(words), _) => Arc::new(Int64Array::new(words, self.nulls)),
            (Values::Wide(bits), Kind::Uuid) => {
                let bytes = Vec::from_iter(bits.iter().flat_map(|bits| bits.to_be_bytes()));
                Arc::new(FixedSizeBinaryArray::try_new(16, Buffer::from_vec(bytes), self.nulls)?)
            }
            (Values::Wide(cells), Kind::Numeric) => {
                decimals(cells.iter().map(|&cell| rescaled(cell)).collect::<Result<Vec<_>, _>>()?.into(), self.nulls)?
            }
            (Values::Wide(units), _) => decimals(units, self.nulls)?,
            (Values::Floats(floats), _) => Arc::new(Float64Array::new(floats, self.nulls)),
            (Values::Text(TextArray::Large(texts)), _) => {
                let (offsets, bytes, _) = texts.into_parts();
                Arc::new(LargeStringArray::try_new(offsets, bytes, self.nulls)?)
            }
            (Values::List(offsets, entries), Kind::List(entry)) if entry.logical == Logical::Entry => {
                let narrow =
                    |&offset: &i64| i32::try_from(offset).map_err(|_| ArrowError::OffsetOverflowError(offset as usize));
                let offsets = OffsetBuffer::new(offsets.iter().map(narrow).collect::<Result<Vec<_>, _>>()?.into());
                let entries = entries.into_arrow(entry)?.as_struct().clone();
                Arc::new(MapArray::try_new(item_field(entry), offsets, entries, self.nulls, false)?)
            }
            (Values::List(offsets, items), Kind::List(item)) => {
                Arc::new(LargeListArray::try_new(item_field(item), offsets, items.into_arrow(item)?, self.nulls)?)
            }
            (Values::Struct(rows, columns), Kind::Struct(fields)) if let DataType::Struct(inner) = data_type => {
                let arrays = columns.iter().flatten().zip(fields.iter());
                let arrays = arrays.map(|(column, field)| column.clone().into_arrow(&field.ty));
                Arc::new(StructArray::try_new_with_length(
                    inner.clone(),
                    arrays.collect::<Result<_, _>>()?,
                    self.nulls,
                    rows,
                )?)
            }
            _ => unreachable!("a builder makes no other layout"),
        };
        cast_with_options(&array, data_type, &CastOptions { safe: false, ..CastOptions::default() })
    }
}
