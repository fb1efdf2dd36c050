//! Random groupings. In SQL each grouping set is an arm of a `union all`.

use crate::expressions::{Expr, expr};
use crate::relation::{Column, Generator, Relation, Type, list};

#[derive(Clone, Copy, PartialEq)]
pub enum Grouping {
    Plain,
    Rollup,
    Cube,
    /// Two or three sets, which have the keys between them.
    Sets,
}

/// Whether a set, which has a bit for each key, has this one.
fn has(set: usize, key: usize) -> bool {
    set >> key & 1 == 1
}

impl Generator {
    pub fn group(&mut self, query: &mut Relation) {
        let keys: Vec<_> = (0..self.pick(&[0, 1, 1, 1, 2])).map(|_| self.value(&query.columns)).collect();
        let has_totals = !keys.is_empty() && query.outer.is_empty() && self.chance(20);
        let grouping = if has_totals { self.pick(&[Grouping::Rollup, Grouping::Cube]) } else { Grouping::Plain };
        let (arguments, count) = (query.columns.clone(), self.random.usize(1..=2));
        self.group_by(query, grouping, keys, &arguments, count);
    }

    /// Its clause, and its sets.
    fn grouping_sets(&mut self, grouping: Grouping, keys: &[(Column, Expr)]) -> (String, Vec<usize>) {
        let (by, all) = (list(keys, |(column, key)| format!("{}: {}", column.rust, key.rust)), (1 << keys.len()) - 1);
        let (feature, clause, sets) = match grouping {
            Grouping::Plain if keys.is_empty() => ("aggregate", by, vec![all]),
            Grouping::Plain => ("group by", format!("group by {by} "), vec![all]),
            Grouping::Rollup => {
                ("rollup", format!("group by rollup({by}) "), (0..=keys.len()).map(|count| (1 << count) - 1).collect())
            }
            Grouping::Cube => ("cube", format!("group by cube({by}) "), (0..=all).collect()),
            Grouping::Sets => {
                let mut sets = Vec::from_iter(0..=all);
                self.random.shuffle(&mut sets);
                sets.truncate(self.random.usize(2..=3));
                sets[0] |= all & !sets.iter().fold(0, |used, set| used | set);
                let set = |&set: &usize| {
                    format!("({})", list((0..keys.len()).filter(|&key| has(set, key)), |key| keys[key].0.rust.clone()))
                };
                let lets =
                    String::from_iter(keys.iter().map(|(name, key)| format!("let {} = {}\n", name.rust, key.rust)));
                ("grouping sets", format!("{lets}group by grouping sets ({}) ", list(&sets, set)), sets)
            }
        };
        self.features.insert(feature);
        (clause, sets)
    }

    /// Selects the keys first, and then `count` aggregates of `arguments`.
    pub fn group_by(
        &mut self,
        query: &mut Relation,
        grouping: Grouping,
        keys: Vec<(Expr, Type)>,
        arguments: &[Column],
        count: usize,
    ) {
        let mut keys = self.named(keys);
        let (clause, sets) = self.grouping_sets(grouping, &keys);
        let (may_be_empty, sum_is_optional) = (sets.contains(&0), keys.is_empty() && query.is_scalar);
        // Aggregates of an `Option` have the same type whether or not a group can be empty.
        let is_fit = |column: &&Column| grouping != Grouping::Sets || may_be_empty || column.optional;
        let arguments = &Vec::from_iter(arguments.iter().filter(is_fit).cloned());
        let totalled = Vec::from_iter((0..keys.len()).filter(|&key| sets.iter().any(|&set| !has(set, key))));
        let aggregate = |_| {
            let rare = self.chance(40).then(|| self.rare_aggregate(arguments, may_be_empty)).flatten();
            rare.unwrap_or_else(|| self.aggregate(arguments, may_be_empty, sum_is_optional, ("", "")))
        };
        let aggregates = (0..count).map(aggregate).collect();
        let aggregates = self.named(aggregates);
        let total = (!totalled.is_empty() && self.chance(60))
            .then(|| (self.column(Type::Integer, false, None), self.pick(&totalled)));

        let input = keys
            .iter()
            .fold("select *".to_owned(), |sql, (column, key)| format!("{sql}, {} as key_{}", key.sql, column.sql));
        let level = |&set: &usize| {
            let key = |key: usize| has(set, key).then(|| format!("key_{}", keys[key].0.sql));
            let items = (0..keys.len())
                .map(|at| format!("{} as {}", key(at).as_deref().unwrap_or("null"), keys[at].0.sql))
                .chain(aggregates.iter().map(|(column, value)| format!("{} as {}", value.sql, column.sql)))
                .chain(total.iter().map(|(column, key)| format!("{} as {}", u8::from(!has(set, *key)), column.sql)));
            let by = list((0..keys.len()).filter_map(key), |key| key);
            let by = if set == 0 { by } else { format!(" group by {by}") };
            format!("select {} from ({input} from ({})){by}", list(items, |item| item), query.sql)
        };
        let sql = sets.iter().map(level).collect::<Vec<_>>().join(" union all ");
        let items = keys
            .iter()
            .map(|(column, _)| column.rust.clone())
            .chain(aggregates.iter().map(|(column, value)| format!("{}: {}", column.rust, value.rust)))
            .chain(
                total.iter().map(|(column, key)| format!("{}: is_total({}) as i64", column.rust, keys[*key].0.rust)),
            );
        query.add(&format!("{clause}select {}", list(items, |item| item)), sql);
        totalled.iter().for_each(|&key| keys[key].0.optional = true);
        let columns = keys.into_iter().chain(aggregates).map(|(column, _)| column);
        (query.columns, query.is_selected) = (columns.chain(total.map(|(column, _)| column)).collect(), true);
    }

    /// One that SQLite lacks. Floats become integers, and rows that tie have the same value.
    fn rare_aggregate(&mut self, columns: &[Column], may_be_empty: bool) -> Option<(Expr, Type)> {
        let (column, other) = (self.column_of(columns, Type::Integer)?, self.column_of(columns, Type::Integer)?);
        let (x, y, sql_x, sql_y) = (&column.rust, &other.rust, &column.sql, &other.sql);
        let optional = may_be_empty || column.optional;
        let function = self
            .pick(&["median", "quantile", "variance", "stddev", "corr", "first", "last", "arg_min", "arg_max", "user"]);
        let (rust, sql, optional) = match function {
            "median" | "quantile" => {
                let (argument, share) = if function == "median" { ("", 0.5) } else { (", 0.25", 0.25) };
                (
                    format!("(({function}({x}{argument}){} * 4.0).round() as i64)", if optional { "?" } else { "" }),
                    format!("cast(quantile(group_concat({sql_x}), {share}) * 4.0 as integer)"),
                    optional,
                )
            }
            "variance" | "stddev" => {
                (format!("coarse({function}({x})?)"), format!("coarse_{function}(group_concat({sql_x}))"), true)
            }
            "user" => (format!("aggregate(Total, {x})"), format!("coalesce(sum({sql_x}), 0)"), false),
            "corr" => {
                let both = format!("filter (where {sql_x} + {sql_y} is not null)");
                (
                    format!("coarse(corr({x}, {y}).unwrap_or(f64::NAN))"),
                    format!("coarse_corr(group_concat({sql_x}) {both}, group_concat({sql_y}) {both})"),
                    false,
                )
            }
            "first" | "last" => {
                let path = if function == "first" { "$[0]" } else { "$[#-1]" };
                (
                    format!("{function}({x} order by {y} desc, {x})"),
                    format!(
                        "(json_group_array({sql_x} order by {sql_y} desc nulls last, {sql_x} nulls last) ->> '{path}')"
                    ),
                    optional,
                )
            }
            _ => (
                format!("{function}(1 - {}, {x})", column.known().rust),
                format!("(1 - {}({sql_x}))", function.trim_start_matches("arg_")),
                optional,
            ),
        };
        self.features.insert("rare aggregate");
        Some((Expr { origin: Some(rust.clone()), ..expr(rust, sql, optional) }, Type::Integer))
    }
}
