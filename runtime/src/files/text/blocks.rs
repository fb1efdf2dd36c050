//! Reads a text file, decompressed and as UTF-8, in blocks of whole records.

use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text::quoted;
use crate::files::format::invalid;
use crate::files::inputs::opened::{Opened, Sequential};
use crate::files::inputs::{Content, Entry, io_error};

const MOST_RECORD_BYTES: usize = 16 << 20;

/// What is looked at to learn how a file is spelt.
const SAMPLE_BYTES: usize = 1 << 18;

type Bytes = Box<dyn Read + Send>;

/// Gives the length of the whole records at the start of some bytes.
pub(crate) type WholeRecords<'a> = &'a dyn Fn(&[u8]) -> usize;

pub(crate) struct Blocks {
    name: String,
    /// The stored bytes that have been read, and all of them.
    position: Arc<AtomicU64>,
    length: Option<u64>,
    input: Bytes,
    /// Read, and not handed out yet. It starts on `line`, at `offset`.
    pending: Vec<u8>,
    line: usize,
    offset: u64,
    is_at_end: bool,
}

pub(crate) struct Block {
    pub bytes: Vec<u8>,
    first_line: usize,
    /// In the decoded file.
    pub offset: u64,
    #[cfg_attr(not(feature = "csv"), expect(dead_code))]
    pub is_last: bool,
}

struct Counted(Bytes, Arc<AtomicU64>);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&read| _ = self.1.fetch_add(read as u64, Relaxed))
    }
}

struct Shared(Arc<Vec<u8>>);

impl AsRef<[u8]> for Shared {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

enum Compression {
    Gzip,
    Zstd,
}

fn compression(entry: &Entry) -> Option<Compression> {
    match Path::new(&entry.provenance.name).extension()?.to_ascii_lowercase().to_str()? {
        "gz" | "gzip" => Some(Compression::Gzip),
        "zst" | "zstd" => Some(Compression::Zstd),
        _ => None,
    }
}

pub(super) fn is_compressed(entry: &Entry) -> bool {
    compression(entry).is_some()
}

/// A file's lines end in `\n`, or else all in `\r`.
fn lines(bytes: &[u8]) -> usize {
    Some(memchr::memchr_iter(b'\n', bytes).count())
        .filter(|&lines| lines > 0)
        .unwrap_or_else(|| memchr::memchr_iter(b'\r', bytes).count())
}

/// The length of the whole lines at the start of these bytes. `\r\n` is never cut in two.
pub(crate) fn whole_lines(bytes: &[u8]) -> usize {
    memchr::memrchr2(b'\n', b'\r', bytes.strip_suffix(b"\r").unwrap_or(bytes)).map_or(0, |end| end + 1)
}

impl Block {
    /// Of the byte at this offset.
    pub fn line(&self, offset: usize) -> usize {
        self.first_line + lines(&self.bytes[..offset])
    }

    /// The same for offsets that ascend, in one pass.
    pub fn lines(&self) -> impl FnMut(usize) -> usize {
        let (mut line, mut counted) = (self.first_line, 0);
        move |offset| {
            line += lines(&self.bytes[std::mem::replace(&mut counted, offset)..offset]);
            line
        }
    }

    /// The same, for a message.
    pub fn place(&self, file: &str, offset: usize) -> String {
        format!("{file}, line {}", self.line(offset))
    }
}

impl Blocks {
    pub fn open(entry: &Entry, encoding: Option<&str>) -> Result<Self> {
        let unknown =
            |label| Error::new(ErrorKind::InvalidArgument, format!("{} is not the name of an encoding", quoted(label)));
        let encoding = encoding
            .map(|label| Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| unknown(label)))
            .transpose()?;
        let (name, position) = (entry.name(), Arc::default());
        let failed = |cause| io_error("read", &name, cause);
        let stored: Bytes = match &entry.content {
            Content::Local(path) => Box::new(Opened::new(path).and_then(Sequential::new).map_err(failed)?),
            Content::Memory(bytes) => Box::new(io::Cursor::new(Shared(Arc::clone(bytes)))),
            Content::Reader(reader) => reader.take(&name)?,
            #[cfg(feature = "cloud")]
            Content::Object(object) => Box::new(object.stream()),
        };
        let file = Counted(stored, Arc::clone(&position));
        let bytes: Bytes = match compression(entry) {
            Some(Compression::Gzip) => Box::new(flate2::read::MultiGzDecoder::new(file)),
            Some(Compression::Zstd) => Box::new(zstd::Decoder::new(file).map_err(failed)?),
            None => Box::new(file),
        };
        let input = Box::new(
            DecodeReaderBytesBuilder::new()
                .encoding(encoding)
                .bom_override(true)
                .utf8_passthru(true)
                .strip_bom(true)
                .build(bytes),
        );
        Ok(Self {
            name,
            position,
            length: entry.length,
            input,
            pending: Vec::new(),
            line: 1,
            offset: 0,
            is_at_end: false,
        })
    }

    pub fn name(&self) -> String {
        self.name.clone()
    }

    /// `None` for a pipe.
    pub fn share_read(&self) -> Option<f64> {
        Some((self.position.load(Relaxed) as f64 / self.length?.max(1) as f64).min(1.0))
    }

    /// The first bytes, which may end anywhere.
    pub fn peek(&mut self) -> Result<&[u8]> {
        self.fill(SAMPLE_BYTES).map(|()| &self.pending[..])
    }

    /// Lets all that has not been taken pass through another reader.
    #[cfg(feature = "ndjson")]
    pub fn adapt(&mut self, adapt: impl FnOnce(Bytes) -> Bytes) {
        let rest = std::mem::replace(&mut self.input, Box::new(io::empty()));
        let rest = if std::mem::take(&mut self.is_at_end) { Box::new(io::empty()) } else { rest };
        self.input = adapt(Box::new(io::Cursor::new(std::mem::take(&mut self.pending)).chain(rest)));
    }

    fn fill(&mut self, bytes: usize) -> Result<()> {
        let mut filled = self.pending.len();
        if filled < bytes && !self.is_at_end {
            let mut buffer = vec![0; bytes];
            buffer[..filled].copy_from_slice(&self.pending);
            while filled < bytes && !self.is_at_end {
                match self.input.read(&mut buffer[filled..]) {
                    Ok(read) => (filled, self.is_at_end) = (filled + read, read == 0),
                    Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                    Err(cause) => return Err(io_error("read", &self.name, cause)),
                }
            }
            buffer.truncate(filled);
            self.pending = buffer;
        }
        Ok(())
    }

    /// The length of about `bytes` of whole records, which are then pending. The file's end is that of a record.
    fn measure(&mut self, mut bytes: usize, whole_records: WholeRecords<'_>) -> Result<usize> {
        loop {
            self.fill(bytes)?;
            if self.is_at_end && self.pending.len() <= bytes {
                return Ok(self.pending.len());
            }
            match whole_records(&self.pending[..bytes]) {
                0 if bytes >= MOST_RECORD_BYTES => {
                    let problem = format!(
                        "a record is longer than the limit of {} MB; a quote may be unclosed",
                        MOST_RECORD_BYTES >> 20
                    );
                    return Err(invalid(format!("{}, line {}", self.name(), self.line), problem));
                }
                0 => bytes = MOST_RECORD_BYTES.min(bytes * 2),
                length => return Ok(length),
            }
        }
    }

    /// The first records, which stay to be read, and whether they are all.
    pub fn sample(&mut self, whole_records: WholeRecords<'_>) -> Result<(&[u8], bool)> {
        let length = self.measure(SAMPLE_BYTES, whole_records)?;
        Ok((&self.pending[..length], self.ends_at(length)))
    }

    fn ends_at(&self, length: usize) -> bool {
        self.is_at_end && length == self.pending.len()
    }

    pub fn take(&mut self, length: usize) -> Block {
        let (bytes, first_line) = if length * 2 < self.pending.len() {
            (self.pending.drain(..length).collect(), self.line)
        } else {
            let rest = self.pending.split_off(length);
            (std::mem::replace(&mut self.pending, rest), self.line)
        };
        (self.line, self.offset) = (self.line + lines(&bytes), self.offset + length as u64);
        Block { bytes, first_line, offset: self.offset - length as u64, is_last: self.ends_at(0) }
    }

    /// What follows this offset in the block that was taken last.
    pub fn tail(&self, block: &Block, offset: usize) -> Block {
        let bytes = block.bytes[offset..].to_vec();
        Block {
            first_line: self.line.saturating_sub(lines(&bytes)),
            bytes,
            offset: block.offset + offset as u64,
            ..*block
        }
    }

    /// `without_footer` gets the end of the file.
    pub fn next(
        &mut self,
        bytes: usize,
        whole_records: WholeRecords<'_>,
        without_footer: WholeRecords<'_>,
    ) -> Result<Option<Block>> {
        let mut length = self.measure(bytes, whole_records)?;
        if self.ends_at(length) {
            length = without_footer(&self.pending);
            self.pending.truncate(length);
        }
        Ok((length > 0).then(|| self.take(length)))
    }
}
