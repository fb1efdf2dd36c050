//! A file that is opened once, so that a scan reads one version of it.
//!
//! The handle outlives a rename over its path. A change in place cannot be survived, only noticed.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;
use std::time::SystemTime;

pub(crate) struct Opened {
    file: File,
    /// `None` for a pipe or a device.
    version: Option<Version>,
    #[cfg(not(unix))]
    seeking: std::sync::Mutex<()>,
}

#[derive(Clone, Copy, PartialEq)]
struct Version {
    length: u64,
    modified: Option<SystemTime>,
}

impl Version {
    fn of(metadata: &Metadata) -> Self {
        Self { length: metadata.len(), modified: metadata.modified().ok() }
    }
}

fn changed(has_shrunk: bool) -> io::Error {
    let how = if has_shrunk { "shrank" } else { "changed" };
    io::Error::other(format!("the file {how} while it was being read: write a new file and rename it over this one"))
}

impl Opened {
    pub fn new(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        Ok(Self {
            file,
            version: metadata.is_file().then(|| Version::of(&metadata)),
            #[cfg(not(unix))]
            seeking: std::sync::Mutex::new(()),
        })
    }

    /// When it was opened. `None` for a pipe or a device.
    pub fn length(&self) -> Option<u64> {
        self.version.map(|version| version.length)
    }

    /// Any number of threads may read at once.
    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        #[cfg(unix)]
        return std::os::unix::fs::FileExt::read_at(&self.file, buffer, offset);
        #[cfg(not(unix))]
        {
            let _seeking = crate::base::locks::lock(&self.seeking);
            io::Seek::seek(&mut &self.file, io::SeekFrom::Start(offset))?;
            io::Read::read(&mut &self.file, buffer)
        }
    }

    /// Fails if the file has been written to since it was opened. It vouches for the reads before it.
    pub fn check(&self) -> io::Result<()> {
        let Some(opened) = self.version else { return Ok(()) };
        let now = Version::of(&self.file.metadata()?);
        if now == opened { Ok(()) } else { Err(changed(now.length < opened.length)) }
    }
}

/// Reads a file or a pipe from start to end. A read fails once the file has changed other than by appending.
#[cfg(feature = "__text")]
pub(crate) struct Sequential {
    opened: Opened,
    position: u64,
    /// The greatest length that was seen.
    length: u64,
    /// The first and the last bytes that it had when opened. An append keeps them, and a longer rewrite hardly does.
    ends: Vec<u8>,
}

#[cfg(feature = "__text")]
impl Sequential {
    pub fn new(opened: Opened) -> io::Result<Self> {
        Ok(Self { position: 0, length: opened.length().unwrap_or(0), ends: Self::ends(&opened)?, opened })
    }

    fn ends(opened: &Opened) -> io::Result<Vec<u8>> {
        const END_BYTES: u64 = 4096;
        let Some(length) = opened.length() else { return Ok(Vec::new()) };
        let count = length.min(END_BYTES);
        let mut ends = vec![0; 2 * count as usize];
        let (first, last) = ends.split_at_mut(count as usize);
        opened.read_at(first, 0)?;
        opened.read_at(last, length - count)?;
        Ok(ends)
    }

    fn check(&mut self) -> io::Result<()> {
        // The kernel's own files claim to be empty, and their times mean nothing.
        let Some(opened) = self.opened.version.filter(|version| version.length > 0) else { return Ok(()) };
        let mut now = Version::of(&self.opened.file.metadata()?);
        if now != opened && now.length == opened.length {
            // An append sets the time a moment before the length.
            std::thread::sleep(std::time::Duration::from_millis(50));
            now = Version::of(&self.opened.file.metadata()?);
        }
        let has_shrunk = now.length < self.length;
        self.length = self.length.max(now.length);
        let is_intact = now == opened || now.length > opened.length && Self::ends(&self.opened)? == self.ends;
        if is_intact && !has_shrunk { Ok(()) } else { Err(changed(has_shrunk)) }
    }
}

/// Each read costs a look at the file's metadata, so it should be a large one.
#[cfg(feature = "__text")]
impl io::Read for Sequential {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.opened.version.is_none() {
            return (&self.opened.file).read(buffer);
        }
        let read = self.opened.read_at(buffer, self.position)?;
        self.check()?;
        self.position += read as u64;
        Ok(read)
    }
}
