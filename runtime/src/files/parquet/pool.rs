//! Reuses the buffers of pages within a scan. A new one would be zeroed, and mostly be mapped page by page too.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::Bytes;

use crate::base::locks::lock;
use crate::memory::pages::prefer_huge;

/// A larger page is rare, and its buffer is not worth holding on to.
const MOST_BYTES: usize = 1 << 23;

#[derive(Default)]
pub(super) struct Pool(Mutex<Shelf>);

/// It never owns more than twice the bytes that were in use at once.
#[derive(Default)]
struct Shelf {
    /// The oldest come first.
    spare: Vec<Vec<u8>>,
    lent_bytes: usize,
    most_lent_bytes: usize,
}

/// It holds whatever it held before, and goes back to its pool when dropped.
pub(super) struct Lent {
    bytes: Vec<u8>,
    range: Range<usize>,
    pool: Arc<Pool>,
}

impl Pool {
    /// The buffer ends at a multiple of eight, so that the numbers at the end of a page are aligned.
    pub fn lend(self: &Arc<Self>, wanted: usize) -> Lent {
        let len = wanted.next_multiple_of(8);
        // The same page of the next row group may be a little larger.
        let room = len + len.min(MOST_BYTES) / 8;
        let spare = lock(&self.0).take(len, room);
        let bytes = spare.unwrap_or_else(|| {
            let mut bytes = vec![0; room];
            prefer_huge(&mut bytes);
            bytes
        });
        Lent { bytes, range: len - wanted..len, pool: Arc::clone(self) }
    }
}

impl Shelf {
    /// `None` if the caller is to make one with this much room.
    fn take(&mut self, len: usize, room: usize) -> Option<Vec<u8>> {
        let fitting = self.spare.iter().rposition(|bytes| (len..=len.saturating_mul(2)).contains(&bytes.len()));
        let found = fitting.map(|position| self.spare.remove(position));
        self.lent_bytes += found.as_ref().map_or(room, Vec::len);
        self.most_lent_bytes = self.most_lent_bytes.max(self.lent_bytes);
        if found.is_none() {
            let mut owned = self.lent_bytes + self.spare.iter().map(Vec::len).sum::<usize>();
            while owned > 2 * self.most_lent_bytes {
                owned -= self.spare.remove(0).len();
            }
        }
        found
    }
}

impl Lent {
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.bytes[self.range.clone()]
    }

    pub fn share(self) -> Bytes {
        Bytes::from_owner(self)
    }
}

impl AsRef<[u8]> for Lent {
    fn as_ref(&self) -> &[u8] {
        &self.bytes[self.range.clone()]
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        let mut shelf = lock(&self.pool.0);
        shelf.lent_bytes -= self.bytes.len();
        if self.range.len() <= MOST_BYTES {
            shelf.spare.push(std::mem::take(&mut self.bytes));
        }
    }
}
