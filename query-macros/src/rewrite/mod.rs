//! Stage three: changes the plan into one that gives the same rows sooner.

mod beneath;
mod chains;
mod decorrelate;
mod disjunctions;
mod domain;
mod early_groups;
mod graphs;
mod hints;
mod joins;
mod limits;
mod memoize;
mod outer_joins;
mod pushdown;
mod sideways;
mod transfer;
mod unread;
mod withs;

use std::mem::take;

use syn::Result;

pub use self::graphs::has_risky_filter;
use crate::plan::{Plan, Program, Values, With};

pub fn rewrite(mut program: Program) -> Result<Program> {
    simplify_all(&mut program, Kind::Ordinary)?;
    let Program { withs, root, values, .. } = &mut program;
    let stored = withs.len() + withs.iter().filter(|with| with.recursion.is_some()).count();
    for (position, plan) in plans(withs, root).enumerate() {
        *plan = arrange(take(plan), position < stored, values);
    }
    memoize::add_cells(&mut program, false);
    Ok(program)
}

/// For a plan that is cut into stages next. No state and no set of keys may pass from one operator to another.
pub fn for_stages(mut program: Program) -> Result<Program> {
    simplify_all(&mut program, Kind::Staged)?;
    for plan in plans(&mut program.withs, &mut program.root) {
        plan.visit_mut(&mut unread::remove);
        if !plan.reads_frontier() {
            *plan = chains::chain(graphs::form_graphs(take(plan), &program.values), &program.values);
        }
    }
    memoize::add_cells(&mut program, true);
    Ok(program)
}

/// Which rules apply.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    AsWritten,
    Ordinary,
    Staged,
}

fn simplify_all(program: &mut Program, kind: Kind) -> Result<()> {
    withs::inline(program);
    let Program { withs, root, values, output, .. } = program;
    for plan in plans(withs, root) {
        let mut matched = Vec::new();
        outer_joins::make_inner(plan, values, &mut matched);
        // A column of a matched row is still an `Option`, which the source does not have.
        let is_lost = |exports: &mut Vec<(_, _, Option<_>)>| {
            exports.iter().any(|(.., marker)| matched.iter().any(|&slot| Some(slot) == *marker))
        };
        output.iter_mut().for_each(|output| _ = output.exports.take_if(is_lost));
    }
    // The users of a `with` go first, so that their conditions are known.
    *root = simplify(take(root), kind, values)?;
    for index in (0..withs.len()).rev() {
        let demand = withs::demand(index, withs, root, values);
        let With { plan, recursion, .. } = &mut withs[index];
        *plan = withs::narrow(simplify(take(plan), kind, values)?, demand, values);
        if let Some(recursion) = recursion {
            recursion.step = simplify(take(&mut recursion.step), Kind::Ordinary, values)?;
        }
    }
    unread::mark(program);
    Ok(())
}

/// Only what every plan needs to run at all.
pub fn as_written(mut program: Program) -> Result<Program> {
    for plan in plans(&mut program.withs, &mut program.root) {
        *plan = simplify(take(plan), Kind::AsWritten, &mut program.values)?;
    }
    memoize::add_cells(&mut program, false);
    Ok(program)
}

/// The root is the last.
fn plans<'p>(withs: &'p mut [With], root: &'p mut Plan) -> impl Iterator<Item = &'p mut Plan> {
    let steps = withs
        .iter_mut()
        .flat_map(|with| [Some(&mut with.plan), with.recursion.as_mut().map(|recursion| &mut recursion.step)]);
    steps.flatten().chain([root])
}

/// Turns subqueries into joins, and conditions into keys and early filters.
fn simplify(plan: Plan, kind: Kind, values: &mut Values) -> Result<Plan> {
    let (derives, is_staged) = (kind != Kind::AsWritten, kind == Kind::Staged);
    let above = decorrelate::Above { is_limited: false, is_nested: plan.reads_frontier(), derives, is_staged };
    let plan = limits::merge(plan);
    let plan = if kind == Kind::Ordinary { early_groups::group_before_sets(plan, values) } else { plan };
    let plan = if derives { early_groups::group_before_distinct(plan, !is_staged, values) } else { plan };
    let plan = decorrelate::decorrelate(plan, values, above)?;
    let plan = pushdown::Pushdown { values, derives }.push(plan, Vec::new());
    Ok(limits::fuse_with_sorts(plan))
}

/// Chooses the order of the operators, and what they tell each other at run time.
fn arrange(plan: Plan, is_stored: bool, values: &mut Values) -> Plan {
    let mut plan = early_groups::group_before_joins(plan, values);
    // A recursion builds its tables once, and probes them in every round.
    if !plan.reads_frontier() {
        plan = outer_joins::move_up(plan, values);
        plan = graphs::form_graphs(plan, values);
        withs::stream_unions(&mut plan, is_stored);
        sideways::pass_keys(&mut plan, values);
    }
    plan = transfer::transfer(plan, values);
    early_groups::allow_at_run_time(&mut plan, values);
    plan
}

impl Plan {
    fn map_inputs(self, rewrite: impl FnMut(Self) -> Self) -> Self {
        Self { op: self.op, inputs: self.inputs.into_iter().map(rewrite).collect() }
    }

    fn split<const N: usize>(self) -> (crate::plan::Op, [Self; N]) {
        let Ok(inputs) = self.inputs.try_into() else { unreachable!("the operator has {N} inputs") };
        (self.op, inputs)
    }
}
