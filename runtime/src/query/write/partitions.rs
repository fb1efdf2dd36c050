//! Writes rows into folders named `key=value`.
//!
//! The rows of each folder wait in memory, and become a file when they, or those of all folders, are many. So few files
//! are open at once, however many folders there are.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Mutex;

use super::file::WriteAll;
use super::sink::{FileFormat, Output, Part, Writer};
use super::{Columns, RowCells};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::locks::{lock, take};
use crate::encoding::cells::Cells;
use crate::files::columns::{Builder, Column};
use crate::files::field::{Cell, folded};
use crate::files::inputs::folders;
use crate::files::spelt::written;
use crate::run::context::Context;
use crate::sink::relay::{Place, Relay, Room};

/// As [`Cell::bytes`] counts them: of a file, of all that waits, and of what a worker passes on at once.
const FILE_BYTES: usize = 1 << 27;
const WAITING_BYTES: usize = 1 << 28;
const PART_BYTES: usize = 1 << 23;

/// What a folder's rows take for each column, however few they are.
const COLUMN_BYTES: usize = 256;

/// Takes whole files.
pub(super) trait Folder: Sync {
    /// For a message.
    fn name(&self) -> String;

    fn put(&self, below: &str, write: WriteAll<'_>) -> Result<()>;
}

pub(super) struct PartitionWriter<'a> {
    folder: &'a dyn Folder,
    /// How the names of its files start.
    stem: &'a str,
    format: &'a dyn FileFormat,
    all: Columns,
    /// The positions of the keys among those, and the columns without them.
    keys: Vec<usize>,
    stored: Columns,
    waiting: Relay<Vec<(String, Rows)>, Waiting>,
    /// Each with the path of its file. No worker has begun to write them.
    full: Mutex<Vec<(String, Rows)>>,
}

struct Rows {
    builders: Vec<Builder>,
    count: usize,
    bytes: usize,
}

#[derive(Default)]
struct Waiting {
    /// Each with the number of its files so far.
    folders: BTreeMap<String, (Option<Rows>, usize)>,
    bytes: usize,
}

impl<'a> PartitionWriter<'a> {
    pub fn new(
        (folder, stem): (&'a dyn Folder, &'a str),
        format: &'a dyn FileFormat,
        all: Columns,
        names: &[String],
    ) -> Result<Self> {
        let refuse = |problem: String| {
            Error::new(ErrorKind::InvalidArgument, format!("cannot write {}: {problem}", folder.name()))
        };
        let mut keys = Vec::new();
        for name in names {
            let position = |test: &dyn Fn(&str) -> bool| all.iter().position(|(column, _)| test(column));
            let found =
                position(&|column| column == name).or_else(|| position(&|column| folded(column).eq(folded(name))));
            let known = || Vec::from_iter(all.iter().map(|(column, _)| format!("`{column}`"))).join(", ");
            let key = found.ok_or_else(|| {
                refuse(format!("there is no column {name:?} to partition by; the rows have {}", known()))
            })?;
            if all[key].1.kind.is_nested() || keys.contains(&key) {
                return Err(refuse(format!(
                    "the column {name:?} is nested or named twice, and so cannot name folders"
                )));
            }
            keys.push(key);
        }
        let stored =
            Vec::from_iter((0..all.len()).filter(|column| !keys.contains(column)).map(|column| all[column].clone()));
        if stored.is_empty() {
            return Err(refuse("all columns name folders, and none is left for the files".to_owned()));
        }
        // It refuses a column that it cannot hold, also if there are no rows.
        drop(format.writer(Output { out: &mut io::sink(), name: &folder.name() }, stored.clone())?);
        let waiting = Relay::new(Waiting::default(), Room::PerThread(2 * PART_BYTES));
        Ok(Self { folder, stem, format, all, keys, stored, waiting, full: Mutex::default() })
    }

    /// Makes files of the rows that pass the test.
    fn flush(&self, waiting: &mut Waiting, is_due: impl Fn(&Rows) -> bool) {
        for (folder, (rows, files)) in &mut waiting.folders {
            let Some(rows) = rows.take_if(|rows| is_due(rows)) else { continue };
            (waiting.bytes, *files) = (waiting.bytes - rows.bytes, *files + 1);
            lock(&self.full)
                .push((format!("{folder}{}-{:05}.{}", self.stem, *files - 1, self.format.extension()), rows));
        }
    }

    fn add(&self, waiting: &mut Waiting, part: Vec<(String, Rows)>) {
        let mut has_full = false;
        for (folder, rows) in part {
            let overhead = self.stored.len() * COLUMN_BYTES;
            let own = waiting.folders.entry(folder).or_default().0.get_or_insert_with(|| {
                waiting.bytes += overhead;
                Rows { bytes: overhead, ..self.no_rows() }
            });
            own.builders.iter_mut().zip(rows.builders).for_each(|(own, builder)| own.append(builder));
            (own.count, own.bytes, waiting.bytes) =
                (own.count + rows.count, own.bytes + rows.bytes, waiting.bytes + rows.bytes);
            has_full |= own.bytes >= FILE_BYTES;
        }
        if waiting.bytes >= WAITING_BYTES {
            let mean = waiting.bytes / waiting.folders.values().filter(|(rows, _)| rows.is_some()).count();
            self.flush(waiting, |rows| rows.bytes >= mean.min(FILE_BYTES));
        } else if has_full {
            self.flush(waiting, |rows| rows.bytes >= FILE_BYTES);
        }
    }

    fn no_rows(&self) -> Rows {
        Rows { builders: self.stored.iter().map(|(_, ty)| Builder::new(ty)).collect(), count: 0, bytes: 0 }
    }

    fn write(&self, (path, Rows { builders, count, .. }): (String, Rows), context: &Context) -> Result<()> {
        let (columns, name) =
            (Vec::from_iter(builders.into_iter().map(Builder::finish)), format!("{}/{path}", self.folder.name()));
        self.folder.put(&path, &mut |out: &mut (dyn Write + Send)| {
            let writer = self.format.writer(Output { out, name: &name }, self.stored.clone())?;
            let mut part = writer.part();
            for row in 0..count {
                context.pace(row)?;
                part.push_row(&|each| columns.iter().for_each(|column| each(column.cell(row))));
                if part.is_full() {
                    part.pass(Place { turn: 0, is_last: false }, context)?;
                }
            }
            part.pass(Place { turn: 0, is_last: true }, context)?;
            writer.finish(context)
        })
    }
}

impl Writer for PartitionWriter<'_> {
    fn part(&self) -> Box<dyn Part + '_> {
        let (values, folders) = (vec![Vec::new(); self.keys.len()], Default::default());
        Box::new(PartitionPart { writer: self, rows: self.no_rows(), values, folders })
    }

    fn takes_columns(&self) -> bool {
        false
    }

    fn finish(&self, context: &Context) -> Result<()> {
        self.flush(&mut self.waiting.finish(), |_| true);
        let files = take(&self.full);
        // A file takes long however few rows it has.
        context.map(usize::MAX, files, &|file| self.write(file, context)).map(drop)
    }
}

struct PartitionPart<'w, 'a> {
    writer: &'w PartitionWriter<'a>,
    rows: Rows,
    /// By key: the text of its value in the row in hand, after a byte that says that there is one.
    values: Vec<Vec<u8>>,
    /// By such values: their rows.
    folders: foldhash::HashMap<Vec<Vec<u8>>, Vec<u32>>,
}

impl Part for PartitionPart<'_, '_> {
    fn push_columns(&mut self, _: &[Cells<'_>], _: usize) {
        unreachable!("its writer takes no columns");
    }

    fn push_row(&mut self, cells: RowCells<'_>) {
        let (Self { writer, rows, values, folders }, mut column) = (self, 0);
        let mut builders = rows.builders.iter_mut();
        cells(&mut |cell| {
            if let Some(key) = writer.keys.iter().position(|&key| key == column) {
                values[key].clear();
                values[key].extend((!matches!(cell, Cell::Missing)).then_some(1));
                written::push_cell(&mut values[key], &cell, &writer.all[column].1.kind);
            } else {
                rows.bytes += cell.bytes();
                builders.next().expect("a row has a cell for each column").push(cell);
            }
            column += 1;
        });
        match folders.get_mut(&*values) {
            Some(own) => own.push(rows.count as u32),
            None => {
                folders.insert(values.clone(), vec![rows.count as u32]);
                rows.bytes += rows.builders.len() * COLUMN_BYTES;
            }
        }
        rows.count += 1;
    }

    fn is_full(&self) -> bool {
        self.rows.bytes >= PART_BYTES
    }

    fn pass(&mut self, place: Place, context: &Context) -> Result<()> {
        let writer = self.writer;
        let Rows { builders, bytes, .. } = std::mem::replace(&mut self.rows, writer.no_rows());
        let columns = Vec::from_iter(builders.into_iter().map(Builder::finish));
        let of_folder = |(values, ids): (Vec<Vec<u8>>, Vec<u32>)| {
            let level = |(&key, value): (&usize, &Vec<u8>)| {
                folders::name(writer.all[key].0, value.get(1..).map(String::from_utf8_lossy).as_deref()) + "/"
            };
            let mut rows = Rows { count: ids.len(), ..writer.no_rows() };
            for (builder, column) in rows.builders.iter_mut().zip(&columns) {
                for cell in ids.iter().map(|&row| Column::cell(column, row as usize)) {
                    rows.bytes += cell.bytes();
                    builder.push(cell);
                }
            }
            (writer.keys.iter().zip(&values).map(level).collect(), rows)
        };
        writer.waiting.put(place, Some((self.folders.drain().map(of_folder).collect(), bytes)), context)?;
        writer.waiting.feed(context, |waiting, part| {
            writer.add(waiting, part);
            Ok(())
        })?;
        std::iter::from_fn(|| lock(&writer.full).pop()).try_for_each(|file| writer.write(file, context))
    }
}
