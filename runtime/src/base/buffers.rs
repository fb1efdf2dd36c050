//! Buffers that spare an allocation. On a small input, allocating would take longer than the rows do.

/// For short lists of slots, inputs and operators.
pub(crate) type ShortVec<T> = smallvec::SmallVec<[T; 4]>;

/// The first `len` items of a reused buffer, with whatever they held before.
#[inline]
pub(crate) fn sized<T: Clone + Default>(buffer: &mut Vec<T>, len: usize) -> &mut [T] {
    if buffer.len() < len {
        buffer.resize(len, T::default());
    }
    &mut buffer[..len]
}
