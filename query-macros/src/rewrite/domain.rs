//! Runs a correlated subquery once, for all outer rows together (Neumann and Kemper's unnesting).
//!
//! The outer rows fall into classes that the subquery cannot tell apart. Its *domain* is one row of
//! each class. The domain is joined in just below the first operator that names it, and from there
//! on every operator works class by class.

use syn::{Error, Result};

use crate::plan::{
    Access, Equality, Expr, Join, JoinKey, JoinKind, Numbering, Op, Plan, Slot, Slots, Union, Value, Values,
};

pub struct Domain {
    /// A row's class.
    pub class: Expr,
    of: Slot,
    /// If not, every outer row is a class of its own.
    is_keyed: bool,
    slots: Slots,
    guard: Option<Expr>,
}

impl Domain {
    pub fn new(classes: &Numbering, is_keyed: bool, guard: Option<Expr>, values: &mut Values) -> Self {
        let class = values.id(if is_keyed { classes.class } else { classes.number }, "outer row");
        let slots = &classes.shared | &Slots::from([classes.class, classes.number]);
        Self { class, of: classes.class, is_keyed, slots, guard }
    }

    fn rows(&self) -> Plan {
        let rows = Plan::leaf(Op::Rescan { class: self.of, firsts: self.is_keyed, slots: self.slots.clone() });
        self.guard.iter().cloned().fold(rows, Plan::filter)
    }

    /// A subquery that no row reaches must not fail.
    pub fn gate(&self, plan: Plan) -> Plan {
        Plan { op: Op::Gate, inputs: vec![plan, self.rows()] }
    }

    pub fn key(&self, probe: Expr) -> JoinKey {
        JoinKey { probe, build: self.class.clone(), equality: Equality::Key }
    }

    fn join(&self, probe: Plan, build: Plan, kind: JoinKind, key: Option<JoinKey>, values: &mut Values) -> Plan {
        let name = if kind == JoinKind::OrEmpty { "their groups" } else { "the outer rows" };
        probe.join(
            build,
            Join {
                keys: Vec::from_iter(key),
                keeps_order: true,
                ..Join::new(values.new_slot(), name, kind, Vec::new())
            },
        )
    }

    /// The plan's rows for each row of the domain, beside that row.
    pub fn run(&self, plan: Plan, values: &mut Values) -> Result<Plan> {
        if matches!(plan.op, Op::Unit) {
            return Ok(self.rows());
        }
        if plan.free_slots(values).is_empty() {
            return Ok(self.join(plan, self.rows(), JoinKind::Inner, None, values));
        }
        if matches!(plan.op, Op::Join(_)) {
            return self.run_join(plan, values);
        }
        let Plan { mut op, mut inputs } = plan;
        let dependent = if matches!(op, Op::Union(_)) { inputs.len() } else { 1 };
        for input in &mut inputs[..dependent] {
            *input = self.run(std::mem::take(input), values)?;
        }
        let (class, span) = (self.class.clone(), self.class.span);
        // These two keep only the class, by which they find the rest of the domain's row again.
        let kept = match &mut op {
            Op::Group(grouping) if grouping.grand_total.is_some() => {
                return Err(Error::new(grouping.keys[0].span, "a correlated subquery cannot use `rollup` or `cube`"));
            }
            Op::Group(grouping) => {
                grouping.keys.push(class);
                Some(Value::Key { slot: grouping.slot, part: grouping.keys.len() - 1 })
            }
            Op::Union(Union { slot, columns, .. }) => {
                columns.iter_mut().for_each(|columns| columns.push(class.clone()));
                Some(Value::Column { slot: *slot, access: Access::Field((columns[0].len() - 1).into()) })
            }
            Op::Limit(bounds) => {
                op = Op::LimitPer {
                    classes: Numbering::new(vec![class], values),
                    order: Vec::new(),
                    bounds: bounds.clone(),
                };
                None
            }
            Op::LimitPer { classes, .. } | Op::Number(classes) | Op::Window(crate::plan::Window { classes, .. }) => {
                classes.keys.push(class);
                None
            }
            _ => None,
        };
        let is_ungrouped = matches!(&op, Op::Group(grouping) if grouping.keys.len() == 1);
        let plan = Plan { op, inputs };
        let Some(kept) = kept.map(|kept| values.add(kept, "outer row", span)).map(|kept| values.name(kept)) else {
            return Ok(plan);
        };
        Ok(if is_ungrouped {
            let key = JoinKey { probe: self.class.clone(), build: kept, equality: Equality::Key };
            self.join(self.rows(), plan, JoinKind::OrEmpty, Some(key), values)
        } else {
            self.join(plan, self.rows(), JoinKind::Inner, Some(self.key(kept)), values)
        })
    }

    fn run_join(&self, plan: Plan, values: &mut Values) -> Result<Plan> {
        let (Op::Join(mut join), [probe, build]) = plan.split() else { unreachable!("it is a join") };
        Ok(match [&probe, &build].map(|side| !side.free_slots(values).is_empty()) {
            [false, false] if join.is_inner() => {
                let is_local = |condition: &Expr| values.slots([condition]).is_disjoint(&self.slots);
                let later = join
                    .conditions
                    .split_off(join.conditions.iter().take_while(|&condition| is_local(condition)).count());
                self.run(later.into_iter().fold(probe.join(build, *join), Plan::filter), values)?
            }
            [false, true] if join.is_inner() => probe.join(self.run(build, values)?, *join),
            [_, false] if join.unmatched.is_none() => self.run(probe, values)?.join(build, *join),
            _ => {
                join.keys.push(self.key(self.class.clone()));
                self.run(probe, values)?.join(self.run(build, values)?, *join)
            }
        })
    }
}
