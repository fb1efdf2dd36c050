//! A column of a batch that is decoded only for the rows that are asked for.
//!
//! So the rows that a filter rejects cost the other columns nothing, and a page without survivors is never read. A
//! kernel cannot return an error from reading a column, so one that is met here is raised.
#![cfg_attr(not(feature = "parquet"), allow(dead_code))]

use std::sync::{Arc, OnceLock};

use super::columns::{Builder, Column};
use super::field::{Kind, Type};
use crate::base::buffers::sized;
use crate::base::error::Result;
use crate::base::raise::raise;
use crate::chunk::{Buffer, Form};
use crate::encoding::codes::Indexes;

/// Where the rows of such a column are stored.
pub(crate) trait Pages: Send + Sync {
    /// Writes where the values are of the first of these rows, and of those after it that are in the same page. A
    /// position past the last value stands for a missing one.
    fn locate(&self, ids: &[u32], are_consecutive: bool, positions: &mut [u32]) -> Result<Stretch<'_>>;

    /// The values of all rows, if they have a dictionary.
    fn dictionary(&self) -> Option<&Arc<Column>>;

    /// Writes the rows' positions in that.
    fn codes(&self, ids: &[u32], are_consecutive: bool, codes: &mut [u32]) -> Result<()>;

    /// Two rows: a value that none is less than, and one that none is greater than.
    fn bounds(&self) -> Option<Column>;
}

/// Rows that [`Pages::locate`] has found.
pub(crate) struct Stretch<'a> {
    pub rows: usize,
    pub values: &'a Arc<Column>,
    /// Whether their positions count up.
    pub is_consecutive: bool,
}

pub(crate) struct Deferred {
    pages: Arc<dyn Pages>,
    rows: usize,
    ty: Type,
    indexes: OnceLock<Option<Arc<Indexes>>>,
}

impl Deferred {
    pub fn new(pages: Arc<dyn Pages>, rows: usize, ty: Type) -> Self {
        Self { pages, rows, ty, indexes: OnceLock::new() }
    }

    /// The code after the dictionary's last is that of a missing value.
    pub fn indexes(&self) -> Option<&Arc<Indexes>> {
        let make = || {
            let (entries, pages) = (self.pages.dictionary()?.len(), Arc::clone(&self.pages));
            let read = move |ids: &[u32], is_range, codes: &mut [u32]| raise(pages.codes(ids, is_range, codes));
            Some(Arc::new(Indexes::packed(entries + usize::from(self.ty.optional), self.rows, Box::new(read))))
        };
        self.indexes.get_or_init(make).as_ref()
    }

    pub fn dictionary(&self) -> Arc<Column> {
        Arc::clone(self.pages.dictionary().expect("a column with codes has a dictionary"))
    }

    /// Whether it has bounds, and its values are in the order of their words.
    pub fn has_bounds(&self) -> bool {
        let is_ordered = matches!(
            self.ty.kind,
            Kind::Integer { signed: true, .. }
                | Kind::Integer { bits: ..64, .. }
                | Kind::Decimal { wide: false, .. }
                | Kind::Date
                | Kind::Timestamp
                | Kind::Duration
        );
        is_ordered && self.ty.is_built_in && self.pages.bounds().is_some()
    }

    /// As [`Column::gather_words`].
    pub fn gather_words(&self, ids: &[u32], form: Form, optional: bool, buffer: &mut Buffer) -> Result<()> {
        let Buffer { words, present, positions } = buffer;
        let (words, present) = (sized(words, ids.len()), sized(present, if optional { ids.len() } else { 0 }));
        if let Some(values) = self.stand_in(form) {
            values.gather_entries(ids, false, words, present);
            return Ok(());
        }
        let (positions, mut done) = (sized(positions, ids.len()), 0);
        while done < ids.len() {
            let found = self.pages.locate(&ids[done..], matches!(form, Form::Consecutive(_)), positions)?;
            let (positions, rows) = (&positions[..found.rows], done..done + found.rows);
            let present = present.get_mut(rows.clone()).unwrap_or_default();
            found.values.gather_entries(positions, found.is_consecutive, &mut words[rows], present);
            done += found.rows;
        }
        Ok(())
    }

    /// Writes where the rows are in the column that it returns, as [`Pages::locate`] does.
    pub fn locate(&self, ids: &[u32], form: Form, positions: &mut [u32]) -> Result<Arc<Column>> {
        if let Some(values) = self.stand_in(form) {
            positions.copy_from_slice(ids);
            return Ok(values);
        }
        let (are_consecutive, mut stretches, mut done) = (matches!(form, Form::Consecutive(_)), Vec::new(), 0);
        while done < ids.len() {
            let found = self.pages.locate(&ids[done..], are_consecutive, &mut positions[done..])?;
            stretches.push((found.values, done..done + found.rows));
            done += found.rows;
        }
        if let [(first, _), rest @ ..] = &stretches[..]
            && rest.iter().all(|(values, _)| Arc::ptr_eq(values, first))
        {
            return Ok(Arc::clone(first));
        }
        let mut copy = Builder::new(&self.ty);
        for (values, rows) in stretches {
            for row in rows {
                copy.push(values.cell_or_missing(positions[row] as usize));
                positions[row] = row as u32;
            }
        }
        Ok(Arc::new(copy.finish()))
    }

    /// A column of these rows.
    pub fn take(&self, ids: &[u32]) -> Result<Column> {
        let mut positions = vec![0; ids.len()];
        let are_consecutive = ids.is_sorted_by(|one, next| one + 1 == *next);
        let form =
            ids.first().filter(|_| are_consecutive).map_or(Form::Scattered, |&id| Form::Consecutive(id as usize));
        Ok(self.locate(ids, form, &mut positions)?.at(positions))
    }

    /// What the ids of a chunk point into, if they are not rows.
    fn stand_in(&self, form: Form) -> Option<Arc<Column>> {
        match form {
            Form::Codes => Some(self.dictionary()),
            Form::Bounds(_) => Some(Arc::new(self.pages.bounds().expect("the column has bounds"))),
            Form::Scattered | Form::Consecutive(_) => None,
        }
    }
}
