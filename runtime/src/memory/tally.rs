//! Heap memory that kernels allocate, inside rows and states whose types the runtime cannot see.
//!
//! The code that makes such a value adds its size to a counter of the thread. A sink reads how far
//! that counter has moved while its kernel ran.

use std::borrow::Borrow;
use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Deref;

use super::heap::{ListHeap, Measure, SliceHeap};

thread_local! {
    static COUNTERS: [Cell<isize>; 2] = const { [Cell::new(0), Cell::new(0)] };
}

#[derive(Clone, Copy)]
pub(crate) enum Tally {
    /// Strings and lists that were made for rows. It only rises, so only a sink that keeps the rows may follow it.
    Rows,
    /// Sort keys and the states of aggregates. It falls when they are dropped.
    States,
}

impl Tally {
    #[inline(always)]
    fn shift(self, change: isize) {
        if change != 0 {
            COUNTERS.with(|counters| counters[self as usize].update(|count| count.wrapping_add(change)));
        }
    }

    #[inline(always)]
    pub fn add(self, bytes: usize) {
        self.shift(bytes as isize);
    }

    #[inline(always)]
    pub fn remove(self, bytes: usize) {
        self.shift(-(bytes as isize));
    }

    /// Copies a value, and counts it if it is text or a slice.
    #[inline(always)]
    pub fn own<T: ToOwned + ?Sized>(self, value: &T) -> T::Owned {
        self.add(SliceHeap::of(value));
        value.to_owned()
    }

    pub fn mark(self) -> Reading {
        Reading { tally: self, count: COUNTERS.with(|counters| counters[self as usize].get()) }
    }
}

/// A reading of one counter. It means something only on the thread that took it.
pub(crate) struct Reading {
    tally: Tally,
    count: isize,
}

impl Reading {
    pub(crate) fn advance(&mut self) -> isize {
        let before = std::mem::replace(self, self.tally.mark());
        self.count.wrapping_sub(before.count)
    }
}

/// A copy of a value in a key or state.
pub struct Tallied<T: ToOwned + ?Sized, M: Measure<T>>(T::Owned, PhantomData<M>);

impl<T: ToOwned + ?Sized, M: Measure<T>> Tallied<T, M> {
    #[inline(always)]
    pub(crate) fn new(value: &T) -> Self {
        Self::from_owned(value.to_owned())
    }

    #[inline(always)]
    pub(crate) fn from_owned(value: T::Owned) -> Self {
        Tally::States.add(M::of(value.borrow()));
        Self(value, PhantomData)
    }
}

impl<T: ToOwned + ?Sized, M: Measure<T>> Clone for Tallied<T, M> {
    #[inline(always)]
    fn clone(&self) -> Self {
        Self::new(self)
    }
}

impl<T: ToOwned + ?Sized, M: Measure<T>> Drop for Tallied<T, M> {
    #[inline(always)]
    fn drop(&mut self) {
        Tally::States.remove(M::of(self));
    }
}

impl<T: ToOwned + ?Sized, M: Measure<T>> Deref for Tallied<T, M> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        self.0.borrow()
    }
}

impl<T: ToOwned + PartialEq + ?Sized, M: Measure<T>> PartialEq for Tallied<T, M> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T: ToOwned + Eq + ?Sized, M: Measure<T>> Eq for Tallied<T, M> {}

impl<T: ToOwned + Ord + ?Sized, M: Measure<T>> Ord for Tallied<T, M> {
    #[inline]
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        T::cmp(self, other)
    }
}

impl<T: ToOwned + Ord + ?Sized, M: Measure<T>> PartialOrd for Tallied<T, M> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

/// What the items of a list in a state own.
#[derive(Default)]
pub(crate) struct TalliedBytes(usize);

impl TalliedBytes {
    #[inline(always)]
    pub fn add(&mut self, bytes: usize) {
        self.0 += bytes;
        Tally::States.add(bytes);
    }

    pub fn merge(&mut self, other: Self) {
        self.add(other.0);
    }
}

impl Clone for TalliedBytes {
    fn clone(&self) -> Self {
        Tally::States.add(self.0);
        Self(self.0)
    }
}

impl Drop for TalliedBytes {
    fn drop(&mut self) {
        Tally::States.remove(self.0);
    }
}

/// A list in a state.
pub(crate) struct TalliedList<T>(Vec<T>);

/// A list is charged after it has grown, so from this length on it grows by a quarter.
const LONG_LIST: usize = 1 << 12;

impl<T> TalliedList<T> {
    fn bytes(&self) -> usize {
        ListHeap::of(&self.0)
    }

    #[inline]
    fn reserve(&mut self, more: usize) {
        let len = self.0.len();
        if self.0.capacity() - len < more {
            Tally::States.remove(self.bytes());
            self.0.reserve_exact(more.max(if len < LONG_LIST { len } else { len / 4 }));
            Tally::States.add(self.bytes());
        }
    }

    #[inline]
    pub fn push(&mut self, item: T) {
        self.reserve(1);
        self.0.push(item);
    }

    /// In any order.
    pub fn merge(&mut self, mut other: Self) {
        if other.len() > self.len() {
            std::mem::swap(self, &mut other);
        }
        self.reserve(other.len());
        self.0.append(&mut other.0);
    }

    pub fn as_mut_slice(&mut self) -> &mut [T] {
        &mut self.0
    }

    pub fn into_vec(mut self) -> Vec<T> {
        Tally::States.remove(self.bytes());
        std::mem::take(&mut self.0)
    }
}

impl<T> From<Vec<T>> for TalliedList<T> {
    fn from(items: Vec<T>) -> Self {
        let list = Self(items);
        Tally::States.add(list.bytes());
        list
    }
}

impl<T> Default for TalliedList<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Clone> Clone for TalliedList<T> {
    fn clone(&self) -> Self {
        self.0.clone().into()
    }
}

impl<T> Drop for TalliedList<T> {
    fn drop(&mut self) {
        Tally::States.remove(self.bytes());
    }
}

impl<T> Deref for TalliedList<T> {
    type Target = Vec<T>;

    #[inline(always)]
    fn deref(&self) -> &Vec<T> {
        &self.0
    }
}
