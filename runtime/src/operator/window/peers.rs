//! Finds where each partition of the sorted rows begins, and each run of *peers*, whose keys tie.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::ranking::{Ranking, RankingField};
use super::runs::{BLOCK, Segments};
use crate::base::error::Result;
use crate::base::freeable::Freeable;
use crate::base::simd::{prefetch, widest};
use crate::chunk::selection::pack_flags;
use crate::chunk::{Chunk, Kernel, Scratch, Slot};
use crate::key::sort::entries::Entries;
use crate::operator::sort::boundary::{Boundary, Sorted};
use crate::pipeline::{Breaker, Flow, Local, Morsel};
use crate::run::context::{Context, STRIDE};
use crate::vector::charged::ChargedVec;
use crate::vector::morsel_list::MorselList;

pub struct Peers<'a, K> {
    keys: Kernel<'a, Entries<K>>,
    class: Slot,
    pieces: MorselList<Ended<K>>,
    partitions: Partitions<'a>,
}

/// A piece with its first key, and its last if it has several.
type Ended<K> = (MorselBoundaries, Vec<K>);

/// The rows of one morsel.
#[derive(Default)]
struct MorselBoundaries {
    /// That of the first row is settled in `finalize`.
    boundaries: ChargedVec<Boundary>,
    /// Of the first row and of the last.
    classes: (u32, u32),
}

pub struct Partitions<'a> {
    pub(super) number: Slot,
    /// None if the rows need no sort.
    sorted: Option<&'a dyn Sorted>,
    /// Whether it matters which rows tie.
    has_peers: bool,
    layout: Freeable<Boundaries>,
}

/// A *position* is a row's place in the sorted order.
pub(super) struct Boundaries {
    /// By row number. There are none if the rows were not sorted.
    pub positions: ChargedVec<u32>,
    pub partitions: Segments,
    /// Empty unless they matter.
    pub peers: Segments,
    /// The most rows in a morsel.
    pub morsel_rows: usize,
}

impl Boundaries {
    /// Writes what `each` makes of the position of each row.
    #[inline(always)]
    pub fn map(&self, numbers: &[u32], out: &mut [i64], each: impl Fn(usize) -> i64) {
        // A window without rows is still read behind an outer join.
        if self.partitions.positions() == 0 {
            return;
        }
        let positions = &self.positions[..];
        widest(
            #[inline(always)]
            move || {
                for (out, number) in out.iter_mut().zip(numbers) {
                    *out = each(*positions.get(*number as usize).unwrap_or(number) as usize);
                }
            },
        );
    }
}

impl Partitions<'_> {
    pub(super) fn layout(&self) -> Arc<Boundaries> {
        self.layout.get().expect("partitions are read after finalize")
    }

    fn found(&self) -> Option<&[Boundary]> {
        self.sorted?.boundaries()
    }

    fn lay_out(&self, pieces: Vec<MorselBoundaries>, context: &Context) -> Result<()> {
        let scanned = ChargedVec::concat(pieces.into_iter().map(|piece| piece.boundaries).collect(), context)?;
        let boundaries = self.found().unwrap_or(&scanned);
        let partitions = segments(boundaries, Boundary::Partition, context)?;
        let peers = if self.has_peers { segments(boundaries, Boundary::Peers, context)? } else { Segments::default() };
        let mut positions = Ok(ChargedVec::new());
        match self.sorted.map(|sorted| (sorted, sorted.take_positions())) {
            Some((_, Some(found))) => positions = Ok(found.0),
            Some((sorted, None)) => sorted.with_numbers(&mut |numbers| positions = invert(numbers, context)),
            None => {}
        }
        let positions = positions?;
        self.layout.set(Boundaries { positions, partitions, peers, morsel_rows: context.tuning().morsel_rows });
        Ok(())
    }
}

/// The position of each number.
fn invert(numbers: &[u32], context: &Context) -> Result<ChargedVec<u32>> {
    const AHEAD: usize = 16;
    let all = ChargedVec::filled(0, numbers.len(), context)?.map(AtomicU32::new);
    context.fan_out(numbers.len(), numbers.len().div_ceil(STRIDE), &|part| {
        let positions = &all[..];
        for position in part * STRIDE..numbers.len().min((part + 1) * STRIDE) {
            // Stores miss the cache one after another, where prefetches overlap.
            let later = numbers.get(position + AHEAD).map_or(0, |&number| number as usize);
            prefetch(positions.as_ptr().wrapping_add(later).cast());
            positions[numbers[position] as usize].store(position as u32, Relaxed);
        }
        Ok(())
    })?;
    Ok(all.map(AtomicU32::into_inner))
}

/// The runs that start at this kind of boundary, or a stronger one.
fn segments(boundaries: &[Boundary], least: Boundary, context: &Context) -> Result<Segments> {
    let mut starts = ChargedVec::filled(0_u64, boundaries.len().div_ceil(BLOCK), context)?;
    let parts = starts.chunks_mut(STRIDE / BLOCK).zip(boundaries.chunks(STRIDE)).collect();
    context.map(boundaries.len(), parts, &|(starts, boundaries): (&mut [u64], &[Boundary])| {
        for (bits, block) in starts.iter_mut().zip(boundaries.chunks(BLOCK)) {
            let mut flags = [0; BLOCK];
            flags.iter_mut().zip(block).for_each(|(flag, &boundary)| *flag = u8::from(boundary as u8 >= least as u8));
            *bits = flags.as_chunks().0.iter().rfold(0, |bits, &octet| bits << 8 | u64::from(pack_flags(octet)));
        }
        Ok(())
    })?;
    Segments::new(&starts, boundaries.len(), context)
}

impl<'a, K> Peers<'a, K> {
    pub fn new(
        keys: Kernel<'a, Entries<K>>,
        (class, number): (Slot, Slot),
        sorted: Option<&'a dyn Sorted>,
        has_peers: bool,
    ) -> Self {
        let partitions = Partitions { number, sorted, has_peers, layout: Freeable::default() };
        Self { keys, class, pieces: MorselList::default(), partitions }
    }

    pub fn partitions(&self) -> &Partitions<'a> {
        &self.partitions
    }

    pub fn ranking(&self, ranking: Ranking) -> RankingField<'_> {
        RankingField { partitions: &self.partitions, ranking }
    }
}

impl<K: Eq + Send + Sync> Breaker for Peers<'_, K> {
    fn free(&self) {
        self.partitions.layout.free();
    }

    fn wants_nothing(&self) -> bool {
        self.partitions.found().is_some()
    }

    fn local(&self, _: &Context) -> Box<dyn Local + '_> {
        Box::new(LocalPeers { peers: self, keys: Entries::new(), piece: MorselBoundaries::default(), ends: Vec::new() })
    }

    fn finalize(&self, context: &Context) -> Result<()> {
        let (mut pieces, ends): (Vec<_>, Vec<_>) = self.pieces.take().into_iter().unzip();
        for piece in 1..pieces.len() {
            let changes_class = pieces[piece].classes.0 != pieces[piece - 1].classes.1;
            pieces[piece].boundaries[0] = Boundary::new(changes_class, ends[piece].first() != ends[piece - 1].last());
        }
        self.partitions.lay_out(pieces, context)
    }
}

struct LocalPeers<'p, 'a, K> {
    peers: &'p Peers<'a, K>,
    keys: Entries<K>,
    piece: MorselBoundaries,
    ends: Vec<K>,
}

impl<K: Eq + Send + Sync> Local for LocalPeers<'_, '_, K> {
    fn sink(&mut self, chunk: &Chunk, scratch: &mut Scratch, context: &Context) -> Result<Flow> {
        let MorselBoundaries { boundaries, classes: (first, last) } = &mut self.piece;
        for (key, &class) in
            self.keys.of_each(self.peers.keys, chunk, scratch, context)?.zip(chunk.ids(self.peers.class))
        {
            let is_first = boundaries.is_empty();
            boundaries.push(Boundary::new(is_first || class != *last, self.ends.last() != Some(&key)), context)?;
            (*first, *last) = (if is_first { class } else { *first }, class);
            self.ends.truncate(1);
            self.ends.push(key);
        }
        Ok(Flow::Continue)
    }

    fn end_morsel(&mut self, morsel: &Morsel, _: &Context) -> Result<Flow> {
        let ended = (std::mem::take(&mut self.piece), std::mem::take(&mut self.ends));
        self.peers.pieces.push(morsel.number, ended);
        Ok(Flow::Continue)
    }
}
