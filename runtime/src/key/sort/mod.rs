//! A whole sort key, as nested pairs: borrowed from a row, and owned.

pub(crate) mod entries;
pub(crate) mod order;

use std::cmp::Ordering;

use self::order::{Order, Ordered, Rank};
use crate::typing::missing::Presence;

/// A key that is still borrowed, so that a row that misses the top N costs no copy.
pub trait KeyView {
    type Key: SortKey;

    fn compare(&self, key: &Self::Key) -> Ordering;
    fn to_key(&self) -> Self::Key;

    /// For a key of [`Shape::Words`]: writes them, each `stride` after the last.
    #[inline(always)]
    fn write_words(&self, _words: &mut [i64], _position: usize, _stride: usize) {}

    /// For a key of [`Shape::Bytes`]: appends them.
    #[inline(always)]
    fn write_bytes(&self, _out: &mut Vec<u8>) {}
}

/// What a key can be turned into, so that code which does not know its type can sort it.
#[derive(Clone, Copy)]
pub enum Shape {
    /// This many, which compare in turn.
    Words(usize),
    /// They compare as bytes, and those of one key never start another's.
    Bytes,
    Typed,
}

/// UTF-8 has no byte 255, so each can be raised by one, which leaves zero to end the text.
fn push_text(text: &str, flip: u8, out: &mut Vec<u8>) {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    let (start, raised) = (out.len(), |bytes: &[u8; 8]| (u64::from_ne_bytes(*bytes) + ONES) ^ (ONES * u64::from(flip)));
    let (octets, rest) = text.as_bytes().as_chunks();
    octets.iter().for_each(|octet| out.extend_from_slice(&raised(octet).to_ne_bytes()));
    if let Some(last) = text.as_bytes().last_chunk() {
        // It overlaps those before it, which spares a loop over the rest.
        out.truncate(start + text.len() - 8);
        out.extend_from_slice(&raised(last).to_ne_bytes());
    } else {
        out.extend(rest.iter().map(|byte| (byte + 1) ^ flip));
    }
    out.push(flip);
}

impl KeyView for () {
    type Key = ();

    #[inline(always)]
    fn compare(&self, (): &()) -> Ordering {
        Ordering::Equal
    }

    #[inline(always)]
    fn to_key(&self) {}
}

/// The first part of a key, and the rest.
pub struct View<'a, O: Order, P, Rest, const DESCENDING: bool, const NONE_FIRST: bool>(Ordered<'a, O, P>, Rest);

pub struct Key<K, P: Presence, Rest, const DESCENDING: bool, const NONE_FIRST: bool>(P::Of<K>, Rest);

impl<'a, O: Order, P> Ordered<'a, O, P> {
    #[inline(always)]
    pub fn then<const DESCENDING: bool, const NONE_FIRST: bool, Rest>(
        self,
        rest: Rest,
    ) -> View<'a, O, P, Rest, DESCENDING, NONE_FIRST> {
        View(self, rest)
    }
}

impl<K: Clone, P: Presence, Rest: Clone, const D: bool, const N: bool> Clone for Key<K, P, Rest, D, N> {
    fn clone(&self) -> Self {
        Self(P::from_option(P::as_option(&self.0).cloned()), self.1.clone())
    }
}

#[inline(always)]
fn compare<A, B, const DESCENDING: bool, const NONE_FIRST: bool>(
    a: Option<A>,
    b: Option<B>,
    ascending: impl Fn(A, B) -> Ordering,
) -> Ordering {
    match (a, b) {
        (Some(a), Some(b)) if DESCENDING => ascending(a, b).reverse(),
        (Some(a), Some(b)) => ascending(a, b),
        (a, b) if NONE_FIRST => a.is_some().cmp(&b.is_some()),
        (a, b) => a.is_none().cmp(&b.is_none()),
    }
}

impl<O: Order, P: Presence, Rest: KeyView, const D: bool, const N: bool> KeyView for View<'_, O, P, Rest, D, N> {
    type Key = Key<O::Key, P, Rest::Key, D, N>;

    #[inline(always)]
    fn compare(&self, key: &Self::Key) -> Ordering {
        compare::<_, _, D, N>(self.0.0, P::as_option(&key.0), O::compare).then_with(|| self.1.compare(&key.1))
    }

    #[inline(always)]
    fn to_key(&self) -> Self::Key {
        Key(P::from_option(self.0.0.map(O::key)), self.1.to_key())
    }

    #[inline(always)]
    fn write_words(&self, words: &mut [i64], mut position: usize, stride: usize) {
        if P::OPTIONAL {
            words[position] = i64::from(self.0.0.is_some() == N);
            position += stride;
        }
        words[position] = self.0.0.map_or(0, |item| if D { !O::word(item) } else { O::word(item) });
        self.1.write_words(words, position + stride, stride);
    }

    #[inline(always)]
    fn write_bytes(&self, out: &mut Vec<u8>) {
        if P::OPTIONAL {
            out.push(u8::from(self.0.0.is_some() == N));
        }
        match (self.0.0, O::Key::SHAPE) {
            (None, _) => {}
            (Some(item), Shape::Bytes) => push_text(O::text(item), if D { u8::MAX } else { 0 }, out),
            (Some(item), _) => {
                out.extend_from_slice(&(O::word(item) ^ if D { i64::MAX } else { i64::MIN }).to_be_bytes())
            }
        }
        self.1.write_bytes(out);
    }
}

impl<K: Ord, P: Presence, Rest: Ord, const D: bool, const N: bool> Ord for Key<K, P, Rest, D, N> {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        compare::<_, _, D, N>(P::as_option(&self.0), P::as_option(&other.0), K::cmp).then_with(|| self.1.cmp(&other.1))
    }
}

impl<K: Ord, P: Presence, Rest: Ord, const D: bool, const N: bool> PartialOrd for Key<K, P, Rest, D, N> {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<K: Ord, P: Presence, Rest: Ord, const D: bool, const N: bool> PartialEq for Key<K, P, Rest, D, N> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl<K: Ord, P: Presence, Rest: Ord, const D: bool, const N: bool> Eq for Key<K, P, Rest, D, N> {}

/// An owned key.
pub trait SortKey: Ord {
    const SHAPE: Shape;
}

impl SortKey for () {
    const SHAPE: Shape = Shape::Words(0);
}

impl<K: Rank, P: Presence, Rest: SortKey, const D: bool, const N: bool> SortKey for Key<K, P, Rest, D, N> {
    const SHAPE: Shape = match (K::SHAPE, Rest::SHAPE) {
        (Shape::Typed, _) | (_, Shape::Typed) => Shape::Typed,
        (Shape::Words(own), Shape::Words(rest)) => Shape::Words(own + rest + P::OPTIONAL as usize),
        _ => Shape::Bytes,
    };
}
