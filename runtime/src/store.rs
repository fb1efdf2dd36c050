//! Rows that a query has made itself: those of a set operation or a `with`, and unnested items.

use std::ops::Range;
use std::sync::{Mutex, OnceLock};

use crate::chunk::{Buffer, Chunk, Scratch, Slot, check_rows};
use crate::context::Context;
use crate::driver::pipeline::{Breaker, Local, Morsel, Resident, Scan};
use crate::error::Result;
use crate::fixpoint::Round;
use crate::kept::{Kept, Picked};
use crate::kernel::Kernel;
use crate::locks::{lock, take};
use crate::memory::{Charge, Held, Tally};
use crate::output::in_morsel_order;
use crate::scan::Unpruned;
use crate::scan::slice::RowReader;
use crate::sink::Flow;
use crate::table::codes::Codes;

/// What a kernel has made of the rows of a chunk.
pub struct Items<T> {
    items: Vec<T>,
    positions: Vec<u32>,
}

impl<T> Items<T> {
    #[inline]
    pub fn push(&mut self, position: usize, item: T) {
        self.items.push(item);
        self.positions.push(position as u32);
    }
}

/// The items of one morsel, after their origins.
type Piece<'a, T> = (Kept<'a>, Held<T>);

pub struct Store<'a, T> {
    slot: Slot,
    /// Of the row that each item was made from.
    kept: &'a [Slot],
    pieces: Mutex<Vec<(usize, Piece<'a, T>)>>,
    items: OnceLock<Held<T>>,
    origins: Picked<'a>,
}

impl<'a, T: Send + Sync> Store<'a, T> {
    pub fn new(slot: Slot, kept: &'a [Slot]) -> Self {
        Self { slot, kept, pieces: Mutex::new(Vec::new()), items: OnceLock::new(), origins: Picked::default() }
    }

    /// Tells rustc the type of a kernel's items, so that all inputs infer it together.
    #[inline(always)]
    pub fn takes(&self, _: &Items<T>) {}

    /// What one round of a recursion has made.
    pub fn into_round(self) -> Round<T> {
        Round(self.items.into_inner().unwrap_or_default())
    }

    /// The sink of one input.
    pub fn sink<'s>(&'s self, kernel: Kernel<'s, Items<T>>) -> StoreSink<'s, 'a, T> {
        StoreSink { store: self, kernel }
    }

    pub fn scan(&self) -> Scan<'_> {
        Scan::Resident(self)
    }

    /// The items under any slot, as a source of [`crate::scan`].
    pub fn relation(&self, slot: Slot) -> StoreRelation<'_, T> {
        StoreRelation { items: &self.items, slot }
    }
}

impl<T: Send + Sync> Resident for Store<'_, T> {
    fn rows(&self) -> usize {
        self.origins.rows()
    }

    fn fill(&self, positions: Range<usize>, chunk: &mut Chunk) {
        self.origins.fill(positions.clone(), chunk);
        chunk.add_range(self.slot, positions.start);
    }
}

pub struct StoreSink<'s, 'a, T> {
    store: &'s Store<'a, T>,
    kernel: Kernel<'s, Items<T>>,
}

impl<T: Send + Sync> Breaker for StoreSink<'_, '_, T> {
    fn local(&self, _: &Context) -> Box<dyn Local + '_> {
        let made = Items { items: Vec::new(), positions: Vec::new() };
        Box::new(LocalStore {
            store: self.store,
            kernel: self.kernel,
            made,
            items: Held::new(),
            origins: Kept::new(self.store.kept),
        })
    }

    fn finalize(&self, context: &Context) -> Result<()> {
        let (origins, items): (Vec<_>, _) = in_morsel_order(take(&self.store.pieces)).into_iter().unzip();
        check_rows(origins.iter().map(|origins| origins.len).sum(), "a union, `with` or unnest")?;
        self.store.origins.set(Kept::concat(self.store.kept, origins, 0..usize::MAX, context)?);
        let _ = self.store.items.set(Held::concat(items, context)?);
        Ok(())
    }
}

struct LocalStore<'s, 'a, T> {
    store: &'s Store<'a, T>,
    kernel: Kernel<'s, Items<T>>,
    /// Of the chunk in hand.
    made: Items<T>,
    items: Held<T>,
    origins: Kept<'a>,
}

impl<T: Send + Sync> Local for LocalStore<'_, '_, T> {
    fn sink(&mut self, chunk: &Chunk, scratch: &mut Scratch, context: &Context) -> Result<Flow> {
        let (mut mark, mut strings) = (Tally::Rows.mark(), Charge::NONE);
        self.made.positions.clear();
        (self.kernel)(chunk, scratch, &mut self.made)?;
        strings.follow(&mut mark, context.meter())?;
        strings.keep();
        self.items.reserve(self.made.items.len(), context)?.append(&mut self.made.items);
        self.origins.push_positions(chunk, &self.made.positions, context)?;
        Ok(Flow::Continue)
    }

    fn end_morsel(&mut self, morsel: &Morsel<'_>, context: &Context) -> Result<Flow> {
        if !self.items.is_empty() {
            let piece = (self.origins.take_morsel(morsel, context)?, std::mem::take(&mut self.items));
            lock(&self.store.pieces).push((morsel.number, piece));
        }
        Ok(Flow::Continue)
    }

    fn combine(self: Box<Self>, _: &Context) -> Result<()> {
        Ok(())
    }
}

pub struct StoreRelation<'a, T> {
    items: &'a OnceLock<Held<T>>,
    slot: Slot,
}

impl<'a, T: Send + Sync> StoreRelation<'a, T> {
    pub fn pruned(&self) -> Unpruned<'_> {
        Unpruned(Scan::Resident(self))
    }

    #[inline(always)]
    pub fn field<F: ?Sized, A: Fn(&T) -> &F + Copy>(&self, access: A) -> StoreField<'a, T, A> {
        StoreField { items: self.items, slot: self.slot, access }
    }

    pub fn whole(&self) -> StoreField<'a, T, impl Fn(&T) -> &T + Copy + use<T>> {
        self.field(|row| row)
    }
}

impl<T: Send + Sync> Resident for StoreRelation<'_, T> {
    fn rows(&self) -> usize {
        self.items.get().map_or(0, |items| items.len())
    }

    fn fill(&self, positions: Range<usize>, chunk: &mut Chunk) {
        chunk.set_range(self.slot, positions);
    }
}

pub struct StoreField<'a, T, A> {
    items: &'a OnceLock<Held<T>>,
    slot: Slot,
    access: A,
}

impl<'a, T, A: Copy> StoreField<'a, T, A> {
    #[inline(always)]
    pub fn codes(&self, _of_integers: bool) -> Option<Codes<'a>> {
        None
    }

    #[inline]
    pub fn read<'c>(&self, chunk: &'c Chunk, _: &mut Buffer) -> RowReader<'c, &'a [T], A> {
        RowReader::new(self.items.get().map_or(&[], |items| items), chunk, self.slot, self.access)
    }
}
