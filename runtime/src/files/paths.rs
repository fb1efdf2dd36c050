//! The files that a source names.

use std::path::{Path, PathBuf};

use crate::base::error::{Error, ErrorKind, Result};

/// A path or a glob such as `logs/**/*.csv`, or an array, slice or `Vec` of them.
///
/// A path that exists is never taken for a glob. A glob's files are read in alphabetical order.
pub trait Paths {
    #[doc(hidden)]
    fn to_paths(&self) -> Vec<PathBuf>;
}

macro_rules! paths {
    ($($path:ty),* ; $([$($generics:tt)*] $list:ty),*) => {
        $(impl Paths for $path {
            fn to_paths(&self) -> Vec<PathBuf> {
                vec![self.into()]
            }
        })*
        $(impl<P: AsRef<Path>, $($generics)*> Paths for $list {
            fn to_paths(&self) -> Vec<PathBuf> {
                self.iter().map(|path| path.as_ref().to_owned()).collect()
            }
        })*
    };
}

paths!(str, String, Path, PathBuf, std::ffi::OsStr, std::ffi::OsString; [] [P], [] Vec<P>, [const N: usize] [P; N]);

impl<P: Paths + ?Sized> Paths for &P {
    fn to_paths(&self) -> Vec<PathBuf> {
        P::to_paths(self)
    }
}

/// A path for a message, in which it cannot move the terminal's cursor.
pub(crate) fn shown(path: &Path) -> String {
    crate::base::text::escaped(&path.to_string_lossy())
}

pub(crate) fn io_error(action: &str, path: &Path, cause: std::io::Error) -> Error {
    Error::with_cause(ErrorKind::Io, format!("cannot {action} {}", shown(path)), cause.into())
}

/// From the sizes of the files. `None` for a pipe, or if the scan is going to fail.
pub(crate) fn estimate_rows(patterns: &[PathBuf], row_bytes: u64) -> Option<usize> {
    let bytes =
        |path: &PathBuf| path.metadata().ok().filter(|metadata| metadata.is_file()).map(|metadata| metadata.len());
    usize::try_from(expand(patterns).ok()?.iter().map(bytes).sum::<Option<u64>>()? / row_bytes).ok()
}

/// The files of a scan, which are opened in their order.
pub(crate) struct Files {
    count: usize,
    waiting: std::vec::IntoIter<PathBuf>,
}

impl Files {
    pub fn new(patterns: &[PathBuf]) -> Result<Self> {
        expand(patterns).map(|files| Self { count: files.len(), waiting: files.into_iter() })
    }

    #[cfg(feature = "__text")]
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn next(&mut self) -> Option<PathBuf> {
        self.waiting.next()
    }

    /// The share of all files that has been read, given that of the last one.
    pub fn share_read(&self, of_last: f64) -> f64 {
        ((self.count - self.waiting.len()).saturating_sub(1) as f64 + of_last) / self.count.max(1) as f64
    }
}

fn expand(patterns: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in patterns {
        let Some(pattern) = path.to_str().filter(|text| text.contains(['*', '?', '[']) && !path.exists()) else {
            files.push(path.clone());
            continue;
        };
        let refuse = |problem: String| Error::new(ErrorKind::Io, format!("{}: {problem}", shown(path)));
        // As in a shell, a wildcard skips hidden files, such as the checksums that Spark leaves.
        let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        let before = files.len();
        for found in glob::glob_with(pattern, options).map_err(|cause| refuse(cause.to_string()))? {
            files.extend(
                Some(found.map_err(|cause| io_error("list", path, cause.into()))?).filter(|found| !found.is_dir()),
            );
        }
        if files.len() == before {
            return Err(refuse("no file matches".to_owned()));
        }
    }
    Ok(files)
}
