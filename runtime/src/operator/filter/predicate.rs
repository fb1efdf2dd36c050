//! A condition that the user wrote.

use std::ops::{Range, RangeInclusive};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::dictionary::FileColumn;
use super::search::Search;
use super::{Condition, Tools};
use crate::base::early::try_early;
use crate::base::error::Result;
use crate::chunk::{Chunk, Kernel, Scratch, Slot};
use crate::encoding::code_table::CodeTable;
use crate::encoding::codes::{Codes, TableCodes, for_each_code};
use crate::key::export::Export;
use crate::run::context::Context;
use crate::run::tuning::Strategy;
use crate::typing::constant::Evaluated;
use crate::value::like::Pattern;

pub struct Predicate<'a> {
    kernel: Kernel<'a, [bool]>,
    code_table: CodeTable<'a, Verdicts, Vec<bool>>,
    search: Option<Search<'a>>,
    /// See [`Early`].
    deferred: Deferral,
    shared: Option<&'a Deferral>,
    is_replaced: bool,
    text: &'static str,
}

/// Whether a condition is left to its written place.
pub struct Deferral(pub(crate) AtomicBool);

impl Deferral {
    #[expect(clippy::new_without_default, reason = "only emitted code calls it")]
    pub fn new() -> Self {
        Self(AtomicBool::new(cfg!(not(panic = "unwind"))))
    }
}

/// The condition's result for each code of its column.
enum Verdicts {
    Range(RangeInclusive<usize>),
    Table(Vec<bool>),
}

impl<'a> Predicate<'a> {
    /// `codes` are those of the condition's only column, if no row can make it fail.
    pub fn new(kernel: Kernel<'a, [bool]>, codes: Option<Codes<'a>>, text: &'static str) -> Self {
        Self {
            kernel,
            code_table: CodeTable::new(codes),
            search: None,
            deferred: Deferral::new(),
            shared: None,
            is_replaced: false,
            text,
        }
    }

    /// Switches it off, where other conditions test the same.
    #[must_use]
    pub fn unless(self, is_replaced: bool) -> Self {
        Self { is_replaced, ..self }
    }

    /// For one whose other place may be across an exchange, and so has a predicate of its own.
    #[must_use]
    pub fn sharing(self, deferred: &'a Deferral) -> Self {
        Self { shared: Some(deferred), ..self }
    }

    fn deferred(&self) -> &AtomicBool {
        &self.shared.unwrap_or(&self.deferred).0
    }

    pub fn early(&self) -> Early<'_> {
        Early(self)
    }

    pub fn late(&self) -> Late<'_> {
        Late(self)
    }

    /// For a `like` on a column, or its negation.
    #[must_use]
    pub fn searching(self, column: Option<Export<'a>>, pattern: &'a dyn Evaluated<Pattern>, is_negated: bool) -> Self {
        Self { search: column.map(|column| Search { column, pattern, is_negated }), ..self }
    }

    fn truth_table(&self, codes: Range<usize>, slot: Slot, scratch: &mut Scratch) -> Result<Vec<bool>> {
        let mut table = Vec::with_capacity(codes.len());
        for_each_code(codes, slot, 0, |chunk| {
            let start = table.len();
            table.resize(start + chunk.len(), false);
            (self.kernel)(chunk, scratch, &mut table[start..])
        })?;
        Ok(table)
    }
}

impl Verdicts {
    fn new(codes: TableCodes<'_>, table: Vec<bool>, context: &Context) -> Self {
        let admits_missing = codes.has_missing() && table.last() == Some(&true);
        let ends = table.iter().position(|&passes| passes).zip(table.iter().rposition(|&passes| passes));
        match ends {
            Some((first, last)) if !admits_missing && !table[first..last].contains(&false) => {
                context.note(Strategy::CodeRange);
                Self::Range(first..=last)
            }
            _ => {
                context.note(Strategy::CodeTable);
                Self::Table(table)
            }
        }
    }
}

impl Condition for Predicate<'_> {
    fn text(&self) -> &'static str {
        self.text
    }

    fn is_idle(&self) -> bool {
        self.is_replaced
    }

    fn file_column(&self) -> Option<FileColumn<'_>> {
        self.code_table.batch_codes().map(|(column, slot)| FileColumn(column, slot))
    }

    fn narrow(&self, chunk: &Chunk, mask: &mut [bool]) -> bool {
        match self.code_table.get() {
            Some((codes, Verdicts::Range(range))) if codes.are_consecutive(chunk) => {
                codes.mask_range(chunk, range, mask);
                true
            }
            _ => false,
        }
    }

    fn test(&self, chunk: &Chunk, tools: Tools<'_>, mask: &mut [bool]) -> Result<()> {
        let join = |codes, parts: Vec<Vec<bool>>| Verdicts::new(codes, parts.concat(), tools.context);
        match self.code_table.once_it_pays(chunk, |codes, slot| self.truth_table(codes, slot, tools.scratch), join)? {
            None if self.search.as_ref().is_some_and(|search| search.test(chunk, mask, tools.context)) => {}
            None => (self.kernel)(chunk, tools.scratch, mask)?,
            Some((codes, Verdicts::Table(table))) => codes.look_up(chunk, table, mask),
            Some((codes, Verdicts::Range(range))) => {
                mask.fill(true);
                codes.mask_range(chunk, range, mask);
            }
        }
        Ok(())
    }
}

/// A condition that has moved ahead of its guards, though a constant in it may fail.
///
/// That failure must show only if a row reaches the place where the condition was written. So it
/// switches the condition off here, and on at that place, where [`Late`] stands.
pub struct Early<'a>(&'a Predicate<'a>);

impl Condition for Early<'_> {
    fn text(&self) -> &'static str {
        self.0.text
    }

    fn is_idle(&self) -> bool {
        self.0.deferred().load(Relaxed)
    }

    fn file_column(&self) -> Option<FileColumn<'_>> {
        self.0.file_column()
    }

    fn narrow(&self, chunk: &Chunk, mask: &mut [bool]) -> bool {
        self.0.narrow(chunk, mask)
    }

    fn test(&self, chunk: &Chunk, tools: Tools<'_>, mask: &mut [bool]) -> Result<()> {
        if !try_early(|| self.0.test(chunk, tools, mask))? {
            self.0.deferred().store(true, Relaxed);
            mask.fill(true);
        }
        Ok(())
    }
}

/// See [`Early`].
pub struct Late<'a>(&'a Predicate<'a>);

impl Condition for Late<'_> {
    fn text(&self) -> &'static str {
        self.0.text
    }

    fn is_idle(&self) -> bool {
        !self.0.deferred().load(Relaxed)
    }

    fn test(&self, chunk: &Chunk, tools: Tools<'_>, mask: &mut [bool]) -> Result<()> {
        (self.0.kernel)(chunk, tools.scratch, mask)
    }
}
