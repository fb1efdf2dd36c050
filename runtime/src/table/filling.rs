//! An encoded column while it grows by whole chunks, which spares the dispatch and the checks of a push per cell.

use super::stored::Stored;
use crate::encoding::cells::{Cells, Staged};

/// One field of a table or a file in the making.
pub struct Filling {
    /// `None` for a field that has no encoding.
    pub(crate) stored: Option<Stored>,
    /// Cells that are not stored yet.
    pub(crate) staged: Staged,
    /// See [`Texts::extend`](crate::encoding::text::Texts::extend).
    codes: Vec<u32>,
}

impl Filling {
    pub(crate) fn new(stored: Option<Stored>) -> Self {
        Self { stored, staged: Staged::default(), codes: Vec::new() }
    }

    /// Until the column is taken, all cells that have a dictionary must have the same.
    pub(crate) fn extend(&mut self, cells: Cells<'_>) {
        self.stored.as_mut().expect("cells are those of an encoded field").extend(cells, &mut self.codes);
    }

    /// Stores the staged cells.
    pub(crate) fn flush(&mut self) {
        if let Some(stored) = &mut self.stored {
            stored.extend(self.staged.cells(matches!(stored, Stored::Texts(_))), &mut self.codes);
            self.staged.clear();
        }
    }

    /// Takes what is stored, and starts anew: see [`Stored::emptied`].
    pub(crate) fn take(&mut self, stays_plain: bool) -> Option<Stored> {
        self.codes.clear();
        let empty = self.stored.as_ref().map(|stored| stored.emptied(stays_plain));
        std::mem::replace(&mut self.stored, empty)
    }
}
