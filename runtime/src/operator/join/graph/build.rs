//! Chooses the input to stream, and gathers the rows and keys of the others.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock};

use super::early::Groups;
use super::input::JoinInput;
use super::sample::{Counter, SAMPLED_FROM, estimate, sample_rows};
use super::{JoinGraph, sizes};
use crate::base::buffers::ShortVec;
use crate::base::error::Result;
use crate::base::locks::{lock, take};
use crate::chunk::{Chunk, Slot};
use crate::driver::schedule;
use crate::key::part::KeyPart;
use crate::key::rows::KeyedRows;
use crate::operator::filter::keys::{BuiltKeys, KeyFilter};
use crate::operator::filter::{Condition, Filter, Tools};
use crate::operator::keyed::BuildSide;
use crate::pipeline::row_ids::{RowIdScan, RowIds};
use crate::pipeline::{Breaker, Local, Operator, Pipeline, Scan};
use crate::run::context::Context;
use crate::run::tuning::Strategy;

/// A sampled input is built ahead of a smaller one if this many times fewer of its rows are left, since the columns of a built
/// input are read out of order.
const BUILD_ADVANTAGE: f64 = 8.0;

/// The advantage that it takes to be built ahead of a file, whose rows are copied if it is built.
const FILE_BUILD_ADVANTAGE: f64 = 2.0;

/// A file is not built ahead of an input of which this many times fewer rows are left than it has. Its sample can miss
/// a quarter of it, so this bounds the memory that a wrong choice takes.
const MOST_FILE_RATIO: f64 = 16.0;

/// The rows from which it is estimated how many an input unnests into.
const UNNEST_SAMPLES: usize = 8;

pub(super) struct Inputs<'a> {
    graph: &'a JoinGraph<'a>,
    pub gatherings: Vec<Gathering<'a>>,
}

/// The sink of an input that is built.
pub(super) struct Gathering<'a> {
    pub build_side: BuildSide<'a>,
    /// In source order, once it is finalized.
    pub pieces: Mutex<Vec<KeyedRows<'a>>>,
    distinct: OnceLock<Vec<f64>>,
}

impl<'a> Gathering<'a> {
    fn new(input: &JoinInput<'a>, slots: &'a [Slot]) -> Self {
        let key = input.keys.iter().map(|key| key.1).collect();
        Self { build_side: BuildSide::new(key, slots, false), pieces: Mutex::default(), distinct: OnceLock::new() }
    }

    /// The number of different words in each column of its keys.
    pub fn distinct(&self) -> &[f64] {
        self.distinct.get_or_init(|| self.build_side.key_sets().iter().map(|set| set.count()).collect())
    }

    fn is_empty(&self) -> bool {
        matches!(self.build_side.keys.get(), Some(BuiltKeys::NoRows))
    }
}

impl Breaker for Gathering<'_> {
    fn takes_gaps(&self) -> bool {
        true
    }

    fn local(&self, _: &Context) -> Box<dyn Local + '_> {
        self.build_side.local()
    }

    fn finalize(&self, context: &Context) -> Result<()> {
        let pieces = self.build_side.pieces.take();
        self.build_side.publish_keys(&pieces, context)?;
        *lock(&self.pieces) = pieces;
        Ok(())
    }
}

impl<'a> Inputs<'a> {
    /// The `early` input may be grouped after it is built.
    pub fn new(graph: &'a JoinGraph<'a>, early: Option<usize>) -> Self {
        let gathering = |(number, input): (usize, &JoinInput<'a>)| {
            // Else a key is read again only where its input brings a new variable into the joined rows.
            let is_read_once = graph.is_connected && input.keys.len() == 1 && early != Some(number);
            Gathering::new(input, if is_read_once { input.slots } else { input.keyed })
        };
        Self { graph, gatherings: graph.inputs.iter().enumerate().map(gathering).collect() }
    }

    /// Returns the inputs that it has built, in that order, and the one that is left to stream.
    pub fn build(&self, context: &Context) -> Result<(ShortVec<usize>, usize)> {
        let mut scanned = sizes(self.graph.inputs, context)?;
        if self.graph.streams_first {
            scanned[0] = usize::MAX;
        }
        let unnested = |input: usize| self.unnested_size(input, &scanned, context);
        let sizes: ShortVec<_> = (0..scanned.len()).map(unnested).collect::<Result<_>>()?;
        let mut order = ShortVec::from_iter((0..sizes.len()).rev());
        order.sort_by_key(|&input| sizes[input]);
        let may_seek = |input: usize, others: usize| {
            scanned[input] < usize::MAX && self.graph.inputs[input].may_seek(scanned[input], others)
        };
        // Small inputs keep their written order, which is the least surprising.
        if (0..sizes.len())
            .all(|input| sizes[input] < context.tuning().parallel_rows && !may_seek(input, sizes[order[0]]))
        {
            order.sort_by_key(|&input| input == 0);
        }
        let (last, mut done) = (order.len() - 1, 0);
        let is_file = |input: usize| self.graph.inputs[input].sampled_file().is_some();
        let may_precede = |rival: usize, rows: f64| !is_file(rival) || scanned[rival] as f64 <= rows * MOST_FILE_RATIO;
        let is_sampled = |input: usize| {
            scanned[input] >= sample_rows(context) * SAMPLED_FROM
                && scanned[input] < usize::MAX
                && (self.graph.inputs[input].sampled().is_some() || is_file(input))
        };
        for next in 0..last {
            // An input that the keys so far narrow through its index is small, whatever its size.
            if next > 0 && order[next..].iter().any(|&input| may_seek(input, 0)) {
                self.gather(&order[..next], std::mem::replace(&mut done, next), None, context)?;
                let seeks = |&at: &usize| may_seek(order[at], 0) && self.seek(order[at], &order[..next], context);
                if let Some(at) = (next..=last).find(seeks) {
                    order[next..=at].rotate_right(1);
                    continue;
                }
            }
            // The keys of a large input of which little is left may spare most of a smaller one.
            let is_rival = |&at: &usize| is_sampled(order[at]) && may_precede(order[at], scanned[order[next]] as f64);
            let rivals = ShortVec::from_iter((next + 1..=last).filter(is_rival));
            if !(is_sampled(order[next]) || may_seek(order[next], 0)) || rivals.is_empty() {
                continue;
            }
            self.gather(&order[..next], std::mem::replace(&mut done, next), None, context)?;
            let left = |at: usize| {
                let (input, filters) = (&self.graph.inputs[order[at]], self.key_filters(order[at], &order[..next]));
                estimate(input, &filters.after(input.conditions), scanned[order[at]], context)
            };
            let own = if is_sampled(order[next]) { left(next)? } else { scanned[order[next]] as f64 };
            let mut best = (own / if is_file(order[next]) { FILE_BUILD_ADVANTAGE } else { BUILD_ADVANTAGE }, next);
            for &rival in rivals.iter().filter(|&&rival| may_precede(order[rival], own)) {
                best = Some((left(rival)?, rival)).filter(|rival| rival.0 < best.0).unwrap_or(best);
            }
            if best.1 != next {
                context.note(Strategy::Sampled);
                order[next..=best.1].rotate_right(1);
            }
        }
        let streamed = order.remove(last);
        self.gather(&order, done, None, context)?;
        Ok((order, streamed))
    }

    /// Returns whether the keys of the `built` inputs have narrowed this one.
    fn seek(&self, input: usize, built: &[usize], context: &Context) -> bool {
        let (filters, own) = (self.key_filters(input, built), &self.graph.inputs[input]);
        let (conditions, branch) = (filters.after(own.conditions), &own.branches[0]);
        let filter = Filter { conditions: &conditions };
        branch.pipeline(&branch.followed_by(&[&filter]), &self.gatherings[input]).seek(&context.of(branch.number))
    }

    /// The rows of an input that unnests, by a sample that ends once the input is sure to be the largest.
    fn unnested_size(&self, input: usize, scanned: &[usize], context: &Context) -> Result<usize> {
        let (own, rows, largest) = (&self.graph.inputs[input], scanned[input], scanned.iter().max().map_or(0, |&n| n));
        let (samples, largest) = (rows.min(UNNEST_SAMPLES), largest.max(context.tuning().parallel_rows));
        let passed =
            Counter { enough: (largest / rows.max(1)).saturating_add(1).saturating_mul(samples), rows: 0.into() };
        let mut pipelines = own.branches.iter().map(|branch| branch.pipeline(branch.operators, &passed));
        let unnesting = pipelines.find(|pipeline| pipeline.unnests() && !pipeline.is_futile());
        let Some(pipeline) = unnesting.filter(|_| rows != 0 && rows != usize::MAX) else { return Ok(rows) };
        if largest == usize::MAX || own.sampled().is_none() {
            return Ok(if input == 0 && largest < usize::MAX { usize::MAX } else { rows });
        }
        let starts = (0..samples).map(|sample| rows / samples * sample);
        schedule::try_out(&pipeline, starts.map(|start| start..start + 1), context)?;
        Ok(rows.max(passed.rows.load(Relaxed).saturating_mul(rows) / samples))
    }

    /// Runs the inputs from this position on into `sink`, or else builds them. Each waits for the earlier ones whose keys filter it.
    pub fn gather(&self, order: &[usize], from: usize, sink: Option<&dyn Breaker>, context: &Context) -> Result<()> {
        let filters: ShortVec<_> = (from..order.len()).map(|at| self.key_filters(order[at], &order[..at])).collect();
        let inputs = || order[from..].iter().map(|&input| &self.graph.inputs[input]);
        let conditions: ShortVec<_> =
            inputs().zip(&filters).map(|(input, filters)| filters.after(input.conditions)).collect();
        let last: ShortVec<_> = conditions.iter().map(|conditions| Filter { conditions }).collect();
        let (mut wirings, mut ends) = (ShortVec::new(), ShortVec::<usize>::new());
        for (at, input) in inputs().enumerate() {
            let senders = filters[at].0.iter().filter_map(|(position, _)| Some(ends[position.checked_sub(from)?]));
            let mut after = ShortVec::from_iter(senders);
            for (position, branch) in input.branches.iter().enumerate() {
                let (sink, continued) =
                    (sink.unwrap_or(&self.gatherings[order[from + at]]), position + 1 < input.branches.len());
                let after = std::mem::replace(&mut after, ShortVec::from_slice(&[wirings.len()]));
                wirings.push((branch, branch.followed_by(&[&last[at] as &dyn Operator]), sink, after, continued));
            }
            ends.push(wirings.len() - 1);
        }
        let pipelines = wirings.iter().map(|(branch, operators, sink, after, continued)| Pipeline {
            after,
            continued: *continued,
            ..branch.pipeline(operators, *sink)
        });
        schedule::run_unweighed(&ShortVec::from_iter(pipelines), context)
    }

    /// Builds an input anew, from the groups of its rows.
    pub fn regroup(&mut self, input: usize, groups: &Groups<'a>, context: &Context) -> Result<()> {
        let (own, rows) = (&self.graph.inputs[input], RowIdScan::default());
        let old = std::mem::replace(&mut self.gatherings[input], Gathering::new(own, groups.slots));
        let pieces = take(&old.pieces).into_iter().map(|piece| piece.rows).collect();
        rows.set(RowIds::concat(own.keyed, pieces, 0..usize::MAX, context)?);
        context.of(own.number()).record(|recorder, pipeline| recorder.end_rows(pipeline));
        let pipeline = |source, sink, after| Pipeline {
            number: own.number(),
            source,
            joins: None,
            operators: &[],
            sink,
            after,
            continued: false,
        };
        let (first, second): (&dyn Breaker, &dyn Breaker) = (groups, &self.gatherings[input]);
        let pipelines = [pipeline(Scan::Resident(&rows), first, &[]), pipeline(groups.scan(), second, &[0])];
        schedule::run_unweighed(&pipelines, context)
    }

    pub fn any_is_empty(&self) -> bool {
        AnyEmpty(&self.gatherings).rejects_all()
    }

    /// For each of an input's keys, the last of the `built` inputs with that variable. It has the fewest words.
    pub fn key_filters(&self, input: usize, built: &[usize]) -> KeyFilters<'_, 'a> {
        let filter = |&(variable, value): &(usize, &'a KeyPart<'a>)| {
            let column =
                |(position, &other): (usize, &usize)| Some((position, self.graph.inputs[other].column_of(variable)?));
            let (position, column) = built.iter().enumerate().rev().find_map(column)?;
            Some((position, self.gatherings[built[position]].build_side.filter(column, value)))
        };
        KeyFilters(self.graph.inputs[input].keys.iter().filter_map(filter).collect(), AnyEmpty(&self.gatherings))
    }
}

/// Each with the position of its input in the order of building.
pub(super) struct KeyFilters<'g, 'a>(ShortVec<(usize, KeyFilter<'g>)>, AnyEmpty<'g, 'a>);

impl KeyFilters<'_, '_> {
    pub fn after<'c>(&'c self, conditions: &[&'c dyn Condition]) -> ShortVec<&'c dyn Condition> {
        let filters = self.0.iter().map(|(_, filter)| filter as &dyn Condition);
        conditions.iter().copied().chain(filters).chain([&self.1 as &dyn Condition]).collect()
    }
}

/// Skips a pipeline once any input has turned out to have no rows.
struct AnyEmpty<'g, 'a>(&'g [Gathering<'a>]);

impl Condition for AnyEmpty<'_, '_> {
    fn rejects_all(&self) -> bool {
        self.0.iter().any(Gathering::is_empty)
    }

    fn is_idle(&self) -> bool {
        true
    }

    fn test(&self, _: &Chunk, _: Tools<'_>, mask: &mut [bool]) -> Result<()> {
        mask.fill(true);
        Ok(())
    }
}
