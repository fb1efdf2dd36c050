//! What the start of a CSV file shows.

use std::sync::Arc;

use super::footer::{Footer, Likeness};
use super::header::Header;
use super::records::{Dialect, RawField};
use super::totals::Totals;
use super::width::Width;
use super::{Csv, Layout, header, quoting, totals};
use crate::base::error::Result;
use crate::files::columns::Builder;
use crate::files::field::{Fields, Kind, Origin, Type};
use crate::files::format::invalid;
use crate::files::inputs::Entry;
use crate::files::located::{Found, Located};
use crate::files::request::Request;
use crate::files::text::Parser;
use crate::files::text::agreement::Answers;
use crate::files::text::blocks::{Block, Blocks, whole_lines};
use crate::files::text::pass::Pass;
use crate::files::text::spelling::Spelling;

pub(super) struct CsvFile<'a> {
    name: String,
    pub layout: Layout,
    pub request: Arc<Request>,
    pub dialect: Dialect,
    /// Unless the quoting is settled: whether it may yet turn out to be off.
    pub may_be_off: Option<bool>,
    pub width: Width,
    footer: Footer,
    pub located: Located,
    /// By column: its field, whether that is used or not.
    pub fields: Vec<Option<usize>>,
    /// The columns of numbers that the query does not use, if they can show that it misreads those that it does.
    pub witnesses: Vec<usize>,
    totals: Totals,
    pub spelling: Spelling<'a>,
    /// Whether a record with nothing in it is a row of missing values, and whether it is if it has `""`.
    pub keeps_blank: [bool; 2],
    /// The offset of the first row.
    pub first_row: usize,
}

fn locate(header: &Header, sample: &[u8], fields: &Fields, entry: &Entry) -> Result<Located> {
    let (Header { names, start, end, .. }, name) = (header, entry.name());
    let is_nameless = names.iter().all(|name| fields.field_for(name).is_none());
    let hint = if str::from_utf8(&sample[*start..*end]).is_err() || sample[*start..*end].contains(&0) {
        " (it is not UTF-8: see `.encoding(..)`)"
    } else if names.len() == 1 && fields.len() > 1 {
        " (its header seems to be one field: see `.separator(..)`)"
    } else if is_nameless {
        " (if it has no header, see `.without_header()`)"
    } else {
        ""
    };
    let located = Located::new(fields, names, &entry.provenance, &format!("{name}{hint}"))?;
    let is_in_file =
        |field: usize| fields[field].ty.origin == Origin::Column && entry.provenance.folder(fields, field).is_none();
    if is_nameless && (0..fields.len()).any(is_in_file) {
        let error = located.absent.into_iter().find_map(|absent| absent.error);
        return Err(
            error.unwrap_or_else(|| invalid(format!("{name}{hint}"), "there is no header with the name of any field"))
        );
    }
    Ok(located)
}

impl<'a> CsvFile<'a> {
    /// `None` if it has nothing but blank lines.
    pub fn new(csv: &'a Csv, blocks: &mut Blocks, entry: &Entry, request: &Arc<Request>) -> Result<Option<Self>> {
        let ((sample, is_whole), layout, wanted) = (blocks.sample(&whole_lines)?, csv.layout, &request.fields);
        let header = if layout.lacks_header {
            header::assumed(sample, &layout, wanted, &entry.provenance)
        } else {
            header::find(sample, &layout, wanted)
        };
        let Some(header) = header else {
            let is_comment = |line: &[u8]| layout.comment.is_some_and(|mark| line.starts_with(&[mark as u8]));
            let is_blank = |line: &[u8]| line.iter().all(|byte| byte.is_ascii_whitespace() || b",;|".contains(byte));
            let is_empty =
                is_whole && sample.split(|byte| b"\r\n".contains(byte)).all(|it| is_blank(it) || is_comment(it));
            return if is_empty {
                Ok(None)
            } else {
                Err(invalid(entry.name(), "none of its first lines can be a header"))
            };
        };
        let (located, names) = (locate(&header, sample, wanted, entry)?, &header.names);
        let fields = Vec::from_iter(names.iter().map(|name| wanted.field_for(name)));
        let types = Vec::from_iter(fields.iter().map(|field| field.map(|field| &wanted[field].ty)));
        let required = types.iter().rposition(|ty| ty.is_some_and(|ty| !ty.optional)).map_or(1, |last| last + 1);
        let least = if layout.has_short_rows { required } else { names.len() };

        let needs_quotes = || {
            sample[header.start..header.end].contains(&b'"')
                || quoting::are_needed(header.dialect, &sample[header.end..])
        };
        let may_be_off = layout.quoting.is_none().then(|| header.dialect.separator == b'\t' && !needs_quotes());
        let fits = |fields: &[RawField<'_>]| (least..=header.width).contains(&fields.len());
        let other = may_be_off.map(|off| quoting::other(header.dialect, (&sample[header.end..], is_whole), off, &fits));
        let other = other.transpose().map_err(|problem| invalid(entry.name(), problem))?.flatten();
        let (dialect, may_be_off) = (other.unwrap_or(header.dialect), may_be_off.filter(|_| other.is_none()));

        // A row of units may have only separators.
        let lines = dialect.records(sample, header.end).filter(|(_, fields)| fields.len() > 1 || !fields[0].is_blank());
        let first_row = lines.take(layout.rows_after_header).last().map_or(header.end, |(place, _)| place.end);
        let footer = layout.footer_lines.map_or(Footer::Shorter(least), Footer::Lines);
        let end = first_row
            + if is_whole { footer.cut(dialect, &sample[first_row..], &|_, _| Likeness::Other) } else { sample.len() };

        let rows = dialect.all_records(sample, first_row).flatten().take_while(|(place, _)| place.start < end);
        let rows = Vec::from_iter(rows.filter(|(_, it)| it.len() >= least && !it.iter().all(|field| field.is_blank())));
        let width = Width::new(&header, least, &Vec::from_iter(rows.iter().map(|(_, fields)| fields.len())));
        let compared = rows.iter().take(totals::COMPARED_ROWS).next_back().map_or(first_row, |(place, _)| place.end);

        // Columns that the query does not use are evidence too, so that all queries read a file alike.
        let is_used = |column| located.found.iter().any(|found| matches!(*found, Found::At(own) if own == column));
        let mut spelling = Spelling::new(&csv.options, dialect.separator != b';')?;
        for (_, row) in rows.iter().filter(|(_, fields)| width.fits(fields)) {
            let typed = || row.iter().zip(&types).enumerate().filter_map(|(at, (raw, ty))| Some((at, raw, (*ty)?)));
            spelling.learn(
                &mut (),
                |(), own| {
                    let spelt = typed().filter(|(.., ty)| !matches!(ty.kind, Kind::Text));
                    spelt.for_each(|(_, raw, ty)| own.observe(&String::from_utf8_lossy(raw.bytes), &ty.kind));
                },
                |(), own, answers| {
                    typed().filter(|&(column, ..)| is_used(column)).all(|(_, raw, ty)| {
                        *answers = Answers::default();
                        own.cell(raw.unescaped(), raw.is_quoted, ty, answers).is_ok() || answers.is_ambiguous
                    })
                },
            );
        }

        let can_misread = spelling.assumes_point() && wanted.used().any(|(_, field)| field.ty.kind.is_number());
        let witnesses = (0..names.len())
            .filter(|&column| can_misread && !is_used(column) && types[column].is_some_and(|ty| ty.kind.is_number()))
            .collect();
        let columns = names.iter().zip(&types).enumerate().map(|(column, (name, ty))| totals::ColumnSum {
            name: name.clone(),
            is_used: is_used(column),
            is_text: ty.is_some_and(|ty| matches!(ty.kind, Kind::Text)),
        });
        let totals = Totals { columns: columns.collect(), first_rows: sample[first_row..compared].to_vec() };
        let is_filled = |field: usize| {
            wanted[field].ty.origin != Origin::Column || entry.provenance.folder(wanted, field).is_some()
        };
        let all = |test: fn(&Type) -> bool| (0..wanted.len()).all(|field| test(&wanted[field].ty) || is_filled(field));
        let keeps_blank = [all(|ty| ty.optional), all(|ty| ty.optional || matches!(ty.kind, Kind::Text))];
        let (name, request) = (entry.name(), Arc::clone(request));
        blocks.take(first_row);
        Ok(Some(Self {
            name,
            layout,
            request,
            dialect,
            may_be_off,
            width,
            footer,
            located,
            fields,
            witnesses,
            totals,
            spelling,
            keeps_blank,
            first_row,
        }))
    }

    /// If the line `is_open`, its last field may have been cut.
    fn likeness(&self, fields: &[RawField<'_>], is_open: bool) -> Likeness {
        let mut likeness = Likeness::Either;
        for (column, (raw, field)) in
            fields.iter().zip(&self.fields).enumerate().filter(|(_, (raw, _))| !raw.is_blank())
        {
            let Some(ty) = field.map(|field| &self.request.fields[field].ty).filter(|ty| !ty.takes_any_text()) else {
                continue;
            };
            let mut answers = Answers::default();
            let is_value =
                self.spelling.cell(raw.unescaped(), raw.is_quoted, ty, &mut answers).is_ok() || answers.is_ambiguous;
            let may_be_cut = is_open
                && column + 1 == fields.len()
                && (!raw.bytes.trim_ascii().contains(&b' ') || raw.bytes[0].is_ascii_digit());
            if is_value {
                likeness = Likeness::Row;
            } else if !may_be_cut {
                return Likeness::Other;
            }
        }
        likeness
    }
}

impl Parser for CsvFile<'_> {
    fn located(&self) -> &Located {
        &self.located
    }

    fn whole_records(&self, bytes: &[u8]) -> usize {
        self.footer.held_back(self.dialect, &bytes[..self.dialect.whole_records(bytes)])
    }

    fn without_footer(&self, bytes: &[u8]) -> usize {
        self.footer.cut(self.dialect, bytes, &|fields, is_open| self.likeness(fields, is_open))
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

    fn parse(&self, pass: &mut Pass<'_>) -> Result<Vec<Option<Builder>>> {
        self.parse_as(self.dialect, self.may_be_off, pass)
    }
}
