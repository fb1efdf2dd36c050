//! Where one word goes in a key that is packed into fewer bits.

/// The word is stored as its offset from a base.
#[derive(Clone, Copy)]
pub(crate) struct BitField {
    base: i64,
    pub mask: u64,
    pub shift: u32,
}

impl BitField {
    pub fn new(base: i64, bits: u32, shift: u32) -> Self {
        Self { base, mask: u64::MAX.unbounded_shr(u64::BITS - bits), shift }
    }

    #[inline(always)]
    pub fn offset(self, word: i64) -> u64 {
        word.wrapping_sub(self.base) as u64
    }

    /// The mask is for a missing value, whose word need not be in bounds.
    #[inline(always)]
    pub fn pack(self, word: i64) -> i64 {
        ((self.offset(word) & self.mask) << self.shift) as i64
    }

    #[inline(always)]
    pub fn unpack(self, packed: i64) -> i64 {
        self.base.wrapping_add_unsigned(packed as u64 >> self.shift & self.mask)
    }
}
