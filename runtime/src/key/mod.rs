//! Keys of joins and groupings. Every part of a key becomes one 64-bit word per row, so the tables
//! that take them are not generic. Integers, dates and floats are their own word; other values are
//! interned, and their word is a dense code.

pub(crate) mod class;
pub(crate) mod distinct;
pub(crate) mod hash;
mod head;
pub(crate) mod interner;
pub(crate) mod keys;
pub(crate) mod part;
pub(crate) mod piece;
pub(crate) mod scale;
pub(crate) mod space;
pub(crate) mod words;
