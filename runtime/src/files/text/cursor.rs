//! Hands out the blocks of text files.
//!
//! A file is read and decompressed by one thread at a time. Where the sink takes morsels whose numbers have gaps,
//! each file has a range of its own, and so several are read at once.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::agreement::{Agreement, Answers};
use super::blocks::{Block, Blocks};
use super::{Options, Parser};
use crate::base::error::Result;
use crate::base::locks::lock;
use crate::files::format::{ColumnBatch, Cursor, Decode, MayPass, Request};
use crate::files::paths::Files;
use crate::run::context::Context;

/// The numbers of one file's blocks. It leaves room for the files of several sources in one sink.
const BLOCK_BITS: u32 = 36;
const MOST_INTERLEAVED_FILES: usize = 1 << 20;

/// Looks at the start of a file, and skips what comes before its first row.
type Start<'a> = Box<dyn Fn(&mut Blocks, &Arc<Request>) -> Result<Arc<dyn Parser + 'a>> + Send + Sync + 'a>;

struct Opener<'a> {
    options: &'a Options,
    request: Arc<Request>,
    start: Start<'a>,
}

struct TextCursor<'a> {
    opener: Arc<Opener<'a>>,
    paths: Files,
    is_interleaved: bool,
    begun: usize,
    /// Those that have been begun and have not ended, in order. Each worker that is reading one holds it too.
    files: Vec<Arc<SharedFile<'a>>>,
}

struct SharedFile<'a> {
    path: PathBuf,
    /// With the number of its next block. It is opened for the first.
    state: Mutex<(Option<TextFile<'a>>, u64)>,
    has_ended: AtomicBool,
    /// The bits of a float.
    share_read: AtomicU64,
}

struct TextFile<'a> {
    blocks: Blocks,
    parser: Arc<dyn Parser + 'a>,
    agreement: Arc<Agreement>,
    last_row: Option<Block>,
}

impl<'a> TextFile<'a> {
    fn open(path: PathBuf, Opener { options, request, start }: &Opener<'a>) -> Result<Self> {
        let mut blocks = Blocks::open(path, options.encoding.as_deref())?;
        let parser = start(&mut blocks, request)?;
        Ok(Self { agreement: Agreement::new(blocks.name()), blocks, parser, last_row: None })
    }

    fn claim(&mut self, block_bytes: usize) -> Result<Option<Decode<'a>>> {
        let parser = Arc::clone(&self.parser);
        let Some(block) = self.blocks.next(block_bytes, &|bytes| parser.whole_records(bytes))? else {
            // As a morsel of its own, the error comes after those of the rows before it.
            let error = self.last_row.take().and_then(|row| parser.check_last_row(&row).err());
            return Ok(error.map(|error| Box::new(|| Err(error)) as Decode<'a>));
        };
        if let Some(start) = parser.last_row(&block.bytes) {
            self.last_row = Some(self.blocks.tail(&block, start));
        }
        let turn = self.agreement.next_turn();
        Ok(Some(Box::new(move || {
            let mut answers = Answers::default();
            let batch = parser.parse(&block, &mut answers);
            turn.settle(answers, &block).and(batch)
        })))
    }
}

impl<'a> SharedFile<'a> {
    /// The number of its next block, and that block unless the file has ended or failed.
    fn claim(&self, opener: &Opener<'a>, block_bytes: usize) -> Result<(u64, Option<Decode<'a>>)> {
        let (held, number) = &mut *lock(&self.state);
        *number += 1;
        if self.has_ended.load(Relaxed) {
            return Ok((*number, None));
        }
        let file = held.take().map_or_else(|| TextFile::open(self.path.clone(), opener), Ok);
        let claimed = file.and_then(|mut file| Ok(file.claim(block_bytes)?.map(|decode| (decode, file))));
        self.has_ended.store(!matches!(claimed, Ok(Some(_))), Relaxed);
        let Some((decode, file)) = claimed? else { return Ok((*number, None)) };
        self.share_read.store(file.blocks.share_read().unwrap_or(0.0).to_bits(), Relaxed);
        *held = Some(file);
        Ok((*number, Some(decode)))
    }
}

pub(super) fn open<'a>(
    options: &'a Options,
    request: Arc<Request>,
    start: Start<'a>,
) -> Result<Box<dyn Cursor<'a> + 'a>> {
    let paths = Files::new(&options.paths)?;
    let is_interleaved =
        request.allows_gaps && usize::BITS >= 64 && (2..=MOST_INTERLEAVED_FILES).contains(&paths.count());
    let opener = Arc::new(Opener { options, request, start });
    Ok(Box::new(TextCursor { opener, paths, is_interleaved, begun: 0, files: Vec::new() }))
}

impl<'a> TextCursor<'a> {
    /// The first file that no worker is reading, or else the one that the fewest wait for.
    fn next_file(&mut self) -> Option<Arc<SharedFile<'a>>> {
        self.files.retain(|file| !file.has_ended.load(Relaxed));
        if self.files.iter().all(|file| Arc::strong_count(file) > 1)
            && let Some(path) = self.paths.next()
        {
            let (state, (has_ended, share_read)) =
                (Mutex::new((None, (self.begun as u64) << BLOCK_BITS)), Default::default());
            self.files.push(Arc::new(SharedFile { path, state, has_ended, share_read }));
            self.begun += 1;
        }
        self.files.iter().min_by_key(|file| Arc::strong_count(file)).cloned()
    }
}

impl<'a> Cursor<'a> for TextCursor<'a> {
    fn share_read(&self) -> f64 {
        let unread: f64 = self.files.iter().map(|file| 1.0 - f64::from_bits(file.share_read.load(Relaxed))).sum();
        self.paths.share_read(if self.begun == 0 { 0.0 } else { 1.0 - unread })
    }

    fn claim(&mut self, _: MayPass<'_>, context: &Context) -> Result<Option<Decode<'a>>> {
        let block_bytes = context.tuning().block_bytes;
        while let Some(file) = self.next_file() {
            context.check()?;
            if self.is_interleaved {
                let opener = Arc::clone(&self.opener);
                return Ok(Some(Box::new(move || {
                    let (number, decode) = file.claim(&opener, block_bytes)?;
                    drop(file);
                    let batch = decode.map_or_else(|| Ok(ColumnBatch::default()), |decode| decode())?;
                    Ok(ColumnBatch { number: Some(number as usize), ..batch })
                })));
            }
            if let (_, Some(decode)) = file.claim(&self.opener, block_bytes)? {
                return Ok(Some(decode));
            }
        }
        Ok(None)
    }
}
