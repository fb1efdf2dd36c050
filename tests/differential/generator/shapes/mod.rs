//! The shapes that the planner rewrites, which random clauses would seldom make. The seeds take them in turn.

mod beneath;
mod joins;
mod outer;
mod summaries;
mod unions;

use crate::groups::Grouping;
use crate::relation::{Column, Generator, Relation, Type};

/// Its name, and what makes a query of it.
pub type Shape = (&'static str, fn(&mut Generator) -> Relation);

const SHAPES: &[Shape] = &[
    ("above group by", |g| g.above(Generator::grouped)),
    ("above a window", |g| g.above(Generator::windowed)),
    ("above distinct", |g| g.above(Generator::deduplicated)),
    ("above union", |g| g.above(|g| g.combined("union"))),
    ("above intersect", |g| g.above(|g| g.combined("intersect"))),
    ("above except", |g| g.above(|g| g.combined("except"))),
    ("above a with", Generator::with_used_once),
    ("above a shared with", Generator::with_used_often),
    ("union all, filtered by arm", Generator::filtered_arms),
    ("union all, joined", Generator::joined_arms),
    ("union all, grouped", Generator::grouped_arms),
    ("union all, limited or sorted", Generator::ordered_arms),
    ("|| with a shared key", Generator::shared_key),
    ("key with arithmetic", Generator::arithmetic_key),
    ("|| of keys", Generator::either_key),
    ("contains across tables", Generator::containment),
    ("key and interval, inner or left", |g| g.keyed_interval(&["join", "left join"])),
    ("key and interval, right or full", |g| g.keyed_interval(&["right join", "full join"])),
    ("key and interval, exists", Generator::exists_in_interval),
    ("key through a third table", Generator::transitive_key),
    ("after a left join", |g| g.after_outer_join("left join", &[])),
    ("after a right join", |g| g.after_outer_join("right join", &[])),
    ("after a full join", |g| g.after_outer_join("full join", &[])),
    ("outer join in a missing side", Generator::nested_outer_join),
    ("outer join in a scalar", Generator::outer_join_in_scalar),
    ("wide rollup", |g| g.subtotals(Grouping::Rollup)),
    ("wide cube", |g| g.subtotals(Grouping::Cube)),
    ("wide grouping sets", |g| g.subtotals(Grouping::Sets)),
    ("above grouping sets", |g| g.above(|g| (g.subtotals(Grouping::Sets), 0..1))),
    ("top rows per key", Generator::top_per_key),
    ("top row under an inequality", Generator::nearest),
    ("exists with !=", Generator::witness),
    ("grouped by a join's key", Generator::grouped_join),
];

/// Every fourth seed has none, and so is free clauses.
pub fn of_seed(seed: u64) -> Option<Shape> {
    (!seed.is_multiple_of(4)).then(|| SHAPES[(seed - seed / 4) as usize % SHAPES.len()])
}

impl Generator {
    pub fn shaped_query(&mut self, (name, make): Shape) -> Relation {
        self.features.insert(name);
        // The shape has subqueries of its own, and each costs build time.
        self.subqueries = 1;
        let mut query = make(self);
        if !query.wants_order && self.chance(25) {
            self.clause(&mut query);
        }
        if !query.is_selected {
            // The newest column is what a subquery gave, or is of the last table.
            let mut columns = self.scalar_columns(&query.columns, 3);
            columns.extend(query.columns.iter().rfind(|column| column.kind != Type::List).cloned());
            self.select_columns(&mut query, &columns);
        }
        query
    }

    fn scan(&mut self, outer: &[Column]) -> Relation {
        self.table(true).start(outer)
    }

    /// A table, or two that are joined by a key.
    fn scan_or_join(&mut self, percent_joined: u8) -> Relation {
        let mut query = self.scan(&[]);
        if self.chance(percent_joined) {
            let (kind, table) = (self.pick(&["join", "join", "left join"]), self.table(true));
            let key = self.key(&query.columns, &table.columns);
            query.join(kind, table, &[key]);
        }
        query
    }

    fn select_some(&mut self, query: &mut Relation, count: usize) {
        let columns = self.scalar_columns(&query.columns, count);
        self.select_columns(query, &columns);
    }

    fn group_by_columns(
        &mut self,
        query: &mut Relation,
        grouping: Grouping,
        keys: &[Column],
        of: &[Column],
        count: usize,
    ) {
        self.group_by(query, grouping, keys.iter().map(|key| (key.raw(), key.kind)).collect(), of, count);
    }
}
