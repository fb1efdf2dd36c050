//! Finds where each partition of the sorted rows begins, and each run of *peers*, whose keys tie.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::ranking::{Ranking, RankingField};
use super::runs::Segments;
use crate::base::error::Result;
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
    has_ranking: bool,
    layout: OnceLock<Boundaries>,
}

/// A *position* is a row's place in the sorted order.
pub(super) struct Boundaries {
    /// By row number. Only a ranking needs them, and only if the rows were sorted.
    pub positions: ChargedVec<u32>,
    pub partitions: Segments,
    pub peers: Segments,
}

impl Partitions<'_> {
    pub(super) fn layout(&self) -> &Boundaries {
        self.layout.get().expect("partitions are read after finalize")
    }

    fn found(&self) -> Option<&[Boundary]> {
        self.sorted?.boundaries()
    }

    fn lay_out(&self, pieces: Vec<MorselBoundaries>, context: &Context) -> Result<()> {
        let scanned = ChargedVec::concat(pieces.into_iter().map(|piece| piece.boundaries).collect(), context)?;
        let boundaries = self.found().unwrap_or(&scanned);
        let runs = |least| Segments::new(boundaries, |boundary| boundary >= least, context);
        let mut runs = context.map(boundaries.len(), vec![Boundary::Peers, Boundary::Partition], &runs)?;
        let numbers = self.sorted.filter(|_| self.has_ranking).map_or(&[][..], |sorted| sorted.ids(self.number));
        let positions = ChargedVec::filled(0, numbers.len(), context)?.map(AtomicU32::new);
        context.fan_out(numbers.len(), numbers.len().div_ceil(STRIDE), &|part| {
            let numbers = numbers[part * STRIDE..].iter().take(STRIDE).zip(part * STRIDE..);
            numbers.for_each(|(&number, position)| positions[number as usize].store(position as u32, Relaxed));
            Ok(())
        })?;
        let (partitions, peers) = (runs.remove(1), runs.remove(0));
        let _ = self.layout.set(Boundaries { positions: positions.map(AtomicU32::into_inner), partitions, peers });
        Ok(())
    }
}

impl<'a, K> Peers<'a, K> {
    pub fn new(
        keys: Kernel<'a, Entries<K>>,
        (class, number): (Slot, Slot),
        sorted: Option<&'a dyn Sorted>,
        has_ranking: bool,
    ) -> Self {
        let partitions = Partitions { number, sorted, has_ranking, layout: OnceLock::new() };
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
