//! Encodes one row group's numbers, times or booleans: by a dictionary if they repeat, else as deltas or as they are.

use hashbrown::HashTable;
use parquet::basic::{Encoding, Type as Physical};
use parquet::errors::Result;
use parquet::schema::types::ColumnDescPtr;

use super::packing::{MOST_BITS, bits_of, deltas, pack};
use super::pages::{Bounds, EncodedChunk, PAGE_ROWS, PageFacts, Pages, indexes};
use crate::base::hash::{WordHasher, mix};
use crate::encoding::integers::{Integers, Offsets, bounds, widen, with_offsets};
use crate::encoding::text::looks_distinct;
use crate::files::field::Kind;
use crate::value::word::Word;

/// Words that span less are numbered through an array.
const DIRECT_SPAN: u64 = 1 << 17;

/// A dictionary has at most one entry for this many values. Deltas do well with fewer repeats than plain values do.
const REPEATS_BESIDE_DELTAS: usize = 8;
const REPEATS_BESIDE_PLAIN: usize = 3;

pub(super) fn encode(integers: &Integers, kind: &Kind, column: ColumnDescPtr) -> Result<EncodedChunk> {
    let (mut words, physical) = (present_words(integers), column.physical_type());
    // Readers work out deltas in the column's own width, where these then cannot wrap.
    let has_deltas = match physical {
        Physical::INT32 => integers.span() < 1 << 30,
        Physical::INT64 => bits_of(integers.span()) < MOST_BITS,
        _ => false,
    };
    let most_entries = words.len() / if has_deltas { REPEATS_BESIDE_DELTAS } else { REPEATS_BESIDE_PLAIN };
    let dictionary = if physical == Physical::BOOLEAN { None } else { dictionary(&words, integers, most_entries) };
    let encoding = match dictionary {
        Some(_) => Encoding::RLE_DICTIONARY,
        None if has_deltas && !words.is_empty() => Encoding::DELTA_BINARY_PACKED,
        None => Encoding::PLAIN,
    };
    let mut pages = Pages::new(column, encoding);
    if let Some(Dictionary { entries, .. }) = &dictionary {
        pages.dictionary(entries.len(), |out| plain(entries, physical, out))?;
    }
    let (mut first, mut extremes) = (0, Vec::new());
    for start in (0..integers.len()).step_by(PAGE_ROWS) {
        let rows = PAGE_ROWS.min(integers.len() - start);
        let present = integers.present.get(start..start + rows).unwrap_or_default();
        let values = first..first + rows - present.iter().filter(|&&is_present| !is_present).count();
        let ends = ends(&words[values.clone()], kind);
        let bounds = ends.and_then(|ends| bounds_of(ends, physical));
        first = values.end;
        extremes.extend(ends.into_iter().flatten());
        pages.data(PageFacts { rows, present, bounds, text_bytes: None }, |out| match &dictionary {
            Some(Dictionary { entries, codes }) => indexes(&codes[values], entries.len(), out),
            None if encoding == Encoding::PLAIN => plain(&words[values], physical, out),
            None => {
                let words = &mut words[values];
                if physical == Physical::INT32 {
                    // A `u32` is stored as the `i32` with its bits. Only the first is written whole.
                    let shift = words.first().map_or(0, |&first| i64::from(first as i32) - first);
                    words.iter_mut().for_each(|word| *word += shift);
                }
                deltas(words, out);
            }
        })?;
    }
    pages.finish(ends(&extremes, kind).and_then(|ends| bounds_of(ends, physical)))
}

fn present_words(integers: &Integers) -> Vec<i64> {
    let base = integers.base;
    let mut words: Vec<_> = with_offsets!(&integers.offsets, offsets => {
        offsets.iter().map(|&offset| base.wrapping_add_unsigned(widen(offset))).collect()
    });
    if !integers.present.is_empty() {
        let mut kept = 0;
        for (row, &is_present) in integers.present.iter().enumerate() {
            words[kept] = words[row];
            kept += usize::from(is_present);
        }
        words.truncate(kept);
    }
    words
}

struct Dictionary {
    entries: Vec<i64>,
    codes: Vec<u32>,
}

/// `None` if it would be empty, or have more than so many entries.
fn dictionary(words: &[i64], integers: &Integers, most_entries: usize) -> Option<Dictionary> {
    let (mut entries, mut codes) = (Vec::new(), vec![0; words.len()]);
    let mut add = |word: i64| (entries.len() < most_entries).then(|| (entries.push(word), entries.len() as u32 - 1).1);
    if integers.span() <= DIRECT_SPAN {
        let (mut known, min) = (vec![u32::MAX; integers.span() as usize], integers.min);
        for (code, &word) in codes.iter_mut().zip(words) {
            let known = &mut known[word.wrapping_sub(min) as usize];
            if *known == u32::MAX {
                *known = add(word)?;
            }
            *code = *known;
        }
    } else {
        let (mut known, seed) = (HashTable::<(i64, u32)>::with_capacity(most_entries), WordHasher::default().seed);
        for (row, (code, &word)) in codes.iter_mut().zip(words).enumerate() {
            *code = match known.find(mix(seed, word), |known| known.0 == word) {
                Some(known) => known.1,
                None if looks_distinct(known.len(), row) => return None,
                None => known.insert_unique(mix(seed, word), (word, add(word)?), |known| mix(seed, known.0)).get().1,
            };
        }
    }
    (!entries.is_empty()).then_some(Dictionary { entries, codes })
}

fn plain(words: &[i64], physical: Physical, out: &mut Vec<u8>) {
    fn each<const BYTES: usize>(words: &[i64], out: &mut Vec<u8>, bytes: impl Fn(i64) -> [u8; BYTES]) {
        let start = out.len();
        out.resize(start + words.len() * BYTES, 0);
        out[start..].as_chunks_mut().0.iter_mut().zip(words).for_each(|(out, &word)| *out = bytes(word));
    }
    match physical {
        Physical::BOOLEAN => pack(words.iter().map(|&word| u64::from(word != 0)), words.len(), 1, out),
        Physical::INT32 => each(words, out, |word| (word as i32).to_le_bytes()),
        Physical::FLOAT => each(words, out, |word| f32::from_stored(word).to_le_bytes()),
        Physical::INT64 | Physical::DOUBLE => each(words, out, i64::to_le_bytes),
        // A decimal of 19 digits: nine bytes of two's complement, the highest first.
        Physical::FIXED_LEN_BYTE_ARRAY => each(words, out, |word| {
            let mut bytes = [(word >> 63) as u8; 9];
            bytes[1..].copy_from_slice(&word.to_be_bytes());
            bytes
        }),
        Physical::BYTE_ARRAY | Physical::INT96 => unreachable!("no word is written as {physical}"),
    }
}

/// The words of the least and the greatest value. A NaN is at one of the ends, by its sign.
fn ends(words: &[i64], kind: &Kind) -> Option<[i64; 2]> {
    let (first, (least, greatest)) = (*words.first()?, bounds(words, &[]));
    // Each of these maps a word to one in the order of its value, and back.
    let rank: fn(i64) -> i64 = match kind {
        Kind::Float { .. } if least < 0 => |bits| bits ^ ((bits >> 63).cast_unsigned() >> 1).cast_signed(),
        Kind::Integer { signed: false, .. } if least < 0 => |word| word ^ i64::MIN,
        _ => return Some([least, greatest]),
    };
    let ranks = words.iter().map(|&word| rank(word));
    Some(ranks.fold([rank(first); 2], |[least, greatest], rank| [least.min(rank), greatest.max(rank)]).map(rank))
}

/// Floats get none beside a NaN, on whose place readers disagree. A zero stands for both zeros, as older ones expect.
fn bounds_of(mut ends: [i64; 2], physical: Physical) -> Option<Bounds> {
    let mut are_exact = [true; 2];
    if matches!(physical, Physical::FLOAT | Physical::DOUBLE) {
        for ((end, is_exact), zero) in ends.iter_mut().zip(&mut are_exact).zip([-0.0_f64, 0.0]) {
            if Some(f64::from_stored(*end)).filter(|float| !float.is_nan())? == 0.0 {
                (*is_exact, *end) = (*end == zero.to_stored(), zero.to_stored());
            }
        }
    }
    let bytes = |word| {
        let mut bytes = Vec::new();
        plain(&[word], physical, &mut bytes);
        bytes
    };
    Some(Bounds { ends: ends.map(bytes), are_exact })
}
