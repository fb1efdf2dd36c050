//! Hands a query's rows to a closure in their order, while later morsels are still at work.

use std::sync::OnceLock;

use super::output::Destination;
use super::relay::{Place, Relay, Room};
use crate::base::error::Result;
use crate::chunk::{Chunk, Kernel, Scratch};
use crate::memory::{Charge, Tally};
use crate::pipeline::{Flow, Local, Morsel};
use crate::run::context::Context;
use crate::table::stored::Gathered;

/// Workers that are ahead pause once this many rows wait for their turn.
const MOST_WAITING_ROWS: usize = 1 << 16;

/// What the closure does with the rows.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fate {
    /// They count towards the memory limit.
    #[cfg_attr(not(feature = "arrow"), allow(dead_code))]
    Kept,
    PassedOn,
}

pub(crate) struct InOrder<R, F> {
    fate: Fate,
    pub columns: Option<OnceLock<Gathered>>,
    relay: Relay<Vec<R>, F>,
}

impl<R, F: FnMut(R) -> Result<()>> InOrder<R, F> {
    pub fn new(each: F, fate: Fate) -> Self {
        Self { fate, columns: None, relay: Relay::new(each, Room::Total(MOST_WAITING_ROWS)) }
    }

    fn pass(&self, place: Place, rows: Option<(Vec<R>, usize)>, context: &Context) -> Result<Flow> {
        self.relay.put(place, rows, context)?;
        self.relay.feed(context, |each, rows| rows.into_iter().try_for_each(each)).map(|()| Flow::Continue)
    }
}

impl<R: Send, F: FnMut(R) -> Result<()> + Send> Destination<R> for InOrder<R, F> {
    fn whole_rows(&self) -> Option<usize> {
        (self.fate == Fate::Kept).then_some(usize::MAX)
    }

    fn columns(&self) -> Option<&OnceLock<Gathered>> {
        self.columns.as_ref()
    }

    fn local<'a>(&'a self, project: Kernel<'a, Vec<R>>) -> Box<dyn Local + 'a> {
        Box::new(LocalRows { shared: self, project })
    }
}

struct LocalRows<'a, R, F> {
    shared: &'a InOrder<R, F>,
    project: Kernel<'a, Vec<R>>,
}

impl<R: Send, F: FnMut(R) -> Result<()> + Send> Local for LocalRows<'_, R, F> {
    fn sink(&mut self, chunk: &Chunk, scratch: &mut Scratch, context: &Context) -> Result<Flow> {
        let (mut mark, mut rows) = (Tally::Rows.mark(), Vec::with_capacity(chunk.len()));
        (self.project)(chunk, scratch, &mut rows)?;
        if self.shared.fate == Fate::Kept {
            let mut charge = Charge::of(chunk.len() * size_of::<R>(), context.meter())?;
            charge.follow(&mut mark, context.meter())?;
            charge.keep();
        }
        self.shared.pass(Place { turn: chunk.morsel, is_last: false }, Some((rows, chunk.len())), context)
    }

    fn end_morsel(&mut self, morsel: &Morsel, context: &Context) -> Result<Flow> {
        self.shared.pass(Place { turn: morsel.number, is_last: true }, None, context)
    }
}
