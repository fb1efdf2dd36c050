//! A set of values that numbers them in the order of their arrival.

use std::borrow::Borrow;
use std::hash::Hash;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashTable;

use crate::base::error::Result;
use crate::memory::heap::Measure;
use crate::memory::{Charge, reserve_more, reserve_text, reserve_toward, room_toward};
use crate::run::context::Context;

/// It spares a few values the first steps of growth.
const FIRST_CAPACITY: usize = 14;

/// A list of values that are given and taken by reference.
pub trait ValueList: Default + Send + Sync {
    type Item: ?Sized + Hash + Eq;

    fn len(&self) -> usize;
    fn get(&self, index: usize) -> &Self::Item;
    fn push(&mut self, item: &Self::Item);

    /// What a copy of the item adds, besides its place in the list.
    fn bytes_of(item: &Self::Item) -> usize;

    /// The most bytes that it holds while this many more items are pushed.
    fn peak_bytes(&self, more: usize, their_bytes: usize) -> usize;

    /// Words that no other item has, of which the second is never zero.
    #[inline(always)]
    fn packed(_item: &Self::Item) -> Option<[u64; 2]> {
        None
    }

    /// These strings, if that is what the store holds.
    fn from_strings(_strings: &Arc<Strings>) -> Option<Arc<Self>> {
        None
    }
}

/// The most items that a buffer has room for, in its old and its new place, on its way to holding `needed`.
pub(crate) fn peak_capacity(capacity: usize, needed: usize) -> usize {
    if needed <= capacity { capacity } else { needed * 3 }
}

/// Strings in one buffer.
#[derive(Clone, Default)]
pub struct Strings {
    text: String,
    /// Empty, or one more than there are strings.
    bounds: Vec<usize>,
}

/// Consecutive texts. Each lies between two of the bounds, which need not start at zero.
#[derive(Clone, Copy)]
pub(crate) struct Joined<'a> {
    pub bytes: &'a [u8],
    pub bounds: &'a [usize],
}

impl Strings {
    /// There is at least one index.
    pub(crate) fn joined(&self, indexes: Range<usize>) -> Joined<'_> {
        Joined { bytes: self.text.as_bytes(), bounds: &self.bounds[indexes.start..=indexes.end] }
    }

    /// As `get`, without the test for the boundaries of characters.
    #[inline(always)]
    #[cfg(feature = "parquet")]
    pub(crate) fn bytes(&self, index: usize) -> &[u8] {
        &self.text.as_bytes()[self.bounds[index]..self.bounds[index + 1]]
    }

    /// Those of the texts and their bounds.
    pub(super) fn used_bytes(&self) -> usize {
        self.text.len() + size_of_val(&self.bounds[..])
    }

    #[inline(always)]
    pub(crate) fn length(&self, index: usize) -> usize {
        self.bounds[index + 1] - self.bounds[index]
    }

    /// Appends a string's bytes. A short one is copied with those behind it, since a fixed length needs no branch.
    #[cfg(feature = "parquet")]
    #[inline(always)]
    pub(crate) fn copy_to(&self, index: usize, out: &mut Vec<u8>) {
        let (rest, length) = (&self.text.as_bytes()[self.bounds[index]..], self.length(index));
        let end = out.len() + length;
        match rest.first_chunk::<64>() {
            Some(padded) if length <= padded.len() => out.extend_from_slice(padded),
            _ => out.extend_from_slice(&rest[..length]),
        }
        out.truncate(end);
    }

    /// Appends consecutive strings with one copy.
    pub(super) fn extend_from(&mut self, other: &Self, indexes: Range<usize>) {
        let bounds = &other.bounds[indexes.start..=indexes.end];
        self.extend_with(&other.text[bounds[0]..bounds[indexes.len()]], bounds);
    }

    #[cfg(feature = "arrow")]
    pub(super) fn extend_joined(&mut self, Joined { bytes, bounds }: Joined<'_>) {
        self.extend_with(str::from_utf8(&bytes[bounds[0]..bounds[bounds.len() - 1]]).expect("texts are UTF-8"), bounds);
    }

    /// The text starts at the first of the bounds.
    fn extend_with(&mut self, text: &str, bounds: &[usize]) {
        let (start, ends, own) = (bounds[0], &bounds[1..], self.text.len());
        if self.bounds.is_empty() {
            self.bounds.push(0);
        }
        reserve_text(&mut self.text, text.len()).push_str(text);
        reserve_more(&mut self.bounds, ends.len()).extend(ends.iter().map(|end| end - start + own));
    }

    /// See [`reserve_toward`]. The strings to come are taken to be as long as these.
    pub(super) fn expect(&mut self, like: &Self, total: usize) {
        let (bytes, share) =
            (self.text.len() + like.text.len(), total as f64 / (self.len() + like.len()).max(1) as f64);
        let more = room_toward(self.text.len(), self.text.capacity(), like.text.len(), (bytes as f64 * share) as usize);
        reserve_text(&mut self.text, more);
        reserve_toward(&mut self.bounds, like.len() + 1, total);
    }

    pub(super) fn shrink(&mut self) {
        self.text.shrink_to_fit();
        self.bounds.shrink_to_fit();
    }

    pub(super) fn clear(&mut self) {
        self.text.clear();
        self.bounds.truncate(1);
    }

    /// Brings these strings into the cache. In a loop this short their misses overlap, which in a kernel they do not.
    pub(crate) fn prefetch(&self, indexes: &[u32]) {
        for indexes in indexes.chunks(64) {
            let mut starts = [0; 64];
            starts
                .iter_mut()
                .zip(indexes)
                .for_each(|(start, &index)| *start = self.bounds.get(index as usize).copied().unwrap_or(0));
            std::hint::black_box(
                starts[..indexes.len()]
                    .iter()
                    .fold(0, |all, &start| all ^ self.text.as_bytes().get(start).copied().unwrap_or(0)),
            );
        }
    }

    /// Their memory counts for the rest of the run.
    pub(crate) fn collect<'a>(count: usize, text: impl Fn(usize) -> &'a str, context: &Context) -> Result<Self> {
        let (mut strings, mut charge) = (Self::default(), Charge::NONE);
        for index in 0..count {
            context.pace(index)?;
            charge.set(strings.peak_bytes(1, text(index).len()), context.meter())?;
            strings.push(text(index));
        }
        charge.keep();
        Ok(strings)
    }
}

impl ValueList for Strings {
    type Item = str;

    #[inline]
    fn len(&self) -> usize {
        self.bounds.len().saturating_sub(1)
    }

    #[inline(always)]
    fn get(&self, index: usize) -> &str {
        &self.text[self.bounds[index]..self.bounds[index + 1]]
    }

    #[inline]
    fn push(&mut self, item: &str) {
        if self.bounds.is_empty() {
            self.bounds.reserve(FIRST_CAPACITY);
            self.text.reserve(FIRST_CAPACITY * 16);
            self.bounds.push(0);
        }
        reserve_text(&mut self.text, item.len()).push_str(item);
        reserve_more(&mut self.bounds, 1).push(self.text.len());
    }

    fn bytes_of(item: &str) -> usize {
        item.len()
    }

    fn peak_bytes(&self, more: usize, their_bytes: usize) -> usize {
        peak_capacity(self.text.capacity(), self.text.len() + their_bytes)
            + peak_capacity(self.bounds.capacity(), self.bounds.len() + more) * size_of::<usize>()
    }

    #[inline(always)]
    fn packed(item: &str) -> Option<[u64; 2]> {
        // The ends overlap unless the text fills them.
        let (bytes, len) = (item.as_bytes(), item.len() as u64 + 1);
        if let (Some(&first), Some(&last)) = (bytes.first_chunk(), bytes.last_chunk()) {
            (bytes.len() < 16).then(|| [u64::from_le_bytes(first), u64::from_le_bytes(last) & !0xFF | len])
        } else if let (Some(&first), Some(&last)) = (bytes.first_chunk(), bytes.last_chunk()) {
            Some([u64::from(u32::from_le_bytes(first)) << 32 | u64::from(u32::from_le_bytes(last)), len])
        } else {
            Some([bytes.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)), len])
        }
    }

    fn from_strings(strings: &Arc<Strings>) -> Option<Arc<Self>> {
        Some(Arc::clone(strings))
    }
}

/// Clones of any other type.
pub struct OwnedValues<T: ToOwned + ?Sized, M> {
    items: Vec<T::Owned>,
    /// What they own.
    heap: usize,
    measure: PhantomData<M>,
}

impl<T: ToOwned + ?Sized, M> Default for OwnedValues<T, M> {
    fn default() -> Self {
        Self { items: Vec::new(), heap: 0, measure: PhantomData }
    }
}

impl<T: ToOwned<Owned: Send + Sync> + Hash + Eq + ?Sized, M: Measure<T>> ValueList for OwnedValues<T, M> {
    type Item = T;

    fn len(&self) -> usize {
        self.items.len()
    }

    #[inline]
    fn get(&self, index: usize) -> &T {
        self.items[index].borrow()
    }

    fn push(&mut self, item: &T) {
        self.heap += M::of((*self.items.push_mut(item.to_owned())).borrow());
    }

    fn bytes_of(item: &T) -> usize {
        M::of(item)
    }

    fn peak_bytes(&self, more: usize, their_bytes: usize) -> usize {
        peak_capacity(self.items.capacity(), self.items.len() + more) * size_of::<T::Owned>() + self.heap + their_bytes
    }
}

#[derive(Clone, Default)]
pub struct Distinct<S> {
    indexes: HashTable<u32>,
    hashes: Vec<u64>,
    store: S,
}

impl<S: ValueList> Distinct<S> {
    pub fn len(&self) -> usize {
        self.hashes.len()
    }

    pub fn store(&self) -> &S {
        &self.store
    }

    pub fn hashes(&self) -> &[u64] {
        &self.hashes
    }

    /// See [`ValueList::peak_bytes`].
    pub fn peak_bytes(&self, more: usize, their_bytes: usize) -> usize {
        let needed = self.len() + more;
        // An index, a control byte, and the share of a free slot.
        peak_capacity(self.indexes.capacity(), needed) * 6
            + peak_capacity(self.hashes.capacity(), needed) * size_of::<u64>()
            + self.store.peak_bytes(more, their_bytes)
    }

    #[inline]
    pub fn find(&self, hash: u64, item: &S::Item) -> Option<u32> {
        self.indexes.find(hash, |&index| self.store.get(index as usize) == item).copied()
    }

    /// The index of the item, which is added if it is new.
    #[inline]
    pub fn insert(&mut self, hash: u64, item: &S::Item) -> u32 {
        self.find(hash, item).unwrap_or_else(|| {
            self.store.push(item);
            number(&mut self.indexes, &mut self.hashes, hash)
        })
    }
}

fn number(indexes: &mut HashTable<u32>, hashes: &mut Vec<u64>, hash: u64) -> u32 {
    let index = hashes.len() as u32;
    if index == 0 {
        (*indexes, *hashes) = (HashTable::with_capacity(FIRST_CAPACITY), Vec::with_capacity(FIRST_CAPACITY));
    }
    hashes.push(hash);
    indexes.insert_unique(hash, index, |&index| hashes[index as usize]);
    index
}

#[cfg(test)]
mod tests {
    use super::{Strings, ValueList};

    #[test]
    fn no_two_texts_are_packed_alike() {
        let texts = (0..=16).flat_map(|len| {
            (0..1_u32 << len)
                .map(move |bits| String::from_iter((0..len).map(|bit| ['\0', 'a'][(bits >> bit & 1) as usize])))
        });
        let packed: Vec<_> = texts.filter_map(|text| Strings::packed(&text)).collect();
        assert_eq!(std::collections::BTreeSet::from_iter(&packed).len(), (1 << 16) - 1);
        assert!(packed.len() == (1 << 16) - 1 && packed.iter().all(|words| words[1] != 0));
    }
}
