//! One file of a source, wherever its bytes are.

use std::io::Read;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use super::{folders, io_error};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::locks::take;
#[cfg(feature = "cloud")]
use crate::files::cloud::Object;
use crate::files::located::Provenance;

pub(crate) struct Entry {
    pub provenance: Provenance,
    pub content: Content,
    /// `None` for a pipe, or if opening it is going to fail.
    pub length: Option<u64>,
    /// Whether a glob or a directory gave it.
    pub is_found: bool,
    /// Its position among all those of the source.
    pub number: usize,
}

#[derive(Clone)]
pub(crate) enum Content {
    Local(PathBuf),
    Memory(Arc<Vec<u8>>),
    Reader(Arc<Reader>),
    #[cfg(feature = "cloud")]
    Object(Arc<Object>),
}

pub(crate) struct Reader {
    unread: Mutex<Option<Box<dyn Read + Send>>>,
    loaded: OnceLock<Result<Arc<Vec<u8>>>>,
}

impl Entry {
    pub fn new(name: String, content: Content, is_found: bool) -> Self {
        let (length, has_folders) = match &content {
            Content::Local(path) => (path.metadata().ok().filter(|it| it.is_file()).map(|it| it.len()), true),
            Content::Memory(bytes) => (Some(bytes.len() as u64), false),
            Content::Reader(_) => (None, false),
            #[cfg(feature = "cloud")]
            Content::Object(object) => (object.length(), true),
        };
        let folders = if has_folders { folders::of(&name) } else { Vec::new() };
        Self { provenance: Provenance { name, folders }, content, length, is_found, number: 0 }
    }

    /// For a message.
    pub fn name(&self) -> String {
        self.provenance.shown()
    }

    /// Opening a pipe would take its bytes, or its writer, from the scan.
    pub fn can_be_reopened(&self) -> bool {
        match self.content {
            Content::Local(_) | Content::Reader(_) => self.length.is_some(),
            _ => true,
        }
    }
}

impl Reader {
    pub fn new(reader: Box<dyn Read + Send>) -> Self {
        Self { unread: Mutex::new(Some(reader)), loaded: OnceLock::new() }
    }

    pub fn take(&self, name: &str) -> Result<Box<dyn Read + Send>> {
        let spent = || format!("{name} can be scanned only once: store its rows with `with`, or read it into bytes");
        take(&self.unread).ok_or_else(|| Error::new(ErrorKind::SpentSource, spent()))
    }

    /// All its bytes, which are kept.
    pub fn load(&self, name: &str) -> Result<Arc<Vec<u8>>> {
        let load = || {
            let mut bytes = Vec::new();
            self.take(name)?.read_to_end(&mut bytes).map_err(|cause| io_error("read", name, cause))?;
            Ok(Arc::new(bytes))
        };
        self.loaded.get_or_init(load).clone()
    }
}
