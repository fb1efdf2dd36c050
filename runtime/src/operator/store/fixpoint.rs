//! The rows of a `with recursive`, which grow round by round.

use std::hash::{BuildHasher, Hash};

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use crate::base::error::{Error, ErrorKind, Result};
use crate::chunk::Slot;
use crate::memory::heap::{Measure, measured};
use crate::memory::{Charge, Tally};
use crate::run::context::Context;
use crate::source::slice::SliceRelation;
use crate::typing::probe::{Arm0, Arm1, Arm2, Arm3, Peeled};
use crate::value::word::Word;
use crate::vector::charged::ChargedVec;

const DEFAULT_LIMIT: usize = 10_000;

/// The seen rows are in this many tables, so that growing one is quick.
const SHARDS: usize = 64;

type IsNew<'a, T> = Box<dyn FnMut(&T, &Context) -> Result<bool> + 'a>;

/// The rows of the seed or of one round.
pub struct Round<T>(pub(crate) ChargedVec<T>);

pub struct Fixpoint<'a, T> {
    name: &'static str,
    rows: ChargedVec<T>,
    /// The rows from here on are the last round's.
    frontier: usize,
    /// Not among the rows yet.
    added: ChargedVec<T>,
    rounds: usize,
    is_new: Option<IsNew<'a, T>>,
}

impl<'a, T> Fixpoint<'a, T> {
    pub fn new(name: &'static str, seed: Round<T>) -> Self {
        Self { name, rows: ChargedVec::new(), frontier: 0, added: seed.0, rounds: 0, is_new: None }
    }

    /// For `union`: drops each row whose identity has been seen.
    #[must_use]
    pub fn distinct<K: Hash + Eq + 'a>(self, identity: impl Fn(&T) -> K + 'a) -> Self {
        let (hasher, mut charge) = (foldhash::fast::RandomState::default(), Charge::NONE);
        let mut seen: [HashTable<K>; SHARDS] = std::array::from_fn(|_| HashTable::new());
        let is_new = move |row: &T, context: &Context| {
            let (mut mark, key) = (Tally::Rows.mark(), identity(row));
            let hash = hasher.hash_one(&key);
            let shard = &mut seen[(hash >> 48) as usize % SHARDS];
            let before = shard.allocation_size();
            let is_new = match shard.entry(hash, |seen| *seen == key, |seen| hasher.hash_one(seen)) {
                Entry::Vacant(entry) => (entry.insert(key), charge.follow(&mut mark, context.meter())?, true).2,
                Entry::Occupied(_) => false,
            };
            charge.add(shard.allocation_size() - before, context.meter()).map(|()| is_new)
        };
        Self { is_new: Some(Box::new(is_new)), ..self }
    }

    /// Takes in the last round's rows, and says whether there is another round to run. `pipeline` makes those rows.
    pub fn advance(&mut self, context: &Context, pipeline: usize) -> Result<bool> {
        let (context, mut added) = (&context.of(pipeline), std::mem::take(&mut self.added));
        self.frontier = self.rows.len();
        if let Some(is_new) = &mut self.is_new {
            for (step, row) in added.drain().enumerate() {
                context.pace(step)?;
                if is_new(&row, context)? {
                    self.rows.push(row, context)?;
                }
            }
        }
        self.rows.move_in(added, context)?;
        let (limit, has_grown) =
            (context.settings().recursion_limit.unwrap_or(DEFAULT_LIMIT), self.frontier < self.rows.len());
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

    pub fn add(&mut self, round: Round<T>) {
        (self.added, self.rounds) = (round.0, self.rounds + 1);
    }

    pub fn frontier(&self, slot: Slot) -> SliceRelation<'_, T> {
        SliceRelation::new(&self.rows[self.frontier..], slot)
    }

    pub fn relation(&self, slot: Slot) -> SliceRelation<'_, T> {
        SliceRelation::new(&self.rows, slot)
    }
}

impl<T: Word, P> Arm0<Peeled<'_, T, P>> {
    /// What is equal for two values exactly if they are one key.
    #[inline]
    pub fn identity(&self) -> Option<i64> {
        self.get().value.map(|value| value.to_word())
    }
}

macro_rules! identity {
    ($arm:ident[$($generics:tt)*] $type:ty, $measure:ty) => {
        impl<P, $($generics)*> $arm<Peeled<'_, $type, P>> where $type: ToOwned {
            #[inline]
            pub fn identity(&self) -> Option<<$type as ToOwned>::Owned> {
                self.get().value.inspect(|value| Tally::Rows.add(<$measure>::of(*value))).map(<$type>::to_owned)
            }
        }
    };
}

measured!(identity: Arm1, Arm2, Arm3);
