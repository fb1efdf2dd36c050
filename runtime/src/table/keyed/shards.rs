//! A hash table in small shards, which clones share until one of them writes to a shard.
//!
//! It grows and shrinks by linear hashing, one shard at a time, so that no change rehashes the whole.

use std::sync::Arc;

use hashbrown::HashTable;

use crate::base::hash::mix;

/// The mean entries of a shard, above which one is split. Below a quarter of that, two are merged.
const SHARD_ENTRIES: usize = 1 << 11;

/// Entries may share a hash.
#[derive(Clone)]
pub(super) struct Shards<E> {
    shards: Vec<Arc<HashTable<(u32, E)>>>,
    len: usize,
}

impl<E> Default for Shards<E> {
    fn default() -> Self {
        Self { shards: vec![Arc::default()], len: 0 }
    }
}

#[inline(always)]
fn spread(hash: u32) -> u64 {
    mix(0, hash.into())
}

fn insert<E>(shard: &mut HashTable<(u32, E)>, entry: (u32, E)) {
    // The table would double if it is half full and the rest is the marks of removed entries.
    if shard.len() == shard.capacity() {
        let old = std::mem::replace(shard, HashTable::with_capacity(shard.len() + shard.len() / 8 + 1));
        old.into_iter().for_each(|entry| _ = shard.insert_unique(spread(entry.0), entry, |entry| spread(entry.0)));
    }
    shard.insert_unique(spread(entry.0), entry, |entry| spread(entry.0));
}

impl<E: Copy> Shards<E> {
    #[inline]
    fn shard_of(&self, hash: u32) -> usize {
        let (count, mask) = (self.shards.len(), self.shards.len().next_power_of_two() - 1);
        Some(hash as usize & mask).filter(|&shard| shard < count).unwrap_or(hash as usize & mask >> 1)
    }

    #[inline]
    pub fn all(&self, hash: u32) -> impl Iterator<Item = E> {
        let near = self.shards[self.shard_of(hash)].iter_hash(spread(hash));
        near.filter(move |entry| entry.0 == hash).map(|entry| entry.1)
    }

    /// The entry must be there.
    pub fn get_mut(&mut self, hash: u32, is_it: impl Fn(E) -> bool) -> &mut E {
        let shard = self.shard_mut(hash);
        &mut shard.find_mut(spread(hash), |entry| entry.0 == hash && is_it(entry.1)).expect("it was inserted").1
    }

    fn shard_mut(&mut self, hash: u32) -> &mut HashTable<(u32, E)> {
        let shard = self.shard_of(hash);
        Arc::make_mut(&mut self.shards[shard])
    }

    pub fn insert(&mut self, hash: u32, entry: E) {
        insert(self.shard_mut(hash), (hash, entry));
        self.len += 1;
        if self.len > self.shards.len() * SHARD_ENTRIES {
            let parent = parent(self.shards.len());
            let old = std::mem::take(&mut self.shards[parent]);
            self.shards.push(Arc::default());
            old.iter().for_each(|&entry| insert(self.shard_mut(entry.0), entry));
        }
    }

    pub fn remove(&mut self, hash: u32, is_it: impl Fn(E) -> bool) {
        let found = self.shard_mut(hash).find_entry(spread(hash), |entry| entry.0 == hash && is_it(entry.1));
        found.unwrap_or_else(|_| unreachable!("it was inserted")).remove();
        self.len -= 1;
        if self.len * 4 < (self.shards.len() - 1) * SHARD_ENTRIES {
            let (last, parent) = (self.shards.pop().expect("there are two"), parent(self.shards.len()));
            let merged = Arc::make_mut(&mut self.shards[parent]);
            last.iter().for_each(|&entry| insert(merged, entry));
            merged.shrink_to_fit(|entry| spread(entry.0));
        }
    }
}

/// The shard that this one is split from.
fn parent(shard: usize) -> usize {
    shard & !(1 << shard.ilog2())
}

#[cfg(test)]
mod tests {
    #[test]
    fn churn_leaves_the_tables_as_large_as_they_were() {
        let (mut shards, hash) = (super::Shards::default(), |id: u32| super::spread(id) as u32);
        let bytes = |shards: &super::Shards<u32>| shards.shards.iter().map(|it| it.allocation_size()).sum::<usize>();
        (0..10_000).for_each(|id| shards.insert(hash(id), id));
        let before = bytes(&shards);
        for id in 0..400_000 {
            shards.remove(hash(id), |entry| entry == id);
            shards.insert(hash(id + 10_000), id + 10_000);
        }
        assert!(bytes(&shards) <= before, "{before} became {}", bytes(&shards));
    }
}
