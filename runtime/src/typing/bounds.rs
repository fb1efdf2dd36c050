//! A comparison of a column with a constant, tested on the least and the greatest value of some rows.

use std::cmp::Ordering;

use super::probe::{Arm0, Arm1, Arm2, Arm3};
use super::view::Text;
use crate::value::word::Word;

/// What a kernel has found of those two.
pub struct BoundsTest {
    /// If either is false, none of the rows can pass.
    pub passes: [bool; 2],
    /// Of an equality.
    pub sought: Option<Sought>,
    /// Whether the kernel is to give its constant to the index of its column. It then gets no rows.
    pub seeks: bool,
}

/// A constant in the form in which its column holds it.
#[cfg_attr(not(feature = "parquet"), allow(dead_code))]
pub enum Sought {
    Word(i64),
    Text(String),
}

impl Default for BoundsTest {
    fn default() -> Self {
        Self { passes: [true; 2], sought: None, seeks: false }
    }
}

impl BoundsTest {
    pub(crate) fn may_pass(&self) -> bool {
        self.passes == [true; 2]
    }
}

#[inline]
fn allows(order: Option<Ordering>, is_least: bool) -> bool {
    order.is_none_or(|order| if is_least { order.is_le() } else { order.is_ge() })
}

impl<A: Word + PartialOrd> Arm0<(Option<&A>, Option<&A>)> {
    /// Whether a column with this least value, or else greatest, can hold the constant.
    #[inline]
    pub fn may_equal(&self, is_least: bool, sought: &mut Option<Sought>) -> bool {
        let (Some(end), Some(constant)) = *self.get() else { return true };
        *sought = Some(Sought::Word(constant.to_word()));
        allows(end.partial_cmp(constant), is_least)
    }
}

impl<A: Text + ?Sized, B: Text + ?Sized> Arm1<(Option<&A>, Option<&B>)> {
    #[inline]
    pub fn may_equal(&self, is_least: bool, sought: &mut Option<Sought>) -> bool {
        let (Some(end), Some(constant)) = *self.get() else { return true };
        sought.get_or_insert_with(|| Sought::Text(constant.text().to_owned()));
        allows(end.text().partial_cmp(constant.text()), is_least)
    }
}

impl<A: PartialOrd<B> + ?Sized, B: ?Sized> Arm2<(Option<&A>, Option<&B>)> {
    #[inline]
    pub fn may_equal(&self, is_least: bool, _: &mut Option<Sought>) -> bool {
        let (Some(end), Some(constant)) = *self.get() else { return true };
        allows(end.partial_cmp(constant), is_least)
    }
}

impl<A: ?Sized, B: ?Sized> Arm3<(Option<&A>, Option<&B>)> {
    pub fn may_equal(&self, _: bool, _: &mut Option<Sought>) -> bool {
        true
    }
}
