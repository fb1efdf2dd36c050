//! Aggregates rows ahead of their exchange, for as long as that pays.
//!
//! A worker holds back the first row of each group. It then goes on with the encoded state of the group's other rows,
//! which is merged where the row arrives. So a key crosses as any other value does.

use std::marker::PhantomData;

use super::encode::{Codec, Coding};
use super::scan::ExchangeRows;
use crate::aggregate::{Place, State, UpdateKernel};
use crate::base::buffers::sized;
use crate::base::error::{ErrorKind, Result};
use crate::base::hash::WordHasher;
use crate::chunk::{Chunk, Scratch};
use crate::key::group::GroupTable;
use crate::key::group::packing::Packing;
use crate::key::part::KeyPart;
use crate::memory::Tally;
use crate::run::context::Context;
use crate::run::tuning::Strategy;

/// What a group takes in a worker's table.
const GROUP_BYTES: usize = 40;

/// A row whose group is among this many latest would have met it in a small table too.
const RECENT_GROUPS: usize = 1 << 11;

/// rustc infers the type of the states from the kernels.
pub struct Absorber<'a, S> {
    key: &'a [&'a KeyPart<'a>],
    update: UpdateKernel<'a, S>,
    coding: Option<Coding<S>>,
}

pub fn states_of<S>(_: UpdateKernel<'_, S>) -> PhantomData<S> {
    PhantomData
}

impl<S: State> Codec<S> {
    pub fn absorber<'a>(self, key: &'a [&'a KeyPart<'a>], update: UpdateKernel<'a, S>) -> Absorber<'a, S> {
        Absorber { key, update, coding: self.0 }
    }

    /// The kernel of the grouping behind the exchange, whose last column has the states.
    pub fn merging<'a>(
        self,
        rows: &'a ExchangeRows<'a>,
        update: UpdateKernel<'a, S>,
    ) -> impl Fn(&Chunk, &mut Scratch, &[u32], Place, &mut [S]) -> Result<()> + Sync + use<'a, S> {
        move |chunk, scratch, groups, place, states| {
            update(chunk, scratch, groups, place, states)?;
            let batch = rows.batch(chunk.worker);
            let (column, Some(Coding { decode, .. })) = (&batch.columns[batch.columns.len() - 1], self.0) else {
                return Ok(());
            };
            for (&id, &group) in chunk.ids(rows.slot).iter().zip(groups) {
                if !column.span(id).is_empty() {
                    states[group as usize].merge(decode(&mut &column.bytes[column.span(id)]));
                }
            }
            Ok(())
        }
    }
}

pub trait Absorbs: Sync {
    /// States that have no encoding are not made.
    fn local(&self, by_runs: bool) -> Option<Box<dyn LocalAbsorber + '_>>;
}

/// The rows of a chunk that are the first of their group, and that group.
#[derive(Default)]
pub struct Firsts {
    pub(super) positions: Vec<u32>,
    pub(super) groups: Vec<u32>,
}

#[derive(Clone, Copy, Default)]
pub struct Yield {
    pub(super) rows: usize,
    pub(super) groups: usize,
    /// The rows that have met a group which was not recent.
    pub(super) returns: usize,
    pub(super) bytes: usize,
    pub(super) is_in_runs: bool,
}

pub trait LocalAbsorber: Send {
    /// Returns `false`, having done nothing, if the memory is taken.
    fn absorb(&mut self, chunk: &Chunk, scratch: &mut Scratch, out: &mut Firsts, context: &Context) -> Result<bool>;

    fn so_far(&self) -> Yield;

    /// Appends nothing for a group of one row.
    fn encode(&self, group: u32, out: &mut Vec<u8>);
}

impl<S: State> Absorbs for Absorber<'_, S> {
    fn local(&self, by_runs: bool) -> Option<Box<dyn LocalAbsorber + '_>> {
        let (encode, table) = (self.coding?.encode, GroupTable::new(WordHasher::default(), Packing::of(self.key)));
        let table = if by_runs { table.by_runs() } else { table };
        let (states, counts, rest, later, so_far) = Default::default();
        Some(Box::new(LocalStates {
            absorber: self,
            encode,
            groups: Groups { table, counts, rest, later, so_far },
            states,
        }))
    }
}

struct LocalStates<'a, S> {
    absorber: &'a Absorber<'a, S>,
    encode: fn(&S, &mut Vec<u8>),
    groups: Groups,
    states: Vec<S>,
}

struct Groups {
    table: GroupTable,
    /// By group: its rows, up to two.
    counts: Vec<u8>,
    /// The rows of a chunk that are not the first of their group, and the group of each.
    rest: Chunk,
    later: Vec<u32>,
    so_far: Yield,
}

impl Groups {
    /// Gives the first rows, and returns those to aggregate.
    fn split<'c>(&'c mut self, chunk: &'c Chunk, out: &mut Firsts) -> (&'c Chunk, &'c [u32]) {
        let (groups, len, so_far) = (self.table.groups(chunk.len()), self.table.len(), &mut self.so_far);
        let (known, recent) = (so_far.groups, len.saturating_sub(RECENT_GROUPS) as u32);
        (so_far.rows, so_far.groups) = (so_far.rows + chunk.len(), len);
        so_far.returns += groups.iter().filter(|&&group| group < recent).count();
        out.positions.clear();
        out.groups.clear();
        if len == known {
            groups.iter().for_each(|&group| self.counts[group as usize] = 2);
            return (chunk, groups);
        }
        // Free of branches, since runs have any length. Groups are numbered as they first come.
        self.counts.resize(len, 0);
        let (mut others, rows, mut next) = (vec![0; chunk.len()], chunk.len(), known);
        let (firsts, later, counts) =
            (sized(&mut out.positions, rows + 1), sized(&mut self.later, rows), &mut self.counts[..]);
        for (position, &group) in groups.iter().enumerate() {
            let (is_first, new) = (group as usize == next, next - known);
            (firsts[new], others[position - new], later[position - new]) = (position as u32, position as u32, group);
            counts[group as usize] = 2 - u8::from(is_first);
            next += usize::from(is_first);
        }
        assert_eq!(next, len, "groups are numbered in the order of their first rows");
        out.positions.truncate(len - known);
        out.groups.extend(known as u32..len as u32);
        others.truncate(rows - (len - known));
        self.rest.copy_from(chunk, 0..chunk.len());
        self.rest.retain(&others);
        (&self.rest, &self.later[..others.len()])
    }
}

impl<S: State> LocalAbsorber for LocalStates<'_, S> {
    fn absorb(&mut self, chunk: &Chunk, scratch: &mut Scratch, out: &mut Firsts, context: &Context) -> Result<bool> {
        match self.groups.table.assign(self.absorber.key, chunk, scratch, context) {
            Err(error) if error.kind() == ErrorKind::MemoryLimit => return Ok(false),
            assigned => assigned?,
        }
        context.note(Strategy::Absorbed);
        let (new, mut mark) = (self.groups.table.len() - self.states.len(), Tally::States.mark());
        self.states.resize_with(self.groups.table.len(), S::default);
        let (rest, groups) = self.groups.split(chunk, out);
        if !rest.is_empty() {
            (self.absorber.update)(rest, scratch, groups, Place::default(), &mut self.states)?;
        }
        self.groups.so_far.bytes += new * (2 * size_of::<S>() + GROUP_BYTES) + mark.advance().max(0).unsigned_abs();
        Ok(true)
    }

    fn so_far(&self) -> Yield {
        Yield { is_in_runs: self.groups.table.is_in_runs(), ..self.groups.so_far }
    }

    fn encode(&self, group: u32, out: &mut Vec<u8>) {
        if self.groups.counts[group as usize] > 1 {
            (self.encode)(&self.states[group as usize], out);
        }
    }
}
