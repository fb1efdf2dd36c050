//! A sort key of words as one integer, with its row's place in the input in the lowest bits.

use std::cmp::Ordering;
use std::ops::{BitXor, Shl, Shr};

use crate::base::simd::widest;
use crate::key::bit_field::BitField;
use crate::key::rows::KeyedRows;
use crate::key::words::bits_for;

pub(super) trait Packed:
    Copy
    + Default
    + Ord
    + Send
    + Sync
    + From<u64>
    + BitXor<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    fn low(self) -> u64;

    /// With these bits set, shifted to the left.
    fn with(self, bits: u64, shift: u32) -> Self;
}

impl Packed for u64 {
    fn low(self) -> u64 {
        self
    }

    #[inline(always)]
    fn with(self, bits: u64, shift: u32) -> Self {
        self | bits << shift
    }
}

impl Packed for u128 {
    fn low(self) -> u64 {
        self as u64
    }

    /// Half by half, which a loop does without a test of the shift for each row.
    #[inline(always)]
    fn with(self, bits: u64, shift: u32) -> Self {
        let high = if shift >= 64 { bits << (shift - 64) } else { bits.unbounded_shr(64 - shift) };
        self | Self::from(high) << 64 | Self::from(bits.unbounded_shl(shift))
    }
}

/// How the keys of these pieces are packed. Each word takes the bits that its range needs, for as long as they last.
pub(super) struct KeyLayout<'p, 'a> {
    pub pieces: &'p [KeyedRows<'a>],
    /// Each with the number of low bits that there was no room for.
    fields: Vec<(BitField, u32)>,
    /// A place is the number of a piece, and then a row of it in this many bits.
    row_bits: u32,
    pub place_bits: u32,
    /// Whether no bit of a key was left out.
    pub is_exact: bool,
}

impl<'p, 'a> KeyLayout<'p, 'a> {
    /// There is at least one piece.
    pub fn new(pieces: &'p [KeyedRows<'a>], mut room: u32) -> Self {
        let row_bits = bits_for(pieces.iter().map(|piece| piece.rows.len as u64 - 1).max().unwrap_or(0));
        let place_bits = row_bits + bits_for(pieces.len() as u64 - 1);
        let (mut fields, mut is_exact) = (Vec::new(), true);
        for column in 0..pieces[0].words.len() {
            let (min, max) = KeyedRows::range(pieces, column);
            let needed = bits_for(max.abs_diff(min));
            let bits = needed.min(room - place_bits);
            (room, is_exact) = (room - bits, is_exact && bits == needed);
            fields.extend((bits > 0).then_some((BitField::new(min, bits, room), needed - bits)));
        }
        Self { pieces, fields, row_bits, place_bits, is_exact }
    }

    /// Packs the rows of a piece from `first` on.
    pub fn pack<T: Packed>(&self, piece: usize, first: usize, out: &mut [T]) {
        let places = ((piece as u64) << self.row_bits) + first as u64..;
        out.iter_mut().zip(places).for_each(|(out, place)| *out = place.into());
        for (&(field, dropped), words) in self.fields.iter().zip(&self.pieces[piece].words) {
            let rows = out.iter_mut().zip(&words[first..]);
            widest(
                #[inline(always)]
                move || rows.for_each(|(out, &word)| *out = out.with(field.offset(word) >> dropped, field.shift)),
            );
        }
    }

    /// The piece and the row in it.
    #[inline(always)]
    pub fn locate(&self, packed: impl Packed) -> (usize, usize) {
        let place = packed.low() & ((1 << self.place_bits) - 1);
        ((place >> self.row_bits) as usize, (place & ((1 << self.row_bits) - 1)) as usize)
    }

    /// Whether the packed parts of two keys are equal.
    #[inline(always)]
    pub fn ties<T: Packed>(&self, a: T, b: T) -> bool {
        (a ^ b) >> self.place_bits == T::default()
    }

    /// Whether the first words of two keys are equal. Those must have been packed whole.
    #[inline(always)]
    pub fn begin_alike<T: Packed>(&self, a: T, b: T) -> bool {
        (a ^ b) >> self.fields[0].0.shift == T::default()
    }

    /// Compares two keys by all their words.
    pub fn compare<T: Packed>(&self, a: T, b: T) -> Ordering {
        let words = |(piece, row): (usize, usize)| self.pieces[piece].words.iter().map(move |words| words[row]);
        words(self.locate(a)).cmp(words(self.locate(b)))
    }
}
