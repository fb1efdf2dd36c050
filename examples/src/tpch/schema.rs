//! The rows of the eight tables.

use pipewright::{Date, Decimal, Record};

#[derive(Record)]
pub struct Region {
    #[record(rename = "r_regionkey")]
    pub regionkey: i64,
    #[record(rename = "r_name")]
    pub name: String,
    #[record(rename = "r_comment")]
    pub comment: String,
}

#[derive(Record)]
pub struct Nation {
    #[record(rename = "n_nationkey")]
    pub nationkey: i64,
    #[record(rename = "n_name")]
    pub name: String,
    #[record(rename = "n_regionkey")]
    pub regionkey: i64,
    #[record(rename = "n_comment")]
    pub comment: String,
}

#[derive(Record)]
pub struct Supplier {
    #[record(rename = "s_suppkey")]
    pub suppkey: i64,
    #[record(rename = "s_name")]
    pub name: String,
    #[record(rename = "s_address")]
    pub address: String,
    #[record(rename = "s_nationkey")]
    pub nationkey: i64,
    #[record(rename = "s_phone")]
    pub phone: String,
    #[record(rename = "s_acctbal")]
    pub acctbal: Decimal<2>,
    #[record(rename = "s_comment")]
    pub comment: String,
}

#[derive(Record)]
pub struct Customer {
    #[record(rename = "c_custkey")]
    pub custkey: i64,
    #[record(rename = "c_name")]
    pub name: String,
    #[record(rename = "c_address")]
    pub address: String,
    #[record(rename = "c_nationkey")]
    pub nationkey: i64,
    #[record(rename = "c_phone")]
    pub phone: String,
    #[record(rename = "c_acctbal")]
    pub acctbal: Decimal<2>,
    #[record(rename = "c_mktsegment")]
    pub mktsegment: String,
    #[record(rename = "c_comment")]
    pub comment: String,
}

#[derive(Record)]
pub struct Part {
    #[record(rename = "p_partkey")]
    pub partkey: i64,
    #[record(rename = "p_name")]
    pub name: String,
    #[record(rename = "p_mfgr")]
    pub mfgr: String,
    #[record(rename = "p_brand")]
    pub brand: String,
    #[record(rename = "p_type")]
    pub kind: String,
    #[record(rename = "p_size")]
    pub size: i32,
    #[record(rename = "p_container")]
    pub container: String,
    #[record(rename = "p_retailprice")]
    pub retailprice: Decimal<2>,
    #[record(rename = "p_comment")]
    pub comment: String,
}

#[derive(Record)]
pub struct PartSupp {
    #[record(rename = "ps_partkey")]
    pub partkey: i64,
    #[record(rename = "ps_suppkey")]
    pub suppkey: i64,
    #[record(rename = "ps_availqty")]
    pub availqty: i32,
    #[record(rename = "ps_supplycost")]
    pub supplycost: Decimal<2>,
    #[record(rename = "ps_comment")]
    pub comment: String,
}

#[derive(Record)]
pub struct Order {
    #[record(rename = "o_orderkey")]
    pub orderkey: i64,
    #[record(rename = "o_custkey")]
    pub custkey: i64,
    #[record(rename = "o_orderstatus")]
    pub orderstatus: String,
    #[record(rename = "o_totalprice")]
    pub totalprice: Decimal<2>,
    #[record(rename = "o_orderdate")]
    pub orderdate: Date,
    #[record(rename = "o_orderpriority")]
    pub orderpriority: String,
    #[record(rename = "o_clerk")]
    pub clerk: String,
    #[record(rename = "o_shippriority")]
    pub shippriority: i32,
    #[record(rename = "o_comment")]
    pub comment: String,
}

#[derive(Record)]
pub struct LineItem {
    #[record(rename = "l_orderkey")]
    pub orderkey: i64,
    #[record(rename = "l_partkey")]
    pub partkey: i64,
    #[record(rename = "l_suppkey")]
    pub suppkey: i64,
    #[record(rename = "l_linenumber")]
    pub linenumber: i32,
    #[record(rename = "l_quantity")]
    pub quantity: Decimal<2>,
    #[record(rename = "l_extendedprice")]
    pub extendedprice: Decimal<2>,
    #[record(rename = "l_discount")]
    pub discount: Decimal<2>,
    #[record(rename = "l_tax")]
    pub tax: Decimal<2>,
    #[record(rename = "l_returnflag")]
    pub returnflag: String,
    #[record(rename = "l_linestatus")]
    pub linestatus: String,
    #[record(rename = "l_shipdate")]
    pub shipdate: Date,
    #[record(rename = "l_commitdate")]
    pub commitdate: Date,
    #[record(rename = "l_receiptdate")]
    pub receiptdate: Date,
    #[record(rename = "l_shipinstruct")]
    pub shipinstruct: String,
    #[record(rename = "l_shipmode")]
    pub shipmode: String,
    #[record(rename = "l_comment")]
    pub comment: String,
}
