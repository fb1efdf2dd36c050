//! Turns a value that is no word and no text into bytes, and back into an equal value.
//!
//! The bytes do not outlive a run. Those that no value of the type has stop the query.

mod codecs;
mod foreign;
mod states;

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::convert::Infallible;
use std::hash::{BuildHasher, Hash};
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

pub use self::codecs::EncodeAs;
#[cfg(feature = "serde")]
pub use self::codecs::{BySerde, UnlessBorrowed};
use crate::base::error::{Error, ErrorKind};
use crate::base::raise::raise;
use crate::typing::probe::{Arm0, Arm1};
use crate::value::date::{Date, Weekday};
use crate::value::decimal::{Decimal, Decimal128};
use crate::value::duration::SignedDuration;
use crate::value::timestamp::Timestamp;
use crate::value::word::Word;

#[inline(always)]
pub fn valid<T>(decoded: Option<T>) -> T {
    decoded.unwrap_or_else(|| damaged())
}

#[cold]
fn damaged() -> ! {
    match raise::<Infallible>(Err(Error::new(ErrorKind::Io, "a value that crossed an exchange is damaged"))) {}
}

pub trait Encode: Sized {
    fn encode(&self, out: &mut Vec<u8>);

    /// Takes the value's bytes off the start.
    fn decode(bytes: &mut &[u8]) -> Self;
}

/// The encoding of a type, for code that does without if there is none.
pub struct Codec<T>(pub(super) Option<Coding<T>>);

pub(super) struct Coding<T> {
    pub encode: fn(&T, &mut Vec<u8>),
    pub decode: fn(&mut &[u8]) -> T,
}

impl<T> Clone for Coding<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Coding<T> {}

impl<T: Encode> Arm0<PhantomData<T>> {
    pub fn codec(&self) -> Codec<T> {
        Codec(Some(Coding { encode: T::encode, decode: T::decode }))
    }
}

impl<T> Arm1<PhantomData<T>> {
    pub fn codec(&self) -> Codec<T> {
        Codec(None)
    }
}

#[inline]
fn encode_len(len: usize, out: &mut Vec<u8>) {
    out.push(len.min(u8::MAX.into()) as u8);
    if len >= u8::MAX.into() {
        len.encode(out);
    }
}

#[inline]
fn decode_len(bytes: &mut &[u8]) -> usize {
    match u8::decode(bytes) {
        u8::MAX => usize::decode(bytes),
        short => short.into(),
    }
}

#[inline]
fn encode_bytes(own: &[u8], out: &mut Vec<u8>) {
    encode_len(own.len(), out);
    out.extend_from_slice(own);
}

#[inline]
fn decode_bytes<'a>(bytes: &mut &'a [u8]) -> &'a [u8] {
    let len = decode_len(bytes);
    valid(bytes.split_off(..len))
}

fn decode_text<'a>(bytes: &mut &'a [u8]) -> &'a str {
    valid(str::from_utf8(decode_bytes(bytes)).ok())
}

fn encode_all<T>(items: impl ExactSizeIterator<Item = T>, out: &mut Vec<u8>, encode: impl Fn(T, &mut Vec<u8>)) {
    encode_len(items.len(), out);
    items.for_each(|item| encode(item, out));
}

fn decode_all<T, C: FromIterator<T>>(bytes: &mut &[u8], decode: impl Fn(&mut &[u8]) -> T) -> C {
    // A damaged length must not make room for more items than there are bytes. Items of no bytes can outnumber
    // those, and `skip_while` keeps them out of the size hint.
    let len = decode_len(bytes);
    let sure = valid((len <= bytes.len().max(u32::MAX as usize)).then_some(len.min(bytes.len())));
    (0..sure).chain((sure..len).skip_while(|_| false)).map(|_| decode(bytes)).collect()
}

macro_rules! encodings {
    ($([$($generics:tt)*] $type:ty, |$value:ident, $out:ident| $encode:expr, |$bytes:ident| $decode:expr;)*) => {$(
        impl<$($generics)*> Encode for $type {
            #[inline]
            fn encode(&self, $out: &mut Vec<u8>) {
                let $value = self;
                $encode;
            }

            #[inline]
            fn decode($bytes: &mut &[u8]) -> Self {
                $decode
            }
        }
    )*};
    (numbers: $($type:ty),*) => { encodings! {$(
        [] $type, |number, out| out.extend_from_slice(&number.to_le_bytes()), |bytes| {
            Self::from_le_bytes(*valid(bytes.split_off(..size_of::<Self>()).and_then(<[u8]>::first_chunk)))
        };
    )*} };
    (texts: $($type:ty),*) => { encodings! {$(
        [] $type, |text, out| encode_bytes(text.as_bytes(), out), |bytes| decode_text(bytes).to_owned().into();
    )*} };
    (lists: $([$($generics:tt)*] $type:ty),*) => { encodings! {$(
        [$($generics)*] $type, |items, out| encode_all(items.iter(), out, T::encode), |bytes| decode_all(bytes, T::decode);
    )*} };
    (maps: $([$($generics:tt)*] $type:ty),*) => { encodings! {$(
        [$($generics)*] $type,
            |map, out| encode_all(map.iter(), out, |(key, value), out| {
                key.encode(out);
                value.encode(out);
            }),
            |bytes| decode_all(bytes, <(K, V)>::decode);
    )*} };
}

/// For a type that is made from its parts, which give it back exactly.
macro_rules! by_parts {
    ($([$($generics:tt)*] $type:ty, |$value:ident| $split:expr, |$parts:pat_param| $join:expr;)*) => {$(
        impl<$($generics)*> Encode for $type {
            #[inline]
            fn encode(&self, out: &mut Vec<u8>) {
                let $value = self;
                Encode::encode(&$split, out);
            }

            #[inline]
            fn decode(bytes: &mut &[u8]) -> Self {
                fn like<T, P: Encode>(_: impl Fn(&T) -> P, bytes: &mut &[u8]) -> P {
                    P::decode(bytes)
                }
                let $parts = like(|$value: &Self| $split, bytes);
                $join
            }
        }
    )*};
}

#[cfg(any(feature = "uuid", feature = "rust_decimal", feature = "chrono", feature = "jiff"))]
use by_parts;

encodings!(numbers: i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize, f32, f64);
encodings!(texts: Box<str>, Arc<str>, Cow<'_, str>);
encodings!(lists:
    [T: Encode] Vec<T>, [T: Encode] VecDeque<T>, [T: Encode] Box<[T]>, [T: Encode] Arc<[T]>,
    [T: Encode + Ord] BTreeSet<T>, [T: Encode + Hash + Eq, S: BuildHasher + Default] HashSet<T, S>
);
encodings!(maps:
    [K: Encode + Ord, V: Encode] BTreeMap<K, V>,
    [K: Encode + Hash + Eq, V: Encode, S: BuildHasher + Default] HashMap<K, V, S>
);
encodings! {
    [] String, |text, out| encode_bytes(text.as_bytes(), out), |bytes| decode_text(bytes).to_owned();
    [T: Encode] Option<T>,
        |value, out| {
            value.is_some().encode(out);
            value.iter().for_each(|value| value.encode(out));
        },
        |bytes| bool::decode(bytes).then(|| T::decode(bytes));
    [T: Encode, const N: usize] [T; N],
        |items, out| items.iter().for_each(|item| item.encode(out)), |bytes| std::array::from_fn(|_| T::decode(bytes));
    [T: Encode] Box<T>, |value, out| T::encode(value, out), |bytes| Self::new(T::decode(bytes));
    [T: Encode] Arc<T>, |value, out| T::encode(value, out), |bytes| Self::new(T::decode(bytes));
    [T: Encode] Reverse<T>, |value, out| value.0.encode(out), |bytes| Self(T::decode(bytes));
}

by_parts! {
    [] bool, |value| u8::from(*value), |byte| byte != 0;
    [] char, |value| u32::from(*value), |code| valid(Self::from_u32(code));
    [] Duration, |span| (span.as_secs(), span.subsec_nanos()), |(seconds, nanos)| valid(Self::from_secs(seconds).checked_add(Self::from_nanos(nanos.into())));
    [] Date, |date| date.0, |days| Self(days);
    [] Timestamp, |at| at.0, |micros| Self(micros);
    [] SignedDuration, |span| span.to_word(), |micros| Self::from_word(micros);
    [const S: u32] Decimal<S>, |number| number.units(), |units| Self::from_units(units);
    [const S: u32] Decimal128<S>, |number| number.units(), |units| Self::from_units(units);
    [] Weekday, |day| *day as u8, |number| {
        use Weekday::*;
        *valid([Monday, Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday].get(usize::from(number).wrapping_sub(1)))
    };
}

impl Encode for () {
    fn encode(&self, _: &mut Vec<u8>) {}

    fn decode(_: &mut &[u8]) {}
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: Encode, $($rest: Encode),*> Encode for ($first, $($rest,)*) {
            #[inline]
            #[allow(non_snake_case)]
            fn encode(&self, out: &mut Vec<u8>) {
                let ($first, $($rest,)*) = self;
                $first.encode(out);
                $($rest.encode(out);)*
            }

            #[inline]
            fn decode(bytes: &mut &[u8]) -> Self {
                ($first::decode(bytes), $($rest::decode(bytes),)*)
            }
        }
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L);

/// As a `Vec` of them is encoded.
pub(super) fn encode_slice<T, C: EncodeAs<T>>(items: &[T], out: &mut Vec<u8>) {
    encode_all(items.iter(), out, C::encode);
}
