//! A `union all` of two or three arms, under the operators that its arms can stream through.

use crate::conditions::text;
use crate::expressions::expr;
use crate::groups::Grouping;
use crate::relation::{Generator, Relation, Type};

const TAGS: [&str; 3] = ["a", "b", "ab"];

impl Generator {
    /// Its first column is a constant that names the arm.
    fn arms(&mut self) -> Relation {
        let (mut query, tag) = (self.scan_or_join(40), self.column(Type::Text, false, None));
        let values = self.scalar_columns(&query.columns, 3).iter().map(|column| (column.raw(), column.kind)).collect();
        let items = [vec![(tag.clone(), text(TAGS[0]))], self.named(values)].concat();
        Self::project(&mut query, items);
        for name in &TAGS[1..self.random.usize(2..=3)] {
            let mut arm = self.scan_or_join(40);
            if self.chance(25) {
                arm.filter(&self.restriction(&arm.columns));
            }
            self.select_like(&mut arm, &query.columns[1..], &[(tag.clone(), text(name))]);
            self.combine(&mut query, "union", " all", &arm);
        }
        query
    }

    fn placed_arms(&mut self) -> Relation {
        let query = self.arms();
        match self.random.u8(..4) {
            0 => query,
            1 => {
                self.define_with(query);
                self.use_with().start(&[])
            }
            _ => self.derived(query).start(&[]),
        }
    }

    pub(super) fn filtered_arms(&mut self) -> Relation {
        let mut query = self.placed_arms();
        let (tag, rest) = (query.columns[0].known(), &query.columns[1..]);
        let [one, other] = [(); 2].map(|()| tag.compare(self.pick(&["==", "==", "!="]), &text(self.pick(&TAGS))));
        let condition = match self.random.u8(..4) {
            0 => one,
            1 => one.or(self.restriction(rest)),
            2 => one.and(self.restrictions(rest)),
            _ => one.and(self.restriction(rest)).or(other.and(self.restriction(rest))),
        };
        query.filter(&condition);
        query
    }

    pub(super) fn joined_arms(&mut self) -> Relation {
        if self.chance(40) {
            let arms = self.arms();
            let source = self.derived(arms);
            let targets = source.columns.clone();
            return self.join_to_table(source, &targets);
        }
        let mut query = self.placed_arms();
        let targets = query.columns.clone();
        self.join_table(&mut query, &targets);
        query
    }

    pub(super) fn grouped_arms(&mut self) -> Relation {
        let mut query = if self.chance(40) { self.joined_arms() } else { self.placed_arms() };
        let (columns, count) = (query.columns.clone(), self.random.usize(..=2));
        let keys = self.scalar_columns(&columns, count);
        self.group_by_columns(&mut query, Grouping::Plain, &keys, &columns, 2);
        query
    }

    pub(super) fn ordered_arms(&mut self) -> Relation {
        let mut query = self.placed_arms();
        match self.random.u8(..3) {
            0 => query.wants_order = true,
            1 => self.limit(&mut query),
            _ => {
                // Which rows pass is unspecified, but not how many.
                let limit = self.random.usize(..25);
                query.add(&format!("limit {limit}"), format!("select * from ({}) limit {limit}", query.sql));
                let count = (expr("count()".into(), "count(*)".into(), false), Type::Integer);
                Self::project(&mut query, self.named(vec![count]));
            }
        }
        query
    }
}
