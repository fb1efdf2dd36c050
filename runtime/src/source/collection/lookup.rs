//! The key of a map or set as an index.

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, Hash};
use std::ops::Bound;

use crate::base::locks::lock;
use crate::key::index::{HasKey, Index, ROWS_PER_SEEK, Seek};
use crate::run::tuning::Strategy;
use crate::source::held::LentField;
use crate::source::pulled::{Arrange, Items, NoItems, Pulled, TwoWay};
use crate::typing::probe::{Arm0, Arm1, Arm2};

/// A collection with the rows that are scanned of it.
pub struct KeyOf<'r, 'a, H, C> {
    pub(super) rows: &'r Pulled<'a, H>,
    pub(super) collection: C,
}

impl<H, C: Copy> Clone for KeyOf<'_, '_, H, C> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<H, C: Copy> Copy for KeyOf<'_, '_, H, C> {}

type KeyField<'r, 'a, H, A, C> = LentField<'r, H, 0, A, KeyOf<'r, 'a, H, C>>;

/// An item of a set, or an entry of a map.
pub trait Entry<'a>: Copy + Send + Sync + 'a {
    type Key: 'a;

    fn key(self) -> &'a Self::Key;
}

impl<'a, T: Sync> Entry<'a> for &'a T {
    type Key = T;

    fn key(self) -> &'a T {
        self
    }
}

impl<'a, K: Sync, V: Sync> Entry<'a> for (&'a K, &'a V) {
    type Key = K;

    fn key(self) -> &'a K {
        self.0
    }
}

impl<'a, H: Entry<'a>, A, C> HasKey for KeyField<'_, 'a, H, A, C> {
    type Key = H::Key;
}

impl<H: Send + Sync, A: Sync, C: Sync> Index for LentField<'_, H, 0, A, KeyOf<'_, '_, H, C>> {
    fn most_keys(&self) -> usize {
        let plan = lock(&self.index.rows.plan);
        if plan.strategy == Some(Strategy::SoughtKeys) { 0 } else { plan.len / ROWS_PER_SEEK }
    }

    fn end_keys(&self, are_complete: bool) {
        let plan = &mut *lock(&self.index.rows.plan);
        let found = std::mem::take(&mut plan.found);
        // The first keys win, since rows may have been listed ahead by them.
        if are_complete && plan.items.is_some() && plan.strategy != Some(Strategy::SoughtKeys) {
            plan.items = Some(plan.arrange.map_or_else(|| Box::new(NoItems) as _, |arrange| arrange(found)));
            (plan.ends, plan.strategy) = (None, Some(Strategy::SoughtKeys));
        }
    }
}

impl<'a, H: Entry<'a>, C> KeyOf<'_, 'a, H, C> {
    fn add(&self, found: Option<H>, arrange: Arrange<'a, H>) {
        let plan = &mut *lock(&self.rows.plan);
        plan.found.extend(found);
        plan.arrange = Some(arrange);
    }

    /// Narrows the range that is scanned to what it shares with `range`. `between` gives the items between two keys.
    fn narrow<I>(&self, mut range: I, between: impl FnOnce(&'a H::Key, &'a H::Key) -> I)
    where
        I: DoubleEndedIterator<Item = H> + Clone + Send + 'a,
        H::Key: Ord,
    {
        let plan = &mut *lock(&self.rows.plan);
        if plan.items.is_none() || plan.strategy == Some(Strategy::SoughtKeys) {
            return;
        }
        let ends = range.next().map(|first| (first, range.next_back().unwrap_or(first)));
        let ends = ends.map(|(first, last)| {
            let (low, high) = plan.ends.unwrap_or((first, last));
            let key = |entry: &H| H::key(*entry);
            (std::cmp::max_by_key(first, low, key), std::cmp::min_by_key(last, high, key))
        });
        plan.ends = ends.filter(|&(first, last)| first.key() <= last.key());
        (plan.items, plan.strategy) = match plan.ends {
            Some((first, last)) => {
                (Some(Box::new(TwoWay(between(first.key(), last.key()))) as _), Some(Strategy::SoughtRange))
            }
            None => (Some(Box::new(NoItems) as _), Some(Strategy::SoughtKeys)),
        };
    }
}

fn by_address<'a, H: Entry<'a>>(mut found: Vec<H>) -> Box<dyn Items<H> + 'a> {
    found.sort_unstable_by_key(|entry| std::ptr::from_ref(H::key(*entry)));
    found.dedup_by_key(|entry| std::ptr::from_ref(H::key(*entry)));
    Box::new(TwoWay(found.into_iter()))
}

fn by_key<'a, H: Entry<'a, Key: Ord>>(mut found: Vec<H>) -> Box<dyn Items<H> + 'a> {
    found.sort_unstable_by_key(|entry| H::key(*entry));
    found.dedup_by_key(|entry| H::key(*entry));
    Box::new(TwoWay(found.into_iter()))
}

macro_rules! hashed {
    ($([$($value:ident)?] $collection:ty => $held:ty, $get:ident;)*) => {$(
        impl<'a, K, $($value: Sync,)? S: BuildHasher + Sync, Q: Hash + Eq + ?Sized, A: Sync> Seek<Q>
            for KeyField<'_, 'a, $held, A, &'a $collection>
        where
            K: Borrow<Q> + Hash + Eq + Sync,
        {
            #[inline]
            fn seek(&self, key: &Q) {
                self.index.add(self.index.collection.$get(key), by_address);
            }
        }
    )*};
}

hashed! {
    [] HashSet<K, S> => &'a K, get;
    [V] HashMap<K, V, S> => (&'a K, &'a V), get_key_value;
}

macro_rules! sorted {
    ($([$($value:ident)?] $collection:ident => $held:ty, $get:ident;)*) => {$(
        impl<'a, K: Borrow<Q> + Ord + Sync, $($value: Sync,)? Q: Ord + ?Sized, A: Sync> Seek<Q>
            for KeyField<'_, 'a, $held, A, &'a $collection<K, $($value)?>>
        {
            #[inline]
            fn seek(&self, key: &Q) {
                self.index.add(self.index.collection.$get(key), by_key);
            }

            fn seek_range(&self, range: (Bound<&Q>, Bound<&Q>)) {
                let all = self.index.collection;
                self.index.narrow(all.range::<Q, _>(range), |first, last| all.range::<K, _>(first..=last));
            }
        }

        // A query has `None` last, and the collection has it first.
        impl<H, A, K, $($value)?> Arm0<&KeyField<'_, '_, H, A, &$collection<Option<K>, $($value)?>>> {
            pub fn scan_in_order(&self, _is_descending: bool) -> bool {
                false
            }
        }

        impl<H, A, K, $($value)?> Arm0<&KeyField<'_, '_, H, A, &$collection<&Option<K>, $($value)?>>> {
            pub fn scan_in_order(&self, _is_descending: bool) -> bool {
                false
            }
        }

        impl<H, A, K, $($value)?> Arm1<&KeyField<'_, '_, H, A, &$collection<K, $($value)?>>> {
            /// Lets the scan give its rows in the order of this field, and returns whether it will.
            pub fn scan_in_order(&self, is_descending: bool) -> bool {
                lock(&self.get().index.rows.plan).is_backward = is_descending;
                true
            }
        }
    )*};
}

sorted! {
    [] BTreeSet => &'a K, get;
    [V] BTreeMap => (&'a K, &'a V), get_key_value;
}

impl<F> Arm2<&F> {
    #[inline(always)]
    pub fn scan_in_order(&self, _is_descending: bool) -> bool {
        false
    }
}
