//! The operators of a plan. Unless it says otherwise, each has one input.

use std::collections::BTreeSet;

use proc_macro2::TokenStream;

use super::{Equality, Expr, Risk, Slot, Slots, ValueId, Values};
use crate::tokens::shape::Shape;

pub enum Op {
    /// One row with no slots. It has no input.
    Unit,
    /// It has no input.
    Scan {
        slot: Slot,
        origin: Origin,
        alias: String,
        text: String,
    },
    /// Its conditions may be tested in any order.
    Filter(Vec<Condition>),
    /// The inputs are the probe side and the build side.
    Join(Box<Join>),
    /// Inner joins of all its inputs, whose order the runtime chooses.
    JoinGraph(JoinGraph),
    /// A join whose second input may name the slots of its first. Rewriting removes it.
    Apply {
        kind: JoinKind,
        guard: Option<Expr>,
        name: String,
    },
    /// The first input, none of which runs if the second has no rows.
    Gate,
    /// Each row `count` times, with the ids `0..count` in `slot`.
    Repeat {
        slot: Slot,
        count: Expr,
    },
    /// Each row once for each of its items, which `slot` points to. With an `arity` they are tuples.
    Unnest {
        slot: Slot,
        items: Expr,
        arity: Option<usize>,
    },
    /// Gives each row a cell in `slot`, for the first kernel that evaluates the memo to fill.
    Memoize {
        slot: Slot,
        memo: ValueId,
        text: String,
        /// If the cells come through an exchange: the slot of its scan, its stage and its column.
        carried: Option<(Slot, usize, usize)>,
    },
    Union(Union),
    /// Its rows, whose `keys` a `Member` with this `id` tests other rows against. They are scanned twice for that.
    Collect {
        id: Slot,
        keys: Vec<(Expr, Equality)>,
        /// A second row is an error, which rows must get through to raise.
        is_scalar: bool,
    },
    Group(Grouping),
    Sort {
        keys: Vec<SortKey>,
        bounds: Vec<Bound>,
    },
    Limit(Vec<Bound>),
    /// The rows within the bounds in each class, under `order` or else as they come.
    LimitPer {
        classes: Numbering,
        order: Vec<SortKey>,
        bounds: Vec<Bound>,
    },
    Window(Window),
    Number(Numbering),
    /// The rows of a `Number` again, or the first of each class. It has no input.
    Rescan {
        class: Slot,
        firsts: bool,
        slots: Slots,
    },
}

/// The rows of all inputs, as tuples of each input's columns in `slot`.
pub struct Union {
    pub slot: Slot,
    pub columns: Vec<Vec<Expr>>,
    /// The positions of the columns that nothing reads, and that are only type-checked.
    pub unread: BTreeSet<usize>,
    /// Whether the rows go on a chunk at a time, or else are stored.
    pub is_streamed: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// An index into the query's sources.
    Source(usize),
    /// An index into the query's `with`s.
    With(usize),
    /// The rows that the last round of a recursive `with` added.
    Frontier(usize),
    /// That of the stage with this position.
    Exchange(usize),
}

#[derive(Clone)]
pub enum Condition {
    Test(Expr),
    /// A test that has moved ahead of its guards, though a constant in it may fail. If one does,
    /// the `Late` with the same number tests the rows in the place where it was written.
    Early(usize, Expr),
    Late(usize, Expr),
    /// Whether a value is among one part of the keys of a join's build side, a `Number` or a `Collect`.
    Member {
        of: Slot,
        name: String,
        part: usize,
        value: Expr,
        equality: Equality,
    },
}

pub struct JoinGraph {
    /// By input.
    pub names: Vec<String>,
    pub variables: Vec<JoinVariable>,
    /// The conditions that name several inputs. None can fail on a row.
    pub conditions: Vec<Condition>,
    /// Whether the first input must be the one that is streamed, so that it is skipped if another is empty.
    pub streams_first: bool,
    /// If it is a left, right or full join, of two inputs.
    pub outer: Option<Outer>,
    /// The input that the grouping above gives the same rows for, if that is grouped first.
    pub early: Option<usize>,
}

pub struct Outer {
    /// By input, if it can be missing: the slot that is zero where it is.
    pub markers: [Option<Slot>; 2],
    pub scratch: Slot,
}

/// Expressions that are equal in every joined row.
pub struct JoinVariable {
    /// Each with its input, and no input twice. The first gives the variable its type.
    pub members: Vec<(usize, Expr)>,
    pub equality: Equality,
}

pub struct Join {
    /// Names the join, and serves the probe as a scratch slot.
    pub id: Slot,
    pub name: String,
    pub kind: JoinKind,
    /// If the build rows without a match are kept: the slot that is zero for those.
    pub unmatched: Option<Slot>,
    pub asof: bool,
    /// Whether the first of equally near rows is the match, though the join looks back.
    pub is_stable: bool,
    /// Whether a failure of the build side is held back until a row reaches the probe.
    pub defers_failure: bool,
    /// Whether a later operator counts on the order of the probe side.
    pub keeps_order: bool,
    /// In written order. After rewriting, those that are tested per pair.
    pub conditions: Vec<Expr>,
    pub keys: Vec<JoinKey>,
    /// More keys, which can fail. They narrow the pairs for as long as they do not.
    pub hints: Vec<JoinKey>,
    pub ranges: Vec<JoinRange>,
    /// The positions of the conditions that a row cannot meet with any later entry once it has failed them.
    pub finals: Vec<usize>,
}

/// A slot here is the *marker*, which counts a probe row's matches up to one, or two for `Single`.
#[derive(Clone, Copy, PartialEq)]
pub enum JoinKind {
    Inner,
    Left(Slot),
    Semi,
    Anti,
    Mark(Slot),
    Single(Slot),
    /// The build side is a grouping, and a row without a match gets the aggregates of no rows.
    OrEmpty,
}

pub struct JoinKey {
    pub probe: Expr,
    pub build: Expr,
    pub equality: Equality,
}

/// An inequality between the sides of a join.
pub struct JoinRange {
    pub probe: Expr,
    pub build: Expr,
    pub build_is_greater: bool,
    pub inclusive: bool,
}

pub struct Grouping {
    pub slot: Slot,
    pub keys: Vec<Expr>,
    pub aggregates: Vec<Aggregate>,
    /// With `rollup` or `cube`: the last key's value in the grand total, which exists even without rows.
    pub grand_total: Option<usize>,
    pub sets: Option<GroupingSets>,
}

/// What the keys are made from, if each row is repeated once for each grouping set.
pub struct GroupingSets {
    /// The number of the set, which is the last key.
    pub number: Expr,
    /// Each of the others, with whether each set has it.
    pub keys: Vec<(Expr, Vec<bool>)>,
}

#[derive(Clone)]
pub struct Aggregate {
    /// A statement that adds the row to `__state`. `None` counts rows.
    pub update: Option<Expr>,
    /// For `distinct` in a window: the class of the argument.
    pub distinct: Option<Slot>,
    /// For `count(distinct ..)` in a grouping: the class of the group and the argument.
    pub counts: Option<Slot>,
    /// Its only input, if it cannot fail, passes over the rows where that is missing, and takes the others in any order.
    pub skips: Option<ValueId>,
    /// Whether the states of parts of its rows can be copied and merged in any order.
    pub merges: bool,
    /// Whether the order of its rows matters.
    pub is_ordered: bool,
    /// It is then only type-checked.
    pub is_unread: bool,
    pub text: String,
}

#[derive(Clone)]
pub struct SortKey {
    pub value: Expr,
    pub descending: bool,
    pub none_first: bool,
}

#[derive(Clone)]
pub enum Bound {
    Offset(Expr),
    Limit(Expr),
    /// Takes back the rows that the offsets so far have skipped.
    Head,
}

/// Numbers the rows in `number`, and puts in `class` the number of the first row with the same key.
pub struct Numbering {
    pub class: Slot,
    pub number: Slot,
    pub keys: Vec<Expr>,
    /// The slots that a `Rescan` reads.
    pub shared: Slots,
    /// Whether a `Member` tests rows against its keys.
    pub is_filter: bool,
    /// Whether nothing reads the classes.
    pub skips_classes: bool,
}

pub struct Window {
    pub classes: Numbering,
    pub order: Vec<SortKey>,
    pub arrangement: Shape,
    pub functions: Vec<WindowFunction>,
    /// Whether one of them tells rows that tie from those that do not.
    pub has_peers: bool,
}

pub enum WindowFunction {
    /// The code gives the runtime's `Ranking`.
    Ranking(TokenStream, String),
    Aggregate(Box<Aggregate>, Frame),
}

pub enum Frame {
    /// The code gives the runtime's `Frame`.
    Fixed(TokenStream),
    /// The expression gives a row's `Reach`.
    Range(Expr),
}

impl Join {
    pub fn new(id: Slot, name: impl Into<String>, kind: JoinKind, conditions: Vec<Expr>) -> Self {
        Self {
            id,
            name: name.into(),
            kind,
            unmatched: None,
            asof: false,
            is_stable: false,
            defers_failure: false,
            keeps_order: false,
            conditions,
            keys: Vec::new(),
            hints: Vec::new(),
            ranges: Vec::new(),
            finals: Vec::new(),
        }
    }

    /// The probe's and the build's side of each hint and range.
    pub fn searches(&self) -> impl Iterator<Item = [&Expr; 2]> {
        let hints = self.hints.iter().map(|hint| [&hint.probe, &hint.build]);
        hints.chain(self.ranges.iter().map(|range| [&range.probe, &range.build]))
    }

    pub fn has_search(&self) -> bool {
        self.searches().next().is_some()
    }

    /// Whether it is a filtered cross product, so that conditions move freely through it.
    pub fn is_inner(&self) -> bool {
        self.kind == JoinKind::Inner && self.unmatched.is_none() && !self.asof
    }
}

impl JoinRange {
    pub fn is_same(&self, other: &Self) -> bool {
        (self.build_is_greater, self.inclusive) == (other.build_is_greater, other.inclusive)
            && self.probe.is_same(&other.probe)
            && self.build.is_same(&other.build)
    }
}

impl JoinGraph {
    pub fn is_connected(&self) -> bool {
        let mut reached = BTreeSet::from([0]);
        for variable in self.variables.iter().cycle().take(self.variables.len().pow(2)) {
            if variable.members.iter().any(|(input, _)| reached.contains(input)) {
                reached.extend(variable.members.iter().map(|(input, _)| input));
            }
        }
        reached.len() == self.names.len()
    }

    /// The variable, the input and the expression of each key.
    pub fn keys(&self) -> impl Iterator<Item = (usize, usize, &Expr)> {
        self.variables
            .iter()
            .enumerate()
            .flat_map(|(number, variable)| variable.members.iter().map(move |(input, key)| (number, *input, key)))
    }
}

impl JoinKind {
    pub fn marker(self) -> Option<Slot> {
        match self {
            Self::Left(marker) | Self::Mark(marker) | Self::Single(marker) => Some(marker),
            _ => None,
        }
    }

    /// Whether the build side can be read after the join.
    pub fn adds_rows(self) -> bool {
        !matches!(self, Self::Semi | Self::Anti | Self::Mark(_))
    }
}

impl Union {
    pub fn new(slot: Slot, columns: Vec<Vec<Expr>>) -> Self {
        Self { slot, columns, unread: BTreeSet::new(), is_streamed: false }
    }

    /// Those of one input that are made.
    pub fn read(&self, input: usize) -> impl Iterator<Item = &Expr> {
        let columns = self.columns[input].iter().enumerate();
        columns.filter(|(index, _)| !self.unread.contains(index)).map(|(_, column)| column)
    }
}

impl Grouping {
    pub fn new(slot: Slot, keys: Vec<Expr>, aggregates: Vec<Aggregate>) -> Self {
        Self { slot, keys, aggregates, grand_total: None, sets: None }
    }

    /// Those that are run.
    pub fn updates(&self) -> impl Iterator<Item = &Expr> {
        self.aggregates.iter().filter(|aggregate| !aggregate.is_unread).flat_map(|aggregate| &aggregate.update)
    }
}

impl GroupingSets {
    /// The key that is missing in the sets that do not have it.
    pub fn masked(&self, key: &Expr, present: &[bool]) -> Expr {
        if !present.contains(&false) {
            return key.clone();
        }
        let (number, lifted) = (self.number.code(), key.lifted());
        let code = code!(if [#(#present),*][#number as usize] { #lifted } else { __pw::None });
        Expr::derived(code, &key.text, &[key, &self.number])
    }
}

impl Aggregate {
    pub fn new(update: Option<Expr>, text: &str) -> Self {
        Self {
            update,
            distinct: None,
            counts: None,
            skips: None,
            merges: false,
            is_ordered: false,
            is_unread: false,
            text: text.to_owned(),
        }
    }
}

impl Numbering {
    pub fn new(keys: Vec<Expr>, values: &mut Values) -> Self {
        Self {
            class: values.new_slot(),
            number: values.new_slot(),
            keys,
            shared: Slots::new(),
            is_filter: false,
            skips_classes: false,
        }
    }
}

impl SortKey {
    /// The code of a whole key that borrows from its row.
    pub fn view(keys: &[Self]) -> TokenStream {
        keys.iter().rfold(code!(()), |rest, Self { value, descending, none_first }| {
            let peeled = value.peeled();
            code_at!(value.span=> #peeled.order().then::<#descending, #none_first, _>(#rest))
        })
    }
}

impl Condition {
    /// Whether it can be tested on rows that the written order would not have shown it.
    pub fn moves_freely(&self) -> bool {
        matches!(self, Self::Early(..)) || self.expr().risk == Risk::None
    }

    pub fn keeps_missing(&self) -> bool {
        matches!(self, Self::Member { equality: Equality::SameAs, .. })
    }

    /// The same kind of condition on another expression.
    pub fn with_value(&self, value: Expr) -> Self {
        let mut new = self.clone();
        *new.expr_mut() = value;
        new
    }

    pub fn expr_mut(&mut self) -> &mut Expr {
        let (Self::Test(expr) | Self::Early(_, expr) | Self::Late(_, expr) | Self::Member { value: expr, .. }) = self;
        expr
    }

    pub fn expr(&self) -> &Expr {
        let (Self::Test(expr) | Self::Early(_, expr) | Self::Late(_, expr) | Self::Member { value: expr, .. }) = self;
        expr
    }
}

impl WindowFunction {
    pub fn exprs(&self) -> Vec<&Expr> {
        match self {
            Self::Ranking(..) => Vec::new(),
            Self::Aggregate(aggregate, Frame::Fixed(_)) => aggregate.update.iter().collect(),
            Self::Aggregate(aggregate, Frame::Range(reach)) => aggregate.update.iter().chain([reach]).collect(),
        }
    }
}

impl Op {
    /// What an exchange ahead of it evaluates too.
    pub fn partition_keys(&self) -> Vec<&Expr> {
        match self {
            Self::Join(join) => join.keys.iter().flat_map(|key| [&key.probe, &key.build]).collect(),
            Self::Group(Grouping { keys, .. })
            | Self::Number(Numbering { keys, .. })
            | Self::LimitPer { classes: Numbering { keys, .. }, .. }
            | Self::Window(Window { classes: Numbering { keys, .. }, .. }) => keys.iter().collect(),
            Self::Sort { .. } => self.exprs(),
            _ => Vec::new(),
        }
    }

    /// Those of [`Self::exprs`], for an operator with one input.
    pub fn exprs_mut(&mut self) -> Vec<&mut Expr> {
        fn sorted(keys: &mut [SortKey]) -> impl Iterator<Item = &mut Expr> {
            keys.iter_mut().map(|key| &mut key.value)
        }
        match self {
            Self::Filter(conditions) => conditions.iter_mut().map(Condition::expr_mut).collect(),
            Self::Repeat { count: expr, .. } | Self::Unnest { items: expr, .. } => vec![expr],
            Self::Group(Grouping { keys, aggregates, .. }) => {
                keys.iter_mut().chain(aggregates.iter_mut().flat_map(|aggregate| &mut aggregate.update)).collect()
            }
            Self::Sort { keys, .. } => sorted(keys).collect(),
            Self::LimitPer { classes, order, .. } => classes.keys.iter_mut().chain(sorted(order)).collect(),
            Self::Window(Window { classes, order, functions, .. }) => {
                let mut exprs = Vec::from_iter(classes.keys.iter_mut().chain(sorted(order)));
                for function in functions {
                    if let WindowFunction::Aggregate(aggregate, frame) = function {
                        exprs.extend(&mut aggregate.update);
                        exprs.extend(if let Frame::Range(reach) = frame { Some(reach) } else { None });
                    }
                }
                exprs
            }
            Self::Number(classes) => classes.keys.iter_mut().collect(),
            _ => Vec::new(),
        }
    }

    /// All that the operator evaluates per row.
    pub fn exprs(&self) -> Vec<&Expr> {
        fn sorted(keys: &[SortKey]) -> impl Iterator<Item = &Expr> {
            keys.iter().map(|key| &key.value)
        }
        match self {
            Self::Unit | Self::Scan { .. } | Self::Gate | Self::Limit(_) | Self::Rescan { .. } => Vec::new(),
            Self::Memoize { .. } => Vec::new(),
            Self::Filter(conditions) => conditions.iter().map(Condition::expr).collect(),
            Self::Join(join) => {
                let keys = join.keys.iter().flat_map(|key| [&key.probe, &key.build]);
                keys.chain(&join.conditions).collect()
            }
            Self::JoinGraph(graph) => {
                graph.keys().map(|(_, _, key)| key).chain(graph.conditions.iter().map(Condition::expr)).collect()
            }
            Self::Apply { guard, .. } => guard.iter().collect(),
            Self::Repeat { count: expr, .. } | Self::Unnest { items: expr, .. } => vec![expr],
            Self::Union(union) => (0..union.columns.len()).flat_map(|input| union.read(input)).collect(),
            Self::Collect { keys, .. } => keys.iter().map(|(key, _)| key).collect(),
            Self::Group(grouping) => grouping.keys.iter().chain(grouping.updates()).collect(),
            Self::Sort { keys, .. } => sorted(keys).collect(),
            Self::LimitPer { classes, order, .. } => classes.keys.iter().chain(sorted(order)).collect(),
            Self::Window(Window { classes, order, functions, .. }) => classes
                .keys
                .iter()
                .chain(sorted(order))
                .chain(functions.iter().flat_map(WindowFunction::exprs))
                .collect(),
            Self::Number(classes) => classes.keys.iter().collect(),
        }
    }
}
