//! [`KeyedTable`]: a table whose rows change.

pub(crate) mod changes;
#[allow(missing_docs, reason = "no part of the API")]
pub(crate) mod column;
#[allow(missing_docs, reason = "no part of the API")]
pub(crate) mod index;
mod shards;
pub(crate) mod version;

use std::fmt;
use std::sync::Arc;

use self::index::FieldHasher;
use self::version::Version;
use super::Record;

/// A [`Record`] with a key. `#[derive(Record)]` implements it if some field has `#[record(key)]`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no key, so it cannot be stored in a `KeyedTable`",
    note = "derive `Record` for it, and write `#[record(key)]` before one or more of its fields"
)]
pub trait Keyed: Record {
    /// The type of its key field, or a tuple of those of several, in their order in the struct.
    type Key;

    /// A struct with the same field names, each a column in blocks.
    #[doc(hidden)]
    type Blocks: Clone + Send + Sync;

    /// The fields that are part of the key or have an index are numbered among themselves.
    #[doc(hidden)]
    const KEY: &'static [usize];

    #[doc(hidden)]
    const INDEXED: &'static [usize];

    /// The number of the column at this address, if it is one of those.
    #[doc(hidden)]
    fn field_at(columns: &Self::Blocks, address: usize) -> Option<usize>;

    #[doc(hidden)]
    fn hash_field(&self, field: usize, hasher: &FieldHasher) -> u64;

    #[doc(hidden)]
    fn hash_key(key: &Self::Key, hasher: &FieldHasher) -> u64;

    #[doc(hidden)]
    fn has_key(columns: &Self::Blocks, row: usize, key: &Self::Key) -> bool;

    #[doc(hidden)]
    fn has_key_of(&self, columns: &Self::Blocks, row: usize) -> bool;

    #[doc(hidden)]
    fn no_blocks() -> Self::Blocks;

    #[doc(hidden)]
    fn from_blocks(columns: &Self::Blocks, row: usize) -> Self;

    #[doc(hidden)]
    fn push_to_blocks(self, columns: &mut Self::Blocks);

    #[doc(hidden)]
    fn set_in_blocks(self, columns: &mut Self::Blocks, row: usize);

    #[doc(hidden)]
    fn pop_from_blocks(columns: &mut Self::Blocks);
}

/// Rows stored column by column, as in a [`Table`](crate::Table), which can be replaced and removed by their key.
///
/// Queries look rows up by the key, and by each field with `#[record(index)]`, where that spares a scan. The order of
/// the rows is unspecified.
///
/// A clone is a snapshot, and takes constant time. The two share their memory, in blocks of 4,096 rows of one column,
/// until one of them writes to a block.
///
/// ```
/// use pipewright::{KeyedTable, Record, query};
///
/// #[derive(Debug, PartialEq, Record)]
/// struct Ticket {
///     #[record(key)]
///     id: u64,
///     #[record(index)]
///     owner: String,
/// }
///
/// let mut tickets = KeyedTable::new();
/// tickets.upsert(Ticket { id: 1, owner: "ada".into() });
/// let snapshot = tickets.clone();
/// let old = tickets.upsert(Ticket { id: 1, owner: "bo".into() });
///
/// assert_eq!(old, snapshot.get(&1));
/// assert_eq!(query! { from t in &tickets where t.owner == "bo" select t.id }.one()?, 1);
/// # Ok::<(), pipewright::Error>(())
/// ```
pub struct KeyedTable<T: Keyed> {
    pub(crate) version: Arc<Version<T>>,
}

impl<T: Keyed> KeyedTable<T> {
    /// A table with no rows.
    pub fn new() -> Self {
        Self { version: Arc::new(Version::new()) }
    }

    /// Adds the row, or puts it in the place of the one with its key and returns that.
    ///
    /// # Panics
    ///
    /// If the table would have more than about four billion rows.
    pub fn upsert(&mut self, row: T) -> Option<T> {
        Arc::make_mut(&mut self.version).upsert(row)
    }

    /// Takes out the row with this key.
    pub fn remove<Q: ToOwned<Owned = T::Key> + ?Sized>(&mut self, key: &Q) -> Option<T> {
        let id = self.version.find(&key.to_owned())?;
        let old = self.version.row(id);
        Arc::make_mut(&mut self.version).remove(id, &old);
        Some(old)
    }

    /// The row with this key, rebuilt from its columns. A `&str` does for a `String`.
    pub fn get<Q: ToOwned<Owned = T::Key> + ?Sized>(&self, key: &Q) -> Option<T> {
        self.version.find(&key.to_owned()).map(|id| self.version.row(id))
    }

    /// Removes the rows for which `keeps` is false. It sees each row once.
    pub fn retain(&mut self, mut keeps: impl FnMut(&T) -> bool) {
        // From the end, since the last row takes the place of one that is removed.
        for id in (0..self.len()).rev() {
            let row = self.version.row(id);
            if !keeps(&row) {
                Arc::make_mut(&mut self.version).remove(id, &row);
            }
        }
    }

    /// The rows, each rebuilt from its columns. A query is much faster.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = T> + Clone {
        (0..self.len()).map(|id| self.version.row(id))
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.version.indexes.len
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl<T: Keyed> Default for KeyedTable<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Keyed> Clone for KeyedTable<T> {
    fn clone(&self) -> Self {
        Self { version: Arc::clone(&self.version) }
    }
}

/// Upserts each row, so of several with one key the last stays.
impl<T: Keyed> Extend<T> for KeyedTable<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, rows: I) {
        let version = Arc::make_mut(&mut self.version);
        rows.into_iter().for_each(|row| drop(version.upsert(row)));
    }
}

/// Of several rows with one key the last stays, as in a map.
impl<T: Keyed> FromIterator<T> for KeyedTable<T> {
    fn from_iter<I: IntoIterator<Item = T>>(rows: I) -> Self {
        let mut table = Self::new();
        table.extend(rows);
        table
    }
}

impl<T: Keyed + fmt::Debug> fmt::Debug for KeyedTable<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
