//! Chooses the input to stream, and gathers the rows and keys of the others.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::{JoinGraph, JoinInput};
use crate::base::buffers::ShortVec;
use crate::base::error::Result;
use crate::base::locks::lock;
use crate::chunk::{Chunk, Scratch};
use crate::driver::schedule;
use crate::key::part::KeyPart;
use crate::key::rows::KeyedRows;
use crate::operator::filter::keys::{BuiltKeys, KeyFilter};
use crate::operator::filter::{Condition, Filter, Tools};
use crate::operator::keyed::BuildSide;
use crate::pipeline::{Breaker, Flow, Local, Operator, Pipeline, Scan};
use crate::run::context::Context;
use crate::run::tuning::Strategy;

/// A sample is this many chunks, spread over its input.
const SAMPLE_CHUNKS: usize = 8;

/// The two largest inputs are sampled if the lesser has this many times the rows of a sample.
const SAMPLED_FROM: usize = 8;

/// The largest is then built if this many times fewer of its rows are left, since its columns are read out of order.
const BUILD_ADVANTAGE: f64 = 8.0;

pub(super) struct Inputs<'a> {
    graph: &'a JoinGraph<'a>,
    pub gatherings: Vec<Gathering<'a>>,
}

/// The sink of an input that is built.
pub(super) struct Gathering<'a> {
    pub build_side: BuildSide<'a>,
    /// In source order, once it is finalized.
    pub pieces: Mutex<Vec<KeyedRows<'a>>>,
}

impl Gathering<'_> {
    pub fn is_empty(&self) -> bool {
        matches!(self.build_side.keys.get(), Some(BuiltKeys::NoRows))
    }
}

impl Breaker for Gathering<'_> {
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
    pub fn new(graph: &'a JoinGraph<'a>) -> Self {
        let gathering = |input: &JoinInput<'a>| {
            // A key is read again only where its input brings a new variable into the joined rows.
            let slots = if graph.is_connected && input.keys.len() == 1 { input.slots } else { input.keyed };
            let key = input.keys.iter().map(|key| key.1).collect();
            Gathering { build_side: BuildSide::new(key, slots, false), pieces: Mutex::default() }
        };
        Self { graph, gatherings: graph.inputs.iter().map(gathering).collect() }
    }

    /// Returns the inputs that it has built, in that order, and the one that is left to stream.
    pub fn build(&self, context: &Context) -> Result<(ShortVec<usize>, usize)> {
        let scanned: ShortVec<_> =
            (0..self.graph.inputs.len()).map(|input| self.size(input, context)).collect::<Result<_>>()?;
        let unnested = |input: usize| self.unnested_size(input, &scanned, context);
        let sizes: ShortVec<_> = (0..scanned.len()).map(unnested).collect::<Result<_>>()?;
        let mut order = ShortVec::from_iter((0..sizes.len()).rev());
        order.sort_by_key(|&input| sizes[input]);
        // Small inputs keep their written order, which is the least surprising.
        if sizes.iter().all(|&size| size < context.tuning().parallel_rows) {
            order.sort_by_key(|&input| input == 0);
        }
        let (count, mut done) = (order.len(), 0);
        let [lesser, largest] = [order[count - 2], order[count - 1]];
        let sample = SAMPLE_CHUNKS * context.tuning().chunk_rows;
        if [lesser, largest].iter().all(|&input| scanned[input] >= sample * SAMPLED_FROM && self.can_sample(input))
            && !self.graph.streams_first
        {
            done = count - 2;
            self.gather(&order[..done], 0, context)?;
            let left = |input: usize| self.estimate(input, scanned[input], &order[..done], context);
            if left(largest)? * BUILD_ADVANTAGE < left(lesser)? {
                context.note(Strategy::Sampled);
                order.swap(count - 2, count - 1);
            }
        }
        let streamed = order.remove(count - 1);
        self.gather(&order, done, context)?;
        Ok((order, streamed))
    }

    /// An input of unknown length may be endless, so it is streamed if it was written first, and else counts as small.
    fn size(&self, input: usize, context: &Context) -> Result<usize> {
        Ok(match self.graph.inputs[input].source {
            _ if input == 0 && self.graph.streams_first => usize::MAX,
            Scan::Resident(source) => source.open(context)?,
            Scan::Streamed(stream) => stream.estimated_rows().unwrap_or(if input == 0 { usize::MAX } else { 0 }),
        })
    }

    fn can_sample(&self, input: usize) -> bool {
        self.graph.inputs[input].may_sample && matches!(self.graph.inputs[input].source, Scan::Resident(_))
    }

    /// The rows of an input that unnests, by a sample that ends once the input is sure to be the largest.
    fn unnested_size(&self, input: usize, scanned: &[usize], context: &Context) -> Result<usize> {
        let (rows, largest) = (scanned[input], scanned.iter().copied().max().unwrap_or(0));
        let (samples, largest) = (rows.min(SAMPLE_CHUNKS), largest.max(context.tuning().parallel_rows));
        let passed =
            Counter { enough: (largest / rows.max(1)).saturating_add(1).saturating_mul(samples), rows: 0.into() };
        let pipeline = self.pipeline(input, self.graph.inputs[input].operators, &passed);
        if !pipeline.unnests() || pipeline.is_futile() || rows == 0 || rows == usize::MAX {
            return Ok(rows);
        }
        if largest == usize::MAX || !self.can_sample(input) {
            return Ok(if input == 0 && largest < usize::MAX { usize::MAX } else { rows });
        }
        let starts = (0..samples).map(|sample| rows / samples * sample);
        schedule::try_out(&pipeline, starts.map(|start| start..start + 1), context)?;
        Ok(rows.max(passed.rows.load(Relaxed).saturating_mul(rows) / samples))
    }

    /// Runs the inputs from this position on. Each waits for the earlier ones whose keys filter it.
    fn gather(&self, order: &[usize], from: usize, context: &Context) -> Result<()> {
        let filters: ShortVec<_> = (from..order.len()).map(|at| self.key_filters(order[at], &order[..at])).collect();
        let inputs = || order[from..].iter().map(|&input| &self.graph.inputs[input]);
        let conditions: ShortVec<_> =
            inputs().zip(&filters).map(|(input, filters)| filters.after(input.conditions)).collect();
        let last: ShortVec<_> = conditions.iter().map(|conditions| Filter { conditions }).collect();
        let wiring = |((input, last), filters): ((&JoinInput<'a>, _), &KeyFilters<'_, 'a>)| {
            let after = filters.0.iter().filter_map(|(position, _)| position.checked_sub(from));
            (input.operators_with(last), ShortVec::from_iter(after))
        };
        let wirings: ShortVec<_> = inputs().zip(&last).zip(&filters).map(wiring).collect();
        let pipelines = order[from..].iter().zip(&wirings).map(|(&input, (operators, after))| Pipeline {
            after,
            ..self.pipeline(input, operators, &self.gatherings[input])
        });
        schedule::run_inputs(&ShortVec::from_iter(pipelines), context)
    }

    fn pipeline<'p>(&'p self, input: usize, operators: &'p [&'p dyn Operator], sink: &'p dyn Breaker) -> Pipeline<'p> {
        let JoinInput { number, source, .. } = self.graph.inputs[input];
        Pipeline { number, source, joins: None, operators, sink, after: &[], continued: false }
    }

    /// The rows of an input that its filters leave, by a sample.
    fn estimate(&self, input: usize, rows: usize, built: &[usize], context: &Context) -> Result<f64> {
        let (filters, own, passed) =
            (self.key_filters(input, built), &self.graph.inputs[input], Counter { enough: usize::MAX, rows: 0.into() });
        let conditions = filters.after(own.conditions);
        let filter = Filter { conditions: &conditions };
        let (operators, chunk_rows) = (own.operators_with(&filter), context.tuning().chunk_rows);
        let pipeline = self.pipeline(input, &operators, &passed);
        if !pipeline.is_futile() {
            let starts =
                (0..SAMPLE_CHUNKS).map(|chunk| rows / SAMPLE_CHUNKS * chunk + (rows / SAMPLE_CHUNKS - chunk_rows) / 2);
            schedule::try_out(&pipeline, starts.map(|start| start..start + chunk_rows), context)?;
        }
        // A filter on sorted rows can pass many between the samples.
        Ok((passed.rows.load(Relaxed) + SAMPLE_CHUNKS) as f64 * rows as f64 / (SAMPLE_CHUNKS * chunk_rows) as f64)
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

struct Counter {
    rows: AtomicUsize,
    enough: usize,
}

impl Breaker for Counter {
    fn local(&self, _: &Context) -> Box<dyn Local + '_> {
        Box::new(self)
    }

    fn finalize(&self, _: &Context) -> Result<()> {
        Ok(())
    }
}

impl Local for &Counter {
    fn sink(&mut self, chunk: &Chunk, _: &mut Scratch, _: &Context) -> Result<Flow> {
        let rows = self.rows.fetch_add(chunk.len(), Relaxed) + chunk.len();
        Ok(if rows < self.enough { Flow::Continue } else { Flow::Finished })
    }
}
