//! Parquet's encodings of integers: bit packing, its hybrid with run lengths, and deltas.

use crate::encoding::integers::bounds;

/// A value this wide still fits a word beside the bits that are left of a byte.
pub(super) const MOST_BITS: u32 = 56;

/// A shorter run stays packed, since it would cost two headers.
const LEAST_RUN_BITS: usize = 64;

/// The values in a block of deltas, and in each of its miniblocks, which the format wants as multiples of 128 and 32.
const BLOCK: usize = 256;
const MINIBLOCK: usize = 64;

pub(super) fn bits_of(greatest: u64) -> u32 {
    u64::BITS - greatest.leading_zeros()
}

/// Appends `count` values of `width` bits, lowest bit first. Zeros follow if there are fewer.
#[inline]
pub(super) fn pack(values: impl Iterator<Item = u64>, count: usize, width: u32, out: &mut Vec<u8>) {
    let (start, bytes) = (out.len(), (count * width as usize).div_ceil(8));
    out.resize(start + bytes + size_of::<u64>(), 0);
    let (room, mut at, mut word, mut bits) = (&mut out[start..], 0, 0_u64, 0);
    values.for_each(|value| {
        (word, bits) = (word | value << bits, bits + width);
        room[at..at + size_of::<u64>()].copy_from_slice(&word.to_le_bytes());
        (at, word, bits) = (at + bits as usize / 8, word >> (bits & !7), bits & 7);
    });
    out.truncate(start + bytes);
}

/// The hybrid of run lengths and bit packing, for dictionary indexes and definition levels.
pub(super) fn hybrid<T: Copy + Eq + Into<u64>>(values: &[T], width: u32, out: &mut Vec<u8>) {
    // Only the last packed run may be padded, so a run is looked for at every eighth value.
    let (mut start, mut at) = (0, 0);
    while let Some(group @ &[first, ..]) = values[at..].first_chunk::<8>() {
        let is_run = group.iter().fold(true, |is_run, &value| is_run & (value == first));
        let run = if is_run { values[at..].iter().take_while(|&&value| value == first).count() } else { 0 };
        if run >= 8 && run * width as usize >= LEAST_RUN_BITS {
            packed_run(&values[start..at], width, out);
            varint((run as u64) << 1, out);
            out.extend_from_slice(&first.into().to_le_bytes()[..width.div_ceil(8) as usize]);
            (start, at) = (at + run, at + run);
        } else {
            at += (run & !7).max(8);
        }
    }
    packed_run(&values[start..], width, out);
}

fn packed_run<T: Copy + Into<u64>>(values: &[T], width: u32, out: &mut Vec<u8>) {
    if !values.is_empty() {
        let groups = values.len().div_ceil(8);
        varint((groups as u64) << 1 | 1, out);
        match MOST_BITS / width {
            8.. => pack_joined::<8, T>(values, width, out),
            4.. => pack_joined::<4, T>(values, width, out),
            2.. => pack_joined::<2, T>(values, width, out),
            _ => pack_joined::<1, T>(values, width, out),
        }
    }
}

/// Packs whole groups of eight. Each step of `pack` waits for the one before, so `N` values take it together.
fn pack_joined<const N: usize, T: Copy + Into<u64>>(values: &[T], width: u32, out: &mut Vec<u8>) {
    let join = |values: &[T]| values.iter().rfold(0, |word: u64, &value| word << width | value.into());
    let (whole, rest) = values.as_chunks::<N>();
    let words = whole.iter().map(|values| join(values)).chain((!rest.is_empty()).then(|| join(rest)));
    pack(words, values.len().next_multiple_of(8) / N, width * N as u32, out);
}

/// `DELTA_BINARY_PACKED`. Any two of the words differ by less than half of what [`MOST_BITS`] hold.
pub(super) fn deltas(words: &[i64], out: &mut Vec<u8>) {
    [BLOCK, BLOCK / MINIBLOCK, words.len()].into_iter().for_each(|number| varint(number as u64, out));
    varint(zigzag(words.first().copied().unwrap_or(0)), out);
    let mut block = [0; BLOCK];
    for start in (1..words.len()).step_by(BLOCK) {
        let block = &mut block[..BLOCK.min(words.len() - start)];
        for ((delta, word), before) in block.iter_mut().zip(&words[start..]).zip(&words[start - 1..]) {
            *delta = word.wrapping_sub(*before);
        }
        let least = bounds(block, &[]).0;
        varint(zigzag(least), out);
        let widths = out.len();
        out.extend([0; BLOCK / MINIBLOCK]);
        for (number, miniblock) in block.chunks(MINIBLOCK).enumerate() {
            let offsets = miniblock.iter().map(|delta| delta.wrapping_sub(least).cast_unsigned());
            let width = bits_of(offsets.clone().fold(0, |all, offset| all | offset));
            out[widths + number] = width as u8;
            pack(offsets, MINIBLOCK, width, out);
        }
    }
}

fn zigzag(number: i64) -> u64 {
    (number << 1 ^ number >> 63).cast_unsigned()
}

fn varint(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packs_as_the_format_describes() {
        let mut out = Vec::new();
        hybrid(&[0_u32, 1, 2, 3, 4, 5, 6, 7], 3, &mut out);
        assert_eq!(out, [0b11, 0b1000_1000, 0b1100_0110, 0b1111_1010]);
        out.clear();
        hybrid(&[[300_u32; 100].as_slice(), &[1]].concat(), 9, &mut out);
        assert_eq!(out, [200, 1, 44, 1, 0b11, 1, 0, 0, 0, 0, 0, 0, 0, 0]);
        out.clear();
        deltas(&[1, 2, 3, 4, 5], &mut out);
        assert_eq!(out, [0x80, 2, 4, 5, 2, 2, 0, 0, 0, 0]);
    }
}
