//! The objects that a URL stands for.

use std::sync::Arc;

use futures_util::TryStreamExt;
use object_store::path::Path;
use object_store::{GetOptions, GetRange, ObjectMeta};

use super::Remote;
use super::download::{Object, TAIL_BYTES};
use super::pending::Pending;
use super::store::Store;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text::escaped;
use crate::files::inputs::folders::{GLOB_OPTIONS, has_marker, is_glob, is_hidden, table_problem};
use crate::files::inputs::{Content, Entry};
use crate::run::stop::Watch;

/// Each object with whether a listing gave it.
pub(crate) struct Search(Pending<Vec<(Arc<Object>, bool)>>, Watch);

struct Searcher {
    remote: Remote,
    store: Arc<Store>,
    watch: Watch,
}

impl Search {
    /// If the tail of the first object is wanted, it comes with the answer that the object is there.
    pub fn begin(remote: &Remote, wants_tail: bool, is_first: bool, watch: &Watch) -> Self {
        let tail_bytes = wants_tail.then_some(if is_first { TAIL_BYTES } else { 1 });
        let searcher =
            Store::connect(remote).map(|store| Searcher { remote: remote.clone(), store, watch: watch.clone() });
        Self(Pending::spawn(async move { searcher?.objects(tail_bytes).await }), watch.clone())
    }

    pub fn entries(&self) -> Result<Vec<Entry>> {
        let entry = |(object, is_found): (Arc<Object>, bool)| {
            Entry::new(object.name.clone(), Content::Object(object), is_found)
        };
        Ok(self.0.wait(&self.1)?.into_iter().map(entry).collect())
    }
}

impl Searcher {
    fn object(&self, path: Path, meta: Option<ObjectMeta>) -> Object {
        let (name, store, watch) = (self.remote.name_of(path.as_ref()), Arc::clone(&self.store), self.watch.clone());
        Object { name, store, path, meta, tail: None, watch }
    }

    fn refuse(&self, problem: impl std::fmt::Display) -> Error {
        Error::new(ErrorKind::Io, format!("{}: {problem}", escaped(&self.remote.name())))
    }

    async fn objects(self, tail_bytes: Option<u64>) -> Result<Vec<(Arc<Object>, bool)>> {
        let (key, is_web, name) = (self.remote.split().1, self.remote.is_web(), self.remote.name());
        let path = self.store.path(key, &name)?;
        if is_web && tail_bytes.is_none() {
            return Ok(vec![(Arc::new(self.object(path, None)), false)]);
        }
        if is_web || !(key.is_empty() || key.ends_with('/') || is_glob(key)) {
            let object = match self.look(&path, tail_bytes).await {
                // An empty object has no last bytes, and some servers refuse to give more than there are.
                Err(cause) if cause.to_string().contains("status code: 416") => self.look(&path, None).await,
                object => object,
            };
            match object {
                Ok(object) => return Ok(vec![(Arc::new(object), false)]),
                Err(object_store::Error::NotFound { .. }) if !is_web => {}
                Err(cause) => return Err(self.store.failure("read", &name, &cause)),
            }
        }
        let mut found = if is_glob(key) { self.glob(key).await? } else { self.folder(&path).await? };
        found.sort_unstable_by(|one, other| one.location.parts().cmp(other.location.parts()));
        Ok(found.into_iter().map(|meta| (Arc::new(self.object(meta.location.clone(), Some(meta))), true)).collect())
    }

    async fn look(&self, path: &Path, tail_bytes: Option<u64>) -> object_store::Result<Object> {
        let _request = self.store.requests.acquire().await;
        // Azure knows no range that is counted from the end.
        let range = tail_bytes.filter(|_| !self.remote.url.starts_with('a')).map(GetRange::Suffix);
        let options = GetOptions { head: range.is_none(), range, ..GetOptions::default() };
        let (has_tail, answer) = (!options.head, self.store.client.get_opts(path, options).await?);
        let object = self.object(path.clone(), Some(answer.meta.clone()));
        Ok(Object { tail: if has_tail { Some(answer.bytes().await?) } else { None }, ..object })
    }

    /// The crate asks for page after page.
    async fn list(&self, folder: &Path) -> Result<Vec<ObjectMeta>> {
        let all: Result<Vec<_>, _> = self.store.client.list(Some(folder)).try_collect().await;
        let all = all.map_err(|cause| self.store.failure("list", &self.remote.name(), &cause))?;
        // Some tools and stores leave an empty object for a folder, and the crate drops the `/` that would tell.
        let is_folder = |meta: &ObjectMeta| {
            meta.size == 0 && meta.location.filename().is_none_or(|it| it.contains('=') || !it.contains('.'))
        };
        Ok(all.into_iter().filter(|meta| !is_folder(meta)).collect())
    }

    async fn folder(&self, folder: &Path) -> Result<Vec<ObjectMeta>> {
        let (mut found, depth) = (Vec::new(), folder.parts().count());
        for meta in self.list(folder).await? {
            let parts = Vec::from_iter(meta.location.as_ref().split('/').skip(depth));
            if let Some(problem) = parts.iter().find_map(|part| table_problem(part)) {
                return Err(self.refuse(problem));
            }
            if !parts.iter().enumerate().any(|(at, part)| is_hidden(part, at + 1 < parts.len())) {
                found.push(meta);
            }
        }
        if found.is_empty() { Err(self.refuse("there is no such object, and no folder with files")) } else { Ok(found) }
    }

    /// It lists the folder above the first wildcard.
    async fn glob(&self, key: &str) -> Result<Vec<ObjectMeta>> {
        let pattern = glob::Pattern::new(key).map_err(|cause| self.refuse(cause))?;
        let folder = Vec::from_iter(key.split('/').take_while(|part| !is_glob(part))).join("/");
        let mut found = self.list(&self.store.path(&folder, &self.remote.name())?).await?;
        found.retain(|meta| {
            let own = meta.location.as_ref();
            own == key || pattern.matches_with(own, GLOB_OPTIONS) && !has_marker(own, key)
        });
        if found.is_empty() { Err(self.refuse("no object matches")) } else { Ok(found) }
    }
}
