//! Random clauses. Wherever order decides which rows win, it is an order of all columns.

use crate::expressions::Expr;
use crate::relation::{Column, Generator, Relation, Type, list};

/// More would make the results too large.
const MOST_JOINS: usize = 2;

impl Generator {
    pub fn clause(&mut self, query: &mut Relation) {
        let choice = self.random.u8(..22);
        if choice < 8 && query.joins < MOST_JOINS {
            query.is_selected = false;
            return match choice {
                0 => self.asof_join(query),
                1 => self.unnest(query),
                _ => self.join(query),
            };
        }
        match choice {
            12 => {
                self.features.insert("let");
                let (value, kind) = self.value(&query.visible());
                self.bind(query, value, kind);
            }
            13..=15 => self.group(query),
            16 | 17 => _ = self.window(query),
            18 => {
                self.select(query);
                self.distinct(query);
            }
            19 => self.limit(query),
            20 | 21 if self.may_nest() => self.set_operation(query),
            _ => {
                self.features.insert("where");
                query.filter(&self.condition(&query.visible(), 2));
            }
        }
    }

    pub fn bind(&mut self, query: &mut Relation, value: Expr, kind: Type) {
        let column = self.column(kind, value.optional, value.origin.as_deref());
        query.add(
            &format!("let {} = {}", column.rust, value.rust),
            format!("select *, {} as {} from ({})", value.sql, column.sql, query.sql),
        );
        query.columns.push(column);
        query.is_selected = false;
    }

    pub fn named(&mut self, values: Vec<(Expr, Type)>) -> Vec<(Column, Expr)> {
        values
            .into_iter()
            .map(|(value, kind)| (self.column(kind, value.optional, value.origin.as_deref()), value))
            .collect()
    }

    pub fn project(query: &mut Relation, items: Vec<(Column, Expr)>) {
        let rust = list(&items, |(column, value)| format!("{}: {}", column.rust, value.rust));
        let sql = list(&items, |(column, value)| format!("{} as {}", value.sql, column.sql));
        query.add(&format!("select {rust}"), format!("select {sql} from ({})", query.sql));
        (query.columns, query.is_selected) = (items.into_iter().map(|(column, _)| column).collect(), true);
    }

    fn select(&mut self, query: &mut Relation) {
        let mut values: Vec<_> = (0..self.random.usize(1..=2)).map(|_| self.value(&query.visible())).collect();
        // The newest column is most likely what an earlier clause was about.
        let newest = query.columns.iter().rfind(|column| column.kind != Type::List);
        values.extend(newest.map(|column| (column.raw(), column.kind)));
        Self::project(query, self.named(values));
    }

    pub fn ensure_selected(&mut self, query: &mut Relation) {
        if !query.is_selected {
            self.select(query);
        }
    }

    pub fn select_columns(&mut self, query: &mut Relation, columns: &[Column]) {
        Self::project(query, self.named(columns.iter().map(|column| (column.raw(), column.kind)).collect()));
    }

    pub fn distinct(&mut self, query: &mut Relation) {
        self.features.insert("distinct");
        query.add("distinct", format!("select distinct * from ({})", query.sql));
    }

    pub fn order(&mut self, columns: &[Column]) -> (String, String) {
        let key = |column: &Column| {
            let (direction, nulls) = (self.pick(&["", " desc"]), self.pick(&["first", "last"]));
            (format!("{}{direction} nulls {nulls}", column.rust), format!("{}{direction} nulls {nulls}", column.sql))
        };
        let (rust, sql): (Vec<_>, Vec<_>) = columns.iter().map(key).unzip();
        (rust.join(", "), sql.join(", "))
    }

    pub fn total_order(&mut self, query: &Relation) -> (String, String) {
        let mut columns = query.columns.clone();
        self.random.shuffle(&mut columns);
        self.order(&columns)
    }

    pub fn limit(&mut self, query: &mut Relation) {
        self.ensure_selected(query);
        let ((rust, sql), count, skipped) = (self.total_order(query), self.random.usize(1..5), self.random.usize(..2));
        if self.chance(50) {
            self.features.insert("limit");
            let sql = format!("select * from ({}) order by {sql} limit {count} offset {skipped}", query.sql);
            return query.add(&format!("order by {rust} offset {skipped} limit {count}"), sql);
        }
        self.features.insert("limit per");
        let (key, count) = (self.scalar_column(&query.columns), count.div_ceil(2));
        let numbered = format!(
            "select *, row_number() over (partition by {} order by {sql}) as number from ({})",
            key.sql, query.sql
        );
        query.add(
            &format!("order by {rust} limit {count} per {}", key.rust),
            format!("select {} from ({numbered}) where number <= {count}", query.names()),
        );
    }

    /// Gives the key of its partitions.
    pub fn window(&mut self, query: &mut Relation) -> Option<Column> {
        self.features.insert("window");
        self.ensure_selected(query);
        let partition = self.chance(70).then(|| self.scalar_column(&query.columns));
        let (rust_by, sql_by) = partition.as_ref().map_or_else(Default::default, |key| {
            (format!("partition by {} ", key.rust), format!("partition by {} ", key.sql))
        });
        let (choice, key) = (self.random.u8(..9), self.scalar_column(&query.columns));
        let (rust, sql) = if choice < 5 { self.total_order(query) } else { self.order(std::slice::from_ref(&key)) };
        let (rust_frame, sql_frame) = match choice {
            3 | 4 => self.frame("rows"),
            6 | 7 if key.kind == Type::Integer => self.frame("range"),
            _ => Default::default(),
        };
        let (rust, sql) = (
            format!(" over ({rust_by}order by {rust}{rust_frame})"),
            format!(" over ({sql_by}order by {sql}{sql_frame})"),
        );
        let plain = |rust_call: String, sql_call: String, optional| Expr {
            rust: rust_call + &rust,
            sql: sql_call + &sql,
            optional,
            origin: None,
        };
        let (value, kind) = match choice {
            0 | 5 => {
                let call =
                    self.pick(if choice == 0 { &["row_number()", "ntile(3)"] } else { &["rank()", "dense_rank()"] });
                (plain(call.into(), call.into(), false), Type::Integer)
            }
            1 | 2 => {
                let (function, rows) = (self.pick(&["lag", "lead"]), self.random.u8(..3));
                (
                    plain(
                        format!("{function}({}, {rows})", key.rust),
                        format!("{function}({}, {rows})", key.sql),
                        true,
                    ),
                    key.kind,
                )
            }
            _ => self.aggregate(&query.columns, true, false, (&rust, &sql)),
        };
        self.bind(query, value, kind);
        partition
    }

    fn frame(&mut self, unit: &str) -> (String, String) {
        let start = self.random.i64(-2..=1);
        let (start, end) = (self.chance(75).then_some(start), self.chance(75).then_some(start + self.random.i64(0..3)));
        let sql = |end: Option<i64>, open: &str| {
            end.map_or(format!("unbounded {open}"), |end| {
                format!("{} {}", end.abs(), if end < 0 { "preceding" } else { "following" })
            })
        };
        let rust = format!(
            " {unit} {}..{}",
            start.map_or(String::new(), |start| start.to_string()),
            end.map_or(String::new(), |end| format!("={end}"))
        );
        (rust, format!(" {unit} between {} and {}", sql(start, "preceding"), sql(end, "following")))
    }

    fn set_operation(&mut self, query: &mut Relation) {
        self.ensure_selected(query);
        let (mut other, operation) =
            (self.query(&query.outer, 1), self.pick(&["union", "union", "intersect", "except"]));
        self.select_like(&mut other, &query.columns, &[]);
        let all = self.pick(&["", " all"]);
        self.combine(query, operation, all, &other);
    }

    /// Selects `fixed`, and values with the names and types of `columns`, but for an `Option` more or less.
    pub fn select_like(&mut self, other: &mut Relation, columns: &[Column], fixed: &[(Column, Expr)]) {
        let like = |column: &Column| {
            let mut value = self.operand(&other.columns, column.kind, 0);
            match (column.optional, value.optional) {
                (left, right) if left != right && self.chance(50) => {
                    self.features.insert("T with Option<T>");
                    return (Column { optional: right, ..column.clone() }, value);
                }
                (true, false) => value.rust = format!("Some({})", value.rust),
                (false, true) => value = self.literal(column.kind),
                _ => {}
            }
            (column.clone(), value)
        };
        let items = fixed.iter().cloned().chain(columns.iter().map(like)).collect();
        Self::project(other, items);
    }

    pub fn combine(&mut self, query: &mut Relation, operation: &'static str, all: &str, other: &Relation) {
        self.features.insert(operation);
        query.columns.iter_mut().zip(&other.columns).for_each(|(column, other)| column.optional |= other.optional);
        let names = query.names();
        // SQLite has no `intersect all` or `except all`, so the copies of a row are numbered.
        let sql = if operation == "union" || all.is_empty() {
            format!("select {names} from ({}) {operation}{all} select {names} from ({})", query.sql, other.sql)
        } else {
            let numbered = |sql: &str| format!("select {names}, row_number() over (partition by {names}) from ({sql})");
            format!("select {names} from ({} {operation} {})", numbered(&query.sql), numbered(&other.sql))
        };
        query.add(&format!("{operation}{all} ({})", other.rust), sql);
    }
}
