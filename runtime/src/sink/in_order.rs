//! Hands a query's rows to a closure in their order, while later morsels are still at work.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use super::output::Destination;
use crate::base::error::Result;
use crate::base::locks::lock;
use crate::chunk::{Chunk, Kernel, Scratch};
use crate::memory::{Charge, Tally};
use crate::pipeline::{Flow, Local, Morsel};
use crate::run::context::Context;
use crate::table::stored::Gathered;

/// Workers that are ahead pause once this many rows wait for their turn.
const MOST_WAITING_ROWS: usize = 1 << 16;

/// How often a paused worker looks whether the query has stopped.
const PATIENCE: Duration = Duration::from_millis(5);

/// What the closure does with the rows.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fate {
    /// They count towards the memory limit.
    Kept,
    PassedOn,
}

pub(crate) struct InOrder<R, F> {
    fate: Fate,
    pub columns: Option<OnceLock<Gathered>>,
    queue: Mutex<Queue<R, F>>,
    advanced: Condvar,
}

struct Queue<R, F> {
    /// `None` after it has failed.
    each: Option<F>,
    /// The morsel whose turn it is. Some thread is at work on it.
    next: usize,
    /// Later morsels that are complete.
    waiting: BTreeMap<usize, Vec<R>>,
    waiting_rows: usize,
}

impl<R, F: FnMut(R) -> Result<()>> InOrder<R, F> {
    pub fn new(each: F, fate: Fate) -> Self {
        let queue = Queue { each: Some(each), next: 0, waiting: BTreeMap::new(), waiting_rows: 0 };
        Self { fate, columns: None, queue: Mutex::new(queue), advanced: Condvar::new() }
    }

    /// Locks the queue, once it has room for these rows of that morsel.
    fn enter(&self, morsel: usize, rows: usize, context: &Context) -> Result<MutexGuard<'_, Queue<R, F>>> {
        let mut queue = lock(&self.queue);
        while queue.next != morsel && queue.waiting_rows + queue.waiting.len() + rows > MOST_WAITING_ROWS {
            context.check()?;
            queue = self.advanced.wait_timeout(queue, PATIENCE).unwrap_or_else(PoisonError::into_inner).0;
        }
        Ok(queue)
    }
}

impl<R, F: FnMut(R) -> Result<()>> Queue<R, F> {
    fn deliver(&mut self, rows: &mut Vec<R>) -> Result<()> {
        if let Some(mut each) = self.each.take() {
            rows.drain(..).try_for_each(&mut each)?;
            self.each = Some(each);
        }
        Ok(())
    }
}

impl<R: Send, F: FnMut(R) -> Result<()> + Send> Destination<R> for InOrder<R, F> {
    fn columns(&self) -> Option<&OnceLock<Gathered>> {
        self.columns.as_ref()
    }

    fn local<'a>(&'a self, project: Kernel<'a, Vec<R>>) -> Box<dyn Local + 'a> {
        Box::new(LocalRows { shared: self, project, rows: Vec::new() })
    }
}

struct LocalRows<'a, R, F> {
    shared: &'a InOrder<R, F>,
    project: Kernel<'a, Vec<R>>,
    rows: Vec<R>,
}

impl<R: Send, F: FnMut(R) -> Result<()> + Send> Local for LocalRows<'_, R, F> {
    fn sink(&mut self, chunk: &Chunk, scratch: &mut Scratch, context: &Context) -> Result<Flow> {
        let mut mark = Tally::Rows.mark();
        (self.project)(chunk, scratch, &mut self.rows)?;
        if self.shared.fate == Fate::Kept {
            let mut charge = Charge::of(chunk.len() * size_of::<R>(), context.meter())?;
            charge.follow(&mut mark, context.meter())?;
            charge.keep();
        }
        let mut queue = self.shared.enter(chunk.morsel, self.rows.len(), context)?;
        if queue.next == chunk.morsel {
            queue.deliver(&mut self.rows)?;
        }
        Ok(Flow::Continue)
    }

    fn end_morsel(&mut self, morsel: &Morsel, context: &Context) -> Result<Flow> {
        let queue = &mut *self.shared.enter(morsel.number, self.rows.len(), context)?;
        queue.waiting_rows += self.rows.len();
        queue.waiting.insert(morsel.number, std::mem::take(&mut self.rows));
        while let Some(mut rows) = queue.waiting.remove(&queue.next) {
            (queue.next, queue.waiting_rows) = (queue.next + 1, queue.waiting_rows - rows.len());
            queue.deliver(&mut rows)?;
        }
        self.shared.advanced.notify_all();
        Ok(Flow::Continue)
    }
}
