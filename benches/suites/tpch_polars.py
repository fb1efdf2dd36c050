"""The TPC-H queries in Polars' own API, with the joins in a good order by hand."""

from datetime import date

import polars as pl
from polars import col

VOLUME = col("l_extendedprice") * (1 - col("l_discount"))


def within(column, first, end):
    return col(column).is_between(first, end, closed="left")


def join(left, *steps):
    """Each step is a frame, the key so far and the key in that frame. Both keys stay."""
    for right, left_on, right_on in steps:
        left = left.join(right, left_on=left_on, right_on=right_on, coalesce=False)
    return left


class Queries:
    def __init__(self, frames, scale):
        self.__dict__ |= frames
        self.scale = scale

    def nations_of(self, region):
        return join(self.region.filter(r_name=region), (self.nation, "r_regionkey", "n_regionkey"))

    def suppliers_in(self, nation):
        return join(self.nation.filter(n_name=nation), (self.supplier, "n_nationkey", "s_nationkey"))

    def q1(self):
        sums = [col("l_quantity"), col("l_extendedprice"), VOLUME, VOLUME * (1 + col("l_tax"))]
        values = [*(value.sum() for value in sums), *(col(name).mean() for name in ["l_quantity", "l_extendedprice", "l_discount"]), pl.len()]
        lines, keys = self.lineitem.filter(col("l_shipdate") <= date(1998, 9, 2)), ["l_returnflag", "l_linestatus"]
        return lines.group_by(keys).agg(value.alias(f"c{n}") for n, value in enumerate(values)).sort(keys)

    def q2(self):
        parts = self.part.filter(col("p_size") == 15, col("p_type").str.ends_with("BRASS"))
        offers = join(parts, (self.partsupp, "p_partkey", "ps_partkey"), (self.supplier, "ps_suppkey", "s_suppkey"), (self.nations_of("EUROPE"), "s_nationkey", "n_nationkey"))
        best = offers.filter(col("ps_supplycost") == col("ps_supplycost").min().over("p_partkey"))
        best = best.select("s_acctbal", "s_name", "n_name", "p_partkey", "p_mfgr", "s_address", "s_phone", "s_comment")
        return best.sort("s_acctbal", "n_name", "s_name", "p_partkey", descending=[True, False, False, False]).head(100)

    def q3(self):
        rows = join(self.customer.filter(c_mktsegment="BUILDING"), (self.orders, "c_custkey", "o_custkey"), (self.lineitem, "o_orderkey", "l_orderkey"))
        rows = rows.filter(col("o_orderdate") < date(1995, 3, 15), col("l_shipdate") > date(1995, 3, 15))
        totals = rows.group_by("o_orderkey", "o_orderdate", "o_shippriority").agg(revenue=VOLUME.sum())
        return totals.select("o_orderkey", "revenue", "o_orderdate", "o_shippriority").sort("revenue", "o_orderdate", descending=[True, False]).head(10)

    def q4(self):
        late = self.lineitem.filter(col("l_commitdate") < col("l_receiptdate"))
        orders = self.orders.filter(within("o_orderdate", date(1993, 7, 1), date(1993, 10, 1)))
        return orders.join(late, left_on="o_orderkey", right_on="l_orderkey", how="semi").group_by("o_orderpriority").len().sort("o_orderpriority")

    def q5(self):
        orders = self.orders.filter(within("o_orderdate", date(1994, 1, 1), date(1995, 1, 1)))
        rows = join(self.nations_of("ASIA"), (self.customer, "n_nationkey", "c_nationkey"), (orders, "c_custkey", "o_custkey"), (self.lineitem, "o_orderkey", "l_orderkey"))
        rows = join(rows, (self.supplier, ["l_suppkey", "n_nationkey"], ["s_suppkey", "s_nationkey"]))
        return rows.group_by("n_name").agg(revenue=VOLUME.sum()).sort("revenue", descending=True)

    def q6(self):
        lines = self.lineitem.filter(within("l_shipdate", date(1994, 1, 1), date(1995, 1, 1)), col("l_discount").is_between(0.0499, 0.0701), col("l_quantity") < 24)
        return lines.select((col("l_extendedprice") * col("l_discount")).sum())

    def q7(self):
        nations = self.nation.filter(col("n_name").is_in(["FRANCE", "GERMANY"]))
        buyers = join(self.customer, (nations.select(buyer_key="n_nationkey", buyer="n_name"), "c_nationkey", "buyer_key"), (self.orders, "c_custkey", "o_custkey"))
        lines = self.lineitem.filter(within("l_shipdate", date(1995, 1, 1), date(1997, 1, 1)))
        rows = join(lines, (join(self.supplier, (nations, "s_nationkey", "n_nationkey")), "l_suppkey", "s_suppkey"), (buyers, "l_orderkey", "o_orderkey"))
        return rows.filter(col("n_name") != col("buyer")).group_by("n_name", "buyer", year=col("l_shipdate").dt.year()).agg(VOLUME.sum()).sort("n_name", "buyer", "year")

    def q8(self):
        orders = self.orders.filter(within("o_orderdate", date(1995, 1, 1), date(1997, 1, 1)))
        rows = join(self.part.filter(p_type="ECONOMY ANODIZED STEEL"), (self.lineitem, "p_partkey", "l_partkey"), (orders, "l_orderkey", "o_orderkey"), (self.customer, "o_custkey", "c_custkey"))
        rows = join(rows, (self.nations_of("AMERICA").select(american="n_nationkey"), "c_nationkey", "american"), (self.supplier, "l_suppkey", "s_suppkey"), (self.nation, "s_nationkey", "n_nationkey"))
        return rows.group_by(year=col("o_orderdate").dt.year()).agg((VOLUME * (col("n_name") == "BRAZIL")).sum() / VOLUME.sum()).sort("year")

    def q9(self):
        offers = join(self.part.filter(col("p_name").str.contains("green", literal=True)), (self.partsupp, "p_partkey", "ps_partkey"), (self.supplier, "ps_suppkey", "s_suppkey"), (self.nation, "s_nationkey", "n_nationkey"))
        rows = join(offers, (self.lineitem, ["p_partkey", "ps_suppkey"], ["l_partkey", "l_suppkey"]), (self.orders, "l_orderkey", "o_orderkey"))
        profit = (VOLUME - col("ps_supplycost") * col("l_quantity")).sum()
        return rows.group_by("n_name", year=col("o_orderdate").dt.year()).agg(profit).sort("n_name", "year", descending=[False, True])

    def q10(self):
        orders = self.orders.filter(within("o_orderdate", date(1993, 10, 1), date(1994, 1, 1)))
        rows = join(orders, (self.lineitem.filter(l_returnflag="R"), "o_orderkey", "l_orderkey"), (self.customer, "o_custkey", "c_custkey"), (self.nation, "c_nationkey", "n_nationkey"))
        totals = rows.group_by("c_custkey", "c_name", "c_acctbal", "c_phone", "n_name", "c_address", "c_comment").agg(revenue=VOLUME.sum())
        return totals.select("c_custkey", "c_name", "revenue", "c_acctbal", "n_name", "c_address", "c_phone", "c_comment").sort("revenue", descending=True).head(20)

    def q11(self):
        rows, value = join(self.partsupp, (self.suppliers_in("GERMANY"), "ps_suppkey", "s_suppkey")), col("value")
        totals = rows.group_by("ps_partkey").agg(value=(col("ps_supplycost") * col("ps_availqty")).sum())
        return totals.filter(value > value.sum() * 0.0001 / self.scale).sort("value", descending=True)

    def q12(self):
        lines = self.lineitem.filter(col("l_shipmode").is_in(["MAIL", "SHIP"]), col("l_commitdate") < col("l_receiptdate"), col("l_shipdate") < col("l_commitdate"), within("l_receiptdate", date(1994, 1, 1), date(1995, 1, 1)))
        is_high = col("o_orderpriority").is_in(["1-URGENT", "2-HIGH"])
        return join(self.orders, (lines, "o_orderkey", "l_orderkey")).group_by("l_shipmode").agg(high=is_high.sum(), low=(~is_high).sum()).sort("l_shipmode")

    def q13(self):
        orders = self.orders.filter(~col("o_comment").str.contains("special.*requests"))
        counts = self.customer.join(orders, left_on="c_custkey", right_on="o_custkey", how="left").group_by("c_custkey").agg(orders=col("o_orderkey").count())
        return counts.group_by("orders").len().sort("len", "orders", descending=True)

    def q14(self):
        rows = join(self.lineitem.filter(within("l_shipdate", date(1995, 9, 1), date(1995, 10, 1))), (self.part, "l_partkey", "p_partkey"))
        return rows.select(100 * (VOLUME * col("p_type").str.starts_with("PROMO")).sum() / VOLUME.sum())

    def q15(self):
        totals = self.lineitem.filter(within("l_shipdate", date(1996, 1, 1), date(1996, 4, 1))).group_by("l_suppkey").agg(total=VOLUME.sum())
        best = join(self.supplier, (totals.filter(col("total") == col("total").max()), "s_suppkey", "l_suppkey"))
        return best.select("s_suppkey", "s_name", "s_address", "s_phone", "total").sort("s_suppkey")

    def q16(self):
        parts = self.part.filter(col("p_brand") != "Brand#45", ~col("p_type").str.starts_with("MEDIUM POLISHED"), col("p_size").is_in([49, 14, 23, 45, 19, 3, 36, 9]))
        blamed, keys = self.supplier.filter(col("s_comment").str.contains("Customer.*Complaints")), ["p_brand", "p_type", "p_size"]
        rows = join(parts, (self.partsupp, "p_partkey", "ps_partkey")).join(blamed, left_on="ps_suppkey", right_on="s_suppkey", how="anti")
        return rows.group_by(keys).agg(suppliers=col("ps_suppkey").n_unique()).sort("suppliers", *keys, descending=[True, False, False, False])

    def q17(self):
        rows = join(self.part.filter(p_brand="Brand#23", p_container="MED BOX"), (self.lineitem, "p_partkey", "l_partkey"))
        return rows.filter(col("l_quantity") < 0.2 * col("l_quantity").mean().over("p_partkey")).select(col("l_extendedprice").sum() / 7)

    def q18(self):
        large = self.lineitem.group_by("l_orderkey").agg(col("l_quantity").sum()).filter(col("l_quantity") > 300)
        orders = self.orders.join(large, left_on="o_orderkey", right_on="l_orderkey", how="semi")
        rows = join(orders, (self.lineitem, "o_orderkey", "l_orderkey"), (self.customer, "o_custkey", "c_custkey"))
        totals = rows.group_by("c_name", "c_custkey", "o_orderkey", "o_orderdate", "o_totalprice").agg(col("l_quantity").sum())
        return totals.sort("o_totalprice", "o_orderdate", descending=[True, False]).head(100)

    def q19(self):
        def offer(brand, containers, least, size):
            return (col("p_brand") == brand) & col("p_container").is_in(containers) & col("l_quantity").is_between(least, least + 10) & col("p_size").is_between(1, size)

        lines = self.lineitem.filter(col("l_shipmode").is_in(["AIR", "AIR REG"]), col("l_shipinstruct") == "DELIVER IN PERSON")
        small = offer("Brand#12", ["SM CASE", "SM BOX", "SM PACK", "SM PKG"], 1, 5)
        medium = offer("Brand#23", ["MED BAG", "MED BOX", "MED PKG", "MED PACK"], 10, 10)
        large = offer("Brand#34", ["LG CASE", "LG BOX", "LG PACK", "LG PKG"], 20, 15)
        return join(self.part, (lines, "p_partkey", "l_partkey")).filter(small | medium | large).select(VOLUME.sum())

    def q20(self):
        offers = self.partsupp.join(self.part.filter(col("p_name").str.starts_with("forest")), left_on="ps_partkey", right_on="p_partkey", how="semi")
        lines = self.lineitem.filter(within("l_shipdate", date(1994, 1, 1), date(1995, 1, 1)))
        rows = join(offers, (lines, ["ps_partkey", "ps_suppkey"], ["l_partkey", "l_suppkey"]))
        excess = rows.group_by("ps_partkey", "ps_suppkey", "ps_availqty").agg(col("l_quantity").sum()).filter(col("ps_availqty") > 0.5 * col("l_quantity"))
        return self.suppliers_in("CANADA").join(excess, left_on="s_suppkey", right_on="ps_suppkey", how="semi").select("s_name", "s_address").sort("s_name")

    def q21(self):
        is_late = col("l_receiptdate") > col("l_commitdate")
        rows = join(self.lineitem.filter(is_late), (self.suppliers_in("SAUDI ARABIA"), "l_suppkey", "s_suppkey"), (self.orders.filter(o_orderstatus="F"), "l_orderkey", "o_orderkey"))
        lines = self.lineitem.join(rows, on="l_orderkey", how="semi")
        blamed = lines.group_by("l_orderkey").agg(all=col("l_suppkey").n_unique(), late=col("l_suppkey").filter(is_late).n_unique()).filter(col("all") > 1, late=1)
        return rows.join(blamed, on="l_orderkey", how="semi").group_by("s_name").len().sort("len", "s_name", descending=[True, False]).head(100)

    def q22(self):
        customers = self.customer.with_columns(code=col("c_phone").str.slice(0, 2)).filter(col("code").is_in(["13", "31", "23", "29", "30", "18", "17"]))
        rich = customers.filter(col("c_acctbal") > col("c_acctbal").filter(col("c_acctbal") > 0).mean())
        return rich.join(self.orders, left_on="c_custkey", right_on="o_custkey", how="anti").group_by("code").agg(pl.len(), col("c_acctbal").sum()).sort("code")
