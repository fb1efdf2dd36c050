//! Reads the rows of a CSV file's block.

use std::ops::Range;

use super::file::CsvFile;
use super::records::{Dialect, Malformed, RawField};
use super::{quoting, totals};
use crate::base::error::Result;
use crate::base::text::quoted;
use crate::files::columns::Builder;
use crate::files::field::{Kind, Wanted};
use crate::files::located::Found;
use crate::files::text::agreement::Question;
use crate::files::text::blocks::Block;
use crate::files::text::pass::{Pass, Problem};
use crate::files::text::spelling::Shortcut;

/// A bad row may belong to a footer if it is among this many last lines.
const LAST_LINES: usize = 5;

impl CsvFile<'_> {
    fn is_skipped(&self, fields: &[RawField<'_>]) -> bool {
        let may_be_row = fields.len() == self.width.named
            && self.keeps_blank[usize::from(fields.iter().any(|field| field.is_quoted))];
        !may_be_row && fields.iter().all(|field| field.is_blank())
    }

    /// The option that may be missing, for an error in this record.
    #[cold]
    fn hint(&self, block: &Block, record: Range<usize>, fields: &[RawField<'_>]) -> String {
        let is_short = fields.len() < self.width.least;
        let is_optional = |field: &usize| self.request.fields[*field].ty.optional;
        let is_first = block.offset == self.first_row as u64 && block.bytes[..record.start].trim_ascii().is_empty();
        let is_last = block.is_last && memchr::memchr_iter(b'\n', &block.bytes[record.end..]).nth(LAST_LINES).is_none();
        let has_words = block.bytes[record.clone()].iter().any(|byte| !byte.is_ascii() || byte.is_ascii_alphabetic());
        let hints = [
            (block.bytes[record.start] == b'#', "if such lines are comments, say `.comment('#')`"),
            (
                is_short && self.fields[fields.len()..].iter().flatten().all(is_optional),
                "if rows may leave out their last fields, say `.short_rows()`",
            ),
            (is_first && !is_last && has_words, "if this is a row of units, say `.skip_after_header(1)`"),
            (is_last && !is_first && (is_short || has_words), "if this is a footer, say `.skip_footer(..)`"),
            (
                is_first && is_last && has_words,
                "a row of units or a footer needs `.skip_after_header(1)` or `.skip_footer(..)`",
            ),
        ];
        hints.iter().filter(|(applies, _)| *applies).map(|(_, hint)| format!("; {hint}")).collect()
    }

    /// `may_be_off` is as in the struct.
    pub fn parse_as(
        &self,
        dialect: Dialect,
        mut may_be_off: Option<bool>,
        pass: &mut Pass<'_>,
    ) -> Result<Vec<Option<Builder>>> {
        let (block, known) = (pass.block, pass.known());
        // Between commas, only a quoted number can have one.
        let sign = if dialect.separator == b',' { b'"' } else { b',' };
        let may_testify = !self.witnesses.is_empty() && memchr::memchr(sign, &block.bytes).is_some();
        let witnesses = if may_testify { &self.witnesses[..] } else { &[] };
        let column = |(field, found): (&'_ Wanted, &Found)| {
            let &Found::At(position) = found else { return None };
            Some((position, self.spelling.shortcut(&field.ty, &pass.answers), Builder::new(&field.ty)))
        };
        let wanted = self.request.fields.iter().zip(&self.located.found);
        let mut columns = Vec::from_iter(wanted.filter_map(|pair| Some((pair.0, column(pair)?))));
        // One check of the block costs less than one of each field.
        let text = str::from_utf8(&block.bytes).unwrap_or_default();
        let (mut next, mut fields) = (0, Vec::new());
        'records: while let start = dialect.after_comments(&block.bytes, next)
            && start < block.bytes.len()
        {
            let record = dialect.record(&block.bytes, start, &mut fields);
            let is_new = pass.begins(start);
            next = match record {
                Ok(next) => next,
                Err(malformed) => {
                    let other = may_be_off
                        .take()
                        .map(|off| quoting::other(dialect, (&block.bytes, true), off, &|it| self.width.fits(it)));
                    if let Some(other) = other.transpose().or_else(|problem| pass.fail(&problem.into(), ""))?.flatten()
                    {
                        pass.restart(known);
                        pass.answers.record = start;
                        pass.answers.give(Question::DoublesQuotes, false, &first_line(&block.bytes[start..]));
                        return self.parse_as(other, None, pass);
                    }
                    let (problem, hint) =
                        (malformed.cause().to_owned().into(), "; for another way, see `.quoting(..)`");
                    let Malformed::Trailing(end) = malformed else { return pass.fail(&problem, hint) };
                    // A stray quote takes all rows up to the next quote, which must not be set aside as one.
                    if memchr::memchr2(b'\n', b'\r', block.bytes[start..end].trim_ascii_end()).is_some() {
                        let cause = "a quote is not closed on its line, and text follows the one that closes it";
                        return pass.fail(&cause.to_owned().into(), hint);
                    }
                    next = if is_new { pass.refuse(end, problem, hint).map(|()| end)? } else { end };
                    continue;
                }
            };
            if !is_new || fields[0].is_blank() && self.is_skipped(&fields) {
                continue;
            }
            if fields.len() != self.width.named {
                if !self.width.fits(&fields) {
                    let problem =
                        self.width.problem(fields.len(), &block.bytes[start..next], !self.layout.lacks_header);
                    pass.refuse(next, problem.into(), &self.hint(block, start..next, &fields))?;
                    continue;
                }
                fields.resize(fields.len().max(self.width.named), RawField::empty(&block.bytes[..next]));
            }
            for raw in witnesses.iter().map(|&column| fields[column]).filter(|raw| raw.is_quoted || sign == b',') {
                self.spelling.glance(raw.bytes, &mut pass.answers);
            }
            for (field, (position, shortcut, builder)) in &mut columns {
                let raw = fields[*position];
                if !raw.has_escapes() {
                    let start = raw.start_in(&block.bytes) + usize::from(raw.is_quoted);
                    let is_pushed = match text.get(start..start + raw.bytes.len()) {
                        Some(text) => shortcut.push_text(text, builder),
                        None => shortcut.push(raw.bytes, builder),
                    };
                    if is_pushed {
                        continue;
                    }
                }
                match self.spelling.cell(raw.unescaped(), raw.is_quoted, &field.ty, &mut pass.answers) {
                    Ok(cell) => builder.push(cell),
                    Err(cause) => {
                        let label =
                            totals::label_problem(&raw.lossy()).filter(|_| !matches!(field.ty.kind, Kind::Text));
                        let is_clear = label.is_some() || pass.answers.is_ambiguous;
                        let hint = if is_clear { String::new() } else { self.hint(block, start..next, &fields) };
                        let problem =
                            Problem::from(format!("the value {} {}", quoted(&raw.lossy()), label.unwrap_or(cause)));
                        pass.refuse(next, problem.inside(&field.name), &hint)?;
                        continue 'records;
                    }
                }
                if matches!(shortcut, Shortcut::Whole { .. }) {
                    *shortcut = self.spelling.shortcut(&field.ty, &pass.answers);
                }
            }
            pass.took();
        }
        if let Some((start, value)) = may_be_off.and_then(|_| quoting::first_difference(dialect, &block.bytes)) {
            pass.answers.record = start;
            pass.answers.give(Question::DoublesQuotes, true, &value);
        }
        let mut builders = columns.into_iter().map(|(_, (.., builder))| builder);
        Ok(self.located.found.iter().map(|found| matches!(found, Found::At(_)).then(|| builders.next())?).collect())
    }
}

fn first_line(bytes: &[u8]) -> String {
    String::from_utf8_lossy(&bytes[..memchr::memchr2(b'\n', b'\r', bytes).unwrap_or(bytes.len())]).into_owned()
}
