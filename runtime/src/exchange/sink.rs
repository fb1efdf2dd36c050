//! The sink of a stage that ends in an exchange.

use std::sync::Mutex;

use super::absorb::{Absorbs, Firsts, LocalAbsorber, Within};
use super::blocks::Buffers;
use super::columns::Rows;
use super::hash::{Bits, KeyBits};
use super::segment::Dealt;
use super::stages::Schema;
use super::task::Task;
use crate::base::buffers::sized;
use crate::base::error::Result;
use crate::base::locks::lock;
use crate::chunk::{Chunk, Scratch, check_rows};
use crate::memory::allowance::Loan;
use crate::operator::limit::Bounds;
use crate::pipeline::{Breaker, Flow, Local, Morsel, Sequence};
use crate::run::context::Context;
use crate::run::tuning::Strategy;
use crate::sink::relay::Place;

/// A worker takes this many rows at once until it has seen how wide they are.
const FIRST_PART_ROWS: usize = 16;

/// The number is the place of the chunk's first row.
type PlacedKernel<'a, Out> = &'a (dyn Fn(&Chunk, &mut Scratch, i64, &mut Out) -> Result<()> + Sync + 'a);

/// An exchange while the tasks of its stage fill it.
pub(super) struct Feed<'a> {
    pub schema: Schema<'a>,
    pub buffers: Buffers<'a>,
    /// It is not if the other side of its join has no rows, since a key may fail.
    pub is_hashed: bool,
    pub filter: Option<&'a KeyBits>,
    /// For a filter of the other side, until they are too many.
    pub hashes: Mutex<Option<(Vec<Bits>, Loan)>>,
}

pub struct ExchangeSink<'a> {
    task: &'a Task<'a>,
    feed: &'a Feed<'a>,
    carry: PlacedKernel<'a, Rows>,
    hash: Option<PlacedKernel<'a, [u64]>>,
    absorber: Option<&'a dyn Absorbs>,
    bounds: Bounds,
}

impl<'a> Task<'a> {
    pub fn exchange<'k>(&'k self, carry: PlacedKernel<'k, Rows>, bounds: Bounds) -> ExchangeSink<'k> {
        let feed = self.feed.expect("its stage has an exchange");
        ExchangeSink { task: self, feed, carry, hash: None, absorber: None, bounds }
    }
}

impl<'a> ExchangeSink<'a> {
    #[must_use]
    pub fn hashed(self, hash: PlacedKernel<'a, [u64]>) -> Self {
        Self { hash: self.feed.is_hashed.then_some(hash), ..self }
    }

    #[must_use]
    pub fn absorbing(self, absorber: &'a dyn Absorbs) -> Self {
        Self { absorber: Some(absorber), ..self }
    }
}

impl Breaker for ExchangeSink<'_> {
    fn wants_nothing(&self) -> bool {
        self.bounds.is_empty()
    }

    fn stops_early(&self) -> bool {
        self.bounds.end < usize::MAX
    }

    fn takes_gaps(&self) -> bool {
        !self.feed.buffers.is_ordered() && !self.feed.schema.is_placed
    }

    fn sequence(&self) -> Option<&Sequence> {
        Some(self.task.sequence)
    }

    fn local(&self, _: &Context) -> Box<dyn Local + '_> {
        self.task.commit();
        let (staged, absorber) = (Rows::new(self.feed.buffers.shapes), self.absorber.map(Absorbs::local));
        let (narrowed, firsts, wide, hashes, in_morsel, tested) = Default::default();
        let (part, part_rows, row_bytes) = (Chunk::default(), FIRST_PART_ROWS, 1);
        Box::new(LocalExchange {
            sink: self,
            staged,
            absorber,
            narrowed,
            firsts,
            wide,
            hashes,
            in_morsel,
            tested,
            part,
            part_rows,
            row_bytes,
        })
    }

    fn finalize(&self, _: &Context) -> Result<()> {
        Ok(())
    }
}

struct LocalExchange<'a> {
    sink: &'a ExchangeSink<'a>,
    staged: Rows,
    /// Of the staged rows.
    hashes: Vec<Bits>,
    absorber: Option<Box<dyn LocalAbsorber + 'a>>,
    /// The rows of a chunk that go on, if not all do.
    narrowed: Chunk,
    firsts: Firsts,
    wide: Vec<u64>,
    /// The rows so far.
    in_morsel: usize,
    /// The rows that the filter has seen, and those that it has passed.
    tested: [usize; 2],
    /// A chunk of wide rows is taken in parts, none much larger than a batch.
    part: Chunk,
    part_rows: usize,
    /// Of the last rows that were staged.
    row_bytes: usize,
}

impl LocalExchange<'_> {
    /// Returns whether only the `firsts` go on.
    fn absorb(&mut self, chunk: &Chunk, scratch: &mut Scratch, context: &Context) -> Result<bool> {
        let (Some(absorber), within) = (&mut self.absorber, Within { sizes: self.sink.task.sizes, context }) else {
            return Ok(false);
        };
        let has_absorbed = absorber.absorb(chunk, scratch, &mut self.firsts, within)?;
        self.absorber.take_if(|_| !has_absorbed).into_iter().for_each(|absorber| absorber.finish(within));
        Ok(has_absorbed)
    }

    /// Leaves the hashes, and in `firsts` the positions, of the rows that may have a match. Returns whether it has.
    fn filter(&mut self, first: usize, context: &Context) -> bool {
        let [seen, passed] = self.tested;
        let pays = seen < context.tuning().morsel_rows || passed < seen / 4 * 3;
        let Some(filter) = self.sink.feed.filter.filter(|_| pays) else { return false };
        context.note(Strategy::ExchangeFilter);
        let (hashes, mut kept) = (&mut self.hashes[first..], 0);
        let positions = sized(&mut self.firsts.positions, hashes.len());
        for position in 0..hashes.len() {
            (hashes[kept], positions[kept]) = (hashes[position], position as u32);
            kept += usize::from(filter.may_have(hashes[kept]));
        }
        self.tested = [seen + hashes.len(), passed + kept];
        self.hashes.truncate(first + kept);
        self.firsts.positions.truncate(kept);
        true
    }

    fn narrow(&mut self, chunk: &Chunk) {
        self.narrowed.copy_from(chunk, 0..chunk.len());
        self.narrowed.retain(&self.firsts.positions);
    }

    fn pass(&mut self, place: Place, context: &Context) -> Result<Flow> {
        let ExchangeSink { feed: Feed { schema, buffers, hashes, .. }, task, bounds, .. } = self.sink;
        if let Some(stored) = self.staged.columns.last_mut().filter(|_| schema.is_hashed) {
            stored.words.extend(self.hashes.iter().map(|hash| i64::from(hash.stored())));
            stored.words.resize(self.staged.len, 0);
        }
        if !self.hashes.is_empty() {
            let all = &mut *lock(hashes);
            let most = task.sizes.side_bytes() / size_of::<Bits>();
            all.take_if(|(all, _)| all.len() + self.hashes.len() > most);
            if let Some((all, loan)) = all {
                all.extend(&self.hashes);
                loan.set(size_of_val(&all[..]));
            }
        }
        let fan_out = buffers.fan_out();
        let partitions = self.hashes.iter().take(if fan_out > 1 { usize::MAX } else { 0 });
        let partitions = Vec::from_iter(partitions.map(|hash| hash.partition(fan_out)));
        let dealt = (self.staged.len > 0).then(|| Dealt::new(&self.staged, &partitions, schema.is_hashed));
        self.staged.clear();
        self.hashes.clear();
        buffers.pass(place, dealt, *bounds, context)?;
        Ok(if buffers.seen().max(self.in_morsel) >= bounds.end { Flow::Finished } else { Flow::Continue })
    }

    fn take(&mut self, chunk: &Chunk, scratch: &mut Scratch, context: &Context) -> Result<Flow> {
        let ExchangeSink { task, feed, carry, hash, bounds, .. } = *self.sink;
        let (place, first) =
            (((chunk.morsel as i64) << u32::BITS).wrapping_add(self.in_morsel as i64), self.staged.len);
        self.in_morsel += chunk.len();
        if feed.schema.is_placed {
            check_rows(self.in_morsel, "one morsel")?;
        }
        let has_absorbed = self.absorb(chunk, scratch, context)?;
        if has_absorbed && self.firsts.positions.is_empty() {
            return Ok(Flow::Continue);
        } else if has_absorbed {
            self.narrow(chunk);
        }
        let mut is_narrowed = has_absorbed;
        if let Some(hash) = hash {
            let rows = if is_narrowed { &self.narrowed } else { chunk };
            let wide = sized(&mut self.wide, rows.len());
            wide.fill(task.sizes.seed);
            hash(rows, scratch, place, wide)?;
            self.hashes.extend(wide.iter().map(|&hash| Bits::of(hash)));
            if self.filter(first, context) {
                self.narrow(chunk);
                is_narrowed = true;
            }
        }
        let rows = if is_narrowed { &self.narrowed } else { chunk };
        if !rows.is_empty() {
            let before = self.staged.bytes();
            carry(rows, scratch, place, &mut self.staged)?;
            self.staged.len += rows.len();
            let bytes = self.staged.bytes() - before;
            self.row_bytes = bytes.div_ceil(rows.len());
            self.absorber.iter().filter(|_| feed.schema.hides_heap()).for_each(|absorber| absorber.count(bytes));
        }
        if feed.schema.is_tagged {
            let tags = &mut self.staged.columns[feed.schema.columns.len()].words;
            tags.extend(if has_absorbed { &self.firsts.tags[..] } else { &[] });
            tags.resize(self.staged.len, 0);
        }
        let is_full = self.staged.bytes() >= task.sizes.batch_bytes || self.staged.len >= context.tuning().morsel_rows;
        if is_full || self.in_morsel >= bounds.end {
            return self.pass(Place { turn: chunk.morsel, is_last: false }, context);
        }
        Ok(Flow::Continue)
    }
}

impl Local for LocalExchange<'_> {
    fn sink(&mut self, chunk: &Chunk, scratch: &mut Scratch, context: &Context) -> Result<Flow> {
        let (mut start, mut flow) = (0, Flow::Continue);
        while start < chunk.len() && matches!(flow, Flow::Continue) {
            let end = chunk.len().min(start + self.part_rows);
            if end - start == chunk.len() {
                flow = self.take(chunk, scratch, context)?;
            } else {
                let mut part = std::mem::take(&mut self.part);
                part.copy_from(chunk, start..end);
                flow = self.take(&part, scratch, context)?;
                self.part = part;
            }
            start = end;
            self.part_rows = (self.sink.task.sizes.batch_bytes / self.row_bytes).clamp(1, 4 * self.part_rows);
        }
        Ok(flow)
    }

    fn end_morsel(&mut self, morsel: &Morsel, context: &Context) -> Result<Flow> {
        let place = Place { turn: morsel.number, is_last: true };
        let flow = if self.sink.feed.buffers.is_ordered() { self.pass(place, context)? } else { Flow::Continue };
        self.in_morsel = 0;
        Ok(flow)
    }

    fn combine(mut self: Box<Self>, context: &Context) -> Result<()> {
        let within = Within { sizes: self.sink.task.sizes, context };
        self.absorber.take().into_iter().for_each(|absorber| absorber.finish(within));
        if !self.sink.feed.buffers.is_ordered() {
            self.pass(Place { turn: 0, is_last: true }, context)?;
        }
        Ok(())
    }
}
