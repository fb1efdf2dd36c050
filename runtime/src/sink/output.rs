//! The end of the last pipeline: rows are made from their ids and handed to a [`Sink`].

use std::sync::{Mutex, OnceLock};

use super::fields::{Exports, Fields};
use super::gather::gather;
use super::result_ids::ResultIds;
use super::{Batch, Sink};
use crate::base::error::Result;
use crate::base::locks::{into_inner, lock, take};
use crate::chunk::{Chunk, Kernel, Scratch, Slot};
use crate::key::export::{Export, Exported};
use crate::memory::{Charge, Tally};
use crate::pipeline::{Breaker, Flow, Local};
use crate::run::context::{Context, STRIDE};
use crate::run::tuning::Strategy;
use crate::table::stored::Gathered;
use crate::vector::charged::ChargedVec;
use crate::vector::morsel_list::MorselList;

pub struct Output<'a, R> {
    pub(crate) project: Kernel<'a, Vec<R>>,
    pub(crate) fields: Fields<'a, R>,
    pub(crate) destination: &'a dyn Destination<R>,
}

impl<R> Breaker for Output<'_, R> {
    fn local(&self, _: &Context) -> Box<dyn Local + '_> {
        self.destination.local_by_columns(&self.fields).unwrap_or_else(|| self.destination.local(self.project))
    }

    /// [`Sink::finalize`] runs on the calling thread, so that its output need not be `Send`.
    fn finalize(&self, _: &Context) -> Result<()> {
        self.destination.end_task();
        Ok(())
    }
}

pub struct Exporting<'a, R> {
    pub(crate) rows: Output<'a, R>,
    pub(crate) columns: Option<Columns<'a>>,
}

/// The sink of a result that is gathered column by column. Until its end it keeps only ids.
pub(crate) struct Columns<'a> {
    exports: Exports<'a>,
    ids: ResultIds<'a>,
    gathered: &'a OnceLock<Gathered>,
}

impl<'a> Columns<'a> {
    pub fn new(exports: Exports<'a>, slots: &'a [Slot], gathered: Option<&'a OnceLock<Gathered>>) -> Option<Self> {
        let is_resident = |export: Export<'_>| !matches!(export.values, Exported::Batches(..));
        let gathered = gathered.filter(|_| exports.iter().all(|(_, export)| export.is_some_and(is_resident)))?;
        Some(Self { exports, ids: ResultIds::new(slots), gathered })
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
        self.columns.as_ref().map_or_else(|| self.rows.finalize(context), |columns| columns.finalize(context))
    }
}

pub(crate) trait Destination<R>: Sync {
    /// Where it takes finished columns in place of rows, if it can.
    fn columns(&self) -> Option<&OnceLock<Gathered>> {
        None
    }

    fn local<'a>(&'a self, project: Kernel<'a, Vec<R>>) -> Box<dyn Local + 'a>;

    /// All rows so far come before any later ones.
    fn end_task(&self) {}

    /// On a cluster: the most rows that it needs of the whole result. `None` if it takes those of this process.
    fn whole_rows(&self) -> Option<usize> {
        None
    }

    /// Whether it holds every row, and can so forget them all.
    fn may_restart(&self) -> bool {
        false
    }

    fn restart(&self) {}

    /// A worker that reads the fields where they are, in place of one that makes rows.
    fn local_by_columns<'a>(&'a self, _fields: &Fields<'a, R>) -> Option<Box<dyn Local + 'a>> {
        None
    }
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
    parts: MorselList<ChargedVec<R>>,
    strings: Mutex<Vec<Charge>>,
}

impl<R> Collecting<R> {
    pub fn new(enough: usize) -> Self {
        Self { enough, parts: MorselList::default(), strings: Mutex::default() }
    }

    pub fn into_rows(self, context: &Context) -> Result<Vec<R>> {
        ChargedVec::concat(self.parts.take(), context).map(ChargedVec::into_vec)
    }
}

impl<R: Send> Destination<R> for Collecting<R> {
    fn whole_rows(&self) -> Option<usize> {
        Some(self.enough)
    }

    fn may_restart(&self) -> bool {
        true
    }

    fn restart(&self) {
        drop((self.parts.take(), take(&self.strings)));
    }

    fn local<'a>(&'a self, project: Kernel<'a, Vec<R>>) -> Box<dyn Local + 'a> {
        Box::new(LocalCollecting {
            shared: self,
            project,
            part: (0, ChargedVec::new()),
            rows: 0,
            strings: Charge::NONE,
        })
    }
}

struct LocalCollecting<'a, R> {
    shared: &'a Collecting<R>,
    project: Kernel<'a, Vec<R>>,
    /// With its morsel.
    part: (usize, ChargedVec<R>),
    rows: usize,
    strings: Charge,
}

impl<R: Send> Local for LocalCollecting<'_, R> {
    fn sink(&mut self, chunk: &Chunk, scratch: &mut Scratch, context: &Context) -> Result<Flow> {
        let (morsel, rows) = &mut self.part;
        if !rows.is_empty() && (*morsel != chunk.morsel || rows.len() + chunk.len() > STRIDE) {
            self.shared.parts.push(*morsel, std::mem::take(rows));
        }
        let mut mark = Tally::Rows.mark();
        (*morsel, self.rows) = (chunk.morsel, self.rows + chunk.len());
        (self.project)(chunk, scratch, &mut *rows.reserve(chunk.len(), context)?)?;
        self.strings.follow(&mut mark, context.meter())?;
        Ok(if self.rows >= self.shared.enough { Flow::Finished } else { Flow::Continue })
    }

    fn combine(self: Box<Self>, _: &Context) -> Result<()> {
        if !self.part.1.is_empty() {
            self.shared.parts.push(self.part.0, self.part.1);
        }
        lock(&self.shared.strings).extend((self.strings.bytes() > 0).then_some(self.strings));
        Ok(())
    }
}
