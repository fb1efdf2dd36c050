//! What knows nothing of queries: the error type, and thin helpers over `std` and the processor.

pub(crate) mod buffers;
pub(crate) mod cancel;
pub(crate) mod early;
pub(crate) mod error;
pub(crate) mod freeable;
pub(crate) mod hash;
pub(crate) mod locks;
pub(crate) mod raise;
pub(crate) mod simd;
pub(crate) mod text;
