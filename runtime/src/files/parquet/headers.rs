//! Lists the pages of a flat column from their headers, since the `parquet` crate tells neither place nor size.

use std::ops::Range;

use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::Length;

use super::source::FileBytes;
use super::thrift::{Fields, read_struct};

/// Most headers fit the first of these. The others have the statistics of long texts.
const HEADER_BYTES: [usize; 3] = [1 << 7, 1 << 12, 1 << 20];

/// Numbers from `parquet.thrift`.
const DATA_PAGE: i32 = 0;
const DICTIONARY_PAGE: i32 = 2;
const DATA_PAGE_V2: i32 = 3;
const PLAIN: i32 = 0;
const PLAIN_DICTIONARY: i32 = 2;
const RLE: i32 = 3;
const RLE_DICTIONARY: i32 = 8;

#[derive(Clone)]
pub(super) struct Header {
    /// Where it is in the file.
    pub start: u64,
    /// Where the page is after it.
    pub body: Range<u64>,
    /// Of the page, once it is decompressed.
    pub bytes: usize,
    pub checksum: Option<u32>,
    /// Its rows, or the entries of a dictionary.
    pub count: usize,
    pub encoding: Encoding,
    pub layout: Layout,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Encoding {
    Plain,
    Indexes,
    /// Of booleans: runs, after their length in bytes.
    Runs,
    /// Only the stock reader knows it.
    Other,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layout {
    Dictionary,
    /// Any levels follow their length, and are compressed with the values.
    First,
    /// This many bytes of levels come first, and are never compressed.
    Second {
        level_bytes: usize,
        is_compressed: bool,
    },
}

pub(super) struct Headers {
    pub dictionary: Option<Header>,
    pub data: Vec<Header>,
}

/// `None` unless they are sound and have that many rows. The stock reader then words what is wrong.
pub(super) fn read(file: &FileBytes, chunk: &ColumnChunkMetaData, rows: usize) -> Option<Headers> {
    let (column, mut start) =
        (chunk.column_descr(), chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset()));
    (column.max_rep_level() == 0).then_some(())?;
    let end = u64::try_from(start.checked_add(chunk.compressed_size())?).ok().filter(|&end| end <= file.len())?;
    let (mut headers, mut left, mut buffer) = (Headers { dictionary: None, data: Vec::new() }, rows, Vec::new());
    while left > 0 {
        let at = u64::try_from(start).ok().filter(|&at| at < end)?;
        let header = HEADER_BYTES.into_iter().find_map(|bytes| {
            buffer.resize((end - at).min(bytes as u64) as usize, 0);
            file.fill(&mut buffer, at).ok()?;
            Header::parse(&buffer, at, column.max_def_level() > 0)
        });
        let header = header.filter(|header| header.body.end <= end)?;
        start = header.body.end as i64;
        if header.layout == Layout::Dictionary {
            (headers.data.is_empty() && headers.dictionary.replace(header).is_none()).then_some(())?;
        } else if header.count > 0 {
            left = left.checked_sub(header.count)?;
            headers.data.push(header);
        }
    }
    Some(headers)
}

impl Header {
    fn parse(bytes: &[u8], start: u64, has_levels: bool) -> Option<Self> {
        let (mut rest, mut nested) = (bytes, [Fields::default(); 9]);
        let [_, page_type, plain_bytes, stored_bytes, checksum, ..] = read_struct(&mut rest, &mut nested, 0)?;
        let size = |field: Option<i32>| usize::try_from(field?).ok();
        let (count, encoding, layout) = match (page_type?, nested) {
            (DATA_PAGE, [.., [_, count, encoding, of_levels, ..], _, _, _]) => {
                (count, encoding.filter(|_| !has_levels || of_levels == Some(RLE)), Layout::First)
            }
            (DICTIONARY_PAGE, [.., [_, count, encoding, ..], _]) => {
                (count, encoding.map(|code| if code == PLAIN_DICTIONARY { PLAIN } else { code }), Layout::Dictionary)
            }
            (DATA_PAGE_V2, [.., [_, count, _, rows, encoding, defined, repeated, is_compressed, _]])
                if count == rows =>
            {
                let layout = Layout::Second { level_bytes: size(defined)?, is_compressed: is_compressed != Some(0) };
                (count, encoding.filter(|_| repeated == Some(0)), layout)
            }
            _ => return None,
        };
        let encoding = match encoding {
            Some(PLAIN) => Encoding::Plain,
            Some(PLAIN_DICTIONARY | RLE_DICTIONARY) => Encoding::Indexes,
            Some(RLE) => Encoding::Runs,
            _ => Encoding::Other,
        };
        let body = start + (bytes.len() - rest.len()) as u64;
        let (body, checksum) = (body..body + size(stored_bytes)? as u64, checksum.map(i32::cast_unsigned));
        Some(Self { start, body, bytes: size(plain_bytes)?, checksum, count: size(count)?, encoding, layout })
    }
}
