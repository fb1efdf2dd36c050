//! A worker's side of a join's build: it gathers keys and row ids, morsel by morsel.

use std::sync::Mutex;

use crate::chunk::{Chunk, Scratch, Slot, sized};
use crate::context::Context;
use crate::driver::pipeline::{Local, Morsel, Transient};
use crate::error::Result;
use crate::kept::Kept;
use crate::key::keys::Keys;
use crate::key::part::{KeyPart, width};
use crate::key::piece::Piece;
use crate::locks::{append, lock, take};
use crate::memory::Held;
use crate::selection::select;
use crate::sink::Flow;

/// What the workers of a build have gathered.
pub(super) struct BuildSide<'a> {
    pub key: Vec<&'a KeyPart<'a>>,
    pub slots: &'a [Slot],
    pieces: Mutex<Vec<Piece<'a>>>,
    /// If they are kept: the rows that can match nothing, by morsel.
    pub keyless: Option<Mutex<Vec<(usize, Kept<'a>)>>>,
}

impl<'a> BuildSide<'a> {
    pub fn new(key: Vec<&'a KeyPart<'a>>, slots: &'a [Slot], keeps_keyless: bool) -> Self {
        Self { key, slots, pieces: Mutex::default(), keyless: keeps_keyless.then(Mutex::default) }
    }

    pub fn local(&self) -> Box<dyn Local + '_> {
        Box::new(LocalBuild {
            side: self,
            keys: Keys::default(),
            mask: Vec::new(),
            positions: Vec::new(),
            rows: Kept::new(self.slots),
            words: (0..width(&self.key)).map(|_| Held::new()).collect(),
            is_usable: Held::new(),
            pieces: Vec::new(),
        })
    }

    pub fn put_back(&self, pieces: Vec<Piece<'a>>) {
        *lock(&self.pieces) = pieces;
    }

    /// In source order.
    pub fn take_pieces(&self) -> Vec<Piece<'a>> {
        let mut pieces = take(&self.pieces);
        pieces.sort_by_key(|piece| piece.morsel);
        pieces
    }
}

struct LocalBuild<'g, 'a> {
    side: &'g BuildSide<'a>,
    keys: Keys,
    mask: Vec<bool>,
    positions: Vec<u32>,
    rows: Kept<'a>,
    words: Vec<Held<i64>>,
    /// By row, if the keyless ones are kept.
    is_usable: Held<bool>,
    pieces: Vec<Piece<'a>>,
}

impl Local for LocalBuild<'_, '_> {
    fn sink(&mut self, chunk: &Chunk, scratch: &mut Scratch, context: &Context) -> Result<Flow> {
        self.keys.evaluate(&self.side.key, chunk, scratch, context)?;
        let (columns, keeps_all) = (self.words.iter_mut().zip(&self.keys.columns), self.side.keyless.is_some());
        if self.keys.all_usable() && !keeps_all {
            self.rows.push(chunk, chunk.len(), context)?;
            for (words, column) in columns {
                words.reserve(chunk.len(), context)?.extend_from_slice(column.words());
            }
            return Ok(Flow::Continue);
        }
        let mask = sized(&mut self.mask, chunk.len());
        mask.fill(true);
        self.keys.mask_unusable(mask);
        let positions = select(mask, &mut self.positions);
        for (words, column) in columns {
            words
                .reserve(positions.len(), context)?
                .extend(positions.iter().map(|&position| column.words()[position as usize]));
        }
        if keeps_all {
            self.rows.push(chunk, chunk.len(), context)?;
            self.is_usable.copy_in(mask, context)?;
        } else {
            self.rows.push_positions(chunk, positions, context)?;
        }
        Ok(Flow::Continue)
    }

    fn settle(&mut self, batch: &dyn Transient, worker: usize, context: &Context) -> Result<()> {
        self.rows.settle(batch, worker, context)
    }

    fn end_morsel(&mut self, morsel: &Morsel, context: &Context) -> Result<Flow> {
        let mut rows = self.rows.take();
        if let Some(keyless) = self.side.keyless.as_ref().filter(|_| self.is_usable.contains(&false)) {
            let pick = |usable: bool| {
                rows.pick(&Held::positions(rows.len, context, |row| self.is_usable[row] == usable)?, context)
            };
            let unusable = pick(false)?;
            lock(keyless).push((morsel.number, unusable));
            rows = pick(true)?;
        }
        self.is_usable.clear();
        Piece::cut(morsel.number, rows, &mut self.words, &mut self.pieces, context)?;
        Ok(Flow::Continue)
    }

    fn combine(self: Box<Self>, _: &Context) -> Result<()> {
        append(&self.side.pieces, self.pieces);
        Ok(())
    }
}
