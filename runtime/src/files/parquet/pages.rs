//! Reads one page of a flat column, just far enough that any of its rows can be found.
//!
//! The indexes into a dictionary stay packed. Whatever is unusual or wrong gives `None`. The stock reader then reads
//! those rows, and words any error.

use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow_array::BooleanArray;
use arrow_schema::DataType;
use bytes::Bytes;
use parquet::basic::{Compression, Type as Physical};
use parquet::column::page::PageReader;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

use super::headers::{Encoding, Header, Layout};
use super::hybrid::Runs;
use super::levels::Levels;
use super::plain::Plain;
use super::pool::Pool;
use super::snappy;
use super::source::FileBytes;
use crate::base::simd::widest;
use crate::files::columns::{Column, conform};
use crate::files::field::Type;

/// If one row in this many is asked for, it is quicker to read all that lie between them too, up to a chunk's.
const DENSE_FROM: usize = 3;
const MOST_SPAN: usize = 1 << 10;

/// The pages of one column of one row group.
pub(super) struct Decoder<'a> {
    pub file: &'a FileBytes,
    pub pool: &'a Arc<Pool>,
    pub chunk: &'a ColumnChunkMetaData,
    pub plain: Plain,
    pub data_type: &'a DataType,
    pub ty: &'a Type,
    /// See [`Flat`](super::schema::Flat).
    pub optional_levels: u64,
}

pub(super) struct Page {
    /// Its own values, or the dictionary.
    pub values: Arc<Column>,
    indexes: Option<Runs>,
    /// If some rows have no entry in those.
    levels: Option<Levels>,
}

impl Decoder<'_> {
    pub fn dictionary(&self, header: &Header) -> Option<Arc<Column>> {
        (header.encoding == Encoding::Plain).then_some(())?;
        self.values(&self.body(header)?, header.count)
    }

    pub fn page(&self, header: &Header, dictionary: impl FnOnce() -> Option<Arc<Column>>) -> Option<Page> {
        let (mut bytes, greatest) = (self.body(header)?, self.chunk.column_descr().max_def_level());
        let mut take = |count: usize| (count <= bytes.len()).then(|| bytes.split_to(count));
        let level_bytes = match header.layout {
            Layout::Second { level_bytes, .. } => level_bytes,
            _ if greatest > 0 => u32::from_le_bytes(*take(4)?.first_chunk()?) as usize,
            _ => 0,
        };
        let levels = take(level_bytes)?;
        let levels = match greatest {
            ..=0 => None,
            1 => Some(Levels::new(&levels, header.count)?),
            _ => Some(Levels::nested(levels, header.count, greatest as u32, self.optional_levels)?),
        };
        let levels = levels.filter(|levels| levels.values() < header.count);
        (self.optional_levels != 0 || levels.is_none()).then_some(())?;
        let count = levels.as_ref().map_or(header.count, Levels::values);
        match header.encoding {
            Encoding::Plain | Encoding::Runs if self.plain == Plain::Bits => {
                let indexes = match header.encoding {
                    Encoding::Plain => Runs::bits(bytes, count),
                    _ => take(4).and_then(|_| Runs::new(bytes, 1, count)),
                };
                let values = Arc::new(conform(&BooleanArray::from(vec![false, true]), self.ty).ok()?);
                Some(Page { values, indexes: Some(indexes?), levels })
            }
            Encoding::Plain => Some(Page { values: self.values(&bytes, count)?, indexes: None, levels }),
            Encoding::Indexes => {
                let width = take(count.min(1))?.first().map_or(0, |&width| width.into());
                Some(Page { values: dictionary()?, indexes: Some(Runs::new(bytes, width, count)?), levels })
            }
            Encoding::Runs | Encoding::Other => None,
        }
    }

    fn values(&self, bytes: &Bytes, count: usize) -> Option<Arc<Column>> {
        conform(&self.plain.decode(bytes, count, self.data_type, self.pool)?, self.ty).ok().map(Arc::new)
    }

    /// Decompressed.
    fn body(&self, header: &Header) -> Option<Bytes> {
        let codec = self.chunk.compression();
        if !matches!(codec, Compression::UNCOMPRESSED | Compression::SNAPPY) {
            let bytes = self.read(header.start, header.body.end)?;
            let alone = ColumnChunkMetaData::builder(self.chunk.column_descr_ptr()).set_compression(codec);
            let alone = alone.set_total_compressed_size(bytes.len() as i64).build().ok()?;
            let page = SerializedPageReader::new(Arc::new(bytes), &alone, 0, None).ok()?.get_next_page().ok()??;
            return Some(page.buffer().clone());
        }
        let stored = self.read(header.body.start, header.body.end)?;
        header.checksum.is_none_or(|checksum| crc32fast::hash(&stored) == checksum).then_some(())?;
        let level_bytes = match header.layout {
            _ if codec == Compression::UNCOMPRESSED => return Some(stored),
            Layout::Second { is_compressed: false, .. } => return Some(stored),
            Layout::Second { level_bytes, .. } => level_bytes,
            _ => 0,
        };
        if let (0, Some(start)) = (level_bytes, snappy::literal_start(&stored, header.bytes)) {
            return Some(stored.slice(start..));
        }
        // A damaged length must not be allocated.
        (header.bytes / snappy::MOST_RATIO <= stored.len()).then_some(())?;
        let (mut body, (levels, values)) = (self.pool.lend(header.bytes), stored.split_at_checked(level_bytes)?);
        let (out_levels, out) = body.bytes_mut().split_at_mut_checked(level_bytes)?;
        out_levels.copy_from_slice(levels);
        if !out.is_empty() {
            let holds_words = header.encoding == Encoding::Plain && self.chunk.column_type() == Physical::INT64;
            snappy::decompress(values, out, holds_words)?;
        }
        Some(body.share())
    }

    fn read(&self, start: u64, end: u64) -> Option<Bytes> {
        let mut bytes = self.pool.lend((end - start).try_into().ok()?);
        self.file.fill(bytes.bytes_mut(), start).ok()?;
        Some(bytes.share())
    }
}

impl Page {
    /// One whose rows are those of this column.
    pub fn whole(values: Column) -> Self {
        Self { values: Arc::new(values), indexes: None, levels: None }
    }

    /// Whether the position of each row's value is that of the row.
    pub fn is_dense(&self) -> bool {
        self.indexes.is_none() && self.levels.is_none()
    }

    /// Writes where the values of the rows from `first` on are, with the number of values for one that is missing.
    /// `None` if an index lies outside the dictionary.
    pub fn read(&self, first: usize, out: &mut [u32]) -> Option<()> {
        let rank = |row: usize| self.levels.as_ref().map_or(row, |levels| levels.rank(row));
        let (start, end) = (rank(first), rank(first + out.len()));
        let stored = &mut out[..end - start];
        if let Some(indexes) = &self.indexes {
            indexes.read(start, stored);
            self.check(stored)?;
        } else {
            stored.iter_mut().enumerate().for_each(|(offset, at)| *at = (start + offset) as u32);
        }
        self.levels.iter().for_each(|levels| levels.spread(first, out, self.values.len() as u32));
        Some(())
    }

    /// Likewise for any rows. Each is its id plus `shift`, and the ids lie in `span`.
    pub fn pick(&self, ids: &[u32], span: RangeInclusive<u32>, shift: u32, out: &mut [u32]) -> Option<()> {
        let (first, more) = (*span.start(), (span.end() - span.start()) as usize);
        if !self.is_dense() && more < MOST_SPAN.min(ids.len() * DENSE_FROM) {
            let mut between = [0; MOST_SPAN];
            self.read(first.wrapping_add(shift) as usize, &mut between[..=more])?;
            out.iter_mut().zip(ids).for_each(|(at, id)| *at = between[id.wrapping_sub(first) as usize % MOST_SPAN]);
            return Some(());
        }
        out.iter_mut().zip(ids).for_each(|(row, id)| *row = id.wrapping_add(shift));
        self.levels.iter().for_each(|levels| levels.rank_all(out));
        if let Some(indexes) = &self.indexes
            && self.levels.as_ref().is_none_or(|levels| levels.values() > 0)
        {
            indexes.pick(out);
            self.check(out)?;
        }
        if let Some(levels) = &self.levels {
            let missing = self.values.len() as u32;
            for (at, id) in out.iter_mut().zip(ids) {
                *at = std::hint::select_unpredictable(levels.is_present(id.wrapping_add(shift) as usize), *at, missing);
            }
        }
        Some(())
    }

    fn check(&self, indexes: &[u32]) -> Option<()> {
        let entries = self.values.len() as u32;
        let is_outside = widest(
            #[inline(always)]
            || indexes.iter().fold(false, |any, &index| any | (index >= entries)),
        );
        (!is_outside).then_some(())
    }
}
