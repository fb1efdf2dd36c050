//! Build warnings. On stable Rust, a macro raises one by naming a deprecated item at the user's token.

#[deprecated(note = "this call names no column, so it runs once and all rows share its value. \
    To run it for each row, write `each` before it. To keep one value, put it in a variable before the query")]
pub const CALL_RUNS_ONCE: () = ();

#[deprecated(note = "clauses run top to bottom, so this skips rows that the `limit` has already counted. \
    For a page of rows, write `offset` first")]
pub const OFFSET_AFTER_LIMIT: () = ();

#[deprecated(
    note = "this subquery runs for every row, whatever the closure or the variables around it decide, and so \
    does its `unsafe` block. Put the guard in a `where`, or name it with the query's `let`"
)]
pub const UNGUARDED_UNSAFE: () = ();

#[deprecated(note = "a key that is a call has no name of its own, so this is a Rust variable. \
    To select the key, name it, as in `group by month: at.month()`")]
pub const KEY_HAS_NO_NAME: () = ();
