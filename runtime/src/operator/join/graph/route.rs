//! The order in which the streamed rows probe the other inputs.

use std::sync::{Arc, OnceLock};

use super::JoinGraph;
use super::build::{Gathering, Inputs};
use crate::base::buffers::ShortVec;
use crate::base::error::Result;
use crate::base::locks::{lock, take};
use crate::chunk::Slot;
use crate::key::part::KeyPart;
use crate::key::rows::KeyedRows;
use crate::key::skew::rows_per_key;
use crate::operator::filter::Condition;
use crate::operator::join::table::JoinTable;
use crate::run::context::Context;
use crate::run::recorder::Activity;

pub(super) struct Route<'a> {
    /// None if an input is empty, and so nothing is streamed.
    pub steps: Vec<ProbeStep<'a>>,
}

/// One probe.
pub(super) struct ProbeStep<'a> {
    input: usize,
    table: OnceLock<JoinTable>,
    pub slots: &'a [Slot],
    /// Over the rows so far.
    pub key: ShortVec<&'a KeyPart<'a>>,
    pub carried: ShortVec<Slot>,
    /// Those whose last input this is.
    pub conditions: Vec<&'a dyn Condition>,
}

impl ProbeStep<'_> {
    pub fn table(&self) -> &JoinTable {
        self.table.get().expect("a route has its tables")
    }
}

impl<'a> Route<'a> {
    pub fn new(
        graph: &JoinGraph<'a>,
        inputs: &Inputs<'a>,
        (streamed, slots): (usize, &[Slot]),
        context: &Context,
    ) -> Result<Self> {
        let (mut steps, mut joined) = (Vec::with_capacity(graph.inputs.len() - 1), 1_u64 << streamed);
        if inputs.any_is_empty() {
            return Ok(Self { steps });
        }
        let mut keyed_by = ShortVec::new();
        let (mut known, mut carried) = (ShortVec::from_slice(graph.inputs[streamed].keys), ShortVec::from_slice(slots));
        let mut conditions = graph.conditions.to_vec();
        loop {
            // The columns of an input's key whose variable the rows so far have, each with their part for it.
            let shared = |input: usize| -> ShortVec<(usize, &'a KeyPart<'a>)> {
                let part = |variable: usize| known.iter().find(|known| known.0 == variable).map(|known| known.1);
                graph.inputs[input]
                    .keys
                    .iter()
                    .enumerate()
                    .filter_map(|(column, key)| Some((column, part(key.0)?)))
                    .collect()
            };
            let waiting = (0..graph.inputs.len()).filter(|&input| joined >> input & 1 == 0);
            let cost = |input: usize| {
                let (columns, named) = (shared(input), joined | 1 << input);
                let tests = columns.len() + conditions.iter().filter(|(inputs, _)| inputs & !named == 0).count();
                let columns = ShortVec::from_iter(columns.iter().map(|&(column, _)| column));
                let doublings = fan_out(&inputs.gatherings[input], &columns).log2().round() as u32;
                (columns.is_empty(), doublings, std::cmp::Reverse(tests))
            };
            let next =
                if waiting.clone().count() > 1 { waiting.min_by_key(|&input| cost(input)) } else { waiting.min() };
            let Some(input) = next else { break };

            let ((columns, key), gathering): ((ShortVec<_>, _), _) =
                (shared(input).into_iter().unzip(), &inputs.gatherings[input]);
            keyed_by.push(columns);
            joined |= 1 << input;
            let conditions =
                conditions.extract_if(.., |(inputs, _)| *inputs & !joined == 0).map(|(_, test)| test).collect();
            steps.push(ProbeStep {
                input,
                table: OnceLock::new(),
                slots: gathering.build_side.slots,
                key,
                carried: carried.clone(),
                conditions,
            });
            known.extend_from_slice(graph.inputs[input].keys);
            carried.extend_from_slice(gathering.build_side.slots);
        }
        let rows = steps.iter().map(|step| KeyedRows::count(&lock(&inputs.gatherings[step.input].pieces))).sum();
        context.fan_out(rows, steps.len(), &|step| {
            let ProbeStep { input, table, .. } = &steps[step];
            let context = &context.of(graph.inputs[*input].number());
            build_table(&inputs.gatherings[*input], &keyed_by[step], context).map(|built| _ = table.set(built))
        })?;
        Ok(Self { steps })
    }

    /// For a profile: a line for each operator.
    pub fn texts(&self, graph: &JoinGraph<'_>) -> impl Iterator<Item = String> {
        self.steps.iter().flat_map(|step| {
            let name = graph.inputs[step.input].name;
            [format!("{} {name}", if step.key.is_empty() { "cross join" } else { "probe" })]
                .into_iter()
                .chain((!step.conditions.is_empty()).then(|| "filter".to_owned()))
        })
    }
}

/// The matches of a row that has any, by these columns of the key.
pub(super) fn fan_out(gathering: &Gathering<'_>, columns: &[usize]) -> f64 {
    let distinct = ShortVec::from_iter(columns.iter().map(|&column| gathering.distinct()[column]));
    rows_per_key(&lock(&gathering.pieces), columns, &distinct)
}

fn build_table(gathering: &Gathering<'_>, columns: &[usize], context: &Context) -> Result<JoinTable> {
    let _timer = context.time(Activity::Finalize);
    let (mut pieces, key_sets) = (take(&gathering.pieces), gathering.build_side.key_sets());
    for piece in &mut pieces {
        piece.words = columns.iter().map(|&column| piece.words[column].clone()).collect();
    }
    JoinTable::with_key_sets(&pieces, columns.iter().map(|&column| Arc::clone(&key_sets[column])).collect(), context)
}
