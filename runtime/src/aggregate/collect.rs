//! `collect`: the values in the order of their keys, and then of their rows.

use std::borrow::Borrow;

use super::{Finish, Place, State};
use crate::base::error::Result;
use crate::key::sort::KeyView;
use crate::memory::heap::{Measure, measured};
use crate::memory::tally::{TalliedBytes, TalliedList};
use crate::run::context::Context;
use crate::typing::probe::{Arm0, Arm1, Arm2, Peeled};
use crate::vector::quick;

#[derive(Clone)]
pub struct Collected<K, V> {
    unsorted: TalliedList<(K, Place, V)>,
    values: TalliedList<V>,
    heap: TalliedBytes,
}

impl<K, V> Default for Collected<K, V> {
    fn default() -> Self {
        Self { unsorted: TalliedList::default(), values: TalliedList::default(), heap: TalliedBytes::default() }
    }
}

impl<K: Ord + Clone + Send + Sync, V: Clone + Send + Sync> State for Collected<K, V> {
    const STAYS_SMALL: bool = false;

    fn merge(&mut self, other: Self) {
        self.unsorted.merge(other.unsorted);
        self.heap.merge(other.heap);
    }

    fn seal(&mut self, context: &Context) -> Result<()> {
        quick::sort(self.unsorted.as_mut_slice(), |a, b| a.0.cmp(&b.0).then(a.1.cmp(&b.1)), context)?;
        let sorted = std::mem::take(&mut self.unsorted).into_vec();
        self.values = Vec::from_iter(sorted.into_iter().map(|(_, _, value)| value)).into();
        Ok(())
    }
}

impl<K, V> Finish for Collected<K, V> {
    type Cell<'a>
        = &'a Vec<V>
    where
        Self: 'a;

    #[inline]
    fn finish(&self) -> Option<&Vec<V>> {
        Some(&self.values)
    }
}

macro_rules! collect {
    ($arm:ident[$($generics:tt)*] $type:ty, $measure:ty) => {
        impl<P, $($generics)*> $arm<Peeled<'_, $type, P>> where $type: ToOwned {
            #[inline]
            pub fn collect<V: KeyView>(&self, state: &mut Collected<V::Key, <$type as ToOwned>::Owned>, key: V, place: Place) {
                if let Some(value) = self.get().value.map(<$type>::to_owned) {
                    state.heap.add(<$measure as Measure<$type>>::of(value.borrow()));
                    state.unsorted.push((key.to_key(), place, value));
                }
            }
        }
    };
}

measured!(collect: Arm0, Arm1, Arm2);
