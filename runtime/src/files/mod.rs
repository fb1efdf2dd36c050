//! Reads Arrow data and files.
//!
//! Every format gives *batches* of [`columns::Column`]s, which hold each field in one of a few
//! layouts and share Arrow's buffers where they can. Only [`relation`] and [`field`] are generic.

pub(crate) mod arrow;
pub(crate) mod columns;
mod deferred;
pub(crate) mod exports;
pub(crate) mod field;
pub(crate) mod format;
mod kept;
#[cfg(feature = "__files")]
pub(crate) mod opened;
#[cfg(feature = "parquet")]
pub(crate) mod parquet;
#[cfg(feature = "__files")]
pub(crate) mod paths;
mod pruning;
mod readers;
mod relation;
#[cfg(feature = "__text")]
pub(crate) mod text;
