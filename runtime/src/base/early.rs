//! Evaluates the user's code ahead of the place where it was written.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::error::{ErrorKind, Result};

/// Returns whether it succeeded. A failure must show only if a row reaches that place, so the caller falls back to it.
pub(crate) fn try_early(evaluate: impl FnOnce() -> Result<()>) -> Result<bool> {
    match catch_unwind(AssertUnwindSafe(evaluate)) {
        Ok(Err(error)) if error.kind() == ErrorKind::MemoryLimit => Err(error),
        outcome => Ok(matches!(outcome, Ok(Ok(())))),
    }
}
