//! The files that a path, a directory or a glob stands for.

use std::ffi::OsStr;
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
        glob::Pattern::new(pattern).map_err(|cause| refuse(path, cause))?;
        expand(PathBuf::new(), &Vec::from_iter(path.iter().filter_map(OsStr::to_str)), &mut files)?;
        files.retain(|found| !has_marker(&found.to_string_lossy(), pattern));
        files.sort_unstable();
        files.dedup();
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

/// The empty path is the current directory.
fn children(directory: &Path) -> Result<Vec<PathBuf>> {
    let failed = |cause| io_error("list", &shown(directory), cause);
    let entries = std::fs::read_dir(Path::new(".").join(directory)).map_err(failed)?;
    let paths = entries.map(|entry| entry.map(|entry| directory.join(entry.file_name())));
    let mut paths = paths.collect::<Result<Vec<_>, _>>().map_err(failed)?;
    paths.sort_unstable();
    Ok(paths)
}

/// Finds the files below `start` that match these parts of a glob. The `glob` crate's own search panics beside a name
/// that is not UTF-8, or with other options leaves such a file out.
fn expand(start: PathBuf, parts: &[&str], files: &mut Vec<PathBuf>) -> Result<()> {
    let Some((&part, rest)) = parts.split_first() else {
        files.extend(Some(start).filter(|found| found.symlink_metadata().is_ok() && !found.is_dir()));
        return Ok(());
    };
    if !is_glob(part) {
        return expand(start.join(part), rest, files);
    } else if !Path::new(".").join(&start).is_dir() {
        return Ok(());
    }
    let pattern = glob::Pattern::new(part).map_err(|cause| refuse(&start.join(part), cause))?;
    for child in children(&start)? {
        let name = child.file_name().unwrap_or_default().to_string_lossy();
        match part {
            "**" if name.starts_with('.') || !child.is_dir() => {}
            "**" => check_link(&child).and_then(|()| expand(child, parts, files))?,
            _ if pattern.matches_with(&name, GLOB_OPTIONS) => expand(child, rest, files)?,
            _ => {}
        }
    }
    if part == "**" { expand(start, rest, files) } else { Ok(()) }
}

fn walk(directory: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    for path in children(directory)? {
        let (name, is_folder) = (path.file_name().unwrap_or_default().to_string_lossy(), path.is_dir());
        match table_problem(&name) {
            Some(problem) => return Err(refuse(directory, problem)),
            None if is_hidden(&name, is_folder) => {}
            None if is_folder => check_link(&path).and_then(|()| walk(&path, files))?,
            None => files.push(path),
        }
    }
    Ok(())
}

/// The files of a folder that leads up would be read over and over.
fn check_link(folder: &Path) -> Result<()> {
    let is_loop = folder.is_symlink() && leads_up(folder);
    if is_loop { Err(refuse(folder, "it is a link to a folder above it")) } else { Ok(()) }
}

fn leads_up(link: &Path) -> bool {
    let target = link.canonicalize().ok();
    link.ancestors()
        .skip(1)
        .filter_map(|above| above.canonicalize().ok())
        .any(|above| target.as_ref().is_some_and(|it| above.starts_with(it)))
}
