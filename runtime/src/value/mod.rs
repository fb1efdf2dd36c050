//! The value types that the language adds to Rust's.

pub(crate) mod date;
pub(crate) mod decimal;
pub(crate) mod decimal_ops;
pub(crate) mod duration;
mod interop;
pub(crate) mod like;
mod serial;
pub(crate) mod span;
pub(crate) mod timestamp;
pub(crate) mod word;
