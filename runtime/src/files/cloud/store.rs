//! The client of one bucket, container or URL.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use object_store::aws::AmazonS3Builder;
use object_store::azure::MicrosoftAzureBuilder;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::http::HttpBuilder;
use object_store::path::Path;
use object_store::{ObjectStore, RetryConfig};
use tokio::sync::Semaphore;

use super::Remote;
use super::secrets::scrubbed;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::locks::lock;
use crate::base::text::escaped;

const MOST_REQUESTS: usize = 32;
const MOST_RETRIES: usize = 5;
const MOST_RETRY_TIME: Duration = Duration::from_secs(60);

/// A body is read only as fast as the query needs it, so what is limited is a silence and not the whole request.
const DEFAULTS: [(&str, &str); 2] = [("timeout", "7days"), ("read_timeout", "30s")];

/// The last ones that were used. A new client loads certificates, opens connections and fetches credentials.
static RECENT: Mutex<VecDeque<Arc<Store>>> = Mutex::new(VecDeque::new());
const MOST_RECENT: usize = 8;

pub(super) struct Store {
    pub client: Box<dyn ObjectStore>,
    pub requests: Semaphore,
    url: String,
    /// Those of the environment, in lower case, and the options.
    settings: Vec<(String, String)>,
}

impl Store {
    pub fn connect(remote: &Remote) -> Result<Arc<Self>> {
        let variables = std::env::vars_os()
            .filter_map(|(key, value)| Some((key.to_str()?.to_lowercase(), value.into_string().ok()?)));
        let is_read =
            |(key, _): &(String, String)| ["aws_", "azure_", "google_"].iter().any(|start| key.starts_with(start));
        let (url, settings) =
            (remote.split().0, Vec::from_iter(variables.filter(is_read).chain(remote.options.clone())));
        let recent = &mut *lock(&RECENT);
        if let Some(known) = recent.iter().find(|known| known.url == url && known.settings == settings) {
            return Ok(Arc::clone(known));
        }
        let client = client(remote).map_err(|cause| {
            let message = format!("cannot connect to {}: {}", escaped(&remote.name()), scrubbed(&cause, &settings));
            Error::new(ErrorKind::InvalidArgument, message)
        })?;
        let store = Arc::new(Self { client, requests: Semaphore::new(MOST_REQUESTS), url: url.to_owned(), settings });
        recent.truncate(MOST_RECENT - 1);
        recent.push_front(Arc::clone(&store));
        Ok(store)
    }

    /// It has no cause attached, which would show more.
    pub fn failure(&self, action: &str, name: &str, cause: &object_store::Error) -> Error {
        let cause = match cause {
            object_store::Error::Precondition { .. } => CHANGED.to_owned(),
            _ => scrubbed(cause, &self.settings),
        };
        Error::new(ErrorKind::Io, format!("cannot {action} {}: {cause}", escaped(name)))
    }

    /// Keys are taken as they are written, with no escapes.
    pub fn path(&self, key: &str, name: &str) -> Result<Path> {
        let problem =
            || format!("{}: a key cannot have an empty part, `.`, `..` or a control character", escaped(name));
        Path::parse(key).map_err(|_| Error::new(ErrorKind::InvalidArgument, problem()))
    }
}

pub(super) const CHANGED: &str = "the object was replaced while it was being read";

fn client(remote: &Remote) -> object_store::Result<Box<dyn ObjectStore>> {
    let url = remote.split().0;
    let is_plain = url.starts_with("http://").then_some(("allow_http", "true"));
    let given = remote.options.iter().map(|(key, value)| (key.as_str(), value.as_str()));
    let options = DEFAULTS.into_iter().chain(is_plain).chain(given);
    let retries = RetryConfig { max_retries: MOST_RETRIES, retry_timeout: MOST_RETRY_TIME, ..RetryConfig::default() };
    macro_rules! build {
        ($builder:expr) => {{
            let mut builder = $builder.with_url(url).with_retry(retries);
            for (key, value) in options {
                builder = builder.with_config(key.parse()?, value);
            }
            Ok(Box::new(builder.build()?))
        }};
    }
    match url.split_once("://").unwrap_or_default().0 {
        "s3" | "s3a" => build!(AmazonS3Builder::from_env()),
        "gs" => build!(GoogleCloudStorageBuilder::from_env()),
        "az" | "azure" | "abfs" | "abfss" => build!(MicrosoftAzureBuilder::from_env()),
        "http" | "https" => build!(HttpBuilder::new()),
        _ => Err(object_store::Error::NotSupported { source: "a URL starts with s3, gs, az, http or https".into() }),
    }
}
