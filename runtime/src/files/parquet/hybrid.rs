//! Parquet's hybrid of run lengths and bit packing, which holds dictionary indexes and definition levels.

use bytes::Bytes;

/// The values of one run.
pub(super) enum Run<'a> {
    Repeated(u32),
    /// The bytes go on to the end of all runs.
    Packed(&'a [u8]),
}

/// Calls `each` with the position, the length and the values of every run. `None` if they are fewer than `count`.
#[inline(always)]
pub(super) fn for_each_run(
    mut bytes: &[u8],
    width: usize,
    count: usize,
    mut each: impl FnMut(usize, usize, Run<'_>) -> Option<()>,
) -> Option<()> {
    let mut done = 0;
    while done < count {
        let header = varint(&mut bytes)?;
        let length = Some(header >> 1).filter(|&length| length > 0)?;
        if header & 1 == 0 {
            let value =
                bytes.split_off(..width.div_ceil(8))?.iter().rfold(0, |value, &byte| value << 8 | u32::from(byte));
            let length = length.min(count - done);
            each(done, length, Run::Repeated(value))?;
            done += length;
        } else {
            // Some writers leave out the padding of the last run.
            let length = length.saturating_mul(8).min(count - done);
            let rest = bytes.get(length.checked_mul(width)?.div_ceil(8)..)?;
            each(done, length, Run::Packed(bytes))?;
            (done, bytes) = (done + length, rest);
        }
    }
    Some(())
}

/// Values that stay packed, with a list of their runs by which any of them can be read.
pub(super) struct Runs {
    bytes: Bytes,
    width: usize,
    /// The last only tells where the one before it ends.
    runs: Vec<ListedRun>,
}

#[derive(Clone, Copy)]
struct ListedRun {
    start: u32,
    /// The value that is repeated, or the offset of the packed ones.
    content: u32,
    is_packed: bool,
}

impl Runs {
    pub fn new(bytes: Bytes, width: usize, count: usize) -> Option<Self> {
        let (end, mut runs) = (u32::try_from(count).ok()?, Vec::with_capacity(count / 256 + 2));
        (width <= 32 && u32::try_from(bytes.len()).is_ok()).then_some(())?;
        for_each_run(&bytes, width, count, |start, _, run| {
            let (content, is_packed) = match run {
                Run::Repeated(value) => (value, false),
                Run::Packed(rest) => ((bytes.len() - rest.len()) as u32, true),
            };
            runs.push(ListedRun { start: start as u32, content, is_packed });
            Some(())
        })?;
        runs.push(ListedRun { start: end, content: 0, is_packed: false });
        Some(Self { bytes, width, runs })
    }

    /// Of bits without any header.
    pub fn bits(bytes: Bytes, count: usize) -> Option<Self> {
        let end = u32::try_from(count).ok().filter(|_| count.div_ceil(8) <= bytes.len())?;
        let runs = [0, end].map(|start| ListedRun { start, content: 0, is_packed: true });
        Some(Self { bytes, width: 1, runs: runs.into() })
    }

    /// Reads the values from this position on.
    pub fn read(&self, mut position: usize, mut out: &mut [u32]) {
        let mut number = self.find(position as u32, 0);
        while !out.is_empty() {
            let (run, end) = (self.runs[number], self.runs[number + 1].start as usize);
            let length = out.len().min(end - position);
            match out.first_chunk_mut::<16>() {
                _ if run.is_packed => self.unpack(run, position - run.start as usize, &mut out[..length]),
                // A loop of a length that varies would be mispredicted.
                Some(block) if length <= 16 => *block = [run.content; 16],
                _ => out[..length].fill(run.content),
            }
            (out, position, number) = (&mut out[length..], end, number + 1);
        }
    }

    /// Replaces each position with its value. That is quickest if they ascend.
    pub fn pick(&self, mut positions: &mut [u32]) {
        let (mut number, width) = (0, self.width);
        while let Some(&first) = positions.first() {
            number = self.find(first, number);
            let ListedRun { start, content, is_packed } = self.runs[number];
            let length = self.runs[number + 1].start - start;
            let within = positions.iter_mut().take_while(|position| position.wrapping_sub(start) < length);
            let done = if is_packed {
                let bytes = &self.bytes[content as usize..];
                within.map(|position| *position = packed_value(bytes, width, (*position - start) as usize)).count()
            } else {
                within.map(|position| *position = content).count()
            };
            positions = &mut positions[done..];
        }
    }

    /// The run that has this position, which is likely to come soon after the run `near`.
    #[inline(always)]
    fn find(&self, position: u32, near: usize) -> usize {
        let has_begun = |run: &ListedRun| run.start <= position;
        match self.runs[near..].first_chunk::<8>() {
            Some(next @ [first, .., last]) if has_begun(first) && !has_begun(last) => {
                near + next[1..].iter().filter(|run| has_begun(run)).count()
            }
            _ => self.runs.partition_point(has_begun) - 1,
        }
    }

    fn unpack(&self, run: ListedRun, first: usize, out: &mut [u32]) {
        let (bytes, width) = (&self.bytes[run.content as usize..], self.width);
        let (head, rest) = out.split_at_mut(out.len().min(first.wrapping_neg() % 8));
        let ((groups, tail), aligned) = (rest.as_chunks_mut(), first + head.len());
        UNPACKERS[width](&bytes[aligned / 8 * width..], groups);
        let ends = head.iter_mut().zip(first..).chain(tail.iter_mut().zip(aligned + groups.len() * 8..));
        ends.for_each(|(value, position)| *value = packed_value(bytes, width, position));
    }
}

#[inline(always)]
fn packed_value(bytes: &[u8], width: usize, position: usize) -> u32 {
    let (rest, shift) = (&bytes[position * width / 8..], position * width % 8);
    let word = match rest.first_chunk() {
        Some(&word) => u64::from_le_bytes(word),
        None => rest.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
    };
    (word >> shift & ((1 << width) - 1)) as u32
}

#[inline(always)]
pub(super) fn varint(bytes: &mut &[u8]) -> Option<usize> {
    if let [byte @ ..0x80, ref rest @ ..] = **bytes {
        *bytes = rest;
        return Some(byte.into());
    }
    let length = bytes.iter().take(5).position(|&byte| byte < 0x80)? + 1;
    usize::try_from(bytes.split_off(..length)?.iter().rfold(0, |value, &byte| value << 7 | u64::from(byte & 0x7F))).ok()
}

type Unpacker = fn(&[u8], &mut [[u32; 8]]);

macro_rules! unpackers {
    ($($width:literal)*) => { [$(unpack::<$width>),*] };
}

static UNPACKERS: [Unpacker; 33] =
    unpackers!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32);

/// Each value is cut from one load of eight bytes, which may reach past its group.
fn unpack<const WIDTH: usize>(bytes: &[u8], groups: &mut [[u32; 8]]) {
    const WINDOW: usize = 40;
    for (number, group) in groups.iter_mut().enumerate() {
        let (rest, mut padded) = (&bytes[number * WIDTH..], None);
        let window: &[u8; WINDOW] = rest.first_chunk().unwrap_or_else(|| {
            let padded = padded.insert([0; WINDOW]);
            padded[..rest.len()].copy_from_slice(rest);
            padded
        });
        for (position, value) in group.iter_mut().enumerate() {
            let word = window[position * WIDTH / 8..].first_chunk().map_or(0, |&word| u64::from_le_bytes(word));
            *value = (word >> (position * WIDTH % 8) & ((1 << WIDTH) - 1)) as u32;
        }
    }
}
