//! Inequalities. The build rows of each key are sorted by one value, which a probe row searches.
//! A tree skips those whose second value is too small, so that intervals cost their matches.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::{Join, Ties};
use crate::base::error::Result;
use crate::chunk::check_rows;
use crate::key::part::KeyPart;
use crate::key::rows::KeyedRows;
use crate::key::set::KeySet;
use crate::key::skew::rows_per_key;
use crate::pipeline::row_ids::RowIds;
use crate::run::context::Context;
use crate::vector::charged::ChargedVec;
use crate::vector::counting::counting_order;
use crate::vector::slab::Run;

/// If a key has no more rows than this on average, and none many more, testing each is cheaper than sorting.
const FEW_PER_KEY: f64 = 8.0;

pub struct Inequality<'a> {
    pub dimension: usize,
    /// Gives the rank at which the condition turns.
    pub bound: &'a KeyPart<'a>,
    /// Whether it holds from that rank on, or else before it.
    pub suffix: bool,
}

impl<'a> Join<'a> {
    pub(super) fn is_searchable(&self, dimension: usize) -> bool {
        let key = &self.build_side.key;
        !self.is_unsorted.load(Relaxed) && !key[key.len() - self.rank_encoders.len() + dimension].has_failed()
    }

    /// Turns the last words of the key into more columns of ids, and sorts stably by the first of those.
    pub(super) fn sort_by_rank(&self, mut pieces: Vec<KeyedRows<'a>>, context: &Context) -> Result<Vec<KeyedRows<'a>>> {
        let columns = Vec::from_iter(0..pieces[0].words.len() - self.rank_encoders.len());
        let sets = columns.iter().map(|&column| KeySet::build(&pieces, column, KeyedRows::count(&pieces), context));
        let keys = sets.map(|set| Ok(set?.count())).collect::<Result<Vec<_>>>()?;
        if self.ties == Ties::Unordered && !keys.is_empty() && rows_per_key(&pieces, &columns, &keys) <= FEW_PER_KEY {
            self.is_unsorted.store(true, Relaxed);
            pieces.iter_mut().for_each(|piece| piece.words.truncate(columns.len()));
            return Ok(pieces);
        }
        let (mut parts, mut columns) = (Vec::new(), Vec::from_iter(pieces[0].words.iter().map(|_| Vec::new())));
        for piece in pieces {
            parts.push(piece.rows);
            columns.iter_mut().zip(piece.words).for_each(|(column, words)| column.push(words));
        }
        let mut rows = RowIds::concat(self.build_side.slots, parts, 0..usize::MAX, context)?;
        check_rows(rows.len, "a join")?;
        let join = |column: Vec<Run<i64>>| ChargedVec::joined(column.iter().map(|words| &words[..]), context);
        let mut words: Vec<_> = columns.into_iter().map(join).collect::<Result<_>>()?;
        let indexes = words.split_off(words.len() - self.rank_encoders.len());
        let rank = |(dimension, indexes): (usize, ChargedVec<i64>)| {
            let ranks = if self.is_searchable(dimension) {
                self.rank_encoders[dimension].ranks(context)?.0
            } else {
                ChargedVec::new()
            };
            ChargedVec::from_fn_in_parallel(indexes.len(), context, |row| {
                ranks.get(indexes[row] as usize).copied().unwrap_or(0)
            })
        };
        rows.ids.extend(context.map(rows.len, indexes.into_iter().enumerate().collect(), &rank)?);

        let ranks = &rows.ids[self.build_side.slots.len()];
        let mut order = counting_order(ranks, context)?;
        if self.ties == Ties::LastFirst {
            order.chunk_by_mut(|&a, &b| ranks[a as usize] == ranks[b as usize]).for_each(<[u32]>::reverse);
        }
        let piece = |order: &[u32]| {
            let words = words.iter().map(|words| words.gather(order, context)).collect::<Result<_>>()?;
            Ok(KeyedRows::new(rows.pick(order, context)?, words))
        };
        context.map(rows.len, order.chunks(context.tuning().morsel_rows).collect(), &piece)
    }
}

/// A binary tree in an array, each node holding the greatest leaf below it.
pub(super) struct MaxTree(ChargedVec<u32>);

impl MaxTree {
    pub fn new(leaves: &[u32], context: &Context) -> Result<Self> {
        let width = leaves.len().next_power_of_two();
        let mut nodes = ChargedVec::filled(0, width * 2, context)?;
        for node in (1..width + leaves.len()).rev() {
            context.pace(node)?;
            nodes[node] = if node < width { nodes[node * 2].max(nodes[node * 2 + 1]) } else { leaves[node - width] };
        }
        Ok(Self(nodes))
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
            let tree = crate::run::context::with_context(|context| super::MaxTree::new(&leaves, context)).unwrap();
            for _ in 0..100 {
                let (range, least) = (random.u32(..len)..random.u32(..=len), random.u32(..22));
                assert_eq!(tree.first(range.clone(), least), { range }.find(|&leaf| leaves[leaf as usize] >= least));
            }
        }
    }
}
