//! Stage three: changes the plan into one that gives the same rows sooner.

mod decorrelate;
mod domain;
mod early_groups;
mod graphs;
mod joins;
mod limits;
mod memoize;
mod pushdown;
mod transfer;

use std::mem::take;

use syn::Result;

use crate::plan::{Plan, Program, Values, With};

pub fn rewrite(mut program: Program) -> Result<Program> {
    for plan in plans(&mut program.withs, &mut program.root) {
        *plan = rewrite_plan(take(plan), &mut program.values)?;
    }
    memoize::add_cells(&mut program);
    Ok(program)
}

/// The root is the last.
fn plans<'p>(withs: &'p mut [With], root: &'p mut Plan) -> impl Iterator<Item = &'p mut Plan> {
    let steps = withs
        .iter_mut()
        .flat_map(|with| [Some(&mut with.plan), with.recursion.as_mut().map(|recursion| &mut recursion.step)]);
    steps.flatten().chain([root])
}

fn rewrite_plan(plan: Plan, values: &mut Values) -> Result<Plan> {
    let above = decorrelate::Above { is_limited: false, is_nested: plan.reads_frontier() };
    let plan = limits::merge(plan);
    let plan = decorrelate::decorrelate(plan, values, above)?;
    let plan = pushdown::push(plan, Vec::new(), values);
    let plan = limits::fuse_with_sorts(plan);
    let plan = early_groups::group_before_joins(plan, values);
    // A recursion builds its tables once, and probes them in every round.
    let plan = if above.is_nested { plan } else { graphs::form_graphs(plan, values) };
    Ok(transfer::transfer(plan, values))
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
