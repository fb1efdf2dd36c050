//! Arrow data and files, in and out.

mod arrow;
mod csv;
mod ndjson;
mod parquet;
mod parquet_indexes;
mod parquet_statistics;
mod parquet_types;
mod writing;
mod written;

use std::path::PathBuf;

/// A directory that is removed with this.
struct Files(tempfile::TempDir);

impl Files {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        std::fs::write(self.path(name), bytes).unwrap();
        self.path(name)
    }
}
