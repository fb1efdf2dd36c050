//! Numbers one worker's groups, in the cheapest way that its keys have allowed so far.

pub(crate) mod dense;
pub(crate) mod hashed;
pub(crate) mod packing;

use self::dense::DenseGroups;
use self::hashed::{HashedGroups, PARTITION_BITS};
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

pub(crate) const PARTITIONS: usize = 1 << PARTITION_BITS;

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
    /// The key, and then the group, of each row of the chunk.
    columns: Keys,
    rows: Vec<i64>,
    groups: Vec<u32>,
}

enum Index {
    Dense(DenseGroups),
    Hashed(HashedGroups),
    /// Every run of equal keys is a new group, for this many more flushes.
    Runs(usize),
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
            columns: Keys::default(),
            rows: Vec::new(),
            groups: Vec::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.keys.len().checked_div(self.width).unwrap_or(1)
    }

    pub fn width(&self) -> usize {
        self.width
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
        self.columns.evaluate(key, chunk, scratch, context)?;
        self.rows_seen += chunk.len();
        let len = chunk.len() * self.width;
        if let Index::Dense(dense) = &mut self.index {
            let max_slots = context.tuning().dense_slots.min(self.rows_seen.saturating_mul(SLOTS_PER_ROW));
            if dense.assign(
                &self.columns.columns,
                max_slots,
                &mut *self.keys.reserve(len, context)?,
                &mut self.groups[..chunk.len()],
                context,
            )? {
                context.note(Strategy::DenseGroups);
                return Ok(());
            }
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
        self.width > 0 && context.is_parallel(self.len())
    }

    /// Empties the table. Returns the partition of each group, and the keys of each partition.
    pub fn flush(&mut self, context: &Context) -> Result<(Vec<u8>, Vec<ChargedVec<i64>>)> {
        self.pack_keys();
        let scattered = match self.width {
            1 => scatter(&self.keys, 1, self.hasher, context)?,
            width => scatter(&self.keys, width, self.hasher, context)?,
        };
        let groups = self.len() as f64;
        match &mut self.index {
            Index::Hashed(hashed) if groups > hashed.lookups() as f64 * MOSTLY_NEW => {
                self.index = Index::Runs(UNHASHED_FLUSHES);
            }
            Index::Hashed(hashed) => hashed.clear(),
            Index::Runs(flushes @ 1..) => *flushes -= 1,
            Index::Runs(_) | Index::Dense(_) => self.index = Index::Hashed(HashedGroups::new(self.hasher, self.width)),
        }
        self.keys.clear();
        Ok(scattered)
    }
}

#[inline(always)]
fn scatter(
    keys: &[i64],
    width: usize,
    hasher: WordHasher,
    context: &Context,
) -> Result<(Vec<u8>, Vec<ChargedVec<i64>>)> {
    let mut sizes = [0; PARTITIONS];
    let place = |key: &[i64]| {
        let partition = (hasher.hash(key) >> (64 - PARTITION_BITS)) as u8;
        sizes[usize::from(partition)] += width;
        partition
    };
    let numbers: Vec<_> = keys.chunks_exact(width).map(place).collect();
    let mut partitions: Vec<_> =
        sizes.iter().map(|&size| ChargedVec::with_capacity(size, context)).collect::<Result<_>>()?;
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
    for (key, out) in rows.chunks_exact(width).zip(groups) {
        group += usize::from(key.iter().zip(previous).fold(false, |differs, (a, b)| differs | (a != b)));
        keys[group * width..][..width].copy_from_slice(key);
        (*out, previous) = (group as u32, key);
    }
    keys.truncate((group + 1) * width);
}
