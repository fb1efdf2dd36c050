//! Replaces a file, or an empty folder, only once its successor is complete.
//!
//! The successor is a hidden file beside it, which its writer keeps locked. The system drops the lock with the process,
//! so such a file without one was left by a writer that was killed.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::Path;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::{self, Scope, ScopedJoinHandle};

use super::partitions::Folder;
use crate::base::error::{Error, Result};
use crate::files::inputs::{io_error, shown};

const PREFIX: &str = ".pipewright-";
const RANDOM_LETTERS: usize = 12;
const SUFFIX: &str = ".tmp";

/// The disk is asked to catch up each time that this much has been written.
const SYNC_BYTES: usize = 1 << 24;

pub(super) type WriteAll<'a> = &'a mut dyn FnMut(&mut (dyn Write + Send)) -> Result<()>;

pub(super) fn replace(path: &Path, write: WriteAll<'_>) -> Result<()> {
    let failed = |cause| io_error("write", &shown(path), cause);
    // A link is kept, and its target replaced.
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path)).map_err(failed)?;
    let old = fs::metadata(&target).ok();
    let Some(directory) = target.parent().filter(|_| old.as_ref().is_none_or(fs::Metadata::is_file)) else {
        return Err(failed(io::Error::other("it is not a regular file")));
    };
    remove_abandoned(directory);
    let mut name = tempfile::Builder::new();
    name.prefix(PREFIX).rand_bytes(RANDOM_LETTERS).suffix(SUFFIX);
    let new = name.make_in(directory, create_locked).map_err(failed)?;
    old.into_iter().try_for_each(|old| new.as_file().set_permissions(old.permissions())).map_err(failed)?;
    thread::scope(|scope| {
        let mut out = Syncing { file: new.as_file(), unsynced: 0, scope, syncer: None };
        write(&mut out)?;
        out.finish().map_err(failed)
    })?;
    new.as_file().sync_all().map_err(failed)?;
    new.persist(&target).map(drop).map_err(|cause| failed(cause.error))
}

pub(super) fn occupied(folder: &str) -> Error {
    io_error("write", folder, io::Error::other("it is not an empty folder, and old files would mix with the new"))
}

/// Its files are put into a hidden one beside it, which then takes its place.
pub(super) fn fill_folder(path: &Path, write: &dyn Fn(&dyn Folder) -> Result<()>) -> Result<()> {
    let failed = |cause| io_error("write", &shown(path), cause);
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path)).map_err(failed)?;
    let is_free = !target.exists() || fs::read_dir(&target).is_ok_and(|mut entries| entries.next().is_none());
    let directory = target.parent().filter(|_| is_free).ok_or_else(|| occupied(&shown(path)))?;
    let new = hidden_folder(directory).map_err(failed)?;
    write(&NewFolder { hidden: new.path(), path })?;
    if let Ok(old) = fs::metadata(&target) {
        fs::set_permissions(new.path(), old.permissions()).and_then(|()| fs::remove_dir(&target)).map_err(failed)?;
    }
    fs::rename(new.path(), &target).map(|()| drop(new.keep())).map_err(failed)
}

/// For a folder that other processes fill too. The files wait in a hidden one inside it, until `write` has succeeded.
pub(super) fn add_to_folder(path: &Path, write: &dyn Fn(&dyn Folder) -> Result<()>) -> Result<()> {
    let failed = |cause| io_error("write", &shown(path), cause);
    fs::create_dir(path).or_else(|cause| if path.exists() { Ok(()) } else { Err(cause) }).map_err(failed)?;
    let is_hidden =
        |entry: io::Result<fs::DirEntry>| entry.is_ok_and(|it| it.file_name().to_string_lossy().starts_with(PREFIX));
    if !fs::read_dir(path).is_ok_and(|mut entries| entries.all(is_hidden)) {
        return Err(occupied(&shown(path)));
    }
    let hidden = hidden_folder(path).map_err(failed)?;
    write(&NewFolder { hidden: hidden.path(), path })?;
    move_files(hidden.path(), path).map_err(failed)
}

fn hidden_folder(parent: &Path) -> io::Result<tempfile::TempDir> {
    tempfile::Builder::new().prefix(PREFIX).rand_bytes(RANDOM_LETTERS).suffix(SUFFIX).tempdir_in(parent)
}

fn move_files(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    fs::read_dir(from)?.collect::<io::Result<Vec<_>>>()?.into_iter().try_for_each(|entry| {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if entry.file_type()?.is_dir() { move_files(&from, &to) } else { fs::rename(from, to) }
    })
}

struct NewFolder<'a> {
    hidden: &'a Path,
    path: &'a Path,
}

impl Folder for NewFolder<'_> {
    fn name(&self) -> String {
        shown(self.path)
    }

    fn put(&self, below: &str, write: WriteAll<'_>) -> Result<()> {
        let (path, failed) =
            (self.hidden.join(below), |cause| io_error("write", &shown(&self.path.join(below)), cause));
        path.parent().into_iter().try_for_each(fs::create_dir_all).map_err(failed)?;
        // Where letter case is ignored, two values may have one folder.
        let mut file = File::create_new(path).map_err(failed)?;
        write(&mut file)?;
        file.sync_all().map_err(failed)
    }
}

/// A file that goes to the disk while it is still being written, so that little is left to wait for at its end.
struct Syncing<'scope, 'env> {
    file: &'env File,
    unsynced: usize,
    scope: &'scope Scope<'scope, 'env>,
    /// A thread of its own, since it only waits. A small file has none.
    syncer: Option<(SyncSender<()>, ScopedJoinHandle<'scope, io::Result<()>>)>,
}

impl Syncing<'_, '_> {
    fn request_sync(&mut self) {
        if self.syncer.is_none() {
            let (file, (requests, requested)) = (self.file, sync_channel(1));
            let sync = move || requested.iter().try_for_each(|()| file.sync_data());
            // Without the thread, all is synced at the end.
            self.syncer = thread::Builder::new().spawn_scoped(self.scope, sync).ok().map(|thread| (requests, thread));
        }
        self.syncer.iter().for_each(|(requests, _)| _ = requests.try_send(()));
    }

    /// The system reports a failed write to only one sync, so the thread's error must not be lost.
    fn finish(self) -> io::Result<()> {
        let Some((requests, thread)) = self.syncer else { return Ok(()) };
        drop(requests);
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Write for Syncing<'_, '_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.file.write(bytes)?;
        self.unsynced += written;
        if self.unsynced >= SYNC_BYTES {
            self.unsynced = 0;
            self.request_sync();
        }
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// Unlike a temporary file, this gets the permissions that any new file would.
fn create_locked(path: &Path) -> io::Result<File> {
    let file = File::create_new(path)?;
    // Until it is locked, another writer can take it for abandoned. This error asks for another name.
    // Where the file system has no locks, nothing is taken for abandoned.
    if matches!(file.try_lock(), Err(TryLockError::WouldBlock)) || !path.try_exists()? {
        return Err(io::ErrorKind::AlreadyExists.into());
    }
    Ok(file)
}

/// What cannot be listed, opened or removed is left, since it is no obstacle to this write.
fn remove_abandoned(directory: &Path) {
    for entry in fs::read_dir(directory).into_iter().flatten().map_while(io::Result::ok) {
        let name = entry.file_name();
        let random = name.to_str().and_then(|name| name.strip_prefix(PREFIX)?.strip_suffix(SUFFIX));
        if random.is_some_and(|random| random.len() == RANDOM_LETTERS)
            && entry.file_type().is_ok_and(|kind| kind.is_file())
            && let Ok(file) = File::open(entry.path())
            && file.try_lock_shared().is_ok()
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}
