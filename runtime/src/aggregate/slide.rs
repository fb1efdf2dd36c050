//! Merges the states of the rows in each frame, where no end of a frame moves back.

use std::ops::Range;

use super::State;
use crate::base::error::Result;
use crate::memory::{Charge, Reading, Tally};
use crate::run::context::Context;
use crate::vector::charged::ChargedVec;
use crate::vector::quick;

/// The rows of a frame: its first, and the one after its last.
pub type Ends = [u32; 2];

#[inline(always)]
pub(super) fn rows_of(&[start, end]: &Ends) -> Range<usize> {
    start as usize..end as usize
}

/// Takes the sealed state of each frame.
pub struct Slid<'s, S> {
    /// It has room for all.
    states: &'s mut ChargedVec<S>,
    /// What they own, and the states on the way to them. Lists can make that quadratic.
    heap: Charge,
    mark: Reading,
    is_metered: bool,
}

impl<'s, S> Slid<'s, S> {
    pub(crate) fn new(states: &'s mut ChargedVec<S>, context: &Context) -> Self {
        Self { states, heap: Charge::NONE, mark: Tally::States.mark(), is_metered: context.meter().is_some() }
    }

    #[inline(always)]
    fn pace(&mut self, step: usize, context: &Context) -> Result<()> {
        if std::mem::needs_drop::<S>() && self.is_metered {
            self.heap.follow(&mut self.mark, context.meter())?;
        }
        context.pace(step)
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, sealed: S, context: &Context) -> Result<()> {
        self.states.push_reserved(sealed);
        self.pace(self.states.len(), context)
    }

    /// For states that are about as large as their rows'.
    #[inline]
    pub(crate) fn extend(&mut self, sealed: impl ExactSizeIterator<Item = S>, context: &Context) -> Result<()> {
        self.states.reserve(sealed.len(), context).map(|mut states| states.extend(sealed))
    }

    pub(crate) fn finish(mut self, context: &Context) -> Result<()> {
        self.heap.follow(&mut self.mark, context.meter()).map(|()| self.heap.keep())
    }
}

#[inline(always)]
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
    frames: &[Ends],
    out: &mut Slid<'_, S>,
    context: &Context,
) -> Result<()> {
    if const { S::STAYS_SMALL && !std::mem::needs_drop::<S>() } {
        return by_plain_stacks(rows, frames, out, context);
    }
    let (mut front, mut back, mut middle, mut end) = (ChargedVec::<S>::new(), S::default(), 0, 0);
    for frame in frames.iter().map(rows_of) {
        if frame.start > middle {
            (middle, back) = (end.max(frame.start), S::default());
            end = middle;
            front.clear();
            front.reserve(middle - frame.start, context)?;
            for row in rows[frame.start..middle].iter().rev() {
                out.pace(front.len(), context)?;
                front.push_reserved(front.last().map_or_else(|| row.clone(), |later| merged(row, later)));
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

/// The same for states that own nothing. Their rows are those of a morsel or two, so no step needs a check or a charge.
fn by_plain_stacks<S: State>(rows: &[S], mut frames: &[Ends], out: &mut Slid<'_, S>, context: &Context) -> Result<()> {
    let widest = frames.iter().fold(0, |widest, [start, end]| widest.max(end - start)) as usize;
    let (mut suffixes, mut end) = (ChargedVec::filled(S::default(), widest + 1, context)?, 0);
    let (suffixes, mut states) = (&mut suffixes[..], out.states.reserve(frames.len(), context)?);
    let before = states.len();
    while let Some(first) = frames.first().map(rows_of) {
        // By length: the merge of the rows that end at the middle.
        let (middle, mut suffix) = (end.max(first.start), S::default());
        for (out, row) in suffixes[1..].iter_mut().zip(rows[first.start..middle].iter().rev()) {
            suffix = merged(row, &suffix);
            *out = suffix.clone();
        }
        let count = frames.iter().take_while(|frame| frame[0] as usize <= middle).count();
        let mut back = S::default();
        end = middle;
        states.extend(frames.split_off(..count).unwrap_or_default().iter().map(rows_of).map(|frame| {
            rows[end..frame.end].iter().for_each(|row| back.merge(row.clone()));
            end = frame.end;
            merged(&suffixes[middle - frame.start], &back)
        }));
    }
    states[before..].iter_mut().try_for_each(|state| state.seal(context))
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
    frames: &[Ends],
    out: &mut Slid<'_, S>,
    context: &Context,
) -> Result<()> {
    let (neighbours, mut tree) = (neighbours(classes, context)?, Tree::new(rows.len(), context)?);
    let (mut start, mut end) = (0, 0);
    for frame in frames.iter().map(rows_of) {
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
