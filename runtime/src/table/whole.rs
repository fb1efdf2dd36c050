//! Whole rows of a table or a file, for a sink that takes them column by column and so need not make them.

use super::Record;
use crate::chunk::Chunk;
use crate::key::export::Export;
use crate::typing::probe::Arm1;

/// The columns of a source whose rows are `R`s.
pub trait WholeColumns<R>: Sync {
    /// By field; `None` for one that has no encoding.
    fn exports(&self) -> Vec<Option<Export<'_>>>;

    /// Appends the chunk's cells of those fields that have none.
    fn push_plain(&self, chunk: &Chunk, columns: &mut R::Columns)
    where
        R: Record;
}

impl<'a, F> Arm1<&'a F> {
    /// Other sources hold rows.
    #[inline(always)]
    pub fn whole_columns<R>(&self) -> Option<&'a dyn WholeColumns<R>> {
        None
    }
}
