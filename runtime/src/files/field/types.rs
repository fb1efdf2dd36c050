//! What a file must hold for a field.

use std::sync::Arc;

use super::times::TimeOptions;
use super::{Cell, Field, Fields, Wanted};
use crate::value::date::Date;
use crate::value::timestamp::Timestamp;

#[derive(Clone)]
pub struct Type {
    pub(crate) kind: Kind,
    pub(crate) logical: Logical,
    pub(crate) optional: bool,
    /// Whether values compare as their cells do, so that statistics can stand for them.
    pub(crate) is_built_in: bool,
    /// For a type that refuses some cells of its kind.
    pub(crate) check: Option<Check>,
    /// Whether an attribute says how it is stored, in place of its own [`Field`].
    pub(crate) is_coded: bool,
    pub(crate) origin: Origin,
    /// Those of the source that it is read from.
    pub(crate) times: Option<Arc<TimeOptions>>,
}

type Check = fn(Cell<'_>) -> Result<(), String>;

#[derive(Clone)]
pub(crate) enum Kind {
    Bool,
    Integer {
        bits: u32,
        signed: bool,
    },
    Float {
        wide: bool,
    },
    Decimal {
        scale: u32,
        wide: bool,
    },
    /// A decimal with a scale of its own, see [`Kind::numeric`].
    #[cfg_attr(not(feature = "rust_decimal"), allow(dead_code))]
    Numeric,
    /// Its cells are wide.
    #[cfg_attr(not(feature = "uuid"), allow(dead_code))]
    Uuid,
    Date,
    Timestamp,
    Duration,
    Text,
    List(Box<Type>),
    Struct(Fields),
}

/// What the cells of a kind stand for, where formats tell that apart.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Logical {
    Plain,
    /// A struct of a key and a value. A list of these is a map.
    Entry,
    /// Text that is one JSON value.
    #[cfg_attr(not(feature = "json"), allow(dead_code))]
    Json {
        is_writable: bool,
    },
    /// A timestamp on a wall clock, of no zone.
    Local,
    /// A duration since midnight.
    TimeOfDay,
    /// Text, which the file in hand stores as a UUID.
    StoredUuid,
}

/// Where a field's values come from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    Column,
    File,
    Line,
}

impl Type {
    pub(crate) fn of(kind: Kind) -> Self {
        let (logical, origin) = (Logical::Plain, Origin::Column);
        Self { kind, logical, optional: false, is_built_in: true, check: None, is_coded: false, origin, times: None }
    }

    /// Each field has its name in Rust and its column.
    pub fn of_struct(fields: &[&'static str], columns: Vec<(&'static str, Self)>) -> Self {
        let wanted =
            |(&field, (name, ty)): (_, (&'static str, _))| Wanted { field, name: name.into(), ty, is_used: true };
        Self { is_built_in: false, ..Self::of(Kind::Struct(fields.iter().zip(columns).map(wanted).collect())) }
    }

    pub(crate) fn of_list(item: Self) -> Self {
        Self::of(Kind::List(Box::new(item)))
    }

    #[cfg(feature = "csv")]
    pub(crate) fn takes_any_text(&self) -> bool {
        matches!(self.kind, Kind::Text) && self.check.is_none()
    }

    pub(crate) fn is_json(&self) -> bool {
        matches!(self.logical, Logical::Json { .. })
    }

    /// That of a user's type, which is stored as this one.
    #[must_use]
    pub fn custom<T: Field>(self, is_checked: bool) -> Self {
        let check: Check = |cell| T::from_cell(cell).map(drop);
        // The fields and items inside it are not its own.
        let is_coded = self.is_coded || self.kind.is_nested();
        Self { is_built_in: false, is_coded, check: if is_checked { Some(check) } else { self.check }, ..self }
    }

    #[must_use]
    pub fn of_file(self) -> Self {
        Self { origin: Origin::File, ..self }
    }

    #[must_use]
    pub fn of_line(self) -> Self {
        Self { origin: Origin::Line, ..self }
    }

    /// The cell, unless its type refuses it.
    pub(crate) fn checked<'a>(&self, cell: Cell<'a>) -> Result<Cell<'a>, String> {
        let check = self.check.filter(|_| !matches!(cell, Cell::Missing));
        check.map_or(Ok(()), |check| check(cell.clone())).map(|()| cell)
    }

    /// Whether this or a type inside it passes the test.
    pub(crate) fn has(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        test(self)
            || match &self.kind {
                Kind::List(item) => item.has(test),
                Kind::Struct(fields) => fields.iter().any(|field| field.ty.has(test)),
                _ => false,
            }
    }

    /// Whether a part of it that is in use is a list.
    pub(crate) fn has_list(&self) -> bool {
        match &self.kind {
            Kind::Struct(fields) => fields.used().any(|(_, field)| field.ty.has_list()),
            kind => kind.is_nested(),
        }
    }

    /// Changes this and every type inside it.
    pub(crate) fn change_all(&mut self, change: &dyn Fn(&mut Self)) {
        change(self);
        match &mut self.kind {
            Kind::List(item) => item.change_all(change),
            Kind::Struct(fields) => fields.iter_mut().for_each(|field| field.ty.change_all(change)),
            _ => {}
        }
    }
}

impl Kind {
    /// The places with which a [`Kind::Numeric`] is written to Arrow and Parquet, as Spark does by default.
    pub const NUMERIC_SCALE: u32 = 18;

    /// The cell of a [`Kind::Numeric`]: up to 96 bits of units, above a byte with the scale.
    pub fn numeric(mut units: i128, mut scale: i64) -> Result<Cell<'static>, String> {
        let is_over = |units: i128, scale: i64| scale > 28 || units.unsigned_abs() >> 96 != 0;
        scale = if units == 0 { scale.clamp(0, 28) } else { scale };
        while is_over(units, scale) && scale > 0 && units % 10 == 0 {
            (units, scale) = (units / 10, scale - 1);
        }
        let zeros = u32::try_from(-scale.min(0)).ok().and_then(|zeros| 10_i128.checked_pow(zeros));
        let units = zeros.and_then(|zeros| units.checked_mul(zeros)).filter(|&units| !is_over(units, scale));
        let units = units.ok_or_else(|| format!("cannot be a {} exactly", Self::Numeric))?;
        Ok(Cell::Wide(units << 8 | i128::from(scale.max(0))))
    }

    /// The units and the scale of such a cell.
    pub fn numeric_parts(cell: i128) -> (i128, u32) {
        (cell >> 8, u32::from(cell as u8))
    }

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

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Integer { .. } | Self::Decimal { .. } | Self::Float { .. } | Self::Numeric)
    }

    pub fn is_nested(&self) -> bool {
        matches!(self, Self::List(_) | Self::Struct(_))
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
            Self::Numeric => f.write_str("rust_decimal::Decimal"),
            Self::Uuid => f.write_str("Uuid"),
            Self::List(item) if item.logical == Logical::Entry => f.write_str("map"),
            Self::List(item) => write!(f, "Vec<{}>", item.kind),
            Self::Struct(_) => f.write_str("struct"),
        }
    }
}
