//! Sets the bad rows of a text source aside.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex};

use pipewright_macros::Record;

use super::{Options, TextFormat};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::locks::lock;
use crate::base::text::escaped;
use crate::files::format::{External, Format, Reading};
use crate::run::claims::{Claim, Rule};
use crate::run::context::Context;

/// A row that [`External::on_bad_row`] has set aside. It is a `Record`, so a query can write a list of them.
#[derive(Clone, Debug, PartialEq, Eq, Record)]
#[record(crate = crate)]
#[non_exhaustive]
pub struct BadRow {
    /// Its path, or the name of its input.
    pub file: String,
    /// That on which the row starts, counted from one.
    pub line: u64,
    /// The first that is wrong, unless the row as a whole is.
    pub column: Option<String>,
    /// What is wrong.
    pub cause: String,
    /// The row as the file has it, without its line end. Bytes that are not UTF-8 become `�`.
    pub text: String,
}

impl fmt::Display for BadRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let column = self.column.as_ref().map_or_else(String::new, |column| format!(", column `{column}`"));
        f.write_str(&escaped(&format!("{}, line {}{column}: {}", self.file, self.line, self.cause)))
    }
}

/// A text format with a function for its bad rows, from [`External::on_bad_row`].
pub struct Tolerant<F, H> {
    pub(super) format: F,
    /// Clones share it, so that a query which scans several of them reports a row once.
    handler: Arc<Mutex<H>>,
    most: usize,
}

impl<F: Clone, H> Clone for Tolerant<F, H> {
    fn clone(&self) -> Self {
        Self { format: self.format.clone(), handler: Arc::clone(&self.handler), most: self.most }
    }
}

impl<T, F: TextFormat> External<T, F> {
    /// Gives each row that is no `T` to `handler`, and goes on without it.
    ///
    /// All of `T`'s fields are then checked, so every query sees the same rows. A run reports a row once, however often
    /// it scans this source, and those of a file in order. One that stops early may not reach them all.
    ///
    /// What is wrong with a whole file stays an error, and so does a value that has two readings.
    pub fn on_bad_row<H: FnMut(BadRow) + Send>(self, handler: H) -> External<T, Tolerant<F, H>> {
        self.map(|format| Tolerant { format, handler: Arc::new(Mutex::new(handler)), most: usize::MAX })
    }
}

impl<T, F, H> External<T, Tolerant<F, H>> {
    /// Fails a run that meets more than this many.
    #[must_use]
    pub fn max_bad_rows(mut self, most: usize) -> Self {
        self.format.most = most;
        self
    }
}

impl<F: TextFormat, H: FnMut(BadRow) + Send> Format for Tolerant<F, H> {
    fn reading(&self) -> Box<dyn Reading<'_> + '_> {
        self.reading_with(None)
    }
}

impl<F: TextFormat, H: FnMut(BadRow) + Send> TextFormat for Tolerant<F, H> {
    fn options(&mut self) -> &mut Options {
        self.format.options()
    }

    fn reading_with<'a>(&'a self, handler: Option<Handler<'a>>) -> Box<dyn Reading<'a> + 'a> {
        self.format.reading_with(handler.or(Some(Handler { function: &*self.handler, most: self.most })))
    }
}

#[derive(Clone, Copy)]
pub struct Handler<'a> {
    function: &'a Mutex<dyn FnMut(BadRow) + Send + 'a>,
    most: usize,
}

/// A handler in one run.
pub(super) struct Rejects<'a> {
    handler: Handler<'a>,
    reported: Arc<Mutex<Reported>>,
}

#[derive(Default)]
struct Reported {
    rows: usize,
    /// By the number of a file: the offset of the last.
    last: HashMap<usize, u64>,
    /// That of the first row past the cap. A later block may be the first to stop the run.
    excess: Option<Error>,
}

impl<'a> Rejects<'a> {
    pub fn new(handler: Handler<'a>, context: &Context) -> Self {
        Self { handler, reported: context.shared(std::ptr::from_ref(handler.function).addr()) }
    }

    /// The cap is on the rows of all processes.
    pub fn claim(&self) -> Claim {
        let most = self.handler.most;
        let words =
            [format!("the processes have met more bad rows than the {most} allowed"), String::new(), String::new()];
        Claim::of_input(&"bad rows", Rule::AtMost(most as u64), lock(&self.reported).rows as u64, words)
    }

    /// Each scan gives the rows of a file in order.
    pub fn report(&self, file: usize, offset: u64, row: BadRow) -> Result<()> {
        let (reported, most) = (&mut *lock(&self.reported), self.handler.most);
        if reported.last.get(&file).is_some_and(|&last| offset <= last) {
            return Ok(());
        }
        if reported.rows >= most {
            let message = || format!("{row}; that is more bad rows than the {most} allowed");
            return Err(reported.excess.get_or_insert_with(|| Error::new(ErrorKind::InvalidInput, message())).clone());
        }
        reported.rows += 1;
        reported.last.insert(file, offset);
        lock(self.handler.function)(row);
        Ok(())
    }
}
