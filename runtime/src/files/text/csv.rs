//! CSV files as a source.

use std::sync::Arc;

use super::agreement::Answers;
use super::blocks::{Block, Blocks};
use super::header::Header;
use super::records::{Dialect, RawField};
use super::spelling::{Shortcut, Spelling};
use super::totals::Totals;
use super::{Options, Parser, TextFormat, header, totals};
use crate::base::error::{Error, ErrorKind, Result};
use crate::files::columns::Builder;
use crate::files::field::{Kind, ReadRow};
use crate::files::format::{ColumnBatch, Cursor, External, Format, Request, invalid, quoted};
use crate::files::paths::Paths;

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

/// How many fields a row has.
///
/// A separator too many, as in an unquoted `1,250`, pushes an empty last value over the end. So only
/// the header or all the first rows can show that rows go on after the last name.
struct Width {
    named: usize,
    /// Those after these are blank.
    filled: usize,
    most: usize,
}

impl Width {
    fn new(header: &Header, rows: &[usize]) -> Self {
        let named = header.names.len();
        let least = rows.iter().copied().filter(|&fields| fields >= named).min().unwrap_or(header.width);
        let is_habit = rows.iter().filter(|&&fields| fields == least).count() > 1;
        Self { named, filled: least.min(header.width), most: header.width.max(if is_habit { least } else { 0 }) }
    }

    #[inline(always)]
    fn fits(&self, fields: &[RawField<'_>]) -> bool {
        fields.len() == self.named
            || (self.named..=self.most).contains(&fields.len())
                && fields.iter().skip(self.filled).all(|field| field.is_blank())
    }
}

struct CsvFile<'a> {
    name: String,
    request: Arc<Request>,
    dialect: Dialect,
    width: Width,
    positions: Vec<Option<usize>>,
    /// The columns of numbers that the query does not use, if they can show that it misreads those that it does.
    witnesses: Vec<usize>,
    totals: Totals,
    spelling: Spelling<'a>,
    /// Whether a record with nothing in it is a row of missing values.
    keeps_blank: bool,
}

impl<'a> CsvFile<'a> {
    fn new(csv: &'a Csv, blocks: &mut Blocks, request: &Arc<Request>) -> Result<Self> {
        let (name, sample) = (blocks.name(), blocks.sample()?);
        let Some(header) = header::find(sample, csv.separator.map(|separator| separator as u8), request) else {
            return Err(invalid(name, "it is empty, and so has no header"));
        };
        let Header { dialect, ref names, start, end, .. } = header;
        let hint = if str::from_utf8(&sample[start..end]).is_err() || sample[start..end].contains(&0) {
            " (it is not UTF-8: see `.encoding(..)`)"
        } else if names.len() == 1 && request.fields.len() > 1 {
            " (its header seems to be one field: see `.separator(..)`)"
        } else {
            ""
        };
        let positions = request.locate(names, &format!("{name}{hint}"))?;
        if names.iter().all(|name| request.field_for(name).is_none()) {
            return Err(invalid(format!("{name}{hint}"), "there is no header with the name of any field"));
        }

        // Columns that the query does not use are evidence too, so that all queries read a file alike.
        let types: Vec<_> =
            names.iter().map(|name| request.field_for(name).map(|field| &request.fields[field].ty)).collect();
        let (mut spelling, mut widths, mut compared) =
            (Spelling::new(&csv.options, dialect.separator != b';')?, Vec::new(), end);
        for (place, fields) in dialect.records(sample, end) {
            if fields.iter().all(|field| field.is_blank()) {
                continue;
            }
            let typed = fields
                .iter()
                .zip(&types)
                .filter_map(|(field, ty)| Some((field, ty.filter(|ty| !matches!(ty.kind, Kind::Text))?)));
            typed.for_each(|(field, ty)| spelling.observe(&String::from_utf8_lossy(field.bytes), &ty.kind));
            widths.push(fields.len());
            if widths.len() <= totals::COMPARED_ROWS {
                compared = place.end;
            }
        }

        let is_used = |column| positions.contains(&Some(column));
        let can_misread = spelling.assumes_point() && request.used().any(|(_, field)| field.ty.kind.is_number());
        let witnesses = (0..names.len())
            .filter(|&column| can_misread && !is_used(column) && types[column].is_some_and(|ty| ty.kind.is_number()))
            .collect();
        let columns = names.iter().zip(&types).enumerate().map(|(column, (name, ty))| totals::ColumnSum {
            name: name.clone(),
            is_used: is_used(column),
            is_text: ty.is_some_and(|ty| matches!(ty.kind, Kind::Text)),
        });
        let totals = Totals { columns: columns.collect(), first_rows: sample[end..compared].to_vec() };
        blocks.take(end);
        let (width, keeps_blank) = (Width::new(&header, &widths), request.fields.iter().all(|field| field.ty.optional));
        Ok(Self {
            name,
            request: Arc::clone(request),
            dialect,
            width,
            positions,
            witnesses,
            totals,
            spelling,
            keeps_blank,
        })
    }

    fn is_skipped(&self, fields: &[RawField<'_>]) -> bool {
        let may_be_row = fields.len() == self.width.named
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

    fn last_row(&self, bytes: &[u8]) -> Option<usize> {
        let is_filler = |byte: &u8| byte.is_ascii_whitespace() || [self.dialect.separator, b'"'].contains(byte);
        let last = bytes.iter().rposition(|byte| !is_filler(byte))?;
        Some(memchr::memrchr2(b'\n', b'\r', &bytes[..last]).map_or(0, |end| end + 1))
    }

    fn check_last_row(&self, row: &Block) -> Result<()> {
        let problem = self.totals.problem(&row.bytes, self.dialect, &self.spelling);
        problem.map_or(Ok(()), |problem| Err(invalid(row.place(&self.name, 0), problem)))
    }

    fn parse(&self, block: &Block, answers: &mut Answers) -> Result<ColumnBatch> {
        // Between commas, only a quoted number can have one.
        let sign = if self.dialect.separator == b',' { b'"' } else { b',' };
        let may_testify = !self.witnesses.is_empty() && memchr::memchr(sign, &block.bytes).is_some();
        let witnesses = if may_testify { &self.witnesses[..] } else { &[] };
        let wanted = self.request.fields.iter().zip(&self.positions);
        let mut columns: Vec<_> = wanted
            .filter_map(|(field, position)| {
                Some(((*position)?, field, self.spelling.shortcut(&field.ty, answers), Builder::new(&field.ty)))
            })
            .collect();
        // One check of the block costs less than one of each field.
        let text = str::from_utf8(&block.bytes).unwrap_or_default();
        let (mut rows, mut next, mut fields) = (0, 0, Vec::new());
        while next < block.bytes.len() {
            let start = next;
            let place = || block.place(&self.name, start);
            next =
                self.dialect.record(&block.bytes, start, &mut fields).map_err(|problem| invalid(place(), problem))?;
            if fields[0].is_blank() && self.is_skipped(&fields) {
                continue;
            }
            if !self.width.fits(&fields) {
                let text = quoted(String::from_utf8_lossy(&block.bytes[start..next]).trim_end());
                let (named, found) = (self.width.named, fields.len());
                let fix = if found > named { "; a value with the separator in it needs quotes" } else { "" };
                return Err(invalid(
                    place(),
                    format!("the header has {named} fields, and this row has {found}: {text}{fix}"),
                ));
            }
            answers.record = start;
            for raw in witnesses.iter().map(|&column| fields[column]).filter(|raw| raw.is_quoted || sign == b',') {
                self.spelling.glance(raw.bytes, answers);
            }
            for (position, field, shortcut, builder) in &mut columns {
                let raw = fields[*position];
                if !(raw.is_quoted && raw.bytes.contains(&b'"')) {
                    let start = raw.start_in(&block.bytes) + usize::from(raw.is_quoted);
                    let is_pushed = match text.get(start..start + raw.bytes.len()) {
                        Some(text) => shortcut.push_text(text, builder),
                        None => shortcut.push(raw.bytes, builder),
                    };
                    if is_pushed {
                        continue;
                    }
                }
                match self.spelling.cell(raw.unescaped(), raw.is_quoted, &field.ty, answers) {
                    Ok(cell) => builder.push(cell),
                    Err(cause) => {
                        let is_text = matches!(field.ty.kind, Kind::Text);
                        let cause = totals::label_problem(&raw.lossy()).filter(|_| !is_text).unwrap_or(cause);
                        return Err(invalid(
                            format!("{}, column `{}`", place(), field.name),
                            format!("the value {} {cause}", quoted(&raw.lossy())),
                        ));
                    }
                }
                if matches!(shortcut, Shortcut::Whole { .. }) {
                    *shortcut = self.spelling.shortcut(&field.ty, answers);
                }
            }
            rows += 1;
        }
        let mut finished = columns.into_iter().map(|(.., builder)| builder.finish());
        Ok(ColumnBatch::new(
            rows,
            self.positions.iter().map(|position| position.and_then(|_| finished.next())).collect(),
        ))
    }
}
