//! Cuts the positions of a window's sorted rows into consecutive runs.

use std::ops::Range;

use crate::base::error::Result;
use crate::run::context::Context;
use crate::vector::charged::ChargedVec;

pub(super) const BLOCK: usize = u64::BITS as usize;

/// Runs of any length.
#[derive(Default)]
pub(super) struct Segments {
    blocks: ChargedVec<Block>,
    positions: usize,
}

/// It tells all about its positions, so that a lookup misses the cache at most once.
#[derive(Clone, Copy)]
struct Block {
    /// A bit for each position that starts a run.
    starts: u64,
    runs_before: u32,
    /// The last start before it, and the first after it.
    earlier: u32,
    later: u32,
}

impl Segments {
    /// `starts` has a bit for each position. The first is set.
    pub fn new(starts: &[u64], positions: usize, context: &Context) -> Result<Self> {
        let (mut runs, mut last, mut later) = (0, 0, positions as u32);
        let mut blocks = ChargedVec::from_fn(starts.len(), context, |number| {
            let block = Block { starts: starts[number], runs_before: runs, earlier: last, later: 0 };
            runs += block.starts.count_ones();
            last = block.starts.checked_ilog2().map_or(last, |bit| (number * BLOCK) as u32 + bit);
            block
        })?;
        for (number, block) in blocks.iter_mut().enumerate().rev() {
            context.pace(number)?;
            block.later = later;
            later = if block.starts == 0 { later } else { (number * BLOCK) as u32 + block.starts.trailing_zeros() };
        }
        Ok(Self { blocks, positions })
    }

    pub fn positions(&self) -> usize {
        self.positions
    }

    /// The number of the run that this position is in.
    #[inline(always)]
    pub fn run_of(&self, position: usize) -> usize {
        let block = &self.blocks[position / BLOCK];
        (block.runs_before + (block.starts << (BLOCK - 1 - position % BLOCK)).count_ones()) as usize - 1
    }

    /// The positions of the run that this one is in.
    #[inline(always)]
    pub fn around(&self, position: usize) -> Range<usize> {
        let (block, bit) = (&self.blocks[position / BLOCK], position % BLOCK);
        let (before, after) = (block.starts << (BLOCK - 1 - bit), block.starts >> bit >> 1);
        let (start, end) =
            (position.wrapping_sub(before.leading_zeros() as usize), position + 1 + after.trailing_zeros() as usize);
        std::hint::select_unpredictable(before == 0, block.earlier as usize, start)
            ..std::hint::select_unpredictable(after == 0, block.later as usize, end)
    }
}

/// Runs that are about as long as morsels, and may have gaps between them.
pub(super) struct Stretches {
    /// The last lies beyond all positions.
    starts: Vec<usize>,
    /// For every `STEP`th position: the last run that starts no later.
    hints: Vec<u32>,
}

const STEP: usize = 1 << 10;

impl Stretches {
    /// The starts ascend.
    pub fn new(starts: impl Iterator<Item = usize>, positions: usize) -> Self {
        let (starts, mut run) = (Vec::from_iter(starts.chain([usize::MAX; 2])), 0);
        let hint = |position: usize| {
            run += starts[run + 1..].iter().take_while(|&&start| start <= position).count();
            run as u32
        };
        Self { hints: (0..positions).step_by(STEP).map(hint).collect(), starts }
    }

    /// The run that a position is in, and its offset there.
    #[inline(always)]
    pub fn find(&self, position: usize) -> (usize, usize) {
        let mut run = self.hints[position / STEP] as usize;
        while self.starts[run + 1] <= position {
            run += 1;
        }
        (run, position - self.starts[run])
    }
}
