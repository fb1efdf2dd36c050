//! Where a result is written: a file, an object, or a folder of either.

use std::io::Write;
use std::path::Path;

use super::partitions::{Folder, PartitionWriter};
use super::sink::{FileFormat, Output, Writer};
use super::{Columns, file};
use crate::base::error::Result;
#[cfg(feature = "cloud")]
use crate::base::text::escaped;
#[cfg(feature = "cloud")]
use crate::files::cloud::{Remote, Uploads};
use crate::files::field::WriteRow;
use crate::files::inputs::{Location, check_local, shown};
use crate::query::cluster::Way;
use crate::query::{Plan, Query};
use crate::run::settings::Settings;
#[cfg(feature = "cloud")]
use crate::run::stop::Watch;

/// A path, or the result of [`partition_by`]. With the feature `cloud`, also a URL or a `Remote`.
pub trait Target {
    #[doc(hidden)]
    fn to_data_set(&self) -> DataSet;
}

/// The target that [`partition_by`] gives.
#[derive(Clone)]
pub struct DataSet {
    pub(super) location: Location,
    /// `None` for one file.
    pub(super) keys: Option<Vec<String>>,
}

/// A folder as the target of a write, with a level of folders named `key=value` for each of these columns.
///
/// The files in those have the other columns. The folder must be new or empty, and has no files unless the write
/// succeeds.
pub fn partition_by(folder: impl Target, columns: impl IntoIterator<Item: AsRef<str>>) -> DataSet {
    let DataSet { location, keys } = folder.to_data_set();
    let columns = columns.into_iter().map(|column| column.as_ref().to_owned());
    DataSet { location, keys: Some(keys.into_iter().flatten().chain(columns).collect()) }
}

impl<P: AsRef<Path>> Target for P {
    fn to_data_set(&self) -> DataSet {
        DataSet { location: Location::of(self.as_ref()), keys: None }
    }
}

macro_rules! targets {
    ($($(#[$only:meta])? $target:ty, |$own:ident| $set:expr;)*) => {$(
        $(#[$only])?
        impl Target for $target {
            fn to_data_set(&self) -> DataSet {
                let $own = self;
                $set
            }
        }

        $(#[$only])?
        impl Target for &$target {
            fn to_data_set(&self) -> DataSet {
                <$target>::to_data_set(self)
            }
        }
    )*};
}

targets! {
    DataSet, |set| set.clone();
    #[cfg(feature = "cloud")] Remote, |remote| DataSet { location: Location::Remote(remote.clone()), keys: None };
}

pub(super) type Run<'a> = &'a dyn Fn(&dyn Writer) -> Result<()>;

impl<P: Plan<Row: WriteRow>> Query<P> {
    pub(super) fn write(&self, target: &dyn Target, format: &dyn FileFormat) -> Result<()> {
        self.attend(Way::Written, |link| {
            let (run, write) =
                (&|writer: &dyn Writer| self.write_with(link, writer), Written { format, columns: self.columns()? });
            match self.settings.cluster {
                Some(_) => write.in_parts(target.to_data_set(), link, &self.settings, run),
                None => write.whole(target.to_data_set(), &self.settings, run),
            }
        })
    }

    pub(super) fn write_to(&self, out: &mut (dyn Write + Send), format: &dyn FileFormat) -> Result<()> {
        self.attend(Way::Own, |link| {
            self.write_with(link, &*format.writer(Output { out, name: "the output" }, self.columns()?)?)
        })
    }
}

/// What a write puts into each of its files.
pub(super) struct Written<'a> {
    pub format: &'a dyn FileFormat,
    pub columns: Columns,
}

impl Written<'_> {
    pub fn one(&self, out: &mut (dyn Write + Send), name: &str, run: Run<'_>) -> Result<()> {
        run(&*self.format.writer(Output { out, name }, self.columns.clone())?)
    }

    /// The names of the files start with `stem`.
    pub fn many(&self, folder: &dyn Folder, keys: &[String], stem: &str, run: Run<'_>) -> Result<()> {
        run(&PartitionWriter::new((folder, stem), self.format, self.columns.clone(), keys)?)
    }

    fn whole(&self, DataSet { location, keys }: DataSet, _settings: &Settings, run: Run<'_>) -> Result<()> {
        match location {
            Location::Path(path) => check_local(&path).and_then(|()| match keys {
                Some(keys) => file::fill_folder(&path, &|folder| self.many(folder, &keys, "part", run)),
                None => file::replace(&path, &mut |out| self.one(out, &shown(&path), run)),
            }),
            #[cfg(feature = "cloud")]
            Location::Remote(remote) => {
                let (uploads, name) = (Uploads::new(&remote, Watch::new(_settings))?, escaped(&remote.name()));
                match keys {
                    Some(keys) if uploads.is_empty()? => self.many(&(&uploads, &*name), &keys, "part", run),
                    Some(_) => Err(file::occupied(&name)),
                    None => uploads.put("", &mut |out| self.one(out, &name, run)),
                }
                .map(|()| uploads.keep())
            }
        }
    }
}

#[cfg(feature = "cloud")]
impl Folder for (&Uploads, &str) {
    fn name(&self) -> String {
        self.1.to_owned()
    }

    fn put(&self, below: &str, write: file::WriteAll<'_>) -> Result<()> {
        self.0.put(below, write)
    }
}
