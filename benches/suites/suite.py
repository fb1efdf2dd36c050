class Suite:
    """Data, and queries in each engine's language. Ours are in the program that `runner` names."""

    scale = 1
    in_memory = True
    peers = ["duckdb", "hyper", "polars", "datafusion"]
    # The columns that DuckDB stores as ENUM, and Polars as Categorical.
    enums = categoricals = []
    # Large results are compared by digest. `orders` has the sort keys of those whose order counts.
    is_large, orders = False, {}
    most_runs = 99
    is_charted = True
    runs_alone = reports_memory = reports_serial = False

    def contenders(self, threads, peers):
        """The label, engine, suite and threads of each. The first is the one that ratios refer to."""
        kinds = ["pipewright", *(peer for peer in self.peers if peers is None or peer in peers)]
        return [(kind, kind, self, threads) for kind in kinds]

    def arranged(self, _name, rows):
        return rows
