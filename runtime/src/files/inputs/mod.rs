//! The files that a source names.
#![cfg_attr(not(all(feature = "parquet", feature = "csv")), allow(dead_code))]

mod entry;
pub(crate) mod folders;
mod listing;
mod local;
pub(crate) mod opened;
#[cfg(any(feature = "parquet", feature = "__text"))]
pub(crate) mod portions;

use std::fmt;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::entry::Reader;
pub(crate) use self::entry::{Content, Entry};
#[cfg(any(feature = "parquet", feature = "__text"))]
pub(crate) use self::listing::{Entries, Listing};
#[cfg(feature = "cloud")]
use super::cloud::Remote;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text::escaped;

/// What a source reads: a path, a directory, a glob such as `logs/**/*.csv`, or an array, slice or `Vec` of them; or
/// an [`Input`].
///
/// A path that exists is never taken for a glob. The files of a glob or a directory are read in alphabetical order.
/// With the feature `cloud`, a path may be a URL.
pub trait Paths {
    #[doc(hidden)]
    fn to_inputs(&self) -> Vec<Input>;
}

/// Bytes in memory, or a reader, in place of a file.
#[derive(Clone)]
pub struct Input(Source);

#[derive(Clone)]
enum Source {
    At(Location),
    Held { name: String, content: Content },
}

/// A file or a folder.
#[derive(Clone)]
pub(crate) enum Location {
    Path(PathBuf),
    #[cfg(feature = "cloud")]
    Remote(Remote),
}

const SCHEMES: [&str; 9] = ["s3", "s3a", "gs", "az", "azure", "abfs", "abfss", "http", "https"];

/// The path, if it is that of an object in a store.
fn as_url(path: &Path) -> Option<&str> {
    let url = path.to_str()?;
    (SCHEMES.contains(&url.split_once("://")?.0) && !path.exists()).then_some(url)
}

impl Location {
    pub fn of(path: &Path) -> Self {
        #[cfg(feature = "cloud")]
        if let Some(url) = as_url(path) {
            return Self::Remote(Remote::new(url));
        }
        Self::Path(path.to_owned())
    }
}

/// Fails for a URL, which is a path only without the feature that it needs. The rest of it may be secret.
pub(crate) fn check_local(path: &Path) -> Result<()> {
    let Some((scheme, _)) = as_url(path).and_then(|url| url.split_once("://")) else { return Ok(()) };
    Err(Error::new(ErrorKind::InvalidArgument, format!("a path with `{scheme}://` needs the cargo feature `cloud`")))
}

impl Input {
    /// The content of a file. A slice is copied, and a `Vec` or `String` is not.
    pub fn bytes(bytes: impl Into<Vec<u8>>) -> Self {
        Self(Source::Held { name: "the bytes".to_owned(), content: Content::Memory(Arc::new(bytes.into())) })
    }

    /// Text is streamed from it, and so can be scanned only once. Parquet is first read into memory.
    ///
    /// A query cannot be stopped while a read blocks.
    pub fn reader(reader: impl Read + Send + 'static) -> Self {
        let content = Content::Reader(Arc::new(Reader::new(Box::new(reader))));
        Self(Source::Held { name: "the reader".to_owned(), content })
    }

    /// Standard input, as a [reader](Self::reader).
    pub fn stdin() -> Self {
        Self::reader(io::stdin()).named("standard input")
    }

    /// Its name in messages. One that ends in `.gz` or `.zst` has text decompressed.
    #[must_use]
    pub fn named(mut self, new: &str) -> Self {
        if let Source::Held { name, .. } = &mut self.0 {
            new.clone_into(name);
        }
        self
    }

    /// One that has been listed.
    pub(crate) fn of(entry: &Entry) -> Self {
        Self(Source::Held { name: entry.provenance.name.clone(), content: entry.content.clone() })
    }

    pub(crate) fn at(location: Location) -> Self {
        Self(Source::At(location))
    }
}

// A panic cannot leave it half changed: a reader is taken whole, and the rest is only read.
impl std::panic::UnwindSafe for Input {}

impl std::panic::RefUnwindSafe for Input {}

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Input").finish_non_exhaustive()
    }
}

impl Paths for Input {
    fn to_inputs(&self) -> Vec<Input> {
        vec![self.clone()]
    }
}

macro_rules! paths {
    ($($path:ty),* ; $([$($generics:tt)*] $list:ty),*) => {
        $(impl Paths for $path {
            fn to_inputs(&self) -> Vec<Input> {
                vec![Input::at(Location::of(self.as_ref()))]
            }
        })*
        $(impl<P: AsRef<Path>, $($generics)*> Paths for $list {
            fn to_inputs(&self) -> Vec<Input> {
                self.iter().map(|path| Input::at(Location::of(path.as_ref()))).collect()
            }
        })*
    };
}

paths!(str, String, Path, PathBuf, std::ffi::OsStr, std::ffi::OsString; [] [P], [] Vec<P>, [const N: usize] [P; N]);

impl<P: Paths + ?Sized> Paths for &P {
    fn to_inputs(&self) -> Vec<Input> {
        P::to_inputs(self)
    }
}

/// A path for a message, in which it cannot move the terminal's cursor.
pub(crate) fn shown(path: &Path) -> String {
    escaped(&path.to_string_lossy())
}

/// `name` is fit for a message. An error of our own, which had to pass through a reader or writer, stays as it is.
pub(crate) fn io_error(action: &str, name: &str, cause: io::Error) -> Error {
    let mut causes = std::iter::successors(Some(&cause as &(dyn std::error::Error + 'static)), |cause| {
        cause
            .downcast_ref::<io::Error>()
            .map_or_else(|| cause.source(), |cause| cause.get_ref().map(|inner| inner as _))
    });
    let own = causes.find_map(|cause| cause.downcast_ref::<Error>().cloned());
    own.unwrap_or_else(|| Error::with_cause(ErrorKind::Io, format!("cannot {action} {name}"), cause.into()))
}
