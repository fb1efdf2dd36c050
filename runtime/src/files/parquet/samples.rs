//! A few rows from all over some files, which tell a join how many its filters will leave.

use std::sync::Arc;

use super::file::Opener;
use super::group::{Place, RowGroup};
use super::source::{Fetched, FileBytes};
use crate::files::format::ColumnBatch;
use crate::files::inputs::Entry;

/// `None` if they are not to be had cheaply.
pub(super) fn spread(entries: &[Arc<Entry>], opener: &Opener, parts: usize, rows: usize) -> Option<Vec<ColumnBatch>> {
    let mut open = None;
    let sample = |part: usize| {
        let position = (part as f64 + 0.5) / parts as f64 * entries.len() as f64;
        let entry = entries.get(position as usize).filter(|it| it.can_be_reopened() && !FileBytes::is_remote(it))?;
        if open.as_ref().is_none_or(|&(number, _)| number != entry.number) {
            open = Some((entry.number, Arc::new(opener.open(entry).ok()?)));
        }
        let file = Arc::clone(&open.as_ref()?.1);
        let (row, mut group, mut first_row) = ((position.fract() * file.rows as f64) as usize, 0, 0);
        while first_row + file.rows_of(group)? <= row {
            (first_row, group) = (first_row + file.rows_of(group)?, group + 1);
        }
        let rows = row - first_row..file.rows_of(group)?.min(row - first_row + rows);
        RowGroup::new(Place { file, group, first_row, fetched: Fetched::default() }).sample(rows)
    };
    (0..parts).map(sample).collect()
}
