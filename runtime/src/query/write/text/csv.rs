//! Writes CSV.

use std::io::{self, Write};

use super::quotes::{push_cell, push_text};
use super::slots::{self, Entries, Slot};
use super::{PART_BYTES, TextFile};
use crate::base::error::Result;
use crate::encoding::cells::{Cells, is_present};
use crate::files::field::{Cell, Kind, WriteRow};
use crate::files::inputs::io_error;
use crate::query::write::sink::{FileFormat, Output, Part, Writer};
use crate::query::write::target::Target;
use crate::query::write::{Columns, RowCells};
use crate::query::{Plan, Query};
use crate::run::context::Context;
use crate::sink::relay::Place;

/// The rows whose values are spelt ahead. Their slots stay in the nearest cache.
const STRIP_ROWS: usize = 32;

/// Who a CSV file is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CsvStyle {
    /// Programs: every value reads back as it was. `None` is nothing, and empty text is `""`.
    Exact,
    /// People: text that a spreadsheet would run as a formula gets a `'` in front. The file has a
    /// byte-order mark and CRLF line ends.
    Spreadsheet,
}

impl<P: Plan<Row: WriteRow>> Query<P> {
    /// Runs the query and streams its rows, in order, to a CSV file with a header.
    ///
    /// A file that is there is replaced only once the new one is complete. Lists and structs cannot be written.
    pub fn write_csv(&self, target: impl Target, style: CsvStyle) -> Result<()> {
        self.write(&target, &style)
    }

    /// As [`Self::write_csv`], to any writer. After an error it may have got some of the rows.
    pub fn write_csv_to(&self, mut out: impl Write + Send, style: CsvStyle) -> Result<()> {
        self.write_to(&mut out, &style)
    }
}

struct CsvWriter<'a> {
    lines: Lines,
    file: TextFile<'a>,
}

impl FileFormat for CsvStyle {
    fn extension(&self) -> &'static str {
        "csv"
    }

    fn writer<'a>(&self, output: Output<'a>, columns: Columns) -> Result<Box<dyn Writer + 'a>> {
        let failed = |cause| io_error("write", output.name, cause);
        if let Some((name, ty)) = columns.iter().find(|(_, ty)| ty.kind.is_nested()) {
            let (what, fix) =
                if matches!(ty.kind, Kind::List(_)) { ("list", "unnest it") } else { ("struct", "select its fields") };
            return Err(failed(io::Error::other(format!(
                "CSV cannot hold the {what} `{name}`: {fix}, or write Parquet or NDJSON"
            ))));
        }
        let lines = Lines { kinds: columns.iter().map(|(_, ty)| ty.kind.clone()).collect(), style: *self };
        let mut header = Vec::from(if *self == Self::Spreadsheet { "\u{FEFF}" } else { "" });
        lines.push_row(&mut header, &|each| columns.iter().for_each(|&(name, _)| each(Cell::Text(name.into()))));
        output.out.write_all(&header).map_err(failed)?;
        Ok(Box::new(CsvWriter { lines, file: TextFile::new(output) }))
    }
}

impl Writer for CsvWriter<'_> {
    fn part(&self) -> Box<dyn Part + '_> {
        Box::new(CsvPart {
            writer: self,
            text: Vec::new(),
            slots: Vec::new(),
            entries: vec![Entries::default(); self.lines.kinds.len()],
        })
    }

    fn finish(&self, _: &Context) -> Result<()> {
        self.file.finish()
    }
}

struct CsvPart<'w, 'a> {
    writer: &'w CsvWriter<'a>,
    text: Vec<u8>,
    /// Of a strip, row by row.
    slots: Vec<Slot>,
    /// By column.
    entries: Vec<Entries>,
}

impl Part for CsvPart<'_, '_> {
    fn push_columns(&mut self, columns: &[Cells<'_>], rows: usize) {
        let (Self { writer: CsvWriter { lines, .. }, text, slots, entries }, width) = (self, columns.len());
        slots.resize(STRIP_ROWS * width, Slot::UNSPELT);
        for start in (0..rows).step_by(STRIP_ROWS) {
            let strip = start..rows.min(start + STRIP_ROWS);
            for (column, (cells, entries)) in columns.iter().zip(&mut *entries).enumerate() {
                let own = slots[column..].iter_mut().step_by(width);
                slots::fill(own, (cells, strip.clone()), (&lines.kinds[column], lines.style), entries);
            }
            for row in strip {
                for (column, slot) in slots[(row - start) * width..][..width].iter().enumerate() {
                    if !slot.push_to(text) {
                        lines.push_unspelt(text, &columns[column], column, row);
                    }
                }
                lines.end(text);
            }
        }
    }

    fn push_row(&mut self, cells: RowCells<'_>) {
        self.writer.lines.push_row(&mut self.text, cells);
    }

    fn is_full(&self) -> bool {
        self.text.len() >= PART_BYTES
    }

    fn pass(&mut self, place: Place, context: &Context) -> Result<()> {
        if place.is_last {
            self.entries.iter_mut().for_each(Entries::clear);
        }
        self.writer.file.pass(&mut self.text, place, context)
    }
}

struct Lines {
    kinds: Vec<Kind>,
    style: CsvStyle,
}

impl Lines {
    fn push_row(&self, out: &mut Vec<u8>, cells: RowCells<'_>) {
        let mut kinds = self.kinds.iter();
        cells(&mut |cell| {
            push_cell(out, &cell, kinds.next().expect("a row has a cell for each column"), self.style);
            out.push(b',');
        });
        self.end(out);
    }

    #[inline(never)]
    fn push_unspelt(&self, out: &mut Vec<u8>, cells: &Cells<'_>, column: usize, row: usize) {
        match cells {
            Cells::Words(words) if is_present(words.present, row) => {
                push_cell(out, &Cell::Word(words.words[row]), &self.kinds[column], self.style);
            }
            Cells::Texts(texts) if let Some(text) = texts.get(row) => push_text(out, text, self.style),
            _ => {}
        }
        out.push(b',');
    }

    /// In place of the last comma.
    #[inline]
    fn end(&self, out: &mut Vec<u8>) {
        out.truncate(out.len() - self.kinds.len().min(1));
        if self.style == CsvStyle::Spreadsheet {
            out.push(b'\r');
        }
        out.push(b'\n');
    }
}
