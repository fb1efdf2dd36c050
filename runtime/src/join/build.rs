//! A worker's side of a join's build: it gathers keys and row ids, morsel by morsel.

use super::Join;
use crate::chunk::{Chunk, Scratch, sized};
use crate::context::Context;
use crate::driver::pipeline::{Local, Morsel};
use crate::error::Result;
use crate::kept::Kept;
use crate::key::part::{Keys, width};
use crate::key::words::range;
use crate::locks::lock;
use crate::selection::select;
use crate::sink::Flow;

/// The build rows of one morsel; at least one.
pub(super) struct Piece<'a> {
    pub morsel: usize,
    pub rows: Kept<'a>,
    /// One column per word of the key.
    pub words: Vec<Vec<i64>>,
    /// The least and greatest word of each column.
    pub ranges: Vec<(i64, i64)>,
}

pub(super) struct LocalBuild<'j, 'a> {
    join: &'j Join<'a>,
    keys: Keys,
    mask: Vec<bool>,
    positions: Vec<u32>,
    rows: Kept<'a>,
    words: Vec<Vec<i64>>,
    pieces: Vec<Piece<'a>>,
}

impl<'j, 'a> LocalBuild<'j, 'a> {
    pub fn new(join: &'j Join<'a>) -> Self {
        Self {
            join,
            keys: Keys::default(),
            mask: Vec::new(),
            positions: Vec::new(),
            rows: Kept::new(join.slots),
            words: vec![Vec::new(); width(join.key)],
            pieces: Vec::new(),
        }
    }
}

impl Local for LocalBuild<'_, '_> {
    fn sink(&mut self, chunk: &Chunk, scratch: &mut Scratch, context: &Context) -> Result<Flow> {
        self.keys.evaluate(self.join.key, chunk, scratch, context)?;
        let columns = self.words.iter_mut().zip(&self.keys.columns);
        if self.keys.all_usable() {
            self.rows.push(chunk, chunk.len());
            columns.for_each(|(words, column)| words.extend_from_slice(column.words()));
        } else {
            let mask = sized(&mut self.mask, chunk.len());
            mask.fill(true);
            self.keys.mask_unusable(mask);
            let positions = select(mask, &mut self.positions);
            self.rows.push_positions(chunk, positions);
            for (words, column) in columns {
                words.extend(positions.iter().map(|&position| column.words()[position as usize]));
            }
        }
        Ok(Flow::Continue)
    }

    fn end_morsel(&mut self, morsel: &Morsel<'_>, _: &Context) -> Result<Flow> {
        if self.rows.len > 0 {
            // The copies are exact in size, and the buffers serve the next morsel.
            let words = self.words.clone();
            self.words.iter_mut().for_each(Vec::clear);
            let ranges = words.iter().map(|words| range(words)).collect();
            self.pieces.push(Piece { morsel: morsel.number, rows: self.rows.take_morsel(morsel)?, words, ranges });
        }
        Ok(Flow::Continue)
    }

    fn combine(self: Box<Self>, _: &Context) -> Result<()> {
        lock(&self.join.pieces).extend(self.pieces);
        Ok(())
    }
}
