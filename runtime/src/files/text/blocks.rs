//! Reads a text file, decompressed and as UTF-8, in blocks of whole records.

use std::io::Read;
use std::path::PathBuf;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::base::error::{Error, ErrorKind, Result};
use crate::files::format::{invalid, quoted};
use crate::files::opened::{Opened, Sequential};
use crate::files::paths::{io_error, shown};

const MOST_RECORD_BYTES: usize = 16 << 20;

/// What is looked at to learn how a file is spelt.
const SAMPLE_BYTES: usize = 1 << 18;

pub(super) struct Blocks {
    path: PathBuf,
    share_read: Box<dyn Fn() -> Option<f64> + Send>,
    input: Box<dyn Read + Send>,
    /// Read, and not handed out yet. It starts on `line`.
    pending: Vec<u8>,
    line: usize,
    is_at_end: bool,
}

pub(super) struct Block {
    pub bytes: Vec<u8>,
    first_line: usize,
}

/// A file's lines end in `\n`, or else all in `\r`.
fn lines(bytes: &[u8]) -> usize {
    Some(memchr::memchr_iter(b'\n', bytes).count())
        .filter(|&lines| lines > 0)
        .unwrap_or_else(|| memchr::memchr_iter(b'\r', bytes).count())
}

/// The length of the whole lines at the start of these bytes. `\r\n` is never cut in two.
pub(super) fn whole_lines(bytes: &[u8]) -> usize {
    memchr::memrchr2(b'\n', b'\r', bytes.strip_suffix(b"\r").unwrap_or(bytes)).map_or(0, |end| end + 1)
}

impl Block {
    /// Of the byte at this offset.
    pub fn line(&self, offset: usize) -> usize {
        self.first_line + lines(&self.bytes[..offset])
    }

    /// The same, for a message.
    pub fn place(&self, file: &str, offset: usize) -> String {
        format!("{file}, line {}", self.line(offset))
    }
}

impl Blocks {
    pub fn open(path: PathBuf, encoding: Option<&str>) -> Result<Self> {
        let unknown =
            |label| Error::new(ErrorKind::InvalidArgument, format!("{} is not the name of an encoding", quoted(label)));
        let encoding = encoding
            .map(|label| Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| unknown(label)))
            .transpose()?;
        let failed = |cause| io_error("read", &path, cause);
        let file = Opened::new(&path).and_then(Sequential::new).map_err(failed)?;
        let share_read = Box::new(file.share_read());
        let bytes: Box<dyn Read + Send> = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("gz" | "gzip") => Box::new(flate2::read::MultiGzDecoder::new(file)),
            Some("zst" | "zstd") => Box::new(zstd::Decoder::new(file).map_err(failed)?),
            _ => Box::new(file),
        };
        let input = Box::new(
            DecodeReaderBytesBuilder::new()
                .encoding(encoding)
                .bom_override(true)
                .utf8_passthru(true)
                .strip_bom(true)
                .build(bytes),
        );
        Ok(Self { path, share_read, input, pending: Vec::new(), line: 1, is_at_end: false })
    }

    pub fn name(&self) -> String {
        shown(&self.path)
    }

    /// `None` for a pipe.
    pub fn share_read(&self) -> Option<f64> {
        (self.share_read)()
    }

    fn fill(&mut self, bytes: usize) -> Result<()> {
        let mut filled = self.pending.len();
        if filled < bytes && !self.is_at_end {
            let mut buffer = vec![0; bytes];
            buffer[..filled].copy_from_slice(&self.pending);
            while filled < bytes && !self.is_at_end {
                match self.input.read(&mut buffer[filled..]) {
                    Ok(read) => (filled, self.is_at_end) = (filled + read, read == 0),
                    Err(cause) if cause.kind() == std::io::ErrorKind::Interrupted => {}
                    Err(cause) => return Err(io_error("read", &self.path, cause)),
                }
            }
            buffer.truncate(filled);
            self.pending = buffer;
        }
        Ok(())
    }

    /// The length of about `bytes` of whole records, which are then pending. The file's end is that of a record.
    fn measure(&mut self, mut bytes: usize, whole_records: &dyn Fn(&[u8]) -> usize) -> Result<usize> {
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

    /// The first lines, which stay to be read.
    pub fn sample(&mut self) -> Result<&[u8]> {
        let length = self.measure(SAMPLE_BYTES, &whole_lines)?;
        Ok(&self.pending[..length])
    }

    pub fn take(&mut self, length: usize) -> Block {
        let (bytes, first_line) = if length * 2 < self.pending.len() {
            (self.pending.drain(..length).collect(), self.line)
        } else {
            let rest = self.pending.split_off(length);
            (std::mem::replace(&mut self.pending, rest), self.line)
        };
        self.line += lines(&bytes);
        Block { bytes, first_line }
    }

    /// What follows this offset in the block that was taken last.
    pub fn tail(&self, block: &Block, offset: usize) -> Block {
        let bytes = block.bytes[offset..].to_vec();
        Block { first_line: self.line.saturating_sub(lines(&bytes)), bytes }
    }

    pub fn next(&mut self, bytes: usize, whole_records: &dyn Fn(&[u8]) -> usize) -> Result<Option<Block>> {
        let length = self.measure(bytes, whole_records)?;
        Ok((length > 0).then(|| self.take(length)))
    }
}
