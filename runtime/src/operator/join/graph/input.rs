//! One input of a join graph: the pipelines that give its rows, without their sink.

use crate::base::buffers::ShortVec;
use crate::base::error::Result;
use crate::chunk::Slot;
use crate::key::index::ROWS_PER_SEEK;
use crate::key::part::KeyPart;
use crate::operator::filter::Condition;
use crate::pipeline::{Breaker, Joins, Operator, Pipeline, RunPipeline, Scan, Streamed};
use crate::run::context::Context;

/// A smaller input is as soon scanned, which keeps the joins in their written order.
const LEAST_SOUGHT_ROWS: usize = 1 << 8;

pub struct JoinInput<'a> {
    pub name: &'static str,
    /// There are several for a union.
    pub branches: &'a [Branch<'a>],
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

/// The start of a [`Pipeline`].
pub struct Branch<'a> {
    pub number: usize,
    pub source: Scan<'a>,
    pub joins: Option<&'a dyn Joins>,
    pub operators: &'a [&'a dyn Operator],
}

impl<'a> Branch<'a> {
    pub(super) fn followed_by<'b>(&self, operators: &[&'b dyn Operator]) -> ShortVec<&'b dyn Operator>
    where
        'a: 'b,
    {
        self.operators.iter().chain(operators).copied().collect()
    }

    pub(super) fn pipeline<'p>(&'p self, operators: &'p [&'p dyn Operator], sink: &'p dyn Breaker) -> Pipeline<'p> {
        let Self { number, source, joins, .. } = *self;
        Pipeline { number, source, joins, operators, sink, after: &[], continued: false }
    }
}

impl JoinInput<'_> {
    pub(super) fn column_of(&self, variable: usize) -> Option<usize> {
        self.keys.iter().position(|key| key.0 == variable)
    }

    /// The position of the last pipeline that is booked to it.
    pub(super) fn number(&self) -> usize {
        self.branches[self.branches.len() - 1].number
    }

    pub(super) fn scans(&self) -> impl Iterator<Item = (usize, Scan<'_>)> {
        let nested = self.branches.iter().filter_map(|branch| branch.joins).flat_map(|joins| joins.scans());
        self.branches.iter().map(|branch| (branch.number, branch.source)).chain(nested)
    }

    /// The rows that it scans, where a source of unknown length counts as `unknown`.
    pub(super) fn size(&self, unknown: usize, context: &Context) -> Result<usize> {
        self.branches.iter().try_fold(0_usize, |sum, branch| {
            Ok(sum.saturating_add(match (branch.joins, branch.source) {
                (Some(joins), _) => joins.size(context)?,
                (None, Scan::Resident(source)) => source.open(context)?,
                (None, Scan::Streamed(stream)) => stream.estimated_rows().unwrap_or(unknown),
            }))
        })
    }

    /// Whether an index on its key would find the rows that match this many others sooner than a scan of its own.
    pub(super) fn may_seek(&self, own: usize, others: usize) -> bool {
        let has_index = |key: &KeyPart<'_>| key.index.as_ref().is_some_and(|key| key.index.most_keys() > 0);
        own >= LEAST_SOUGHT_ROWS
            && others <= own / ROWS_PER_SEEK
            && matches!(self.branches, [Branch { joins: None, source, .. }] if source.indexed().is_some())
            && self.keys.iter().any(|key| has_index(key.1))
    }

    /// Its only pipeline, if some rows of that can be tried out.
    pub(super) fn sampled(&self) -> Option<&Branch<'_>> {
        let [only @ Branch { joins: None, source: Scan::Resident(_), .. }] = self.branches else { return None };
        self.may_sample.then_some(only)
    }

    /// The same for a file.
    pub(super) fn sampled_file(&self) -> Option<&dyn Streamed> {
        let [Branch { joins: None, source: Scan::Streamed(file), .. }] = *self.branches else { return None };
        (self.may_sample && file.has_samples()).then_some(file)
    }

    /// Runs its rows through `joins`, of which all but the first have a line among the `texts`, and on into `rest`.
    pub(super) fn stream(
        &self,
        joins: &[&dyn Operator],
        texts: &dyn Fn() -> Vec<String>,
        rest: &Pipeline<'_>,
        run: RunPipeline<'_>,
        context: &Context,
    ) -> Result<()> {
        for (position, branch) in self.branches.iter().enumerate() {
            let streamed = context.position(branch.number);
            context.record(|recorder, pipeline| recorder.add_joins(pipeline, Some(streamed), texts().into_iter()));
            context.progress().iter().for_each(|progress| progress.fuse(streamed, context.position(rest.number)));
            let mut operators = branch.followed_by(joins);
            operators.extend(rest.operators.iter().copied());
            let continued = rest.continued || position + 1 < self.branches.len();
            let part = Pipeline { number: rest.number, continued, ..branch.pipeline(&operators, rest.sink) };
            match branch.joins {
                Some(nested) if !part.is_futile() => nested.run(&part, run, &context.of(branch.number))?,
                _ => run(&part)?,
            }
        }
        Ok(())
    }
}
