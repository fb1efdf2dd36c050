//! A query so far, in both languages. In SQL each clause wraps what came before it.

use std::collections::BTreeSet;

use crate::expressions::Expr;

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Integer,
    Text,
    List,
}

#[derive(Clone)]
pub struct Column {
    pub rust: String,
    /// Unique in the whole query.
    pub sql: String,
    pub kind: Type,
    pub optional: bool,
    /// The same for two names of one value, which must not be compared.
    pub origin: String,
}

#[derive(Clone, Default)]
pub struct Relation {
    pub rust: String,
    pub sql: String,
    pub columns: Vec<Column>,
    /// Those of the queries around it.
    pub outer: Vec<Column>,
    /// Whether its columns are exactly those of a `select`.
    pub is_selected: bool,
    pub is_scalar: bool,
    /// Whether the whole query must end in an `order by`.
    pub wants_order: bool,
    pub joins: usize,
}

impl Relation {
    pub fn add(&mut self, rust: &str, sql: String) {
        self.rust = format!("{}\n{rust}", self.rust);
        self.sql = sql;
    }

    pub fn filter(&mut self, condition: &Expr) {
        self.add(&format!("where {}", condition.rust), format!("select * from ({}) where {}", self.sql, condition.sql));
    }

    pub fn visible(&self) -> Vec<Column> {
        [&self.columns[..], &self.columns, &self.outer].concat()
    }

    pub fn names(&self) -> String {
        list(&self.columns, |column| column.sql.clone())
    }
}

pub fn list<T>(items: impl IntoIterator<Item = T>, text: impl FnMut(T) -> String) -> String {
    items.into_iter().map(text).collect::<Vec<_>>().join(", ")
}

pub struct Generator {
    pub random: fastrand::Rng,
    pub features: BTreeSet<&'static str>,
    /// By name.
    pub withs: Vec<(String, Vec<Column>)>,
    /// That of the `with`, in Rust and in SQL.
    pub definition: Option<(String, String)>,
    /// How many more subqueries there may be.
    pub subqueries: usize,
    names: usize,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self {
            random: fastrand::Rng::with_seed(seed),
            features: BTreeSet::new(),
            withs: Vec::new(),
            definition: None,
            subqueries: 3,
            names: 0,
        }
    }

    pub fn chance(&mut self, percent: u8) -> bool {
        self.random.u8(..100) < percent
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.random.usize(..items.len())].clone()
    }

    pub fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub fn column(&mut self, kind: Type, optional: bool, origin: Option<&str>) -> Column {
        let name = self.name("c");
        Column { rust: name.clone(), origin: origin.unwrap_or(&name).to_owned(), sql: name, kind, optional }
    }

    pub fn column_of(&mut self, columns: &[Column], kind: Type) -> Option<Column> {
        let fitting: Vec<_> = columns.iter().filter(|column| column.kind == kind).cloned().collect();
        (!fitting.is_empty()).then(|| self.pick(&fitting))
    }

    pub fn scalar_column(&mut self, columns: &[Column]) -> Column {
        self.pick(&Vec::from_iter(columns.iter().filter(|column| column.kind != Type::List).cloned()))
    }

    /// Different ones, and fewer only if there are no more.
    pub fn scalar_columns(&mut self, columns: &[Column], count: usize) -> Vec<Column> {
        let mut columns = Vec::from_iter(columns.iter().filter(|column| column.kind != Type::List).cloned());
        self.random.shuffle(&mut columns);
        columns.truncate(count);
        columns
    }

    pub fn may_nest(&mut self) -> bool {
        self.subqueries.checked_sub(1).map(|left| self.subqueries = left).is_some()
    }
}
