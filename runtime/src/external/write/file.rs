//! Replaces a file only once its successor is complete.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use crate::error::Result;
use crate::external::paths::io_error;

pub(super) fn replace(path: &Path, write: &mut dyn FnMut(&File) -> Result<()>) -> Result<()> {
    let failed = |cause| io_error("write", path, cause);
    // A link is kept, and its target replaced.
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path)).map_err(failed)?;
    let old = fs::metadata(&target).ok();
    let Some(directory) = target.parent().filter(|_| old.as_ref().is_none_or(fs::Metadata::is_file)) else {
        return Err(failed(io::Error::other("it is not a regular file")));
    };
    // Unlike a temporary file, this gets the permissions that any new file would.
    let new = tempfile::Builder::new().make_in(directory, |path| File::create_new(path)).map_err(failed)?;
    old.into_iter().try_for_each(|old| new.as_file().set_permissions(old.permissions())).map_err(failed)?;
    write(new.as_file())?;
    new.as_file().sync_all().map_err(failed)?;
    new.persist(&target).map(drop).map_err(|cause| failed(cause.error))
}
