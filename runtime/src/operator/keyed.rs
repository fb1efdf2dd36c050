//! The side of a join or a numbering that is built: it gathers keys and row ids, morsel by morsel.

use std::sync::{Arc, OnceLock};

use super::filter::keys::{BuiltKeys, KeyFilter};
use crate::base::buffers::sized;
use crate::base::error::Result;
use crate::chunk::selection::select;
use crate::chunk::{Chunk, Scratch, Slot};
use crate::key::keys::Keys;
use crate::key::part::{KeyPart, width};
use crate::key::rows::{Cutter, KeyedRows};
use crate::key::set::{KeySet, key_sets_of};
use crate::pipeline::row_ids::RowIds;
use crate::pipeline::{Flow, Local, Morsel, Transient};
use crate::run::context::Context;
use crate::vector::charged::ChargedVec;
use crate::vector::morsel_list::MorselList;

/// What the workers of a build have gathered.
pub(super) struct BuildSide<'a> {
    pub key: Vec<&'a KeyPart<'a>>,
    pub slots: &'a [Slot],
    pub pieces: MorselList<KeyedRows<'a>>,
    /// If they are kept: the rows that can match nothing.
    pub keyless: Option<MorselList<RowIds<'a>>>,
    pub keys: OnceLock<BuiltKeys>,
}

impl<'a> BuildSide<'a> {
    pub fn new(key: Vec<&'a KeyPart<'a>>, slots: &'a [Slot], keeps_keyless: bool) -> Self {
        Self {
            key,
            slots,
            pieces: MorselList::default(),
            keyless: keeps_keyless.then(MorselList::default),
            keys: OnceLock::new(),
        }
    }

    pub fn local(&self) -> Box<dyn Local + '_> {
        Box::new(LocalBuild {
            side: self,
            keys: Keys::default(),
            mask: Vec::new(),
            positions: Vec::new(),
            rows: RowIds::new(self.slots),
            words: (0..width(&self.key)).map(|_| ChargedVec::new()).collect(),
            is_usable: ChargedVec::new(),
            cutter: Cutter::default(),
        })
    }

    /// Finds the sets of the rows' keys, and lets the filters use them.
    pub fn publish_keys(&self, pieces: &[KeyedRows<'_>], context: &Context) -> Result<&[Arc<KeySet>]> {
        let keys = if pieces.is_empty() { BuiltKeys::NoRows } else { BuiltKeys::Sets(key_sets_of(pieces, context)?) };
        let _ = self.keys.set(keys);
        Ok(self.key_sets())
    }

    /// By column. None if there are no rows.
    pub fn key_sets(&self) -> &[Arc<KeySet>] {
        if let Some(BuiltKeys::Sets(sets)) = self.keys.get() { sets } else { &[] }
    }

    /// Rejects rows whose `value` is not among those of one part of the key.
    pub fn filter<'p>(&'p self, part: usize, value: &'p KeyPart<'p>) -> KeyFilter<'p> {
        KeyFilter { keys: &self.keys, column: width(&self.key[..part]), value }
    }
}

struct LocalBuild<'g, 'a> {
    side: &'g BuildSide<'a>,
    keys: Keys,
    mask: Vec<bool>,
    positions: Vec<u32>,
    rows: RowIds<'a>,
    words: Vec<ChargedVec<i64>>,
    /// By row, if the keyless ones are kept.
    is_usable: ChargedVec<bool>,
    cutter: Cutter<'a>,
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
                rows.pick(&ChargedVec::positions(rows.len, context, |row| self.is_usable[row] == usable)?, context)
            };
            keyless.push(morsel.number, pick(false)?);
            rows = pick(true)?;
        }
        self.is_usable.clear();
        self.cutter.cut(morsel.number, rows, &mut self.words, context).map(|()| Flow::Continue)
    }

    fn combine(self: Box<Self>, _: &Context) -> Result<()> {
        self.cutter.finish().for_each(|(morsel, piece)| self.side.pieces.push(morsel, piece));
        Ok(())
    }
}
