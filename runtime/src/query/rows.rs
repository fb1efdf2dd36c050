//! [`Rows`], the result of a query.

use std::fmt;
use std::ops::Deref;

use crate::chunk::Slot;
use crate::source::Scannable;
use crate::source::slice::SliceRelation;
use crate::typing::print::{Grid, Layout};

/// The rows of a result. It derefs to a slice, and `Display` prints it as an aligned table.
///
/// ```
/// use pipewright::query;
///
/// let rows = query! { from n in &[3, 12] select n, parity: if n % 2 == 0 { "even" } else { "odd" } }.run()?;
/// assert_eq!(rows[1].parity, "even");
/// assert_eq!(rows.to_string(), " n | parity\n---+-------\n 3 | odd\n12 | even\n");
/// # Ok::<(), pipewright::Error>(())
/// ```
#[derive(Clone)]
pub struct Rows<R> {
    pub(crate) rows: Vec<R>,
    pub(crate) layout: Layout<R>,
}

impl<R> Rows<R> {
    /// The rows, without a copy.
    pub fn into_vec(self) -> Vec<R> {
        self.rows
    }
}

impl<R> Deref for Rows<R> {
    type Target = [R];

    fn deref(&self) -> &[R] {
        &self.rows
    }
}

impl<R> Scannable for Rows<R> {
    type Relation<'a>
        = SliceRelation<'a, R>
    where
        R: 'a;

    #[inline]
    fn relation(&self, slot: Slot) -> SliceRelation<'_, R> {
        self.rows.relation(slot).unordered()
    }
}

impl<R> AsRef<[R]> for Rows<R> {
    fn as_ref(&self) -> &[R] {
        &self.rows
    }
}

impl<R> From<Rows<R>> for Vec<R> {
    fn from(rows: Rows<R>) -> Self {
        rows.rows
    }
}

impl<R> IntoIterator for Rows<R> {
    type Item = R;
    type IntoIter = std::vec::IntoIter<R>;

    fn into_iter(self) -> Self::IntoIter {
        self.rows.into_iter()
    }
}

impl<'a, R> IntoIterator for &'a Rows<R> {
    type Item = &'a R;
    type IntoIter = std::slice::Iter<'a, R>;

    fn into_iter(self) -> Self::IntoIter {
        self.rows.iter()
    }
}

macro_rules! equal_to {
    ($([$($generics:tt)*] $other:ty;)*) => {$(
        impl<R: PartialEq<U>, U, $($generics)*> PartialEq<$other> for Rows<R> {
            fn eq(&self, other: &$other) -> bool {
                self[..] == other[..]
            }
        }
    )*};
}

equal_to! {
    [] Rows<U>;
    [] Vec<U>;
    [const N: usize] [U; N];
}

impl<R: fmt::Debug> fmt::Debug for Rows<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.rows.fmt(f)
    }
}

impl<R> fmt::Display for Rows<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut grid = Grid::new(self.layout.names);
        for row in &self.rows {
            (self.layout.print)(row, &mut grid);
        }
        grid.fmt(f)
    }
}

#[cfg(feature = "serde")]
impl<R: serde::Serialize> serde::Serialize for Rows<R> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.rows.serialize(serializer)
    }
}
