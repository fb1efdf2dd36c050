//! A source whose scan an index can narrow.
//!
//! An index only spares work: it may give too many rows, since the conditions that it stands for are still tested.

use super::Resident;
use crate::run::context::Context;

pub trait Indexed: Sync {
    /// Gives the indexes the constants that their fields are compared with. It comes before any other keys.
    fn seek_constants(&self);

    /// Narrows the scan by the keys that its indexes have been given, if they are few. Returns whether it has.
    fn narrow(&self, context: &Context) -> bool;

    /// The rows that its comparisons with constants leave, for a look before the scan, if they are no more than `most`.
    fn ahead(&self, most: usize) -> Option<&dyn Resident>;
}
