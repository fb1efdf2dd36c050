//! Groupings, windows and the numbering of rows, each behind an exchange by its keys.

use std::mem::take;

use syn::Result;

use super::order::Order;
use super::{Cutter, Open, hashed};
use crate::plan::{
    Condition, Division, Exchange, Expr, Grouping, Numbering, Op, Plan, Route, Slot, Slots, Value, Window,
    WindowFunction,
};

impl Cutter {
    /// The rows that a grouping takes, in their order if an aggregate can tell.
    pub fn ahead_of_group(&mut self, grouping: &Grouping, input: Plan) -> Result<Open> {
        let open = self.cut(input, grouping.aggregates.iter().any(|aggregate| aggregate.is_ordered))?;
        self.in_order(open)
    }

    pub fn group_exchange(open: &Open, grouping: &Grouping) -> Exchange {
        let merges = grouping.aggregates.iter().all(|aggregate| aggregate.merges) && !open.order.is_physical();
        let absorbed = merges.then(|| Grouping::new(grouping.slot, grouping.keys.clone(), grouping.aggregates.clone()));
        Exchange { keys: hashed(&grouping.keys), is_ordered: open.order.is_physical(), absorbed, ..Exchange::default() }
    }

    pub fn group(&mut self, mut open: Open, grouping: Grouping) -> Result<Open> {
        let exchange = Self::group_exchange(&open, &grouping);
        if !grouping.keys.is_empty() {
            open = self.exchange(open, exchange, Division::Groups)?;
        } else if !open.is_whole() || !open.stage.is_single {
            let exchange = Exchange { is_for_cluster: open.is_whole(), ..exchange };
            open = self.exchange(open, exchange, Division::Whole)?.single();
        }
        let values = &self.program.values;
        let key = |part: usize| {
            let is_part =
                |&id: &_| matches!(values[id], Value::Key { slot, part: own } if (slot, own) == (grouping.slot, part));
            values.ids().find(is_part).map(|id| (values.name(id), true))
        };
        let keys = (0..grouping.keys.len()).map(key).collect::<Option<Vec<_>>>();
        let input_keys = Vec::from_iter(keys.filter(|keys| !keys.is_empty() && grouping.grand_total.is_none()));
        Ok(Open { stage: self.then(open, Op::Group(grouping))?.stage, input_keys, ..Open::default() })
    }

    pub fn limit_per(&mut self, op: Op, input: Plan) -> Result<Open> {
        let (open, keys) = (self.cut(input, true)?, Vec::from_iter(op.partition_keys().into_iter().cloned()));
        let open = self.by_keys(open, &keys, Division::Groups)?;
        self.then(open, op)
    }

    pub fn window(&mut self, window: Window, mut input: Plan) -> Result<Open> {
        // The classes of a `distinct` are ids, and so must be made in the window's own task.
        let distinct = Slots::from_iter(window.functions.iter().filter_map(|function| match function {
            WindowFunction::Aggregate(aggregate, _) => aggregate.distinct,
            WindowFunction::Ranking(..) => None,
        }));
        let numberings = Vec::from_iter(distinct.into_iter().filter_map(|class| take_numbering(&mut input, class)));
        let (mut open, keys) = (self.cut(input, true)?, &window.classes.keys);
        let is_among = |earlier: &Expr| keys.iter().any(|key| key.is_same(earlier));
        if !open.window_keys.as_ref().is_some_and(|earlier| earlier.iter().all(is_among)) {
            open = Open { window_keys: Some(keys.clone()), ..self.by_keys(open, keys, Division::Keys)? };
        }
        open.order = open.order.excused();
        numberings.into_iter().chain([Op::Window(window)]).try_fold(open, |open, op| self.then(open, op))
    }

    pub fn number(&mut self, classes: Numbering, input: Plan, is_observed: bool) -> Result<Open> {
        let (class, is_domain) = (classes.class, self.rescanned.contains(&classes.class));
        let ids = [class, classes.number].map(|slot| self.program.values.id(slot, "row"));
        self.numbers.extend([class, classes.number]);
        // A subquery gives the same for two classes of one key, so their rows need not meet.
        let (open, division) =
            (self.cut(input, is_observed)?, if is_domain { Division::Slices } else { Division::Keys });
        let open = self.by_keys(open, &classes.keys, division)?;
        let open = self.then(open, Op::Number(Numbering { shared: Slots::new(), ..classes }))?;
        if !is_domain {
            return Ok(open);
        }
        let (open, [first, own]) = (self.whole(open, Route::Stay)?, ids.each_ref().map(Expr::code));
        let is_first = Expr::derived(code!(#first == #own), "the first row of each key", &ids.each_ref());
        self.domains.insert(class, (self.stages.len() - 1, is_first));
        Ok(open)
    }

    pub fn rescan(&mut self, class: Slot, firsts: bool) -> Result<Open> {
        let (stage, is_first) = self.domains[&class].clone();
        let open = Open { order: Order::default(), ..self.scan(stage) };
        if firsts { self.then(open, Op::Filter(vec![Condition::Test(is_first)])) } else { Ok(open) }
    }
}

fn take_numbering(plan: &mut Plan, class: Slot) -> Option<Op> {
    if !matches!(&plan.op, Op::Number(classes) if classes.class == class) {
        return take_numbering(plan.inputs.first_mut()?, class);
    }
    let Plan { op, mut inputs } = take(plan);
    *plan = inputs.remove(0);
    Some(op)
}
