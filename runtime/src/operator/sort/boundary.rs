//! What a sort tells the window that it sorts for.

use crate::vector::charged::ChargedVec;

pub struct Positions(pub(crate) ChargedVec<u32>);

/// What begins at a row.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Boundary {
    #[default]
    Nothing,
    Peers,
    Partition,
}

impl Boundary {
    #[inline(always)]
    pub(crate) fn new(changes_class: bool, changes_key: bool) -> Self {
        [Self::Nothing, Self::Peers, Self::Partition, Self::Partition]
            [usize::from(changes_class) * 2 + usize::from(changes_key)]
    }
}

/// The finished sort of a window's rows.
pub trait Sorted: Sync {
    /// By position, if the sort has found them on its way.
    fn boundaries(&self) -> Option<&[Boundary]>;

    /// Of the rows, by position.
    fn with_numbers(&self, read: &mut dyn FnMut(&[u32]));

    /// By number, if the sort has found them on its way.
    fn take_positions(&self) -> Option<Positions>;
}
