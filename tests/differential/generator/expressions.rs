//! Random expressions and aggregates.

use crate::relation::{Column, Generator, Relation, Type};

#[derive(Clone)]
pub struct Expr {
    pub rust: String,
    pub sql: String,
    /// Whether it is an `Option` as a column: it has a `?`, or is an optional column as it is.
    pub optional: bool,
    pub origin: Option<String>,
}

pub fn expr(rust: String, sql: String, optional: bool) -> Expr {
    Expr { rust, sql, optional, origin: None }
}

impl Column {
    pub fn raw(&self) -> Expr {
        Expr { origin: Some(self.origin.clone()), ..expr(self.rust.clone(), self.sql.clone(), self.optional) }
    }

    pub fn known(&self) -> Expr {
        Expr { rust: format!("{}{}", self.rust, if self.optional { "?" } else { "" }), ..self.raw() }
    }
}

impl Generator {
    pub fn literal(&mut self, kind: Type) -> Expr {
        if kind == Type::Text {
            let text = self.pick(&["a", "ab", "b", ""]);
            return expr(format!("{text:?}"), format!("'{text}'"), false);
        }
        let number = self.random.i64(0..4);
        expr(format!("{number}_i64"), format!("({number} + 0)"), false)
    }

    pub fn operand(&mut self, columns: &[Column], kind: Type, depth: u8) -> Expr {
        let Some(column) = self.column_of(columns, kind) else { return self.literal(kind) };
        match self.random.u8(..if depth == 0 { 6 } else { 12 }) {
            0 if column.optional => {
                let default = self.literal(kind);
                expr(
                    format!("{}.unwrap_or({})", column.rust, default.rust),
                    format!("coalesce({}, {})", column.sql, default.sql),
                    false,
                )
            }
            6..=8 if kind == Type::Integer => {
                let (left, op) = (column.known(), self.pick(&["+", "-", "*"]));
                let right = if op == "*" || self.chance(50) {
                    self.literal(kind)
                } else {
                    self.operand(columns, kind, depth - 1)
                };
                expr(
                    format!("({} {op} {})", left.rust, right.rust),
                    format!("({} {op} {})", left.sql, right.sql),
                    left.optional || right.optional,
                )
            }
            9 => {
                let (test, then, otherwise) =
                    (self.condition(columns, depth - 1), self.operand(columns, kind, depth - 1), self.literal(kind));
                let rust = format!("(if {} {{ {} }} else {{ {} }})", test.rust, then.rust, otherwise.rust);
                expr(
                    rust,
                    format!("(case when {} then {} else {} end)", test.sql, then.sql, otherwise.sql),
                    then.optional,
                )
            }
            10 if kind == Type::Integer && self.may_nest() => self.scalar_subquery(columns),
            _ => column.known(),
        }
    }

    /// A column as it is, or an operand.
    pub fn value(&mut self, columns: &[Column]) -> (Expr, Type) {
        let column = self.scalar_column(columns);
        (if self.chance(60) { column.raw() } else { self.operand(columns, column.kind, 1) }, column.kind)
    }

    pub fn condition(&mut self, columns: &[Column], depth: u8) -> Expr {
        let column = self.scalar_column(columns);
        let (known, name) = (column.known(), &column.sql);
        let (rust, sql) = match self.random.u8(..if depth == 0 { 8 } else { 16 }) {
            0 if column.optional => (format!("{}.is_some()", column.rust), format!("{name} is not null")),
            1 if column.optional => (format!("{}.is_none()", column.rust), format!("{name} is null")),
            2 if column.kind == Type::Text => (format!("{}.like(\"%b%\")", known.rust), format!("{name} like '%b%'")),
            2 => {
                self.features.insert("guard");
                (format!("({0} != 0 && 12 / {0} > 2)", known.rust), format!("{name} != 0 and 12 / {name} > 2"))
            }
            3 if column.kind == Type::Integer && self.chance(50) => return self.within_constants(&column),
            8..=10 => {
                let (left, right) = (self.condition(columns, depth - 1), self.condition(columns, depth - 1));
                let (rust, sql) = self.pick(&[("||", "or"), ("||", "or"), ("&&", "and")]);
                (format!("({} {rust} {})", left.rust, right.rust), format!("{} {sql} {}", left.sql, right.sql))
            }
            11 => {
                let negated = self.condition(columns, depth - 1);
                (format!("!{}", negated.rust), format!("not {}", negated.sql))
            }
            12..=14 if self.may_nest() => {
                let (query, is_negated) = (self.correlated(columns, false), self.chance(40));
                return self.exists(&query, is_negated);
            }
            _ => {
                let (op, mut other) = (
                    self.pick(&["==", "!=", "!=", "<", "<=", ">", ">=", ">="]),
                    self.operand(columns, column.kind, depth),
                );
                if other.origin == known.origin || self.chance(30) {
                    other = self.literal(column.kind);
                }
                // In `on` and in a correlation, `==` is never unknown unless there is a `?`, as here.
                (format!("({} {op} {})", known.rust, other.rust), format!("{name} {op} {}", other.sql))
            }
        };
        expr(rust, format!("({sql})"), false)
    }

    pub fn exists(&mut self, Relation { rust, sql, .. }: &Relation, is_negated: bool) -> Expr {
        self.features.insert("exists");
        let (rust_not, sql_not) = if is_negated { ("!", "not ") } else { ("", "") };
        expr(format!("{rust_not}exists({rust})"), format!("({sql_not}exists({sql}))"), false)
    }

    /// A conjunct between two sides of a join or correlation.
    pub fn link(&mut self, left: &[Column], right: &[Column], is_equality: bool) -> Option<Expr> {
        let a = self.scalar_column(left);
        let b = self.column_of(right, a.kind).filter(|b| b.origin != a.origin)?;
        let (rust, sql) = match self.random.u8(..10) {
            _ if !is_equality => {
                self.features.insert("inequality");
                let op = self.pick(&["<", "<=", ">", ">="]);
                (format!("{} {op} {}", a.known().rust, b.known().rust), format!("{} {op} {}", a.sql, b.sql))
            }
            0 => (format!("{}.same_as({})", a.rust, b.rust), format!("{} is {}", a.sql, b.sql)),
            1 if a.kind == Type::Integer => {
                (format!("{} + 1 == {}", a.known().rust, b.known().rust), format!("{} + 1 = {}", a.sql, b.sql))
            }
            _ => (format!("{} == {}", a.rust, b.rust), format!("{} = {}", a.sql, b.sql)),
        };
        Some(expr(rust, sql, false))
    }

    /// `over` is its window in both languages. Its arguments are the query's own columns, since SQL
    /// gives an aggregate of outer columns to the outer query.
    pub fn aggregate(
        &mut self,
        columns: &[Column],
        may_be_empty: bool,
        sum_is_optional: bool,
        over: (&str, &str),
    ) -> (Expr, Type) {
        let column = self.scalar_column(columns);
        let (name, x, is_integer, (rust_over, sql_over)) =
            (&column.sql, &column.rust, column.kind == Type::Integer, over);
        let filter = self.chance(20).then(|| self.condition(columns, 0));
        let only = filter.as_ref().map_or(String::new(), |filter| format!(" where {}", filter.rust));
        let tail = filter.as_ref().map_or(String::new(), |filter| format!(" filter (where {})", filter.sql)) + sql_over;
        let distinct = if sql_over.is_empty() && self.chance(25) {
            (self.features.insert("distinct aggregate"), "distinct ").1
        } else {
            ""
        };
        let optional = may_be_empty || column.optional || filter.is_some();
        let call = |function: &str| {
            (format!("{function}({distinct}{x}{only}){rust_over}"), format!("{function}({distinct}{name}){tail}"))
        };
        let ((rust, sql), optional, kind) = match self.random.u8(..9) {
            0 | 1 if is_integer && sum_is_optional => (call("sum"), true, Type::Integer),
            0 if is_integer => {
                self.features.insert("sum?");
                ((call("sum").0 + "?", call("sum").1), true, Type::Integer)
            }
            1 if is_integer => ((call("sum").0, format!("coalesce({}, 0)", call("sum").1)), false, Type::Integer),
            2 if is_integer => {
                let (rust, sql) = call("avg");
                (
                    (
                        format!("(({rust}{} * 8.0) as i64)", if optional { "?" } else { "" }),
                        format!("cast({sql} * 8.0 as integer)"),
                    ),
                    optional,
                    Type::Integer,
                )
            }
            3 => (call("min"), optional, column.kind),
            4 => (call("max"), optional, column.kind),
            5 if sql_over.is_empty() => {
                self.features.insert("ordered aggregate");
                let rust = format!("joined(collect({distinct}{x}{only} order by {x} desc))");
                (
                    (rust, format!("coalesce(group_concat({distinct}{name} order by {name} desc){tail}, '')")),
                    false,
                    Type::Text,
                )
            }
            6 => {
                let (test, (function, sql, empty)) = (
                    self.condition(std::slice::from_ref(&column), 0),
                    self.pick(&[("any", "max", 0), ("all", "min", 1)]),
                );
                (
                    (
                        format!("({function}({}{only}){rust_over} as i64)", test.rust),
                        format!("coalesce({sql}({}){tail}, {empty})", test.sql),
                    ),
                    false,
                    Type::Integer,
                )
            }
            7 => (call("count"), false, Type::Integer),
            _ => ((format!("count({only}){rust_over}"), format!("count(*){tail}")), false, Type::Integer),
        };
        (Expr { origin: Some(rust.clone()), ..expr(rust, sql, optional) }, kind)
    }

    fn scalar_subquery(&mut self, outer: &[Column]) -> Expr {
        let query = self.correlated(outer, true);
        self.scalar_of(query)
    }

    /// Reduces the query to one integer.
    pub fn scalar_of(&mut self, mut query: Relation) -> Expr {
        self.features.insert("scalar subquery");
        let column = self.column_of(&query.columns, Type::Integer);
        let (rust, sql, is_total) = match (column, self.random.u8(..4)) {
            (Some(Column { rust, sql, .. }), 0) => (
                format!("order by {rust} desc limit 1 select {rust}"),
                format!("{sql} from ({}) order by {sql} desc nulls last limit 1", query.sql),
                false,
            ),
            (Some(Column { rust, sql, .. }), 1 | 2) => {
                let function = self.pick(&["sum", "min", "max"]);
                (format!("select {function}({rust})"), format!("{function}({sql}) from ({})", query.sql), false)
            }
            _ => ("select count()".to_owned(), format!("count(*) from ({})", query.sql), true),
        };
        query.add(&rust, format!("select {sql}"));
        expr(format!("({}){}", query.rust, if is_total { "" } else { "?" }), format!("({})", query.sql), !is_total)
    }
}
