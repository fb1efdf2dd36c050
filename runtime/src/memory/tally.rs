//! Heap memory that kernels allocate, inside rows and states whose types the runtime cannot see.
//!
//! The code that makes such a value adds its size to a counter of the thread. A sink reads how far
//! that counter has moved while its kernel ran.

use std::cell::Cell;
use std::ops::Deref;

thread_local! {
    static COUNTERS: [Cell<isize>; 2] = const { [Cell::new(0), Cell::new(0)] };
}

/// What an allocator spends on a block, besides its bytes.
const BLOCK_OVERHEAD: usize = 16;

#[derive(Clone, Copy)]
pub(crate) enum Tally {
    /// Strings and lists that were made for rows. It only rises, so only a sink that keeps the rows may follow it.
    Rows,
    /// Sort keys and the states of aggregates. It falls when they are dropped.
    States,
}

impl Tally {
    #[inline]
    fn shift(self, bytes: usize, sign: isize) {
        let change = if bytes == 0 { 0 } else { (bytes + BLOCK_OVERHEAD) as isize * sign };
        COUNTERS.with(|counters| counters[self as usize].update(|count| count.wrapping_add(change)));
    }

    #[inline]
    pub fn add(self, bytes: usize) {
        self.shift(bytes, 1);
    }

    #[inline]
    pub fn remove(self, bytes: usize) {
        self.shift(bytes, -1);
    }

    /// Copies a value, and counts it if it is text or a slice.
    #[inline(always)]
    pub fn own<T: ToOwned + ?Sized>(self, value: &T) -> T::Owned {
        if is_unsized::<T>() {
            self.add(size_of_val(value));
        }
        value.to_owned()
    }

    /// Undoes [`Self::own`].
    #[inline(always)]
    pub fn disown<T: ?Sized>(self, value: &T) {
        if is_unsized::<T>() {
            self.remove(size_of_val(value));
        }
    }

    pub fn mark(self) -> Reading {
        Reading { tally: self, count: COUNTERS.with(|counters| counters[self as usize].get()) }
    }
}

const fn is_unsized<T: ?Sized>() -> bool {
    size_of::<&T>() > size_of::<usize>()
}

/// A reading of one counter. It means something only on the thread that took it.
pub(crate) struct Reading {
    tally: Tally,
    count: isize,
}

impl Reading {
    pub(super) fn advance(&mut self) -> isize {
        let before = std::mem::replace(self, self.tally.mark());
        self.count.wrapping_sub(before.count)
    }
}

/// Text in a key or state.
#[derive(PartialEq, Eq)]
pub struct TalliedText(Box<str>);

impl TalliedText {
    pub(crate) fn new(text: &str) -> Self {
        Self(Tally::States.own(text).into())
    }
}

impl Clone for TalliedText {
    fn clone(&self) -> Self {
        Self::new(self)
    }
}

impl Drop for TalliedText {
    fn drop(&mut self) {
        Tally::States.disown(&*self.0);
    }
}

impl Deref for TalliedText {
    type Target = str;

    #[inline(always)]
    fn deref(&self) -> &str {
        &self.0
    }
}

/// A list in a state.
pub(crate) struct TalliedList<T>(Vec<T>);

/// A list is charged after it has grown, so from this length on it grows by a quarter.
const LONG_LIST: usize = 1 << 12;

impl<T> TalliedList<T> {
    fn bytes(&self) -> usize {
        self.0.capacity() * size_of::<T>()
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
