//! Finds groups in an array, by a key that is packed from the observed range of each of its words.

use crate::base::buffers::ShortVec;
use crate::base::error::Result;
use crate::base::simd::widest;
use crate::key::bit_field::BitField;
use crate::key::words::{Words, range};
use crate::run::context::Context;
use crate::vector::charged::ChargedVec;

const VACANT: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct DenseGroups {
    /// One per word of the key.
    fields: Vec<BitField>,
    /// The group of each packed key.
    slots: ChargedVec<u32>,
}

#[derive(Clone, Copy)]
pub(super) struct Limits<'a> {
    pub slots: usize,
    /// By word of the key: the least and the greatest that can come. Empty if none is known.
    pub bounds: &'a [(i64, i64)],
}

/// A field takes its word's bounds once those need no more than this many bits beyond what has been seen.
const BITS_AHEAD: u32 = 3;

impl DenseGroups {
    /// Finds or adds the group of each row. Returns false if that takes too many slots.
    pub fn assign(
        &mut self,
        columns: &[Words],
        limits: Limits<'_>,
        keys: &mut Vec<i64>,
        groups: &mut [u32],
        context: &Context,
    ) -> Result<bool> {
        if !(self.pack(columns, groups)
            || (self.lay_out(columns, limits, keys, context)? && self.pack(columns, groups)))
        {
            return Ok(false);
        }
        let slots = &mut self.slots[..];
        for (row, packed) in groups.iter_mut().enumerate() {
            let slot = &mut slots[*packed as usize];
            if *slot == VACANT {
                std::hint::cold_path();
                *slot = (keys.len() / columns.len()) as u32;
                keys.extend(columns.iter().map(|column| column.words()[row]));
            }
            *packed = *slot;
        }
        Ok(true)
    }

    /// Returns whether every key fits the layout.
    fn pack(&self, columns: &[Words], packed: &mut [u32]) -> bool {
        packed.fill(0);
        let fits = |(field, column): (&BitField, &Words)| {
            let (field, packed) = (*field, &mut *packed);
            widest(
                #[inline(always)]
                move || {
                    let mut all_bits = 0;
                    for (packed, &word) in packed.iter_mut().zip(column.words()) {
                        all_bits |= field.offset(word);
                        *packed |= (field.offset(word) as u32) << field.shift;
                    }
                    all_bits <= field.mask
                },
            )
        };
        !self.fields.is_empty() && self.fields.iter().zip(columns).all(fits)
    }

    /// Makes room for the old keys and the new. Each field's spare room is split between its ends,
    /// so a new layout halves that room or widens the field, and there are few of them.
    fn lay_out(&mut self, columns: &[Words], limits: Limits<'_>, keys: &[i64], context: &Context) -> Result<bool> {
        let bits_of = |(min, max): (i64, i64)| u64::BITS - max.abs_diff(min).leading_zeros();
        let seen = |(offset, column): (usize, &Words)| {
            let old = keys.iter().skip(offset).step_by(columns.len());
            old.fold(range(column.words()), |(min, max), &word| (min.min(word), max.max(word)))
        };
        let mut ranges = ShortVec::from_iter(columns.iter().enumerate().map(seen));
        let Some(mut room) = limits.slots.ilog2().checked_sub(ranges.iter().map(|&range| bits_of(range)).sum()) else {
            return Ok(false);
        };
        // Keys that ascend would else outgrow one layout after another. A missing value's zero may be out of bounds.
        for (range, bounds) in ranges.iter_mut().zip(limits.bounds).filter(|_| !keys.is_empty()) {
            let whole = (range.0.min(bounds.0), range.1.max(bounds.1));
            let more = bits_of(whole) - bits_of(*range);
            if more <= room.min(BITS_AHEAD) {
                (*range, room) = (whole, room - more);
            }
        }
        self.fields.clear();
        let mut shift = 0;
        for (min, max) in ranges {
            let bits = bits_of((min, max));
            let spare = (1 << bits) - 1 - max.abs_diff(min);
            self.fields.push(BitField::new(min.wrapping_sub_unsigned(spare / 2), bits, shift));
            shift += bits;
        }
        self.slots.clear();
        self.slots.reserve(1 << shift, context)?.resize(1 << shift, VACANT);
        for (group, key) in keys.chunks_exact(columns.len()).enumerate() {
            let fields = self.fields.iter().zip(key);
            self.slots[fields.map(|(field, &word)| field.pack(word)).sum::<i64>() as usize] = group as u32;
        }
        Ok(true)
    }
}
