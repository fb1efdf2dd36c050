//! Writes CSV.

use std::fmt::Write as _;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::Cells;
use crate::base::error::Result;
use crate::files::field::{Cell, Kind, Type, WriteRow};
use crate::files::paths::io_error;
use crate::query::{Plan, Query};
use crate::value::date::Date;
use crate::value::duration::SignedDuration;
use crate::value::timestamp::Timestamp;
use crate::value::word::Word;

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
        let failed = |cause| io_error("write", path, cause);
        super::file::replace(path, &mut |file| {
            let mut writer = Writer::new(file, self.columns(), style).map_err(failed)?;
            self.try_for_each(|row| writer.row(&|each| row.cells(each)).map_err(failed))?;
            writer.out.flush().map_err(failed)
        })
    }
}

struct Writer<'a> {
    out: BufWriter<&'a std::fs::File>,
    columns: Vec<(&'static str, Type)>,
    style: CsvStyle,
    line: String,
}

impl<'a> Writer<'a> {
    fn new(file: &'a std::fs::File, columns: Vec<(&'static str, Type)>, style: CsvStyle) -> io::Result<Self> {
        if let Some((name, _)) = columns.iter().find(|(_, ty)| matches!(ty.kind, Kind::List(_))) {
            return Err(io::Error::other(format!("CSV cannot hold the list `{name}`: unnest it, or write Parquet")));
        }
        let names: Vec<_> = columns.iter().map(|&(name, _)| name).collect();
        let mut writer = Self { out: BufWriter::with_capacity(1 << 16, file), columns, style, line: String::new() };
        if style == CsvStyle::Spreadsheet {
            writer.out.write_all("\u{FEFF}".as_bytes())?;
        }
        writer.row(&|each| names.iter().for_each(|&name| each(Cell::Text(name.into()))))?;
        Ok(writer)
    }

    fn row(&mut self, cells: Cells<'_>) -> io::Result<()> {
        let (line, mut columns) = (&mut self.line, self.columns.iter());
        line.clear();
        cells(&mut |cell| {
            let kind = &columns.next().expect("a row has a cell for each column").1.kind;
            push_cell(line, &cell, kind, self.style).expect("a string takes any text");
            line.push(',');
        });
        line.pop();
        line.push_str(if self.style == CsvStyle::Spreadsheet { "\r\n" } else { "\n" });
        self.out.write_all(line.as_bytes())
    }
}

fn push_cell(line: &mut String, cell: &Cell<'_>, kind: &Kind, style: CsvStyle) -> std::fmt::Result {
    match (cell, kind) {
        (Cell::Missing | Cell::List(_), _) => Ok(()),
        (Cell::Text(text), _) => push_text(line, text, style),
        (Cell::Float(float), Kind::Float { wide: false }) => write!(line, "{:?}", *float as f32),
        (Cell::Float(float), _) => write!(line, "{float:?}"),
        (&Cell::Wide(units), _) => push_decimal(line, units, kind.scale()),
        (&Cell::Word(word), Kind::Bool) => write!(line, "{}", bool::from_word(word)),
        (&Cell::Word(word), Kind::Date) => write!(line, "{}", Date::from_word(word)),
        (&Cell::Word(word), Kind::Timestamp) => write!(line, "{}", Timestamp::from_word(word)),
        (&Cell::Word(word), Kind::Duration) => push_text(line, &SignedDuration::from_word(word).to_string(), style),
        (&Cell::Word(word), Kind::Integer { signed: false, .. }) => write!(line, "{}", u64::from_word(word)),
        (&Cell::Word(units), _) => push_decimal(line, units.into(), kind.scale()),
    }
}

fn push_decimal(line: &mut String, units: i128, scale: u32) -> std::fmt::Result {
    let (sign, one, width) = (if units < 0 { "-" } else { "" }, 10_u128.pow(scale), scale as usize);
    if scale == 0 {
        write!(line, "{units}")
    } else {
        write!(line, "{sign}{}.{:0width$}", units.unsigned_abs() / one, units.unsigned_abs() % one)
    }
}

fn push_text(line: &mut String, text: &str, style: CsvStyle) -> std::fmt::Result {
    let is_formula = style == CsvStyle::Spreadsheet
        && (text.starts_with(['\t', '\r'])
            || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']));
    // Every separator is quoted, since a reader in another locale splits at another one.
    let is_plain =
        !text.is_empty() && text.trim() == text && !text.contains([',', ';', '\t', '|', '"', '\r', '\n', '\u{FEFF}']);
    if is_plain && !is_formula {
        line.write_str(text)
    } else {
        write!(line, "\"{}{}\"", if is_formula { "'" } else { "" }, text.replace('"', "\"\""))
    }
}
