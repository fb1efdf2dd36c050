//! The probe of an inner join.

use std::sync::Arc;

use super::Join;
use super::table::{JoinTable, Lookup};
use crate::base::buffers::sized;
use crate::base::error::Result;
use crate::chunk::selection::{gather, select};
use crate::chunk::{Chunk, Slot};
use crate::key::keys::Keys;
use crate::key::part::KeyPart;
use crate::pipeline::{Downstream, Flow, Operator, Stage};

pub struct Probe<'a, 'j> {
    pub join: &'a Join<'j>,
    pub key: &'a [&'a KeyPart<'a>],
    /// The slots of the probe side that are read after the join.
    pub carried: &'a [Slot],
}

impl Operator for Probe<'_, '_> {
    fn rejects_all(&self) -> bool {
        self.join.table.get().is_none()
    }

    fn stage(&self) -> Box<dyn Stage + '_> {
        let table = self.join.table.get().expect("an empty build skips the pipeline");
        Box::new(JoinProbeStage { probe: self, table, buffers: Buffers::default() })
    }
}

/// It holds its table, which can be freed.
struct JoinProbeStage<'a, 'j> {
    probe: &'a Probe<'a, 'j>,
    table: Arc<JoinTable>,
    buffers: Buffers,
}

impl Stage for JoinProbeStage<'_, '_> {
    fn push(&mut self, chunk: &mut Chunk, next: &mut Downstream<'_, '_>) -> Result<Flow> {
        let Probe { join, key, carried } = *self.probe;
        TableProbe { table: &self.table, slots: join.build_side.slots, key, carried }.push(
            &mut self.buffers,
            chunk,
            next,
        )
    }
}

/// A probe whose table is built.
#[derive(Clone, Copy)]
pub(super) struct TableProbe<'a> {
    pub table: &'a JoinTable,
    pub slots: &'a [Slot],
    pub key: &'a [&'a KeyPart<'a>],
    pub carried: &'a [Slot],
}

impl Operator for TableProbe<'_> {
    fn rejects_all(&self) -> bool {
        false
    }

    fn stage(&self) -> Box<dyn Stage + '_> {
        Box::new(ProbeStage(*self, Buffers::default()))
    }
}

struct ProbeStage<'a>(TableProbe<'a>, Buffers);

#[derive(Default)]
struct Buffers {
    keys: Keys,
    lookup: Lookup,
    pairs: Pairs,
    out: Chunk,
}

impl Stage for ProbeStage<'_> {
    fn push(&mut self, chunk: &mut Chunk, next: &mut Downstream<'_, '_>) -> Result<Flow> {
        self.0.push(&mut self.1, chunk, next)
    }
}

impl TableProbe<'_> {
    fn push(self, buffers: &mut Buffers, chunk: &mut Chunk, next: &mut Downstream<'_, '_>) -> Result<Flow> {
        let (probe, table, Buffers { keys, lookup, pairs, out }) = (self, self.table, buffers);
        keys.evaluate(probe.key, chunk, next.scratch, next.context)?;
        let (positions, buckets) = table.look_up(keys, chunk.len(), lookup);
        let add_slots = |chunk: &mut Chunk, entries: &[u32]| {
            probe.slots.iter().zip(&table.ids).for_each(|(&slot, ids)| gather(ids, entries, chunk.add_slot(slot)));
        };
        if table.starts.is_empty() {
            chunk.retain(positions);
            add_slots(chunk, buckets);
            return next.push(chunk);
        }
        if table.is_unique {
            let (positions, entries) = pairs.only_matches(table, keys, positions, buckets);
            chunk.retain(positions);
            add_slots(chunk, entries);
            return next.push(chunk);
        }
        let mut candidates = Candidates { positions, buckets, starts: &table.starts, taken: 0 };
        while !candidates.positions.is_empty() {
            pairs.take_from(&mut candidates, next.context.tuning().chunk_rows);
            for (built, probed) in table.words.iter().zip(&keys.columns) {
                pairs.keep_equal(built, probed.words());
            }
            out.gather_from(chunk, probe.carried, &pairs.positions[..pairs.len]);
            add_slots(out, &pairs.entries[..pairs.len]);
            if next.push(out)? == Flow::Finished {
                return Ok(Flow::Finished);
            }
        }
        Ok(Flow::Continue)
    }
}

/// The rows of a chunk that have yet to meet the entries of their buckets.
struct Candidates<'a> {
    positions: &'a [u32],
    buckets: &'a [u32],
    starts: &'a [u32],
    /// The entries that the first row has met.
    taken: u32,
}

/// Probe rows, each beside an entry of the table.
#[derive(Default)]
pub(super) struct Pairs {
    pub positions: Vec<u32>,
    pub entries: Vec<u32>,
    pub len: usize,
    are_equal: Vec<bool>,
}

/// This many pairs are written for every row, so that a short bucket costs no branch.
const UNROLL: usize = 4;

impl Pairs {
    /// For a table whose keys are all different: the rows that have a match, and its entry. Most find it first in
    /// their bucket.
    fn only_matches(&mut self, table: &JoinTable, keys: &Keys, rows: &[u32], buckets: &[u32]) -> (&[u32], &[u32]) {
        let (entries, are_equal) = (sized(&mut self.entries, rows.len()), sized(&mut self.are_equal, rows.len()));
        gather(&table.starts, buckets, entries);
        are_equal.fill(true);
        let columns = || table.words.iter().zip(&keys.columns).map(|(built, probed)| (&built[..], probed.words()));
        for (built, probed) in columns() {
            for ((is_equal, &row), &entry) in are_equal.iter_mut().zip(rows).zip(&*entries) {
                *is_equal &= built[entry as usize] == probed[row as usize];
            }
        }
        are_equal.iter_mut().for_each(|is_equal| *is_equal = !*is_equal);
        let missed = select(are_equal, &mut self.positions);
        are_equal.iter_mut().for_each(|is_equal| *is_equal = !*is_equal);
        for candidate in missed.iter().map(|&candidate| candidate as usize) {
            let row = rows[candidate] as usize;
            let is_match = |&entry: &u32| columns().all(|(built, probed)| built[entry as usize] == probed[row]);
            if let Some(entry) = table.entries(buckets[candidate]).skip(1).find(is_match) {
                (entries[candidate], are_equal[candidate]) = (entry, true);
            }
        }
        let count = select(are_equal, &mut self.positions).len();
        for (kept, position) in self.positions[..count].iter_mut().enumerate() {
            (entries[kept], *position) = (entries[*position as usize], rows[*position as usize]);
        }
        (&self.positions[..count], &entries[..count])
    }

    fn take_from(&mut self, candidates: &mut Candidates<'_>, limit: usize) {
        let (positions, entries) =
            (sized(&mut self.positions, limit + UNROLL), sized(&mut self.entries, limit + UNROLL));
        let (mut len, mut finished, mut taken) = (0, 0, candidates.taken);
        for (&position, &bucket) in candidates.positions.iter().zip(candidates.buckets) {
            let first = candidates.starts[bucket as usize] + taken;
            let left = (candidates.starts[bucket as usize + 1] - first) as usize;
            let count = left.min(limit - len);
            let mut write = |count: usize| {
                positions[len..len + count].fill(position);
                for (offset, entry) in entries[len..len + count].iter_mut().enumerate() {
                    *entry = first.wrapping_add(offset as u32);
                }
            };
            if count <= UNROLL {
                write(UNROLL)
            } else {
                write(count)
            }
            len += count;
            if count < left {
                taken += count as u32;
                break;
            }
            (finished, taken) = (finished + 1, 0);
        }
        candidates.positions = &candidates.positions[finished..];
        candidates.buckets = &candidates.buckets[finished..];
        (candidates.taken, self.len) = (taken, len);
    }

    /// The keys are compared in a loop of their own, whose cache misses overlap.
    pub fn keep_equal(&mut self, built: &[i64], probed: &[i64]) {
        let (positions, entries) = (&mut self.positions[..self.len], &mut self.entries[..self.len]);
        let (are_equal, mut kept) = (sized(&mut self.are_equal, self.len), 0);
        for ((is_equal, &position), &entry) in are_equal.iter_mut().zip(&*positions).zip(&*entries) {
            *is_equal = built[entry as usize] == probed[position as usize];
        }
        for (pair, &is_equal) in are_equal.iter().enumerate() {
            (positions[kept], entries[kept]) = (positions[pair], entries[pair]);
            kept += usize::from(is_equal);
        }
        self.len = kept;
    }
}
