//! Reads and writes through servers on loopback. Every test gives its endpoint and keys, so none is looked for.

mod s3;
mod web;

use pipewright::Record;

#[derive(Clone, Debug, PartialEq, Record)]
struct Row {
    id: i64,
    part: i64,
    text: String,
}

/// Its text does not compress.
fn rows(count: i64) -> Vec<Row> {
    let noise = |id: i64| (id as u128 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15_F39C_C060_5CED_C835);
    (0..count).map(|id| Row { id, part: id % 3, text: format!("{:x}", noise(id)) }).collect()
}
