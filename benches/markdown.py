"""Writes and reads Markdown tables, as lists of rows of cells."""


def table(header, rows):
    """All columns but the first are numbers."""
    rows = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def table_headed(text, first):
    """The rows, by their first cell, of the table whose header starts with `first`: each a dict by heading."""
    for block in text.split("\n\n"):
        if block.startswith(f"| {first} |"):
            header, _, *rows = ([cell.strip(" *") for cell in line.split("|")[1:-1]] for line in block.splitlines())
            return {row[0]: dict(zip(header, row)) for row in rows}
    return {}
