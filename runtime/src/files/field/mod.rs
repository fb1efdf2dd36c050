//! How Rust values map to the cells of a file.

/// The column has no name here, and gets that of the query's `select`.
macro_rules! single_column {
    ([$($generics:tt)*] $type:ty) => {
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $crate::files::field::WriteRow for $type {
            const IS_SINGLE: bool = true;

            fn columns() -> Vec<(&'static str, Type)> {
                vec![("", Self::file_type())]
            }

            fn cells(&self, each: &mut dyn FnMut(Cell<'_>)) {
                each(self.to_cell());
            }
        }
    };
}

mod cell;
mod codecs;
mod foreign;
#[cfg(feature = "json")]
mod json;
mod maps;
mod names;
mod times;
mod types;
mod wanted;

use std::borrow::Cow;

pub use self::cell::Cell;
pub use self::codecs::Codec;
#[cfg(any(feature = "parquet", feature = "csv", feature = "ndjson"))]
pub(crate) use self::names::folded;
pub use self::names::variant;
pub use self::times::EpochUnit;
pub(crate) use self::times::{DAY_NANOS, TimeOptions};
pub use self::types::Type;
pub(crate) use self::types::{Kind, Logical, Origin};
pub(crate) use self::wanted::{Fields, Wanted};
use super::columns::Column;
use super::exports::BatchRows;
use crate::table::Record;
use crate::value::date::Date;
use crate::value::decimal::{Decimal, Decimal128};
use crate::value::duration::SignedDuration;
use crate::value::timestamp::Timestamp;
use crate::value::word::Word;

/// How deep the values in a file may be nested. It is also `serde_json`'s limit.
#[cfg(any(feature = "parquet", feature = "ndjson"))]
pub(crate) const MOST_LEVELS: usize = 128;

pub(super) const CHECKED: &str = "each cell was checked when its batch was decoded";

/// A type that a file or an Arrow array can hold.
///
/// These are the integers up to 64 bits, the floats, `bool`, `String`, [`Decimal`], [`Decimal128`],
/// [`Date`], [`Timestamp`] and [`SignedDuration`], a [`Record`] of fields, and an `Option`, `Vec`,
/// `HashMap` or `BTreeMap` of any. Features add the types of `uuid`, `rust_decimal`, `chrono`, `jiff` and `serde_json`.
/// For an enum or a newtype, use [`#[derive(Field)]`](macro@crate::Field).
#[diagnostic::on_unimplemented(
    message = "a file cannot hold `{Self}`",
    note = "for an enum or a newtype of your own, add `#[derive(Field)]`, and for a struct `#[derive(Record)]`",
    note = "for a type of another crate, turn on its feature, or write `#[record(text)]` or `#[record(serde)]` before the field"
)]
pub trait Field: Sized {
    #[doc(hidden)]
    fn file_type() -> Type;

    /// The cell is of that type. The error completes "the value ..".
    #[doc(hidden)]
    fn from_cell(cell: Cell<'_>) -> Result<Self, String>;

    #[doc(hidden)]
    fn to_cell(&self) -> Cell<'_>;

    /// As [`Self::from_cell`], but what is nested needs no cells in between.
    #[doc(hidden)]
    #[inline]
    fn from_column(column: &Column, row: usize) -> Self {
        Self::from_cell(column.cell_or_missing(row)).expect(CHECKED)
    }
}

/// Rows that can be written: anonymous ones, [`Record`]s whose fields are all [`Field`]s, and single values.
#[diagnostic::on_unimplemented(
    message = "rows of `{Self}` have no named columns to write",
    note = "select named items, or a struct with `#[derive(Record)]` whose fields are all `Field`s"
)]
pub trait WriteRow {
    #[doc(hidden)]
    fn columns() -> Vec<(&'static str, Type)>;

    #[doc(hidden)]
    fn cells(&self, each: &mut dyn FnMut(Cell<'_>));

    #[doc(hidden)]
    const IS_SINGLE: bool = false;

    /// The name of each column's field, if a gathered column can stand for it.
    #[doc(hidden)]
    const GATHERED: Option<&'static [&'static str]> = None;
}

/// Rows that can be read: [`Record`]s whose fields are all [`Field`]s.
#[diagnostic::on_unimplemented(
    message = "rows of `{Self}` cannot be read from a file",
    note = "it must be a struct with `#[derive(Record)]` whose fields are all `Field`s"
)]
pub trait ReadRow: Record + WriteRow {
    #[doc(hidden)]
    fn from_columns(columns: &[Option<Column>], row: usize) -> Self;

    /// Of each column, by which a field access is told from the others.
    #[doc(hidden)]
    fn addresses(columns: &Self::Columns) -> Vec<usize>;

    /// Appends these rows to the columns that have no encoding.
    #[doc(hidden)]
    fn load_plain(columns: &mut Self::Columns, rows: &BatchRows<'_>);
}

single_column!([T: Field] Option<T>);

macro_rules! fields {
    ($([$($generics:tt)*] $type:ty: $kind:expr, $variant:ident,
        |$cell:ident| $from:expr, |$value:ident| $to:expr;)*) => {$(
        single_column!([$($generics)*] $type);

        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Field for $type {
            fn file_type() -> Type {
                Type::of($kind)
            }

            #[inline]
            fn from_cell(cell: Cell<'_>) -> Result<Self, String> {
                if let Cell::$variant($cell) = cell { $from } else { Err("is missing".to_owned()) }
            }

            #[inline]
            fn to_cell(&self) -> Cell<'_> {
                let $value = self;
                Cell::$variant($to)
            }
        }
    )*};
    ($($word:ty: $kind:expr),*) => {
        fields!($([] $word: $kind, Word, |word| Ok(Self::from_word(word)), |value| value.to_word();)*);
    };
    ($($integer:ty),*) => { fields!($($integer: Kind::Integer { bits: Self::BITS, signed: Self::MIN != 0 }),*); };
}

fields!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);
fields!(bool: Kind::Bool, Date: Kind::Date, Timestamp: Kind::Timestamp, SignedDuration: Kind::Duration);
fields! {
    [const S: u32] Decimal<S>: Kind::Decimal { scale: S, wide: false }, Word,
        |units| Ok(Self::from_units(units)), |value| value.units();
    [const S: u32] Decimal128<S>: Kind::Decimal { scale: S, wide: true }, Wide,
        |units| Ok(Self::from_units(units)), |value| value.units();
    [] f32: Kind::Float { wide: false }, Float, |float| Ok(float as Self), |value| f64::from(*value);
    [] f64: Kind::Float { wide: true }, Float, |float| Ok(float), |value| *value;
    [] String: Kind::Text, Text, |text| Ok(text.into_owned()), |value| Cow::Borrowed(value);
}

single_column!([T: Field] Vec<T>);

#[diagnostic::do_not_recommend]
impl<T: Field> Field for Vec<T> {
    fn file_type() -> Type {
        Type::of_list(T::file_type())
    }

    fn from_cell(cell: Cell<'_>) -> Result<Self, String> {
        let Cell::List(cells) = cell else { return Err("is missing".to_owned()) };
        cells.into_iter().map(T::from_cell).collect()
    }

    #[inline]
    fn from_column(column: &Column, row: usize) -> Self {
        let (items, rows) = column.items(row);
        rows.map(|row| T::from_column(items, row)).collect()
    }

    fn to_cell(&self) -> Cell<'_> {
        Cell::of_list(self.iter().map(T::to_cell).collect())
    }
}

#[diagnostic::do_not_recommend]
impl<T: Field> Field for Option<T> {
    fn file_type() -> Type {
        Type { optional: true, ..T::file_type() }
    }

    #[inline]
    fn from_cell(cell: Cell<'_>) -> Result<Self, String> {
        if matches!(cell, Cell::Missing) { Ok(None) } else { T::from_cell(cell).map(Some) }
    }

    #[inline]
    fn from_column(column: &Column, row: usize) -> Self {
        column.has(row).then(|| T::from_column(column, row))
    }

    #[inline]
    fn to_cell(&self) -> Cell<'_> {
        self.as_ref().map_or(Cell::Missing, T::to_cell)
    }
}
