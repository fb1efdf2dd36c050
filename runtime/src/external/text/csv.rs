//! CSV files as a source.

use std::sync::Arc;

use super::blocks::{Block, Blocks};
use super::header::{self, Header};
use super::records::{Dialect, RawField};
use super::spelling::Spelling;
use super::{Options, Parser, TextFormat};
use crate::error::{Error, ErrorKind, Result};
use crate::external::columns::Builder;
use crate::external::field::{Kind, ReadRow};
use crate::external::format::{Batch, Cursor, External, Format, Request, invalid, quoted};
use crate::external::paths::Paths;

/// The rows of CSV files, which may end in `.gz` or `.zst`.
///
/// The separator, the header's row, and the spelling of numbers and dates are found from `T` and
/// the start of each file. What stays ambiguous is an error that names the option which settles it.
pub fn csv<T: ReadRow>(paths: impl Paths) -> External<T, Csv> {
    External::new(Csv { options: Options { paths: paths.to_paths(), ..Options::default() }, separator: None })
}

/// The format of [`csv()`].
#[derive(Clone)]
pub struct Csv {
    options: Options,
    separator: Option<char>,
}

impl<T> External<T, Csv> {
    /// The ASCII character between fields, if it is no comma, semicolon, tab or bar.
    #[must_use]
    pub fn separator(mut self, separator: char) -> Self {
        self.format.separator = Some(separator);
        self
    }
}

impl TextFormat for Csv {
    fn options(&mut self) -> &mut Options {
        &mut self.options
    }
}

impl Format for Csv {
    fn estimated_rows(&self) -> Option<usize> {
        self.options.estimated_rows()
    }

    fn open(&self, request: Arc<Request>) -> Result<Box<dyn Cursor<'_> + '_>> {
        let refuse = |problem| Err(Error::new(ErrorKind::InvalidArgument, problem));
        if let Some(separator) =
            self.separator.filter(|separator| !separator.is_ascii() || "\"\r\n".contains(*separator))
        {
            return refuse(format!("{separator:?} cannot separate the fields of a CSV file"));
        }
        if let Some((_, list)) = request.used().find(|(_, field)| matches!(field.ty.kind, Kind::List(_))) {
            return refuse(format!("CSV cannot hold the list `{}`", list.name));
        }
        super::open(
            &self.options,
            request,
            Box::new(|blocks, request| Ok(Arc::new(CsvFile::new(self, blocks, request)?))),
        )
    }
}

struct CsvFile<'a> {
    name: String,
    request: Arc<Request>,
    dialect: Dialect,
    width: usize,
    positions: Vec<Option<usize>>,
    spelling: Spelling<'a>,
    /// Whether a record with nothing in it is a row of missing values.
    keeps_blank: bool,
}

impl<'a> CsvFile<'a> {
    fn new(csv: &'a Csv, blocks: &mut Blocks, request: &Arc<Request>) -> Result<Self> {
        let (name, sample) = (blocks.name(), blocks.sample()?);
        let Some(Header { dialect, names, start, end, .. }) =
            header::find(sample, csv.separator.map(|separator| separator as u8), request)
        else {
            return Err(invalid(name, "it is empty, and so has no header"));
        };
        let hint = if str::from_utf8(&sample[start..end]).is_err() || sample[start..end].contains(&0) {
            " (it is not UTF-8: see `.encoding(..)`)"
        } else if names.len() == 1 && request.fields.len() > 1 {
            " (its header seems to be one field: see `.separator(..)`)"
        } else {
            ""
        };
        let positions = request.locate(&names, &format!("{name}{hint}"))?;
        if names.iter().all(|name| request.field_for(name).is_none()) {
            return Err(invalid(format!("{name}{hint}"), "there is no header with the name of any field"));
        }

        // Columns that the query does not use are evidence too, so that all queries read a file alike.
        let kinds: Vec<_> =
            names.iter().map(|name| request.field_for(name).map(|field| &request.fields[field].ty.kind)).collect();
        let (mut spelling, mut fields, mut position) =
            (Spelling::new(&csv.options, dialect.separator != b';')?, Vec::new(), end);
        while position < sample.len()
            && let Ok(next) = dialect.record(sample, position, &mut fields)
        {
            let typed = fields
                .iter()
                .zip(&kinds)
                .filter_map(|(field, kind)| Some((field, kind.filter(|kind| !matches!(kind, Kind::Text))?)));
            typed.for_each(|(field, kind)| spelling.observe(&String::from_utf8_lossy(field.bytes), kind));
            position = next;
        }
        blocks.take(end);
        let keeps_blank = request.fields.iter().all(|field| field.ty.optional);
        Ok(Self { name, request: Arc::clone(request), dialect, width: names.len(), positions, spelling, keeps_blank })
    }

    fn is_skipped(&self, fields: &[RawField<'_>]) -> bool {
        let may_be_row = fields.len() == self.width
            && (self.keeps_blank
                || fields.iter().any(|field| field.is_quoted)
                    && self
                        .request
                        .fields
                        .iter()
                        .all(|field| field.ty.optional || matches!(field.ty.kind, Kind::Text)));
        !may_be_row && fields.iter().all(|field| field.is_blank())
    }
}

impl Parser for CsvFile<'_> {
    fn whole_records(&self, bytes: &[u8]) -> usize {
        self.dialect.whole_records(bytes)
    }

    fn parse(&self, block: &Block) -> Result<Batch> {
        let wanted = self.request.fields.iter().zip(&self.positions);
        let mut columns: Vec<_> = wanted
            .filter_map(|(field, position)| {
                Some(((*position)?, field, self.spelling.shortcut(&field.ty), Builder::new(&field.ty)))
            })
            .collect();
        let (mut rows, mut next, mut fields) = (0, 0, Vec::new());
        while next < block.bytes.len() {
            let start = next;
            let place = || block.place(&self.name, start);
            next =
                self.dialect.record(&block.bytes, start, &mut fields).map_err(|problem| invalid(place(), problem))?;
            if fields[0].is_blank() && self.is_skipped(&fields) {
                continue;
            }
            if !fields.get(self.width..).is_some_and(|extra| extra.iter().all(|field| field.is_blank())) {
                let text = quoted(String::from_utf8_lossy(&block.bytes[start..next]).trim_end());
                return Err(invalid(
                    place(),
                    format!("the header has {} fields, and this row has {}: {text}", self.width, fields.len()),
                ));
            }
            for (position, field, shortcut, builder) in &mut columns {
                let raw = fields[*position];
                if !(raw.is_quoted && raw.bytes.contains(&b'"')) && shortcut.push(raw.bytes, builder) {
                    continue;
                }
                match self.spelling.cell(raw.unescaped(), raw.is_quoted, &field.ty) {
                    Ok(cell) => builder.push(cell),
                    Err(cause) => {
                        return Err(invalid(
                            format!("{}, column `{}`", place(), field.name),
                            format!("the value {} {cause}", quoted(&raw.lossy())),
                        ));
                    }
                }
            }
            rows += 1;
        }
        let mut finished = columns.into_iter().map(|(.., builder)| builder.finish());
        Ok(Batch {
            rows,
            columns: self.positions.iter().map(|position| position.and_then(|_| finished.next())).collect(),
        })
    }
}
