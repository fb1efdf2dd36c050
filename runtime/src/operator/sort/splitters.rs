//! Finds the bucket of a packed key among sorted splitters.
//!
//! A table over the keys' magnitudes narrows the search to about one step. Its cells are those of a short float, so
//! they suit both evenly spread keys and keys that are mostly small.

use super::packed::Packed;

/// Of a float's 52 bits of fraction, nine are left.
const CELL_SHIFT: u32 = 43;

pub(super) struct Splitters<T> {
    /// The least key of each bucket but the first. The last is repeated, so that no step of a search passes the end.
    keys: Vec<T>,
    count: usize,
    first_cell: usize,
    /// By cell: the splitters in the cells before it.
    before: Vec<u16>,
    /// The steps that a search among the splitters of one cell takes.
    steps: u32,
}

#[inline(always)]
fn cell(key: impl Packed) -> usize {
    // Signed, for which there is an instruction. Never zero, whose cell would lie far from all others.
    (((key.high() >> 1 | 1).cast_signed() as f64).to_bits() >> CELL_SHIFT) as usize
}

impl<T: Packed> Splitters<T> {
    pub fn new(mut keys: Vec<T>) -> Self {
        let (count, first_cell) = (keys.len(), keys.first().map_or(0, |&key| cell(key)));
        let mut before = Vec::new();
        for (position, &key) in keys.iter().enumerate() {
            before.resize(before.len().max(cell(key) - first_cell + 1), position as u16);
        }
        let most = keys.chunk_by(|&a, &b| cell(a) == cell(b)).map(<[T]>::len).max().unwrap_or(0);
        let steps = usize::BITS - most.leading_zeros();
        keys.resize(count + (1 << steps), keys.last().copied().unwrap_or_default());
        Self { keys, count, first_cell, before, steps }
    }

    pub fn buckets(&self) -> usize {
        self.count + 1
    }

    /// Sets each bucket to the number of splitters that are no greater than its key.
    pub fn find(&self, keys: &[T], buckets: &mut [u16]) {
        let Some(last) = self.before.len().checked_sub(1) else { return buckets.fill(0) };
        let (before, splitters, first_cell, count) = (&self.before[..], &self.keys[..], self.first_cell, self.count);
        for (bucket, &key) in buckets.iter_mut().zip(keys) {
            *bucket = before[cell(key).saturating_sub(first_cell).min(last)];
        }
        // All keys take one step of their search together, so that none waits for its own last step.
        for step in (0..self.steps).rev() {
            for (bucket, key) in buckets.iter_mut().zip(keys) {
                *bucket += u16::from(splitters[usize::from(*bucket) + (1 << step) - 1] <= *key) << step;
            }
        }
        buckets.iter_mut().for_each(|bucket| *bucket = (*bucket).min(count as u16));
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn agrees_with_a_binary_search() {
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..300 {
            let (base, spread, count) = (random.u64(..) >> random.u32(..64), random.u32(..64), random.usize(..70));
            let mut key = || base.saturating_add(random.u64(..) >> random.u32(spread..64));
            let mut splitters = Vec::from_iter((0..count).map(|_| key()));
            splitters.sort_unstable();
            let keys = Vec::from_iter((0..200).map(|_| key()).chain([0, u64::MAX]).chain(splitters.clone()));
            let mut buckets = vec![9; keys.len()];
            super::Splitters::new(splitters.clone()).find(&keys, &mut buckets);
            let expected = keys.iter().map(|key| splitters.partition_point(|splitter| splitter <= key) as u16);
            assert_eq!(buckets, Vec::from_iter(expected));
        }
    }
}
