//! The rows of a `with recursive`, which grow round by round.

use std::hash::Hash;

use hashbrown::HashSet;

use crate::chunk::Slot;
use crate::error::{Error, ErrorKind, Result};
use crate::output::Run;
use crate::scan::slice::SliceRelation;
use crate::typing::probe::{Arm0, Arm1, Peeled};
use crate::value::word::Word;

const DEFAULT_LIMIT: usize = 10_000;

type IsNew<'a, T> = Box<dyn FnMut(&T) -> bool + 'a>;

pub struct Fixpoint<'a, T> {
    name: &'static str,
    rows: Vec<T>,
    /// The rows from here on are the last round's.
    frontier: usize,
    rounds: usize,
    is_new: Option<IsNew<'a, T>>,
}

impl<'a, T> Fixpoint<'a, T> {
    pub fn new(name: &'static str, seed: Vec<T>) -> Self {
        Self { name, rows: seed, frontier: 0, rounds: 0, is_new: None }
    }

    /// For `union`: drops each row whose identity has been seen.
    #[must_use]
    pub fn distinct<K: Hash + Eq + 'a>(mut self, identity: impl Fn(&T) -> K + 'a) -> Self {
        let mut seen = HashSet::with_hasher(foldhash::fast::RandomState::default());
        let mut is_new = move |row: &T| seen.insert(identity(row));
        self.rows.retain(&mut is_new);
        Self { is_new: Some(Box::new(is_new)), ..self }
    }

    /// Whether there is another round to run.
    pub fn advance<R>(&self, run: &Run<'_, R>) -> Result<bool> {
        let (limit, has_grown) =
            (run.context.settings().recursion_limit.unwrap_or(DEFAULT_LIMIT), self.frontier < self.rows.len());
        if has_grown && self.rounds > limit {
            let advice =
                "if its data has a cycle, use `union` in place of `union all`; otherwise raise `recursion_limit`";
            return Err(Error::new(
                ErrorKind::RecursionLimit,
                format!("`{}` still grows after {limit} rounds: {advice}", self.name),
            ));
        }
        Ok(has_grown)
    }

    pub fn add(&mut self, mut rows: Vec<T>) {
        if let Some(is_new) = &mut self.is_new {
            rows.retain(is_new);
        }
        (self.frontier, self.rounds) = (self.rows.len(), self.rounds + 1);
        self.rows.append(&mut rows);
    }

    pub fn frontier(&self, slot: Slot) -> SliceRelation<'_, T> {
        SliceRelation { rows: &self.rows[self.frontier..], slot }
    }

    pub fn relation(&self, slot: Slot) -> SliceRelation<'_, T> {
        SliceRelation { rows: &self.rows, slot }
    }
}

impl<T: Word, P> Arm0<Peeled<'_, T, P>> {
    /// What is equal for two values exactly if they are one key.
    #[inline]
    pub fn identity(&self) -> Option<i64> {
        self.get().value.map(|value| value.to_word())
    }
}

impl<T: ToOwned + ?Sized, P> Arm1<Peeled<'_, T, P>> {
    #[inline]
    pub fn identity(&self) -> Option<T::Owned> {
        self.get().value.map(T::to_owned)
    }
}
