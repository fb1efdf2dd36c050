//! `first`, `last`, `arg_min` and `arg_max`: the value of the row with the best key.

use std::borrow::Borrow;
use std::marker::PhantomData;

use super::{Finish, Place, State};
use crate::memory::Tally;
use crate::sort::key::KeyView;
use crate::sort::order::{Order, Ordered};
use crate::typing::missing::Presence;
use crate::typing::probe::{Arm0, Peeled};

/// Keeps the greatest key if `MAX`. Of rows that tie it keeps the last if `LAST`.
pub struct Pick<K, T: ToOwned + ?Sized, P, const MAX: bool, const LAST: bool> {
    best: Option<(K, Place, Option<T::Owned>)>,
    presence: PhantomData<P>,
}

impl<K, T: ToOwned + ?Sized, P, const MAX: bool, const LAST: bool> Default for Pick<K, T, P, MAX, LAST> {
    #[inline]
    fn default() -> Self {
        Self { best: None, presence: PhantomData }
    }
}

impl<K: Clone, T: ToOwned<Owned: Clone> + ?Sized, P, const MAX: bool, const LAST: bool> Clone
    for Pick<K, T, P, MAX, LAST>
{
    #[inline]
    fn clone(&self) -> Self {
        Self { best: self.best.clone(), presence: PhantomData }
    }
}

impl<K, T: ToOwned + ?Sized, P, const MAX: bool, const LAST: bool> Pick<K, T, P, MAX, LAST> {
    #[inline(always)]
    fn is_beaten(&self, compare: impl Fn(&K) -> std::cmp::Ordering, place: Place) -> bool {
        self.best.as_ref().is_none_or(|(key, best, _)| match compare(key) {
            std::cmp::Ordering::Equal => (place > *best) == LAST,
            order => order.is_gt() == MAX,
        })
    }

    #[inline(always)]
    fn set(&mut self, key: K, place: Place, value: Option<&T>) {
        if let Some((_, _, Some(old))) = self.best.replace((key, place, value.map(|value| Tally::States.own(value)))) {
            Tally::States.disown::<T>(old.borrow());
        }
    }
}

impl<K, T, P, const MAX: bool, const LAST: bool> State for Pick<K, T, P, MAX, LAST>
where
    K: Ord + Clone + Send + Sync,
    T: ToOwned<Owned: Clone + Send + Sync> + ?Sized,
    P: Presence,
{
    #[inline]
    fn merge(&mut self, other: Self) {
        if other.best.as_ref().is_some_and(|(key, place, _)| self.is_beaten(|best| key.cmp(best), *place)) {
            *self = other;
        }
    }
}

impl<K, T: ToOwned + ?Sized, P: Presence, const MAX: bool, const LAST: bool> Finish for Pick<K, T, P, MAX, LAST> {
    type Cell<'a>
        = P::Of<&'a T>
    where
        Self: 'a;

    #[inline]
    fn finish(&self) -> Option<P::Of<&T>> {
        Some(P::from_option(self.best.as_ref().and_then(|(_, _, value)| value.as_ref()).map(Borrow::borrow)))
    }
}

impl<T: ToOwned + ?Sized, P: Presence> Arm0<Peeled<'_, T, P>> {
    #[inline(always)]
    pub fn pick<const LAST: bool, V: KeyView>(&self, state: &mut Pick<V::Key, T, P, LAST, LAST>, key: V, place: Place) {
        if state.is_beaten(|best| key.compare(best), place) {
            state.set(key.to_key(), place, self.get().value);
        }
    }

    /// Rows whose key is missing are skipped.
    #[inline(always)]
    pub fn pick_by<const MAX: bool, O: Order, Q: Presence>(
        &self,
        state: &mut Pick<O::Key, T, P::Or<Q>, MAX, false>,
        key: Ordered<'_, O, Q>,
        place: Place,
    ) {
        if let Some(key) = key.0.filter(|key| state.is_beaten(|best| O::compare(key, best), place)) {
            state.set(O::key(key), place, self.get().value);
        }
    }
}
