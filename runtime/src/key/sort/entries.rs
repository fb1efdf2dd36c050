//! The keys that one worker has gathered for a sort.

use super::KeyView;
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
    /// The index of an entry that a later row must beat to be among the top N.
    pub(crate) threshold: usize,
    pub(crate) next_place: u64,
    /// The positions in the chunk of the rows that were taken.
    pub(crate) taken: Vec<u32>,
}

impl<K> Entries<K> {
    pub(crate) fn new() -> Self {
        Self { entries: ChargedVec::new(), threshold: usize::MAX, next_place: 0, taken: Vec::new() }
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
    pub fn offer<V: KeyView<Key = K>>(&mut self, position: usize, key: V) {
        if self.entries.get(self.threshold).is_none_or(|last| key.compare(&last.key).is_lt()) {
            self.entries.push_reserved(Entry { key: key.to_key(), place: self.next_place });
            self.next_place += 1;
            self.taken.push(position as u32);
        }
    }
}
