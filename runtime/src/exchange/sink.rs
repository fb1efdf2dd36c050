//! The sink of a stage that ends in an exchange.

use std::mem::{replace, take};
use std::sync::{Mutex, OnceLock};

use super::absorb::{Absorbs, Firsts, LocalAbsorber, Yield};
use super::blocks::Buffers;
use super::columns::Rows;
use super::hash::{Bits, KeyBits};
use super::segment::Dealt;
use super::staged::Schema;
use super::task::Task;
use crate::base::buffers::sized;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::locks::lock;
use crate::chunk::{Chunk, Scratch, check_rows};
use crate::memory::allowance::Loan;
use crate::operator::limit::Bounds;
use crate::pipeline::{Breaker, Flow, Local, Morsel, Sequence};
use crate::run::context::Context;
use crate::run::link::{Link, MOST_RANKS};
use crate::run::tuning::Strategy;
use crate::sink::relay::Place;

/// A worker takes this many rows at once until it has seen how wide they are.
const FIRST_PART_ROWS: usize = 16;

/// A row's place has its rank, its morsel and its position in that.
const MORSEL_BITS: u32 = i32::BITS - 1 - MOST_RANKS.ilog2();

/// A worker's groups go on once they fill the cache, unless at least one in this many has been met again later.
const RETURNS_PER_GROUP: usize = 256;

/// The number is the place of the chunk's first row.
pub(super) type PlacedKernel<'a, Out> = &'a (dyn Fn(&Chunk, &mut Scratch, i64, &mut Out) -> Result<()> + Sync + 'a);

/// An exchange while the tasks of its stage fill it.
pub(super) struct Feed<'a> {
    pub schema: Schema<'a>,
    pub buffers: Buffers<'a>,
    /// It is not if the other side of its join has no rows, since a key may fail.
    pub is_hashed: bool,
    pub filter: Option<&'a KeyBits>,
    /// For a filter of the other side, until they are too many.
    pub hashes: Mutex<Option<(Vec<Bits>, Loan)>>,
    pub most_keys: usize,
    /// That of a result.
    pub most_rows: usize,
    /// If other processes fill it too. No process then knows which of its rows the bounds leave out.
    pub link: Option<&'a dyn Link>,
    pub bounds: OnceLock<Bounds>,
}

impl<'a> Feed<'a> {
    pub fn new(schema: Schema<'a>, buffers: Buffers<'a>, most_keys: usize, link: Option<&'a dyn Link>) -> Self {
        let hashes = Mutex::new((schema.is_hashed && most_keys > 0).then(|| (Vec::new(), buffers.loan())));
        Self {
            schema,
            buffers,
            is_hashed: true,
            filter: None,
            hashes,
            most_keys,
            most_rows: usize::MAX,
            link,
            bounds: OnceLock::new(),
        }
    }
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
        feed.bounds.get_or_init(|| bounds);
        let bounds = if feed.link.is_some() && !bounds.is_empty() { bounds.head() } else { bounds };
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

    fn hold(&self, owned: usize, by_runs: bool) -> Option<Holding<'_>> {
        let absorber = self.absorber?.local(by_runs)?;
        Some(Holding { absorber, by_runs, batches: Vec::new(), bytes: 0, owned, loan: self.feed.buffers.loan() })
    }

    /// Of the row at this position of a morsel.
    fn place(&self, morsel: usize, position: usize) -> Result<i64> {
        let rank = self.feed.link.filter(|_| self.feed.schema.is_placed).map(|link| link.process().rank);
        if rank.is_some() && morsel >> MORSEL_BITS > 0 {
            let message = format!("a process of a cluster can keep the order of at most {} morsels", 1 << MORSEL_BITS);
            return Err(Error::new(ErrorKind::TooManyRows, message));
        }
        Ok((((rank.unwrap_or(0) << MORSEL_BITS | morsel) as i64) << u32::BITS).wrapping_add(position as i64))
    }

    /// Whether the processes before this one have all the rows that are wanted.
    fn is_needless(&self) -> bool {
        self.stops_early() && self.feed.link.is_some_and(Link::is_satisfied)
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
        let (narrowed, firsts, wide, in_morsel, tested, part) = Default::default();
        Box::new(LocalExchange {
            sink: self,
            staged: Batch::new(self),
            holding: self.hold(0, false),
            narrowed,
            firsts,
            wide,
            in_morsel,
            tested,
            part,
            part_rows: FIRST_PART_ROWS,
            row_bytes: 1,
        })
    }

    fn finalize(&self, _: &Context) -> Result<()> {
        Ok(())
    }
}

/// Rows that are dealt together. They have neither of the exchange's own columns yet.
struct Batch {
    rows: Rows,
    hashes: Vec<Bits>,
    /// If they are the first of their groups.
    groups: Vec<u32>,
}

impl Batch {
    fn new(sink: &ExchangeSink<'_>) -> Self {
        Self { rows: Rows::new(sink.feed.buffers.shapes), hashes: Vec::new(), groups: Vec::new() }
    }
}

/// The rows that wait for the states of their groups.
struct Holding<'a> {
    absorber: Box<dyn LocalAbsorber + 'a>,
    /// Whether it merges only neighbours, since no row went back to an earlier group in the table before.
    by_runs: bool,
    /// Besides the staged one.
    batches: Vec<Batch>,
    bytes: usize,
    /// The texts and bytes of all rows so far, since their keys stay interned.
    owned: usize,
    loan: Loan,
}

struct LocalExchange<'a> {
    sink: &'a ExchangeSink<'a>,
    staged: Batch,
    holding: Option<Holding<'a>>,
    /// The rows of a chunk that pass the filter, and those that are the first of their group.
    narrowed: [Chunk; 2],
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
    /// Leaves the hashes of the rows in `wide`.
    fn hash(&mut self, chunk: &Chunk, scratch: &mut Scratch, place: i64) -> Result<()> {
        let Some(hash) = self.sink.hash else { return Ok(()) };
        let wide = sized(&mut self.wide, chunk.len());
        wide.fill(self.sink.task.sizes.seed);
        hash(chunk, scratch, place, wide)
    }

    /// `out` gets the rows that may have a match, and their hashes move to the front.
    fn filter(&mut self, filter: &KeyBits, chunk: &Chunk, out: &mut Chunk) {
        let (hashes, [seen, passed]) = (&mut self.wide[..chunk.len()], self.tested);
        let kept = filter.select(hashes, sized(&mut self.firsts.positions, chunk.len()));
        self.tested = [seen + hashes.len(), passed + kept.len()];
        kept.iter().enumerate().for_each(|(to, &from)| hashes[to] = hashes[from as usize]);
        out.copy_from(chunk, 0..chunk.len());
        out.retain(kept);
    }

    /// Lets the rows that wait go on, each with the state of its group.
    fn release(&mut self, context: &Context) -> Result<()> {
        let Some(mut holding) = self.holding.take() else { return Ok(()) };
        let last = replace(&mut self.staged, Batch::new(self.sink));
        for mut batch in take(&mut holding.batches).into_iter().chain([last]) {
            let states = &mut batch.rows.columns[self.sink.feed.schema.columns.len()];
            batch.groups.iter().for_each(|&group| states.push_bytes(|out| holding.absorber.encode(group, out)));
            self.sink.pass(&mut batch, Place { turn: 0, is_last: true }, context)?;
        }
        Ok(())
    }

    /// Begins anew with no groups where the table is full, or gives up if that has merged few rows.
    fn review(&mut self, context: &Context) -> Result<()> {
        let (sink, Some(holding)) = (self.sink, &mut self.holding) else { return Ok(()) };
        let (Yield { rows, groups, returns, bytes, is_in_runs }, tuning) =
            (holding.absorber.so_far(), context.tuning());
        let most_bytes = sink.task.sizes.side_bytes() / context.team().known_threads();
        holding.loan.set(holding.bytes + bytes);
        let is_idle = groups >= tuning.local_groups && returns < groups / RETURNS_PER_GROUP;
        if holding.bytes + holding.owned + bytes <= most_bytes && groups <= tuning.partition_rows && !is_idle {
            return Ok(());
        }
        let (owned, by_runs, has_paid) = (holding.owned, holding.by_runs, rows >= 2 * groups);
        self.release(context)?;
        if (has_paid || by_runs) && owned <= most_bytes / 2 {
            self.holding = sink.hold(owned, has_paid && is_in_runs);
        }
        Ok(())
    }

    fn flow(&self) -> Flow {
        let ExchangeSink { feed, bounds, .. } = self.sink;
        if feed.buffers.seen().max(self.in_morsel) < bounds.end {
            return if self.sink.is_needless() { Flow::Finished } else { Flow::Continue };
        }
        feed.link.into_iter().for_each(Link::satisfy);
        Flow::Finished
    }

    fn take(
        &mut self,
        chunk: &Chunk,
        [passed, firsts]: &mut [Chunk; 2],
        scratch: &mut Scratch,
        context: &Context,
    ) -> Result<()> {
        let (sink @ &ExchangeSink { task, feed, carry, bounds, .. }, mut rows) = (self.sink, chunk);
        let place = sink.place(chunk.morsel, self.in_morsel)?;
        self.in_morsel += chunk.len();
        if feed.schema.is_placed {
            check_rows(self.in_morsel, "one morsel")?;
        }
        let pays = self.tested[0] < context.tuning().morsel_rows || self.tested[1] < self.tested[0] / 4 * 3;
        let filter = feed.filter.filter(|_| pays && sink.hash.is_some());
        let mut is_hashed = filter.is_some();
        if let Some(filter) = filter {
            context.note(Strategy::ExchangeFilter);
            self.hash(rows, scratch, place)?;
            self.filter(filter, rows, passed);
            rows = passed;
        }
        if let Some(holding) = self.holding.as_mut().filter(|_| !rows.is_empty()) {
            is_hashed = false;
            if !holding.absorber.absorb(rows, scratch, &mut self.firsts, context)? {
                self.release(context)?;
            } else if self.firsts.positions.is_empty() {
                return self.review(context);
            } else {
                firsts.copy_from(rows, 0..rows.len());
                firsts.retain(&self.firsts.positions);
                self.staged.groups.extend(&self.firsts.groups);
                rows = firsts;
            }
        }
        if !rows.is_empty() {
            if !is_hashed {
                self.hash(rows, scratch, place)?;
            }
            let hashes = if sink.hash.is_some() { &self.wide[..rows.len()] } else { &[] };
            self.staged.hashes.extend(hashes.iter().map(|&hash| Bits::of(hash)));
            let before = self.staged.rows.bytes();
            carry(rows, scratch, place, &mut self.staged.rows)?;
            self.staged.rows.len += rows.len();
            let bytes = self.staged.rows.bytes() - before;
            self.row_bytes = bytes.div_ceil(rows.len());
            if let Some(holding) = &mut self.holding {
                holding.bytes += bytes;
                holding.owned += bytes - rows.len() * Rows::row_bytes(self.staged.rows.columns.len());
            }
        }
        let staged = &self.staged.rows;
        let is_full = staged.bytes() >= task.sizes.batch_bytes || staged.len >= context.tuning().morsel_rows;
        match &mut self.holding {
            Some(holding) if is_full => holding.batches.push(replace(&mut self.staged, Batch::new(sink))),
            None if is_full || self.in_morsel >= bounds.end => {
                sink.pass(&mut self.staged, Place { turn: chunk.morsel, is_last: false }, context)?
            }
            _ => {}
        }
        self.review(context)
    }
}

impl ExchangeSink<'_> {
    /// Deals the rows, and leaves the batch empty.
    fn pass(&self, Batch { rows, hashes, .. }: &mut Batch, place: Place, context: &Context) -> Result<()> {
        let Feed { schema, buffers, .. } = self.feed;
        if schema.has_states {
            let states = &mut rows.columns[schema.columns.len()];
            states.words.resize(rows.len + 1, states.bytes.len() as i64);
        }
        if let Some(stored) = rows.columns.last_mut().filter(|_| schema.is_hashed) {
            stored.words.extend(hashes.iter().map(|hash| i64::from(hash.stored())));
            stored.words.resize(rows.len, 0);
        }
        if !hashes.is_empty() {
            let all = &mut *lock(&self.feed.hashes);
            let most = self.feed.most_keys.min(self.task.sizes.side_bytes() / size_of::<Bits>());
            all.take_if(|(all, _)| all.len() + hashes.len() > most);
            if let Some((all, loan)) = all {
                all.extend(&*hashes);
                loan.set(size_of_val(&all[..]));
            }
        }
        let fan_out = buffers.fan_out();
        let partitions = hashes.iter().take(if fan_out > 1 { usize::MAX } else { 0 });
        let partitions = Vec::from_iter(partitions.map(|hash| hash.partition(fan_out)));
        let dealt = (rows.len > 0).then(|| Dealt::new(rows, &partitions, schema.is_hashed));
        rows.clear();
        hashes.clear();
        buffers.pass(place, dealt, self.bounds, context)
    }
}

impl Local for LocalExchange<'_> {
    fn sink(&mut self, chunk: &Chunk, scratch: &mut Scratch, context: &Context) -> Result<Flow> {
        let (mut part, mut narrowed) = (take(&mut self.part), take(&mut self.narrowed));
        let (mut start, mut flow) = (0, Flow::Continue);
        while start < chunk.len() && matches!(flow, Flow::Continue) {
            let end = chunk.len().min(start + self.part_rows);
            if end - start < chunk.len() {
                part.copy_from(chunk, start..end);
            }
            self.take(if end - start < chunk.len() { &part } else { chunk }, &mut narrowed, scratch, context)?;
            (start, flow) = (end, self.flow());
            self.part_rows = (self.sink.task.sizes.batch_bytes / self.row_bytes).clamp(1, 4 * self.part_rows);
        }
        (self.part, self.narrowed) = (part, narrowed);
        Ok(flow)
    }

    fn end_morsel(&mut self, morsel: &Morsel, context: &Context) -> Result<Flow> {
        if self.sink.feed.buffers.is_ordered() {
            self.sink.pass(&mut self.staged, Place { turn: morsel.number, is_last: true }, context)?;
        }
        let flow = self.flow();
        self.in_morsel = 0;
        Ok(flow)
    }

    fn combine(mut self: Box<Self>, context: &Context) -> Result<()> {
        self.release(context)?;
        if !self.sink.feed.buffers.is_ordered() {
            self.sink.pass(&mut self.staged, Place { turn: 0, is_last: true }, context)?;
        }
        Ok(())
    }
}
