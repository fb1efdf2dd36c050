//! The files that a path, a directory or a glob stands for.

use std::path::{Path, PathBuf};

use super::folders::{GLOB_OPTIONS, has_marker, is_glob, is_hidden, table_problem};
use super::{Content, Entry, check_local, io_error, shown};
use crate::base::error::{Error, ErrorKind, Result};

fn refuse(path: &Path, problem: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Io, format!("{}: {problem}", shown(path)))
}

pub(super) fn entries(path: &Path) -> Result<Vec<Entry>> {
    check_local(path)?;
    let entry =
        |path: PathBuf, is_found| Entry::new(path.to_string_lossy().into_owned(), Content::Local(path), is_found);
    let mut files = Vec::new();
    let nothing = if path.is_dir() {
        walk(path, &mut files)?;
        "the directory has no file whose name does not start with `_` or `.`"
    } else if let Some(pattern) = path.to_str().filter(|text| is_glob(text) && !path.exists()) {
        for found in glob::glob_with(pattern, GLOB_OPTIONS).map_err(|cause| refuse(path, cause))? {
            let found = found.map_err(|cause| io_error("list", &shown(path), cause.into()))?;
            files.extend(Some(found).filter(|found| !found.is_dir() && !has_marker(&found.to_string_lossy(), pattern)));
        }
        "no file matches"
    } else {
        return Ok(vec![entry(path.to_owned(), false)]);
    };
    if files.is_empty() {
        Err(refuse(path, nothing))
    } else {
        Ok(files.into_iter().map(|file| entry(file, true)).collect())
    }
}

fn walk(directory: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    let failed = |cause| io_error("list", &shown(directory), cause);
    let paths = std::fs::read_dir(directory).map_err(failed)?.map(|entry| entry.map(|entry| entry.path()));
    let mut paths = paths.collect::<Result<Vec<_>, _>>().map_err(failed)?;
    paths.sort_unstable();
    for path in paths {
        let (name, is_folder) = (path.file_name().unwrap_or_default().to_string_lossy(), path.is_dir());
        match table_problem(&name) {
            Some(problem) => return Err(refuse(directory, problem)),
            None if is_hidden(&name, is_folder) => {}
            // Its files would be read over and over.
            None if is_folder && path.is_symlink() && leads_up(&path) => {
                return Err(refuse(&path, "it is a link to a folder above it"));
            }
            None if is_folder => walk(&path, files)?,
            None => files.push(path),
        }
    }
    Ok(())
}

fn leads_up(link: &Path) -> bool {
    let target = link.canonicalize().ok();
    link.ancestors()
        .skip(1)
        .filter_map(|above| above.canonicalize().ok())
        .any(|above| target.as_ref().is_some_and(|it| above.starts_with(it)))
}
