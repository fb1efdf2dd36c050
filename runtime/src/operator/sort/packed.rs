//! A sort key as one integer, with its row's place in the input in the lowest bits.

use std::cmp::Ordering;
use std::ops::{BitXor, Shl, Shr, Sub};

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
    + Sub<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    fn low(self) -> u64;

    fn high(self) -> u64;

    /// Up to the highest that is set.
    fn bits(self) -> u32;

    /// With these bits set, shifted to the left.
    fn with(self, bits: u64, shift: u32) -> Self;
}

impl Packed for u64 {
    fn low(self) -> u64 {
        self
    }

    fn high(self) -> u64 {
        self
    }

    fn bits(self) -> u32 {
        Self::BITS - self.leading_zeros()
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

    fn high(self) -> u64 {
        (self >> 64) as u64
    }

    fn bits(self) -> u32 {
        Self::BITS - self.leading_zeros()
    }

    /// Half by half, which a loop does without a test of the shift for each row.
    #[inline(always)]
    fn with(self, bits: u64, shift: u32) -> Self {
        let high = if shift >= 64 { bits << (shift - 64) } else { bits.unbounded_shr(64 - shift) };
        self | Self::from(high) << 64 | Self::from(bits.unbounded_shl(shift))
    }
}

/// A row's *place* is the number of its piece, and then its own in that.
#[derive(Clone, Copy)]
pub(super) struct Places {
    row_bits: u32,
    pub bits: u32,
}

impl Places {
    /// There is at least one piece.
    pub fn new(pieces: &[KeyedRows<'_>]) -> Self {
        let row_bits = bits_for(pieces.iter().map(|piece| piece.rows.len as u64 - 1).max().unwrap_or(0));
        Self { row_bits, bits: row_bits + bits_for(pieces.len() as u64 - 1) }
    }

    #[inline(always)]
    pub fn of(self, piece: usize, row: usize) -> u64 {
        ((piece as u64) << self.row_bits) + row as u64
    }

    #[inline(always)]
    pub fn only(self, packed: impl Packed) -> u64 {
        packed.low() & ((1 << self.bits) - 1)
    }

    /// The piece and the row in it.
    #[inline(always)]
    pub fn locate(self, packed: impl Packed) -> (usize, usize) {
        let place = self.only(packed);
        ((place >> self.row_bits) as usize, (place & ((1 << self.row_bits) - 1)) as usize)
    }

    /// Whether two keys differ only in their places.
    #[inline(always)]
    pub fn ties<T: Packed>(self, a: T, b: T) -> bool {
        (a ^ b) < T::from(1 << self.bits)
    }
}

/// How keys of words are packed. Each word takes the bits that its range needs, for as long as they last.
pub(super) struct KeyLayout<'p, 'a> {
    pub pieces: &'p [KeyedRows<'a>],
    /// The words that are sorted by.
    pub columns: usize,
    /// Each with the number of low bits that there was no room for.
    fields: Vec<(BitField, u32)>,
    pub places: Places,
    /// Of the last field.
    pub lowest_bit: u32,
    /// Whether no bit of those words was left out.
    pub is_exact: bool,
}

impl<'p, 'a> KeyLayout<'p, 'a> {
    pub fn new(pieces: &'p [KeyedRows<'a>], columns: usize, mut room: u32) -> Self {
        let (places, mut fields, mut is_exact) = (Places::new(pieces), Vec::new(), true);
        for column in 0..columns {
            let (min, max) = KeyedRows::range(pieces, column);
            let needed = bits_for(max.abs_diff(min));
            let bits = needed.min(room - places.bits);
            (room, is_exact) = (room - bits, is_exact && bits == needed);
            fields.extend((bits > 0).then_some((BitField::new(min, bits, room), needed - bits)));
        }
        Self { pieces, columns, lowest_bit: if columns == 0 { places.bits } else { room }, fields, places, is_exact }
    }

    /// Packs the rows of a piece from `first` on.
    pub fn pack<T: Packed>(&self, piece: usize, first: usize, out: &mut [T]) {
        let places = self.places.of(piece, first)..;
        out.iter_mut().zip(places).for_each(|(out, place)| *out = place.into());
        for (&(field, dropped), words) in self.fields.iter().zip(&self.pieces[piece].words) {
            let rows = out.iter_mut().zip(&words[first..]);
            widest(
                #[inline(always)]
                move || rows.for_each(|(out, &word)| *out = out.with(field.offset(word) >> dropped, field.shift)),
            );
        }
    }

    /// Where the first word is.
    pub fn first_shift(&self) -> u32 {
        self.fields[0].0.shift
    }

    /// Compares two keys by all their words.
    pub fn compare<T: Packed>(&self, a: T, b: T) -> Ordering {
        let words = |(piece, row): (usize, usize)| self.pieces[piece].words.iter().map(move |words| words[row]);
        words(self.places.locate(a)).cmp(words(self.places.locate(b)))
    }
}
