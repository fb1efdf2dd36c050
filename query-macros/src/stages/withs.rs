//! Unions and `with`s. Their rows stream into an exchange, where the ordinary plan would store them.

use std::mem::take;

use syn::Result;

use super::order::Order;
use super::scope::Place;
use super::{Cutter, Open};
use crate::plan::{Access, Division, Exchange, Expr, Op, Origin, Plan, Route, Slot, Stage, Union, Value};

impl Cutter {
    pub fn union(&mut self, mut union: Union, inputs: Vec<Plan>, is_observed: bool) -> Result<Open> {
        let mut arms = Vec::new();
        for input in inputs {
            let open = self.cut(input, is_observed)?;
            arms.push(self.in_order(open)?);
        }
        let are_single = arms.iter().all(|open| open.stage.is_single);
        let (mut stage, mut plans, mut order) = (Stage::default(), Vec::new(), Order::kept());
        for (mut open, branch) in arms.into_iter().zip(0..) {
            if union.columns.len() > 1 {
                // Each process would give its rows of the first arm, and then of the second.
                if !open.is_whole() || !are_single && (is_observed || open.stage.is_single) {
                    open = self.whole(open, if is_observed { Route::Concatenate } else { Route::Stay })?;
                }
                (open.stage.is_single, order) = (are_single, order.sorted_if(open.order));
            } else {
                order = open.order;
            }
            self.bind_all(&mut union.columns[branch], &mut open.scope)?;
            plans.push(take(&mut open.stage.plan));
            stage = open.stage;
        }
        stage.plan = Plan { op: Op::Union(Union { is_streamed: true, ..union }), inputs: plans };
        Ok(Open { stage, order, ..Open::default() })
    }

    pub fn scan_with(&mut self, with: usize, slot: Slot) -> Result<Open> {
        let (stage, stored, order) = match self.withs.get(&with) {
            Some(&known) => known,
            None => self.store(with)?,
        };
        self.withs.insert(with, (stage, stored, order));
        let (mut open, scan) = (self.scan(stage), self.scans.len() - 1);
        self.scans[scan].alias = Some((slot, stored));
        open.scope.places = [(slot, Place::Behind(scan))].into();
        Ok(Open { order: open.order.sorted_if(order), ..open })
    }

    fn store(&mut self, with: usize) -> Result<(usize, Slot, Order)> {
        let plan = take(&mut self.program.withs[with].plan);
        let Op::Union(Union { slot, .. }) = plan.op else { unreachable!("a `with` is a union") };
        let open = self.cut(plan, true)?;
        let order = open.order;
        let (open, slot) =
            if self.program.withs[with].recursion.is_some() { self.recursion(with, open)? } else { (open, slot) };
        let exchange = Exchange { is_ordered: open.order.is_physical(), ..Exchange::default() };
        Ok((self.close(open, exchange)?, slot, order))
    }

    /// Its rounds run in memory, in a stage of their own, and only its seed and its result go through exchanges.
    fn recursion(&mut self, with: usize, mut seed: Open) -> Result<(Open, Slot)> {
        if !seed.is_whole() || !seed.stage.is_single {
            let (slot, columns) = match &seed.stage.plan.op {
                Op::Union(union) => (union.slot, union.columns[0].clone()),
                _ => unreachable!("a `with` is a union"),
            };
            self.exchange(seed, Exchange { is_ordered: true, ..Exchange::default() }, Division::Whole)?;
            let own = self.program.values.new_slot();
            seed = Open::of(self.stored_again(
                self.stages.len() - 1,
                [own, slot],
                &Vec::from_iter(columns.iter().map(Some)),
            )?);
        }
        if let Op::Union(union) = &mut seed.stage.plan.op {
            union.is_streamed = false;
        }
        let mut recursion = self.program.withs[with].recursion.take().expect("it is recursive");
        self.exchange_sources(&mut recursion.step)?;
        let mut scans = Vec::new();
        recursion.step.visit(&mut |plan| {
            scans.extend(if let Op::Scan { slot, origin: Origin::With(other), .. } = plan.op {
                Some((slot, other))
            } else {
                None
            })
        });
        for (slot, other) in scans {
            self.scan_with(other, slot)?;
            let (values, (stage, stored, _)) = (&self.program.values, self.withs[&other]);
            let mut read = Vec::new();
            for id in values.ids().filter(|&id| !values.is_unread(id)) {
                if let Value::Column { slot: own, access: Access::Field(syn::Member::Unnamed(at)) } = &values[id]
                    && *own == slot
                {
                    read.resize(read.len().max(at.index as usize + 1), None);
                    read[at.index as usize] = Some(values.name(id));
                }
            }
            let columns = Vec::from_iter(read.iter().map(Option::as_ref));
            *recursion.step.scan_of(slot).expect("it was just seen") =
                self.stored_again(stage, [slot, stored], &columns)?;
        }
        let (own, slot) = (&mut self.program.withs[with], self.program.values.new_slot());
        (own.plan, own.recursion) = (seed.stage.plan, Some(recursion));
        let mut open = Open::of(Plan::leaf(Op::Scan {
            slot,
            origin: Origin::With(with),
            alias: own.name.clone(),
            text: own.name.clone(),
        }));
        open.stage.recursion = Some(with);
        Ok((open.single(), slot))
    }

    /// One process runs all rounds, and so gets the rows of their sources from exchanges, in the same slots.
    fn exchange_sources(&mut self, step: &mut Plan) -> Result<()> {
        let (mut slots, mut named) = (Vec::new(), Vec::new());
        step.visit(&mut |plan| {
            named.extend(plan.op.exprs().into_iter().flat_map(|expr| expr.values.iter().copied()));
            slots.extend(if let Op::Scan { slot, origin: Origin::Source(_), .. } = plan.op {
                Some(slot)
            } else {
                None
            });
        });
        let named = self.program.values.closure(named);
        for slot in slots {
            let (scan, stage) = (step.scan_of(slot).expect("it was just seen"), self.stages.len());
            let carried = Op::Scan { slot, origin: Origin::Exchange(stage), alias: String::new(), text: String::new() };
            let source = Open::of(std::mem::replace(scan, Plan::leaf(carried)));
            self.close(source, Exchange { is_ordered: true, ..Exchange::default() })?;
            let is_column =
                |id: &&_| matches!(self.program.values[**id], Value::Column { slot: own, .. } if own == slot);
            let columns = Vec::from_iter(named.iter().filter(is_column).copied());
            let moved = Vec::from_iter(columns.iter().map(|&id| self.program.values.move_out(id)));
            for (id, source) in columns.into_iter().zip(moved) {
                let (sent, is_owned) = self.sent(source)?;
                let access = Access::Carried { stage, column: self.column(sent, stage)?, is_owned };
                self.program.values.replace(id, Value::Column { slot, access });
            }
        }
        Ok(())
    }

    /// A union in the first slot, with those columns that are given of the union which an exchange has in the second.
    fn stored_again(&mut self, stage: usize, [slot, stored]: [Slot; 2], like: &[Option<&Expr>]) -> Result<Plan> {
        let (open, mut columns) = (self.scan(stage), Vec::new());
        let scanned = self.scans[self.scans.len() - 1].slot;
        for (position, like) in like.iter().enumerate() {
            let Some(&Expr { ref text, span, .. }) = *like else {
                columns.push(Expr::derived(code!(()), "", &[]));
                continue;
            };
            let sent = self.program.values.add(
                Value::Column { slot: stored, access: Access::Field(position.into()) },
                text,
                span,
            );
            let access = Access::Carried { stage, column: self.column(sent, stage)?, is_owned: true };
            let value = self.program.values.add(Value::Column { slot: scanned, access }, text, span);
            let reader = value.reader();
            columns.push(Expr::derived(
                code!(__pw::moved(#reader.get(__i)).own()),
                text,
                &[&self.program.values.name(value)],
            ));
        }
        Ok(open.stage.plan.then(Op::Union(Union::new(slot, vec![columns]))))
    }
}
