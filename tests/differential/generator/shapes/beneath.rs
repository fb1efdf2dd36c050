//! Conditions, joins and unused columns above an operator that they may or may not pass.

use std::ops::Range;

use crate::groups::Grouping;
use crate::relation::{Column, Generator, Relation};
use crate::sources::Source;

/// A query, and the positions of the columns on which a condition can go beneath its last operator.
type Barrier = (Relation, Range<usize>);

impl Generator {
    pub(super) fn grouped(&mut self) -> Barrier {
        let (mut query, count) = (self.scan_or_join(25), self.random.usize(1..=2));
        let (keys, arguments) = ((0..count).map(|_| self.value(&query.columns)).collect(), query.columns.clone());
        let grouping = if self.chance(20) { Grouping::Rollup } else { Grouping::Plain };
        self.group_by(&mut query, grouping, keys, &arguments, 3);
        (query, 0..count)
    }

    pub(super) fn windowed(&mut self) -> Barrier {
        let mut query = self.scan_or_join(25);
        self.select_some(&mut query, 3);
        let partition = self.window(&mut query);
        let key = partition.and_then(|key| query.columns.iter().position(|column| column.sql == key.sql)).unwrap_or(0);
        let columns = query.columns.clone();
        self.select_columns(&mut query, &columns);
        (query, key..key + 1)
    }

    pub(super) fn deduplicated(&mut self) -> Barrier {
        let mut query = self.scan_or_join(25);
        self.select_some(&mut query, 2);
        self.distinct(&mut query);
        (query, 0..2)
    }

    pub(super) fn combined(&mut self, operation: &'static str) -> Barrier {
        let (mut query, mut other) = (self.scan_or_join(25), self.scan_or_join(25));
        self.select_some(&mut query, 2);
        self.select_like(&mut other, &query.columns, &[]);
        let all = self.pick(&["", " all"]);
        self.combine(&mut query, operation, all, &other);
        (query, 0..2)
    }

    fn any_barrier(&mut self) -> Barrier {
        match self.random.u8(..7) {
            0 | 1 => self.grouped(),
            2 => self.windowed(),
            3 => self.deduplicated(),
            4 => self.combined("union"),
            choice => {
                let mut query = self.scan_or_join(60);
                self.select_some(&mut query, 3);
                if choice == 5 {
                    self.limit(&mut query);
                }
                (query, 0..3)
            }
        }
    }

    /// Usually the keys. A condition on the rest must stay where it is.
    fn targets(&mut self, columns: &[Column], keys: &Range<usize>) -> Vec<Column> {
        if self.chance(70) { &columns[keys.clone()] } else { columns }.to_vec()
    }

    /// Joins a table, often a filtered one, whose keys may reach the scans of the query.
    pub(super) fn join_table(&mut self, query: &mut Relation, targets: &[Column]) {
        let (kind, table) = (self.pick(&["join", "join", "join", "left join", "right join"]), self.table(true));
        let mut conditions = vec![self.key(targets, &table.columns)];
        conditions.extend(self.chance(50).then(|| self.restriction(&table.columns)));
        query.join(kind, table, &conditions);
    }

    /// The same with the table written first.
    pub(super) fn join_to_table(&mut self, source: Source, targets: &[Column]) -> Relation {
        let mut query = self.scan(&[]);
        if self.chance(50) {
            query.filter(&self.restriction(&query.columns));
        }
        let key = self.key(targets, &query.columns);
        query.join(self.pick(&["join", "join", "left join", "full join"]), source, &[key]);
        query
    }

    fn restrict(&mut self, mut query: Relation, keys: &Range<usize>) -> Relation {
        let (targets, choice) = (self.targets(&query.columns, keys), self.random.u8(..5));
        if choice < 3 {
            query.filter(&self.restrictions(&targets));
        }
        if choice > 1 {
            self.join_table(&mut query, &targets);
        }
        // Leaves columns unused, which still tell rows apart in `distinct` and set operations.
        if self.chance(50) {
            let count = self.random.usize(1..=2);
            self.select_some(&mut query, count);
        }
        query
    }

    fn restrict_source(&mut self, source: Source, keys: &Range<usize>) -> Relation {
        if self.chance(30) {
            let targets = self.targets(&source.columns, keys);
            return self.join_to_table(source, &targets);
        }
        self.restrict(source.start(&[]), keys)
    }

    pub(super) fn above(&mut self, barrier: fn(&mut Self) -> Barrier) -> Relation {
        let (query, keys) = barrier(self);
        if self.chance(40) {
            return self.restrict(query, &keys);
        }
        let source = self.derived(query);
        self.restrict_source(source, &keys)
    }

    pub(super) fn with_used_once(&mut self) -> Relation {
        let (query, keys) = self.any_barrier();
        self.define_with(query);
        let source = self.use_with();
        // Keeps a later clause from using it again.
        self.withs.clear();
        self.restrict_source(source, &keys)
    }

    pub(super) fn with_used_often(&mut self) -> Relation {
        let (query, keys) = self.any_barrier();
        self.define_with(query);
        let mut query = self.use_with().start(&[]);
        let first = query.columns.clone();
        // One user without a condition needs all of the rows.
        if self.chance(75) {
            let targets = self.targets(&first, &keys);
            query.filter(&self.restrictions(&targets));
        }
        for _ in 0..self.random.usize(1..=2) {
            let (source, at) = (self.use_with(), self.random.usize(keys.clone()));
            let targets = self.targets(&source.columns, &keys);
            let mut conditions = vec![first[at].raw().compare("==", &source.columns[at].raw())];
            conditions.extend(self.chance(80).then(|| self.restrictions(&targets)));
            if self.chance(25) {
                let mut inner = source.start(&query.columns);
                conditions.iter().for_each(|condition| inner.filter(condition));
                let is_negated = self.chance(50);
                query.filter(&self.exists(&inner, is_negated));
            } else {
                query.join(self.pick(&["join", "left join"]), source, &conditions);
            }
        }
        query
    }
}
