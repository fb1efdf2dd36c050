//! Decompresses Snappy, with a loop of its own for pages of 64-bit integers.
//!
//! An encoder gives most such integers two elements: a literal of the low bytes, and a copy of the high ones from an
//! earlier integer. Taking the two as one word is 1.5 to 1.8 times as fast as the `snap` crate, which does the rest.

use super::hybrid::varint;

/// No element gives more than this many bytes for each of its own.
pub(super) const MOST_RATIO: usize = 22;

/// The crate is faster where more than one element in this many bytes is no part of a word.
const BYTES_PER_MISS: usize = 48;
const FREE_MISSES: usize = 256;

/// `None` unless the input gives exactly as many bytes as `out` has.
pub(super) fn decompress(input: &[u8], out: &mut [u8], holds_words: bool) -> Option<()> {
    if holds_words && by_words(input, out).is_some() {
        return Some(());
    }
    (snap::raw::Decoder::new().decompress(input, out).ok()? == out.len()).then_some(())
}

/// Where the output starts, if the input is one literal of this length. Packed indexes seldom compress.
pub(super) fn literal_start(input: &[u8], length: usize) -> Option<usize> {
    let mut rest = input;
    (varint(&mut rest)? == length).then_some(())?;
    let tag = usize::from(*rest.split_off_first().filter(|&&tag| tag & 3 == 0)?);
    (literal_length(tag, &mut rest)? == length && rest.len() == length).then(|| input.len() - length)
}

/// `None` also where too few of the elements are words.
fn by_words(mut input: &[u8], out: &mut [u8]) -> Option<()> {
    (varint(&mut input)? == out.len()).then_some(())?;
    let (mut read, mut written, mut misses) = (0, 0, 0);
    loop {
        // Definition levels may come first, so the words start anywhere.
        let phase = written % 8;
        written = copy_words(input, &mut read, out[phase..].as_chunks_mut().0, written / 8) * 8 + phase;
        if read == input.len() {
            return (written == out.len()).then_some(());
        }
        misses += 1;
        (misses <= FREE_MISSES + written / BYTES_PER_MISS).then_some(())?;
        let mut rest = &input[read..];
        written += copy_element(&mut rest, out, written)?;
        read = input.len() - rest.len();
    }
}

/// What the tag of a copy says, if that copy can end a word.
#[derive(Clone, Copy)]
struct WordCopy {
    /// The bits of the word that it gives.
    copied: u64,
    /// The tag of the literal that gives the others. No tag is 256.
    literal: u16,
    /// The offset is the two bytes after the tag under this mask, with these high bits.
    offset_mask: u16,
    offset_high: u16,
}

static WORD_COPIES: [WordCopy; 256] = {
    let mut copies = [WordCopy { copied: 0, literal: 256, offset_mask: 0, offset_high: 0 }; 256];
    let mut tag = 0;
    while tag < 256 {
        let (length, offset_mask, offset_high) = match tag & 3 {
            1 => ((tag >> 2 & 7) + 4, 0xFF, tag >> 5 << 8),
            2 => ((tag >> 2) + 1, 0xFFFF, 0),
            _ => (0, 0, 0),
        };
        if 4 <= length && length < 8 {
            let (copied, literal) = (u64::MAX << (8 * (8 - length)), (7 - length) << 2);
            copies[tag as usize] = WordCopy { copied, literal, offset_mask, offset_high };
        }
        tag += 1;
    }
    copies
};

/// Goes on from this word for as long as the elements pair up, and returns the number of the next.
#[inline(never)]
fn copy_words(input: &[u8], read: &mut usize, out: &mut [[u8; 8]], mut word: usize) -> usize {
    const WINDOW: usize = 10;
    let (Some(last), mut at) = (input.len().checked_sub(WINDOW), *read) else { return word };
    while at <= last && word < out.len() {
        let Some(window) = input[at..].first_chunk::<WINDOW>() else { break };
        let load = |start: usize| window[start..].first_chunk().map_or(0, |&bytes| u64::from_le_bytes(bytes));
        let tag = window[0];
        // The tag of a literal of `n + 1` bytes is `4 * n`, so this skips all of them but the first.
        let element = load(2).wrapping_shr(u32::from(tag) * 2) as usize;
        let copy = &WORD_COPIES[element & 0xFF];
        let offset = usize::from((element >> 8) as u16 & copy.offset_mask | copy.offset_high);
        // An offset that is no multiple of eight becomes too large.
        let earlier = word.wrapping_sub(offset.rotate_right(3));
        if u16::from(tag) != copy.literal || earlier >= word {
            break;
        }
        out[word] = (load(1) & !copy.copied | u64::from_le_bytes(out[earlier]) & copy.copied).to_le_bytes();
        word += 1;
        at += 3 + usize::from(tag >> 2) + (element & 3);
    }
    *read = at;
    word
}

/// Takes any one element, and returns the number of bytes that it gave.
#[inline(always)]
fn copy_element(input: &mut &[u8], out: &mut [u8], written: usize) -> Option<usize> {
    let tag = usize::from(*input.split_off_first()?);
    let (length, offset) = match tag & 3 {
        0 => {
            let length = literal_length(tag, input)?;
            match (input.first_chunk::<8>(), out[written..].first_chunk_mut()) {
                (Some(bytes), Some(out)) if length <= 8 => *out = *bytes,
                _ => out[written..].get_mut(..length)?.copy_from_slice(input.get(..length)?),
            }
            *input = &input[length..];
            return Some(length);
        }
        1 => ((tag >> 2 & 7) + 4, tag >> 5 << 8 | number(input, 1)?),
        2 => ((tag >> 2) + 1, number(input, 2)?),
        _ => ((tag >> 2) + 1, number(input, 4)?),
    };
    ((1..=written).contains(&offset) && length <= out.len() - written).then_some(())?;
    // A copy may overlap its own output.
    if offset >= 8 && length + 8 <= out.len() - written {
        (written..written + length).step_by(8).for_each(|at| out.copy_within(at - offset..at - offset + 8, at));
    } else {
        (written..written + length).for_each(|at| out[at] = out[at - offset]);
    }
    Some(length)
}

#[inline(always)]
fn literal_length(tag: usize, input: &mut &[u8]) -> Option<usize> {
    if tag >> 2 < 60 { tag >> 2 } else { number(input, (tag >> 2) - 59)? }.checked_add(1)
}

#[inline(always)]
fn number(input: &mut &[u8], bytes: usize) -> Option<usize> {
    Some(input.split_off(..bytes)?.iter().rfold(0, |all, &byte| all << 8 | usize::from(byte)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn agrees_with_the_crate() {
        let files = std::env::var("FUZZ_FILES").map_or(400, |files| files.parse().unwrap());
        let (mut random, mut taken) = (fastrand::Rng::with_seed(3), 0);
        for _ in 0..files {
            let (bits, step) = (random.u32(1..48), random.i64(0..3));
            let mut plain = Vec::from_iter((0..random.usize(..100)).map(|_| random.u8(..)));
            plain.extend((0..random.i64(0..700)).flat_map(|n| (n * step + random.i64(-9..1 << bits)).to_le_bytes()));
            let mut packed = snap::raw::Encoder::new().compress_vec(&plain).unwrap();
            for damage in 0..8 {
                let (mut ours, theirs) = (vec![0; plain.len()], snap::raw::Decoder::new().decompress_vec(&packed));
                if super::by_words(&packed, &mut ours).is_some() {
                    assert_eq!(ours, theirs.unwrap());
                    taken += usize::from(damage == 0);
                }
                let position = random.usize(packed.len().min(3) - 1..packed.len());
                packed[position] ^= 1 << random.u8(..7);
            }
        }
        assert!(taken > files / 2, "our loop took only {taken}");
    }
}
