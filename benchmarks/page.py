"""Update the performance page.

Each generated block of the page stands between ``<!-- its title -->`` and ``<!-- end -->``. All else is left alone.
"""

import os
import platform
import re
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from benchmarks.tables import Row, Table, by_table

MACHINE = "Machine"
"""The title of the one block that is not a table."""

_BLOCK = re.compile(r"<!-- (?P<title>(?!end )[^\n]+?) -->(?P<text>.*?)<!-- end -->", re.DOTALL)
_PACKAGES = "pyomo highspy numpy scipy pandas pyarrow scikit-learn numba dask POT ortools kmodes pyfim mlxtend"


def blocks(page: str) -> dict[str, str]:
    """Return the text of each block, by title."""
    return {match["title"]: match["text"].strip() for match in _BLOCK.finditer(page)}


def with_blocks(page: str, texts: dict[str, str]) -> str:
    """Return the page with new text in the blocks of these titles."""

    def rewrite(match: re.Match[str]) -> str:
        title = match["title"]
        if title not in texts:
            return match[0]
        return "\n\n".join(part for part in (f"<!-- {title} -->", texts[title], "<!-- end -->") if part)

    return _BLOCK.sub(rewrite, page)


def with_rows(page: str, rows: Sequence[Row]) -> str:
    """Return the page with these rows updated or added. Every other row keeps its place and its cells."""
    published = blocks(page)
    texts = {}
    for title, measured in by_table(rows).items():
        table = Table.from_markdown(published.get(title, ""))
        table.update(measured)
        texts[title] = table.to_markdown()
    return with_blocks(page, texts)


def with_only_rows(page: str, rows: Sequence[Row]) -> str:
    """Return the page with tables that hold these rows and no others."""
    texts = {title: "" for title in blocks(page) if title != MACHINE}
    for title, measured in by_table(rows).items():
        texts[title] = Table.from_rows(measured).to_markdown()
    return with_blocks(page, texts)


def describe_machine() -> str:
    """Name the processor, and the version of each library that a time depends on."""
    installed = {package.name.lower(): package.version for package in metadata.distributions()}
    versions = ", ".join(f"{name} {installed[name.lower()]}" for name in _PACKAGES.split() if name.lower() in installed)
    hardware = f"{_processor()}, {os.cpu_count()} cores, {platform.system()}"
    return f"{hardware}. Python {platform.python_version()}, {versions}."


def _processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    if cpuinfo.exists() and (model := re.search(r"model name\s*: (.+)", cpuinfo.read_text())):
        return model[1].strip()
    return platform.processor() or platform.machine()
