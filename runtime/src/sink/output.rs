//! The end of the last pipeline: rows are made from their ids and handed to a [`Sink`].

use std::sync::{Mutex, OnceLock};

use crate::chunk::{Chunk, Scratch, Slot};
use crate::context::{Context, STRIDE};
use crate::driver::pipeline::{Breaker, Local, Pipeline};
use crate::driver::schedule;
use crate::error::Result;
use crate::join::Join;
use crate::kernel::Kernel;

use crate::locks::{append, into_inner, lock};
use crate::memory::{Charge, Held, Tally};
use crate::sink::{Batch, Flow, Sink};
use crate::table::export::Export;
use crate::table::gather::{Gathered, gather};
use crate::table::picks::Picks;
use crate::tuning::Strategy;

/// One run of a query. The sink's type is erased, so the query is compiled once for all sinks.
pub struct Run<'a, R> {
    pub(crate) context: &'a Context<'a>,
    pub(crate) destination: &'a dyn Destination<R>,
}

impl<'a, R> Run<'a, R> {
    #[inline]
    pub fn output<'k>(&'k self, project: Kernel<'k, Vec<R>>) -> Output<'k, R> {
        Output { project, destination: self.destination }
    }

    /// As [`Self::output`], for a struct whose fields are plain columns. They are read by these slots.
    #[inline]
    pub fn output_of<'k>(
        &'k self,
        project: Kernel<'k, Vec<R>>,
        exports: Exports<'k>,
        slots: &'k [Slot],
    ) -> Exporting<'k, R> {
        Exporting { rows: self.output(project), columns: Columns::new(exports, slots, self.destination.columns()) }
    }

    /// Evaluates a setting, such as a limit. An error that is raised inside a closure is caught.
    pub fn evaluate<T>(&self, evaluate: impl Fn() -> Result<T>) -> Result<T> {
        let mut value = None;
        self.context.stop().attempt(&mut || evaluate().map(|evaluated| value = Some(evaluated)));
        self.context.stop().conclude().map(|()| value.expect("an evaluation gives a value or fails"))
    }

    #[inline]
    pub fn drive(&self, pipelines: &[Pipeline<'_>]) -> Result<()> {
        drive(pipelines, self.context)
    }

    /// Runs the build side of a subquery, whose failure counts only if a row reaches its probe.
    pub fn drive_deferring(&self, pipelines: &[Pipeline<'_>], join: &Join<'_>) -> Result<()> {
        self.context.stop().attempt(&mut || schedule::run(pipelines, self.context));
        join.defer(self.context.stop().recover());
        Ok(())
    }
}

fn drive(pipelines: &[Pipeline<'_>], context: &Context) -> Result<()> {
    context.stop().attempt(&mut || schedule::run(pipelines, context));
    context.stop().conclude()
}

pub struct Output<'a, R> {
    project: Kernel<'a, Vec<R>>,
    destination: &'a dyn Destination<R>,
}

impl<R> Breaker for Output<'_, R> {
    fn local(&self, _: &Context) -> Box<dyn Local + '_> {
        self.destination.local(self.project)
    }

    /// [`Sink::finalize`] runs on the calling thread, so that its output need not be `Send`.
    fn finalize(&self, _: &Context) -> Result<()> {
        Ok(())
    }
}

type Exports<'a> = &'a [(&'static str, Option<Export<'a>>)];

pub struct Exporting<'a, R> {
    rows: Output<'a, R>,
    columns: Option<Columns<'a>>,
}

/// The sink of a result that is gathered column by column. Until its end it keeps only ids.
struct Columns<'a> {
    exports: Exports<'a>,
    ids: Picks<'a>,
    gathered: &'a OnceLock<Gathered>,
}

impl<'a> Columns<'a> {
    fn new(exports: Exports<'a>, slots: &'a [Slot], gathered: Option<&'a OnceLock<Gathered>>) -> Option<Self> {
        let gathered = gathered.filter(|_| exports.iter().all(|(_, export)| export.is_some()))?;
        Some(Self { exports, ids: Picks::new(slots), gathered })
    }

    fn finalize(&self, context: &Context) -> Result<()> {
        context.note(Strategy::GatheredColumns);
        let _ = self.gathered.set(gather(self.exports, &self.ids.take_pieces(), context)?);
        Ok(())
    }
}

impl<R> Breaker for Exporting<'_, R> {
    fn local(&self, context: &Context) -> Box<dyn Local + '_> {
        match &self.columns {
            Some(columns) => columns.ids.local(),
            None => self.rows.local(context),
        }
    }

    fn finalize(&self, context: &Context) -> Result<()> {
        self.columns.as_ref().map_or(Ok(()), |columns| columns.finalize(context))
    }
}

pub(crate) trait Destination<R>: Sync {
    /// Where it takes finished columns in place of rows, if it can.
    fn columns(&self) -> Option<&OnceLock<Gathered>> {
        None
    }

    fn local<'a>(&'a self, project: Kernel<'a, Vec<R>>) -> Box<dyn Local + 'a>;
}

/// A sink with its global state.
pub(crate) struct Combining<'a, R, S: Sink<R>> {
    sink: &'a S,
    global: Mutex<S::Global>,
}

impl<'a, R, S: Sink<R>> Combining<'a, R, S> {
    pub fn new(sink: &'a S) -> Self {
        Self { sink, global: Mutex::new(sink.global()) }
    }

    pub fn into_global(self) -> S::Global {
        into_inner(self.global)
    }
}

impl<R: Send, S: Sink<R>> Destination<R> for Combining<'_, R, S> {
    fn local<'a>(&'a self, project: Kernel<'a, Vec<R>>) -> Box<dyn Local + 'a> {
        let (sink, global) = (self.sink, &self.global);
        Box::new(LocalOutput { sink, global, project, state: sink.local(), rows: Vec::new() })
    }
}

struct LocalOutput<'a, R, S: Sink<R>> {
    sink: &'a S,
    global: &'a Mutex<S::Global>,
    project: Kernel<'a, Vec<R>>,
    state: S::Local,
    rows: Vec<R>,
}

impl<R: Send, S: Sink<R>> Local for LocalOutput<'_, R, S> {
    fn sink(&mut self, chunk: &Chunk, scratch: &mut Scratch, context: &Context) -> Result<Flow> {
        self.rows.reserve(chunk.len());
        (self.project)(chunk, scratch, &mut self.rows)?;
        self.sink.sink(&mut self.state, Batch { rows: self.rows.drain(..), morsel: chunk.morsel }, context)
    }

    fn combine(self: Box<Self>, context: &Context) -> Result<()> {
        self.sink.combine(&mut lock(self.global), self.state, context)
    }
}

/// Collects rows in order. A worker that holds `enough` stops the scan.
pub(crate) struct Collecting<R> {
    enough: usize,
    /// With the morsel of each. Those of one morsel are in order.
    pieces: Mutex<Vec<(usize, Held<R>)>>,
}

impl<R> Collecting<R> {
    pub fn new(enough: usize) -> Self {
        Self { enough, pieces: Mutex::new(Vec::new()) }
    }

    pub fn into_rows(self, context: &Context) -> Result<Vec<R>> {
        let mut pieces = into_inner(self.pieces);
        if pieces.len() == 1 {
            return Ok(pieces.swap_remove(0).1.into_vec());
        }
        Held::concat(in_morsel_order(pieces), context).map(Held::into_vec)
    }
}

impl<R: Send> Destination<R> for Collecting<R> {
    fn local<'a>(&'a self, project: Kernel<'a, Vec<R>>) -> Box<dyn Local + 'a> {
        Box::new(LocalCollecting { shared: self, project, pieces: Vec::new(), rows: 0, strings: Charge::NONE })
    }
}

struct LocalCollecting<'a, R> {
    shared: &'a Collecting<R>,
    project: Kernel<'a, Vec<R>>,
    pieces: Vec<(usize, Held<R>)>,
    rows: usize,
    strings: Charge,
}

impl<R: Send> Local for LocalCollecting<'_, R> {
    fn sink(&mut self, chunk: &Chunk, scratch: &mut Scratch, context: &Context) -> Result<Flow> {
        let (morsel, rows) = match self.pieces.last_mut() {
            Some(last) if last.0 == chunk.morsel && last.1.len() + chunk.len() <= STRIDE => last,
            _ => self.pieces.push_mut((0, Held::new())),
        };
        let mut mark = Tally::Rows.mark();
        (*morsel, self.rows) = (chunk.morsel, self.rows + chunk.len());
        (self.project)(chunk, scratch, rows.reserve(chunk.len(), context)?)?;
        self.strings.follow(&mut mark, context.meter())?;
        Ok(if self.rows >= self.shared.enough { Flow::Finished } else { Flow::Continue })
    }

    fn combine(self: Box<Self>, _: &Context) -> Result<()> {
        append(&self.shared.pieces, self.pieces);
        self.strings.keep();
        Ok(())
    }
}

/// A stable sort of pieces by the number of their morsel.
pub(crate) fn in_morsel_order<T: Default>(mut pieces: Vec<(usize, T)>) -> Vec<T> {
    let (mut order, mut sorted) = (Vec::with_capacity(pieces.len()), Vec::with_capacity(pieces.len()));
    for (morsel, _) in &pieces {
        order.push((*morsel, order.len()));
    }
    sort_positions(&mut order);
    for (_, position) in order {
        sorted.push(std::mem::take(&mut pieces[position].1));
    }
    sorted
}

/// Not generic, since a sort is much code and every query has its own row type.
#[inline(never)]
fn sort_positions(order: &mut [(usize, usize)]) {
    order.sort_unstable();
}
