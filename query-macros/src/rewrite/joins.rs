//! Sorts a join's conditions into filters of one side, keys, ranges, and the rest.

use std::mem::take;

use super::disjunctions::implied;
use super::domain::Domain;
use super::hints::{hinted, join_by_arms};
use super::pushdown::{Pushdown, Sorted, place};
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

    /// The conditions that stand for one which names both sides: the ends of a range, or what an `||` implies and itself.
    fn parts(&self, condition: Expr, values: &Values) -> Vec<Expr> {
        match condition.form {
            _ if self.of(&condition, values) != Side::Both || values.has_pinned(&condition) => vec![condition],
            Form::And(_) if values.memos(&condition).next().is_none() => {
                let part = |part: &Expr| Expr { is_implied: condition.is_implied, ..part.clone() };
                condition.conjuncts().into_iter().map(part).collect()
            }
            _ => implied(&condition, values).into_iter().chain([condition]).collect(),
        }
    }

    /// Each arm of an `||` with a key, if all have one.
    fn keyed_arms<'e>(&self, condition: &'e Expr, values: &Values) -> Option<Vec<(&'e Expr, JoinKey)>> {
        let arms = Some(condition.disjuncts()).filter(|arms| arms.len() > 1 && condition.risk == Risk::None)?;
        arms.into_iter()
            .map(|arm| Some((arm, arm.conjuncts().iter().find_map(|part| self.key(part, values))?)))
            .collect()
    }

    /// Whether a row that fails the condition with one entry fails it with all later ones.
    fn is_final(&self, condition: &Expr, join: &Join, values: &Values) -> bool {
        let is_tolerance = |first: &JoinRange| {
            let Form::Less { sides, .. } = &condition.form else { return false };
            let Form::Minus(ends) = &sides[0].form else { return false };
            let (probe, build) =
                (&ends[usize::from(first.build_is_greater)], &ends[usize::from(!first.build_is_greater)]);
            probe.is_same_key(&first.probe)
                && build.is_same_key(&first.build)
                && self.of(&sides[1], values) == Side::Probe
        };
        !values.has_pinned(condition)
            && (self.of(condition, values) == Side::Probe || join.asof && join.ranges.first().is_some_and(is_tolerance))
    }
}

impl Pushdown<'_> {
    pub fn push_into_join(&mut self, plan: Plan, moving: Vec<Condition>) -> Plan {
        let (values, derives) = (&mut *self.values, self.derives);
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
        // The direction of an as-of join is that of the first inequality that is written as one.
        let direction =
            join.conditions.iter().filter(|_| join.asof).find_map(|condition| sides.range(condition, values));
        conditions.append(&mut join.conditions);
        if derives {
            conditions = conditions.into_iter().flat_map(|condition| sides.parts(condition, values)).collect();
        }

        // A `where` equality is a key only where there is no other, since its operands may not be hashable.
        let is_written_key = |condition: &Expr| {
            !condition.is_implied && sides.key(condition, values).is_some_and(|key| key.equality != Equality::Rust)
        };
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
            let key =
                sides.key(&condition, values).filter(|key| is_free && (key.equality != Equality::Rust || !has_keys));
            let key = key.filter(|key| may_be_key(key) && !condition.is_implied);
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
        let movable = Vec::from_iter(per_pair.iter().filter(|condition| !values.has_pinned(condition)));
        for (condition, key) in
            Vec::from_iter(movable.iter().filter_map(|&test| Some((test, sides.key(test, values)?))))
        {
            match condition.risk {
                Risk::None if derives => join.keys.push(hinted(&key, values)),
                _ if derives && !join.asof => join.hints.push(hinted(&key, values)),
                _ => {}
            }
        }
        let unpinned = per_pair.iter().filter(|condition| !condition.is_pinned());
        let is_own = |range: &JoinRange| direction.as_ref().is_none_or(|first| !range.is_same(first));
        let ranges = Vec::from_iter(unpinned.filter_map(|condition| sides.range(condition, values)).filter(is_own));
        let has_keys = join.keys.len() > given_keys;
        // With a key, a search pays only where it is narrow, or where the join cannot choose its sides anyway.
        if !has_keys || join.asof || !join.kind.adds_rows() || derives && (ranges.len() > 1 || !join.hints.is_empty()) {
            add_ranges(&mut join, direction.into_iter().chain(ranges));
        }
        if derives
            && is_inner
            && join.keys.is_empty()
            && !join.has_search()
            && let Some((or, arms)) = movable.iter().find_map(|&or| Some((or, sides.keyed_arms(or, values)?)))
        {
            above.retain(|condition| !condition.expr().is_same(or));
            above.push(Condition::Test(join_by_arms(&arms, &mut join, [&mut probe, &mut build], values)));
        }
        if !is_inner {
            let is_final = |(at, test): (usize, &Expr)| (derives && sides.is_final(test, &join, values)).then_some(at);
            join.finals = per_pair.iter().enumerate().filter_map(is_final).collect();
            join.conditions = take(&mut per_pair);
        }
        let (mut probe, mut build, values) =
            (self.push(probe, to_probe), self.push(build, to_build), &mut *self.values);
        // Rust would evaluate the build side's operand only if the other side has a row.
        if join.keys.iter().map(|key| &key.build).chain(join.searches().map(|[_, build]| build)).any(Expr::is_pinned) {
            let classes = Numbering::new(Vec::new(), values);
            build = Domain::new(&classes, false, None, values).gate(build);
            probe.push(Op::Number(classes));
        }
        sorted.stack_on(place(probe.join(build, *join), above, values))
    }
}

/// Ranges only narrow the search: their conditions are still tested per pair.
fn add_ranges(join: &mut Join, ranges: impl Iterator<Item = JoinRange>) {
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
