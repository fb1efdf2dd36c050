//! The traits that public types have. These checks are made at build time.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::ops::Range;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};

use pipewright::*;

use crate::support::Order;

macro_rules! have {
    ([$($bounds:tt)*] $($type:ty),* $(,)?) => {
        const _: () = {
            const fn has<T: ?Sized + $($bounds)*>() {}
            $(has::<$type>();)*
        };
    };
}

have!([Copy + Debug + Display + Default + Ord + Hash] Date, Timestamp, SignedDuration, Decimal<0>, Decimal128<18>);
have!([Copy + Debug + Display + Ord + Hash] Weekday);
have!([Copy + Debug + Eq + Hash] Unit, ErrorKind);
have!([Copy + Debug + Eq] Flow, CsvStyle);
have!([Clone + Debug + Display] Explain, Profile, Rows<i32>, Error);
have!([Clone + Debug + Default] CancelToken, Table<Order>);
have!([Debug] CancelOnDrop);
have!([std::error::Error] Error);
have!([ExactSizeIterator<Item = i32>] Batch<'static, i32>);
have!([std::str::FromStr<Err = Error>] Date, Timestamp, Decimal<2>, Decimal128<2>);

have!([Send + Sync + Unpin + 'static] Error, Context<'static>, Arrow, External<Order, Arrow>);
have!([Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static]
    Date, Timestamp, SignedDuration, Decimal<2>, Decimal128<2>, Weekday, Unit, ErrorKind, Flow, CsvStyle,
    CancelToken, CancelOnDrop, Explain, Profile, Rows<String>, Stream<Range<i32>>, Csv, Ndjson, Parquet,
    Table<Order>, Batch<'static, i32>, External<Order, Csv>, External<Order, Ndjson>, External<Order, Parquet>,
);

have!([Format + Clone] Arrow, Csv, Ndjson, Parquet);
have!([TextFormat] Csv, Ndjson);
have!([Clone] External<Order, Arrow>, External<Order, Csv>, External<Order, Ndjson>, External<Order, Parquet>);
have!([Record + ReadRow + WriteRow] Order);
have!([Field]
    i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f32, f64, bool, String,
    Decimal<2>, Decimal128<2>, Date, Timestamp, SignedDuration, Option<i32>, Vec<Option<String>>,
);
have!([Paths]
    str, String, Path, PathBuf, std::ffi::OsStr, std::ffi::OsString,
    [&'static str], [String; 2], Vec<PathBuf>, &'static str, &'static &'static [PathBuf],
);

/// The bounds that generic code needs stay enough.
fn generic<P: Plan, T: ReadRow + Send, F: Format + TextFormat>(
    query: Query<P>,
    source: External<T, F>,
    paths: impl Paths,
) where
    P::Row: Record + WriteRow,
{
    let _: Result<Rows<P::Row>, Error> = query.run();
    let _: Result<Table<P::Row>, Error> = query.to_table();
    let _: Result<Vec<arrow_array::RecordBatch>, Error> = query.to_arrow();
    let _: [Result<(), Error>; 2] = [query.write_parquet("a"), query.write_csv("a", CsvStyle::Exact)];
    let _: Query<P> = query.threads(1).memory_limit(1).recursion_limit(1).progress_bar();
    let _: Result<Table<T>, Error> = Table::load(source.missing("-"));
    let _: (External<T, Csv>, External<T, Ndjson>) = (csv(&paths), ndjson(&paths));
    let _: (External<T, Parquet>, External<T, Arrow>) = (parquet(paths), arrow(Vec::<arrow_array::RecordBatch>::new()));
}
