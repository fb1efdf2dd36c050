//! The ways in which a value becomes a word, and which of them can meet in a join.

use std::convert::identity;
use std::hash::Hash;
use std::marker::PhantomData;
use std::sync::Arc;

use super::encoder::KeyEncoder;
use super::interner::Interner;
use super::words::WordsMut;
use crate::base::error::Result;
use crate::encoding::distinct::{Distinct, OwnedValues, Strings, ValueList};
use crate::memory::heap::measured;
use crate::typing::probe::{Arm0, Arm1, Arm2, Arm3, Arm4, Peeled};
use crate::typing::view::Text;
use crate::value::word::Word;

/// The words of one part of a key. All workers share one.
pub trait KeyEncoding: Default + Sync {
    const INTERNS: bool = false;
    /// Whether a table's column of these items holds their words.
    const IS_STORED: bool = true;
    type Item: ?Sized;
    /// What a kernel gathers over one chunk.
    type Staged: Default;
    /// What a grouping gives back for a word.
    type Cell<'a>
    where
        Self: 'a;

    /// The item's word, or a stand-in that `publish` replaces.
    fn stage(&self, staged: &mut Self::Staged, item: &Self::Item) -> i64;

    /// The word of an item that has been published, or any if the encoding does not intern.
    #[inline(always)]
    fn look_up(&self, staged: &mut Self::Staged, item: &Self::Item) -> Option<i64> {
        Some(self.stage(staged, item))
    }

    #[inline(always)]
    fn publish(&self, _staged: Self::Staged, _words: &mut WordsMut<'_>) -> Result<()> {
        Ok(())
    }

    fn cell(&self, word: i64) -> Self::Cell<'_>;

    /// Takes the codes of this dictionary as its words, if it can.
    fn adopt(&self, _strings: &Arc<Strings>) -> bool {
        false
    }
}

/// [`KeyEncoding::adopt`], for code that is not generic.
pub(super) trait Adopts: Sync {
    fn adopts(&self, strings: &Arc<Strings>) -> bool;
}

impl<C: KeyEncoding> Adopts for C {
    fn adopts(&self, strings: &Arc<Strings>) -> bool {
        self.adopt(strings)
    }
}

/// A encoding whose items can be looked up among those of `C`.
pub trait FindIn<C: KeyEncoding>: KeyEncoding {
    fn find(among: &C, item: &Self::Item) -> Option<i64>;

    /// As [`KeyEncoding::stage`] of `C`.
    #[inline(always)]
    fn stage_in(among: &C, _staged: &mut C::Staged, item: &Self::Item) -> Option<i64> {
        Self::find(among, item)
    }
}

/// Values that are their own word.
pub struct Number<T>(PhantomData<T>);

impl<T> Default for Number<T> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<T: Word> KeyEncoding for Number<T> {
    const IS_STORED: bool = T::STORES_WORD;
    type Item = T;
    type Staged = ();
    type Cell<'a>
        = T
    where
        T: 'a;

    #[inline(always)]
    fn stage(&self, (): &mut (), item: &T) -> i64 {
        item.to_word()
    }

    #[inline(always)]
    fn cell(&self, word: i64) -> T {
        T::from_word(word)
    }
}

impl<A: Word<Family = B::Family>, B: Word> FindIn<Number<B>> for Number<A> {
    #[inline(always)]
    fn find(_: &Number<B>, item: &A) -> Option<i64> {
        item.word_as::<B>()
    }
}

impl<S: ValueList> KeyEncoding for Interner<S> {
    const INTERNS: bool = true;
    type Item = S::Item;
    type Staged = Distinct<S>;
    type Cell<'a>
        = &'a S::Item
    where
        S: 'a;

    #[inline(always)]
    fn stage(&self, staged: &mut Distinct<S>, item: &S::Item) -> i64 {
        Interner::stage(self, staged, item)
    }

    #[inline]
    fn look_up(&self, _: &mut Distinct<S>, item: &S::Item) -> Option<i64> {
        self.find(item).map(i64::from)
    }

    fn publish(&self, staged: Distinct<S>, words: &mut WordsMut<'_>) -> Result<()> {
        Interner::publish(self, staged, words)
    }

    #[inline]
    fn cell(&self, word: i64) -> &S::Item {
        self.get(word as usize)
    }

    fn adopt(&self, strings: &Arc<Strings>) -> bool {
        Interner::adopt(self, strings)
    }
}

impl<S: ValueList> FindIn<Self> for Interner<S> {
    #[inline]
    fn find(among: &Self, item: &S::Item) -> Option<i64> {
        among.find(item).map(i64::from)
    }

    #[inline]
    fn stage_in(among: &Self, staged: &mut <Self as KeyEncoding>::Staged, item: &S::Item) -> Option<i64> {
        Some(KeyEncoding::stage(among, staged, item))
    }
}

/// Stands in for a type that is no [`Key`](crate::rules::Key), so that one mistake is one error.
pub struct Unkeyed<T: ?Sized>(PhantomData<fn(&T)>);

impl<T: ?Sized> Default for Unkeyed<T> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<T: ?Sized> KeyEncoding for Unkeyed<T> {
    type Item = T;
    type Staged = ();
    type Cell<'a>
        = &'a T
    where
        T: 'a;

    fn stage(&self, (): &mut (), _: &T) -> i64 {
        unreachable!("no type is a Key")
    }

    fn cell(&self, _: i64) -> &T {
        unreachable!("no type is a Key")
    }
}

impl<C: KeyEncoding, A: ?Sized> FindIn<C> for Unkeyed<A> {
    fn find(_: &C, _: &A) -> Option<i64> {
        None
    }
}

/// One row's value of one part of a key.
pub struct Keyed<'a, C: KeyEncoding, P>(pub(super) Option<&'a C::Item>, PhantomData<P>);

impl<'a, K: FindIn<C>, Q, C: KeyEncoding, P> Arm0<(Keyed<'a, K, Q>, &KeyEncoder<C, P>)> {
    /// The key, if it can be looked up in that encoder.
    #[inline(always)]
    pub fn joined(&self) -> Keyed<'a, K, Q> {
        Keyed(self.get().0.0, PhantomData)
    }
}

macro_rules! encoding {
    ($arm:ident[$($generics:tt)*] $type:ty $(where [$($bound:tt)*])? => $encoding:ty, $item:expr) => {
        impl<'a, P, $($generics)*> $arm<Peeled<'a, $type, P>> $(where $($bound)*)? {
            #[inline(always)]
            pub fn key(&self) -> Keyed<'a, $encoding, P> {
                Keyed($item(self.get().value), PhantomData)
            }
        }
    };
    ($arm:ident $generics:tt $type:ty, $measure:ty) => {
        encoding!($arm $generics $type where [$type: ToOwned<Owned: Send + Sync> + Hash + Eq]
            => Interner<OwnedValues<$type, $measure>>, identity);
    };
}

encoding!(Arm0[T: Word] T => Number<T>, identity);
encoding!(Arm1[T: Text + ?Sized] T => Interner<Strings>, (|value: Option<&'a T>| value.map(T::text)));
measured!(encoding: Arm2, Arm3, Arm4);
