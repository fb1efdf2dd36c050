//! A field's values in their untyped form, for code that reads whole columns and calls no kernel.

use std::sync::Arc;

use super::interner::Interner;
use crate::base::error::Result;
use crate::chunk::{Chunk, Slot};
use crate::encoding::cells::{CellBuffer, Cells};
use crate::encoding::distinct::Strings;
use crate::encoding::integers::Integers;
use crate::encoding::text::Texts;
use crate::typing::probe::{Arm0, Arm1};

/// Where one field's values are.
#[derive(Clone, Copy)]
pub struct Export<'a> {
    pub(crate) slot: Slot,
    /// Of an outer join.
    pub(crate) marker: Option<Slot>,
    pub(crate) values: Exported<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum Exported<'a> {
    Integers(&'a Arc<Integers>),
    Texts(&'a Texts),
    Words(&'a dyn WordSource),
    Interned(&'a dyn WordSource, &'a Interner<Strings>),
    /// This field of a file. Its ids last only for their morsel.
    #[cfg_attr(not(feature = "arrow"), allow(dead_code))]
    Batches(&'a dyn BatchColumns, usize),
}

pub(crate) trait BatchColumns: Sync {
    fn cells<'b>(&self, field: usize, chunk: &Chunk, buffer: &'b mut CellBuffer) -> Cells<'b>;
}

pub(crate) trait WordSource: Sync {
    /// Appends the stored word of each row.
    fn words(&self, chunk: &Chunk, out: &mut Vec<Option<i64>>) -> Result<()>;
}

impl<'a> Export<'a> {
    pub(crate) fn new(slot: Slot, values: Exported<'a>) -> Self {
        Self { slot, marker: None, values }
    }
}

/// A field that may have such a form.
pub trait Exportable {
    fn export(&self) -> Option<Export<'_>>;
}

impl<'a, F: Exportable> Arm0<&'a F> {
    pub fn export(&self, marker: Option<Slot>) -> Option<Export<'a>> {
        F::export(self.get()).map(|export| Export { marker, ..export })
    }
}

impl<'a, F> Arm1<&'a F> {
    #[inline(always)]
    pub fn export(&self, _marker: Option<Slot>) -> Option<Export<'a>> {
        None
    }
}
