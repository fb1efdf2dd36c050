//! Gives equal values one dense code, across all workers.
//!
//! A worker first *stages* the distinct values of its chunk. Those of the first chunk become the [`Head`], and for
//! later ones it takes each shard's lock once.
//! When the first code is looked up, the pipeline that interns is over, and the locks are dropped.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use foldhash::fast::RandomState;

use super::head::Head;
use super::words::WordsMut;
use crate::base::error::Result;
use crate::base::locks::lock;
use crate::chunk::check_rows;
use crate::encoding::distinct::{Distinct, Strings, ValueList, peak_capacity};
use crate::memory::{Charge, Meter};
use crate::run::context::Context;
use crate::vector::counting::scatter;

const MOST_SHARDS: usize = 256;

/// A power of two, and several for each core, so that workers seldom meet.
static SHARDS: LazyLock<usize> = LazyLock::new(|| {
    (std::thread::available_parallelism().map_or(1, usize::from) * 4).next_power_of_two().clamp(32, MOST_SHARDS)
});

/// By bits that the hash table does not use.
#[inline(always)]
fn shard_of(hash: u64, shards: usize) -> usize {
    (hash >> 48) as usize & (shards - 1)
}

#[derive(Default)]
pub struct Interner<S> {
    hasher: RandomState,
    head: OnceLock<Head<S>>,
    /// The values in the shards, whose codes follow those of the head.
    count: AtomicUsize,
    open: OnceLock<Vec<Mutex<Shard<S>>>>,
    sealed: OnceLock<Vec<Shard<S>>>,
    /// By code, after those of the head. A block is found by the first worker that needs it, and a join needs none.
    places: OnceLock<Vec<OnceLock<Places>>>,
    /// A table's dictionary, whose codes then serve as they are.
    adopted: OnceLock<Arc<S>>,
}

/// For each of a block of codes: a shard and an index in it.
type Places = Vec<(u8, u32)>;

const BLOCK_CODES: usize = 1 << 14;

#[derive(Default)]
struct Shard<S> {
    values: Distinct<S>,
    codes: Vec<u32>,
    charge: Charge,
    /// Whether its values have moved to the sealed shards.
    is_taken: bool,
}

impl<S: ValueList> Shard<S> {
    /// Charges what it holds, its share of [`Interner::places`], and room for this many more values.
    fn afford(&mut self, more: usize, their_bytes: usize, meter: Meter<'_>) -> Result<()> {
        let needed = self.codes.len() + more;
        let codes = peak_capacity(self.codes.capacity(), needed) * size_of::<u32>() + needed * size_of::<(u8, u32)>();
        self.charge.set(self.values.peak_bytes(more, their_bytes) + codes, meter)
    }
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
        let count = *SHARDS;
        let mut others = by_shard(hashes, count);
        // The head may have come since these were staged.
        others.retain(|&member| {
            let code = head.values.find(hashes[member], staged.store().get(member));
            code.map(|code| codes[member] = code).is_none()
        });
        for members in others.chunk_by(|&a, &b| shard_of(hashes[a], count) == shard_of(hashes[b], count)) {
            let shards = self.open.get_or_init(|| (0..count).map(|_| Mutex::default()).collect());
            let shard = &mut *lock(&shards[shard_of(hashes[members[0]], count)]);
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
            let shards = self.sealed();
            let shard = shards.get(shard_of(hash, shards.len().max(1)))?;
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
        let (shard, index) = self.places(later / BLOCK_CODES)[later % BLOCK_CODES];
        self.sealed()[usize::from(shard)].values.store().get(index as usize)
    }

    /// Calls `each` with every value and its code. More can be interned afterwards.
    pub(super) fn visit(&self, each: &mut dyn FnMut(u32, &S::Item)) {
        let head = self.head.get().map(|head| head.values.store());
        head.into_iter().for_each(|head| (0..head.len()).for_each(|code| each(code as u32, head.get(code))));
        let mut visit = |shard: &Shard<S>| {
            shard.codes.iter().enumerate().for_each(|(index, &code)| each(code, shard.values.store().get(index)));
        };
        // Another thread may seal it meanwhile, and then the second pass finds the shards that the first has missed.
        let open = self.open.get().into_iter().flatten();
        let mut is_sealing = false;
        for shard in open {
            let shard = lock(shard);
            is_sealing |= shard.is_taken;
            visit(&shard);
        }
        if is_sealing {
            self.sealed().iter().for_each(visit);
        }
    }

    fn head_len(&self) -> usize {
        self.head.get().map_or(0, |head| head.values.len())
    }

    #[inline]
    fn sealed(&self) -> &[Shard<S>] {
        let take = |shard| std::mem::replace(&mut *lock(shard), Shard { is_taken: true, ..Shard::default() });
        self.sealed.get_or_init(|| self.open.get().into_iter().flatten().map(take).collect())
    }

    #[inline]
    fn places(&self, block: usize) -> &[(u8, u32)] {
        let count = || self.count.load(Relaxed);
        let blocks = self.places.get_or_init(|| (0..count().div_ceil(BLOCK_CODES)).map(|_| OnceLock::new()).collect());
        blocks[block].get_or_init(|| {
            let first = self.head_len() + block * BLOCK_CODES;
            let mut places = vec![(0, 0); BLOCK_CODES.min(count() - block * BLOCK_CODES)];
            for (number, shard) in self.sealed().iter().enumerate() {
                // The codes of a shard ascend.
                let start = shard.codes.partition_point(|&code| (code as usize) < first);
                for (index, &code) in shard.codes.iter().enumerate().skip(start) {
                    let Some(place) = places.get_mut(code as usize - first) else { break };
                    *place = (number as u8, index as u32);
                }
            }
            places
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

/// The positions of the hashes, by shard. Each chunk starts at another, so that workers do not queue behind one.
fn by_shard(hashes: &[u64], count: usize) -> Vec<usize> {
    let (first, mut order) = (shard_of(hashes[hashes.len() - 1], count), vec![0; hashes.len()]);
    let turns = hashes.iter().map(|&hash| shard_of(hash, count) ^ first);
    scatter(turns, &mut [0; MOST_SHARDS + 1][..=count], |row, position| order[position] = row);
    order
}
