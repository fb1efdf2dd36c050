//! [`RowSource`]: whatever a query can read rows of one type from.

use std::borrow::Borrow;

use super::cluster::check_inner;
use super::rows::Rows;
use super::run::QueryRun;
use super::{Plan, Query};
use crate::base::error::Error;
#[cfg(feature = "arrow")]
use crate::files::field::ReadRow;
#[cfg(feature = "arrow")]
use crate::files::format::{External, Format};
use crate::run::outline::Outlines;
use crate::source::custom::Source;
use crate::table::keyed::{Keyed, KeyedTable};
use crate::table::{Record, Table};

/// Any source of rows of one type, so that one function serves a slice, a table, a file, a [`Source`] and a query.
///
/// A query then sees only whole rows. So a table rebuilds each row, a file decodes all its columns and a `Source`'s rows
/// are cloned, and no bounds, dictionary or index spare any work. The rows of a slice are still read in place. Where that matters, take the
/// source by its own type.
///
/// ```
/// use pipewright::{Error, Record, RowSource, Table, query};
///
/// #[derive(Clone, Record)]
/// struct Sale { cents: i64 }
///
/// fn total(sales: impl RowSource<Row = Sale>) -> Result<i64, Error> {
///     query! { from s in sales select sum(s.cents) }.one()
/// }
///
/// let sales = [Sale { cents: 30 }, Sale { cents: 5 }];
/// assert_eq!(total(&sales)?, 35);
/// assert_eq!(total(Table::from_iter(sales.clone()))?, 35);
/// assert_eq!(total(query! { from s in &sales where s.cents > 10 })?, 30);
/// # Ok::<(), Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no `RowSource`",
    note = "a `RowSource` is a slice, array, `Vec`, `Rows`, table, file, `Source` or query; make any other a query first"
)]
pub trait RowSource: Sync + Sealed {
    /// The rows.
    type Row: Sync;

    /// A row, or a reference to one.
    #[doc(hidden)]
    type Held<'a>: Borrow<Self::Row> + Send + Sync
    where
        Self: 'a;

    #[doc(hidden)]
    fn outlines(&self) -> Outlines;

    #[doc(hidden)]
    fn execute<'a>(&'a self, run: QueryRun<'_, Self::Held<'a>>) -> Result<(), Error>;

    /// About how many rows there are.
    #[doc(hidden)]
    fn estimated_rows(&self) -> Option<usize>;
}

pub trait Sealed {}

macro_rules! row_sources {
    ($([$($generics:tt)*] $source:ty => $row:ty, $held:ty, |$rows:ident| $plan:expr, $count:expr;)*) => {$(
        impl<$($generics)*> Sealed for $source {}

        impl<$($generics)*> RowSource for $source {
            type Row = $row;
            type Held<'a> = $held where Self: 'a;

            fn outlines(&self) -> Outlines {
                let $rows = self;
                $plan.plan.outlines()
            }

            fn execute<'a>(&'a self, run: QueryRun<'_, Self::Held<'a>>) -> Result<(), Error> {
                let $rows = self;
                let query = &$plan;
                check_inner(&query.settings, run.context)?;
                query.plan.execute(run).map(drop)
            }

            fn estimated_rows(&self) -> Option<usize> {
                let $rows = self;
                $count
            }
        }
    )*};
}

/// Each for the type and for a reference to it.
macro_rules! with_references {
    ($([$($generics:tt)*] $source:ty => $row:ty, $held:ty, |$rows:ident| $plan:expr, $count:expr;)*) => {
        row_sources! {$(
            [$($generics)*] $source => $row, $held, |$rows| $plan, $count;
            [$($generics)*] &$source => $row, $held, |$rows| $plan, $count;
        )*}
    };
}

with_references! {
    [T: Sync] [T] => T, &'a T, |rows| of_slice(rows), Some(rows.len());
    [T: Sync, const N: usize] [T; N] => T, &'a T, |rows| of_slice(&rows[..]), Some(rows.len());
    [T: Sync] Vec<T> => T, &'a T, |rows| of_slice(rows), Some(rows.len());
    [T: Sync] Rows<T> => T, &'a T, |rows| of_slice(rows), Some(rows.len());
    [T: Record + Send + Sync] Table<T> => T, T, |rows| of_table(rows), Some(rows.len());
    [T: Keyed + Send + Sync] KeyedTable<T> => T, T, |rows| of_keyed(rows), Some(rows.len());
    [P: Plan<Row: Sync> + Sync] Query<P> => P::Row, P::Row, |_query| _query, None;
}

#[cfg(feature = "arrow")]
with_references! {
    [T: ReadRow + Send + Sync, F: Format] External<T, F> => T, T, |rows| of_file(rows), External::estimated_rows(rows);
}

row_sources! {
    [S: Source<Row: Clone>] S => S::Row, S::Row, |rows| of_source(rows), rows.max_rows();
}

fn of_slice<T: Sync>(rows: &[T]) -> Query<impl Plan<Row = &T>> {
    crate::query! { from row in rows select ref row }
}

fn of_table<T: Record + Send>(rows: &Table<T>) -> Query<impl Plan<Row = T>> {
    crate::query! { from row in rows }
}

fn of_keyed<T: Keyed + Send>(rows: &KeyedTable<T>) -> Query<impl Plan<Row = T>> {
    crate::query! { from row in rows }
}

#[cfg(feature = "arrow")]
fn of_file<T: ReadRow + Send, F: Format>(rows: &External<T, F>) -> Query<impl Plan<Row = T>> {
    crate::query! { from row in rows }
}

fn of_source<S: Source<Row: Clone>>(rows: &S) -> Query<impl Plan<Row = S::Row>> {
    crate::query! { from row in rows }
}
