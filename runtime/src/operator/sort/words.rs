//! A whole sort by a key whose parts are all numbers, dates and the like. It is not generic, and compares integers.

use super::boundary::Boundary;
use super::packed::{KeyLayout, Packed};
use super::{SortedRows, sample};
use crate::base::error::Result;
use crate::chunk::{Chunk, Scratch, check_rows};
use crate::key::rows::KeyedRows;
use crate::pipeline::row_ids::RowIds;
use crate::pipeline::{Flow, Local, Morsel, Transient};
use crate::run::context::{Context, STRIDE};
use crate::run::tuning::Strategy;
use crate::vector::charged::ChargedVec;
use crate::vector::morsel_list::MorselList;

/// Appends the words of a chunk's keys to their columns, which have the room.
pub(super) type WriteWords<'s> =
    Box<dyn FnMut(&Chunk, &mut Scratch, &mut [ChargedVec<i64>], &Context) -> Result<()> + Send + 's>;

struct LocalWords<'s, 'a> {
    shared: &'s MorselList<KeyedRows<'a>>,
    write: WriteWords<'s>,
    rows: RowIds<'a>,
    words: Vec<ChargedVec<i64>>,
}

impl Local for LocalWords<'_, '_> {
    fn sink(&mut self, chunk: &Chunk, scratch: &mut Scratch, context: &Context) -> Result<Flow> {
        self.words.iter_mut().try_for_each(|words| words.reserve(chunk.len(), context).map(drop))?;
        (self.write)(chunk, scratch, &mut self.words, context)?;
        self.rows.push(chunk, chunk.len(), context).map(|()| Flow::Continue)
    }

    fn settle(&mut self, batch: &dyn Transient, worker: usize, context: &Context) -> Result<()> {
        self.rows.settle(batch, worker, context)
    }

    fn end_morsel(&mut self, morsel: &Morsel, context: &Context) -> Result<Flow> {
        let rows = self.rows.take();
        KeyedRows::cut(morsel.number, rows, &mut self.words, self.shared, context).map(|()| Flow::Continue)
    }
}

impl<'a> SortedRows<'a> {
    pub(super) fn local_words<'s>(&'s self, width: usize, write: WriteWords<'s>) -> Box<dyn Local + 's> {
        let (rows, words) = (RowIds::new(self.slots), (0..width).map(|_| ChargedVec::new()).collect());
        Box::new(LocalWords { shared: &self.pieces, write, rows, words })
    }

    pub(super) fn sort_words(&self, pieces: Vec<KeyedRows<'a>>, context: &Context) -> Result<()> {
        check_rows(KeyedRows::count(&pieces), "a sort")?;
        let narrow = KeyLayout::new(&pieces, u64::BITS);
        if narrow.is_exact {
            context.note(Strategy::PackedSort);
            return self.pick_sorted::<u64>(&narrow, context);
        }
        let wide = KeyLayout::new(&pieces, u128::BITS);
        context.note(if wide.is_exact { Strategy::WideSort } else { Strategy::PrefixSort });
        self.pick_sorted::<u128>(&wide, context)
    }

    fn pick_sorted<T: Packed>(&self, layout: &KeyLayout<'_, 'a>, context: &Context) -> Result<()> {
        let sorted = sample::sort::<T>(layout, context)?;
        let sorted = &sorted[self.bounds.start.min(sorted.len())..self.bounds.end.min(sorted.len())];
        let mut rows = RowIds::new(self.slots);
        rows.len = sorted.len();
        for (column, ids) in rows.ids.iter_mut().enumerate() {
            // Only the search for boundaries reads a window's class, and that is done here.
            *ids = if self.class == Some(self.slots[column]) {
                ChargedVec::filled(0, sorted.len(), context)
            } else {
                ids_of(layout, column, sorted, context)
            }?;
        }
        if self.class.is_some() {
            let _ = self.boundaries.set(in_parallel(sorted.len(), context, |position| {
                let (a, b) = (sorted[position.saturating_sub(1)], sorted[position]);
                let are_peers = layout.ties(a, b) && (layout.is_exact || layout.compare(a, b).is_eq());
                Boundary::new(position == 0 || !layout.begin_alike(a, b), !are_peers)
            })?);
        }
        self.result.set(rows);
        Ok(())
    }
}

fn ids_of<T: Packed>(
    layout: &KeyLayout<'_, '_>,
    column: usize,
    sorted: &[T],
    context: &Context,
) -> Result<ChargedVec<u32>> {
    // Ids that count up, as those of a plain scan do, need not be fetched from all over memory.
    let firsts = context.map(sorted.len(), layout.pieces.iter().collect(), &|piece| {
        let ids = &piece.rows.ids[column];
        Ok((ids.iter().zip(0..).fold(0, |strays, (id, row)| strays | id.wrapping_sub(row) ^ ids[0]) == 0)
            .then_some(ids[0]))
    })?;
    let columns = Vec::from_iter(layout.pieces.iter().map(|piece| &piece.rows.ids[column][..]));
    in_parallel(sorted.len(), context, |position| {
        let (piece, row) = layout.locate(sorted[position]);
        firsts[piece].map_or_else(|| columns[piece][row], |first| first.wrapping_add(row as u32))
    })
}

fn in_parallel<T: Copy + Default + Send>(
    len: usize,
    context: &Context,
    item: impl Fn(usize) -> T + Sync,
) -> Result<ChargedVec<T>> {
    let mut items = ChargedVec::filled(T::default(), len, context)?;
    context.map(len, items.chunks_mut(STRIDE).enumerate().collect(), &|(part, items)| {
        items.iter_mut().zip(part * STRIDE..).for_each(|(out, position)| *out = item(position));
        Ok(())
    })?;
    Ok(items)
}
