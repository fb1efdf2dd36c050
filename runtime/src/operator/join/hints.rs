//! Parts of a key that can fail, and are evaluated ahead of their guards. Once one has, rows are found by the others.
//!
//! Their conditions are tested on each pair anyway, and so fail in their written place, if at all.

use std::sync::{Mutex, OnceLock};

use super::Join;
use super::table::JoinTable;
use crate::base::error::Result;
use crate::base::locks::lock;
use crate::key::part::{KeyPart, width};
use crate::key::rows::KeyedRows;
use crate::pipeline::row_ids::RowIds;
use crate::run::context::{Context, STRIDE};
use crate::run::tuning::Strategy;
use crate::vector::charged::ChargedVec;

#[derive(Default)]
pub(super) struct Hints {
    /// They are the last parts of the probe's key.
    pub count: usize,
    /// Its only ids are entries of the join's table.
    unhinted: OnceLock<JoinTable>,
    building: Mutex<()>,
}

impl Join<'_> {
    /// Makes hints of the last parts of the key so far.
    #[must_use]
    pub fn hinted(self, count: usize) -> Self {
        Self { hints: Hints { count, ..Hints::default() }, ..self }
    }

    /// If a hint has failed on either side: a table without the hints, and the words of its key.
    pub(super) fn unhinted(
        &self,
        table: &JoinTable,
        key: &[&KeyPart<'_>],
        context: &Context,
    ) -> Result<Option<(&JoinTable, usize)>> {
        let (Hints { count, unhinted, building }, end) = (&self.hints, key.len());
        if !key[end - count..].iter().chain(&self.build_side.key[end - count..end]).any(|part| part.has_failed()) {
            return Ok(None);
        }
        let (words, _building) = (width(&key[..end - count]), unhinted.get().is_none().then(|| lock(building)));
        if unhinted.get().is_none() {
            context.note(Strategy::HintDropped);
            let piece = |start: usize| {
                let (entries, mut rows) = (start..table.rows.min(start + STRIDE), RowIds::new(&[0]));
                rows.ids[0] = ChargedVec::from_fn(entries.len(), context, |row| (start + row) as u32)?;
                rows.len = entries.len();
                let words = table.words[..words].iter().map(|all| ChargedVec::copy_of(&all[entries.clone()], context));
                Ok(KeyedRows::new(rows, words.collect::<Result<_>>()?))
            };
            let pieces = (0..table.rows).step_by(STRIDE).map(piece).collect::<Result<Vec<_>>>()?;
            let _ = unhinted.set(JoinTable::build(&pieces, context)?);
        }
        Ok(unhinted.get().map(|table| (table, words)))
    }
}
