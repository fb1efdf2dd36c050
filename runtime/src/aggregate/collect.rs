//! `collect`: the values in the order of their keys, and then of their rows.

use super::{Finish, Place, State};
use crate::sort::key::KeyView;
use crate::typing::probe::{Arm0, Peeled};

#[derive(Clone)]
pub struct Collected<K, V> {
    unsorted: Vec<(K, Place, V)>,
    values: Vec<V>,
}

impl<K, V> Default for Collected<K, V> {
    fn default() -> Self {
        Self { unsorted: Vec::new(), values: Vec::new() }
    }
}

impl<K: Ord + Clone + Send + Sync, V: Clone + Send + Sync> State for Collected<K, V> {
    fn merge(&mut self, mut other: Self) {
        self.unsorted.append(&mut other.unsorted);
    }

    fn seal(&mut self) {
        self.unsorted.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.cmp(&b.1)));
        self.values = std::mem::take(&mut self.unsorted).into_iter().map(|(_, _, value)| value).collect();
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

impl<T: ToOwned + ?Sized, P> Arm0<Peeled<'_, T, P>> {
    #[inline]
    pub fn collect<V: KeyView>(&self, state: &mut Collected<V::Key, T::Owned>, key: V, place: Place) {
        if let Some(value) = self.get().value {
            state.unsorted.push((key.to_key(), place, value.to_owned()));
        }
    }
}
