//! The text formats: CSV and NDJSON.
//!
//! One thread at a time reads a *block* of whole records from a file, and any thread parses it.

mod agreement;
pub(crate) mod bad_rows;
pub(super) mod blocks;
#[cfg(feature = "csv")]
pub(crate) mod csv;
mod cursor;
mod file;
#[cfg(feature = "ndjson")]
pub(crate) mod json;
mod pass;
pub(super) mod spelling;

use std::sync::Arc;

pub(super) use self::agreement::Answers;
use self::bad_rows::Handler;
use self::blocks::{Block, Blocks};
use self::pass::Pass;
use super::columns::Builder;
use super::format::{External, Format, Reading};
use super::inputs::{Entry, Input};
use super::located::Located;
use super::request::Request;
use crate::base::error::Result;
use crate::run::claims::Claim;

/// What the user has said of a text source.
#[derive(Clone, Default)]
pub struct Options {
    inputs: Vec<Input>,
    encoding: Option<String>,
    date_format: Option<String>,
    decimal_separator: Option<char>,
    missing: Vec<String>,
    has_serial_dates: bool,
}

/// CSV or NDJSON.
pub trait TextFormat: Format {
    #[doc(hidden)]
    fn options(&mut self) -> &mut Options;

    #[doc(hidden)]
    fn reading_with<'a>(&'a self, handler: Option<Handler<'a>>) -> Box<dyn Reading<'a> + 'a>;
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

    /// Reads a number in the column of a date or timestamp as a spreadsheet's count of days, in which 45292 is the
    /// first of 2024.
    #[must_use]
    pub fn serial_dates(mut self) -> Self {
        self.format.options().has_serial_dates = true;
        self
    }
}

/// A format in one scan.
trait Syntax<'a>: Send + Sync {
    /// Looks at the start of a file, and skips what comes before its first row. `None` if it has nothing at all.
    fn start(&self, blocks: &mut Blocks, entry: &Entry) -> Result<Option<Arc<dyn Parser + 'a>>>;

    /// In place of [`Self::finish`], after a scan of a portion.
    fn findings(&self, _has_ended: bool) -> Vec<Claim> {
        Vec::new()
    }

    /// Runs once all files have been read.
    fn finish(&self) -> Result<()> {
        Ok(())
    }
}

type NewSyntax<'a> = Box<dyn Fn(Arc<Request>) -> Result<Box<dyn Syntax<'a> + 'a>> + Sync + 'a>;

/// What a format has learnt from the start of one file.
trait Parser: Send + Sync {
    fn located(&self) -> &Located;

    /// The length of the whole records at the start of these bytes, but for any that may turn out to be a footer.
    fn whole_records(&self, bytes: &[u8]) -> usize;

    /// Gets the end of a file, and gives its length without the footer.
    fn without_footer(&self, bytes: &[u8]) -> usize {
        bytes.len()
    }

    /// By field, if it is read from the block. Once the pass has set a row aside, they are of no use.
    fn parse(&self, pass: &mut Pass<'_>) -> Result<Vec<Option<Builder>>>;

    /// Where the last row starts, in a format whose files may end in one that is no data.
    fn last_row(&self, _bytes: &[u8]) -> Option<usize> {
        None
    }

    /// Gets the file's last row.
    fn check_last_row(&self, _row: &Block) -> Result<()> {
        Ok(())
    }
}
