//! The tree of operators that resolving gives and rewriting improves.

mod expr;
mod memo;
mod op;
mod print;
mod stage;
mod substitute;
mod value;

use proc_macro2::{Ident, TokenStream};

pub use self::expr::{Equality, Expr, Form, Identity, Risk};
pub use self::memo::{Inlined, Memo};
pub use self::op::*;
pub use self::print::{bounds_text, conditions_text, order_text};
pub use self::stage::{Carried, Content, Division, Exchange, First, Route, Sides, Stage};
pub use self::value::{Access, Slot, Slots, Step, StepKind, Value, ValueId, Values};

/// A whole query.
#[derive(Default)]
pub struct Program {
    pub sources: Vec<TokenStream>,
    /// The slot of each.
    pub source_slots: Vec<Slot>,
    /// Patterns that the rows in a slot must fit, though only their fields are read.
    pub shapes: Vec<(Slot, TokenStream)>,
    /// Whether its sources may be shards.
    pub is_partitioned: bool,
    /// The subexpressions that are evaluated once.
    pub constants: Vec<Written>,
    /// Those that decide the plan, such as a limit. Each gives a `usize`.
    pub parameters: Vec<Written>,
    /// Names in the runtime's `warnings`, each with the span of its cause.
    pub warnings: Vec<Ident>,
    /// The fields of each anonymous struct that is declared once for all, since two plans must give the same type.
    pub structs: Vec<Vec<Ident>>,
    pub values: Values,
    pub withs: Vec<With>,
    pub root: Plan,
    pub output: Option<Output>,
}

/// Code that names no column.
pub struct Written {
    pub code: TokenStream,
    /// In the user's words, or empty for one that the planner has made.
    pub text: String,
}

pub struct With {
    pub name: String,
    /// A `Union` of one input, as is the step.
    pub plan: Plan,
    pub recursion: Option<Recursion>,
}

pub struct Recursion {
    pub step: Plan,
    /// With `union`, the number of columns by which rows that were seen before are dropped.
    pub distinct_columns: Option<usize>,
}

/// The rows of the result.
pub struct Output {
    pub row: Expr,
    pub names: Vec<String>,
    /// What a file calls it if it is a single value.
    pub column: String,
    /// Adds the cells of `__row` to `__grid`.
    pub print: TokenStream,
    /// If the row is a struct whose fields are all stored values: each with the marker of its outer join.
    pub exports: Option<Vec<(String, ValueId, Option<Slot>)>>,
    /// If the row is that of a source, as it is.
    pub whole: Option<ValueId>,
}

pub struct Plan {
    pub op: Op,
    pub inputs: Vec<Plan>,
}

impl Default for Plan {
    fn default() -> Self {
        Self::leaf(Op::Unit)
    }
}

impl Plan {
    pub fn leaf(op: Op) -> Self {
        Self { op, inputs: Vec::new() }
    }

    pub fn then(self, op: Op) -> Self {
        Self { op, inputs: vec![self] }
    }

    pub fn push(&mut self, op: Op) {
        *self = std::mem::take(self).then(op);
    }

    pub fn filter(self, condition: Expr) -> Self {
        self.then(Op::Filter(vec![Condition::Test(condition)]))
    }

    pub fn join(self, build: Self, join: Join) -> Self {
        Self { op: Op::Join(Box::new(join)), inputs: vec![self, build] }
    }

    /// Whether some operator passes the test.
    pub fn contains(&self, test: &dyn Fn(&Op) -> bool) -> bool {
        test(&self.op) || self.inputs.iter().any(|input| input.contains(test))
    }

    pub fn has_condition(&self) -> bool {
        self.contains(&|op| matches!(op, Op::Filter(_)))
    }

    /// Calls `each` with it and all plans beneath it, from the top.
    pub fn visit<'p>(&'p self, each: &mut dyn FnMut(&'p Self)) {
        each(self);
        self.inputs.iter().for_each(|input| input.visit(each));
    }

    /// As [`Self::visit`], to change them.
    pub fn visit_mut(&mut self, each: &mut dyn FnMut(&mut Self)) {
        each(self);
        self.inputs.iter_mut().for_each(|input| input.visit_mut(each));
    }

    pub fn scan_of(&mut self, wanted: Slot) -> Option<&mut Self> {
        if matches!(self.op, Op::Scan { slot, .. } if slot == wanted) {
            return Some(self);
        }
        self.inputs.iter_mut().find_map(|input| input.scan_of(wanted))
    }

    /// Whether it has an `each` or an `unsafe` block.
    pub fn has_pinned(&self, values: &Values) -> bool {
        self.contains(&|op| op.exprs().iter().any(|expr| values.has_pinned(expr)))
    }

    /// Whether it has an expression that must not be evaluated again.
    pub fn has_once(&self, values: &Values) -> bool {
        self.contains(&|op| op.exprs().iter().any(|expr| values.is_once(expr)))
    }

    pub fn reads_frontier(&self) -> bool {
        self.contains(&|op| matches!(op, Op::Scan { origin: Origin::Frontier(_), .. }))
    }

    /// The slots of the rows that it gives.
    pub fn slots(&self) -> Slots {
        let mut slots = self.inputs.first().map(Self::slots).unwrap_or_default();
        let mut joined = |kind: JoinKind, unmatched: Option<Slot>| {
            slots.extend(kind.marker().into_iter().chain(unmatched));
            slots.extend(kind.adds_rows().then(|| self.inputs[1].slots()).into_iter().flatten());
        };
        match &self.op {
            Op::Scan { slot, .. } | Op::Union(Union { slot, .. }) | Op::Group(Grouping { slot, .. }) => {
                return [*slot].into();
            }
            Op::JoinGraph(graph) => {
                let markers = graph.outer.iter().flat_map(|outer| outer.markers).flatten();
                return self.inputs.iter().flat_map(Self::slots).chain(markers).collect();
            }
            Op::Rescan { slots, .. } => return slots.clone(),
            Op::Join(join) => joined(join.kind, join.unmatched),
            Op::Apply { kind, .. } => joined(*kind, None),
            Op::Repeat { slot, .. } | Op::Unnest { slot, .. } | Op::Memoize { slot, .. } => slots.extend([slot]),
            Op::Window(Window { classes, .. }) | Op::Number(classes) => slots.extend([classes.class, classes.number]),
            Op::Collect { .. }
            | Op::Unit
            | Op::Filter(_)
            | Op::Gate
            | Op::Sort { .. }
            | Op::Limit(_)
            | Op::LimitPer { .. } => {}
        }
        slots
    }

    /// The slots of an outer query that it reads.
    pub fn free_slots(&self, values: &Values) -> Slots {
        let mut free = values.slots(self.op.exprs());
        if matches!(self.op, Op::Apply { .. }) {
            free.extend(self.inputs[1].free_slots(values));
        }
        for input in &self.inputs {
            free = &free - &input.slots();
        }
        let own_inputs = if matches!(self.op, Op::Apply { .. }) { &self.inputs[..1] } else { &self.inputs };
        free.extend(own_inputs.iter().flat_map(|input| input.free_slots(values)));
        free
    }
}
