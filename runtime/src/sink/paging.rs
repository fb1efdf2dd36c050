//! Counts a result's rows, and makes only those that may be on one page.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::output::Destination;
use crate::base::error::Result;
use crate::chunk::{Chunk, Kernel, Scratch};
use crate::memory::{Charge, Tally};
use crate::pipeline::{Flow, Local, Morsel};
use crate::run::context::Context;
use crate::vector::charged::ChargedVec;
use crate::vector::morsel_list::MorselList;

pub(crate) struct Paging<R> {
    page: Range<usize>,
    /// The number of rows in each morsel, and the first of them.
    morsels: MorselList<(usize, ChargedVec<R>)>,
    /// The rows of the morsels that are done, and those of the tasks that are.
    counted: AtomicUsize,
    before: AtomicUsize,
}

impl<R> Paging<R> {
    pub fn new(page: Range<usize>) -> Self {
        Self { page, morsels: MorselList::default(), counted: 0.into(), before: 0.into() }
    }

    /// The rows of the page, and the number of all.
    pub fn into_rows(self) -> (Vec<R>, usize) {
        let (mut page, mut total) = (Vec::new(), 0);
        for (count, rows) in self.morsels.take() {
            let numbered = rows.into_vec().into_iter().zip(total..);
            page.extend(numbered.filter(|(_, number)| self.page.contains(number)).map(|(row, _)| row));
            total += count;
        }
        (page, total)
    }
}

impl<R: Send> Destination<R> for Paging<R> {
    fn whole_rows(&self) -> Option<usize> {
        Some(usize::MAX)
    }

    fn local<'a>(&'a self, project: Kernel<'a, Vec<R>>) -> Box<dyn Local + 'a> {
        let (rows, head, strings) = Default::default();
        Box::new(LocalPaging { shared: self, project, seen: self.before.load(Relaxed), count: 0, rows, head, strings })
    }

    fn end_task(&self) {
        self.before.store(self.counted.load(Relaxed), Relaxed);
    }
}

struct LocalPaging<'a, R> {
    shared: &'a Paging<R>,
    project: Kernel<'a, Vec<R>>,
    /// A worker's morsels ascend, so at least these rows come before its next.
    seen: usize,
    /// Those of them that are in the morsel in hand.
    count: usize,
    rows: ChargedVec<R>,
    head: Chunk,
    strings: Charge,
}

impl<R: Send> Local for LocalPaging<'_, R> {
    fn sink(&mut self, chunk: &Chunk, scratch: &mut Scratch, context: &Context) -> Result<Flow> {
        let wanted = self.shared.page.end.saturating_sub(self.seen).min(chunk.len());
        (self.seen, self.count) = (self.seen + chunk.len(), self.count + chunk.len());
        if wanted > 0 {
            let mut mark = Tally::Rows.mark();
            self.head.copy_from(chunk, 0..wanted);
            (self.project)(&self.head, scratch, &mut *self.rows.reserve(wanted, context)?)?;
            self.strings.follow(&mut mark, context.meter())?;
        }
        Ok(Flow::Continue)
    }

    fn end_morsel(&mut self, morsel: &Morsel, _: &Context) -> Result<Flow> {
        if self.count > 0 {
            self.shared.counted.fetch_add(self.count, Relaxed);
            self.shared.morsels.push(morsel.number, (std::mem::take(&mut self.count), std::mem::take(&mut self.rows)));
        }
        Ok(Flow::Continue)
    }

    fn combine(self: Box<Self>, _: &Context) -> Result<()> {
        self.strings.keep();
        Ok(())
    }
}
