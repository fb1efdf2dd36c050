//! The probe of every join that is more than an inner equi-join: it knows each row's matches.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::probe::{Pairs, Probe};
use super::range::Inequality;
use super::table::{JoinTable, Lookup};
use crate::base::buffers::sized;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::locks::lock;
use crate::chunk::selection::{gather, select};
use crate::chunk::{Chunk, Slot};
use crate::key::keys::Keys;
use crate::key::ranks::turn_near;
use crate::operator::filter::{Condition, Tools};
use crate::operator::group::EMPTY_GROUP;
use crate::pipeline::{Downstream, Flow, Operator, Stage};

/// Leaves ten bits of a hash.
const TURN_SHIFT: u32 = 22;

/// A slot here is the *marker*, whose id counts the row's matches up to one, or two for `Single`.
/// Where it is zero, so are the ids of the build side.
#[derive(Clone, Copy, PartialEq)]
pub enum JoinKind {
    Inner,
    Left(Slot),
    Semi,
    Anti,
    Mark(Slot),
    Single(Slot),
    /// The build side is a grouping, and a row without a match gets the aggregates of no rows.
    OrEmpty,
}

pub struct Matcher<'a, 'j> {
    pub probe: Probe<'a, 'j>,
    pub kind: JoinKind,
    pub ranges: &'a [Inequality<'a>],
    /// Tested on each pair, in this order. Each says whether a row that fails it would fail it with all later entries.
    pub conditions: &'a [(&'a dyn Condition, bool)],
    /// Whether only the first match counts, which the sort makes the nearest.
    pub nearest: bool,
    /// For a right or full join: a slot that is one in all the rows from here.
    pub probed: Option<Slot>,
    /// A slot that nothing else uses.
    pub scratch: Slot,
}

/// Checks the marker of a scalar subquery.
#[inline]
pub fn at_most_one(matches: u32, subquery: &str) -> Result<()> {
    if matches < 2 {
        Ok(())
    } else {
        Err(Error::new(ErrorKind::RowCount, format!("the subquery `{subquery}` has more than one row")))
    }
}

impl Operator for Matcher<'_, '_> {
    fn rejects_all(&self) -> bool {
        let needs_match = matches!(self.kind, JoinKind::Inner | JoinKind::Semi);
        needs_match && self.probe.rejects_all() && self.probe.join.failure.get().is_none()
    }

    fn stage(&self) -> Box<dyn Stage + '_> {
        let table = self.probe.join.table.get();
        let is_unique = self.probed.is_none()
            && self.probe.join.hints.count == 0
            && table.as_ref().is_none_or(|table| table.starts.is_empty());
        let enough = match self.kind {
            JoinKind::Inner | JoinKind::Left(_) if !self.nearest && !is_unique => None,
            JoinKind::Single(_) => Some(2),
            _ => Some(1),
        };
        Box::new(MatchStage { matcher: self, table, unhinted: None, enough, buffers: Buffers::default() })
    }
}

/// The entries that a probe row has yet to meet.
struct OpenRow {
    position: u32,
    entries: Range<u32>,
    /// Of their rank in the second dimension.
    least: u32,
}

impl Pairs {
    /// Pairs each row with its next entry. There is room for all.
    fn take_firsts(&mut self, rows: &mut [OpenRow]) {
        let (positions, firsts, mut len) = (&mut self.positions[..], &mut self.entries[..], 0);
        for OpenRow { position, entries, .. } in rows {
            let has_entry = entries.start < entries.end;
            (positions[len], firsts[len]) = (*position, entries.start);
            (len, entries.start) = (len + usize::from(has_entry), entries.start + u32::from(has_entry));
        }
        self.len = len;
    }
}

struct MatchStage<'a, 'j> {
    matcher: &'a Matcher<'a, 'j>,
    table: Option<Arc<JoinTable>>,
    /// Gives the candidates in its place, once a hint has failed. They are then in no order.
    unhinted: Option<&'a JoinTable>,
    /// The matches after which a row is decided. With `None`, each pair is a row of the result.
    enough: Option<u32>,
    buffers: Buffers,
}

#[derive(Default)]
struct Buffers {
    keys: Keys,
    other_keys: Keys,
    lookup: Lookup,
    candidates: Vec<OpenRow>,
    pairs: Pairs,
    out: Chunk,
    mask: Vec<bool>,
    positions: Vec<u32>,
    /// By probe row.
    matches: Vec<u32>,
    first_entries: Vec<u32>,
    is_hopeless: Vec<bool>,
    /// By a hash of the bucket: what its last search found.
    turns: Vec<u32>,
}

impl Stage for MatchStage<'_, '_> {
    fn push(&mut self, chunk: &mut Chunk, next: &mut Downstream<'_, '_>) -> Result<Flow> {
        if let Some(failure) = self.matcher.probe.join.failure.get() {
            return Err(lock(failure).surface());
        }
        sized(&mut self.buffers.matches, chunk.len()).fill(0);
        sized(&mut self.buffers.first_entries, chunk.len());
        let table = self.table.clone();
        if let Some(table) = table.as_deref().filter(|table| self.is_decided_by_key(table)) {
            self.find_entries(table, chunk, next)?;
        } else if let Some(table) = &table {
            sized(&mut self.buffers.is_hopeless, chunk.len()).fill(false);
            self.find_candidates(table, chunk, next)?;
            if self.meet_candidates(table, chunk, next)? == Flow::Finished {
                return Ok(Flow::Finished);
            }
        }
        if self.enough.is_some() { self.push_decided(chunk, next) } else { self.push_unmatched(chunk, next) }
    }
}

impl MatchStage<'_, '_> {
    /// Whether a row's first entry is a match, and settles it.
    fn is_decided_by_key(&self, table: &JoinTable) -> bool {
        let Matcher { conditions, ranges, probed, .. } = self.matcher;
        let is_settled = self.enough == Some(1) || self.enough.is_some() && table.starts.is_empty();
        is_settled && table.words.is_empty() && conditions.is_empty() && ranges.is_empty() && probed.is_none()
    }

    fn find_entries(&mut self, table: &JoinTable, chunk: &Chunk, next: &mut Downstream<'_, '_>) -> Result<()> {
        let Buffers { keys, lookup, matches, first_entries, .. } = &mut self.buffers;
        keys.evaluate(self.matcher.probe.key, chunk, next.scratch, next.context)?;
        let (positions, buckets) = table.look_up(keys, chunk.len(), lookup);
        for (&position, &bucket) in positions.iter().zip(buckets) {
            (matches[position as usize], first_entries[position as usize]) = (1, table.entries(bucket).start);
        }
        Ok(())
    }

    fn find_candidates(&mut self, table: &JoinTable, chunk: &Chunk, next: &mut Downstream<'_, '_>) -> Result<()> {
        let (Buffers { keys, other_keys: bounds, lookup, candidates, mask, turns, .. }, Probe { join, key, .. }) =
            (&mut self.buffers, &self.matcher.probe);
        keys.evaluate(key, chunk, next.scratch, next.context)?;
        if let Some((unhinted, words)) = join.unhinted(table, key, next.context)? {
            self.unhinted = Some(unhinted);
            keys.columns.truncate(words);
        }
        let table = self.unhinted.unwrap_or(table);
        let (positions, buckets) = table.look_up(keys, chunk.len(), lookup);
        candidates.clear();
        let all = |(&position, &bucket)| OpenRow { position, entries: table.entries(bucket), least: 0 };
        candidates.extend(positions.iter().zip(buckets).map(all));

        let ranges = if self.unhinted.is_none() { self.matcher.ranges } else { &[] };
        for range in ranges.iter().filter(|range| join.is_searchable(range.dimension)) {
            bounds.evaluate(&[range.bound], chunk, next.scratch, next.context)?;
            if range.bound.has_failed() {
                continue;
            }
            let is_known = sized(mask, chunk.len());
            is_known.fill(true);
            bounds.mask_unusable(is_known);
            let (ranks, bounds) = (&table.ids[join.build_side.slots.len()], bounds.columns[0].words());
            let turns = sized(turns, 1 << (u32::BITS - TURN_SHIFT));
            candidates.retain_mut(|OpenRow { position, entries, least }| {
                let bound = bounds[*position as usize] as u32;
                if range.dimension > 0 {
                    *least = bound;
                } else {
                    let below = &mut turns[(entries.start.wrapping_mul(0x9E37_79B9) >> TURN_SHIFT) as usize];
                    let own = &ranks[entries.start as usize..entries.end as usize];
                    *below = turn_near(own, *below as usize, |&rank| rank < bound) as u32;
                    let turn = entries.start + *below;
                    *entries = if range.suffix { turn..entries.end } else { entries.start..turn };
                }
                is_known[*position as usize]
            });
        }
        Ok(())
    }

    /// Each round gives the undecided rows twice as many entries, so a row meets about as many as it needs.
    fn meet_candidates(&mut self, table: &JoinTable, chunk: &Chunk, next: &mut Downstream<'_, '_>) -> Result<Flow> {
        let (mut candidates, join) = (std::mem::take(&mut self.buffers.candidates), self.matcher.probe.join);
        let (mut quota, room) = (self.enough.unwrap_or(u32::MAX), next.context.tuning().chunk_rows);
        let (tree, skips) = if self.unhinted.is_none() { (join.tree.get(), join.skips.get()) } else { (None, None) };
        sized(&mut self.buffers.pairs.positions, room);
        sized(&mut self.buffers.pairs.entries, room);
        while !candidates.is_empty() {
            // The usual first round needs none of the tests below.
            let is_plain = quota == 1 && tree.is_none() && skips.is_none() && candidates.len() <= room;
            if is_plain {
                self.buffers.pairs.take_firsts(&mut candidates);
            }
            for OpenRow { position, entries, least } in if is_plain { &mut [][..] } else { &mut candidates[..] } {
                for _ in 0..quota {
                    if let Some(tree) = tree {
                        entries.start = tree.first(entries.clone(), *least).unwrap_or(entries.end);
                    }
                    if self.buffers.is_hopeless[*position as usize] {
                        entries.start = entries.end;
                    }
                    let Some(entry) = entries.next() else { break };
                    if let Some(skips) = skips {
                        entries.start = skips[entry as usize].min(entries.end);
                    }
                    let pairs = &mut self.buffers.pairs;
                    (pairs.positions[pairs.len], pairs.entries[pairs.len]) = (*position, entry);
                    pairs.len += 1;
                    if pairs.len == room && self.test_pairs(table, chunk, next)? == Flow::Finished {
                        return Ok(Flow::Finished);
                    }
                }
            }
            if self.test_pairs(table, chunk, next)? == Flow::Finished {
                return Ok(Flow::Finished);
            }
            let (matches, enough) = (&self.buffers.matches, self.enough.unwrap_or(u32::MAX));
            candidates.retain(|row| !row.entries.is_empty() && matches[row.position as usize] < enough);
            quota = quota.saturating_mul(2);
        }
        self.buffers.candidates = candidates;
        Ok(Flow::Continue)
    }

    fn test_pairs(&mut self, table: &JoinTable, chunk: &Chunk, next: &mut Downstream<'_, '_>) -> Result<Flow> {
        next.context.check()?;
        let (
            Buffers { keys, other_keys, pairs, out, mask, positions, matches, first_entries, is_hopeless, .. },
            matcher,
        ) = (&mut self.buffers, self.matcher);
        let words = &self.unhinted.unwrap_or(table).words;
        words.iter().zip(&keys.columns).for_each(|(built, probed)| pairs.keep_equal(built, probed.words()));
        if let Some(unhinted) = self.unhinted {
            pairs.entries[..pairs.len].iter_mut().for_each(|entry| *entry = unhinted.ids[0][*entry as usize]);
        }
        let (len, Probe { join, carried, .. }) = (std::mem::take(&mut pairs.len), &matcher.probe);
        let is_read = self.enough.is_none() || !matcher.conditions.is_empty();
        out.gather_from(chunk, if is_read { carried } else { &[] }, &pairs.positions[..len]);
        for (&slot, ids) in
            join.build_side.slots.iter().zip(&table.ids).filter(|(slot, _)| is_read && !carried.contains(slot))
        {
            gather(ids, &pairs.entries[..len], out.add_slot(slot));
        }
        out.add_range(matcher.scratch, 0);
        for &(condition, is_final) in matcher.conditions {
            if !out.is_empty() {
                let mask = sized(mask, out.len());
                condition.test(out, Tools { scratch: next.scratch, keys: other_keys, context: next.context }, mask)?;
                if is_final {
                    let failed = out.ids(matcher.scratch).iter().zip(&*mask).filter(|(_, passes)| !**passes);
                    failed.for_each(|(&pair, _)| is_hopeless[pairs.positions[pair as usize] as usize] = true);
                }
                out.retain(select(mask, positions));
            }
        }

        let (matched, enough) = (join.matched.get(), self.enough.unwrap_or(1));
        for &pair in out.ids(matcher.scratch) {
            let (row, entry) = (pairs.positions[pair as usize] as usize, pairs.entries[pair as usize]);
            first_entries[row] = if matches[row] == 0 { entry } else { first_entries[row] };
            matches[row] = enough.min(matches[row] + 1);
            if let Some(flag) = matched.map(|matched| &matched[entry as usize]).filter(|flag| !flag.load(Relaxed)) {
                flag.store(true, Relaxed);
            }
        }
        if self.enough.is_some() {
            return Ok(Flow::Continue);
        }
        out.remove_slot(matcher.scratch);
        let marker = if let JoinKind::Left(marker) = matcher.kind { Some(marker) } else { None };
        marker.into_iter().chain(matcher.probed).for_each(|slot| out.add_slot(slot).fill(1));
        next.push(out)
    }

    fn push_unmatched(&mut self, chunk: &Chunk, next: &mut Downstream<'_, '_>) -> Result<Flow> {
        let JoinKind::Left(marker) = self.matcher.kind else { return Ok(Flow::Continue) };
        let (Buffers { out, positions, matches, .. }, Probe { join, carried, .. }) =
            (&mut self.buffers, &self.matcher.probe);
        positions.clear();
        positions.extend((0..chunk.len() as u32).filter(|&row| matches[row as usize] == 0));
        out.gather_from(chunk, carried, positions);
        let missing = join.build_side.slots.iter().filter(|slot| !carried.contains(slot));
        missing.chain([&marker]).for_each(|&slot| out.add_slot(slot).fill(0));
        self.matcher.probed.into_iter().for_each(|slot| out.add_slot(slot).fill(1));
        next.push(out)
    }

    /// No row has become two, so they stay in their chunk and in their order.
    fn push_decided(&mut self, chunk: &mut Chunk, next: &mut Downstream<'_, '_>) -> Result<Flow> {
        let (Buffers { mask, positions, matches, first_entries, .. }, kind) = (&mut self.buffers, self.matcher.kind);
        if !matches!(kind, JoinKind::Semi | JoinKind::Anti | JoinKind::Mark(_)) {
            let absent = if kind == JoinKind::OrEmpty { EMPTY_GROUP } else { 0 };
            for (column, &slot) in self.matcher.probe.join.build_side.slots.iter().enumerate() {
                // Without a branch, since matches come in any pattern. The entry of a row that has none is stale.
                let built = self.table.as_ref().map_or(&[0][..], |table| &table.ids[column]);
                for ((id, &matches), &entry) in chunk.add_slot(slot).iter_mut().zip(&*matches).zip(&*first_entries) {
                    *id = std::hint::select_unpredictable(matches == 0, absent, built[entry as usize]);
                }
            }
        }
        let matches = &matches[..chunk.len()];
        match kind {
            JoinKind::Left(marker) | JoinKind::Mark(marker) | JoinKind::Single(marker) => {
                chunk.add_slot(marker).copy_from_slice(matches)
            }
            JoinKind::OrEmpty => {}
            JoinKind::Inner | JoinKind::Semi | JoinKind::Anti => {
                let mask = sized(mask, chunk.len());
                mask.iter_mut()
                    .zip(matches)
                    .for_each(|(passes, &matches)| *passes = (matches == 0) == (kind == JoinKind::Anti));
                chunk.retain(select(mask, positions));
            }
        }
        next.push(chunk)
    }
}
