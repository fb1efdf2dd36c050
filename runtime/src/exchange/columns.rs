//! Rows on their way into or out of an exchange, in columns whose types are not known here.

use crate::base::error::Result;
use crate::memory::{Charge, Meter};

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Words,
    Text,
    Bytes,
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub(super) layout: Layout,
    pub(super) is_optional: bool,
    /// Whether a decoded value may own memory that the limit does not count.
    pub(super) hides_heap: bool,
}

impl Shape {
    pub(super) const WORDS: Self = Self { layout: Layout::Words, is_optional: false, hides_heap: false };
    pub(super) const BYTES: Self = Self { layout: Layout::Bytes, ..Self::WORDS };
}

pub(super) struct Column {
    pub shape: Shape,
    /// Unless they are its values: zero, and then where each value ends.
    pub words: Vec<i64>,
    /// If it is optional.
    pub present: Vec<bool>,
    pub text: String,
    pub bytes: Vec<u8>,
}

impl Column {
    fn new(shape: Shape) -> Self {
        let words = vec![0; usize::from(shape.layout != Layout::Words)];
        Self { shape, words, present: Vec::new(), text: String::new(), bytes: Vec::new() }
    }

    /// Those of all its values.
    #[inline(always)]
    pub fn payload(&self) -> &[u8] {
        if self.shape.layout == Layout::Text { self.text.as_bytes() } else { &self.bytes }
    }

    #[inline(always)]
    pub fn span(&self, row: u32) -> std::ops::Range<usize> {
        self.words[row as usize] as usize..self.words[row as usize + 1] as usize
    }

    /// For a column of bytes: adds the value that `write` appends.
    #[inline]
    pub fn push_bytes(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        write(&mut self.bytes);
        self.words.push(self.bytes.len() as i64);
    }

    /// These rows ascend.
    fn extend_from(&mut self, other: &Self, rows: &[u32]) {
        if self.shape.is_optional {
            self.present.extend(rows.iter().map(|&row| other.present[row as usize]));
        }
        if self.shape.layout == Layout::Words {
            return self.words.extend(rows.iter().map(|&row| other.words[row as usize]));
        }
        for run in rows.chunk_by(|row, next| row + 1 == *next) {
            let span = other.span(run[0]).start..other.span(run[run.len() - 1]).end;
            let shift = self.payload().len() as i64 - span.start as i64;
            self.words.extend(other.words[run[0] as usize + 1..][..run.len()].iter().map(|end| end + shift));
            match self.shape.layout {
                Layout::Text => self.text.push_str(&other.text[span]),
                _ => self.bytes.extend_from_slice(&other.bytes[span]),
            }
        }
    }
}

#[derive(Default)]
pub struct Rows {
    pub(super) columns: Vec<Column>,
    pub(super) len: usize,
    /// Room for a block that is read from a file.
    pub(super) raw: Vec<u8>,
}

impl Rows {
    pub(super) fn new(shapes: &[Shape]) -> Self {
        Self { columns: shapes.iter().copied().map(Column::new).collect(), len: 0, raw: Vec::new() }
    }

    pub(super) fn clear(&mut self) {
        self.len = 0;
        for Column { shape, words, present, text, bytes } in &mut self.columns {
            words.truncate(usize::from(shape.layout != Layout::Words));
            present.clear();
            text.clear();
            bytes.clear();
        }
    }

    /// Of its values, and of what says where they are.
    pub(super) fn bytes(&self) -> usize {
        self.len * Self::row_bytes(self.columns.len()) + self.columns.iter().map(|it| it.payload().len()).sum::<usize>()
    }

    /// A row without columns still takes a little, so that bytes bound rows.
    pub(super) fn row_bytes(columns: usize) -> usize {
        columns.max(1) * size_of::<i64>()
    }

    /// Appends some ascending rows. If it has to grow, it makes room for `expected` rows in all.
    pub(super) fn extend_from(
        &mut self,
        other: &Self,
        rows: &[u32],
        expected: usize,
        (charge, meter): (&mut Charge, Meter<'_>),
    ) -> Result<()> {
        self.len += rows.len();
        let mut room = |len: usize, capacity: usize, more: usize, size: usize| {
            let foreseen = ((len + more) as f64 * expected as f64 / self.len as f64) as usize;
            let grown = (len + more).max(capacity + capacity / 4).max(foreseen);
            let wanted = if len + more > capacity { grown } else { capacity };
            charge.add((wanted - capacity) * size, meter).map(|()| wanted - len)
        };
        for (own, other) in self.columns.iter_mut().zip(&other.columns) {
            let Column { shape, words, present, text, bytes } = own;
            let payload = || rows.iter().map(|&row| other.span(row).len()).sum();
            words.reserve_exact(room(words.len(), words.capacity(), rows.len(), size_of::<i64>())?);
            if shape.is_optional {
                present.reserve_exact(room(present.len(), present.capacity(), rows.len(), 1)?);
            }
            match shape.layout {
                Layout::Words => {}
                Layout::Text => text.reserve_exact(room(text.len(), text.capacity(), payload(), 1)?),
                Layout::Bytes => bytes.reserve_exact(room(bytes.len(), bytes.capacity(), payload(), 1)?),
            }
            own.extend_from(other, rows);
        }
        Ok(())
    }
}
