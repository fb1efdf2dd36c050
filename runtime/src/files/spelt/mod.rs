//! Numbers, dates and times as people and programs spell them.
#![cfg_attr(not(feature = "__text"), allow(dead_code))]

pub(crate) mod dates;
pub(crate) mod numbers;
mod strftime;
#[cfg(any(feature = "parquet", feature = "csv", feature = "ndjson"))]
pub(crate) mod written;

use super::columns::parsed_uuid;
use super::field::{Cell, Kind, Logical, Type};

/// A value as programs spell it, which has one reading. The error completes "the value ..".
pub(crate) fn cell<'t>(text: Option<&'t str>, ty: &Type) -> Result<Cell<'t>, String> {
    let kind = &ty.kind;
    // DuckDB once wrote `NULL`, which among texts may be a value.
    let Some(text) = text.filter(|text| matches!(kind, Kind::Text) || !["", "NULL"].contains(text)) else {
        return if ty.optional { Ok(Cell::Missing) } else { Err("is missing: make the field an `Option`".to_owned()) };
    };
    let cell = match kind {
        Kind::Text => Some(Ok(Cell::Text(text.into()))),
        Kind::Date | Kind::Timestamp => {
            dates::since_epoch(text, ty).or_else(|| Some(dates::read(text, None)?.cell(ty)))
        }
        Kind::Float { .. } if !text.contains(|it: char| it.is_ascii_digit()) => {
            text.parse().ok().map(Cell::Float).map(Ok)
        }
        _ if kind.is_number() => numbers::normalized(text, '.').map(|number| numbers::cell(&number, kind)),
        _ => Some(other(text, ty)),
    };
    ty.checked(cell.ok_or_else(|| format!("is no {kind}"))??)
}

/// Of a kind that no option or evidence bears on.
pub(crate) fn other(text: &str, ty: &Type) -> Result<Cell<'static>, String> {
    match &ty.kind {
        Kind::Bool => {
            let words = [["false", "f", "no", "n", "0"], ["true", "t", "yes", "y", "1"]];
            let truth = words.iter().position(|words| words.iter().any(|word| word.eq_ignore_ascii_case(text)));
            truth.map(|truth| Cell::Word(truth as i64)).ok_or_else(|| "is neither true nor false".to_owned())
        }
        Kind::Duration => {
            let nanos = dates::duration(text, ty.logical == Logical::TimeOfDay);
            ty.time(nanos.ok_or("is no duration such as 01:30:00 or PT90M")?, false)
        }
        Kind::Uuid => parsed_uuid(text).map(Cell::Wide),
        kind => Err(format!("is no {kind}")),
    }
}
