//! The values of the first chunk that an interner was given. They never change, so they are read without a lock.
//!
//! A key with few values mostly has no others, and neither has a small input.

use std::sync::OnceLock;

use crate::base::hash::mix;
use crate::encoding::distinct::{Distinct, ValueList};
use crate::memory::Charge;

/// So sparse a table seldom needs a second probe, which would be mispredicted.
const SLOTS_PER_VALUE: usize = 8;

pub(super) struct Head<S> {
    /// A value's index is its code.
    pub values: Distinct<S>,
    /// The packed values with their codes, by linear probing. It spares them a hash and a comparison of their bytes.
    short: OnceLock<Vec<([u64; 2], u32)>>,
    _charge: Charge,
}

#[inline(always)]
fn home(packed: [u64; 2], slots: usize) -> usize {
    (mix(packed[0], packed[1].rotate_left(29) as i64) >> 32) as usize & (slots - 1)
}

impl<S: ValueList> Head<S> {
    pub fn new(values: Distinct<S>, charge: Charge) -> Self {
        Self { values, short: OnceLock::new(), _charge: charge }
    }

    #[inline(always)]
    pub fn find_packed(&self, packed: [u64; 2]) -> Option<u32> {
        let slots = self.short.get_or_init(|| self.pack());
        let mut slot = home(packed, slots.len());
        loop {
            match slots[slot] {
                ([first, second], code) if (first ^ packed[0]) | (second ^ packed[1]) == 0 => return Some(code),
                ([_, 0], _) => return None,
                _ => slot = (slot + 1) & (slots.len() - 1),
            }
        }
    }

    fn pack(&self) -> Vec<([u64; 2], u32)> {
        let len = (self.values.len() * SLOTS_PER_VALUE).next_power_of_two();
        let mut slots = vec![([0; 2], 0); len];
        for code in 0..self.values.len() {
            let Some(packed) = S::packed(self.values.store().get(code)) else { continue };
            let mut slot = home(packed, len);
            while slots[slot].0[1] != 0 {
                slot = (slot + 1) & (len - 1);
            }
            slots[slot] = (packed, code as u32);
        }
        slots
    }
}
