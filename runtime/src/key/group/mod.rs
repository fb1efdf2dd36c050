//! Numbers one worker's groups, in the cheapest way that its keys have allowed so far.

pub(crate) mod dense;
pub(crate) mod hashed;
pub(crate) mod packing;

use self::dense::{DenseGroups, Limits};
use self::hashed::{HashedGroups, MERGED_PARTITIONS, partition_of};
use self::packing::Packing;
use super::keys::Keys;
use super::part::KeyPart;
use crate::base::buffers::sized;
use crate::base::error::Result;
use crate::base::hash::WordHasher;
use crate::chunk::{Chunk, Scratch};
use crate::run::context::Context;
use crate::run::tuning::Strategy;
use crate::vector::charged::ChargedVec;

/// A dense table may have this many slots per row seen, so that a small input allocates little.
const SLOTS_PER_ROW: usize = 256;

/// Hashing is not worth it if more than this share of the lookups find nothing.
const MOSTLY_NEW: f64 = 0.8;
/// It is then left out until this many flushes later.
const UNHASHED_FLUSHES: usize = 15;

pub(crate) struct GroupTable {
    hasher: WordHasher,
    packing: Packing,
    /// Of the keys as they are now. A dense index has them unpacked.
    width: usize,
    /// Of each group, word by word.
    keys: ChargedVec<i64>,
    index: Index,
    rows_seen: usize,
    /// Whether it left its dense index before enough rows had come for the largest.
    retries_dense: bool,
    /// While no row has gone back to an earlier group, and all keys that were taken out have ascended.
    order: Option<Order>,
    /// The key, and then the group, of each row of the chunk.
    columns: Keys,
    rows: Vec<i64>,
    groups: Vec<u32>,
}

#[derive(Default)]
struct Order {
    /// That of the last row.
    group: u32,
    /// The last key that was taken out.
    key: Vec<i64>,
}

enum Index {
    Dense(DenseGroups),
    Hashed(HashedGroups),
    /// Every run of equal keys is a new group, for this many more flushes.
    Runs(usize),
    /// Likewise, for as long as the keys ascend.
    Ascending,
}

impl GroupTable {
    pub fn new(hasher: WordHasher, packing: Packing) -> Self {
        Self {
            hasher,
            width: packing.columns,
            packing,
            keys: ChargedVec::new(),
            index: Index::Dense(DenseGroups::default()),
            rows_seen: 0,
            retries_dense: false,
            order: Some(Order::default()),
            columns: Keys::default(),
            rows: Vec::new(),
            groups: Vec::new(),
        }
    }

    /// For rows that come in runs of one key. It finds no group but the last.
    pub fn by_runs(self) -> Self {
        Self { index: Index::Ascending, width: self.packing.width, ..self }
    }

    /// Whether no row has gone back to an earlier group.
    pub fn is_in_runs(&self) -> bool {
        self.order.is_some()
    }

    pub fn len(&self) -> usize {
        self.keys.len().checked_div(self.width).unwrap_or(1)
    }

    /// Of the keys that it gives.
    pub fn width(&self) -> usize {
        self.packing.width
    }

    pub fn into_keys(mut self) -> ChargedVec<i64> {
        self.pack_keys();
        self.keys
    }

    fn pack_keys(&mut self) {
        if self.width != self.packing.width {
            let len = self.packing.pack_keys(&mut self.keys);
            self.keys.truncate(len);
            self.width = self.packing.width;
        }
    }

    /// What [`Self::assign`] found.
    pub fn groups(&self, rows: usize) -> &[u32] {
        &self.groups[..rows]
    }

    /// Finds or adds the group of each row.
    pub fn assign(
        &mut self,
        key: &[&KeyPart<'_>],
        chunk: &Chunk,
        scratch: &mut Scratch,
        context: &Context,
    ) -> Result<()> {
        sized(&mut self.groups, chunk.len());
        if key.is_empty() {
            return Ok(());
        }
        self.find(key, chunk, scratch, context)?;
        if let Some(order) = &mut self.order {
            let groups = &self.groups[..chunk.len()];
            let pairs = groups.iter().zip(&groups[1..]);
            let is_kept = pairs.fold(order.group <= groups[0], |is_kept, (group, next)| is_kept & (group <= next));
            order.group = groups[groups.len() - 1];
            self.order.take_if(|_| !is_kept);
        }
        Ok(())
    }

    fn find(&mut self, key: &[&KeyPart<'_>], chunk: &Chunk, scratch: &mut Scratch, context: &Context) -> Result<()> {
        self.columns.evaluate(key, chunk, scratch, context)?;
        self.rows_seen += chunk.len();
        let len = chunk.len() * self.width;
        if let Index::Dense(dense) = &mut self.index {
            let max_slots = context.tuning().dense_slots.min(self.rows_seen.saturating_mul(SLOTS_PER_ROW));
            if dense.assign(
                &self.columns.columns,
                Limits { slots: max_slots, bounds: &self.packing.bounds },
                &mut *self.keys.reserve(len, context)?,
                &mut self.groups[..chunk.len()],
                context,
            )? {
                context.note(Strategy::DenseGroups);
                return Ok(());
            }
            self.retries_dense = max_slots < context.tuning().dense_slots;
            self.pack_keys();
            self.index = Index::Hashed(HashedGroups::new(self.hasher, self.width));
        }
        let (rows, groups) = (sized(&mut self.rows, chunk.len() * self.width), &mut self.groups[..chunk.len()]);
        self.packing.pack_columns(&self.columns.columns, rows);
        if let Index::Hashed(hashed) = &mut self.index {
            context.note(Strategy::LocalGroups);
            hashed.assign(rows, &mut self.keys, groups, context)?;
        } else {
            context.note(Strategy::GroupedRuns);
            let keys = &mut *self.keys.reserve(len, context)?;
            match self.width {
                1 => assign_runs(rows, 1, keys, groups),
                width => assign_runs(rows, width, keys, groups),
            }
        }
        Ok(())
    }

    pub fn is_full(&self, context: &Context) -> bool {
        !matches!(self.index, Index::Dense(_)) && self.len() >= context.tuning().local_groups
    }

    /// Whether merging these groups with those of other workers is work for several threads.
    pub fn is_worth_partitioning(&self, context: &Context) -> bool {
        let is_one_of_many =
            || self.len() > MERGED_PARTITIONS && context.is_parallel(self.len() * context.team().known_threads() / 2);
        self.width > 0 && (context.is_parallel(self.len()) || is_one_of_many())
    }

    /// Whether its rows have come in runs of one key, and the runs are many enough to take out at the end of a morsel.
    pub fn has_many_runs(&self, context: &Context) -> bool {
        self.order.is_some() && self.width > 0 && self.len() * 32 >= context.tuning().local_groups.max(64)
    }

    /// Whether it has been emptied by [`Self::take_ascending`], and so finds no group but the last.
    pub fn is_ascending(&self) -> bool {
        matches!(self.index, Index::Ascending)
    }

    /// Empties the table and returns its keys, if those ascend and go on from the last that it returned. Such groups
    /// need no hashing. After the first `None`, it returns no more.
    pub fn take_ascending(&mut self, context: &Context) -> Result<Option<ChargedVec<i64>>> {
        let Some(Order { key: last, .. }) = self.order.take().filter(|_| !self.keys.is_empty()) else {
            return Ok(None);
        };
        let (mut packed, width) = (ChargedVec::copy_of(&self.keys, context)?, self.packing.width);
        if self.width != width {
            let len = self.packing.pack_keys(&mut packed);
            packed.truncate(len);
        }
        let ascend =
            if width == 1 { packed.is_sorted_by(i64::lt) } else { packed.chunks(width).is_sorted_by(|a, b| a < b) };
        if !ascend || packed[..width] < last[..] {
            return Ok(None);
        }
        self.order = Some(Order { group: 0, key: packed[packed.len() - width..].to_vec() });
        (self.index, self.width) = (Index::Ascending, width);
        self.keys.clear();
        Ok(Some(packed))
    }

    /// Empties the table. Returns the partition of each group, and the keys of each partition.
    pub fn flush(&mut self, partitions: usize, context: &Context) -> Result<(Vec<u8>, Vec<ChargedVec<i64>>)> {
        self.pack_keys();
        let scattered = partition(&self.keys, self.width, (self.hasher, partitions), context)?;
        let groups = self.len() as f64;
        let retries_dense = std::mem::take(&mut self.retries_dense) || self.is_ascending();
        match &mut self.index {
            _ if retries_dense => {
                (self.index, self.width) = (Index::Dense(DenseGroups::default()), self.packing.columns)
            }
            Index::Hashed(hashed) if groups > hashed.lookups() as f64 * MOSTLY_NEW => {
                self.index = Index::Runs(UNHASHED_FLUSHES);
            }
            Index::Hashed(hashed) => hashed.clear(),
            Index::Runs(flushes @ 1..) => *flushes -= 1,
            _ => self.index = Index::Hashed(HashedGroups::new(self.hasher, self.width)),
        }
        self.keys.clear();
        Ok(scattered)
    }
}

/// The partition of each key, among this many, and the keys of each partition.
pub(crate) fn partition(
    keys: &[i64],
    width: usize,
    by: (WordHasher, usize),
    context: &Context,
) -> Result<(Vec<u8>, Vec<ChargedVec<i64>>)> {
    if width == 1 { scatter(keys, 1, by, context) } else { scatter(keys, width, by, context) }
}

#[inline(always)]
fn scatter(
    keys: &[i64],
    width: usize,
    (hasher, count): (WordHasher, usize),
    context: &Context,
) -> Result<(Vec<u8>, Vec<ChargedVec<i64>>)> {
    let mut sizes = [0; 1 << u8::BITS];
    let place = |key: &[i64]| {
        let partition = partition_of(hasher.hash(key), count) as u8;
        sizes[usize::from(partition)] += width;
        partition
    };
    let numbers: Vec<_> = keys.chunks_exact(width).map(place).collect();
    let mut partitions: Vec<_> =
        sizes[..count].iter().map(|&size| ChargedVec::with_capacity(size, context)).collect::<Result<_>>()?;
    for (key, &number) in keys.chunks_exact(width).zip(&numbers) {
        let partition: &mut ChargedVec<_> = &mut partitions[usize::from(number)];
        key.iter().for_each(|&word| partition.push_reserved(word));
    }
    Ok((numbers, partitions))
}

/// Free of branches, since runs have any length.
#[inline(always)]
fn assign_runs(rows: &[i64], width: usize, keys: &mut Vec<i64>, groups: &mut [u32]) {
    let mut group = keys.len() / width;
    keys.resize(keys.len() + rows.len(), 0);
    let mut previous = &rows[..width];
    // A run goes on from the last chunk.
    group -= usize::from(group > 0 && keys[(group - 1) * width..group * width] == *previous);
    for (key, out) in rows.chunks_exact(width).zip(groups) {
        group += usize::from(key.iter().zip(previous).fold(false, |differs, (a, b)| differs | (a != b)));
        keys[group * width..][..width].copy_from_slice(key);
        (*out, previous) = (group as u32, key);
    }
    keys.truncate((group + 1) * width);
}
