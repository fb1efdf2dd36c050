//! `first`, `last`, `arg_min` and `arg_max`: the value of the row with the best key.

use std::marker::PhantomData;
use std::ops::Deref;

use super::{Finish, Place, State};
use crate::key::sort::KeyView;
use crate::key::sort::order::{Order, Ordered};
use crate::memory::heap::measured;
use crate::memory::tally::Tallied;
use crate::typing::missing::Presence;
use crate::typing::probe::{Arm0, Arm1, Arm2, Peeled};

/// Keeps the greatest key if `MAX`. Of rows that tie it keeps the last if `LAST`.
#[derive(Clone)]
pub struct Pick<K, V, P, const MAX: bool, const LAST: bool> {
    best: Option<(K, Place, Option<V>)>,
    presence: PhantomData<P>,
}

impl<K, V, P, const MAX: bool, const LAST: bool> Default for Pick<K, V, P, MAX, LAST> {
    #[inline]
    fn default() -> Self {
        Self { best: None, presence: PhantomData }
    }
}

impl<K, V, P, const MAX: bool, const LAST: bool> Pick<K, V, P, MAX, LAST> {
    #[inline(always)]
    fn is_beaten(&self, compare: impl Fn(&K) -> std::cmp::Ordering, place: Place) -> bool {
        self.best.as_ref().is_none_or(|(key, best, _)| match compare(key) {
            std::cmp::Ordering::Equal => (place > *best) == LAST,
            order => order.is_gt() == MAX,
        })
    }
}

impl<K, V, P, const MAX: bool, const LAST: bool> State for Pick<K, V, P, MAX, LAST>
where
    K: Ord + Clone + Send + Sync,
    V: Clone + Send + Sync,
    P: Presence,
{
    #[inline]
    fn merge(&mut self, other: Self) {
        if other.best.as_ref().is_some_and(|(key, place, _)| self.is_beaten(|best| key.cmp(best), *place)) {
            *self = other;
        }
    }
}

impl<K, V: Deref, P: Presence, const MAX: bool, const LAST: bool> Finish for Pick<K, V, P, MAX, LAST> {
    type Cell<'a>
        = P::Of<&'a V::Target>
    where
        Self: 'a;

    #[inline]
    fn finish(&self) -> Option<P::Of<&V::Target>> {
        Some(P::from_option(self.best.as_ref().and_then(|(_, _, value)| value.as_deref())))
    }
}

macro_rules! pick {
    ($arm:ident[$($generics:tt)*] $type:ty, $measure:ty) => {
        impl<P: Presence, $($generics)*> $arm<Peeled<'_, $type, P>> where $type: ToOwned {
            #[inline(always)]
            pub fn pick<const LAST: bool, V: KeyView>(
                &self,
                state: &mut Pick<V::Key, Tallied<$type, $measure>, P, LAST, LAST>,
                key: V,
                place: Place,
            ) {
                if state.is_beaten(|best| key.compare(best), place) {
                    state.best = Some((key.to_key(), place, self.get().value.map(Tallied::new)));
                }
            }

            /// Rows whose key is missing are skipped.
            #[inline(always)]
            pub fn pick_by<const MAX: bool, O: Order, Q: Presence>(
                &self,
                state: &mut Pick<O::Key, Tallied<$type, $measure>, P::Or<Q>, MAX, false>,
                key: Ordered<'_, O, Q>,
                place: Place,
            ) {
                if let Some(key) = key.0.filter(|key| state.is_beaten(|best| O::compare(key, best), place)) {
                    state.best = Some((O::key(key), place, self.get().value.map(Tallied::new)));
                }
            }
        }
    };
}

measured!(pick: Arm0, Arm1, Arm2);
