//! Reads Arrow data and files.
//!
//! Every format gives *batches* of [`columns::Column`]s, which hold each field in one of a few
//! layouts and share Arrow's buffers where they can. Only [`relation`], [`leaves`] and [`field`] are generic.

pub(crate) mod arrow;
#[cfg(feature = "cloud")]
pub(crate) mod cloud;
pub(crate) mod columns;
mod deferred;
#[cfg(any(feature = "parquet", feature = "__text"))]
pub(crate) mod describe;
pub(crate) mod exports;
pub(crate) mod field;
pub(crate) mod format;
#[cfg(feature = "__files")]
pub(crate) mod inputs;
mod kept;
mod leaves;
mod located;
#[cfg(feature = "parquet")]
pub(crate) mod parquet;
mod pruning;
mod readers;
mod relation;
mod request;
pub(crate) mod spelt;
#[cfg(feature = "__text")]
pub(crate) mod text;
