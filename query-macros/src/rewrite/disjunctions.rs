//! What follows from an `||`, in whichever way it holds.

use std::collections::BTreeSet;

use crate::plan::{Expr, Risk, Values};

/// What all its arms have in common, and what it demands of each column and of each table that all of them name.
pub fn implied(condition: &Expr, values: &Values) -> Vec<Expr> {
    let arms = Vec::from_iter(condition.disjuncts().into_iter().map(Expr::conjuncts));
    if arms.len() < 2 || values.has_pinned(condition) || values.slots([condition]).len() < 2 {
        return Vec::new();
    }
    let is_safe = |part: &Expr| part.risk == Risk::None && !part.values.is_empty();
    let is_common = |part: &Expr| arms.iter().all(|arm| arm.iter().any(|other| other.is_same(part)));
    let mut implied = Vec::from_iter(arms[0].iter().copied().filter(|part| is_safe(part) && is_common(part)).cloned());
    let demand = |is_own: &dyn Fn(&Expr) -> bool| {
        condition.weakened(&mut |part| (is_safe(part) && is_own(part) && !is_common(part)).then(|| part.clone()))
    };
    let mut read = BTreeSet::new();
    arms[0].iter().for_each(|part| read.extend(values.closure(part.values.iter().copied())));
    // One column can be decided by its codes.
    implied.extend(read.iter().filter_map(|&column| demand(&|part| values.only_column(part) == Some(column))));
    for slot in values.slots(arms[0].iter().copied()) {
        let of_table = demand(&|part| values.slots([part]) == [slot].into());
        implied.extend(of_table.filter(|demand| values.only_column(demand).is_none()));
    }
    implied.into_iter().map(|part| Expr { is_implied: true, ..part }).collect()
}
