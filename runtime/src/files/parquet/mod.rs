//! Parquet files as a source. A morsel is a row group, or a part of a large one.

mod file;
mod group;
mod headers;
mod hybrid;
mod indexes;
mod levels;
mod morsels;
mod pages;
mod plain;
mod pool;
mod samples;
mod schema;
mod snappy;
mod source;
mod statistics;
mod stock;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use self::file::OpenFile;
use self::group::{Place, RowGroup};
use self::morsels::Cuts;
use self::pool::Pool;
use self::statistics::GroupStatistics;
use self::stock::Reader;
use super::field::ReadRow;
use super::format::{ColumnBatch, Cursor, Decode, External, Format, MayPass, Request};
use super::paths::{Files, Paths, estimate_rows};
use crate::base::error::Result;
use crate::run::context::Context;

/// The rows of Parquet files. Row groups and pages whose statistics or Bloom filters rule out a `where` are skipped.
pub fn parquet<T: ReadRow>(paths: impl Paths) -> External<T, Parquet> {
    External::new(Parquet { paths: paths.to_paths(), prunes: true })
}

/// The format of [`parquet()`].
#[derive(Clone)]
pub struct Parquet {
    paths: Vec<PathBuf>,
    prunes: bool,
}

impl<T> External<T, Parquet> {
    /// Reads every row group and page, whatever its statistics and Bloom filters say.
    ///
    /// Statistics that contradict themselves, or whose writer is known to get them wrong, are always ignored. This is
    /// for a file whose statistics are wrong in some other way, and so hide rows from a `where`.
    #[must_use]
    pub fn without_pruning(mut self) -> Self {
        self.format.prunes = false;
        self
    }
}

impl Format for Parquet {
    fn estimated_rows(&self) -> Option<usize> {
        // Rows differ a hundredfold in size, but reading every footer would cost too much.
        let bytes = estimate_rows(&self.paths, 1)?;
        let (first_rows, first_bytes) = file::size(&Files::new(&self.paths).ok()?.next()?)?;
        Some((first_rows as f64 * bytes as f64 / first_bytes as f64) as usize)
    }

    fn has_samples(&self) -> bool {
        true
    }

    fn samples(&self, request: Arc<Request>, parts: usize, rows: usize) -> Option<Vec<ColumnBatch>> {
        samples::spread(self, &request, parts, rows)
    }

    fn open(&self, request: Arc<Request>) -> Result<Box<dyn Cursor<'_> + '_>> {
        let paths = Files::new(&self.paths)?;
        Ok(Box::new(ParquetCursor { paths, request, pool: Arc::default(), prunes: self.prunes, file: None }))
    }
}

struct ParquetCursor {
    paths: Files,
    request: Arc<Request>,
    pool: Arc<Pool>,
    prunes: bool,
    file: Option<FileCursor>,
}

struct FileCursor {
    file: Arc<OpenFile>,
    /// The next row group.
    group: usize,
    /// What is left of the one before it, which starts at `first_row` of its file.
    rows: Range<usize>,
    first_row: usize,
    /// Those of its rows that are left and may pass the query's filters.
    wanted: VecDeque<Range<usize>>,
    /// Of that one, once a morsel has been claimed.
    cuts: Option<(Cuts, Arc<RowGroup>)>,
    readers: Option<Vec<Option<Reader>>>,
}

impl<'a> Cursor<'a> for ParquetCursor {
    fn share_read(&self) -> f64 {
        let share = |at: &FileCursor| (at.first_row + at.rows.start) as f64 / at.file.rows.max(1) as f64;
        self.paths.share_read(self.file.as_ref().map_or(0.0, share))
    }

    fn claim(&mut self, may_pass: MayPass<'_>, context: &Context) -> Result<Option<Decode<'a>>> {
        loop {
            context.check()?;
            if let Some(at) = &mut self.file {
                if !at.rows.is_empty() {
                    return at.claim(context).map(Some);
                }
                if let Some(rows) = at.file.rows_of(at.group) {
                    at.wanted = may_pass(&GroupStatistics { file: &at.file, group: at.group, rows }).into();
                    (at.first_row, at.group) = (at.first_row + at.rows.end, at.group + 1);
                    (at.rows, at.cuts, at.readers) = (if at.wanted.is_empty() { rows } else { 0 }..rows, None, None);
                    continue;
                }
            }
            let Some(path) = self.paths.next() else { return Ok(None) };
            let file = Arc::new(OpenFile::new(path, Arc::clone(&self.request), Arc::clone(&self.pool), self.prunes)?);
            let wanted = VecDeque::new();
            self.file =
                Some(FileCursor { file, group: 0, rows: 0..0, wanted, first_row: 0, cuts: None, readers: None });
        }
    }
}

impl FileCursor {
    /// The next morsel of a row group that has rows left.
    fn claim<'a>(&mut self, context: &Context) -> Result<Decode<'a>> {
        let (file, group, first_row, start) = (Arc::clone(&self.file), self.group - 1, self.first_row, self.rows.start);
        let (cuts, shared) = match &mut self.cuts {
            Some(cuts) => cuts,
            none => {
                let shared = RowGroup::new(Place { file: Arc::clone(&file), group, first_row });
                none.insert((file.cut(group, context.tuning())?, Arc::new(shared)))
            }
        };
        match cuts {
            Cuts::Apart { most_rows, ends } => {
                let Range { start, end } = self.wanted[0];
                while ends.pop_if(|&mut cut| cut <= start).is_some() {}
                let left = ends.last().map_or(end, |&cut| cut.min(end)) - start;
                let rows = start..start + left.div_ceil(left.div_ceil(*most_rows));
                self.wanted[0].start = rows.end;
                self.wanted.pop_front_if(|wanted| wanted.start == wanted.end);
                self.rows.start = self.wanted.front().map_or(self.rows.end, |wanted| wanted.start);
                let shared = Arc::clone(shared);
                Ok(Box::new(move || shared.morsel(rows)))
            }
            &mut Cuts::InTurn(batch_rows) => {
                let readers = match &mut self.readers {
                    Some(readers) => readers,
                    none => none.insert(file.readers(group, batch_rows)?),
                };
                let rows = batch_rows.min(self.rows.len());
                let arrays = file.read_next(readers, rows)?;
                self.rows.start += rows;
                Ok(Box::new(move || file.decode(&arrays, first_row + start, rows)))
            }
        }
    }
}
