//! Values in the plain encoding, as an Arrow array. Numbers stay in the bytes of their page.

use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, Decimal64Array, Decimal128Array, Int32Array, Int64Array, StringArray};
use arrow_buffer::{Buffer, OffsetBuffer};
use arrow_schema::DataType;
use bytes::Bytes;
use parquet::basic::Type as Physical;
use parquet::schema::types::ColumnDescriptor;

use super::pool::Pool;

/// How the values of a type are stored.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Plain {
    /// As Arrow has them, in this many bytes.
    Native(usize),
    /// In this many bytes, with the most significant first.
    Decimal(usize),
    /// Booleans, which are read as the indexes into a dictionary of both.
    Bits,
    /// Each after its length.
    Text,
}

impl Plain {
    /// `None` for a type that is left to the stock reader.
    pub fn of(column: &ColumnDescriptor, data_type: &DataType) -> Option<Self> {
        use DataType::*;
        cfg!(target_endian = "little").then_some(())?;
        Some(match (column.physical_type(), data_type) {
            (Physical::INT32, Int32 | UInt32 | Date32 | Time32(_) | Decimal32(..)) | (Physical::FLOAT, Float32) => {
                Self::Native(4)
            }
            (Physical::INT64, Int64 | UInt64 | Decimal64(..) | Timestamp(..) | Time64(_) | Duration(_)) => {
                Self::Native(8)
            }
            (Physical::BOOLEAN, Boolean) => Self::Bits,
            (Physical::DOUBLE, Float64) => Self::Native(8),
            (Physical::FIXED_LEN_BYTE_ARRAY, Decimal128(..)) if (1..=16).contains(&column.type_length()) => {
                Self::Decimal(column.type_length() as usize)
            }
            (Physical::BYTE_ARRAY, Utf8View | BinaryView) => Self::Text,
            _ => return None,
        })
    }

    /// `None` if the bytes do not hold that many.
    pub fn decode(self, bytes: &Bytes, count: usize, data_type: &DataType, pool: &Arc<Pool>) -> Option<ArrayRef> {
        match (self, data_type) {
            (Self::Native(width), _) => {
                native(bytes.slice_ref(bytes.get(..count.checked_mul(width)?)?), width, data_type)
            }
            (Self::Decimal(width), &DataType::Decimal128(precision, scale)) => {
                let units = bytes.get(..count.checked_mul(width)?)?.chunks_exact(width).map(|bytes| {
                    bytes.iter().fold(i128::from(bytes[0].cast_signed() >> 7), |all, &byte| all << 8 | i128::from(byte))
                });
                Some(if width <= 8 && precision <= 18 {
                    let units = Decimal64Array::from_iter_values(units.map(|units| units as i64));
                    Arc::new(units.with_data_type(DataType::Decimal64(precision, scale)))
                } else {
                    Arc::new(Decimal128Array::from_iter_values(units).with_data_type(data_type.clone()))
                })
            }
            (Self::Decimal(_) | Self::Bits, _) => None,
            (Self::Text, _) => texts(bytes, count, data_type, pool),
        }
    }
}

fn native(bytes: Bytes, width: usize, data_type: &DataType) -> Option<ArrayRef> {
    let is_aligned = bytes.as_ptr().addr().is_multiple_of(width);
    let buffer = if is_aligned { Buffer::from(bytes) } else { Buffer::from_slice_ref(&bytes[..]) };
    let integers: ArrayRef = match width {
        4 => Arc::new(Int32Array::new(buffer.into(), None)),
        _ => Arc::new(Int64Array::new(buffer.into(), None)),
    };
    integers.to_data().into_builder().data_type(data_type.clone()).build().ok().map(arrow_array::make_array)
}

fn texts(mut bytes: &[u8], count: usize, data_type: &DataType, pool: &Arc<Pool>) -> Option<ArrayRef> {
    /// A copy of a fixed size needs no call and no branch on the length.
    const SHORT: usize = 64;
    let most = bytes.len().checked_sub(count.checked_mul(4)?).filter(|&most| i32::try_from(most).is_ok())?;
    let (mut joined, mut ends, mut end) = (pool.lend(most + SHORT), Vec::with_capacity(count + 1), 0);
    let out = joined.bytes_mut();
    ends.push(0);
    for _ in 0..count {
        let length = u32::from_le_bytes(*bytes.split_off(..4)?.first_chunk()?) as usize;
        match (bytes.first_chunk::<SHORT>(), out[end..].first_chunk_mut()) {
            (Some(text), Some(out)) if length <= SHORT => *out = *text,
            _ => out[end..].get_mut(..length)?.copy_from_slice(bytes.get(..length)?),
        }
        (bytes, end) = (&bytes[length..], end + length);
        ends.push(end as i32);
    }
    let (ends, joined) = (OffsetBuffer::new(ends.into()), Buffer::from(joined.share().slice(..end)));
    Some(match data_type {
        DataType::BinaryView => Arc::new(BinaryArray::try_new(ends, joined, None).ok()?),
        _ => Arc::new(StringArray::try_new(ends, joined, None).ok()?),
    })
}
