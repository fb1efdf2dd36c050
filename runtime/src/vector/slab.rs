//! Many runs of items in a few large blocks. Those get huge pages, which are three times cheaper to touch.

use std::ops::{Deref, Range};
use std::sync::Arc;

use super::charged::ChargedVec;
use crate::base::error::Result;
use crate::run::context::Context;

/// Until a slab holds this much, each run has a block of its own size.
const EXACT_BYTES: usize = 1 << 21;

/// With the allocator's header, this is a whole number of huge pages.
const MOST_BLOCK_BYTES: usize = (1 << 23) - (1 << 12);

/// What one worker has stored.
pub(crate) struct Slab<T> {
    blocks: Vec<ChargedVec<T>>,
    stored: usize,
}

/// Where a run is in its slab.
pub(crate) struct Ticket(usize, Range<usize>);

/// A slab that no longer grows.
pub(crate) struct Sealed<T>(Vec<Arc<ChargedVec<T>>>);

/// A run, which keeps its block alive.
pub(crate) struct Run<T>(Arc<ChargedVec<T>>, Range<usize>);

/// Under a memory limit there is no spare room, since that would be charged.
fn block_len(wanted: usize, stored: usize, size: usize, context: &Context) -> usize {
    let is_exact = stored * size < EXACT_BYTES || context.is_limited();
    if is_exact { wanted } else { wanted.max((stored * 2).min(MOST_BLOCK_BYTES / size)) }
}

impl<T> Slab<T> {
    /// `fill` appends the run's items, for which there is room.
    pub fn append(
        &mut self,
        len: usize,
        context: &Context,
        fill: impl FnOnce(&mut ChargedVec<T>) -> Result<()>,
    ) -> Result<Ticket> {
        if self.blocks.last().is_none_or(|block| block.capacity() - block.len() < len) {
            let capacity = block_len(len, self.stored, size_of::<T>(), context);
            self.blocks.push(ChargedVec::with_capacity(capacity, context)?);
        }
        let block = self.blocks.len() - 1;
        let start = self.blocks[block].len();
        self.stored += len;
        fill(&mut self.blocks[block]).map(|()| Ticket(block, start..self.blocks[block].len()))
    }

    pub fn copy_in(&mut self, items: &[T], context: &Context) -> Result<Ticket>
    where
        T: Copy,
    {
        self.append(items.len(), context, |block| block.copy_in(items, context))
    }

    pub fn seal(self) -> Sealed<T> {
        Sealed(self.blocks.into_iter().map(Arc::new).collect())
    }
}

impl<T> Default for Slab<T> {
    fn default() -> Self {
        Self { blocks: Vec::new(), stored: 0 }
    }
}

impl<T> Sealed<T> {
    pub fn run(&self, Ticket(block, range): &Ticket) -> Run<T> {
        Run(Arc::clone(&self.0[*block]), range.clone())
    }
}

impl<T> From<ChargedVec<T>> for Run<T> {
    fn from(items: ChargedVec<T>) -> Self {
        let len = items.len();
        Self(Arc::new(items), 0..len)
    }
}

impl<T> Clone for Run<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0), self.1.clone())
    }
}

impl<T> Deref for Run<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.0[self.1.clone()]
    }
}

#[cfg(test)]
mod tests {
    use super::Slab;
    use crate::run::context::with_context;

    #[test]
    fn runs_share_blocks_once_there_are_many() {
        let (mut slab, run) = (Slab::default(), |number: i64| vec![number; 50_000 + number as usize]);
        let tickets = Vec::from_iter((0..40).map(|n| with_context(|context| slab.copy_in(&run(n), context)).unwrap()));
        assert!(slab.blocks.len() < 12);
        let sealed = slab.seal();
        assert!(tickets.iter().zip(0..).all(|(ticket, number)| *sealed.run(ticket) == run(number)));
    }
}
