//! Tests rows against the keys of a join or a numbering, long before they reach it.

use std::sync::{Arc, OnceLock};

use super::dictionary::FileColumn;
use super::{Condition, Tools};
use crate::base::error::Result;
use crate::chunk::{Chunk, Scratch};
use crate::key::index::KeyIndex;
use crate::key::part::KeyPart;
use crate::key::set::KeySet;
use crate::key::zoned::ZoneProbe;

/// The keys that a breaker has found.
pub(crate) enum BuiltKeys {
    NoRows,
    /// By column.
    Sets(Vec<Arc<KeySet>>),
    /// They were given up, or their build has failed and rows must reach its probe to show that.
    Unknown,
}

/// Rejects the rows whose `value` is not in one column of the keys.
#[derive(Clone, Copy)]
pub struct KeyFilter<'a> {
    /// Unset until the breaker is finalized.
    pub(crate) keys: &'a OnceLock<BuiltKeys>,
    pub(crate) column: usize,
    pub(crate) value: &'a KeyPart<'a>,
}

impl Condition for KeyFilter<'_> {
    fn rejects_all(&self) -> bool {
        matches!(self.keys.get(), Some(BuiltKeys::NoRows))
    }

    fn is_idle(&self) -> bool {
        !matches!(self.keys.get(), Some(BuiltKeys::Sets(_)))
    }

    fn is_advisory(&self) -> bool {
        true
    }

    fn rules_out(&self, chunk: &Chunk, probe: &mut ZoneProbe, scratch: &mut Scratch) -> bool {
        let Some(BuiltKeys::Sets(sets)) = self.keys.get() else { return false };
        self.value.zone_bounds(chunk, probe, scratch).is_some_and(|bounds| !sets[self.column].may_overlap(bounds))
    }

    fn rules_out_batch(&self, chunk: &Chunk, probe: &mut ZoneProbe, scratch: &mut Scratch) -> bool {
        let Some(BuiltKeys::Sets(sets)) = self.keys.get() else { return false };
        self.value.batch_bounds(chunk, probe, scratch).is_some_and(|bounds| !sets[self.column].may_overlap(bounds))
    }

    fn seek(&self) {
        let (Some(BuiltKeys::Sets(sets)), Some(KeyIndex { index, seek })) = (self.keys.get(), &self.value.index) else {
            return;
        };
        let most = Some(index.most_keys()).filter(|&most| most > 0 && self.value.width() == 1);
        if let Some(words) = most.and_then(|most| sets[self.column].members(most)) {
            seek(&words);
            index.end_keys(true);
        }
    }

    fn file_column(&self) -> Option<FileColumn<'_>> {
        self.value.batch_codes().map(|(column, slot)| FileColumn(column, slot))
    }

    fn test(&self, chunk: &Chunk, tools: Tools<'_>, mask: &mut [bool]) -> Result<()> {
        let Some(BuiltKeys::Sets(sets)) = self.keys.get() else { unreachable!("an idle condition is not tested") };
        if let Some(column) = self.value.stored(tools.scratch, tools.context).filter(|_| self.value.width() == 1) {
            sets[self.column].test_column(column, chunk, mask, tools.context);
            return Ok(());
        }
        tools.keys.evaluate(&[self.value], chunk, tools.scratch, tools.context)?;
        sets[self.column].test(tools.keys.columns[0].words(), mask, tools.context);
        tools.keys.mask_unusable(mask);
        Ok(())
    }
}
