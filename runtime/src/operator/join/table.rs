//! A join's table, whose form is chosen from the range and the number of its keys.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::buckets::Buckets;
use crate::base::buffers::sized;
use crate::base::error::Result;
use crate::base::hash::WordHasher;
use crate::base::simd::widest;
use crate::chunk::selection::select;
use crate::chunk::{Chunk, Kernel, Scratch, Slot};
use crate::key::keys::Keys;
use crate::key::rows::KeyedRows;
use crate::key::set::{Bitmap, KeySet, key_sets_of};
use crate::run::context::Context;
use crate::run::tuning::Strategy;
use crate::vector::charged::ChargedVec;

/// A key of several words is found by one of them alone, if no more rows than this share that word.
const MOST_PARTLY_EQUAL: usize = 8;

/// It pays to prepare a search among more entries than this.
const LONG_BUCKET: u32 = 32;

/// The build rows as *entries*, in order of their key's *bucket*.
pub(super) struct JoinTable {
    pub rows: usize,
    /// One per word of the key.
    pub key_sets: Vec<Arc<KeySet>>,
    directory: Directory,
    /// Bucket `b` holds the entries `starts[b]..starts[b + 1]`. If empty, it holds just entry `b`.
    pub starts: ChargedVec<u32>,
    /// By slot and entry.
    pub ids: Vec<ChargedVec<u32>>,
    /// By column and entry. Empty if a bucket holds only one key.
    pub words: Vec<ChargedVec<i64>>,
    /// Whether it has those, and they are known to differ between all entries.
    pub is_unique: bool,
}

enum Directory {
    /// A key's bucket is the rank of one of its words in that column's bitmap.
    Direct {
        column: usize,
        ranks: ChargedVec<u32>,
    },
    Hashed {
        hasher: WordHasher,
        shift: u32,
    },
}

/// A worker's buffers for finding buckets.
#[derive(Default)]
pub(super) struct Lookup {
    mask: Vec<bool>,
    positions: Vec<u32>,
    hashes: Vec<u64>,
    buckets: Vec<u32>,
}

impl JoinTable {
    pub fn build(pieces: &[KeyedRows<'_>], context: &Context) -> Result<Self> {
        Self::with_key_sets(pieces, key_sets_of(pieces, context)?, context)
    }

    pub fn with_key_sets(pieces: &[KeyedRows<'_>], key_sets: Vec<Arc<KeySet>>, context: &Context) -> Result<Self> {
        let rows = KeyedRows::count(pieces);
        if context.is_parallel(rows) && pieces.len() > 1 {
            context.note(Strategy::ParallelBuild);
        }
        let direct = match &key_sets[..] {
            [only] if let KeySet::Bitmap(bitmap) = &**only => Some(build_direct(pieces, bitmap, rows, context)?),
            _ => build_partly_direct(pieces, &key_sets, rows, context)?,
        };
        let (directory, Buckets { starts, ids, words, is_unique }) =
            direct.map_or_else(|| build_hashed(pieces, rows, context), Ok)?;
        Ok(Self { rows, key_sets, directory, starts, ids, words, is_unique })
    }

    fn bitmap(&self, column: usize) -> &Bitmap {
        let KeySet::Bitmap(bitmap) = &*self.key_sets[column] else { unreachable!("a direct column has a bitmap") };
        bitmap
    }

    #[inline]
    pub fn entries(&self, bucket: u32) -> Range<u32> {
        if self.starts.is_empty() {
            bucket..bucket + 1
        } else {
            self.starts[bucket as usize]..self.starts[bucket as usize + 1]
        }
    }

    pub fn has_long_bucket(&self) -> bool {
        let sizes = self.starts.iter().skip(1).zip(&*self.starts).map(|(end, start)| end - start);
        sizes.fold(false, |is_long, size| is_long | (size > LONG_BUCKET))
    }

    /// For each entry, the next one that has another key or is no repeat of it.
    pub fn skips(&self, slots: &[Slot], repeats: Kernel<'_, [bool]>, context: &Context) -> Result<ChargedVec<u32>> {
        let (mut chunk, mut scratch, mut is_repeat) = (Chunk::default(), Scratch::default(), Vec::new());
        let (mut skips, mut end) = (ChargedVec::filled(self.rows as u32, self.rows, context)?, self.rows);
        // Backwards, in chunks that share an entry with the next.
        while end > 1 {
            context.check()?;
            let start = end.saturating_sub(context.tuning().chunk_rows + 1);
            chunk.reset(end - start);
            slots.iter().zip(&self.ids).for_each(|(&slot, ids)| chunk.add_slot(slot).copy_from_slice(&ids[start..end]));
            repeats(&chunk, &mut scratch, sized(&mut is_repeat, end - start))?;
            for entry in (start + 1..end).rev() {
                let is_same = is_repeat[entry - start] && self.words.iter().all(|key| key[entry] == key[entry - 1]);
                skips[entry - 1] = if is_same { skips[entry] } else { entry as u32 };
            }
            end = start + 1;
        }
        Ok(skips)
    }

    /// The positions of the rows that may have a match, and the bucket of each.
    pub fn look_up<'a>(&self, keys: &Keys, rows: usize, buffers: &'a mut Lookup) -> (&'a [u32], &'a [u32]) {
        let Lookup { mask, positions, hashes, buckets } = buffers;
        let (mask, buckets) = (sized(mask, rows), sized(buckets, rows));
        match &self.directory {
            Directory::Direct { column, ranks } => {
                let (bitmap, words) = (self.bitmap(*column), keys.columns[*column].words());
                bitmap.test(words, mask);
                keys.mask_unusable(mask);
                let positions = select(mask, positions);
                widest(
                    #[inline(always)]
                    || {
                        for (bucket, &position) in buckets.iter_mut().zip(positions) {
                            *bucket = bitmap.rank(ranks, words[position as usize]);
                        }
                    },
                );
                (positions, &buckets[..positions.len()])
            }
            &Directory::Hashed { hasher, shift } => {
                let hashes = sized(hashes, rows);
                hasher.hash_columns(keys.columns.iter().map(|column| column.words()), hashes);
                // No load here depends on another, so their cache misses overlap.
                for (passes, &hash) in mask.iter_mut().zip(&*hashes) {
                    let bucket = (hash >> shift) as usize;
                    *passes = self.starts[bucket] != self.starts[bucket + 1];
                }
                keys.mask_unusable(mask);
                let positions = select(mask, positions);
                for (bucket, &position) in buckets.iter_mut().zip(positions) {
                    *bucket = (hashes[position as usize] >> shift) as u32;
                }
                (positions, &buckets[..positions.len()])
            }
        }
    }
}

fn build_direct(
    pieces: &[KeyedRows<'_>],
    bitmap: &Bitmap,
    rows: usize,
    context: &Context,
) -> Result<(Directory, Buckets)> {
    let ranks = bitmap.ranks(context)?;
    let keys = ranks[ranks.len() - 1] as usize;
    let buckets = if keys == rows {
        context.note(Strategy::DirectJoin);
        let ids = (0..pieces[0].rows.ids.len()).map(|column| {
            let ids = ChargedVec::filled(0, rows, context)?.map(AtomicU32::new);
            context.fan_out(rows, pieces.len(), &|piece| {
                let rows = pieces[piece].words[0].iter().zip(pieces[piece].rows.ids[column].iter());
                let (ids, ranks) = (&ids[..], &ranks[..]);
                widest(
                    #[inline(always)]
                    move || {
                        for (&word, &id) in rows {
                            ids[bitmap.rank(ranks, word) as usize].store(id, Relaxed);
                        }
                    },
                );
                Ok(())
            })?;
            Ok(ids.map(AtomicU32::into_inner))
        });
        Buckets { starts: ChargedVec::new(), ids: ids.collect::<Result<_>>()?, words: Vec::new(), is_unique: false }
    } else {
        context.note(Strategy::DirectMultiJoin);
        let buckets_of = |piece: &KeyedRows<'_>| piece.words[0].iter().map(|&word| bitmap.rank(&ranks, word)).collect();
        Buckets::build(pieces, (keys, 0), &buckets_of, context)?
    };
    Ok((Directory::Direct { column: 0, ranks }, buckets))
}

fn build_partly_direct(
    pieces: &[KeyedRows<'_>],
    key_sets: &[Arc<KeySet>],
    rows: usize,
    context: &Context,
) -> Result<Option<(Directory, Buckets)>> {
    let bitmaps = key_sets.iter().enumerate().filter_map(|(column, key_sets)| match &**key_sets {
        KeySet::Bitmap(bitmap) => Some((key_sets.count() as usize, column, bitmap)),
        KeySet::Bloom(_) => None,
    });
    let Some((keys, column, bitmap)) =
        bitmaps.max_by_key(|best| best.0).filter(|best| rows <= best.0 * MOST_PARTLY_EQUAL)
    else {
        return Ok(None);
    };
    let ranks = bitmap.ranks(context)?;
    let buckets_of =
        |piece: &KeyedRows<'_>| piece.words[column].iter().map(|&word| bitmap.rank(&ranks, word)).collect();
    let buckets = Buckets::build(pieces, (keys, key_sets.len()), &buckets_of, context)?;
    let sizes = buckets.starts[1..].iter().zip(&*buckets.starts).map(|(end, start)| end - start);
    if sizes.fold(false, |is_long, size| is_long | (size > MOST_PARTLY_EQUAL as u32)) {
        return Ok(None);
    }
    context.note(Strategy::PartlyDirectJoin);
    Ok(Some((Directory::Direct { column, ranks }, buckets)))
}

fn build_hashed(pieces: &[KeyedRows<'_>], rows: usize, context: &Context) -> Result<(Directory, Buckets)> {
    context.note(Strategy::HashJoin);
    let (hasher, bits) =
        (WordHasher::default(), if pieces[0].words.is_empty() { 1 } else { (rows.ilog2() + 2).min(31) });
    let shift = 64 - bits;
    let buckets_of = |piece: &KeyedRows<'_>| {
        let mut hashes = vec![0; piece.rows.len];
        hasher.hash_columns(piece.words.iter().map(|words| &words[..]), &mut hashes);
        hashes.iter().map(|hash| (hash >> shift) as u32).collect()
    };
    let buckets = Buckets::build(pieces, (1 << bits, pieces[0].words.len()), &buckets_of, context)?;
    Ok((Directory::Hashed { hasher, shift }, buckets))
}
