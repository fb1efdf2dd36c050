//! The stages of a `partitioned` query. The runtime's `exchange` module says how they run.

use super::{Bound, Expr, Grouping, Plan, SortKey};

/// It is known by its position, and so is its exchange. It comes after those that it reads.
#[derive(Default)]
pub struct Stage {
    /// Its leaves scan sources and earlier exchanges.
    pub plan: Plan,
    pub division: Division,
    /// The exchanges of which each task reads a share. Of any other that it scans, each reads all.
    pub divided: Vec<usize>,
    /// If one of these exchanges has no rows, nothing that the stage needs is run.
    pub gates: Vec<usize>,
    /// Whether one process of a cluster runs it over all rows. Otherwise each runs it over some.
    pub is_single: bool,
    /// Whether its exchange has the keys of the join or grouping that it starts with, and no row outlives its key.
    pub passes_filter: bool,
    /// The recursive `with` that it computes.
    pub recursion: Option<usize>,
    /// The last has none.
    pub exchange: Option<Exchange>,
}

#[derive(Default)]
pub enum Division {
    #[default]
    Whole,
    Groups,
    Keys,
    Slices,
    /// With a scan of the exchange, and the sort's keys over that.
    Ranges(Box<Plan>, Vec<SortKey>),
    Join(Sides),
}

#[derive(Clone, Copy)]
pub struct Sides {
    pub first: First,
    pub defers_failure: bool,
    pub are_dropped: [bool; 2],
    pub is_symmetric: bool,
    pub may_slice: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum First {
    Probe,
    Build,
    Smaller,
}

/// Where the rows of an exchange that no tasks divide go in a cluster, unless its reader [is single](Stage::is_single).
#[derive(Clone, Copy, Debug, Default)]
pub enum Route {
    #[default]
    Stay,
    Broadcast,
    /// Those of all such exchanges of one reader are dealt out in their order.
    Concatenate,
}

#[derive(Default)]
pub struct Exchange {
    pub route: Route,
    /// Whether one process has no use for it, since it only brings together what several have made.
    pub is_for_cluster: bool,
    /// Each with whether `None` matches `None`.
    pub keys: Vec<(Expr, bool)>,
    pub columns: Vec<Carried>,
    pub is_ordered: bool,
    pub bounds: Vec<Bound>,
    /// The grouping behind it, as it reads the rows before it.
    pub absorbed: Option<Grouping>,
    /// They are evaluated only to fill their memos.
    pub evaluated: Vec<Expr>,
}

pub struct Carried {
    pub content: Content,
    /// The markers of the outer joins that must all have found a match.
    pub guards: Vec<Expr>,
}

pub enum Content {
    Value(Expr),
    /// Those of a memo, with its expression if that has an `each` and so must be evaluated for this very row.
    Cells(Expr, Option<Expr>),
    /// A number that ascends with the rows.
    Place,
}

impl Stage {
    /// Whether one process would gain nothing from them, and so always runs the ordinary plan.
    pub fn are_for_cluster(stages: &[Self]) -> bool {
        stages.iter().flat_map(|stage| &stage.exchange).all(|exchange| exchange.is_for_cluster)
    }
}

impl Exchange {
    /// All that it evaluates per row.
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let columns = self.columns.iter().flat_map(|Carried { content, guards }| {
            let (first, second) = match content {
                Content::Value(value) => (Some(value), None),
                Content::Cells(memo, each) => (Some(memo), each.as_ref()),
                Content::Place => (None, None),
            };
            guards.iter().chain(first).chain(second)
        });
        let absorbed = self.absorbed.iter().flat_map(|grouping| grouping.keys.iter().chain(grouping.updates()));
        self.keys.iter().map(|(key, _)| key).chain(columns).chain(absorbed).chain(&self.evaluated)
    }
}
