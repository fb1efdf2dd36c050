//! Generates the tables in process, with the `tpchgen` crate.

use indicatif::ProgressBar;
use pipewright::{Date, Decimal};
use tpchgen::dates::TPCHDate;
use tpchgen::generators as tpch;

use super::Database;
use super::schema::*;

/// In all tables together, at scale 1.
const ROWS: f64 = 8_661_245.0;

impl Database {
    /// Shows its progress if standard error is a terminal.
    pub fn generate(scale: f64) -> Self {
        Self::generate_part(scale, 0, 1)
    }

    /// One of several consecutive parts of each table, from 0. The regions and nations are whole in each.
    pub fn generate_part(scale: f64, own: usize, parts: usize) -> Self {
        let bar = if own == 0 { ProgressBar::new((ROWS * scale) as u64 / parts as u64) } else { ProgressBar::hidden() };
        let (mut db, own, parts) = (Self { scale, ..Self::default() }, own as i32 + 1, parts as i32);
        macro_rules! fill {
            ($($table:ident: $generator:ident),*) => {{$(
                db.$table.extend(tpch::$generator::new(scale, own, parts).iter().inspect(|_| bar.inc(1)).map($table));
            )*}};
        }
        rayon::join(
            || fill!(lineitem: LineItemGenerator),
            || {
                fill!(region: RegionGenerator, nation: NationGenerator, supplier: SupplierGenerator);
                fill!(customer: CustomerGenerator, part: PartGenerator, partsupp: PartSuppGenerator);
                fill!(orders: OrderGenerator);
            },
        );
        bar.finish_and_clear();
        db
    }
}

fn date(date: TPCHDate) -> Date {
    Date::from_epoch_days(date.to_unix_epoch()).expect("TPC-H dates are in the 1990s")
}

fn region(row: tpch::Region<'_>) -> Region {
    Region { regionkey: row.r_regionkey, name: row.r_name.to_string(), comment: row.r_comment.to_string() }
}

fn nation(row: tpch::Nation<'_>) -> Nation {
    Nation {
        nationkey: row.n_nationkey,
        name: row.n_name.to_string(),
        regionkey: row.n_regionkey,
        comment: row.n_comment.to_string(),
    }
}

fn supplier(row: tpch::Supplier) -> Supplier {
    Supplier {
        suppkey: row.s_suppkey,
        name: row.s_name.to_string(),
        address: row.s_address.to_string(),
        nationkey: row.s_nationkey,
        phone: row.s_phone.to_string(),
        acctbal: Decimal::from_units(row.s_acctbal.0),
        comment: row.s_comment,
    }
}

fn customer(row: tpch::Customer<'_>) -> Customer {
    Customer {
        custkey: row.c_custkey,
        name: row.c_name.to_string(),
        address: row.c_address.to_string(),
        nationkey: row.c_nationkey,
        phone: row.c_phone.to_string(),
        acctbal: Decimal::from_units(row.c_acctbal.0),
        mktsegment: row.c_mktsegment.to_string(),
        comment: row.c_comment.to_string(),
    }
}

fn part(row: tpch::Part<'_>) -> Part {
    Part {
        partkey: row.p_partkey,
        name: row.p_name.to_string(),
        mfgr: row.p_mfgr.to_string(),
        brand: row.p_brand.to_string(),
        kind: row.p_type.to_string(),
        size: row.p_size,
        container: row.p_container.to_string(),
        retailprice: Decimal::from_units(row.p_retailprice.0),
        comment: row.p_comment.to_string(),
    }
}

fn partsupp(row: tpch::PartSupp<'_>) -> PartSupp {
    PartSupp {
        partkey: row.ps_partkey,
        suppkey: row.ps_suppkey,
        availqty: row.ps_availqty,
        supplycost: Decimal::from_units(row.ps_supplycost.0),
        comment: row.ps_comment.to_string(),
    }
}

fn orders(row: tpch::Order<'_>) -> Order {
    Order {
        orderkey: row.o_orderkey,
        custkey: row.o_custkey,
        orderstatus: row.o_orderstatus.to_string(),
        totalprice: Decimal::from_units(row.o_totalprice.0),
        orderdate: date(row.o_orderdate),
        orderpriority: row.o_orderpriority.to_string(),
        clerk: row.o_clerk.to_string(),
        shippriority: row.o_shippriority,
        comment: row.o_comment.to_string(),
    }
}

fn lineitem(row: tpch::LineItem<'_>) -> LineItem {
    LineItem {
        orderkey: row.l_orderkey,
        partkey: row.l_partkey,
        suppkey: row.l_suppkey,
        linenumber: row.l_linenumber,
        quantity: Decimal::from_units(row.l_quantity * 100),
        extendedprice: Decimal::from_units(row.l_extendedprice.0),
        discount: Decimal::from_units(row.l_discount.0),
        tax: Decimal::from_units(row.l_tax.0),
        returnflag: row.l_returnflag.to_string(),
        linestatus: row.l_linestatus.to_string(),
        shipdate: date(row.l_shipdate),
        commitdate: date(row.l_commitdate),
        receiptdate: date(row.l_receiptdate),
        shipinstruct: row.l_shipinstruct.to_string(),
        shipmode: row.l_shipmode.to_string(),
        comment: row.l_comment.to_string(),
    }
}
