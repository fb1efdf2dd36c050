//! Finds groups in an array, by a key that is packed from the observed range of each of its words.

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

impl DenseGroups {
    /// Finds or adds the group of each row. Returns false if that takes more than `max_slots`.
    pub fn assign(
        &mut self,
        columns: &[Words],
        max_slots: usize,
        keys: &mut Vec<i64>,
        groups: &mut [u32],
        context: &Context,
    ) -> Result<bool> {
        if !(self.pack(columns, groups)
            || (self.lay_out(columns, max_slots, keys, context)? && self.pack(columns, groups)))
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
    fn lay_out(&mut self, columns: &[Words], max_slots: usize, keys: &[i64], context: &Context) -> Result<bool> {
        self.fields.clear();
        let mut shift = 0;
        for (offset, column) in columns.iter().enumerate() {
            let old = keys.iter().skip(offset).step_by(columns.len());
            let (min, max) = old.fold(range(column.words()), |(min, max), &word| (min.min(word), max.max(word)));
            let span = max.abs_diff(min);
            let bits = u64::BITS - span.leading_zeros();
            if shift + bits > max_slots.ilog2() {
                return Ok(false);
            }
            let spare = (1 << bits) - 1 - span;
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
