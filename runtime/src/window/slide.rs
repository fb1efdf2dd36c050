//! Merges the states of the rows in each frame, where no end of a frame moves back.

use std::ops::Range;

use foldhash::HashMap;

use crate::aggregate::State;

fn merged<S: State>(first: &S, second: &S) -> S {
    let mut both = first.clone();
    both.merge(second.clone());
    both
}

fn sealed<S: State>(mut state: S) -> S {
    state.seal();
    state
}

/// Three merges per row, whatever the width of the frames.
///
/// The frame is cut at `middle`. `front` holds the merge of each suffix of its first part, and
/// `back` that of its second.
pub(crate) fn by_two_stacks<S: State>(rows: &[S], frames: &[Range<usize>]) -> Vec<S> {
    let (mut front, mut back, mut middle, mut end) = (Vec::<S>::new(), S::default(), 0, 0);
    let state = |frame: &Range<usize>| {
        if frame.start > middle {
            (middle, back) = (end.max(frame.start), S::default());
            end = middle;
            front.clear();
            for row in rows[frame.start..middle].iter().rev() {
                front.push(front.last().map_or_else(|| row.clone(), |later| merged(row, later)));
            }
        }
        front.truncate(middle - frame.start);
        rows[end..frame.end].iter().for_each(|row| back.merge(row.clone()));
        end = frame.end;
        sealed(front.last().map_or_else(|| back.clone(), |front| merged(front, &back)))
    };
    frames.iter().map(state).collect()
}

/// Counts only the first row of each class in a frame. Those rows are the leaves of a segment tree.
pub(super) fn distinctly<S: State>(rows: &[S], classes: &[u32], frames: &[Range<usize>]) -> Vec<S> {
    let (mut next, mut last_of) = (vec![usize::MAX; rows.len()], HashMap::default());
    let mut tree = Tree::new(rows.len());
    let (mut start, mut end) = (0, 0);
    let state = |frame: &Range<usize>| {
        for row in end..frame.end {
            match last_of.insert(classes[row], row) {
                Some(earlier) if earlier >= start => next[earlier] = row,
                _ => tree.set(row, rows[row].clone()),
            }
        }
        for (row, &successor) in (start..).zip(&next[start..frame.start]) {
            tree.set(row, S::default());
            rows.get(successor).into_iter().for_each(|state| tree.set(successor, state.clone()));
        }
        (start, end) = (frame.start, frame.end);
        tree.refresh(1);
        sealed(tree.nodes[1].clone())
    };
    frames.iter().map(state).collect()
}

struct Tree<S> {
    nodes: Vec<S>,
    /// By inner node. Merging waits until the root is asked for, since a state may be large.
    is_stale: Vec<bool>,
}

impl<S: State> Tree<S> {
    fn new(leaves: usize) -> Self {
        let width = leaves.next_power_of_two();
        Self { nodes: vec![S::default(); width * 2], is_stale: vec![false; width] }
    }

    fn set(&mut self, leaf: usize, state: S) {
        let mut node = self.is_stale.len() + leaf;
        self.nodes[node] = state;
        while node > 1 && !std::mem::replace(&mut self.is_stale[node / 2], true) {
            node /= 2;
        }
    }

    fn refresh(&mut self, node: usize) {
        if self.is_stale.get_mut(node).is_some_and(std::mem::take) {
            self.refresh(node * 2);
            self.refresh(node * 2 + 1);
            self.nodes[node] = merged(&self.nodes[node * 2], &self.nodes[node * 2 + 1]);
        }
    }
}
