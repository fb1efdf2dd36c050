//! Reads a whole file into a table.

use crate::base::error::Result;
use crate::files::field::ReadRow;
use crate::files::format::{External, Format};
use crate::table::Table;

impl<T: ReadRow + Send> Table<T> {
    /// Reads all the rows of a file or Arrow source.
    pub fn load<F: Format>(source: External<T, F>) -> Result<Self> {
        let expected_rows = source.format.estimated_rows().unwrap_or(0);
        crate::query! { from row in source }.to_table_of(expected_rows)
    }
}
