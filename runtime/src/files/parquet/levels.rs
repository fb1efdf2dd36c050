//! Which rows of a page have a value, and where that is among those that are stored.

use bytes::Bytes;

use super::hybrid::{Run, Runs, for_each_run};
use crate::base::simd::widest;

/// The definition levels of a flat column, as bits.
pub(super) struct Levels {
    /// The last block is spare, so that a read may reach past the rows.
    blocks: Vec<u64>,
    /// By block: the values before it.
    ranks: Vec<u32>,
}

/// For each pattern of eight rows: the position of each one's value among theirs, or eight if it has none.
static SPREADS: [[u8; 8]; 256] = {
    let (mut spreads, mut entry) = ([[8; 8]; 256], 0_usize);
    while entry < 256 * 8 {
        let (pattern, row) = (entry / 8, entry % 8);
        if pattern >> row & 1 == 1 {
            spreads[pattern][row] = (pattern & ((1 << row) - 1)).count_ones() as u8;
        }
        entry += 1;
    }
    spreads
};

impl Levels {
    pub fn new(bytes: &[u8], rows: usize) -> Option<Self> {
        let mut blocks = vec![0_u64; rows / 64 + 2];
        // Sets up to 64 bits, of which this many count.
        let mut set = |row: usize, count: usize, bits: u64| {
            let bits = u128::from(bits & u64::MAX >> (64 - count.min(64))) << (row % 64);
            blocks[row / 64] |= bits as u64;
            blocks[row / 64 + 1] |= (bits >> 64) as u64;
        };
        for_each_run(bytes, 1, rows, |start, length, run| {
            for done in (0..length).step_by(64) {
                let bits = match run {
                    Run::Repeated(0) => break,
                    Run::Repeated(1) => u64::MAX,
                    Run::Repeated(_) => return None,
                    Run::Packed(bytes) => match bytes[done / 8..].first_chunk() {
                        Some(&bits) => u64::from_le_bytes(bits),
                        None => bytes[done / 8..].iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)),
                    },
                };
                set(start + done, length - done, bits);
            }
            Some(())
        })?;
        Some(Self::of_blocks(blocks))
    }

    /// For a column inside optional structs, where only the `greatest` level is a value. `None` if a row has another
    /// one that has no bit in `allowed`.
    pub fn nested(bytes: Bytes, rows: usize, greatest: u32, allowed: u64) -> Option<Self> {
        let (runs, mut blocks) = (Runs::new(bytes, greatest.ilog2() as usize + 1, rows)?, vec![0_u64; rows / 64 + 2]);
        let (mut levels, mut seen, present) = ([0; 1 << 10], 0, 1_u64.checked_shl(greatest)?);
        for start in (0..rows).step_by(levels.len()) {
            let levels = &mut levels[..(rows - start).min(1 << 10)];
            runs.read(start, levels);
            widest(
                #[inline(always)]
                || {
                    seen |= levels.iter().fold(0, |seen, &level| seen | 1_u64 << level.min(63));
                    for (block, levels) in blocks[start / 64..].iter_mut().zip(levels.chunks(64)) {
                        *block = levels
                            .iter()
                            .zip(0..)
                            .fold(0, |bits, (&level, row)| bits | u64::from(level == greatest) << row);
                    }
                },
            );
        }
        (seen & !(allowed | present) == 0).then(|| Self::of_blocks(blocks))
    }

    fn of_blocks(blocks: Vec<u64>) -> Self {
        let mut before = 0;
        let ranks = blocks.iter().map(|block| (before, before += block.count_ones()).0).collect();
        Self { blocks, ranks }
    }

    /// The number of rows that have a value.
    pub fn values(&self) -> usize {
        self.ranks[self.ranks.len() - 1] as usize
    }

    /// The number of values before this row.
    #[inline(always)]
    pub fn rank(&self, row: usize) -> usize {
        (self.ranks[row / 64] + (self.blocks[row / 64] & ((1 << (row % 64)) - 1)).count_ones()) as usize
    }

    #[inline(always)]
    pub fn is_present(&self, row: usize) -> bool {
        self.blocks[row / 64] >> (row % 64) & 1 == 1
    }

    /// Replaces each row with the position of its value. One that has none gets that of a neighbour.
    pub fn rank_all(&self, rows: &mut [u32]) {
        let last = self.values().saturating_sub(1);
        widest(
            #[inline(always)]
            || rows.iter_mut().for_each(|row| *row = self.rank(*row as usize).min(last) as u32),
        );
    }

    /// `out` is the rows from `first` on, and starts with their values. Moves each to its row, and fills the gaps.
    pub fn spread(&self, first: usize, out: &mut [u32], missing: u32) {
        let (mut left, whole) = (self.rank(first + out.len()) - self.rank(first), out.len() / 8 * 8);
        if left == out.len() {
            return;
        }
        for row in (whole..out.len()).rev() {
            left -= usize::from(self.is_present(first + row));
            out[row] = if self.is_present(first + row) { out[left] } else { missing };
        }
        widest(
            #[inline(always)]
            move || {
                let mut window = [missing; 16];
                for row in (0..whole / 8).rev().map(|group| group * 8) {
                    let (block, shift) = ((first + row) / 64, (first + row) % 64);
                    let pattern = (self.blocks[block] >> shift | self.blocks[block + 1] << 1 << (63 - shift)) as u8;
                    left -= pattern.count_ones() as usize;
                    window[..8].copy_from_slice(&out[left..left + 8]);
                    let spread = SPREADS[usize::from(pattern)].map(|at| window[usize::from(at % 16)]);
                    out[row..row + 8].copy_from_slice(&spread);
                }
            },
        );
    }
}
