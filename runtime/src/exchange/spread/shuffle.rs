//! Moves the blocks of an exchange between the processes.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use super::Spread;
use crate::base::error::{Error, ErrorKind, Result};
use crate::exchange::blocks::{Block, Partition, Shelf};
use crate::exchange::columns::{Rows, Shape};
use crate::exchange::segment::{Dealt, Extent, validate};
use crate::exchange::stages::{Exchange, Run};
use crate::run::context::Context;
use crate::run::link::{Portion, Traffic};
use crate::run::tuning::Strategy;

/// A parcel is a block, and then the number of its partition.
struct Shuffle<'a> {
    shapes: &'a [Shape],
    is_hashed: bool,
    /// By rank.
    outgoing: Vec<VecDeque<(usize, Arc<Block>)>>,
    incoming: Vec<Vec<Partition>>,
    shelf: Shelf<'a>,
    raw: Vec<u8>,
    /// Sent and received.
    bytes: [usize; 2],
    context: &'a Context<'a>,
}

impl Traffic for Shuffle<'_> {
    fn next(&mut self, to: usize) -> Result<Option<Vec<u8>>> {
        let Some((partition, block)) = self.outgoing[to].pop_front() else { return Ok(None) };
        let parcel = [block.bytes(&mut self.raw, self.context)?, &[partition as u8]].concat();
        self.bytes[0] += parcel.len();
        Ok(Some(parcel))
    }

    fn receive(&mut self, from: usize, mut parcel: Vec<u8>) -> Result<()> {
        self.bytes[1] += parcel.len();
        let partition = parcel.pop().and_then(|partition| self.incoming[from].get_mut(usize::from(partition)));
        let Some((partition, extent)) = partition.zip(validate(&parcel, self.shapes, self.is_hashed)) else {
            return Err(Error::new(ErrorKind::Cluster, format!("rank {from} has sent a block that is not valid")));
        };
        self.shelf.put(&mut parcel, extent, self.context).map(|block| partition.push(block))
    }
}

impl Spread<'_> {
    /// Sends each block to the ranks that `to` gives for it and its partition. A partition then has them by sender.
    pub(super) fn shuffle(
        &self,
        exchange: &mut Exchange,
        mut to: impl FnMut(usize, &Block) -> Range<usize>,
        run: &Run<'_>,
    ) -> Result<()> {
        if exchange.is_empty() {
            return Ok(());
        }
        let (Portion { rank, ranks }, count, start) = (self.process(), exchange.partitions.len(), Instant::now());
        let (mut outgoing, mut incoming) =
            (vec![VecDeque::new(); ranks], vec![vec![Partition::default(); count]; ranks]);
        for (partition, own) in exchange.partitions.drain(..).enumerate() {
            for block in own.blocks {
                to(partition, &block).for_each(|to| outgoing[to].push_back((partition, Arc::clone(&block))));
            }
        }
        outgoing[rank].drain(..).for_each(|(partition, block)| incoming[rank][partition].push(block));
        let (is_hashed, context) =
            (run.schema(exchange.stage).is_some_and(|it| it.is_hashed), &run.booked(exchange.stage));
        let (shapes, shelf, (raw, bytes)) = (&exchange.shapes[..], Shelf::new(run.sizes), Default::default());
        let mut shuffle = Shuffle { shapes, is_hashed, outgoing, incoming, shelf, raw, bytes, context };
        self.peers.link.step(&mut shuffle)?;
        let Shuffle { incoming, bytes: [sent, received], .. } = shuffle;
        exchange.partitions = (0..count).map(|at| Partition::joined(incoming.iter().map(|from| &from[at]))).collect();
        context.record(|recorder, pipeline| {
            recorder.add_to_part(pipeline, |part| {
                part.moving += start.elapsed();
                (part.sent_bytes, part.received_bytes) = (part.sent_bytes + sent, part.received_bytes + received);
            });
        });
        Ok(())
    }

    pub(in crate::exchange) fn broadcast(&self, exchange: &mut Exchange, run: &Run<'_>) -> Result<()> {
        run.booked(exchange.stage).note(Strategy::Broadcast);
        self.shuffle(exchange, |_, _| 0..self.process().ranks, run)
    }

    /// Leaves the rows at these positions among those of all processes.
    pub(super) fn trim(&self, exchange: &mut Exchange, wanted: Range<usize>, run: &Run<'_>) -> Result<()> {
        if wanted.start == 0 && wanted.end >= exchange.total().rows {
            return Ok(());
        }
        // Takes the next rows, and gives those of them that are wanted.
        let advance = |next: &mut usize, rows: usize| {
            let first = std::mem::replace(next, *next + rows);
            let [start, end] = [wanted.start, wanted.end].map(|bound| bound.saturating_sub(first).min(rows));
            start..end
        };
        let mut next = exchange.made[..self.process().rank].iter().map(|made| made.rows).sum();
        let (all, shelf, context) =
            (std::mem::take(&mut exchange.partitions[0]), Shelf::new(run.sizes), &run.booked(exchange.stage));
        for (index, block) in all.blocks.iter().enumerate() {
            match advance(&mut next, block.extent.rows) {
                kept if kept.is_empty() => {}
                kept if kept.len() == block.extent.rows => exchange.partitions[0].push(Arc::clone(block)),
                kept => exchange.partitions[0].push(some_rows(&all, index, kept, &exchange.shapes, &shelf, context)?),
            }
        }
        let mut next = 0;
        for made in &mut exchange.made {
            let rows = advance(&mut next, made.rows).len();
            *made = Extent { rows, bytes: made.bytes / made.rows.max(1) * rows, ..*made };
        }
        Ok(())
    }
}

/// A block of the rows at these positions of another. There must be some.
pub(super) fn some_rows(
    partition: &Partition,
    block: usize,
    positions: impl Iterator<Item = usize>,
    shapes: &[Shape],
    shelf: &Shelf<'_>,
    context: &Context,
) -> Result<Arc<Block>> {
    let mut rows = Rows::new(shapes);
    partition.read(block..block + 1, &mut rows, context)?;
    let Dealt { mut bytes, segments } = Dealt::of_some(&rows, positions);
    shelf.put(&mut bytes, segments[0].extent, context)
}
