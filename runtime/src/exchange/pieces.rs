//! Makes tasks of a stage's partitions: small ones are run together, and a large one is split.
//!
//! What an operator needs is only estimated. A task that turns out too large is begun again in parts, which is safe
//! until it has given a row, and later tasks are then planned smaller.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::blocks::{Buffers, Partition};
use super::columns::{Rows, Shape};
use super::segment::{Dealt, Extent};
use super::sink::Feed;
use super::staged::{Body, Division, Retry, Sides, Stage};
use super::stages::{Exchange, Run};
use super::task::{Share, Task};
use crate::base::error::{Error, ErrorKind, Result};
use crate::memory::Bytes;
use crate::operator::limit::Bounds;
use crate::pipeline::Sequence;
use crate::run::context::Context;
use crate::run::link::Portion;
use crate::run::tuning::Strategy;
use crate::sink::relay::Place;

/// The keys that are sampled for each range of a sort, and the most blocks that they are taken from.
pub(super) const SAMPLES_PER_RANGE: usize = 64;
pub(super) const SAMPLED_BLOCKS: usize = 256;

/// The share of a partition's progress that splitting it stands for.
const SPLIT_SHARE: f64 = 0.3;

fn weight(partition: &Partition) -> usize {
    partition.extent.weight()
}

/// Whether it is sure to be no more than one task.
pub(super) fn is_small(extent: Extent, task_bytes: usize, context: &Context) -> bool {
    extent.weight() <= task_bytes / 2 && extent.rows <= context.tuning().task_rows
}

/// The rows with some keys, in each input of the stage.
struct Piece {
    parts: Vec<Partition>,
    /// Whether they all have one sort key.
    is_tied: bool,
}

impl Piece {
    fn joined(pieces: &[Self]) -> Self {
        let part = |input: usize| Partition::joined(pieces.iter().map(|piece| &piece.parts[input]));
        Self { parts: (0..pieces[0].parts.len()).map(part).collect(), is_tied: pieces.len() == 1 && pieces[0].is_tied }
    }

    /// From the partitions of each input.
    fn all(inputs: Vec<Vec<Partition>>) -> Vec<Self> {
        let mut pieces = Vec::from_iter(inputs[0].iter().map(|_| Self { parts: Vec::new(), is_tied: false }));
        for partitions in inputs {
            pieces.iter_mut().zip(partitions).for_each(|(piece, partition)| piece.parts.push(partition));
        }
        pieces
    }

    fn rows(&self) -> usize {
        self.parts.iter().map(|part| part.extent.rows).sum()
    }
}

pub(super) struct Tasks<'a> {
    run: &'a Run<'a>,
    stage: &'a Stage<'a>,
    feed: Option<&'a Feed<'a>>,
    /// By divided input.
    shapes: Vec<Vec<Shape>>,
    wholes: &'a [Share<'a>],
    sequence: Sequence,
    begun: Cell<i64>,
    /// The greatest weight that a task may have, as far as failures have shown.
    most: Cell<usize>,
}

impl<'a> Tasks<'a> {
    /// `share` is the stage's of the progress.
    pub fn run(
        run: &'a Run<'a>,
        number: usize,
        feed: Option<&'a Feed<'a>>,
        (divided, wholes): (Vec<Exchange>, &'a [Share<'a>]),
        share: f64,
    ) -> Result<()> {
        let (is_empty, is_ranged) = (divided.iter().all(Exchange::is_empty), divided.iter().any(|it| it.is_ranged));
        let (shapes, inputs): (_, Vec<_>) = divided.into_iter().map(|input| (input.shapes, input.partitions)).unzip();
        let (sequence, begun, most) = (Sequence::default(), Cell::new(0), Cell::new(usize::MAX));
        let tasks = Self { run, stage: &run.stages[number], feed, shapes, wholes, sequence, begun, most };
        if !is_empty {
            let mut pieces = Piece::all(inputs);
            pieces.iter_mut().skip(1).step_by(2).for_each(|piece| piece.is_tied = is_ranged);
            return tasks.run_all(pieces, share);
        }
        // A grouping of no rows may give one, and must not in every process.
        if !inputs.is_empty() && run.spread.is_some_and(|spread| !spread.is_first_for(number)) {
            return Ok(());
        }
        let none = Piece { parts: vec![Partition::default(); inputs.len()], is_tied: false };
        tasks.perform(&none, share)?.map_or(Ok(()), Err)
    }

    /// The input whose rows the operator holds.
    fn held(&self, piece: &Piece) -> usize {
        let rows = |side: usize| piece.parts[side].extent.rows;
        match self.stage.division {
            Division::Join(Sides { is_symmetric: true, .. }) => usize::from(rows(1) <= rows(0)),
            _ => piece.parts.len() - 1,
        }
    }

    /// The greatest weight that is tried. A grouping may hold far less than its rows.
    fn most(&self) -> usize {
        let bytes = self.run.sizes.task_bytes();
        self.most.get().min(match self.stage.division {
            _ if self.stage.retry != Retry::Freely => bytes / 3,
            Division::Groups if !self.run.hides_groups(self.stage) => usize::MAX,
            _ => bytes,
        })
    }

    /// The weight that tasks are planned for.
    fn aim(&self) -> usize {
        self.most().min(self.run.sizes.task_bytes() / 3 * 2).max(1)
    }

    fn run_all(&self, mut pieces: Vec<Piece>, share: f64) -> Result<()> {
        pieces.retain(|piece| piece.rows() > 0);
        let mut weights = Vec::from_iter(pieces.iter().map(|piece| weight(&piece.parts[self.held(piece)])));
        weights.sort_unstable();
        // Hashing spreads keys evenly, so what a partition has beyond the others is more rows of few keys.
        let is_skewed = matches!(self.stage.division, Division::Groups) && weights.len() > 1;
        let cap = if is_skewed { 2 * weights[(weights.len() - 1) / 2] } else { usize::MAX };
        let share_per_row = share / pieces.iter().map(Piece::rows).sum::<usize>() as f64;
        while !pieces.is_empty() && !self.sequence.is_satisfied.load(Relaxed) {
            let (mut bytes, mut rows) = (0, 0);
            let fits = |piece: &&Piece| {
                let held = &piece.parts[self.held(piece)];
                (bytes, rows) = (bytes + weight(held), rows + held.extent.rows);
                bytes <= self.aim() && rows <= self.run.context.tuning().task_rows
            };
            let count = pieces.iter().take_while(fits).count().max(1);
            let together = Vec::from_iter(pieces.drain(..count));
            let share = share_per_row * together.iter().map(Piece::rows).sum::<usize>() as f64;
            self.run_together(together, cap, share)?;
        }
        Ok(())
    }

    fn run_together(&self, mut pieces: Vec<Piece>, cap: usize, share: f64) -> Result<()> {
        if pieces.len() == 1 {
            return self.run_one(pieces.remove(0), cap, share);
        }
        if self.perform(&Piece::joined(&pieces), share)?.is_none() {
            return Ok(());
        }
        let later = pieces.split_off(pieces.len() / 2);
        self.run_all(pieces, share / 2.0).and_then(|()| self.run_all(later, share / 2.0))
    }

    fn run_one(&self, piece: Piece, cap: usize, share: f64) -> Result<()> {
        let held = &piece.parts[self.held(&piece)];
        let is_large =
            weight(held).min(cap) > self.most() || held.extent.rows > self.run.context.tuning().partition_rows;
        let way = self.way(&piece);
        if !is_large || way.is_none() {
            let Some(error) = self.perform(&piece, share)? else { return Ok(()) };
            if way.is_none() {
                return Err(self.unsplit(&error, &piece));
            }
        }
        let context = &self.run.context.of(self.stage.pipelines.start);
        let (splitting, rest) = (share * SPLIT_SHARE, share * (1.0 - SPLIT_SHARE));
        context.note(if matches!(way, Some(Way::Slices)) { Strategy::Sliced } else { Strategy::Repartitioned });
        match way {
            Some(Way::Hashes(shift)) => self.run_all(self.by_hashes(piece, shift, splitting)?, rest),
            Some(Way::Ranges(route)) => self.run_all(self.by_ranges(piece, route, splitting)?, rest),
            _ => self.by_slices(piece, share),
        }
    }

    fn way(&self, piece: &Piece) -> Option<Way<'a>> {
        let held = &piece.parts[self.held(piece)];
        let differing = held.extent.hash_bits[0] & held.extent.hash_bits[1];
        match self.stage.division {
            _ if differing != 0 => Some(Way::Hashes(differing.leading_zeros())),
            Division::Ranges(route) if !piece.is_tied && held.extent.rows > 1 => Some(Way::Ranges(route)),
            Division::Ranges(_) | Division::Slices | Division::Join(Sides { may_slice: true, .. }) => {
                (held.blocks.len() > 1).then_some(Way::Slices)
            }
            _ => None,
        }
    }

    fn unsplit(&self, error: &Error, piece: &Piece) -> Error {
        let input = self.held(piece);
        let (rows, schema) = (piece.parts[input].extent.rows, self.run.stages[self.stage.divided[input]].schema);
        let reason = match schema.is_some_and(|schema| schema.is_hashed) {
            _ if rows == 1 => "one row cannot be split".to_owned(),
            true => format!("its {rows} rows have one key, and so cannot be split"),
            false => format!("it has no key by which its {rows} rows could be split"),
        };
        Error::new(ErrorKind::MemoryLimit, format!("{error}: {reason}"))
    }

    /// The number of parts to split it into.
    fn parts(&self, held: &Partition) -> usize {
        let by_rows = held.extent.rows.div_ceil(self.run.context.tuning().task_rows);
        (2 * weight(held).div_ceil(self.aim())).max(by_rows).clamp(2, self.run.sizes.fan_out)
    }

    /// `shift` is the number of top bits in which the hashes agree.
    fn by_hashes(&self, piece: Piece, shift: u32, share: f64) -> Result<Vec<Piece>> {
        let (sizes, context) = (self.run.sizes, &self.run.context.of(self.stage.pipelines.start));
        let bits = self.parts(&piece.parts[self.held(&piece)]).next_power_of_two().ilog2();
        let (all_rows, done, mut inputs) = (piece.rows(), AtomicUsize::new(0), Vec::new());
        self.run.narrow(share, 1);
        for ((part, shapes), &input) in piece.parts.into_iter().zip(&self.shapes).zip(self.stage.divided) {
            let is_ordered = self.run.stages[input].schema.is_some_and(|schema| schema.is_ordered);
            let (buffers, morsels) = (Buffers::new(sizes, shapes, 1 << bits, is_ordered), part.morsels(sizes, context));
            let deal = |turn: usize| {
                let mut rows = Rows::new(shapes);
                part.read(morsels[turn].clone(), &mut rows, context)?;
                let hashes = rows.columns[shapes.len() - 1].words.iter();
                let partitions =
                    Vec::from_iter(hashes.map(|&hash| ((hash as u16) << shift >> (u16::BITS - bits)) as u8));
                let share = (done.fetch_add(rows.len, Relaxed) + rows.len) as f64 / all_rows as f64;
                context.progress().into_iter().for_each(|progress| progress.reach(share));
                let dealt = Some(Dealt::new(&rows, &partitions, true));
                buffers.pass(Place { turn, is_last: true }, dealt, Bounds::ALL, context)
            };
            context.stop().attempt(&mut || context.fan_out(part.extent.rows, morsels.len(), &deal));
            context.stop().conclude()?;
            inputs.push(buffers.finish(context)?);
        }
        self.run.advance(share);
        Ok(Piece::all(inputs))
    }

    fn by_ranges(&self, piece: Piece, route: Body<'_>, share: f64) -> Result<Vec<Piece>> {
        let (run, all, shapes) = (self.run, &piece.parts[0], &self.shapes[0][..]);
        let ranges = self.parts(all);
        let sample = Partition::of(all.blocks.iter().step_by(all.blocks.len().div_ceil(SAMPLED_BLOCKS)).cloned());
        let affordable = run.sizes.side_bytes() / (all.extent.bytes / all.extent.rows);
        let stride = sample.extent.rows.div_ceil((ranges * SAMPLES_PER_RANGE).min(affordable).max(ranges));
        let parts = run.split(self.stage, route, [&sample, all], shapes, (stride, ranges), share)?;
        // Only an `Ord` that contradicts itself leaves all rows in one range, and it would do so for ever.
        let is_tied = |number: usize, part: &Partition| number % 2 == 1 || part.extent.rows == all.extent.rows;
        let piece = |(number, part): (usize, Partition)| Piece { is_tied: is_tied(number, &part), parts: vec![part] };
        Ok(parts.into_iter().enumerate().map(piece).collect())
    }

    fn by_slices(&self, mut piece: Piece, share: f64) -> Result<()> {
        let held = self.held(&piece);
        let mut blocks = std::mem::take(&mut piece.parts[held]).blocks;
        let later = blocks.split_off(blocks.len() / 2);
        for half in [blocks, later] {
            let mut parts = piece.parts.clone();
            parts[held] = Partition::of(half);
            if !self.sequence.is_satisfied.load(Relaxed) {
                self.run_one(Piece { parts, is_tied: piece.is_tied }, usize::MAX, share / 2.0)?;
            }
        }
        Ok(())
    }

    /// Gives the error if the task has not fitted, and can be begun again.
    fn perform(&self, piece: &Piece, share: f64) -> Result<Option<Error>> {
        let (&Self { run, stage, feed, .. }, allowance) = (self, &self.run.sizes.allowance);
        let own = stage.divided.iter().zip(&self.shapes).zip(&piece.parts).map(|((&exchange, shapes), partition)| {
            let is_hashed = run.stages[exchange].schema.is_some_and(|schema| schema.is_hashed);
            Share { exchange, shapes: &shapes[..shapes.len() - usize::from(is_hashed)], partition }
        });
        let shares = &Vec::from_iter(own.chain(self.wholes.iter().copied()));
        let Portion { rank, ranks } = run.process();
        let number = self.begun.replace(self.begun.get() + 1) * ranks as i64 + rank as i64;
        let mut task = Task { shares, feed, number, is_empty: piece.rows() == 0, ..run.task(&self.sequence) };
        if feed.is_some() {
            task.ceiling = run.sizes.ceiling(9);
        }
        // An exchange needs room for its open blocks.
        allowance.set(run.sizes.ceiling(if feed.is_some() { 7 } else { 8 }));
        let Err(error) = run.perform(stage.body, &task, stage.pipelines.clone(), share) else { return Ok(None) };
        if error.kind() != ErrorKind::MemoryLimit || task.is_committed.into_inner() || piece.parts.is_empty() {
            return Err(error);
        }
        let (result, room) =
            (allowance.gauge.held() - allowance.lent(), allowance.ceiling().saturating_sub(allowance.lent()));
        if feed.is_none() && result > room / 8 * 7 {
            let advice = run.context.outline(stage.pipelines.end - 1).advice();
            let message = format!("{error}, beside {} of the result{advice}", Bytes(result));
            return Err(Error::new(ErrorKind::MemoryLimit, message));
        }
        if stage.retry == Retry::Never {
            let reason =
                "an `each` or an `unsafe` block in it must not be evaluated again, so it cannot be begun anew in parts";
            let error = if self.way(piece).is_some() {
                Error::new(error.kind(), format!("{error}: {reason}"))
            } else {
                self.unsplit(&error, piece)
            };
            return Err(error);
        }
        run.context.of(stage.pipelines.start).note(Strategy::Retried);
        self.most.update(|most| most.min(weight(&piece.parts[self.held(piece)]) / 4 * 3));
        Ok(Some(error))
    }
}

/// How a piece can be split.
#[derive(Clone, Copy)]
enum Way<'a> {
    Hashes(u32),
    Ranges(Body<'a>),
    Slices,
}
