//! How a value is encoded: by its type's own [`Encode`], as an attribute of its field says, or through serde.

use std::any::type_name;
use std::fmt::Display;
use std::str::FromStr;

use super::{Encode, decode_all, decode_text, encode_slice};
use crate::base::error::{Error, ErrorKind};
use crate::base::raise::raise;
use crate::base::text::escaped;
use crate::table::column::{AsItself, AsList, AsOption, AsText};

pub trait EncodeAs<T> {
    fn encode(value: &T, out: &mut Vec<u8>);

    fn decode(bytes: &mut &[u8]) -> T;
}

macro_rules! by_type {
    ($($own:ty),*) => {$(
        impl<T: Encode> EncodeAs<T> for $own {
            #[inline]
            fn encode(value: &T, out: &mut Vec<u8>) {
                value.encode(out);
            }

            #[inline]
            fn decode(bytes: &mut &[u8]) -> T {
                T::decode(bytes)
            }
        }
    )*};
}

by_type!((), AsItself<'_>);

/// Stops the query where the user's own conversion of a `T` fails.
fn converted<T, V>(result: Result<V, impl Display>) -> V {
    raise(result.map_err(|cause| {
        let (name, cause) = (type_name::<T>(), escaped(&cause.to_string()));
        Error::new(ErrorKind::InvalidInput, format!("a value of `{name}` cannot be spilled and read back: {cause}"))
    }))
}

impl<T: FromStr<Err: Display> + Display> EncodeAs<T> for AsText {
    fn encode(value: &T, out: &mut Vec<u8>) {
        value.to_string().encode(out);
    }

    fn decode(bytes: &mut &[u8]) -> T {
        converted::<T, T>(decode_text(bytes).parse())
    }
}

impl<T, C: EncodeAs<T>> EncodeAs<Option<T>> for AsOption<C> {
    fn encode(value: &Option<T>, out: &mut Vec<u8>) {
        value.is_some().encode(out);
        value.iter().for_each(|value| C::encode(value, out));
    }

    fn decode(bytes: &mut &[u8]) -> Option<T> {
        bool::decode(bytes).then(|| C::decode(bytes))
    }
}

impl<T, C: EncodeAs<T>> EncodeAs<Vec<T>> for AsList<C> {
    fn encode(items: &Vec<T>, out: &mut Vec<u8>) {
        encode_slice::<T, C>(items, out);
    }

    fn decode(bytes: &mut &[u8]) -> Vec<T> {
        decode_all(bytes, C::decode)
    }
}

/// MessagePack with the names of fields, since untagged enums and skipped fields need a format that describes itself.
#[cfg(any(feature = "serde", feature = "json"))]
pub type BySerde = crate::table::column::AsJson<true>;

#[cfg(any(feature = "serde", feature = "json"))]
impl<T: serde::Serialize + serde::de::DeserializeOwned> EncodeAs<T> for BySerde {
    fn encode(value: &T, out: &mut Vec<u8>) {
        super::encode_bytes(&converted::<T, _>(rmp_serde::to_vec_named(value)), out);
    }

    fn decode(bytes: &mut &[u8]) -> T {
        converted::<T, T>(rmp_serde::from_slice(super::decode_bytes(bytes)))
    }
}

/// As [`BySerde`], for a type that may borrow, and must then not be decoded. A bound cannot tell that.
#[cfg(feature = "serde")]
pub struct UnlessBorrowed;

#[cfg(feature = "serde")]
impl<'de, T: serde::Serialize + serde::Deserialize<'de>> EncodeAs<T> for UnlessBorrowed {
    fn encode(value: &T, out: &mut Vec<u8>) {
        converted::<T, ()>(rmp_serde::encode::write_named(out, value));
    }

    fn decode(bytes: &mut &[u8]) -> T {
        converted::<T, T>(T::deserialize(&mut rmp_serde::Deserializer::new(bytes)))
    }
}

#[cfg(feature = "json")]
impl Encode for serde_json::Value {
    fn encode(&self, out: &mut Vec<u8>) {
        <BySerde as EncodeAs<Self>>::encode(self, out);
    }

    fn decode(bytes: &mut &[u8]) -> Self {
        <BySerde as EncodeAs<Self>>::decode(bytes)
    }
}
