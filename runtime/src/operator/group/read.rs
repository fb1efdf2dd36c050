//! A finished grouping as a relation, whose fields are its keys and aggregates.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::{Grouping, Groups};
use crate::aggregate::Finish;
use crate::base::error::{Error, Result};
use crate::base::freeable::Freeable;
use crate::chunk::{Buffer, Chunk, Slot};
use crate::key::encoder::KeyEncoder;
use crate::key::encoding::KeyEncoding;
use crate::key::group::hashed::{INDEX_BITS, check_partition};
use crate::key::group::packing::{PackedColumn, Packing};
use crate::key::part::{KeyPart, width};
use crate::pipeline::{Resident, Scan};
use crate::typing::missing::Presence;

/// The id that no group has. It stands for the aggregates of no rows.
pub(crate) const EMPTY_GROUP: u32 = u32::MAX;

#[inline(always)]
fn locate(id: u32) -> (usize, usize) {
    ((id >> INDEX_BITS) as usize, (id % (1 << INDEX_BITS)) as usize)
}

/// Gives the groups their row ids.
pub(super) struct GroupIds {
    slot: Slot,
    /// Of each partition, the positions of its groups among all.
    partitions: OnceLock<Vec<Range<usize>>>,
}

impl GroupIds {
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

impl Resident for GroupIds {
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
    pub fn key<'g, C, P>(&'g self, part: usize, encoder: &'g KeyEncoder<C, P>) -> KeyField<'g, S, C, P> {
        let (groups, column) = (self.groups(), width(&self.key[..part]));
        KeyField {
            groups,
            encoding: &encoder.encoding,
            part: self.key[part],
            packing: &self.packing,
            column,
            presence: PhantomData,
        }
    }

    /// `expression` names the aggregate if it overflows.
    #[inline]
    pub fn aggregate<A, F: Fn(&S) -> &A>(&self, access: F, expression: &'static str) -> AggregateField<'_, S, F> {
        AggregateField { groups: self.groups(), empty: &self.empty, access, expression }
    }

    fn groups(&self) -> Merged<'_, S> {
        Merged { partitions: &self.merged, exported: &self.exported, slot: self.numbering.slot }
    }
}

pub(super) struct Merged<'a, S> {
    partitions: &'a Freeable<[Groups<S>]>,
    exported: &'a OnceLock<Arc<[Groups<S>]>>,
    pub slot: Slot,
}

impl<'a, S> Merged<'a, S> {
    #[inline]
    fn merged(&self) -> Arc<[Groups<S>]> {
        self.partitions.get().expect("groups are read after finalize")
    }

    /// They then last as long as the grouping.
    pub(super) fn exported(&self) -> &'a [Groups<S>] {
        self.exported.get_or_init(|| self.merged())
    }
}

pub struct KeyField<'a, S, C, P> {
    pub(super) groups: Merged<'a, S>,
    pub(super) encoding: &'a C,
    pub(super) part: &'a KeyPart<'a>,
    packing: &'a OnceLock<Packing>,
    column: usize,
    presence: PhantomData<P>,
}

impl<'a, S, C, P> KeyField<'a, S, C, P> {
    #[inline]
    pub fn read<'c>(&'c self, chunk: &'c Chunk, _: &mut Buffer) -> KeyReader<'a, 'c, S, C, P> {
        let packing = self.packing.get().expect("a group comes from a worker");
        let fields = [packing.field(self.column), packing.field(self.column + 1)];
        let (partitions, ids) = (self.groups.merged(), chunk.ids(self.groups.slot));
        KeyReader { encoding: self.encoding, partitions, ids, width: packing.width, fields, presence: PhantomData }
    }
}

pub struct KeyReader<'a, 'c, S, C, P> {
    encoding: &'a C,
    partitions: Arc<[Groups<S>]>,
    ids: &'c [u32],
    width: usize,
    /// Of the word, and of the flag that an optional key has.
    fields: [PackedColumn; 2],
    presence: PhantomData<P>,
}

impl<'a, S, C: KeyEncoding, P: Presence> KeyReader<'a, '_, S, C, P> {
    #[inline(always)]
    pub(super) fn word(&self, position: usize) -> Option<i64> {
        let (partition, index) = locate(self.ids[position]);
        let key = &self.partitions[partition].keys[index * self.width..];
        (!P::OPTIONAL || self.fields[1].read(key) == 0).then(|| self.fields[0].read(key))
    }

    #[inline(always)]
    pub fn get(&self, position: usize) -> P::Of<C::Cell<'a>> {
        P::from_option(self.word(position).map(|word| self.encoding.cell(word)))
    }
}

pub struct AggregateField<'a, S, F> {
    pub(super) groups: Merged<'a, S>,
    empty: &'a S,
    access: F,
    expression: &'static str,
}

impl<'f, S, F> AggregateField<'f, S, F> {
    #[inline]
    pub fn read<'c>(&'c self, chunk: &'c Chunk, _: &mut Buffer) -> AggregateReader<'c, 'f, S, F> {
        AggregateReader { field: self, partitions: self.groups.merged(), ids: chunk.ids(self.groups.slot) }
    }
}

pub struct AggregateReader<'a, 'f, S, F> {
    field: &'a AggregateField<'f, S, F>,
    partitions: Arc<[Groups<S>]>,
    ids: &'a [u32],
}

impl<'f, S, A, F: Fn(&S) -> &A> AggregateField<'f, S, F> {
    #[inline(always)]
    fn state<'a>(&self, partitions: &'a [Groups<S>], id: u32) -> &'a A
    where
        'f: 'a,
    {
        let (partition, index) = locate(id);
        (self.access)(partitions.get(partition).and_then(|groups| groups.states.get(index)).unwrap_or(self.empty))
    }

    #[inline(always)]
    pub(super) fn cell<'a>(&self, partitions: &'a [Groups<S>], id: u32) -> Result<A::Cell<'a>>
    where
        'f: 'a,
        A: Finish + 'a,
    {
        match self.state(partitions, id).finish() {
            Some(cell) => Ok(cell),
            None => Err(Error::overflow(self.expression)),
        }
    }
}

impl<'a, S, A: Finish + 'a, F: Fn(&S) -> &A> AggregateReader<'a, '_, S, F> {
    #[inline(always)]
    pub fn get(&self, position: usize) -> Result<A::Cell<'_>> {
        self.field.cell(&self.partitions, self.ids[position])
    }

    #[inline(always)]
    pub fn state(&self, position: usize) -> &A {
        self.field.state(&self.partitions, self.ids[position])
    }
}
