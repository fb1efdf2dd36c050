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
///
/// Each part of the positions is first dealt to *bands* of ranks, and each band is then counted and placed by itself.
pub(crate) fn counting_order(ranks: &[u32], context: &Context) -> Result<ChargedVec<u32>> {
    const MOST_BANDS: usize = 1 << 8;
    let (rows, part_rows) = (ranks.len(), context.tuning().morsel_rows);
    let greatest =
        context.map(rows, ranks.chunks(part_rows).collect(), &|ranks| Ok(ranks.iter().copied().fold(0, u32::max)))?;
    let count = greatest.into_iter().fold(0, u32::max) as usize + 1;
    let width = count.div_ceil(rows.div_ceil(part_rows.div_ceil(4)).clamp(1, MOST_BANDS)).next_power_of_two();
    let (bands, shift) = (count.div_ceil(width), width.ilog2());
    let dealt = context.map(rows, ranks.chunks(part_rows).enumerate().collect(), &|(part, ranks)| {
        let (mut starts, mut entries) = (vec![0; bands + 1], ChargedVec::filled((0, 0), ranks.len(), context)?);
        let place = |row: usize, at: usize| entries[at] = (ranks[row], (part * part_rows + row) as u32);
        scatter(ranks.iter().map(|&rank| rank as usize >> shift), &mut starts, place);
        Ok((starts, entries))
    })?;
    let parts = |band: usize| dealt.iter().map(move |(starts, entries)| &entries[starts[band]..starts[band + 1]]);
    let mut order = ChargedVec::filled(0, rows, context)?;
    let mut rest = &mut order[..];
    let share = |band| (band, rest.split_off_mut(..parts(band).map(<[_]>::len).sum()).expect("the bands add up"));
    context.map(rows, (0..bands).map(share).collect(), &|(band, order): (usize, &mut [u32])| {
        let (mut next, mut before) = (ChargedVec::filled(0_u32, width, context)?, 0);
        for part in parts(band) {
            context.check()?;
            part.iter().for_each(|&(rank, _)| next[rank as usize & (width - 1)] += 1);
        }
        next.iter_mut().for_each(|count| before += std::mem::replace(count, before));
        for part in parts(band) {
            context.check()?;
            for &(rank, position) in part {
                let next = &mut next[rank as usize & (width - 1)];
                order[std::mem::replace(next, *next + 1) as usize] = position;
            }
        }
        Ok(())
    })?;
    Ok(order)
}

#[cfg(test)]
mod tests {
    use crate::run::context::with_context;

    #[test]
    fn counting_order_is_a_stable_sort() {
        let mut random = fastrand::Rng::with_seed(5);
        for (rows, ranks) in [(0, 1), (1, 1), (100, 7), (70_000, 1), (150_000, 300), (150_000, 140_000)] {
            let ranks = Vec::from_iter((0..rows).map(|_| random.u32(..ranks)));
            let mut expected = Vec::from_iter(0..rows);
            expected.sort_by_key(|&position| ranks[position as usize]);
            assert!(with_context(|context| super::counting_order(&ranks, context)).unwrap()[..] == expected);
        }
    }
}
