//! Notices rows that come in the opposite of a top-N's order, so that each displaces one that was kept.
//!
//! A worker that meets them takes its next morsel from the other end of the source, where the best rows are.

/// A morsel is too costly if more than one in this many of its rows are taken.
const ROWS_PER_TAKEN: usize = 8;

#[derive(Default)]
pub(super) struct Direction {
    pub is_backward: bool,
    /// In the morsel so far.
    rows: usize,
    taken: usize,
}

impl Direction {
    pub fn note(&mut self, rows: usize, taken: usize) {
        (self.rows, self.taken) = (self.rows + rows, self.taken + taken);
    }

    pub fn end_morsel(&mut self) {
        *self = Self { is_backward: self.is_backward != (self.taken * ROWS_PER_TAKEN > self.rows), rows: 0, taken: 0 };
    }
}
