//! Reads, compares, prints and writes tokens. Nothing here knows what a clause means.

#[macro_use]
pub mod code;
pub mod each;
pub mod marks;
pub mod text;

pub mod names;
pub mod secrets;
pub mod shape;
pub mod structs;
