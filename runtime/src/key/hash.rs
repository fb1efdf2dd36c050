//! Hashes the words of a key.

use std::hash::BuildHasher;

/// Seeded per table, so that an outsider cannot choose keys that collide.
#[derive(Clone, Copy)]
pub(crate) struct WordHasher {
    pub seed: u64,
}

impl Default for WordHasher {
    fn default() -> Self {
        Self { seed: foldhash::quality::RandomState::default().hash_one(0_u8) }
    }
}

impl WordHasher {
    /// The top bits are the best.
    #[inline(always)]
    pub fn hash(self, key: &[i64]) -> u64 {
        key.iter().fold(self.seed, |hash, &word| mix(hash, word))
    }
}

/// A folded multiplication.
#[inline(always)]
pub(crate) fn mix(hash: u64, word: i64) -> u64 {
    let product = u128::from(hash ^ word as u64) * 0x9E37_79B9_7F4A_7C15;
    product as u64 ^ (product >> 64) as u64
}
