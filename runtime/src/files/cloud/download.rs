//! Reads one version of an object: from start to end, or in ranges that are fetched ahead.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use bytes::{Buf, Bytes};
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use object_store::path::Path;
use object_store::{GetOptions, GetResult, ObjectMeta};

use super::pending::Pending;
use super::store::{CHANGED, Store};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::locks::lock;
use crate::base::text::escaped;
use crate::run::stop::Watch;

/// Most footers of Parquet files are in this many last bytes.
pub(super) const TAIL_BYTES: u64 = 1 << 17;

/// A gap between two ranges of up to this size costs less than a request.
const MOST_GAP_BYTES: u64 = 1 << 16;

/// A longer range is fetched in parts, over several connections.
const MOST_SPAN_BYTES: u64 = 1 << 23;

/// How far a stream is read ahead.
const AHEAD_BYTES: usize = 1 << 22;

pub(crate) struct Object {
    pub(super) name: String,
    pub(super) store: Arc<Store>,
    pub(super) path: Path,
    /// Of the version that was found. A web server is not asked before its file is streamed.
    pub(super) meta: Option<ObjectMeta>,
    pub(super) tail: Option<Bytes>,
    pub(super) watch: Watch,
}

impl Object {
    pub fn length(&self) -> Option<u64> {
        self.meta.as_ref().map(|meta| meta.size)
    }

    pub fn version(&self) -> Option<&str> {
        self.meta.as_ref()?.e_tag.as_deref()
    }

    fn failure(&self, cause: &object_store::Error) -> Error {
        self.store.failure("read", &self.name, cause)
    }

    /// Not every server heeds the condition, so the answer is compared too.
    async fn get(&self, range: Option<Range<u64>>) -> Result<GetResult> {
        let tag =
            |meta: &ObjectMeta| Some(meta.e_tag.as_ref()?.trim_matches('"').to_owned()).filter(|tag| !tag.is_empty());
        let strong = self.meta.as_ref().and_then(tag).filter(|tag| !tag.starts_with("W/"));
        let options = GetOptions {
            if_match: strong.map(|tag| format!("\"{tag}\"")),
            range: range.map(Into::into),
            ..GetOptions::default()
        };
        let answer = self.store.client.get_opts(&self.path, options).await.map_err(|cause| self.failure(&cause))?;
        let is_same = |(old, new): (&ObjectMeta, &ObjectMeta)| {
            let is_as_old = old.last_modified.timestamp() == new.last_modified.timestamp();
            old.size == new.size && tag(old).zip(tag(new)).map_or(is_as_old, |(old, new)| old == new)
        };
        if self.meta.as_ref().is_some_and(|old| !is_same((old, &answer.meta))) {
            return Err(Error::new(ErrorKind::Io, format!("cannot read {}: {CHANGED}", escaped(&self.name))));
        }
        Ok(answer)
    }

    pub fn stream(self: &Arc<Self>) -> impl Read + Send + use<> {
        let object = Arc::clone(self);
        let next = Pending::spawn(async move { Stream::gather(object.get(None).await?.into_stream(), object).await });
        Stream { object: Arc::clone(self), in_hand: Bytes::new(), next: Some(next) }
    }
}

type Body = BoxStream<'static, object_store::Result<Bytes>>;

struct Stream {
    object: Arc<Object>,
    in_hand: Bytes,
    /// With the rest, unless it has ended.
    next: Option<Pending<(Bytes, Option<Body>)>>,
}

impl Stream {
    async fn gather(mut body: Body, object: Arc<Object>) -> Result<(Bytes, Option<Body>)> {
        let mut bytes = Vec::new();
        while bytes.len() < AHEAD_BYTES {
            let Some(part) = body.next().await else { return Ok((bytes.into(), None)) };
            bytes.extend_from_slice(&part.map_err(|cause| object.failure(&cause))?);
        }
        Ok((bytes.into(), Some(body)))
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(next) = self.next.take_if(|_| self.in_hand.is_empty()) {
            // An error must not turn into an end for a reader that tries again.
            let (bytes, rest) = next
                .take(&self.object.watch)
                .inspect_err(|error| self.next = Some(Pending::ready(Err(error.clone()))))?;
            (self.in_hand, self.next) =
                (bytes, rest.map(|rest| Pending::spawn(Self::gather(rest, Arc::clone(&self.object)))));
        }
        (&mut self.in_hand).reader().read(buffer)
    }
}

/// An object that is read at any place.
pub(crate) struct Download {
    object: Arc<Object>,
    tail: Arc<Span>,
    /// Those that someone still holds.
    spans: Mutex<Vec<Weak<Span>>>,
    failure: OnceLock<Error>,
}

/// Some bytes of an object, which can be read without a request for as long as this is held.
pub(crate) struct Span {
    range: Range<u64>,
    bytes: Pending<Bytes>,
}

impl Span {
    fn fetch(object: &Arc<Object>, range: Range<u64>) -> Arc<Self> {
        let (object, wanted) = (Arc::clone(object), range.clone());
        let fetch = async move {
            let _request = object.store.requests.acquire().await;
            object.get(Some(wanted)).await?.bytes().await.map_err(|cause| object.failure(&cause))
        };
        let bytes = if range.is_empty() { Pending::ready(Ok(Bytes::new())) } else { Pending::spawn(fetch) };
        Arc::new(Self { range, bytes })
    }

    pub fn bytes(&self) -> u64 {
        self.range.end - self.range.start
    }
}

impl Download {
    /// It starts to fetch the tail.
    pub fn new(object: &Arc<Object>) -> Self {
        let length = object.length().unwrap_or(0);
        let tail = match object.tail.clone().filter(|tail| tail.len() as u64 == length.min(TAIL_BYTES)) {
            Some(tail) => Arc::new(Span { range: length - tail.len() as u64..length, bytes: Pending::ready(Ok(tail)) }),
            None => Span::fetch(object, length.saturating_sub(TAIL_BYTES)..length),
        };
        Self {
            object: Arc::clone(object),
            spans: Mutex::new(vec![Arc::downgrade(&tail)]),
            tail,
            failure: OnceLock::new(),
        }
    }

    pub fn length(&self) -> u64 {
        self.tail.range.end
    }

    /// Starts to fetch these ranges, in few requests.
    pub fn prefetch(&self, mut ranges: Vec<Range<u64>>) -> Vec<Arc<Span>> {
        ranges.iter_mut().for_each(|range| range.end = range.end.min(self.tail.range.start));
        let spans = Vec::from_iter(coalesced(ranges).into_iter().map(|range| Span::fetch(&self.object, range)));
        let held = &mut *lock(&self.spans);
        held.retain(|span| span.strong_count() > 0);
        held.extend(spans.iter().map(Arc::downgrade));
        spans
    }

    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        if offset >= self.length() {
            return Ok(0);
        }
        let held = lock(&self.spans).iter().filter_map(Weak::upgrade).find(|span| span.range.contains(&offset));
        let end = offset.saturating_add(buffer.len() as u64).min(self.tail.range.start);
        let span = held.unwrap_or_else(|| Span::fetch(&self.object, offset..end));
        let bytes = self.check().and_then(|()| span.bytes.wait(&self.object.watch));
        let bytes = bytes.inspect_err(|error| _ = self.failure.set(error.clone()))?;
        bytes.get((offset - span.range.start) as usize..).unwrap_or_default().read(buffer)
    }

    /// Fails if a read has, which a decoder may have taken for damage.
    pub fn check(&self) -> Result<()> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }
}

fn coalesced(mut ranges: Vec<Range<u64>>) -> Vec<Range<u64>> {
    ranges.retain(|range| !range.is_empty());
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let joins = next.start <= last.end + MOST_GAP_BYTES;
        last.end = if joins { last.end.max(next.end) } else { last.end };
        joins
    });
    let parts = |Range { start, end }| {
        (start..end).step_by(MOST_SPAN_BYTES as usize).map(move |start: u64| start..(start + MOST_SPAN_BYTES).min(end))
    };
    ranges.into_iter().flat_map(parts).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn near_ranges_are_joined_and_long_ones_cut() {
        let far = 1 << 20;
        let joined = super::coalesced(vec![far..far + (9 << 20), 100..200, 7..7, 0..50, 120..130]);
        assert_eq!(joined, [0..200, far..far + (8 << 20), far + (8 << 20)..far + (9 << 20)]);
    }
}
