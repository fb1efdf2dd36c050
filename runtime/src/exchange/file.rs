//! A spill file. It has no name, so nobody else can open it, and the system deletes it however the process ends.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text::escaped;
use crate::memory::Bytes;
use crate::run::context::Context;
use crate::run::tuning::Strategy;

pub(super) struct SpillFile {
    file: File,
    folder: PathBuf,
    len: AtomicU64,
    /// Of all files of the run.
    total: Arc<AtomicU64>,
    #[cfg(not(unix))]
    seeking: std::sync::Mutex<()>,
}

/// Where a block is in its file.
pub(super) struct Written {
    offset: u64,
    len: usize,
    checksum: u32,
}

fn failure(action: &str, folder: &std::path::Path, cause: io::Error) -> Error {
    let folder = escaped(&folder.display().to_string());
    Error::with_cause(ErrorKind::Io, format!("cannot {action} a spill file in {folder} (see `spill_to`)"), cause.into())
}

fn hooked(bytes: &mut [u8], context: &Context) -> io::Result<()> {
    context.settings().spill_hook.as_ref().map_or(Ok(()), |hook| hook(bytes))
}

impl SpillFile {
    pub fn new(total: &Arc<AtomicU64>, context: &Context) -> Result<Self> {
        let folder = context.settings().spill_folder.clone().unwrap_or_else(std::env::temp_dir);
        let create = || {
            let file = tempfile::tempfile_in(&folder)?;
            #[cfg(unix)]
            file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
            Ok(file)
        };
        Ok(Self {
            file: create().map_err(|cause| failure("make", &folder, cause))?,
            folder,
            len: AtomicU64::new(0),
            total: Arc::clone(total),
            #[cfg(not(unix))]
            seeking: std::sync::Mutex::new(()),
        })
    }

    pub fn append(&self, bytes: &mut [u8], context: &Context) -> Result<Written> {
        let (len, checksum) = (bytes.len(), crc32fast::hash(bytes));
        let (offset, before) = (self.len.fetch_add(len as u64, Relaxed), self.total.fetch_add(len as u64, Relaxed));
        if let Some(limit) = context.settings().spill_limit.filter(|&limit| before + len as u64 > limit) {
            let limit = Bytes(limit.try_into().unwrap_or(usize::MAX));
            return Err(Error::new(
                ErrorKind::SpillLimit,
                format!("the spill files would pass their limit of {limit}"),
            ));
        }
        let written = hooked(bytes, context).and_then(|()| self.write_at(bytes, offset));
        written.map_err(|cause| failure("write", &self.folder, cause))?;
        context.note(Strategy::Spilled);
        context.record(|recorder, pipeline| recorder.add_spilled(pipeline, len));
        Ok(Written { offset, len, checksum })
    }

    /// The buffer only grows.
    pub fn read<'b>(&self, place: &Written, buffer: &'b mut Vec<u8>, context: &Context) -> Result<&'b [u8]> {
        buffer.resize(buffer.len().max(place.len), 0);
        let bytes = &mut buffer[..place.len];
        let read = self.read_at(bytes, place.offset).and_then(|()| hooked(bytes, context)).and_then(|()| {
            let damage = || format!("the block at byte {} is damaged, since its checksum differs", place.offset);
            (crc32fast::hash(bytes) == place.checksum).then_some(()).ok_or_else(|| io::Error::other(damage()))
        });
        read.map(|()| &*bytes).map_err(|cause| failure("read", &self.folder, cause))
    }

    #[cfg(unix)]
    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        std::os::unix::fs::FileExt::write_all_at(&self.file, bytes, offset)
    }

    #[cfg(unix)]
    fn read_at(&self, bytes: &mut [u8], offset: u64) -> io::Result<()> {
        std::os::unix::fs::FileExt::read_exact_at(&self.file, bytes, offset)
    }

    #[cfg(not(unix))]
    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let _seeking = crate::base::locks::lock(&self.seeking);
        io::Seek::seek(&mut &self.file, io::SeekFrom::Start(offset))?;
        io::Write::write_all(&mut &self.file, bytes)
    }

    #[cfg(not(unix))]
    fn read_at(&self, bytes: &mut [u8], offset: u64) -> io::Result<()> {
        let _seeking = crate::base::locks::lock(&self.seeking);
        io::Seek::seek(&mut &self.file, io::SeekFrom::Start(offset))?;
        io::Read::read_exact(&mut &self.file, bytes)
    }
}

impl Drop for SpillFile {
    fn drop(&mut self) {
        self.total.fetch_sub(self.len.load(Relaxed), Relaxed);
    }
}
