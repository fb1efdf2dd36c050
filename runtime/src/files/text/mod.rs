//! The text formats: CSV and NDJSON.
//!
//! One thread at a time reads a *block* of whole records, and any thread parses it.

mod agreement;
mod blocks;
#[cfg(feature = "csv")]
pub(crate) mod csv;
mod dates;
#[cfg(feature = "csv")]
mod header;
#[cfg(feature = "ndjson")]
mod keys;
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
use std::sync::Arc;

use self::agreement::{Agreement, Answers};
use self::blocks::{Block, Blocks};
use super::format::{ColumnBatch, Cursor, Decode, External, MayPass, Request};
use super::paths::{Files, estimate_rows};
use crate::base::error::Result;
use crate::run::context::Context;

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

/// Looks at the start of a file, and skips what comes before its first row.
type Start<'a> = Box<dyn Fn(&mut Blocks, &Arc<Request>) -> Result<Arc<dyn Parser + 'a>> + Send + 'a>;

struct TextCursor<'a> {
    options: &'a Options,
    request: Arc<Request>,
    start: Start<'a>,
    paths: Files,
    file: Option<TextFile<'a>>,
}

struct TextFile<'a> {
    blocks: Blocks,
    parser: Arc<dyn Parser + 'a>,
    agreement: Arc<Agreement>,
    last_row: Option<Block>,
}

impl<'a> TextFile<'a> {
    fn claim(&mut self, block_bytes: usize) -> Result<Option<Decode<'a>>> {
        let parser = Arc::clone(&self.parser);
        let Some(block) = self.blocks.next(block_bytes, &|bytes| parser.whole_records(bytes))? else {
            // As a morsel of its own, the error comes after those of the rows before it.
            let error = self.last_row.take().and_then(|row| parser.check_last_row(&row).err());
            return Ok(error.map(|error| Box::new(|| Err(error)) as Decode<'a>));
        };
        if let Some(start) = parser.last_row(&block.bytes) {
            self.last_row = Some(self.blocks.tail(&block, start));
        }
        let turn = self.agreement.next_turn();
        Ok(Some(Box::new(move || {
            let mut answers = Answers::default();
            let batch = parser.parse(&block, &mut answers);
            turn.settle(answers, &block).and(batch)
        })))
    }
}

fn open<'a>(options: &'a Options, request: Arc<Request>, start: Start<'a>) -> Result<Box<dyn Cursor<'a> + 'a>> {
    Ok(Box::new(TextCursor { options, request, start, paths: Files::new(&options.paths)?, file: None }))
}

impl<'a> Cursor<'a> for TextCursor<'a> {
    fn share_read(&self) -> f64 {
        self.paths.share_read(self.file.as_ref().and_then(|file| file.blocks.share_read()).unwrap_or(0.0))
    }

    fn claim(&mut self, _: MayPass<'_>, context: &Context) -> Result<Option<Decode<'a>>> {
        loop {
            context.check()?;
            if let Some(file) = &mut self.file
                && let Some(decode) = file.claim(context.tuning().block_bytes)?
            {
                return Ok(Some(decode));
            }
            let Some(path) = self.paths.next() else { return Ok(None) };
            let mut blocks = Blocks::open(path, self.options.encoding.as_deref())?;
            let parser = (self.start)(&mut blocks, &self.request)?;
            self.file = Some(TextFile { agreement: Agreement::new(blocks.name()), blocks, parser, last_row: None });
        }
    }
}
