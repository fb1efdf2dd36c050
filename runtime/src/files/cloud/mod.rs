//! Objects in S3, Google Cloud Storage, Azure and on web servers, through the `object_store` crate.
//!
//! Requests run on a runtime of our own, and a query's threads wait for them without any. So it does not matter
//! whether the caller is inside another.
#![cfg_attr(not(all(feature = "parquet", feature = "csv")), allow(dead_code))]

mod download;
mod pending;
mod search;
mod secrets;
mod store;
mod upload;

use std::fmt;

pub(crate) use self::download::Object;
#[cfg(feature = "parquet")]
pub(crate) use self::download::{Download, Span};
pub(crate) use self::search::Search;
#[cfg(any(feature = "parquet", feature = "csv", feature = "ndjson"))]
pub(crate) use self::upload::Uploads;
use super::inputs::{Input, Location, Paths};

/// A URL with settings for its store, to read from or write to.
///
/// A URL alone is a path too, and takes its settings from the environment: `AWS_*`, `GOOGLE_*` and `AZURE_*`.
#[derive(Clone)]
pub struct Remote {
    url: String,
    options: Vec<(String, String)>,
}

impl Remote {
    /// An object, a folder or a glob under `s3://`, `gs://` or `az://`, or one file under `https://` or `http://`.
    pub fn new(url: impl Into<String>) -> Self {
        Self { url: url.into(), options: Vec::new() }
    }

    /// One of the `object_store` crate's settings, such as `endpoint`, `region`, `access_key_id`, `secret_access_key`
    /// or `skip_signature`. It wins over the environment, and one that the store does not know is an error.
    #[must_use]
    pub fn option(mut self, key: &str, value: impl Into<String>) -> Self {
        self.options.push((key.to_ascii_lowercase(), value.into()));
        self
    }

    fn is_web(&self) -> bool {
        self.url.starts_with("http")
    }

    /// The URL of the store, and the key in it. A web server's file is a store by itself.
    fn split(&self) -> (&str, &str) {
        let start = self.url.find("://").map_or(0, |scheme| scheme + "://".len());
        let start = start + secrets::host_start(&self.url[start..]);
        let slash = self.url[start..].find('/').filter(|_| !self.is_web());
        slash.map_or((&self.url, ""), |slash| (&self.url[..start + slash], &self.url[start + slash + 1..]))
    }

    /// The URL of this key, without what may be secret.
    fn name_of(&self, key: &str) -> String {
        let store = secrets::bare_url(self.split().0);
        if key.is_empty() { store } else { format!("{store}/{key}") }
    }

    pub(crate) fn name(&self) -> String {
        self.name_of(secrets::bare_key(self.split().1))
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Remote").field(&self.name()).finish()
    }
}

impl Paths for Remote {
    fn to_inputs(&self) -> Vec<Input> {
        vec![Input::at(Location::Remote(self.clone()))]
    }
}
