//! Columns that change, in *blocks* of one zone each. Clones share a block until one of them writes to it.

use std::sync::Arc;

use super::integers::{Integers, Offsets, ZONE_ROWS, bounds, widen, with_offsets};

impl Integers {
    pub(crate) fn push_to_blocks(&mut self, word: Option<i64>) {
        if self.len().is_multiple_of(ZONE_ROWS) {
            self.blocks.push(Arc::default());
            self.zones.push((i64::MAX, i64::MIN));
        }
        let last = self.blocks.len() - 1;
        Arc::make_mut(&mut self.blocks[last]).push(word);
        self.follow(last);
    }

    pub(crate) fn set_in_blocks(&mut self, row: usize, word: Option<i64>) {
        Arc::make_mut(&mut self.blocks[row / ZONE_ROWS]).set(row % ZONE_ROWS, word);
        self.follow(row / ZONE_ROWS);
    }

    pub(crate) fn pop_from_blocks(&mut self) {
        let last = self.blocks.last_mut().expect("there is a row");
        if last.len() > 1 {
            let last = Arc::make_mut(last);
            with_offsets!(&mut last.offsets, offsets => _ = offsets.pop());
            last.present.pop();
        } else {
            self.blocks.pop();
            self.zones.pop();
            self.bound_by_zones();
        }
    }

    /// Takes over what has become of a block's bounds.
    #[inline]
    fn follow(&mut self, number: usize) {
        let Self { min, max, ref present, .. } = *self.blocks[number];
        let before = std::mem::replace(&mut self.zones[number], (min, max));
        (self.min, self.max, self.has_gaps) =
            (self.min.min(min), self.max.max(max), self.has_gaps || !present.is_empty());
        if min > before.0 || max < before.1 {
            self.bound_by_zones();
        }
    }

    fn bound_by_zones(&mut self) {
        (self.min, self.max) =
            self.zones.iter().fold((i64::MAX, i64::MIN), |(min, max), zone| (min.min(zone.0), max.max(zone.1)));
    }

    fn set(&mut self, row: usize, word: Option<i64>) {
        if word.is_none() || !self.present.is_empty() {
            self.present.resize(self.len(), true);
            self.present[row] = word.is_some();
        }
        let Some(word) = word else { return };
        if self.fits(word) {
            (self.min, self.max) = (self.min.min(word), self.max.max(word));
        } else {
            // The values that have been replaced would else keep it wide for ever.
            let mut words = [0; ZONE_ROWS];
            let (words, base) = (&mut words[..self.len()], self.base);
            with_offsets!(&self.offsets, offsets => for (word, &offset) in words.iter_mut().zip(offsets) {
                *word = base.wrapping_add_unsigned(widen(offset));
            });
            words[row] = word;
            (self.min, self.max) = bounds(words, &self.present);
            self.recode();
        }
        with_offsets!(&mut self.offsets, offsets => offsets[row] = word.abs_diff(self.base) as _);
    }
}

/// Values of any type.
#[derive(Clone)]
pub struct Blocks<T>(Vec<Arc<Vec<T>>>);

impl<T> Default for Blocks<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Clone> Blocks<T> {
    #[inline(always)]
    pub(crate) fn get(&self, row: usize) -> &T {
        &self.0[row / ZONE_ROWS][row % ZONE_ROWS]
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, row: usize) -> &mut T {
        &mut Arc::make_mut(&mut self.0[row / ZONE_ROWS])[row % ZONE_ROWS]
    }

    pub(crate) fn push(&mut self, value: T) {
        match self.0.last_mut().filter(|last| last.len() < ZONE_ROWS) {
            Some(last) => Arc::make_mut(last).push(value),
            None => self.0.push(Arc::new(vec![value])),
        }
    }

    pub(crate) fn pop(&mut self) {
        match self.0.last_mut().filter(|last| last.len() > 1) {
            Some(last) => drop(Arc::make_mut(last).pop()),
            None => drop(self.0.pop()),
        }
    }
}
