//! The bytes of one version of a file, as the `parquet` crate asks for them.

use std::io::{self, BufReader, Read};
use std::sync::Arc;

use bytes::Bytes;
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{ChunkReader, Length};

use crate::files::opened::Opened;

pub(super) struct FileBytes(pub Arc<Opened>);

/// A reader with a position of its own.
pub(super) struct At(Arc<Opened>, u64);

impl FileBytes {
    fn at(&self, offset: u64) -> At {
        At(Arc::clone(&self.0), offset)
    }

    pub fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.at(offset).read_exact(buffer)
    }
}

impl Read for At {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read_at(buffer, self.1).inspect(|&read| self.1 += read as u64)
    }
}

impl Length for FileBytes {
    fn len(&self) -> u64 {
        self.0.length().unwrap_or(0)
    }
}

impl ChunkReader for FileBytes {
    type T = BufReader<At>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        Ok(BufReader::new(self.at(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        // A damaged length must not be allocated.
        if start.saturating_add(length as u64) > self.len() {
            return Err(ParquetError::EOF(format!("{length} bytes at offset {start} reach past its end")));
        }
        let mut bytes = vec![0; length];
        self.fill(&mut bytes, start)?;
        Ok(bytes.into())
    }
}
