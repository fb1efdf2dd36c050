//! What workers make of their morsels, put back into the order of the source.

use std::sync::Mutex;

use crate::base::locks::{lock, take};

/// Parts, each with the number of its morsel. Those of one morsel keep the order in which they were pushed.
pub(crate) struct MorselList<T>(Mutex<Vec<(usize, Option<T>)>>);

impl<T> MorselList<T> {
    pub fn push(&self, morsel: usize, part: T) {
        lock(&self.0).push((morsel, Some(part)));
    }

    /// Takes all parts, in order.
    pub fn take(&self) -> Vec<T> {
        let mut parts = take(&self.0);
        let (mut order, mut sorted) = (Vec::with_capacity(parts.len()), Vec::with_capacity(parts.len()));
        for (morsel, _) in &parts {
            order.push((*morsel, order.len()));
        }
        sort_positions(&mut order);
        for (_, position) in order {
            sorted.extend(parts[position].1.take());
        }
        sorted
    }
}

impl<T> Default for MorselList<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

/// Not generic, since a sort is much code and every query has its own row type.
#[inline(never)]
fn sort_positions(order: &mut [(usize, usize)]) {
    order.sort_unstable();
}
