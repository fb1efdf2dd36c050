//! Unnests an iterator: each row is repeated for each of its items, which go on a chunk at a time.
//!
//! An iterator may borrow from its row, so it cannot outlive its kernel. The kernel therefore pushes the chunks on
//! itself, from inside its loop.

use crate::base::error::Result;
use crate::chunk::{Chunk, Scratch, Slot};
use crate::pipeline::{BYTES_IN_HAND, Downstream, Flow, Operator, Stage, Transient};
use crate::run::context::Context;
use crate::source::transient::TransientRows;

type UnnestKernel<'a, T> = &'a (dyn Fn(&Chunk, &mut Scratch, &mut Items<'_, T>) -> Result<()> + Sync + 'a);

pub struct Unnest<'a, T> {
    items: &'a TransientRows<T>,
    kernel: UnnestKernel<'a, T>,
    /// The slots of the input that are read later.
    carried: &'a [Slot],
    /// The bytes that an item owns.
    heap: fn(&T) -> usize,
}

impl<T> TransientRows<T> {
    /// Tells rustc that a kernel's items are these rows.
    #[inline(always)]
    pub fn takes(&self, _: &Items<'_, T>) {}

    pub fn unnest<'a>(
        &'a self,
        kernel: UnnestKernel<'a, T>,
        carried: &'a [Slot],
        heap: fn(&T) -> usize,
    ) -> Unnest<'a, T> {
        Unnest { items: self, kernel, carried, heap }
    }
}

/// Where a kernel puts the items of its rows.
pub struct Items<'a, T> {
    batch: &'a mut UnnestedItems<T>,
    context: &'a Context<'a>,
    room: usize,
    heap: fn(&T) -> usize,
    /// What the batch owns.
    bytes: usize,
    push_on: &'a mut dyn FnMut(&mut UnnestedItems<T>) -> Result<Flow>,
    flow: Flow,
}

struct UnnestedItems<T> {
    items: Vec<T>,
    /// Of the row of each item.
    positions: Vec<u32>,
}

impl<T> Items<'_, T> {
    /// Returns whether more items are wanted.
    #[inline(always)]
    pub fn push(&mut self, position: usize, item: T) -> Result<bool> {
        if std::mem::needs_drop::<T>() {
            self.bytes += (self.heap)(&item);
        }
        self.batch.items.push(item);
        self.batch.positions.push(position as u32);
        if self.batch.items.len() < self.room && self.bytes < BYTES_IN_HAND { Ok(true) } else { self.flush() }
    }

    /// Runs after each row, since an iterator may be slow to give nothing.
    #[inline(always)]
    pub fn check(&self) -> Result<()> {
        self.context.check()
    }

    fn flush(&mut self) -> Result<bool> {
        if !self.batch.items.is_empty() {
            (self.flow, self.bytes) = ((self.push_on)(self.batch)?, 0);
        }
        Ok(self.flow == Flow::Continue)
    }
}

impl<T: Send + Sync> Transient for Unnest<'_, T> {
    fn slot(&self) -> Slot {
        self.items.slot
    }

    fn keep(&self, worker: usize, ids: &mut [u32], context: &Context) -> Result<()> {
        self.items.keep(worker, ids, self.heap, context)
    }

    fn release(&self, ids: &[u32]) {
        self.items.release(ids);
    }
}

impl<T: Send + Sync> Operator for Unnest<'_, T> {
    fn free(&self) {
        self.items.free();
    }

    fn rejects_all(&self) -> bool {
        false
    }

    fn unnests(&self) -> bool {
        true
    }

    fn stage(&self) -> Box<dyn Stage + '_> {
        let batch = UnnestedItems { items: Vec::new(), positions: Vec::new() };
        Box::new(UnnestStage { unnest: self, batch, scratch: Scratch::default(), out: Chunk::default() })
    }
}

struct UnnestStage<'s, 'a, T> {
    unnest: &'s Unnest<'a, T>,
    batch: UnnestedItems<T>,
    /// The worker's own serves the later operators meanwhile.
    scratch: Scratch,
    out: Chunk,
}

impl<T: Send + Sync> Stage for UnnestStage<'_, '_, T> {
    fn push(&mut self, chunk: &mut Chunk, next: &mut Downstream<'_, '_>) -> Result<Flow> {
        let (Self { unnest, batch, scratch, out }, context) = (self, next.context);
        let push_on = &mut |batch: &mut UnnestedItems<T>| {
            out.gather_from(chunk, unnest.carried, &batch.positions);
            out.add_range(unnest.items.slot, 0);
            unnest.items.replace(out.worker, std::mem::take(&mut batch.items));
            let flow = next.push_transient(out, *unnest)?;
            batch.items = unnest.items.replace(out.worker, Vec::new());
            batch.items.clear();
            batch.positions.clear();
            Ok(flow)
        };
        let (room, heap) = (context.tuning().chunk_rows, unnest.heap);
        let mut items = Items { batch, context, room, heap, bytes: 0, push_on, flow: Flow::Continue };
        (unnest.kernel)(chunk, scratch, &mut items)?;
        items.flush().map(|_| items.flow)
    }
}
