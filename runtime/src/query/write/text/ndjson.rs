//! Writes one JSON object per line.

use std::io::Write;

use super::{PART_BYTES, TextFile};
use crate::base::error::Result;
use crate::encoding::cells::{Cells, is_present};
use crate::files::field::{Cell, Kind, Logical, Type, WriteRow};
use crate::files::spelt::written;
use crate::query::write::sink::{FileFormat, Output, Part, Writer};
use crate::query::write::target::Target;
use crate::query::write::{Columns, RowCells};
use crate::query::{Plan, Query};
use crate::run::context::Context;
use crate::sink::relay::Place;
use crate::value::word::Word;

impl<P: Plan<Row: WriteRow>> Query<P> {
    /// Runs the query and streams its rows, in order, to a file with one JSON object per line.
    ///
    /// A file that is there is replaced only once the new one is complete.
    pub fn write_ndjson(&self, target: impl Target) -> Result<()> {
        self.write(&target, &Ndjson)
    }

    /// As [`Self::write_ndjson`], to any writer. After an error it may have got some of the rows.
    pub fn write_ndjson_to(&self, mut out: impl Write + Send) -> Result<()> {
        self.write_to(&mut out, &Ndjson)
    }
}

struct Ndjson;

struct JsonWriter<'a> {
    /// Each after its key and colon.
    columns: Vec<(Vec<u8>, Type)>,
    file: TextFile<'a>,
}

impl FileFormat for Ndjson {
    fn extension(&self) -> &'static str {
        "ndjson"
    }

    fn writer<'a>(&self, output: Output<'a>, columns: Columns) -> Result<Box<dyn Writer + 'a>> {
        let column = |(name, ty)| {
            let mut key = Vec::new();
            push_key(&mut key, name);
            (key, ty)
        };
        Ok(Box::new(JsonWriter { columns: columns.into_iter().map(column).collect(), file: TextFile::new(output) }))
    }
}

impl Writer for JsonWriter<'_> {
    fn part(&self) -> Box<dyn Part + '_> {
        Box::new(JsonPart { writer: self, text: Vec::new() })
    }

    fn finish(&self, _: &Context) -> Result<()> {
        self.file.finish()
    }
}

struct JsonPart<'w, 'a> {
    writer: &'w JsonWriter<'a>,
    text: Vec<u8>,
}

impl Part for JsonPart<'_, '_> {
    fn push_columns(&mut self, columns: &[Cells<'_>], rows: usize) {
        let writer = self.writer;
        let cell = |column: usize, kind: &Kind, row: usize| match &columns[column] {
            Cells::Words(words) if is_present(words.present, row) => match kind {
                Kind::Float { .. } => Cell::Float(f64::from_stored(words.words[row])),
                _ => Cell::Word(words.words[row]),
            },
            Cells::Texts(texts) => texts.get(row).map_or(Cell::Missing, |text| Cell::Text(text.into())),
            Cells::Words(_) => Cell::Missing,
        };
        for row in 0..rows {
            self.push_row(&|each| {
                writer.columns.iter().enumerate().for_each(|(column, (_, ty))| each(cell(column, &ty.kind, row)))
            });
        }
    }

    fn push_row(&mut self, cells: RowCells<'_>) {
        let (out, mut columns) = (&mut self.text, self.writer.columns.iter());
        out.push(b'{');
        cells(&mut |cell| {
            let (key, ty) = columns.next().expect("a row has a cell for each column");
            out.extend_from_slice(key);
            push_value(out, &cell, ty);
        });
        close(out, b'}');
        out.push(b'\n');
    }

    fn is_full(&self) -> bool {
        self.text.len() >= PART_BYTES
    }

    fn pass(&mut self, place: Place, context: &Context) -> Result<()> {
        self.writer.file.pass(&mut self.text, place, context)
    }
}

/// In place of the last comma, if there is one.
fn close(out: &mut Vec<u8>, mark: u8) {
    out.pop_if(|last| *last == b',');
    out.push(mark);
}

fn push_string(out: &mut Vec<u8>, text: &str) {
    serde_json::to_writer(out, text).expect("a vector takes any bytes");
}

fn push_key(out: &mut Vec<u8>, key: &str) {
    push_string(out, key);
    out.push(b':');
}

/// With a comma after it.
fn push_value(out: &mut Vec<u8>, cell: &Cell<'_>, ty: &Type) {
    match (cell, &ty.kind) {
        (Cell::Missing, _) => out.extend_from_slice(b"null"),
        // Outside its strings, which have them escaped, a line end is only space.
        (Cell::Text(json), _) if ty.is_json() => out.extend(json.bytes().filter(|byte| !b"\r\n".contains(byte))),
        (Cell::Text(text), _) => push_string(out, text),
        (Cell::Struct(cells), Kind::Struct(fields)) => {
            out.push(b'{');
            for (cell, field) in cells.iter().zip(fields.iter()) {
                push_key(out, &field.name);
                push_value(out, cell, &field.ty);
            }
            close(out, b'}');
        }
        (Cell::List(entries), Kind::List(entry))
            if entry.logical == Logical::Entry && !entry.inner(0).kind.is_nested() =>
        {
            out.push(b'{');
            for pair in
                entries.iter().filter_map(|entry| if let Cell::Struct(pair) = entry { Some(pair) } else { None })
            {
                let mut key = Vec::new();
                written::push_cell(&mut key, &pair[0], &entry.inner(0).kind);
                push_key(out, &String::from_utf8_lossy(&key));
                push_value(out, &pair[1], entry.inner(1));
            }
            close(out, b'}');
        }
        (Cell::List(cells), Kind::List(item)) => {
            out.push(b'[');
            cells.iter().for_each(|cell| push_value(out, cell, item));
            close(out, b']');
        }
        // JSON has no number for these.
        (&Cell::Float(float), _) if !float.is_finite() => {
            push_string(
                out,
                if float.is_nan() {
                    "NaN"
                } else if float > 0.0 {
                    "Infinity"
                } else {
                    "-Infinity"
                },
            );
        }
        (_, kind) if kind.is_number() || matches!(kind, Kind::Bool) => written::push_cell(out, cell, kind),
        (_, kind) => {
            out.push(b'"');
            let start = out.len();
            written::push_cell(out, cell, kind);
            if matches!(kind, Kind::Timestamp) {
                out[start + "2000-01-01".len()] = b'T';
                out.extend((ty.logical != Logical::Local).then_some(b'Z'));
            }
            out.push(b'"');
        }
    }
    out.push(b',');
}
