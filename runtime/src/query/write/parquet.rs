//! Writes Parquet.

use std::path::Path;
use std::sync::Arc;

use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;

use super::Batcher;
use crate::base::error::Result;
use crate::files::field::WriteRow;
use crate::files::paths::io_error;
use crate::query::{Plan, Query};

/// A row group ends at either, so that readers get morsels and the writer's memory is bounded.
const GROUP_ROWS: usize = 1 << 17;
const GROUP_BYTES: usize = 1 << 26;

impl<P: Plan<Row: WriteRow>> Query<P> {
    /// Runs the query and streams its rows, in order, to a Parquet file with Snappy compression.
    ///
    /// A file that is there is replaced only once the new one is complete.
    pub fn write_parquet(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let failed = |cause: ParquetError| io_error("write", path, cause.into());
        super::file::replace(path, &mut |file| {
            let (batcher, properties) =
                (Batcher::new(self.columns()), WriterProperties::builder().set_compression(Compression::SNAPPY));
            let mut writer =
                ArrowWriter::try_new(file, Arc::clone(&batcher.schema), Some(properties.build())).map_err(failed)?;
            self.for_each_batch(batcher, &mut |batch| {
                writer.write(&batch).map_err(failed)?;
                if writer.in_progress_rows() >= GROUP_ROWS || writer.memory_size() >= GROUP_BYTES {
                    writer.flush().map_err(failed)?;
                }
                Ok(())
            })?;
            writer.close().map(drop).map_err(failed)
        })
    }
}
