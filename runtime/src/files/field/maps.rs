//! Maps as fields. Of two entries with one key the last counts, as Parquet's specification says.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};

use super::{Cell, Field, Logical, Type};
use crate::files::columns::Column;

macro_rules! maps {
    ($([$($generics:tt)*] $map:ty;)*) => {$(
        single_column!([$($generics)*] $map);

        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Field for $map {
            fn file_type() -> Type {
                Type::of_map(K::file_type(), V::file_type())
            }

            fn from_cell(cell: Cell<'_>) -> Result<Self, String> {
                let Cell::List(entries) = cell else { return Err("is missing".to_owned()) };
                let entries = entries.into_iter().map(Cell::into_fields);
                entries.map(|mut next| Ok((K::from_cell(next())?, V::from_cell(next())?))).collect()
            }

            fn from_column(column: &Column, row: usize) -> Self {
                let (entries, rows) = column.items(row);
                rows.map(|row| (entries.field::<(), K>(0, row), entries.field::<(), V>(1, row))).collect()
            }

            fn to_cell(&self) -> Cell<'_> {
                Cell::of_list(self.iter().map(|(key, value)| entry(key.to_cell(), value.to_cell())).collect())
            }
        }
    )*};
}

maps! {
    [K: Field + Hash + Eq, V: Field, S: BuildHasher + Default] HashMap<K, V, S>;
    [K: Field + Ord, V: Field] BTreeMap<K, V>;
}

fn entry<'a>(key: Cell<'a>, value: Cell<'a>) -> Cell<'a> {
    match key {
        Cell::Missing => Cell::Unfit("is a map with the key `None`".to_owned()),
        key => Cell::of_struct(vec![key, value]),
    }
}

impl Type {
    pub(crate) fn of_map(key: Self, value: Self) -> Self {
        let entry = Self::of_struct(&["", ""], vec![("key", key), ("value", value)]);
        Self { is_built_in: false, ..Self::of_list(Self { logical: Logical::Entry, ..entry }) }
    }
}
