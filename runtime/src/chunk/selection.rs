//! Branch-free selection: from a mask to positions, and from positions to ids.

use super::Form;
use crate::base::buffers::sized;
use crate::base::simd::{compress, widest};

/// For each pattern of eight mask bits, the positions of its ones and their number.
static PATTERNS: ([[u32; 8]; 256], [u8; 256]) = {
    let (mut positions, mut counts) = ([[0; 8]; 256], [0; 256]);
    let mut entry = 0;
    while entry < 256 * 8 {
        let (pattern, bit) = (entry / 8, entry % 8);
        if pattern >> bit & 1 == 1 {
            positions[pattern][counts[pattern] as usize] = bit as u32;
            counts[pattern] += 1;
        }
        entry += 1;
    }
    (positions, counts)
};

/// Eight bytes that are zero or one, as bits. The multiplication moves each into the top byte.
#[inline(always)]
pub(crate) fn pack_flags(flags: [u8; 8]) -> u8 {
    (u64::from_le_bytes(flags).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8
}

/// The positions at which `mask` is true.
pub(crate) fn select<'a>(mask: &[bool], buffer: &'a mut Vec<u32>) -> &'a [u32] {
    let out = sized(buffer, mask.len() + 16);
    let (mut count, done) = compress(mask.as_chunks().0, out).map_or((0, 0), |count| (count, mask.len() / 16 * 16));
    let ((octets, rest), mut base) = (mask[done..].as_chunks::<8>(), done as u32);
    if !octets.is_empty() {
        let out = &mut *out;
        (count, base) = widest(
            #[inline(always)]
            move || {
                for octet in octets {
                    let pattern = usize::from(pack_flags(octet.map(u8::from)));
                    out[count..count + 8].copy_from_slice(&PATTERNS.0[pattern].map(|bit| base + bit));
                    count += usize::from(PATTERNS.1[pattern]);
                    base += 8;
                }
                (count, base)
            },
        );
    }
    for &passes in rest {
        out[count] = base;
        count += usize::from(passes);
        base += 1;
    }
    &out[..count]
}

/// Moves the ids at these ascending positions to the front.
pub(crate) fn keep_positions(ids: &mut [u32], positions: &[u32], form: Form) {
    let kept = positions.len();
    if let Form::Consecutive(first) = form {
        widest(
            #[inline(always)]
            || ids.iter_mut().zip(positions).for_each(|(id, &position)| *id = position.wrapping_add(first as u32)),
        );
    } else {
        assert!(kept <= ids.len());
        for (to, &from) in positions.iter().enumerate() {
            ids[to] = ids[from as usize];
        }
    }
}

pub(crate) fn gather<T: Copy>(values: &[T], positions: &[u32], out: &mut [T]) {
    for (out, &position) in out.iter_mut().zip(positions) {
        *out = values[position as usize];
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn select_finds_the_true_positions() {
        let mut random = fastrand::Rng::with_seed(1);
        for len in 0..200 {
            let share = random.f32();
            let mask: Vec<bool> = (0..len).map(|_| random.f32() < share).collect();
            let expected: Vec<u32> = (0..len).filter(|&position| mask[position as usize]).collect();
            assert_eq!(super::select(&mask, &mut Vec::new()), expected);
        }
    }
}
