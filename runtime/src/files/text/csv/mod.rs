//! CSV files as a source.

mod file;
mod footer;
mod header;
mod quoting;
mod records;
mod rows;
mod totals;
mod width;

use std::sync::Arc;

use self::file::CsvFile;
pub(crate) use self::header::guess as guess_header;
pub use self::records::Quoting;
use super::bad_rows::{Handler, Tolerant};
use super::blocks::Blocks;
use super::cursor::TextReading;
use super::{Options, Parser, Syntax, TextFormat};
use crate::base::error::{Error, ErrorKind, Result};
use crate::files::field::{Kind, ReadRow};
use crate::files::format::{External, Format, Reading, invalid};
use crate::files::inputs::{Entry, Input, Paths};
use crate::files::request::Request;

/// The rows of CSV files, which may end in `.gz` or `.zst`.
///
/// The separator, the header's row, and the spelling of numbers and dates are found from `T` and
/// the start of each file. What stays ambiguous is an error that names the option which settles it.
pub fn csv<T: ReadRow>(paths: impl Paths) -> External<T, Csv> {
    External::new(Csv::new(paths.to_inputs()))
}

/// The format of [`csv()`].
#[derive(Clone)]
pub struct Csv {
    options: Options,
    layout: Layout,
}

#[derive(Clone, Copy, Default)]
pub struct Layout {
    separator: Option<char>,
    quoting: Option<Quoting>,
    comment: Option<char>,
    lacks_header: bool,
    has_short_rows: bool,
    rows_after_header: usize,
    footer_lines: Option<usize>,
}

/// CSV, with or without a function for its bad rows.
pub trait CsvFormat: TextFormat {
    #[doc(hidden)]
    fn layout(&mut self) -> &mut Layout;
}

impl CsvFormat for Csv {
    fn layout(&mut self) -> &mut Layout {
        &mut self.layout
    }
}

impl<F: CsvFormat, H> CsvFormat for Tolerant<F, H>
where
    Self: TextFormat,
{
    fn layout(&mut self) -> &mut Layout {
        self.format.layout()
    }
}

impl<T, F: CsvFormat> External<T, F> {
    /// The ASCII character between fields, if it is no comma, semicolon, tab or bar.
    #[must_use]
    pub fn separator(mut self, separator: char) -> Self {
        self.format.layout().separator = Some(separator);
        self
    }

    /// How values are quoted, where more than one way fits a file.
    #[must_use]
    pub fn quoting(mut self, quoting: Quoting) -> Self {
        self.format.layout().quoting = Some(quoting);
        self
    }

    /// Skips the lines that start with this ASCII character.
    #[must_use]
    pub fn comment(mut self, mark: char) -> Self {
        self.format.layout().comment = Some(mark);
        self
    }

    /// The first line is a row, and the columns are `T`'s fields in their order.
    #[must_use]
    pub fn without_header(mut self) -> Self {
        self.format.layout().lacks_header = true;
        self
    }

    /// A row may leave out its last columns, if those are optional or no fields of `T`.
    #[must_use]
    pub fn short_rows(mut self) -> Self {
        self.format.layout().has_short_rows = true;
        self
    }

    /// Skips this many rows below the header, such as one of units. Blank ones do not count.
    #[must_use]
    pub fn skip_after_header(mut self, rows: usize) -> Self {
        self.format.layout().rows_after_header = rows;
        self
    }

    /// Skips this many lines at the end of each file. Blank ones do not count.
    #[must_use]
    pub fn skip_footer(mut self, lines: usize) -> Self {
        self.format.layout().footer_lines = Some(lines);
        self
    }
}

impl Csv {
    pub(crate) fn new(inputs: Vec<Input>) -> Self {
        Self { options: Options { inputs, ..Options::default() }, layout: Layout::default() }
    }

    fn check(&self, request: &Request) -> Result<()> {
        let refuse = |problem| Err(Error::new(ErrorKind::InvalidArgument, problem));
        let (Layout { separator, comment, .. }, is_unfit) =
            (self.layout, |mark: &char| !mark.is_ascii() || "\"\r\n".contains(*mark));
        if let Some(separator) = separator.filter(is_unfit) {
            return refuse(format!("{separator:?} cannot separate the fields of a CSV file"));
        }
        if let Some(mark) = comment.filter(|mark| is_unfit(mark) || comment == separator) {
            return refuse(format!("{mark:?} cannot start the comments of a CSV file"));
        }
        let Some((_, nested)) = request.fields.used().find(|(_, field)| field.ty.kind.is_nested()) else {
            return Ok(());
        };
        let what = if matches!(nested.ty.kind, Kind::List(_)) { "list" } else { "struct" };
        refuse(format!("CSV cannot hold the {what} `{}`, but for JSON text with `#[record(serde)]`", nested.name))
    }
}

impl TextFormat for Csv {
    fn options(&mut self) -> &mut Options {
        &mut self.options
    }

    fn reading_with<'a>(&'a self, handler: Option<Handler<'a>>) -> Box<dyn Reading<'a> + 'a> {
        let syntax =
            |request: Arc<Request>| self.check(&request).map(|()| Box::new(CsvSyntax { csv: self, request }) as _);
        TextReading::boxed(&self.options, handler, Box::new(syntax))
    }
}

impl Format for Csv {
    fn reading(&self) -> Box<dyn Reading<'_> + '_> {
        self.reading_with(None)
    }
}

struct CsvSyntax<'a> {
    csv: &'a Csv,
    request: Arc<Request>,
}

impl<'a> Syntax<'a> for CsvSyntax<'a> {
    fn start(&self, blocks: &mut Blocks, entry: &Entry) -> Result<Option<Arc<dyn Parser + 'a>>> {
        match CsvFile::new(self.csv, blocks, entry, &self.request)? {
            Some(file) => Ok(Some(Arc::new(file))),
            None if entry.is_found || self.csv.layout.lacks_header => Ok(None),
            None => Err(invalid(entry.name(), "it is empty, and so has no header")),
        }
    }
}
