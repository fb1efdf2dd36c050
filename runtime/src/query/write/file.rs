//! Replaces a file only once its successor is complete.
//!
//! The successor is a hidden file beside it, which its writer keeps locked. The system drops the lock with the process,
//! so such a file without one was left by a writer that was killed.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;

use crate::base::error::Result;
use crate::files::paths::io_error;

const PREFIX: &str = ".pipewright-";
const RANDOM_LETTERS: usize = 12;
const SUFFIX: &str = ".tmp";

pub(super) fn replace(path: &Path, write: &mut dyn FnMut(&File) -> Result<()>) -> Result<()> {
    let failed = |cause| io_error("write", path, cause);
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
    write(new.as_file())?;
    new.as_file().sync_all().map_err(failed)?;
    new.persist(&target).map(drop).map_err(|cause| failed(cause.error))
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
