//! Keys of joins and groupings. Every part of a key becomes one 64-bit word per row, so the tables
//! that take them are not generic. Integers, dates and floats are their own word; other values are
//! interned, and their word is a dense code.

pub(crate) mod bit_field;
pub(crate) mod column;
pub(crate) mod encoder;
pub(crate) mod encoding;
pub(crate) mod export;
pub(crate) mod group;
pub(crate) mod head;
pub(crate) mod hint;
pub(crate) mod index;
pub(crate) mod interner;
pub(crate) mod keys;
pub(crate) mod part;
pub(crate) mod ranks;
pub(crate) mod row_words;
pub(crate) mod rows;
pub(crate) mod set;
pub(crate) mod skew;
pub(crate) mod sort;
pub(crate) mod words;
pub(crate) mod zoned;
