//! Arrow data and files, in and out.

mod arrow;
mod bad_rows;
mod csv;
mod csv_layouts;
mod data_sets;
mod describe;
mod field_types;
mod ndjson;
mod nested;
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
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
        self.path(name)
    }
}
