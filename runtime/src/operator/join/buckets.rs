//! Sorts a join's build rows by bucket, in parallel and without atomics.
//!
//! Each piece first orders its rows by *partition*, a range of buckets. Each partition then counts
//! and places its own rows, in its own part of the output, which fits the cache.

use crate::base::error::Result;
use crate::base::simd::widest;
use crate::key::rows::KeyedRows;
use crate::run::context::Context;
use crate::vector::charged::ChargedVec;
use crate::vector::counting::scatter;

/// The rows of a partition, on average.
const PARTITION_ROWS: usize = 1 << 14;
const MAX_PARTITIONS: usize = 1 << 8;

/// Keys are shown to be different only if no bucket has more entries than this.
const NEAR: u32 = 10;

/// Build rows, in order of their bucket and then of their source.
pub(super) struct Buckets {
    /// Bucket `b` holds the entries `starts[b]..starts[b + 1]`.
    pub starts: ChargedVec<u32>,
    pub ids: Vec<ChargedVec<u32>>,
    pub words: Vec<ChargedVec<i64>>,
    /// Whether there are words, and they are known to differ between all entries.
    pub is_unique: bool,
}

/// A piece's rows in order of partition, each with its bucket.
struct Partitioned {
    rows: ChargedVec<(u32, u32)>,
    starts: Vec<usize>,
}

impl Partitioned {
    fn new(buckets: &[u32], shift: u32, partitions: usize, context: &Context) -> Result<Self> {
        let (mut starts, mut rows) = (vec![0; partitions + 1], ChargedVec::filled((0, 0), buckets.len(), context)?);
        let of_rows = buckets.iter().map(|&bucket| (u64::from(bucket) >> shift) as usize);
        scatter(of_rows, &mut starts, |row, position| rows[position] = (buckets[row], row as u32));
        Ok(Self { rows, starts })
    }

    fn of(&self, partition: usize) -> &[(u32, u32)] {
        &self.rows[self.starts[partition]..self.starts[partition + 1]]
    }
}

/// One partition's part of the output.
struct Share<'a> {
    partition: usize,
    first_bucket: usize,
    first_entry: usize,
    /// Where each bucket ends.
    ends: &'a mut [u32],
    ids: Vec<&'a mut [u32]>,
    words: Vec<&'a mut [i64]>,
}

impl Buckets {
    /// Keeps the first `width` words of each key.
    pub fn build(
        pieces: &[KeyedRows<'_>],
        (buckets, width): (usize, usize),
        buckets_of: &(dyn Fn(&KeyedRows<'_>) -> Vec<u32> + Sync),
        context: &Context,
    ) -> Result<Self> {
        let rows: usize = KeyedRows::count(pieces);
        let threads = if context.is_parallel(rows) { context.team().threads() * 2 } else { 1 };
        let wanted = (rows / PARTITION_ROWS).max(threads).min(MAX_PARTITIONS);
        let shift = buckets.div_ceil(wanted).next_power_of_two().ilog2();
        let partitions = buckets.div_ceil(1 << shift);
        let partition = |piece| Partitioned::new(&buckets_of(piece), shift, partitions, context);
        let partitioned = context.map(rows, pieces.iter().collect(), &partition)?;

        let mut out = Self {
            starts: ChargedVec::filled(0, buckets + 1, context)?,
            ids: pieces[0].rows.ids.iter().map(|_| ChargedVec::filled(0, rows, context)).collect::<Result<_>>()?,
            words: (0..width).map(|_| ChargedVec::filled(0, rows, context)).collect::<Result<_>>()?,
            is_unique: false,
        };
        let mut ids: Vec<_> = out.ids.iter_mut().map(|column| &mut column[..]).collect();
        let mut words: Vec<_> = out.words.iter_mut().map(|column| &mut column[..]).collect();
        let (mut shares, mut first_entry) = (Vec::new(), 0);
        for (partition, ends) in out.starts[1..].chunks_mut(1 << shift).enumerate() {
            let len = partitioned.iter().map(|piece| piece.of(partition).len()).sum();
            let (ids, words) = (split_off(&mut ids, len), split_off(&mut words, len));
            shares.push(Share { partition, first_bucket: partition << shift, first_entry, ends, ids, words });
            first_entry += len;
        }
        let are_unique = context.map(rows, shares, &|share| share.fill(pieces, &partitioned, context))?;
        out.is_unique = !are_unique.contains(&false);
        Ok(out)
    }
}

fn split_off<'a, T>(columns: &mut [&'a mut [T]], len: usize) -> Vec<&'a mut [T]> {
    columns.iter_mut().map(|column| column.split_off_mut(..len).expect("the shares add up")).collect()
}

impl Share<'_> {
    /// Returns whether its keys are known to be all different.
    fn fill(mut self, pieces: &[KeyedRows<'_>], partitioned: &[Partitioned], context: &Context) -> Result<bool> {
        for piece in partitioned {
            context.check()?;
            piece
                .of(self.partition)
                .iter()
                .for_each(|&(bucket, _)| self.ends[bucket as usize - self.first_bucket] += 1);
        }
        let mut start = self.first_entry as u32;
        self.ends.iter_mut().for_each(|count| start += std::mem::replace(count, start));

        let mut moves = Vec::new();
        for (piece, partitioned) in pieces.iter().zip(partitioned) {
            context.check()?;
            moves.clear();
            moves.extend(partitioned.of(self.partition).iter().map(|&(bucket, row)| {
                let next = &mut self.ends[bucket as usize - self.first_bucket];
                *next += 1;
                (row as usize, *next as usize - 1 - self.first_entry)
            }));
            for (to, from) in self.ids.iter_mut().zip(&piece.rows.ids) {
                moves.iter().for_each(|&(row, entry)| to[entry] = from[row]);
            }
            for (to, from) in self.words.iter_mut().zip(piece.words.iter().map(|words| &words[..])) {
                moves.iter().for_each(|&(row, entry)| to[entry] = from[row]);
            }
        }
        let Some(first) = self.words.first() else { return Ok(false) };
        // Equal keys share a bucket, so they are neighbours or nearly so.
        let is_short =
            self.ends.iter().skip(1).zip(&*self.ends).fold(true, |is, (end, start)| is & (end - start <= NEAR));
        let repeats = |distance: usize| {
            let pairs = first.iter().zip(first.get(distance..).unwrap_or_default());
            let is_same = |entry: usize| self.words.iter().all(|words| words[entry] == words[entry + distance]);
            let any = widest(
                #[inline(always)]
                || pairs.clone().fold(false, |any, (one, other)| any | (one == other)),
            );
            any && (0..pairs.len()).any(is_same)
        };
        let is_first_short = self.ends.first().is_none_or(|&end| end - self.first_entry as u32 <= NEAR);
        Ok(is_short && is_first_short && !(1..NEAR as usize).any(repeats))
    }
}
