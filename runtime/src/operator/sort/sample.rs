//! A sample sort of packed keys: splitters send them to buckets that fit the cache, which are then sorted one by one.

use std::ops::Range;

use super::packed::Packed;
use crate::base::buffers::sized;
use crate::base::error::Result;
use crate::base::hash::mix;
use crate::key::rows::KeyedRows;
use crate::run::context::Context;
use crate::vector::charged::ChargedVec;

const MOST_BUCKETS: usize = 1 << 10;
const BUCKETS_PER_RUN: usize = 6;
const SAMPLES_PER_BUCKET: usize = 8;

/// Each task has its own share of every bucket, so their number is bounded.
const MOST_TASKS: usize = 1 << 8;

/// Keys are packed in blocks that fit the first cache.
const BLOCK_ROWS: usize = 1 << 10;

/// One shape of keys, with its splitters. Its rows are those of a piece from `first` on.
pub(super) trait Bucketing: Sync {
    type Key: Packed;

    fn buckets(&self) -> usize;

    fn find_buckets(&self, piece: usize, first: usize, spare: &mut [Self::Key], buckets: &mut [u16]);

    fn pack(&self, piece: usize, first: usize, buckets: &[u16], keys: &mut [Self::Key]);

    /// The keys come in the order of their rows.
    fn sort_bucket(&self, bucket: usize, keys: &mut [Self::Key], context: &Context) -> Result<()>;
}

/// The piece and the row of each sample. There are none if one bucket will do.
pub(super) fn draw(pieces: &[KeyedRows<'_>], context: &Context) -> Vec<(usize, usize)> {
    let rows = KeyedRows::count(pieces);
    let buckets = (rows * BUCKETS_PER_RUN / context.tuning().run_rows).min(MOST_BUCKETS).min(rows).next_power_of_two();
    let samples = if buckets > 1 { buckets * SAMPLES_PER_BUCKET } else { 0 };
    // At random, since rows may have a period.
    let mut places = Vec::from_iter((0..samples).map(|n| mix(rows as u64, n as i64) as usize % rows));
    places.sort_unstable();
    let (mut piece, mut before) = (0, 0);
    let locate = |place: usize| {
        while place >= before + pieces[piece].rows.len {
            (before, piece) = (before + pieces[piece].rows.len, piece + 1);
        }
        (piece, place - before)
    };
    places.into_iter().map(locate).collect()
}

/// The splitters among the sorted samples. They are one less than a power of two.
pub(super) fn thin<T>(samples: Vec<T>) -> impl Iterator<Item = T> {
    samples.into_iter().step_by(SAMPLES_PER_BUCKET).skip(1)
}

pub(super) fn sort<B: Bucketing>(keys: &B, pieces: &[KeyedRows<'_>], context: &Context) -> Result<ChargedVec<B::Key>> {
    let (rows, buckets) = (KeyedRows::count(pieces), keys.buckets());
    let tasks = context.map(rows, tasks(pieces, rows), &|own| Bucketed::new(keys, pieces, own, context))?;

    let mut sorted = ChargedVec::filled(B::Key::default(), rows, context)?;
    let (mut rest, mut shares) = (&mut sorted[..], Vec::from_iter(tasks.iter().map(|task| (task, Vec::new()))));
    for bucket in 0..buckets {
        for (task, shares) in &mut shares {
            shares.push(rest.split_off_mut(..task.sizes[bucket]).expect("the shares add up").iter_mut());
        }
    }
    context.map(rows, shares, &|(task, mut shares)| {
        let (mut rest, shares) = (&task.buckets[..], &mut shares[..]);
        for_blocks(pieces, task.pieces.clone(), context, |piece, first, block| {
            let buckets = rest.split_off(..block.len()).expect("the blocks add up");
            keys.pack(piece, first, buckets, block);
            for (&key, &bucket) in block.iter().zip(buckets) {
                *shares[usize::from(bucket)].next().expect("the keys were counted") = key;
            }
        })
    })?;

    let (mut rest, size) = (&mut sorted[..], |bucket: usize| tasks.iter().map(|task| task.sizes[bucket]).sum());
    let buckets = (0..buckets).map(|bucket| (bucket, rest.split_off_mut(..size(bucket)).expect("the buckets add up")));
    context.map(rows, buckets.collect(), &|(bucket, own)| keys.sort_bucket(bucket, own, context))?;
    Ok(sorted)
}

fn tasks(pieces: &[KeyedRows<'_>], rows: usize) -> Vec<Range<usize>> {
    let (mut tasks, mut start, mut taken) = (Vec::new(), 0, 0);
    for (index, piece) in pieces.iter().enumerate() {
        taken += piece.rows.len;
        if taken * MOST_TASKS >= rows || index + 1 == pieces.len() {
            tasks.push(start..index + 1);
            (start, taken) = (index + 1, 0);
        }
    }
    tasks
}

/// Consecutive pieces, with the bucket of each of their rows.
struct Bucketed {
    pieces: Range<usize>,
    buckets: ChargedVec<u16>,
    sizes: Vec<usize>,
}

impl Bucketed {
    fn new(keys: &impl Bucketing, all: &[KeyedRows<'_>], pieces: Range<usize>, context: &Context) -> Result<Self> {
        let mut buckets = ChargedVec::filled(0_u16, KeyedRows::count(&all[pieces.clone()]), context)?;
        let (mut sizes, mut rest) = (vec![0; keys.buckets()], &mut buckets[..]);
        for_blocks(all, pieces.clone(), context, |piece, first, block| {
            let buckets = rest.split_off_mut(..block.len()).expect("the blocks add up");
            keys.find_buckets(piece, first, block, buckets);
            buckets.iter().for_each(|&bucket| sizes[usize::from(bucket)] += 1);
        })?;
        Ok(Self { pieces, buckets, sizes })
    }
}

/// Calls `each` with a piece, a row of it, and room for the keys from that row on.
fn for_blocks<T: Packed>(
    all: &[KeyedRows<'_>],
    pieces: Range<usize>,
    context: &Context,
    mut each: impl FnMut(usize, usize, &mut [T]),
) -> Result<()> {
    let mut keys = Vec::new();
    for piece in pieces {
        context.check()?;
        let rows = all[piece].rows.len;
        (0..rows)
            .step_by(BLOCK_ROWS)
            .for_each(|first| each(piece, first, sized(&mut keys, BLOCK_ROWS.min(rows - first))));
    }
    Ok(())
}
