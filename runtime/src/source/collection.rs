//! Collections that cannot be indexed. Each run of a query lists references to their items.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::ops::Range;

use super::{Scannable, Unpruned};
use crate::chunk::{Buffer, Chunk, Slot};
use crate::encoding::codes::Codes;
use crate::pipeline::{Resident, Scan};
use crate::typing::own::Rebuilt;

/// See [`crate::source`].
pub struct Listed<'a, T> {
    items: Vec<&'a T>,
    slot: Slot,
}

impl<T: Sync> Listed<'_, T> {
    pub fn pruned(&self) -> Unpruned<'_> {
        Unpruned(Scan::Resident(self))
    }

    #[inline(always)]
    pub fn field<F: ?Sized, A: Fn(&T) -> &F + Copy>(&self, access: A) -> ListedField<'_, T, A> {
        ListedField { items: &self.items, slot: self.slot, access }
    }

    pub fn whole(&self) -> ListedField<'_, T, impl Fn(&T) -> &T + Copy + use<T>> {
        self.field(|item| item)
    }
}

impl<T: Sync> Resident for Listed<'_, T> {
    fn rows(&self) -> usize {
        self.items.len()
    }

    fn fill(&self, positions: Range<usize>, chunk: &mut Chunk) {
        chunk.set_range(self.slot, positions);
    }
}

pub struct ListedField<'a, T, A> {
    items: &'a [&'a T],
    slot: Slot,
    access: A,
}

impl<'a, T, A: Copy> ListedField<'a, T, A> {
    #[inline(always)]
    pub fn codes(&self, _of_integers: bool) -> Option<Codes<'a>> {
        None
    }

    #[inline(always)]
    pub fn read<'c>(&self, chunk: &'c Chunk, _: &mut Buffer) -> ListedReader<'a, 'c, T, A> {
        ListedReader { items: self.items, ids: chunk.ids(self.slot), access: self.access }
    }
}

pub struct ListedReader<'a, 'c, T, A> {
    items: &'a [&'a T],
    ids: &'c [u32],
    access: A,
}

impl<'a, T, A> ListedReader<'a, '_, T, A> {
    #[inline(always)]
    pub fn get<F: ?Sized>(&self, position: usize) -> &'a F
    where
        A: Fn(&T) -> &F,
    {
        (self.access)(self.items[self.ids[position] as usize])
    }
}

/// A map, whose rows are pairs: its fields are `.0` and `.1`.
pub struct MapEntries<'a, K, V>((Listed<'a, K>, Listed<'a, V>));

impl<'a, K: Sync, V: Sync> MapEntries<'a, K, V> {
    pub fn pruned(&self) -> Unpruned<'_> {
        self.0.0.pruned()
    }

    pub fn field<'s, T: Sync + 'a, A>(
        &'s self,
        access: A,
    ) -> ListedField<'s, T, impl Fn(&T) -> &T + Copy + use<T, K, V, A>>
    where
        A: FnOnce(&'s (Listed<'a, K>, Listed<'a, V>)) -> &'s Listed<'a, T>,
    {
        access(&self.0).whole()
    }

    pub fn whole(&self) -> WholePairs<'_, K, V> {
        WholePairs { keys: &self.0.0.items, values: &self.0.1.items, slot: self.0.0.slot, ids: &[] }
    }
}

/// Both the field and its reader.
pub struct WholePairs<'a, K, V> {
    keys: &'a [&'a K],
    values: &'a [&'a V],
    slot: Slot,
    ids: &'a [u32],
}

impl<'a, K: Clone, V: Clone> WholePairs<'a, K, V> {
    pub fn codes(&self, _of_integers: bool) -> Option<Codes<'a>> {
        None
    }

    pub fn read<'c>(&'c self, chunk: &'c Chunk, _: &mut Buffer) -> WholePairs<'c, K, V> {
        WholePairs { ids: chunk.ids(self.slot), ..*self }
    }

    pub fn get(&self, position: usize) -> Rebuilt<(K, V)> {
        let id = self.ids[position] as usize;
        Rebuilt((self.keys[id].clone(), self.values[id].clone()))
    }
}

macro_rules! collections {
    ($([$($generics:ident),*] $collection:ty => $relation:ident<$($item:ident),*>,
        |$c:ident, $slot:ident| $list:expr;)*) => {$(
        impl<$($generics),*> Scannable for $collection {
            type Relation<'a> = $relation<'a, $($item),*> where Self: 'a;

            fn relation(&self, $slot: Slot) -> Self::Relation<'_> {
                let $c = self;
                $list
            }
        }
    )*};
}

fn listed<'a, T>(items: impl IntoIterator<Item = &'a T>, slot: Slot) -> Listed<'a, T> {
    Listed { items: items.into_iter().collect(), slot }
}

collections! {
    [T] VecDeque<T> => Listed<T>, |items, slot| listed(items, slot);
    [T] BTreeSet<T> => Listed<T>, |items, slot| listed(items, slot);
    [T, S] HashSet<T, S> => Listed<T>, |items, slot| listed(items, slot);
    [K, V] BTreeMap<K, V> => MapEntries<K, V>, |map, slot| MapEntries((listed(map.keys(), slot), listed(map.values(), slot)));
    [K, V, S] HashMap<K, V, S> => MapEntries<K, V>, |map, slot| {
        let (keys, values) = map.iter().unzip();
        MapEntries((Listed { items: keys, slot }, Listed { items: values, slot }))
    };
}
