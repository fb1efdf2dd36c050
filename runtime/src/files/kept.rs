//! The rows of a file's batches that breakers keep.
//!
//! Each worker copies its rows into a part of its own. The lock is held only to give that part its ids.

use std::sync::Mutex;

use super::columns::{Builder, Column};
use super::format::ColumnBatch;
use crate::base::error::Result;
use crate::base::locks::{lock, take};
use crate::chunk::check_rows;
use crate::run::context::Context;

/// By field, a builder for each that is used.
type Part = Vec<Option<Builder>>;

/// With the number of rows in all parts.
#[derive(Default)]
pub(super) struct KeptColumns(Mutex<(usize, Vec<Part>)>);

impl KeptColumns {
    /// Copies the rows into the empty builders, and gives the first of their new ids.
    pub fn keep(&self, mut part: Part, ColumnBatch { rows, columns, .. }: &ColumnBatch) -> Result<u32> {
        for (builder, column) in part.iter_mut().flatten().zip(columns.iter().flatten()) {
            builder.extend(column);
        }
        let (kept, parts) = &mut *lock(&self.0);
        check_rows(*kept + rows, "a breaker")?;
        parts.push(part);
        Ok(std::mem::replace(kept, *kept + rows) as u32)
    }

    /// Joins the parts in the empty builders, and gives the number of rows.
    pub fn finish(&self, all: Part, context: &Context) -> Result<(usize, Vec<Option<Column>>)> {
        let (rows, mut parts) = take(&self.0);
        let of_field = |(field, builder): (usize, Option<Builder>)| {
            (builder, Vec::from_iter(parts.iter_mut().filter_map(|part| part[field].take())))
        };
        // Each part is freed as it is copied, so little is held twice.
        let join = |(builder, parts): (Option<Builder>, Vec<Builder>)| {
            let Some(mut builder) = builder else { return Ok(None) };
            parts.into_iter().try_for_each(|part| context.check().map(|()| builder.append(part)))?;
            Ok(Some(builder.finish()))
        };
        Ok((rows, context.map(rows, all.into_iter().enumerate().map(of_field).collect(), &join)?))
    }
}
