//! The words of an interned key by the row of its only table, which a join may repeat many times.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

use super::words::{Mark, Words};
use crate::base::error::Result;
use crate::chunk::{Chunk, MAX_ROWS, Slot};
use crate::pipeline::Scan;
use crate::run::context::Context;
use crate::run::tuning::Strategy;
use crate::vector::charged::ChargedVec;

const UNKNOWN: u32 = 0;
const MISSING: u32 = 1;
const FIRST_CODE: u32 = 2;

pub(super) struct RowWords<'a> {
    slot: Slot,
    table: Scan<'a>,
    rows_seen: AtomicUsize,
    /// Filled as rows arrive, so that the expression runs for no other.
    entries: OnceLock<Result<ChargedVec<AtomicU32>>>,
}

impl<'a> RowWords<'a> {
    pub fn new(slot: Slot, table: Scan<'a>) -> Self {
        Self { slot, table, rows_seen: AtomicUsize::new(0), entries: OnceLock::new() }
    }

    /// Whether enough rows have gone by to show that they repeat, with this many more.
    pub fn pays(&self, rows: usize) -> bool {
        let repeats = |all| self.rows_seen.fetch_add(rows, Relaxed) > all;
        // The kept rows of a stream cost far more than their entries, so those need no evidence.
        let is_stream = matches!(self.table, Scan::Streamed(_));
        self.entries.get().is_some()
            || self.rows().is_some_and(|all| (is_stream || repeats(all)) && all < MAX_ROWS - FIRST_CODE as usize)
    }

    /// `None` while the ids point into batches.
    fn rows(&self) -> Option<usize> {
        match self.table {
            Scan::Resident(table) => Some(table.rows()),
            Scan::Streamed(stream) => stream.kept_rows(),
        }
    }

    /// `intern` gets the rows that have not been seen.
    pub fn evaluate(
        &self,
        chunk: &Chunk,
        out: &mut Words,
        intern: impl FnOnce(&Chunk, &mut Words) -> Result<()>,
        context: &Context,
    ) -> Result<()> {
        let entries = self.entries.get_or_init(|| {
            context.note(Strategy::KeyPerRow);
            ChargedVec::from_fn(self.rows().unwrap_or(0), context, |_| AtomicU32::new(UNKNOWN))
        });
        let (entries, ids) = (&entries.as_ref().map_err(Clone::clone)?[..], chunk.ids(self.slot));
        // Not every table numbers its rows from zero.
        if ids.iter().any(|&id| id as usize >= entries.len()) {
            return intern(chunk, out);
        }
        let is_unknown = |&position: &u32| entries[ids[position as usize] as usize].load(Relaxed) == UNKNOWN;
        let unknown = Vec::from_iter((0..ids.len() as u32).filter(is_unknown));
        if !unknown.is_empty() {
            let mut new = Chunk::default();
            new.copy_from(chunk, 0..chunk.len());
            new.retain(&unknown);
            intern(&new, out)?;
            for (position, (&id, &word)) in new.ids(self.slot).iter().zip(out.words()).enumerate() {
                let is_missing = out.marks().is_some_and(|marks| marks[position] != Mark::Present);
                entries[id as usize].store(if is_missing { MISSING } else { word as u32 + FIRST_CODE }, Relaxed);
            }
        }
        let mut out = out.reset(ids.len());
        for (position, &id) in ids.iter().enumerate() {
            let code = entries[id as usize].load(Relaxed).checked_sub(FIRST_CODE);
            out.set(position, code.map(i64::from).ok_or(Mark::Missing));
        }
        Ok(())
    }
}
