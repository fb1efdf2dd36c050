//! What the programs of the TPC-DS queries share. Each is a runner for `compare.py`.
//!
//! A query has its SQL's tables, subqueries and conditions, in the same order, and is never edited for speed. A
//! quotient is an `f64`, as it is in DuckDB. A sum of no values is zero where SQL has null, which changes no answer at
//! scale 1.

#[allow(missing_docs, reason = "the fields are the specification's columns")]
pub mod schema;

use std::sync::OnceLock;

use pipewright::{Plan, Query};
pub use pipewright_benches::Outcome;
use pipewright_benches::{Printed, Setting};

use self::schema::*;
use self::source::{Source, open};

#[cfg(not(feature = "parquet"))]
mod source {
    use pipewright::{ReadRow, Table};
    use pipewright_benches::Setting;

    pub type Source<T> = Table<T>;

    pub fn open<T: ReadRow + Send>(setting: &Setting, table: &str) -> Source<T> {
        setting.load(table).expect(table)
    }
}

#[cfg(feature = "parquet")]
mod source {
    use pipewright::{External, Parquet, ReadRow, parquet};
    use pipewright_benches::Setting;

    pub type Source<T> = External<T, Parquet>;

    pub fn open<T: ReadRow>(setting: &Setting, table: &str) -> Source<T> {
        parquet(setting.path(table))
    }
}

macro_rules! tables {
    ($($table:ident: $row:ty,)*) => {
        /// The tables, or their files. A table is loaded when a query that names it is made, which is before any run.
        pub struct Database {
            setting: Setting,
            $($table: OnceLock<Source<$row>>,)*
        }

        impl Database {
            /// From the arguments of the program.
            pub fn open() -> Outcome<Self> {
                Ok(Self { setting: Setting::read()?, $($table: OnceLock::new(),)* })
            }

            $(
                /// The table of this name.
                pub fn $table(&self) -> &Source<$row> {
                    self.$table.get_or_init(|| open(&self.setting, stringify!($table)))
                }
            )*
        }
    };
}

tables! {
    call_center: CallCenter,
    catalog_page: CatalogPage,
    catalog_returns: CatalogReturns,
    catalog_sales: CatalogSales,
    customer: Customer,
    customer_address: CustomerAddress,
    customer_demographics: CustomerDemographics,
    date_dim: DateDim,
    household_demographics: HouseholdDemographics,
    income_band: IncomeBand,
    inventory: Inventory,
    item: Item,
    promotion: Promotion,
    reason: Reason,
    store: Store,
    store_returns: StoreReturns,
    store_sales: StoreSales,
    time_dim: TimeDim,
    warehouse: Warehouse,
    web_page: WebPage,
    web_returns: WebReturns,
    web_sales: WebSales,
    web_site: WebSite,
}

impl Database {
    /// Answers requests for this query until the input ends.
    pub fn serve(&self, query: Query<impl Plan>) -> Outcome {
        let query = query.threads(self.setting.threads);
        self.setting.serve(|_| Some(Box::new(Printed(&query))))
    }
}

/// SQL's `round(number, digits)`.
#[inline]
pub fn round(number: f64, digits: i32) -> f64 {
    (number * 10_f64.powi(digits)).round() / 10_f64.powi(digits)
}

/// SQL's `substring(text, 1, length)`.
#[inline]
pub fn prefix(text: &str, length: usize) -> &str {
    text.char_indices().nth(length).map_or(text, |(end, _)| &text[..end])
}
