//! A result that is set once, and can be freed while references to its owner remain.

use std::sync::{Arc, RwLock};

use super::locks::{read, write};

/// A reader takes it once per chunk.
pub(crate) struct Freeable<T: ?Sized>(RwLock<Option<Arc<T>>>);

impl<T: ?Sized> Default for Freeable<T> {
    fn default() -> Self {
        Self(RwLock::new(None))
    }
}

impl<T: ?Sized> Freeable<T> {
    pub fn set(&self, value: impl Into<Arc<T>>) {
        *write(&self.0) = Some(value.into());
    }

    /// `None` before it is set, and after it is freed.
    pub fn get(&self) -> Option<Arc<T>> {
        read(&self.0).clone()
    }

    pub fn take(&self) -> Option<Arc<T>> {
        write(&self.0).take()
    }

    pub fn free(&self) {
        self.take();
    }
}
