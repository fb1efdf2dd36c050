//! A condition's result for each code of its column.

use crate::base::error::Result;
use crate::chunk::{Chunk, Slot};
use crate::encoding::code_table::BatchTable;
use crate::encoding::codes::for_each_code;

pub(super) struct TruthTable {
    pub passes: Vec<bool>,
    /// The result of every code, if they agree.
    unanimous: Option<bool>,
}

impl TruthTable {
    /// `test` gets chunks of codes.
    pub fn new(
        count: usize,
        slot: Slot,
        worker: usize,
        mut test: impl FnMut(&Chunk, &mut [bool]) -> Result<()>,
    ) -> Result<Self> {
        let (mut passes, mut done) = (vec![false; count], 0);
        for_each_code(count, slot, worker, |codes| {
            done += codes.len();
            test(codes, &mut passes[done - codes.len()..done])
        })?;
        let unanimous = passes.first().copied().filter(|&first| !passes.contains(&!first));
        Ok(Self { passes, unanimous })
    }

    /// Sets the mask to whether each row passes. Where the dictionary decides that, no page of rows is read.
    pub fn test_batch<T>(&self, batch: &BatchTable<T>, chunk: &Chunk, mask: &mut [bool]) {
        match self.unanimous {
            Some(passes) => mask.fill(passes),
            None => batch.indexes.look_up(chunk, batch.slot, &self.passes, mask),
        }
    }
}
