//! The fields for a CSV file.

use super::text::{Guess, settle};
use super::{Description, scan, wanted};
use crate::base::error::Result;
use crate::files::field::{Cell, Field, Fields};
use crate::files::format::invalid;
use crate::files::inputs::{Entry, Input};
use crate::files::text::Options;
use crate::files::text::blocks::{Blocks, whole_lines};
use crate::files::text::csv::{Csv, guess_header};
use crate::files::text::spelling::Spelling;

impl Description {
    pub(super) fn csv(&mut self, entry: &Entry) -> Result<Fields> {
        let header = guess_header(Blocks::open(entry, None)?.sample(&whole_lines)?.0);
        let (separator, names) = header.ok_or_else(|| invalid(entry.name(), "it has no header"))?;
        let names = self.distinct(names.into_iter().map(|name| (name, ())).collect());
        let mut fields = Fields::from_iter(names.iter().map(|(name, ())| wanted(name, Option::<String>::file_type())));
        let (csv, options) = (Csv::new(vec![Input::of(entry)]), Options::default());
        let (spelling, mut guesses) =
            (Spelling::new(&options, separator != ';')?, vec![Guess::new(true); fields.len()]);
        scan(&csv, &fields, &mut |batch| {
            let columns = Vec::from_iter(batch.columns.iter().flatten());
            // Once a field is required, a row with nothing in it is skipped.
            for row in (0..batch.rows).filter(|&row| columns.iter().any(|column| column.has(row)) || columns.len() == 1)
            {
                for (guess, column) in guesses.iter_mut().zip(&columns) {
                    match column.cell(row) {
                        Cell::Text(text) => guess.add(&text, &spelling),
                        _ => guess.has_missing = true,
                    }
                }
            }
        })?;
        fields.iter_mut().zip(guesses).for_each(|(field, guess)| field.ty = guess.ty());
        self.notes.extend(settle(&csv, &mut fields)?);
        Ok(fields)
    }
}
