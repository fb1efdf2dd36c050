//! Cuts the positions of a window's sorted rows into consecutive runs.

use std::ops::Range;

use crate::base::error::Result;
use crate::run::context::Context;
use crate::vector::charged::ChargedVec;

const BLOCK: usize = u32::BITS as usize;

pub(super) struct Segments {
    /// For each block of positions: a bit for each that starts a run, and the number of runs that start before it.
    blocks: ChargedVec<(u32, u32)>,
    /// The last one is the end.
    starts: ChargedVec<u32>,
}

impl Segments {
    /// The first item starts a run.
    pub fn new<T: Copy>(items: &[T], starts_run: impl Fn(T) -> bool, context: &Context) -> Result<Self> {
        let mut runs = 0;
        let blocks = ChargedVec::from_fn(items.len().div_ceil(BLOCK), context, |block| {
            let items = &items[block * BLOCK..items.len().min((block + 1) * BLOCK)];
            let bits = items.iter().enumerate().fold(0, |bits, (bit, &item)| bits | u32::from(starts_run(item)) << bit);
            runs += bits.count_ones();
            (bits, runs - bits.count_ones())
        })?;
        let mut starts = ChargedVec::with_capacity(runs as usize + 1, context)?;
        for (block, &(mut bits, _)) in blocks.iter().enumerate() {
            context.pace(block)?;
            while bits != 0 {
                starts.push_reserved((block * BLOCK) as u32 + bits.trailing_zeros());
                bits &= bits - 1;
            }
        }
        starts.push(items.len() as u32, context)?;
        Ok(Self { blocks, starts })
    }

    pub fn positions(&self) -> usize {
        self.starts[self.starts.len() - 1] as usize
    }

    /// The number of the run that this position is in.
    #[inline]
    pub fn run_of(&self, position: usize) -> usize {
        let (bits, before) = self.blocks[position / BLOCK];
        (before + (bits << (BLOCK - 1 - position % BLOCK)).count_ones()) as usize - 1
    }

    /// The positions of the run that this one is in.
    #[inline]
    pub fn around(&self, position: usize) -> Range<usize> {
        let run = self.run_of(position);
        self.starts[run] as usize..self.starts[run + 1] as usize
    }
}
