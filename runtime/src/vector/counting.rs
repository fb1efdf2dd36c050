//! A stable sort of small integers.

use crate::context::Context;
use crate::error::Result;
use crate::memory::Held;

/// The positions of the ranks, in order of rank and then of position.
pub(crate) fn counting_order(ranks: &[u32], context: &Context) -> Result<Held<u32>> {
    let mut starts = Held::filled(0_u32, ranks.iter().max().map_or(0, |&max| max as usize + 1), context)?;
    context
        .in_strides(ranks.len(), |positions| ranks[positions].iter().for_each(|&rank| starts[rank as usize] += 1))?;
    let mut before = 0;
    starts.iter_mut().for_each(|count| before += std::mem::replace(count, before));
    let mut order = Held::filled(0, ranks.len(), context)?;
    for (position, &rank) in ranks.iter().enumerate() {
        context.pace(position)?;
        order[starts[rank as usize] as usize] = position as u32;
        starts[rank as usize] += 1;
    }
    Ok(order)
}
