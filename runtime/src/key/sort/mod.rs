//! A whole sort key, as nested pairs: borrowed from a row, and owned.

pub(crate) mod entries;
pub(crate) mod order;

use std::cmp::Ordering;

use self::order::{Order, Ordered, Rank};
use crate::typing::missing::Presence;
use crate::vector::charged::ChargedVec;

/// A key that is still borrowed, so that a row that misses the top N costs no copy.
pub trait KeyView {
    type Key: Ord;

    fn compare(&self, key: &Self::Key) -> Ordering;
    fn to_key(&self) -> Self::Key;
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
pub(crate) trait SortKey: Ord {
    /// The number of words that sort as it does, if all its parts have one.
    const WORDS: Option<usize>;

    fn write_words(&self, columns: &mut [ChargedVec<i64>]);
}

impl SortKey for () {
    const WORDS: Option<usize> = Some(0);

    fn write_words(&self, _: &mut [ChargedVec<i64>]) {}
}

impl<K: Rank, P: Presence, Rest: SortKey, const D: bool, const N: bool> SortKey for Key<K, P, Rest, D, N> {
    const WORDS: Option<usize> = match Rest::WORDS {
        Some(rest) if K::IS_WORD => Some(rest + 1 + P::OPTIONAL as usize),
        _ => None,
    };

    #[inline(always)]
    fn write_words(&self, columns: &mut [ChargedVec<i64>]) {
        let (value, (own, rest)) = (P::as_option(&self.0), columns.split_at_mut(1 + usize::from(P::OPTIONAL)));
        if P::OPTIONAL {
            own[0].push_reserved(i64::from(value.is_some() == N));
        }
        let word = value.map_or(0, |value| if D { !value.word() } else { value.word() });
        own[usize::from(P::OPTIONAL)].push_reserved(word);
        self.1.write_words(rest);
    }
}
