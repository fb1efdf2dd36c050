//! Gives equal values one dense code, across all workers.
//!
//! A worker first *stages* the distinct values of its chunk. Those of the first chunk become the [`Head`], and for
//! later ones it takes each shard's lock once.
//! When the first code is looked up, the pipeline that interns is over, and the locks are dropped.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use foldhash::fast::RandomState;

use super::head::Head;
use super::words::WordsMut;
use crate::base::error::Result;
use crate::base::locks::{lock, take};
use crate::chunk::check_rows;
use crate::encoding::distinct::{Distinct, Strings, ValueList, peak_capacity};
use crate::memory::{Charge, Meter};
use crate::run::context::Context;
use crate::vector::counting::scatter;

const SHARDS: usize = 32;

/// By bits that the hash table does not use.
fn shard_of(hash: u64) -> usize {
    (hash >> 48) as usize % SHARDS
}

#[derive(Default)]
pub struct Interner<S> {
    hasher: RandomState,
    head: OnceLock<Head<S>>,
    /// The values in the shards, whose codes follow those of the head.
    count: AtomicUsize,
    open: OnceLock<Vec<Mutex<Shard<S>>>>,
    sealed: OnceLock<FrozenShards<S>>,
    /// A table's dictionary, whose codes then serve as they are.
    adopted: OnceLock<Arc<S>>,
}

#[derive(Default)]
struct Shard<S> {
    values: Distinct<S>,
    codes: Vec<u32>,
    charge: Charge,
}

impl<S: ValueList> Shard<S> {
    /// Charges what it holds, its share of [`FrozenShards::places`], and room for this many more values.
    fn afford(&mut self, more: usize, their_bytes: usize, meter: Meter<'_>) -> Result<()> {
        let needed = self.codes.len() + more;
        let codes = peak_capacity(self.codes.capacity(), needed) * size_of::<u32>() + needed * size_of::<(u8, u32)>();
        self.charge.set(self.values.peak_bytes(more, their_bytes) + codes, meter)
    }
}

struct FrozenShards<S> {
    shards: Vec<Shard<S>>,
    /// By code, after those of the head: a shard and an index in it.
    places: Vec<(u8, u32)>,
}

impl<S: ValueList> Interner<S> {
    /// The item's code, or else the complement of its index among the staged values.
    #[inline(always)]
    pub(super) fn stage(&self, staged: &mut Distinct<S>, item: &S::Item) -> i64 {
        match self.head.get().zip(S::packed(item)).and_then(|(head, packed)| head.find_packed(packed)) {
            Some(code) => code.into(),
            None => self.stage_new(staged, item),
        }
    }

    #[inline(never)]
    fn stage_new(&self, staged: &mut Distinct<S>, item: &S::Item) -> i64 {
        let hash = self.hasher.hash_one(item);
        match self.head.get().filter(|_| S::packed(item).is_none()).and_then(|head| head.values.find(hash, item)) {
            Some(code) => code.into(),
            None => !i64::from(staged.insert(hash, item)),
        }
    }

    pub(super) fn adopt(&self, strings: &Arc<Strings>) -> bool {
        S::from_strings(strings).is_some_and(|store| self.adopted.set(store).is_ok())
    }

    /// Gives the staged values their codes.
    pub(super) fn publish(&self, mut staged: Distinct<S>, words: &mut WordsMut<'_>) -> Result<()> {
        if staged.len() == 0 {
            return Ok(());
        }
        let mut charge = Charge::of(staged.peak_bytes(0, 0), words.meter)?;
        let head = self.head.get_or_init(|| Head::new(std::mem::take(&mut staged), std::mem::take(&mut charge)));
        if staged.len() == 0 {
            words.translate(|index| index as u32);
        } else {
            let codes = self.codes(&staged, head, words.meter)?;
            words.translate(|index| codes[index]);
        }
        Ok(())
    }

    fn codes(&self, staged: &Distinct<S>, head: &Head<S>, meter: Meter<'_>) -> Result<Vec<u32>> {
        let (hashes, mut codes) = (staged.hashes(), vec![0; staged.len()]);
        let mut others = by_shard(hashes);
        // The head may have come since these were staged.
        others.retain(|&member| {
            let code = head.values.find(hashes[member], staged.store().get(member));
            code.map(|code| codes[member] = code).is_none()
        });
        for members in others.chunk_by(|&a, &b| shard_of(hashes[a]) == shard_of(hashes[b])) {
            let shards = self.open.get_or_init(|| (0..SHARDS).map(|_| Mutex::default()).collect());
            let shard = &mut *lock(&shards[shard_of(hashes[members[0]])]);
            if meter.is_some() {
                let bytes = members.iter().map(|&member| S::bytes_of(staged.store().get(member))).sum();
                shard.afford(members.len(), bytes, meter)?;
            }
            for &member in members {
                codes[member] = shard.values.insert(hashes[member], staged.store().get(member));
            }
            let new = shard.values.len() - shard.codes.len();
            let first = head.values.len() + self.count.fetch_add(new, Relaxed);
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
        let (head, packed) = (self.head.get()?, S::packed(item));
        let short = packed.and_then(|packed| head.find_packed(packed));
        if short.is_some() {
            return short;
        }
        let hash = self.hasher.hash_one(item);
        let in_shard = || {
            let shard = self.sealed().shards.get(shard_of(hash))?;
            Some(shard.codes[shard.values.find(hash, item)? as usize])
        };
        if packed.is_some() { in_shard() } else { head.values.find(hash, item).or_else(in_shard) }
    }

    #[inline]
    pub(super) fn get(&self, code: usize) -> &S::Item {
        if let Some(adopted) = self.adopted.get() {
            return adopted.get(code);
        }
        let head = &self.head.get().expect("a code was given out").values;
        let Some(later) = code.checked_sub(head.len()) else { return head.store().get(code) };
        let sealed = self.sealed();
        let (shard, index) = sealed.places[later];
        sealed.shards[usize::from(shard)].values.store().get(index as usize)
    }

    fn head_len(&self) -> usize {
        self.head.get().map_or(0, |head| head.values.len())
    }

    #[inline]
    fn sealed(&self) -> &FrozenShards<S> {
        self.sealed.get_or_init(|| {
            let mut sealed = FrozenShards { shards: Vec::new(), places: vec![(0, 0); self.count.load(Relaxed)] };
            for shard in self.open.get().into_iter().flatten() {
                let shard = take(shard);
                for (index, &code) in shard.codes.iter().enumerate() {
                    sealed.places[code as usize - self.head_len()] = (sealed.shards.len() as u8, index as u32);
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
            None => Strings::collect(self.head_len() + self.count.load(Relaxed), |code| self.get(code), context)
                .map(Arc::new),
        }
    }
}

/// The positions of the hashes, in order of their shards.
fn by_shard(hashes: &[u64]) -> Vec<usize> {
    let (shards, mut order) = (hashes.iter().map(|&hash| shard_of(hash)), vec![0; hashes.len()]);
    scatter(shards, &mut [0; SHARDS + 1], |row, position| order[position] = row);
    order
}
