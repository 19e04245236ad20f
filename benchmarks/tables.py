"""Lay measurements out as Markdown."""

from itertools import groupby


def duration(seconds):
    if seconds < 1:
        return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else "1 s"
    return f"{seconds:.3g} s"


def ratio(value):
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def markdown_tables(rows):
    """Return a table for each title. Beside a peer's time stands its time over ours: above 1, we win."""
    tables = {}
    for title, group in groupby(sorted(rows, key=lambda row: row["table"]), key=lambda row: row["table"]):
        lines = [
            {
                "Case": row["case"],
                "segflow": duration(row["seconds"]),
                **{
                    name: f"{duration(time)} (**{ratio(time / row['seconds'])}**)"
                    for name, time in row["peers"].items()
                },
                **row["more"],
            }
            for row in group
        ]
        header = list(dict.fromkeys(name for line in lines for name in line))
        cells = [header, ["---"] * len(header), *([str(line.get(name, "")) for name in header] for line in lines)]
        tables[title] = "\n".join(f"| {' | '.join(row)} |" for row in cells)
    return tables
