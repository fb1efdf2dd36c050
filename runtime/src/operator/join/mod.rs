//! Joins: a breaker that builds a table, operators that probe it, and filters that test rows
//! against its keys long before they reach the probe.

mod buckets;
mod build;
pub(crate) mod classes;
mod firsts;
pub(crate) mod graph;
pub(crate) mod matcher;
mod members;
pub(crate) mod probe;
pub(crate) mod range;
mod table;
mod unmatched;

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, OnceLock};

use self::build::BuildSide;
use self::members::Members;
use self::range::MaxTree;
use self::table::JoinTable;
use crate::chunk::{Chunk, Slot};
use crate::context::Context;
use crate::driver::pipeline::{Breaker, Local};
use crate::driver::stop::Failure;
use crate::error::Result;
use crate::filter::{Condition, Tools};
use crate::key::part::{KeyPart, width};
use crate::key::scale::Ranks;
use crate::memory::Held;

pub struct Join<'a> {
    /// Its key has one more part for each scale.
    build_side: BuildSide<'a>,
    scales: Vec<&'a dyn Ranks>,
    /// Stays unset if the build side has no rows. After the slots, its ids hold each scale's ranks.
    table: OnceLock<JoinTable>,
    members: OnceLock<Vec<Arc<Members>>>,
    /// Over the ranks of the second scale.
    tree: OnceLock<MaxTree>,
    /// By entry, for a right or full join.
    matched: OnceLock<Held<AtomicBool>>,
    /// Of the build side, for the first row that is probed.
    failure: OnceLock<Mutex<Failure>>,
}

impl<'a> Join<'a> {
    /// `slots` are those of the build side that are read after the join.
    pub fn new(key: &[&'a KeyPart<'a>], slots: &'a [Slot], keeps_unmatched: bool) -> Self {
        let (table, members, tree, matched, failure) = Default::default();
        Self {
            build_side: BuildSide::new(key.to_vec(), slots, keeps_unmatched),
            scales: Vec::new(),
            table,
            members,
            tree,
            matched,
            failure,
        }
    }

    /// Adds a dimension that inequalities can search.
    #[must_use]
    pub fn sorted_by(mut self, part: &'a KeyPart<'a>, scale: &'a dyn Ranks) -> Self {
        self.build_side.key.push(part);
        self.scales.push(scale);
        self
    }

    /// Rejects rows whose `value` is not among those of one part of the build side's key.
    pub fn filter<'p>(&'p self, part: usize, value: &'p KeyPart<'p>) -> JoinFilter<'p> {
        JoinFilter {
            members: &self.members,
            column: width(&self.build_side.key[..part]),
            value,
            failure: Some(&self.failure),
        }
    }

    pub(crate) fn defer(&self, failure: Option<Failure>) {
        failure.into_iter().for_each(|failure| drop(self.failure.set(Mutex::new(failure))));
    }
}

impl Breaker for Join<'_> {
    fn local(&self, _: &Context) -> Box<dyn Local + '_> {
        self.build_side.local()
    }

    fn finalize(&self, context: &Context) -> Result<()> {
        let mut pieces = self.build_side.take_pieces();
        if pieces.is_empty() {
            return Ok(());
        }
        if !self.scales.is_empty() {
            pieces = self.sort_by_rank(pieces, context)?;
        }
        let table = JoinTable::build(&pieces, context)?;
        if let Some(ranks) = table.ids.get(self.build_side.slots.len() + 1) {
            let _ = self.tree.set(MaxTree::new(ranks, context)?);
        }
        if self.build_side.keyless.is_some() {
            let _ = self.matched.set(Held::from_fn(table.rows, context, |_| AtomicBool::new(false))?);
        }
        let _ = self.members.set(table.members.clone());
        let _ = self.table.set(table);
        Ok(())
    }
}

pub struct JoinFilter<'a> {
    /// By column. Unset if there are no rows.
    members: &'a OnceLock<Vec<Arc<Members>>>,
    column: usize,
    value: &'a KeyPart<'a>,
    failure: Option<&'a OnceLock<Mutex<Failure>>>,
}

impl Condition for JoinFilter<'_> {
    fn rejects_all(&self) -> bool {
        self.members.get().is_none() && !self.is_idle()
    }

    fn is_idle(&self) -> bool {
        self.failure.is_some_and(|failure| failure.get().is_some())
    }

    fn is_advisory(&self) -> bool {
        true
    }

    fn test(&self, chunk: &Chunk, tools: Tools<'_>, mask: &mut [bool]) -> Result<()> {
        let members = &self.members.get().expect("an empty build skips the pipeline")[self.column];
        members.filter(self.value, chunk, tools, mask)
    }
}
