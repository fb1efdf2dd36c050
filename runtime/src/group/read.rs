//! A finished grouping as a relation, whose fields are its keys and aggregates.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::OnceLock;

use super::hashed::PARTITION_BITS;
use super::{Grouping, Groups};
use crate::aggregate::Finish;
use crate::chunk::{Buffer, Chunk, Slot};
use crate::driver::pipeline::{Resident, Scan};
use crate::error::{Error, ErrorKind, Result};
use crate::key::class::Class;
use crate::key::part::width;
use crate::key::space::Space;
use crate::typing::missing::Presence;

/// A group's row id is its partition, and then its index there in this many bits.
const INDEX_BITS: u32 = u32::BITS - PARTITION_BITS;

/// The id that no group has. It stands for the aggregates of no rows.
pub(crate) const EMPTY_GROUP: u32 = u32::MAX;

pub(super) fn check_partition(groups: usize) -> Result<()> {
    if groups < 1 << INDEX_BITS {
        return Ok(());
    }
    Err(Error::new(ErrorKind::TooManyRows, "a grouping has more groups than the limit of about four billion"))
}

#[inline(always)]
fn locate(id: u32) -> (usize, usize) {
    ((id >> INDEX_BITS) as usize, (id % (1 << INDEX_BITS)) as usize)
}

/// Gives the groups their row ids.
pub(super) struct Numbering {
    slot: Slot,
    /// Of each partition, the positions of its groups among all.
    partitions: OnceLock<Vec<Range<usize>>>,
}

impl Numbering {
    pub fn new(slot: Slot) -> Self {
        Self { slot, partitions: OnceLock::new() }
    }

    pub fn set(&self, sizes: &[usize]) -> Result<()> {
        let mut end = 0;
        let positions = |&size: &usize| {
            end += size;
            check_partition(size).map(|()| end - size..end)
        };
        let _ = self.partitions.set(sizes.iter().map(positions).collect::<Result<_>>()?);
        Ok(())
    }
}

impl Resident for Numbering {
    fn rows(&self) -> usize {
        self.partitions.get().and_then(|partitions| partitions.last()).map_or(0, |last| last.end)
    }

    fn fill(&self, positions: Range<usize>, chunk: &mut Chunk) {
        chunk.reset(positions.len());
        let ids = chunk.add_slot(self.slot);
        for (number, partition) in self.partitions.get().into_iter().flatten().enumerate() {
            for position in positions.start.max(partition.start)..positions.end.min(partition.end) {
                ids[position - positions.start] = (number << INDEX_BITS | (position - partition.start)) as u32;
            }
        }
    }
}

impl<S> Grouping<'_, S> {
    pub fn scan(&self) -> Scan<'_> {
        Scan::Resident(&self.numbering)
    }

    #[inline]
    pub fn key<'g, C, P>(&'g self, part: usize, space: &'g Space<C, P>) -> KeyField<'g, S, C, P> {
        let (offset, width) = (width(&self.key[..part]), width(self.key));
        KeyField { groups: self.groups(), class: &space.class, offset, width, presence: PhantomData }
    }

    /// `expression` names the aggregate if it overflows.
    #[inline]
    pub fn aggregate<A, F: Fn(&S) -> &A>(&self, access: F, expression: &'static str) -> AggregateField<'_, S, F> {
        AggregateField { groups: self.groups(), empty: &self.empty, access, expression }
    }

    fn groups(&self) -> Merged<'_, S> {
        Merged { partitions: &self.merged, slot: self.numbering.slot }
    }
}

pub(super) struct Merged<'a, S> {
    partitions: &'a OnceLock<Vec<Groups<S>>>,
    pub slot: Slot,
}

impl<'a, S> Merged<'a, S> {
    #[inline]
    pub(super) fn merged(&self) -> &'a [Groups<S>] {
        self.partitions.get().expect("groups are read after finalize")
    }
    #[inline]
    fn read<'c, F>(&self, field: &'c F, chunk: &'c Chunk) -> GroupReader<'c, S, F>
    where
        'a: 'c,
    {
        GroupReader { field, partitions: self.merged(), ids: chunk.ids(self.slot) }
    }
}

pub struct GroupReader<'a, S, F> {
    field: &'a F,
    partitions: &'a [Groups<S>],
    ids: &'a [u32],
}

pub struct KeyField<'a, S, C, P> {
    pub(super) groups: Merged<'a, S>,
    pub(super) class: &'a C,
    offset: usize,
    width: usize,
    presence: PhantomData<P>,
}

impl<S, C, P> KeyField<'_, S, C, P> {
    #[inline]
    pub fn read<'c>(&'c self, chunk: &'c Chunk, _: &mut Buffer) -> GroupReader<'c, S, Self> {
        self.groups.read(self, chunk)
    }
}

impl<'a, S, C: Class, P: Presence> GroupReader<'_, S, KeyField<'a, S, C, P>> {
    #[inline(always)]
    pub(super) fn word(&self, position: usize) -> Option<i64> {
        let (partition, index) = locate(self.ids[position]);
        let words = &self.partitions[partition].keys[index * self.field.width + self.field.offset..];
        (!P::OPTIONAL || words[1] == 0).then(|| words[0])
    }

    #[inline(always)]
    pub fn get(&self, position: usize) -> P::Of<C::Cell<'a>> {
        P::from_option(self.word(position).map(|word| self.field.class.cell(word)))
    }
}

pub struct AggregateField<'a, S, F> {
    pub(super) groups: Merged<'a, S>,
    empty: &'a S,
    access: F,
    expression: &'static str,
}

impl<S, F> AggregateField<'_, S, F> {
    #[inline]
    pub fn read<'c>(&'c self, chunk: &'c Chunk, _: &mut Buffer) -> GroupReader<'c, S, Self> {
        self.groups.read(self, chunk)
    }
}

impl<'f, S, A: Finish, F: Fn(&S) -> &A> AggregateField<'f, S, F> {
    #[inline(always)]
    pub(super) fn cell<'a>(&self, partitions: &'a [Groups<S>], id: u32) -> Result<A::Cell<'a>>
    where
        'f: 'a,
        A: 'a,
    {
        let (partition, index) = locate(id);
        let states = partitions.get(partition).and_then(|groups| groups.states.get(index));
        match (self.access)(states.unwrap_or(self.empty)).finish() {
            Some(cell) => Ok(cell),
            None => Err(Error::overflow(self.expression)),
        }
    }
}

impl<'a, S, A: Finish + 'a, F: Fn(&S) -> &A> GroupReader<'a, S, AggregateField<'_, S, F>> {
    #[inline(always)]
    pub fn get(&self, position: usize) -> Result<A::Cell<'a>> {
        self.field.cell(self.partitions, self.ids[position])
    }
}
