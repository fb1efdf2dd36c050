//! Turns a [`Column`] into an Arrow array of the type that other programs expect for its field.

use std::sync::Arc;

use arrow_array::{ArrayRef, Decimal128Array, Float64Array, Int64Array, LargeListArray, LargeStringArray, UInt64Array};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType, Field, TimeUnit};

use super::{Column, TextArray, Values};
use crate::files::field::{Kind, Type};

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
        Kind::Date => DataType::Date32,
        Kind::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
        Kind::Duration => DataType::Duration(TimeUnit::Microsecond),
        Kind::Text => DataType::Utf8,
        Kind::List(ref item) => DataType::List(Arc::new(arrow_field(Field::LIST_FIELD_DEFAULT_NAME, item))),
    };
    Field::new(name, data_type, ty.optional)
}

impl Column {
    /// The column is one that a builder made.
    pub(crate) fn into_arrow(self, ty: &Type) -> Result<ArrayRef, ArrowError> {
        let decimals = |units, nulls| {
            let precision = precision(matches!(ty.kind, Kind::Decimal { wide: true, .. }));
            let array =
                Decimal128Array::new(units, nulls).with_precision_and_scale(precision, ty.kind.scale() as i8)?;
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
            (Values::Wide(units), _) => decimals(units, self.nulls)?,
            (Values::Floats(floats), _) => Arc::new(Float64Array::new(floats, self.nulls)),
            (Values::Text(TextArray::Large(texts)), _) => {
                let (offsets, bytes, _) = texts.into_parts();
                Arc::new(LargeStringArray::try_new(offsets, bytes, self.nulls)?)
            }
            (Values::List(offsets, items), Kind::List(item)) => {
                let field = Arc::new(arrow_field(Field::LIST_FIELD_DEFAULT_NAME, item));
                Arc::new(LargeListArray::try_new(field, offsets, items.into_arrow(item)?, self.nulls)?)
            }
            _ => unreachable!("a builder makes no other layout"),
        };
        cast_with_options(
            &array,
            arrow_field("", ty).data_type(),
            &CastOptions { safe: false, ..CastOptions::default() },
        )
    }
}
