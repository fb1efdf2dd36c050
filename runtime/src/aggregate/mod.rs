//! The states of aggregates. A group's state is a list of them, as nested pairs.
//!
//! A kernel updates one with `probe(&value).peel().sum(state)`, which also tells rustc its type.

pub(crate) mod collect;
pub(crate) mod exact;
pub(crate) mod extreme;
pub(crate) mod mean;
pub(crate) mod moments;
pub(crate) mod neighbour;
pub(crate) mod pick;
pub(crate) mod quantile;
pub(crate) mod slide;
pub(crate) mod sum;
pub(crate) mod total;
pub(crate) mod user;

use self::slide::{Ends, Slid, by_two_stacks};
use crate::base::error::Result;
use crate::chunk::{Chunk, Scratch};
use crate::run::context::Context;
use crate::typing::probe::{Arm1, Peeled};

pub trait State: Default + Clone + Send + Sync {
    /// Whether a merge of many is about as large as one.
    const STAYS_SMALL: bool = true;

    fn merge(&mut self, other: Self);

    /// Runs once, after the last merge.
    #[inline(always)]
    fn seal(&mut self, _context: &Context) -> Result<()> {
        Ok(())
    }

    /// The sealed state of each frame of a window, from that of each row. No end of a frame moves back.
    fn slide(rows: &[Self], frames: &[Ends], out: &mut Slid<'_, Self>, context: &Context) -> Result<()> {
        by_two_stacks(rows, frames, out, context)
    }
}

/// Where a row comes in the input: its morsel, and then its number among those of its worker.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place(usize, usize);

impl Place {
    /// The place of the row at this position, if `self` is that of the chunk.
    #[inline(always)]
    pub fn at(self, position: usize) -> Self {
        Self(self.0, self.1 + position)
    }

    /// The place of a worker's next chunk.
    pub(crate) fn advance(&mut self, chunk: &Chunk) -> Self {
        self.1 += chunk.len();
        Self(chunk.morsel, self.1 - chunk.len())
    }
}

impl State for () {
    #[inline(always)]
    fn merge(&mut self, (): ()) {}
}

impl<A: State, B: State> State for (A, B) {
    #[inline(always)]
    fn merge(&mut self, other: Self) {
        self.0.merge(other.0);
        self.1.merge(other.1);
    }

    #[inline(always)]
    fn seal(&mut self, context: &Context) -> Result<()> {
        self.0.seal(context)?;
        self.1.seal(context)
    }
}

/// Adds the state of rows that were aggregated before a join.
#[inline(always)]
pub fn merge<S: State>(state: &mut S, early: &S) {
    state.merge(early.clone());
}

/// The same for a count of all rows, where a left row without a match is one too.
#[inline(always)]
pub fn merge_rows(state: &mut Count, early: &Count) {
    state.0 += early.0.max(1);
}

pub trait Finish {
    type Cell<'a>
    where
        Self: 'a;

    /// `None` if the result does not fit its type.
    fn finish(&self) -> Option<Self::Cell<'_>>;
}

/// The state of `count`.
#[derive(Clone, Default)]
pub struct Count(pub(crate) i64);

impl Count {
    /// Counts this many more rows.
    #[inline(always)]
    pub fn add(&mut self, rows: usize) {
        self.0 += rows as i64;
    }
}

impl State for Count {
    #[inline(always)]
    fn merge(&mut self, other: Self) {
        self.0 += other.0;
    }
}

impl Finish for Count {
    type Cell<'a> = i64;

    #[inline(always)]
    fn finish(&self) -> Option<i64> {
        Some(self.0)
    }
}

impl<T: ?Sized, P> Arm1<Peeled<'_, T, P>> {
    #[inline(always)]
    pub fn count(&self, state: &mut Count) {
        state.add(usize::from(self.get().value.is_some()));
    }
}

/// Adds each row of the chunk to the state at its group's position.
pub type UpdateKernel<'a, S> = &'a (dyn Fn(&Chunk, &mut Scratch, &[u32], Place, &mut [S]) -> Result<()> + Sync + 'a);
