//! Hashes the words of a key.

use std::hash::{BuildHasher, Hash};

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

    /// The same for keys that are stored column by column.
    pub fn hash_columns<'a>(self, columns: impl Iterator<Item = &'a [i64]>, hashes: &mut [u64]) {
        hashes.fill(self.seed);
        for words in columns {
            hashes.iter_mut().zip(words).for_each(|(hash, &word)| *hash = mix(*hash, word));
        }
    }
}

/// The same in every process that runs this program, so that they can compare values without sending them.
pub(crate) fn digest(value: &(impl Hash + ?Sized)) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

const MULTIPLIER: u64 = 0x9E37_79B9_7F4A_7C15;

/// A folded multiplication.
#[inline(always)]
pub(crate) fn mix(hash: u64, word: i64) -> u64 {
    let product = u128::from(hash ^ word as u64) * u128::from(MULTIPLIER);
    product as u64 ^ (product >> 64) as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The slots that linear probing visits per key, in a table that is half full. Random keys take 1.5.
    fn probes(keys: impl Iterator<Item = Vec<i64>>, hasher: WordHasher, skipped_bits: u32) -> f64 {
        let (mut taken, mut visited) = (vec![false; 1 << 13], 0);
        for key in keys {
            let home = (hasher.hash(&key) << skipped_bits >> (64 - 13)) as usize;
            let free = (home..).find(|slot| !taken[slot % taken.len()]).unwrap();
            (taken[free % (1 << 13)], visited) = (true, visited + free - home + 1);
        }
        visited as f64 / 4096.0
    }

    #[test]
    fn patterned_keys_spread_as_random_ones_do() {
        let mut random = fastrand::Rng::with_seed(6);
        // The last ones cancel the multiplier, as an outsider who has read this file would try.
        let inverse = (0..6).fold(MULTIPLIER, |x, _| x.wrapping_mul(2_u64.wrapping_sub(MULTIPLIER.wrapping_mul(x))));
        let steps = (0..52).map(|shift| 1 << shift).chain([1_000_000_007, (1 << 32) + 1, 832_040, 4_807_526_976]);
        for step in steps.chain([inverse as i64, (inverse << 20) as i64]) {
            let shapes: [fn(i64) -> Vec<i64>; 4] = [|k| vec![k], |k| vec![k, k], |k| vec![0, k], |k| vec![k, 0]];
            for (shape, skipped_bits) in shapes.into_iter().flat_map(|shape| [(shape, 0), (shape, 6)]) {
                let keys = (0..4096_i64).map(|key| shape(key.wrapping_mul(step)));
                let probes = probes(keys, WordHasher { seed: random.u64(..) }, skipped_bits);
                assert!(probes < 4.0, "multiples of {step} take {probes} probes");
            }
        }
    }
}
