//! Encodes one row group's texts: by their dictionary if they still have one, and else as they are.

use parquet::basic::Encoding;
use parquet::errors::Result;
use parquet::schema::types::ColumnDescPtr;

use super::pages::{Bounds, EncodedChunk, PAGE_ROWS, PageFacts, Pages, indexes};
use crate::chunk::{Buffer, Chunk};
use crate::encoding::cells::Cells;
use crate::encoding::distinct::{Strings, ValueList};
use crate::encoding::text::{Located, Texts};

/// A page ends with the text that brings it to this size.
const PAGE_BYTES: usize = 1 << 20;

/// A longer bound is cut, so that the footer stays small.
const BOUND_BYTES: usize = 64;

pub(super) fn encode(texts: &Texts, column: ColumnDescPtr) -> Result<EncodedChunk> {
    let (Texts::Dictionary { values, .. } | Texts::Plain { values, .. } | Texts::Gathered { values, .. }) = texts;
    let is_indexed = texts.has_dictionary() && values.len() > 0;
    let mut pages = Pages::new(column, if is_indexed { Encoding::RLE_DICTIONARY } else { Encoding::PLAIN });
    if is_indexed {
        pages.dictionary(values.len(), |out| plain(values, 0..values.len(), out))?;
    }
    let (mut chunk, mut buffer, mut extremes, mut start) = (Chunk::default(), Buffer::default(), Vec::new(), 0);
    while start < texts.len() {
        let mut end = texts.len().min(start + PAGE_ROWS);
        if let Texts::Plain { .. } = texts {
            let mut bytes = 0;
            end = (start..end)
                .find(|&row| (bytes += values.length(row), bytes >= PAGE_BYTES).1)
                .map_or(end, |row| row + 1);
        }
        chunk.set_range(0, std::mem::replace(&mut start, end)..end);
        let Cells::Texts(Located { indexes: all, present, .. }) = texts.cells(&chunk, 0, &mut buffer) else {
            unreachable!("the column is text")
        };
        let mut codes = Vec::from_iter(all.iter().map(|&index| index as u32));
        if !present.is_empty() {
            let mut flags = present.iter();
            codes.retain(|_| flags.next() == Some(&true));
        }
        let entries = codes.iter().map(|&code| code as usize);
        let ends = if is_indexed {
            let mut is_used = vec![false; values.len()];
            entries.clone().for_each(|entry| is_used[entry] = true);
            ends(values, (0..values.len()).filter(|&entry| is_used[entry]))
        } else {
            ends(values, entries.clone())
        };
        extremes.extend(ends.into_iter().flatten());
        let text_bytes = Some(entries.clone().map(|entry| values.length(entry)).sum());
        let facts =
            PageFacts { rows: chunk.len(), present, bounds: ends.map(|ends| bounds_of(values, ends)), text_bytes };
        pages.data(
            facts,
            |out| if is_indexed { indexes(&codes, values.len(), out) } else { plain(values, entries, out) },
        )?;
    }
    pages.finish(ends(values, extremes.into_iter()).map(|ends| bounds_of(values, ends)))
}

fn plain(values: &Strings, indexes: impl Iterator<Item = usize>, out: &mut Vec<u8>) {
    for index in indexes {
        out.extend_from_slice(&(values.length(index) as u32).to_le_bytes());
        values.copy_to(index, out);
    }
}

/// The indexes of the least and the greatest of these strings.
fn ends(values: &Strings, mut indexes: impl Iterator<Item = usize>) -> Option<[usize; 2]> {
    // The first eight bytes decide nearly every comparison, without a call.
    let key = |index: usize| {
        let text = values.bytes(index);
        let short = || (0..8).fold(0, |head, at| head << 8 | u64::from(text.get(at).copied().unwrap_or(0)));
        (text.first_chunk().map_or_else(short, |&head| u64::from_be_bytes(head)), text, index)
    };
    let first = key(indexes.next()?);
    let (mut least, mut greatest) = (first, first);
    for key in indexes.map(key) {
        if key.0 <= least.0 && key.1 < least.1 {
            least = key;
        }
        if key.0 >= greatest.0 && key.1 > greatest.1 {
            greatest = key;
        }
    }
    Some([least.2, greatest.2])
}

fn bounds_of(values: &Strings, ends: [usize; 2]) -> Bounds {
    let [least, greatest] = ends.map(|index| values.get(index));
    let cut = |text: &str| text[..text.floor_char_boundary(BOUND_BYTES)].to_owned();
    // A start of the greatest is less than it, until its last character that has a successor becomes that.
    let raised = || {
        let mut start = cut(greatest);
        let successor = std::iter::from_fn(|| start.pop()).find_map(|last| char::from_u32(u32::from(last) + 1))?;
        start.push(successor);
        Some(start)
    };
    let above = (greatest.len() > BOUND_BYTES).then(raised).flatten();
    Bounds {
        are_exact: [least.len() <= BOUND_BYTES, above.is_none()],
        ends: [cut(least), above.unwrap_or_else(|| greatest.to_owned())].map(String::into_bytes),
    }
}
