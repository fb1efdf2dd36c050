//! Turns an Arrow array into a [`Column`] of a field's type, if nothing is lost.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int64Type, UInt32Type};
use arrow_array::{Array, ArrayRef};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::DataType;

use super::{Builder, Column, TextArray, Values, nested, numbers, uuids};
use crate::base::text::quoted;
use crate::encoding::codes::Indexes;
use crate::files::field::{Cell, Kind, Logical, Type};

pub(crate) struct Problem {
    /// `None` if it is with the whole column.
    pub row: Option<usize>,
    pub message: String,
}

impl Problem {
    /// `cause` completes "the value ..".
    pub(super) fn at(array: &dyn Array, row: usize, cause: &str) -> Self {
        let value = shown(&array.slice(row, 1)).map_or_else(String::new, |text| quoted(&text) + " ");
        Self { row: Some(row), message: format!("the value {value}{cause}") }
    }

    pub(super) fn whole(cause: impl ToString) -> Self {
        Self { row: None, message: cause.to_string() }
    }

    pub(super) fn mismatch(array: &dyn Array, kind: &Kind) -> Self {
        let stored = crate::base::text::escaped(&array.data_type().to_string());
        Self::whole(format!("it holds {stored}, which cannot be read as {kind}"))
    }
}

/// The only value of an array, for a message.
pub(super) fn shown(value: &dyn Array) -> Option<String> {
    let formatted = |value: &dyn Array| {
        let text = ArrayFormatter::try_new(value, &FormatOptions::new()).ok()?.value(0).try_to_string().ok();
        text.filter(|text| !(value.data_type().is_temporal() && text == "<invalid>"))
    };
    let text = match *value.data_type() {
        // Arrow knows no zone by its name, and the count is from the epoch in UTC whatever the zone.
        DataType::Timestamp(unit, Some(_)) => {
            formatted(&cast(value, &DataType::Timestamp(unit, Some("+00:00".into()))).ok()?)
        }
        _ => formatted(value),
    };
    // A time beyond the calendar is shown as its count.
    text.or_else(|| {
        let count = cast(value, &DataType::Int64).ok()?.as_primitive::<Int64Type>().value(0);
        Some(format!("{count} as {}", value.data_type()))
    })
}

pub(super) fn cast(array: &dyn Array, to: &DataType) -> Result<ArrayRef, Problem> {
    let options = CastOptions { safe: false, ..CastOptions::default() };
    cast_with_options(array, to, &options).map_err(Problem::whole)
}

pub(crate) fn conform(array: &dyn Array, ty: &Type) -> Result<Column, Problem> {
    let nulls = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
    if let Some(nulls) = nulls.as_ref().filter(|_| !ty.optional) {
        return Err(Problem {
            row: nulls.iter().position(|is_present| !is_present),
            message: "the value is missing: make the field an `Option`".to_owned(),
        });
    }
    // Writers give a column without values any type.
    if array.data_type().is_null() || nulls.as_ref().is_some_and(|nulls| nulls.null_count() == array.len()) {
        let mut missing = Builder::new(ty);
        (0..array.len()).for_each(|_| missing.push(Cell::Missing));
        return Ok(missing.finish());
    }
    let mut indexes = None;
    let values = match (array.data_type(), &ty.kind) {
        (DataType::Dictionary(_, values), Kind::Text) if values.is_string() => {
            let dictionary = array.as_any_dictionary();
            let keys = cast(dictionary.keys(), &DataType::UInt32)?;
            let keys = keys.as_primitive::<UInt32Type>().values().to_vec();
            let (count, texts) = (dictionary.values().len(), Values::Text(texts(dictionary.values())?));
            let all = Column { values: texts, indexes: None, nulls: None };
            // A condition may be tested on every entry, even one that no row uses, so each must be a value of the field.
            let are_values = count <= keys.len()
                && dictionary.values().null_count() == 0
                && ty.check.is_none_or(|check| (0..count).all(|entry| check(all.entry(entry)).is_ok()));
            indexes = Some(Arc::new(Indexes::new(if are_values { count } else { usize::MAX }, keys)));
            all.values
        }
        (DataType::Dictionary(_, values), _) => return conform(&cast(array, values)?, ty),
        (DataType::RunEndEncoded(_, values), _) => return conform(&cast(array, values.data_type())?, ty),
        #[cfg(feature = "json")]
        (stored, _) if ty.is_json() && !stored.is_string() && !is_binary(array) => super::json::spelt(array)?,
        (_, Kind::Text) if ty.logical == Logical::StoredUuid => uuids::spelt(array)?,
        (_, Kind::Text) => Values::Text(texts(array)?),
        (_, Kind::Uuid) => uuids::conform(array)?,
        (_, Kind::List(item)) => nested::list(array, item, &ty.kind)?,
        (_, Kind::Struct(_)) => return nested::structs(array, ty, nulls),
        _ => numbers::conform(array, ty)?,
    };
    let column = Column { values, indexes, nulls };
    if let Some(check) = ty.check {
        for row in (0..array.len()).filter(|&row| column.is_present(row)) {
            check(column.cell(row)).map_err(|cause| Problem::at(array, row, &cause))?;
        }
    }
    Ok(column)
}

pub(super) fn is_binary(array: &dyn Array) -> bool {
    matches!(
        array.data_type(),
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView | DataType::FixedSizeBinary(_)
    )
}

fn texts(array: &dyn Array) -> Result<TextArray, Problem> {
    Ok(match array.data_type() {
        DataType::Utf8 => TextArray::Small(array.as_string().clone()),
        DataType::LargeUtf8 => TextArray::Large(array.as_string().clone()),
        DataType::Utf8View => TextArray::View(array.as_string_view().clone()),
        DataType::BinaryView if let Ok(texts) = array.as_binary_view().clone().to_string_view() => {
            TextArray::View(texts)
        }
        _ if is_binary(array) => {
            let bytes = cast(array, &DataType::LargeBinary)?;
            let text = |(row, bytes): (usize, Option<&[u8]>)| {
                let text = bytes.map(|bytes| str::from_utf8(bytes).map(str::to_owned)).transpose();
                text.map_err(|_| Problem::at(array, row, "is not UTF-8 text: read it as `Vec<u8>`"))
            };
            TextArray::Large(bytes.as_binary::<i64>().iter().enumerate().map(text).collect::<Result<_, _>>()?)
        }
        _ => return Err(Problem::mismatch(array, &Kind::Text)),
    })
}
