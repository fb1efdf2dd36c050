//! One reading of a block's records.
//!
//! A bad row leaves some of its values in the columns. So where bad rows are set aside, a block that has any is read
//! again without them, and a block that has none pays nothing.

use std::ops::Range;

use super::agreement::Answers;
use super::blocks::Block;
use crate::base::error::Result;
use crate::base::text::escaped;
use crate::files::format::invalid;

pub(super) struct Pass<'a> {
    pub block: &'a Block,
    file: &'a str,
    pub answers: Answers,
    pub rows: usize,
    /// Of the rows, if their lines are wanted.
    pub starts: Option<Vec<usize>>,
    is_tolerant: bool,
    /// Those of the earlier passes that are still ahead, and the new ones.
    known: &'a [Fault],
    pub faults: Vec<Fault>,
}

/// What is wrong with a record.
pub(super) struct Problem {
    pub column: Option<String>,
    pub cause: String,
}

pub(super) struct Fault {
    pub record: Range<usize>,
    pub problem: Problem,
}

impl From<String> for Problem {
    fn from(cause: String) -> Self {
        Self { column: None, cause }
    }
}

impl Problem {
    /// As a problem of the struct or row that has this field.
    #[cold]
    pub fn inside(self, field: &str) -> Self {
        Self { column: Some(self.column.map_or_else(|| field.to_owned(), |inner| format!("{field}.{inner}"))), ..self }
    }
}

impl<'a> Pass<'a> {
    pub fn new(block: &'a Block, file: &'a str, known: &'a [Fault], wants_lines: bool, is_tolerant: bool) -> Self {
        let (answers, rows, faults) = Default::default();
        Self { block, file, answers, rows, starts: wants_lines.then(Vec::new), is_tolerant, known, faults }
    }

    /// Whether the record at this offset is to be read.
    #[inline(always)]
    pub fn begins(&mut self, start: usize) -> bool {
        self.answers.record = start;
        let is_known = self.known.first().is_some_and(|fault| fault.record.start == start);
        self.known = &self.known[usize::from(is_known)..];
        !is_known
    }

    /// The record that has begun is a row.
    #[inline(always)]
    pub fn took(&mut self) {
        self.rows += 1;
        self.starts.iter_mut().for_each(|starts| starts.push(self.answers.record));
    }

    /// It is none. `hint` is added to an error.
    ///
    /// A value with two readings is not bad, and setting those aside would lose every row that has one.
    #[cold]
    pub fn refuse(&mut self, end: usize, problem: Problem, hint: &str) -> Result<()> {
        if self.is_tolerant && !self.answers.is_ambiguous {
            self.faults.push(Fault { record: self.answers.record..end, problem });
            return Ok(());
        }
        self.fail(&problem, hint)
    }

    #[cold]
    pub fn fail<T>(&self, Problem { column, cause }: &Problem, hint: &str) -> Result<T> {
        let column = column.as_ref().map_or_else(String::new, |column| format!(", column `{}`", escaped(column)));
        Err(invalid(self.block.place(self.file, self.answers.record) + &column, format!("{cause}{hint}")))
    }

    /// Forgets what it has read. `known` is what it began with.
    #[cfg(feature = "csv")]
    pub fn restart(&mut self, known: &'a [Fault]) {
        *self = Self::new(self.block, self.file, known, self.starts.is_some(), self.is_tolerant);
    }

    #[cfg(feature = "csv")]
    pub fn known(&self) -> &'a [Fault] {
        self.known
    }
}
