//! Joins: a breaker that builds a table, and operators that probe it.

pub(crate) mod buckets;
pub(crate) mod graph;
pub(crate) mod hints;
pub(crate) mod matcher;
pub(crate) mod probe;
pub(crate) mod range;
pub(crate) mod table;
pub(crate) mod unmatched;

use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, OnceLock};

use self::hints::Hints;
use self::range::MaxTree;
use self::table::JoinTable;
use super::filter::keys::{BuiltKeys, KeyFilter};
use super::keyed::BuildSide;
use crate::base::error::Result;
use crate::base::freeable::Freeable;
use crate::chunk::{Kernel, Slot};
use crate::key::part::KeyPart;
use crate::key::ranks::Ranks;
use crate::pipeline::{Breaker, Local};
use crate::run::context::Context;
use crate::run::stop::Failure;
use crate::vector::charged::ChargedVec;

/// The order of the build rows that have the same key and rank.
#[derive(Clone, Copy, PartialEq)]
enum Ties {
    Unordered,
    InOrder,
    LastFirst,
}

pub struct Join<'a> {
    /// Its key has one more part for each scale.
    build_side: BuildSide<'a>,
    hints: Hints,
    rank_encoders: Vec<&'a dyn Ranks>,
    /// Stays unset if the build side has no rows. After the slots, its ids hold each scale's ranks.
    table: Freeable<JoinTable>,
    /// Over the ranks of the second scale.
    tree: OnceLock<MaxTree>,
    ties: Ties,
    /// Whether the rows were left as they came, since few of them share a key.
    is_unsorted: AtomicBool,
    /// Whether each row's only value that matters equals that of the row before.
    repeats: Option<Kernel<'a, [bool]>>,
    /// By entry: the next that may match a row which this one does not.
    skips: OnceLock<ChargedVec<u32>>,
    /// By entry, for a right or full join.
    matched: OnceLock<ChargedVec<AtomicBool>>,
    /// Of the build side, for the first row that is probed.
    failure: OnceLock<Mutex<Failure>>,
}

impl<'a> Join<'a> {
    /// `slots` are those of the build side that are read after the join.
    pub fn new(key: &[&'a KeyPart<'a>], slots: &'a [Slot], keeps_unmatched: bool) -> Self {
        let (table, tree, matched, failure) = Default::default();
        Self {
            build_side: BuildSide::new(key.to_vec(), slots, keeps_unmatched),
            hints: Hints::default(),
            rank_encoders: Vec::new(),
            table,
            tree,
            ties: Ties::Unordered,
            is_unsorted: AtomicBool::new(false),
            repeats: None,
            skips: OnceLock::new(),
            matched,
            failure,
        }
    }

    /// Adds a dimension that inequalities can search.
    #[must_use]
    pub fn sorted_by(mut self, part: &'a KeyPart<'a>, encoder: &'a dyn Ranks) -> Self {
        self.build_side.key.push(part);
        self.rank_encoders.push(encoder);
        self
    }

    /// For an as-of join, which takes the first match in the order of the first dimension.
    #[must_use]
    pub fn nearest(self, takes_last: bool) -> Self {
        Self { ties: if takes_last { Ties::LastFirst } else { Ties::InOrder }, ..self }
    }

    /// For a join that looks for one row whose value differs from the probe's.
    #[must_use]
    pub fn skipping(self, repeats: Kernel<'a, [bool]>) -> Self {
        Self { repeats: Some(repeats), ..self }
    }

    /// Rejects rows whose `value` is not among those of one part of the build side's key.
    pub fn filter<'p>(&'p self, part: usize, value: &'p KeyPart<'p>) -> KeyFilter<'p> {
        self.build_side.filter(part, value)
    }

    pub(crate) fn defer(&self, failure: Option<Failure>) {
        if let Some(failure) = failure {
            let _ = (self.failure.set(Mutex::new(failure)), self.build_side.keys.set(BuiltKeys::Unknown));
        }
    }
}

impl Breaker for Join<'_> {
    fn free(&self) {
        self.table.free();
    }

    fn takes_gaps(&self) -> bool {
        true
    }

    fn local(&self, _: &Context) -> Box<dyn Local + '_> {
        self.build_side.local()
    }

    fn finalize(&self, context: &Context) -> Result<()> {
        let mut pieces = self.build_side.pieces.take();
        if pieces.is_empty() {
            return self.build_side.publish_keys(&[], context).map(drop);
        }
        if !self.rank_encoders.is_empty() {
            pieces = self.sort_by_rank(pieces, context)?;
        }
        let table = JoinTable::build(&pieces, context)?;
        if let Some(ranks) = table.ids.get(self.build_side.slots.len() + 1) {
            let _ = self.tree.set(MaxTree::new(ranks, context)?);
        }
        if let Some(repeats) = self.repeats.filter(|_| table.has_long_bucket()) {
            let _ = self.skips.set(table.skips(self.build_side.slots, repeats, context)?);
        }
        if self.build_side.keyless.is_some() {
            let _ = self.matched.set(ChargedVec::from_fn(table.rows, context, |_| AtomicBool::new(false))?);
        }
        let _ = self.build_side.keys.set(BuiltKeys::Sets(table.key_sets.clone()));
        self.table.set(table);
        Ok(())
    }
}
