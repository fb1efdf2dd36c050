//! Aggregates rows ahead of their exchange, for as long as their groups are few.
//!
//! A worker sends only the first row of each group, with a *tag*. The states of the others stay in memory, and are
//! merged where the tagged row arrives. So no state is ever encoded.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::scan::ExchangeRows;
use super::sizes::Sizes;
use crate::aggregate::{Place, State, UpdateKernel};
use crate::base::error::{ErrorKind, Result};
use crate::base::hash::WordHasher;
use crate::base::locks::lock;
use crate::chunk::{Chunk, Scratch};
use crate::key::group::GroupTable;
use crate::key::group::packing::Packing;
use crate::key::part::KeyPart;
use crate::memory::Tally;
use crate::memory::allowance::Loan;
use crate::run::context::Context;
use crate::run::tuning::Strategy;

/// What a group takes in a worker's table.
const GROUP_BYTES: usize = 40;

/// The states, by their tag less one. rustc infers their type from the kernels.
pub struct Absorbed<S> {
    states: Mutex<(Vec<S>, Option<Loan>)>,
    tags: AtomicUsize,
    bytes: AtomicUsize,
}

impl<S: State> Absorbed<S> {
    #[expect(clippy::new_without_default, reason = "only emitted code calls it")]
    pub fn new() -> Self {
        Self { states: Mutex::default(), tags: 0.into(), bytes: 0.into() }
    }

    pub fn by<'a>(&'a self, key: &'a [&'a KeyPart<'a>], update: UpdateKernel<'a, S>) -> Absorber<'a, S> {
        Absorber { absorbed: self, key, update }
    }

    /// The kernel of the grouping behind the exchange, whose last column has the tags.
    pub fn merging<'a>(
        &'a self,
        rows: &'a ExchangeRows<'a>,
        update: UpdateKernel<'a, S>,
    ) -> impl Fn(&Chunk, &mut Scratch, &[u32], Place, &mut [S]) -> Result<()> + Sync + use<'a, S> {
        move |chunk, scratch, groups, place, states| {
            update(chunk, scratch, groups, place, states)?;
            let (batch, mut absorbed) = (rows.batch(chunk.worker), None);
            let tags = &batch.columns[batch.columns.len() - 1].words;
            for (&id, &group) in chunk.ids(rows.slot).iter().zip(groups) {
                if let Some(index) = (tags[id as usize] as usize).checked_sub(1) {
                    // The task may be begun again.
                    states[group as usize].merge(absorbed.get_or_insert_with(|| lock(&self.states)).0[index].clone());
                }
            }
            Ok(())
        }
    }
}

pub struct Absorber<'a, S> {
    absorbed: &'a Absorbed<S>,
    key: &'a [&'a KeyPart<'a>],
    update: UpdateKernel<'a, S>,
}

pub trait Absorbs: Sync {
    fn local(&self) -> Box<dyn LocalAbsorber + '_>;
}

/// Which rows of a chunk go on, and the tag of each.
#[derive(Default)]
pub struct Firsts {
    pub(super) positions: Vec<u32>,
    pub(super) tags: Vec<i64>,
}

pub trait LocalAbsorber: Send {
    /// Returns `false`, having done nothing, once its share of the memory is taken.
    fn absorb(&mut self, chunk: &Chunk, scratch: &mut Scratch, out: &mut Firsts, within: Within<'_>) -> Result<bool>;

    /// Adds bytes that its keys own, and that it cannot see.
    fn count(&self, bytes: usize);

    fn finish(self: Box<Self>, within: Within<'_>);
}

#[derive(Clone, Copy)]
pub struct Within<'a> {
    pub(super) sizes: &'a Sizes,
    pub(super) context: &'a Context<'a>,
}

impl<S: State> Absorbs for Absorber<'_, S> {
    fn local(&self) -> Box<dyn LocalAbsorber + '_> {
        let table = GroupTable::new(WordHasher::default(), Packing::of(self.key));
        let (states, tags, rest, later) = Default::default();
        Box::new(LocalStates { absorber: self, groups: Groups { table, tags, rest, later }, states })
    }
}

struct LocalStates<'a, S> {
    absorber: &'a Absorber<'a, S>,
    groups: Groups,
    states: Vec<S>,
}

struct Groups {
    table: GroupTable,
    /// By group.
    tags: Vec<usize>,
    /// The rows of a chunk that are not the first of their group, and the group of each.
    rest: Chunk,
    later: Vec<u32>,
}

impl Groups {
    /// Tags the new groups, and returns the rows to aggregate.
    fn tag<'c>(&'c mut self, chunk: &'c Chunk, next: &AtomicUsize, out: &mut Firsts) -> (&'c Chunk, &'c [u32]) {
        let (groups, new) = (self.table.groups(chunk.len()), self.table.len() - self.tags.len());
        out.positions.clear();
        out.tags.clear();
        if new == 0 {
            return (chunk, groups);
        }
        let (mut tag, mut others) = (next.fetch_add(new, Relaxed), Vec::with_capacity(chunk.len()));
        self.tags.resize(self.table.len(), 0);
        self.later.clear();
        for (position, &group) in (0..).zip(groups) {
            if self.tags[group as usize] == 0 {
                tag += 1;
                self.tags[group as usize] = tag;
                out.positions.push(position);
                out.tags.push(tag as i64);
            } else {
                others.push(position);
                self.later.push(group);
            }
        }
        self.rest.copy_from(chunk, 0..chunk.len());
        self.rest.retain(&others);
        (&self.rest, &self.later)
    }
}

impl<S: State> LocalAbsorber for LocalStates<'_, S> {
    fn absorb(&mut self, chunk: &Chunk, scratch: &mut Scratch, out: &mut Firsts, within: Within<'_>) -> Result<bool> {
        let (Absorber { absorbed, key, update }, Within { sizes, context }) = (self.absorber, within);
        let most_groups = context.tuning().partition_rows;
        if absorbed.bytes.load(Relaxed) > sizes.side_bytes() || self.states.len() > most_groups {
            return Ok(false);
        }
        match self.groups.table.assign(key, chunk, scratch, context) {
            Err(error) if error.kind() == ErrorKind::MemoryLimit => return Ok(false),
            assigned => assigned?,
        }
        context.note(Strategy::Absorbed);
        let (new, mut mark) = (self.groups.table.len() - self.states.len(), Tally::States.mark());
        self.states.resize_with(self.groups.table.len(), S::default);
        let (rest, groups) = self.groups.tag(chunk, &absorbed.tags, out);
        if !rest.is_empty() {
            update(rest, scratch, groups, Place::default(), &mut self.states)?;
        }
        let bytes = new * (2 * size_of::<S>() + GROUP_BYTES) + mark.advance().max(0).unsigned_abs();
        if bytes > 0 {
            absorbed.bytes.fetch_add(bytes, Relaxed);
        }
        Ok(true)
    }

    fn count(&self, bytes: usize) {
        self.absorber.absorbed.bytes.fetch_add(bytes, Relaxed);
    }

    fn finish(self: Box<Self>, within: Within<'_>) {
        let (all, loan) = &mut *lock(&self.absorber.absorbed.states);
        let last = self.groups.tags.iter().fold(all.len(), |last, &tag| last.max(tag));
        all.resize_with(last, S::default);
        self.groups.tags.iter().zip(self.states).for_each(|(tag, state)| all[tag - 1] = state);
        loan.get_or_insert_with(|| Loan::new(&within.sizes.allowance)).set(all.capacity() * size_of::<S>());
    }
}
