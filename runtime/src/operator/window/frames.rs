//! An aggregate over a window: each row makes a state of its own, and each frame merges some.
//!
//! A morsel is whole partitions, so its frames are merged at its end, while its rows are in the cache. A large
//! partition is [split](super::split).

use std::sync::Mutex;

use super::frame::{Cover, Frame, Reach};
use super::peers::Partitions;
use super::results::{Evaluated, FrameField, Results};
use super::split::{Part, Parts, merged};
use crate::aggregate::slide::Slid;
use crate::aggregate::{Place, State, UpdateKernel, slide};
use crate::base::error::Result;
use crate::base::freeable::Freeable;
use crate::base::locks::{lock, take};
use crate::chunk::{Chunk, Scratch, Slot};
use crate::memory::{Charge, Tally};
use crate::pipeline::{Breaker, Flow, Local, Morsel};
use crate::run::context::Context;
use crate::run::tuning::Strategy;
use crate::vector::charged::ChargedVec;
use crate::vector::morsel_list::MorselList;
use crate::vector::slab::{Slab, Ticket};

pub struct Frames<'a, S> {
    partitions: &'a Partitions<'a>,
    frame: Frame<'a>,
    update: UpdateKernel<'a, (S, ())>,
    /// For `distinct`: the slot of the argument's class.
    distinct: Option<Slot>,
    /// Of the large partitions.
    parts: MorselList<Part<S>>,
    evaluated: Mutex<Vec<Evaluated<S>>>,
    results: Freeable<Results<S>>,
}

impl<'a, S: State> Frames<'a, S> {
    pub fn new(partitions: &'a Partitions<'a>, frame: Frame<'a>, update: UpdateKernel<'a, (S, ())>) -> Self {
        let (parts, evaluated, results) = Default::default();
        Self { partitions, frame, update, distinct: None, parts, evaluated, results }
    }

    #[must_use]
    pub fn distinct_by(self, class: Slot) -> Self {
        Self { distinct: Some(class), ..self }
    }

    /// `expression` names the aggregate if it overflows.
    pub fn field(&self, expression: &'static str) -> FrameField<'_, S> {
        FrameField { partitions: self.partitions, results: &self.results, expression }
    }

    fn splits(&self) -> bool {
        S::STAYS_SMALL && self.distinct.is_none()
    }

    /// Merges the frames of the morsel that starts at this position.
    fn slide(
        &self,
        (start, Cover { frames, changes }): (usize, Cover),
        (rows, classes): (&[S], &[u32]),
        out: &mut Evaluated<S>,
        context: &Context,
    ) -> Result<()> {
        let ticket = out.states.append(frames.len(), context, |states| {
            let mut out = Slid::new(states, context);
            if self.distinct.is_some() {
                slide::distinctly(rows, classes, &frames, &mut out, context)?;
            } else {
                S::slide(rows, &frames, &mut out, context)?;
            }
            out.finish(context)
        })?;
        out.morsels.push((start, ticket, changes));
        Ok(())
    }

    fn slide_part(&self, part: &Part<S>, parts: &Parts<S>, context: &Context) -> Result<()> {
        let (positions, mut heap) = (part.start..part.start + part.states.len(), Charge::NONE);
        let mut cover = self.frame.cover((positions, 0), &self.partitions.layout(), |row| parts.reach(row), context)?;
        let rows = parts.rows_for(&mut cover.frames, &mut heap, context)?;
        let mut out = lock(&self.evaluated).pop().unwrap_or_default();
        self.slide((part.start, cover), (&rows, &[]), &mut out, context)?;
        lock(&self.evaluated).push(out);
        Ok(())
    }
}

impl<S: State> Breaker for Frames<'_, S> {
    fn free(&self) {
        self.results.free();
    }

    fn morsel_start(&self, position: usize) -> usize {
        let layout = &self.partitions.layout();
        if self.splits() { layout.cut(position) } else { layout.partitions.around(position).start }
    }

    fn local(&self, _: &Context) -> Box<dyn Local + '_> {
        let (rows, place, groups, states, evaluated, kept, parts) = Default::default();
        Box::new(LocalFrames { frames: self, rows, place, groups, states, evaluated, kept, parts })
    }

    fn finalize(&self, context: &Context) -> Result<()> {
        let positions = self.partitions.layout().partitions.positions();
        let parts = Parts::new(self.parts.take(), positions);
        context.fan_out(positions, parts.all.len(), &|part| self.slide_part(&parts.all[part], &parts, context))?;
        self.results.set(Results::new(take(&self.evaluated), positions));
        Ok(())
    }
}

/// Those of the morsel in hand.
#[derive(Default)]
struct MorselRows<S> {
    states: ChargedVec<S>,
    reaches: ChargedVec<Reach>,
    classes: ChargedVec<u32>,
    /// What the states own.
    heap: Charge,
}

struct LocalFrames<'f, 'a, S> {
    frames: &'f Frames<'a, S>,
    rows: MorselRows<S>,
    place: Place,
    /// Counts from zero: each row is a group of its own.
    groups: Vec<u32>,
    states: Vec<(S, ())>,
    evaluated: Evaluated<S>,
    /// The states of its parts, which lack them for now.
    kept: Slab<S>,
    parts: Vec<(Part<S>, Ticket)>,
}

impl<S: State> LocalFrames<'_, '_, S> {
    fn keep_part(&mut self, start: usize, context: &Context) -> Result<()> {
        context.note(Strategy::SplitPartition);
        let MorselRows { states, reaches, heap, .. } = &mut self.rows;
        let is_narrow = self.frames.frame.is_within(context.tuning().morsel_rows);
        let total = (!is_narrow).then(|| merged(S::default(), states, context)).transpose()?;
        let ticket = self.kept.append(states.len(), context, |kept| {
            kept.reserve(states.len(), context).map(|mut kept| kept.extend(states.drain()))
        })?;
        let (states, reaches, _heap) = (ChargedVec::new().into(), std::mem::take(reaches), std::mem::take(heap));
        self.parts.push((Part { start, states, reaches, total, _heap }, ticket));
        Ok(())
    }
}

impl<S: State> Local for LocalFrames<'_, '_, S> {
    fn sink(&mut self, chunk: &Chunk, scratch: &mut Scratch, context: &Context) -> Result<Flow> {
        let mut mark = Tally::States.mark();
        self.groups.extend(self.groups.len() as u32..chunk.len() as u32);
        self.states.resize_with(chunk.len(), Default::default);
        (self.frames.update)(chunk, scratch, &self.groups, self.place.advance(chunk), &mut self.states)?;
        self.rows.heap.follow(&mut mark, context.meter())?;
        self.rows.states.reserve(chunk.len(), context)?.extend(self.states.drain(..).map(|(state, ())| state));
        if let Frame::Range(reach) = self.frames.frame {
            reach(chunk, scratch, &mut *self.rows.reaches.reserve(chunk.len(), context)?)?;
        }
        self.rows.classes.copy_in(self.frames.distinct.map_or(&[][..], |class| chunk.ids(class)), context)?;
        Ok(Flow::Continue)
    }

    fn end_morsel(&mut self, &Morsel { start, .. }: &Morsel, context: &Context) -> Result<Flow> {
        let (frames, layout) = (self.frames, &self.frames.partitions.layout());
        if self.rows.states.is_empty() {
            return Ok(Flow::Continue);
        }
        if frames.splits() && layout.large_partition(start).is_some() {
            return self.keep_part(start, context).map(|()| Flow::Continue);
        }
        let MorselRows { states, reaches, classes, heap } = &mut self.rows;
        let cover =
            frames.frame.cover((start..start + states.len(), start), layout, |row| reaches[row - start], context)?;
        frames.slide((start, cover), (states, classes), &mut self.evaluated, context)?;
        states.clear();
        reaches.clear();
        classes.clear();
        *heap = Charge::NONE;
        Ok(Flow::Continue)
    }

    fn combine(self: Box<Self>, _: &Context) -> Result<()> {
        let kept = self.kept.seal();
        for (part, ticket) in self.parts {
            self.frames.parts.push(part.start, Part { states: kept.run(&ticket), ..part });
        }
        lock(&self.frames.evaluated).push(self.evaluated);
        Ok(())
    }
}
