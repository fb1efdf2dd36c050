//! The 22 queries, with the specification's validation parameters.
//!
//! Each has the joins and subqueries of its SQL.
#![allow(missing_docs)]

use pipewright::{Plan, Query, date, dec, query};

use super::{Database, Timed};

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
        let discounted = l.extendedprice * (1 - l.discount)
        group by l.returnflag, l.linestatus
        select returnflag, linestatus,
            sum_qty: sum(l.quantity),
            sum_base_price: sum(l.extendedprice),
            sum_disc_price: sum(discounted),
            sum_charge: sum(discounted * (1 + l.tax)),
            avg_qty: avg(l.quantity),
            avg_price: avg(l.extendedprice),
            avg_disc: avg(l.discount),
            count_order: count()
        order by returnflag, linestatus
    }
}

pub fn q2(db: &Database) -> Query<impl Plan> {
    query! {
        from ps in &db.partsupp
        join p in &db.part on p.partkey == ps.partkey
        join s in &db.supplier on s.suppkey == ps.suppkey
        join n in &db.nation on n.nationkey == s.nationkey
        join r in &db.region on r.regionkey == n.regionkey
        where p.size == 15 && p.kind.like("%BRASS") && r.name == "EUROPE"
        where ps.supplycost == (
            from ps in &db.partsupp
            join s in &db.supplier on s.suppkey == ps.suppkey
            join n in &db.nation on n.nationkey == s.nationkey
            join r in &db.region on r.regionkey == n.regionkey
            where ps.partkey == p.partkey && r.name == "EUROPE"
            select min(ps.supplycost)
        )?
        select s.acctbal, s.name, nation: n.name, p.partkey, p.mfgr, s.address, s.phone, s.comment
        order by acctbal desc, nation, name, partkey
        limit 100
    }
}

pub fn q3(db: &Database) -> Query<impl Plan> {
    query! {
        from l in &db.lineitem
        join o in &db.orders on o.orderkey == l.orderkey
        join c in &db.customer on c.custkey == o.custkey
        where c.mktsegment == "BUILDING" && o.orderdate < date!(1995-03-15) && l.shipdate > date!(1995-03-15)
        group by l.orderkey, o.orderdate, o.shippriority
        select orderkey, revenue: sum(l.extendedprice * (1 - l.discount)), orderdate, shippriority
        order by revenue desc, orderdate
        limit 10
    }
}

pub fn q4(db: &Database) -> Query<impl Plan> {
    query! {
        from o in &db.orders
        where o.orderdate >= date!(1993-07-01) && o.orderdate < date!(1993-10-01)
        where exists(from l in &db.lineitem where l.orderkey == o.orderkey && l.commitdate < l.receiptdate)
        group by o.orderpriority
        select orderpriority, order_count: count()
        order by orderpriority
    }
}

pub fn q5(db: &Database) -> Query<impl Plan> {
    query! {
        from l in &db.lineitem
        join o in &db.orders on o.orderkey == l.orderkey
        join c in &db.customer on c.custkey == o.custkey
        join s in &db.supplier on s.suppkey == l.suppkey && s.nationkey == c.nationkey
        join n in &db.nation on n.nationkey == s.nationkey
        join r in &db.region on r.regionkey == n.regionkey
        where r.name == "ASIA" && o.orderdate >= date!(1994-01-01) && o.orderdate < date!(1995-01-01)
        group by n.name
        select name, revenue: sum(l.extendedprice * (1 - l.discount))
        order by revenue desc
    }
}

pub fn q6(db: &Database) -> Query<impl Plan> {
    query! {
        from l in &db.lineitem
        where l.shipdate >= date!(1994-01-01) && l.shipdate < date!(1995-01-01)
        where l.discount >= dec!(0.05) && l.discount <= dec!(0.07) && l.quantity < 24
        select revenue: sum(l.extendedprice * l.discount)
    }
}

pub fn q7(db: &Database) -> Query<impl Plan> {
    query! {
        from l in &db.lineitem
        join s in &db.supplier on s.suppkey == l.suppkey
        join n1 in &db.nation on n1.nationkey == s.nationkey
        join o in &db.orders on o.orderkey == l.orderkey
        join c in &db.customer on c.custkey == o.custkey
        join n2 in &db.nation on n2.nationkey == c.nationkey
        where n1.name == "FRANCE" && n2.name == "GERMANY" || n1.name == "GERMANY" && n2.name == "FRANCE"
        where l.shipdate >= date!(1995-01-01) && l.shipdate <= date!(1996-12-31)
        group by supp_nation: n1.name, cust_nation: n2.name, year: l.shipdate.year()
        select supp_nation, cust_nation, year, revenue: sum(l.extendedprice * (1 - l.discount))
        order by supp_nation, cust_nation, year
    }
}

pub fn q8(db: &Database) -> Query<impl Plan> {
    query! {
        from l in &db.lineitem
        join p in &db.part on p.partkey == l.partkey
        join o in &db.orders on o.orderkey == l.orderkey
        join c in &db.customer on c.custkey == o.custkey
        join n1 in &db.nation on n1.nationkey == c.nationkey
        join r in &db.region on r.regionkey == n1.regionkey
        join s in &db.supplier on s.suppkey == l.suppkey
        join n2 in &db.nation on n2.nationkey == s.nationkey
        where r.name == "AMERICA" && p.kind == "ECONOMY ANODIZED STEEL"
        where o.orderdate >= date!(1995-01-01) && o.orderdate <= date!(1996-12-31)
        let volume = l.extendedprice * (1 - l.discount)
        group by year: o.orderdate.year()
        select year, mkt_share: sum(volume where n2.name == "BRAZIL").to_f64() / sum(volume).to_f64()
        order by year
    }
}

pub fn q9(db: &Database) -> Query<impl Plan> {
    query! {
        from l in &db.lineitem
        join p in &db.part on p.partkey == l.partkey
        join ps in &db.partsupp on ps.partkey == l.partkey && ps.suppkey == l.suppkey
        join s in &db.supplier on s.suppkey == l.suppkey
        join n in &db.nation on n.nationkey == s.nationkey
        join o in &db.orders on o.orderkey == l.orderkey
        where p.name.like("%green%")
        group by nation: n.name, year: o.orderdate.year()
        select nation, year, sum_profit: sum(l.extendedprice * (1 - l.discount) - ps.supplycost * l.quantity)
        order by nation, year desc
    }
}

pub fn q10(db: &Database) -> Query<impl Plan> {
    query! {
        from l in &db.lineitem
        join o in &db.orders on o.orderkey == l.orderkey
        join c in &db.customer on c.custkey == o.custkey
        join n in &db.nation on n.nationkey == c.nationkey
        where o.orderdate >= date!(1993-10-01) && o.orderdate < date!(1994-01-01) && l.returnflag == "R"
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
        join s in &db.supplier on s.suppkey == ps.suppkey
        join n in &db.nation on n.nationkey == s.nationkey
        where n.name == "GERMANY"
        group by ps.partkey
        select partkey, value: sum(ps.supplycost * ps.availqty as i64)
        where value.to_f64() > (
            from ps in &db.partsupp
            join s in &db.supplier on s.suppkey == ps.suppkey
            join n in &db.nation on n.nationkey == s.nationkey
            where n.name == "GERMANY"
            select sum(ps.supplycost * ps.availqty as i64)?.to_f64() * fraction
        )?
        order by value desc
    }
}

pub fn q12(db: &Database) -> Query<impl Plan> {
    query! {
        from l in &db.lineitem
        join o in &db.orders on o.orderkey == l.orderkey
        where matches!(l.shipmode, "MAIL" | "SHIP") && l.commitdate < l.receiptdate && l.shipdate < l.commitdate
        where l.receiptdate >= date!(1994-01-01) && l.receiptdate < date!(1995-01-01)
        let is_high = matches!(o.orderpriority, "1-URGENT" | "2-HIGH")
        group by l.shipmode
        select shipmode, high_line_count: count(where is_high), low_line_count: count(where !is_high)
        order by shipmode
    }
}

pub fn q13(db: &Database) -> Query<impl Plan> {
    query! {
        from c in &db.customer
        left join o in &db.orders on o.custkey == c.custkey && !o.comment.like("%special%requests%")
        group by c.custkey
        select c_count: count(o.orderkey)
        group by c_count
        select c_count, custdist: count()
        order by custdist desc, c_count desc
    }
}

pub fn q14(db: &Database) -> Query<impl Plan> {
    query! {
        from l in &db.lineitem
        join p in &db.part on p.partkey == l.partkey
        where l.shipdate >= date!(1995-09-01) && l.shipdate < date!(1995-10-01)
        let revenue = l.extendedprice * (1 - l.discount)
        select promo_revenue: 100.0 * sum(revenue where p.kind.like("PROMO%")).to_f64() / sum(revenue).to_f64()
    }
}

pub fn q15(db: &Database) -> Query<impl Plan> {
    query! {
        with revenue = (
            from l in &db.lineitem
            where l.shipdate >= date!(1996-01-01) && l.shipdate < date!(1996-04-01)
            group by l.suppkey
            select suppkey, total: sum(l.extendedprice * (1 - l.discount))
        )
        from s in &db.supplier
        join r in revenue on r.suppkey == s.suppkey
        where r.total == (from r in revenue select max(r.total))?
        select s.suppkey, s.name, s.address, s.phone, r.total
        order by suppkey
    }
}

pub fn q16(db: &Database) -> Query<impl Plan> {
    query! {
        from ps in &db.partsupp
        join p in &db.part on p.partkey == ps.partkey
        where p.brand != "Brand#45" && !p.kind.like("MEDIUM POLISHED%")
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
        join p in &db.part on p.partkey == l.partkey
        where p.brand == "Brand#23" && p.container == "MED BOX"
        where l.quantity.to_f64() < (from l in &db.lineitem where l.partkey == p.partkey select 0.2 * avg(l.quantity)?)?
        select avg_yearly: sum(l.extendedprice).to_f64() / 7.0
    }
}

pub fn q18(db: &Database) -> Query<impl Plan> {
    query! {
        from l in &db.lineitem
        join o in &db.orders on o.orderkey == l.orderkey
        join c in &db.customer on c.custkey == o.custkey
        where exists(
            from large in (from l in &db.lineitem group by l.orderkey where sum(l.quantity) > 300 select orderkey)
            where large == o.orderkey
        )
        group by c.name, c.custkey, o.orderkey, o.orderdate, o.totalprice
        select name, custkey, orderkey, orderdate, totalprice, quantity: sum(l.quantity)
        order by totalprice desc, orderdate
        limit 100
    }
}

pub fn q19(db: &Database) -> Query<impl Plan> {
    query! {
        from l in &db.lineitem
        join p in &db.part on p.partkey == l.partkey
        where matches!(l.shipmode, "AIR" | "AIR REG") && l.shipinstruct == "DELIVER IN PERSON"
        where p.brand == "Brand#12" && matches!(p.container, "SM CASE" | "SM BOX" | "SM PACK" | "SM PKG")
                && l.quantity >= 1 && l.quantity <= 11 && matches!(p.size, 1..=5)
            || p.brand == "Brand#23" && matches!(p.container, "MED BAG" | "MED BOX" | "MED PKG" | "MED PACK")
                && l.quantity >= 10 && l.quantity <= 20 && matches!(p.size, 1..=10)
            || p.brand == "Brand#34" && matches!(p.container, "LG CASE" | "LG BOX" | "LG PACK" | "LG PKG")
                && l.quantity >= 20 && l.quantity <= 30 && matches!(p.size, 1..=15)
        select revenue: sum(l.extendedprice * (1 - l.discount))
    }
}

pub fn q20(db: &Database) -> Query<impl Plan> {
    query! {
        from s in &db.supplier
        join n in &db.nation on n.nationkey == s.nationkey
        where n.name == "CANADA"
        where exists(
            from ps in &db.partsupp
            where ps.suppkey == s.suppkey
            where exists(from p in &db.part where p.partkey == ps.partkey && p.name.like("forest%"))
            where ps.availqty as i64 > (
                from l in &db.lineitem
                where l.partkey == ps.partkey && l.suppkey == ps.suppkey
                where l.shipdate >= date!(1994-01-01) && l.shipdate < date!(1995-01-01)
                select dec!(0.5) * sum(l.quantity)?
            )?
        )
        select s.name, s.address
        order by name
    }
}

pub fn q21(db: &Database) -> Query<impl Plan> {
    query! {
        from l1 in &db.lineitem
        join s in &db.supplier on s.suppkey == l1.suppkey
        join n in &db.nation on n.nationkey == s.nationkey
        join o in &db.orders on o.orderkey == l1.orderkey
        where o.orderstatus == "F" && l1.receiptdate > l1.commitdate && n.name == "SAUDI ARABIA"
        where exists(from l2 in &db.lineitem where l2.orderkey == l1.orderkey && l2.suppkey != l1.suppkey)
        where !exists(
            from l3 in &db.lineitem
            where l3.orderkey == l1.orderkey && l3.suppkey != l1.suppkey && l3.receiptdate > l3.commitdate
        )
        group by s.name
        select name, numwait: count()
        order by numwait desc, name
        limit 100
    }
}

pub fn q22(db: &Database) -> Query<impl Plan> {
    const CODES: [&str; 7] = ["13", "31", "23", "29", "30", "18", "17"];
    query! {
        from c in &db.customer
        where CODES.contains(&&c.phone[..2])
        where c.acctbal.to_f64() > (
            from c in &db.customer where c.acctbal > 0 && CODES.contains(&&c.phone[..2]) select avg(c.acctbal)
        )?
        where !exists(from o in &db.orders where o.custkey == c.custkey)
        group by cntrycode: &c.phone[..2]
        select cntrycode, numcust: count(), totacctbal: sum(c.acctbal)
        order by cntrycode
    }
}
