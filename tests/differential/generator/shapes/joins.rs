//! Joins and `exists` whose conditions hide a key or a range.

use crate::expressions::{Expr, expr};
use crate::relation::{Column, Generator, Relation};

const KINDS: [&str; 6] = ["join", "join", "from", "left join", "right join", "full join"];

impl Generator {
    /// Two tables, with a condition on the columns of both.
    fn joined(&mut self, kind: &str, on: impl FnOnce(&mut Self, &[Column], &[Column]) -> Expr) -> Relation {
        let (mut query, table) = (self.scan(&[]), self.table(true));
        let on = on(self, &query.columns, &table.columns);
        query.join(kind, table, &[on]);
        query
    }

    fn tested(&mut self, is_negated: bool, on: impl FnOnce(&mut Self, &[Column], &[Column]) -> Expr) -> Relation {
        let mut query = self.scan(&[]);
        let mut inner = self.scan(&query.columns);
        inner.filter(&on(self, &query.columns, &inner.columns));
        let exists = self.exists(&inner, is_negated);
        query.filter(&if self.chance(20) { exists.or(self.restriction(&query.columns)) } else { exists });
        query
    }

    /// With `?`, so that it may stand in a `where` too.
    fn known_key(&mut self, left: &[Column], right: &[Column]) -> Expr {
        let (a, b) = self.pair(left, right);
        a.known().compare("==", &b.known())
    }

    pub(super) fn shared_key(&mut self) -> Relation {
        let kind = self.pick(&["from", "from", "join", "left join", "full join"]);
        self.joined(kind, |g, left, right| {
            let (a, b) = g.pair(left, right);
            let (a, b, arms) = (a.known(), b.known(), g.random.usize(2..=3));
            let arm = |_| {
                let mut parts = vec![if g.chance(75) { a.compare("==", &b) } else { b.compare("==", &a) }];
                // An arm that says nothing of a table keeps that table from being filtered.
                for side in [left, right] {
                    parts.extend(g.chance(75).then(|| g.restriction(side)));
                }
                g.random.shuffle(&mut parts);
                parts.into_iter().reduce(Expr::and)
            };
            (0..arms).filter_map(arm).reduce(Expr::or).expect("there are arms")
        })
    }

    pub(super) fn arithmetic_key(&mut self) -> Relation {
        let kind = self.pick(&KINDS);
        self.joined(kind, |g, left, right| {
            let (one, other) = g.pick(&[(left, right), (right, left)]);
            let (first, a, b) = (g.known_key(left, right), g.integer(one).known(), g.integer(other).known());
            if g.chance(70) {
                return first.and(a.plus(1).compare("==", &b));
            }
            // The division fails on rows that its guard drops.
            let number = |text: &str| expr(text.into(), text.into(), false);
            first.and(a.compare("!=", &number("0"))).and(number("3").compare("/", &a).compare("==", &b))
        })
    }

    pub(super) fn either_key(&mut self) -> Relation {
        let kind = self.pick(&KINDS);
        self.joined(kind, |g, left, right| {
            let arms = g.pick(&[2, 2, 3]);
            let arm = |_| {
                let key = if kind == "from" { g.known_key(left, right) } else { g.key(left, right) };
                if g.chance(20) { key.and(g.restriction(&[left, right].concat())) } else { key }
            };
            (0..arms).map(arm).reduce(Expr::or).expect("there are arms")
        })
    }

    pub(super) fn containment(&mut self) -> Relation {
        let kind = self.pick(&KINDS);
        self.joined(kind, |g, left, right| {
            let [low, high, value] = g.ends_and_value(left, right);
            let test = g.within(&low, &high, &value);
            let test = if g.chance(35) { test.negated() } else { test };
            let column = g.integer(right);
            if g.chance(40) { test.and(g.within_constants(&column)) } else { test }
        })
    }

    fn key_and_interval(&mut self, left: &[Column], right: &[Column]) -> Expr {
        let (key, interval) = (self.key(left, right), self.interval(left, right));
        if self.chance(75) { key.and(interval) } else { interval.and(key) }
    }

    pub(super) fn keyed_interval(&mut self, kinds: &[&str]) -> Relation {
        let kind = self.pick(kinds);
        self.joined(kind, Self::key_and_interval)
    }

    pub(super) fn exists_in_interval(&mut self) -> Relation {
        let is_negated = self.chance(50);
        self.tested(is_negated, Self::key_and_interval)
    }

    pub(super) fn witness(&mut self) -> Relation {
        let is_negated = self.chance(75);
        self.tested(is_negated, |g, outer, inner| {
            let (a, b) = g.pair(outer, inner);
            let test = g.key(outer, inner).and(b.known().compare("!=", &a.known()));
            if g.chance(30) { test.and(g.restriction(inner)) } else { test }
        })
    }

    pub(super) fn transitive_key(&mut self) -> Relation {
        let mut query = self.scan(&[]);
        let mut keys = vec![self.integer(&query.columns)];
        for _ in 0..2 {
            let table = self.table(true);
            let (earlier, key) = (self.pick(&keys), self.integer(&table.columns));
            query.join("join", table, &[earlier.raw().compare("==", &key.raw())]);
            keys.push(key);
        }
        if self.chance(50) {
            query.filter(&self.restriction(&keys));
        }
        query
    }
}
