//! Stops a query from code that cannot return an error.

use std::any::Any;
use std::panic::resume_unwind;

use super::error::{Error, ErrorKind, Result};

/// An error on its way out of a closure or a method, from which a kernel cannot return.
pub(crate) struct Raised(pub Error);

/// The message of a panic, if its payload is text.
pub(crate) fn panic_text(payload: &(dyn Any + Send)) -> Option<&str> {
    payload.downcast_ref::<String>().map(|text| &text[..]).or(payload.downcast_ref().copied())
}

/// Unwinds to the driver, without the panic hook.
#[inline(always)]
pub fn raise<T>(result: Result<T>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => unwind(error),
    }
}

#[cold]
fn unwind(error: Error) -> ! {
    // Without unwinding the process ends here, and should say why.
    if cfg!(not(panic = "unwind")) {
        panic!("{error}");
    }
    resume_unwind(Box::new(Raised(error)))
}

/// For a name of `where let`, in a row that has not matched. The filter drops those first.
#[cold]
pub fn unmatched<T>(clause: &str) -> Result<T> {
    Err(Error::new(ErrorKind::InvalidArgument, format!("a row does not match `{clause}`")))
}
