//! The pipelines of a query and what they wait for. Both `explain` and the emitter read this.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::plan::{
    Bound, Condition, Equality, Exchange, Expr, Grouping, Join, JoinGraph, Numbering, Origin, Slot, Slots, SortKey,
    Union, ValueId, Window,
};

/// An index into [`Graph::breakers`].
pub type BreakerId = usize;

#[derive(Default)]
pub struct Graph<'p> {
    /// Each comes after those that it waits for.
    pub pipelines: Vec<Pipeline<'p>>,
    pub operators: Vec<Operator<'p>>,
    pub breakers: Vec<Breaker<'p>>,
    /// The breaker that a join's id, or the slot of a grouping, store or class, belongs to.
    pub owners: BTreeMap<Slot, BreakerId>,
    /// By the slot of a window's row number and the position of a function.
    pub window_functions: BTreeMap<(Slot, usize), BreakerId>,
    /// For each join that defers failure, the first breaker of its build side. The last is its own.
    pub deferring: BTreeMap<BreakerId, BreakerId>,
    /// The breaker that holds the rows of each `with`.
    pub withs: BTreeMap<usize, BreakerId>,
    pub steps: Vec<Step>,
    pub role: Role,
    /// The number of its first pipeline among those of the query.
    pub first: usize,
    /// By earlier stage: the number of its last pipeline.
    pub exchanges: Vec<usize>,
}

/// As the runtime's.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Role {
    #[default]
    Ordinary,
    Attempt,
    Whole,
    Each,
    OnCluster,
}

/// Pipelines that are handed to the driver together.
pub struct Step {
    pub pipelines: Range<usize>,
    pub kind: StepKind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum StepKind {
    Once,
    /// They are run again and again for this fixpoint.
    Repeats(BreakerId),
    /// Their failure is handed to this join.
    Defers(BreakerId),
}

#[derive(Clone)]
pub struct Pipeline<'p> {
    pub source: Source<'p>,
    /// Indexes into [`Graph::operators`].
    pub operators: Vec<usize>,
    /// Pipelines that share a sink are neighbours, and run in order.
    pub sink: BreakerId,
    /// Which input of a union this is.
    pub branch: usize,
    pub needs: BTreeSet<BreakerId>,
}

#[derive(Clone)]
pub enum Source<'p> {
    Unit,
    Relation {
        slot: Slot,
        origin: Origin,
        text: &'p str,
    },
    Breaker(BreakerId),
    /// The runtime runs the pipelines that end in these inputs, and streams one of them into this one.
    Joins {
        graph: &'p JoinGraph,
        inputs: Vec<BreakerId>,
    },
    /// The rows of the classes that have this slot, or the first of each.
    Rescan {
        class: Slot,
        firsts: bool,
    },
    /// The build rows that a right or full join has not matched. The `missing` slots are zero.
    Unmatched {
        build: BreakerId,
        missing: Slots,
    },
}

/// `carried` are the slots of the input that are read later.
pub enum Operator<'p> {
    Filter(&'p [Condition]),
    Probe {
        join: &'p Join,
        build: BreakerId,
        carried: Slots,
    },
    Repeat {
        slot: Slot,
        count: &'p Expr,
        carried: Slots,
    },
    Unnest {
        slot: Slot,
        items: &'p Expr,
        arity: Option<usize>,
        carried: Slots,
    },
    Memoize {
        slot: Slot,
        memo: ValueId,
        text: &'p str,
        carried: Option<(Slot, usize, usize)>,
    },
    /// Skips the pipeline if that limit has no rows.
    Gate(BreakerId),
    /// Makes the rows of one input of a union that is not stored.
    Project {
        union: &'p Union,
        branch: usize,
    },
    /// Passes the rows that a `TopPer` chose.
    Chosen(BreakerId),
}

/// `slots` are those that it keeps.
pub enum Breaker<'p> {
    Build {
        join: &'p Join,
        slots: Slots,
    },
    /// `slots` are those that are read after the joins, and `keyed` has those of its keys too.
    JoinInput {
        graph: &'p JoinGraph,
        input: usize,
        slots: Slots,
        keyed: Slots,
        /// Whether no expression of it minds being evaluated twice for a row.
        may_sample: bool,
    },
    Group(&'p Grouping),
    /// With a `class`, rows are sorted by that first.
    Sort {
        /// If it is a window's, the class comes first in its key.
        window: Option<&'p Window>,
        keys: &'p [SortKey],
        bounds: &'p [Bound],
        slots: Slots,
    },
    /// `None` keeps one row.
    Limit {
        bounds: Option<&'p [Bound]>,
        slots: Slots,
    },
    Union(&'p Union),
    Collect {
        keys: &'p [(Expr, Equality)],
        is_scalar: bool,
    },
    /// Drops rows that a later `TopPer` is sure not to choose.
    TopPerFilter {
        classes: &'p Numbering,
        order: &'p [SortKey],
        bounds: &'p [Bound],
        slots: Slots,
    },
    Numbering {
        classes: &'p Numbering,
        slots: Slots,
    },
    TopPer {
        classes: &'p Numbering,
        order: &'p [SortKey],
        bounds: &'p [Bound],
    },
    /// Finds where a window's partitions and peers begin.
    Peers {
        window: &'p Window,
        sort: Option<BreakerId>,
    },
    Frames {
        window: &'p Window,
        function: usize,
        peers: BreakerId,
    },
    /// It is the sink of no pipeline: each round moves rows to it from `step`.
    Fixpoint {
        with: usize,
        seed: BreakerId,
        step: BreakerId,
    },
    /// With its stage.
    Exchange(usize, &'p Exchange),
    /// Splits the rows of an exchange by ranges of these keys.
    Route(&'p [SortKey]),
    Output,
}

impl Pipeline<'_> {
    pub fn origin(&self) -> Option<Origin> {
        if let Source::Relation { origin, .. } = self.source { Some(origin) } else { None }
    }
}

impl<'p> Graph<'p> {
    pub fn is_join_input(&self, pipeline: &Pipeline<'_>) -> bool {
        matches!(self.breakers[pipeline.sink], Breaker::JoinInput { .. })
    }

    /// The position of the pipeline that scans one of the user's sources. Its keys may be collected in an earlier one.
    pub fn scan_of(&self, slot: Slot) -> Option<usize> {
        self.pipelines.iter().rposition(|pipeline| {
            matches!(pipeline.source, Source::Relation { slot: own, origin: Origin::Source(_), .. } if own == slot)
        })
    }

    /// The conditions that a pipeline tests first, of those that the user wrote.
    pub fn first_tests(&self, pipeline: &Pipeline<'_>) -> impl Iterator<Item = &'p Expr> + use<'p> {
        let conditions = match pipeline.operators.first().map(|&first| &self.operators[first]) {
            Some(Operator::Filter(conditions)) => *conditions,
            _ => &[],
        };
        conditions.iter().filter(|test| matches!(test, Condition::Test(_) | Condition::Early(..))).map(Condition::expr)
    }

    /// The operators of a join's input without the last filter, and the conditions of that. The runtime adds to them.
    pub fn split_last_filter<'a>(&self, pipeline: &'a Pipeline<'_>) -> (&'a [usize], &'p [Condition]) {
        match pipeline.operators.split_last().map(|(&last, rest)| (rest, &self.operators[last])) {
            Some((rest, &Operator::Filter(conditions))) => (rest, conditions),
            _ => (&pipeline.operators, &[]),
        }
    }

    /// The positions of the pipelines that this one waits for.
    pub fn after(&self, index: usize) -> Vec<usize> {
        let last_of = |mut breaker: BreakerId| {
            if let Breaker::Fixpoint { step, .. } = self.breakers[breaker] {
                breaker = step;
            }
            self.pipelines[..index].iter().rposition(|pipeline| pipeline.sink == breaker)
        };
        let pipeline = &self.pipelines[index];
        let after: BTreeSet<_> =
            pipeline.needs.iter().chain([&pipeline.sink]).filter_map(|&breaker| last_of(breaker)).collect();
        after.into_iter().collect()
    }
}
