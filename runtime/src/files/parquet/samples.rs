//! A few rows from all over some files, which tell a join how many its filters will leave.

use std::sync::Arc;

use super::Parquet;
use super::file::OpenFile;
use super::group::{Place, RowGroup};
use crate::files::format::{ColumnBatch, Request};
use crate::files::paths::Files;

/// `None` if they are not to be had cheaply.
pub(super) fn spread(source: &Parquet, request: &Arc<Request>, parts: usize, rows: usize) -> Option<Vec<ColumnBatch>> {
    let (mut files, pool) = (Files::new(&source.paths).ok()?, Arc::default());
    let (paths, mut open) = (Vec::from_iter(std::iter::from_fn(|| files.next())), None);
    let sample = |part: usize| {
        let position = (part as f64 + 0.5) / parts as f64 * paths.len() as f64;
        let path = paths.get(position as usize)?;
        if open.as_ref().is_none_or(|&(other, _)| other != path) {
            let file = OpenFile::new(path.clone(), Arc::clone(request), Arc::clone(&pool), source.prunes).ok()?;
            open = Some((path, Arc::new(file)));
        }
        let file = Arc::clone(&open.as_ref()?.1);
        let (row, mut group, mut first_row) = ((position.fract() * file.rows as f64) as usize, 0, 0);
        while first_row + file.rows_of(group)? <= row {
            (first_row, group) = (first_row + file.rows_of(group)?, group + 1);
        }
        let rows = row - first_row..file.rows_of(group)?.min(row - first_row + rows);
        RowGroup::new(Place { file, group, first_row }).sample(rows)
    };
    (0..parts).map(sample).collect()
}
