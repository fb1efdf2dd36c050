//! The text formats: CSV and NDJSON.
//!
//! One thread at a time reads a *block* of whole records from a file, and any thread parses it.

mod agreement;
mod blocks;
#[cfg(feature = "csv")]
pub(crate) mod csv;
mod cursor;
mod dates;
#[cfg(feature = "csv")]
mod header;
#[cfg(feature = "ndjson")]
mod keys;
#[cfg(feature = "ndjson")]
mod members;
#[cfg(feature = "ndjson")]
pub(crate) mod ndjson;
mod numbers;
#[cfg(feature = "csv")]
mod records;
mod spelling;
mod strftime;
#[cfg(feature = "csv")]
mod totals;

use std::path::PathBuf;

use self::agreement::Answers;
use self::blocks::Block;
use self::cursor::open;
use super::format::{ColumnBatch, External};
use super::paths::estimate_rows;
use crate::base::error::Result;

/// What the user has said of a text source.
#[derive(Clone, Default)]
pub struct Options {
    paths: Vec<PathBuf>,
    encoding: Option<String>,
    date_format: Option<String>,
    decimal_separator: Option<char>,
    missing: Vec<String>,
}

impl Options {
    fn estimated_rows(&self) -> Option<usize> {
        const USUAL_ROW_BYTES: u64 = 64;
        estimate_rows(&self.paths, USUAL_ROW_BYTES)
    }
}

/// CSV or NDJSON.
pub trait TextFormat {
    #[doc(hidden)]
    fn options(&mut self) -> &mut Options;
}

impl<T, F: TextFormat> External<T, F> {
    /// The encoding of a file without a byte-order mark, such as `"windows-1252"`. The default is UTF-8.
    #[must_use]
    pub fn encoding(mut self, label: &str) -> Self {
        self.format.options().encoding = Some(label.to_owned());
        self
    }

    /// How dates are spelt, in `strftime` notation, such as `"%d/%m/%Y"`. A time of day may follow a date.
    ///
    /// The specifiers are chrono's, except that `%f` is the digits after a second's point, and `%Z` is UTC or an offset.
    #[must_use]
    pub fn date_format(mut self, format: &str) -> Self {
        self.format.options().date_format = Some(format.to_owned());
        self
    }

    /// `'.'` or `','`. The other one then separates thousands.
    #[must_use]
    pub fn decimal_separator(mut self, separator: char) -> Self {
        self.format.options().decimal_separator = Some(separator);
        self
    }

    /// Reads this text as `None` in any optional field, those of text too. It may be called several times.
    #[must_use]
    pub fn missing(mut self, text: &str) -> Self {
        self.format.options().missing.push(text.to_owned());
        self
    }
}

/// What a format has learnt from the start of one file.
trait Parser: Send + Sync {
    /// The length of the whole records at the start of these bytes.
    fn whole_records(&self, bytes: &[u8]) -> usize;

    fn parse(&self, block: &Block, answers: &mut Answers) -> Result<ColumnBatch>;

    /// Where the last row starts, in a format whose files may end in one that is no data.
    fn last_row(&self, _bytes: &[u8]) -> Option<usize> {
        None
    }

    /// Gets the file's last row.
    fn check_last_row(&self, _row: &Block) -> Result<()> {
        Ok(())
    }
}
