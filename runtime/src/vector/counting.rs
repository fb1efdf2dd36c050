//! A stable sort of small integers.

use super::charged::ChargedVec;
use crate::base::error::Result;
use crate::run::context::Context;

/// Calls `place` with each row and its position in order of partition. Partition `p` is then `starts[p]..starts[p + 1]`.
///
/// `starts` comes as zeros. The rows are few enough to work through without a check.
#[inline(always)]
pub(crate) fn scatter(
    partitions: impl Iterator<Item = usize> + Clone,
    starts: &mut [usize],
    mut place: impl FnMut(usize, usize),
) {
    let (next, mut before) = (&mut starts[1..], 0);
    partitions.clone().for_each(|partition| next[partition] += 1);
    next.iter_mut().for_each(|count| before += std::mem::replace(count, before));
    for (row, partition) in partitions.enumerate() {
        place(row, next[partition]);
        next[partition] += 1;
    }
}

/// The positions of the ranks, in order of rank and then of position.
pub(crate) fn counting_order(ranks: &[u32], context: &Context) -> Result<ChargedVec<u32>> {
    let mut starts = ChargedVec::filled(0_u32, ranks.iter().max().map_or(0, |&max| max as usize + 1), context)?;
    context
        .in_strides(ranks.len(), |positions| ranks[positions].iter().for_each(|&rank| starts[rank as usize] += 1))?;
    let mut before = 0;
    starts.iter_mut().for_each(|count| before += std::mem::replace(count, before));
    let mut order = ChargedVec::filled(0, ranks.len(), context)?;
    for (position, &rank) in ranks.iter().enumerate() {
        context.pace(position)?;
        order[starts[rank as usize] as usize] = position as u32;
        starts[rank as usize] += 1;
    }
    Ok(order)
}
