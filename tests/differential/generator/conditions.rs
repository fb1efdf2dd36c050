//! Conditions of the forms that the planner looks for.

use crate::expressions::{Expr, expr};
use crate::relation::{Column, Generator, Type};

impl Expr {
    pub fn compare(&self, op: &str, other: &Self) -> Self {
        expr(format!("{} {op} {}", self.rust, other.rust), format!("({} {op} {})", self.sql, other.sql), false)
    }

    pub fn plus(&self, number: i64) -> Self {
        expr(format!("{} + {number}", self.rust), format!("({} + {number})", self.sql), self.optional)
    }

    pub fn and(self, other: Self) -> Self {
        expr(format!("{} && {}", self.rust, other.rust), format!("({} and {})", self.sql, other.sql), false)
    }

    pub fn or(self, other: Self) -> Self {
        expr(format!("({} || {})", self.rust, other.rust), format!("({} or {})", self.sql, other.sql), false)
    }

    pub fn negated(self) -> Self {
        expr(format!("!({})", self.rust), format!("(not {})", self.sql), false)
    }
}

pub fn text(text: &str) -> Expr {
    expr(format!("{text:?}"), format!("'{text}'"), false)
}

impl Generator {
    /// For columns that include a table's.
    pub fn integer(&mut self, columns: &[Column]) -> Column {
        self.column_of(columns, Type::Integer).expect("a table has integers")
    }

    /// Two columns of one type. `table` has all of a table's columns.
    pub fn pair(&mut self, columns: &[Column], table: &[Column]) -> (Column, Column) {
        let column = self.scalar_column(columns);
        let other = self.column_of(table, column.kind).expect("a table has every type");
        (column, other)
    }

    /// An equality for an `on` or a correlation, where it needs no `?`.
    pub fn key(&mut self, columns: &[Column], table: &[Column]) -> Expr {
        let (a, b) = self.pair(columns, table);
        if self.chance(70) { a.raw().compare("==", &b.raw()) } else { b.known().compare("==", &a.known()) }
    }

    /// One column against a constant, which usually leaves some rows.
    pub fn restriction(&mut self, columns: &[Column]) -> Expr {
        let column = self.scalar_column(columns);
        if self.chance(40) {
            return self.condition(&[column], 0);
        }
        let op = self.pick(&["==", "==", "!=", "<=", ">="]);
        column.known().compare(op, &self.literal(column.kind))
    }

    /// A restriction, or an `||` of those on several columns.
    pub fn restrictions(&mut self, columns: &[Column]) -> Expr {
        let first = self.restriction(columns);
        match self.random.u8(..5) {
            0 => first.or(self.restriction(columns)),
            1 => first.and(self.restriction(columns)).or(self.restriction(columns)),
            _ => first,
        }
    }

    /// Any missing operand makes it unknown, whereas one of two comparisons could still be false.
    pub fn within(&mut self, low: &Expr, high: &Expr, value: &Expr) -> Expr {
        self.features.insert("contains");
        let (dots, op) = self.pick(&[("..", "<"), ("..=", "<=")]);
        let (lo, hi, x) = (&low.sql, &high.sql, &value.sql);
        expr(
            format!("({}{dots}{}).contains(&{})", low.rust, high.rust, value.rust),
            format!("(case when {lo} + {hi} + {x} is not null then {lo} <= {x} and {x} {op} {hi} end)"),
            false,
        )
    }

    pub fn within_constants(&mut self, column: &Column) -> Expr {
        let low = self.random.i64(-1..2);
        let [low, high] =
            [low, low + self.random.i64(0..4)].map(|end| expr(end.to_string(), format!("({end})"), false));
        let test = self.within(&low, &high, &column.known());
        if self.chance(30) { test.negated() } else { test }
    }

    /// Two ends from one table, and a value from the other, in either role.
    pub fn ends_and_value(&mut self, left: &[Column], right: &[Column]) -> [Expr; 3] {
        let (ends, values) = self.pick(&[(left, right), (right, left), (right, left)]);
        let (low, high) = (self.integer(ends).known(), self.integer(ends).known());
        let high = if low.origin == high.origin || self.chance(50) { high.plus(2) } else { high };
        [low, high, self.integer(values).known()]
    }

    pub fn interval(&mut self, left: &[Column], right: &[Column]) -> Expr {
        let [low, high, value] = self.ends_and_value(left, right);
        if self.chance(30) {
            return self.within(&low, &high, &value);
        }
        let above = if self.chance(70) { low.compare("<=", &value) } else { value.compare(">", &low) };
        above.and(value.compare(self.pick(&["<", "<="]), &high))
    }

    /// One that no row passes in which `side` is missing.
    pub fn rejecting(&mut self, side: &[Column]) -> Expr {
        let column = self.scalar_column(side);
        let test = column.known().compare(self.pick(&["!=", "<=", ">="]), &self.literal(column.kind));
        match self.random.u8(..5) {
            0 if column.optional => {
                expr(format!("{}.is_some()", column.rust), format!("({} is not null)", column.sql), false)
            }
            1 => test.or(self.rejecting(side)),
            2 => test.negated(),
            _ => test,
        }
    }

    /// One that looks much like [`Self::rejecting`], but that such a row may pass.
    pub fn admitting(&mut self, side: &[Column], others: &[Column]) -> Expr {
        let column = self.scalar_column(side);
        let (Column { rust, sql, .. }, constant) = (&column, self.literal(column.kind));
        let (test, (rust_value, sql_value)) = (self.rejecting(side), (&constant.rust, &constant.sql));
        let (rust, sql) = match self.random.u8(..7) {
            0 if column.optional => (format!("{rust}.is_none()"), format!("({sql} is null)")),
            1 if column.optional => (format!("!{rust}.is_some()"), format!("({sql} is null)")),
            2 if column.optional => (
                format!("{rust}.unwrap_or({rust_value}) >= {rust_value}"),
                format!("(coalesce({sql}, {sql_value}) >= {sql_value})"),
            ),
            3 if column.optional => (format!("{rust} != Some({rust_value})"), format!("({sql} is not {sql_value})")),
            4 => (
                format!("(if {} {{ false }} else {{ true }})", test.rust),
                format!("(case when {} then 0 else 1 end)", test.sql),
            ),
            5 => return test.and(self.restriction(others)).negated(),
            _ => return test.or(self.restriction(others)),
        };
        expr(rust, sql, false)
    }
}
