//! Merges the states of the rows in each frame, where no end of a frame moves back.

use std::ops::Range;

use super::State;
use crate::base::error::Result;
use crate::memory::{Charge, Reading, Tally};
use crate::run::context::Context;
use crate::vector::charged::ChargedVec;
use crate::vector::quick;

/// The sealed state of each frame.
pub struct Slid<S> {
    states: ChargedVec<S>,
    /// What they own, and the states on the way to them. Lists can make that quadratic.
    heap: Charge,
    mark: Reading,
}

impl<S> Slid<S> {
    pub(crate) fn new(frames: usize, context: &Context) -> Result<Self> {
        Ok(Self { states: ChargedVec::with_capacity(frames, context)?, heap: Charge::NONE, mark: Tally::States.mark() })
    }

    #[inline]
    fn pace(&mut self, step: usize, context: &Context) -> Result<()> {
        if context.meter().is_some() {
            self.heap.follow(&mut self.mark, context.meter())?;
        }
        context.pace(step)
    }

    #[inline]
    pub(crate) fn push(&mut self, sealed: S, context: &Context) -> Result<()> {
        self.pace(self.states.len(), context)?;
        self.states.push(sealed, context)
    }

    pub(crate) fn finish(self) -> ChargedVec<S> {
        self.heap.keep();
        self.states
    }
}

fn merged<S: State>(first: &S, second: &S) -> S {
    let mut both = first.clone();
    both.merge(second.clone());
    both
}

fn sealed<S: State>(mut state: S, context: &Context) -> Result<S> {
    state.seal(context).map(|()| state)
}

/// Three merges per row, whatever the width of the frames.
///
/// The frame is cut at `middle`. `front` holds the merge of each suffix of its first part, and
/// `back` that of its second.
pub(crate) fn by_two_stacks<S: State>(
    rows: &[S],
    frames: &[Range<usize>],
    out: &mut Slid<S>,
    context: &Context,
) -> Result<()> {
    let (mut front, mut back, mut middle, mut end) = (ChargedVec::<S>::new(), S::default(), 0, 0);
    for frame in frames {
        if frame.start > middle {
            (middle, back) = (end.max(frame.start), S::default());
            end = middle;
            front.clear();
            for row in rows[frame.start..middle].iter().rev() {
                out.pace(front.len(), context)?;
                front.push(front.last().map_or_else(|| row.clone(), |later| merged(row, later)), context)?;
            }
        }
        front.truncate(middle - frame.start);
        for (step, row) in rows[end..frame.end].iter().enumerate() {
            out.pace(step, context)?;
            back.merge(row.clone());
        }
        end = frame.end;
        out.push(sealed(front.last().map_or_else(|| back.clone(), |front| merged(front, &back)), context)?, context)?;
    }
    Ok(())
}

const NO_ROW: u32 = u32::MAX;

/// By row: the one before it in its class, and the one after it.
fn neighbours(classes: &[u32], context: &Context) -> Result<ChargedVec<[u32; 2]>> {
    let mut sorted = ChargedVec::from_fn(classes.len(), context, |row| u64::from(classes[row]) << 32 | row as u64)?;
    quick::sort(&mut sorted, u64::cmp, context)?;
    let mut neighbours = ChargedVec::from_fn(classes.len(), context, |_| [NO_ROW; 2])?;
    for (step, pair) in sorted.windows(2).enumerate() {
        context.pace(step)?;
        if pair[0] >> 32 == pair[1] >> 32 {
            let (earlier, later) = (pair[0] as u32, pair[1] as u32);
            (neighbours[later as usize][0], neighbours[earlier as usize][1]) = (earlier, later);
        }
    }
    Ok(neighbours)
}

/// Counts only the first row of each class in a frame. Those rows are the leaves of a segment tree.
pub(crate) fn distinctly<S: State>(
    rows: &[S],
    classes: &[u32],
    frames: &[Range<usize>],
    out: &mut Slid<S>,
    context: &Context,
) -> Result<()> {
    let (neighbours, mut tree) = (neighbours(classes, context)?, Tree::new(rows.len(), context)?);
    let (mut start, mut end) = (0, 0);
    for frame in frames {
        for row in end..frame.end {
            out.pace(row, context)?;
            if !(start..row).contains(&(neighbours[row][0] as usize)) {
                tree.set(row, rows[row].clone());
            }
        }
        for row in start..frame.start {
            out.pace(row, context)?;
            tree.set(row, S::default());
            if let Some(next) = Some(neighbours[row][1] as usize).filter(|&next| next < frame.end) {
                tree.set(next, rows[next].clone());
            }
        }
        (start, end) = (frame.start, frame.end);
        tree.refresh(1, context)?;
        out.push(sealed(tree.nodes[1].clone(), context)?, context)?;
    }
    Ok(())
}

struct Tree<S> {
    nodes: ChargedVec<S>,
    /// By inner node. Merging waits until the root is asked for, since a state may be large.
    is_stale: ChargedVec<bool>,
}

impl<S: State> Tree<S> {
    fn new(leaves: usize, context: &Context) -> Result<Self> {
        let width = leaves.next_power_of_two();
        Ok(Self {
            nodes: ChargedVec::from_fn(width * 2, context, |_| S::default())?,
            is_stale: ChargedVec::filled(false, width, context)?,
        })
    }

    fn set(&mut self, leaf: usize, state: S) {
        let mut node = self.is_stale.len() + leaf;
        self.nodes[node] = state;
        while node > 1 && !std::mem::replace(&mut self.is_stale[node / 2], true) {
            node /= 2;
        }
    }

    fn refresh(&mut self, node: usize, context: &Context) -> Result<()> {
        if self.is_stale.get_mut(node).is_some_and(std::mem::take) {
            context.pace(node)?;
            self.refresh(node * 2, context)?;
            self.refresh(node * 2 + 1, context)?;
            self.nodes[node] = merged(&self.nodes[node * 2], &self.nodes[node * 2 + 1]);
        }
        Ok(())
    }
}
