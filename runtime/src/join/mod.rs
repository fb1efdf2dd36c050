//! The equi-join: a breaker that builds a table, an operator that probes it, and filters that
//! test rows against its keys long before they reach the probe.

mod buckets;
mod build;
mod members;
mod probe;
mod table;

use std::sync::{Mutex, OnceLock};

use self::build::{LocalBuild, Piece};
use self::probe::Probe;
use self::table::JoinTable;
use crate::chunk::{Chunk, Slot};
use crate::context::Context;
use crate::driver::pipeline::{Breaker, Local};
use crate::error::Result;
use crate::filter::{Condition, Tools};
use crate::key::part::{KeyPart, width};
use crate::locks::take;

pub struct Join<'a> {
    key: &'a [&'a KeyPart<'a>],
    /// The slots of the build side that are read after the join.
    slots: &'a [Slot],
    pieces: Mutex<Vec<Piece<'a>>>,
    /// Stays unset if the build side has no rows.
    table: OnceLock<JoinTable>,
}

impl<'a> Join<'a> {
    pub fn new(key: &'a [&'a KeyPart<'a>], slots: &'a [Slot]) -> Self {
        Self { key, slots, pieces: Mutex::default(), table: OnceLock::new() }
    }

    /// `carried` are the slots of the probe side that are read after the join.
    pub fn probe<'p>(&'p self, key: &'p [&'p KeyPart<'p>], carried: &'p [Slot]) -> Probe<'p> {
        Probe { table: &self.table, key, carried, added: self.slots }
    }

    /// Rejects rows whose `value` is not among those of one part of the build side's key.
    pub fn filter<'p>(&'p self, part: usize, value: &'p KeyPart<'p>) -> JoinFilter<'p> {
        JoinFilter { table: &self.table, column: width(&self.key[..part]), value }
    }
}

impl Breaker for Join<'_> {
    fn local(&self, _: &Context) -> Box<dyn Local + '_> {
        Box::new(LocalBuild::new(self))
    }

    fn finalize(&self, context: &Context) -> Result<()> {
        let mut pieces = take(&self.pieces);
        if !pieces.is_empty() {
            pieces.sort_unstable_by_key(|piece| piece.morsel);
            let _ = self.table.set(JoinTable::build(&pieces, context)?);
        }
        Ok(())
    }
}

pub struct JoinFilter<'a> {
    table: &'a OnceLock<JoinTable>,
    column: usize,
    value: &'a KeyPart<'a>,
}

impl Condition for JoinFilter<'_> {
    fn rejects_all(&self) -> bool {
        self.table.get().is_none()
    }

    fn is_advisory(&self) -> bool {
        true
    }

    fn test(&self, chunk: &Chunk, tools: Tools<'_>, mask: &mut [bool]) -> Result<()> {
        let members = &self.table.get().expect("an empty build skips the pipeline").members[self.column];
        tools.keys.evaluate(&[self.value], chunk, tools.scratch, tools.context)?;
        members.test(tools.keys.columns[0].words(), mask, tools.context);
        tools.keys.mask_unusable(mask);
        Ok(())
    }
}
