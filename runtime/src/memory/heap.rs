//! The heap memory that a value owns, as far as its type shows it.

use std::borrow::Cow;
use std::collections::VecDeque;

use crate::value::date::{Date, Weekday};
use crate::value::decimal::{Decimal, Decimal128};
use crate::value::duration::SignedDuration;
use crate::value::timestamp::Timestamp;

/// What an allocator spends on a block, besides its bytes.
const BLOCK_OVERHEAD: usize = 16;

#[inline(always)]
pub(crate) fn block_bytes(bytes: usize) -> usize {
    if bytes == 0 { 0 } else { bytes + BLOCK_OVERHEAD }
}

/// Text, numbers and dates, and the lists, options and tuples of such.
pub trait Heap {
    /// The bytes that it owns, or that an owned copy of it would.
    #[inline(always)]
    fn heap(&self) -> usize {
        0
    }
}

macro_rules! heaps {
    ($([$($generics:tt)*] $type:ty, |$value:ident| $heap:expr;)*) => {$(
        impl<$($generics)*> Heap for $type {
            #[inline]
            fn heap(&self) -> usize {
                let $value = self;
                $heap
            }
        }
    )*};
    ($($type:ty),*) => { $(impl Heap for $type {})* };
}

heaps!(i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize, f32, f64, bool, char, ());
heaps!(Date, Timestamp, SignedDuration, Weekday);
impl<const S: u32> Heap for Decimal<S> {}
impl<const S: u32> Heap for Decimal128<S> {}

heaps! {
    [] str, |text| block_bytes(text.len());
    [] String, |text| block_bytes(text.capacity());
    [] Box<str>, |text| block_bytes(text.len());
    [] Cow<'_, str>, |text| if let Cow::Owned(text) = text { text.heap() } else { 0 };
    [T: Heap] [T], |list| block_bytes(size_of_val(list)) + of_items(list);
    [T: Heap] Box<[T]>, |list| <[T]>::heap(list);
    [T: Heap] Vec<T>, |list| ListHeap::of(list) + of_items(list);
    [T: Heap] VecDeque<T>, |list| block_bytes(list.capacity() * size_of::<T>()) + of_items(list);
    [T: Heap, const N: usize] [T; N], |items| of_items(items);
    [T: Heap] Option<T>, |value| value.as_ref().map_or(0, T::heap);
    [T: Heap, E] Result<T, E>, |value| value.as_ref().map_or(0, T::heap);
}

#[inline]
fn of_items<'a, T: Heap + 'a>(items: impl IntoIterator<Item = &'a T>) -> usize {
    if std::mem::needs_drop::<T>() { items.into_iter().map(T::heap).sum() } else { 0 }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: Heap, $($rest: Heap),*> Heap for ($first, $($rest,)*) {
            #[inline]
            #[allow(non_snake_case)]
            fn heap(&self) -> usize {
                let ($first, $($rest,)*) = self;
                $first.heap() $(+ $rest.heap())*
            }
        }
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L);

/// A way to count the heap of a `T`. A probe picks the first of the three that applies, see [`measured`].
pub trait Measure<T: ?Sized>: Send + Sync + 'static {
    fn of(value: &T) -> usize;
}

pub struct WholeHeap;

/// For a list of the user's own type.
pub struct ListHeap;

/// For any other type, which counts only if it is a slice.
pub struct SliceHeap;

impl<T: Heap + ?Sized> Measure<T> for WholeHeap {
    #[inline(always)]
    fn of(value: &T) -> usize {
        value.heap()
    }
}

impl<T> Measure<Vec<T>> for ListHeap {
    #[inline(always)]
    fn of(list: &Vec<T>) -> usize {
        block_bytes(list.capacity() * size_of::<T>())
    }
}

impl<T: ?Sized> Measure<T> for SliceHeap {
    #[inline(always)]
    fn of(value: &T) -> usize {
        if size_of::<&T>() > size_of::<usize>() { block_bytes(size_of_val(value)) } else { 0 }
    }
}

/// Calls a macro for each of these three arms, with its generics, the type that it takes and its [`Measure`].
macro_rules! measured {
    ($each:ident: $whole:ident, $list:ident, $other:ident) => {
        $each!($whole [T: $crate::memory::heap::Heap + ?Sized] T, $crate::memory::heap::WholeHeap);
        $each!($list [T] Vec<T>, $crate::memory::heap::ListHeap);
        $each!($other [T: ?Sized] T, $crate::memory::heap::SliceHeap);
    };
}

pub(crate) use measured;
