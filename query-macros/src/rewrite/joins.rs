//! Sorts a join's conditions into filters of one side, keys, ranges, and the rest.

use std::mem::take;

use super::domain::Domain;
use super::pushdown::{Sorted, implied, place, push};
use crate::plan::{
    Condition, Equality, Expr, Form, Join, JoinKey, JoinRange, Numbering, Op, Plan, Risk, Slots, Values,
};

/// A range join sorts by one expression of its build side, and prunes by one more.
const RANGE_DIMENSIONS: usize = 2;

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Probe,
    Build,
    Both,
}

struct Sides([Slots; 2]);

impl Sides {
    fn of(&self, expr: &Expr, values: &Values) -> Side {
        let slots = values.slots([expr]);
        match self.0.each_ref().map(|side| slots.is_subset(side)) {
            [true, _] => Side::Probe,
            [_, true] => Side::Build,
            _ => Side::Both,
        }
    }

    /// The probe side's operand, the build side's, and whether that is their order.
    fn split(&self, [first, second]: &[Expr; 2], values: &Values) -> Option<(Expr, Expr, bool)> {
        match (self.of(first, values), self.of(second, values)) {
            (Side::Probe, Side::Build) if !first.values.is_empty() => Some((first.clone(), second.clone(), true)),
            (Side::Build, Side::Probe) if !second.values.is_empty() => Some((second.clone(), first.clone(), false)),
            _ => None,
        }
    }

    fn key(&self, condition: &Expr, values: &Values) -> Option<JoinKey> {
        let Form::Equal(equality, sides) = &condition.form else { return None };
        self.split(sides, values).map(|(probe, build, _)| JoinKey { probe, build, equality: *equality })
    }

    fn range(&self, condition: &Expr, values: &Values) -> Option<JoinRange> {
        let Form::Less { inclusive, sides } = &condition.form else { return None };
        let (probe, build, build_is_greater) = self.split(sides, values)?;
        Some(JoinRange { probe, build, build_is_greater, inclusive: *inclusive })
    }
}

pub fn push_into_join(plan: Plan, moving: Vec<Condition>, values: &mut Values) -> Plan {
    let (Op::Join(mut join), [mut probe, mut build]) = plan.split() else { unreachable!("it is a join") };
    // A recursion's new rows probe a table that is built once.
    if join.is_inner() && join.keys.is_empty() && build.reads_frontier() {
        std::mem::swap(&mut probe, &mut build);
    }
    let (sides, is_inner) = (Sides([probe.slots(), build.slots()]), join.is_inner());
    let (mut to_probe, mut to_build, mut above, mut conditions) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for condition in moving {
        match (sides.of(condition.expr(), values), condition) {
            (Side::Probe, condition) if join.unmatched.is_none() => to_probe.push(condition),
            (Side::Build, condition) if is_inner => to_build.push(condition),
            (_, Condition::Test(test)) if is_inner => conditions.push(test),
            (_, condition) => above.push(condition),
        }
    }
    conditions
        .splice(0..0, join.conditions.iter().filter(|_| is_inner).flat_map(|condition| implied(condition, values)));
    conditions.append(&mut join.conditions);

    // A `where` equality is a key only where there is no other, since its operands may not be hashable.
    let is_written_key = |condition| sides.key(condition, values).is_some_and(|key| key.equality != Equality::Rust);
    let has_keys = conditions.iter().any(is_written_key);
    let (given_keys, mut sorted, mut per_pair) = (join.keys.len(), Sorted::default(), Vec::new());
    for condition in conditions {
        // What follows a condition on pairs is guarded by it, and cannot be evaluated for one side alone.
        let is_free = condition.risk == Risk::None || per_pair.is_empty() && join.keys.len() == given_keys;
        let may_be_key = |key: &JoinKey| match condition.risk {
            Risk::Each => false,
            Risk::Unsafe => sorted.staying.is_empty() && (join.unmatched.is_none() || !key.build.is_pinned()),
            _ => true,
        };
        let key = sides.key(&condition, values).filter(|key| is_free && (key.equality != Equality::Rust || !has_keys));
        let key = key.filter(may_be_key);
        match (sides.of(&condition, values), condition.risk, key) {
            (_, _, Some(key)) => {
                // Left unused, it is still type-checked, which refuses `==` between two `Option`s.
                (key.equality == Equality::Rust).then(|| values.computed(condition));
                join.keys.push(key);
            }
            (Side::Probe, Risk::Row, _) if is_inner && is_free => probe = probe.filter(condition),
            (Side::Probe, Risk::None | Risk::Constant, _) if is_inner => {
                to_probe.extend(sorted.take(condition, values))
            }
            (Side::Build, Risk::None | Risk::Constant, _) if is_inner => {
                to_build.extend(sorted.take(condition, values))
            }
            (Side::Build, Risk::None, _) if join.unmatched.is_none() => to_build.push(Condition::Test(condition)),
            _ => {
                per_pair.push(condition.clone());
                above.extend(is_inner.then(|| sorted.take(condition, values)).flatten());
            }
        }
    }
    if join.keys.len() == given_keys || join.asof || !join.kind.adds_rows() {
        let movable = per_pair.iter().filter(|condition| join.asof || !condition.is_pinned());
        let ranges = Vec::from_iter(movable.filter_map(|condition| sides.range(condition, values)));
        add_ranges(&mut join, ranges);
    }
    if !is_inner {
        join.conditions = take(&mut per_pair);
    }
    let (mut probe, mut build) = (push(probe, to_probe, values), push(build, to_build, values));
    // Rust would evaluate the build side's operand only if the other side has a row.
    if join.keys.iter().map(|key| &key.build).chain(join.ranges.iter().map(|range| &range.build)).any(Expr::is_pinned) {
        let classes = Numbering::new(Vec::new(), values);
        build = Domain::new(&classes, false, None, values).gate(build);
        probe.push(Op::Number(classes));
    }
    sorted.stack_on(place(probe.join(build, *join), above, values))
}

/// Ranges only narrow the search: their conditions are still tested per pair.
fn add_ranges(join: &mut Join, ranges: Vec<JoinRange>) {
    let mut dimensions: Vec<Expr> = Vec::new();
    for range in ranges {
        match dimensions.iter().position(|known| known.is_same(&range.build)) {
            Some(0) => join.ranges.push(range),
            None if dimensions.len() < RANGE_DIMENSIONS => {
                dimensions.push(range.build.clone());
                join.ranges.push(range);
            }
            _ => {}
        }
    }
}
