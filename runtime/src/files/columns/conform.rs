//! Turns an Arrow array into a [`Column`] of a field's type, if nothing is lost.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int64Type, UInt32Type};
use arrow_array::{Array, ArrayRef, LargeListArray, UInt8Array};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{DataType, Field};

use super::{Builder, Column, TextArray, Values, numbers};
use crate::encoding::codes::Indexes;
use crate::files::field::{Cell, Kind, Type};
use crate::files::format::quoted;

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

    pub(super) fn mismatch(array: &dyn Array, kind: &Kind) -> Self {
        Self { row: None, message: format!("it holds {}, which cannot be read as {kind}", array.data_type()) }
    }
}

/// The only value of an array, for a message.
fn shown(value: &dyn Array) -> Option<String> {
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
    cast_with_options(array, to, &options).map_err(|cause| Problem { row: None, message: cause.to_string() })
}

pub(crate) fn conform(array: &dyn Array, ty: &Type) -> Result<Column, Problem> {
    let nulls = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
    if let Some(nulls) = nulls.as_ref().filter(|_| !ty.optional) {
        return Err(Problem {
            row: nulls.iter().position(|is_present| !is_present),
            message: "the value is missing: make the field an `Option`".to_owned(),
        });
    }
    let mut indexes = None;
    let values = match (array.data_type(), &ty.kind) {
        (DataType::Null, _) => {
            let mut missing = Builder::new(ty);
            (0..array.len()).for_each(|_| missing.push(Cell::Missing));
            return Ok(missing.finish());
        }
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
        (_, Kind::Text) => Values::Text(texts(array)?),
        (_, Kind::List(item)) => list(array, item, &ty.kind)?,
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

fn is_binary(array: &dyn Array) -> bool {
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

fn list(array: &dyn Array, item: &Type, kind: &Kind) -> Result<Values, Problem> {
    let lists = match array.data_type() {
        DataType::List(field)
        | DataType::LargeList(field)
        | DataType::FixedSizeList(field, _)
        | DataType::ListView(field)
        | DataType::LargeListView(field) => {
            cast(array, &DataType::LargeList(Arc::clone(field)))?.as_list::<i64>().clone()
        }
        _ if is_binary(array) && matches!(item.kind, Kind::Integer { bits: 8, signed: false }) => {
            let (offsets, bytes, nulls) = cast(array, &DataType::LargeBinary)?.as_binary::<i64>().clone().into_parts();
            LargeListArray::new(
                Arc::new(Field::new_list_field(DataType::UInt8, false)),
                offsets,
                Arc::new(UInt8Array::new(bytes.into(), None)),
                nulls,
            )
        }
        _ => return Err(Problem::mismatch(array, kind)),
    };
    // A slice still has the items of the rows around it, and a missing list may have any.
    let rows: Vec<_> = (0..lists.len() as u64).map(|row| lists.is_valid(row as usize).then_some(row)).collect();
    let lists = arrow_select::take::take(&lists, &arrow_array::UInt64Array::from(rows), None)
        .map_err(|cause| Problem { row: None, message: cause.to_string() })?;
    let (offsets, items) = (lists.as_list::<i64>().offsets(), lists.as_list::<i64>().values());
    let items = conform(items, item).map_err(|Problem { row, message }| Problem {
        row: row.map(|item| offsets.partition_point(|&offset| offset <= item as i64) - 1),
        message: format!("in a list, {message}"),
    })?;
    Ok(Values::List(offsets.clone(), Box::new(items)))
}
