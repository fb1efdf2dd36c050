//! The types of `uuid`, `rust_decimal`, `chrono` and `jiff` as fields.
#![cfg(any(feature = "uuid", feature = "rust_decimal", feature = "chrono", feature = "jiff"))]

use super::{Cell, Field, Kind, Logical, Type};

/// `from` gives `None` for a cell that is out of range.
macro_rules! foreign {
    ($($type:ty: $file_type:expr, $variant:ident, |$cell:ident| $from:expr, |$value:ident| $to:expr;)*) => {$(
        single_column!([] $type);

        #[diagnostic::do_not_recommend]
        impl Field for $type {
            fn file_type() -> Type {
                $file_type
            }

            #[inline]
            fn from_cell(cell: Cell<'_>) -> Result<Self, String> {
                let Cell::$variant($cell) = cell else { return Err("is missing".to_owned()) };
                $from.ok_or_else(|| concat!("is out of range for ", stringify!($type)).to_owned())
            }

            #[inline]
            fn to_cell(&self) -> Cell<'_> {
                let $value = self;
                $to
            }
        }
    )*};
}

fn typed(kind: Kind, logical: Logical) -> Type {
    // The other kinds have cells that are not in the order of their values.
    let is_built_in = matches!(kind, Kind::Date | Kind::Timestamp | Kind::Duration);
    Type { logical, is_built_in, ..Type::of(kind) }
}

/// The cell of a date, timestamp or duration, unless that would lose something.
#[cfg(any(feature = "chrono", feature = "jiff"))]
fn time(kind: &Kind, nanos: i128, value: &dyn std::fmt::Debug) -> Cell<'static> {
    let unit = if matches!(kind, Kind::Date) { super::DAY_NANOS } else { 1000 };
    let finer = "is finer than the microseconds that are written: round it, or store it with `#[record(text)]`";
    let cell = if nanos % unit == 0 { kind.cell(nanos / unit) } else { Err(finer.to_owned()) };
    cell.unwrap_or_else(|cause| Cell::Unfit(format!("{value:?} {cause}")))
}

#[cfg(feature = "uuid")]
foreign! {
    uuid::Uuid: typed(Kind::Uuid, Logical::Plain), Wide,
        |bits| Some(Self::from_u128(bits.cast_unsigned())), |id| Cell::Wide(id.as_u128().cast_signed());
}

#[cfg(feature = "rust_decimal")]
foreign! {
    rust_decimal::Decimal: typed(Kind::Numeric, Logical::Plain), Wide,
        |cell| {
            let (units, scale) = Kind::numeric_parts(cell);
            Self::try_from_i128_with_scale(units, scale).ok()
        },
        |number| Kind::numeric(number.mantissa(), number.scale().into()).unwrap_or_else(Cell::Unfit);
}

#[cfg(feature = "chrono")]
mod with_chrono {
    use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Utc};

    use super::{Cell, Field, Kind, Logical, Type, time, typed};

    fn nanos(span: TimeDelta) -> i128 {
        i128::from(span.num_seconds()) * 1_000_000_000 + i128::from(span.subsec_nanos())
    }

    const EPOCH: NaiveDateTime = DateTime::UNIX_EPOCH.naive_utc();

    foreign! {
        NaiveDate: typed(Kind::Date, Logical::Plain), Word,
            |days| EPOCH.date().checked_add_signed(TimeDelta::days(days)),
            |date| time(&Kind::Date, nanos(*date - EPOCH.date()), date);
        DateTime<Utc>: typed(Kind::Timestamp, Logical::Plain), Word,
            |micros| Self::from_timestamp_micros(micros), |at| time(&Kind::Timestamp, nanos(at.naive_utc() - EPOCH), at);
        NaiveDateTime: typed(Kind::Timestamp, Logical::Local), Word,
            |micros| DateTime::from_timestamp_micros(micros).map(|at| at.naive_utc()),
            |at| time(&Kind::Timestamp, nanos(*at - EPOCH), at);
        NaiveTime: typed(Kind::Duration, Logical::TimeOfDay), Word,
            |micros| Some(Self::MIN + TimeDelta::microseconds(micros)),
            |at| time(&Kind::Duration, nanos(*at - Self::MIN), at);
        TimeDelta: typed(Kind::Duration, Logical::Plain), Word,
            |micros| Some(Self::microseconds(micros)), |span| time(&Kind::Duration, nanos(*span), span);
    }
}

#[cfg(feature = "jiff")]
mod with_jiff {
    use jiff::civil::{Date, DateTime, Time};
    use jiff::{SignedDuration, Timestamp};

    use super::{Cell, Field, Kind, Logical, Type, time, typed};

    const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

    foreign! {
        Date: typed(Kind::Date, Logical::Plain), Word,
            |days| EPOCH.date().checked_add(SignedDuration::from_hours(days * 24)).ok(),
            |date| time(&Kind::Date, date.duration_since(EPOCH.date()).as_nanos(), date);
        // The last day of 9999 is beyond it.
        Timestamp: Type { is_built_in: true, ..Type::of(Kind::Timestamp).custom::<Self>(true) }, Word,
            |micros| Self::from_microsecond(micros).ok(), |at| time(&Kind::Timestamp, at.as_nanosecond(), at);
        DateTime: typed(Kind::Timestamp, Logical::Local), Word,
            |micros| EPOCH.checked_add(SignedDuration::from_micros(micros)).ok(),
            |at| time(&Kind::Timestamp, at.duration_since(EPOCH).as_nanos(), at);
        Time: typed(Kind::Duration, Logical::TimeOfDay), Word,
            |micros| Self::MIN.checked_add(SignedDuration::from_micros(micros)).ok(),
            |at| time(&Kind::Duration, at.duration_since(Self::MIN).as_nanos(), at);
        SignedDuration: typed(Kind::Duration, Logical::Plain), Word,
            |micros| Some(Self::from_micros(micros)), |span| time(&Kind::Duration, span.as_nanos(), span);
    }
}
