//! Sorts keys that have text in them.
//!
//! The keys of one bucket start as its two splitters both do. Each is packed from the first byte after that, and only
//! those that tie are read again.

use std::cmp::Ordering;

use super::packed::{Packed, Places};
use super::sample::{self, Bucketing};
use super::{SortedRows, radix};
use crate::base::error::Result;
use crate::key::rows::KeyedRows;
use crate::run::context::Context;
use crate::run::tuning::Strategy;
use crate::vector::charged::ChargedVec;
use crate::vector::slab::Run;

/// The keys of one piece.
pub(super) struct ByteRows {
    pub bytes: Run<u8>,
    /// Where the first key starts in those, and where each ends.
    pub start: usize,
    pub ends: Run<i64>,
}

impl ByteRows {
    /// It follows the last key, so that sixteen bytes can be loaded from anywhere in one.
    pub const PADDING: [u8; 16] = [0; 16];
}

#[derive(Clone, Copy)]
struct Key<'k> {
    /// It goes on after the key's end.
    bytes: &'k [u8],
    len: usize,
}

impl<'k> Key<'k> {
    #[inline(always)]
    fn from(self, depth: usize) -> &'k [u8] {
        &self.bytes[depth.min(self.len)..self.len]
    }

    /// The sixteen bytes from this one on, with zeros after the end.
    #[inline(always)]
    fn window(self, depth: usize) -> u128 {
        let depth = depth.min(self.len);
        let all = self.bytes[depth..].first_chunk().map_or(0, |&bytes| u128::from_be_bytes(bytes));
        all & MASKS[(self.len - depth).min(16)]
    }
}

/// By number: that many bytes, from the highest on.
static MASKS: [u128; 17] = {
    let (mut masks, mut bytes) = ([0; 17], 1);
    while bytes < masks.len() {
        masks[bytes] = u128::MAX << (128 - 8 * bytes);
        bytes += 1;
    }
    masks
};

fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    let words = a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0).take_while(|(a, b)| a == b).count();
    words * 8 + a[words * 8..].iter().zip(&b[words * 8..]).take_while(|(a, b)| a == b).count()
}

struct ByteKeys<'k> {
    /// By piece: its bytes, its start and its ends.
    pieces: Vec<(&'k [u8], usize, &'k [i64])>,
    places: Places,
    /// The bytes of a key that are packed beside its place.
    window_bytes: usize,
    /// The least key of each bucket but the first, with its place, so that equal keys fill several.
    splitters: Vec<(&'k [u8], u64)>,
    /// What all splitters start with.
    prefix: &'k [u8],
    /// By splitter: its window after the prefix, the first half of that, and the first splitter with the same half.
    windows: Vec<u128>,
    heads: Vec<u64>,
    first_alike: Vec<usize>,
    /// By bucket: the bytes that all its keys share.
    depths: Vec<usize>,
}

impl SortedRows<'_> {
    pub(super) fn sort_bytes(&self, pieces: &[KeyedRows<'_>], rows: &[ByteRows], context: &Context) -> Result<()> {
        context.note(Strategy::ByteSort);
        let keys = ByteKeys::new(pieces, rows, context);
        self.pick(pieces, keys.places, &sample::sort(&keys, pieces, context)?, context)
    }
}

impl<'k> ByteKeys<'k> {
    fn new(pieces: &[KeyedRows<'_>], rows: &'k [ByteRows], context: &Context) -> Self {
        let (places, (splitters, prefix, windows, heads, first_alike, depths)) =
            (Places::new(pieces), Default::default());
        let mut keys = Self {
            pieces: rows.iter().map(|rows| (&rows.bytes[..], rows.start, &rows.ends[..])).collect(),
            places,
            window_bytes: (u128::BITS - places.bits) as usize / 8,
            splitters,
            prefix,
            windows,
            heads,
            first_alike,
            depths,
        };
        let sample = |(piece, row)| (keys.key(piece, row).from(0), places.of(piece, row));
        let mut samples = Vec::from_iter(sample::draw(pieces, context).into_iter().map(sample));
        samples.sort_unstable();
        keys.splitters = sample::thin(samples).collect();
        let shared = keys.splitters.windows(2).map(|pair| common_prefix(pair[0].0, pair[1].0));
        keys.depths = [0].into_iter().chain(shared).chain([0]).take(keys.buckets()).collect();
        if let Some((first, last)) = keys.splitters.first().zip(keys.splitters.last()) {
            keys.prefix = &first.0[..common_prefix(first.0, last.0)];
        }
        let window = |&(_, place): &(_, u64)| keys.key_at(place.into()).window(keys.prefix.len());
        keys.windows = keys.splitters.iter().map(window).collect();
        keys.heads = keys.windows.iter().map(|window| window.high()).collect();
        keys.first_alike = keys.heads.iter().map(|own| keys.heads.partition_point(|other| other < own)).collect();
        keys
    }

    #[inline(always)]
    fn key(&self, piece: usize, row: usize) -> Key<'k> {
        let (bytes, first, ends) = self.pieces[piece];
        let start = row.checked_sub(1).map_or(first, |before| ends[before] as usize);
        Key { bytes: &bytes[start..], len: ends[row] as usize - start }
    }

    #[inline(always)]
    fn key_at(&self, packed: u128) -> Key<'k> {
        let (piece, row) = self.places.locate(packed);
        self.key(piece, row)
    }

    fn lowest_bit(&self) -> u32 {
        u128::BITS - self.window_bytes as u32 * 8
    }

    #[inline(always)]
    fn packed(&self, key: Key<'_>, depth: usize, place: u64) -> u128 {
        key.window(depth) & MASKS[self.window_bytes] | u128::from(place)
    }

    /// Packs keys that agree up to `depth` anew, from the byte at which they first differ. `None` if all are equal.
    fn deepen(&self, ties: &mut [u128], depth: usize, context: &Context) -> Result<Option<usize>> {
        let first = self.key_at(ties[0]).from(depth);
        let mut common = first.len();
        for (step, &other) in ties.iter().enumerate().skip(1) {
            context.pace(step)?;
            common = common_prefix(&first[..common], self.key_at(other).from(depth));
            if common == 0 {
                break;
            }
        }
        if common == first.len() {
            return Ok(None);
        }
        for (step, packed) in ties.iter_mut().enumerate() {
            context.pace(step)?;
            *packed = self.packed(self.key_at(*packed), depth + common, self.places.only(*packed));
        }
        Ok(Some(depth + common))
    }
}

impl Bucketing for ByteKeys<'_> {
    type Key = u128;

    fn buckets(&self) -> usize {
        self.splitters.len() + 1
    }

    fn find_buckets(&self, piece: usize, first: usize, windows: &mut [u128], buckets: &mut [u16]) {
        buckets.fill(0);
        windows
            .iter_mut()
            .zip(first..)
            .for_each(|(window, row)| *window = self.key(piece, row).window(self.prefix.len()));
        // By the first half of each window. All keys take one step together, so that none waits for its own last step.
        for step in (0..self.buckets().ilog2()).rev() {
            let heads = &self.heads[(1 << step) - 1..];
            for (bucket, window) in buckets.iter_mut().zip(&*windows) {
                *bucket |= u16::from(heads[usize::from(*bucket)] <= window.high()) << step;
            }
        }
        for ((bucket, &window), row) in buckets.iter_mut().zip(&*windows).zip(first..) {
            let (key, found) = (self.key(piece, row).from(0), usize::from(*bucket));
            let start = if self.prefix.is_empty() {
                Ordering::Equal
            } else {
                key[..key.len().min(self.prefix.len())].cmp(self.prefix)
            };
            *bucket = match start {
                Ordering::Less => 0,
                Ordering::Greater => self.splitters.len(),
                Ordering::Equal if found > 0 && self.heads[found - 1] == window.high() => {
                    let (alike, own) = (self.first_alike[found - 1], (key, self.places.of(piece, row)));
                    let start = alike + self.windows[alike..found].partition_point(|&other| other < window);
                    let tied = self.windows[start..found].partition_point(|&other| other == window);
                    start + self.splitters[start..start + tied].partition_point(|splitter| *splitter <= own)
                }
                Ordering::Equal => found,
            } as u16;
        }
    }

    fn pack(&self, piece: usize, first: usize, buckets: &[u16], keys: &mut [u128]) {
        for ((packed, &bucket), row) in keys.iter_mut().zip(buckets).zip(first..) {
            *packed = self.packed(self.key(piece, row), self.depths[usize::from(bucket)], self.places.of(piece, row));
        }
    }

    fn sort_bucket(&self, bucket: usize, keys: &mut [u128], context: &Context) -> Result<()> {
        let (mut waiting, mut spare, mut steps) = (vec![(keys, self.depths[bucket])], ChargedVec::new(), 0);
        while let Some((keys, depth)) = waiting.pop() {
            radix::sort(keys, self.lowest_bit(), &mut spare, context)?;
            for ties in keys.chunk_by_mut(|&a, &b| self.places.ties(a, b)).filter(|ties| ties.len() > 1) {
                steps += 1;
                context.pace(steps)?;
                if let Some(depth) = self.deepen(ties, depth + self.window_bytes, context)? {
                    waiting.push((ties, depth));
                }
            }
        }
        Ok(())
    }
}
