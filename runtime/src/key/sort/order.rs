//! How values of each type are ordered, and kept for later comparison.

use std::cmp::Ordering;
use std::convert::identity;
use std::marker::PhantomData;

use super::Shape;
use crate::memory::heap::{Measure, WholeHeap, measured};
use crate::memory::tally::Tallied;
use crate::typing::probe::{Arm0, Arm1, Arm2, Arm3, Arm4, Peeled};
use crate::typing::view::Text;
use crate::value::word::Word;

pub trait Order {
    type Item: ?Sized;
    /// An owned form that sorts as the item does.
    type Key: Rank + Clone + Send + Sync;
    /// What `min` and `max` give back for a key.
    type Cell<'a>
    where
        Self: 'a;

    fn key(item: &Self::Item) -> Self::Key;
    fn compare(item: &Self::Item, key: &Self::Key) -> Ordering;
    fn cell(key: &Self::Key) -> Self::Cell<'_>;

    /// One that sorts as the item does, if the key is of [`Shape::Words`].
    #[inline(always)]
    fn word(_item: &Self::Item) -> i64 {
        0
    }

    /// Likewise, if it is of [`Shape::Bytes`].
    #[inline(always)]
    fn text(_item: &Self::Item) -> &str {
        ""
    }
}

/// One part of an owned key.
pub trait Rank: Ord {
    const SHAPE: Shape = Shape::Typed;
}

impl Rank for i64 {
    const SHAPE: Shape = Shape::Words(1);
}

impl Rank for TextKey {
    const SHAPE: Shape = Shape::Bytes;
}

impl<T: Ord + ToOwned + ?Sized, M: Measure<T>> Rank for Tallied<T, M> {}
impl Rank for () {}

/// All words have one type of key, so sorts by them share their code.
pub struct ByRank<T>(PhantomData<T>);

impl<T: Word> Order for ByRank<T> {
    type Item = T;
    type Key = i64;
    type Cell<'a>
        = T
    where
        T: 'a;

    #[inline(always)]
    fn key(item: &T) -> i64 {
        item.rank()
    }

    #[inline(always)]
    fn compare(item: &T, key: &i64) -> Ordering {
        item.rank().cmp(key)
    }

    #[inline(always)]
    fn cell(key: &i64) -> T {
        T::from_word(key ^ if T::WRAPS { i64::MIN } else { 0 })
    }

    #[inline(always)]
    fn word(item: &T) -> i64 {
        item.rank()
    }
}

pub struct ByText;

const INLINE: usize = 22;

/// Short text needs no allocation, and long text has its start at hand.
#[derive(Clone, PartialEq, Eq)]
pub enum TextKey {
    Short { bytes: [u8; INLINE], len: u8 },
    Long { start: [u8; 7], text: Tallied<Box<str>, WholeHeap> },
}

impl TextKey {
    #[inline(always)]
    fn bytes(&self) -> &[u8] {
        match self {
            Self::Short { bytes, len } => &bytes[..usize::from(*len)],
            Self::Long { text, .. } => text.as_bytes(),
        }
    }

    /// The first seven bytes, padded with zeros.
    #[inline(always)]
    fn prefix(&self) -> u64 {
        let (Self::Short { bytes: [a, b, c, d, e, f, g, ..], .. } | Self::Long { start: [a, b, c, d, e, f, g], .. }) =
            *self;
        u64::from_be_bytes([a, b, c, d, e, f, g, 0])
    }
}

impl Ord for TextKey {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        self.prefix().cmp(&other.prefix()).then_with(|| self.bytes().cmp(other.bytes()))
    }
}

impl PartialOrd for TextKey {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Order for ByText {
    type Item = str;
    type Key = TextKey;
    type Cell<'a> = &'a str;

    fn key(text: &str) -> TextKey {
        match text.as_bytes().first_chunk() {
            Some(&start) if text.len() > INLINE => TextKey::Long { start, text: Tallied::from_owned(text.into()) },
            _ => {
                let mut bytes = [0; INLINE];
                bytes[..text.len()].copy_from_slice(text.as_bytes());
                TextKey::Short { bytes, len: text.len() as u8 }
            }
        }
    }

    #[inline]
    fn compare(text: &str, key: &TextKey) -> Ordering {
        text.as_bytes().cmp(key.bytes())
    }

    fn cell(key: &TextKey) -> &str {
        str::from_utf8(key.bytes()).expect("the bytes are those of a str")
    }

    #[inline(always)]
    fn text(text: &str) -> &str {
        text
    }
}

/// Any other type, by its own `Ord`.
pub struct ByOrd<T: ?Sized, M>(PhantomData<M>, PhantomData<T>);

impl<T: Ord + ToOwned<Owned: Send + Sync> + ?Sized, M: Measure<T>> Order for ByOrd<T, M> {
    type Item = T;
    type Key = Tallied<T, M>;
    type Cell<'a>
        = &'a T
    where
        T: 'a;

    #[inline]
    fn key(item: &T) -> Self::Key {
        Tallied::new(item)
    }

    #[inline]
    fn compare(item: &T, key: &Self::Key) -> Ordering {
        item.cmp(key)
    }

    #[inline]
    fn cell(key: &Self::Key) -> &T {
        key
    }
}

/// Stands in for a type that is not [`Sortable`](crate::rules::Sortable), so that one mistake is one error.
pub struct Unordered<T: ?Sized>(PhantomData<T>);

impl<T: ?Sized> Order for Unordered<T> {
    type Item = T;
    type Key = ();
    type Cell<'a>
        = &'a T
    where
        T: 'a;

    fn key(_: &T) {}

    fn compare(_: &T, (): &()) -> Ordering {
        Ordering::Equal
    }

    fn cell((): &()) -> &T {
        unreachable!("no type is Sortable")
    }
}

/// One row's value, with its order.
pub struct Ordered<'a, O: Order, P>(pub(crate) Option<&'a O::Item>, PhantomData<P>);

macro_rules! order {
    ($arm:ident[$($generics:tt)*] $type:ty $(where [$($bound:tt)*])? => $order:ty, $item:expr) => {
        impl<'a, P, $($generics)*> $arm<Peeled<'a, $type, P>> $(where $($bound)*)? {
            #[inline(always)]
            pub fn order(&self) -> Ordered<'a, $order, P> {
                Ordered($item(self.get().value), PhantomData)
            }
        }
    };
    ($arm:ident $generics:tt $type:ty, $measure:ty) => {
        order!($arm $generics $type where [$type: Ord + ToOwned<Owned: Send + Sync>] => ByOrd<$type, $measure>, identity);
    };
}

order!(Arm0[T: Word] T => ByRank<T>, identity);
order!(Arm1[T: Text + ?Sized] T => ByText, (|value: Option<&'a T>| value.map(T::text)));
measured!(order: Arm2, Arm3, Arm4);
