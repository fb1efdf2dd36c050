//! Fields that are stored as JSON.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde::de::value::StrDeserializer;
use serde_json::Value;

use super::codecs::{Codec, coded, refusal};
use super::{Cell, Field, Logical, Type};
use crate::table::column::{AsJson, Choice};

impl<T: Serialize> Choice<T> {
    pub const IS_SERIALIZE: bool = true;
}

/// A column of text may hold the name of a variant, say, without the quotes that JSON gives it.
fn parsed<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let json = serde_json::from_str(text);
    if json.is_ok() || text.starts_with(['{', '[', '"']) {
        return json.map_err(refusal::<T>);
    }
    T::deserialize(StrDeserializer::<serde_json::Error>::new(text)).map_err(refusal::<T>)
}

fn spelt(value: &impl Serialize) -> Cell<'static> {
    serde_json::to_string(value)
        .map_or_else(|cause| Cell::Unfit(format!("cannot be JSON: {cause}")), |text| Cell::Text(text.into()))
}

impl<T: DeserializeOwned> Codec<T> for AsJson<false> {
    fn file_type() -> Type {
        Type { logical: Logical::Json { is_writable: false }, ..coded::<T, Self>() }
    }

    fn from_cell(cell: Cell<'_>) -> Result<T, String> {
        parsed(cell.text())
    }

    fn to_cell(_: &T) -> Cell<'_> {
        unreachable!("a write checks its types first")
    }
}

impl<T: DeserializeOwned + Serialize> Codec<T> for AsJson<true> {
    fn file_type() -> Type {
        Type { logical: Logical::Json { is_writable: true }, ..coded::<T, Self>() }
    }

    fn from_cell(cell: Cell<'_>) -> Result<T, String> {
        parsed(cell.text())
    }

    fn to_cell(value: &T) -> Cell<'_> {
        spelt(value)
    }
}

single_column!([] Value);

impl Field for Value {
    fn file_type() -> Type {
        Type { logical: Logical::Json { is_writable: true }, ..String::file_type().custom::<Self>(true) }
    }

    fn from_cell(cell: Cell<'_>) -> Result<Self, String> {
        serde_json::from_str(cell.text()).map_err(|cause| format!("is no JSON of up to 128 levels: {cause}"))
    }

    fn to_cell(&self) -> Cell<'_> {
        spelt(self)
    }
}
