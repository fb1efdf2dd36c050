//! What a format does for a scan, and [`External`], the source that wraps one.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use super::columns::Column;
use super::deferred::Deferred;
use super::field::{Type, folded};
use super::pruning::Statistics;
use crate::base::error::{Error, ErrorKind, Result};
use crate::run::context::Context;

/// Rows of `T` in files or Arrow batches. Nothing is read until a query runs, and each run reads anew.
///
/// Columns match fields by name, in any order, ignoring letter case, spaces and punctuation. Only
/// those that the query names are decoded, or need to be there.
pub struct External<T, F> {
    pub(crate) format: F,
    rows: PhantomData<fn() -> T>,
}

impl<T, F> External<T, F> {
    pub(crate) fn new(format: F) -> Self {
        Self { format, rows: PhantomData }
    }
}

impl<T, F: Clone> Clone for External<T, F> {
    fn clone(&self) -> Self {
        Self::new(self.format.clone())
    }
}

/// The fields of the row type.
pub struct Request {
    pub(crate) fields: Vec<Wanted>,
    /// Whether batches may have numbers of their own.
    #[cfg_attr(not(feature = "__text"), allow(dead_code))]
    pub(crate) allows_gaps: bool,
}

pub(crate) struct Wanted {
    pub name: &'static str,
    pub ty: Type,
    pub is_used: bool,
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
    fn open(&self, request: Arc<Request>) -> Result<Box<dyn Cursor<'_> + '_>>;

    #[doc(hidden)]
    fn estimated_rows(&self) -> Option<usize>;

    #[doc(hidden)]
    fn has_samples(&self) -> bool {
        false
    }

    /// Up to `parts` batches of up to `rows`, spread evenly. A scan reports whatever is wrong.
    #[doc(hidden)]
    fn samples(&self, _request: Arc<Request>, _parts: usize, _rows: usize) -> Option<Vec<ColumnBatch>> {
        None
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

/// Text from a file, for a message: quoted, escaped and not too long.
pub(crate) fn quoted(text: &str) -> String {
    const MOST: usize = 80;
    format!(
        "{:?}{}",
        text.chars().take(MOST).collect::<String>(),
        if text.chars().nth(MOST).is_some() { ".." } else { "" }
    )
}

impl Request {
    #[cfg(feature = "__text")]
    pub(crate) fn used(&self) -> impl Iterator<Item = (usize, &Wanted)> {
        self.fields.iter().enumerate().filter(|(_, field)| field.is_used)
    }

    /// The field that a column of this name is for. An exact name is preferred.
    pub(crate) fn field_for(&self, name: &str) -> Option<usize> {
        let position = |test: &dyn Fn(&str) -> bool| self.fields.iter().position(|field| test(field.name));
        position(&|field| field == name).or_else(|| position(&|field| folded(field).eq(folded(name))))
    }

    /// By field: the position of its column, if it is used.
    pub(crate) fn locate(&self, names: &[impl AsRef<str>], place: &str) -> Result<Vec<Option<usize>>> {
        (0..self.fields.len())
            .map(|field| self.fields[field].is_used.then(|| self.locate_one(field, names, place)).transpose())
            .collect()
    }

    pub(crate) fn locate_one(&self, field: usize, names: &[impl AsRef<str>], place: &str) -> Result<usize> {
        let (wanted, name) = (self.fields[field].name, |position: usize| names[position].as_ref());
        let listed = |positions: Vec<usize>| {
            positions.into_iter().take(100).map(|position| quoted(name(position))).collect::<Vec<_>>().join(", ")
        };
        let mut found: Vec<_> = (0..names.len()).filter(|&position| name(position) == wanted).collect();
        if found.is_empty() {
            found.extend((0..names.len()).filter(|&position| {
                folded(name(position)).eq(folded(wanted)) && self.field_for(name(position)) == Some(field)
            }));
        }
        match found[..] {
            [position] => Ok(position),
            [] => Err(invalid(
                place,
                format!("there is no column `{wanted}`; found {}", listed(Vec::from_iter(0..names.len()))),
            )),
            _ => Err(invalid(place, format!("several columns could be `{wanted}`: {}", listed(found)))),
        }
    }
}
