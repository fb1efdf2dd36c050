//! A field's values in their untyped form, for code that reads whole columns and calls no kernel.

use std::sync::Arc;

use super::column::KeyColumn;
use super::interner::Interner;
use crate::base::error::Result;
use crate::chunk::{Chunk, Form, Slot};
use crate::encoding::cells::{CellBuffer, Cells};
use crate::encoding::distinct::{Joined, Strings};
use crate::encoding::integers::Integers;
use crate::encoding::text::Texts;
use crate::run::context::Context;
use crate::typing::probe::{Arm0, Arm1, Arm2};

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

    fn is_text(&self, field: usize) -> bool;

    /// Calls `each` with the chunk's texts, if they lie side by side and none is missing.
    fn joined_texts(&self, field: usize, chunk: &Chunk, each: &mut dyn FnMut(Joined<'_>));

    /// The number of rows that were kept, once the scan has ended.
    fn kept_rows(&self) -> Option<usize>;

    /// Encodes a field of those as a table would, unless the memory for that is refused.
    fn encode_kept(&self, field: usize, context: &Context);

    /// What [`Self::encode_kept`] has made.
    fn kept(&self, field: usize) -> Option<Exported<'_>>;
}

pub(crate) trait WordSource: Sync {
    /// Appends the stored word of each row.
    fn words(&self, chunk: &Chunk, out: &mut Vec<Option<i64>>) -> Result<()>;

    /// Of a grouping's key that has taken its words from a column.
    fn column(&self) -> Option<KeyColumn<'_>> {
        None
    }
}

impl<'a> Export<'a> {
    pub(crate) fn new(slot: Slot, values: Exported<'a>) -> Self {
        Self { slot, marker: None, values }
    }

    /// Calls `each` with the chunk's texts, if they lie side by side and none is missing.
    pub(crate) fn joined_texts(&self, chunk: &Chunk, each: &mut dyn FnMut(Joined<'_>)) {
        match (self.values, chunk.form(self.slot)) {
            (Exported::Texts(Texts::Plain { values, present }), Form::Consecutive(first)) if present.is_empty() => {
                each(values.joined(first..first + chunk.len()));
            }
            (Exported::Batches(batches, field), Form::Consecutive(_)) => batches.joined_texts(field, chunk, each),
            _ => {}
        }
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

/// A field whose words can be those of a grouping's key, though nothing else can take it whole.
pub trait Groupable {
    fn key_export(&self) -> Option<Export<'_>>;
}

impl<'a, F: Groupable> Arm0<&'a F> {
    pub fn key_export(&self) -> Option<Export<'a>> {
        F::key_export(self.get())
    }
}

impl<'a, F: Exportable> Arm1<&'a F> {
    pub fn key_export(&self) -> Option<Export<'a>> {
        F::export(self.get())
    }
}

impl<'a, F> Arm2<&'a F> {
    #[inline(always)]
    pub fn key_export(&self) -> Option<Export<'a>> {
        None
    }
}
