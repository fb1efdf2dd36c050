//! A sample sort of packed keys: splitters send them to buckets that fit the cache, which are then sorted one by one.

use std::ops::Range;

use super::packed::{KeyLayout, Packed};
use crate::base::buffers::sized;
use crate::base::error::Result;
use crate::base::hash::mix;
use crate::key::rows::KeyedRows;
use crate::run::context::Context;
use crate::vector::charged::ChargedVec;
use crate::vector::quick;

const MOST_BUCKETS: usize = 1 << 10;
const BUCKETS_PER_RUN: usize = 4;
const SAMPLES_PER_BUCKET: usize = 8;

/// Each task has its own share of every bucket, so their number is bounded.
const MOST_TASKS: usize = 1 << 8;

/// Keys are packed in blocks that fit the first cache.
const BLOCK_ROWS: usize = 1 << 10;

pub(super) fn sort<T: Packed>(layout: &KeyLayout<'_, '_>, context: &Context) -> Result<ChargedVec<T>> {
    let rows = KeyedRows::count(layout.pieces);
    let buckets = (rows * BUCKETS_PER_RUN / context.tuning().run_rows)
        .next_power_of_two()
        .min(MOST_BUCKETS)
        .min(rows.next_power_of_two());
    let splitters = splitters::<T>(layout, rows, buckets);
    let tasks =
        context.map(rows, tasks(layout.pieces, rows), &|pieces| Bucketed::new(layout, pieces, &splitters, context))?;

    let mut sorted = ChargedVec::filled(T::default(), rows, context)?;
    let (mut rest, mut shares) = (&mut sorted[..], Vec::from_iter(tasks.iter().map(|task| (task, Vec::new()))));
    for bucket in 0..buckets {
        for (task, shares) in &mut shares {
            shares.push(rest.split_off_mut(..task.sizes[bucket]).expect("the shares add up").iter_mut());
        }
    }
    context.map(rows, shares, &|(task, mut shares)| {
        let mut buckets = task.buckets.iter();
        for_blocks(layout, task.pieces.clone(), context, |keys| {
            for (&key, &bucket) in keys.iter().zip(&mut buckets) {
                *shares[usize::from(bucket)].next().expect("the keys were counted") = key;
            }
        })
    })?;

    let (mut rest, size) = (&mut sorted[..], |bucket: usize| tasks.iter().map(|task| task.sizes[bucket]).sum());
    let buckets = (0..buckets).map(|bucket| rest.split_off_mut(..size(bucket)).expect("the buckets add up"));
    context.map(rows, buckets.collect(), &|keys| sort_bucket(layout, keys, context))?;
    Ok(sorted)
}

fn sort_bucket<T: Packed>(layout: &KeyLayout<'_, '_>, keys: &mut [T], context: &Context) -> Result<()> {
    quick::sort(keys, T::cmp, context)?;
    if layout.is_exact {
        return Ok(());
    }
    for (step, ties) in keys.chunk_by_mut(|&a, &b| layout.ties(a, b)).enumerate() {
        context.pace(step)?;
        if ties.len() > 1 {
            quick::sort(ties, |&a, &b| layout.compare(a, b).then(a.cmp(&b)), context)?;
        }
    }
    Ok(())
}

/// The least key of each bucket. Their number is a power of two.
fn splitters<T: Packed>(layout: &KeyLayout<'_, '_>, rows: usize, buckets: usize) -> Vec<T> {
    if buckets == 1 {
        return vec![T::default()];
    }
    // At random, since rows may have a period.
    let mut places =
        Vec::from_iter((0..buckets * SAMPLES_PER_BUCKET).map(|n| mix(rows as u64, n as i64) as usize % rows));
    places.sort_unstable();
    let (mut samples, mut piece, mut before) = (vec![T::default(); places.len()], 0, 0);
    for (sample, place) in samples.chunks_mut(1).zip(places) {
        while place >= before + layout.pieces[piece].rows.len {
            (before, piece) = (before + layout.pieces[piece].rows.len, piece + 1);
        }
        layout.pack(piece, place - before, sample);
    }
    samples.sort_unstable();
    // Keys whose order is still open must share a bucket.
    let open_bits = if layout.is_exact { 0 } else { layout.place_bits };
    samples.into_iter().step_by(SAMPLES_PER_BUCKET).map(|key| key >> open_bits << open_bits).collect()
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
    fn new<T: Packed>(
        layout: &KeyLayout<'_, '_>,
        pieces: Range<usize>,
        splitters: &[T],
        context: &Context,
    ) -> Result<Self> {
        let mut buckets = ChargedVec::filled(0_u16, KeyedRows::count(&layout.pieces[pieces.clone()]), context)?;
        let (mut sizes, mut rest) = (vec![0; splitters.len()], &mut buckets[..]);
        for_blocks(layout, pieces.clone(), context, |keys: &[T]| {
            let buckets = rest.split_off_mut(..keys.len()).expect("the blocks add up");
            // All keys take one step of their search together, so that none waits for its own last step.
            for level in (0..splitters.len().ilog2()).rev() {
                for (bucket, key) in buckets.iter_mut().zip(keys) {
                    *bucket |= u16::from(splitters[usize::from(*bucket) | 1 << level] <= *key) << level;
                }
            }
            buckets.iter().for_each(|&bucket| sizes[usize::from(bucket)] += 1);
        })?;
        Ok(Self { pieces, buckets, sizes })
    }
}

fn for_blocks<T: Packed>(
    layout: &KeyLayout<'_, '_>,
    pieces: Range<usize>,
    context: &Context,
    mut each: impl FnMut(&[T]),
) -> Result<()> {
    let mut keys = Vec::new();
    for piece in pieces {
        context.check()?;
        let rows = layout.pieces[piece].rows.len;
        for first in (0..rows).step_by(BLOCK_ROWS) {
            let keys = sized(&mut keys, BLOCK_ROWS.min(rows - first));
            layout.pack(piece, first, keys);
            each(keys);
        }
    }
    Ok(())
}
