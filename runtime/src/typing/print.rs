//! Prints rows as an aligned table.

use std::fmt::{self, Debug, Display};

use unicode_width::UnicodeWidthStr;

use super::probe::{Arm0, Arm1, Arm2, Peeled};
use crate::base::text::escaped;

/// The columns of a query's rows.
pub struct Layout<R> {
    pub names: &'static [&'static str],
    /// Adds a cell for each name.
    pub print: fn(&R, &mut Grid),
}

impl<R> Clone for Layout<R> {
    fn clone(&self) -> Self {
        Self { names: self.names, print: self.print }
    }
}

/// The cells of a table, row by row, starting with the header.
pub struct Grid {
    cells: Vec<String>,
    /// Columns that hold only numbers are aligned right.
    numeric: Vec<bool>,
}

impl Grid {
    pub(crate) fn new(names: &[&str]) -> Self {
        Self { cells: names.iter().map(|name| escaped(name)).collect(), numeric: vec![true; names.len()] }
    }

    fn push(&mut self, cell: Option<fmt::Arguments<'_>>) {
        let Some(cell) = cell else { return self.cells.push("None".to_owned()) };
        let (text, column) = (escaped(&cell.to_string()), self.cells.len() % self.numeric.len());
        self.numeric[column] &= text.parse::<f64>().is_ok();
        self.cells.push(text);
    }
}

impl Display for Grid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns = self.numeric.len();
        let width_of = |column| self.cells.iter().skip(column).step_by(columns).map(|cell: &String| cell.width()).max();
        let widths: Vec<usize> = (0..columns).filter_map(width_of).collect();
        for (number, row) in self.cells.chunks(columns).enumerate() {
            for (column, cell) in row.iter().enumerate() {
                let padding = " ".repeat(widths[column] - cell.width());
                match (self.numeric[column], column + 1 == columns) {
                    (true, true) => writeln!(f, "{padding}{cell}")?,
                    (true, false) => write!(f, "{padding}{cell} | ")?,
                    (false, true) => writeln!(f, "{cell}")?,
                    (false, false) => write!(f, "{cell}{padding} | ")?,
                }
            }
            if number == 0 {
                writeln!(f, "{}", widths.iter().map(|&width| "-".repeat(width)).collect::<Vec<_>>().join("-+-"))?;
            }
        }
        Ok(())
    }
}

impl<T: Display + ?Sized, P> Arm0<Peeled<'_, T, P>> {
    pub fn print(&self, grid: &mut Grid) {
        match self.get().value {
            Some(value) => grid.push(Some(format_args!("{value}"))),
            None => grid.push(None),
        }
    }
}

impl<T: Debug + ?Sized, P> Arm1<Peeled<'_, T, P>> {
    pub fn print(&self, grid: &mut Grid) {
        match self.get().value {
            Some(value) => grid.push(Some(format_args!("{value:?}"))),
            None => grid.push(None),
        }
    }
}

impl<T: ?Sized, P> Arm2<Peeled<'_, T, P>> {
    pub fn print(&self, grid: &mut Grid) {
        grid.push(self.get().value.map(|_| format_args!("(not Debug)")));
    }
}
