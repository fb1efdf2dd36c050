//! Spares the storing of a `with` or a union, or of the rows that no user of it wants.

use std::mem::replace;

use crate::plan::{Condition, Expr, Op, Origin, Plan, Program, Risk, Slot, Union, Value, ValueId, Values, With};

/// Each scan of the `with`, and the operator above it.
fn users<'p>(index: usize, withs: &'p [With], root: &'p Plan) -> Vec<(Slot, Option<&'p Op>)> {
    let scanned = |plan: &Plan| match plan.op {
        Op::Scan { slot, origin, .. } if origin == Origin::With(index) => Some(slot),
        _ => None,
    };
    let steps = withs.iter().flat_map(|with| with.recursion.iter().map(|recursion| &recursion.step));
    let mut users = Vec::from_iter(scanned(root).map(|slot| (slot, None)));
    for plan in withs.iter().map(|with| &with.plan).chain(steps).chain([root]) {
        plan.visit(&mut |plan| users.extend(plan.inputs.iter().filter_map(scanned).map(|slot| (slot, Some(&plan.op)))));
    }
    users
}

/// A `with` that is read once takes the place of its scan. It stays a union, so that its columns keep their types.
pub fn inline(program: &mut Program) {
    let Program { withs, root, values, .. } = program;
    for index in 0..withs.len() {
        let [(slot, _)] = users(index, withs, root)[..] else { continue };
        let is_in_step = |with: &mut With| with.recursion.as_mut().and_then(|own| own.step.scan_of(slot)).is_some();
        if withs[index].recursion.is_some() || withs[index].plan.has_pinned(values) || withs.iter_mut().any(is_in_step)
        {
            continue;
        }
        let Op::Union(union) = &mut withs[index].plan.op else { unreachable!("a `with` is a union") };
        let unused = Plan::default().then(Op::Union(Union::new(replace(&mut union.slot, slot), vec![Vec::new()])));
        let plan = replace(&mut withs[index].plan, unused);
        *super::plans(withs, root).find_map(|plan| plan.scan_of(slot)).expect("it has one user") = plan;
    }
}

/// What every row of a `with` that any of its users wants must meet.
pub fn demand(index: usize, withs: &[With], root: &Plan, values: &mut Values) -> Option<Expr> {
    let (With { plan, recursion, .. }, users) = (&withs[index], users(index, withs, root));
    let Op::Union(union) = &plan.op else { unreachable!("a `with` is a union") };
    if users.is_empty() || recursion.is_some() || plan.has_pinned(values) {
        return None;
    }
    let of_user = |(scan, above): (Slot, Option<&Op>)| {
        let Some(Op::Filter(conditions)) = above else { return None };
        let stored = &mut |values: &mut Values, id: ValueId| match &values[id] {
            Value::Column { slot, access } if *slot == scan => {
                Some(values.derived(Value::Column { slot: union.slot, access: access.clone() }, id))
            }
            _ => None,
        };
        let tests = conditions.iter().filter(|test| matches!(test, Condition::Test(_)) && test.moves_freely());
        let tests = Vec::from_iter(tests.filter_map(|test| values.substitute(test.expr(), stored)));
        (!tests.is_empty()).then(|| Expr::all(&tests))
    };
    let wanted = users.into_iter().map(of_user).collect::<Option<Vec<_>>>()?;
    Some(Expr::any(&wanted)).filter(|demand| demand.risk == Risk::None)
}

/// Lets the demand filter what a `with` stores. Its users still test their own conditions.
pub fn narrow(mut plan: Plan, demand: Option<Expr>, values: &mut Values) -> Plan {
    let Some(demand) = demand else { return plan };
    for condition in super::beneath::beneath(&plan, 0, &Condition::Test(demand), values) {
        super::transfer::insert(&mut plan.inputs[0], condition, values);
    }
    plan
}

/// A union is stored only where all of its rows would be kept anyway.
pub fn stream_unions(plan: &mut Plan, is_kept: bool) {
    // The unmatched rows of a join have no size before its probe has ended, and a join graph asks for one.
    let forks = plan.contains(&|op| matches!(op, Op::Join(join) if join.unmatched.is_some()));
    let keeps = match &mut plan.op {
        Op::Union(union) => (union.is_streamed = !is_kept && !forks, false).1,
        Op::Sort { bounds, .. } => bounds.is_empty(),
        other => matches!(other, Op::Window(_) | Op::Number(_)),
    };
    let is_join = matches!(plan.op, Op::Join(_));
    plan.inputs.iter_mut().enumerate().for_each(|(side, input)| stream_unions(input, keeps || is_join && side == 1));
}
