//! Finds where each partition of the sorted rows begins, and each run of *peers*, whose keys tie.

use std::ops::Range;
use std::sync::{Mutex, OnceLock};

use super::ranking::{Ranking, RankingField};
use crate::chunk::{Chunk, Scratch, Slot};
use crate::context::Context;
use crate::driver::pipeline::{Breaker, Local, Morsel};
use crate::error::Result;
use crate::kernel::Kernel;
use crate::locks::{lock, take};
use crate::sink::Flow;
use crate::sort::entries::Entries;

pub struct Peers<'a, K> {
    keys: Kernel<'a, Entries<K>>,
    class: Slot,
    /// With the first key of each, and the last if it has several.
    pieces: Mutex<Vec<(Piece, Vec<K>)>>,
    partitions: Partitions,
}

/// The rows of one morsel.
#[derive(Default)]
struct Piece {
    morsel: usize,
    numbers: Vec<u32>,
    classes: Vec<u32>,
    /// Whether each row's key differs from that before it.
    changes: Vec<bool>,
}

pub struct Partitions {
    pub(super) number: Slot,
    layout: OnceLock<Layout>,
}

/// A *position* is a row's place in the sorted order.
#[derive(Default)]
pub(super) struct Layout {
    /// By row number.
    pub positions: Vec<u32>,
    pub partitions: Runs,
    pub peers: Runs,
}

/// Cuts the positions into consecutive runs.
#[derive(Default)]
pub(super) struct Runs {
    /// By position.
    pub run_of: Vec<u32>,
    starts: Vec<u32>,
}

impl Runs {
    fn push(&mut self, starts_run: bool) {
        if starts_run {
            self.starts.push(self.run_of.len() as u32);
        }
        self.run_of.push(self.starts.len() as u32 - 1);
    }

    /// The positions of the run that this one is in.
    #[inline]
    pub fn around(&self, position: usize) -> Range<usize> {
        let run = self.run_of[position] as usize;
        self.starts[run] as usize..self.starts.get(run + 1).map_or(self.run_of.len(), |&end| end as usize)
    }
}

impl Partitions {
    pub(super) fn layout(&self) -> &Layout {
        self.layout.get().expect("partitions are read after finalize")
    }

    fn lay_out(&self, pieces: &[Piece]) {
        let mut layout =
            Layout { positions: vec![0; pieces.iter().map(|piece| piece.numbers.len()).sum()], ..Layout::default() };
        let mut last_class = None;
        for piece in pieces {
            for ((&number, &class), &changes) in piece.numbers.iter().zip(&piece.classes).zip(&piece.changes) {
                let starts_partition = last_class.replace(class) != Some(class);
                layout.positions[number as usize] = layout.peers.run_of.len() as u32;
                layout.partitions.push(starts_partition);
                layout.peers.push(starts_partition || changes);
            }
        }
        let _ = self.layout.set(layout);
    }
}

impl<'a, K> Peers<'a, K> {
    pub fn new(keys: Kernel<'a, Entries<K>>, class: Slot, number: Slot) -> Self {
        Self { keys, class, pieces: Mutex::new(Vec::new()), partitions: Partitions { number, layout: OnceLock::new() } }
    }

    pub fn partitions(&self) -> &Partitions {
        &self.partitions
    }

    pub fn ranking(&self, ranking: Ranking) -> RankingField<'_> {
        RankingField { partitions: &self.partitions, ranking }
    }
}

impl<K: Eq + Send + Sync> Breaker for Peers<'_, K> {
    fn local(&self, _: &Context) -> Box<dyn Local + '_> {
        Box::new(LocalPeers { peers: self, keys: Entries::new(), piece: Piece::default(), ends: Vec::new() })
    }

    fn finalize(&self, _: &Context) -> Result<()> {
        let mut pieces = take(&self.pieces);
        pieces.sort_unstable_by_key(|(piece, _)| piece.morsel);
        let (mut pieces, ends): (Vec<_>, Vec<_>) = pieces.into_iter().unzip();
        (1..pieces.len()).for_each(|piece| pieces[piece].changes[0] = ends[piece].first() != ends[piece - 1].last());
        self.partitions.lay_out(&pieces);
        Ok(())
    }
}

struct LocalPeers<'p, 'a, K> {
    peers: &'p Peers<'a, K>,
    keys: Entries<K>,
    piece: Piece,
    ends: Vec<K>,
}

impl<K: Eq + Send + Sync> Local for LocalPeers<'_, '_, K> {
    fn sink(&mut self, chunk: &Chunk, scratch: &mut Scratch, _: &Context) -> Result<Flow> {
        (self.peers.keys)(chunk, scratch, &mut self.keys)?;
        for key in self.keys.drain() {
            self.piece.changes.push(self.ends.last() != Some(&key));
            self.ends.truncate(1);
            self.ends.push(key);
        }
        self.piece.classes.extend(chunk.ids(self.peers.class));
        self.piece.numbers.extend(chunk.ids(self.peers.partitions.number));
        Ok(Flow::Continue)
    }

    fn end_morsel(&mut self, morsel: &Morsel<'_>, _: &Context) -> Result<Flow> {
        let piece = Piece { morsel: morsel.number, ..std::mem::take(&mut self.piece) };
        lock(&self.peers.pieces).push((piece, std::mem::take(&mut self.ends)));
        Ok(Flow::Continue)
    }

    fn combine(self: Box<Self>, _: &Context) -> Result<()> {
        Ok(())
    }
}
