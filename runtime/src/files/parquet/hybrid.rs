//! Parquet's hybrid of run lengths and bit packing, which holds dictionary indexes and definition levels.

/// Appends `count` values of `width` bits. `None` if the bytes do not hold that many.
pub(super) fn decode(mut bytes: &[u8], width: usize, count: usize, out: &mut Vec<u32>) -> Option<()> {
    let end = out.len() + count;
    while out.len() < end {
        let header = varint(&mut bytes)?;
        let (length, left) = (Some(header >> 1).filter(|&length| length > 0)?, end - out.len());
        if header & 1 == 0 {
            let value =
                bytes.split_off(..width.div_ceil(8))?.iter().rfold(0, |value, &byte| value << 8 | u32::from(byte));
            out.resize(out.len() + length.min(left), value);
        } else {
            let (start, groups) = (out.len(), length.min(left.div_ceil(8)));
            (bytes.len() >= groups * width).then_some(())?;
            out.resize(start + groups * 8, 0);
            UNPACKERS.get(width)?(bytes, out[start..].as_chunks_mut().0);
            bytes = &bytes[groups * width..];
            out.truncate(end);
        }
    }
    Some(())
}

pub(super) fn varint(bytes: &mut &[u8]) -> Option<usize> {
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
