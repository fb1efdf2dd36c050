//! Cuts a row group into morsels that are bounded in rows and in bytes.

use parquet::basic::Type as Physical;
use parquet::file::metadata::ColumnChunkMetaData;

use super::headers::{self, Headers};
use super::source::FileBytes;
use crate::run::tuning::Tuning;

/// A morsel has at most this many times the usual rows. So a usual row group is one morsel, and no thread waits while
/// another reads its dictionaries.
const ROWS_FACTOR: usize = 2;

/// A morsel ends with the page that brings its texts to this many times the bytes of a text file's morsel.
const BYTES_FACTOR: u64 = 16;

/// What a decoded value takes, apart from the bytes of a text.
const VALUE_BYTES: u64 = 8;

pub(super) enum Cuts {
    /// Each morsel skips to its rows, on any thread. It has at most `most_rows`, and passes none of `ends`, which
    /// descend.
    Apart { most_rows: usize, ends: Vec<usize> },
    /// One reader gives all morsels, of this many rows. A page of lists need not tell its number of rows, so skipping
    /// to a morsel would decode all those before it.
    InTurn(usize),
}

/// The chunks are those that are used, each with whether its field is a list.
pub(super) fn cut(source: &FileBytes, chunks: &[(&ColumnChunkMetaData, bool)], rows: usize, tuning: &Tuning) -> Cuts {
    let mut budget = tuning.block_bytes as u64 * BYTES_FACTOR;
    let rows_within = |budget: u64, bytes: u64| {
        (u128::from(budget) * rows as u128 / u128::from(bytes.max(1))).clamp(1, rows.max(1) as u128) as usize
    };
    let total = |bytes: fn(&ColumnChunkMetaData, bool) -> u64| {
        chunks.iter().fold(0_u64, |total, &(chunk, is_list)| total.saturating_add(bytes(chunk, is_list)))
    };
    let (text, decoded) = (total(|chunk, _| text_bytes(chunk)), total(decoded_bytes));
    if decoded > 2 * budget && chunks.iter().any(|&(_, is_list)| is_list) {
        // Small batches cost little here, and bound the bytes also where some rows are far longer than the average.
        return Cuts::InTurn(rows_within(budget / 4, decoded).min(tuning.chunk_rows));
    }
    // The bytes that can only be assumed to be spread evenly.
    let (mut even, mut pages) = (decoded, Vec::new());
    for &(chunk, _) in chunks.iter().filter(|&&(chunk, is_list)| text > budget && text_bytes(chunk) > 0 && !is_list) {
        if let Some(sizes) = page_sizes(source, chunk, rows) {
            even = even.saturating_sub(text_bytes(chunk));
            pages.push(sizes);
        }
    }
    // A morsel holds its dictionaries anyway, and smaller ones would do little but decode them.
    budget = budget.max(pages.iter().map(|sizes| sizes.dictionary).sum());
    let mut pages: Vec<_> = pages.into_iter().flat_map(|sizes| sizes.data).collect();
    pages.sort_unstable();
    let (mut ends, mut bytes) = (Vec::new(), 0);
    for pages in pages.chunk_by(|one, other| one.0 == other.0) {
        bytes += pages.iter().map(|&(_, bytes)| bytes).sum::<u64>();
        if bytes >= budget {
            ends.push(pages[0].0);
            bytes = 0;
        }
    }
    ends.reverse();
    Cuts::Apart { most_rows: rows_within(2 * budget, even).min(tuning.morsel_rows * ROWS_FACTOR), ends }
}

/// Of the pages of a column whose values vary in length.
fn text_bytes(chunk: &ColumnChunkMetaData) -> u64 {
    if chunk.column_type() == Physical::BYTE_ARRAY { chunk.uncompressed_size().max(0) as u64 } else { 0 }
}

/// An estimate. A text counts each time that it occurs, if the writer has told their total.
fn decoded_bytes(chunk: &ColumnChunkMetaData, is_list: bool) -> u64 {
    let (values, column) = (chunk.num_values().max(0) as u64, chunk.column_descr());
    let bytes = match chunk.column_type() {
        Physical::FIXED_LEN_BYTE_ARRAY => values.saturating_mul(column.type_length().max(0) as u64),
        _ => text_bytes(chunk).max(chunk.unencoded_byte_array_data_bytes().unwrap_or(0).max(0) as u64),
    };
    // In a `Vec<u8>`, each byte is a value.
    let bytes = bytes.saturating_mul(if is_list && column.max_rep_level() == 0 { VALUE_BYTES } else { 1 });
    bytes.saturating_add(values.saturating_mul(VALUE_BYTES))
}

/// In bytes, once they are decompressed.
struct PageSizes {
    dictionary: u64,
    /// Each after the row at which its page ends.
    data: Vec<(usize, u64)>,
}

/// Damage gives `None`, and is reported when the column is decoded.
fn page_sizes(source: &FileBytes, chunk: &ColumnChunkMetaData, rows: usize) -> Option<PageSizes> {
    let (Headers { dictionary, data }, mut end) = (headers::read(source, chunk, rows)?, 0);
    let data = data.iter().map(|header| (end += header.count, (end, header.bytes as u64)).1).collect();
    Some(PageSizes { dictionary: dictionary.map_or(0, |header| header.bytes as u64), data })
}
