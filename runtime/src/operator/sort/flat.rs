//! A whole sort by a key of words or of bytes. It is not generic, and compares integers.

use super::SortedRows;
use super::bytes::ByteRows;
use super::packed::{Packed, Places};
use crate::base::buffers::sized;
use crate::base::error::Result;
use crate::chunk::{Chunk, Scratch};
use crate::key::rows::{Cutter, KeyedRows};
use crate::key::sort::Shape;
use crate::key::sort::entries::Flat;
use crate::memory::Charge;
use crate::operator::numbering::rows::counts_up;
use crate::pipeline::row_ids::RowIds;
use crate::pipeline::{Flow, Local, Morsel, Transient};
use crate::run::context::Context;
use crate::vector::charged::ChargedVec;
use crate::vector::slab::{Slab, Ticket};

/// Runs the kernel of the keys, which fills the [`Flat`].
pub(super) type WriteKeys<'s> = Box<dyn FnMut(&Chunk, &mut Scratch, &mut Flat) -> Result<()> + Send + 's>;

struct LocalFlat<'s, 'a> {
    shared: &'s SortedRows<'a>,
    write: WriteKeys<'s>,
    /// Its bytes are those of the whole morsel.
    keys: Flat,
    bytes_charge: Charge,
    rows: RowIds<'a>,
    words: Vec<ChargedVec<i64>>,
    cutter: Cutter<'a>,
    bytes: Slab<u8>,
    /// Of each morsel that has bytes.
    tickets: Vec<(usize, Ticket)>,
}

impl Local for LocalFlat<'_, '_> {
    fn sink(&mut self, chunk: &Chunk, scratch: &mut Scratch, context: &Context) -> Result<Flow> {
        self.keys.rows = chunk.len();
        sized(&mut self.keys.words, chunk.len() * self.words.len());
        (self.write)(chunk, scratch, &mut self.keys)?;
        self.bytes_charge.set(self.keys.bytes.capacity(), context.meter())?;
        for (words, of_chunk) in self.words.iter_mut().zip(self.keys.words.chunks(chunk.len())) {
            words.copy_in(of_chunk, context)?;
        }
        self.rows.push(chunk, chunk.len(), context).map(|()| Flow::Continue)
    }

    fn settle(&mut self, batch: &dyn Transient, worker: usize, context: &Context) -> Result<()> {
        self.rows.settle(batch, worker, context)
    }

    fn end_morsel(&mut self, morsel: &Morsel, context: &Context) -> Result<Flow> {
        if !self.keys.bytes.is_empty() {
            self.keys.bytes.extend(ByteRows::PADDING);
            self.tickets.push((morsel.number, self.bytes.copy_in(&self.keys.bytes, context)?));
            self.keys.bytes.clear();
        }
        self.cutter.cut(morsel.number, self.rows.take(), &mut self.words, context).map(|()| Flow::Continue)
    }

    fn combine(self: Box<Self>, _: &Context) -> Result<()> {
        let (bytes, mut tickets, mut start) = (self.bytes.seal(), self.tickets.iter().peekable(), 0);
        for (morsel, piece) in self.cutter.finish() {
            if tickets.next_if(|(earlier, _)| *earlier != morsel).is_some() {
                start = 0;
            }
            if let Some((_, ticket)) = tickets.peek() {
                let ends = piece.words[0].clone();
                let start = std::mem::replace(&mut start, ends[ends.len() - 1] as usize);
                self.shared.bytes.push(morsel, ByteRows { bytes: bytes.run(ticket), start, ends });
            }
            self.shared.pieces.push(morsel, piece);
        }
        Ok(())
    }
}

impl<'a> SortedRows<'a> {
    pub(super) fn local_flat<'s>(&'s self, shape: Shape, write: WriteKeys<'s>) -> Box<dyn Local + 's> {
        let width = if let Shape::Words(width) = shape { width } else { 1 };
        // The rows of a window come in the order of their numbers.
        let rows = RowIds::new(if self.window.is_some() { &[] } else { self.slots });
        let words = (0..width).map(|_| ChargedVec::new()).collect();
        let (keys, bytes_charge, cutter, bytes, tickets) = Default::default();
        Box::new(LocalFlat { shared: self, write, keys, bytes_charge, rows, words, cutter, bytes, tickets })
    }

    /// Makes the result of the keys that lie within the bounds.
    pub(super) fn pick<T: Packed>(
        &self,
        pieces: &[KeyedRows<'_>],
        places: Places,
        sorted: &[T],
        context: &Context,
    ) -> Result<()> {
        let sorted = &sorted[self.bounds.start.min(sorted.len())..self.bounds.end.min(sorted.len())];
        let mut rows = RowIds::new(self.slots);
        rows.len = sorted.len();
        for (column, ids) in rows.ids.iter_mut().enumerate() {
            // Ids that count up, as those of a plain scan do, need not be fetched from all over memory.
            let (firsts, columns): (Vec<_>, _) = if self.window.is_some() {
                let mut before = 0;
                (pieces.iter().map(|piece| (Some(before), before += piece.rows.len as u32).0).collect(), Vec::new())
            } else {
                let columns = Vec::from_iter(pieces.iter().map(|piece| &piece.rows.ids[column][..]));
                (context.map(sorted.len(), columns.clone(), &|ids| Ok(counts_up(ids).then(|| ids[0])))?, columns)
            };
            let (firsts, columns): (&[Option<u32>], _) = (&firsts, &columns[..]);
            *ids = ChargedVec::from_fn_in_parallel(sorted.len(), context, move |position| {
                let (piece, row) = places.locate(sorted[position]);
                firsts[piece].map_or_else(|| columns[piece][row], |first| first + row as u32)
            })?;
        }
        self.result.set(rows);
        Ok(())
    }
}
