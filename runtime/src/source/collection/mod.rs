//! Maps, sets and iterators as relations. Their rows are pairs of references, references, or values.

mod lookup;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

pub use self::lookup::KeyOf;
use super::Scannable;
use super::held::{HeldField, HeldRows, Itself, LentField, WholePairs};
use super::pulled::{OneWay, Pulled, PulledScan, TwoWay};
use crate::chunk::{Kernel, Slot};
use crate::key::index::{Index, SoughtKeys};
use crate::pipeline::Scan;
use crate::typing::bounds::BoundsTest;
use crate::typing::probe::{Arm0, Arm1, Arm2, Arm4};

/// A reference to a map or set, or `()` for an iterator, whose items are there from the start.
pub trait Collection<'a, H>: Copy {
    const IS_INDEXED: bool = true;

    fn start(self, rows: &Pulled<'a, H>);
}

impl<'a, H> Collection<'a, H> for () {
    const IS_INDEXED: bool = false;

    fn start(self, _: &Pulled<'a, H>) {}
}

/// See [`crate::source`]. It takes one of the three forms below.
pub struct Iterated<'a, H, C> {
    rows: Pulled<'a, H>,
    collection: C,
}

macro_rules! collections {
    ($([$($item:ident),*; $($other:ident)?] $collection:ty => $held:ty, $way:ident;)*) => {$(
        impl<$($item,)* $($other)?> Scannable for $collection {
            type Relation<'a> = Iterated<'a, $held, &'a Self> where Self: 'a;

            fn relation(&self, slot: Slot) -> Self::Relation<'_> {
                Iterated { rows: Pulled::new(slot), collection: self }
            }
        }

        impl<'a, $($item: Sync,)* $($other)?> Collection<'a, $held> for &'a $collection {
            fn start(self, rows: &Pulled<'a, $held>) {
                rows.start($way(self.iter()));
            }
        }
    )*};
}

collections! {
    [T;] BTreeSet<T> => &'a T, TwoWay;
    [T; S] HashSet<T, S> => &'a T, OneWay;
    [K, V;] BTreeMap<K, V> => (&'a K, &'a V), TwoWay;
    [K, V; S] HashMap<K, V, S> => (&'a K, &'a V), OneWay;
}

impl<'a, I: Iterator + Clone + Send> Arm4<&'a I> {
    pub fn relation(&self, slot: Slot) -> Iterated<'a, I::Item, ()> {
        let rows = Pulled::new(slot);
        rows.start(OneWay(I::clone(self.get())));
        Iterated { rows, collection: () }
    }
}

macro_rules! forms {
    ($($form:ident[$($item:ident),*] $held:ty;)*) => {$(
        pub struct $form<'r, 'a, H, C>(KeyOf<'r, 'a, H, C>);

        impl<H, C: Copy> Clone for $form<'_, '_, H, C> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<H, C: Copy> Copy for $form<'_, '_, H, C> {}

        impl<'r, 'a, 'i, $($item: ?Sized,)* C: Collection<'a, $held> + Sync> Arm0<&'r Iterated<'a, $held, C>> {
            pub fn rows(&self) -> $form<'r, 'a, $held, C> {
                let Iterated { rows, collection } = *self.get();
                collection.start(rows);
                $form(KeyOf { rows, collection: *collection })
            }
        }

        // Threads cannot share its hasher, so its key is no index.
        impl<'r, 'a, 'i, $($item: ?Sized,)* C> Arm1<&'r Iterated<'a, $held, C>> {
            pub fn rows(&self) -> $form<'r, 'a, $held, ()>
            where
                C: Collection<'a, $held>,
            {
                let Iterated { rows, collection } = *self.get();
                collection.start(rows);
                $form(KeyOf { rows, collection: () })
            }
        }

        impl<'r, 'a, H: Send + Sync, C: Collection<'a, H>> $form<'r, 'a, H, C> {
            pub fn pruned(&self) -> PulledScan<'r, 'a, H> {
                PulledScan::new(self.0.rows, C::IS_INDEXED)
            }
        }
    )*};
}

forms! {
    Pairs[K, V] (&'i K, &'i V);
    References[T] &'i T;
}

/// What a field of a pair is picked by.
pub struct Key;
pub struct Value;

pub trait Side<'r, 'a, H, C> {
    type Field;

    fn field(of: KeyOf<'r, 'a, H, C>) -> Self::Field;
}

impl<'r, 'a, 'i, K: ?Sized, V: ?Sized, C> Side<'r, 'a, (&'i K, &'i V), C> for Key
where
    'a: 'r,
    (&'i K, &'i V): 'r,
{
    type Field = LentField<'r, (&'i K, &'i V), 0, Itself, KeyOf<'r, 'a, (&'i K, &'i V), C>>;

    fn field(of: KeyOf<'r, 'a, (&'i K, &'i V), C>) -> Self::Field {
        of.rows.held.lent(Itself, of)
    }
}

impl<'r, 'a, 'i, K: ?Sized, V: ?Sized, C> Side<'r, 'a, (&'i K, &'i V), C> for Value
where
    (&'i K, &'i V): 'r,
{
    type Field = LentField<'r, (&'i K, &'i V), 1, Itself, ()>;

    fn field(of: KeyOf<'r, 'a, (&'i K, &'i V), C>) -> Self::Field {
        of.rows.held.lent(Itself, ())
    }
}

impl<'r, 'a, H, C: Copy> Pairs<'r, 'a, H, C> {
    #[inline(always)]
    pub fn field<S: Side<'r, 'a, H, C>>(&self, _access: impl FnOnce(&(Key, Value)) -> &S) -> S::Field {
        S::field(self.0)
    }

    pub fn whole(&self) -> WholePairs<&'r HeldRows<H>> {
        WholePairs(&self.0.rows.held)
    }
}

impl<'r, 'a, 'i, T: ?Sized, C: Copy> References<'r, 'a, &'i T, C> {
    #[inline(always)]
    pub fn field<F: ?Sized, A: Fn(&T) -> &F + Copy>(&self, access: A) -> LentField<'r, &'i T, 0, A, ()> {
        self.0.rows.held.lent(access, ())
    }

    pub fn whole(&self) -> LentField<'r, &'i T, 0, Itself, KeyOf<'r, 'a, &'i T, C>> {
        self.0.rows.held.lent(Itself, self.0)
    }
}

impl<'r, 'a, H> Arm2<&'r Iterated<'a, H, ()>> {
    pub fn rows(&self) -> &'r Pulled<'a, H> {
        &self.get().rows
    }
}

/// The third form: an iterator that gives values.
impl<'a, H: Send + Sync> Pulled<'a, H> {
    pub fn pruned(&self) -> PulledScan<'_, 'a, H> {
        PulledScan::new(self, false)
    }

    #[inline(always)]
    pub fn field<F: ?Sized, A: Fn(&H) -> &F + Copy>(&self, access: A) -> HeldField<'_, H, H, A> {
        self.held.field(access)
    }

    pub fn whole(&self) -> HeldField<'_, H, H, Itself> {
        self.held.field(Itself)
    }
}

/// A field of a collection, which is an index if it is the key.
pub trait MaybeKey {
    fn as_index(&self) -> Option<&dyn Index> {
        None
    }
}

impl<H, const PART: usize, A> MaybeKey for LentField<'_, H, PART, A, ()> {}

impl<H, T: ?Sized, A> MaybeKey for HeldField<'_, H, T, A> {}

impl<R> MaybeKey for WholePairs<R> {}

impl<H: Send + Sync, A: Sync, C: Sync> MaybeKey for LentField<'_, H, 0, A, KeyOf<'_, '_, H, C>> {
    fn as_index(&self) -> Option<&dyn Index> {
        Some(self)
    }
}

impl<'s, H> PulledScan<'s, '_, H> {
    /// The kernel gives the constant that the field is compared with to its index.
    #[must_use]
    pub fn by(mut self, field: &impl MaybeKey, kernel: Kernel<'s, BoundsTest>) -> Self {
        self.seeks.iter_mut().filter(|_| field.as_index().is_some()).for_each(|seeks| seeks.add_constant(kernel));
        self
    }

    #[must_use]
    pub fn by_whole(self, field: &impl MaybeKey, kernel: Kernel<'s, BoundsTest>) -> Self {
        self.by(field, kernel)
    }

    /// The kernel gives it the keys of those rows, which are all that will probe the field.
    #[must_use]
    pub fn by_keys(mut self, field: &'s impl MaybeKey, rows: Scan<'s>, kernel: Kernel<'s, SoughtKeys>) -> Self {
        if let Some((seeks, index)) = self.seeks.as_mut().zip(field.as_index()) {
            seeks.add_probe(index, rows, kernel);
        }
        self
    }
}
