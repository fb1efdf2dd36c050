//! The arms of the probes of `typing::probe` that turn a mistake into one error.
//!
//! Each method has a bound that nothing meets, and gives a stand-in that raises no further error. They are methods of
//! traits, since rustc's note on the bound then names the trait, and not the arm and its parameters.

use std::cmp::Ordering;

use super::{
    Addable, Borrowable, ComparesWithDecimal, Correlated, Countable, DateOperand, DecimalOperand, Divisor,
    EqualToValue, EqualWhenMissing, HasNamedFields, HasUnits, Inexact, IsSource, JoinsWith, Key, MayBeMissing, Operand,
    OrderedWhenMissing, Owned, Sortable, Spillable,
};
use crate::aggregate::Count;
use crate::aggregate::exact::Exactly;
use crate::aggregate::moments::{Comoment, Correlation};
use crate::aggregate::quantile::Quantile;
use crate::aggregate::sum::{Average, Sum};
use crate::base::error::Result;
use crate::chunk::Slot;
use crate::exchange::carried::{Item, Unencoded};
use crate::key::encoder::KeyEncoder;
use crate::key::encoding;
use crate::key::encoding::{KeyEncoding, Keyed};
use crate::key::sort::order;
use crate::key::sort::order::Ordered;
use crate::operator::window::frame::Reach;
use crate::source::collection::Pairs;
use crate::source::lend::{Brief, BriefCell};
use crate::typing::compare::Anything;
use crate::typing::probe::{Arm0, Arm2, Arm3, Arm4, Moved, Peeled};
use crate::value::date::Date;
use crate::value::decimal::{Decimal, Decimal128};
use crate::value::decimal_ops::FromUnits;

/// Brings the methods into an expansion's scope, and no name.
pub mod methods {
    pub use super::{
        BoolValue as _, BorrowedValue as _, BriefValue as _, CarriedValue as _, DateOperator as _, DecimalOnRight as _,
        DecimalOperator as _, Expression as _, JoinKey as _, Operator as _, OptionalValue as _, PairRows as _,
        TwoValues as _, Value as _,
    };
    pub use crate::source::seeks::{Fileless as _, Unindexed as _};
}

fn refused() -> ! {
    unreachable!("a query with a mistake does not build")
}

pub trait Value<'a> {
    type Input: ?Sized + 'a;
    type Presence;

    fn sum(&self, _: &mut Sum<i64>)
    where
        Self::Input: Addable,
    {
    }

    fn avg(&self, _: &mut Average<i64, Self::Presence>)
    where
        Self::Input: Addable,
    {
    }

    fn exact_sum(&self, _: &mut Sum<Exactly>)
    where
        Self::Input: Inexact,
    {
    }

    fn exact_avg(&self, _: &mut Average<Exactly, Self::Presence>)
    where
        Self::Input: Inexact,
    {
    }

    fn variance(&self, _: &mut Comoment)
    where
        Self::Input: Addable,
    {
    }

    fn quantile(&self, _: &mut Quantile<Self::Presence>, _: f64) -> Result<()>
    where
        Self::Input: Addable,
    {
        refused()
    }

    fn key(&self) -> Keyed<'a, encoding::Unkeyed<Self::Input>, Self::Presence>
    where
        Self::Input: Key,
    {
        refused()
    }

    fn order(&self) -> Ordered<'a, order::Unordered<Self::Input>, Self::Presence>
    where
        Self::Input: Sortable,
    {
        refused()
    }

    fn reach<const DESCENDING: bool, const NONE_FIRST: bool>(&self, _: Option<i64>, _: Option<i64>, _: bool) -> Reach
    where
        Self::Input: HasUnits,
    {
        refused()
    }
}

impl<'a, T: ?Sized, P> Value<'a> for Arm4<Peeled<'a, T, P>> {
    type Input = T;
    type Presence = P;
}

pub trait CarriedValue<'a> {
    type Input: ?Sized + 'a;
    type Owned;
    type Presence;

    fn carried(&self) -> Item<'a, Unencoded<Self::Owned>, Self::Presence>
    where
        Self::Input: Spillable,
    {
        refused()
    }
}

impl<'a, T, P> CarriedValue<'a> for Arm3<Peeled<'a, T, P>> {
    type Input = T;
    type Owned = T;
    type Presence = P;
}

impl<'a, T, P> CarriedValue<'a> for Arm4<Peeled<'a, [T], P>> {
    type Input = T;
    type Owned = Vec<T>;
    type Presence = P;
}

pub trait BoolValue {
    type Input;

    fn count(&self, _: &mut Count)
    where
        Self::Input: Countable,
    {
    }
}

impl<P> BoolValue for Arm0<Peeled<'_, bool, P>> {
    type Input = bool;
}

pub trait OptionalValue<'a> {
    type Inner: 'a;

    fn ordered(&self) -> &'a Anything
    where
        Self::Inner: OrderedWhenMissing,
    {
        refused()
    }

    /// Nothing compares with `Anything` on its right, so this stands in as if there were a `?`.
    fn ordered_right(&self) -> &'a Self::Inner
    where
        Self::Inner: OrderedWhenMissing,
    {
        refused()
    }

    fn equated(&self) -> &'a Anything
    where
        Self::Inner: EqualWhenMissing,
    {
        refused()
    }

    fn equated_with_value(&self) -> &'a Self::Inner
    where
        Self::Inner: EqualToValue,
    {
        refused()
    }
}

impl<'a, T> OptionalValue<'a> for Arm0<&'a Option<T>> {
    type Inner = T;
}

impl<'a, T> OptionalValue<'a> for Arm0<&'a &Option<T>> {
    type Inner = T;
}

pub trait BorrowedValue {
    type Input: ?Sized;

    fn own(&self)
    where
        Self::Input: Owned,
    {
    }
}

impl<T: ?Sized> BorrowedValue for Arm2<Moved<&T>> {
    type Input = T;
}

pub trait Expression {
    type Input;

    fn known<Unknown>(&self) -> Unknown
    where
        Self::Input: MayBeMissing,
    {
        refused()
    }

    fn relation<Unknown>(&self, _: Slot) -> Unknown
    where
        Self::Input: IsSource,
    {
        refused()
    }
}

impl<T> Expression for Arm4<Moved<T>> {
    type Input = T;
}

impl<T> Expression for Arm4<&T> {
    type Input = T;
}

pub trait TwoValues {
    type First: ?Sized;
    type Second: ?Sized;

    fn corr(&self, _: &mut Correlation)
    where
        Self::First: Correlated<Self::Second>,
    {
    }
}

impl<A: ?Sized, B: ?Sized> TwoValues for Arm4<(Option<&A>, Option<&B>)> {
    type First = A;
    type Second = B;
}

pub trait JoinKey<'a> {
    type Probed: ?Sized + 'a;
    type Built: ?Sized;
    type Presence;

    fn joined(&self) -> Keyed<'a, encoding::Unkeyed<Self::Probed>, Self::Presence>
    where
        Self::Probed: JoinsWith<Self::Built>,
    {
        refused()
    }
}

impl<'a, K: KeyEncoding, Q, C: KeyEncoding, P> JoinKey<'a> for Arm4<(Keyed<'a, K, Q>, &KeyEncoder<C, P>)> {
    type Probed = K::Item;
    type Built = C::Item;
    type Presence = Q;
}

pub trait Operator {
    type Left;
    type Right;

    fn plus(&self, _: &str) -> Result<Self::Left>
    where
        Self::Left: Operand<Self::Right>,
    {
        refused()
    }

    fn minus(&self, _: &str) -> Result<Self::Left>
    where
        Self::Left: Operand<Self::Right>,
    {
        refused()
    }

    fn times(&self, _: &str) -> Result<Self::Left>
    where
        Self::Left: Operand<Self::Right>,
    {
        refused()
    }

    fn over(&self, _: &str) -> Result<Self::Left>
    where
        Self::Left: Operand<Self::Right>,
    {
        refused()
    }

    fn modulo(&self, _: &str) -> Result<Self::Left>
    where
        Self::Left: Operand<Self::Right>,
    {
        refused()
    }

    fn left(&self, _: &str) -> Result<Self::Left>
    where
        Self::Left: Operand<Self::Right>,
    {
        refused()
    }

    fn right(&self, _: &str) -> Result<Self::Left>
    where
        Self::Left: Operand<Self::Right>,
    {
        refused()
    }
}

pub trait DateOperator {
    type Right;

    fn plus(&self, _: &str) -> Result<Date>
    where
        Self::Right: DateOperand,
    {
        refused()
    }

    fn minus(&self, _: &str) -> Result<Date>
    where
        Self::Right: DateOperand,
    {
        refused()
    }
}

impl<B> DateOperator for Arm3<Moved<(Date, B)>> {
    type Right = B;
}

pub trait DecimalOperator {
    type Left;
    type Right;

    fn over(&self, _: &str) -> Result<Self::Left>
    where
        Self::Right: Divisor,
    {
        refused()
    }

    fn plus(&self, _: &str) -> Result<Self::Left>
    where
        Self::Right: DecimalOperand,
    {
        refused()
    }

    fn minus(&self, _: &str) -> Result<Self::Left>
    where
        Self::Right: DecimalOperand,
    {
        refused()
    }

    fn times(&self, _: &str) -> Result<Self::Left>
    where
        Self::Right: DecimalOperand,
    {
        refused()
    }
}

impl<const S: u32, B> DecimalOperator for Arm3<Moved<(Decimal<S>, B)>> {
    type Left = Decimal<S>;
    type Right = B;
}

impl<const S: u32, B> DecimalOperator for Arm3<Moved<(Decimal128<S>, B)>> {
    type Left = Decimal128<S>;
    type Right = B;
}

pub trait DecimalOnRight {
    type Left;
    type Right;

    fn plus(&self, _: &str) -> Result<Self::Right>
    where
        Self::Left: DecimalOperand,
    {
        refused()
    }

    fn minus(&self, _: &str) -> Result<Self::Right>
    where
        Self::Left: DecimalOperand,
    {
        refused()
    }

    fn times(&self, _: &str) -> Result<Self::Right>
    where
        Self::Left: DecimalOperand,
    {
        refused()
    }
}

macro_rules! on_right {
    ($($left:ty),*) => {$(
        impl<D: FromUnits> DecimalOnRight for Arm3<Moved<($left, D)>> {
            type Left = $left;
            type Right = D;
        }
    )*};
}

on_right!(i8, i16, i32, isize, u8, u16, u32, u64, usize);

pub trait PairRows {
    type Rows;

    fn with_names<Unknown>(&self) -> Unknown
    where
        Self::Rows: HasNamedFields,
    {
        refused()
    }
}

impl<H, C> PairRows for Arm0<Pairs<'_, '_, H, C>> {
    type Rows = H;
}

pub trait BriefValue {
    type Input: ?Sized;

    fn lasting<Unknown>(&self) -> Unknown
    where
        Self::Input: Borrowable,
    {
        refused()
    }

    fn lasting_row(&self)
    where
        Self::Input: Borrowable,
    {
    }
}

impl<C: BriefCell> BriefValue for Arm2<Moved<(Brief, C)>> {
    type Input = C::Value;
}

impl<A, B> Operator for Arm4<Moved<(A, B)>> {
    type Left = A;
    type Right = B;
}

#[doc(hidden)]
impl<const S: u32> PartialEq<f64> for Decimal<S>
where
    f64: ComparesWithDecimal<S>,
{
    fn eq(&self, _: &f64) -> bool {
        refused()
    }
}

#[doc(hidden)]
impl<const S: u32> PartialOrd<f64> for Decimal<S>
where
    f64: ComparesWithDecimal<S>,
{
    fn partial_cmp(&self, _: &f64) -> Option<Ordering> {
        refused()
    }
}

#[doc(hidden)]
impl<const S: u32> PartialEq<f64> for Decimal128<S>
where
    f64: ComparesWithDecimal<S>,
{
    fn eq(&self, _: &f64) -> bool {
        refused()
    }
}

#[doc(hidden)]
impl<const S: u32> PartialOrd<f64> for Decimal128<S>
where
    f64: ComparesWithDecimal<S>,
{
    fn partial_cmp(&self, _: &f64) -> Option<Ordering> {
        refused()
    }
}
