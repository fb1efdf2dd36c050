//! The build rows of a right or full join that found no match: the source of one more pipeline.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use super::Join;
use crate::base::error::Result;
use crate::chunk::{Chunk, Slot};
use crate::pipeline::row_ids::RowIds;
use crate::pipeline::{Resident, Scan};
use crate::run::context::Context;
use crate::vector::charged::ChargedVec;
use crate::vector::morsel_list::MorselList;

pub struct Unmatched<'a, 'j> {
    join: &'a Join<'j>,
    /// The slots of the probe side, and the one that says whether it is there.
    zeros: Vec<Slot>,
    ones: &'a [Slot],
    rows: OnceLock<RowIds<'j>>,
}

impl<'j> Join<'j> {
    /// `marker` is that of a full join.
    pub fn unmatched<'a>(&'a self, missing: &[Slot], probed: Slot, marker: &'a [Slot]) -> Unmatched<'a, 'j> {
        Unmatched { join: self, zeros: [missing, &[probed]].concat(), ones: marker, rows: OnceLock::new() }
    }

    fn unmatched_rows(&self, context: &Context) -> Result<RowIds<'j>> {
        let mut rows = RowIds::new(self.build_side.slots);
        if let (Some(table), Some(matched)) = (self.table.get(), self.matched.get()) {
            let entries = ChargedVec::positions(table.rows, context, |entry| !matched[entry].load(Relaxed))?;
            for (ids, built) in rows.ids.iter_mut().zip(&table.ids) {
                *ids = built.gather(&entries, context)?;
            }
            rows.len = entries.len();
        }
        for keyless in self.build_side.keyless.iter().flat_map(MorselList::take) {
            rows.append(&keyless, 0..keyless.len, context)?;
        }
        Ok(rows)
    }
}

impl<'j> Unmatched<'_, 'j> {
    pub fn scan(&self) -> Scan<'_> {
        Scan::Resident(self)
    }

    fn get(&self) -> &RowIds<'j> {
        self.rows.get().expect("a scan is opened first")
    }
}

impl Resident for Unmatched<'_, '_> {
    fn rows(&self) -> usize {
        self.get().len
    }

    fn open(&self, context: &Context) -> Result<usize> {
        let _ = self.rows.set(self.join.unmatched_rows(context)?);
        Ok(self.rows())
    }

    fn fill(&self, positions: Range<usize>, chunk: &mut Chunk) {
        self.get().fill(positions, chunk);
        self.zeros.iter().for_each(|&slot| chunk.add_slot(slot).fill(0));
        self.ones.iter().for_each(|&slot| chunk.add_slot(slot).fill(1));
    }
}
