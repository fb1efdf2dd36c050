//! Keys that the planner has derived from an equality, which is still tested on each pair.
//!
//! The user has not asked for a key, so its types need not be hashable. Equal values get equal words, and where that
//! is not sure, all values get the same one.

use std::any::TypeId;
use std::hash::{BuildHasher, Hash};
use std::marker::PhantomData;

use foldhash::fast::FixedState;

use crate::base::hash::WordHasher;
use crate::typing::probe::{Arm0, Arm1, Arm2, Arm3, Peeled};
use crate::typing::view::Text;
use crate::value::word::Word;

pub trait HintEncoding {
    type Item: ?Sized;

    /// The words of two encodings agree if they have the same one.
    fn family() -> Option<(TypeId, u32)>;
    fn word(item: &Self::Item, hasher: &FixedState) -> i64;
}

pub struct ByWord<T>(PhantomData<T>);
pub struct ByHash<T: ?Sized>(PhantomData<T>);
pub struct Opaque<T: ?Sized>(PhantomData<T>);

impl<T: Word> HintEncoding for ByWord<T> {
    type Item = T;

    fn family() -> Option<(TypeId, u32)> {
        Some((typeid::of::<ByWord<T::Family>>(), T::SCALE))
    }

    #[inline(always)]
    fn word(item: &T, _: &FixedState) -> i64 {
        item.to_word()
    }
}

impl<T: Hash + ?Sized> HintEncoding for ByHash<T> {
    type Item = T;

    fn family() -> Option<(TypeId, u32)> {
        Some((typeid::of::<Self>(), 0))
    }

    #[inline(always)]
    fn word(item: &T, hasher: &FixedState) -> i64 {
        hasher.hash_one(item) as i64
    }
}

impl<T: ?Sized> HintEncoding for Opaque<T> {
    type Item = T;

    fn family() -> Option<(TypeId, u32)> {
        None
    }

    fn word(_: &T, _: &FixedState) -> i64 {
        0
    }
}

/// The words of both sides of one equality. rustc infers its parameters from their kernels.
pub struct Hint<A, B> {
    hasher: Option<FixedState>,
    sides: PhantomData<fn(A, B)>,
}

impl<A: HintEncoding, B: HintEncoding> Hint<A, B> {
    #[expect(clippy::new_without_default, reason = "only emitted code calls it")]
    pub fn new() -> Self {
        Self::seeded(WordHasher::default().seed)
    }

    /// The processes of a cluster partition rows by its words, and so need one seed.
    pub fn seeded(seed: u64) -> Self {
        let agree = A::family().is_some() && A::family() == B::family();
        Self { hasher: agree.then(|| FixedState::with_seed(seed)), sides: PhantomData }
    }

    #[inline(always)]
    pub fn probed(&self, value: Hinted<'_, A>) -> Option<i64> {
        value.0.map(|item| self.hasher.as_ref().map_or(0, |hasher| A::word(item, hasher)))
    }

    #[inline(always)]
    pub fn built(&self, value: Hinted<'_, B>) -> Option<i64> {
        value.0.map(|item| self.hasher.as_ref().map_or(0, |hasher| B::word(item, hasher)))
    }
}

pub struct Hinted<'a, E: HintEncoding>(Option<&'a E::Item>);

macro_rules! hints {
    ($($arm:ident[$($bound:tt)*] => $encoding:ty, $item:expr;)*) => {$(
        impl<'a, T: $($bound)*, P> $arm<Peeled<'a, T, P>> {
            #[inline(always)]
            pub fn hinted(&self) -> Hinted<'a, $encoding> {
                Hinted(self.get().value.map($item))
            }
        }
    )*};
}

hints! {
    Arm0[Word] => ByWord<T>, |value| value;
    Arm1[Text + ?Sized] => ByHash<str>, T::text;
    Arm2[Hash + Eq + ?Sized] => ByHash<T>, |value| value;
    Arm3[?Sized] => Opaque<T>, |value| value;
}
