//! Converts between Arrow's numbers, dates and times and a field's, exactly or not at all.

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Float64Type, IntervalMonthDayNanoType};
use arrow_buffer::{ArrowNativeType, ScalarBuffer};
use arrow_schema::{DataType, IntervalUnit, TimeUnit};

use super::conform::{Problem, cast};
use super::{Builder, Values, floats};
use crate::files::field::{Cell, DAY_NANOS, Kind, Logical, Type};
use crate::files::spelt::{dates, numbers};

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

/// The multiplier and divisor from the array's units to those of a number or a boolean.
fn ratio(from: &DataType, to: &Kind) -> Option<(i128, i128)> {
    match (from, to) {
        (DataType::Boolean, Kind::Bool) => Some((1, 1)),
        (_, Kind::Integer { .. } | Kind::Decimal { .. }) => {
            let shift = to.scale() as i32 - scale_of(from)?;
            Some((10_i128.checked_pow(shift.max(0) as u32)?, 10_i128.checked_pow((-shift).max(0) as u32)?))
        }
        _ => None,
    }
}

/// The nanoseconds in one of the array's units, if it measures what the field does, and whether they lack a zone.
fn time_unit(from: &DataType, to: &Type) -> Option<(i128, bool)> {
    Some(match (from, &to.kind) {
        (DataType::Duration(unit) | DataType::Time32(unit) | DataType::Time64(unit), Kind::Duration) => {
            (nanos(*unit), false)
        }
        (DataType::Timestamp(unit, zone), Kind::Date | Kind::Timestamp) => (nanos(*unit), zone.is_none()),
        (DataType::Date32, Kind::Date | Kind::Timestamp) => (DAY_NANOS, true),
        (DataType::Date64, Kind::Date | Kind::Timestamp) => (nanos(TimeUnit::Millisecond), true),
        _ => (10_i128.pow(to.epoch_unit().filter(|_| from.is_integer())?.places()), false),
    })
}

/// By row: the months, and the nanoseconds beside them. Parquet has months, days and milliseconds in twelve bytes.
fn intervals(array: &dyn Array) -> Result<Vec<(i64, i128)>, Problem> {
    if let Some(stored) = array.as_fixed_size_binary_opt() {
        let parts = |row| {
            let part = |at: usize| i128::from(u32::from_le_bytes(stored.value(row).as_chunks().0[at]));
            (part(0) as i64, part(1) * DAY_NANOS + part(2) * 1_000_000)
        };
        return Ok((0..array.len()).map(parts).collect());
    }
    let all = cast(array, &DataType::Interval(IntervalUnit::MonthDayNano))?;
    let all = all.as_primitive::<IntervalMonthDayNanoType>().values().iter();
    Ok(all.map(|it| (it.months.into(), i128::from(it.days) * DAY_NANOS + i128::from(it.nanoseconds))).collect())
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
            DataType::Int32 | DataType::Date32 | DataType::Time32(_) | DataType::Decimal32(..) => {
                Self::Narrow(buffer(array))
            }
            DataType::Int64
            | DataType::Date64
            | DataType::Time64(_)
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
            // The shortest digits are the number that a float stands for.
            Kind::Numeric => convert(&|row| {
                let digits =
                    if *from == DataType::Float64 { values[row].to_string() } else { (values[row] as f32).to_string() };
                numbers::cell(&numbers::normalized(&digits, '.').ok_or_else(inexact)?, kind)
            }),
            _ if ty.epoch_unit().is_some() => {
                convert(&|row| dates::since_epoch(&values[row].to_string(), ty).ok_or_else(inexact)?)
            }
            _ => Err(Problem::mismatch(array, kind)),
        };
    }
    if let (Kind::Numeric, Some(scale)) = (kind, scale_of(from)) {
        let units = Units::of(array)?;
        return convert(&|row| {
            let (mut units, mut places) = (units.get(row), scale);
            // So many places are a writer's default, and say nothing of a value.
            while scale >= Kind::NUMERIC_SCALE as i32 && places > 0 && units % 10 == 0 {
                (units, places) = (units / 10, places - 1);
            }
            Kind::numeric(units, places.into())
        });
    }
    if let (Kind::Duration, DataType::Interval(_) | DataType::FixedSizeBinary(12)) = (kind, from) {
        let intervals = intervals(array)?;
        return convert(&|row| match intervals[row] {
            (0, nanos) => ty.time(nanos, false),
            (months, _) => Err(format!("has {months} months, whose length is not fixed")),
        });
    }
    if let Some((unit, is_local)) = time_unit(from, ty) {
        let (units, own) = (Units::of(array)?, if matches!(kind, Kind::Date) { DAY_NANOS } else { 1000 });
        let is_unchanged = unit == own && !(is_local && ty.has_zone()) && ty.logical != Logical::TimeOfDay;
        let shared = is_unchanged.then(|| units.as_they_are(kind)).flatten();
        return shared.map_or_else(|| convert(&|row| ty.time(units.get(row) * unit, is_local)), Ok);
    }
    if let (Kind::Float { .. }, Some(scale)) = (kind, scale_of(from)) {
        let units = Units::of(array)?;
        return convert(&|row| narrowed(floats::from_units(units.get(row), scale).ok_or_else(inexact)?));
    }
    let Some((multiplier, divisor)) = ratio(from, kind) else {
        let mut problem = Problem::mismatch(array, kind);
        if from.is_integer() && matches!(kind, Kind::Date | Kind::Timestamp) {
            problem.message += ": if they count from 1970, say in what with `.epoch_unit(..)`";
        }
        return Err(problem);
    };
    let units = Units::of(array)?;
    if let Some(values) = (multiplier == divisor).then(|| units.as_they_are(kind)).flatten() {
        return Ok(values);
    }
    convert(&|row| match units.get(row) {
        units if units % divisor != 0 => Err(inexact()),
        units => (units / divisor).checked_mul(multiplier).ok_or_else(inexact).and_then(|units| kind.cell(units)),
    })
}
