//! [`Change`]: how one snapshot of a keyed table differs from another.

use std::sync::Arc;

use super::version::Version;
use super::{Keyed, KeyedTable};
use crate::encoding::integers::ZONE_ROWS;

/// What has become of one key; see [`KeyedTable::changes_since`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Change<T> {
    /// The key is new.
    Inserted(T),
    /// The key has another row.
    Updated {
        /// The row that it had.
        old: T,
        /// The row that it has.
        new: T,
    },
    /// The key is gone.
    Removed(T),
}

impl<T: Keyed + PartialEq> KeyedTable<T> {
    /// The changes that turn `earlier` into this table: at most one for each key, in no particular order.
    ///
    /// Only the blocks of 4,096 rows that the two do not share are compared. A row that is not equal to itself, as one
    /// with a NaN, may count as updated.
    ///
    /// ```
    /// use pipewright::{Change, KeyedTable, Record};
    ///
    /// #[derive(Debug, PartialEq, Record)]
    /// struct Stock { #[record(key)] item: u32, count: i64 }
    ///
    /// let mut stock = KeyedTable::from_iter([Stock { item: 1, count: 5 }, Stock { item: 2, count: 9 }]);
    /// let before = stock.clone();
    /// stock.remove(&1);
    /// assert!(stock.changes_since(&before).eq([Change::Removed(Stock { item: 1, count: 5 })]));
    /// ```
    pub fn changes_since(&self, earlier: &Self) -> impl Iterator<Item = Change<T>> {
        let (now, then) = (&*self.version, &*earlier.version);
        let removed = unshared(then, now).filter(|(_, found)| found.is_none()).map(|(old, _)| Change::Removed(old));
        removed.chain(unshared(now, then).filter_map(|(new, found)| match found.map(|id| then.row(id)) {
            Some(old) => (old != new).then_some(Change::Updated { old, new }),
            None => Some(Change::Inserted(new)),
        }))
    }
}

/// The rows in those blocks of one version that the other does not have, each with the id that its key has there.
fn unshared<T: Keyed>(own: &Version<T>, other: &Version<T>) -> impl Iterator<Item = (T, Option<usize>)> {
    let differs = |&block: &usize| other.stamps.get(block).is_none_or(|stamp| !Arc::ptr_eq(stamp, &own.stamps[block]));
    let rows = |block| block * ZONE_ROWS..own.indexes.len.min((block + 1) * ZONE_ROWS);
    (0..own.stamps.len()).filter(differs).flat_map(rows).map(|id| {
        let row = own.row(id);
        // Most keys have stayed where they were.
        let has_stayed = id < other.indexes.len && row.has_key_of(&other.columns, id);
        let found = if has_stayed { Some(id) } else { other.find_like(&row) };
        (row, found)
    })
}
