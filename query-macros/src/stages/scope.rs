//! Where each value is read, once exchanges stand between it and the operator that made it.
//!
//! An exchange gets a column when a later expression first names the value, so it carries nothing else.

use std::collections::BTreeMap;

use syn::{Error, Result};

use super::Cutter;
use crate::plan::{Access, Carried, Content, Expr, Memo, Slot, Value, ValueId};

#[derive(Clone, Default)]
pub struct Scope {
    /// A slot that is not among them is in the rows of the stage.
    pub places: BTreeMap<Slot, Place>,
    /// The markers of the outer joins in which a slot's side may be missing.
    guards: BTreeMap<Slot, Vec<Slot>>,
    known: BTreeMap<ValueId, ValueId>,
}

#[derive(Clone, Copy)]
pub enum Place {
    Here,
    /// An index into the scans.
    Behind(usize),
    /// In the first scan where the marker is zero, and otherwise in the second.
    Either(Slot, [usize; 2]),
    /// Its id is a row's place, which the next exchange gives it.
    Order,
}

/// One scan of an exchange.
pub struct Scan {
    pub stage: usize,
    pub slot: Slot,
    /// For a `with`: the slot in which the exchange has what this scan's users read in the first.
    pub alias: Option<(Slot, Slot)>,
    /// Its own memos, each with the column that fills its cells.
    pub memos: BTreeMap<ValueId, usize>,
    known: BTreeMap<ValueId, ValueId>,
}

impl Scan {
    pub fn new(stage: usize, slot: Slot) -> Self {
        Self { stage, slot, alias: None, memos: BTreeMap::new(), known: BTreeMap::new() }
    }
}

/// What an exchange can carry, and the column of each value that it does.
pub struct Supply {
    pub scope: Scope,
    pub columns: BTreeMap<ValueId, usize>,
}

impl Scope {
    pub fn behind(&self, scan: usize) -> Self {
        let places = self.places.keys().map(|&slot| (slot, Place::Behind(scan))).collect();
        Self { places, guards: self.guards.clone(), known: BTreeMap::new() }
    }

    /// That of a join's rows. A subquery has the slots of its outer row on both sides.
    pub fn joined(mut self, mut build: Self, [probed, built]: [Option<Slot>; 2]) -> Self {
        for (&slot, place) in &mut self.places {
            match (*place, build.places.remove(&slot), probed) {
                (Place::Behind(own), Some(Place::Behind(other)), Some(marker)) => {
                    *place = Place::Either(marker, [other, own])
                }
                _ => self.guards.entry(slot).or_default().extend(probed),
            }
        }
        for (slot, place) in build.places {
            self.places.insert(slot, place);
            self.guards.insert(slot, build.guards.remove(&slot).into_iter().flatten().chain(built).collect());
        }
        Self { known: BTreeMap::new(), ..self }
    }
}

impl Cutter {
    pub fn bind(&mut self, expr: &Expr, scope: &mut Scope) -> Result<Expr> {
        let mut map = BTreeMap::new();
        for &old in &expr.values {
            map.extend(Some((old, self.bind_value(old, scope)?)).filter(|(old, new)| old != new));
        }
        Ok(if map.is_empty() { expr.clone() } else { expr.renamed(&map) })
    }

    pub fn bind_all<'e>(&mut self, exprs: impl IntoIterator<Item = &'e mut Expr>, scope: &mut Scope) -> Result<()> {
        exprs.into_iter().try_for_each(|expr| self.bind(expr, scope).map(|bound| *expr = bound))
    }

    fn bind_value(&mut self, id: ValueId, scope: &mut Scope) -> Result<ValueId> {
        if let Some(&known) = scope.known.get(&id) {
            return Ok(known);
        }
        let bound = match self.home(id) {
            Some(slot) => self.bind_stored(id, slot, scope)?,
            None => self.bind_operands(id, scope)?,
        };
        scope.known.insert(id, bound);
        Ok(bound)
    }

    /// The slot of a value that crosses an exchange as it is.
    fn home(&self, id: ValueId) -> Option<Slot> {
        let values = &self.program.values;
        values[id].slot().or_else(|| values[*values[id].operands().first().filter(|_| values.crosses(id))?].slot())
    }

    fn bind_operands(&mut self, id: ValueId, scope: &mut Scope) -> Result<ValueId> {
        let operands = self.program.values[id].operands();
        let bound = operands.iter().map(|&operand| self.bind_value(operand, scope)).collect::<Result<Vec<_>>>()?;
        if bound == operands {
            return Ok(id);
        }
        let (values, map) = (&mut self.program.values, BTreeMap::from_iter(operands.into_iter().zip(bound)));
        let value = match &values[id] {
            Value::View(expr) => Value::View(expr.renamed(&map)),
            Value::Computed(expr) => Value::Computed(expr.renamed(&map)),
            Value::Nullable { marker, value } => Value::Nullable { marker: map[marker], value: map[value] },
            _ => unreachable!("no other value of the written plan has operands"),
        };
        let (new, memo) = (values.derived(value, id), values.memo_of(id).map(|memo| map[&memo]));
        values.set_memo(new, memo);
        Ok(new)
    }

    fn bind_stored(&mut self, id: ValueId, slot: Slot, scope: &mut Scope) -> Result<ValueId> {
        let bound = match scope.places.get(&slot).copied() {
            None | Some(Place::Here | Place::Order) => return Ok(id),
            Some(Place::Behind(scan)) => self.carried(id, scan)?,
            Some(Place::Either(marker, [build, probe])) => {
                let values = &mut self.program.values;
                if matches!(values[id], Value::Memo(_) | Value::Column { access: Access::Reader, .. }) {
                    let what = "a whole outer row, or an outer `let` that calls a function";
                    let message =
                        format!("in a `partitioned` query, a right or full join in a subquery cannot pass on {what}");
                    return Err(Error::new(values.span(id), message));
                }
                let marker = values.derived(Value::Id(marker), id);
                let either = Value::Either { marker, values: [self.carried(id, build)?, self.carried(id, probe)?] };
                self.program.values.derived(either, id)
            }
        };
        // A join that finds no match zeroes the markers of the joins inside it, but not a column that holds them.
        let guards =
            if matches!(self.program.values[id], Value::Id(_)) { self.guards(slot, scope)? } else { Vec::new() };
        if guards.is_empty() {
            return Ok(bound);
        }
        let (own, markers) = (self.program.values.name(bound), guards.iter().map(Expr::code));
        let code = own.code();
        let parts = Vec::from_iter(guards.iter().chain([&own]));
        let zeroed = Expr::derived(code!(if #(#markers != 0)&&* { #code } else { 0 }), &own.text, &parts);
        Ok(self.program.values.derived(Value::View(zeroed), id))
    }

    fn guards(&mut self, slot: Slot, scope: &mut Scope) -> Result<Vec<Expr>> {
        let markers = scope.guards.get(&slot).cloned().unwrap_or_default();
        let markers = Vec::from_iter(markers.into_iter().map(|marker| self.program.values.id(marker, "matched")));
        markers.iter().map(|marker| self.bind(marker, scope)).collect()
    }

    /// The value as this scan has it.
    pub fn carried(&mut self, id: ValueId, scan: usize) -> Result<ValueId> {
        let (&Scan { stage, slot, alias, ref known, .. }, values) = (&self.scans[scan], &mut self.program.values);
        if let Some(&known) = known.get(&id) {
            return Ok(known);
        }
        let (sent, is_owned) = match (&values[id], alias) {
            (
                Value::Column {
                    slot,
                    access: access @ (Access::Field(_) | Access::Whole | Access::Leaf(_) | Access::Carried { .. }),
                },
                Some((own, stored)),
            ) if *slot == own => (values.derived(Value::Column { slot: stored, access: access.clone() }, id), false),
            _ => self.sent(id)?,
        };
        let (column, values) = (self.column(sent, stage)?, &mut self.program.values);
        let new = if matches!(values[id], Value::Memo(_)) {
            let cells = values.new_slot();
            let new = values.derived(Value::Memo(Memo::Cells(cells)), id);
            values.set_memo(new, Some(id));
            [id, new].into_iter().for_each(|memo| values.mark_crossing(memo));
            self.scans[scan].memos.insert(new, column);
            new
        } else {
            values.derived(Value::Column { slot, access: Access::Carried { stage, column, is_owned } }, id)
        };
        self.scans[scan].known.insert(id, new);
        Ok(new)
    }

    /// The value that crosses an exchange for this one, and whether it is owned behind that.
    pub fn sent(&mut self, id: ValueId) -> Result<(ValueId, bool)> {
        let values = &mut self.program.values;
        match values[id] {
            Value::Column { access: Access::Lent(_), .. } => {
                let message =
                    "`select ref` cannot borrow what a `partitioned` query may write to the disk: leave out `ref`";
                Err(Error::new(values.span(id), message))
            }
            Value::Column { slot, access: Access::Reader } => {
                Ok((values.derived(Value::Column { slot, access: Access::Whole }, id), true))
            }
            _ => Ok((id, false)),
        }
    }

    /// The column that has this value in a stage's exchange.
    pub fn column(&mut self, id: ValueId, stage: usize) -> Result<usize> {
        if let Some(&column) = self.supplies[stage].columns.get(&id) {
            return Ok(column);
        }
        let scope = &mut std::mem::take(&mut self.supplies[stage].scope);
        let slot = self.home(id).expect("only a stored value is carried");
        let (guards, bound) = (self.guards(slot, scope)?, self.bind_value(id, scope)?);
        let values = &mut self.program.values;
        let content = match (&values[id], scope.places.get(&slot)) {
            (_, Some(Place::Order)) => Content::Place,
            (Value::Memo(_), _) => {
                let each = values.each_of(id).map(|each| values.inline(each));
                Content::Cells(values.name(bound), each.map(|each| self.bind(&each, scope)).transpose()?)
            }
            (Value::Id(_), None | Some(Place::Here)) if self.numbers.contains(&slot) => {
                let own = values.name(bound);
                let code = own.code();
                Content::Value(Expr::derived(code!(__first_row + i64::from(#code)), &own.text, &[&own]))
            }
            _ => Content::Value(values.name_at(bound, values.span(id))),
        };
        let columns = &mut self.stages[stage].exchange.as_mut().expect("it is read").columns;
        columns.push(Carried { content, guards });
        self.supplies[stage].scope = std::mem::take(scope);
        self.supplies[stage].columns.insert(id, columns.len() - 1);
        Ok(columns.len() - 1)
    }
}
