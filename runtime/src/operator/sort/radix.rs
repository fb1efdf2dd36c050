//! Sorts a bucket of packed keys that fits the cache: by the highest bits in which they differ, and then each tie.

use super::packed::Packed;
use crate::base::error::Result;
use crate::run::context::Context;
use crate::vector::charged::ChargedVec;
use crate::vector::quick;

/// Fewer keys are sooner compared, and more take too long between two checks.
const LEAST_KEYS: usize = 200;
const MOST_KEYS: usize = 1 << 20;

/// The counts of two such digits stay in the nearest cache.
const MOST_DIGIT_BITS: u32 = 11;

/// The keys come in the order of their bits below `low`. `spare` is a buffer.
pub(super) fn sort<T: Packed>(keys: &mut [T], low: u32, spare: &mut ChargedVec<T>, context: &Context) -> Result<()> {
    if !(LEAST_KEYS..=MOST_KEYS).contains(&keys.len()) {
        return quick::sort(keys, T::cmp, context);
    }
    context.check()?;
    if keys.is_sorted() {
        return Ok(());
    }
    let (least, greatest) = keys.iter().fold((keys[0], keys[0]), |ends, &key| (ends.0.min(key), ends.1.max(key)));
    let base = least >> low << low;
    let bits = (greatest - base).bits() - low;
    // With a few more bits than it takes to count the keys, ties are rare.
    let taken = bits.min(keys.len().ilog2() + 6).min(2 * MOST_DIGIT_BITS);
    let shift = low + bits - taken;
    let top = move |key: T| ((key - base) >> shift).low() as usize;

    if spare.len() < keys.len() {
        *spare = ChargedVec::filled(T::default(), keys.len(), context)?;
    }
    let moved = &mut spare[..keys.len()];
    if taken <= MOST_DIGIT_BITS {
        by_digit(keys, moved, taken, top);
        keys.copy_from_slice(moved);
    } else {
        let half = taken / 2;
        by_digit(keys, moved, half, move |key| top(key) & ((1 << half) - 1));
        by_digit(moved, keys, taken - half, move |key| top(key) >> half);
    }
    if taken < bits {
        for ties in keys.chunk_by_mut(|&a, &b| top(a) == top(b)).filter(|ties| ties.len() > 1) {
            if ties.len() < LEAST_KEYS { ties.sort_unstable() } else { sort(ties, low, spare, context)? }
        }
    }
    Ok(())
}

/// A stable counting sort.
#[inline(always)]
fn by_digit<T: Copy>(from: &[T], to: &mut [T], bits: u32, digit: impl Fn(T) -> usize) {
    const DIGITS: usize = 1 << MOST_DIGIT_BITS;
    let (mut next, mut before) = ([0_u32; DIGITS], 0);
    from.iter().for_each(|&key| next[digit(key) % DIGITS] += 1);
    next[..1 << bits].iter_mut().for_each(|count| before += std::mem::replace(count, before));
    for &key in from {
        let next = &mut next[digit(key) % DIGITS];
        to[*next as usize] = key;
        *next += 1;
    }
}

#[cfg(test)]
mod tests {
    use crate::run::context::with_context;
    use crate::vector::charged::ChargedVec;

    #[test]
    fn agrees_with_std() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..150 {
            let (len, low) = (random.u128(..4000), random.u32(12..40));
            let (mask, base) = (random.u128(..) & random.u128(..) & u128::MAX >> random.u32(..128), random.u128(..));
            let centres = Vec::from_iter((0..random.usize(1..9)).map(|_| base ^ random.u128(..) >> random.u32(..128)));
            let mut key = |place| (centres[random.usize(..centres.len())] ^ random.u128(..) & mask) << low | place;
            let mut wide = Vec::from_iter((0..len).map(&mut key));
            let mut narrow = Vec::from_iter(wide.iter().map(|&key| key as u64));
            let (mut expected_wide, mut expected_narrow) = (wide.clone(), narrow.clone());
            expected_wide.sort_unstable();
            expected_narrow.sort_unstable();
            with_context(|context| super::sort(&mut wide, low, &mut ChargedVec::new(), context)).unwrap();
            with_context(|context| super::sort(&mut narrow, low, &mut ChargedVec::new(), context)).unwrap();
            assert!(wide == expected_wide && narrow == expected_narrow);
        }
    }
}
