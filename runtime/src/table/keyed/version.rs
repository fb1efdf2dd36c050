//! What a keyed table holds at one time. Its rows are dense: the last takes the place of one that is removed.

use std::sync::Arc;

use super::Keyed;
use super::index::{FieldHasher, RowLists, combined};
use super::shards::Shards;
use crate::chunk::MAX_ROWS;
use crate::encoding::integers::ZONE_ROWS;

pub(crate) struct Version<T: Keyed> {
    pub columns: T::Blocks,
    pub indexes: Indexes,
    /// One for each block of rows, which is replaced when a row in it changes while another version has it.
    pub(super) stamps: Vec<Arc<()>>,
}

/// The fields that are part of the key or have an index are numbered among themselves.
#[derive(Clone)]
pub(crate) struct Indexes {
    pub len: usize,
    pub hasher: FieldHasher,
    by_key: Shards<u32>,
    /// Each with its field.
    others: Vec<(usize, RowLists)>,
}

impl<T: Keyed> Clone for Version<T> {
    fn clone(&self) -> Self {
        Self { columns: self.columns.clone(), indexes: self.indexes.clone(), stamps: self.stamps.clone() }
    }
}

impl<T: Keyed> Version<T> {
    pub(super) fn new() -> Self {
        let others = T::INDEXED.iter().map(|&field| (field, RowLists::default())).collect();
        let indexes = Indexes { len: 0, hasher: FieldHasher::default(), by_key: Shards::default(), others };
        Self { columns: T::no_blocks(), indexes, stamps: Vec::new() }
    }

    fn key_hash(&self, row: &T) -> u32 {
        T::KEY.iter().fold(0, |hash, &field| combined(hash, row.hash_field(field, &self.indexes.hasher))) as u32
    }

    pub(super) fn find(&self, key: &T::Key) -> Option<usize> {
        let rows = self.indexes.by_key.all(T::hash_key(key, &self.indexes.hasher) as u32);
        rows.map(|row| row as usize).find(|&row| T::has_key(&self.columns, row, key))
    }

    /// The row that has the same key.
    pub(super) fn find_like(&self, row: &T) -> Option<usize> {
        self.find_hashed(row, self.key_hash(row))
    }

    fn find_hashed(&self, row: &T, hash: u32) -> Option<usize> {
        self.indexes.by_key.all(hash).map(|id| id as usize).find(|&id| row.has_key_of(&self.columns, id))
    }

    pub fn row(&self, id: usize) -> T {
        T::from_blocks(&self.columns, id)
    }

    fn touch(&mut self, id: usize) {
        Arc::make_mut(&mut self.stamps[id / ZONE_ROWS]);
    }

    pub(super) fn upsert(&mut self, row: T) -> Option<T> {
        let hash = self.key_hash(&row);
        let Some(id) = self.find_hashed(&row, hash) else {
            self.push(row, hash);
            return None;
        };
        let old = self.row(id);
        self.replace(id, &old, row);
        Some(old)
    }

    fn push(&mut self, row: T, hash: u32) {
        let Indexes { len, hasher, by_key, others } = &mut self.indexes;
        let id = *len;
        assert!(id < MAX_ROWS, "a table holds at most {MAX_ROWS} rows");
        for (field, lists) in others {
            lists.push();
            lists.link(id as u32, row.hash_field(*field, hasher));
        }
        by_key.insert(hash, id as u32);
        row.push_to_blocks(&mut self.columns);
        *len += 1;
        self.stamps.resize_with(len.div_ceil(ZONE_ROWS), Arc::default);
        self.touch(id);
    }

    /// Leaves the index of the key as it is.
    fn replace(&mut self, id: usize, old: &T, new: T) {
        let Indexes { hasher, others, .. } = &mut self.indexes;
        for (field, lists) in others {
            let (before, after) = (old.hash_field(*field, hasher), new.hash_field(*field, hasher));
            if before != after {
                lists.unlink(id as u32, before);
                lists.link(id as u32, after);
            }
        }
        new.set_in_blocks(&mut self.columns, id);
        self.touch(id);
    }

    /// `old` is the row with this id.
    pub(super) fn remove(&mut self, id: usize, old: &T) {
        let (last, hash) = (self.indexes.len - 1, self.key_hash(old));
        let moved = (id != last).then(|| self.row(last));
        self.indexes.by_key.remove(hash, |row| row as usize == id);
        for (field, lists) in &mut self.indexes.others {
            lists.unlink(last as u32, moved.as_ref().unwrap_or(old).hash_field(*field, &self.indexes.hasher));
            lists.pop();
        }
        if let Some(moved) = moved {
            let hash = self.key_hash(&moved);
            *self.indexes.by_key.get_mut(hash, |row| row as usize == last) = id as u32;
            self.replace(id, old, moved);
        }
        T::pop_from_blocks(&mut self.columns);
        self.touch(last);
        self.indexes.len = last;
        self.stamps.truncate(last.div_ceil(ZONE_ROWS));
    }
}

impl Indexes {
    /// The rows that may have a key with this hash.
    pub fn with_key(&self, hash: u64) -> impl Iterator<Item = u32> {
        self.by_key.all(hash as u32)
    }

    /// For each field with an index: that field, and the number of rows that may have a value with one of its hashes.
    pub fn counts<'h>(&self, hashes: impl Fn(usize) -> Option<&'h [u64]>) -> impl Iterator<Item = (usize, usize)> {
        self.others.iter().filter_map(move |(field, lists)| {
            Some((*field, hashes(*field)?.iter().map(|&hash| lists.count(hash)).sum()))
        })
    }

    /// Those rows.
    pub fn with_values(&self, field: usize, hashes: &[u64]) -> Vec<u32> {
        let lists = self.others.iter().filter(|other| other.0 == field).map(|other| &other.1);
        lists.flat_map(|lists| hashes.iter().flat_map(|&hash| lists.rows(hash))).collect()
    }
}
