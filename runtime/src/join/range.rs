//! Inequalities. The build rows of each key are sorted by one value, which a probe row searches.
//! A tree skips those whose second value is too small, so that intervals cost their matches.

use std::ops::Range;

use super::Join;
use super::build::Piece;
use crate::chunk::check_rows;
use crate::context::Context;
use crate::error::Result;
use crate::kept::Kept;
use crate::key::part::KeyPart;

pub struct Inequality<'a> {
    pub dimension: usize,
    /// Gives the rank at which the condition turns.
    pub bound: &'a KeyPart<'a>,
    /// Whether it holds from that rank on, or else before it.
    pub suffix: bool,
}

impl<'a> Join<'a> {
    pub(super) fn is_searchable(&self, dimension: usize) -> bool {
        let key = &self.gathered.key;
        !key[key.len() - self.scales.len() + dimension].has_failed()
    }

    /// Turns the last words of the key into more columns of ids, and sorts stably by the first of those.
    pub(super) fn sort_by_rank(&self, pieces: Vec<Piece<'a>>, context: &Context) -> Result<Vec<Piece<'a>>> {
        let (mut rows, mut words) = (Kept::new(self.gathered.slots), vec![Vec::new(); pieces[0].words.len()]);
        for piece in pieces {
            rows.append(&piece.rows, 0..piece.rows.len);
            words.iter_mut().zip(piece.words).for_each(|(all, words)| all.extend(words));
        }
        check_rows(rows.len, "a join")?;
        let indexes = words.split_off(words.len() - self.scales.len());
        let rank = |(dimension, indexes): (usize, Vec<i64>)| {
            let ranks = if self.is_searchable(dimension) { self.scales[dimension].ranks() } else { Vec::new() };
            Ok(indexes.iter().map(|&index| ranks.get(index as usize).copied().unwrap_or(0)).collect::<Vec<_>>())
        };
        rows.ids.extend(context.map(rows.len, indexes.into_iter().enumerate().collect(), &rank)?);

        let order = counting_order(&rows.ids[self.gathered.slots.len()]);
        let piece = |(number, order): (usize, &[u32])| {
            let order = order.iter().map(|&row| row as usize);
            let words = words.iter().map(|words| order.clone().map(|row| words[row]).collect()).collect();
            Ok(Piece::new(number, rows.pick(order), words))
        };
        context.map(rows.len, order.chunks(context.tuning().morsel_rows).enumerate().collect(), &piece)
    }
}

/// The positions of the ranks, in order of rank and then of position.
fn counting_order(ranks: &[u32]) -> Vec<u32> {
    let mut starts = vec![0; ranks.iter().max().map_or(0, |&max| max as usize + 1)];
    ranks.iter().for_each(|&rank| starts[rank as usize] += 1);
    let mut before = 0;
    starts.iter_mut().for_each(|count: &mut u32| before += std::mem::replace(count, before));
    let mut order = vec![0; ranks.len()];
    for (position, &rank) in ranks.iter().enumerate() {
        order[starts[rank as usize] as usize] = position as u32;
        starts[rank as usize] += 1;
    }
    order
}

/// A binary tree in an array, each node holding the greatest leaf below it.
pub(super) struct MaxTree(Vec<u32>);

impl MaxTree {
    pub fn new(leaves: &[u32]) -> Self {
        let width = leaves.len().next_power_of_two();
        let mut nodes = vec![0; width * 2];
        nodes[width..][..leaves.len()].copy_from_slice(leaves);
        (1..width).rev().for_each(|node| nodes[node] = nodes[node * 2].max(nodes[node * 2 + 1]));
        Self(nodes)
    }

    /// The first of these leaves that is at least `least`.
    pub fn first(&self, leaves: Range<u32>, least: u32) -> Option<u32> {
        let (nodes, width) = (&self.0, self.0.len() / 2);
        let mut node = width + leaves.clone().next()? as usize;
        while nodes[node] < least {
            // Up while it is a right child, and then to the right.
            node = (node + 1) >> (node + 1).trailing_zeros();
            if node == 1 {
                return None;
            }
        }
        while node < width {
            node = node * 2 + usize::from(nodes[node * 2] < least);
        }
        Some((node - width) as u32).filter(|leaf| leaves.contains(leaf))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_tree_finds_what_a_scan_finds() {
        let mut random = fastrand::Rng::with_seed(4);
        for len in 1..70 {
            let leaves: Vec<_> = (0..len).map(|_| random.u32(..20)).collect();
            let tree = super::MaxTree::new(&leaves);
            for _ in 0..100 {
                let (range, least) = (random.u32(..len)..random.u32(..=len), random.u32(..22));
                assert_eq!(tree.first(range.clone(), least), { range }.find(|&leaf| leaves[leaf as usize] >= least));
            }
        }
    }
}
