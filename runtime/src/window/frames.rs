//! An aggregate over a window: each row makes a state of its own, and each frame merges some.

use std::ops::Range;
use std::sync::{Mutex, OnceLock};

use super::frame::{Frame, Reach};
use super::peers::Partitions;
use super::slide;
use crate::aggregate::{Finish, Place, State};
use crate::chunk::{Buffer, Chunk, Scratch, Slot};
use crate::context::Context;
use crate::driver::pipeline::{Breaker, Local, Morsel};
use crate::error::{Error, Result};
use crate::kernel::UpdateKernel;
use crate::locks::{lock, take};
use crate::sink::Flow;

pub struct Frames<'a, S> {
    partitions: &'a Partitions,
    frame: Frame<'a>,
    update: UpdateKernel<'a, (S, ())>,
    /// For `distinct`: the slot of the argument's class.
    distinct: Option<Slot>,
    pieces: Mutex<Vec<Piece<S>>>,
    /// The state of each different frame, and by position the index of the row's.
    results: OnceLock<(Vec<S>, Vec<u32>)>,
}

#[derive(Default)]
struct Piece<S> {
    morsel: usize,
    states: Vec<S>,
    reaches: Vec<Reach>,
    classes: Vec<u32>,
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

    fn evaluate(&self, positions: Range<usize>, rows: &Piece<S>) -> (Vec<S>, Vec<u32>) {
        let (mut frames, first) = (Vec::new(), positions.start);
        let index = |frame: Range<usize>| {
            let frame = frame.start - first..frame.end - first;
            if frames.last() != Some(&frame) {
                frames.push(frame);
            }
            frames.len() as u32 - 1
        };
        let indexes = self
            .frame
            .cover(positions.clone(), self.partitions.layout(), &rows.reaches)
            .into_iter()
            .map(index)
            .collect();
        let states = &rows.states[positions.clone()];
        (
            if self.distinct.is_some() {
                slide::distinctly(states, &rows.classes[positions], &frames)
            } else {
                S::slide(states, &frames)
            },
            indexes,
        )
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
        let (mut pieces, mut rows) = (take(&self.pieces), Piece::default());
        pieces.sort_unstable_by_key(|piece| piece.morsel);
        for piece in pieces {
            rows.states.extend(piece.states);
            rows.reaches.extend(piece.reaches);
            rows.classes.extend(piece.classes);
        }
        let parts =
            context.map(rows.states.len(), tasks(self.partitions, context), &|task| Ok(self.evaluate(task, &rows)))?;
        drop(rows);
        let (mut states, mut indexes) = (Vec::new(), Vec::new());
        for (part, part_indexes) in parts {
            indexes.extend(part_indexes.iter().map(|index| states.len() as u32 + index));
            states.extend(part);
        }
        let _ = self.results.set((states, indexes));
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
    fn sink(&mut self, chunk: &Chunk, scratch: &mut Scratch, _: &Context) -> Result<Flow> {
        self.rows.extend(self.rows.len() as u32..chunk.len() as u32);
        self.states.resize_with(chunk.len(), Default::default);
        (self.frames.update)(chunk, scratch, &self.rows, self.place.advance(chunk), &mut self.states)?;
        self.piece.states.extend(self.states.drain(..).map(|(state, ())| state));
        if let Frame::Range(reach) = self.frames.frame {
            reach(chunk, scratch, &mut self.piece.reaches)?;
        }
        self.piece.classes.extend(self.frames.distinct.map_or(&[][..], |class| chunk.ids(class)));
        Ok(Flow::Continue)
    }

    fn end_morsel(&mut self, morsel: &Morsel<'_>, _: &Context) -> Result<Flow> {
        lock(&self.frames.pieces).push(Piece { morsel: morsel.number, ..std::mem::take(&mut self.piece) });
        Ok(Flow::Continue)
    }

    fn combine(self: Box<Self>, _: &Context) -> Result<()> {
        Ok(())
    }
}

pub struct FrameField<'a, S> {
    partitions: &'a Partitions,
    results: &'a OnceLock<(Vec<S>, Vec<u32>)>,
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
