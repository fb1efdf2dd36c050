//! The rows of the eight tables.

use pipewright::{Date, Decimal, Record};

#[derive(Record)]
pub struct Region {
    pub regionkey: i64,
    pub name: String,
    pub comment: String,
}

#[derive(Record)]
pub struct Nation {
    pub nationkey: i64,
    pub name: String,
    pub regionkey: i64,
    pub comment: String,
}

#[derive(Record)]
pub struct Supplier {
    pub suppkey: i64,
    pub name: String,
    pub address: String,
    pub nationkey: i64,
    pub phone: String,
    pub acctbal: Decimal<2>,
    pub comment: String,
}

#[derive(Record)]
pub struct Customer {
    pub custkey: i64,
    pub name: String,
    pub address: String,
    pub nationkey: i64,
    pub phone: String,
    pub acctbal: Decimal<2>,
    pub mktsegment: String,
    pub comment: String,
}

#[derive(Record)]
pub struct Part {
    pub partkey: i64,
    pub name: String,
    pub mfgr: String,
    pub brand: String,
    pub kind: String,
    pub size: i32,
    pub container: String,
    pub retailprice: Decimal<2>,
    pub comment: String,
}

#[derive(Record)]
pub struct PartSupp {
    pub partkey: i64,
    pub suppkey: i64,
    pub availqty: i32,
    pub supplycost: Decimal<2>,
    pub comment: String,
}

#[derive(Record)]
pub struct Order {
    pub orderkey: i64,
    pub custkey: i64,
    pub orderstatus: String,
    pub totalprice: Decimal<2>,
    pub orderdate: Date,
    pub orderpriority: String,
    pub clerk: String,
    pub shippriority: i32,
    pub comment: String,
}

#[derive(Record)]
pub struct LineItem {
    pub orderkey: i64,
    pub partkey: i64,
    pub suppkey: i64,
    pub linenumber: i32,
    pub quantity: Decimal<2>,
    pub extendedprice: Decimal<2>,
    pub discount: Decimal<2>,
    pub tax: Decimal<2>,
    pub returnflag: String,
    pub linestatus: String,
    pub shipdate: Date,
    pub commitdate: Date,
    pub receiptdate: Date,
    pub shipinstruct: String,
    pub shipmode: String,
    pub comment: String,
}
