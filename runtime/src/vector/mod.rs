//! Vectors as large as the data. They are charged to the memory limit, and long work on them can be cancelled.

pub(crate) mod charged;
pub(crate) mod counting;
pub(crate) mod morsel_list;
pub(crate) mod quick;
pub(crate) mod slab;
