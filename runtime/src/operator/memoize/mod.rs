//! Evaluates a named expression at most once per row, however many kernels name it.
//!
//! The operator gives each row an empty *cell*. The first kernel that needs the value fills it, so nothing is
//! evaluated early. Rows that a later join makes of one row share its cell.

pub(crate) mod cell;
mod erased;

use std::sync::{Arc, OnceLock};

pub use self::cell::lazy;
use self::cell::{Cell, CellReader, Weight};
use crate::base::error::Result;
use crate::chunk::{Buffer, Chunk, Slot};
use crate::memory::Account;
use crate::pipeline::{Downstream, Flow, Operator, Stage, Transient};
use crate::run::context::Context;
use crate::source::transient::TransientRows;

pub struct Memoize {
    cells: TransientRows<Cell>,
    /// That of the breaker that keeps cells. It also pays for the values that they get later.
    account: OnceLock<Arc<Account>>,
    weight: Weight,
}

impl Memoize {
    pub fn new(slot: Slot) -> Self {
        Self { cells: TransientRows::new(slot), account: OnceLock::new(), weight: Weight::default() }
    }

    pub fn read<'c>(&'c self, chunk: &'c Chunk, _: &mut Buffer) -> CellReader<'c> {
        let (cells, is_shared) = (self.cells.of(chunk.worker), self.cells.is_closed());
        CellReader::new(
            cells,
            chunk.ids(self.cells.slot),
            is_shared,
            self.account.get().filter(|_| is_shared),
            &self.weight,
        )
    }
}

impl Transient for Memoize {
    fn slot(&self) -> Slot {
        self.cells.slot
    }

    fn keep(&self, worker: usize, ids: &mut [u32], context: &Context) -> Result<()> {
        context.meter().into_iter().for_each(|account| _ = self.account.get_or_init(|| Arc::clone(account)));
        self.cells.keep(worker, ids, Cell::heap, context)
    }

    fn release(&self, ids: &[u32]) {
        self.cells.release(ids);
    }
}

impl Operator for Memoize {
    fn free(&self) {
        self.cells.free();
    }

    fn rejects_all(&self) -> bool {
        false
    }

    fn stage(&self) -> Box<dyn Stage + '_> {
        self.stage_with(None)
    }
}

/// Fills the cells of a chunk's rows with the values that they had before an exchange.
pub(crate) type Refill<'a> = dyn Fn(&Chunk, &mut [Cell]) + Sync + 'a;

impl Memoize {
    pub(crate) fn stage_with<'a>(&'a self, refill: Option<&'a Refill<'a>>) -> Box<dyn Stage + 'a> {
        Box::new(MemoizeStage { memoize: self, refill, spare: Vec::new(), part: Chunk::default(), seen: 0 })
    }
}

struct MemoizeStage<'a> {
    memoize: &'a Memoize,
    refill: Option<&'a Refill<'a>>,
    spare: Vec<Cell>,
    part: Chunk,
    /// The rows so far.
    seen: usize,
}

/// Values live until their rows have gone through the pipeline. So the first rows go on in parts of this size, and so
/// do all whose values are large, or may hold something as scarce as a file.
const FEWEST_ROWS: usize = 8;

impl Stage for MemoizeStage<'_> {
    fn push(&mut self, chunk: &mut Chunk, next: &mut Downstream<'_, '_>) -> Result<Flow> {
        let (mut start, mut flow) = (0, Flow::Continue);
        while start < chunk.len() && flow == Flow::Continue {
            let rows = self.memoize.weight.rows_at_once().min(self.seen * 4).max(FEWEST_ROWS).min(chunk.len() - start);
            self.seen += rows;
            if rows == chunk.len() {
                return self.push_with_cells(chunk, next);
            }
            let mut part = std::mem::take(&mut self.part);
            part.copy_from(chunk, start..start + rows);
            (flow, start) = (self.push_with_cells(&mut part, next)?, start + rows);
            self.part = part;
        }
        Ok(flow)
    }
}

impl MemoizeStage<'_> {
    fn push_with_cells(&mut self, chunk: &mut Chunk, next: &mut Downstream<'_, '_>) -> Result<Flow> {
        let cells = &self.memoize.cells;
        self.spare.resize_with(chunk.len(), Cell::default);
        self.refill.into_iter().for_each(|refill| refill(chunk, &mut self.spare));
        cells.replace(chunk.worker, std::mem::take(&mut self.spare));
        chunk.add_range(cells.slot, 0);
        let flow = next.push_transient(chunk, self.memoize)?;
        self.spare = cells.replace(chunk.worker, Vec::new());
        self.spare.clear();
        Ok(flow)
    }
}
