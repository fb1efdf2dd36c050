//! What a query asks of its types, with the message for each. No type meets the empty traits: see `refusals`.

pub mod refusals;
pub mod warnings;

pub use crate::operator::repeat::List;
pub use crate::typing::missing::Condition;

#[diagnostic::on_unimplemented(
    message = "cannot add up values of type `{Self}`",
    label = "not a number",
    note = "`sum` and `avg` take integers, floats, decimals and durations; `sum` also takes any type that is `Clone + Sum`"
)]
pub trait Addable {}

#[diagnostic::on_unimplemented(message = "`corr` takes two numbers", label = "one of its arguments is not a number")]
pub trait Correlated<Other: ?Sized> {}

#[diagnostic::on_unimplemented(
    message = "counting a `bool` would count `false` too",
    label = "this is a `bool`",
    note = "to count the rows where it is true, write `count(where ..)`"
)]
pub trait Countable {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a key",
    label = "not a key",
    note = "a key is a float, or any type that is `Clone + Hash + Eq + Send + Sync`"
)]
pub trait Key {}

#[diagnostic::on_unimplemented(
    message = "a `partitioned` query cannot write values of type `{Self}` to the disk",
    label = "this crosses a join, a grouping, a sort or a window",
    note = "it takes numbers, text, dates, any `Field`, a `Record` of such, and options, lists, maps and tuples of those",
    note = "with the feature `serde`, it also takes any type that is `Serialize + DeserializeOwned`"
)]
pub trait Spillable {}

#[diagnostic::on_unimplemented(
    message = "values of type `{Self}` have no order",
    label = "cannot be ordered",
    note = "`order by`, `min` and `max` take a float, or any type that is `Clone + Ord + Send + Sync`"
)]
pub trait Sortable {}

#[diagnostic::on_unimplemented(
    message = "a `range` frame cannot count in values of type `{Self}`",
    label = "not a number, a date or a time",
    note = "to count rows, write `rows` in place of `range`"
)]
pub trait HasUnits {}

#[diagnostic::on_unimplemented(
    message = "a query cannot read rows from `{Self}`",
    label = "not a source",
    note = "a source is a slice, table, collection of `std`, range, query whose plan is `Sync`, earlier result, `Source`, or iterator that is `Clone + Send`",
    note = "to read another iterator or collection, write `stream(..)` around it; a `shard(..)` needs a `partitioned` query"
)]
pub trait IsSource {}

#[diagnostic::on_unimplemented(
    message = "`?` in a query needs an `Option`, and this is `{Self}`",
    label = "not an `Option`",
    note = "to unwrap a `Result` or stop the query, write `.or_fail()`"
)]
pub trait MayBeMissing {}

#[diagnostic::on_unimplemented(
    message = "a result owns its data, and `{Self}` is not `Clone`",
    label = "this would have to be cloned",
    note = "select the fields that are needed, or derive `Clone`"
)]
pub trait Owned {}

#[diagnostic::on_unimplemented(
    message = "this value may be missing, and Rust would order `None` before every other",
    label = "this is an `Option<{Self}>`",
    note = "write `?` after it, so that a missing value makes the comparison unknown"
)]
pub trait OrderedWhenMissing {}

#[diagnostic::on_unimplemented(
    message = "both sides may be missing: say whether `None` equals `None`",
    label = "this is an `Option<{Self}>`",
    note = "with `a? == b?` it does not, and with `a.same_as(b)` it does"
)]
pub trait EqualWhenMissing {}

#[diagnostic::on_unimplemented(
    message = "this operator does not take `{Self}` and `{Right}`",
    label = "no operator for these two types",
    note = "write `?` after a value that may be missing",
    note = "convert one of two kinds of number with `as` or `.to_f64()`, or write a decimal as `dec!(0.5)`"
)]
pub trait Operand<Right> {}

#[diagnostic::on_unimplemented(
    message = "cannot join `{Self}` with `{Other}`",
    label = "this side is `{Self}`, and the other is `{Other}`",
    note = "keys join if they have one type, or are both integers or decimals, or both text"
)]
pub trait JoinsWith<Other: ?Sized> {}

#[diagnostic::on_unimplemented(
    message = "a decimal cannot be compared with a float",
    label = "one side is exact, and the other is not",
    note = "write a decimal as `dec!(0.5)`, or convert one with `.to_f64()`"
)]
pub trait ComparesWithDecimal<const SCALE: u32> {}

#[diagnostic::on_unimplemented(
    message = "this value may be missing, and what it is compared with is not",
    label = "this is an `Option<{Self}>`",
    note = "write `?` after it, so that a missing value makes the comparison unknown, or compare it with `Some(..)`"
)]
pub trait EqualToValue {}

#[diagnostic::on_unimplemented(
    message = "`+` and `-` do not take a `Date` and `{Self}`",
    label = "a date has no unit to count in",
    note = "write `date.add_days(n)` or `date.add_months(n)`, and `a.days_since(b)` for the days between two dates"
)]
pub trait DateOperand {}

#[diagnostic::on_unimplemented(
    message = "`/` does not take a decimal, since the quotient need not be exact",
    label = "this would have to round",
    note = "write `a.div_round::<2>(b)` for two decimal places, or `a.to_f64() / b.to_f64()` for a float"
)]
pub trait Divisor {}

#[diagnostic::on_unimplemented(
    message = "a decimal is computed with decimals and `i64`, and this is `{Self}`",
    label = "no operator for these two types",
    note = "write `i64::from(n)` for another integer, `dec!(0.5)` for a fraction, and `?` after a value that may be missing"
)]
pub trait DecimalOperand {}

#[diagnostic::on_unimplemented(
    message = "the rows of a map are pairs of a key and a value, and have no named fields",
    label = "these rows are pairs",
    note = "write `from (key, value) in &map`, or `from value in map.values()`"
)]
pub trait HasNamedFields {}

#[diagnostic::on_unimplemented(
    message = "`select ref` cannot borrow this `{Self}`, since it ends with the query",
    label = "nothing outside the query holds it",
    note = "a table has no whole rows to lend: select their fields",
    note = "nor can a result borrow from a file, a stream, a key, or a source that has no `&` before it: leave out `ref`"
)]
pub trait Borrowable {}

#[diagnostic::on_unimplemented(
    message = "`exact` is for floats, and this is `{Self}`",
    label = "not a float",
    note = "the totals of integers and decimals are always exact: leave it out"
)]
pub trait Inexact {}
