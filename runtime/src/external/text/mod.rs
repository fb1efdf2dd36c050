//! The text formats: CSV and NDJSON.
//!
//! One thread at a time reads a *block* of whole records, and any thread parses it.

mod blocks;
#[cfg(feature = "csv")]
pub(crate) mod csv;
mod dates;
#[cfg(feature = "csv")]
mod header;
#[cfg(feature = "ndjson")]
pub(crate) mod ndjson;
mod numbers;
#[cfg(feature = "csv")]
mod records;
mod spelling;
mod strftime;

use std::path::PathBuf;
use std::sync::Arc;

use self::blocks::{Block, Blocks};
use super::format::{Batch, Cursor, Decode, External, MayPass, Request};
use super::paths::{Files, estimate_rows};
use crate::context::Context;
use crate::error::Result;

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

    fn parse(&self, block: &Block) -> Result<Batch>;
}

/// Looks at the start of a file, and skips what comes before its first row.
type Start<'a> = Box<dyn Fn(&mut Blocks, &Arc<Request>) -> Result<Arc<dyn Parser + 'a>> + Send + 'a>;

struct TextCursor<'a> {
    options: &'a Options,
    request: Arc<Request>,
    start: Start<'a>,
    paths: Files,
    file: Option<(Blocks, Arc<dyn Parser + 'a>)>,
}

fn open<'a>(options: &'a Options, request: Arc<Request>, start: Start<'a>) -> Result<Box<dyn Cursor<'a> + 'a>> {
    Ok(Box::new(TextCursor { options, request, start, paths: Files::new(&options.paths)?, file: None }))
}

impl<'a> Cursor<'a> for TextCursor<'a> {
    fn share_read(&self) -> f64 {
        self.paths.share_read(self.file.as_ref().and_then(|(blocks, _)| blocks.share_read()).unwrap_or(0.0))
    }

    fn claim(&mut self, _: MayPass<'_>, context: &Context) -> Result<Option<Decode<'a>>> {
        loop {
            context.check()?;
            if let Some((blocks, parser)) = &mut self.file
                && let Some(block) = blocks.next(context.tuning().block_bytes, &|bytes| parser.whole_records(bytes))?
            {
                let parser = Arc::clone(parser);
                return Ok(Some(Box::new(move || parser.parse(&block))));
            }
            let Some(path) = self.paths.next() else { return Ok(None) };
            let mut blocks = Blocks::open(path, self.options.encoding.as_deref())?;
            let parser = (self.start)(&mut blocks, &self.request)?;
            self.file = Some((blocks, parser));
        }
    }
}
