//! The columns of one row group, whose pages are read when a row in them is first asked for.
//!
//! Morsels share the dictionaries and any page that they overlap, which is dropped with the last of them.

use std::ops::{Range, RangeInclusive};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use super::file::OpenFile;
use super::headers::{Encoding, Header, Headers};
use super::pages::Page;
use super::source::Fetched;
use crate::base::error::Result;
use crate::base::locks::lock;
use crate::base::simd::widest;
use crate::files::columns::Column;
use crate::files::deferred::{Deferred, Pages, Stretch};
use crate::files::format::ColumnBatch;

/// A page with more rows is read by the stock reader for each morsel, since a few bytes can claim billions.
const MOST_PAGE_ROWS: usize = 1 << 27;

/// Likewise for a page that the stock reader decodes whole.
const MOST_DECODED_ROWS: usize = 1 << 24;

/// A larger page takes too long to read for a sample.
const MOST_SAMPLED_ROWS: usize = 1 << 18;

pub(super) struct RowGroup {
    place: Place,
    /// By field, unless it is not used or cannot be deferred.
    chunks: Vec<OnceLock<Option<Arc<ColumnChunk>>>>,
}

#[derive(Clone)]
pub(super) struct Place {
    pub file: Arc<OpenFile>,
    pub group: usize,
    /// The rows of the file before it.
    pub first_row: usize,
    pub fetched: Fetched,
}

struct ColumnChunk {
    place: Place,
    field: usize,
    dictionary_header: Option<Header>,
    dictionary: OnceLock<Option<Arc<Column>>>,
    pages: Mutex<Vec<Listed>>,
}

/// A page, for as long as morsels may yet ask for it.
struct Listed {
    rows: Range<usize>,
    unclaimed: usize,
    part: Option<Arc<Part>>,
}

/// Rows of a group that are read together.
struct Part {
    rows: Range<usize>,
    /// Of their page, unless they are left to the stock reader.
    header: Option<Header>,
    is_begun: AtomicBool,
    page: OnceLock<Result<Page>>,
}

/// One column of one morsel.
struct MorselPages {
    chunk: Arc<ColumnChunk>,
    rows: Range<usize>,
    parts: Vec<Arc<Part>>,
}

impl RowGroup {
    pub fn new(place: Place) -> Self {
        Self { chunks: (0..place.file.columns()).map(|_| OnceLock::new()).collect(), place }
    }

    /// Each row may be asked for once.
    pub fn morsel(&self, rows: Range<usize>) -> Result<ColumnBatch> {
        let claimed = self.claim(&rows);
        let columns = self.undeferred(&claimed, &rows)?;
        claimed.iter().flatten().for_each(MorselPages::read_large);
        let batch = self.batch(rows.len(), columns, claimed);
        // A kernel can report a damaged page only by unwinding.
        if cfg!(panic = "unwind") { Ok(batch) } else { batch.take(&Vec::from_iter(0..rows.len() as u32)) }
    }

    /// Likewise, unless these few rows would take much reading.
    pub fn sample(&self, rows: Range<usize>) -> Option<ColumnBatch> {
        let claimed = self.claim(&rows);
        let is_cheap = |(field, pages): (usize, &Option<MorselPages>)| match pages {
            Some(pages) => pages.parts.iter().all(|part| part.rows.len() <= MOST_SAMPLED_ROWS),
            None => !self.place.file.is_stored(field),
        };
        (cfg!(panic = "unwind") && claimed.iter().enumerate().all(is_cheap)).then_some(())?;
        Some(self.batch(rows.len(), self.undeferred(&claimed, &rows).ok()?, claimed))
    }

    fn undeferred(&self, claimed: &[Option<MorselPages>], rows: &Range<usize>) -> Result<Vec<Option<Column>>> {
        let read = |(field, pages): (usize, &Option<_>)| {
            let is_left = pages.is_none() && self.place.file.is_used(field);
            is_left.then(|| self.place.file.read(&self.place, field, rows.clone())).transpose()
        };
        claimed.iter().enumerate().map(read).collect()
    }

    fn claim(&self, rows: &Range<usize>) -> Vec<Option<MorselPages>> {
        let claim = |(field, chunk): (usize, &OnceLock<Option<Arc<ColumnChunk>>>)| {
            Some(chunk.get_or_init(|| ColumnChunk::new(&self.place, field).map(Arc::new)).as_ref()?.claim(rows.clone()))
        };
        self.chunks.iter().enumerate().map(claim).collect()
    }

    fn batch(&self, rows: usize, columns: Vec<Option<Column>>, claimed: Vec<Option<MorselPages>>) -> ColumnBatch {
        let deferred = |(field, pages): (usize, Option<MorselPages>)| {
            Some(Deferred::new(Arc::new(pages?), rows, self.place.file.ty(field).clone()))
        };
        ColumnBatch {
            deferred: claimed.into_iter().enumerate().map(deferred).collect(),
            ..ColumnBatch::new(rows, columns)
        }
    }
}

impl Part {
    fn new(rows: Range<usize>, header: Option<Header>) -> Arc<Self> {
        Arc::new(Self { rows, header, is_begun: AtomicBool::new(false), page: OnceLock::new() })
    }
}

impl ColumnChunk {
    fn new(place: &Place, field: usize) -> Option<Self> {
        let Headers { dictionary, data } = place.file.headers(place.group, field)?;
        let (is_known, mut end) = (place.file.decoder(place.group, field).is_some(), 0);
        let list = |header: Header| {
            let rows = end..end + header.count;
            let is_ours = is_known && header.encoding != Encoding::Other && header.count <= MOST_PAGE_ROWS;
            end = rows.end;
            Listed { unclaimed: rows.len(), part: Some(Part::new(rows.clone(), is_ours.then_some(header))), rows }
        };
        let pages = Mutex::new(data.into_iter().map(list).collect());
        Some(Self { place: place.clone(), field, dictionary_header: dictionary, dictionary: OnceLock::new(), pages })
    }

    fn claim(self: &Arc<Self>, rows: Range<usize>) -> MorselPages {
        let (mut pages, mut parts) = (lock(&self.pages), Vec::<Arc<Part>>::new());
        let (first, mut is_own) = (pages.partition_point(|page| page.rows.end <= rows.start), false);
        for page in pages[first..].iter_mut().take_while(|page| page.rows.start < rows.end) {
            let (start, end) = (page.rows.start.max(rows.start), page.rows.end.min(rows.end));
            page.unclaimed -= end - start;
            let part = if page.unclaimed == 0 { page.part.take() } else { page.part.clone() };
            // The stock reader would decode the dictionary anew for each small page, and a large one for each morsel.
            let is_large = (rows.len() + 1..=MOST_DECODED_ROWS).contains(&page.rows.len());
            let shared = part.filter(|part| part.header.is_some() || is_large);
            let follows_own = std::mem::replace(&mut is_own, shared.is_none());
            let start = parts.pop_if(|_| follows_own && is_own).map_or(start, |own| own.rows.start);
            parts.push(shared.unwrap_or_else(|| Part::new(start..end, None)));
        }
        MorselPages { chunk: Arc::clone(self), rows, parts }
    }

    fn dictionary(&self) -> Option<&Arc<Column>> {
        let Place { file, group, .. } = &self.place;
        let read = || file.decoder(*group, self.field)?.dictionary(self.dictionary_header.as_ref()?);
        self.dictionary.get_or_init(|| file.attempt(read)).as_ref()
    }

    fn page<'p>(&self, part: &'p Part) -> Result<&'p Page> {
        let Place { file, group, .. } = &self.place;
        let ours = || file.decoder(*group, self.field)?.page(part.header.as_ref()?, || self.dictionary().cloned());
        let stock = || file.read(&self.place, self.field, part.rows.clone()).map(Page::whole);
        part.page.get_or_init(|| file.attempt(ours).map_or_else(stock, Ok)).as_ref().map_err(Clone::clone)
    }
}

impl MorselPages {
    /// Reads the pages that later morsels need too, unless another thread is at them. Left until they are asked for,
    /// all threads would wait for one column after the other.
    fn read_large(&self) {
        for part in self.parts.iter().filter(|part| part.rows.len() > self.rows.len()) {
            if !part.is_begun.swap(true, Relaxed) {
                _ = self.chunk.page(part);
            }
        }
    }
}

/// From the least to the greatest.
fn span(ids: &[u32]) -> RangeInclusive<u32> {
    let (least, greatest) = widest(
        #[inline(always)]
        || ids.iter().fold((u32::MAX, 0), |(least, greatest), &id| (least.min(id), greatest.max(id))),
    );
    least..=greatest
}

impl Pages for MorselPages {
    fn locate(&self, ids: &[u32], are_consecutive: bool, positions: &mut [u32]) -> Result<Stretch<'_>> {
        let row = self.rows.start + ids[0] as usize;
        let part = &self.parts[self.parts.partition_point(|part| part.rows.end <= row)];
        let (page, shift) = (self.chunk.page(part)?, self.rows.start.wrapping_sub(part.rows.start) as u32);
        let (first, is_inside) =
            (row - part.rows.start, |id: &u32| (id.wrapping_add(shift) as usize) < part.rows.len());
        let (rows, found) = if are_consecutive {
            let rows = ids.len().min(part.rows.end - row);
            (rows, page.read(first, &mut positions[..rows]))
        } else {
            let (mut ids, mut ends) = (ids, span(ids));
            if !is_inside(ends.start()) || !is_inside(ends.end()) {
                ids = &ids[..ids.iter().take_while(|id| is_inside(id)).count()];
                ends = span(ids);
            }
            (ids.len(), page.pick(ids, ends, shift, &mut positions[..ids.len()]))
        };
        found.ok_or_else(|| self.chunk.place.file.corrupt("an index lies outside its dictionary"))?;
        Ok(Stretch { rows, values: &page.values, is_consecutive: are_consecutive && page.is_dense() })
    }

    fn dictionary(&self) -> Option<&Arc<Column>> {
        let has_indexes = |part: &Arc<Part>| part.header.as_ref().is_some_and(|it| it.encoding == Encoding::Indexes);
        self.parts.iter().all(has_indexes).then(|| self.chunk.dictionary())?
    }

    fn codes(&self, mut ids: &[u32], are_consecutive: bool, mut codes: &mut [u32]) -> Result<()> {
        while !ids.is_empty() {
            let Stretch { rows, values, .. } = self.locate(ids, are_consecutive, codes)?;
            if !self.chunk.dictionary().is_some_and(|dictionary| Arc::ptr_eq(dictionary, values)) {
                return Err(self.chunk.place.file.corrupt("the indexes of a page cannot be read"));
            }
            (ids, codes) = (&ids[rows..], &mut codes[rows..]);
        }
        Ok(())
    }

    fn bounds(&self) -> Option<Column> {
        self.chunk.place.file.bounds(self.chunk.place.group, self.chunk.field)
    }
}
