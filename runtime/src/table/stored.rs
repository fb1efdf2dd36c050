//! Untyped columns, on their way into a table or a file.

use std::sync::Arc;

use crate::chunk::{Buffer, Chunk};
use crate::encoding::cells::{Cells, STAGED_ROWS};
use crate::encoding::integers::Integers;
use crate::encoding::text::Texts;

/// A column in one of the encodings.
pub enum Stored {
    Integers(Arc<Integers>),
    Texts(Texts),
}

impl Stored {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Integers(integers) => integers.len(),
            Self::Texts(texts) => texts.len(),
        }
    }

    /// One of the same kind, with no rows. If it `stays_plain`, text without a dictionary is followed by more such.
    pub(crate) fn emptied(&self, stays_plain: bool) -> Self {
        match self {
            Self::Integers(_) => Self::Integers(Arc::default()),
            Self::Texts(texts) => Self::Texts(if stays_plain { texts.emptied() } else { Texts::default() }),
        }
    }

    /// See [`Texts::extend`].
    pub(crate) fn extend(&mut self, cells: Cells<'_>, known: &mut Vec<u32>) {
        match (self, cells) {
            (_, Cells::Words(words)) if words.words.is_empty() => {}
            (Self::Integers(integers), Cells::Words(words)) => Arc::make_mut(integers).extend(words),
            (Self::Texts(own), Cells::Texts(texts)) => own.extend(texts, known),
            _ => unreachable!("the cells are of the column's kind"),
        }
    }

    pub(crate) fn judge_early(&mut self) {
        if let Self::Texts(texts) = self {
            texts.judge_early();
        }
    }

    /// Frees the room that [`Self::append`] has made for rows that did not come.
    pub(crate) fn shrink(&mut self) {
        match self {
            Self::Integers(integers) => Arc::get_mut(integers).into_iter().for_each(Integers::shrink),
            Self::Texts(texts) => texts.shrink(),
        }
    }

    /// `expected` is about the number of rows that the column will reach, or zero.
    pub(crate) fn append(&mut self, other: Self, expected: usize) {
        // Whether text keeps a dictionary is for this column to judge.
        if self.len() == 0 && !matches!(&other, Self::Texts(texts) if !texts.has_dictionary()) {
            *self = other;
            return;
        }
        match (&mut *self, &other) {
            (Self::Integers(integers), _) => Arc::make_mut(integers).expect(other.len(), expected),
            (Self::Texts(texts), Self::Texts(other)) => texts.expect(other, expected),
            (Self::Texts(_), Self::Integers(_)) => unreachable!("the columns are of one kind"),
        }
        let (mut chunk, mut buffer, mut known) = (Chunk::default(), Buffer::default(), Vec::new());
        for start in (0..other.len()).step_by(STAGED_ROWS) {
            chunk.set_range(0, start..other.len().min(start + STAGED_ROWS));
            let cells = match &other {
                Self::Integers(integers) => integers.cells(&chunk, 0, &mut buffer),
                Self::Texts(texts) => texts.cells(&chunk, 0, &mut buffer),
            };
            self.extend(cells, &mut known);
        }
    }
}

pub(crate) struct Gathered {
    pub rows: usize,
    pub columns: Vec<(&'static str, Stored)>,
}

impl Gathered {
    pub fn take(&mut self, name: &str) -> Stored {
        self.columns.swap_remove(self.position(name)).1
    }

    #[cfg(feature = "arrow")]
    pub fn column(&self, name: &str) -> &Stored {
        &self.columns[self.position(name)].1
    }

    fn position(&self, name: &str) -> usize {
        self.columns.iter().position(|column| column.0 == name).expect("a literal names every field")
    }
}
