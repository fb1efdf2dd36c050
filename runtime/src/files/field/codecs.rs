//! How a field is stored: by its type's own [`Field`], or as an attribute says.

use std::fmt::Display;
use std::str::FromStr;

use super::{CHECKED, Cell, Field, Kind, Type};
use crate::files::columns::Column;
use crate::table::column::{AsItself, AsList, AsOption, AsText};

#[diagnostic::on_unimplemented(
    message = "a file cannot hold `{T}` in this way",
    note = "`#[record(text)]` needs `FromStr` and `Display`, and `#[record(serde)]` needs `Deserialize` and the feature `json`"
)]
pub trait Codec<T> {
    fn file_type() -> Type;

    fn from_cell(cell: Cell<'_>) -> Result<T, String>;

    fn to_cell(value: &T) -> Cell<'_>;

    #[inline]
    fn from_column(column: &Column, row: usize) -> T {
        Self::from_cell(column.cell_or_missing(row)).expect(CHECKED)
    }
}

macro_rules! by_type {
    ($($own:ty),*) => {$(
        impl<T: Field> Codec<T> for $own {
            fn file_type() -> Type {
                T::file_type()
            }

            fn from_cell(cell: Cell<'_>) -> Result<T, String> {
                T::from_cell(cell)
            }

            fn to_cell(value: &T) -> Cell<'_> {
                value.to_cell()
            }

            #[inline]
            fn from_column(column: &Column, row: usize) -> T {
                T::from_column(column, row)
            }
        }
    )*};
}

by_type!((), AsItself<'_>);

/// That of text which only some values of are a `T`.
pub(super) fn coded<T, C: Codec<T>>() -> Type {
    let check = |cell: Cell<'_>| C::from_cell(cell).map(drop);
    Type { is_built_in: false, is_coded: true, check: Some(check), ..Type::of(Kind::Text) }
}

/// The problem that a value is no `T`.
pub(super) fn refusal<T>(cause: impl Display) -> String {
    let name = std::any::type_name::<T>();
    let name = if name.contains('<') { name } else { name.rsplit("::").next().unwrap_or(name) };
    format!("is no {name}: {}", crate::base::text::escaped(&cause.to_string()))
}

impl<T: FromStr<Err: Display> + Display> Codec<T> for AsText {
    fn file_type() -> Type {
        coded::<T, Self>()
    }

    fn from_cell(cell: Cell<'_>) -> Result<T, String> {
        cell.text().parse().map_err(refusal::<T>)
    }

    fn to_cell(value: &T) -> Cell<'_> {
        Cell::Text(value.to_string().into())
    }
}

impl<T, C: Codec<T>> Codec<Option<T>> for AsOption<C> {
    fn file_type() -> Type {
        Type { optional: true, ..C::file_type() }
    }

    fn from_cell(cell: Cell<'_>) -> Result<Option<T>, String> {
        if matches!(cell, Cell::Missing) { Ok(None) } else { C::from_cell(cell).map(Some) }
    }

    fn to_cell(value: &Option<T>) -> Cell<'_> {
        value.as_ref().map_or(Cell::Missing, C::to_cell)
    }
}

impl<T, C: Codec<T>> Codec<Vec<T>> for AsList<C> {
    fn file_type() -> Type {
        Type { is_built_in: false, is_coded: true, ..Type::of_list(C::file_type()) }
    }

    fn from_cell(cell: Cell<'_>) -> Result<Vec<T>, String> {
        let Cell::List(cells) = cell else { return Err("is missing".to_owned()) };
        cells.into_iter().map(C::from_cell).collect()
    }

    fn to_cell(items: &Vec<T>) -> Cell<'_> {
        Cell::of_list(items.iter().map(C::to_cell).collect())
    }
}
