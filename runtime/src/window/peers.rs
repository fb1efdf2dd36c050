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
use crate::memory::Held;
use crate::output::in_morsel_order;
use crate::sink::Flow;
use crate::sort::entries::Entries;

pub struct Peers<'a, K> {
    keys: Kernel<'a, Entries<K>>,
    class: Slot,
    pieces: Mutex<Vec<(usize, Ended<K>)>>,
    partitions: Partitions,
}

/// A piece with its first key, and its last if it has several.
type Ended<K> = (Piece, Vec<K>);

/// The rows of one morsel.
#[derive(Default)]
struct Piece {
    numbers: Held<u32>,
    classes: Held<u32>,
    /// Whether each row's key differs from that before it.
    changes: Held<bool>,
}

pub struct Partitions {
    pub(super) number: Slot,
    layout: OnceLock<Layout>,
}

/// A *position* is a row's place in the sorted order.
pub(super) struct Layout {
    /// By row number.
    pub positions: Held<u32>,
    pub partitions: Runs,
    pub peers: Runs,
}

/// Cuts the positions into consecutive runs.
pub(super) struct Runs {
    /// By position.
    pub run_of: Held<u32>,
    starts: Held<u32>,
}

impl Runs {
    fn new(rows: usize, context: &Context) -> Result<Self> {
        Ok(Self { run_of: Held::with_capacity(rows, context)?, starts: Held::new() })
    }

    #[inline]
    fn push(&mut self, starts_run: bool, context: &Context) -> Result<()> {
        if starts_run {
            self.starts.push(self.run_of.len() as u32, context)?;
        }
        self.run_of.push(self.starts.len() as u32 - 1, context)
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

    fn lay_out(&self, pieces: Vec<Piece>, context: &Context) -> Result<()> {
        let rows = pieces.iter().map(|piece| piece.numbers.len()).sum();
        let (partitions, peers) = (Runs::new(rows, context)?, Runs::new(rows, context)?);
        let mut layout = Layout { positions: Held::filled(0, rows, context)?, partitions, peers };
        let mut last_class = None;
        for piece in pieces {
            context.check()?;
            for ((&number, &class), &changes) in piece.numbers.iter().zip(&*piece.classes).zip(&*piece.changes) {
                let starts_partition = last_class.replace(class) != Some(class);
                layout.positions[number as usize] = layout.peers.run_of.len() as u32;
                layout.partitions.push(starts_partition, context)?;
                layout.peers.push(starts_partition || changes, context)?;
            }
        }
        let _ = self.layout.set(layout);
        Ok(())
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

    fn finalize(&self, context: &Context) -> Result<()> {
        let (mut pieces, ends): (Vec<_>, Vec<_>) = in_morsel_order(take(&self.pieces)).into_iter().unzip();
        (1..pieces.len()).for_each(|piece| pieces[piece].changes[0] = ends[piece].first() != ends[piece - 1].last());
        self.partitions.lay_out(pieces, context)
    }
}

struct LocalPeers<'p, 'a, K> {
    peers: &'p Peers<'a, K>,
    keys: Entries<K>,
    piece: Piece,
    ends: Vec<K>,
}

impl<K: Eq + Send + Sync> Local for LocalPeers<'_, '_, K> {
    fn sink(&mut self, chunk: &Chunk, scratch: &mut Scratch, context: &Context) -> Result<Flow> {
        (self.peers.keys)(chunk, scratch, &mut self.keys)?;
        for key in self.keys.drain() {
            self.piece.changes.push(self.ends.last() != Some(&key), context)?;
            self.ends.truncate(1);
            self.ends.push(key);
        }
        self.piece.classes.copy_in(chunk.ids(self.peers.class), context)?;
        self.piece.numbers.copy_in(chunk.ids(self.peers.partitions.number), context)?;
        Ok(Flow::Continue)
    }

    fn end_morsel(&mut self, morsel: &Morsel<'_>, _: &Context) -> Result<Flow> {
        let ended = (std::mem::take(&mut self.piece), std::mem::take(&mut self.ends));
        lock(&self.peers.pieces).push((morsel.number, ended));
        Ok(Flow::Continue)
    }

    fn combine(self: Box<Self>, _: &Context) -> Result<()> {
        Ok(())
    }
}
