//! Lets the columns of a result be gathered from a grouping's keys and aggregates.

use super::read::{AggregateField, KeyField};
use crate::aggregate::Finish;
use crate::base::error::Result;
use crate::chunk::{Buffer, Chunk};
use crate::encoding::distinct::Strings;
use crate::key::column::KeyColumn;
use crate::key::encoding::Number;
use crate::key::export::{Export, Exportable, Exported, WordSource};
use crate::key::interner::Interner;
use crate::typing::missing::Presence;
use crate::value::word::Word;

/// A cell that a column of words can hold.
pub trait Storable {
    fn stored(self) -> Option<i64>;
}

impl<T: Word> Storable for T {
    #[inline(always)]
    fn stored(self) -> Option<i64> {
        Some(self.to_stored())
    }
}

impl<T: Word> Storable for Option<T> {
    #[inline(always)]
    fn stored(self) -> Option<i64> {
        self.map(T::to_stored)
    }
}

impl<S: Send + Sync, T: Word, P: Presence> WordSource for KeyField<'_, S, Number<T>, P> {
    fn words(&self, chunk: &Chunk, out: &mut Vec<Option<i64>>) -> Result<()> {
        let reader = self.read(chunk, &mut Buffer::default());
        out.extend((0..chunk.len()).map(|position| reader.word(position).map(|word| T::from_word(word).to_stored())));
        Ok(())
    }

    fn column(&self) -> Option<KeyColumn<'_>> {
        self.part.verbatim()
    }
}

impl<S: Send + Sync, T: Word, P: Presence> Exportable for KeyField<'_, S, Number<T>, P> {
    fn export(&self) -> Option<Export<'_>> {
        Some(Export::new(self.groups.slot, Exported::Words(self)))
    }
}

impl<S: Send + Sync, P: Presence> WordSource for KeyField<'_, S, Interner<Strings>, P> {
    fn words(&self, chunk: &Chunk, out: &mut Vec<Option<i64>>) -> Result<()> {
        let reader = self.read(chunk, &mut Buffer::default());
        out.extend((0..chunk.len()).map(|position| reader.word(position)));
        Ok(())
    }

    fn column(&self) -> Option<KeyColumn<'_>> {
        self.part.verbatim()
    }
}

impl<S: Send + Sync, P: Presence> Exportable for KeyField<'_, S, Interner<Strings>, P> {
    fn export(&self) -> Option<Export<'_>> {
        Some(Export::new(self.groups.slot, Exported::Interned(self, self.encoding)))
    }
}

impl<'a, S: Send + Sync, A: Finish<Cell<'a>: Storable> + 'a, F: Fn(&S) -> &A + Sync> WordSource
    for AggregateField<'a, S, F>
{
    fn words(&self, chunk: &Chunk, out: &mut Vec<Option<i64>>) -> Result<()> {
        chunk
            .ids(self.groups.slot)
            .iter()
            .try_for_each(|&id| self.cell(self.groups.exported(), id).map(|cell| out.push(cell.stored())))
    }
}

impl<'a, S: Send + Sync, A: Finish<Cell<'a>: Storable> + 'a, F: Fn(&S) -> &A + Sync> Exportable
    for AggregateField<'a, S, F>
{
    fn export(&self) -> Option<Export<'_>> {
        Some(Export::new(self.groups.slot, Exported::Words(self)))
    }
}
