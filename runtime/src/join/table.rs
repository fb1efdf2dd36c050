//! A join's table, whose form is chosen from the range and the number of its keys.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::buckets::Buckets;
use super::build::Piece;
use super::members::{Bitmap, Members};
use crate::chunk::{check_rows, sized};
use crate::context::Context;
use crate::error::Result;
use crate::key::hash::{WordHasher, mix};
use crate::key::part::Keys;
use crate::memory::Held;
use crate::selection::select;
use crate::tuning::Strategy;

/// The build rows as *entries*, in order of their key's *bucket*.
pub(super) struct JoinTable {
    pub rows: usize,
    /// One per word of the key.
    pub members: Vec<Members>,
    directory: Directory,
    /// Bucket `b` holds the entries `starts[b]..starts[b + 1]`. If empty, it holds just entry `b`.
    pub starts: Held<u32>,
    /// By slot and entry.
    pub ids: Vec<Held<u32>>,
    /// By column and entry. Empty if a bucket holds only one key.
    pub words: Vec<Held<i64>>,
}

enum Directory {
    /// A key's bucket is its rank in the bitmap.
    Direct {
        ranks: Held<u32>,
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
    pub fn build(pieces: &[Piece<'_>], context: &Context) -> Result<Self> {
        let rows = pieces.iter().map(|piece| piece.rows.len).sum();
        check_rows(rows, "a join")?;
        if context.is_parallel(rows) && pieces.len() > 1 {
            context.note(Strategy::ParallelBuild);
        }
        let width = pieces[0].words.len();
        let members: Vec<_> =
            (0..width).map(|column| Members::build(pieces, column, rows, context)).collect::<Result<_>>()?;
        let (directory, Buckets { starts, ids, words }) = match &members[..] {
            [Members::Bitmap(bitmap)] => build_direct(pieces, bitmap, rows, context)?,
            _ => build_hashed(pieces, rows, context)?,
        };
        Ok(Self { rows, members, directory, starts, ids, words })
    }

    pub fn entries(&self, bucket: u32) -> Range<u32> {
        if self.starts.is_empty() {
            bucket..bucket + 1
        } else {
            self.starts[bucket as usize]..self.starts[bucket as usize + 1]
        }
    }

    /// The first entry with the key of a row that is in the table.
    pub fn first_entry(&self, piece: &Piece<'_>, row: usize) -> usize {
        let bucket = match (&self.directory, &self.members[..]) {
            (Directory::Direct { ranks }, [Members::Bitmap(bitmap)]) => bitmap.rank(ranks, piece.words[0][row]),
            (&Directory::Hashed { hasher, shift }, _) => {
                (piece.words.iter().fold(hasher.seed, |hash, words| mix(hash, words[row])) >> shift) as u32
            }
            (Directory::Direct { .. }, _) => unreachable!("a direct table has one bitmap"),
        };
        let is_equal =
            |&entry: &usize| self.words.iter().zip(&piece.words).all(|(built, words)| built[entry] == words[row]);
        self.entries(bucket).map(|entry| entry as usize).find(is_equal).expect("the row is in the table")
    }

    /// The positions of the rows that may have a match, and the bucket of each.
    pub fn look_up<'a>(&self, keys: &Keys, rows: usize, buffers: &'a mut Lookup) -> (&'a [u32], &'a [u32]) {
        let Lookup { mask, positions, hashes, buckets } = buffers;
        let (mask, buckets) = (sized(mask, rows), sized(buckets, rows));
        match (&self.directory, &self.members[..]) {
            (Directory::Direct { ranks }, [Members::Bitmap(bitmap)]) => {
                let words = keys.columns[0].words();
                bitmap.test(words, mask);
                keys.mask_unusable(mask);
                let positions = select(mask, positions);
                for (bucket, &position) in buckets.iter_mut().zip(positions) {
                    *bucket = bitmap.rank(ranks, words[position as usize]);
                }
                (positions, &buckets[..positions.len()])
            }
            (&Directory::Hashed { hasher, shift }, _) => {
                let hashes = sized(hashes, rows);
                hash_columns(hasher, keys.columns.iter().map(|column| column.words()), hashes);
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
            (Directory::Direct { .. }, _) => unreachable!("a direct table has one bitmap"),
        }
    }
}

fn build_direct(pieces: &[Piece<'_>], bitmap: &Bitmap, rows: usize, context: &Context) -> Result<(Directory, Buckets)> {
    let ranks = bitmap.ranks(context)?;
    let keys = ranks[ranks.len() - 1] as usize;
    let buckets = if keys == rows {
        context.note(Strategy::DirectJoin);
        let ids = (0..pieces[0].rows.ids.len()).map(|column| {
            let ids = Held::from_fn(rows, context, |_| AtomicU32::new(0))?;
            context.fan_out(rows, pieces.len(), &|piece| {
                for (&word, &id) in pieces[piece].words[0].iter().zip(pieces[piece].rows.ids[column].iter()) {
                    ids[bitmap.rank(&ranks, word) as usize].store(id, Relaxed);
                }
                Ok(())
            })?;
            Ok(ids.map(AtomicU32::into_inner))
        });
        Buckets { starts: Held::new(), ids: ids.collect::<Result<_>>()?, words: Vec::new() }
    } else {
        context.note(Strategy::DirectMultiJoin);
        let buckets_of = |piece: &Piece<'_>| piece.words[0].iter().map(|&word| bitmap.rank(&ranks, word)).collect();
        Buckets::build(pieces, (keys, 0), &buckets_of, context)?
    };
    Ok((Directory::Direct { ranks }, buckets))
}

fn build_hashed(pieces: &[Piece<'_>], rows: usize, context: &Context) -> Result<(Directory, Buckets)> {
    context.note(Strategy::HashJoin);
    let (hasher, bits) =
        (WordHasher::default(), if pieces[0].words.is_empty() { 1 } else { (rows.ilog2() + 2).min(31) });
    let shift = 64 - bits;
    let buckets_of = |piece: &Piece<'_>| {
        let mut hashes = vec![0; piece.rows.len];
        hash_columns(hasher, piece.words.iter().map(|words| &words[..]), &mut hashes);
        hashes.iter().map(|hash| (hash >> shift) as u32).collect()
    };
    let buckets = Buckets::build(pieces, (1 << bits, pieces[0].words.len()), &buckets_of, context)?;
    Ok((Directory::Hashed { hasher, shift }, buckets))
}

fn hash_columns<'a>(hasher: WordHasher, columns: impl Iterator<Item = &'a [i64]>, hashes: &mut [u64]) {
    hashes.fill(hasher.seed);
    for words in columns {
        hashes.iter_mut().zip(words).for_each(|(hash, &word)| *hash = mix(*hash, word));
    }
}
