//! Columnar storage: [`Table`], and the encodings of its columns.

pub(crate) mod column;
pub(crate) mod filling;
pub(crate) mod keyed;
#[allow(missing_docs, reason = "no part of the API")]
pub(crate) mod stored;
pub(crate) mod whole;

use std::fmt;

use self::filling::Filling;
use self::stored::{Gathered, Stored};
use crate::chunk::Slot;
use crate::encoding::cells::STAGED_ROWS;
use crate::key::export::Export;

/// So few rows are pushed one by one, since staging them would allocate for each column.
const PUSHED_ROWS: usize = 32;

/// A struct that can be stored in a [`Table`]. Implement it with `#[derive(Record)]`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be stored in a `Table`",
    note = "add `#[derive(Record)]` to the struct"
)]
pub trait Record: Sized {
    /// A struct with the same field names, each a column.
    #[doc(hidden)]
    type Columns: Clone + Send + Sync;

    #[doc(hidden)]
    fn no_columns() -> Self::Columns;

    #[doc(hidden)]
    fn push_to(self, columns: &mut Self::Columns);

    #[doc(hidden)]
    fn rebuild(columns: &Self::Columns, row: usize) -> Self;

    /// Whether `from_stored` can make its columns.
    #[doc(hidden)]
    const IS_ENCODED: bool = false;

    #[doc(hidden)]
    fn from_stored(_column: &mut dyn FnMut(&str) -> Stored) -> Self::Columns {
        unreachable!("its columns are plain")
    }

    /// The names of its fields, if any can have an encoding. The slices below have an item for each.
    #[doc(hidden)]
    const FIELDS: &'static [&'static str] = &[];

    #[doc(hidden)]
    fn stage(self, columns: &mut Self::Columns, _fillings: &mut [Filling]) {
        self.push_to(columns);
    }

    #[doc(hidden)]
    fn swap_encoded(_columns: &mut Self::Columns, _stored: &mut [Option<Stored>]) {}

    #[doc(hidden)]
    fn exports(_columns: &Self::Columns, _slot: Slot) -> Vec<Option<Export<'_>>> {
        Vec::new()
    }

    #[doc(hidden)]
    fn append_plain(columns: &mut Self::Columns, other: Self::Columns);
}

/// Rows stored column by column, which queries scan several times faster than a `Vec` of structs.
///
/// Each column picks its encoding from the values pushed so far:
///
/// | field | stored as |
/// | --- | --- |
/// | integers up to 64 bits, `f64`, `bool`, `Date`, `Timestamp`, `Decimal` | offsets from a base in 1, 2, 4 or 8 bytes, with the minimum and maximum of every 4,096 rows |
/// | `String` | codes into a dictionary; one contiguous buffer once the values prove mostly distinct |
/// | an `Option` of those | the same, with a flag per row once a value is missing |
/// | anything else that is `Clone` | a `Vec` |
///
/// A clone shares the columns of the first three kinds, until one of the tables grows.
///
/// ```
/// use pipewright::{Record, Table, query};
///
/// #[derive(Record)]
/// struct Visit {
///     page: String,
///     millis: Option<i32>,
/// }
///
/// let mut visits = Table::new();
/// visits.push(Visit { page: "/".into(), millis: Some(12) });
/// visits.push(Visit { page: "/docs".into(), millis: None });
///
/// let timed = query! { from v in &visits where v.millis.is_some() select v.page }.run()?;
/// assert_eq!(*timed, ["/"]);
/// # Ok::<(), pipewright::Error>(())
/// ```
pub struct Table<T: Record> {
    pub(crate) columns: T::Columns,
    len: usize,
}

impl<T: Record> Table<T> {
    /// A table with no rows.
    pub fn new() -> Self {
        Self { columns: T::no_columns(), len: 0 }
    }

    pub(crate) fn from_gathered(mut gathered: Gathered) -> Self {
        Self { columns: T::from_stored(&mut |name| gathered.take(name)), len: gathered.rows }
    }

    /// From the columns without an encoding, and the others by field.
    pub(crate) fn from_parts(mut columns: T::Columns, mut stored: Vec<Option<Stored>>, len: usize) -> Self {
        T::swap_encoded(&mut columns, &mut stored);
        Self { columns, len }
    }

    /// Takes the columns that have an encoding, by field.
    pub(crate) fn take_encoded(&mut self) -> Vec<Option<Stored>> {
        let mut stored = Vec::from_iter(T::FIELDS.iter().map(|_| None));
        T::swap_encoded(&mut self.columns, &mut stored);
        stored
    }

    /// Appends a row, in amortized constant time.
    pub fn push(&mut self, row: T) {
        row.push_to(&mut self.columns);
        self.len += 1;
    }

    /// The row at this position, rebuilt from its columns.
    pub fn get(&self, position: usize) -> Option<T> {
        (position < self.len).then(|| T::rebuild(&self.columns, position))
    }

    /// The rows in their order, each rebuilt from its columns. A query is much faster.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = T> + ExactSizeIterator + Clone {
        (0..self.len).map(|row| T::rebuild(&self.columns, row))
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }
}

impl<T: Record> Default for Table<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Record> Clone for Table<T> {
    fn clone(&self) -> Self {
        Self { columns: self.columns.clone(), len: self.len }
    }
}

impl<T: Record> Extend<T> for Table<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, rows: I) {
        let (mut rows, before) = (rows.into_iter(), self.len);
        rows.by_ref().take(PUSHED_ROWS).for_each(|row| self.push(row));
        if self.len - before == PUSHED_ROWS {
            let fillings = self.take_encoded().into_iter().map(Filling::new).collect();
            let mut staging = Staging { table: self, fillings };
            rows.for_each(|row| staging.push(row));
        }
    }
}

/// A table whose encoded columns are out to be filled. It gets them back also if the iterator of its rows panics.
struct Staging<'a, T: Record> {
    table: &'a mut Table<T>,
    fillings: Vec<Filling>,
}

impl<T: Record> Staging<'_, T> {
    #[inline]
    fn push(&mut self, row: T) {
        row.stage(&mut self.table.columns, &mut self.fillings);
        self.table.len += 1;
        if self.table.len.is_multiple_of(STAGED_ROWS) {
            self.fillings.iter_mut().for_each(Filling::flush);
        }
    }
}

impl<T: Record> Drop for Staging<'_, T> {
    fn drop(&mut self) {
        self.fillings.iter_mut().for_each(Filling::flush);
        T::swap_encoded(
            &mut self.table.columns,
            &mut Vec::from_iter(self.fillings.iter_mut().map(|filling| filling.stored.take())),
        );
    }
}

impl<T: Record> FromIterator<T> for Table<T> {
    fn from_iter<I: IntoIterator<Item = T>>(rows: I) -> Self {
        let mut table = Self::new();
        table.extend(rows);
        table
    }
}

impl<T: Record + fmt::Debug> fmt::Debug for Table<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
