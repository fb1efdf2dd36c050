//! The bytes of some rows. A block is a run of such *segments*.
//!
//! A segment has its length, its number of rows and then each column: its words or the lengths of its values, as
//! narrow offsets from their least; which are present; and the bytes of the values.

use std::ops::Range;

use super::columns::{Column, Layout, Rows};
use super::encode::Encode;
use crate::encoding::integers::bounds;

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
    bytes.split_off(..len).expect("a block has passed its checksum")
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
    pub fn of_range(rows: &Rows, range: Range<usize>) -> Self {
        let mut dealt = Self::default();
        dealt.add(0, rows, &Vec::from_iter(range.start as u32..range.end as u32), &packings(rows), false);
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
            let hashes = rows.iter().map(|&row| hashes.words[row as usize] as u16);
            extent.hash_bits = hashes.fold([0; 2], |[set, clear], hash| [set | hash, clear | !hash]);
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
        Layout::Text => column.text.push_str(str::from_utf8(payload).expect("a block has passed its checksum")),
        _ => column.bytes.extend_from_slice(payload),
    }
}
