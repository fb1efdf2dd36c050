//! A [`RowSource`] as a relation, see [`crate::source`]. Its pipelines run inside the one that scans it.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::row_source::RowSource;
use super::run::QueryRun;
use crate::base::error::Result;
use crate::chunk::{Chunk, Kernel, Scratch, Slot};
use crate::memory::Tally;
use crate::pipeline::pushed::{Inlet, Intake, Pusher};
use crate::pipeline::{Flow, Local, Morsel, Scan, Streamed, Transient};
use crate::run::context::Context;
use crate::run::link::Portion;
use crate::run::outline::Outlines;
use crate::sink::output::Destination;
use crate::source::custom::Source;
use crate::source::held::{HeldField, HeldRows, Itself, LentField};
use crate::source::{Scannable, Unpruned};
use crate::typing::probe::{Arm0, Arm1, Arm2, Arm3, Arm4};

/// Each row is an `H`, which is or points to a `T`.
pub struct InnerQuery<'a, H, T> {
    execute: Execute<'a, H>,
    estimated_rows: Option<usize>,
    held: HeldRows<H>,
    /// If memory is counted: the rows so far, and the bytes of the strings that were made for them.
    made: [AtomicUsize; 2],
    row: PhantomData<fn(&T)>,
}

type Execute<'a, H> = Box<dyn Fn(QueryRun<'_, H>) -> Result<()> + Sync + 'a>;

fn relation<S: RowSource + ?Sized>(source: &S, slot: Slot) -> InnerQuery<'_, S::Held<'_>, S::Row> {
    InnerQuery {
        execute: Box::new(|run| source.execute(run)),
        estimated_rows: source.estimated_rows(),
        held: HeldRows::new(slot),
        made: Default::default(),
        row: PhantomData,
    }
}

// The arms of `nest` are those of `relation`, so that the two agree on which sources are queries.
impl<S: Source> Arm0<&S> {
    #[inline(always)]
    pub fn nest(&self, _: &mut Outlines, _pipeline: usize, _: Slot) {}
}

impl<S: Scannable> Arm1<&S> {
    #[inline(always)]
    pub fn nest(&self, _: &mut Outlines, _pipeline: usize, _: Slot) {}
}

impl<'a, S: RowSource> Arm2<&'a S> {
    pub fn relation(&self, slot: Slot) -> InnerQuery<'a, S::Held<'a>, S::Row> {
        relation(*self.get(), slot)
    }

    pub fn nest(&self, outlines: &mut Outlines, pipeline: usize, slot: Slot) {
        outlines.nest(pipeline, slot, S::outlines(self.get()));
    }
}

impl<'a, S: RowSource + ?Sized> Arm3<&&'a S> {
    pub fn relation(&self, slot: Slot) -> InnerQuery<'a, S::Held<'a>, S::Row> {
        relation(**self.get(), slot)
    }

    pub fn nest(&self, outlines: &mut Outlines, pipeline: usize, slot: Slot) {
        outlines.nest(pipeline, slot, S::outlines(self.get()));
    }
}

impl<S> Arm4<&S> {
    #[inline(always)]
    pub fn nest(&self, _: &mut Outlines, _pipeline: usize, _: Slot) {}
}

impl<H: Send + Sync, T> InnerQuery<'_, H, T> {
    pub fn pruned(&self) -> Unpruned<'_> {
        Unpruned(Scan::Streamed(self))
    }

    #[inline(always)]
    pub fn field<F: ?Sized, A: Fn(&T) -> &F + Copy>(&self, access: A) -> HeldField<'_, H, T, A> {
        self.held.field(access)
    }

    pub fn whole(&self) -> HeldField<'_, H, T, Itself> {
        self.held.field(Itself)
    }
}

/// The form of a query whose rows are references. They are read as what they refer to, which can be borrowed again.
pub struct InnerReferences<'r, 'a, H>(&'r InnerQuery<'a, H, H>);

impl<H> Clone for InnerReferences<'_, '_, H> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<H> Copy for InnerReferences<'_, '_, H> {}

impl<'r, 'a, 'i, T: ?Sized> Arm0<&'r InnerQuery<'a, &'i T, &'i T>> {
    pub fn rows(&self) -> InnerReferences<'r, 'a, &'i T> {
        InnerReferences(self.get())
    }
}

impl<'r, 'i, T: ?Sized + Sync> InnerReferences<'r, '_, &'i T> {
    pub fn pruned(&self) -> Unpruned<'r> {
        self.0.pruned()
    }

    #[inline(always)]
    pub fn field<F: ?Sized, A: Fn(&T) -> &F + Copy>(&self, access: A) -> LentField<'r, &'i T, 0, A, ()> {
        self.0.held.lent(access, ())
    }

    pub fn whole(&self) -> LentField<'r, &'i T, 0, Itself, ()> {
        self.0.held.lent(Itself, ())
    }
}

impl<H: Send + Sync, T> Transient for InnerQuery<'_, H, T> {
    fn slot(&self) -> Slot {
        self.held.rows.slot
    }

    /// The type of a row is not known here, so each is taken to own as much as they do on average.
    fn keep(&self, worker: usize, ids: &mut [u32], context: &Context) -> Result<()> {
        let [rows, bytes] = self.made.each_ref().map(|count| count.load(Relaxed));
        self.held.rows.keep(worker, ids, |_| bytes / rows.max(1), context)
    }

    fn release(&self, ids: &[u32]) {
        self.held.rows.release(ids);
    }
}

impl<H: Send + Sync, T> Streamed for InnerQuery<'_, H, T> {
    fn free(&self) {
        self.held.rows.free();
    }

    fn max_rows(&self) -> Option<usize> {
        None
    }

    fn estimated_rows(&self) -> Option<usize> {
        self.estimated_rows
    }

    fn open(&self, _: &Context) -> Result<()> {
        unreachable!("a query pushes its rows")
    }

    fn next(&self, _: usize, _: &Context) -> Result<Option<(usize, usize)>> {
        unreachable!("a query pushes its rows")
    }

    fn close(&self, _: &Context) -> Result<()> {
        self.held.rows.close();
        Ok(())
    }

    fn pusher(&self) -> Option<&dyn Pusher> {
        Some(self)
    }
}

impl<H: Send + Sync, T> Pusher for InnerQuery<'_, H, T> {
    fn push(&self, intake: &dyn Intake, context: &Context) -> Result<()> {
        let (destination, inner) = (&Outer { held: &self.held, made: &self.made, intake }, &context.inner(self.slot()));
        if context.portion().rank > 0 && !inner.is_divisible() {
            return Ok(());
        }
        inner.divide(context.portion() != Portion::ALL && inner.is_divisible());
        (self.execute)(QueryRun { context: inner, destination })
    }
}

/// The pipeline that takes the rows.
struct Outer<'a, H> {
    held: &'a HeldRows<H>,
    made: &'a [AtomicUsize; 2],
    intake: &'a dyn Intake,
}

impl<H: Send + Sync> Destination<H> for Outer<'_, H> {
    fn local<'a>(&'a self, project: Kernel<'a, Vec<H>>) -> Box<dyn Local + 'a> {
        Box::new(LocalOuter { outer: self, project, inlet: self.intake.worker(), rows: Vec::new() })
    }
}

struct LocalOuter<'a, H> {
    outer: &'a Outer<'a, H>,
    project: Kernel<'a, Vec<H>>,
    inlet: Box<dyn Inlet + 'a>,
    /// Room for the next batch.
    rows: Vec<H>,
}

impl<H: Send + Sync> Local for LocalOuter<'_, H> {
    fn sink(&mut self, chunk: &Chunk, scratch: &mut Scratch, context: &Context) -> Result<Flow> {
        let (batches, worker, mut mark) = (&self.outer.held.rows, self.inlet.number(), Tally::Rows.mark());
        self.rows.reserve(chunk.len());
        (self.project)(chunk, scratch, &mut self.rows)?;
        if context.meter().is_some() {
            self.outer.made[0].fetch_add(chunk.len(), Relaxed);
            self.outer.made[1].fetch_add(mark.advance().max(0).unsigned_abs(), Relaxed);
        }
        batches.replace(worker, std::mem::take(&mut self.rows));
        let flow = self.inlet.push(chunk.morsel, chunk.len());
        self.rows = batches.replace(worker, Vec::new());
        self.rows.clear();
        flow
    }

    fn end_morsel(&mut self, morsel: &Morsel, _: &Context) -> Result<Flow> {
        self.inlet.end_morsel(morsel.number)
    }

    fn combine(self: Box<Self>, _: &Context) -> Result<()> {
        self.inlet.combine()
    }
}
