//! Where one file has the values of each field: in a column, in its path, or nowhere.

use std::collections::HashSet;
use std::sync::Mutex;

use arrow_array::{Int64Array, StringArray};
use arrow_schema::Field;

use super::columns::{Builder, Column, Fit, conform};
use super::field::{Cell, Fields, Origin, Type, Wanted};
use super::format::invalid;
use super::spelt;
use crate::base::error::{Error, Result};
use crate::base::locks::lock;
use crate::base::text::{escaped, quoted};

/// What the place of a file says of all its rows.
#[derive(Default)]
pub(crate) struct Provenance {
    pub name: String,
    /// The keys and values of the folders above it that are named `key=value`.
    pub folders: Vec<(String, Option<String>)>,
}

pub(crate) enum Found {
    Unused,
    /// The position of its column.
    At(usize),
    /// One row, whose value all have.
    Constant(Column),
    Line,
}

/// A field that is used, and that a file has no column for.
#[derive(Clone)]
pub(crate) struct Absent {
    /// Its name, after those of the structs around it.
    pub path: String,
    /// For the case that no other file has it either. `None` if a folder stands in.
    pub error: Option<Error>,
}

#[derive(Default)]
pub(crate) struct Located {
    /// By field.
    pub found: Vec<Found>,
    pub absent: Vec<Absent>,
}

impl Provenance {
    /// For a message, in which it cannot move the terminal's cursor.
    pub fn shown(&self) -> String {
        escaped(&self.name)
    }

    /// The innermost folder that names the field.
    pub fn folder(&self, fields: &Fields, field: usize) -> Option<&(String, Option<String>)> {
        self.folders.iter().rfind(|(key, _)| fields.field_for(key) == Some(field))
    }

    /// One row with the value that the path gives a field, if it gives any.
    pub fn constant(&self, fields: &Fields, field: usize) -> Result<Option<Column>> {
        let Wanted { name, ty, .. } = &fields[field];
        if ty.origin == Origin::File {
            let column = conform(&StringArray::from(vec![&*self.name]), ty);
            let place = || format!("{}, field `{name}`, which is to hold the file", self.shown());
            return column.map(Some).map_err(|problem| invalid(place(), problem.message));
        }
        let Some((key, value)) = self.folder(fields, field) else { return Ok(None) };
        let cell = spelt::cell(value.as_deref(), ty).map_err(|cause| {
            let value = value.as_deref().map_or_else(String::new, |value| quoted(value) + " ");
            invalid(format!("{}, folder `{}=`", self.shown(), escaped(key)), format!("the value {value}{cause}"))
        })?;
        Ok(Some(Builder::single(ty, cell)))
    }
}

impl Located {
    /// `names` are those of the file's columns, and `place` starts a message about them.
    pub fn new(fields: &Fields, names: &[impl AsRef<str>], provenance: &Provenance, place: &str) -> Result<Self> {
        let mut absent = Vec::new();
        let locate = |(index, Wanted { name, ty, is_used, .. }): (usize, &Wanted)| {
            match ty.origin {
                _ if !is_used => return Ok(Found::Unused),
                Origin::Line => return Ok(Found::Line),
                Origin::File => return Ok(provenance.constant(fields, index)?.map_or(Found::Unused, Found::Constant)),
                Origin::Column => {}
            }
            if let Some(position) = fields.find(index, names).map_err(|problem| invalid(place, problem))? {
                return Ok(Found::At(position));
            }
            let (column, error) =
                match (provenance.constant(fields, index)?, invalid(place, fields.lacking(index, names))) {
                    (Some(column), _) => (column, None),
                    (None, error) if ty.optional => (Builder::single(ty, Cell::Missing), Some(error)),
                    (None, error) => return Err(error),
                };
            absent.push(Absent { path: name.to_string(), error });
            Ok(Found::Constant(column))
        };
        Ok(Self { found: fields.iter().enumerate().map(locate).collect::<Result<_>>()?, absent })
    }

    /// Lays a type beside that of its column, and notes the fields inside it that are not there.
    pub fn fit(&mut self, name: &str, ty: &Type, stored: &Field, place: &str) -> Fit {
        let mut fit = Fit::new(name, ty, stored);
        let absent = fit.absent.drain(..).map(|(path, problem)| Absent { path, error: Some(invalid(place, problem)) });
        self.absent.extend(absent);
        fit
    }
}

impl Found {
    /// The rows of a field that has no column in the file. `lines` gives their numbers.
    pub fn fill(
        &self,
        field: &Wanted,
        rows: usize,
        lines: &dyn Fn() -> Int64Array,
        place: &str,
    ) -> Result<Option<Column>> {
        match self {
            Self::Unused | Self::At(_) => Ok(None),
            Self::Constant(column) => Ok(Some(column.repeated(rows))),
            Self::Line => conform(&lines(), &field.ty).map(Some).map_err(|problem| {
                invalid(format!("{place}, field `{}`, which is to hold the line", field.name), problem.message)
            }),
        }
    }
}

/// The numbers of these rows, counted from one.
pub(crate) fn row_numbers(first: usize, rows: usize) -> Int64Array {
    Int64Array::from_iter_values((first..first + rows).map(|row| row as i64 + 1))
}

/// The optional fields that some file of a scan is known to have.
#[derive(Default)]
pub(crate) struct Vouched(Mutex<HashSet<String>>);

impl Vouched {
    /// Fails for a field that all the `others` lack too, since it is then most likely misspelt.
    ///
    /// They are looked at now and not as they come, so that a `limit` gives no rows that a whole scan would refuse.
    pub fn check(&self, absent: &[Absent], mut others: impl Iterator<Item = Result<Vec<Absent>>>) -> Result<()> {
        let known = &mut *lock(&self.0);
        loop {
            let open = Vec::from_iter(absent.iter().filter(|it| it.error.is_some() && !known.contains(&it.path)));
            let Some(error) = open.first().and_then(|first| first.error.clone()) else { return Ok(()) };
            let other = others.next().ok_or(error)??;
            let covers = |outer: &Absent, path: &str| {
                outer.error.is_some()
                    && path.strip_prefix(&outer.path).is_some_and(|it| it.is_empty() || it.starts_with('.'))
            };
            let present = open.into_iter().filter(|open| !other.iter().any(|outer| covers(outer, &open.path)));
            known.extend(present.map(|present| present.path.clone()));
        }
    }
}
