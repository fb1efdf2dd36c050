//! Packs the words of a key into fewer, as far as their bounds are known before the scan.

use crate::base::simd::widest;
use crate::key::bit_field::BitField;
use crate::key::part::KeyPart;
use crate::key::words::{Words, bits_for};

#[derive(Clone)]
pub(crate) struct Packing {
    /// By column. None if each keeps its own word.
    fields: Vec<PackedColumn>,
    pub columns: usize,
    /// By column. Empty if none is known.
    pub bounds: Vec<(i64, i64)>,
    /// The words of a packed key.
    pub width: usize,
}

/// Where one column is in a packed key.
#[derive(Clone, Copy)]
pub(crate) struct PackedColumn {
    word: usize,
    bits: BitField,
}

impl PackedColumn {
    #[inline(always)]
    pub fn read(self, key: &[i64]) -> i64 {
        self.bits.unpack(key[self.word])
    }
}

impl Packing {
    pub fn of(key: &[&KeyPart<'_>]) -> Self {
        let bounds = || key.iter().flat_map(|part| part.bounds());
        let packing = Self::new(bounds(), crate::key::part::width(key));
        let is_known = bounds().any(|bounds| bounds != (i64::MIN, i64::MAX));
        Self { bounds: bounds().filter(|_| is_known).collect(), ..packing }
    }

    fn new(bounds: impl Iterator<Item = (i64, i64)>, columns: usize) -> Self {
        let unpacked = Self { fields: Vec::new(), columns, bounds: Vec::new(), width: columns };
        if columns < 2 {
            return unpacked;
        }
        let mut taken = Vec::new();
        let place = |(min, max): (i64, i64)| {
            let bits = bits_for(max.abs_diff(min));
            let word = taken.iter().position(|taken| taken + bits <= u64::BITS).unwrap_or(taken.len());
            taken.resize(taken.len().max(word + 1), 0);
            taken[word] += bits;
            PackedColumn { word, bits: BitField::new(min, bits, taken[word] - bits) }
        };
        let fields = bounds.map(place).collect();
        if taken.len() < columns { Self { fields, width: taken.len(), ..unpacked } } else { unpacked }
    }

    pub fn packs(&self) -> bool {
        self.width < self.columns
    }

    pub(crate) fn field(&self, column: usize) -> PackedColumn {
        self.fields.get(column).copied().unwrap_or(PackedColumn { word: column, bits: BitField::new(0, u64::BITS, 0) })
    }

    /// Writes the packed keys of a chunk, one after another.
    pub fn pack_columns(&self, columns: &[Words], keys: &mut [i64]) {
        keys.fill(0);
        for (column, words) in columns.iter().enumerate() {
            let (field, words, keys) = (self.field(column), words.words(), &mut *keys);
            if self.width == 1 {
                widest(
                    #[inline(always)]
                    move || keys.iter_mut().zip(words).for_each(|(key, &word)| *key |= field.bits.pack(word)),
                );
            } else {
                keys.chunks_exact_mut(self.width)
                    .zip(words)
                    .for_each(|(key, &word)| key[field.word] |= field.bits.pack(word));
            }
        }
    }

    /// Packs keys that have a word for each column, and gives the number of words that they then take.
    pub fn pack_keys(&self, keys: &mut [i64]) -> usize {
        if !self.packs() {
            return keys.len();
        }
        let (count, mut packed) = (keys.len() / self.columns, vec![0; self.width]);
        for key in 0..count {
            packed.fill(0);
            let words = self.fields.iter().zip(&keys[key * self.columns..]);
            words.for_each(|(field, &word)| packed[field.word] |= field.bits.pack(word));
            keys[key * self.width..][..self.width].copy_from_slice(&packed);
        }
        count * self.width
    }
}

#[cfg(test)]
mod tests {
    use super::Packing;

    #[test]
    fn a_packed_key_gives_its_words_back() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..2000 {
            let bounds = Vec::from_iter((0..random.usize(1..7)).map(|_| {
                let min = [0, i64::MIN, random.i64(..)][random.usize(..3)];
                (min, min.saturating_add_unsigned(random.u64(..).unbounded_shr(random.u32(..70))))
            }));
            let draw = |&(min, max): &(i64, i64)| [min, max, random.i64(min..=max)][random.usize(..3)];
            let words = Vec::from_iter(bounds.iter().cycle().take(bounds.len() * 3).map(draw));
            let (packing, mut keys) = (Packing::new(bounds.iter().copied(), bounds.len()), words.clone());
            let len = packing.pack_keys(&mut keys);
            let read = |key| Vec::from_iter((0..bounds.len()).map(|column| packing.field(column).read(key)));
            assert_eq!(Vec::from_iter(keys[..len].chunks(packing.width).flat_map(read)), words);
        }
    }

    #[test]
    fn a_word_is_filled_to_its_last_bit() {
        let width = |bounds: &[(i64, i64)]| Packing::new(bounds.iter().copied(), bounds.len()).width;
        assert_eq!(width(&[(0, i64::MAX), (5, 6)]), 1);
        assert_eq!(width(&[(0, i64::MAX), (5, 7)]), 2);
        assert_eq!(width(&[(0, 9), (i64::MIN, i64::MAX), (-9, 0)]), 2);
    }
}
