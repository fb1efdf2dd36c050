//! Rows that a query has made itself: those of a set operation or a `with`.

pub(crate) mod fixpoint;

use std::ops::Range;
use std::sync::Arc;

use self::fixpoint::Round;
use crate::base::error::Result;
use crate::base::freeable::Freeable;
use crate::chunk::{Buffer, Chunk, Kernel, Scratch, Slot, check_rows};
use crate::encoding::codes::Codes;
use crate::memory::{Charge, Tally};
use crate::pipeline::{Breaker, Flow, Local, Morsel, Resident, Scan};
use crate::run::context::Context;
use crate::source::Unpruned;
use crate::source::slice::RowReader;
use crate::vector::charged::ChargedVec;
use crate::vector::morsel_list::MorselList;

pub struct Store<T> {
    slot: Slot,
    pieces: MorselList<ChargedVec<T>>,
    items: Freeable<ChargedVec<T>>,
}

impl<T: Send + Sync> Store<T> {
    pub fn new(slot: Slot) -> Self {
        Self { slot, pieces: MorselList::default(), items: Freeable::default() }
    }

    /// Tells rustc the type of a kernel's rows, so that all inputs infer it together.
    #[inline(always)]
    pub fn takes(&self, _: &Vec<T>) {}

    /// What one round of a recursion has made.
    pub fn into_round(self) -> Round<T> {
        Round(self.items.take().and_then(Arc::into_inner).unwrap_or_default())
    }

    /// The sink of one input.
    pub fn sink<'s>(&'s self, kernel: Kernel<'s, Vec<T>>) -> StoreSink<'s, T> {
        StoreSink { store: self, kernel }
    }

    pub fn scan(&self) -> Scan<'_> {
        Scan::Resident(self)
    }

    /// The items under any slot, as a source of [`crate::source`].
    pub fn relation(&self, slot: Slot) -> StoreRelation<'_, T> {
        StoreRelation { items: &self.items, slot }
    }
}

impl<T: Send + Sync> Resident for Store<T> {
    fn rows(&self) -> usize {
        self.relation(self.slot).rows()
    }

    fn fill(&self, positions: Range<usize>, chunk: &mut Chunk) {
        chunk.set_range(self.slot, positions);
    }
}

pub struct StoreSink<'s, T> {
    store: &'s Store<T>,
    kernel: Kernel<'s, Vec<T>>,
}

impl<T: Send + Sync> Breaker for StoreSink<'_, T> {
    fn free(&self) {
        self.store.items.free();
    }

    fn local(&self, _: &Context) -> Box<dyn Local + '_> {
        Box::new(LocalStore { store: self.store, kernel: self.kernel, items: ChargedVec::new() })
    }

    fn finalize(&self, context: &Context) -> Result<()> {
        let pieces = self.store.pieces.take();
        check_rows(pieces.iter().map(|piece| piece.len()).sum(), "a union or `with`")?;
        self.store.items.set(ChargedVec::concat(pieces, context)?);
        Ok(())
    }
}

struct LocalStore<'s, T> {
    store: &'s Store<T>,
    kernel: Kernel<'s, Vec<T>>,
    items: ChargedVec<T>,
}

impl<T: Send + Sync> Local for LocalStore<'_, T> {
    fn sink(&mut self, chunk: &Chunk, scratch: &mut Scratch, context: &Context) -> Result<Flow> {
        let (mut mark, mut strings) = (Tally::Rows.mark(), Charge::NONE);
        (self.kernel)(chunk, scratch, &mut *self.items.reserve(chunk.len(), context)?)?;
        strings.follow(&mut mark, context.meter())?;
        strings.keep();
        Ok(Flow::Continue)
    }

    fn end_morsel(&mut self, morsel: &Morsel, _: &Context) -> Result<Flow> {
        if !self.items.is_empty() {
            self.store.pieces.push(morsel.number, std::mem::take(&mut self.items));
        }
        Ok(Flow::Continue)
    }
}

pub struct StoreRelation<'a, T> {
    items: &'a Freeable<ChargedVec<T>>,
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
    items: &'a Freeable<ChargedVec<T>>,
    slot: Slot,
    access: A,
}

impl<'a, T, A: Copy> StoreField<'a, T, A> {
    #[inline(always)]
    pub fn codes(&self, _of_integers: bool) -> Option<Codes<'a>> {
        None
    }

    #[inline]
    pub fn read<'c>(&self, chunk: &'c Chunk, _: &mut Buffer) -> RowReader<'c, Items<T>, A> {
        RowReader::new(Items(self.items.get().unwrap_or_default()), chunk, self.slot, self.access)
    }
}

pub struct Items<T>(Arc<ChargedVec<T>>);

impl<T> std::ops::Deref for Items<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.0
    }
}
