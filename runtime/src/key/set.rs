//! The set of the words in one column of a join's key: an exact bitmap, or else a Bloom filter.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::rows::KeyedRows;
use crate::base::error::Result;
use crate::base::hash::{WordHasher, mix};
use crate::base::simd::widest;
use crate::chunk::{Chunk, check_rows};
use crate::encoding::codes::TableCodes;
use crate::run::context::Context;
use crate::run::tuning::Strategy;
use crate::vector::charged::ChargedVec;

/// A bitmap may take this many bits per row, and this many more.
const BITMAP_BITS_PER_ROW: u64 = 256;
const BITMAP_FREE_BITS: u64 = 1 << 16;

/// While it fits the cache, a bitmap may be this much sparser. Few keys often filter many rows.
const CACHED_BITS: u64 = 1 << 22;
const CACHED_SPARSITY: u64 = 32;

/// A wider range is quicker tested row by row.
const SEARCHED_BLOCKS: usize = 256;

const BLOOM_BITS_PER_ROW: usize = 16;

/// Up to this size, a Bloom filter has a block for each row.
const SMALL_BLOOM_BLOCKS: usize = 1 << 12;

/// Up to this many rows, it keeps their words too, for an index to look up.
const LISTED_ROWS: usize = 1 << 16;

pub(crate) enum KeySet {
    Bitmap(Bitmap),
    Bloom(Bloom),
}

impl KeySet {
    pub fn build(pieces: &[KeyedRows<'_>], column: usize, rows: usize, context: &Context) -> Result<Self> {
        let (min, max) = KeyedRows::range(pieces, column);
        let span = max.abs_diff(min);
        let allowed = rows as u64 * BITMAP_BITS_PER_ROW;
        if span < allowed.max(CACHED_BITS.min(allowed * CACHED_SPARSITY)) + BITMAP_FREE_BITS {
            let locate = |word: i64| Bitmap::locate(word, min);
            let ascend = pieces.is_sorted_by(|piece, next| piece.ranges[column].1 <= next.ranges[column].0);
            let blocks = set_bits(pieces, column, ((span / 64) as usize + 2, ascend), rows, context, locate)?;
            return Ok(Self::Bitmap(Bitmap { min, blocks }));
        }
        let len = (rows * BLOOM_BITS_PER_ROW / 64).max(rows.min(SMALL_BLOOM_BLOCKS)).next_power_of_two().max(2);
        let words = pieces.iter().map(|piece| &piece.words[column][..]);
        let words = (rows <= LISTED_ROWS).then(|| ChargedVec::joined(words, context)).transpose()?;
        let (hasher, shift) = (WordHasher::default(), 64 - len.ilog2());
        let mut bloom = Bloom { hasher, shift, blocks: ChargedVec::new(), words };
        let locate = |word| Bloom::locate(word, bloom.hasher.seed, bloom.shift);
        bloom.blocks = set_bits(pieces, column, (len, false), rows, context, locate)?;
        Ok(Self::Bloom(bloom))
    }

    /// Exact for a bitmap.
    pub fn count(&self) -> f64 {
        let ones = |blocks: &[u64]| {
            widest(
                #[inline(always)]
                || blocks.iter().map(|block| u64::from(block.count_ones())).sum::<u64>() as f64,
            )
        };
        match self {
            Self::Bitmap(bitmap) => ones(&bitmap.blocks),
            Self::Bloom(Bloom { blocks, .. }) => {
                let bits = blocks.len() as f64 * 64.0;
                -bits / 4.0 * (1.0 - ones(blocks) / bits).ln()
            }
        }
    }

    /// In ascending order, if they are known and no more than `most`.
    pub fn members(&self, most: usize) -> Option<Vec<i64>> {
        let mut members = Vec::new();
        match self {
            Self::Bitmap(Bitmap { min, blocks }) => {
                for (block, &(mut bits)) in blocks.iter().enumerate().filter(|(_, bits)| **bits != 0) {
                    while bits != 0 {
                        members.push(min.wrapping_add(block as i64 * 64 + i64::from(bits.trailing_zeros())));
                        bits &= bits - 1;
                    }
                    (members.len() <= most).then_some(())?;
                }
            }
            Self::Bloom(bloom) => {
                members.extend_from_slice(bloom.words.as_ref()?);
                members.sort_unstable();
                members.dedup();
            }
        }
        (members.len() <= most).then_some(members)
    }

    /// Whether a member may lie between these words.
    pub fn may_overlap(&self, (least, greatest): (i64, i64)) -> bool {
        let Self::Bitmap(Bitmap { min, blocks }) = self else { return true };
        let block = |word: i64| usize::try_from(word.max(*min).abs_diff(*min) / 64).unwrap_or(usize::MAX);
        let mut between = blocks.iter().skip(block(least)).take((block(greatest) - block(least)).saturating_add(1));
        greatest >= *min && (between.len() > SEARCHED_BLOCKS || between.any(|&bits| bits != 0))
    }

    /// Sets the mask to whether each word may be a member.
    pub fn test(&self, words: &[i64], mask: &mut [bool], context: &Context) {
        match self {
            Self::Bitmap(bitmap) => {
                context.note(Strategy::BitmapFilter);
                bitmap.test(words, mask);
            }
            Self::Bloom(bloom) => {
                context.note(Strategy::BloomFilter);
                let may_be_member = bloom.tester();
                widest(
                    #[inline(always)]
                    move || mask.iter_mut().zip(words).for_each(|(passes, &word)| *passes = may_be_member(word)),
                );
            }
        }
    }

    /// Likewise for the chunk's rows in a table's column, which are not decoded first.
    pub fn test_column(&self, column: TableCodes<'_>, chunk: &Chunk, mask: &mut [bool], context: &Context) {
        match self {
            Self::Bitmap(bitmap) => {
                context.note(Strategy::BitmapFilter);
                column.mask_words(chunk, mask, bitmap.tester());
            }
            Self::Bloom(bloom) => {
                context.note(Strategy::BloomFilter);
                column.mask_words(chunk, mask, bloom.tester());
            }
        }
    }
}

/// One for each word of the rows' keys.
pub(crate) fn key_sets_of(pieces: &[KeyedRows<'_>], context: &Context) -> Result<Vec<Arc<KeySet>>> {
    let (rows, width) = (KeyedRows::count(pieces), pieces.first().map_or(0, |piece| piece.words.len()));
    check_rows(rows, "a join")?;
    (0..width).map(|column| KeySet::build(pieces, column, rows, context).map(Arc::new)).collect()
}

/// If the pieces `ascend`, each has the blocks between those of its least and its greatest word to itself.
fn set_bits(
    pieces: &[KeyedRows<'_>],
    column: usize,
    (len, ascend): (usize, bool),
    rows: usize,
    context: &Context,
    locate: impl Fn(i64) -> (usize, u64) + Sync,
) -> Result<ChargedVec<u64>> {
    let blocks = ChargedVec::from_fn(len, context, |_| AtomicU64::new(0))?;
    let is_alone = pieces.len() < 2 || !context.is_parallel(rows);
    context.fan_out(rows, pieces.len(), &|piece| {
        let (least, greatest) = pieces[piece].ranges[column];
        let inner = if ascend { locate(least).0 + 1..locate(greatest).0 } else { 0..0 };
        let own = if is_alone { 0..len } else { inner };
        // Keys often ascend or repeat, and then few of them need an atomic write.
        let publish = |block: usize, bits: u64| {
            let before = blocks[block].load(Relaxed);
            if own.contains(&block) {
                blocks[block].store(before | bits, Relaxed);
            } else if before & bits != bits {
                blocks[block].fetch_or(bits, Relaxed);
            }
        };
        let (mut current, mut pending) = (0, 0);
        for &word in pieces[piece].words[column].iter() {
            let (block, bits) = locate(word);
            if block != current {
                publish(current, pending);
                (current, pending) = (block, 0);
            }
            pending |= bits;
        }
        publish(current, pending);
        Ok(())
    })?;
    Ok(blocks.map(AtomicU64::into_inner))
}

pub(crate) struct Bitmap {
    min: i64,
    /// The last one is empty, and stands for every word out of range.
    blocks: ChargedVec<u64>,
}

impl Bitmap {
    #[inline(always)]
    fn locate(word: i64, min: i64) -> (usize, u64) {
        let offset = word.wrapping_sub(min) as u64;
        (usize::try_from(offset / 64).unwrap_or(usize::MAX), 1 << (offset % 64))
    }

    #[inline(always)]
    fn tester(&self) -> impl Fn(i64) -> bool + Copy {
        let (min, blocks) = (self.min, &self.blocks[..]);
        let last = blocks.len().checked_sub(1).expect("a bitmap has an empty block");
        move |word| {
            let (block, bit) = Self::locate(word, min);
            blocks[block.min(last)] & bit != 0
        }
    }

    pub fn test(&self, words: &[i64], mask: &mut [bool]) {
        // Vector gathers are no faster here.
        let is_member = self.tester();
        mask.iter_mut().zip(words).for_each(|(passes, &word)| *passes = is_member(word));
    }

    /// For each block, the number of members before it. The last is the number of all.
    pub fn ranks(&self, context: &Context) -> Result<ChargedVec<u32>> {
        let (mut ranks, mut before) = (ChargedVec::filled(0, self.blocks.len(), context)?, 0);
        context.in_strides(self.blocks.len(), |part| {
            let blocks = ranks[part.clone()].iter_mut().zip(&self.blocks[part]);
            before = widest(
                #[inline(always)]
                move || blocks.fold(before, |before, (rank, block)| (*rank = before, before + block.count_ones()).1),
            );
        })?;
        Ok(ranks)
    }

    /// The position of a member among all.
    #[inline(always)]
    pub fn rank(&self, ranks: &[u32], member: i64) -> u32 {
        let (block, bit) = Self::locate(member, self.min);
        ranks[block] + (self.blocks[block] & (bit - 1)).count_ones()
    }
}

/// All the bits of a word are in one block, so that a test is one multiplication and two loads.
pub(crate) struct Bloom {
    hasher: WordHasher,
    shift: u32,
    blocks: ChargedVec<u64>,
    /// Of each row.
    words: Option<ChargedVec<i64>>,
}

/// Blocks with four bits set, or rarely fewer.
static PATTERNS: [u64; 1024] = {
    let (mut patterns, mut state, mut bit) = ([0; 1024], 1_u64, 0);
    while bit < 1024 * 4 {
        state = state.wrapping_mul(0x5851_F42D_4C95_7F2D).wrapping_add(1);
        patterns[bit / 4] |= 1 << (state >> 58);
        bit += 1;
    }
    patterns
};

impl Bloom {
    #[inline(always)]
    fn tester(&self) -> impl Fn(i64) -> bool + Copy {
        let (seed, shift, blocks) = (self.hasher.seed, self.shift, &self.blocks[..]);
        move |word| {
            let (block, pattern) = Self::locate(word, seed, shift);
            blocks[block] & pattern == pattern
        }
    }

    #[inline(always)]
    fn locate(word: i64, seed: u64, shift: u32) -> (usize, u64) {
        let hash = mix(seed, word);
        ((hash >> shift) as usize, PATTERNS[(hash >> 16) as usize % PATTERNS.len()])
    }
}
