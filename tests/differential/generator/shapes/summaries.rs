//! Groupings and limits that need not see or keep every row.

use crate::expressions::expr;
use crate::groups::Grouping;
use crate::relation::{Generator, Relation, Type, list};

impl Generator {
    pub(super) fn subtotals(&mut self, grouping: Grouping) -> Relation {
        let (mut query, count) = (self.scan_or_join(25), self.pick(&[1, 2, 2, 3]));
        let (keys, columns) = (self.scalar_columns(&query.columns, count), query.columns.clone());
        // One aggregate that cannot be merged may change the plan of all, so some groupings have few.
        let aggregates = self.pick(&[2, 6, 8]);
        self.group_by_columns(&mut query, grouping, &keys, &columns, aggregates);
        query
    }

    pub(super) fn grouped_join(&mut self) -> Relation {
        let (mut query, table) = (self.scan(&[]), self.table(true));
        let ((a, b), split) = (self.pair(&query.columns, &table.columns), query.columns.len());
        query.join(self.pick(&["join", "join", "join", "left join"]), table, &[a.raw().compare("==", &b.raw())]);
        let (columns, key) = (query.columns.clone(), self.pick(&[a.sql, b.sql]));
        let (left, right) = columns.split_at(split);
        let (summed, other) = self.pick(&[(left, right), (right, left), (right, left)]);
        let mut keys = Vec::from_iter(columns.iter().filter(|column| column.sql == key).cloned());
        keys.extend(self.chance(30).then(|| self.scalar_column(other)));
        let count = self.random.usize(1..=3);
        self.group_by_columns(&mut query, Grouping::Plain, &keys, summed, count);
        query
    }

    /// The sort is stable, and a table is in the order of `id`, so SQL breaks ties by that.
    pub(super) fn top_per_key(&mut self) -> Relation {
        self.features.insert("limit per");
        let mut query = self.scan(&[]);
        if self.chance(30) {
            query.filter(&self.restriction(&query.columns));
        }
        let [keys, order] = [(); 2].map(|()| {
            let count = self.random.usize(1..=2);
            self.scalar_columns(&query.columns[1..], count)
        });
        let ((rust, sql), count, id) = (self.order(&order), self.random.usize(1..=3), &query.columns[0].sql);
        let (rust_keys, sql_keys) = (list(&keys, |key| key.rust.clone()), list(&keys, |key| key.sql.clone()));
        let numbered = format!(
            "select *, row_number() over (partition by {sql_keys} order by {sql}, {id}) as number from ({})",
            query.sql
        );
        query.add(
            &format!("order by {rust} limit {count} per {rust_keys}"),
            format!("select {} from ({numbered}) where number <= {count}", query.names()),
        );
        query
    }

    /// Ties are broken as in [`Self::top_per_key`].
    pub(super) fn nearest(&mut self) -> Relation {
        let mut query = self.scan(&[]);
        let mut inner = self.scan(&query.columns);
        let (time, bound) = (self.integer(&inner.columns), self.integer(&query.columns));
        let op = self.pick(&["<", "<=", ">", ">="]);
        let test = time.known().compare(op, &bound.known());
        inner.filter(&if self.chance(70) { self.key(&query.columns, &inner.columns).and(test) } else { test });
        // The other direction asks for the farthest row, which no as-of join finds.
        let direction = if op.starts_with('<') == self.chance(80) { " desc" } else { "" };
        let id = &inner.columns[0];
        let value = if self.chance(60) { id.clone() } else { self.integer(&inner.columns) };
        let rust = format!("({}\norder by {}{direction} limit 1 select {})?", inner.rust, time.rust, value.rust);
        let sql =
            format!("(select {} from ({}) order by {}{direction}, {} limit 1)", value.sql, inner.sql, time.sql, id.sql);
        self.bind(&mut query, expr(rust, sql, true), Type::Integer);
        query
    }
}
