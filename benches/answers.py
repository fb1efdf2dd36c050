"""Whether two engines gave the same answer."""

import math

import duckdb
import pyarrow as pa


duckdb.execute("set enable_progress_bar = false")


def agree(ours, theirs):
    """Engines round quotients differently, so numbers may differ by a cent."""
    try:
        return math.isclose(float(ours), float(theirs), rel_tol=1e-9, abs_tol=0.011)
    except (TypeError, ValueError):
        return str(ours).strip() == str(theirs).strip()


def are_same(ours, theirs):
    return len(ours) == len(theirs) and all(len(a) == len(b) and all(map(agree, a, b)) for a, b in zip(ours, theirs))


def digest(table, is_ordered):
    """One row that stands for a large table. Each row's text, numbers and place weigh its floats, which only nearly agree."""
    import numpy

    table = table.rename_columns([f"c{position}" for position in range(table.num_columns)])
    if is_ordered:
        table = table.append_column("place", pa.array(numpy.arange(table.num_rows)))
    floats = [field.name for field in table.schema if pa.types.is_floating(field.type)]
    is_text = {field.name: not (pa.types.is_integer(field.type) or pa.types.is_decimal(field.type)) for field in table.schema}
    exact = [f"{name}::{'varchar' if is_text[name] else 'hugeint'}" for name in table.column_names if name not in floats]
    weight = f"(hash({', '.join(exact or ['1'])}) % 1009)"
    sums = [f"sum({weight})", *(f"fsum({name} * {weight}), count({name})" for name in floats)]
    return duckdb.from_arrow(table).aggregate(f"count(*), {', '.join(sums)}").fetchall()
