//! Chooses where the blocks of a stage's inputs go, from what all processes know of them.

use std::ops::Range;

use super::Spread;
use super::peers::{Topic, out_of_step};
use super::shuffle::some_rows;
use crate::base::error::Result;
use crate::exchange::blocks::{Block, Partition, Shelf};
use crate::exchange::pieces::{SAMPLED_BLOCKS, SAMPLES_PER_RANGE, is_small};
use crate::exchange::staged::{Body, Division, Route, Sides};
use crate::exchange::stages::{Exchange, Run};
use crate::run::link::{MOST_RANKS, Portion};
use crate::run::stop::Failure;

/// So that the ranks get about the same, though a range cannot be cut.
const RANGES_PER_RANK: usize = 8;

fn only(rank: usize) -> Range<usize> {
    rank..rank + 1
}

impl Spread<'_> {
    /// Whether one side of a join had better be whole in every process, beside one of up to this many rows.
    pub(in crate::exchange) fn is_small(&self, side: &Exchange, other_rows: usize, run: &Run<'_>) -> bool {
        is_small(side.total(), self.task_bytes.get(), run.context) && run.is_far_smaller(side.total().rows, other_rows)
    }

    /// `small` is a side of its join that is to be broadcast.
    pub(in crate::exchange) fn route(
        &self,
        number: usize,
        (divided, wholes): (&mut [Exchange], &mut [Exchange]),
        small: Option<usize>,
        run: &Run<'_>,
    ) -> Result<()> {
        let (stage, ranks) = (&run.stages[number], self.process().ranks);
        if self.repeats(number) {
            return divided.iter_mut().chain(wholes).try_for_each(|input| self.broadcast(input, run));
        } else if stage.is_single {
            return wholes.iter_mut().try_for_each(|input| self.shuffle(input, |_, _| only(0), run));
        }
        let has_route = |input: &Exchange, route| run.schema(input.stage).is_some_and(|schema| schema.route == route);
        wholes.iter_mut().filter(|it| has_route(it, Route::Broadcast)).try_for_each(|it| self.broadcast(it, run))?;
        self.concatenate(wholes.iter_mut().filter(|it| has_route(it, Route::Concatenate)).collect(), run)?;
        match stage.division {
            Division::Ranges(route) => self.by_ranges(number, route, &mut divided[0], run),
            Division::Join(sides) if let Some(side) = small.or_else(|| self.cheaper_whole(sides, divided, run)) => {
                self.broadcast(&mut divided[side], run)
            }
            // A key has the same rank in every exchange, so rows stay where they are for a second operator with that key.
            _ => divided
                .iter_mut()
                .try_for_each(|input| self.shuffle(input, |partition, _| only(partition % ranks), run)),
        }
    }

    /// The side of a join that every process had better get, while the other stays. A row of it without a match would
    /// be found so in each.
    fn cheaper_whole(&self, sides: Sides, inputs: &[Exchange], run: &Run<'_>) -> Option<usize> {
        let may_be_whole = |&side: &usize| sides.are_dropped[side] && (side == 1 || sides.is_symmetric);
        let side = (0..2).filter(may_be_whole).min_by_key(|&side| inputs[side].total().weight())?;
        let has_keys = run.schema(inputs[side].stage).is_some_and(|schema| schema.is_hashed);
        // Each copy is not only sent, but built into a table.
        let cost = 2 * inputs[side].total().weight() * (self.process().ranks - 1);
        (!has_keys || cost < inputs[0].astray + inputs[1].astray).then_some(side)
    }

    /// Gives each rank consecutive rows of the arms of a union.
    fn concatenate(&self, arms: Vec<&mut Exchange>, run: &Run<'_>) -> Result<()> {
        let (Portion { rank, ranks }, mut before) = (self.process(), 0);
        let total: usize = arms.iter().map(|arm| arm.total().rows).sum();
        for arm in arms {
            let mut next = before + arm.made[..rank].iter().map(|made| made.rows).sum::<usize>();
            before += arm.total().rows;
            self.shuffle(arm, |_, block| only(owner(&mut next, block.extent.rows, total, ranks)), run)?;
        }
        Ok(())
    }

    /// All processes take their splitters from one sample, and each then gets consecutive ranges. Those past
    /// a limit go nowhere.
    fn by_ranges(&self, number: usize, route: Body<'_>, input: &mut Exchange, run: &Run<'_>) -> Result<()> {
        let (Portion { rank, ranks }, total, context) = (self.process(), input.total(), &run.booked(input.stage));
        if total.rows <= context.tuning().morsel_rows {
            return self.shuffle(input, |_, _| only(0), run);
        }
        // A failure of the bounds shows in the stage.
        let mut head = total.rows;
        if let Some(bounds) = run.stages[number].head {
            let _ = Failure::caught(&mut || bounds().map(|bounds| head = bounds.end.clamp(1, total.rows)));
        }
        let ranges = (total.rows / head).saturating_mul(ranks * RANGES_PER_RANK);
        let ranges = ranges.min(MOST_RANKS).min(run.sizes.first_fan_out);
        let affordable = self.task_bytes.get() / 8 / (total.bytes / total.rows).max(1);
        let wanted = (ranges * SAMPLES_PER_RANGE).min(affordable).max(ranges);
        let (all, shelf) = (std::mem::take(&mut input.partitions[0]), Shelf::new(run.sizes));
        // Each sampled row stands for as many, wherever it is from.
        let step = all.blocks.len().div_ceil(SAMPLED_BLOCKS).max(1);
        let (stride, mut wait, mut sample) = ((total.rows / wanted / step).max(1), 0, Partition::default());
        for (index, block) in all.blocks.iter().enumerate().step_by(step) {
            if wait < block.extent.rows {
                let positions = (wait..block.extent.rows).step_by(stride);
                wait += positions.len() * stride;
                sample.push(some_rows(&all, index, positions, &input.shapes, &shelf, context)?);
            }
            wait -= block.extent.rows;
        }
        input.partitions[0] = sample;
        self.shuffle(input, |_, _| 0..ranks, run)?;
        input.partitions =
            run.split(&run.stages[number], route, [&input.partitions[0], &all], &input.shapes, (1, ranges), 0.0)?;
        drop(all);
        let rows = Vec::from_iter(input.partitions.iter().map(|partition| partition.extent.rows));
        let rows = self.peers.gather(Topic::Ranges, &rows)?;
        if let Some(from) = rows.iter().position(|own| own.len() != input.partitions.len()) {
            return Err(out_of_step(from));
        }
        let (mut starts, mut next) = (Vec::new(), 0);
        for partition in 0..input.partitions.len() {
            let sum = |ranks: &[Vec<usize>]| ranks.iter().map(|own| own[partition]).sum::<usize>();
            let is_wanted = next < head;
            starts.push((next + sum(&rows[..rank]), owner(&mut next, sum(&rows), head, ranks), is_wanted));
        }
        input.is_ranged = true;
        // The rows that equal a splitter are in their order already, and so can be cut anywhere.
        let to = |partition: usize, block: &Block| match &mut starts[partition] {
            (next, ..) if partition % 2 == 1 && *next < head => only(owner(next, block.extent.rows, head, ranks)),
            (_, whole, true) if partition.is_multiple_of(2) => only(*whole),
            _ => 0..0,
        };
        self.shuffle(input, to, run)
    }
}

/// The rank in whose even share of all rows the middle of the next ones lies.
fn owner(next: &mut usize, rows: usize, total: usize, ranks: usize) -> usize {
    let middle = std::mem::replace(next, *next + rows) + rows / 2;
    ((middle as u128 * ranks as u128 / total as u128) as usize).min(ranks - 1)
}
