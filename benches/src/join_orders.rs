//! The TPC-H queries that join, written as their SQL is: a list of tables, and the equalities in `where`.

macro_rules! numbered {
    ($wanted:ident, $db:ident, $($number:tt => $([$($tables:tt)*])+;)*) => {{
        use pipewright::{date, dec};
        match $wanted {
            $($number => Some(Box::new(join_orders::written!($number, $db, $([$($tables)*])+))),)*
            _ => None,
        }
    }};
}

macro_rules! written {
    (2, $db:ident, [$($a:ident $t:ident),*] [$($b:ident $u:ident),*]) => { ::pipewright::query! { move
        $(from $a in &$db.$t)*
        where p.partkey == ps.partkey && s.suppkey == ps.suppkey && n.nationkey == s.nationkey
        where r.regionkey == n.regionkey
        where p.size == 15 && p.kind.like("%BRASS") && r.name == "EUROPE"
        where ps.supplycost == (
            $(from $b in &$db.$u)*
            where s.suppkey == ps.suppkey && n.nationkey == s.nationkey && r.regionkey == n.regionkey
            where ps.partkey == p.partkey && r.name == "EUROPE"
            select min(ps.supplycost)
        )?
        select s.acctbal, s.name, nation: n.name, p.partkey, p.mfgr, s.address, s.phone, s.comment
        order by acctbal desc, nation, name, partkey
        limit 100
    } };
    (3, $db:ident, [$($a:ident $t:ident),*]) => { ::pipewright::query! { move
        $(from $a in &$db.$t)*
        where o.orderkey == l.orderkey && c.custkey == o.custkey
        where c.mktsegment == "BUILDING" && o.orderdate < date!(1995-03-15) && l.shipdate > date!(1995-03-15)
        group by l.orderkey, o.orderdate, o.shippriority
        select orderkey, revenue: sum(l.extendedprice * (1 - l.discount)), orderdate, shippriority
        order by revenue desc, orderdate
        limit 10
    } };
    (5, $db:ident, [$($a:ident $t:ident),*]) => { ::pipewright::query! { move
        $(from $a in &$db.$t)*
        where o.orderkey == l.orderkey && c.custkey == o.custkey
        where s.suppkey == l.suppkey && s.nationkey == c.nationkey && n.nationkey == s.nationkey
        where r.regionkey == n.regionkey
        where r.name == "ASIA" && o.orderdate >= date!(1994-01-01) && o.orderdate < date!(1995-01-01)
        group by n.name
        select name, revenue: sum(l.extendedprice * (1 - l.discount))
        order by revenue desc
    } };
    (7, $db:ident, [$($a:ident $t:ident),*]) => { ::pipewright::query! { move
        $(from $a in &$db.$t)*
        where s.suppkey == l.suppkey && n1.nationkey == s.nationkey && o.orderkey == l.orderkey
        where c.custkey == o.custkey && n2.nationkey == c.nationkey
        where n1.name == "FRANCE" && n2.name == "GERMANY" || n1.name == "GERMANY" && n2.name == "FRANCE"
        where l.shipdate >= date!(1995-01-01) && l.shipdate <= date!(1996-12-31)
        group by supp_nation: n1.name, cust_nation: n2.name, year: l.shipdate.year()
        select supp_nation, cust_nation, year, revenue: sum(l.extendedprice * (1 - l.discount))
        order by supp_nation, cust_nation, year
    } };
    (8, $db:ident, [$($a:ident $t:ident),*]) => { ::pipewright::query! { move
        $(from $a in &$db.$t)*
        where p.partkey == l.partkey && o.orderkey == l.orderkey && c.custkey == o.custkey
        where n1.nationkey == c.nationkey && r.regionkey == n1.regionkey && s.suppkey == l.suppkey
        where n2.nationkey == s.nationkey
        where r.name == "AMERICA" && p.kind == "ECONOMY ANODIZED STEEL"
        where o.orderdate >= date!(1995-01-01) && o.orderdate <= date!(1996-12-31)
        let volume = l.extendedprice * (1 - l.discount)
        group by year: o.orderdate.year()
        select year, mkt_share: sum(volume where n2.name == "BRAZIL").to_f64() / sum(volume).to_f64()
        order by year
    } };
    (9, $db:ident, [$($a:ident $t:ident),*]) => { ::pipewright::query! { move
        $(from $a in &$db.$t)*
        where p.partkey == l.partkey && ps.partkey == l.partkey && ps.suppkey == l.suppkey
        where s.suppkey == l.suppkey && n.nationkey == s.nationkey && o.orderkey == l.orderkey
        where p.name.like("%green%")
        group by nation: n.name, year: o.orderdate.year()
        select nation, year, sum_profit: sum(l.extendedprice * (1 - l.discount) - ps.supplycost * l.quantity)
        order by nation, year desc
    } };
    (10, $db:ident, [$($a:ident $t:ident),*]) => { ::pipewright::query! { move
        $(from $a in &$db.$t)*
        where o.orderkey == l.orderkey && c.custkey == o.custkey && n.nationkey == c.nationkey
        where o.orderdate >= date!(1993-10-01) && o.orderdate < date!(1994-01-01) && l.returnflag == "R"
        group by c.custkey, c.name, c.acctbal, c.phone, nation: n.name, c.address, c.comment
        select custkey, name, revenue: sum(l.extendedprice * (1 - l.discount)), acctbal, nation, address, phone, comment
        order by revenue desc
        limit 20
    } };
    (11, $db:ident, [$($a:ident $t:ident),*]) => { ::pipewright::query! { move
        $(from $a in &$db.$t)*
        where s.suppkey == ps.suppkey && n.nationkey == s.nationkey
        where n.name == "GERMANY"
        group by ps.partkey
        select partkey, value: sum(ps.supplycost * ps.availqty as i64)
        where value.to_f64() > (
            $(from $a in &$db.$t)*
            where s.suppkey == ps.suppkey && n.nationkey == s.nationkey
            where n.name == "GERMANY"
            select sum(ps.supplycost * ps.availqty as i64)?.to_f64() * (0.0001 / $db.scale)
        )?
        order by value desc
    } };
    (12, $db:ident, [$($a:ident $t:ident),*]) => { ::pipewright::query! { move
        $(from $a in &$db.$t)*
        where o.orderkey == l.orderkey
        where matches!(l.shipmode, "MAIL" | "SHIP") && l.commitdate < l.receiptdate && l.shipdate < l.commitdate
        where l.receiptdate >= date!(1994-01-01) && l.receiptdate < date!(1995-01-01)
        let is_high = matches!(o.orderpriority, "1-URGENT" | "2-HIGH")
        group by l.shipmode
        select shipmode, high_line_count: count(where is_high), low_line_count: count(where !is_high)
        order by shipmode
    } };
    (14, $db:ident, [$($a:ident $t:ident),*]) => { ::pipewright::query! { move
        $(from $a in &$db.$t)*
        where p.partkey == l.partkey
        where l.shipdate >= date!(1995-09-01) && l.shipdate < date!(1995-10-01)
        let revenue = l.extendedprice * (1 - l.discount)
        select promo_revenue: 100.0 * sum(revenue where p.kind.like("PROMO%")).to_f64() / sum(revenue).to_f64()
    } };
    (16, $db:ident, [$($a:ident $t:ident),*]) => { ::pipewright::query! { move
        $(from $a in &$db.$t)*
        where p.partkey == ps.partkey
        where p.brand != "Brand#45" && !p.kind.like("MEDIUM POLISHED%")
        where [49, 14, 23, 45, 19, 3, 36, 9].contains(&p.size)
        where !exists(from s in &$db.supplier where s.suppkey == ps.suppkey && s.comment.like("%Customer%Complaints%"))
        group by p.brand, p.kind, p.size
        select brand, kind, size, supplier_cnt: count(distinct ps.suppkey)
        order by supplier_cnt desc, brand, kind, size
    } };
    (17, $db:ident, [$($a:ident $t:ident),*]) => { ::pipewright::query! { move
        $(from $a in &$db.$t)*
        where p.partkey == l.partkey
        where p.brand == "Brand#23" && p.container == "MED BOX"
        where l.quantity.to_f64() < (from l in &$db.lineitem where l.partkey == p.partkey
            select 0.2 * avg(l.quantity)?)?
        select avg_yearly: sum(l.extendedprice).to_f64() / 7.0
    } };
    (18, $db:ident, [$($a:ident $t:ident),*]) => { ::pipewright::query! { move
        $(from $a in &$db.$t)*
        where o.orderkey == l.orderkey && c.custkey == o.custkey
        where exists(
            from large in (from l in &$db.lineitem group by l.orderkey where sum(l.quantity) > 300 select orderkey)
            where large == o.orderkey
        )
        group by c.name, c.custkey, o.orderkey, o.orderdate, o.totalprice
        select name, custkey, orderkey, orderdate, totalprice, quantity: sum(l.quantity)
        order by totalprice desc, orderdate
        limit 100
    } };
    (19, $db:ident, [$($a:ident $t:ident),*]) => { ::pipewright::query! { move
        $(from $a in &$db.$t)*
        where p.partkey == l.partkey
        where matches!(l.shipmode, "AIR" | "AIR REG") && l.shipinstruct == "DELIVER IN PERSON"
        where p.brand == "Brand#12" && matches!(p.container, "SM CASE" | "SM BOX" | "SM PACK" | "SM PKG")
                && l.quantity >= 1 && l.quantity <= 11 && matches!(p.size, 1..=5)
            || p.brand == "Brand#23" && matches!(p.container, "MED BAG" | "MED BOX" | "MED PKG" | "MED PACK")
                && l.quantity >= 10 && l.quantity <= 20 && matches!(p.size, 1..=10)
            || p.brand == "Brand#34" && matches!(p.container, "LG CASE" | "LG BOX" | "LG PACK" | "LG PKG")
                && l.quantity >= 20 && l.quantity <= 30 && matches!(p.size, 1..=15)
        select revenue: sum(l.extendedprice * (1 - l.discount))
    } };
    (20, $db:ident, [$($a:ident $t:ident),*]) => { ::pipewright::query! { move
        $(from $a in &$db.$t)*
        where n.nationkey == s.nationkey
        where n.name == "CANADA"
        where exists(
            from ps in &$db.partsupp
            where ps.suppkey == s.suppkey
            where exists(from p in &$db.part where p.partkey == ps.partkey && p.name.like("forest%"))
            where ps.availqty as i64 > (
                from l in &$db.lineitem
                where l.partkey == ps.partkey && l.suppkey == ps.suppkey
                where l.shipdate >= date!(1994-01-01) && l.shipdate < date!(1995-01-01)
                select dec!(0.5) * sum(l.quantity)?
            )?
        )
        select s.name, s.address
        order by name
    } };
    (21, $db:ident, [$($a:ident $t:ident),*]) => { ::pipewright::query! { move
        $(from $a in &$db.$t)*
        where s.suppkey == l1.suppkey && n.nationkey == s.nationkey && o.orderkey == l1.orderkey
        where o.orderstatus == "F" && l1.receiptdate > l1.commitdate && n.name == "SAUDI ARABIA"
        where exists(from l2 in &$db.lineitem where l2.orderkey == l1.orderkey && l2.suppkey != l1.suppkey)
        where !exists(
            from l3 in &$db.lineitem
            where l3.orderkey == l1.orderkey && l3.suppkey != l1.suppkey && l3.receiptdate > l3.commitdate
        )
        group by s.name
        select name, numwait: count()
        order by numwait desc, name
        limit 100
    } };
}

pub(crate) use {numbered, written};
