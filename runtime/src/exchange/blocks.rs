//! Gathers segments into the blocks of their partitions. A block stays in memory while there is room.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use super::columns::{Rows, Shape};
use super::file::{SpillFile, Written};
use super::segment::{Dealt, Extent, decode};
use super::sizes::Sizes;
use crate::base::error::Result;
use crate::base::locks::{into_inner, lock};
use crate::memory::allowance::Loan;
use crate::operator::limit::Bounds;
use crate::run::context::Context;
use crate::sink::relay::{Place, Relay, Room};

pub(super) struct Block {
    pub extent: Extent,
    bytes: Stored,
}

enum Stored {
    InMemory { bytes: Vec<u8>, _loan: Loan },
    Spilled(Arc<SpillFile>, Written),
}

impl Block {
    /// `raw` is room for those of a spill file.
    pub fn bytes<'b>(&'b self, raw: &'b mut Vec<u8>, context: &Context) -> Result<&'b [u8]> {
        match &self.bytes {
            Stored::InMemory { bytes, .. } => Ok(bytes),
            Stored::Spilled(file, place) => file.read(place, raw, context),
        }
    }
}

/// Keeps blocks in memory while there is room, and otherwise in a spill file of its own.
pub(super) struct Shelf<'a> {
    sizes: &'a Sizes,
    file: OnceLock<Result<Arc<SpillFile>>>,
}

impl<'a> Shelf<'a> {
    pub fn new(sizes: &'a Sizes) -> Self {
        Self { sizes, file: OnceLock::new() }
    }

    /// It leaves the bytes empty, and their room too if it keeps them in memory.
    pub fn put(&self, bytes: &mut Vec<u8>, extent: Extent, context: &Context) -> Result<Arc<Block>> {
        let bytes = if self.sizes.has_room() && !context.tuning().always_spills {
            let (mut bytes, mut loan) = (std::mem::take(bytes), Loan::new(&self.sizes.allowance));
            bytes.shrink_to_fit();
            loan.set(bytes.capacity());
            Stored::InMemory { bytes, _loan: loan }
        } else {
            let file = self.file.get_or_init(|| SpillFile::new(&self.sizes.spilled, context).map(Arc::new)).clone()?;
            let written = file.append(bytes, context)?;
            bytes.clear();
            Stored::Spilled(file, written)
        };
        Ok(Arc::new(Block { extent, bytes }))
    }
}

/// Its rows are in the order in which they were passed.
#[derive(Clone, Default)]
pub(super) struct Partition {
    pub blocks: Vec<Arc<Block>>,
    pub extent: Extent,
}

impl Partition {
    pub fn of(blocks: impl IntoIterator<Item = Arc<Block>>) -> Self {
        let mut partition = Self::default();
        blocks.into_iter().for_each(|block| partition.push(block));
        partition
    }

    pub fn joined<'p>(parts: impl Iterator<Item = &'p Self>) -> Self {
        Self::of(parts.flat_map(|part| part.blocks.iter().cloned()))
    }

    pub fn push(&mut self, block: Arc<Block>) {
        self.extent += block.extent;
        self.blocks.push(block);
    }

    /// Runs of blocks that are read together.
    pub fn morsels(&self, sizes: &Sizes, context: &Context) -> Vec<Range<usize>> {
        let (mut morsels, mut last) = (Vec::<Range<usize>>::new(), Extent::default());
        for (index, block) in self.blocks.iter().enumerate() {
            last += block.extent;
            match morsels.last_mut() {
                Some(morsel) if last.bytes <= sizes.batch_bytes && last.rows <= context.tuning().morsel_rows => {
                    morsel.end += 1
                }
                _ => {
                    morsels.push(index..index + 1);
                    last = block.extent;
                }
            }
        }
        morsels
    }

    /// Makes `rows` those of these blocks.
    pub fn read(&self, blocks: Range<usize>, rows: &mut Rows, context: &Context) -> Result<()> {
        let mut raw = std::mem::take(&mut rows.raw);
        rows.clear();
        for block in &self.blocks[blocks] {
            decode(block.bytes(&mut raw, context)?, rows);
        }
        rows.raw = raw;
        Ok(())
    }
}

/// The partitions of an exchange that is being filled.
pub(super) struct Buffers<'a> {
    sizes: &'a Sizes,
    /// With those of the exchange's own columns.
    pub shapes: &'a [Shape],
    partitions: Vec<Mutex<Open>>,
    shelf: Shelf<'a>,
    /// If the order of the rows matters.
    relay: Option<Relay<Dealt, ()>>,
    /// The rows that have been passed, of which those out of bounds were dropped.
    seen: AtomicUsize,
}

/// A partition, and the block that comes next in it.
struct Open {
    full: Partition,
    bytes: Vec<u8>,
    extent: Extent,
    loan: Loan,
}

impl<'a> Buffers<'a> {
    pub fn new(sizes: &'a Sizes, shapes: &'a [Shape], partitions: usize, is_ordered: bool) -> Self {
        let open = |_| {
            let (full, bytes, extent) = Default::default();
            Mutex::new(Open { full, bytes, extent, loan: Loan::new(&sizes.allowance) })
        };
        let relay = is_ordered.then(|| Relay::new((), Room::PerThread(2 * sizes.batch_bytes)));
        let partitions = (0..partitions).map(open).collect();
        Self { sizes, shapes, partitions, shelf: Shelf::new(sizes), relay, seen: AtomicUsize::new(0) }
    }

    pub fn loan(&self) -> Loan {
        Loan::new(&self.sizes.allowance)
    }

    pub fn fan_out(&self) -> usize {
        self.partitions.len()
    }

    pub fn is_ordered(&self) -> bool {
        self.relay.is_some()
    }

    pub fn seen(&self) -> usize {
        self.seen.load(Relaxed)
    }

    /// Only rows that are in order, and in one partition, can have `bounds`.
    pub fn pass(&self, place: Place, dealt: Option<Dealt>, bounds: Bounds, context: &Context) -> Result<()> {
        let Some(relay) = &self.relay else { return dealt.map_or(Ok(()), |dealt| self.append(&dealt, context)) };
        let weight = dealt.as_ref().map_or(0, |dealt| dealt.bytes.capacity());
        relay.put(place, dealt.map(|dealt| (dealt, weight)), context)?;
        relay.feed(context, |(), dealt| {
            let rows = dealt.segments.iter().map(|segment| segment.extent.rows).sum();
            let before = self.seen.fetch_add(rows, Relaxed);
            let [start, end] = [bounds.start, bounds.end].map(|bound| bound.saturating_sub(before).min(rows));
            if end - start == rows {
                return self.append(&dealt, context);
            }
            let mut all = Rows::new(self.shapes);
            decode(&dealt.bytes, &mut all);
            if start < end { self.append(&Dealt::of_some(&all, start..end), context) } else { Ok(()) }
        })
    }

    fn append(&self, dealt: &Dealt, context: &Context) -> Result<()> {
        let (most, most_rows) = (self.sizes.block_bytes, context.tuning().morsel_rows);
        // Workers that began at the same partition would follow each other through the locks.
        let (last, first) = dealt.segments.split_at(dealt.bytes.len() % dealt.segments.len().max(1));
        for segment in first.iter().chain(last) {
            let (open, bytes) = (&mut *lock(&self.partitions[segment.partition]), &dealt.bytes[segment.span.clone()]);
            if open.bytes.len() + bytes.len() > most
                || open.extent.bytes + segment.extent.bytes > 2 * most
                || open.extent.rows + segment.extent.rows > most_rows
            {
                self.close_block(open, context)?;
            }
            let needed = open.bytes.len() + bytes.len();
            if needed > open.bytes.capacity() {
                let room = if open.full.blocks.is_empty() { (4 * needed).min(most) } else { most };
                open.bytes.reserve_exact(room.max(needed) - open.bytes.len());
                open.loan.set(open.bytes.capacity());
            }
            open.bytes.extend_from_slice(bytes);
            open.extent += segment.extent;
            // Rows that come in order give one partition after another a whole batch, and none may keep that much.
            if open.bytes.len() > most {
                self.close_block(open, context)?;
                open.bytes = Vec::new();
                open.loan.set(0);
            }
        }
        Ok(())
    }

    fn close_block(&self, open: &mut Open, context: &Context) -> Result<()> {
        if open.bytes.is_empty() {
            return Ok(());
        }
        open.full.push(self.shelf.put(&mut open.bytes, std::mem::take(&mut open.extent), context)?);
        open.loan.set(open.bytes.capacity());
        Ok(())
    }

    pub fn finish(mut self, context: &Context) -> Result<Vec<Partition>> {
        let close = |open: Mutex<Open>, buffers: &Self| {
            let mut open = into_inner(open);
            buffers.close_block(&mut open, context).map(|()| open.full)
        };
        std::mem::take(&mut self.partitions).into_iter().map(|open| close(open, &self)).collect()
    }
}
