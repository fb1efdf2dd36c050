//! Outer joins, under what may or may not turn them into inner ones.

use crate::expressions::expr;
use crate::relation::{Column, Generator, Relation, Type};

const KINDS: [&str; 3] = ["left join", "right join", "full join"];

impl Generator {
    /// Tests a side of the query's last join that can be missing. The joined source's columns start at `split`.
    fn test_missing_side(&mut self, query: &mut Relation, kind: &str, split: usize) {
        let (left, right) = query.columns.split_at(split);
        let is_right = kind == "left join" || kind == "full join" && self.chance(50);
        let [side, others] = if is_right { [right, left] } else { [left, right] }.map(<[_]>::to_vec);
        match self.random.u8(..7) {
            0 | 1 => query.filter(&self.rejecting(&side)),
            2..=4 => query.filter(&self.admitting(&side, &others)),
            _ => {
                let table = self.table(true);
                let (a, b) = self.pair(&side, &table.columns);
                // `same_as` matches a missing row, so it rejects none.
                let on = if self.chance(25) {
                    expr(format!("{}.same_as({})", a.rust, b.rust), format!("({} is {})", a.sql, b.sql), false)
                } else {
                    a.raw().compare("==", &b.raw())
                };
                query.join("join", table, &[on]);
            }
        }
    }

    pub(super) fn after_outer_join(&mut self, kind: &'static str, outer: &[Column]) -> Relation {
        self.features.insert(kind);
        let (mut query, table) = (self.scan(outer), self.table(true));
        let (mut on, split) = (vec![self.key(&query.columns, &table.columns)], query.columns.len());
        on.extend(self.chance(30).then(|| self.restriction(&[&query.columns[..], &table.columns].concat())));
        query.join(kind, table, &on);
        self.test_missing_side(&mut query, kind, split);
        query
    }

    pub(super) fn nested_outer_join(&mut self) -> Relation {
        let (inner_kind, kind) = (self.pick(&KINDS), self.pick(&KINDS));
        let mut inner = self.after_outer_join(inner_kind, &[]);
        let mut values = Vec::from_iter(self.scalar_columns(&inner.columns, 3).iter().map(|it| (it.raw(), it.kind)));
        // A computed value is missing with its row, even if it is known for any input.
        values.push(self.value(&inner.columns));
        Self::project(&mut inner, self.named(values));
        let (nested, table) = (self.derived(inner), self.table(true));
        let key = self.key(&nested.columns, &table.columns);
        let (first, second) = if kind == "right join" { (nested, table) } else { (table, nested) };
        let mut query = first.start(&[]);
        let split = query.columns.len();
        query.join(kind, second, &[key]);
        query.joins += 1;
        if self.chance(60) {
            self.test_missing_side(&mut query, kind, split);
        }
        query
    }

    pub(super) fn outer_join_in_scalar(&mut self) -> Relation {
        let (mut query, kind) = (self.scan(&[]), self.pick(&KINDS));
        let mut inner = self.after_outer_join(kind, &query.columns);
        if self.chance(80) {
            inner.filter(&self.key(&inner.columns, &query.columns));
        }
        let value = self.scalar_of(inner);
        self.bind(&mut query, value, Type::Integer);
        query
    }
}
