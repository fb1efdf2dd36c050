//! Hands a query's rows to a closure in their order, while later morsels are still at work.

use std::collections::BTreeMap;
use std::sync::Mutex;

use crate::chunk::{Chunk, Scratch};
use crate::context::Context;
use crate::driver::pipeline::{Local, Morsel};
use crate::error::Result;
use crate::kernel::Kernel;
use crate::locks::lock;
use crate::output::Destination;
use crate::sink::Flow;

pub(crate) struct InOrder<R, F>(Mutex<Queue<R, F>>);

struct Queue<R, F> {
    /// `None` after it has panicked.
    each: Option<F>,
    /// The morsel whose turn it is.
    next: usize,
    /// Later morsels that are complete.
    waiting: BTreeMap<usize, Vec<R>>,
}

impl<R, F: FnMut(R)> InOrder<R, F> {
    pub fn new(each: F) -> Self {
        Self(Mutex::new(Queue { each: Some(each), next: 0, waiting: BTreeMap::new() }))
    }
}

impl<R, F: FnMut(R)> Queue<R, F> {
    fn deliver(&mut self, rows: &mut Vec<R>) {
        if let Some(mut each) = self.each.take() {
            rows.drain(..).for_each(&mut each);
            self.each = Some(each);
        }
    }
}

impl<R: Send, F: FnMut(R) + Send> Destination<R> for InOrder<R, F> {
    fn local<'a>(&'a self, project: Kernel<'a, Vec<R>>) -> Box<dyn Local + 'a> {
        Box::new(LocalRows { queue: &self.0, project, rows: Vec::new() })
    }
}

struct LocalRows<'a, R, F> {
    queue: &'a Mutex<Queue<R, F>>,
    project: Kernel<'a, Vec<R>>,
    rows: Vec<R>,
}

impl<R: Send, F: FnMut(R) + Send> Local for LocalRows<'_, R, F> {
    fn sink(&mut self, chunk: &Chunk, scratch: &mut Scratch, _: &Context) -> Result<Flow> {
        (self.project)(chunk, scratch, &mut self.rows)?;
        // Waiting for the lock holds the others back while the closure is slow.
        let mut queue = lock(self.queue);
        if queue.next == chunk.morsel {
            queue.deliver(&mut self.rows);
        }
        Ok(Flow::Continue)
    }

    fn end_morsel(&mut self, morsel: &Morsel<'_>, _: &Context) -> Result<Flow> {
        let queue = &mut *lock(self.queue);
        queue.waiting.insert(morsel.number, std::mem::take(&mut self.rows));
        while let Some(mut rows) = queue.waiting.remove(&queue.next) {
            queue.deliver(&mut rows);
            queue.next += 1;
        }
        Ok(Flow::Continue)
    }

    fn combine(self: Box<Self>, _: &Context) -> Result<()> {
        Ok(())
    }
}
