//! Writes CSV. Each worker formats its own morsels, and a relay appends their text to the file.

mod slots;
mod values;

use std::io::{self, Write};
use std::path::Path;
use std::sync::Mutex;

use self::slots::{Entries, Slot};
use self::values::{push_cell, push_text, push_word};
use super::RowCells;
use super::sink::{Part, Writer};
use crate::base::error::Result;
use crate::base::locks::lock;
use crate::encoding::cells::{Cells, is_present};
use crate::files::field::{Cell, Kind, Type, WriteRow};
use crate::files::paths::io_error;
use crate::query::{Plan, Query};
use crate::run::context::Context;
use crate::sink::relay::{Place, Relay, Room};

/// Text is passed on at this size, so that the worker whose turn it is writes it from the cache.
const PART_BYTES: usize = 1 << 18;

/// The rows whose values are spelt ahead. Their slots stay in the nearest cache.
const STRIP_ROWS: usize = 32;

/// In bytes. A worker that is ahead can finish a morsel of rows that are 256 bytes long.
const ROOM: Room = Room::PerThread(1 << 24);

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
    /// A file that is there is replaced only once the new one is complete. Lists cannot be written.
    pub fn write_csv(&self, path: impl AsRef<Path>, style: CsvStyle) -> Result<()> {
        let path = path.as_ref();
        super::file::replace(path, &mut |out| {
            let writer = CsvWriter::new(out, path, self.columns(), style);
            self.write_with(&writer.map_err(|cause| io_error("write", path, cause))?)
        })
    }
}

struct CsvWriter<'a> {
    path: &'a Path,
    lines: Lines,
    file: Relay<Vec<u8>, &'a mut (dyn Write + Send)>,
    /// Buffers that were written. Fresh ones would cost a page fault for every 4 KB of the file.
    spare: Mutex<Vec<Vec<u8>>>,
}

impl<'a> CsvWriter<'a> {
    fn new(
        out: &'a mut (dyn Write + Send),
        path: &'a Path,
        columns: Vec<(&'static str, Type)>,
        style: CsvStyle,
    ) -> io::Result<Self> {
        if let Some((name, _)) = columns.iter().find(|(_, ty)| matches!(ty.kind, Kind::List(_))) {
            return Err(io::Error::other(format!("CSV cannot hold the list `{name}`: unnest it, or write Parquet")));
        }
        let lines = Lines { kinds: columns.iter().map(|(_, ty)| ty.kind.clone()).collect(), style };
        let mut header = Vec::from(if style == CsvStyle::Spreadsheet { "\u{FEFF}" } else { "" });
        lines.push_row(&mut header, &|each| columns.iter().for_each(|&(name, _)| each(Cell::Text(name.into()))));
        out.write_all(&header)?;
        Ok(Self { path, lines, file: Relay::new(out, ROOM), spare: Mutex::default() })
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
        self.file.finish().flush().map_err(|cause| io_error("write", self.path, cause))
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
        let CsvWriter { path, file, spare, .. } = self.writer;
        if place.is_last {
            self.entries.iter_mut().for_each(Entries::clear);
        }
        let part = (!self.text.is_empty()).then(|| {
            let text = std::mem::replace(&mut self.text, lock(spare).pop().unwrap_or_default());
            // A short text can hold a large buffer. The half of one that has doubled is untouched.
            let bytes = text.len().max(text.capacity() / 2);
            (text, bytes)
        });
        file.put(place, part, context)?;
        file.feed(context, |out, mut text| {
            out.write_all(&text).map_err(|cause| io_error("write", path, cause))?;
            text.clear();
            lock(spare).push(text);
            Ok(())
        })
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
                push_word(out, words.words[row], &self.kinds[column], self.style);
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
