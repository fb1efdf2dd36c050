//! The typed columns of a keyed table.

use std::marker::PhantomData;
use std::sync::Arc;

use crate::chunk::{Buffer, Chunk, Slot};
use crate::encoding::block_texts::BlockTexts;
use crate::encoding::blocks::Blocks;
use crate::encoding::codes::Codes;
use crate::encoding::distinct::Strings;
use crate::encoding::integers::Integers;
use crate::key::export::{Export, Exported};
use crate::memory::Tally;
use crate::table::column::{Column, WordColumn, WordReader};
use crate::typing::missing::Presence;
use crate::value::word::Word;

/// As a [`Column`], whose rows can also be replaced and removed.
pub trait BlockColumn: Default + Clone + Send + Sync {
    type Value;
    /// What an index on it is searched by.
    type Key;
    type Reader<'a>
    where
        Self: 'a;
    type Cell<'a>
    where
        Self: 'a;

    fn push(&mut self, value: Self::Value);

    fn set(&mut self, row: usize, value: Self::Value);

    fn pop(&mut self);

    fn value(&self, row: usize) -> Self::Value;

    fn cell(&self, row: usize) -> Self::Cell<'_>;

    fn holds(&self, row: usize, value: &Self::Value) -> bool
    where
        Self::Value: PartialEq;

    fn read<'a>(&'a self, chunk: &'a Chunk, slot: Slot, buffer: &'a mut Buffer) -> Self::Reader<'a>;

    fn codes(&self, _slot: Slot, _of_integers: bool) -> Option<Codes<'_>> {
        None
    }

    #[inline(always)]
    fn zones(&self) -> Option<&Integers> {
        None
    }

    /// Only for the key of a grouping.
    fn key_export(&self, _slot: Slot) -> Option<Export<'_>> {
        None
    }
}

#[derive(Clone)]
pub struct WordBlocks<T, P>(WordColumn<T, P>);

impl<T, P> Default for WordBlocks<T, P> {
    fn default() -> Self {
        Self(WordColumn::default())
    }
}

impl<T: Word, P: Presence> BlockColumn for WordBlocks<T, P> {
    type Value = P::Of<T>;
    type Key = T;
    type Reader<'a>
        = WordReader<'a, T, P>
    where
        Self: 'a;
    type Cell<'a>
        = P::Of<T>
    where
        Self: 'a;

    fn push(&mut self, value: P::Of<T>) {
        Arc::make_mut(&mut self.0.0).push_to_blocks(P::to_option(value).map(T::to_stored));
    }

    fn set(&mut self, row: usize, value: P::Of<T>) {
        let word = P::to_option(value).map(T::to_stored);
        if self.0.0.get(row) != word {
            Arc::make_mut(&mut self.0.0).set_in_blocks(row, word);
        }
    }

    fn pop(&mut self) {
        Arc::make_mut(&mut self.0.0).pop_from_blocks();
    }

    #[inline]
    fn value(&self, row: usize) -> P::Of<T> {
        self.0.value(row)
    }

    fn cell(&self, row: usize) -> P::Of<T> {
        self.value(row)
    }

    fn holds(&self, row: usize, value: &P::Of<T>) -> bool {
        self.0.0.get(row) == P::as_option(value).map(|value| value.to_stored())
    }

    #[inline(always)]
    fn read<'a>(&'a self, chunk: &'a Chunk, slot: Slot, buffer: &'a mut Buffer) -> WordReader<'a, T, P> {
        self.0.read(chunk, slot, buffer)
    }

    fn codes(&self, slot: Slot, of_integers: bool) -> Option<Codes<'_>> {
        self.0.codes(slot, of_integers)
    }

    fn zones(&self) -> Option<&Integers> {
        self.0.zones()
    }

    fn key_export(&self, slot: Slot) -> Option<Export<'_>> {
        self.0.export(slot)
    }
}

#[derive(Clone, Default)]
pub struct TextBlocks<P>(BlockTexts, PhantomData<P>);

impl<P: Presence> BlockColumn for TextBlocks<P> {
    type Value = P::Of<String>;
    type Key = String;
    type Reader<'a> = TextBlockReader<'a, P>;
    type Cell<'a> = P::Of<&'a str>;

    fn push(&mut self, value: P::Of<String>) {
        self.0.push(P::to_option(value).as_deref());
    }

    fn set(&mut self, row: usize, value: P::Of<String>) {
        self.0.set(row, P::to_option(value).as_deref());
    }

    fn pop(&mut self) {
        self.0.pop();
    }

    fn value(&self, row: usize) -> P::Of<String> {
        P::from_option(self.0.get(row).map(|text| Tally::Rows.own(text)))
    }

    fn cell(&self, row: usize) -> P::Of<&str> {
        P::from_option(self.0.get(row))
    }

    fn holds(&self, row: usize, value: &P::Of<String>) -> bool {
        self.0.get(row) == P::as_option(value).map(String::as_str)
    }

    #[inline(always)]
    fn read<'a>(&'a self, chunk: &'a Chunk, slot: Slot, buffer: &'a mut Buffer) -> TextBlockReader<'a, P> {
        let (texts, (dictionary, codes)) = (&self.0, self.0.parts());
        let (decoded, ids) = (codes.read(chunk, slot, P::OPTIONAL, buffer), chunk.ids(slot));
        TextBlockReader { texts, dictionary, codes: decoded.words, present: decoded.present, ids, marker: PhantomData }
    }

    fn codes(&self, slot: Slot, _: bool) -> Option<Codes<'_>> {
        self.0.as_dictionary()?.codes(slot)
    }

    fn key_export(&self, slot: Slot) -> Option<Export<'_>> {
        self.0.as_dictionary().map(|texts| Export::new(slot, Exported::Texts(texts)))
    }
}

pub struct TextBlockReader<'a, P> {
    texts: &'a BlockTexts,
    dictionary: &'a Strings,
    codes: &'a [i64],
    present: &'a [bool],
    ids: &'a [u32],
    marker: PhantomData<P>,
}

impl<'a, P: Presence> TextBlockReader<'a, P> {
    #[inline(always)]
    pub fn get(&self, position: usize) -> P::Of<&'a str> {
        let text = || self.texts.text(self.dictionary, self.codes[position], || self.ids[position] as usize);
        P::from_option((!P::OPTIONAL || self.present[position]).then(text))
    }
}

impl<T: Clone + Send + Sync> BlockColumn for Blocks<T> {
    type Value = T;
    type Key = T;
    type Reader<'a>
        = BlockReader<'a, T>
    where
        T: 'a;
    type Cell<'a>
        = &'a T
    where
        T: 'a;

    fn push(&mut self, value: T) {
        Blocks::push(self, value);
    }

    fn set(&mut self, row: usize, value: T) {
        *self.get_mut(row) = value;
    }

    fn pop(&mut self) {
        Blocks::pop(self);
    }

    fn value(&self, row: usize) -> T {
        self.get(row).clone()
    }

    fn cell(&self, row: usize) -> &T {
        self.get(row)
    }

    fn holds(&self, row: usize, value: &T) -> bool
    where
        T: PartialEq,
    {
        self.get(row) == value
    }

    #[inline(always)]
    fn read<'a>(&'a self, chunk: &'a Chunk, slot: Slot, _: &'a mut Buffer) -> BlockReader<'a, T> {
        BlockReader { values: self, ids: chunk.ids(slot) }
    }
}

pub struct BlockReader<'a, T> {
    values: &'a Blocks<T>,
    ids: &'a [u32],
}

impl<'a, T: Clone> BlockReader<'a, T> {
    #[inline(always)]
    pub fn get(&self, position: usize) -> &'a T {
        self.values.get(self.ids[position] as usize)
    }
}
