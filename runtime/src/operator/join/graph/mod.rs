//! Inner joins of several inputs, in an order that is chosen from their sizes.
//!
//! The largest input is streamed. The others are built from the smallest up, and the keys of each
//! filter those after it. Then the streamed rows probe first the tables that multiply them least.

mod build;
pub(crate) mod early;
pub(crate) mod input;
pub(crate) mod outer;
mod route;
mod sample;

use self::build::Inputs;
use self::early::EarlyJoins;
use self::input::JoinInput;
use self::route::Route;
use super::probe::TableProbe;
use crate::base::buffers::ShortVec;
use crate::base::error::Result;
use crate::key::encoder::BuildPhase;
use crate::operator::filter::{Condition, Filter};
use crate::pipeline::{Joins, Operator, Pipeline, RunPipeline, Scan};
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

/// An input of unknown length may be endless, so it is streamed if it was written first, and else counts as small.
fn sizes(inputs: &[JoinInput<'_>], context: &Context) -> Result<ShortVec<usize>> {
    inputs.iter().zip(0..).map(|(input, at)| input.size(if at == 0 { usize::MAX } else { 0 }, context)).collect()
}

/// The size of the largest input that is likely to be scanned.
fn scanned_size(inputs: &[JoinInput<'_>], may_drop: impl Fn(usize) -> bool, context: &Context) -> Result<usize> {
    let sizes = sizes(inputs, context)?;
    let least = sizes.iter().copied().min().unwrap_or(0);
    let is_scanned = |&at: &usize| !(may_drop(at) && inputs[at].may_seek(sizes[at], least));
    Ok((0..sizes.len()).filter(is_scanned).map(|at| sizes[at]).max().unwrap_or(0))
}

impl Joins for JoinGraph<'_> {
    fn scans(&self) -> Vec<(usize, Scan<'_>)> {
        self.inputs.iter().flat_map(JoinInput::scans).collect()
    }

    fn size(&self, context: &Context) -> Result<usize> {
        scanned_size(self.inputs, |_| true, context)
    }

    fn run(&self, rest: &Pipeline<'_>, run: RunPipeline<'_>, context: &Context) -> Result<()> {
        self.join(None, rest, run, context)
    }
}

impl JoinGraph<'_> {
    fn join(
        &self,
        early: Option<&EarlyJoins<'_>>,
        rest: &Pipeline<'_>,
        run: RunPipeline<'_>,
        context: &Context,
    ) -> Result<()> {
        let mut inputs = Inputs::new(self, early.map(|early| early.input));
        let (built, streamed) = inputs.build(context)?;
        let (input, groups) =
            (&self.inputs[streamed], early.map_or(Ok(None), |early| early.groups(&inputs, streamed, context))?);
        let mut streamed_groups = None;
        if let Some((early, groups)) = early.zip(groups.as_ref()) {
            context.note(Strategy::GroupedEarly);
            if early.input == streamed {
                streamed_groups = Some(groups);
            } else {
                inputs.regroup(early.input, groups, context)?;
            }
        }
        // One chunk that meets one table is as soon probed as filtered.
        let is_brief = built.len() == 1 && input.size(usize::MAX, context)? <= context.tuning().chunk_rows;
        let key_filters = inputs.key_filters(streamed, if is_brief { &[] } else { &built });
        self.phase.end_building();
        if streamed != 0 {
            context.note(Strategy::Reordered);
        }
        let slots = streamed_groups.map_or(input.keyed, |groups| groups.slots);
        let route = Route::new(self, &inputs, (streamed, slots), context)?;

        let conditions = key_filters.after(input.conditions);
        let filter = Filter { conditions: &conditions };
        let steps = ShortVec::from_iter(route.steps.iter().map(|step| {
            let probe = TableProbe { table: step.table(), slots: step.slots, key: &step.key, carried: &step.carried };
            (probe, Filter { conditions: &step.conditions })
        }));
        let mut operators = ShortVec::from_slice(&[&filter as &dyn Operator]);
        for (probe, filter) in &steps {
            operators.push(probe);
            operators.extend((!filter.conditions.is_empty()).then_some(filter as &dyn Operator));
        }
        let stream = |rest: &Pipeline<'_>| {
            let Some(groups) = streamed_groups else {
                return input.stream(&operators, &|| route.texts(self).collect(), rest, run, context);
            };
            context.record(|recorder, pipeline| recorder.add_joins(pipeline, None, route.texts(self)));
            run(&Pipeline { source: groups.scan(), joins: None, operators: &operators[1..], ..*rest })
        };
        if let Some(groups) = streamed_groups {
            inputs.gather(&[&built[..], &[streamed]].concat(), built.len(), Some(groups), context)?;
        }
        groups.as_ref().map_or_else(|| stream(rest), |groups| groups.merged_into(rest, &stream))
    }
}
