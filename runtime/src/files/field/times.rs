//! What the user has said of a source's times, where its values do not tell.

use super::{Cell, Kind, Logical, Type};

pub(crate) const DAY_NANOS: i128 = 86_400_000_000_000;

/// What the numbers of a column count since 1970, for [`External::epoch_unit`](crate::External::epoch_unit).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EpochUnit {
    /// As Unix counts.
    Seconds,
    /// As JavaScript and Java count.
    Milliseconds,
    /// Millionths of a second.
    Microseconds,
    /// As pandas counts.
    Nanoseconds,
}

impl EpochUnit {
    /// The decimal places that make nanoseconds of it.
    pub(crate) fn places(self) -> u32 {
        match self {
            Self::Seconds => 9,
            Self::Milliseconds => 6,
            Self::Microseconds => 3,
            Self::Nanoseconds => 0,
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct TimeOptions {
    #[cfg(feature = "jiff")]
    pub zone: Option<jiff::tz::TimeZone>,
    pub epoch_unit: Option<EpochUnit>,
    pub cuts_nanoseconds: bool,
}

impl Type {
    pub(crate) fn epoch_unit(&self) -> Option<EpochUnit> {
        self.times.as_ref()?.epoch_unit.filter(|_| matches!(self.kind, Kind::Date | Kind::Timestamp))
    }

    /// Whether a time without a zone is of another one than UTC.
    pub(crate) fn has_zone(&self) -> bool {
        #[cfg(feature = "jiff")]
        if self.times.as_ref().is_some_and(|times| times.zone.is_some()) {
            return matches!(self.kind, Kind::Timestamp) && self.logical != Logical::Local;
        }
        false
    }

    /// The cell of a date, timestamp or duration. `is_local` if these are nanoseconds on a wall clock.
    pub(crate) fn time(&self, nanos: i128, is_local: bool) -> Result<Cell<'static>, String> {
        let (kind, cuts) = (&self.kind, self.times.as_ref().is_some_and(|times| times.cuts_nanoseconds));
        match kind {
            Kind::Date if nanos % DAY_NANOS != 0 => {
                Err("cannot be a Date exactly, since it has a time of day: make the field a `Timestamp`".to_owned())
            }
            Kind::Date => kind.cell(nanos / DAY_NANOS),
            _ if nanos % 1000 != 0 && !cuts => Err(format!(
                "cannot be a {kind} exactly, since it is finer than microseconds: `.cut_nanoseconds()` drops the rest"
            )),
            _ if self.logical == Logical::TimeOfDay && !(0..DAY_NANOS).contains(&nanos) => {
                Err("is no time of day".to_owned())
            }
            _ if is_local && self.has_zone() => kind.cell((nanos - self.offset(nanos)?).div_euclid(1000)),
            _ => kind.cell(nanos.div_euclid(1000)),
        }
    }

    /// By how many nanoseconds the zone's clocks are ahead of UTC when they show this.
    #[cfg(feature = "jiff")]
    fn offset(&self, nanos: i128) -> Result<i128, String> {
        use jiff::tz::{AmbiguousOffset, TimeZone};
        let Some(zone) = self.times.as_ref().and_then(|times| times.zone.as_ref()) else { return Ok(0) };
        // No zone changes its offset in the last hours of 9999, which jiff's timestamps lack.
        let shown = jiff::Timestamp::from_nanosecond(nanos).unwrap_or(jiff::Timestamp::MAX);
        match zone.to_ambiguous_timestamp(TimeZone::UTC.to_datetime(shown)).offset() {
            AmbiguousOffset::Unambiguous { offset } => Ok(i128::from(offset.seconds()) * 1_000_000_000),
            AmbiguousOffset::Gap { .. } => Err("is a time that the clocks of the zone skipped".to_owned()),
            AmbiguousOffset::Fold { .. } => {
                Err("is a time that the clocks of the zone showed twice, so it needs its offset".to_owned())
            }
        }
    }

    #[cfg(not(feature = "jiff"))]
    fn offset(&self, _: i128) -> Result<i128, String> {
        Ok(0)
    }
}
