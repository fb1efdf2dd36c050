//! Build warnings. On stable Rust, a macro raises one by naming a deprecated item at the user's token.

#[deprecated(note = "this call names no column, so it runs once and all rows share its value. \
    To run it for each row, write `each` before it. To keep one value, put it in a variable before the query")]
pub const CALL_RUNS_ONCE: () = ();

#[deprecated(note = "clauses run top to bottom, so this skips rows that the `limit` has already counted. \
    For a page of rows, write `offset` first")]
pub const OFFSET_AFTER_LIMIT: () = ();
