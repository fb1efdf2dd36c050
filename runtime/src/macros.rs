//! The exported macros. They pass `$crate` on, so that the dependency can have any name.

/// Builds a [`Query`](crate::Query).
///
/// Clauses run top to bottom, and may repeat in any order. Expressions are Rust, and the local
/// variables that they name are the query's parameters.
///
/// | clause | meaning |
/// | --- | --- |
/// | `from o in SOURCE` | Starts the query. |
/// | `[left \| right \| full \| asof] join c in SOURCE on COND` | A join. Its equalities are the keys. |
/// | `where COND`, `where let PATTERN = EXPR` | A filter. `x?` makes it unknown where `x` is `None`. |
/// | `let PATTERN = EXPR` | A computed column, or several. |
/// | `group by o.region, year: EXPR` | Groups, for aggregates such as `count()` and `sum(x)`. |
/// | `select o.id, name: EXPR` | Anonymous rows. Also `select Struct { .. }`, and `select EXPR` for plain values. |
/// | `select ref ..` | The same, borrowing from the sources. |
/// | `distinct` | Drops duplicate rows. |
/// | `order by a desc, b nulls first` | A stable sort. |
/// | `offset N`, `limit N [per KEY]` | Skips or keeps the first rows. |
/// | `union`, `intersect`, `except` `[all] (QUERY)` | Set operations. |
/// | `with [recursive] name = (QUERY)` | Names a query, before the first `from`. |
///
/// A call that names no column runs once. To run it for each row, write `each` before it.
///
/// With `partitioned` before its first clause, after any `move`, a query spills to the disk at its
/// [memory limit](crate::Query::memory_limit).
///
/// The manual's `language.md` has the rest: missing values, aggregates, windows and subqueries.
///
/// ```
/// use pipewright::query;
///
/// let words = ["push", "pull", "sink", "combine", "finalize"];
/// let least = 2;
/// let lengths = query! {
///     from w in &words
///     group by length: w.len()
///     where count() >= least
///     select (length, min(w))
/// };
/// assert_eq!(lengths.one()?, (4, "pull".to_owned()));
/// # Ok::<(), pipewright::Error>(())
/// ```
#[macro_export]
macro_rules! query {
    ($($query:tt)*) => { $crate::__private::query! { $crate $($query)* } };
}

/// A [`Date`](crate::Date), checked at build time.
///
/// ```
/// assert_eq!(pipewright::date!(1995-03-15).year(), 1995);
/// ```
#[macro_export]
macro_rules! date {
    ($($date:tt)*) => { $crate::__private::date!($crate $($date)*) };
}

/// A [`Decimal`](crate::Decimal), whose scale is the number of digits written after the point.
///
/// ```
/// let rate: pipewright::Decimal<2> = pipewright::dec!(0.05);
/// assert_eq!(rate.units(), 5);
/// ```
#[macro_export]
macro_rules! dec {
    ($($number:tt)*) => { $crate::__private::dec!($crate $($number)*) };
}

/// Declares the struct of anonymous rows.
#[doc(hidden)]
#[macro_export]
macro_rules! __anonymous_row {
    ($visibility:vis $row:ident { $($field:ident $name:literal : $type:ident),* }) => {
        #[derive(::core::fmt::Debug, ::core::clone::Clone, ::core::cmp::PartialEq, ::core::cmp::Eq, ::core::hash::Hash)]
        $visibility struct $row<$($type),*> { $(pub $field: $type),* }
        impl<$($type: $crate::__private::Encode),*> $crate::__private::Encode for $row<$($type),*> {
            fn encode(&self, out: &mut ::std::vec::Vec<u8>) {
                $($type::encode(&self.$field, out);)*
            }

            fn decode(bytes: &mut &[u8]) -> Self {
                $row { $($field: $type::decode(bytes)),* }
            }
        }
        impl<$($type: $crate::__private::Plain),*> $crate::Record for $row<$($type),*> {
            type Columns = $row<$($crate::__private::PlainColumn<$type>),*>;

            fn no_columns() -> Self::Columns {
                $row { $($field: $crate::__private::PlainColumn::EMPTY),* }
            }

            fn push_to(self, columns: &mut Self::Columns) {
                $($crate::__private::Column::push(&mut columns.$field, self.$field);)*
            }

            fn append_plain(columns: &mut Self::Columns, other: Self::Columns) {
                $($crate::__private::Column::append_plain(&mut columns.$field, other.$field);)*
            }

            fn rebuild(columns: &Self::Columns, row: usize) -> Self {
                $row { $($field: $crate::__private::Column::value(&columns.$field, row)),* }
            }
        }
        $crate::__if_external! {
            impl<$($type: $crate::Field),*> $crate::WriteRow for $row<$($type),*> {
                const GATHERED: ::core::option::Option<&'static [&'static str]> =
                    $crate::__private::Some(&[$($name),*]);
                fn columns() -> ::std::vec::Vec<(&'static str, $crate::__private::Type)> {
                    ::std::vec![$(($name, $type::file_type())),*]
                }

                fn cells(&self, each: &mut dyn FnMut($crate::__private::Cell<'_>)) {
                    $(each($type::to_cell(&self.$field));)*
                }
            }
            impl<$($type: $crate::Field),*> $crate::Field for $row<$($type),*> {
                fn file_type() -> $crate::__private::Type {
                    $crate::__private::Type::of_struct(&[$($name),*], <Self as $crate::WriteRow>::columns())
                }

                fn from_cell(cell: $crate::__private::Cell<'_>) -> ::core::result::Result<Self, ::std::string::String> {
                    let mut next = cell.into_fields();
                    $crate::__private::Ok($row { $($field: $type::from_cell(next())?),* })
                }

                fn to_cell(&self) -> $crate::__private::Cell<'_> {
                    $crate::__private::Cell::of_struct(::std::vec![$($type::to_cell(&self.$field)),*])
                }
            }
        }
        $crate::__serialize_row!($row { $($field $name: $type),* });
    };
}

// The feature is this crate's, so the test for it cannot be part of an expansion.
#[cfg(feature = "serde")]
#[doc(hidden)]
#[macro_export]
macro_rules! __serialize_row {
    ($row:ident { $($field:ident $name:literal : $type:ident),* }) => {
        impl<$($type: $crate::__private::serde::Serialize),*> $crate::__private::serde::Serialize for $row<$($type),*> {
            fn serialize<S: $crate::__private::serde::Serializer>(
                &self,
                to: S,
            ) -> ::core::result::Result<S::Ok, S::Error> {
                use $crate::__private::serde::ser::SerializeStruct as _;
                let mut row = to.serialize_struct("Row", [$($name),*].len())?;
                $(row.serialize_field($name, &self.$field)?;)*
                row.end()
            }
        }
    };
}

#[cfg(not(feature = "serde"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __serialize_row {
    ($($row:tt)*) => {};
}

#[cfg(feature = "arrow")]
#[doc(hidden)]
#[macro_export]
macro_rules! __if_external {
    ($($code:tt)*) => { $($code)* };
}

#[cfg(not(feature = "arrow"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __if_external {
    ($($code:tt)*) => {};
}
