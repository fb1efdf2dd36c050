//! Queries over your own Rust data, planned at build time and run as parallel push pipelines.
//!
//! ```
//! use pipewright::query;
//!
//! struct Order { customer: u32, total: i64 }
//! struct Customer { id: u32, name: String }
//!
//! let customers = [Customer { id: 1, name: "Ada".into() }, Customer { id: 2, name: "Grace".into() }];
//! let orders = [Order { customer: 1, total: 30 }, Order { customer: 2, total: 50 }, Order { customer: 1, total: 45 }];
//!
//! let top = query! {
//!     from o in &orders
//!     join c in &customers on o.customer == c.id
//!     group by c.name
//!     select c.name, revenue: sum(o.total)
//!     order by revenue desc
//! }
//! .run()?;
//!
//! assert_eq!((top[0].name.as_str(), top[0].revenue), ("Ada", 75));
//! # Ok::<(), pipewright::Error>(())
//! ```
//!
//! [`query!`] describes the language and [`Query`] the ways to run it. A [`Table`] is the fastest
//! source; [`Source`] and [`Sink`] connect a query to anything else.

mod base;
mod chunk;
#[cfg(feature = "cluster")]
mod cluster;
mod driver;
mod macros;
mod memory;
mod pipeline;
mod query;
mod run;
mod sink;
mod source;
mod table;
mod value;
mod vector;

// What these make `pub` is for the code that `query!` emits, and is no part of the API.
#[allow(missing_docs)]
mod aggregate;
#[allow(missing_docs)]
mod encoding;
#[allow(missing_docs)]
mod exchange;
#[cfg(feature = "arrow")]
#[allow(missing_docs)]
mod files;
#[allow(missing_docs)]
mod key;
#[allow(missing_docs)]
mod operator;
#[allow(missing_docs)]
mod typing;

/// No part of the API. Build errors name its traits.
#[doc(hidden)]
#[allow(missing_docs)]
pub mod rules;

#[doc(hidden)]
#[path = "private/mod.rs"]
pub mod __private;

pub use aggregate::user::Aggregate;
pub use base::cancel::{CancelOnDrop, CancelToken};
pub use base::error::{Error, ErrorKind};
pub use pipeline::Flow;
/// Lets a struct with named fields be stored in a [`Table`].
///
/// With a file or Arrow feature, it can also be read and written if its fields are all `Field`s.
///
/// | attribute | on | meaning |
/// | --- | --- | --- |
/// | `#[record(rename = "Unit price")]` | a field | The name of its column. |
/// | `#[record(text)]` | a field | Files hold it as text, through `FromStr` and `Display`. |
/// | `#[record(serde)]` | a field | Files hold it as JSON, through `Deserialize` and, for writing, `Serialize`. |
/// | `#[record(file)]`, `#[record(line)]` | a field | It is read from no column, and holds the row's file or its line. |
/// | `#[record(key)]` | one or more fields | They are the key in a [`KeyedTable`]. |
/// | `#[record(index)]` | any field of a struct with a key | A `KeyedTable` can find its rows by that field. |
/// | `#[record(rename_all = "camelCase")]` | the struct | The case of all names, spelt as in serde. |
/// | `#[record(crate = other_name)]` | the struct | The name of this crate, if the dependency is renamed. |
pub use pipewright_macros::Record;
pub use query::explain::Explain;
pub use query::page::Page;
pub use query::profile::Profile;
pub use query::row_source::RowSource;
pub use query::rows::Rows;
pub use query::{Plan, Query};
pub use run::context::Context;
pub use sink::{Batch, Sink};
pub use source::channel::{Channel, channel};
pub use source::custom::{Source, Stream, stream};
pub use table::keyed::changes::Change;
pub use table::keyed::{Keyed, KeyedTable};
pub use table::{Record, Table};
pub use value::date::{Date, Unit, Weekday};
pub use value::decimal::{Decimal, Decimal128};
pub use value::duration::SignedDuration;
pub use value::timestamp::Timestamp;

#[cfg(feature = "parquet")]
pub use ::parquet;
#[cfg(feature = "cluster")]
pub use cluster::{Cluster, builder::ClusterBuilder};
#[cfg(feature = "arrow")]
pub use files::arrow::{Arrow, arrow};
#[cfg(feature = "cloud")]
pub use files::cloud::Remote;
#[cfg(any(feature = "parquet", feature = "__text"))]
pub use files::describe::describe;
#[cfg(feature = "arrow")]
pub use files::field::{EpochUnit, Field, ReadRow, WriteRow};
#[cfg(feature = "arrow")]
pub use files::format::{External, Format};
#[cfg(feature = "__files")]
pub use files::inputs::{Input, Paths};
#[cfg(feature = "parquet")]
pub use files::parquet::{Parquet, parquet};
#[cfg(feature = "__text")]
pub use files::text::TextFormat;
#[cfg(feature = "__text")]
pub use files::text::bad_rows::{BadRow, Tolerant};
#[cfg(feature = "csv")]
pub use files::text::csv::{Csv, CsvFormat, Quoting, csv};
#[cfg(feature = "ndjson")]
pub use files::text::json::{JsonFormat, Ndjson, ndjson};
/// Lets files hold an enum without data, a newtype, or a type that converts to and from text.
///
/// An enum is stored as the name of its variant, and read ignoring letter case and punctuation. It
/// takes `rename` and `rename_all` as [`Record`](macro@Record) does. A newtype is stored as its
/// field. With `#[record(text)]`, any type is stored through `Display` and `FromStr`.
#[cfg(feature = "arrow")]
pub use pipewright_macros::Field;
#[cfg(any(feature = "parquet", feature = "__text"))]
pub use query::write::target::{DataSet, Target, partition_by};
#[cfg(feature = "csv")]
pub use query::write::text::csv::CsvStyle;
#[cfg(feature = "json")]
pub use serde_json;
#[cfg(feature = "cluster")]
pub use source::shard::{Shard, shard};
#[cfg(feature = "arrow")]
pub use {arrow_array, arrow_schema};
