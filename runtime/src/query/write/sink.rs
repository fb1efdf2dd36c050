//! The end of a query that writes a file. Each worker turns its own morsels into parts of that file.

use std::io::Write;

use super::{Columns, RowCells, with_cells};
use crate::base::error::Result;
use crate::chunk::{Chunk, Kernel, Scratch};
use crate::encoding::cells::Cells;
use crate::files::field::WriteRow;
use crate::pipeline::{Flow, Local, Morsel};
use crate::query::{Plan, Query};
use crate::run::context::Context;
use crate::run::link::Link;
use crate::sink::fields::{FieldReader, Fields};
use crate::sink::output::Destination;
use crate::sink::relay::Place;

/// Where the bytes of one file go.
pub(super) struct Output<'a> {
    pub out: &'a mut (dyn Write + Send),
    /// For a message.
    pub name: &'a str,
}

pub(super) trait FileFormat: Sync {
    fn extension(&self) -> &'static str;

    fn writer<'a>(&self, output: Output<'a>, columns: Columns) -> Result<Box<dyn Writer + 'a>>;
}

/// A file format's side of a write.
pub(super) trait Writer: Sync {
    fn part(&self) -> Box<dyn Part + '_>;

    /// Whether its parts have [`Part::push_columns`].
    fn takes_columns(&self) -> bool {
        true
    }

    /// Runs once, after all parts have been passed.
    fn finish(&self, context: &Context) -> Result<()>;
}

/// The rows that one worker has not passed on yet. They are of one morsel.
pub(super) trait Part: Send {
    fn push_columns(&mut self, columns: &[Cells<'_>], rows: usize);

    fn push_row(&mut self, cells: RowCells<'_>);

    fn is_full(&self) -> bool;

    fn pass(&mut self, place: Place, context: &Context) -> Result<()>;
}

impl<P: Plan<Row: WriteRow>> Query<P> {
    pub(super) fn write_with(&self, link: Option<&dyn Link>, writer: &dyn Writer) -> Result<()> {
        self.run_linked(link, &WriterSink(writer, self.column), |context| writer.finish(context))
    }
}

/// With the name of the column, if the rows are single values.
struct WriterSink<'w>(&'w dyn Writer, &'static str);

impl<R: WriteRow + Send> Destination<R> for WriterSink<'_> {
    fn local<'a>(&'a self, project: Kernel<'a, Vec<R>>) -> Box<dyn Local + 'a> {
        Box::new(ByRows { project, rows: Vec::new(), part: self.0.part(), single: self.1 })
    }

    fn local_by_columns<'a>(&'a self, fields: &Fields<'a, R>) -> Option<Box<dyn Local + 'a>> {
        Some(Box::new(ByColumns {
            readers: fields.readers(R::GATHERED.filter(|_| self.0.takes_columns())?)?,
            part: self.0.part(),
        }))
    }
}

struct ByRows<'a, R> {
    project: Kernel<'a, Vec<R>>,
    rows: Vec<R>,
    single: &'static str,
    part: Box<dyn Part + 'a>,
}

impl<R: WriteRow + Send> Local for ByRows<'_, R> {
    fn sink(&mut self, chunk: &Chunk, scratch: &mut Scratch, context: &Context) -> Result<Flow> {
        (self.project)(chunk, scratch, &mut self.rows)?;
        for row in self.rows.drain(..) {
            with_cells(&row, self.single, &mut |cells| {
                self.part.push_row(cells);
                Ok(())
            })?;
            pass_if_full(&mut *self.part, chunk, context)?;
        }
        Ok(Flow::Continue)
    }

    fn end_morsel(&mut self, morsel: &Morsel, context: &Context) -> Result<Flow> {
        self.part.pass(Place { turn: morsel.number, is_last: true }, context).map(|()| Flow::Continue)
    }
}

struct ByColumns<'a> {
    readers: Vec<FieldReader<'a>>,
    part: Box<dyn Part + 'a>,
}

impl Local for ByColumns<'_> {
    fn sink(&mut self, chunk: &Chunk, _: &mut Scratch, context: &Context) -> Result<Flow> {
        self.part.push_columns(&Vec::from_iter(self.readers.iter_mut().map(|reader| reader.read(chunk))), chunk.len());
        pass_if_full(&mut *self.part, chunk, context).map(|()| Flow::Continue)
    }

    fn end_morsel(&mut self, morsel: &Morsel, context: &Context) -> Result<Flow> {
        self.readers.iter_mut().for_each(FieldReader::end_morsel);
        self.part.pass(Place { turn: morsel.number, is_last: true }, context).map(|()| Flow::Continue)
    }
}

#[inline]
fn pass_if_full(part: &mut dyn Part, chunk: &Chunk, context: &Context) -> Result<()> {
    if part.is_full() { part.pass(Place { turn: chunk.morsel, is_last: false }, context) } else { Ok(()) }
}
