//! Gives equal values one dense code, across all workers.
//!
//! A worker first numbers the distinct values of its chunk, and then takes each shard's lock once.
//! When the first code is looked up, the pipeline that interns is over, and the locks are dropped.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use foldhash::fast::RandomState;

use super::distinct::{Distinct, Store, Strings, peak_capacity};
use super::hash::mix;
use crate::chunk::check_rows;
use crate::context::Context;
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
    /// A table's dictionary, whose codes then serve as they are.
    adopted: OnceLock<Arc<S>>,
}

const RECENT: usize = 256;

/// The distinct values of one chunk.
#[derive(Default)]
pub struct Staged<S> {
    values: Distinct<S>,
    /// Short values with their index, which spares flags and names a hash and a comparison. Empty until one comes.
    recent: Vec<([u64; 2], u32)>,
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
        if staged.recent.is_empty() {
            staged.recent = vec![([0; 2], 0); RECENT];
        }
        let recent =
            &mut staged.recent[(mix(packed[0], packed[1].rotate_left(29) as i64) >> (64 - RECENT.ilog2())) as usize];
        if recent.0 != packed {
            *recent = (packed, insert());
        }
        recent.1
    }

    pub(super) fn adopt(&self, strings: &Arc<Strings>) -> bool {
        S::from_strings(strings).is_some_and(|store| self.adopted.set(store).is_ok())
    }

    /// The codes of the staged values.
    pub(super) fn publish(&self, Staged { values: staged, .. }: &Staged<S>, meter: Meter<'_>) -> Result<Vec<u32>> {
        let _staged = Charge::of(staged.peak_bytes(0, 0), meter)?;
        let mut codes = vec![0; staged.len()];
        for members in
            by_shard(staged.hashes()).chunk_by(|&a, &b| shard_of(staged.hashes()[a]) == shard_of(staged.hashes()[b]))
        {
            let shard = &mut *lock(&self.open[shard_of(staged.hashes()[members[0]])]);
            if meter.is_some() {
                let bytes = members.iter().map(|&member| size_of_val(staged.store().get(member))).sum();
                shard.afford(members.len(), bytes, meter)?;
            }
            for &member in members {
                codes[member] = shard.values.insert(staged.hashes()[member], staged.store().get(member));
            }
            let new = shard.values.len() - shard.codes.len();
            let first = self.count.fetch_add(new, Relaxed);
            check_rows(first + new, "a key's dictionary")?;
            shard.codes.extend(first as u32..(first + new) as u32);
            shard.afford(0, 0, meter)?;
            for &member in members {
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
        if let Some(adopted) = self.adopted.get() {
            return adopted.get(code);
        }
        let sealed = self.sealed();
        let (shard, index) = sealed.places[code];
        sealed.shards[usize::from(shard)].values.store().get(index as usize)
    }

    #[inline]
    fn sealed(&self) -> &Sealed<S> {
        self.sealed.get_or_init(|| {
            let mut sealed =
                Sealed { shards: Vec::with_capacity(SHARDS), places: vec![(0, 0); self.count.load(Relaxed)] };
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

impl Interner<Strings> {
    /// By code.
    pub(crate) fn strings(&self, context: &Context) -> Result<Arc<Strings>> {
        match self.adopted.get() {
            Some(adopted) => Ok(Arc::clone(adopted)),
            None => Strings::collect(self.count.load(Relaxed), |code| self.get(code), context).map(Arc::new),
        }
    }
}

/// The positions of the hashes, in order of their shards.
fn by_shard(hashes: &[u64]) -> Vec<usize> {
    let (mut starts, mut before, mut order) = ([0; SHARDS], 0, vec![0; hashes.len()]);
    hashes.iter().for_each(|&hash| starts[shard_of(hash)] += 1);
    starts.iter_mut().for_each(|count| before += std::mem::replace(count, before));
    for (position, &hash) in hashes.iter().enumerate() {
        order[starts[shard_of(hash)]] = position;
        starts[shard_of(hash)] += 1;
    }
    order
}
