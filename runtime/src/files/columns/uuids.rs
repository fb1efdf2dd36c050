//! UUIDs, which are stored as 16 bytes or as text.

use arrow_array::cast::AsArray;
use arrow_array::{Array, LargeStringArray};
use arrow_schema::extension::EXTENSION_TYPE_NAME_KEY;
use arrow_schema::{DataType, Field};

use super::conform::{Problem, cast, is_binary};
use super::{TextArray, Values};
use crate::files::field::Kind;

const EXTENSION: &str = "arrow.uuid";

pub(crate) fn as_uuid(field: Field) -> Field {
    field.with_metadata([(EXTENSION_TYPE_NAME_KEY.to_owned(), EXTENSION.to_owned())])
}

pub(super) fn is_uuid(field: &Field) -> bool {
    field.extension_type_name() == Some(EXTENSION) && *field.data_type() == DataType::FixedSizeBinary(16)
}

/// A `String` gets this too, and so it cannot need the `uuid` crate.
pub(crate) fn spelt_uuid(bits: i128) -> String {
    let hex = format!("{bits:032x}");
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}

/// The error completes "the value ..".
pub(crate) fn parsed_uuid(text: &str) -> Result<i128, String> {
    #[cfg(feature = "uuid")]
    if let Ok(id) = uuid::Uuid::try_parse(text) {
        return Ok(id.as_u128().cast_signed());
    }
    Err(format!("is no Uuid{}", if text.is_empty() { ", since it is empty" } else { "" }))
}

pub(super) fn spelt(array: &dyn Array) -> Result<Values, Problem> {
    let Values::Wide(all) = conform(array)? else { unreachable!("UUIDs are wide") };
    Ok(Values::Text(TextArray::Large(LargeStringArray::from_iter_values(all.iter().map(|&bits| spelt_uuid(bits))))))
}

pub(super) fn conform(array: &dyn Array) -> Result<Values, Problem> {
    let is_text = array.data_type().is_string();
    if !is_text && !is_binary(array) {
        return Err(Problem::mismatch(array, &Kind::Uuid));
    }
    let bits = |(row, bytes): (usize, Option<&[u8]>)| match bytes.map(|bytes| (bytes.try_into(), bytes)) {
        None => Ok(0),
        Some((Ok(bytes), _)) if !is_text => Ok(i128::from_be_bytes(bytes)),
        Some((_, text)) => parsed_uuid(&String::from_utf8_lossy(text)).map_err(|cause| Problem::at(array, row, &cause)),
    };
    let bytes = cast(array, &DataType::LargeBinary)?;
    Ok(Values::Wide(bytes.as_binary::<i64>().iter().enumerate().map(bits).collect::<Result<Vec<_>, _>>()?.into()))
}
