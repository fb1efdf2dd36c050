//! The values that expressions name.
//!
//! A row is one id per *slot* and nothing else. A value is either *stored*, and read by one of
//! those ids, or computed from other values by each kernel that needs it.

use std::collections::BTreeSet;
use std::ops::Index;

use proc_macro2::{Ident, Span, TokenStream};

use super::{Expr, Form, Inlined, Memo, Risk};
use crate::tokens::code::{at, local};

pub type Slot = usize;
pub type Slots = BTreeSet<Slot>;

/// A value names only those with a lower id.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ValueId(pub usize);

pub enum Value {
    Column {
        slot: Slot,
        access: Access,
    },
    Key {
        slot: Slot,
        part: usize,
    },
    Aggregate {
        slot: Slot,
        index: usize,
        can_overflow: bool,
    },
    /// A reference to the unfinished state of an aggregate.
    State {
        slot: Slot,
        index: usize,
    },
    /// `slot` is the window's row number.
    Window {
        slot: Slot,
        index: usize,
        can_overflow: bool,
    },
    /// A slot's id itself, as a `u32`.
    Id(Slot),
    /// Code that gives a view of something stored, such as a nested field.
    View(Expr),
    Computed(Expr),
    /// Where a computed value is kept between kernels. That value names it, and no code does.
    Memo(Memo),
    /// The runtime's `Hint`, which both sides of a derived key name.
    Hint,
    /// `None` where the id in `marker` is zero, since an outer join found no match.
    Nullable {
        marker: ValueId,
        value: ValueId,
    },
    /// A value that both sides of a right or full join have from their exchanges: the first if `marker` is zero.
    Either {
        marker: ValueId,
        values: [ValueId; 2],
    },
}

#[derive(Clone, PartialEq)]
pub enum Access {
    Field(syn::Member),
    Whole,
    /// The whole row, for code that calls the reader itself so as to own it.
    Reader,
    /// A field or the whole row, as a result borrows it from its source.
    Lent(Option<syn::Member>),
    /// What is inside the structs and lists of one of the user's sources. The value is an `Option` if the path has a `?`.
    Leaf(Vec<Step>),
    /// A column of a stage's exchange. One that `is_owned` stands for a [`Self::Reader`].
    Carried {
        stage: usize,
        column: usize,
        is_owned: bool,
    },
}

/// One in the path to a leaf.
#[derive(Clone)]
pub struct Step {
    pub kind: StepKind,
    pub span: Span,
    /// The `?` after it.
    pub question: Option<Span>,
}

#[derive(Clone, PartialEq)]
pub enum StepKind {
    Field(Ident),
    /// Of a list, at the id in this slot. Such a leaf is named only by a view that names that id too.
    Item(Slot),
    /// The length of a list.
    Count,
}

impl Step {
    pub fn field(name: &Ident) -> Self {
        Self { kind: StepKind::Field(name.clone()), span: name.span(), question: None }
    }
}

impl PartialEq for Step {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind && self.question.is_some() == other.question.is_some()
    }
}

struct Entry {
    value: Value,
    text: String,
    span: Span,
    inlined: bool,
    /// Of a union's column that is not made.
    unread: bool,
    /// Of a memo itself: the one that it goes on from, across an exchange.
    memo: Option<ValueId>,
    /// Whether it crosses an exchange as it is: a memo, or what is computed from a state, which cannot.
    crosses: bool,
}

#[derive(Default)]
pub struct Values {
    entries: Vec<Entry>,
    slots: usize,
}

impl Index<ValueId> for Values {
    type Output = Value;

    fn index(&self, id: ValueId) -> &Value {
        &self.entries[id.0].value
    }
}

impl ValueId {
    pub fn name(self) -> Ident {
        local("value", self.0)
    }

    pub fn reader(self) -> Ident {
        local("reader", self.0)
    }
}

impl Value {
    fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Column { slot, access }, Self::Column { slot: other, access: by }) => slot == other && access == by,
            (Self::Id(slot), Self::Id(other)) => slot == other,
            (Self::View(view), Self::View(other)) => view.is_same(other),
            (Self::Nullable { marker, value }, Self::Nullable { marker: m, value: v }) => (marker, value) == (m, v),
            _ => false,
        }
    }

    /// The slot that a stored value is read by.
    pub fn slot(&self) -> Option<Slot> {
        match *self {
            Self::Column { slot, .. }
            | Self::Key { slot, .. }
            | Self::Aggregate { slot, .. }
            | Self::State { slot, .. }
            | Self::Window { slot, .. }
            | Self::Id(slot)
            | Self::Memo(Memo::Cells(slot)) => Some(slot),
            Self::View(_) | Self::Computed(_) | Self::Memo(_) | Self::Hint => None,
            Self::Nullable { .. } | Self::Either { .. } => None,
        }
    }

    pub fn operands(&self) -> Vec<ValueId> {
        match self {
            Self::View(expr) | Self::Computed(expr) => expr.values.iter().copied().collect(),
            Self::Nullable { marker, value } => vec![*marker, *value],
            Self::Either { marker, values } => vec![*marker, values[0], values[1]],
            _ => Vec::new(),
        }
    }
}

impl Values {
    pub fn next_slot(&self) -> Slot {
        self.slots
    }

    pub fn new_slot(&mut self) -> Slot {
        self.slots += 1;
        self.slots - 1
    }

    pub fn add(&mut self, value: Value, text: impl Into<String>, span: Span) -> ValueId {
        ValueId(self.entries.iter().position(|entry| entry.value.is_same(&value)).unwrap_or_else(|| {
            self.entries.push(Entry {
                value,
                text: text.into(),
                span,
                inlined: false,
                unread: false,
                memo: None,
                crosses: false,
            });
            self.entries.len() - 1
        }))
    }

    pub fn computed(&mut self, expr: Expr) -> ValueId {
        let (text, span) = (expr.text.clone(), expr.span);
        expr.value().unwrap_or_else(|| self.add(Value::Computed(expr), text, span))
    }

    /// A computed value that is evaluated at most once for each row of these slots.
    pub fn memoized(&mut self, mut expr: Expr, row: Slots) -> ValueId {
        let is_pinned = expr.is_pinned();
        // Without a slot, its cells could be put on either side of a join.
        let reads = self.slots([&expr]);
        let reads = if is_pinned || reads.is_empty() { &row | &reads } else { reads };
        let memo = self.add(Value::Memo(Memo::Undecided { row, reads, is_pinned }), &expr.text, expr.span);
        expr.values.insert(memo);
        self.computed_with(expr, Some(memo))
    }

    pub fn computed_with(&mut self, expr: Expr, memo: Option<ValueId>) -> ValueId {
        let id = self.computed(expr);
        self.entries[id.0].memo = memo;
        id
    }

    pub fn memo_of(&self, id: ValueId) -> Option<ValueId> {
        self.entries[id.0].memo
    }

    pub fn set_memo(&mut self, id: ValueId, memo: Option<ValueId>) {
        self.entries[id.0].memo = memo;
    }

    pub fn mark_crossing(&mut self, id: ValueId) {
        self.entries[id.0].crosses = true;
    }

    pub fn crosses(&self, id: ValueId) -> bool {
        self.entries[id.0].crosses
    }

    pub fn mark_unread(&mut self, id: ValueId) {
        self.entries[id.0].unread = true;
    }

    pub fn is_unread(&self, id: ValueId) -> bool {
        self.entries[id.0].unread
    }

    /// Notes that every row has a match in the join of this marker, whose slot then no longer exists.
    pub fn always_match(&mut self, marker: Slot) {
        for entry in &mut self.entries {
            match &mut entry.value {
                Value::Id(slot) if *slot == marker => {
                    (entry.value, entry.inlined) = (Value::View(Expr::derived(code!(1_u32), "matched", &[])), true)
                }
                Value::Memo(Memo::Undecided { row, reads, .. }) => _ = (row.remove(&marker), reads.remove(&marker)),
                _ => {}
            }
        }
    }

    /// The value that this one is another form of.
    pub fn underlying(&self, id: ValueId) -> ValueId {
        match self[id] {
            Value::View(Expr { form: Form::Same(value), .. }) => self.underlying(value),
            Value::Nullable { marker, value } if matches!(self[marker], Value::View(_)) => self.underlying(value),
            _ => id,
        }
    }

    /// A value of the planner's own, which needs no check.
    pub fn derived(&mut self, value: Value, like: ValueId) -> ValueId {
        let (known, text, span) = (self.entries.len(), self.text(like).to_owned(), self.span(like));
        let id = self.add(value, text, span);
        self.entries[id.0].inlined |= id.0 >= known;
        id
    }

    /// Gives a stored value a new id. Its old one is then to be [replaced](Self::replace).
    pub fn move_out(&mut self, id: ValueId) -> ValueId {
        let value = std::mem::replace(&mut self.entries[id.0].value, Value::Hint);
        self.derived(value, id)
    }

    /// All expressions that name the id then mean this value.
    pub fn replace(&mut self, id: ValueId, value: Value) {
        self.entries[id.0].value = value;
    }

    pub fn decide(&mut self, memo: ValueId, decision: Memo) {
        self.entries[memo.0].value = Value::Memo(decision);
    }

    /// The memos of the values that an expression is computed from.
    pub fn memos(&self, expr: &Expr) -> impl Iterator<Item = (ValueId, &Memo)> {
        let memo = |id| if let Value::Memo(memo) = &self[id] { Some((id, memo)) } else { None };
        self.closure(expr.values.iter().copied()).into_iter().filter_map(memo)
    }

    /// The value of the memo, if its expression passes the test.
    fn value_of(&self, memo: ValueId, test: impl Fn(&Expr) -> bool) -> Option<ValueId> {
        let memo = self.memo_of(memo).unwrap_or(memo);
        let passes = |entry: &Entry| matches!(&entry.value, Value::Computed(expr) if test(expr));
        self.entries.iter().position(|entry| entry.memo == Some(memo) && passes(entry)).map(ValueId)
    }

    /// The value of the memo, if that has an `each`.
    pub fn each_of(&self, memo: ValueId) -> Option<ValueId> {
        self.value_of(memo, |expr| expr.risk == Risk::Each)
    }

    /// Whether the memo's value has an `each` or an `unsafe` block.
    pub fn is_pinned_memo(&self, memo: ValueId) -> bool {
        self.value_of(memo, Expr::is_pinned).is_some()
    }

    /// Whether evaluating it a second time for a row would break a promise.
    pub fn is_once(&self, expr: &Expr) -> bool {
        expr.is_pinned() || self.memos(expr).next().is_some()
    }

    /// Whether some value must be evaluated for exactly the rows where it was written.
    pub fn has_pinned_memo(&self) -> bool {
        self.entries.iter().any(|entry| matches!(entry.value, Value::Memo(Memo::Undecided { is_pinned: true, .. })))
    }

    /// Whether it, or a value that it is computed from, is pinned.
    pub fn has_pinned(&self, expr: &Expr) -> bool {
        expr.is_pinned() || self.memos(expr).any(|(_, memo)| matches!(memo, Memo::Undecided { is_pinned: true, .. }))
    }

    pub fn id(&mut self, slot: Slot, text: &str) -> Expr {
        let value = self.add(Value::Id(slot), text, Span::call_site());
        self.name(value)
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = ValueId> + use<> {
        (0..self.entries.len()).map(ValueId)
    }

    pub fn text(&self, id: ValueId) -> &str {
        &self.entries[id.0].text
    }

    pub fn rename(&mut self, id: ValueId, text: String) {
        self.entries[id.0].text = text;
    }

    pub fn span(&self, id: ValueId) -> Span {
        self.entries[id.0].span
    }

    /// The expression that is just this value.
    pub fn name(&self, id: ValueId) -> Expr {
        self.name_at(id, self.span(id))
    }

    pub fn name_at(&self, id: ValueId, span: Span) -> Expr {
        let mut name = id.name();
        name.set_span(at(span));
        let (text, values) = (self.text(id).to_owned(), BTreeSet::from([id]));
        Expr {
            body: code!(#name),
            label: None,
            text,
            written: None,
            span,
            values,
            risk: self.risk(id),
            form: Form::Value(id),
            required: BTreeSet::new(),
            is_implied: false,
        }
    }

    /// Like [`Self::name`], but a computed value is written out, so that it may borrow a temporary.
    pub fn inline(&mut self, id: ValueId) -> Expr {
        let expr = self.inline_unmarked(id);
        if self.memo_of(id).is_none() {
            return expr;
        }
        Expr::derived(self.marked(id, true, expr.code()), &expr.text, &[&expr])
    }

    /// For code that calls [`Self::marked`] itself.
    pub fn inline_unmarked(&mut self, id: ValueId) -> Expr {
        self.entries[id.0].inlined = true;
        match &self[id] {
            Value::Computed(expr) if !self.crosses(id) => expr.clone(),
            _ => self.name(id),
        }
    }

    /// Code that writes a computed value out, marked if that has a memo.
    pub fn marked(&self, id: ValueId, may_borrow: bool, code: TokenStream) -> TokenStream {
        match self.memo_of(id) {
            Some(memo) => Inlined { memo, may_borrow, code }.marked(),
            None => code,
        }
    }

    /// Spares it a check of its own, since another value has all its code. A file would read a column for that check.
    pub fn mark_checked(&mut self, id: ValueId) {
        self.entries[id.0].inlined = true;
    }

    pub fn was_inlined(&self, id: ValueId) -> bool {
        self.entries[id.0].inlined
    }

    fn risk(&self, id: ValueId) -> Risk {
        match &self[id] {
            Value::Aggregate { can_overflow: true, .. } | Value::Window { can_overflow: true, .. } => Risk::Row,
            // Its memo keeps a pinned value with its row.
            Value::View(expr) | Value::Computed(expr) => expr.risk.min(Risk::Row),
            Value::Nullable { value, .. } => self.risk(*value),
            _ => Risk::None,
        }
    }

    /// These values, and all that they are computed from.
    pub fn closure(&self, roots: impl IntoIterator<Item = ValueId>) -> BTreeSet<ValueId> {
        let (mut all, mut open) = (BTreeSet::new(), Vec::from_iter(roots));
        while let Some(id) = open.pop() {
            if all.insert(id) {
                open.extend(self[id].operands());
            }
        }
        all
    }

    pub fn slots<'a>(&self, exprs: impl IntoIterator<Item = &'a Expr>) -> Slots {
        let roots = exprs.into_iter().flat_map(|expr| expr.values.iter().copied());
        let mut slots = Slots::new();
        for id in self.closure(roots) {
            match &self[id] {
                Value::Memo(Memo::Undecided { reads, .. }) => slots.extend(reads),
                other => slots.extend(other.slot()),
            }
        }
        slots
    }

    /// The values that a kernel binds for each row if it names these. What may be missing is bound in a branch.
    pub fn bound(&self, named: impl IntoIterator<Item = ValueId>) -> BTreeSet<ValueId> {
        let (mut bound, mut open) = (BTreeSet::new(), Vec::from_iter(named));
        while let Some(value) = open.pop() {
            match self[value] {
                _ if !bound.insert(value) => {}
                Value::Nullable { marker, .. } => open.push(marker),
                Value::Either { .. } => {}
                ref other => open.extend(other.operands()),
            }
        }
        bound
    }

    /// Whether it borrows from a source, and so is not made owned.
    pub fn is_lent(&self, id: ValueId) -> bool {
        self.closure([id]).into_iter().any(|id| matches!(self[id], Value::Column { access: Access::Lent(_), .. }))
    }

    /// The column that an expression reads, if it reads nothing else.
    pub fn only_column(&self, expr: &Expr) -> Option<ValueId> {
        let mut stored = self.closure(expr.values.iter().copied()).into_iter().filter(|&id| self[id].slot().is_some());
        stored.next().filter(|&id| stored.next().is_none() && matches!(self[id], Value::Column { .. }))
    }
}
