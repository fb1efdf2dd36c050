//! Hands out the blocks of text files.
//!
//! A file is read and decompressed by one thread at a time. Where the sink takes morsels whose numbers have gaps,
//! each file has a range of its own, and so several are read at once.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use super::agreement::currency_claims;
use super::bad_rows::{Handler, Rejects};
use super::blocks::is_compressed;
use super::file::{Opener, TextFile};
use super::{NewSyntax, Options};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::locks::lock;
use crate::files::format::{ColumnBatch, Cursor, Decode, Demand, MayPass, Reading};
use crate::files::inputs::portions::{Owned, same_files, share_read};
use crate::files::inputs::{Entries, Listing};
use crate::files::located::Vouched;
use crate::run::claims::Claim;
use crate::run::context::Context;

const USUAL_ROW_BYTES: u64 = 64;

/// The numbers of one file's blocks. It leaves room for the files of several sources in one sink.
const BLOCK_BITS: u32 = 36;
const MOST_INTERLEAVED_FILES: usize = 1 << 20;

pub(super) struct TextReading<'a> {
    options: &'a Options,
    listing: Listing<'a>,
    syntax: NewSyntax<'a>,
    handler: Option<Handler<'a>>,
    /// That of the scan, once it has begun.
    opener: OnceLock<Arc<Opener<'a>>>,
}

struct Files<'a> {
    opener: Arc<Opener<'a>>,
    owned: Vec<Owned>,
    entries: Entries,
    vouched: Vouched,
}

struct TextCursor<'a> {
    all: Arc<Files<'a>>,
    is_interleaved: bool,
    begun: usize,
    /// Those that have been begun and have not ended, in order. Each worker that is reading one holds it too.
    files: Vec<Arc<SharedFile<'a>>>,
}

struct SharedFile<'a> {
    owned: Owned,
    /// With the number of its next block. It is opened for the first.
    state: Mutex<(Option<TextFile<'a>>, u64)>,
    has_ended: AtomicBool,
    /// The bits of a float.
    share_read: AtomicU64,
}

impl<'a> TextReading<'a> {
    pub fn boxed(
        options: &'a Options,
        handler: Option<Handler<'a>>,
        syntax: NewSyntax<'a>,
    ) -> Box<dyn Reading<'a> + 'a> {
        Box::new(Self {
            options,
            listing: Listing::new(&options.inputs, false),
            syntax,
            handler,
            opener: OnceLock::new(),
        })
    }

    fn opener(&self, demand: &Demand<'_>, rejects: Option<Rejects<'a>>) -> Result<Arc<Opener<'a>>> {
        let request =
            if rejects.is_some() { Arc::new(demand.request.checking_all()) } else { Arc::clone(&demand.request) };
        let (encoding, syntax) = (self.options.encoding.as_deref(), (self.syntax)(Arc::clone(&request))?);
        Ok(Arc::new(Opener {
            encoding,
            request,
            syntax,
            rejects,
            currencies: Mutex::default(),
            shared: Mutex::default(),
        }))
    }

    fn entries(&self, demand: &Demand<'_>) -> Result<Entries> {
        self.listing.entries(demand, &|entry| {
            let file = TextFile::open(entry, &self.opener(demand, None)?)?;
            file.map(|file| file.absent().to_vec()).ok_or_else(|| Error::new(ErrorKind::InvalidInput, "it is empty"))
        })
    }
}

impl<'a> Reading<'a> for TextReading<'a> {
    #[cfg(feature = "cloud")]
    fn begin(&self, context: &Context) {
        self.listing.begin(context.stop().watch());
    }

    fn is_repeatable(&self) -> bool {
        self.listing.is_repeatable()
    }

    fn identity(&self, demand: &Demand<'_>) -> Claim {
        same_files(self.entries(demand))
    }

    fn findings(&self, has_ended: bool) -> Vec<Claim> {
        let Some(Opener { request, syntax, rejects, currencies, shared, .. }) =
            self.opener.get().map(|opener| &**opener)
        else {
            return Vec::new();
        };
        let mut claims = currency_claims(currencies, &request.fields);
        claims.extend(lock(shared).iter().flat_map(|(file, agreement)| agreement.claims(*file)));
        claims.extend(rejects.as_ref().map(Rejects::claim));
        claims.extend(syntax.findings(has_ended));
        claims
    }

    fn estimated_rows(&self, demand: &Demand<'_>) -> Option<usize> {
        usize::try_from(self.entries(demand).ok()?.bytes()? / USUAL_ROW_BYTES).ok()
    }

    fn open(&self, demand: &Demand<'_>, context: &Context) -> Result<Box<dyn Cursor<'a> + 'a>> {
        let opener = self.opener(demand, self.handler.map(|handler| Rejects::new(handler, context)))?;
        let (opener, entries) = (Arc::clone(self.opener.get_or_init(|| opener)), self.entries(demand)?);
        entries.record(context);
        let owned = entries.owned(context.portion(), 1);
        let is_interleaved =
            demand.request.allows_gaps && usize::BITS >= 64 && (2..=MOST_INTERLEAVED_FILES).contains(&owned.len());
        let all = Arc::new(Files { opener, owned, entries, vouched: Vouched::default() });
        Ok(Box::new(TextCursor { all, is_interleaved, begun: 0, files: Vec::new() }))
    }

    fn finish(&self) -> Result<()> {
        self.opener.get().map_or(Ok(()), |opener| opener.syntax.finish())
    }
}

impl<'a> Files<'a> {
    fn open(&self, owned @ Owned { entry, .. }: &Owned) -> Result<Option<TextFile<'a>>> {
        // Nothing tells how far into a compressed file a block lies, so the process that has its middle reads all.
        let is_compressed = is_compressed(entry);
        if is_compressed && !owned.has(entry.length.unwrap_or(0) / 2) {
            return Ok(None);
        }
        let Some(mut file) = TextFile::open(entry, &self.opener)? else { return Ok(None) };
        if !is_compressed && owned.is_shared() {
            file.share(owned.clone());
        }
        let others = self.entries.others(entry).filter_map(|other| TextFile::open(other, &self.opener).transpose());
        self.vouched.check(file.absent(), others.map(|other| Ok(other?.absent().to_vec())))?;
        Ok(Some(file))
    }
}

impl<'a> SharedFile<'a> {
    /// The number of its next block, and that block unless the file has ended or failed.
    fn claim(&self, all: &Files<'a>, block_bytes: usize) -> Result<(u64, Option<Decode<'a>>)> {
        let (held, number) = &mut *lock(&self.state);
        *number += 1;
        if self.has_ended.load(Relaxed) {
            return Ok((*number, None));
        }
        let file = held.take().map_or_else(|| all.open(&self.owned), |file| Ok(Some(file)));
        let next = |mut file: TextFile<'a>| Ok(file.claim(block_bytes)?.map(|decode| (decode, file)));
        let claimed = file.and_then(|file| file.map_or(Ok(None), next));
        self.has_ended.store(!matches!(claimed, Ok(Some(_))), Relaxed);
        let Some((decode, file)) = claimed? else { return Ok((*number, None)) };
        self.share_read.store(file.blocks.share_read().unwrap_or(0.0).to_bits(), Relaxed);
        *held = Some(file);
        Ok((*number, Some(decode)))
    }
}

impl<'a> TextCursor<'a> {
    /// The first file that no worker is reading, or else the one that the fewest wait for.
    fn next_file(&mut self) -> Option<Arc<SharedFile<'a>>> {
        self.files.retain(|file| !file.has_ended.load(Relaxed));
        if self.files.iter().all(|file| Arc::strong_count(file) > 1)
            && let Some(owned) = self.all.owned.get(self.begun).cloned()
        {
            let (state, (has_ended, share_read)) =
                (Mutex::new((None, (self.begun as u64) << BLOCK_BITS)), Default::default());
            self.files.push(Arc::new(SharedFile { owned, state, has_ended, share_read }));
            self.begun += 1;
        }
        self.files.iter().min_by_key(|file| Arc::strong_count(file)).cloned()
    }
}

impl<'a> Cursor<'a> for TextCursor<'a> {
    fn share_read(&self) -> f64 {
        let unread: f64 = self.files.iter().map(|file| 1.0 - f64::from_bits(file.share_read.load(Relaxed))).sum();
        share_read(&self.all.owned, self.begun, if self.begun == 0 { 0.0 } else { 1.0 - unread })
    }

    fn claim(&mut self, _: MayPass<'_>, context: &Context) -> Result<Option<Decode<'a>>> {
        let block_bytes = context.tuning().block_bytes;
        while let Some(file) = self.next_file() {
            context.check()?;
            if self.is_interleaved {
                let all = Arc::clone(&self.all);
                return Ok(Some(Box::new(move || {
                    let (number, decode) = file.claim(&all, block_bytes)?;
                    drop(file);
                    let batch = decode.map_or_else(|| Ok(ColumnBatch::default()), |decode| decode())?;
                    Ok(ColumnBatch { number: Some(number as usize), ..batch })
                })));
            }
            if let (_, Some(decode)) = file.claim(&self.all, block_bytes)? {
                return Ok(Some(decode));
            }
        }
        Ok(None)
    }
}
