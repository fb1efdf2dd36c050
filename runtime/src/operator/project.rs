//! Makes the rows of one input of a union a chunk at a time, so that they go on without being stored.

use crate::base::error::Result;
use crate::chunk::{Chunk, Kernel, Slot};
use crate::pipeline::{Downstream, Flow, Operator, Stage, Transient};
use crate::run::context::Context;
use crate::source::transient::TransientRows;

pub struct Project<'a, T> {
    rows: &'a TransientRows<T>,
    kernel: Kernel<'a, Vec<T>>,
    /// The bytes that a row owns.
    heap: fn(&T) -> usize,
}

impl<T> TransientRows<T> {
    /// Tells rustc the type of a kernel's rows, so that all inputs infer it together.
    #[inline(always)]
    pub fn takes_all(&self, _: &Vec<T>) {}

    /// Gives a closure its signature.
    pub fn measure(&self, heap: fn(&T) -> usize) -> fn(&T) -> usize {
        heap
    }

    pub fn project<'a>(&'a self, kernel: Kernel<'a, Vec<T>>, heap: fn(&T) -> usize) -> Project<'a, T> {
        Project { rows: self, kernel, heap }
    }
}

impl<T: Send + Sync> Transient for Project<'_, T> {
    fn slot(&self) -> Slot {
        self.rows.slot
    }

    fn keep(&self, worker: usize, ids: &mut [u32], context: &Context) -> Result<()> {
        self.rows.keep(worker, ids, self.heap, context)
    }

    fn release(&self, ids: &[u32]) {
        self.rows.release(ids);
    }
}

impl<T: Send + Sync> Operator for Project<'_, T> {
    fn free(&self) {
        self.rows.free();
    }

    fn rejects_all(&self) -> bool {
        false
    }

    fn stage(&self) -> Box<dyn Stage + '_> {
        Box::new(ProjectStage { project: self, spare: Vec::new() })
    }
}

struct ProjectStage<'s, 'a, T> {
    project: &'s Project<'a, T>,
    spare: Vec<T>,
}

impl<T: Send + Sync> Stage for ProjectStage<'_, '_, T> {
    fn push(&mut self, chunk: &mut Chunk, next: &mut Downstream<'_, '_>) -> Result<Flow> {
        let Project { rows, kernel, .. } = *self.project;
        self.spare.reserve(chunk.len());
        kernel(chunk, next.scratch, &mut self.spare)?;
        rows.replace(chunk.worker, std::mem::take(&mut self.spare));
        chunk.set_range(rows.slot, 0..chunk.len());
        let flow = next.push_transient(chunk, self.project)?;
        self.spare = rows.replace(chunk.worker, Vec::new());
        self.spare.clear();
        Ok(flow)
    }
}
