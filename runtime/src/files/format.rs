//! What a format does for a scan, and [`External`], the source that wraps one.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use super::columns::Column;
use super::deferred::Deferred;
use super::field::{EpochUnit, TimeOptions};
use super::pruning::Statistics;
use super::request::Request;
use crate::base::error::{Error, ErrorKind, Result};
use crate::run::claims::Claim;
use crate::run::context::Context;

/// Rows of `T` in files or Arrow batches. Nothing is read until a query runs, and each run reads anew.
///
/// Columns match fields by name, in any order, ignoring letter case, spaces and punctuation. Only
/// those that the query names are decoded, or need to be there.
pub struct External<T, F> {
    pub(crate) format: F,
    pub(super) times: TimeOptions,
    rows: PhantomData<fn() -> T>,
}

impl<T, F> External<T, F> {
    pub(crate) fn new(format: F) -> Self {
        Self { format, times: TimeOptions::default(), rows: PhantomData }
    }

    #[cfg(feature = "__text")]
    pub(super) fn map<G>(self, wrap: impl FnOnce(F) -> G) -> External<T, G> {
        External { format: wrap(self.format), times: self.times, rows: PhantomData }
    }

    /// The zone of the timestamps that have none. The default is UTC.
    ///
    /// A time that the zone's clocks skipped, or showed twice, is an error.
    #[cfg(feature = "jiff")]
    #[must_use]
    pub fn time_zone(mut self, zone: jiff::tz::TimeZone) -> Self {
        self.times.zone = Some(zone);
        self
    }

    /// Reads a number in the column of a date or timestamp as a count of this unit since 1970, in UTC.
    #[must_use]
    pub fn epoch_unit(mut self, unit: EpochUnit) -> Self {
        self.times.epoch_unit = Some(unit);
        self
    }

    /// Drops what a timestamp or duration has beyond whole microseconds, which is otherwise an error.
    #[must_use]
    pub fn cut_nanoseconds(mut self) -> Self {
        self.times.cuts_nanoseconds = true;
        self
    }
}

impl<T, F: Format> External<T, F> {
    pub(crate) fn estimated_rows(&self) -> Option<usize> {
        self.format.reading().estimated_rows(&Demand::all(Request::default()))
    }
}

impl<T, F: Clone> Clone for External<T, F> {
    fn clone(&self) -> Self {
        Self { format: self.format.clone(), times: self.times.clone(), rows: PhantomData }
    }
}

/// What a scan wants of a format.
pub struct Demand<'a> {
    pub(crate) request: Arc<Request>,
    /// Gets, by field, the value that all rows of a file have, if that is known. False if then no row can pass.
    #[cfg_attr(not(feature = "__files"), allow(dead_code))]
    pub(crate) may_pass: &'a dyn Fn(Vec<Option<Column>>) -> bool,
}

impl Demand<'_> {
    pub(crate) fn all(request: Request) -> Self {
        Self { request: Arc::new(request), may_pass: &|_| true }
    }
}

/// The rows of one morsel, with a column for each field that is used.
#[derive(Default)]
pub struct ColumnBatch {
    pub(crate) rows: usize,
    pub(crate) columns: Vec<Option<Column>>,
    /// By field, if there are any: those that are used and yet have no column.
    pub(super) deferred: Vec<Option<Deferred>>,
    /// That of its morsel, if batches are not claimed in their order.
    pub(super) number: Option<usize>,
}

impl ColumnBatch {
    pub(crate) fn new(rows: usize, columns: Vec<Option<Column>>) -> Self {
        Self { rows, columns, deferred: Vec::new(), number: None }
    }

    #[inline]
    pub(super) fn deferred(&self, field: usize) -> Option<&Deferred> {
        self.deferred.get(field)?.as_ref()
    }

    /// A batch of these rows, with nothing deferred.
    pub(super) fn take(&self, ids: &[u32]) -> Result<Self> {
        let column = |(field, column): (usize, &Option<Column>)| match self.deferred(field) {
            Some(deferred) => deferred.take(ids).map(Some),
            None => Ok(column.as_ref().map(|column| column.at(ids.to_vec()))),
        };
        Ok(Self::new(ids.len(), self.columns.iter().enumerate().map(column).collect::<Result<_>>()?))
    }
}

/// Decodes one morsel, on any thread.
pub type Decode<'a> = Box<dyn FnOnce() -> Result<ColumnBatch> + 'a>;

/// The rows of a row group that may pass the query's filters, in order.
pub type MayPass<'a> = &'a dyn Fn(&dyn Statistics) -> Vec<Range<usize>>;

/// A kind of [`External`] source. It cannot be implemented outside this crate.
pub trait Format: Sync {
    #[doc(hidden)]
    fn reading(&self) -> Box<dyn Reading<'_> + '_>;
}

/// A source in one scan, which sees one list of its files from the first estimate to the last row.
pub trait Reading<'a>: Sync {
    /// Starts what takes long and needs no processor.
    #[cfg(feature = "cloud")]
    fn begin(&self, _context: &Context) {}

    fn estimated_rows(&self, demand: &Demand<'_>) -> Option<usize>;

    fn is_repeatable(&self) -> bool;

    /// That the processes of a cluster see the same.
    fn identity(&self, demand: &Demand<'_>) -> Claim;

    /// After a scan: what it has seen of its portion that must fit the others.
    fn findings(&self, _has_ended: bool) -> Vec<Claim> {
        Vec::new()
    }

    fn has_samples(&self) -> bool {
        false
    }

    /// Up to `parts` batches of up to `rows`, spread evenly. A scan reports whatever is wrong.
    fn samples(&self, _demand: &Demand<'_>, _parts: usize, _rows: usize) -> Option<Vec<ColumnBatch>> {
        None
    }

    /// For the [portion](Context::portion) of this process.
    fn open(&self, demand: &Demand<'_>, context: &Context) -> Result<Box<dyn Cursor<'a> + 'a>>;

    /// Runs after a scan that has read all there is, and not just a portion.
    fn finish(&self) -> Result<()> {
        Ok(())
    }
}

pub trait Cursor<'a>: Send {
    fn claim(&mut self, may_pass: MayPass<'_>, context: &Context) -> Result<Option<Decode<'a>>>;

    /// An estimate of the share of the input that has been claimed.
    fn share_read(&self) -> f64;
}

/// `place` starts with the file.
pub(crate) fn invalid(place: impl std::fmt::Display, problem: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidInput, format!("{place}: {problem}"))
}
