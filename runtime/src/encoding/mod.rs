//! How the values of one column are laid out in memory: narrow integers, dictionaries and their codes.

pub(crate) mod block_texts;
pub(crate) mod blocks;
pub(crate) mod cells;
pub(crate) mod code_table;
pub(crate) mod codes;
mod dictionary;
pub(crate) mod distinct;
pub(crate) mod integers;
pub(crate) mod text;
