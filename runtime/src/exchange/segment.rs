//! The bytes of some rows. A block is a run of such *segments*.
//!
//! A segment has its length, its number of rows and then each column: its words or the lengths of its values, as
//! narrow offsets from their least; which are present; and the bytes of the values.

use std::ops::Range;

use super::columns::{Column, Layout, Rows, Shape};
use super::encode::Encode;
use crate::encoding::integers::bounds;

const SOUND: &str = "a block has passed its checksum, or been validated";

/// Far more than a block is given. Rows of one value take no bytes in it, and do once they are decoded.
const MOST_BLOCK_ROWS: usize = 1 << 20;

/// The least of some words, and the bytes that each takes above that.
#[derive(Clone, Copy)]
struct Packing(i64, u8);

impl Packing {
    fn within((least, greatest): (i64, i64)) -> Self {
        let bytes = greatest.abs_diff(least).checked_ilog2().map_or(0, |top| (top / 8 + 1).next_power_of_two());
        Self(least, bytes as u8)
    }

    #[inline(always)]
    fn write(self, rows: &[u32], word: impl Fn(u32) -> i64, out: &mut Vec<u8>) {
        #[inline(always)]
        fn narrow<const N: usize>(rows: &[u32], offset: impl Fn(u32) -> i64, out: &mut [u8]) {
            for (cell, &row) in out.as_chunks_mut::<N>().0.iter_mut().zip(rows) {
                cell.copy_from_slice(&offset(row).to_le_bytes()[..N]);
            }
        }
        (self.0, self.1).encode(out);
        let (start, offset) = (out.len(), |row| word(row).wrapping_sub(self.0));
        out.resize(start + rows.len() * usize::from(self.1), 0);
        match self.1 {
            0 => {}
            1 => narrow::<1>(rows, offset, &mut out[start..]),
            2 => narrow::<2>(rows, offset, &mut out[start..]),
            4 => narrow::<4>(rows, offset, &mut out[start..]),
            _ => narrow::<8>(rows, offset, &mut out[start..]),
        }
    }

    fn read(bytes: &mut &[u8], rows: usize, words: &mut Vec<i64>) {
        fn widen<const N: usize>(cells: &[u8], least: i64, words: &mut Vec<i64>) {
            words.extend(cells.as_chunks::<N>().0.iter().map(|cell| {
                let mut wide = [0; 8];
                wide[..N].copy_from_slice(cell);
                least.wrapping_add(i64::from_le_bytes(wide))
            }));
        }
        let (least, width) = <(i64, u8)>::decode(bytes);
        let cells = split_off(bytes, rows * usize::from(width));
        match width {
            0 => words.resize(words.len() + rows, least),
            1 => widen::<1>(cells, least, words),
            2 => widen::<2>(cells, least, words),
            4 => widen::<4>(cells, least, words),
            _ => widen::<8>(cells, least, words),
        }
    }
}

fn split_off<'a>(bytes: &mut &'a [u8], len: usize) -> &'a [u8] {
    bytes.split_off(..len).expect(SOUND)
}

/// The segments that some rows were dealt into, one for each partition that got any.
#[derive(Default)]
pub(super) struct Dealt {
    pub bytes: Vec<u8>,
    pub segments: Vec<Segment>,
}

pub(super) struct Segment {
    pub partition: usize,
    pub span: Range<usize>,
    pub extent: Extent,
}

/// How large some rows are.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    pub rows: usize,
    /// Once they are decoded.
    pub bytes: usize,
    /// The bits that are set in any of their hashes, and those that are clear in any.
    pub hash_bits: [u16; 2],
}

impl Extent {
    /// About what an operator needs for each row that it holds, besides its values.
    const ROW_BYTES: usize = 40;

    pub fn weight(self) -> usize {
        self.bytes + self.rows * Self::ROW_BYTES
    }

    fn add_hashes(&mut self, hashes: impl Iterator<Item = i64>) {
        let add = |[set, clear]: [u16; 2], hash: i64| [set | hash as u16, clear | !hash as u16];
        self.hash_bits = hashes.fold(self.hash_bits, add);
    }
}

impl std::iter::Sum for Extent {
    fn sum<I: Iterator<Item = Self>>(extents: I) -> Self {
        extents.fold(Self::default(), |mut sum, extent| (sum += extent, sum).1)
    }
}

impl std::ops::AddAssign for Extent {
    fn add_assign(&mut self, other: Self) {
        let hash_bits = [0, 1].map(|side| self.hash_bits[side] | other.hash_bits[side]);
        *self = Self { rows: self.rows + other.rows, bytes: self.bytes + other.bytes, hash_bits };
    }
}

impl Dealt {
    /// With no `partitions`, all rows go to the first. If they `are_hashed`, their last column has those bits.
    pub fn new(rows: &Rows, partitions: &[u8], are_hashed: bool) -> Self {
        let mut ends = [0_u32; 1 << u8::BITS];
        let mut positions = Vec::from_iter(0..rows.len as u32);
        if partitions.is_empty() {
            ends.fill(rows.len as u32);
        } else {
            partitions.iter().for_each(|&partition| ends[usize::from(partition)] += 1);
            ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
            for (row, &partition) in (0..).zip(partitions) {
                let end = &mut ends[usize::from(partition)];
                (positions[*end as usize], *end) = (row, *end + 1);
            }
        }
        let (mut dealt, packings, mut start) = (Self::default(), packings(rows), 0);
        dealt.bytes.reserve(rows.bytes());
        for (partition, end) in ends.into_iter().enumerate() {
            let own = &positions[std::mem::replace(&mut start, end) as usize..end as usize];
            if !own.is_empty() {
                dealt.add(partition, rows, own, &packings, are_hashed);
            }
        }
        dealt
    }

    /// Only these of the rows.
    pub fn of_some(rows: &Rows, positions: impl Iterator<Item = usize>) -> Self {
        let mut dealt = Self::default();
        dealt.add(0, rows, &Vec::from_iter(positions.map(|position| position as u32)), &packings(rows), false);
        dealt
    }

    fn add(&mut self, partition: usize, all: &Rows, rows: &[u32], packings: &[Packing], are_hashed: bool) {
        let (out, mut extent) = (&mut self.bytes, Extent { rows: rows.len(), ..Extent::default() });
        let start = out.len();
        (0_usize, rows.len() as u32).encode(out);
        extent.bytes = rows.len() * Rows::row_bytes(all.columns.len() - usize::from(are_hashed));
        for (column, packing) in all.columns.iter().zip(packings) {
            extent.bytes += write_column(column, rows, *packing, out);
        }
        if let Some(hashes) = all.columns.last().filter(|_| are_hashed) {
            extent.add_hashes(rows.iter().map(|&row| hashes.words[row as usize]));
        }
        let len = (out.len() - start - size_of::<usize>()).to_le_bytes();
        out[start..][..len.len()].copy_from_slice(&len);
        self.segments.push(Segment { partition, span: start..out.len(), extent });
    }
}

fn packings(rows: &Rows) -> Vec<Packing> {
    let packing = |column: &Column| match column.shape.layout {
        Layout::Words => Packing::within(bounds(&column.words, &[])),
        _ => {
            let lengths = column.words.windows(2).map(|ends| ends[1] - ends[0]);
            Packing::within(lengths.fold((i64::MAX, i64::MIN), |(least, most), len| (least.min(len), most.max(len))))
        }
    };
    rows.columns.iter().map(packing).collect()
}

/// Returns the bytes of the values that are no words.
fn write_column(column: &Column, rows: &[u32], packing: Packing, out: &mut Vec<u8>) -> usize {
    let (words, payload) = (&column.words[..], column.payload());
    match column.shape.layout {
        Layout::Words => packing.write(rows, |row| words[row as usize], out),
        _ => packing.write(rows, |row| words[row as usize + 1] - words[row as usize], out),
    }
    if column.shape.is_optional {
        out.extend(rows.iter().map(|&row| u8::from(column.present[row as usize])));
    }
    let start = out.len();
    if column.shape.layout != Layout::Words {
        rows.iter().for_each(|&row| out.extend_from_slice(&payload[column.span(row)]));
    }
    out.len() - start
}

/// Appends the rows of these segments. Columns beyond those of `rows` are left out.
pub(super) fn decode(mut block: &[u8], rows: &mut Rows) {
    while !block.is_empty() {
        let len = usize::decode(&mut block);
        let bytes = &mut split_off(&mut block, len);
        let count = u32::decode(bytes) as usize;
        rows.len += count;
        rows.columns.iter_mut().for_each(|column| read_column(bytes, count, column));
    }
}

fn read_column(bytes: &mut &[u8], rows: usize, column: &mut Column) {
    let (first, start) = (column.words.len(), column.payload().len() as i64);
    Packing::read(bytes, rows, &mut column.words);
    if column.shape.is_optional {
        column.present.extend(split_off(bytes, rows).iter().map(|&byte| byte != 0));
    }
    if column.shape.layout == Layout::Words {
        return;
    }
    let end = column.words[first..].iter_mut().fold(start, |end, len| {
        *len += end;
        *len
    });
    let payload = split_off(bytes, (end - start) as usize);
    match column.shape.layout {
        Layout::Text => column.text.push_str(str::from_utf8(payload).expect(SOUND)),
        _ => column.bytes.extend_from_slice(payload),
    }
}

/// The extent of a block from another process, if it can be [decoded](decode).
pub(super) fn validate(mut block: &[u8], shapes: &[Shape], is_hashed: bool) -> Option<Extent> {
    let (mut extent, mut words) = (Extent::default(), Vec::new());
    while !block.is_empty() {
        let len = usize::from_le_bytes(*block.split_off(..size_of::<usize>())?.first_chunk()?);
        let bytes = &mut block.split_off(..len)?;
        let rows = u32::from_le_bytes(*bytes.split_off(..size_of::<u32>())?.first_chunk()?) as usize;
        extent.rows += (1..=MOST_BLOCK_ROWS - extent.rows).contains(&rows).then_some(rows)?;
        extent.bytes += rows * Rows::row_bytes(shapes.len() - usize::from(is_hashed));
        for (column, shape) in shapes.iter().enumerate() {
            let width = *bytes.get(size_of::<i64>()).filter(|&&width| matches!(width, 0 | 1 | 2 | 4 | 8))?;
            let mut packed = bytes.split_off(..size_of::<i64>() + 1 + rows * usize::from(width))?;
            bytes.split_off(..if shape.is_optional { rows } else { 0 })?;
            let are_hashes = is_hashed && column + 1 == shapes.len();
            if shape.layout == Layout::Words && !are_hashes {
                continue;
            }
            words.clear();
            Packing::read(&mut packed, rows, &mut words);
            if are_hashes {
                extent.add_hashes(words.iter().copied());
                continue;
            }
            let mut end = 0_usize;
            for &len in &words {
                end = end.checked_add(len.try_into().ok()?)?;
                // No text starts in the middle of a character.
                (shape.layout != Layout::Text
                    || bytes.get(end - len as usize).is_none_or(|&byte| len == 0 || byte as i8 >= -0x40))
                .then_some(())?;
            }
            let payload = bytes.split_off(..end)?;
            (shape.layout != Layout::Text || str::from_utf8(payload).is_ok()).then_some(())?;
            extent.bytes += end;
        }
        bytes.is_empty().then_some(())?;
    }
    (extent.rows > 0).then_some(extent)
}
