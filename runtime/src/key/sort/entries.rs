//! The keys that one worker has gathered for a sort.

use super::{KeyView, Shape, SortKey};
use crate::base::error::Result;
use crate::chunk::{Chunk, Kernel, Scratch};
use crate::run::context::Context;
use crate::vector::charged::ChargedVec;

/// A key with its row's place in the input, which breaks ties and so makes the sort stable.
pub(crate) struct Entry<K> {
    pub key: K,
    /// The morsel's number, and then the row's among those that the worker keeps.
    pub place: u64,
}

impl<K: Ord> Entry<K> {
    #[inline(always)]
    pub fn compare(&self, other: &Self) -> std::cmp::Ordering {
        self.key.cmp(&other.key).then(self.place.cmp(&other.place))
    }

    pub fn row(&self) -> u32 {
        self.place as u32
    }
}

pub struct Entries<K> {
    pub(crate) entries: ChargedVec<Entry<K>>,
    /// The last of the top N, which a later row must beat. It is not among the entries.
    pub(crate) threshold: Option<Entry<K>>,
    pub(crate) next_place: u64,
    /// The positions in the chunk of the rows that were taken.
    pub(crate) taken: Vec<u32>,
    /// If it is there, it gets all keys in place of the entries.
    pub(crate) flat: Option<Flat>,
}

/// The keys of a chunk, in their [`Shape`].
#[derive(Default)]
pub(crate) struct Flat {
    pub rows: usize,
    /// Column after column. Of bytes, where each key ends.
    pub words: Vec<i64>,
    pub bytes: Vec<u8>,
}

impl<K> Entries<K> {
    pub(crate) fn new() -> Self {
        Self { entries: ChargedVec::new(), threshold: None, next_place: 0, taken: Vec::new(), flat: None }
    }

    /// For an operator that wants the key of every row.
    pub(crate) fn of_each(
        &mut self,
        kernel: Kernel<'_, Self>,
        chunk: &Chunk,
        scratch: &mut Scratch,
        context: &Context,
    ) -> Result<impl Iterator<Item = K> + use<'_, K>> {
        self.taken.clear();
        self.entries.reserve(chunk.len(), context)?;
        kernel(chunk, scratch, self)?;
        Ok(self.entries.drain().map(|entry| entry.key))
    }

    #[inline(always)]
    pub fn offer<V: KeyView<Key = K>>(&mut self, position: usize, key: V)
    where
        K: SortKey,
    {
        if let Some(last) = &self.threshold
            && key.compare(&last.key).then_with(|| self.next_place.cmp(&last.place)).is_ge()
        {
            return;
        }
        if const { matches!(K::SHAPE, Shape::Words(_)) }
            && let Some(flat) = &mut self.flat
        {
            return key.write_words(&mut flat.words, position, flat.rows);
        }
        if const { matches!(K::SHAPE, Shape::Bytes) }
            && let Some(flat) = &mut self.flat
        {
            key.write_bytes(&mut flat.bytes);
            flat.words[position] = flat.bytes.len() as i64;
            return;
        }
        self.entries.push_reserved(Entry { key: key.to_key(), place: self.next_place });
        self.next_place += 1;
        self.taken.push(position as u32);
    }
}
