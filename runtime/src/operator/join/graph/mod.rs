//! Inner joins of several inputs, in an order that is chosen from their sizes.
//!
//! The largest input is streamed. The others are built from the smallest up, and the keys of each
//! filter those after it. Then the streamed rows probe first the tables that multiply them least.

mod inputs;
mod route;

use self::inputs::Inputs;
use self::route::Route;
use super::probe::TableProbe;
use crate::base::buffers::ShortVec;
use crate::base::error::Result;
use crate::chunk::Slot;
use crate::key::encoder::BuildPhase;
use crate::key::part::KeyPart;
use crate::operator::filter::{Condition, Filter};
use crate::pipeline::{Joins, Operator, Pipeline, Scan};
use crate::run::context::Context;
use crate::run::tuning::Strategy;

pub struct JoinGraph<'a> {
    pub inputs: &'a [JoinInput<'a>],
    /// Each with a bit for every input that it names.
    pub conditions: &'a [(u64, &'a dyn Condition)],
    /// Whether keys link all inputs, so that no cross product is needed.
    pub is_connected: bool,
    /// Whether no other input may be streamed.
    pub streams_first: bool,
    pub phase: &'a BuildPhase,
}

/// A pipeline without its sink.
pub struct JoinInput<'a> {
    pub number: usize,
    pub name: &'static str,
    pub source: Scan<'a>,
    pub operators: &'a [&'a dyn Operator],
    /// Whether its expressions may be evaluated twice for a row.
    pub may_sample: bool,
    /// Of a last filter, to which the keys of other inputs are added.
    pub conditions: &'a [&'a dyn Condition],
    /// Each with its *variable*. The keys of one variable must be equal, and have the same words.
    pub keys: &'a [(usize, &'a KeyPart<'a>)],
    /// Those that are read after the joins.
    pub slots: &'a [Slot],
    /// The same, with those that its keys read.
    pub keyed: &'a [Slot],
}

impl<'a> JoinInput<'a> {
    fn column_of(&self, variable: usize) -> Option<usize> {
        self.keys.iter().position(|key| key.0 == variable)
    }

    fn operators_with<'b>(&self, filter: &'b Filter<'b>) -> ShortVec<&'b dyn Operator>
    where
        'a: 'b,
    {
        self.operators.iter().copied().chain([filter as _]).collect()
    }
}

impl Joins for JoinGraph<'_> {
    fn scans(&self) -> Vec<(usize, Scan<'_>)> {
        self.inputs.iter().map(|input| (input.number, input.source)).collect()
    }

    fn run(&self, rest: &Pipeline<'_>, run: &dyn Fn(&[Pipeline<'_>]) -> Result<()>, context: &Context) -> Result<()> {
        let inputs = Inputs::new(self);
        let (built, streamed) = inputs.build(context)?;
        let input = &self.inputs[streamed];
        // One chunk that meets one table is as soon probed as filtered.
        let is_brief = built.len() == 1
            && matches!(input.source, Scan::Resident(source) if source.rows() <= context.tuning().chunk_rows);
        let key_filters = inputs.key_filters(streamed, if is_brief { &[] } else { &built });
        self.phase.end_building();
        if streamed != 0 {
            context.note(Strategy::Reordered);
        }
        let route = Route::new(self, &inputs, streamed, context)?;

        let conditions = key_filters.after(input.conditions);
        let filter = Filter { conditions: &conditions };
        let steps = route.steps.iter().map(|step| {
            let probe = TableProbe { table: &step.table, slots: step.slots, key: &step.key, carried: &step.carried };
            (probe, Filter { conditions: &step.conditions })
        });
        let (steps, mut operators): (ShortVec<_>, _) = (steps.collect(), input.operators_with(&filter));
        for (probe, filter) in &steps {
            operators.push(probe);
            operators.extend((!filter.conditions.is_empty()).then_some(filter as &dyn Operator));
        }
        operators.extend(rest.operators.iter().copied());
        context.record(|recorder, pipeline| recorder.add_joins(pipeline, input.number, route.texts(self)));
        context.progress().iter().for_each(|progress| progress.fuse(input.number, rest.number));
        run(&[Pipeline { source: input.source, joins: None, operators: &operators, after: &[], ..*rest }])
    }
}
