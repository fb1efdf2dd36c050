//! Divides the files of a scan among the processes of a cluster.
//!
//! Their bytes are laid end to end, and cut into equal *stripes* that go to the ranks in turn. A row group or a block
//! belongs to the stripe that it lies in, so a process opens only the files that its stripes touch.

use std::ops::Range;
use std::sync::Arc;

use super::opened::Opened;
use super::{Content, Entries, Entry};
use crate::base::error::Result;
use crate::base::hash::digest;
use crate::memory::Bytes;
use crate::pipeline::SHARD_ADVICE;
use crate::run::claims::Claim;
use crate::run::link::Portion;

/// The processes compare this much of both ends of this many files, besides the names and lengths of all.
const SAMPLED_BYTES: u64 = 1 << 12;
const SAMPLED_FILES: usize = 16;

/// What one process reads of a file.
#[derive(Clone)]
pub(crate) struct Owned {
    pub entry: Arc<Entry>,
    /// Among the bytes of all files.
    span: Range<u128>,
    stripe_bytes: u128,
    portion: Portion,
}

impl Entries {
    /// Those that the portion has a part of. With one stripe for each, the ranks have the rows in their order.
    pub fn owned(&self, portion: Portion, stripes_each: usize) -> Vec<Owned> {
        // What is read from a pipe is gone, and another process has another.
        let portion = match self.kept.iter().all(|entry| entry.can_be_reopened()) {
            true => portion,
            false if portion.rank == 0 => Portion::ALL,
            false => return Vec::new(),
        };
        let weight = |entry: &Arc<Entry>| u128::from(entry.length.unwrap_or(0).max(1));
        let total: u128 = self.kept.iter().map(weight).sum();
        let (stripe_bytes, mut end) = (total.div_ceil((portion.ranks * stripes_each) as u128), 0);
        let place = |entry: &Arc<Entry>| {
            end += weight(entry);
            Owned { entry: Arc::clone(entry), span: end - weight(entry)..end, stripe_bytes, portion }
        };
        self.kept.iter().map(place).filter(|file| file.stripes().any(|stripe| file.has_stripe(stripe))).collect()
    }
}

impl Owned {
    fn stripes(&self) -> Range<u128> {
        self.span.start / self.stripe_bytes..self.span.end.div_ceil(self.stripe_bytes)
    }

    fn has_stripe(&self, stripe: u128) -> bool {
        stripe % self.portion.ranks as u128 == self.portion.rank as u128
    }

    /// One past the file's end counts as its last.
    fn stripe_of(&self, offset: u64) -> u128 {
        (self.span.start + u128::from(offset)).min(self.span.end - 1) / self.stripe_bytes
    }

    /// Whether it reads what lies at this offset of the file.
    pub fn has(&self, offset: u64) -> bool {
        self.has_stripe(self.stripe_of(offset))
    }

    /// Whether it reads anything from there on.
    pub fn has_any_from(&self, offset: u64) -> bool {
        (self.stripe_of(offset)..self.stripes().end).any(|stripe| self.has_stripe(stripe))
    }

    /// Whether another process may read some of the file.
    pub fn is_shared(&self) -> bool {
        !self.stripes().all(|stripe| self.has_stripe(stripe))
    }
}

/// That all processes have listed the same files.
pub(crate) fn same_files(listed: Result<Entries>) -> Claim {
    let (value, shown) = match listed {
        Ok(Entries { kept, .. }) => {
            let (all, sampled) = (kept.iter(), kept.iter().step_by(kept.len() / SAMPLED_FILES + 1));
            let names = Vec::from_iter(all.clone().map(|entry| (&entry.provenance.name, entry.length, version(entry))));
            let bytes = Bytes(all.filter_map(|entry| entry.length).sum::<u64>().try_into().unwrap_or(usize::MAX));
            let shown = match &kept[..] {
                [] => "no file".to_owned(),
                [only] => format!("{} of {bytes}", only.name()),
                [first, rest @ ..] => format!("{} and {} more, of {bytes}", first.name(), rest.len()),
            };
            (digest(&(names, Vec::from_iter(sampled.map(|entry| ends(entry))))), shown)
        }
        // If all agree in that, the scan reports it.
        Err(error) => (0, format!("none ({error})")),
    };
    Claim::same("the names, lengths or contents of a source's files", &value, shown).advising(SHARD_ADVICE)
}

fn version(entry: &Entry) -> Option<&str> {
    match &entry.content {
        #[cfg(feature = "cloud")]
        Content::Object(object) => object.version(),
        _ => None,
    }
}

fn ends(entry: &Entry) -> Option<u64> {
    let length = entry.length?;
    match &entry.content {
        Content::Memory(bytes) => Some(digest(bytes)),
        Content::Local(path) => {
            let (file, mut ends) = (Opened::new(path).ok()?, [[0; SAMPLED_BYTES as usize]; 2]);
            file.read_at(&mut ends[0], 0).ok()?;
            file.read_at(&mut ends[1], length.saturating_sub(SAMPLED_BYTES)).ok()?;
            Some(digest(&ends))
        }
        _ => None,
    }
}

/// The share of these files that has been read, given the number that were begun and that share of the last one.
pub(crate) fn share_read(files: &[Owned], begun: usize, of_last: f64) -> f64 {
    (begun.saturating_sub(1) as f64 + of_last) / files.len().max(1) as f64
}
