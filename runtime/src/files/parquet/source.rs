//! The bytes of one version of a file, as the `parquet` crate asks for them.

use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use crate::base::error::Result;
#[cfg(feature = "cloud")]
use crate::files::cloud::{Download, Span};
use crate::files::format::invalid;
use crate::files::inputs::opened::Opened;
use crate::files::inputs::{Content, Entry, io_error};

#[derive(Clone)]
pub(super) enum FileBytes {
    Local(Arc<Opened>),
    Memory(Arc<Vec<u8>>),
    #[cfg(feature = "cloud")]
    Remote(Arc<Download>),
}

/// Ranges of a remote file that are on their way, and are dropped with this.
#[derive(Clone, Default)]
pub(super) struct Fetched(#[cfg(feature = "cloud")] Vec<Arc<Span>>);

/// A reader with a position of its own.
pub(super) struct At(FileBytes, u64);

impl FileBytes {
    /// It does not wait for a remote file.
    pub fn open(entry: &Entry) -> Result<Self> {
        Ok(match &entry.content {
            Content::Local(path) => {
                let opened = Opened::new(path).map_err(|cause| io_error("read", &entry.name(), cause))?;
                if opened.length().is_none() {
                    return Err(invalid(entry.name(), "this is no Parquet file, since it is not a regular file"));
                }
                Self::Local(Arc::new(opened))
            }
            Content::Memory(bytes) => Self::Memory(Arc::clone(bytes)),
            Content::Reader(reader) => Self::Memory(reader.load(&entry.name())?),
            #[cfg(feature = "cloud")]
            Content::Object(object) => Self::Remote(Arc::new(Download::new(object))),
        })
    }

    /// Whether a small read costs as much as a large one.
    pub fn is_remote(entry: &Entry) -> bool {
        !matches!(entry.content, Content::Local(_) | Content::Memory(_) | Content::Reader(_))
    }

    /// Vouches for the reads before it.
    pub fn check(&self, name: &str) -> Result<()> {
        match self {
            Self::Local(opened) => opened.check().map_err(|cause| io_error("read", name, cause)),
            Self::Memory(_) => Ok(()),
            #[cfg(feature = "cloud")]
            Self::Remote(download) => download.check(),
        }
    }

    pub fn prefetch(&self, _ranges: impl Iterator<Item = Range<u64>>) -> Fetched {
        match self {
            #[cfg(feature = "cloud")]
            Self::Remote(download) => Fetched(download.prefetch(_ranges.collect())),
            _ => Fetched::default(),
        }
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        match self {
            Self::Local(opened) => opened.read_at(buffer, offset),
            Self::Memory(bytes) => (&bytes[offset.min(self.len()) as usize..]).read(buffer),
            #[cfg(feature = "cloud")]
            Self::Remote(download) => download.read_at(buffer, offset),
        }
    }

    pub fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        At(self.clone(), offset).read_exact(buffer)
    }
}

impl Fetched {
    pub fn bytes(&self) -> u64 {
        #[cfg(feature = "cloud")]
        return self.0.iter().map(|span| span.bytes()).sum();
        #[cfg(not(feature = "cloud"))]
        0
    }
}

impl Read for At {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read_at(buffer, self.1).inspect(|&read| self.1 += read as u64)
    }
}

impl Length for FileBytes {
    fn len(&self) -> u64 {
        match self {
            Self::Local(opened) => opened.length().unwrap_or(0),
            Self::Memory(bytes) => bytes.len() as u64,
            #[cfg(feature = "cloud")]
            Self::Remote(download) => download.length(),
        }
    }
}

impl ChunkReader for FileBytes {
    type T = BufReader<At>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(BufReader::new(At(self.clone(), start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        // A damaged length must not be allocated.
        if start.saturating_add(length as u64) > self.len() {
            return Err(ParquetError::EOF(format!("{length} bytes at offset {start} reach past its end")));
        }
        let mut bytes = vec![0; length];
        self.fill(&mut bytes, start)?;
        Ok(bytes.into())
    }
}
