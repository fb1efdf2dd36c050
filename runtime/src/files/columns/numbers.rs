//! Converts between Arrow's numbers, dates and times and a field's, exactly or not at all.

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Float64Type};
use arrow_buffer::{ArrowNativeType, ScalarBuffer};
use arrow_schema::{DataType, TimeUnit};

use super::conform::{Problem, cast};
use super::{Builder, Values, floats};
use crate::files::field::{Cell, Kind, Type};

const DAY_NANOS: i128 = 86_400_000_000_000;

fn buffer<T: ArrowNativeType>(array: &dyn Array) -> ScalarBuffer<T> {
    let data = array.to_data();
    ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
}

fn nanos(unit: TimeUnit) -> i128 {
    match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    }
}

fn scale_of(data_type: &DataType) -> Option<i32> {
    match *data_type {
        DataType::Decimal32(_, scale)
        | DataType::Decimal64(_, scale)
        | DataType::Decimal128(_, scale)
        | DataType::Decimal256(_, scale) => Some(scale.into()),
        _ => data_type.is_integer().then_some(0),
    }
}

/// The multiplier and divisor from the array's units to the field's, if they measure the same thing.
fn ratio(from: &DataType, to: &Kind) -> Option<(i128, i128)> {
    let (from, to) = match (from, to) {
        (DataType::Boolean, Kind::Bool) => (1, 1),
        (_, Kind::Integer { .. } | Kind::Decimal { .. }) => {
            let shift = to.scale() as i32 - scale_of(from)?;
            (10_i128.checked_pow(shift.max(0) as u32)?, 10_i128.checked_pow((-shift).max(0) as u32)?)
        }
        (DataType::Duration(unit), Kind::Duration) => (nanos(*unit), 1_000),
        (DataType::Date32 | DataType::Date64 | DataType::Timestamp(..), Kind::Date | Kind::Timestamp) => {
            let unit = match from {
                DataType::Timestamp(unit, _) => nanos(*unit),
                DataType::Date64 => nanos(TimeUnit::Millisecond),
                _ => DAY_NANOS,
            };
            (unit, if matches!(to, Kind::Date) { DAY_NANOS } else { 1_000 })
        }
        _ => return None,
    };
    Some((from / from.min(to), to / from.min(to)))
}

/// The array's values as counts of its own units.
enum Units {
    Narrow(ScalarBuffer<i32>),
    Words(ScalarBuffer<i64>),
    Wide(ScalarBuffer<i128>),
}

impl Units {
    fn of(array: &dyn Array) -> Result<Self, Problem> {
        Ok(match *array.data_type() {
            DataType::Int32 | DataType::Date32 | DataType::Decimal32(..) => Self::Narrow(buffer(array)),
            DataType::Int64
            | DataType::Date64
            | DataType::Decimal64(..)
            | DataType::Timestamp(..)
            | DataType::Duration(_) => Self::Words(buffer(array)),
            DataType::Decimal128(..) => Self::Wide(array.as_primitive::<Decimal128Type>().values().clone()),
            DataType::Decimal256(_, scale) => Self::of(&cast(array, &DataType::Decimal128(38, scale))?)?,
            DataType::UInt64 => Self::Wide(buffer::<u64>(array).iter().map(|&units| units.into()).collect()),
            _ => Self::of(&cast(array, &DataType::Int64)?)?,
        })
    }

    fn get(&self, row: usize) -> i128 {
        match self {
            Self::Narrow(units) => units[row].into(),
            Self::Words(units) => units[row].into(),
            Self::Wide(units) => units[row],
        }
    }

    /// The same buffer where possible, if all of it is in range, even under missing values.
    fn as_they_are(&self, kind: &Kind) -> Option<Values> {
        fn fit<T: ArrowNativeType + Ord + Into<i128>>(units: &[T], (least, greatest): (i128, i128)) -> bool {
            let ends =
                units.iter().map(|&units| (units, units)).reduce(|all, one| (all.0.min(one.0), all.1.max(one.1)));
            ends.is_none_or(|(min, max)| least <= min.into() && max.into() <= greatest)
        }
        match (self, kind) {
            (Self::Wide(units), Kind::Decimal { wide: true, .. }) => Some(Values::Wide(units.clone())),
            (_, Kind::Decimal { wide: true, .. }) => None,
            (Self::Narrow(units), Kind::Decimal { .. } | Kind::Integer { bits: 32.., signed: true }) => {
                Some(Values::NarrowWords(units.clone()))
            }
            (Self::Narrow(units), _) => fit(units, kind.range()).then(|| Values::NarrowWords(units.clone())),
            (Self::Words(units), Kind::Decimal { .. } | Kind::Integer { bits: 64, signed: true }) => {
                Some(Values::Words(units.clone()))
            }
            (Self::Words(units), _) => fit(units, kind.range()).then(|| Values::Words(units.clone())),
            (Self::Wide(units), _) => {
                fit(units, kind.range()).then(|| Values::Words(units.iter().map(|&units| units as i64).collect()))
            }
        }
    }
}

pub(super) fn conform(array: &dyn Array, ty: &Type) -> Result<Values, Problem> {
    let (kind, from) = (&ty.kind, array.data_type());
    let inexact = || format!("cannot be a {kind} exactly");
    let narrowed = |float: f64| {
        let fits = matches!(kind, Kind::Float { wide: true }) || float.is_nan() || f64::from(float as f32) == float;
        if fits { Ok(Cell::Float(float)) } else { Err(inexact()) }
    };
    let convert = |cell: &dyn Fn(usize) -> Result<Cell<'static>, String>| {
        let mut builder = Builder::new(ty);
        for row in 0..array.len() {
            builder.push(if array.is_null(row) {
                Cell::Missing
            } else {
                cell(row).map_err(|cause| Problem::at(array, row, &cause))?
            });
        }
        Ok(builder.finish().values)
    };

    if from.is_floating() {
        let values = cast(array, &DataType::Float64)?.as_primitive::<Float64Type>().values().clone();
        return match kind {
            Kind::Float { wide } if *wide || *from != DataType::Float64 => Ok(Values::Floats(values)),
            Kind::Float { .. } => convert(&|row| narrowed(values[row])),
            Kind::Integer { .. } | Kind::Decimal { .. } => {
                convert(&|row| kind.cell(floats::to_units(values[row], kind.scale()).ok_or_else(inexact)?))
            }
            _ => Err(Problem::mismatch(array, kind)),
        };
    }
    if let (Kind::Float { .. }, Some(scale)) = (kind, scale_of(from)) {
        let units = Units::of(array)?;
        return convert(&|row| narrowed(floats::from_units(units.get(row), scale).ok_or_else(inexact)?));
    }
    let (multiplier, divisor) = ratio(from, kind).ok_or_else(|| Problem::mismatch(array, kind))?;
    let units = Units::of(array)?;
    if let Some(values) = (multiplier == divisor).then(|| units.as_they_are(kind)).flatten() {
        return Ok(values);
    }
    convert(&|row| match units.get(row) {
        units if units % divisor != 0 => Err(inexact()),
        units => (units / divisor).checked_mul(multiplier).ok_or_else(inexact).and_then(|units| kind.cell(units)),
    })
}
