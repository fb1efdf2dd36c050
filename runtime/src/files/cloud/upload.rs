//! Writes objects, each of which appears only when it is complete.

use std::collections::VecDeque;
use std::future::ready;
use std::io::{self, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::path::Path;
use object_store::{MultipartUpload, ObjectStoreExt};

use super::Remote;
use super::pending::Pending;
use super::store::Store;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::locks::{lock, take};
use crate::base::text::escaped;
use crate::run::stop::Watch;

/// S3 takes 10,000 parts of at least 5 MB, and some stores want them all of one size.
const PART_BYTES: usize = 1 << 24;
const MOST_PARTS_IN_FLIGHT: usize = 4;

/// After this, what removes the traces of a failed write goes on in the background.
const CLEANING_TIME: Duration = Duration::from_secs(2);

/// The objects of one write. Unless it is kept, it removes them when dropped.
pub(crate) struct Uploads {
    remote: Remote,
    store: Arc<Store>,
    watch: Watch,
    written: Mutex<Vec<Path>>,
}

struct Upload<'a> {
    all: &'a Uploads,
    path: Path,
    buffer: Vec<u8>,
    parts: Option<Box<dyn MultipartUpload>>,
    in_flight: VecDeque<Pending<()>>,
}

impl Uploads {
    pub fn new(remote: &Remote, watch: Watch) -> Result<Self> {
        Ok(Self { remote: remote.clone(), store: Store::connect(remote)?, watch, written: Mutex::default() })
    }

    /// Whether there is no object with any bytes below the URL.
    pub fn is_empty(&self) -> Result<bool> {
        let (store, folder) = (Arc::clone(&self.store), self.store.path(self.remote.split().1, &self.remote.name())?);
        let first = async move {
            store.client.list(Some(&folder)).try_filter(|meta| ready(meta.size > 0)).next().await.transpose()
        };
        self.spawn(first).take(&self.watch).map(|first| first.is_none())
    }

    /// `below` is a key under the URL, or empty for the URL itself.
    pub fn put(&self, below: &str, write: &mut dyn FnMut(&mut (dyn Write + Send)) -> Result<()>) -> Result<()> {
        let (key, name) = (self.remote.split().1, self.remote.name());
        if below.is_empty() && !self.remote.is_web() && (key.is_empty() || key.ends_with('/')) {
            return Err(Error::new(ErrorKind::Io, format!("cannot write {}: it is a folder", escaped(&name))));
        }
        let path = self.store.path(format!("{}/{below}", key.trim_end_matches('/')).trim_matches('/'), &name)?;
        let mut upload = Upload { all: self, path, buffer: Vec::new(), parts: None, in_flight: VecDeque::new() };
        write(&mut upload)?;
        lock(&self.written).extend((!below.is_empty()).then(|| upload.path.clone()));
        upload.finish()
    }

    pub fn keep(self) {
        take(&self.written);
    }

    fn spawn<T: Send + 'static>(
        &self,
        request: impl Future<Output = object_store::Result<T>> + Send + 'static,
    ) -> Pending<T> {
        let (store, name) = (Arc::clone(&self.store), self.remote.name());
        Pending::spawn(async move { request.await.map_err(|cause| store.failure("write", &name, &cause)) })
    }
}

/// The write has failed already, so a further failure has no one to go to.
fn clean(work: impl Future<Output = ()> + Send + 'static) {
    let pending = Pending::spawn(async move {
        work.await;
        Ok(())
    });
    let _ = pending.wait(&Watch::until(CLEANING_TIME));
    pending.detach();
}

impl Drop for Uploads {
    fn drop(&mut self) {
        let (store, paths) = (Arc::clone(&self.store), take(&self.written));
        if !paths.is_empty() {
            clean(async move {
                store.client.delete_stream(stream::iter(paths).map(Ok).boxed()).for_each(async |_| ()).await
            });
        }
    }
}

impl Upload<'_> {
    fn send_part(&mut self) -> Result<()> {
        let (store, path, watch) = (Arc::clone(&self.all.store), self.path.clone(), &self.all.watch);
        let parts = match &mut self.parts {
            Some(parts) => parts,
            none => none.insert(self.all.spawn(async move { store.client.put_multipart(&path).await }).take(watch)?),
        };
        self.in_flight.push_back(self.all.spawn(parts.put_part(std::mem::take(&mut self.buffer).into())));
        let is_full = self.in_flight.len() > MOST_PARTS_IN_FLIGHT;
        self.in_flight.pop_front_if(|_| is_full).map_or(Ok(()), |oldest| oldest.take(watch))
    }

    /// The last request is never abandoned, since the object might appear all the same.
    fn finish(mut self) -> Result<()> {
        if self.parts.is_some() && !self.buffer.is_empty() {
            self.send_part()?;
        }
        self.in_flight.drain(..).try_for_each(|part| part.take(&self.all.watch))?;
        self.all.watch.check()?;
        let (store, path) = (Arc::clone(&self.all.store), self.path.clone());
        let (parts, bytes) = (self.parts.take(), std::mem::take(&mut self.buffer));
        let last = async move {
            let Some(mut parts) = parts else { return store.client.put(&path, bytes.into()).await };
            let completed = parts.complete().await;
            if completed.is_err() {
                let _ = parts.abort().await;
            }
            completed
        };
        self.all.spawn(last).take(&Watch::default()).map(drop)
    }
}

impl Write for Upload<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // A web server takes a file only in one piece.
        let room = if self.all.remote.is_web() { usize::MAX } else { PART_BYTES };
        if self.buffer.len() == room {
            self.send_part()?;
        }
        self.buffer.write(&bytes[..bytes.len().min(room - self.buffer.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Upload<'_> {
    fn drop(&mut self) {
        self.in_flight.clear();
        self.parts.take().into_iter().for_each(|mut parts| clean(async move { _ = parts.abort().await }));
    }
}
