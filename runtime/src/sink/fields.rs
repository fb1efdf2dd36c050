//! Reads the fields of a result straight from the columns of tables and files, with no rows in between.

use crate::chunk::Chunk;
use crate::encoding::cells::{CellBuffer, Cells, is_present};
use crate::key::export::{Export, Exported};
use crate::table::whole::WholeColumns;

pub(crate) type Exports<'a> = &'a [(&'static str, Option<Export<'a>>)];

/// Where the fields of a result's rows are.
pub(crate) enum Fields<'a, R> {
    /// Only a kernel can make them.
    Computed,
    Named(Exports<'a>),
    Whole(&'a dyn WholeColumns<R>),
}

impl<'a, R> Fields<'a, R> {
    /// A reader for each of the row's fields, which have these names, if all can be read.
    pub fn readers(&self, names: &[&str]) -> Option<Vec<FieldReader<'a>>> {
        match *self {
            Self::Computed => None,
            Self::Named(exports) => named(exports, names),
            Self::Whole(whole) => whole.exports().into_iter().map(FieldReader::new).collect(),
        }
    }
}

fn named<'a>(exports: Exports<'a>, names: &[&str]) -> Option<Vec<FieldReader<'a>>> {
    names.iter().map(|name| FieldReader::new(exports.iter().find(|export| export.0 == *name)?.1)).collect()
}

/// One field in one worker.
pub(crate) struct FieldReader<'a> {
    export: Export<'a>,
    buffer: CellBuffer,
    /// Of the optional side of an outer join.
    present: Vec<bool>,
}

impl<'a> FieldReader<'a> {
    /// `None` unless it is the column of a source.
    pub fn new(export: Option<Export<'a>>) -> Option<Self> {
        let export = export.filter(|export| !matches!(export.values, Exported::Words(_) | Exported::Interned(..)))?;
        Some(Self { export, buffer: CellBuffer::default(), present: Vec::new() })
    }

    pub fn read(&mut self, chunk: &Chunk) -> Cells<'_> {
        let (Export { slot, marker, values }, buffer) = (self.export, &mut self.buffer);
        let cells = match values {
            Exported::Integers(integers) => integers.cells(chunk, slot, &mut buffer.decoded),
            Exported::Texts(texts) => texts.cells(chunk, slot, &mut buffer.decoded),
            Exported::Batches(batches, field) => batches.cells(field, chunk, buffer),
            Exported::Words(_) | Exported::Interned(..) => unreachable!("a grouping's columns get no reader"),
        };
        let Some(marker) = marker else { return cells };
        self.present.clear();
        let matches = chunk.ids(marker).iter().enumerate();
        self.present.extend(matches.map(|(row, &matches)| matches > 0 && is_present(cells.present(), row)));
        cells.with_present(&self.present)
    }

    /// The next morsel of a file has other dictionaries.
    pub fn end_morsel(&mut self) {
        self.buffer.dictionary = None;
    }
}
