//! A subexpression that names no column.

use std::sync::OnceLock;

use crate::error::Result;

/// Evaluated once per run, when the first row reaches it.
pub struct Constant<T, F> {
    value: OnceLock<Result<T>>,
    evaluate: F,
}

impl<T, F: Fn() -> Result<T>> Constant<T, F> {
    #[inline]
    pub fn new(evaluate: F) -> Self {
        Self { value: OnceLock::new(), evaluate }
    }

    #[inline]
    pub fn get(&self) -> Result<&T> {
        // Through `dyn`, so that constants of one type share the code of the slow path.
        match self.value.get_or_init(&self.evaluate as &dyn Fn() -> Result<T>) {
            Ok(value) => Ok(value),
            Err(error) => Err(error.clone()),
        }
    }
}
