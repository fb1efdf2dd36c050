//! Estimates how many rows share a key, from a sample of them.

use super::rows::KeyedRows;
use crate::base::hash::mix;

const SAMPLE_ROWS: usize = 1 << 10;

/// Fewer equal pairs than this may be chance.
const TELLING_PAIRS: usize = 8;

/// The rows that have a given row's key, on average, so that a key counts as often as it occurs.
///
/// The key is these `columns`, each of which has that many `distinct` words.
pub(crate) fn rows_per_key(pieces: &[KeyedRows<'_>], columns: &[usize], distinct: &[f64]) -> f64 {
    let rows = KeyedRows::count(pieces);
    let if_even = rows as f64 / distinct.iter().copied().fold(1.0, f64::max);
    if if_even <= 1.0 || columns.is_empty() {
        return if_even;
    }
    let samples = rows.min(SAMPLE_ROWS);
    let (mut hashes, mut piece, mut before) = (Vec::with_capacity(samples), 0, 0);
    for sample in 0..samples {
        // At random within each stretch, since rows may have a period.
        let row = rows / samples * sample + mix(1, sample as i64) as usize % (rows / samples);
        while row >= before + pieces[piece].rows.len {
            (before, piece) = (before + pieces[piece].rows.len, piece + 1);
        }
        let words = columns.iter().map(|&column| pieces[piece].words[column][row - before]);
        hashes.push(words.fold(1, mix));
    }
    hashes.sort_unstable();
    let pairs: usize = hashes.chunk_by(|a, b| a == b).map(|run| run.len() * (run.len() - 1) / 2).sum();
    let sampled = 1.0 + (rows - 1) as f64 * pairs as f64 / (samples * (samples - 1) / 2) as f64;
    match (pairs >= TELLING_PAIRS, columns.len()) {
        (true, 1) => sampled.max(if_even),
        (true, _) => sampled,
        // Neighbours, which no sample has, may still share all columns.
        (false, 1) => if_even,
        (false, _) => if_even.min(sampled.max(if_even.sqrt())),
    }
}
