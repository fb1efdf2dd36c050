//! Gives equal values one dense code, across all workers.
//!
//! A worker first numbers the distinct values of its chunk, and then takes each shard's lock once.
//! When the first code is looked up, the pipeline that interns is over, and the locks are dropped.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use foldhash::fast::RandomState;

use super::distinct::{Distinct, Store, peak_capacity};
use crate::chunk::check_rows;
use crate::error::Result;
use crate::locks::{lock, take};
use crate::memory::{Charge, Meter};

const SHARDS: usize = 32;

/// By bits that the hash table does not use.
fn shard_of(hash: u64) -> usize {
    (hash >> 48) as usize % SHARDS
}

#[derive(Default)]
pub struct Interner<S> {
    hasher: RandomState,
    count: AtomicUsize,
    open: [Mutex<Shard<S>>; SHARDS],
    sealed: OnceLock<Sealed<S>>,
}

const RECENT: usize = 32;

/// The distinct values of one chunk.
#[derive(Default)]
pub struct Staged<S> {
    values: Distinct<S>,
    /// Short values with their index, which spares flags and codes a hash and a comparison.
    recent: [(u64, u32); RECENT],
}

#[derive(Default)]
struct Shard<S> {
    values: Distinct<S>,
    codes: Vec<u32>,
    charge: Charge,
}

impl<S: Store> Shard<S> {
    /// Charges what it holds, its share of [`Sealed::places`], and room for this many more values.
    fn afford(&mut self, more: usize, their_bytes: usize, meter: Meter<'_>) -> Result<()> {
        let needed = self.codes.len() + more;
        let codes = peak_capacity(self.codes.capacity(), needed) * size_of::<u32>() + needed * size_of::<(u8, u32)>();
        self.charge.set(self.values.peak_bytes(more, their_bytes) + codes, meter)
    }
}

struct Sealed<S> {
    shards: Vec<Shard<S>>,
    /// By code: a shard and an index in it.
    places: Vec<(u8, u32)>,
}

impl<S: Store> Interner<S> {
    #[inline(always)]
    pub(super) fn stage(&self, staged: &mut Staged<S>, item: &S::Item) -> u32 {
        let mut insert = || staged.values.insert(self.hasher.hash_one(item), item);
        let Some(packed) = S::packed(item) else { return insert() };
        let recent = &mut staged.recent[(packed.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - RECENT.ilog2())) as usize];
        if recent.0 != packed {
            *recent = (packed, insert());
        }
        recent.1
    }

    /// The codes of the staged values.
    pub(super) fn publish(&self, Staged { values: staged, .. }: &Staged<S>, meter: Meter<'_>) -> Result<Vec<u32>> {
        let _staged = Charge::of(staged.peak_bytes(0, 0), meter)?;
        let mut codes = vec![0; staged.len()];
        for (shard, members) in self.open.iter().zip(by_shard(staged.hashes())) {
            if members.is_empty() {
                continue;
            }
            let shard = &mut *lock(shard);
            if meter.is_some() {
                let bytes = members.iter().map(|&member| size_of_val(staged.store().get(member))).sum();
                shard.afford(members.len(), bytes, meter)?;
            }
            for &member in &members {
                codes[member] = shard.values.insert(staged.hashes()[member], staged.store().get(member));
            }
            let new = shard.values.len() - shard.codes.len();
            let first = self.count.fetch_add(new, Relaxed);
            check_rows(first + new, "a key's dictionary")?;
            shard.codes.extend(first as u32..(first + new) as u32);
            shard.afford(0, 0, meter)?;
            for member in members {
                codes[member] = shard.codes[codes[member] as usize];
            }
        }
        Ok(codes)
    }

    #[inline]
    pub(super) fn find(&self, item: &S::Item) -> Option<u32> {
        let hash = self.hasher.hash_one(item);
        let shard = &self.sealed().shards[shard_of(hash)];
        Some(shard.codes[shard.values.find(hash, item)? as usize])
    }

    #[inline]
    pub(super) fn get(&self, code: usize) -> &S::Item {
        let sealed = self.sealed();
        let (shard, index) = sealed.places[code];
        sealed.shards[usize::from(shard)].values.store().get(index as usize)
    }

    #[inline]
    fn sealed(&self) -> &Sealed<S> {
        self.sealed.get_or_init(|| {
            let mut sealed = Sealed { shards: Vec::new(), places: vec![(0, 0); self.count.load(Relaxed)] };
            for shard in &self.open {
                let shard = take(shard);
                for (index, &code) in shard.codes.iter().enumerate() {
                    sealed.places[code as usize] = (sealed.shards.len() as u8, index as u32);
                }
                sealed.shards.push(shard);
            }
            sealed
        })
    }
}

fn by_shard(hashes: &[u64]) -> Vec<Vec<usize>> {
    let mut members: Vec<_> = (0..SHARDS).map(|_| Vec::with_capacity(hashes.len() / SHARDS * 2)).collect();
    hashes.iter().enumerate().for_each(|(index, &hash)| members[shard_of(hash)].push(index));
    members
}
