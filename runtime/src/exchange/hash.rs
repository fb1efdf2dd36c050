//! The hashes by which rows are partitioned. They are of values, so all that a join takes for equal get the same.

use std::hash::{BuildHasher, Hash};

use foldhash::fast::FixedState;

use crate::base::hash::mix;
use crate::memory::allowance::Loan;
use crate::typing::probe::{Arm0, Arm1, Arm2, Arm3, Peeled};
use crate::typing::view::Text;
use crate::value::word::Word;

/// The same for a number of any width and scale.
#[inline(always)]
fn plain_word<T: Word>(value: T) -> i64 {
    let (mut units, mut scale) = (value.to_word(), T::SCALE);
    while scale > 0 && units % 10 == 0 {
        (units, scale) = (units / 10, scale - 1);
    }
    units ^ i64::from(scale) << 56
}

macro_rules! hashes {
    ($($arm:ident[$($bound:tt)*] |$value:ident, $seed:ident| $word:expr;)*) => {$(
        impl<T: $($bound)*, P> $arm<Peeled<'_, T, P>> {
            /// Adds one part of a key to its hash. `missing` stands for `None`.
            #[inline(always)]
            pub fn partitioned(&self, hash: &mut u64, missing: i64) {
                let $seed = *hash;
                *hash = mix($seed, self.get().value.map_or(missing, |$value| $word));
            }
        }
    )*};
}

hashes! {
    Arm0[Word] |value, _seed| plain_word(*value);
    Arm1[Text + ?Sized] |value, seed| FixedState::with_seed(seed).hash_one(value.text()) as i64;
    Arm2[Hash + ?Sized] |value, seed| FixedState::with_seed(seed).hash_one(value) as i64;
    // It is no key, which its operator says.
    Arm3[?Sized] |_value, _seed| 0;
}

/// The bits of a hash that are used. The top ones choose the first partition.
#[derive(Clone, Copy)]
pub(super) struct Bits(pub u32);

impl Bits {
    #[inline(always)]
    pub fn of(hash: u64) -> Self {
        Self((hash >> u32::BITS) as u32)
    }

    #[inline(always)]
    pub fn partition(self, fan_out: usize) -> u8 {
        ((u64::from(self.0) * fan_out as u64) >> u32::BITS) as u8
    }

    /// Those that go with the row, by which its partition can be split.
    #[inline(always)]
    pub fn stored(self) -> u16 {
        (self.0 >> 9) as u16
    }
}

/// The hashes of one side of a join, by which rows of the other that have no match are dropped before their exchange.
pub(super) struct KeyBits {
    words: Vec<u64>,
    _loan: Loan,
}

impl KeyBits {
    /// The least, and the most while all fit in the cache.
    const BITS_PER_KEY: [usize; 2] = [16, 128];
    const CACHED_BITS: usize = 1 << 21;

    /// The number of words for this many keys, if this many bytes are to spare.
    pub fn len_for(keys: usize, room: usize) -> usize {
        let [least, most] = Self::BITS_PER_KEY.map(|bits| keys * bits);
        Self::CACHED_BITS.min(room * 8).clamp(least, most).div_ceil(64).max(1)
    }

    pub fn of(hashes: &[Bits], room: usize, loan: Loan) -> Self {
        let mut words = vec![0; Self::len_for(hashes.len(), room)];
        for &hash in hashes {
            let (index, mask) = Self::place(hash, words.len());
            words[index] |= mask;
        }
        Self::new(words, loan)
    }

    pub fn new(words: Vec<u64>, mut loan: Loan) -> Self {
        loan.set(size_of_val(&words[..]));
        Self { words, _loan: loan }
    }

    /// Two bits of one word.
    #[inline(always)]
    pub fn place(Bits(hash): Bits, words: usize) -> (usize, u64) {
        (((u64::from(hash) * words as u64) >> u32::BITS) as usize, 1 << (hash % 64) | 1 << (hash / 64 % 64))
    }

    /// Gives the positions of the hashes that may be among its own.
    pub fn select<'p>(&self, hashes: &[u64], positions: &'p mut [u32]) -> &'p [u32] {
        let (words, mut kept) = (&self.words[..], 0);
        for (block, start) in hashes.chunks(64).zip((0..).step_by(64)) {
            // With no store that waits for a load, many loads miss the cache at once.
            let mut passed = block.iter().rev().fold(0, |passed: u64, &hash| {
                let (index, mask) = Self::place(Bits::of(hash), words.len());
                passed << 1 | u64::from(words[index] & mask == mask)
            });
            while passed != 0 {
                positions[kept] = start + passed.trailing_zeros();
                (kept, passed) = (kept + 1, passed & (passed - 1));
            }
        }
        &positions[..kept]
    }
}
