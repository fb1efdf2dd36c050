//! Joins beneath a grouping whose aggregates read one input. If they multiply its rows, it is grouped first.
//!
//! One row of each early group stands for the others, since they agree in all that is read after it: the keys of
//! the joins and of the later grouping. Each worker keeps its own groups, as the later grouping merges them anyway.

use std::sync::Mutex;

use super::JoinGraph;
use super::build::Inputs;
use super::route::fan_out;
use crate::base::buffers::{ShortVec, sized};
use crate::base::error::Result;
use crate::base::hash::WordHasher;
use crate::base::locks::{lock, take};
use crate::chunk::selection::select;
use crate::chunk::{Chunk, Scratch, Slot, check_rows};
use crate::key::group::GroupTable;
use crate::key::group::packing::Packing;
use crate::key::keys::Keys;
use crate::key::part::KeyPart;
use crate::operator::group::early::{EarlyStates, LocalStates};
use crate::pipeline::row_ids::{RowIdScan, RowIds};
use crate::pipeline::{Breaker, Flow, Joins, Local, Pipeline, RunPipeline, Scan, Transient};
use crate::run::context::Context;
use crate::vector::charged::ChargedVec;

pub struct EarlyJoins<'a> {
    pub graph: &'a JoinGraph<'a>,
    pub input: usize,
    /// The input's `keyed` slots, and one more for the number of a group.
    pub slots: &'a [Slot],
    /// The parts of the later grouping's key that read the input.
    pub parts: &'a [usize],
    pub states: &'a dyn EarlyStates,
}

impl Joins for EarlyJoins<'_> {
    fn scans(&self) -> Vec<(usize, Scan<'_>)> {
        self.graph.scans()
    }

    fn size(&self, context: &Context) -> Result<usize> {
        self.graph.size(context)
    }

    fn run(&self, rest: &Pipeline<'_>, run: RunPipeline<'_>, context: &Context) -> Result<()> {
        self.graph.join(Some(self), rest, run, context)
    }
}

impl<'a> EarlyJoins<'a> {
    /// The sink for the input, if grouping it spares many pairs. The other inputs are built.
    pub(super) fn groups(&self, inputs: &Inputs<'_>, streamed: usize, context: &Context) -> Result<Option<Groups<'a>>> {
        let (all, tuning) = (self.graph.inputs, context.tuning());
        if inputs.any_is_empty() {
            return Ok(None);
        }
        // A built input shrinks by its own repeats, and a streamed one saves what the others would make of each row.
        let multiplying = (0..all.len()).filter(|&input| input != streamed && [streamed, input].contains(&self.input));
        let matches = |input: usize| fan_out(&inputs.gatherings[input], &ShortVec::from_iter(0..all[input].keys.len()));
        let matches = multiplying.map(matches).product::<f64>();
        if matches < tuning.early_fan_out as f64
            || matches * (all[streamed].size(usize::MAX, context)? as f64) < tuning.parallel_rows as f64
        {
            return Ok(None);
        }
        let joined = all[self.input].keys.iter().map(|key| key.1);
        let key = joined.chain(self.parts.iter().map(|&part| self.states.part(part, context))).collect();
        let (combined, result) = (Mutex::default(), RowIdScan::default());
        let joined = all[self.input].keys.len();
        Ok(Some(Groups { key, joined, slots: self.slots, states: self.states, combined, result }))
    }
}

pub(super) struct Groups<'a> {
    key: Vec<&'a KeyPart<'a>>,
    /// The first parts, which are keys of the joins.
    joined: usize,
    pub slots: &'a [Slot],
    states: &'a dyn EarlyStates,
    /// In the order of their states.
    combined: Mutex<Vec<RowIds<'a>>>,
    result: RowIdScan<'a>,
}

impl<'a> Groups<'a> {
    pub fn scan(&self) -> Scan<'_> {
        Scan::Resident(&self.result)
    }

    fn row_slots(&self) -> &'a [Slot] {
        &self.slots[..self.slots.len() - 1]
    }

    /// Calls `run` with what is left of a pipeline after the joins, for rows that hold a group.
    pub fn merged_into(&self, rest: &Pipeline<'_>, run: &dyn Fn(&Pipeline<'_>) -> Result<()>) -> Result<()> {
        self.states.merge_in(self.slots[self.slots.len() - 1], &|sink| run(&Pipeline { sink, ..*rest }))
    }
}

impl Breaker for Groups<'_> {
    fn local(&self, _: &Context) -> Box<dyn Local + '_> {
        let (table, rows) =
            (GroupTable::new(WordHasher::default(), Packing::of(&self.key)), RowIds::new(self.row_slots()));
        let (keys, usable, mask, positions) = Default::default();
        Box::new(LocalGroups { groups: self, table, rows, states: self.states.local(), keys, usable, mask, positions })
    }

    fn finalize(&self, context: &Context) -> Result<()> {
        let mut rows = RowIds::concat(self.row_slots(), take(&self.combined), 0..usize::MAX, context)?;
        check_rows(rows.len, "a grouping")?;
        rows.slots = self.slots;
        rows.ids.push(ChargedVec::from_fn(rows.len, context, |number| number as u32)?);
        self.result.set(rows);
        Ok(())
    }
}

struct LocalGroups<'g, 'a> {
    groups: &'g Groups<'a>,
    table: GroupTable,
    rows: RowIds<'a>,
    states: Box<dyn LocalStates + 'g>,
    keys: Keys,
    usable: Chunk,
    mask: Vec<bool>,
    positions: Vec<u32>,
}

impl Local for LocalGroups<'_, '_> {
    fn sink(&mut self, chunk: &Chunk, scratch: &mut Scratch, context: &Context) -> Result<Flow> {
        let Self { groups: Groups { key, joined, .. }, table, rows, states, keys, usable, mask, positions } = self;
        // A row that can match nothing has any words, and must not get into the group of one that can.
        keys.evaluate(&key[..*joined], chunk, scratch, context)?;
        if !keys.all_usable() {
            let mask = sized(mask, chunk.len());
            mask.fill(true);
            keys.mask_unusable(mask);
            usable.gather_from(chunk, rows.slots, select(mask, positions));
        }
        let chunk = if keys.all_usable() { chunk } else { usable };
        if chunk.is_empty() {
            return Ok(Flow::Continue);
        }
        table.assign(key, chunk, scratch, context)?;
        let (groups, known) = (table.groups(chunk.len()), rows.len);
        if table.len() > known {
            let positions = sized(positions, table.len() - known);
            for (position, &group) in groups.iter().enumerate().filter(|(_, group)| **group as usize >= known) {
                positions[group as usize - known] = position as u32;
            }
            rows.push_positions(chunk, positions, context)?;
        }
        states.update(chunk, (groups, table.len()), scratch, context).map(|()| Flow::Continue)
    }

    fn settle(&mut self, batch: &dyn Transient, worker: usize, context: &Context) -> Result<()> {
        self.rows.settle(batch, worker, context)
    }

    fn combine(self: Box<Self>, context: &Context) -> Result<()> {
        let mut combined = lock(&self.groups.combined);
        combined.push(self.rows);
        self.states.combine(context)
    }
}
