//! `group by` and `distinct`.

use proc_macro2::{Ident, Span};
use quote::ToTokens;
use syn::Result;

use super::Resolver;
use super::row::Row;
use super::scope::Scope;
use super::select::{Naming, implicit_name};
use crate::parse::syntax::{GroupItem, Item};
use crate::plan::{Expr, Grouping, GroupingSets, Op, Slot, Value, ValueId};
use crate::tokens::code::last_span;
use crate::tokens::shape::Shape;

/// Each grouping set is one more copy of every row.
const MAX_GROUPING_SETS: usize = 256;

/// A grouping to which clauses can still add aggregates.
#[derive(Clone)]
pub struct OpenGrouping {
    pub slot: Slot,
    /// What the arguments of an aggregate see.
    pub before: Scope,
    /// Whether a group can have no rows.
    pub may_be_empty: bool,
    pub is_keyless: bool,
    /// The last method of each key that is a call and has no name.
    pub unnamed_keys: Vec<Ident>,
    /// The keys under `rollup` or `cube`, each with its `is_total`.
    pub totals: Vec<(ValueId, Expr)>,
    /// By how they are written, and whether a `?` follows.
    pub aggregates: Vec<((Shape, bool), Expr)>,
}

impl Resolver {
    pub fn group(&mut self, items: &[GroupItem]) -> Result<()> {
        let (items, sets) = grouping_sets(items)?;
        let rows: Vec<_> = items.iter().map(|item| self.item(&item.value, Naming::Unnamed)).collect::<Result<_>>()?;
        let mut grouping = self.grouping();
        let mut repeated =
            (sets.len() > 1).then(|| GroupingSets { number: self.number_sets(sets.len()), keys: Vec::new() });
        let (mut scope, mut keys, mut subtotalled) = (self.level.scope.successor("group by"), Vec::new(), Vec::new());
        for (position, (item, row)) in items.iter().zip(&rows).enumerate() {
            let present: Vec<_> = sets.iter().map(|set| set.contains(&position)).collect();
            let key = row.map_columns(&mut |column| {
                let mut key = self.inlined(column, last_span(&item.value));
                if let Some(repeated) = &mut repeated {
                    let masked = repeated.masked(&key, &present);
                    repeated.keys.push((std::mem::replace(&mut key, masked), present.clone()));
                }
                let key = self.add_key(&mut grouping, key);
                subtotalled.extend(present.contains(&false).then(|| (key, present.clone())));
                Ok(Row::Value(key))
            })?;
            if let Some(name) = item.name.as_ref().or(implicit_name(&item.value)) {
                scope.bind(name, key.clone())?;
            }
            keys.push(key);
        }
        items.iter().zip(keys).for_each(|(item, key)| scope.remember(item.value.to_token_stream(), key));

        let (may_be_empty, mut totals) = (items.is_empty() || repeated.is_some(), Vec::new());
        if let Some(repeated) = repeated {
            let set = self.add_key(&mut grouping, repeated.number.clone());
            let set = self.values().name(set);
            let number = set.code();
            let is_total =
                |present: Vec<bool>| Expr::derived(code!(![#(#present),*][#number as usize]), "is_total", &[&set]);
            totals = subtotalled.into_iter().map(|(key, present)| (key, is_total(present))).collect();
            (grouping.grand_total, grouping.sets) = (sets.iter().position(Vec::is_empty), Some(repeated));
        }
        let (slot, before, is_keyless) = (grouping.slot, std::mem::take(&mut self.level.scope), items.is_empty());
        let method = |item: &&Item| match &item.value {
            syn::Expr::MethodCall(call) if item.name.is_none() => Some(call.method.clone()),
            _ => None,
        };
        let (unnamed_keys, aggregates) = (items.iter().filter_map(method).collect(), Vec::new());
        scope.grouping =
            Some(Box::new(OpenGrouping { slot, before, may_be_empty, is_keyless, unnamed_keys, totals, aggregates }));
        self.level.scope = scope;
        self.level.plan.push(Op::Group(grouping));
        Ok(())
    }

    /// Repeats each row once per grouping set, and gives the number of the set.
    fn number_sets(&mut self, sets: usize) -> Expr {
        let slot = self.values().new_slot();
        self.level
            .plan
            .push(Op::Repeat { slot, count: Expr::derived(code!(#sets), format!("{sets} grouping sets"), &[]) });
        self.values().id(slot, "grouping set")
    }

    pub fn grouping(&mut self) -> Grouping {
        Grouping::new(self.values().new_slot(), Vec::new(), Vec::new())
    }

    pub fn add_key(&mut self, grouping: &mut Grouping, key: Expr) -> ValueId {
        let value =
            self.values().add(Value::Key { slot: grouping.slot, part: grouping.keys.len() }, &key.text, key.span);
        grouping.keys.push(key);
        value
    }

    pub fn distinct(&mut self) -> Result<()> {
        let scope = &self.level.scope;
        let names = scope.names.iter().map(|(_, row)| row).chain(scope.expressions.iter().map(|known| &known.row));
        // What follows from the selected columns adds no groups, and so stays in scope.
        let columns: Vec<_> = scope.output.iter().chain(names).flat_map(Row::columns).collect();
        let (mut grouping, mut keys) = (self.grouping(), Vec::new());
        for column in columns {
            let value = self.whole(&column, self.span_of(&column));
            if keys.iter().all(|&(old, _)| old != value) {
                let key = self.values().inline(value);
                keys.push((value, Row::Value(self.add_key(&mut grouping, key))));
            }
        }
        self.level.plan.push(Op::Group(grouping));
        self.replace_columns(&keys, "distinct");
        Ok(())
    }

    /// Keeps the names, and the output, that consist of these columns.
    pub fn replace_columns(&mut self, replacements: &[(ValueId, Row)], clause: &'static str) {
        let old = std::mem::take(&mut self.level.scope);
        let mut scope = old.successor(clause);
        let mut replace = |row: &Row| {
            let replaced = row.map_columns(&mut |column| {
                let value = self.whole(column, Span::call_site());
                let found = replacements.iter().find(|(old, _)| *old == value);
                found.map(|(_, new)| new.clone()).ok_or_else(|| syn::Error::new(Span::call_site(), "dropped"))
            });
            replaced.ok()
        };
        scope.names = old.names.into_iter().filter_map(|(name, row)| Some((name, replace(&row)?))).collect();
        scope.expressions = old.expressions;
        scope.expressions.retain_mut(|known| replace(&known.row).map(|row| known.row = row).is_some());
        scope.output = old.output.as_ref().and_then(replace);
        self.level.scope = scope;
    }
}

/// The keys, and the positions of those in each grouping set.
fn grouping_sets<'i>(items: &'i [GroupItem]) -> Result<(Vec<&'i Item>, Vec<Vec<usize>>)> {
    let (mut keys, mut sets) = (Vec::new(), vec![Vec::new()]);
    for item in items {
        let first = keys.len();
        let choices: Vec<Vec<usize>> = match item {
            GroupItem::Key(key) => (keys.push(key), vec![vec![first]]).1,
            GroupItem::Rollup(levels) => {
                keys.extend(levels);
                (first..=keys.len()).rev().map(|end| (first..end).collect()).collect()
            }
            GroupItem::Sets(written) => {
                let mut position = |key: &'i Item| {
                    let is_same = |known: &&Item| {
                        Shape::of(&known.value) == Shape::of(&key.value) && known.name == key.name
                            || key.name.is_none()
                                && known.name.as_ref().is_some_and(|name| Shape::of(name) == Shape::of(&key.value))
                    };
                    keys.iter().position(is_same).unwrap_or_else(|| (keys.len(), keys.push(key)).0)
                };
                written.iter().map(|set| set.iter().map(&mut position).collect()).collect()
            }
            GroupItem::Cube(sides) => {
                keys.extend(sides);
                let subset = |bits: usize| {
                    (first..keys.len())
                        .filter(|key| bits.checked_shr((key - first) as u32).unwrap_or(0) & 1 == 0)
                        .collect()
                };
                (0..2_usize.saturating_pow(sides.len() as u32).min(MAX_GROUPING_SETS + 1)).map(subset).collect()
            }
        };
        sets = sets.iter().flat_map(|set| choices.iter().map(move |choice| [&set[..], choice].concat())).collect();
        let place = keys.get(first).or(keys.last()).map(|key| &key.value);
        if sets.len() > MAX_GROUPING_SETS {
            refuse!(place, "this makes more than {MAX_GROUPING_SETS} grouping sets, which is the limit");
        }
        if sets.iter().filter(|set| set.is_empty()).count() > 1 {
            refuse!(place, "the grand total `()` can be among the grouping sets only once");
        }
    }
    Ok((keys, sets))
}
