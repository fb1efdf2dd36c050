//! The hashes of fields, and the index of a field that many rows may share a value of.

use std::hash::{BuildHasher, Hash};

use foldhash::quality::RandomState;

use super::shards::Shards;
use crate::base::hash::mix;
use crate::encoding::blocks::Blocks;
use crate::typing::probe::{Arm0, Peeled};

/// Seeded per table, so that an outsider cannot choose keys that collide.
#[derive(Clone, Default)]
pub struct FieldHasher(RandomState);

impl FieldHasher {
    #[inline]
    pub(crate) fn hash<T: Hash + ?Sized>(&self, value: &T) -> u64 {
        self.0.hash_one(value)
    }

    /// `Some(value)` hashes as the value does, by which a query looks it up.
    #[inline]
    pub fn field<T: Indexable + ?Sized>(&self, value: Option<&T>) -> u64 {
        value.map_or(0, |value| self.hash(value))
    }
}

impl<'a, T: ?Sized, P> Arm0<Peeled<'a, T, P>> {
    #[inline(always)]
    pub fn present(&self) -> Option<&'a T> {
        self.get().value
    }
}

#[diagnostic::on_unimplemented(
    message = "a field of type `{Self}` cannot be a key or have an index",
    label = "not `Hash + Eq`",
    note = "derive `Hash` and `Eq` for it; a float has neither"
)]
pub trait Indexable: Hash {}

#[diagnostic::do_not_recommend]
impl<T: Hash + Eq + ?Sized> Indexable for T {}

/// Adds the hash of a field to that of the fields before it, which starts at zero.
#[inline(always)]
pub fn combined(hash: u64, field: u64) -> u64 {
    mix(hash.rotate_left(23), field as i64)
}

const NO_ROW: u32 = u32::MAX;

/// For each hash, a list of the rows that have it. The lists are linked through the rows, so that any row leaves at once.
#[derive(Clone, Default)]
pub(super) struct RowLists {
    lists: Shards<List>,
    links: Blocks<Link>,
}

#[derive(Clone, Copy)]
struct List {
    first: u32,
    len: u32,
}

#[derive(Clone, Copy)]
struct Link {
    previous: u32,
    next: u32,
}

impl RowLists {
    pub fn count(&self, hash: u64) -> usize {
        self.lists.all(hash as u32).next().map_or(0, |list| list.len as usize)
    }

    pub fn rows(&self, hash: u64) -> impl Iterator<Item = u32> {
        let next = |&row: &u32| Some(self.links.get(row as usize).next).filter(|&next| next != NO_ROW);
        std::iter::successors(self.lists.all(hash as u32).next().map(|list| list.first), next)
    }

    /// Makes room for a last row, which is in no list yet.
    pub fn push(&mut self) {
        self.links.push(Link { previous: NO_ROW, next: NO_ROW });
    }

    /// The last row is in no list any more.
    pub fn pop(&mut self) {
        self.links.pop();
    }

    pub fn link(&mut self, row: u32, hash: u64) {
        let next = if self.count(hash) == 0 {
            self.lists.insert(hash as u32, List { first: row, len: 1 });
            NO_ROW
        } else {
            let list = self.lists.get_mut(hash as u32, |_| true);
            let next = std::mem::replace(list, List { first: row, len: list.len + 1 }).first;
            self.links.get_mut(next as usize).previous = row;
            next
        };
        *self.links.get_mut(row as usize) = Link { previous: NO_ROW, next };
    }

    pub fn unlink(&mut self, row: u32, hash: u64) {
        let Link { previous, next } = *self.links.get(row as usize);
        if (previous, next) == (NO_ROW, NO_ROW) {
            return self.lists.remove(hash as u32, |_| true);
        }
        let list = self.lists.get_mut(hash as u32, |_| true);
        list.len -= 1;
        *if previous == NO_ROW { &mut list.first } else { &mut self.links.get_mut(previous as usize).next } = next;
        if next != NO_ROW {
            self.links.get_mut(next as usize).previous = previous;
        }
    }
}
