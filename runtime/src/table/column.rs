//! Typed columns over the untyped encodings, and the choice of one for each field of a record.

use std::marker::PhantomData;
use std::sync::Arc;

use super::filling::Filling;
use super::keyed::column::{BlockColumn, TextBlocks, WordBlocks};
use super::stored::Stored;
use crate::chunk::{Buffer, Chunk, Slot};
use crate::encoding::blocks::Blocks;
use crate::encoding::codes::{Codes, MAX_INTEGER_CODES, TableCodes};
use crate::encoding::distinct::{Strings, ValueList};
use crate::encoding::integers::Integers;
use crate::encoding::text::Texts;
use crate::key::export::{Export, Exported};
use crate::memory::Tally;
use crate::typing::missing::{Optional, Presence, Required};
use crate::value::date::Date;
use crate::value::decimal::Decimal;
use crate::value::timestamp::Timestamp;
use crate::value::word::Word;

/// One field of all the rows of a table.
pub trait Column: Default + Clone + Send + Sync {
    /// Whether it has one of the untyped encodings.
    const IS_ENCODED: bool = true;
    /// The type of the field.
    type Value;
    /// Has a method `get(position)` that gives the cell of a row in a chunk.
    type Reader<'a>
    where
        Self: 'a;

    /// What holds such values in a table that changes.
    type Blocks: BlockColumn<Value = Self::Value>;
    /// A cell that borrows from the table alone.
    type Cell<'a>
    where
        Self: 'a;

    /// The cell of a row.
    fn cell(&self, row: usize) -> Self::Cell<'_>;

    /// Appends a value.
    fn push(&mut self, value: Self::Value);

    /// Hands a value to the filling that has taken this column's place, or appends it if there is no encoding.
    #[inline]
    fn stage(&mut self, value: Self::Value, _filling: &mut Filling) {
        self.push(value);
    }

    /// If it has an encoding, swaps its contents with these. `None` stands for no rows.
    fn swap_encoded(&mut self, _stored: &mut Option<Stored>) {}

    /// Appends the other column, unless it has an encoding.
    fn append_plain(&mut self, _other: Self) {}

    /// Rebuilds one value.
    fn value(&self, row: usize) -> Self::Value;

    /// Prepares the chunk's cells. The encoding is matched here, so that `get` need not.
    fn read<'a>(&'a self, chunk: &'a Chunk, slot: Slot, buffer: &'a mut Buffer) -> Self::Reader<'a>;

    /// The column's codes, if it has few enough. An integer's count only if `of_integers`.
    fn codes(&self, _slot: Slot, _of_integers: bool) -> Option<Codes<'_>> {
        None
    }

    /// The column, if the bounds of its zones are in the order of its values.
    #[inline(always)]
    fn zones(&self) -> Option<&Integers> {
        None
    }

    /// How to gather a column of a result from this one.
    fn export(&self, _slot: Slot) -> Option<Export<'_>> {
        None
    }

    /// The column that was gathered, if [`Self::IS_ENCODED`].
    fn from_stored(_stored: Stored) -> Self {
        unreachable!("a plain column is not gathered")
    }
}

/// A column of integer-like values. Tables share it until one of them grows.
#[derive(Clone)]
pub struct WordColumn<T, P>(pub(super) Arc<Integers>, PhantomData<(T, P)>);

impl<T, P> Default for WordColumn<T, P> {
    fn default() -> Self {
        Self(Arc::default(), PhantomData)
    }
}

impl<T: Word, P: Presence> Column for WordColumn<T, P> {
    type Value = P::Of<T>;
    type Reader<'a>
        = WordReader<'a, T, P>
    where
        Self: 'a;

    type Blocks = WordBlocks<T, P>;
    type Cell<'a>
        = P::Of<T>
    where
        Self: 'a;

    fn cell(&self, row: usize) -> P::Of<T> {
        self.value(row)
    }

    #[inline]
    fn push(&mut self, value: P::Of<T>) {
        Arc::make_mut(&mut self.0).push(P::to_option(value).map(T::to_stored));
    }

    #[inline]
    fn stage(&mut self, value: P::Of<T>, filling: &mut Filling) {
        filling.staged.push_word(P::to_option(value).map(T::to_stored));
    }

    fn swap_encoded(&mut self, stored: &mut Option<Stored>) {
        let other = stored.take().map_or_else(Self::default, Self::from_stored);
        *stored = Some(Stored::Integers(std::mem::replace(self, other).0));
    }

    fn value(&self, row: usize) -> P::Of<T> {
        P::from_option(self.0.get(row).map(T::from_stored))
    }

    #[inline(always)]
    fn read<'a>(&'a self, chunk: &'a Chunk, slot: Slot, buffer: &'a mut Buffer) -> WordReader<'a, T, P> {
        let decoded = self.0.read(chunk, slot, P::OPTIONAL, buffer);
        WordReader { words: &decoded.words[..chunk.len()], present: decoded.present, marker: PhantomData }
    }

    fn codes(&self, slot: Slot, of_integers: bool) -> Option<Codes<'_>> {
        let codes = TableCodes { column: &self.0, slot };
        if of_integers {
            (self.0.span() <= MAX_INTEGER_CODES).then_some(Codes::Table(codes))
        } else {
            self.zones().map(|_| Codes::Keys(codes))
        }
    }

    fn zones(&self) -> Option<&Integers> {
        (T::STORES_WORD && !(T::WRAPS && self.0.min < 0)).then_some(&*self.0)
    }

    fn export(&self, slot: Slot) -> Option<Export<'_>> {
        Some(Export::new(slot, Exported::Integers(&self.0)))
    }

    fn from_stored(stored: Stored) -> Self {
        let Stored::Integers(integers) = stored else { unreachable!("the field is a word") };
        Self(integers, PhantomData)
    }
}

/// The cells of a [`WordColumn`] in one chunk.
pub struct WordReader<'a, T, P> {
    pub(crate) words: &'a [i64],
    pub(crate) present: &'a [bool],
    pub(crate) marker: PhantomData<(T, P)>,
}

impl<T: Word, P: Presence> WordReader<'_, T, P> {
    /// The cell at a position of the chunk.
    #[inline(always)]
    pub fn get(&self, position: usize) -> P::Of<T> {
        P::from_option(if !P::OPTIONAL || self.present[position] {
            Some(T::from_stored(self.words[position]))
        } else {
            None
        })
    }
}

/// A column of strings.
#[derive(Clone, Default)]
pub struct TextColumn<P>(Texts, PhantomData<P>);

impl<P: Presence> Column for TextColumn<P> {
    type Value = P::Of<String>;
    type Reader<'a> = TextReader<'a, P>;
    type Blocks = TextBlocks<P>;
    type Cell<'a> = P::Of<&'a str>;

    fn cell(&self, row: usize) -> P::Of<&str> {
        P::from_option(self.0.get(row))
    }

    fn push(&mut self, value: P::Of<String>) {
        self.0.push(P::to_option(value).as_deref());
    }

    #[inline]
    fn stage(&mut self, value: P::Of<String>, filling: &mut Filling) {
        filling.staged.push_text(P::to_option(value).as_deref());
    }

    fn swap_encoded(&mut self, stored: &mut Option<Stored>) {
        let other = stored.take().map_or_else(Self::default, Self::from_stored);
        *stored = Some(Stored::Texts(std::mem::replace(self, other).0));
    }

    fn value(&self, row: usize) -> P::Of<String> {
        P::from_option(self.0.get(row).map(|text| Tally::Rows.own(text)))
    }

    #[inline(always)]
    fn read<'a>(&'a self, chunk: &'a Chunk, slot: Slot, buffer: &'a mut Buffer) -> TextReader<'a, P> {
        let located = self.0.read(chunk, slot, P::OPTIONAL, buffer);
        TextReader { values: located.values, indexes: located.indexes, present: located.present, marker: PhantomData }
    }

    fn codes(&self, slot: Slot, _: bool) -> Option<Codes<'_>> {
        self.0.codes(slot)
    }

    fn export(&self, slot: Slot) -> Option<Export<'_>> {
        Some(Export::new(slot, Exported::Texts(&self.0)))
    }

    fn from_stored(stored: Stored) -> Self {
        let Stored::Texts(texts) = stored else { unreachable!("the field is text") };
        Self(texts, PhantomData)
    }
}

/// The cells of a [`TextColumn`] in one chunk.
pub struct TextReader<'a, P> {
    values: &'a Strings,
    indexes: &'a [i64],
    present: &'a [bool],
    marker: PhantomData<P>,
}

impl<'a, P: Presence> TextReader<'a, P> {
    /// The cell at a position of the chunk.
    #[inline(always)]
    pub fn get(&self, position: usize) -> P::Of<&'a str> {
        let present = !P::OPTIONAL || self.present[position];
        P::from_option(if present { Some(self.values.get(self.indexes[position] as usize)) } else { None })
    }
}

/// A column of any other type. `Codec` says how files hold it.
pub struct PlainColumn<T, Codec = ()>(Vec<T>, PhantomData<fn() -> Codec>);

/// The codec of a field without an attribute, in the bounds of a derive. rustc takes a bound that names a lifetime as
/// given, where it would try to prove another, and overflow on a struct that holds itself.
pub struct AsItself<'any>(std::marker::PhantomData<&'any ()>);

/// That of `#[record(text)]`.
pub struct AsText;

/// That of `#[record(serde)]`.
pub struct AsJson<const IS_WRITABLE: bool>;

/// That of an `Option` of what another one is for.
pub struct AsOption<Codec>(Codec);

/// That of a `Vec` of it.
pub struct AsList<Codec>(Codec);

impl<T: Clone, Codec> Clone for PlainColumn<T, Codec> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

/// What a [`PlainColumn`] can hold.
pub trait Plain: Clone + Send + Sync {}

impl<T: Clone + Send + Sync> Plain for T {}

impl<T, Codec> PlainColumn<T, Codec> {
    /// A column of no rows.
    pub const EMPTY: Self = Self(Vec::new(), PhantomData);
}

impl<T, Codec> Default for PlainColumn<T, Codec> {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl<T: Clone + Send + Sync, Codec: 'static> Column for PlainColumn<T, Codec> {
    const IS_ENCODED: bool = false;
    type Value = T;
    type Reader<'a>
        = PlainReader<'a, T>
    where
        T: 'a;
    type Blocks = Blocks<T>;
    type Cell<'a>
        = &'a T
    where
        T: 'a;

    fn cell(&self, row: usize) -> &T {
        &self.0[row]
    }

    fn push(&mut self, value: T) {
        self.0.push(value);
    }

    fn append_plain(&mut self, mut other: Self) {
        if self.0.is_empty() { *self = other } else { self.0.append(&mut other.0) }
    }

    fn value(&self, row: usize) -> T {
        self.0[row].clone()
    }

    #[inline(always)]
    fn read<'a>(&'a self, chunk: &'a Chunk, slot: Slot, _: &'a mut Buffer) -> PlainReader<'a, T> {
        PlainReader { values: &self.0, ids: chunk.ids(slot) }
    }
}

/// The cells of a [`PlainColumn`] in one chunk.
pub struct PlainReader<'a, T> {
    values: &'a [T],
    ids: &'a [u32],
}

impl<'a, T> PlainReader<'a, T> {
    /// The cell at a position of the chunk.
    #[inline(always)]
    pub fn get(&self, position: usize) -> &'a T {
        &self.values[self.ids[position] as usize]
    }
}

/// A field type with an encoding of its own.
pub trait Encoded {
    /// Its column.
    type Column;
}

macro_rules! encoded {
    ($([$($generics:tt)*] $field:ty => $column:ident $(<$value:ty>)?;)*) => {$(
        impl<$($generics)*> Encoded for $field {
            type Column = $column<$($value,)? Required>;
        }

        impl<$($generics)*> Encoded for Option<$field> {
            type Column = $column<$($value,)? Optional>;
        }
    )*};
    ($($word:ty),*) => { encoded!($([] $word => WordColumn<$word>;)*); };
}

encoded!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f64, bool, Date, Timestamp);
encoded! {
    [const S: u32] Decimal<S> => WordColumn<Decimal<S>>;
    [] String => TextColumn;
}

/// `Choice::<T>::IS_ENCODED` is the inherent constant if `T` is `Encoded`, and that of
/// [`NotEncoded`] otherwise. So the derive goes by a field's type and not by how it is spelt.
pub struct Choice<T>(PhantomData<T>);

impl<T: Encoded> Choice<T> {
    /// See [`Choice`].
    pub const IS_ENCODED: bool = true;
}

/// See [`Choice`].
pub trait NotEncoded {
    /// See [`Choice`].
    const IS_ENCODED: bool = false;
    /// Likewise, unless `T` is `Serialize`.
    const IS_SERIALIZE: bool = false;
}

impl<T> NotEncoded for Choice<T> {}

/// The column for a field, given [`Choice::IS_ENCODED`].
pub trait Choose<const IS_ENCODED: bool> {
    /// The column.
    type Column;
}

impl<T: Encoded> Choose<true> for Choice<T> {
    type Column = T::Column;
}

impl<T> Choose<false> for Choice<T> {
    type Column = PlainColumn<T>;
}
