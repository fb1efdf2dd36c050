//! Short lists of slots, inputs and operators. On a small input, allocating them would take longer than the rows do.

pub(crate) type Few<T> = smallvec::SmallVec<[T; 4]>;
