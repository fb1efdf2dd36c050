//! The keys that one worker has gathered for a sort.

use super::key::KeyView;
use crate::memory::Held;

/// A key with its row's place in the input, which breaks ties and so makes the sort stable.
pub(super) struct Entry<K> {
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
    pub(super) entries: Held<Entry<K>>,
    /// The index of an entry that a later row must beat to be among the top N.
    pub(super) threshold: usize,
    pub(super) next_place: u64,
    /// The positions in the chunk of the rows that were taken.
    pub(super) taken: Vec<u32>,
}

impl<K> Entries<K> {
    pub(crate) fn new() -> Self {
        Self { entries: Held::new(), threshold: usize::MAX, next_place: 0, taken: Vec::new() }
    }

    /// For an operator that wants the key of every row.
    pub(crate) fn drain(&mut self) -> impl Iterator<Item = K> {
        self.taken.clear();
        self.entries.drain(..).map(|entry| entry.key)
    }

    #[inline(always)]
    pub fn offer<V: KeyView<Key = K>>(&mut self, position: usize, key: V) {
        if self.entries.get(self.threshold).is_none_or(|last| key.compare(&last.key).is_lt()) {
            Vec::push(&mut self.entries, Entry { key: key.to_key(), place: self.next_place });
            self.next_place += 1;
            self.taken.push(position as u32);
        }
    }
}
