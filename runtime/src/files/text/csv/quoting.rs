//! Finds how a file is quoted, where the standard way does not fit it.

use memchr::memmem;

use super::records::{Dialect, Malformed, Quoting, RawField};

/// How well a dialect reads some records.
#[derive(Default)]
struct Trial {
    has_trailing_text: bool,
    is_unclosed: bool,
    misfits: usize,
    /// Whether a field has two quotes that stand for one, or a separator or line end in its quotes.
    needs_quotes: bool,
}

impl Trial {
    fn new(dialect: Dialect, bytes: &[u8], is_whole: bool, fits: &dyn Fn(&[RawField<'_>]) -> bool) -> Self {
        let bytes = if is_whole { bytes } else { &bytes[..dialect.whole_records(bytes)] };
        let (mut trial, mut fields, mut start) = (Self::default(), Vec::new(), dialect.after_comments(bytes, 0));
        while start < bytes.len() {
            let next = match dialect.record(bytes, start, &mut fields) {
                Ok(next) => {
                    let is_special = |byte: &u8| [b'"', b'\n', dialect.separator].contains(byte);
                    trial.needs_quotes |=
                        fields.iter().any(|field| field.is_quoted && field.bytes.iter().any(is_special));
                    next
                }
                Err(Malformed::Trailing(next)) => (trial.has_trailing_text = true, next).1,
                Err(Malformed::Unclosed) => return Self { is_unclosed: true, misfits: usize::MAX, ..trial },
            };
            trial.misfits += usize::from(!fits(&fields) && !fields.iter().all(|field| field.is_blank()));
            start = dialect.after_comments(bytes, next);
        }
        trial
    }

    fn is_well_formed(&self) -> bool {
        !self.has_trailing_text && !self.is_unclosed
    }
}

/// Whether some value in these first records could not do without its quotes.
pub(super) fn are_needed(standard: Dialect, bytes: &[u8]) -> bool {
    Trial::new(standard, bytes, false, &|_| true).needs_quotes
}

/// The one other dialect that reads these records, if the standard one does not. It is a problem if two do.
///
/// `may_be_off` unless the start of the file has shown that quotes mean something. Unless they are `whole`, the bytes may end inside a record.
pub(super) fn other(
    standard: Dialect,
    (bytes, is_whole): (&[u8], bool),
    may_be_off: bool,
    fits: &dyn Fn(&[RawField<'_>]) -> bool,
) -> Result<Option<Dialect>, String> {
    let (has_escapes, has_tabs) = (memmem::find(bytes, b"\\\"").is_some(), standard.separator == b'\t');
    let trial = |quoting| Trial::new(Dialect { quoting, ..standard }, bytes, is_whole, fits);
    let Some(own) = (has_escapes || has_tabs).then(|| trial(Quoting::Doubled)).filter(|it| !it.is_well_formed()) else {
        return Ok(None);
    };
    // A quote that is only unclosed may be the end of a file that was cut.
    let is_literal = may_be_off && own.has_trailing_text && !own.needs_quotes;
    let mut ways =
        [(Quoting::Backslash, has_escapes), (Quoting::Off, is_literal)].into_iter().filter(|&(quoting, may_be)| {
            may_be && Some(trial(quoting)).is_some_and(|other| other.is_well_formed() && other.misfits <= own.misfits)
        });
    match (ways.next(), ways.next()) {
        (one, None) => Ok(one.map(|(quoting, _)| Dialect { quoting, ..standard })),
        _ => Err("its quotes may be escaped with backslashes, or be part of its values: say which with \
                  `.quoting(Quoting::Backslash)` or `.quoting(Quoting::Off)`"
            .to_owned()),
    }
}

/// The first record with a field that another dialect would read differently, and that field.
pub(super) fn first_difference(standard: Dialect, bytes: &[u8]) -> Option<(usize, String)> {
    let has_escapes =
        |bytes: &[u8]| memchr::memchr_iter(b'\\', bytes).any(|at| matches!(bytes.get(at + 1), Some(b'"' | b'\\')));
    let has_tabs = standard.separator == b'\t';
    (has_tabs && memchr::memchr(b'"', bytes).is_some() || has_escapes(bytes)).then_some(())?;
    let differs = |field: &&RawField<'_>| {
        field.is_quoted && (has_tabs || has_escapes(field.bytes) || field.bytes.ends_with(b"\\"))
    };
    standard.records(bytes, 0).find_map(|(place, fields)| Some((place.start, fields.iter().find(differs)?.lossy())))
}
