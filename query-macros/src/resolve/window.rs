//! `F over (..)`.

use proc_macro2::TokenStream;
use syn::{RangeLimits, Result};

use super::Resolver;
use super::aggregate::{Over, check_arity};
use crate::parse::syntax;
use crate::parse::syntax::Call;
use crate::plan::{Aggregate, Expr, Frame, Numbering, Op, SortKey, Value, Window, WindowFunction};
use crate::tokens::code::{option, propagate};
use crate::tokens::marks::WINDOW_FUNCTIONS;

impl Resolver {
    pub fn window(&mut self, call: &Call, over: &syntax::Over, text: String, none_if_empty: bool) -> Result<Expr> {
        check_arity(call)?;
        let name = &call.name;
        if name == "is_total" {
            refuse!(name, "`is_total` takes no `over`");
        }
        let (partition, order) = (self.keys(&over.partition)?, self.sort_keys(&over.order)?);
        if !WINDOW_FUNCTIONS.iter().any(|window| name == window) {
            let mut recipe = self.recipe(call, &text, Over::Window, none_if_empty)?;
            let mut results = Vec::new();
            for state in std::mem::take(&mut recipe.states) {
                let function = WindowFunction::Aggregate(state.into(), self.frame(over, &order)?);
                results.push(self.add_window(partition.clone(), order.clone(), over, function, recipe.can_overflow));
                self.last_window().has_peers |= over.frame.is_none();
            }
            return Ok(self.finish(recipe, results, call, &text));
        }
        if call.distinct || call.filter.is_some() || !call.order.is_empty() {
            refuse!(name, "`{name}` takes no `distinct`, `where` or `order by` among its arguments");
        }
        if let Some(frame) = &over.frame {
            refuse!(&frame.ends, "`{name}` takes no frame");
        }
        let function = self.positional(call, &text)?;
        let result = self.add_window(partition, order, over, function, false);
        self.last_window().has_peers |= name == "rank" || name == "dense_rank";
        let value = self.values().add(result, text, name.span());
        Ok(self.values().name(value))
    }

    fn positional(&mut self, call: &Call, text: &str) -> Result<WindowFunction> {
        let ranking = |code| Ok(WindowFunction::Ranking(code, text.to_owned()));
        match call.name.to_string().as_str() {
            "row_number" => ranking(code!(__pw::Ranking::RowNumber)),
            "rank" => ranking(code!(__pw::Ranking::Rank)),
            "dense_rank" => ranking(code!(__pw::Ranking::DenseRank)),
            "ntile" => {
                let tiles = self.rows(&call.arguments[0])?;
                ranking(propagate(&code!(__pw::Ranking::tiles(#tiles))))
            }
            name => {
                let value = self.argument(&call.arguments[0], None)?;
                let rows = call.arguments.get(1).map_or(Ok(code!(1)), |rows| self.rows(rows))?;
                let (peeled, is_lag) = (value.peeled(), name == "lag");
                let update = code_at!(value.span=> #peeled.neighbour(__state););
                let update = Some(Expr::derived(update, text, &[&value]));
                let frame = Frame::Fixed(code!(__pw::Frame::neighbour(#rows, #is_lag)));
                Ok(WindowFunction::Aggregate(Aggregate::new(update, text).into(), frame))
            }
        }
    }

    /// A number of rows, of any integer type, as an `i64`.
    fn rows(&mut self, rows: &syn::Expr) -> Result<TokenStream> {
        let rows = self.parameter(rows, "a window's size")?;
        let code = rows.code();
        Ok(propagate(&code_at!(rows.span=> __run.evaluate(|| __pw::Ok(__pw::row_offset(#code))))))
    }

    fn frame(&mut self, over: &syntax::Over, order: &[SortKey]) -> Result<Frame> {
        let Some(syntax::Frame { by_range, ends }) = &over.frame else {
            return Ok(Frame::Fixed(code!(__pw::Frame::Peers)));
        };
        let inclusive = matches!(ends.limits, RangeLimits::Closed(_));
        let written = [&ends.start, &ends.end].map(Option::as_deref);
        if !by_range || written.iter().all(Option::is_none) {
            let [start, end] = written.map(|end| end.map(|end| self.rows(end)).transpose().map(option));
            let (start, end) = (start?, end?);
            return Ok(Frame::Fixed(code!(__pw::Frame::rows(#start, #end, #inclusive))));
        }
        let [SortKey { value, descending, none_first }] = order else {
            refuse!(ends, "a `range` frame needs an `order by` with exactly one key")
        };
        let [start, end] = written.map(|end| end.map(|end| self.parameter(end, "a frame")).transpose());
        let offsets = [start?, end?];
        let [start, end] = offsets.each_ref().map(|end| option(end.as_ref().map(Expr::code)));
        let peeled = value.peeled();
        let reach = code_at!(value.span=> #peeled.reach::<#descending, #none_first>(#start, #end, #inclusive));
        Ok(Frame::Range(Expr::derived(
            reach,
            &value.text,
            &Vec::from_iter([value].into_iter().chain(offsets.iter().flatten())),
        )))
    }

    fn last_window(&mut self) -> &mut Window {
        let Op::Window(window) = &mut self.level.plan.op else { unreachable!("the plan ends in a window") };
        window
    }

    /// Neighbouring windows over the same partitions and order share their sort.
    fn add_window(
        &mut self,
        partition: Vec<Expr>,
        order: Vec<SortKey>,
        over: &syntax::Over,
        function: WindowFunction,
        can_overflow: bool,
    ) -> Value {
        let named = |partition: &[Expr], order: &[SortKey]| -> Vec<_> {
            partition.iter().chain(order.iter().map(|key| &key.value)).map(|key| key.values.clone()).collect()
        };
        let reads = self.program.values.slots(function.exprs());
        let is_shared = matches!(&self.level.plan.op, Op::Window(last) if last.arrangement == over.arrangement
            && named(&last.classes.keys, &last.order) == named(&partition, &order)
            && !reads.contains(&last.classes.number));
        if !is_shared {
            let classes = Numbering::new(partition, self.values());
            self.level.plan.push(Op::Window(Window {
                classes,
                order,
                arrangement: over.arrangement.clone(),
                functions: Vec::new(),
                has_peers: false,
            }));
        }
        let window = self.last_window();
        window.functions.push(function);
        Value::Window { slot: window.classes.number, index: window.functions.len() - 1, can_overflow }
    }
}
