//! Turns each subquery into a join, so that none runs once per outer row.
//!
//! If only its last conditions name the outer query, they become those of the join. Any other
//! subquery is run over a [`Domain`].

use syn::Result;

use super::domain::Domain;
use crate::plan::{
    Bound, Condition, Expr, Form, Join, JoinKey, JoinKind, Memo, Numbering, Op, Plan, Risk, Slots, Values,
};

/// What is above a plan.
#[derive(Clone, Copy, Default)]
pub struct Above {
    /// A `limit` could stop the scan early, if no breaker is added.
    pub is_limited: bool,
    /// It is in a subquery or in a recursion.
    pub is_nested: bool,
    /// Whether the plan may be more than the plain join.
    pub derives: bool,
    /// Whether it is cut into stages, where a side that is not needed is not run, and order is kept only if asked for.
    pub is_staged: bool,
}

pub fn decorrelate(plan: Plan, values: &mut Values, mut above: Above) -> Result<Plan> {
    match plan.op {
        Op::Limit(_) => above.is_limited = true,
        Op::Sort { .. } | Op::Group(_) => above.is_limited = false,
        _ => {}
    }
    let is_apply = matches!(plan.op, Op::Apply { .. });
    let Plan { op, inputs } = if is_apply { remove_apply(plan, values, above)? } else { plan };
    let input = |(side, input)| {
        decorrelate(input, values, Above { is_nested: above.is_nested || is_apply && side > 0, ..above })
    };
    Ok(Plan { op, inputs: inputs.into_iter().enumerate().map(input).collect::<Result<_>>()? })
}

fn remove_apply(plan: Plan, values: &mut Values, above: Above) -> Result<Plan> {
    let (Op::Apply { kind, guard, name }, [outer, subquery]) = plan.split() else { unreachable!("it is an apply") };
    let mut join = Join::new(values.new_slot(), name, kind, Vec::new());
    join.keeps_order = above.is_staged;
    let (mut subquery, is_single) = (subquery, matches!(kind, JoinKind::Single(_)));
    if above.derives
        && let Some(inequality) = nearest(&subquery, &outer.slots(), values)
    {
        subquery = subquery.inputs.remove(0).inputs.remove(0);
        (join.asof, join.is_stable, join.conditions) = (true, true, vec![inequality]);
        join.kind = kind.marker().filter(|_| is_single).map_or(kind, JoinKind::Left);
    }
    // A scalar's value is computed on the outer side, and may fail there.
    let guard = guard.filter(|_| is_single || can_fail(&subquery));

    let first = join.conditions.len();
    while let Op::Filter(conditions) = &subquery.op
        && !subquery.free_slots(values).is_empty()
    {
        let is_new = |test: &&Expr| !join.conditions[..first].iter().any(|known| known.is_same(test));
        let tests = Vec::from_iter(conditions.iter().map(Condition::expr).filter(is_new).cloned());
        join.conditions.splice(first..first, tests);
        subquery = subquery.inputs.remove(0);
    }
    let needs_guard = guard.is_some() && join.conditions.iter().any(|condition| condition.risk != Risk::None);
    if needs_guard || shares_memo(&join.conditions, &outer.slots(), values) || !subquery.free_slots(values).is_empty() {
        let subquery = std::mem::take(&mut join.conditions).into_iter().fold(subquery, Plan::filter);
        return over_domain(outer, subquery, join, guard, values);
    }

    let (is_gated, outer_slots) = (can_fail(&subquery), outer.slots());
    // The keys of few outer rows spare most of a large build.
    let is_reduced = !above.is_limited && !above.is_staged && !outer.reads_frontier() && outer.contains(&is_selective);
    let keys: Vec<_> = join
        .conditions
        .iter()
        .filter(|_| is_reduced)
        .filter_map(|condition| correlation(condition, &outer_slots, values))
        .collect();
    if join.conditions.is_empty() && !matches!(kind, JoinKind::Inner | JoinKind::Left(_)) {
        let enough = 1 + usize::from(is_single);
        let is_one_row = matches!(&subquery.op, Op::Group(grouping) if grouping.keys.is_empty());
        if !is_one_row {
            subquery.push(Op::Limit(vec![Bound::Limit(Expr::derived(code!(#enough), enough.to_string(), &[]))]));
        }
    }
    join.conditions.extend(guard.clone());
    let is_pinned = subquery.has_pinned(values);
    // Holding a failure back costs nothing, where a gate has to keep the outer rows.
    let may_defer = above.is_staged || !above.is_nested && !is_pinned;
    join.defers_failure = is_gated && keys.is_empty() && guard.is_none() && may_defer;
    if keys.is_empty() && (!is_gated || join.defers_failure) {
        return Ok(outer.join(subquery, join));
    }

    let mut classes = Numbering::new(keys.iter().map(|key| key.probe.clone()).collect(), values);
    (classes.is_filter, classes.skips_classes) = (!keys.is_empty(), !is_gated);
    for (part, JoinKey { build, equality, .. }) in keys.into_iter().enumerate() {
        let name = "the outer rows".to_owned();
        subquery.push(Op::Filter(vec![Condition::Member { of: classes.class, name, part, value: build, equality }]));
    }
    if is_gated {
        classes.shared = values.slots(&guard);
        subquery = Domain::new(&classes, false, guard, values).gate(subquery);
    }
    Ok(outer.then(Op::Number(classes)).join(subquery, join))
}

fn over_domain(outer: Plan, subquery: Plan, mut join: Join, guard: Option<Expr>, values: &mut Values) -> Result<Plan> {
    let free = subquery.free_slots(values);
    let mut keys = Vec::from_iter(guard.iter().map(|guard| Expr::derived(guard.holds(), &guard.text, &[guard])));
    let is_keyed = collect_keys(&subquery, &free, values, &mut keys);
    let mut classes = Numbering::new(if is_keyed { keys } else { Vec::new() }, values);
    classes.shared = &free | &values.slots(&guard);
    let (domain, is_gated) = (Domain::new(&classes, is_keyed, guard, values), can_fail(&subquery));
    let subquery = domain.run(subquery, values)?;
    join.keys.push(domain.key(domain.class.clone()));
    Ok(outer.then(Op::Number(classes)).join(if is_gated { domain.gate(subquery) } else { subquery }, join))
}

/// If the subquery takes the one row that is nearest under an inequality with the outer row: that inequality.
fn nearest(subquery: &Plan, outer: &Slots, values: &Values) -> Option<Expr> {
    let (Op::Limit(bounds), [sorted]) = (&subquery.op, &subquery.inputs[..]) else { return None };
    let ([Bound::Limit(rows)], Op::Sort { keys, .. }) = (&bounds[..], &sorted.op) else { return None };
    let ([order], true) = (&keys[..], rows.written.as_ref()?.is_word("1")) else { return None };
    let (mut rest, mut tests) = (&sorted.inputs[0], Vec::new());
    while matches!(rest.op, Op::Filter(_)) && !rest.free_slots(values).is_empty() {
        tests.extend(rest.op.exprs());
        rest = &rest.inputs[0];
    }
    let is_towards = |test: &&Expr| {
        let Form::Less { sides, .. } = &test.form else { return false };
        let (own, other) = (&sides[usize::from(!order.descending)], &sides[usize::from(order.descending)]);
        let is_outer = !other.values.is_empty() && values.slots([other]).is_subset(outer);
        own.is_same_key(&order.value)
            && is_outer
            && values.slots([own]).is_subset(&rest.slots())
            && !own.values.is_empty()
    };
    let is_plain = rest.free_slots(values).is_empty()
        && rest.slots().is_disjoint(outer)
        && tests.iter().all(|test| test.risk == Risk::None && !values.has_pinned(test));
    tests.into_iter().find(is_towards).filter(|_| is_plain).cloned()
}

/// Returns whether the plan sees the outer row only through the sides of equalities.
fn collect_keys(plan: &Plan, outer: &Slots, values: &Values, keys: &mut Vec<Expr>) -> bool {
    let is_key = |expr: &Expr| {
        let key = correlation(expr, outer, values);
        let is_key = key.is_some() || values.slots([expr]).is_disjoint(outer) && expr.risk != Risk::Each;
        keys.extend(key.map(|key| key.probe));
        is_key
    };
    plan.op.exprs().into_iter().all(is_key) && plan.inputs.iter().all(|input| collect_keys(input, outer, values, keys))
}

/// An equality between the outer row and an inner one, which cannot fail.
fn correlation(condition: &Expr, outer: &Slots, values: &Values) -> Option<JoinKey> {
    let Form::Equal(equality, sides) = &condition.form else { return None };
    let is_outer = |side: &Expr| {
        let slots = values.slots([side]);
        if slots.is_empty() || condition.risk != Risk::None {
            None
        } else {
            [true, false].into_iter().find(|&is_outer| slots.iter().all(|slot| outer.contains(slot) == is_outer))
        }
    };
    let first = is_outer(&sides[0]).filter(|&first| is_outer(&sides[1]) == Some(!first))?;
    let (probe, build) = (sides[usize::from(!first)].clone(), sides[usize::from(first)].clone());
    Some(JoinKey { probe, build, equality: *equality })
}

/// Whether two conditions name one memoized value of both sides. Its cells need a row for each pair, which a join's test has not.
fn shares_memo(conditions: &[Expr], outer: &Slots, values: &Values) -> bool {
    let memos = Vec::from_iter(conditions.iter().flat_map(|condition| values.memos(condition)));
    memos.iter().enumerate().any(|(index, (id, memo))| {
        matches!(memo, Memo::Undecided { reads, .. } if !reads.is_subset(outer) && !reads.is_disjoint(outer))
            && memos[..index].iter().any(|other| other.0 == *id)
    })
}

/// An equality of two columns is taken for a join, which drops few rows.
fn is_selective(op: &Op) -> bool {
    let is_join =
        |test: &&Expr| matches!(&test.form, Form::Equal(_, sides) if sides.iter().all(|side| !side.values.is_empty()));
    matches!(op, Op::Filter(_)) && !op.exprs().iter().all(is_join)
}

fn can_fail(plan: &Plan) -> bool {
    plan.contains(&|op| op.exprs().iter().any(|expr| expr.risk != Risk::None))
}
