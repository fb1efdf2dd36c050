//! The typed side of an exchange's columns: what a kernel sees goes in, and a later kernel sees the same.

use std::marker::PhantomData;
use std::sync::Arc;

use super::columns::{Column, Layout, Rows, Shape};
#[cfg(feature = "serde")]
use super::encode::BySerde;
use super::encode::{Encode, EncodeAs, encode_slice};
use super::scan::ExchangeRows;
use crate::base::buffers::sized;
use crate::chunk::{Buffer, Chunk, Form};
use crate::encoding::codes::Codes;
use crate::table::column::AsList;
use crate::typing::missing::{Presence, Required};
use crate::typing::own::Rebuilt;
use crate::typing::probe::{Arm0, Arm1, Peeled};
use crate::value::word::Word;

/// How the values of a column are held.
pub trait Kind {
    const LAYOUT: Layout;
    type Item: ?Sized;
    type Cell<'a>;
    type Owned;

    /// Gives its word, or else appends it to the text or the bytes.
    fn put(item: &Self::Item, text: &mut String, bytes: &mut Vec<u8>) -> i64;

    fn get<'a>(cells: &'a Cells<'_>, position: usize) -> Self::Cell<'a>;

    fn own(cell: Self::Cell<'_>) -> Self::Owned;
}

pub struct AsWord<T>(PhantomData<fn() -> T>);
pub struct AsStr;
pub struct AsBytes<T, C>(PhantomData<fn() -> (T, C)>);
pub struct AsItems<T, C>(PhantomData<fn() -> (T, C)>);
/// The encoded values of a memo, of which an empty one has not been evaluated.
pub struct AsCells;
/// Stands in for a type that is not [`Spillable`](crate::rules::Spillable), so that one mistake is one error.
pub struct Unencoded<T>(PhantomData<fn() -> T>);

macro_rules! kinds {
    ($([$($generics:tt)*] $kind:ty: $layout:ident, $item:ty => $cell:ty => $owned:ty,
        |$value:pat_param, $text:pat_param, $bytes:pat_param| $put:expr,
        |$cells:pat_param, $position:pat_param| $get:expr, $own:expr;)*) => {$(
        impl<$($generics)*> Kind for $kind {
            const LAYOUT: Layout = Layout::$layout;
            type Item = $item;
            type Cell<'a> = $cell;
            type Owned = $owned;

            #[inline(always)]
            fn put($value: &$item, $text: &mut String, $bytes: &mut Vec<u8>) -> i64 {
                $put
            }

            #[inline(always)]
            fn get<'a>($cells: &'a Cells<'_>, $position: usize) -> Self::Cell<'a> {
                $get
            }

            #[inline(always)]
            fn own(cell: Self::Cell<'_>) -> $owned {
                $own(cell)
            }
        }
    )*};
}

kinds! {
    [T: Word] AsWord<T>: Words, T => T => T,
        |value, _, _| value.to_stored(), |cells, at| T::from_stored(cells.words[at]), std::convert::identity;
    [] AsStr: Text, str => &'a str => String,
        |value, text, _| { text.push_str(value); 0 }, |cells, at| cells.text(at), str::to_owned;
    [T, C: EncodeAs<T>] AsBytes<T, C>: Bytes, T => T => T,
        |value, _, bytes| { C::encode(value, bytes); 0 }, |cells, at| C::decode(&mut cells.bytes(at)), std::convert::identity;
    [T, C: EncodeAs<T>] AsItems<T, C>: Bytes, [T] => Vec<T> => Vec<T>,
        |items, _, bytes| { encode_slice::<T, C>(items, bytes); 0 },
        |cells, at| <AsList<C> as EncodeAs<Vec<T>>>::decode(&mut cells.bytes(at)), std::convert::identity;
    [] AsCells: Bytes, [u8] => &'a [u8] => Vec<u8>,
        |value, _, bytes| { bytes.extend_from_slice(value); 0 }, |cells, at| cells.bytes(at), <[u8]>::to_vec;
    [T] Unencoded<T>: Words, T => T => T,
        |_, _, _| 0, |_, _| unreachable!("no type is Spillable"), std::convert::identity;
}

/// One row's value, with its kind.
pub struct Item<'a, K: Kind, P>(pub(super) Option<&'a K::Item>, pub(super) PhantomData<P>);

macro_rules! carried {
    ($($arm:ident[$($generics:tt)*] $type:ty => $kind:ty;)*) => {$(
        impl<'a, P, $($generics)*> $arm<Peeled<'a, $type, P>> {
            #[inline(always)]
            pub fn carried(&self) -> Item<'a, $kind, P> {
                Item(self.get().value, PhantomData)
            }
        }
    )*};
}

carried! {
    Arm0[T: Word] T => AsWord<T>;
    Arm0[] str => AsStr;
    Arm1[T: Encode] T => AsBytes<T, ()>;
    Arm1[T: Encode] [T] => AsItems<T, ()>;
}

#[cfg(feature = "serde")]
use crate::typing::probe::Arm2;

#[cfg(feature = "serde")]
carried! {
    Arm2[T: serde::Serialize + serde::de::DeserializeOwned] T => AsBytes<T, BySerde>;
    Arm2[T: serde::Serialize + serde::de::DeserializeOwned] [T] => AsItems<T, BySerde>;
}

/// One column of an exchange. rustc infers its parameters from the kernel that writes it.
pub struct Carried<K, P> {
    pub(super) index: usize,
    kind: PhantomData<fn() -> (K, P)>,
}

impl Carried<AsCells, Required> {
    pub fn of_cells(index: usize) -> Self {
        Self::new(index)
    }
}

impl<K: Kind, P: Presence> Carried<K, P> {
    #[inline]
    pub fn new(index: usize) -> Self {
        Self { index, kind: PhantomData }
    }

    #[inline]
    pub fn shape(&self) -> Shape {
        Shape { layout: K::LAYOUT, is_optional: P::OPTIONAL, hides_heap: std::mem::needs_drop::<K::Item>() }
    }

    /// Each of these rows must then be put or skipped, in order.
    #[inline(always)]
    pub fn writer<'r>(&self, out: &'r mut Rows, rows: usize) -> Writer<'r, K, P> {
        let (words, present, text, bytes) = out.columns[self.index].grow(rows);
        Writer { words: &mut words[..rows], present, text, bytes, kind: PhantomData }
    }
}

impl Column {
    fn grow(&mut self, rows: usize) -> (&mut [i64], &mut [bool], &mut String, &mut Vec<u8>) {
        let (words, present) = (self.words.len(), self.present.len());
        self.words.resize(words + rows, 0);
        self.present.resize(present + if self.shape.is_optional { rows } else { 0 }, false);
        (&mut self.words[words..], &mut self.present[present..], &mut self.text, &mut self.bytes)
    }
}

pub struct Writer<'r, K, P> {
    words: &'r mut [i64],
    present: &'r mut [bool],
    text: &'r mut String,
    bytes: &'r mut Vec<u8>,
    kind: PhantomData<fn() -> (K, P)>,
}

impl<K: Kind, P: Presence> Writer<'_, K, P> {
    #[inline(always)]
    pub fn put(&mut self, position: usize, item: Item<'_, K, P>) {
        let word = item.0.map_or(0, |item| K::put(item, self.text, self.bytes));
        self.words[position] = match K::LAYOUT {
            Layout::Words => word,
            Layout::Text => self.text.len() as i64,
            Layout::Bytes => self.bytes.len() as i64,
        };
        if P::OPTIONAL {
            self.present[position] = item.0.is_some();
        }
    }

    /// For a row on the missing side of an outer join, whose value nothing reads.
    #[inline(always)]
    pub fn skip(&mut self, position: usize) {
        self.put(position, Item(None, PhantomData));
    }
}

impl<'a> ExchangeRows<'a> {
    /// If it is `OWNED`, its cells are as a result holds them.
    #[inline]
    pub fn field<const OWNED: bool, K, P>(&self, column: &Carried<K, P>) -> CarriedField<'_, OWNED, K, P> {
        CarriedField { rows: self, index: column.index, kind: PhantomData }
    }

    /// After an outer join, the ids of a missing side are of no row.
    fn cells<'c>(&self, index: usize, chunk: &'c Chunk, buffer: &'c mut Buffer) -> Cells<'c> {
        fn gather<T: Copy + Default>(all: &[T], ids: &[u32], form: Form, out: &mut [T]) {
            match form {
                Form::Consecutive(first) if let Some(run) = all.get(first..first + ids.len()) => {
                    out.copy_from_slice(run)
                }
                _ => out
                    .iter_mut()
                    .zip(ids)
                    .for_each(|(out, &id)| *out = all.get(id as usize).copied().unwrap_or_default()),
            }
        }
        let (rows, ids, form) = (self.batch(chunk.worker), chunk.ids(self.slot), chunk.form(self.slot));
        let (words, present) = (sized(&mut buffer.words, ids.len()), sized(&mut buffer.present, ids.len()));
        let column = &rows.columns[index];
        if column.shape.layout == Layout::Words {
            gather(&column.words, ids, form, words);
        }
        if column.shape.is_optional {
            gather(&column.present, ids, form, present);
        }
        Cells { rows, index, ids, words, present }
    }
}

pub struct CarriedField<'a, const OWNED: bool, K, P> {
    rows: &'a ExchangeRows<'a>,
    index: usize,
    kind: PhantomData<fn() -> (K, P)>,
}

impl<'a, const OWNED: bool, K, P> CarriedField<'a, OWNED, K, P> {
    #[inline(always)]
    pub fn codes(&self, _of_integers: bool) -> Option<Codes<'a>> {
        None
    }

    #[inline(always)]
    pub fn read<'c>(&self, chunk: &'c Chunk, buffer: &'c mut Buffer) -> CarriedReader<'c, OWNED, K, P> {
        let Cells { rows, index, ids, words, present } = self.rows.cells(self.index, chunk, buffer);
        // With the lengths in view, the kernel's loop has no bounds checks.
        let (words, present) = (&words[..chunk.len()], &present[..chunk.len()]);
        CarriedReader(Cells { rows, index, ids, words, present }, PhantomData)
    }
}

/// One column of a chunk.
pub struct Cells<'c> {
    rows: Arc<Rows>,
    index: usize,
    ids: &'c [u32],
    words: &'c [i64],
    present: &'c [bool],
}

impl Cells<'_> {
    #[inline(always)]
    fn text(&self, position: usize) -> &str {
        let column = &self.rows.columns[self.index];
        &column.text[column.span(self.ids[position])]
    }

    #[inline(always)]
    fn bytes(&self, position: usize) -> &[u8] {
        let column = &self.rows.columns[self.index];
        &column.bytes[column.span(self.ids[position])]
    }

    #[inline(always)]
    fn get<K: Kind, P: Presence>(&self, position: usize) -> Option<K::Cell<'_>> {
        if P::OPTIONAL && !self.present[position] { None } else { Some(K::get(self, position)) }
    }
}

pub struct CarriedReader<'c, const OWNED: bool, K, P>(Cells<'c>, PhantomData<fn() -> (K, P)>);

impl<K: Kind, P: Presence> CarriedReader<'_, false, K, P> {
    #[inline(always)]
    pub fn get(&self, position: usize) -> Rebuilt<P::Of<K::Cell<'_>>> {
        Rebuilt(P::from_option(self.0.get::<K, P>(position)))
    }
}

impl<K: Kind, P: Presence> CarriedReader<'_, true, K, P> {
    #[inline(always)]
    pub fn get(&self, position: usize) -> Rebuilt<P::Of<K::Owned>> {
        Rebuilt(P::from_option(self.0.get::<K, P>(position).map(K::own)))
    }
}
