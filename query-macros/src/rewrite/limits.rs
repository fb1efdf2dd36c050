//! Lets `offset` and `limit` spare the work below them.

use crate::plan::{Op, Plan};

pub fn merge(plan: Plan) -> Plan {
    let mut plan = plan.map_inputs(merge);
    let (Op::Limit(later), [Plan { op: Op::Limit(earlier), .. }]) = (&mut plan.op, &mut plan.inputs[..]) else {
        return plan;
    };
    earlier.append(later);
    plan.inputs.remove(0)
}

pub fn fuse_with_sorts(plan: Plan) -> Plan {
    let mut plan = plan.map_inputs(fuse_with_sorts);
    let [Plan { op: Op::Sort { keys, bounds }, .. }] = &mut plan.inputs[..] else { return plan };
    match &mut plan.op {
        Op::Limit(later) => {
            bounds.append(later);
            plan.inputs.remove(0)
        }
        // Only the rows that it keeps are sorted.
        Op::LimitPer { order, .. } if bounds.is_empty() => {
            order.clone_from(keys);
            let (limit, [sort]) = plan.split();
            let (sort, [input]) = sort.split();
            input.then(limit).then(sort)
        }
        _ => plan,
    }
}
