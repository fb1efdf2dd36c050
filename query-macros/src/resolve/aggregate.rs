//! Aggregates. Each is one or two states of the runtime's, and an expression over their results.

use std::mem::{replace, take};

use proc_macro2::{Ident, TokenStream};
use syn::Result;

use super::expr::Lowering;
use super::row::Row;
use super::select::Naming;
use super::{Purpose, Resolver, Role};
use crate::parse::syntax::Call;
use crate::plan::{Aggregate, Expr, Grouping, Numbering, Op, Plan, Risk, Slot, SortKey, Value};
use crate::tokens::code::{at, last_span, propagate};
use crate::tokens::each::has_each;
use crate::tokens::marks::WINDOW_FUNCTIONS;
use crate::tokens::shape::Shape;
use crate::tokens::text::text;

/// An aggregate whose arguments have been resolved.
pub struct Recipe {
    pub states: Vec<Aggregate>,
    pub can_overflow: bool,
    finish: Finish,
}

enum Finish {
    Plain,
    Any,
    All,
    Root,
    /// The second state counts the values.
    SumOrNone,
    User(TokenStream),
    /// The state collects the values in order.
    UserFold(TokenStream),
}

/// Where an aggregate's rows come from.
pub enum Over<'a> {
    Group { keys: &'a [Expr], may_be_empty: bool },
    Window,
}

impl Resolver {
    /// One that is written again is the same, unless it has an `each`.
    pub fn aggregate(&mut self, call: &Call, written: &syn::Macro, none_if_empty: bool) -> Result<Expr> {
        let (name, text, shape) = (&call.name, text(written), (Shape::of(written), none_if_empty));
        if WINDOW_FUNCTIONS.iter().any(|window| name == window) {
            refuse!(name, "`{name}` is a window function: write `over (..)` after it");
        }
        let Some(open) = self.level.scope.grouping.clone() else {
            check_arity(call)?;
            if self.level.in_aggregate {
                refuse!(
                    name,
                    "aggregates cannot nest: name this one in a `select`, and aggregate that name in the next"
                );
            }
            refuse!(name, "an aggregate belongs in a `select`, or between `group by` and its `select`")
        };
        if name == "is_total" {
            return self.is_total(call, &open.totals);
        }
        if let Some((_, known)) =
            open.aggregates.iter().find(|(known, _)| *known == shape && !has_each(written.tokens.clone()))
        {
            return Ok(known.clone());
        }

        // The arguments are resolved as if the plan ended below the grouping.
        let (grouping, input) = find(&mut self.level.plan, open.slot);
        let (keys, below) = (grouping.keys.clone(), take(input));
        let (above, scope) = (replace(&mut self.level.plan, below), replace(&mut self.level.scope, open.before));
        (self.level.scope.grouping, self.level.in_aggregate) = (None, true);
        let none_if_empty = none_if_empty || open.is_keyless && self.level.role == Role::Scalar;
        let mut recipe =
            self.recipe(call, &text, Over::Group { keys: &keys, may_be_empty: open.may_be_empty }, none_if_empty)?;
        let below = replace(&mut self.level.plan, above);
        (self.level.scope, self.level.in_aggregate) = (scope, false);

        let (grouping, input) = find(&mut self.level.plan, open.slot);
        *input = below;
        let first = grouping.aggregates.len();
        grouping.aggregates.append(&mut recipe.states);
        let (indexes, can_overflow) = (first..grouping.aggregates.len(), recipe.can_overflow);
        let results = indexes.map(|index| Value::Aggregate { slot: open.slot, index, can_overflow }).collect();
        let result = self.finish(recipe, results, call, &text);
        if name == "count" || name == "aggregate" || self.level.role == Role::List {
            self.level.total_aggregates.extend(result.value());
        }
        self.level.scope.grouping.iter_mut().for_each(|open| open.aggregates.push((shape.clone(), result.clone())));
        Ok(result)
    }

    fn is_total(&mut self, call: &Call, totals: &[(crate::plan::ValueId, Expr)]) -> Result<Expr> {
        check_arity(call)?;
        let key = Lowering::new(self).place(&call.arguments[0])?.and_then(|row| row.columns().into_iter().next());
        match totals.iter().find(|(total, _)| matches!(key, Some(Row::Value(key)) if key == *total)) {
            Some((_, is_total)) => Ok(is_total.clone()),
            None => refuse!(&call.arguments[0], "`is_total` takes a key of `rollup`, `cube` or `sets`"),
        }
    }

    /// A tuple or a struct is owned, since its parts may borrow from the row.
    pub fn argument(&mut self, argument: &syn::Expr, guard: Option<&Expr>) -> Result<Expr> {
        Ok(match self.item_as(argument, Naming::Unnamed, guard)? {
            row @ (Row::Tuple(_) | Row::Record { .. }) => self.owned(&row, last_span(argument)),
            row => self.inlined(&row, last_span(argument)),
        })
    }

    pub fn recipe(&mut self, call: &Call, text: &str, over: Over<'_>, none_if_empty: bool) -> Result<Recipe> {
        check_arity(call)?;
        let name = call.name.to_string();
        let mut filter = call.filter.as_ref().map(|filter| self.lower(filter)).transpose()?;
        // `distinct` and a scalar's `sum` test it twice.
        if let Some(pinned) = filter.take_if(|filter| filter.risk == Risk::Each) {
            let value = self.computed(pinned, true);
            filter = Some(self.values().inline(value));
        }
        let (setting, inputs) = match (name.as_str(), &call.arguments[..]) {
            ("aggregate", [aggregate, input]) => {
                (Some(self.setting(aggregate, "the aggregate")?), std::slice::from_ref(input))
            }
            ("quantile", [input, share]) => (Some(self.setting(share, "the quantile")?), std::slice::from_ref(input)),
            (_, inputs) => (None, inputs),
        };
        let inputs: Vec<_> = inputs.iter().map(|input| self.argument(input, filter.as_ref())).collect::<Result<_>>()?;
        let order = self.sort_keys(&call.order)?;
        let optional = filter.is_some() || !matches!(over, Over::Group { may_be_empty: false, .. });

        let (mut distinct, mut counts) = (None, None);
        if call.distinct && !["min", "max", "any", "all", "arg_min", "arg_max"].contains(&name.as_str()) {
            let (class, is_first) = self.mark_distinct(&inputs, filter.as_ref(), &over);
            match over {
                Over::Group { .. } => {
                    filter = Some(Expr::all(&Vec::from_iter([is_first].into_iter().chain(filter))));
                    counts = (name == "count").then_some(class);
                }
                Over::Window => distinct = Some(class),
            }
        }

        let span = inputs.first().map_or(call.name.span(), |input| input.span);
        let peeled = inputs.first().map(Expr::peeled);
        let value = if optional { code_at!(span=> #peeled.optional()) } else { code!(#peeled) };
        let (view, place) = (SortKey::view(&order), code!(__place.at(__i)));
        let count_if = |test: TokenStream| code!(__pw::Count::add(__state, #test as usize););
        let (collect, is_last) =
            (code_at!(span=> #peeled.collect(__state, #view, #place);), name.ends_with("max") || name == "last");
        let [sum, avg] =
            if call.exact { ["exact_sum", "exact_avg"] } else { ["sum", "avg"] }.map(|name| Ident::new(name, at(span)));
        let (updates, finish) = match (name.as_str(), &inputs[..]) {
            ("count", []) => (vec![count_if(code!(1))], Finish::Plain),
            ("count", _) => (vec![code_at!(span=> #peeled.count(__state);)], Finish::Plain),
            ("sum", _) if none_if_empty => (
                vec![code_at!(span=> #peeled.#sum(__state);), count_if(code!(#peeled.is_present()))],
                Finish::SumOrNone,
            ),
            ("sum", _) => (vec![code_at!(span=> #peeled.#sum(__state);)], Finish::Plain),
            ("avg", _) => (vec![code_at!(span=> #value.#avg(__state);)], Finish::Plain),
            ("min" | "max", _) => (vec![code_at!(span=> #value.order().extreme::<#is_last>(__state);)], Finish::Plain),
            ("first" | "last", _) => {
                (vec![code_at!(span=> #value.pick::<#is_last, _>(__state, #view, #place);)], Finish::Plain)
            }
            ("arg_min" | "arg_max", [_, by]) => {
                let key = by.peeled();
                let key = code_at!(by.span=> #key.order());
                (vec![code_at!(span=> #value.pick_by::<#is_last, _, _>(__state, #key, #place);)], Finish::Plain)
            }
            ("median" | "quantile", _) => {
                let share = setting.map_or(code!(0.5), |share| code!(*#share));
                let update = propagate(&code_at!(span=> #value.quantile(__state, #share)));
                (vec![code!(#update;)], Finish::Plain)
            }
            ("variance", _) => (vec![code_at!(span=> #peeled.variance(__state);)], Finish::Plain),
            ("stddev", _) => (vec![code_at!(span=> #peeled.variance(__state);)], Finish::Root),
            ("corr", [_, other]) => {
                let other = other.peeled();
                (vec![code_at!(span=> #peeled.with(#other).corr(__state);)], Finish::Plain)
            }
            ("any", [test]) => (vec![count_if(test.holds())], Finish::Any),
            ("all", [test]) => {
                let test = test.code();
                (vec![count_if(code_at!(span=> __pw::rules::Condition::fails(#test)))], Finish::All)
            }
            ("collect", _) => (vec![collect], Finish::Plain),
            _ if order.is_empty() => {
                let aggregate = setting.unwrap_or_default();
                (vec![code_at!(span=> #peeled.feed(__state, #aggregate);)], Finish::User(aggregate))
            }
            _ => (vec![collect], Finish::UserFold(setting.unwrap_or_default())),
        };

        let parts: Vec<_> = inputs.iter().chain(&filter).chain(order.iter().map(|key| &key.value)).collect();
        let is_plain = ["count", "sum", "avg", "min", "max", "variance", "stddev"].contains(&name.as_str());
        let skips = if let [only] = parts[..]
            && is_plain
            && filter.is_none()
        {
            only.value()
        } else {
            None
        };
        let merges = (is_plain || ["any", "all", "corr"].contains(&name.as_str())) && !call.distinct;
        let is_ordered =
            !order.is_empty() || ["first", "last", "arg_min", "arg_max", "collect"].contains(&name.as_str());
        let state = |update: TokenStream| {
            let test = filter.as_ref().map(Expr::holds);
            let mut update =
                Expr::derived(test.map_or(update.clone(), |test| code!(if #test { #update })), text, &parts);
            if matches!(name.as_str(), "aggregate" | "quantile") {
                update.risk = update.risk.max(Risk::Row);
            }
            let update = (!parts.is_empty()).then_some(update);
            Aggregate { distinct, counts, skips, merges, is_ordered, ..Aggregate::new(update, text) }
        };
        Ok(Recipe { states: updates.into_iter().map(state).collect(), can_overflow: name == "sum", finish })
    }

    /// The code of a reference to an argument that is the same for all rows.
    fn setting(&mut self, argument: &syn::Expr, what: &str) -> Result<TokenStream> {
        let value = self.parameter(argument, what)?.code();
        if super::select::implicit_name(argument).is_some() {
            return Ok(code!(&#value));
        }
        let constant = Lowering::new(self).constant(crate::tokens::marks::unmark(code!(#argument)));
        Ok(code!(&#constant))
    }

    /// Gives the slot of a row's class, and whether it is the first of that class.
    fn mark_distinct(&mut self, inputs: &[Expr], filter: Option<&Expr>, over: &Over<'_>) -> (Slot, Expr) {
        let mut keys = if let Over::Group { keys, .. } = over { keys.to_vec() } else { Vec::new() };
        keys.extend(inputs.iter().map(|input| {
            let Some(filter) = filter else { return input.clone() };
            let (test, lifted) = (filter.holds(), input.lifted());
            Expr::derived(code!(if #test { #lifted } else { __pw::None }), &input.text, &[input, filter])
        }));
        let classes = Numbering::new(keys, self.values());
        let (slot, ids) = (classes.class, [classes.class, classes.number].map(|slot| self.values().id(slot, "row")));
        self.level.plan.push(Op::Number(classes));
        let [class, number] = ids.each_ref().map(Expr::code);
        (slot, Expr::derived(code!(#class == #number), "is first", &ids.each_ref()))
    }

    pub fn finish(&mut self, recipe: Recipe, results: Vec<Value>, call: &Call, text: &str) -> Expr {
        let name = |result| {
            let value = self.values().add(result, text, call.name.span());
            self.values().name(value)
        };
        let results: Vec<_> = results.into_iter().map(name).collect();
        let (result, count) = (results[0].code(), results.get(1).map(Expr::code));
        let reads_state = matches!(recipe.finish, Finish::User(_) | Finish::UserFold(_));
        let (code, risk) = match recipe.finish {
            Finish::Plain => return results[0].clone(),
            Finish::Any => (code!(#result > 0), Risk::None),
            Finish::All => (code!(#result == 0), Risk::None),
            Finish::Root => (code!(#result.map(f64::sqrt)), Risk::None),
            Finish::SumOrNone => (code!(if #count > 0 { __pw::Some(#result) } else { __pw::None }), Risk::None),
            Finish::User(aggregate) => (code!(#result.output(#aggregate)), Risk::Row),
            Finish::UserFold(aggregate) => (code_at!(call.name.span()=> __pw::fold(#aggregate, #result)), Risk::Row),
        };
        let mut finished = Expr::derived(code, text, &Vec::from_iter(&results));
        finished.risk = finished.risk.max(risk);
        let value = self.values().computed(finished);
        if reads_state && self.purpose == Purpose::Stages {
            self.values().mark_crossing(value);
        }
        self.values().name(value)
    }
}

/// The grouping with this slot, and its input.
fn find(plan: &mut Plan, slot: Slot) -> (&mut Grouping, &mut Plan) {
    let input = &mut plan.inputs[0];
    match &mut plan.op {
        Op::Group(grouping) if grouping.slot == slot => (grouping, input),
        _ => find(input, slot),
    }
}

pub fn check_arity(call: &Call) -> Result<()> {
    let (name, given) = (&call.name, call.arguments.len());
    let (allowed, usage) = match name.to_string().as_str() {
        "count" => (usize::from(call.distinct)..=1, "x)` or `count(".to_owned()),
        "arg_min" | "arg_max" => (2..=2, "value, by".to_owned()),
        "quantile" => (2..=2, "x, share".to_owned()),
        "corr" => (2..=2, "x, y".to_owned()),
        "aggregate" => (2..=2, "my_aggregate, x".to_owned()),
        "lag" | "lead" => (1..=2, format!("x)` or `{name}(x, rows")),
        "row_number" | "rank" | "dense_rank" => (0..=0, String::new()),
        "min" | "max" if given == 2 => {
            refuse!(
                name,
                "in a query `{name}` is an aggregate: for two values write `a.{name}(b)` or `std::cmp::{name}(a, b)`"
            )
        }
        _ => (1..=1, "x".to_owned()),
    };
    if !allowed.contains(&given) {
        refuse!(name, "expected `{name}({usage})`; to call a function of your own, write its path");
    }
    Ok(())
}
