//! As much of Thrift's compact form as page headers and schemas have.

use super::hybrid::varint;

/// The integers and booleans of a struct, by the number of their field.
pub(super) type Fields = [Option<i32>; 9];

/// Reads Thrift's compact form, and puts the structs inside into `nested`. `None` at a list or a map.
pub(super) fn read_struct(bytes: &mut &[u8], nested: &mut [Fields], depth: usize) -> Option<Fields> {
    let (mut fields, mut number) = (Fields::default(), 0_usize);
    let signed = |bytes: &mut &[u8]| {
        let zigzag = u32::try_from(varint(bytes)?).ok()?;
        Some((zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed())
    };
    loop {
        let (step, kind) = match *bytes.split_off_first()? {
            0 => return Some(fields),
            byte => (usize::from(byte >> 4), byte & 0xF),
        };
        number = if step == 0 { signed(bytes)?.try_into().ok()? } else { number + step };
        let mut value = None;
        match kind {
            // True, false and an `i32`.
            1 | 2 => value = Some((kind == 1).into()),
            5 => value = Some(signed(bytes)?),
            3 => _ = bytes.split_off_first()?,
            // An `i16` or an `i64`.
            4 | 6 => *bytes = &bytes[bytes.iter().position(|&byte| byte < 0x80)? + 1..],
            // Bytes.
            8 => *bytes = varint(bytes).and_then(|length| bytes.get(length..))?,
            12 if depth < 4 => {
                let inner = read_struct(bytes, &mut [], depth + 1)?;
                nested.iter_mut().skip(number).take(1).for_each(|fields| *fields = inner);
            }
            _ => return None,
        }
        fields.iter_mut().skip(number).take(1).for_each(|field| *field = value);
    }
}

/// How deep a footer's schema is nested, as far as it can be read. It is a list of elements after the version, in
/// which each group is followed by its children.
pub(super) fn schema_levels(mut footer: &[u8]) -> Option<usize> {
    const VERSION: u8 = 0x15;
    const SCHEMA: u8 = 0x19;
    const CHILDREN: usize = 5;
    (*footer.split_off_first()? == VERSION).then(|| varint(&mut footer))??;
    (*footer.split_off_first()? == SCHEMA).then_some(())?;
    let count = match *footer.split_off_first()? >> 4 {
        15 => varint(&mut footer)?,
        count => count.into(),
    };
    let (mut unread, mut most) = (Vec::<i32>::new(), 0);
    for element in (0..count).map_while(|_| read_struct(&mut footer, &mut [], 0)) {
        while unread.pop_if(|children| *children <= 0).is_some() {}
        unread.last_mut().into_iter().for_each(|children| *children -= 1);
        most = most.max(unread.len());
        unread.push(element[CHILDREN].unwrap_or(0));
    }
    Some(most)
}
