//! Random sources, joins and whole queries.

use crate::expressions::Expr;
use crate::relation::{Column, Generator, Relation, Type, list};
use crate::shapes::Shape;

const FIELDS: [(&str, Type, bool); 7] = [
    ("id", Type::Integer, false),
    ("k", Type::Integer, true),
    ("g", Type::Integer, false),
    ("v", Type::Integer, true),
    ("s", Type::Text, false),
    ("t", Type::Text, true),
    ("xs", Type::List, false),
];

/// `NAME in SOURCE`, and its SQL.
pub struct Source {
    rust: String,
    sql: String,
    pub columns: Vec<Column>,
}

impl Source {
    pub fn start(self, outer: &[Column]) -> Relation {
        let Self { rust, sql, columns } = self;
        Relation { rust: format!("from {rust}"), sql, columns, outer: outer.to_vec(), ..Relation::default() }
    }
}

impl Relation {
    /// The kind `from` is a cross join, with the conditions in a `where`.
    pub fn join(&mut self, kind: &str, mut source: Source, conditions: &[Expr]) {
        let on = conditions.iter().cloned().reduce(Expr::and);
        if kind == "from" {
            self.add(&format!("from {}", source.rust), format!("select * from ({}), ({})", self.sql, source.sql));
            on.iter().for_each(|on| self.filter(on));
        } else {
            let (rust, sql) = on.map_or(("true".into(), "1".into()), |on| (on.rust, on.sql));
            // The limit keeps SQLite from flattening a right join, after which it refuses some queries.
            self.add(
                &format!("{kind} {} on {rust}", source.rust),
                format!("select * from ({}) {kind} ({}) on {sql} limit -1 offset 0", self.sql, source.sql),
            );
        }
        self.columns.iter_mut().for_each(|column| column.optional |= matches!(kind, "right join" | "full join"));
        source.columns.iter_mut().for_each(|column| column.optional |= matches!(kind, "left join" | "full join"));
        self.columns.extend(source.columns);
        self.is_selected = false;
        self.joins += 1;
    }
}

impl Generator {
    fn aliased(&mut self, rust: &str, sql: &str, fields: &[Column]) -> Source {
        let alias = self.name("t");
        let column = |field: &Column| {
            let sql = format!("{alias}_{}", field.sql);
            Column {
                rust: format!("{alias}.{}", field.rust),
                origin: format!("{alias}.{}", field.origin),
                sql,
                ..*field
            }
        };
        let columns: Vec<_> = fields.iter().map(column).collect();
        let renamed = list(fields.iter().zip(&columns), |(field, column)| format!("{} as {}", field.sql, column.sql));
        Source { rust: format!("{alias} in {rust}"), sql: format!("select {renamed} from {sql}"), columns }
    }

    pub fn table(&mut self, may_stream: bool) -> Source {
        let table = self.random.usize(..3);
        let forms =
            [format!("&db.rows[{table}]"), format!("&db.tables[{table}]"), format!("Batches(&db.rows[{table}])")];
        let field = |(name, kind, optional): (&str, _, _)| Column {
            rust: name.into(),
            sql: name.into(),
            origin: name.into(),
            kind,
            optional,
        };
        let form = self.pick(&forms[..if may_stream { 3 } else { 2 }]);
        self.aliased(&form, &format!("table{table}"), &FIELDS.map(field))
    }

    fn source(&mut self, outer: &[Column]) -> Source {
        if !self.withs.is_empty() && self.chance(50) {
            return self.use_with();
        }
        if self.chance(15) && self.may_nest() {
            let query = self.query(outer, 2);
            return self.derived(query);
        }
        self.table(true)
    }

    pub fn derived(&mut self, mut query: Relation) -> Source {
        self.features.insert("derived table");
        self.ensure_selected(&mut query);
        let mut source = self.aliased(&format!("({})", query.rust), &format!("({})", query.sql), &query.columns);
        source.columns.iter_mut().zip(query.columns).for_each(|(column, inner)| column.origin = inner.origin);
        source
    }

    pub fn define_with(&mut self, mut query: Relation) {
        self.features.insert("with");
        self.ensure_selected(&mut query);
        let name = self.name("w");
        self.definition = Some((format!("with {name} = ({})", query.rust), format!("{name} as ({})", query.sql)));
        self.withs.push((name, query.columns));
    }

    pub fn use_with(&mut self) -> Source {
        let (name, columns) = self.pick(&self.withs.clone());
        self.aliased(&name, &name, &columns)
    }

    fn start(&mut self, outer: &[Column]) -> Relation {
        self.source(outer).start(outer)
    }

    pub fn query(&mut self, outer: &[Column], most_clauses: usize) -> Relation {
        let mut query = self.start(outer);
        (0..self.random.usize(..=most_clauses)).for_each(|_| self.clause(&mut query));
        query
    }

    pub fn correlated(&mut self, outer: &[Column], is_scalar: bool) -> Relation {
        let mut query = Relation { is_scalar, ..self.start(outer) };
        if self.chance(20) {
            self.clause(&mut query);
        }
        // A column that is a name for an outer one makes no correlation.
        let own: Vec<_> = query
            .columns
            .iter()
            .filter(|column| column.kind != Type::List && outer.iter().all(|other| other.origin != column.origin))
            .cloned()
            .collect();
        for (percent, is_equality) in [(80, true), (25, false)] {
            if !own.is_empty()
                && self.chance(percent)
                && let Some(link) = self.link(&own, outer, is_equality)
            {
                self.features.insert("correlation");
                query.filter(&link);
            }
        }
        (0..self.random.usize(..=2)).for_each(|_| self.clause(&mut query));
        query
    }

    pub fn join(&mut self, query: &mut Relation) {
        let kind = self.pick(&["join", "join", "left join", "left join", "right join", "full join", "from"]);
        let source = self.source(&query.outer);
        self.features.insert(if kind == "from" { "cross join" } else { kind });
        let mut conditions = Vec::new();
        for (percent, is_equality) in [(75, true), (15, true), (25, false), (15, false)] {
            conditions.extend(
                self.chance(percent).then(|| self.link(&query.columns, &source.columns, is_equality)).flatten(),
            );
        }
        let all = [&query.visible()[..], &source.columns, &source.columns].concat();
        if self.chance(30) {
            let position = self.random.usize(..=conditions.len());
            conditions.insert(position, self.condition(&all, u8::from(kind == "join")));
        }
        if kind == "from" {
            let pair =
                self.column_of(&query.columns, Type::Integer).zip(self.column_of(&source.columns, Type::Integer));
            let pair = pair.filter(|(a, b)| a.origin != b.origin);
            conditions = Vec::from_iter(pair.map(|(a, b)| a.known().compare("==", &b.known())));
        }
        query.join(kind, source, &conditions);
    }

    /// By `id`, which is unique, since the winner of a tie is unspecified.
    pub fn asof_join(&mut self, query: &mut Relation) {
        let Some(time) = self.column_of(&query.columns, Type::Integer) else { return };
        self.features.insert("asof join");
        query.joins += 1;
        let (mut source, side, (op, nearest)) = (
            self.table(true),
            self.pick(&["", "left "]),
            self.pick(&[("<=", "max"), ("<", "max"), (">=", "min"), (">", "min")]),
        );
        let key = self.chance(70).then(|| self.link(&query.columns, &source.columns, true)).flatten();
        let (rust_key, sql_key) =
            key.map_or_else(Default::default, |key| (format!("{} && ", key.rust), format!("{} and ", key.sql)));
        let (id, wanted) = (&source.columns[0], self.name("c"));
        let nearest = format!(
            "select *, (select {nearest}({0}) from ({1}) where {sql_key}{0} {op} {2}) as {wanted} from ({3})",
            id.sql, source.sql, time.sql, query.sql
        );
        let rust = format!("{side}asof join {} on {rust_key}{} {op} {}", source.rust, id.rust, time.known().rust);
        query.add(&rust, format!("select * from ({nearest}) {side}join ({}) on {} = {wanted}", source.sql, id.sql));
        source.columns.iter_mut().for_each(|column| column.optional |= !side.is_empty());
        query.columns.extend(source.columns);
    }

    pub fn unnest(&mut self, query: &mut Relation) {
        let Some(lists) = self.column_of(&query.columns, Type::List) else { return };
        self.features.insert("unnest");
        query.joins += 1;
        let (item, in_place) = (self.column(Type::Integer, false, None), self.chance(60));
        let rust = format!(
            "from {} in {}",
            item.rust,
            if in_place { lists.rust.clone() } else { format!("{}.iter()", lists.known().rust) }
        );
        query.add(
            &rust,
            format!("select {}, value as {} from ({}), json_each({})", query.names(), item.sql, query.sql, lists.sql),
        );
        query.columns.push(item);
    }

    /// Follows `g` to `k` from some rows, until nothing is new.
    fn recursive(&mut self, name: &str) -> (String, String, Vec<Column>) {
        self.features.insert("with recursive");
        let (seed, edges, node, depth) = (
            self.table(true),
            self.table(false),
            self.column(Type::Integer, true, None),
            self.column(Type::Integer, false, None),
        );
        let (union, (n, d)) = (self.pick(&["union", "union all"]), (&node.sql, &depth.sql));
        let (next, (k, g)) = (if union == "union" { "% 2" } else { "+ 0" }, (&edges.columns[1], &edges.columns[2]));
        let sides = if self.chance(50) {
            format!("from r in {name} join {}", edges.rust)
        } else {
            format!("from {} join r in {name}", edges.rust)
        };
        let step =
            format!("{sides} on {} == r.{n} where r.{d} < 2 select {d}: (r.{d} + 1) {next}, {n}: {}", g.rust, k.rust);
        let rust = format!(
            "with recursive {name} = (from {} select {n}: {}, {d}: 0_i64 {union} ({step}))",
            seed.rust, seed.columns[3].rust
        );
        let step = format!(
            "select {}, ({d} + 1) {next} from {name} join ({}) on {} = {n} where {d} < 2",
            k.sql, edges.sql, g.sql
        );
        (
            rust,
            format!("{name}({n}, {d}) as (select {}, 0 from ({}) {union} {step})", seed.columns[3].sql, seed.sql),
            vec![node, depth],
        )
    }

    fn free_query(&mut self) -> Relation {
        if self.chance(16) {
            let name = self.name("w");
            let (rust, sql, columns) = self.recursive(&name);
            self.definition = Some((rust, sql));
            self.withs.push((name, columns));
        } else if self.chance(12) {
            let query = self.query(&[], 2);
            self.define_with(query);
        }
        let mut query = self.start(&[]);
        (0..self.random.usize(2..=4)).for_each(|_| self.clause(&mut query));
        query
    }

    /// Also gives whether the order of its rows is fixed.
    pub fn whole_query(&mut self, shape: Option<Shape>) -> (Relation, bool) {
        let mut query = match shape {
            Some(shape) => self.shaped_query(shape),
            None => self.free_query(),
        };
        self.ensure_selected(&mut query);
        let is_ordered = query.wants_order || self.chance(25);
        if is_ordered {
            self.features.insert("order by");
            let (rust, sql) = self.total_order(&query);
            query.add(&format!("order by {rust}"), format!("select * from ({}) order by {sql}", query.sql));
        }
        if let Some((rust, sql)) = self.definition.take() {
            (query.rust, query.sql) =
                (format!("{rust}\n{}", query.rust), format!("with recursive {sql} {}", query.sql));
        }
        (query, is_ordered)
    }
}
