from answers import CENT


class Suite:
    """Data, and queries in each engine's language. Ours are in the program that `runner` names, for each `{name}`."""

    scale = 1
    in_memory = True
    peers = ["duckdb", "hyper", "polars", "datafusion"]
    # The columns that DuckDB stores as ENUM, and Polars as Categorical.
    enums = categoricals = []
    # Large results are compared by digest. `orders` has the sort keys of those whose order counts.
    is_large, orders = False, {}
    # How far our numbers, and those of the peers, may lie from the reference.
    our_slack = slack = CENT
    # Whether an engine may refuse a query, pass the timeout or, if it is a peer, answer otherwise than DuckDB.
    may_fail = False
    most_runs = 99
    is_charted = True
    runs_alone = reports_memory = reports_serial = False

    def targets(self, _names):
        """What Cargo must build for these queries."""
        return ["--package", "pipewright-benches"]

    def contenders(self, threads, peers):
        """The label, engine, suite and threads of each. The first is the one that ratios refer to."""
        kinds = ["pipewright", *(peer for peer in self.peers if peers is None or peer in peers)]
        return [(kind, kind, self, threads) for kind in kinds]

    def arranged(self, _name, rows):
        return rows
