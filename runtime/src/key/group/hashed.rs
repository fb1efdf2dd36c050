//! Finds groups by hash, with linear probing. The keys are the caller's, word by word.

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::hash::WordHasher;
use crate::chunk::selection::select;
use crate::run::context::Context;
use crate::vector::charged::ChargedVec;

/// Up to this many top bits of a hash choose the partition, and the next ones the slot.
const PARTITION_BITS: u32 = 8;

/// There are at least this many partitions, and at most as many once they are merged.
pub(crate) const MERGED_PARTITIONS: usize = 1 << 6;

/// A group's row id is its merged partition, and then its index there in this many bits.
pub(crate) const INDEX_BITS: u32 = u32::BITS - MERGED_PARTITIONS.ilog2();

/// A power of two, and several for each thread.
pub(crate) fn partitions(context: &Context) -> usize {
    (context.team().known_threads().min(1 << PARTITION_BITS) * 4)
        .next_power_of_two()
        .clamp(MERGED_PARTITIONS, 1 << PARTITION_BITS)
}

#[inline(always)]
pub(crate) fn partition_of(hash: u64, partitions: usize) -> usize {
    ((hash >> (u64::BITS - PARTITION_BITS)) as usize * partitions) >> PARTITION_BITS
}

pub(crate) fn check_partition(groups: usize) -> Result<()> {
    if groups < 1 << INDEX_BITS {
        return Ok(());
    }
    Err(Error::new(ErrorKind::TooManyRows, "a grouping has more groups than the limit of about four billion"))
}

const VACANT: u32 = u32::MAX;

/// The table is grown ahead of a batch, as if all of its keys were new.
const BATCH_ROWS: usize = 1 << 16;

/// The rows that are looked up together.
const BLOCK_ROWS: usize = 1 << 8;

pub(crate) struct HashedGroups {
    hasher: WordHasher,
    width: usize,
    /// At most half are taken.
    slots: ChargedVec<u32>,
    lookups: usize,
    /// The rows of a block that were not in their home slot.
    away: Vec<u32>,
}

impl HashedGroups {
    pub fn new(hasher: WordHasher, width: usize) -> Self {
        Self { hasher, width, slots: ChargedVec::new(), lookups: 0, away: Vec::new() }
    }

    /// The rows whose key differed from that of the row before.
    pub fn lookups(&self) -> usize {
        self.lookups
    }

    pub fn clear(&mut self) {
        self.slots.fill(VACANT);
        self.lookups = 0;
    }

    /// For an empty table that is about to get this many rows. They may be few groups, so the room is bounded.
    pub fn expect(&mut self, rows: usize, context: &Context) -> Result<()> {
        if self.width == 0 {
            Ok(())
        } else {
            self.grow((rows.clamp(1, BATCH_ROWS) * 2).next_power_of_two(), &[], context)
        }
    }

    /// [`Self::assign`] for any number of rows, and for keys of no words.
    pub fn assign_all(
        &mut self,
        rows: &[i64],
        len: usize,
        keys: &mut ChargedVec<i64>,
        groups: &mut Vec<u32>,
        context: &Context,
    ) -> Result<()> {
        groups.clear();
        groups.resize(len, 0);
        if self.width > 0 {
            for (rows, groups) in rows.chunks(BATCH_ROWS * self.width).zip(groups.chunks_mut(BATCH_ROWS)) {
                self.assign(rows, keys, groups, context)?;
                check_partition(keys.len() / self.width)?;
            }
        }
        Ok(())
    }

    /// Finds or adds the group of each row. New groups are numbered in order.
    pub fn assign(
        &mut self,
        rows: &[i64],
        keys: &mut ChargedVec<i64>,
        groups: &mut [u32],
        context: &Context,
    ) -> Result<()> {
        let keys = &mut *keys.reserve(rows.len(), context)?;
        let needed = (keys.len() + rows.len()) / self.width * 2;
        if self.slots.len() < needed {
            self.grow(needed.next_power_of_two(), keys, context)?;
        }
        match self.width {
            1 => self.probe(rows, 1, keys, groups),
            2 => self.probe(rows, 2, keys, groups),
            3 => self.probe(rows, 3, keys, groups),
            width => self.probe(rows, width, keys, groups),
        }
        Ok(())
    }

    #[inline(always)]
    fn home(&self, key: &[i64]) -> usize {
        (self.hasher.hash(key) << PARTITION_BITS >> (64 - self.slots.len().trailing_zeros())) as usize
    }

    fn grow(&mut self, len: usize, keys: &[i64], context: &Context) -> Result<()> {
        self.slots = ChargedVec::new();
        self.slots = ChargedVec::filled(VACANT, len, context)?;
        for (group, key) in keys.chunks_exact(self.width).enumerate() {
            context.pace(group)?;
            let mut slot = self.home(key);
            while self.slots[slot] != VACANT {
                slot = (slot + 1) & (len - 1);
            }
            self.slots[slot] = group as u32;
        }
        Ok(())
    }

    /// Most keys are in their home slot or new. Those that are at home are found without a branch, so that their cache
    /// misses overlap, and the branches of the others are then easier to predict.
    #[inline(always)]
    fn probe(&mut self, rows: &[i64], width: usize, keys: &mut Vec<i64>, groups: &mut [u32]) {
        let equal = |a: &[i64], b: &[i64]| a.iter().zip(b).fold(true, |equal, (a, b)| equal & (a == b));
        let steps = rows.chunks_exact(width).zip(rows[width..].chunks_exact(width));
        self.lookups += 1 + steps.filter(|(key, next)| !equal(key, next)).count();
        let (hasher, shift, slots) = (self.hasher, 64 - self.slots.len().trailing_zeros(), &mut self.slots[..]);
        let (mut count, mask) = ((keys.len() / width) as u32, slots.len() - 1);
        let (mut homes, mut are_away) = ([0; BLOCK_ROWS], [false; BLOCK_ROWS]);
        for (rows, groups) in rows.chunks(BLOCK_ROWS * width).zip(groups.chunks_mut(BLOCK_ROWS)) {
            for ((key, home), group) in rows.chunks_exact(width).zip(&mut homes).zip(&mut *groups) {
                *home = (hasher.hash(key) << PARTITION_BITS >> shift) as usize;
                *group = slots[*home];
            }
            are_away.fill(true);
            if let Some(last) = count.checked_sub(1) {
                for ((key, &group), is_away) in rows.chunks_exact(width).zip(&*groups).zip(&mut are_away) {
                    *is_away = (group == VACANT) | !equal(key, &keys[group.min(last) as usize * width..][..width]);
                }
            }
            for row in select(&are_away[..groups.len()], &mut self.away).iter().map(|&row| row as usize) {
                let (key, mut slot) = (&rows[row * width..][..width], homes[row]);
                groups[row] = loop {
                    match slots[slot] {
                        VACANT => {
                            keys.extend_from_slice(key);
                            slots[slot] = count;
                            count += 1;
                            break count - 1;
                        }
                        group if equal(key, &keys[group as usize * width..][..width]) => break group,
                        _ => slot = (slot + 1) & mask,
                    }
                };
            }
        }
    }
}
