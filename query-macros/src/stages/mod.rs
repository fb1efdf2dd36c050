//! For a `partitioned` query: puts an exchange before each operator that holds its rows, and cuts the plan there.
//!
//! No expression changes, but each is bound to the columns of the exchange that its rows come from.

mod breakers;
mod joins;
mod order;
mod scope;
mod withs;

use std::collections::BTreeMap;
use std::mem::take;

use syn::Result;

use self::order::Order;
use self::scope::{Place, Scan, Scope, Supply};
use crate::plan::{Division, Exchange, Expr, Op, Origin, Plan, Program, Route, Slot, Slots, Stage};

/// The program's own plan is moved to the stages, of which the last gives the result.
pub fn cut(mut program: Program) -> Result<(Program, Vec<Stage>)> {
    let (root, mut rescanned) = (take(&mut program.root), Slots::new());
    for plan in program.withs.iter().map(|with| &with.plan).chain([&root]) {
        plan.visit(&mut |plan| {
            rescanned.extend(if let Op::Rescan { class, .. } = plan.op { Some(class) } else { None })
        });
    }
    let mut cutter = Cutter { program, rescanned, ..Cutter::default() };
    let open = cutter.cut(root, true)?;
    let mut open = cutter.in_promised_order(open)?;
    let mut output = cutter.program.output.take().expect("a resolved query has an output");
    (output.row, output.exports, output.whole) = (cutter.bind(&output.row, &mut open.scope)?, None, None);
    cutter.program.output = Some(output);
    cutter.stages.push(open.stage);
    cutter.refill_memos();
    Ok((cutter.program, cutter.stages))
}

#[derive(Default)]
struct Cutter {
    program: Program,
    stages: Vec<Stage>,
    /// By stage.
    supplies: Vec<Supply>,
    scans: Vec<Scan>,
    /// The classes that a subquery reads again, and then the stage that has the rows of each.
    rescanned: Slots,
    domains: BTreeMap<Slot, (usize, Expr)>,
    /// The slots of classes and row numbers, whose ids mean something only within one task.
    numbers: Slots,
    /// By `with`: its stage, and the slot and the order of its rows there.
    withs: BTreeMap<usize, (usize, Slot, Order)>,
}

/// A stage that has no end yet.
#[derive(Default)]
struct Open {
    stage: Stage,
    scope: Scope,
    order: Order,
    /// The keys of the window that its tasks are divided for, while its rows are those of that window.
    window_keys: Option<Vec<Expr>>,
    /// Keys of its rows that hash as those by which its inputs were divided, if no row outlives its key there.
    input_keys: Vec<Vec<(Expr, bool)>>,
}

impl Open {
    fn of(plan: Plan) -> Self {
        Self { stage: Stage { plan, ..Stage::default() }, order: Order::kept(), ..Self::default() }
    }

    fn single(mut self) -> Self {
        self.stage.is_single = true;
        self
    }

    /// Whether its pipelines run once in a process, and whatever their rows.
    fn is_whole(&self) -> bool {
        self.stage.divided.is_empty() && self.stage.gates.is_empty()
    }

    /// Lists the slots of its rows, so that an exchange or a join knows them.
    fn note_slots(&mut self) {
        self.stage.plan.slots().into_iter().for_each(|slot| _ = self.scope.places.entry(slot).or_insert(Place::Here));
    }
}

impl Cutter {
    /// `is_observed` says whether anything above can tell the order of the rows.
    fn cut(&mut self, plan: Plan, is_observed: bool) -> Result<Open> {
        let Plan { op, mut inputs } = plan;
        let mut input = || inputs.remove(0);
        let mut open = match op {
            Op::Scan { slot, origin: Origin::With(with), .. } => self.scan_with(with, slot)?,
            Op::Unit => Open::of(Plan::leaf(op)).single(),
            Op::Scan { .. } => Open::of(Plan::leaf(op)),
            Op::Filter(_) | Op::Memoize { .. } => {
                let open = self.cut(input(), is_observed)?;
                self.then(open, op)?
            }
            Op::Repeat { .. } | Op::Unnest { .. } => {
                let open = self.cut(input(), is_observed)?;
                Open { order: open.order.multiplied(), window_keys: None, ..self.then(open, op)? }
            }
            Op::Gate => self.gate([input(), input()], is_observed)?,
            Op::Join(join) => self.join(join, [input(), input()], is_observed)?,
            Op::JoinGraph(graph) => self.join_graph(graph, [input(), input()])?,
            Op::Union(union) => self.union(union, inputs, is_observed)?,
            Op::Group(grouping) => {
                let open = self.ahead_of_group(&grouping, input())?;
                self.group(open, grouping)?
            }
            Op::Sort { keys, bounds } => {
                let open = self.cut(input(), is_observed || !bounds.is_empty())?;
                let open = self.sort(open, keys, bounds)?;
                Open { order: Order::sorted(), ..open }
            }
            Op::Limit(bounds) => self.limit(input(), bounds)?,
            Op::LimitPer { .. } => self.limit_per(op, input())?,
            Op::Window(window) => self.window(window, input())?,
            Op::Number(classes) => self.number(classes, input(), is_observed)?,
            Op::Rescan { class, firsts, .. } => self.rescan(class, firsts)?,
            Op::Apply { .. } | Op::Collect { .. } => unreachable!("the plan has no such operator"),
        };
        if !is_observed {
            open.order = Order::default();
        }
        Ok(open)
    }

    /// Adds an operator to the stage.
    fn then(&mut self, mut open: Open, mut op: Op) -> Result<Open> {
        self.bind_all(op.exprs_mut(), &mut open.scope)?;
        open.stage.plan.push(op);
        Ok(open)
    }

    /// Ends the stage in this exchange, whose expressions are still those of the written plan.
    fn close(&mut self, mut open: Open, mut exchange: Exchange) -> Result<usize> {
        open.note_slots();
        // A `None` that matches nothing may be hashed in any way.
        let is_same = |(own, other): (&(Expr, bool), &(Expr, bool))| own.0.is_same(&other.0) && own.1 >= other.1;
        let are_same =
            |keys: &Vec<_>| keys.len() == exchange.keys.len() && keys.iter().zip(&exchange.keys).all(is_same);
        open.stage.passes_filter =
            open.input_keys.iter().any(are_same) && !open.stage.plan.has_once(&self.program.values);
        self.bind_all(exchange.keys.iter_mut().map(|(key, _)| key).chain(&mut exchange.evaluated), &mut open.scope)?;
        if let Some(mut absorbed) = exchange.absorbed.take().map(Op::Group) {
            self.bind_all(absorbed.exprs_mut(), &mut open.scope)?;
            exchange.absorbed = if let Op::Group(grouping) = absorbed { Some(grouping) } else { None };
        }
        self.stages.push(Stage { exchange: Some(exchange), ..open.stage });
        self.supplies.push(Supply { scope: open.scope, columns: BTreeMap::new() });
        Ok(self.stages.len() - 1)
    }

    /// A stage that starts with all rows of an exchange.
    fn scan(&mut self, stage: usize) -> Open {
        let slot = self.program.values.new_slot();
        self.scans.push(Scan::new(stage, slot));
        let scan = Op::Scan { slot, origin: Origin::Exchange(stage), alias: String::new(), text: String::new() };
        Open { scope: self.supplies[stage].scope.behind(self.scans.len() - 1), ..Open::of(Plan::leaf(scan)) }
    }

    /// Ends the stage, and starts one whose tasks divide its rows. It takes over their order.
    fn exchange(&mut self, open: Open, exchange: Exchange, division: Division) -> Result<Open> {
        let (order, stage) = (open.order, self.close(open, exchange)?);
        let mut open = Open { order, ..self.scan(stage) };
        open.stage.divided.extend((!matches!(division, Division::Whole)).then_some(stage));
        open.stage.division = division;
        Ok(open)
    }

    /// The same rows in the same order, from an exchange that no tasks divide.
    fn whole(&mut self, open: Open, route: Route) -> Result<Open> {
        let (is_ordered, is_for_cluster) = (open.order.is_physical(), open.is_whole());
        self.exchange(open, Exchange { route, is_for_cluster, is_ordered, ..Exchange::default() }, Division::Whole)
    }

    /// Gives each scan the cells of the memos that its users name.
    fn refill_memos(&mut self) {
        let Self { program: Program { withs, values, .. }, stages, scans, .. } = self;
        let mut plans = Vec::from_iter(withs.iter_mut().map(|with| &mut with.plan));
        for Stage { plan, division, .. } in stages {
            plans.push(plan);
            if let Division::Ranges(route, _) = division {
                plans.push(route);
            }
        }
        for Scan { stage, slot: scanned, memos, .. } in scans.iter().filter(|scan| !scan.memos.is_empty()) {
            let Some(scan) = plans.iter_mut().find_map(|plan| plan.scan_of(*scanned)) else { continue };
            for (&memo, &column) in memos {
                let (slot, text) = (values[memo].slot().expect("it has cells"), values.text(memo).to_owned());
                scan.push(Op::Memoize { slot, memo, text, carried: Some((*scanned, *stage, column)) });
            }
        }
    }
}

fn hashed<'e>(keys: impl IntoIterator<Item = &'e Expr>) -> Vec<(Expr, bool)> {
    keys.into_iter().map(|key| (key.clone(), true)).collect()
}
