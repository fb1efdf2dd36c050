//! An aggregate over a window: each row makes a state of its own, and each frame merges some.

use std::ops::Range;
use std::sync::{Mutex, OnceLock};

use super::frame::{Frame, Reach};
use super::peers::Partitions;
use super::slide::{self, Slid};
use crate::aggregate::{Finish, Place, State};
use crate::chunk::{Buffer, Chunk, Scratch, Slot};
use crate::context::Context;
use crate::driver::pipeline::{Breaker, Local, Morsel};
use crate::error::{Error, Result};
use crate::kernel::UpdateKernel;
use crate::locks::{lock, take};
use crate::memory::{Charge, Held, Tally};
use crate::output::in_morsel_order;
use crate::sink::Flow;

pub struct Frames<'a, S> {
    partitions: &'a Partitions,
    frame: Frame<'a>,
    update: UpdateKernel<'a, (S, ())>,
    /// For `distinct`: the slot of the argument's class.
    distinct: Option<Slot>,
    pieces: Mutex<Vec<(usize, Piece<S>)>>,
    /// The state of each different frame, and by position the index of the row's.
    results: OnceLock<(Held<S>, Held<u32>)>,
}

#[derive(Default)]
struct Piece<S> {
    states: Held<S>,
    reaches: Held<Reach>,
    classes: Held<u32>,
    /// What the states own.
    heap: Charge,
}

impl<'a, S: State> Frames<'a, S> {
    pub fn new(partitions: &'a Partitions, frame: Frame<'a>, update: UpdateKernel<'a, (S, ())>) -> Self {
        Self { partitions, frame, update, distinct: None, pieces: Mutex::new(Vec::new()), results: OnceLock::new() }
    }

    #[must_use]
    pub fn distinct_by(self, class: Slot) -> Self {
        Self { distinct: Some(class), ..self }
    }

    /// `expression` names the aggregate if it overflows.
    pub fn field(&self, expression: &'static str) -> FrameField<'_, S> {
        FrameField { partitions: self.partitions, results: &self.results, expression }
    }

    fn evaluate(&self, positions: Range<usize>, rows: &Piece<S>, context: &Context) -> Result<(Held<S>, Held<u32>)> {
        let (frames, indexes) =
            self.frame.cover(positions.clone(), self.partitions.layout(), &rows.reaches, context)?;
        let (states, mut out) = (&rows.states[positions.clone()], Slid::new(frames.len(), context)?);
        if self.distinct.is_some() {
            slide::distinctly(states, &rows.classes[positions], &frames, &mut out, context)?;
        } else {
            S::slide(states, &frames, &mut out, context)?;
        }
        Ok((out.finish(), indexes))
    }
}

impl<S> Piece<S> {
    fn concat(pieces: Vec<Self>, context: &Context) -> Result<Self> {
        let (mut states, mut reaches, mut classes, mut heap) = (Vec::new(), Vec::new(), Vec::new(), Charge::NONE);
        for piece in pieces {
            states.push(piece.states);
            reaches.push(piece.reaches);
            classes.push(piece.classes);
            heap.absorb(piece.heap);
        }
        let states = Held::concat(states, context)?;
        Ok(Self { states, reaches: Held::concat(reaches, context)?, classes: Held::concat(classes, context)?, heap })
    }
}

/// Whole partitions, about a morsel of them at a time.
fn tasks(partitions: &Partitions, context: &Context) -> Vec<Range<usize>> {
    let (layout, mut tasks, mut start) = (partitions.layout(), Vec::new(), 0);
    while start < layout.positions.len() {
        let end = layout.partitions.around((start + context.tuning().morsel_rows).min(layout.positions.len()) - 1).end;
        tasks.push(std::mem::replace(&mut start, end)..end);
    }
    tasks
}

impl<S: State> Breaker for Frames<'_, S> {
    fn local(&self, _: &Context) -> Box<dyn Local + '_> {
        Box::new(LocalFrames {
            frames: self,
            piece: Piece::default(),
            place: Place::default(),
            rows: Vec::new(),
            states: Vec::new(),
        })
    }

    fn finalize(&self, context: &Context) -> Result<()> {
        let rows = Piece::concat(in_morsel_order(take(&self.pieces)), context)?;
        let parts = context
            .map(rows.states.len(), tasks(self.partitions, context), &|task| self.evaluate(task, &rows, context))?;
        drop(rows);
        let (states, mut indexes): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        let mut before = 0;
        for (states, indexes) in states.iter().zip(&mut indexes) {
            context.in_strides(indexes.len(), |part| indexes[part].iter_mut().for_each(|index| *index += before))?;
            before += states.len() as u32;
        }
        let _ = self.results.set((Held::concat(states, context)?, Held::concat(indexes, context)?));
        Ok(())
    }
}

struct LocalFrames<'f, 'a, S> {
    frames: &'f Frames<'a, S>,
    piece: Piece<S>,
    place: Place,
    /// Counts from zero: each row is a group of its own.
    rows: Vec<u32>,
    states: Vec<(S, ())>,
}

impl<S: State> Local for LocalFrames<'_, '_, S> {
    fn sink(&mut self, chunk: &Chunk, scratch: &mut Scratch, context: &Context) -> Result<Flow> {
        let mut mark = Tally::States.mark();
        self.rows.extend(self.rows.len() as u32..chunk.len() as u32);
        self.states.resize_with(chunk.len(), Default::default);
        (self.frames.update)(chunk, scratch, &self.rows, self.place.advance(chunk), &mut self.states)?;
        self.piece.heap.follow(&mut mark, context.meter())?;
        self.piece.states.reserve(chunk.len(), context)?.extend(self.states.drain(..).map(|(state, ())| state));
        if let Frame::Range(reach) = self.frames.frame {
            reach(chunk, scratch, self.piece.reaches.reserve(chunk.len(), context)?)?;
        }
        self.piece.classes.copy_in(self.frames.distinct.map_or(&[][..], |class| chunk.ids(class)), context)?;
        Ok(Flow::Continue)
    }

    fn end_morsel(&mut self, morsel: &Morsel<'_>, _: &Context) -> Result<Flow> {
        lock(&self.frames.pieces).push((morsel.number, std::mem::take(&mut self.piece)));
        Ok(Flow::Continue)
    }

    fn combine(self: Box<Self>, _: &Context) -> Result<()> {
        Ok(())
    }
}

pub struct FrameField<'a, S> {
    partitions: &'a Partitions,
    results: &'a OnceLock<(Held<S>, Held<u32>)>,
    expression: &'static str,
}

impl<S> FrameField<'_, S> {
    pub fn read<'c>(&'c self, chunk: &'c Chunk, _: &mut Buffer) -> FrameReader<'c, S> {
        let (states, indexes) = self.results.get().expect("a window is read after finalize");
        let (positions, numbers) = (&self.partitions.layout().positions, chunk.ids(self.partitions.number));
        FrameReader { states, indexes, positions, numbers, expression: self.expression }
    }
}

pub struct FrameReader<'a, S> {
    states: &'a [S],
    indexes: &'a [u32],
    positions: &'a [u32],
    numbers: &'a [u32],
    expression: &'static str,
}

impl<'a, S: Finish> FrameReader<'a, S> {
    #[inline]
    pub fn get(&self, position: usize) -> Result<S::Cell<'a>> {
        let index = self.indexes[self.positions[self.numbers[position] as usize] as usize];
        self.states[index as usize].finish().ok_or_else(|| Error::overflow(self.expression))
    }
}
