//! What the macro tells the runtime about the stages of a `partitioned` query.

use std::ops::Range;

use super::columns::Shape;
use super::task::Task;
use crate::base::error::Result;
use crate::operator::filter::predicate::Deferral;
use crate::operator::limit::Bounds;
use crate::pipeline::Scan;

pub struct Staged<'a> {
    pub attempt: Option<Attempt<'a>>,
    pub stages: &'a [Stage<'a>],
    /// The user's, each with whether it is a shard. These scans are only asked about their sources.
    pub sources: &'a [(Scan<'a>, bool)],
    /// What decides the plan, after its text.
    pub parameters: &'a [(&'a str, &'a dyn Fn() -> Result<usize>)],
    /// Likewise the digest of each constant, once it has been evaluated.
    pub constants: &'a [(&'a str, &'a dyn Fn() -> Option<u64>)],
    /// Whether the last stage gives the same rows wherever it runs, since it has no `each`.
    pub is_repeatable: bool,
    pub deferrals: &'a [&'a Deferral],
}

pub(super) type Body<'a> = &'a dyn Fn(&Task<'_>) -> Result<()>;

/// The ordinary plan, which is the fastest if it fits. It evaluates nothing that minds being evaluated again.
pub struct Attempt<'a> {
    pub body: Body<'a>,
    pub pipelines: usize,
    /// Whether the stages are of use only on a cluster. It then runs once, whatever it evaluates.
    pub is_only: bool,
    /// Whether all its memory is taken before its first row is made.
    pub has_one_output: bool,
    /// Whether its rows can be made a second time.
    pub may_restart: bool,
}

/// A stage is known by its position, and so is its exchange.
pub struct Stage<'a> {
    pub body: Body<'a>,
    pub pipelines: Range<usize>,
    /// The position of each of the user's sources that it scans, and the pipeline that does.
    pub sources: &'a [(usize, usize)],
    /// The exchanges of which each task reads a share, and which no other stage reads.
    pub divided: &'a [usize],
    /// Those of which each reads all.
    pub wholes: &'a [usize],
    /// If one of these has no rows, nothing that it needs is run.
    pub gates: &'a [usize],
    pub division: Division<'a>,
    /// Whether a task can be begun again.
    pub retry: Retry,
    /// Whether the first process of a cluster runs it over all rows. Otherwise each runs it over some.
    pub is_single: bool,
    /// Whether it joins or groups by the keys of its own exchange, so that a filter of those can go on to its inputs.
    pub passes_filter: bool,
    pub has_condition: bool,
    /// If it sorts by ranges, and only the first rows are wanted.
    pub head: Option<&'a dyn Fn() -> Result<Bounds>>,
    /// The last stage has none.
    pub schema: Option<Schema<'a>>,
}

#[derive(Clone, Copy)]
pub struct Schema<'a> {
    pub columns: &'a [Shape],
    pub route: Route,
    /// Each of these two adds a column, in this order.
    pub has_states: bool,
    pub is_hashed: bool,
    pub is_ordered: bool,
    /// Whether a column has the place of each row.
    pub is_placed: bool,
}

/// Where the rows of an exchange that no tasks divide go in a cluster, unless its reader [is single](Stage::is_single).
#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    Stay,
    Broadcast,
    /// Those of all such exchanges of one reader are dealt out in their order.
    Concatenate,
}

impl Schema<'_> {
    pub(super) fn shapes(&self) -> Vec<Shape> {
        let added = [self.has_states.then_some(Shape::BYTES), self.is_hashed.then_some(Shape::WORDS)];
        self.columns.iter().copied().chain(added.into_iter().flatten()).collect()
    }

    pub(super) fn hides_heap(&self) -> bool {
        self.columns.iter().any(|column| column.hides_heap)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Retry {
    Freely,
    /// A `let` would be evaluated again, so tasks are planned small.
    Reluctantly,
    /// An `each` would be.
    Never,
}

/// What a stage's operator needs in one task, and holds of it.
#[derive(Clone, Copy)]
pub enum Division<'a> {
    Whole,
    /// All rows of a key. It holds only a little of each key.
    Groups,
    /// All rows of a key, and it holds them.
    Keys,
    /// Any rows, though it does less work if those of a key are together.
    Slices,
    /// A range of sort keys, which this closure's pipeline finds.
    Ranges(Body<'a>),
    Join(Sides),
}

/// The probe side comes before the build side.
#[derive(Clone, Copy)]
pub struct Sides {
    pub first: First,
    /// Whether a failure of the build side counts only if the probe side has rows.
    pub defers_failure: bool,
    /// Whether its rows without a match are dropped.
    pub are_dropped: [bool; 2],
    /// Whether the smaller side is built.
    pub is_symmetric: bool,
    /// Whether the side that is built can be cut anywhere, and each slice joined with all of the other.
    pub may_slice: bool,
}

/// The side that is run first, and whose keys may filter the other.
#[derive(Clone, Copy)]
pub enum First {
    Probe,
    Build,
    Smaller,
}
