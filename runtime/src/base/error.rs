//! The one error type that running a query can return.

use std::fmt;
use std::sync::Arc;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Why a query stopped.
///
/// ```
/// use pipewright::{ErrorKind, query};
///
/// let sizes = [100_000, 7];
/// let error = query! { from n in &sizes select n * n }.run().unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Overflow);
/// assert_eq!(error.to_string(), "overflow in `n * n`: 100000 * 100000");
/// ```
// One pointer wide, so that a kernel's `Result` travels in a register.
#[derive(Clone)]
pub struct Error(Arc<Details>);

struct Details {
    kind: ErrorKind,
    message: String,
    cause: Option<Arc<dyn std::error::Error + Send + Sync>>,
    /// Whether the message says in which process of a cluster it arose.
    has_rank: bool,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A [`CancelToken`](crate::CancelToken) of the query was cancelled.
    Cancelled,
    /// The run took longer than its [timeout](crate::Query::timeout).
    TimedOut,
    /// The run needed more than its [memory limit](crate::Query::memory_limit). The message names the operator.
    MemoryLimit,
    /// Integer or decimal arithmetic, or a `sum`, does not fit its type.
    Overflow,
    /// An integer was divided by zero.
    DivisionByZero,
    /// Exactly one row was expected, and there were none or several.
    RowCount,
    /// A source that can be scanned only once was scanned again.
    SpentSource,
    /// A source, join, sort or grouping holds more rows than a row id can number.
    TooManyRows,
    /// A recursive query was still adding rows at its [limit](crate::Query::recursion_limit).
    RecursionLimit,
    /// A setting in the query, such as a quantile or a number of tiles, is out of its range.
    InvalidArgument,
    /// Text is not a valid [`Date`](crate::Date), [`Timestamp`](crate::Timestamp) or [`Decimal`](crate::Decimal).
    Parse,
    /// A file or Arrow batch does not hold what the query expects. The message says where.
    InvalidInput,
    /// A file could not be found, read or written. [`std::error::Error::source`] may give the cause.
    Io,
    /// The program's own code failed: a [`Source`](crate::Source), a [`Sink`](crate::Sink) or an
    /// `or_fail()`. [`std::error::Error::source`] gives the cause.
    Custom,
    /// A `partitioned` query needed more of the disk than its [limit](crate::Query::spill_limit).
    SpillLimit,
    /// A process of a cluster did not start, was lost, panicked, or differs from the others in its program, query or sources.
    Cluster,
}

impl ErrorKind {
    /// In their order, so that another process can be told one by its number.
    const ALL: [Self; 16] = {
        use ErrorKind::*;
        [
            Cancelled,
            TimedOut,
            MemoryLimit,
            Overflow,
            DivisionByZero,
            RowCount,
            SpentSource,
            TooManyRows,
            RecursionLimit,
            InvalidArgument,
            Parse,
            InvalidInput,
            Io,
            Custom,
            SpillLimit,
            Cluster,
        ]
    };

    pub(crate) fn numbered(number: u8) -> Self {
        Self::ALL.get(usize::from(number)).copied().unwrap_or(Self::Cluster)
    }
}

impl Error {
    /// Wraps a failure of a [`Source`](crate::Source) or [`Sink`](crate::Sink).
    pub fn custom(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::caused("the query was stopped".to_owned(), cause.into())
    }

    /// What kind of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Arc::new(Details { kind, message: message.into(), cause: None, has_rank: false }))
    }

    /// As another process of a cluster has told it.
    #[cold]
    pub(crate) fn reported(kind: ErrorKind, message: String) -> Self {
        Self(Arc::new(Details { kind, message, cause: None, has_rank: true }))
    }

    /// As it arose in this process of a cluster. An error of the cluster itself names the ranks that it is about.
    #[cold]
    pub(crate) fn on_rank(self, rank: usize) -> Self {
        let Details { kind, ref message, ref cause, has_rank } = *self.0;
        if has_rank || kind == ErrorKind::Cluster {
            return self;
        }
        Self(Arc::new(Details {
            kind,
            message: format!("rank {rank}: {message}"),
            cause: cause.clone(),
            has_rank: true,
        }))
    }

    #[cold]
    pub(crate) fn caused(place: String, cause: Cause) -> Self {
        Self::with_cause(ErrorKind::Custom, place, cause)
    }

    #[cold]
    pub(crate) fn with_cause(kind: ErrorKind, place: String, cause: Cause) -> Self {
        let message = format!("{place}: {cause}");
        Self(Arc::new(Details { kind, message, cause: Some(cause.into()), has_rank: false }))
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn overflow(expression: &str) -> Self {
        Self::new(ErrorKind::Overflow, format!("overflow in `{expression}`"))
    }

    /// `values` is the operation that failed, with its operands written out.
    #[cold]
    #[inline(never)]
    pub(crate) fn overflow_of(expression: &str, values: fmt::Arguments<'_>) -> Self {
        Self::new(ErrorKind::Overflow, format!("overflow in `{expression}`: {values}"))
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn division_by_zero(expression: &str, values: fmt::Arguments<'_>) -> Self {
        Self::new(ErrorKind::DivisionByZero, format!("division by zero in `{expression}`: {values}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Error").field(&self.0.kind).field(&self.0.message).finish()
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.cause.as_deref().map(|cause| cause as _)
    }
}

/// Wraps the error, for a function that queries and writes.
impl From<Error> for std::io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}

#[cfg(test)]
mod tests {
    use super::ErrorKind;

    #[test]
    fn a_kind_is_known_by_its_number() {
        assert!(ErrorKind::ALL.iter().all(|&kind| ErrorKind::numbered(kind as u8) == kind));
        assert_eq!(ErrorKind::ALL.len(), ErrorKind::Cluster as usize + 1);
    }
}
