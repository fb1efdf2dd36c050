//! An aggregate over a window: each row makes a state of its own, and each frame merges some.
//!
//! A morsel is whole partitions, so its frames are merged at its end, while its rows are in the cache.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use super::frame::{Frame, Reach};
use super::peers::Partitions;
use crate::aggregate::slide::Slid;
use crate::aggregate::{Finish, Place, State, UpdateKernel, slide};
use crate::base::error::{Error, Result};
use crate::base::locks::{lock, take};
use crate::base::simd::prefetch;
use crate::chunk::{Buffer, Chunk, Scratch, Slot};
use crate::memory::{Charge, Tally};
use crate::pipeline::{Breaker, Flow, Local, Morsel};
use crate::run::context::Context;
use crate::vector::charged::ChargedVec;

pub struct Frames<'a, S> {
    partitions: &'a Partitions<'a>,
    frame: Frame<'a>,
    update: UpdateKernel<'a, (S, ())>,
    /// For `distinct`: the slot of the argument's class.
    distinct: Option<Slot>,
    /// By morsel: the state of each different frame.
    states: Mutex<Vec<ChargedVec<S>>>,
    results: OnceLock<Vec<ChargedVec<S>>>,
    places: Places,
}

/// By row number: the morsel of the row's frame in the high half, and its index there in the low.
#[derive(Default)]
struct Places(OnceLock<Result<ChargedVec<AtomicU64>>>);

impl Places {
    fn set(&self, rows: usize, morsel: usize, numbers: &[u32], indexes: &[u32], context: &Context) -> Result<()> {
        let places = self.0.get_or_init(|| Ok(ChargedVec::filled(0, rows, context)?.map(AtomicU64::new)));
        let places = &places.as_ref().map_err(Clone::clone)?[..];
        context.in_strides(numbers.len(), |part| {
            for (&number, &index) in numbers[part.clone()].iter().zip(&indexes[part]) {
                places[number as usize].store((morsel as u64) << 32 | u64::from(index), Relaxed);
            }
        })
    }

    /// A window without rows has none, and still gets a reader behind an outer join.
    fn get(&self) -> &[AtomicU64] {
        self.0.get().and_then(|places| places.as_ref().ok()).map_or(&[], |places| places)
    }
}

/// Those of the morsel in hand.
#[derive(Default)]
struct MorselRows<S> {
    states: ChargedVec<S>,
    reaches: ChargedVec<Reach>,
    classes: ChargedVec<u32>,
    numbers: ChargedVec<u32>,
    /// What the states own.
    heap: Charge,
}

impl<S> MorselRows<S> {
    fn clear(&mut self) {
        self.states.clear();
        self.reaches.clear();
        self.classes.clear();
        self.numbers.clear();
        self.heap = Charge::NONE;
    }
}

impl<'a, S: State> Frames<'a, S> {
    pub fn new(partitions: &'a Partitions<'a>, frame: Frame<'a>, update: UpdateKernel<'a, (S, ())>) -> Self {
        Self {
            partitions,
            frame,
            update,
            distinct: None,
            states: Mutex::new(Vec::new()),
            results: OnceLock::new(),
            places: Places::default(),
        }
    }

    #[must_use]
    pub fn distinct_by(self, class: Slot) -> Self {
        Self { distinct: Some(class), ..self }
    }

    /// `expression` names the aggregate if it overflows.
    pub fn field(&self, expression: &'static str) -> FrameField<'_, S> {
        FrameField { number: self.partitions.number, results: &self.results, places: &self.places, expression }
    }

    fn evaluate(&self, morsel: &Morsel, rows: &MorselRows<S>, context: &Context) -> Result<ChargedVec<S>> {
        let (layout, positions) = (self.partitions.layout(), morsel.start..morsel.start + rows.numbers.len());
        let (frames, indexes) = self.frame.cover(positions, layout, &rows.reaches, context)?;
        self.places.set(layout.partitions.positions(), morsel.number, &rows.numbers, &indexes, context)?;
        drop(indexes);
        let mut out = Slid::new(frames.len(), context)?;
        if self.distinct.is_some() {
            slide::distinctly(&rows.states, &rows.classes, &frames, &mut out, context)?;
        } else {
            S::slide(&rows.states, &frames, &mut out, context)?;
        }
        Ok(out.finish())
    }
}

impl<S: State> Breaker for Frames<'_, S> {
    fn morsel_start(&self, position: usize) -> usize {
        self.partitions.layout().partitions.around(position).start
    }

    fn local(&self, _: &Context) -> Box<dyn Local + '_> {
        Box::new(LocalFrames {
            frames: self,
            rows: MorselRows::default(),
            place: Place::default(),
            groups: Vec::new(),
            states: Vec::new(),
        })
    }

    fn finalize(&self, _: &Context) -> Result<()> {
        let _ = self.results.set(take(&self.states));
        Ok(())
    }
}

struct LocalFrames<'f, 'a, S> {
    frames: &'f Frames<'a, S>,
    rows: MorselRows<S>,
    place: Place,
    /// Counts from zero: each row is a group of its own.
    groups: Vec<u32>,
    states: Vec<(S, ())>,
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
        self.rows.numbers.copy_in(chunk.ids(self.frames.partitions.number), context)?;
        Ok(Flow::Continue)
    }

    fn end_morsel(&mut self, morsel: &Morsel, context: &Context) -> Result<Flow> {
        let states = self.frames.evaluate(morsel, &self.rows, context)?;
        let mut all = lock(&self.frames.states);
        let morsels = all.len().max(morsel.number + 1);
        all.resize_with(morsels, ChargedVec::new);
        all[morsel.number] = states;
        drop(all);
        self.rows.clear();
        Ok(Flow::Continue)
    }
}

pub struct FrameField<'a, S> {
    number: Slot,
    results: &'a OnceLock<Vec<ChargedVec<S>>>,
    places: &'a Places,
    expression: &'static str,
}

impl<S> FrameField<'_, S> {
    pub fn read<'c>(&'c self, chunk: &'c Chunk, _: &mut Buffer) -> FrameReader<'c, S> {
        let states = self.results.get().expect("a window is read after finalize");
        FrameReader { states, places: self.places.get(), numbers: chunk.ids(self.number), expression: self.expression }
    }
}

pub struct FrameReader<'a, S> {
    states: &'a [ChargedVec<S>],
    places: &'a [AtomicU64],
    numbers: &'a [u32],
    expression: &'static str,
}

/// The rows by which a reader asks for states ahead, since those of neighbouring rows lie far apart.
const AHEAD: usize = 16;

impl<'a, S: Finish> FrameReader<'a, S> {
    #[inline(always)]
    fn state(&self, position: usize) -> &'a S {
        let place = self.places[self.numbers[position] as usize].load(Relaxed);
        &self.states[(place >> 32) as usize][place as u32 as usize]
    }

    #[inline]
    pub fn get(&self, position: usize) -> Result<S::Cell<'a>> {
        prefetch(std::ptr::from_ref(self.state((position + AHEAD).min(self.numbers.len() - 1))).cast());
        self.state(position).finish().ok_or_else(|| Error::overflow(self.expression))
    }
}
