//! Writes Parquet.
//!
//! Workers make a [`Piece`] of each morsel. A first relay only deals the pieces to row groups, in order. Any worker
//! then encodes and compresses a whole group, and a second relay appends the groups to the file.

mod packing;
mod pages;
mod piece;
mod texts;
mod words;

use std::collections::VecDeque;
use std::io::{BufWriter, Write};
use std::sync::{Arc, Mutex};

use arrow_schema::{Schema, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::ColumnDescPtr;

use self::pages::EncodedChunk;
use self::piece::{Piece, PieceBuilder, PieceColumn, needs_arrays};
use super::sink::{FileFormat, Output, Part, Writer};
use super::target::Target;
use super::{Columns, RowCells};
use crate::base::error::{Error, Result};
use crate::base::locks::{into_inner, lock};
use crate::encoding::cells::Cells;
use crate::files::columns::arrow_field;
use crate::files::field::WriteRow;
use crate::files::inputs::io_error;
use crate::query::{Plan, Query};
use crate::run::context::Context;
use crate::sink::relay::{Place, Relay, Room};
use crate::table::stored::Stored;

/// A row group ends with the piece that brings it to either, so that readers get morsels and memory is bounded.
const GROUP_ROWS: usize = 100_000;
const GROUP_BYTES: usize = 1 << 26;

/// A long morsel is passed on in pieces of either size.
const PIECE_ROWS: usize = 1 << 17;
const PIECE_BYTES: usize = 1 << 25;

/// The crate copies a chunk in steps of 8 KB, which would each be a system call.
const BUFFER_BYTES: usize = 1 << 18;

impl<P: Plan<Row: WriteRow>> Query<P> {
    /// Runs the query and streams its rows, in order, to a Parquet file with Snappy compression.
    ///
    /// A file that is there is replaced only once the new one is complete.
    pub fn write_parquet(&self, target: impl Target) -> Result<()> {
        self.write(&target, &Parquet)
    }

    /// As [`Self::write_parquet`], to any writer. After an error it may have got a part of the file.
    pub fn write_parquet_to(&self, mut out: impl Write + Send) -> Result<()> {
        self.write_to(&mut out, &Parquet)
    }
}

struct Parquet;

impl FileFormat for Parquet {
    fn extension(&self) -> &'static str {
        "parquet"
    }

    fn writer<'a>(&self, Output { out, name }: Output<'a>, columns: Columns) -> Result<Box<dyn Writer + 'a>> {
        Ok(Box::new(ParquetWriter::new(out, name, columns).map_err(|cause| failure(name, cause))?))
    }
}

fn failure(name: &str, cause: ParquetError) -> Error {
    io_error("write", name, cause.into())
}

type FileWriter<'a> = SerializedFileWriter<BufWriter<&'a mut (dyn Write + Send)>>;

struct ParquetWriter<'a> {
    name: &'a str,
    types: Columns,
    schema: SchemaRef,
    /// By field.
    leaves: Vec<Vec<ColumnDescPtr>>,
    stock: ArrowRowGroupWriterFactory,
    pieces: Relay<Piece, Group>,
    /// Those that no worker has begun to encode.
    full: Mutex<VecDeque<Group>>,
    file: Relay<Vec<Encoded>, FileWriter<'a>>,
}

#[derive(Default)]
struct Group {
    number: usize,
    pieces: Vec<Piece>,
    rows: usize,
    bytes: usize,
}

enum Encoded {
    Own(EncodedChunk),
    Stock(ArrowColumnChunk),
}

impl<'a> ParquetWriter<'a> {
    fn new(out: &'a mut (dyn Write + Send), name: &'a str, types: Columns) -> Result<Self, ParquetError> {
        let schema = Arc::new(Schema::new(Vec::from_iter(types.iter().map(|(name, ty)| arrow_field(name, ty)))));
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let out = BufWriter::with_capacity(BUFFER_BYTES, out);
        let (file, stock) =
            ArrowWriter::try_new(out, Arc::clone(&schema), Some(properties))?.into_serialized_writer()?;
        let mut leaves = vec![Vec::new(); types.len()];
        for (leaf, column) in file.schema_descr().columns().iter().enumerate() {
            leaves[file.schema_descr().get_column_root_idx(leaf)].push(Arc::clone(column));
        }
        Ok(Self {
            name,
            types,
            schema,
            leaves,
            stock,
            pieces: Relay::new(Group::default(), Room::PerThread(PIECE_BYTES)),
            full: Mutex::default(),
            // A group weighs one, as does its turn.
            file: Relay::new(file, Room::PerThread(2)),
        })
    }

    fn deal(&self, place: Place, piece: Option<Piece>, context: &Context) -> Result<()> {
        self.pieces.put(
            place,
            piece.map(|piece| (piece.bytes, piece)).map(|(bytes, piece)| (piece, bytes)),
            context,
        )?;
        self.pieces.feed(context, |group, piece| {
            (group.rows, group.bytes) = (group.rows + piece.rows, group.bytes + piece.bytes);
            group.pieces.push(piece);
            if group.rows >= GROUP_ROWS || group.bytes >= GROUP_BYTES {
                let next = Group { number: group.number + 1, ..Group::default() };
                lock(&self.full).push_back(std::mem::replace(group, next));
            }
            Ok(())
        })?;
        // Groups are begun in order, so the one that the file waits for is always in some thread's hands.
        std::iter::from_fn(|| lock(&self.full).pop_front()).try_for_each(|group| self.write(group, false, context))
    }

    /// The columns of the last group are shared among the threads, which have nothing else left to do.
    fn write(&self, Group { number, pieces, rows, .. }: Group, is_last: bool, context: &Context) -> Result<()> {
        let (failed, mut pieces) = (|cause| failure(self.name, cause), pieces.into_iter());
        let Some(mut all) = pieces.next() else { return Ok(()) };
        pieces.try_for_each(|piece| context.check().map(|()| all.append(piece)))?;
        let has_arrays = self.types.iter().any(|(_, ty)| needs_arrays(ty));
        let stock = if has_arrays { self.stock.create_column_writers(number).map_err(failed)? } else { Vec::new() };
        let mut stock = stock.into_iter();
        let with_stock =
            |(field, column): (usize, _)| (field, column, stock.by_ref().take(self.leaves[field].len()).collect());
        let columns = all.columns.into_iter().enumerate().map(with_stock);
        let chunks = context.map(if is_last { rows } else { 0 }, columns.collect(), &|(field, column, stock)| {
            self.encode(field, column, stock).map(Mutex::new).map_err(failed)
        })?;
        let chunks = chunks.into_iter().flat_map(into_inner).collect();
        self.file.put(Place { turn: number, is_last: true }, Some((chunks, 1)), context)?;
        self.file.feed(context, |file, chunks| append(file, chunks).map_err(failed))
    }

    fn encode(
        &self,
        field: usize,
        column: PieceColumn,
        mut stock: Vec<ArrowColumnWriter>,
    ) -> Result<Vec<Encoded>, ParquetError> {
        let leaf = || Arc::clone(&self.leaves[field][0]);
        let own = match column {
            PieceColumn::Stored(Stored::Integers(integers)) => {
                words::encode(&integers, &self.types[field].1.kind, leaf())
            }
            PieceColumn::Stored(Stored::Texts(texts)) => texts::encode(&texts, leaf()),
            PieceColumn::Arrays(arrays) => {
                for array in arrays {
                    let leaves = compute_leaves(self.schema.field(field), &array)?;
                    stock.iter_mut().zip(&leaves).try_for_each(|(stock, leaf)| stock.write(leaf))?;
                }
                return stock.into_iter().map(|stock| stock.close().map(Encoded::Stock)).collect();
            }
        };
        Ok(vec![Encoded::Own(own?)])
    }
}

fn append(file: &mut FileWriter<'_>, chunks: Vec<Encoded>) -> Result<(), ParquetError> {
    let mut group = file.next_row_group()?;
    for chunk in chunks {
        match chunk {
            Encoded::Own(EncodedChunk { bytes, close }) => group.append_column(&bytes, close)?,
            Encoded::Stock(chunk) => chunk.append_to_row_group(&mut group)?,
        }
    }
    group.close().map(drop)
}

impl Writer for ParquetWriter<'_> {
    fn part(&self) -> Box<dyn Part + '_> {
        Box::new(ParquetPart { writer: self, piece: PieceBuilder::new(&self.types) })
    }

    fn finish(&self, context: &Context) -> Result<()> {
        self.write(self.pieces.finish(), true, context)?;
        let mut out = self.file.finish().into_inner().map_err(|cause| failure(self.name, cause))?;
        out.flush().map_err(|cause| io_error("write", self.name, cause))
    }
}

struct ParquetPart<'w, 'a> {
    writer: &'w ParquetWriter<'a>,
    piece: PieceBuilder<'w>,
}

impl Part for ParquetPart<'_, '_> {
    fn push_columns(&mut self, columns: &[Cells<'_>], rows: usize) {
        self.piece.push_columns(columns, rows);
    }

    fn push_row(&mut self, cells: RowCells<'_>) {
        self.piece.push_row(cells);
    }

    fn is_full(&self) -> bool {
        self.piece.rows >= PIECE_ROWS || self.piece.bytes >= PIECE_BYTES
    }

    fn pass(&mut self, place: Place, context: &Context) -> Result<()> {
        self.writer.deal(place, self.piece.take()?, context)
    }
}
