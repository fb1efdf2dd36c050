//! The 22 queries, with the specification's validation parameters.
//!
//! Each is as its SQL has it: the same tables, subqueries and conditions, in the same order. The module that
//! includes this file says what its tables are, and what `query!` is.
#![allow(missing_docs)]

use pipewright::{Plan, Query, date, dec};

use super::{Database, Timed, query};

/// The query with this number, from 1 to 22.
pub fn numbered(number: usize, db: &Database, threads: usize) -> Option<Box<dyn Timed + '_>> {
    macro_rules! pick {
        ($($number:literal $query:ident)*) => {
            match number {
                $($number => Some(Box::new($query(db).threads(threads))),)*
                _ => None,
            }
        };
    }
    pick!(1 q1 2 q2 3 q3 4 q4 5 q5 6 q6 7 q7 8 q8 9 q9 10 q10 11 q11 12 q12 13 q13 14 q14 15 q15 16 q16 17 q17
          18 q18 19 q19 20 q20 21 q21 22 q22)
}

pub fn q1(db: &Database) -> Query<impl Plan> {
    query! {
        from l in &db.lineitem
        where l.shipdate <= date!(1998-12-01).add_days(-90)
        group by l.returnflag, l.linestatus
        select returnflag, linestatus,
            sum_qty: sum(l.quantity),
            sum_base_price: sum(l.extendedprice),
            sum_disc_price: sum(l.extendedprice * (1 - l.discount)),
            sum_charge: sum(l.extendedprice * (1 - l.discount) * (1 + l.tax)),
            avg_qty: avg(l.quantity),
            avg_price: avg(l.extendedprice),
            avg_disc: avg(l.discount),
            count_order: count()
        order by returnflag, linestatus
    }
}

pub fn q2(db: &Database) -> Query<impl Plan> {
    query! {
        from p in &db.part
        from s in &db.supplier
        from ps in &db.partsupp
        from n in &db.nation
        from r in &db.region
        where p.partkey == ps.partkey && s.suppkey == ps.suppkey && p.size == 15 && p.kind.like("%BRASS")
        where s.nationkey == n.nationkey && n.regionkey == r.regionkey && r.name == "EUROPE"
        where ps.supplycost == (
            from ps in &db.partsupp
            from s in &db.supplier
            from n in &db.nation
            from r in &db.region
            where p.partkey == ps.partkey && s.suppkey == ps.suppkey && s.nationkey == n.nationkey
            where n.regionkey == r.regionkey && r.name == "EUROPE"
            select min(ps.supplycost)
        )?
        select s.acctbal, s.name, nation: n.name, p.partkey, p.mfgr, s.address, s.phone, s.comment
        order by acctbal desc, nation, name, partkey
        limit 100
    }
}

pub fn q3(db: &Database) -> Query<impl Plan> {
    query! {
        from c in &db.customer
        from o in &db.orders
        from l in &db.lineitem
        where c.mktsegment == "BUILDING" && c.custkey == o.custkey && l.orderkey == o.orderkey
        where o.orderdate < date!(1995-03-15) && l.shipdate > date!(1995-03-15)
        group by l.orderkey, o.orderdate, o.shippriority
        select orderkey, revenue: sum(l.extendedprice * (1 - l.discount)), orderdate, shippriority
        order by revenue desc, orderdate
        limit 10
    }
}

pub fn q4(db: &Database) -> Query<impl Plan> {
    query! {
        from o in &db.orders
        where o.orderdate >= date!(1993-07-01) && o.orderdate < date!(1993-07-01).add_months(3)
        where exists(from l in &db.lineitem where l.orderkey == o.orderkey && l.commitdate < l.receiptdate)
        group by o.orderpriority
        select orderpriority, order_count: count()
        order by orderpriority
    }
}

pub fn q5(db: &Database) -> Query<impl Plan> {
    query! {
        from c in &db.customer
        from o in &db.orders
        from l in &db.lineitem
        from s in &db.supplier
        from n in &db.nation
        from r in &db.region
        where c.custkey == o.custkey && l.orderkey == o.orderkey && l.suppkey == s.suppkey
        where c.nationkey == s.nationkey && s.nationkey == n.nationkey && n.regionkey == r.regionkey
        where r.name == "ASIA" && o.orderdate >= date!(1994-01-01) && o.orderdate < date!(1994-01-01).add_months(12)
        group by n.name
        select name, revenue: sum(l.extendedprice * (1 - l.discount))
        order by revenue desc
    }
}

pub fn q6(db: &Database) -> Query<impl Plan> {
    query! {
        from l in &db.lineitem
        where l.shipdate >= date!(1994-01-01) && l.shipdate < date!(1994-01-01).add_months(12)
        where l.discount >= dec!(0.06) - dec!(0.01) && l.discount <= dec!(0.06) + dec!(0.01) && l.quantity < 24
        select revenue: sum(l.extendedprice * l.discount)
    }
}

pub fn q7(db: &Database) -> Query<impl Plan> {
    query! {
        from shipping in (
            from s in &db.supplier
            from l in &db.lineitem
            from o in &db.orders
            from c in &db.customer
            from n1 in &db.nation
            from n2 in &db.nation
            where s.suppkey == l.suppkey && o.orderkey == l.orderkey && c.custkey == o.custkey
            where s.nationkey == n1.nationkey && c.nationkey == n2.nationkey
            where n1.name == "FRANCE" && n2.name == "GERMANY" || n1.name == "GERMANY" && n2.name == "FRANCE"
            where l.shipdate >= date!(1995-01-01) && l.shipdate <= date!(1996-12-31)
            select supp_nation: n1.name, cust_nation: n2.name, year: l.shipdate.year(),
                volume: l.extendedprice * (1 - l.discount)
        )
        group by shipping.supp_nation, shipping.cust_nation, shipping.year
        select supp_nation, cust_nation, year, revenue: sum(shipping.volume)
        order by supp_nation, cust_nation, year
    }
}

pub fn q8(db: &Database) -> Query<impl Plan> {
    query! {
        from a in (
            from p in &db.part
            from s in &db.supplier
            from l in &db.lineitem
            from o in &db.orders
            from c in &db.customer
            from n1 in &db.nation
            from n2 in &db.nation
            from r in &db.region
            where p.partkey == l.partkey && s.suppkey == l.suppkey && l.orderkey == o.orderkey && o.custkey == c.custkey
            where c.nationkey == n1.nationkey && n1.regionkey == r.regionkey && r.name == "AMERICA"
            where s.nationkey == n2.nationkey && o.orderdate >= date!(1995-01-01) && o.orderdate <= date!(1996-12-31)
            where p.kind == "ECONOMY ANODIZED STEEL"
            select year: o.orderdate.year(), volume: l.extendedprice * (1 - l.discount), nation: n2.name
        )
        group by a.year
        select year,
            mkt_share: sum(if a.nation == "BRAZIL" { a.volume } else { dec!(0.0000) }).to_f64() / sum(a.volume).to_f64()
        order by year
    }
}

pub fn q9(db: &Database) -> Query<impl Plan> {
    query! {
        from profit in (
            from p in &db.part
            from s in &db.supplier
            from l in &db.lineitem
            from ps in &db.partsupp
            from o in &db.orders
            from n in &db.nation
            where s.suppkey == l.suppkey && ps.suppkey == l.suppkey && ps.partkey == l.partkey && p.partkey == l.partkey
            where o.orderkey == l.orderkey && s.nationkey == n.nationkey && p.name.like("%green%")
            select nation: n.name, year: o.orderdate.year(),
                amount: l.extendedprice * (1 - l.discount) - ps.supplycost * l.quantity
        )
        group by profit.nation, profit.year
        select nation, year, sum_profit: sum(profit.amount)
        order by nation, year desc
    }
}

pub fn q10(db: &Database) -> Query<impl Plan> {
    query! {
        from c in &db.customer
        from o in &db.orders
        from l in &db.lineitem
        from n in &db.nation
        where c.custkey == o.custkey && l.orderkey == o.orderkey
        where o.orderdate >= date!(1993-10-01) && o.orderdate < date!(1993-10-01).add_months(3)
        where l.returnflag == "R" && c.nationkey == n.nationkey
        group by c.custkey, c.name, c.acctbal, c.phone, nation: n.name, c.address, c.comment
        select custkey, name, revenue: sum(l.extendedprice * (1 - l.discount)), acctbal, nation, address, phone, comment
        order by revenue desc
        limit 20
    }
}

pub fn q11(db: &Database) -> Query<impl Plan> {
    let fraction = 0.0001 / db.scale;
    query! {
        move from ps in &db.partsupp
        from s in &db.supplier
        from n in &db.nation
        where ps.suppkey == s.suppkey && s.nationkey == n.nationkey && n.name == "GERMANY"
        group by ps.partkey
        where sum(ps.supplycost * ps.availqty as i64).to_f64() > (
            from ps in &db.partsupp
            from s in &db.supplier
            from n in &db.nation
            where ps.suppkey == s.suppkey && s.nationkey == n.nationkey && n.name == "GERMANY"
            select sum(ps.supplycost * ps.availqty as i64)?.to_f64() * fraction
        )?
        select partkey, value: sum(ps.supplycost * ps.availqty as i64)
        order by value desc
    }
}

pub fn q12(db: &Database) -> Query<impl Plan> {
    query! {
        from o in &db.orders
        from l in &db.lineitem
        where o.orderkey == l.orderkey && matches!(l.shipmode, "MAIL" | "SHIP")
        where l.commitdate < l.receiptdate && l.shipdate < l.commitdate
        where l.receiptdate >= date!(1994-01-01) && l.receiptdate < date!(1994-01-01).add_months(12)
        group by l.shipmode
        select shipmode,
            high_line_count: sum(if o.orderpriority == "1-URGENT" || o.orderpriority == "2-HIGH" { 1 } else { 0 }),
            low_line_count: sum(if o.orderpriority != "1-URGENT" && o.orderpriority != "2-HIGH" { 1 } else { 0 })
        order by shipmode
    }
}

pub fn q13(db: &Database) -> Query<impl Plan> {
    query! {
        from c_orders in (
            from c in &db.customer
            left join o in &db.orders on c.custkey == o.custkey && !o.comment.like("%special%requests%")
            group by c.custkey
            select custkey, c_count: count(o.orderkey)
        )
        group by c_orders.c_count
        select c_count, custdist: count()
        order by custdist desc, c_count desc
    }
}

pub fn q14(db: &Database) -> Query<impl Plan> {
    query! {
        from l in &db.lineitem
        from p in &db.part
        where l.partkey == p.partkey && l.shipdate >= date!(1995-09-01) && l.shipdate < date!(1995-09-01).add_months(1)
        select promo_revenue: 100.0
            * sum(if p.kind.like("PROMO%") { l.extendedprice * (1 - l.discount) } else { dec!(0.0000) }).to_f64()
            / sum(l.extendedprice * (1 - l.discount)).to_f64()
    }
}

pub fn q15(db: &Database) -> Query<impl Plan> {
    query! {
        with revenue = (
            from l in &db.lineitem
            where l.shipdate >= date!(1996-01-01) && l.shipdate < date!(1996-01-01).add_months(3)
            group by l.suppkey
            select suppkey, total: sum(l.extendedprice * (1 - l.discount))
        )
        from s in &db.supplier
        from r in revenue
        where s.suppkey == r.suppkey && r.total == (from r in revenue select max(r.total))?
        select s.suppkey, s.name, s.address, s.phone, r.total
        order by suppkey
    }
}

pub fn q16(db: &Database) -> Query<impl Plan> {
    query! {
        from ps in &db.partsupp
        from p in &db.part
        where p.partkey == ps.partkey && p.brand != "Brand#45" && !p.kind.like("MEDIUM POLISHED%")
        where [49, 14, 23, 45, 19, 3, 36, 9].contains(&p.size)
        where !exists(from s in &db.supplier where s.suppkey == ps.suppkey && s.comment.like("%Customer%Complaints%"))
        group by p.brand, p.kind, p.size
        select brand, kind, size, supplier_cnt: count(distinct ps.suppkey)
        order by supplier_cnt desc, brand, kind, size
    }
}

pub fn q17(db: &Database) -> Query<impl Plan> {
    query! {
        from l in &db.lineitem
        from p in &db.part
        where p.partkey == l.partkey && p.brand == "Brand#23" && p.container == "MED BOX"
        where l.quantity.to_f64() < (from l in &db.lineitem where l.partkey == p.partkey select 0.2 * avg(l.quantity)?)?
        select avg_yearly: sum(l.extendedprice).to_f64() / 7.0
    }
}

pub fn q18(db: &Database) -> Query<impl Plan> {
    query! {
        from c in &db.customer
        from o in &db.orders
        from l in &db.lineitem
        where exists(
            from large in (from l in &db.lineitem group by l.orderkey where sum(l.quantity) > 300 select orderkey)
            where large == o.orderkey
        )
        where c.custkey == o.custkey && o.orderkey == l.orderkey
        group by c.name, c.custkey, o.orderkey, o.orderdate, o.totalprice
        select name, custkey, orderkey, orderdate, totalprice, quantity: sum(l.quantity)
        order by totalprice desc, orderdate
        limit 100
    }
}

pub fn q19(db: &Database) -> Query<impl Plan> {
    query! {
        from l in &db.lineitem
        from p in &db.part
        where p.partkey == l.partkey && p.brand == "Brand#12"
                && matches!(p.container, "SM CASE" | "SM BOX" | "SM PACK" | "SM PKG")
                && l.quantity >= 1 && l.quantity <= 1 + 10 && p.size >= 1 && p.size <= 5
                && matches!(l.shipmode, "AIR" | "AIR REG") && l.shipinstruct == "DELIVER IN PERSON"
            || p.partkey == l.partkey && p.brand == "Brand#23"
                && matches!(p.container, "MED BAG" | "MED BOX" | "MED PKG" | "MED PACK")
                && l.quantity >= 10 && l.quantity <= 10 + 10 && p.size >= 1 && p.size <= 10
                && matches!(l.shipmode, "AIR" | "AIR REG") && l.shipinstruct == "DELIVER IN PERSON"
            || p.partkey == l.partkey && p.brand == "Brand#34"
                && matches!(p.container, "LG CASE" | "LG BOX" | "LG PACK" | "LG PKG")
                && l.quantity >= 20 && l.quantity <= 20 + 10 && p.size >= 1 && p.size <= 15
                && matches!(l.shipmode, "AIR" | "AIR REG") && l.shipinstruct == "DELIVER IN PERSON"
        select revenue: sum(l.extendedprice * (1 - l.discount))
    }
}

pub fn q20(db: &Database) -> Query<impl Plan> {
    query! {
        from s in &db.supplier
        from n in &db.nation
        where exists(
            from ps in &db.partsupp
            where ps.suppkey == s.suppkey
            where exists(from p in &db.part where p.partkey == ps.partkey && p.name.like("forest%"))
            where ps.availqty as i64 > (
                from l in &db.lineitem
                where l.partkey == ps.partkey && l.suppkey == ps.suppkey
                where l.shipdate >= date!(1994-01-01) && l.shipdate < date!(1994-01-01).add_months(12)
                select dec!(0.5) * sum(l.quantity)?
            )?
        )
        where s.nationkey == n.nationkey && n.name == "CANADA"
        select s.name, s.address
        order by name
    }
}

pub fn q21(db: &Database) -> Query<impl Plan> {
    query! {
        from s in &db.supplier
        from l1 in &db.lineitem
        from o in &db.orders
        from n in &db.nation
        where s.suppkey == l1.suppkey && o.orderkey == l1.orderkey
        where o.orderstatus == "F" && l1.receiptdate > l1.commitdate
        where exists(from l2 in &db.lineitem where l2.orderkey == l1.orderkey && l2.suppkey != l1.suppkey)
        where !exists(
            from l3 in &db.lineitem
            where l3.orderkey == l1.orderkey && l3.suppkey != l1.suppkey && l3.receiptdate > l3.commitdate
        )
        where s.nationkey == n.nationkey && n.name == "SAUDI ARABIA"
        group by s.name
        select name, numwait: count()
        order by numwait desc, name
        limit 100
    }
}

pub fn q22(db: &Database) -> Query<impl Plan> {
    const CODES: [&str; 7] = ["13", "31", "23", "29", "30", "18", "17"];
    query! {
        from custsale in (
            from c in &db.customer
            where CODES.contains(&&c.phone[..2])
            where c.acctbal.to_f64() > (
                from c in &db.customer where c.acctbal > 0 && CODES.contains(&&c.phone[..2]) select avg(c.acctbal)
            )?
            where !exists(from o in &db.orders where o.custkey == c.custkey)
            select cntrycode: &c.phone[..2], c.acctbal
        )
        group by custsale.cntrycode
        select cntrycode, numcust: count(), totacctbal: sum(custsale.acctbal)
        order by cntrycode
    }
}
