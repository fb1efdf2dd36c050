//! Parquet files as a source. A morsel is a row group, or a part of a large one.

mod cursor;
mod file;
mod footer;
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
mod thrift;

use std::sync::Arc;

use arrow_schema::Field;

use self::cursor::ParquetCursor;
use self::file::Opener;
use self::source::FileBytes;
use super::field::ReadRow;
use super::format::{ColumnBatch, Cursor, Demand, External, Format, Reading};
use super::inputs::portions::same_files;
use super::inputs::{Entries, Entry, Input, Listing, Paths};
use crate::base::error::Result;
use crate::run::claims::Claim;
use crate::run::context::Context;

/// For each process of a cluster, where the order of the rows does not matter. With one, a condition on a column by
/// which the files are sorted would leave most processes idle.
const UNORDERED_STRIPES: usize = 16;

/// The rows of Parquet files. Row groups and pages whose statistics or Bloom filters rule out a `where` are skipped.
pub fn parquet<T: ReadRow>(paths: impl Paths) -> External<T, Parquet> {
    External::new(Parquet::new(paths.to_inputs()))
}

/// The format of [`parquet()`].
#[derive(Clone)]
pub struct Parquet {
    inputs: Vec<Input>,
    prunes: bool,
}

impl Parquet {
    pub(super) fn new(inputs: Vec<Input>) -> Self {
        Self { inputs, prunes: true }
    }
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
    fn reading(&self) -> Box<dyn Reading<'_> + '_> {
        Box::new(ParquetReading { listing: Listing::new(&self.inputs, true), prunes: self.prunes })
    }
}

struct ParquetReading<'a> {
    listing: Listing<'a>,
    prunes: bool,
}

impl ParquetReading<'_> {
    fn files(&self, demand: &Demand<'_>) -> Result<(Entries, Opener)> {
        let opener = Opener { request: Arc::clone(&demand.request), pool: Arc::default(), prunes: self.prunes };
        Ok((self.listing.entries(demand, &|entry| Ok(opener.open(entry)?.located.absent))?, opener))
    }
}

impl<'a> Reading<'a> for ParquetReading<'a> {
    #[cfg(feature = "cloud")]
    fn begin(&self, context: &Context) {
        self.listing.begin(context.stop().watch());
    }

    fn is_repeatable(&self) -> bool {
        self.listing.is_repeatable()
    }

    fn identity(&self, demand: &Demand<'_>) -> Claim {
        same_files(self.files(demand).map(|(entries, _)| entries))
    }

    fn estimated_rows(&self, demand: &Demand<'_>) -> Option<usize> {
        let entries = self.files(demand).ok()?.0;
        let (bytes, Some(first)) = (entries.bytes()?, entries.kept.first()) else { return Some(0) };
        // Rows differ a hundredfold in size, but reading every footer would cost too much.
        let (_, first_rows) = footer::read(&first.name(), &FileBytes::open(first).ok()?).ok()?;
        Some((first_rows as f64 * bytes as f64 / first.length? as f64) as usize)
    }

    fn has_samples(&self) -> bool {
        true
    }

    fn samples(&self, demand: &Demand<'_>, parts: usize, rows: usize) -> Option<Vec<ColumnBatch>> {
        let (entries, opener) = self.files(demand).ok()?;
        samples::spread(&entries.kept, &opener, parts, rows)
    }

    fn open(&self, demand: &Demand<'_>, context: &Context) -> Result<Box<dyn Cursor<'a> + 'a>> {
        let (entries, opener) = self.files(demand)?;
        entries.record(context);
        let stripes = if demand.request.allows_gaps { UNORDERED_STRIPES } else { 1 };
        Ok(Box::new(ParquetCursor::new(entries.owned(context.portion(), stripes), entries, opener)))
    }
}

/// The columns of a file: each name, with its type unless that cannot be read.
pub(super) fn columns(entry: &Entry) -> Result<Vec<(String, Option<Field>)>> {
    let footer = footer::read(&entry.name(), &FileBytes::open(entry)?)?.0;
    let (file, times) = (footer.file_metadata(), schema::times(footer.file_metadata()));
    let field = |root: usize| {
        let times = times.as_ref().map_or(&[][..], |times| &times[root]);
        footer::caught(|| schema::Root::new(file.schema_descr(), root, times, false)).ok().map(|root| root.field)
    };
    Ok(file
        .schema()
        .get_fields()
        .iter()
        .enumerate()
        .map(|(root, column)| (column.name().to_owned(), field(root)))
        .collect())
}
