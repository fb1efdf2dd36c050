//! The derive macros, which make a struct storable and readable. They share only `tokens` with `query!`.

pub mod attributes;
mod encode;
pub mod field;
mod files;
mod keyed;
pub mod record;
