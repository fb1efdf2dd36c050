//! How Rust values map to the cells of a file.

use std::borrow::Cow;

use super::exports::BatchRows;
use crate::table::Record;
use crate::value::date::Date;
use crate::value::decimal::{Decimal, Decimal128};
use crate::value::duration::SignedDuration;
use crate::value::timestamp::Timestamp;
use crate::value::word::Word;

/// A type that a file or an Arrow array can hold.
///
/// These are the integers up to 64 bits, the floats, `bool`, `String`, [`Decimal`], [`Decimal128`],
/// [`Date`], [`Timestamp`] and [`SignedDuration`], and an `Option` or `Vec` of any. For a type of
/// your own, use [`#[derive(Field)]`](macro@crate::Field).
#[diagnostic::on_unimplemented(
    message = "a file cannot hold `{Self}`",
    note = "for an enum or a newtype of your own, add `#[derive(Field)]`"
)]
pub trait Field: Sized {
    #[doc(hidden)]
    fn file_type() -> Type;

    /// The cell is of that type. The error completes "the value ..".
    #[doc(hidden)]
    fn from_cell(cell: Cell<'_>) -> Result<Self, String>;

    #[doc(hidden)]
    fn to_cell(&self) -> Cell<'_>;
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
    fn from_cells<'a>(next: &mut dyn FnMut() -> Cell<'a>) -> Result<Self, String>;

    /// Of each column, by which a field access is told from the others.
    #[doc(hidden)]
    fn addresses(columns: &Self::Columns) -> Vec<usize>;

    /// Appends these rows to the columns that have no encoding.
    #[doc(hidden)]
    fn load_plain(columns: &mut Self::Columns, rows: &BatchRows<'_>);
}

#[derive(Clone)]
pub struct Type {
    pub(crate) kind: Kind,
    pub(crate) optional: bool,
    /// Whether values compare as their cells do, so that statistics can stand for them.
    pub(crate) is_built_in: bool,
    /// For a type that refuses some cells of its kind.
    pub(crate) check: Option<Check>,
}

type Check = fn(Cell<'_>) -> Result<(), String>;

#[derive(Clone)]
pub(crate) enum Kind {
    Bool,
    Integer { bits: u32, signed: bool },
    Float { wide: bool },
    Decimal { scale: u32, wide: bool },
    Date,
    Timestamp,
    Duration,
    Text,
    List(Box<Type>),
}

#[derive(Clone)]
pub enum Cell<'a> {
    Missing,
    Word(i64),
    Wide(i128),
    Float(f64),
    Text(Cow<'a, str>),
    List(Vec<Self>),
}

impl Cell<'_> {
    /// Its size in a column.
    pub(crate) fn bytes(&self) -> usize {
        size_of::<i64>()
            + match self {
                Self::Missing | Self::Word(_) | Self::Float(_) => 0,
                Self::Wide(_) => size_of::<i64>(),
                Self::Text(text) => text.len(),
                Self::List(items) => items.iter().map(Self::bytes).sum(),
            }
    }
}

impl Type {
    fn of(kind: Kind) -> Self {
        Self { kind, optional: false, is_built_in: true, check: None }
    }

    #[cfg(feature = "csv")]
    pub(crate) fn takes_any_text(&self) -> bool {
        matches!(self.kind, Kind::Text) && self.check.is_none()
    }

    /// That of a user's type, which is stored as this one.
    #[must_use]
    pub fn custom<T: Field>(self, is_checked: bool) -> Self {
        let check: Check = |cell| T::from_cell(cell).map(drop);
        Self { is_built_in: false, check: if is_checked { Some(check) } else { self.check }, ..self }
    }
}

impl Kind {
    /// The least and greatest number of units that it holds.
    pub fn range(&self) -> (i128, i128) {
        match *self {
            Self::Bool => (0, 1),
            Self::Integer { bits, signed: true } => (-1 << (bits - 1), (1 << (bits - 1)) - 1),
            Self::Integer { bits, signed: false } => (0, (1 << bits) - 1),
            Self::Date => (Date::MIN.0.into(), Date::MAX.0.into()),
            Self::Timestamp => (Timestamp::MIN.0.into(), Timestamp::MAX.0.into()),
            Self::Decimal { wide: true, .. } => (i128::MIN, i128::MAX),
            _ => (i64::MIN.into(), i64::MAX.into()),
        }
    }

    #[cfg(feature = "__text")]
    pub fn is_number(&self) -> bool {
        matches!(self, Self::Integer { .. } | Self::Decimal { .. } | Self::Float { .. })
    }

    pub fn scale(&self) -> u32 {
        if let Self::Decimal { scale, .. } = *self { scale } else { 0 }
    }

    /// The cell for this many units, if it is in range.
    #[inline]
    pub fn cell(&self, units: i128) -> Result<Cell<'static>, String> {
        let (least, greatest) = self.range();
        match self {
            Self::Decimal { wide: true, .. } => Ok(Cell::Wide(units)),
            _ if (least..=greatest).contains(&units) => Ok(Cell::Word(units as i64)),
            _ => Err(format!("is out of range for {self}")),
        }
    }
}

impl std::fmt::Display for Kind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Bool => f.write_str("bool"),
            Self::Integer { bits, signed } => write!(f, "{}{bits}", if *signed { 'i' } else { 'u' }),
            Self::Float { wide } => f.write_str(if *wide { "f64" } else { "f32" }),
            Self::Decimal { scale, wide } => write!(f, "Decimal{}<{scale}>", if *wide { "128" } else { "" }),
            Self::Date => f.write_str("Date"),
            Self::Timestamp => f.write_str("Timestamp"),
            Self::Duration => f.write_str("SignedDuration"),
            Self::Text => f.write_str("String"),
            Self::List(item) => write!(f, "Vec<{}>", item.kind),
        }
    }
}

impl Cell<'_> {
    /// For a type that is stored as text.
    pub fn text(&self) -> &str {
        if let Self::Text(text) = self { text } else { "" }
    }
}

/// What is left of a name when letter case, spaces and punctuation are ignored. One that is all marks keeps them.
pub(crate) fn folded(name: &str) -> impl Iterator<Item = char> {
    let is_marks = !name.contains(char::is_alphanumeric);
    name.chars()
        .filter(move |character| character.is_alphanumeric() || is_marks && !character.is_whitespace())
        .flat_map(char::to_lowercase)
}

/// The marks that tell a value from others with the same letters and digits, each with the number of those before it.
fn meaningful_marks(text: &str) -> Vec<(usize, char)> {
    const ANYWHERE: &str = "<>=≤≥≠±$€£¥♯♭";
    /// These mean something in `A+`, `C# developer` and `-1`, and only join the words of `in-store` or `in - store`.
    const AT_AN_END: &str = "+-#*~?′⁺⁻";
    let is_number = text.chars().find(|character| character.is_alphanumeric()).is_some_and(char::is_numeric);
    let (mut marks, mut count, mut rest) = (Vec::new(), 0, text);
    while !rest.is_empty() {
        let (gap, after) = rest.split_at(rest.find(char::is_alphanumeric).unwrap_or(rest.len()));
        let before = &text[..text.len() - rest.len()];
        let is_space = |character: char| character.is_whitespace() || character == '_';
        let joins = count > 0 && !after.is_empty() && gap.starts_with(is_space) == gap.ends_with(is_space);
        let precedes_digit = after.starts_with(char::is_numeric);
        for mark in gap.chars().map(|mark| if "−–—‐‑".contains(mark) { '-' } else { mark }) {
            let negates = mark == '!' && count == 0;
            // `1.5 mg`, `.5 mg` and `1-5 mg` are not `15 mg` or `5 mg`, though `TLS 1.2` is `Tls12`.
            let parts_digits = is_number && precedes_digit && (count == 0 || before.ends_with(char::is_numeric));
            if ANYWHERE.contains(mark) || negates || !joins && AT_AN_END.contains(mark) {
                marks.push((count, mark));
            } else if parts_digits && ".,-/:".contains(mark) {
                marks.push((count, if mark == ',' { '.' } else { mark }));
            }
        }
        let word = after.find(|character: char| !character.is_alphanumeric()).unwrap_or(after.len());
        (count, rest) = (count + after[..word].chars().count(), &after[word..]);
    }
    marks
}

/// The position of an enum's variant.
pub fn variant(text: &str, names: &[&str]) -> Result<usize, String> {
    let is_similar = |name: &str| folded(name).eq(folded(text)) && meaningful_marks(name) == meaningful_marks(text);
    let mut similar = (0..names.len()).filter(|&index| is_similar(names[index]));
    let found =
        names.iter().position(|name| *name == text).or_else(|| similar.next().filter(|_| similar.next().is_none()));
    found.ok_or_else(|| format!("is none of {}", names.join(", ")))
}

/// The column has no name here, and gets that of the query's `select`.
macro_rules! single_column {
    ([$($generics:tt)*] $type:ty) => {
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> WriteRow for $type {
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
    [T: Field] Vec<T>: Kind::List(Box::new(T::file_type())), List,
        |cells| cells.into_iter().map(T::from_cell).collect(), |items| items.iter().map(T::to_cell).collect();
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
    fn to_cell(&self) -> Cell<'_> {
        self.as_ref().map_or(Cell::Missing, T::to_cell)
    }
}
