//! Keeps the order of rows where it can be told: an exchange gives each its *place*, and a sort brings it back.

use syn::Result;

use super::scope::Place;
use super::{Cutter, Open};
use crate::plan::{Bound, Division, Exchange, Expr, Op, Plan, Route, SortKey, ValueId};

/// Up to this many rows of a `limit` are held without an exchange.
const FEW_ROWS: usize = 1000;

#[derive(Clone, Copy, Default)]
pub struct Order {
    state: State,
    /// Whether an `order by` has made it.
    is_sorted: bool,
    /// Whether a window has upset it, which the result may then show.
    is_excused: bool,
}

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    Unspecified,
    Kept,
    /// It is that of the places. Rows that share one are still in their order.
    Displaced {
        place: ValueId,
        is_unique: bool,
    },
}

impl Order {
    pub fn kept() -> Self {
        Self { state: State::Kept, ..Self::default() }
    }

    pub fn sorted() -> Self {
        Self { is_sorted: true, ..Self::kept() }
    }

    /// Whether the order in which the rows come says anything.
    pub fn is_physical(self) -> bool {
        matches!(self.state, State::Kept | State::Displaced { is_unique: false, .. })
    }

    /// After each row has become several, which have an order among them.
    pub fn multiplied(self) -> Self {
        let state = match self.state {
            State::Displaced { place, .. } => State::Displaced { place, is_unique: false },
            _ => State::Kept,
        };
        Self { state, ..self }
    }

    /// For rows of which some have that order.
    pub fn sorted_if(self, part: Self) -> Self {
        Self { is_sorted: self.is_sorted || part.is_sorted, ..self }
    }

    pub fn excused(self) -> Self {
        Self { is_excused: !self.is_sorted, ..self }
    }
}

/// Whether they are written as numbers, and end early.
pub fn are_few(bounds: &[Bound]) -> bool {
    let rows = |rows: &Expr| rows.text.replace('_', "").parse::<usize>().ok();
    let ends = bounds.iter().try_fold((0_usize, usize::MAX), |(start, end), bound| match bound {
        Bound::Offset(offset) => Some((start.saturating_add(rows(offset)?), end)),
        Bound::Limit(limit) => Some((start, end.min(start.saturating_add(rows(limit)?)))),
        Bound::Head => Some((0, end)),
    });
    ends.is_some_and(|(_, end)| end <= FEW_ROWS)
}

impl Cutter {
    fn place_key(&self, order: Order) -> Option<SortKey> {
        let State::Displaced { place, .. } = order.state else { return None };
        Some(SortKey { value: self.program.values.name(place), descending: false, none_first: false })
    }

    /// Gives the rows a place, ahead of an exchange that upsets their order.
    pub fn displaced(&mut self, mut open: Open) -> Result<Open> {
        if matches!(open.order.state, State::Displaced { is_unique: false, .. }) {
            open = self.in_order(open)?;
        }
        if matches!(open.order.state, State::Kept) {
            let slot = self.program.values.new_slot();
            let place = self.program.values.id(slot, "the place of the row").value().expect("an id is a value");
            open.scope.places.insert(slot, Place::Order);
            open.order.state = State::Displaced { place, is_unique: true };
        }
        Ok(open)
    }

    pub fn in_order(&mut self, open: Open) -> Result<Open> {
        if self.place_key(open.order).is_none() { Ok(open) } else { self.sort(open, Vec::new(), Vec::new()) }
    }

    /// As the result has it.
    pub fn in_promised_order(&mut self, open: Open) -> Result<Open> {
        if open.order.is_excused { Ok(Open { order: Order::default(), ..open }) } else { self.in_order(open) }
    }

    /// Brings the rows with the same keys into one task, in their order.
    pub fn by_keys(&mut self, mut open: Open, keys: &[Expr], division: Division) -> Result<Open> {
        if matches!(open.order.state, State::Displaced { is_unique: false, .. }) {
            open = self.in_order(open)?;
        }
        let (is_ordered, earlier) = (open.order.is_physical(), self.place_key(open.order));
        if !keys.is_empty() {
            open = self.displaced(open)?;
        }
        let open =
            self.exchange(open, Exchange { keys: super::hashed(keys), is_ordered, ..Exchange::default() }, division)?;
        match earlier {
            Some(place) => self.then(open, Op::Sort { keys: vec![place], bounds: Vec::new() }),
            None => Ok(open),
        }
    }

    pub fn sort(&mut self, mut open: Open, mut keys: Vec<SortKey>, bounds: Vec<Bound>) -> Result<Open> {
        keys.extend(self.place_key(open.order));
        let (order, is_ordered) = (Order { state: State::Kept, ..open.order }, open.order.is_physical());
        let head = if bounds.is_empty() { Vec::new() } else { [&bounds[..], &[Bound::Head]].concat() };
        if are_few(&bounds) {
            if !open.stage.is_single {
                open = self.then(open, Op::Sort { keys: keys.clone(), bounds: head })?;
                open = self.whole(open, Route::Stay)?.single();
            }
            return Ok(Open { order, window_keys: None, ..self.then(open, Op::Sort { keys, bounds })? });
        }
        let evaluated =
            keys.iter().map(|key| key.value.clone()).filter(|key| self.program.values.is_once(key)).collect();
        let exchange = Exchange { is_ordered, evaluated, ..Exchange::default() };
        let mut open = Open { order, ..self.exchange(open, exchange, Division::Keys)? };
        let (mut route, mut routed) = (self.scan(open.stage.divided[0]), keys.clone());
        self.bind_all(routed.iter_mut().map(|key| &mut key.value), &mut route.scope)?;
        open.stage.division = Division::Ranges(Box::new(route.stage.plan), routed);
        let open = self.then(open, Op::Sort { keys, bounds: head })?;
        if bounds.is_empty() { Ok(open) } else { self.within(open, bounds) }
    }

    pub fn limit(&mut self, input: Plan, bounds: Vec<Bound>) -> Result<Open> {
        let open = self.cut(input, true)?;
        if self.place_key(open.order).is_some() {
            self.sort(open, Vec::new(), bounds)
        } else if open.stage.is_single && are_few(&bounds) {
            self.then(open, Op::Limit(bounds))
        } else {
            self.within(open, bounds)
        }
    }

    pub fn within(&mut self, open: Open, bounds: Vec<Bound>) -> Result<Open> {
        let is_for_cluster = open.stage.divided.is_empty() && are_few(&bounds);
        self.exchange(
            open,
            Exchange { is_for_cluster, is_ordered: true, bounds, ..Exchange::default() },
            Division::Whole,
        )
    }
}
