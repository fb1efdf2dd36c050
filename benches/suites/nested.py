"""Structs and lists in files."""

import duckdb

from .suite import Suite

TRIPS = """select i as id,
    case when hash(i, 1) % 10 > 0 then {
        name: 'driver ' || hash(i, 2) % 5000,
        rating: (hash(i, 3) % 50) / 10,
        car: {make: 'make ' || hash(i, 4) % 40, seats: (2 + hash(i, 5) % 6)::integer, plate: md5(i::text)[:8]}
    } end as driver,
    {cents: (hash(i, 6) % 9000)::bigint, tip: case when hash(i, 7) % 3 = 0 then (hash(i, 8) % 500)::bigint end} as fare,
    [{city: 'city ' || hash(i, n, 9) % 200, minutes: (hash(i, n, 10) % 60)::integer} for n in range((hash(i, 11) % 5)::integer)] as stops
    from range(ROWS) t(i)"""

QUERIES = {
    "leaf": "select driver.car.seats as seats, count(*) as n from TRIPS where driver.car.seats > 4 group by 1 order by 1",
    "leaves": """select driver.car.make as make, sum(fare.cents) as cents, sum(fare.tip) as tips from TRIPS
        where driver.rating > 2.5 group by 1 order by 1""",
    "unnest": "select stop.city as city, sum(stop.minutes) as minutes from (select unnest(stops) as stop from TRIPS) group by 1 order by 1",
}


class Nested(Suite):
    """
    Trips with a driver, who has a car, and with a list of up to four stops: four million in Parquet and one million in
    NDJSON, both written by DuckDB, which is given the types. *Leaf* filters and groups by one field two structs deep,
    *leaves* reads four such fields, and *unnest* groups the stops.
    """

    title = "Nested Parquet and NDJSON"
    runner, data = "nested-runner", "trips"
    names = [f"{kind}-{query}" for kind in ["parquet", "ndjson"] for query in QUERIES]
    source, peers = "files", ["duckdb"]
    is_charted = is_in_readme = False

    def rows(self, millions):
        return TRIPS.replace("ROWS", str(int(millions * 1e6 * self.scale)))

    def generate(self, directory):
        duckdb.sql(f"copy ({self.rows(4)}) to '{directory}/trips.parquet'")
        duckdb.sql(f"copy ({self.rows(1)}) to '{directory}/trips.ndjson' (format json)")

    def files(self, directory):
        self.directory = directory
        return {}

    def sql(self, name, _engine):
        kind, query = name.split("-")
        shape = duckdb.sql(self.rows(0))
        columns = dict(zip(shape.columns, map(str, shape.types)))
        scan = "'{}'" if kind == "parquet" else "read_ndjson('{}', columns = COLUMNS)"
        return QUERIES[query].replace("TRIPS", scan.format(f"{self.directory}/trips.{kind}").replace("COLUMNS", str(columns)))
