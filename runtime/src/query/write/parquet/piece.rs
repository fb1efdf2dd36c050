//! Some rows of one morsel in a table's encodings, on their way into a row group.

use std::sync::Arc;

use arrow_array::ArrayRef;

use crate::base::error::Result;
use crate::encoding::cells::{Cells, STAGED_ROWS};
use crate::encoding::text::Texts;
use crate::files::columns::Builder;
use crate::files::field::{Cell, Kind, Type};
use crate::query::write::{RowCells, finish_array};
use crate::table::filling::Filling;
use crate::table::stored::Stored;
use crate::value::word::Word;

pub(super) struct Piece {
    pub rows: usize,
    /// As [`Cell::bytes`] counts them.
    pub bytes: usize,
    pub columns: Vec<PieceColumn>,
}

pub(super) enum PieceColumn {
    Stored(Stored),
    /// What is nested or wider than a word, which the `parquet` crate encodes.
    Arrays(Vec<ArrayRef>),
}

impl Piece {
    pub fn append(&mut self, other: Self) {
        (self.rows, self.bytes) = (self.rows + other.rows, self.bytes + other.bytes);
        for columns in self.columns.iter_mut().zip(other.columns) {
            match columns {
                (PieceColumn::Stored(own), PieceColumn::Stored(other)) => {
                    own.append(other, 0);
                    own.judge_early();
                }
                (PieceColumn::Arrays(own), PieceColumn::Arrays(other)) => own.extend(other),
                _ => unreachable!("pieces have the same columns"),
            }
        }
    }
}

pub(super) struct PieceBuilder<'a> {
    types: &'a [(&'static str, Type)],
    columns: Vec<Growing>,
    pub rows: usize,
    pub bytes: usize,
}

enum Growing {
    Stored(Filling),
    Array(Builder),
}

pub(super) fn needs_arrays(ty: &Type) -> bool {
    ty.kind.is_nested() || matches!(ty.kind, Kind::Decimal { wide: true, .. } | Kind::Numeric | Kind::Uuid)
}

impl<'a> PieceBuilder<'a> {
    pub fn new(types: &'a [(&'static str, Type)]) -> Self {
        let column = |(_, ty): &(_, Type)| match ty.kind {
            _ if needs_arrays(ty) => Growing::Array(Builder::new(ty)),
            Kind::Text => Growing::Stored(Filling::new(Some(Stored::Texts(Texts::default())))),
            _ => Growing::Stored(Filling::new(Some(Stored::Integers(Arc::default())))),
        };
        Self { types, columns: types.iter().map(column).collect(), rows: 0, bytes: 0 }
    }

    pub fn push_columns(&mut self, columns: &[Cells<'_>], rows: usize) {
        for (column, cells) in self.columns.iter_mut().zip(columns) {
            let Growing::Stored(filling) = column else { unreachable!("such a field is not read as a column") };
            filling.extend(*cells);
            filling.stored.iter_mut().for_each(Stored::judge_early);
            self.bytes += rows * size_of::<i64>() + cells.text_bytes();
        }
        self.rows += rows;
    }

    pub fn push_row(&mut self, cells: RowCells<'_>) {
        let mut columns = self.columns.iter_mut();
        cells(&mut |cell| {
            self.bytes += cell.bytes();
            match (columns.next().expect("a row has a cell for each column"), &cell) {
                (Growing::Array(builder), _) => builder.push(cell),
                (Growing::Stored(filling), Cell::Word(word)) => filling.staged.push_word(Some(*word)),
                (Growing::Stored(filling), Cell::Float(float)) => filling.staged.push_word(Some(float.to_stored())),
                (Growing::Stored(filling), Cell::Text(text)) => filling.staged.push_text(Some(text)),
                (Growing::Stored(filling), _) => filling.staged.push_word(None),
            }
        });
        self.rows += 1;
        if self.rows.is_multiple_of(STAGED_ROWS) {
            self.flush();
        }
    }

    fn flush(&mut self) {
        for column in &mut self.columns {
            if let Growing::Stored(filling) = column {
                filling.flush();
                filling.stored.iter_mut().for_each(Stored::judge_early);
            }
        }
    }

    /// `None` if there are no rows.
    pub fn take(&mut self) -> Result<Option<Piece>> {
        if self.rows == 0 {
            return Ok(None);
        }
        self.flush();
        let column = |(column, (name, ty)): (&mut Growing, &(&str, Type))| match column {
            Growing::Stored(filling) => Ok(PieceColumn::Stored(filling.take(false).expect("it has an encoding"))),
            Growing::Array(builder) => finish_array(builder, name, ty).map(|array| PieceColumn::Arrays(vec![array])),
        };
        let columns = self.columns.iter_mut().zip(self.types).map(column).collect::<Result<_>>()?;
        Ok(Some(Piece { rows: std::mem::take(&mut self.rows), bytes: std::mem::take(&mut self.bytes), columns }))
    }
}
