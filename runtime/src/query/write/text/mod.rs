//! Writes CSV and NDJSON. Each worker spells its own morsels, and a relay appends their text to the file.

#[cfg(feature = "csv")]
pub(crate) mod csv;
#[cfg(feature = "ndjson")]
mod ndjson;
#[cfg(feature = "csv")]
mod quotes;
#[cfg(feature = "csv")]
mod slots;

use std::io::Write;
use std::sync::Mutex;

use super::sink::Output;
use crate::base::error::Result;
use crate::base::locks::lock;
use crate::files::inputs::io_error;
use crate::run::context::Context;
use crate::sink::relay::{Place, Relay, Room};

/// Text is passed on at this size, so that the worker whose turn it is writes it from the cache.
const PART_BYTES: usize = 1 << 18;

/// In bytes. A worker that is ahead can finish a morsel of rows that are 256 bytes long.
const ROOM: Room = Room::PerThread(1 << 24);

struct TextFile<'a> {
    name: &'a str,
    file: Relay<Vec<u8>, &'a mut (dyn Write + Send)>,
    /// Buffers that were written. Fresh ones would cost a page fault for every 4 KB of the file.
    spare: Mutex<Vec<Vec<u8>>>,
}

impl<'a> TextFile<'a> {
    fn new(Output { out, name }: Output<'a>) -> Self {
        Self { name, file: Relay::new(out, ROOM), spare: Mutex::default() }
    }

    /// Leaves an empty buffer.
    fn pass(&self, text: &mut Vec<u8>, place: Place, context: &Context) -> Result<()> {
        let part = (!text.is_empty()).then(|| {
            let text = std::mem::replace(text, lock(&self.spare).pop().unwrap_or_default());
            // A short text can hold a large buffer. The half of one that has doubled is untouched.
            let bytes = text.len().max(text.capacity() / 2);
            (text, bytes)
        });
        self.file.put(place, part, context)?;
        self.file.feed(context, |out, mut text| {
            out.write_all(&text).map_err(|cause| io_error("write", self.name, cause))?;
            text.clear();
            lock(&self.spare).push(text);
            Ok(())
        })
    }

    fn finish(&self) -> Result<()> {
        self.file.finish().flush().map_err(|cause| io_error("write", self.name, cause))
    }
}
