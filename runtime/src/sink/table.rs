//! Fills a [`Table`] on all threads.
//!
//! Each worker encodes its rows as small tables, called *pieces*. Every column has its own relay, so several threads
//! append pieces at once, each to another column.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use super::fields::{FieldReader, Fields};
use super::output::Destination;
use super::relay::{Place, Relay, Room};
use crate::base::error::Result;
use crate::chunk::{Chunk, Kernel, Scratch};
use crate::memory::{Charge, Tally};
use crate::pipeline::{Flow, Local, Morsel};
use crate::run::context::{Context, STRIDE};
use crate::table::filling::Filling;
use crate::table::stored::{Gathered, Stored};
use crate::table::whole::WholeColumns;
use crate::table::{Record, Table};

/// Small enough to be appended from the cache, and for the allocator to reuse its memory.
const PIECE_ROWS: usize = STRIDE / 4;

/// In rows, which are charged while they wait. A worker that is ahead can finish two of a file's longest morsels.
const ROOM: Room = Room::PerThread(4 * STRIDE);

pub(crate) struct TableSink<R: Record> {
    encoded: EncodedColumns,
    /// The other columns, together.
    plain: Relay<R::Columns, R::Columns>,
    gathered: OnceLock<Gathered>,
}

struct EncodedColumns {
    /// By field.
    columns: Vec<Option<EncodedColumn>>,
    rows: AtomicUsize,
    /// About the number that will come, or zero.
    expected_rows: usize,
}

struct EncodedColumn {
    relay: Relay<Stored, Stored>,
    /// Whether it is text that has given up its dictionary, so that pieces need not make one.
    is_distinct: AtomicBool,
}

impl<R: Record> TableSink<R> {
    pub fn new(expected_rows: usize) -> Self {
        let encoded = EncodedColumns::new(Table::<R>::new().take_encoded(), expected_rows);
        Self { encoded, plain: Relay::new(R::no_columns(), ROOM), gathered: OnceLock::new() }
    }

    /// After a run that has not failed.
    pub fn into_table(self) -> Table<R> {
        if let Some(gathered) = self.gathered.into_inner() {
            return Table::from_gathered(gathered);
        }
        let EncodedColumns { columns, rows, .. } = self.encoded;
        let mut stored =
            Vec::from_iter(columns.iter().map(|column| column.as_ref().map(|column| column.relay.finish())));
        stored.iter_mut().flatten().for_each(Stored::shrink);
        Table::from_parts(self.plain.finish(), stored, rows.into_inner())
    }

    fn worker<'a>(&'a self, input: Input<'a, R>) -> LocalTable<'a, R> {
        let fillings = Table::<R>::new().take_encoded().into_iter().map(Filling::new).collect();
        LocalTable { shared: self, input, fillings, plain: R::no_columns(), rows: 0 }
    }
}

impl<R: Record + Send> Destination<R> for TableSink<R> {
    fn whole_rows(&self) -> Option<usize> {
        Some(usize::MAX)
    }

    fn columns(&self) -> Option<&OnceLock<Gathered>> {
        R::IS_ENCODED.then_some(&self.gathered)
    }

    fn local<'a>(&'a self, project: Kernel<'a, Vec<R>>) -> Box<dyn Local + 'a> {
        Box::new(self.worker(Input::Rows(project, Vec::new())))
    }

    fn local_by_columns<'a>(&'a self, fields: &Fields<'a, R>) -> Option<Box<dyn Local + 'a>> {
        let input = match *fields {
            Fields::Whole(whole) => {
                Input::Columns(whole.exports().into_iter().map(FieldReader::new).collect(), Some(whole))
            }
            _ if R::IS_ENCODED => Input::Columns(fields.readers(R::FIELDS)?.into_iter().map(Some).collect(), None),
            _ => return None,
        };
        Some(Box::new(self.worker(input)))
    }
}

impl EncodedColumns {
    fn new(empty: Vec<Option<Stored>>, expected_rows: usize) -> Self {
        let column = |empty| EncodedColumn { relay: Relay::new(empty, ROOM), is_distinct: AtomicBool::new(false) };
        Self {
            columns: empty.into_iter().map(|empty| empty.map(column)).collect(),
            rows: AtomicUsize::new(0),
            expected_rows,
        }
    }

    /// Leaves a piece with every column before it feeds any, so that no column waits while this thread is at another.
    fn put(&self, place: Place, fillings: &mut [Filling], rows: usize, context: &Context) -> Result<()> {
        self.rows.fetch_add(rows, Relaxed);
        for (column, filling) in self.columns.iter().zip(fillings) {
            let Some(column) = column else { continue };
            let piece = if rows > 0 { filling.take(column.is_distinct.load(Relaxed)) } else { None };
            column.relay.put(place, piece.map(|piece| (piece, rows)), context)?;
        }
        Ok(())
    }

    fn feed(&self, fillings: &mut [Filling], context: &Context) -> Result<()> {
        for (column, filling) in self.columns.iter().zip(fillings) {
            let Some(EncodedColumn { relay, is_distinct }) = column else { continue };
            relay.feed(context, |stored, piece| {
                stored.append(piece, self.expected_rows);
                is_distinct.store(matches!(stored, Stored::Texts(texts) if !texts.has_dictionary()), Relaxed);
                Ok(())
            })?;
            if let (true, Some(Stored::Texts(texts))) = (is_distinct.load(Relaxed), &mut filling.stored) {
                texts.give_up_dictionary();
            }
        }
        Ok(())
    }
}

enum Input<'a, R> {
    Rows(Kernel<'a, Vec<R>>, Vec<R>),
    /// By field. Those without a reader come from the whole rows.
    Columns(Vec<Option<FieldReader<'a>>>, Option<&'a dyn WholeColumns<R>>),
}

struct LocalTable<'a, R: Record> {
    shared: &'a TableSink<R>,
    input: Input<'a, R>,
    /// These three are the piece in hand.
    fillings: Vec<Filling>,
    plain: R::Columns,
    rows: usize,
}

impl<R: Record> LocalTable<'_, R> {
    fn pass(&mut self, place: Place, context: &Context) -> Result<Flow> {
        let (TableSink { encoded, plain, .. }, rows) = (self.shared, std::mem::take(&mut self.rows));
        encoded.put(place, &mut self.fillings, rows, context)?;
        if !R::IS_ENCODED {
            plain.put(
                place,
                (rows > 0).then(|| (std::mem::replace(&mut self.plain, R::no_columns()), rows)),
                context,
            )?;
            plain.feed(context, |columns, piece| {
                R::append_plain(columns, piece);
                Ok(())
            })?;
        }
        encoded.feed(&mut self.fillings, context).map(|()| Flow::Continue)
    }
}

impl<R: Record + Send> Local for LocalTable<'_, R> {
    fn sink(&mut self, chunk: &Chunk, scratch: &mut Scratch, context: &Context) -> Result<Flow> {
        let (mut mark, mut charge) = (Tally::Rows.mark(), Charge::of(chunk.len() * size_of::<R>(), context.meter())?);
        match &mut self.input {
            Input::Rows(project, rows) => {
                project(chunk, scratch, rows)?;
                charge.follow(&mut mark, context.meter())?;
                rows.drain(..).for_each(|row| row.stage(&mut self.plain, &mut self.fillings));
                self.fillings.iter_mut().for_each(Filling::flush);
            }
            Input::Columns(readers, whole) => {
                copy(readers, chunk, &mut self.fillings, &mut charge, context)?;
                whole.iter().for_each(|whole| whole.push_plain(chunk, &mut self.plain));
            }
        }
        charge.keep();
        self.fillings.iter_mut().flat_map(|filling| &mut filling.stored).for_each(Stored::judge_early);
        self.rows += chunk.len();
        let place = Place { turn: chunk.morsel, is_last: false };
        if self.rows < PIECE_ROWS { Ok(Flow::Continue) } else { self.pass(place, context) }
    }

    fn end_morsel(&mut self, morsel: &Morsel, context: &Context) -> Result<Flow> {
        if let Input::Columns(readers, _) = &mut self.input {
            readers.iter_mut().flatten().for_each(FieldReader::end_morsel);
        }
        self.pass(Place { turn: morsel.number, is_last: true }, context)
    }
}

fn copy(
    readers: &mut [Option<FieldReader<'_>>],
    chunk: &Chunk,
    fillings: &mut [Filling],
    charge: &mut Charge,
    context: &Context,
) -> Result<()> {
    for (reader, filling) in readers.iter_mut().zip(fillings) {
        let Some(reader) = reader else { continue };
        let cells = reader.read(chunk);
        if context.meter().is_some() {
            charge.add(cells.text_bytes(), context.meter())?;
        }
        filling.extend(cells);
    }
    Ok(())
}
