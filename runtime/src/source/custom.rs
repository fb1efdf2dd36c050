//! The public start of a query: [`Source`], and [`stream`] as the simplest one.

use std::ops::Range;
use std::sync::Mutex;

use crate::base::error::{Error, ErrorKind};
use crate::base::locks::{lock, take};
use crate::run::context::Context;

/// Rows that are produced while a query runs, one morsel at a time.
///
/// Workers take turns to [`claim`](Self::claim) a morsel, which fixes the order of the rows, and
/// then [`read`](Self::read) their morsels in parallel. A morsel's rows are dropped once they have
/// passed through the pipeline, except those that a join, sort or limit keeps.
///
/// ```
/// use pipewright::{Context, Error, Source, query};
/// use std::ops::Range;
///
/// struct Squares(u64);
///
/// impl Source for Squares {
///     type Row = u64;
///     type Cursor = u64;
///     type Morsel = Range<u64>;
///
///     fn open(&self, _: &Context) -> Result<u64, Error> {
///         Ok(0)
///     }
///
///     fn claim(&self, next: &mut u64, _: &Context) -> Result<Option<Range<u64>>, Error> {
///         let morsel = *next..self.0.min(*next + 4096);
///         *next = morsel.end;
///         Ok((!morsel.is_empty()).then_some(morsel))
///     }
///
///     fn read(&self, morsel: Range<u64>, _: &Context) -> Result<Vec<u64>, Error> {
///         Ok(morsel.map(|n| n * n).collect())
///     }
/// }
///
/// assert_eq!(query! { from n in Squares(10) select sum(n) }.one()?, 285);
/// # Ok::<(), Error>(())
/// ```
pub trait Source: Sync {
    /// The rows.
    type Row: Send + Sync;
    /// How far one scan has come.
    type Cursor: Send;
    /// Says which rows to read. A few thousand rows make a good morsel.
    type Morsel;

    /// Starts a scan.
    fn open(&self, context: &Context) -> Result<Self::Cursor, Error>;

    /// Takes the next morsel. One call runs at a time, and none after the first `None`.
    fn claim(&self, cursor: &mut Self::Cursor, context: &Context) -> Result<Option<Self::Morsel>, Error>;

    /// Produces a morsel's rows, which may be none.
    fn read(&self, morsel: Self::Morsel, context: &Context) -> Result<Vec<Self::Row>, Error>;

    /// The most rows that a scan can produce, if known. Few rows stay on the calling thread.
    fn max_rows(&self) -> Option<usize> {
        None
    }

    /// Whether the source can be scanned twice. If not, one run of a query opens it at most once,
    /// and [`open`](Self::open) should fail if a later run calls it again.
    fn is_repeatable(&self) -> bool {
        false
    }

    /// If it is a range, which the processes of a cluster can divide.
    #[doc(hidden)]
    fn __as_range(&self) -> Option<AsRange<Self::Cursor>> {
        None
    }
}

/// The ends of a range, and what makes a cursor of some.
pub(super) type AsRange<C> = (Range<i128>, fn(Range<i128>) -> C);

macro_rules! forward_source {
    ($($pointer:ty),*) => {$(
        impl<S: Source + ?Sized> Source for $pointer where Self: Sync {
            type Row = S::Row;
            type Cursor = S::Cursor;
            type Morsel = S::Morsel;

            fn open(&self, context: &Context) -> Result<S::Cursor, Error> {
                S::open(self, context)
            }

            fn claim(&self, cursor: &mut S::Cursor, context: &Context) -> Result<Option<S::Morsel>, Error> {
                S::claim(self, cursor, context)
            }

            fn read(&self, morsel: S::Morsel, context: &Context) -> Result<Vec<S::Row>, Error> {
                S::read(self, morsel, context)
            }

            fn max_rows(&self) -> Option<usize> {
                S::max_rows(self)
            }

            fn is_repeatable(&self) -> bool {
                S::is_repeatable(self)
            }

            fn __as_range(&self) -> Option<AsRange<S::Cursor>> {
                S::__as_range(self)
            }
        }
    )*};
}

forward_source!(&S, std::sync::Arc<S>);

fn spent() -> Error {
    Error::new(ErrorKind::SpentSource, "a stream can be read only once, and this one has been read")
}

/// Makes an iterator a source, without collecting it.
///
/// The query takes items in batches, and may take more than it needs. The iterator can be read
/// once: running the query again fails with [`ErrorKind::SpentSource`]. Nothing stops a query while the iterator
/// blocks, so read a channel with [`channel`](crate::channel).
///
/// ```
/// use pipewright::{query, stream};
///
/// let first = query! { from n in stream(1_u64..) where n % 7 == 0 limit 3 }.run()?;
/// assert_eq!(*first, [7, 14, 21]);
/// # Ok::<(), pipewright::Error>(())
/// ```
pub fn stream<I: IntoIterator>(items: I) -> Stream<I::IntoIter> {
    Stream(Mutex::new(Some(items.into_iter())))
}

/// The source that [`stream`] returns.
pub struct Stream<I>(Mutex<Option<I>>);

/// How far a [`Stream`] has been read.
pub struct StreamCursor<I> {
    items: std::iter::Fuse<I>,
    morsel_rows: usize,
}

/// Morsels start small and double, so that a `limit` takes few items from a slow iterator.
const FIRST_MORSEL_ROWS: usize = 16;
const LAST_MORSEL_ROWS: usize = 1 << 12;

impl<I: Iterator<Item: Send + Sync> + Send> Source for Stream<I> {
    type Row = I::Item;
    type Cursor = StreamCursor<I>;
    type Morsel = Vec<I::Item>;

    fn open(&self, _: &Context) -> Result<Self::Cursor, Error> {
        Ok(StreamCursor { items: take(&self.0).ok_or_else(spent)?.fuse(), morsel_rows: FIRST_MORSEL_ROWS })
    }

    fn claim(&self, cursor: &mut Self::Cursor, context: &Context) -> Result<Option<Self::Morsel>, Error> {
        let rows = cursor.morsel_rows.min(context.tuning().morsel_rows);
        cursor.morsel_rows = LAST_MORSEL_ROWS.min(rows * 2);
        let mut morsel = Vec::with_capacity(rows);
        // The iterator may be slow.
        while morsel.len() < rows {
            context.check()?;
            let (before, wanted) = (morsel.len(), FIRST_MORSEL_ROWS.min(rows - morsel.len()));
            morsel.extend(cursor.items.by_ref().take(wanted));
            if morsel.len() < before + wanted {
                break;
            }
        }
        Ok((!morsel.is_empty()).then_some(morsel))
    }

    fn read(&self, morsel: Self::Morsel, _: &Context) -> Result<Vec<I::Item>, Error> {
        Ok(morsel)
    }

    fn max_rows(&self) -> Option<usize> {
        lock(&self.0).as_ref()?.size_hint().1
    }
}
