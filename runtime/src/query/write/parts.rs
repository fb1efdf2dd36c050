//! A write on a cluster: each process puts its share into one folder, which is marked once all have.

use std::fs::File;

use super::file;
use super::partitions::Folder;
use super::target::{DataSet, Run, Written};
use crate::base::error::Result;
#[cfg(feature = "cloud")]
use crate::base::text::escaped;
use crate::exchange::spread::peers::{Peers, Topic};
#[cfg(feature = "cloud")]
use crate::files::cloud::Uploads;
use crate::files::inputs::{Location, check_local, io_error, shown};
use crate::run::claims::Claim;
use crate::run::link::Link;
use crate::run::settings::Settings;
#[cfg(feature = "cloud")]
use crate::run::stop::Watch;

/// As Hadoop and Spark name it.
const MARKER: &str = "_SUCCESS";

impl Written<'_> {
    /// The folder is seen to be empty before the query's first step, and so before any process has added to it. No part
    /// is removed once another process may mark the folder.
    pub fn in_parts(
        &self,
        DataSet { location, keys }: DataSet,
        link: Option<&dyn Link>,
        _settings: &Settings,
        run: Run<'_>,
    ) -> Result<()> {
        let (stem, extension) =
            (format!("part-{:05}", link.map_or(0, |link| link.process().rank)), self.format.extension());
        let meet = || link.map_or(Ok(()), |link| Peers::new(link).gather(Topic::Write, &()).map(drop));
        let fill = |folder: &dyn Folder| {
            let (name, below) = (folder.name(), format!("{stem}.{extension}"));
            link.into_iter()
                .for_each(|link| link.claim(Claim::same("what they write", &(&name, &keys, extension), name.clone())));
            match &keys {
                Some(keys) => self.many(folder, keys, &stem, run),
                None => folder.put(&below, &mut |out| self.one(out, &format!("{name}/{below}"), run)),
            }
            .and_then(|()| meet())
        };
        match location {
            Location::Path(path) => {
                check_local(&path).and_then(|()| file::add_to_folder(&path, &fill)).and_then(|()| meet())?;
                // Where the processes have disks of their own, each folder is marked.
                let marker = path.join(MARKER);
                File::create(&marker).map(drop).map_err(|cause| io_error("write", &shown(&marker), cause))
            }
            #[cfg(feature = "cloud")]
            Location::Remote(remote) => {
                let watch = link.map_or_else(|| Watch::new(_settings), |link| link.watch().clone());
                let (uploads, name) = (Uploads::new(&remote, watch)?, escaped(&remote.name()));
                if !uploads.is_empty()? {
                    return Err(file::occupied(&name));
                }
                fill(&(&uploads, &*name)).map(|()| uploads.keep()).and_then(|()| meet())?;
                if link.is_some_and(|link| link.process().rank > 0) {
                    return Ok(());
                }
                let marker = Uploads::new(&remote, Watch::default())?;
                marker.put(MARKER, &mut |_| Ok(())).map(|()| marker.keep())
            }
        }
    }
}
