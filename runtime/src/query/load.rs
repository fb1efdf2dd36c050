//! Reads a whole file into a table.

use crate::base::error::{Error, ErrorKind, Result};
use crate::files::field::ReadRow;
use crate::files::format::{External, Format};
use crate::table::Table;
use crate::table::keyed::{Keyed, KeyedTable};

impl<T: ReadRow + Send> Table<T> {
    /// Reads all the rows of a file or Arrow source.
    pub fn load<F: Format>(source: External<T, F>) -> Result<Self> {
        let expected_rows = source.estimated_rows().unwrap_or(0);
        crate::query! { from row in source }.to_table_of(expected_rows)
    }
}

impl<T: ReadRow + Keyed + Send> KeyedTable<T> {
    /// Reads all the rows of a file or Arrow source. Two with one key are [`ErrorKind::InvalidInput`].
    pub fn load<F: Format>(source: External<T, F>) -> Result<Self> {
        let mut table = Self::new();
        crate::query! { from row in source }.try_for_each(|row| {
            table.upsert(row).map_or(Ok(()), |_| {
                let message = format!(
                    "row {} of the source has the key of an earlier row; to keep the last of each key, upsert the rows",
                    table.len() + 1
                );
                Err(Error::new(ErrorKind::InvalidInput, message))
            })
        })?;
        Ok(table)
    }
}
