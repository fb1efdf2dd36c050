"""Whether two engines gave the same answer."""

import math
from itertools import zip_longest

import duckdb
import pyarrow as pa

# Engines round quotients differently, so numbers may differ by this.
CENT = 0.011

duckdb.execute("set enable_progress_bar = false")


def agree(ours, theirs, slack=CENT):
    try:
        return math.isclose(float(ours), float(theirs), rel_tol=1e-9, abs_tol=slack)
    except (TypeError, ValueError):
        return str(ours).strip() == str(theirs).strip()


def difference(ours, theirs, slack):
    """The first rows that differ, if any do."""
    for number, (a, b) in enumerate(zip_longest(ours, theirs, fillvalue=()), 1):
        if len(a) != len(b) or not all(agree(*cells, slack) for cells in zip(a, b)):
            return f"row {number} is\n{[cell.strip() for cell in a]}, not\n{[cell.strip() for cell in b]}"


def canonical(field, is_in_cents):
    """SQL for a column in a type that does not depend on the engine."""
    if pa.types.is_date(field.type):
        return field.name
    if not (pa.types.is_integer(field.type) or pa.types.is_decimal(field.type) or pa.types.is_floating(field.type)):
        return f"{field.name}::varchar"
    return f"round({field.name}::double * 100)::bigint" if is_in_cents else f"{field.name}::hugeint"


def digest(table, is_ordered, is_in_cents):
    """One row that stands for a large table. Each row's text, numbers and place weigh its floats, which only nearly agree."""
    import numpy

    table = table.rename_columns([f"c{position}" for position in range(table.num_columns)])
    if is_ordered:
        table = table.append_column("place", pa.array(numpy.arange(table.num_rows)))
    floats = [field.name for field in table.schema if pa.types.is_floating(field.type) and not is_in_cents]
    exact = [canonical(field, is_in_cents) for field in table.schema if field.name not in floats]
    weight = f"(hash({', '.join(exact or ['1'])}) % 1009)"
    sums = [f"sum({weight})", *(f"fsum({name} * {weight}), count({name})" for name in floats)]
    return duckdb.from_arrow(table).aggregate(f"count(*), {', '.join(sums)}").fetchall()
