"""Write results as one HTML page."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

import jinja2
import pandas as pd

from segflow import __version__
from segflow.errors import InputError, printable
from segflow.reports.dispatch import TableKind, sections_of
from segflow.reports.section import Section
from segflow.support.files import writing


def write_report(path: str | PathLike[str], *results: Any, title: str = "Customer report") -> None:
    """Write one self-contained HTML page with a section for each result. It needs no network and runs no script.

    Examples
    --------
    >>> import segflow as sf
    >>> sf.write_report("churn.html", sf.compare_groups(sf.datasets.customers(500), "churned", baseline="no"))
    """
    if not results:
        raise InputError("write_report needs at least one result after the path.")
    # The file is opened first, so that a bad path is refused before any figure is drawn.
    with writing(path) as stream:
        sections = _in_reading_order(results)
        notes = dict.fromkeys(note for section in sections for note in section.notes)
        stream.write(_page_template().render(title=title, sections=sections, notes=notes, version=__version__))


def _in_reading_order(results: Sequence[Any]) -> list[Section]:
    """Keep the results' order, but put pockets between a comparison's finding and its detail."""
    sections: list[Section] = []
    for result in results:
        place = len(sections)
        if isinstance(result, pd.DataFrame) and TableKind.of(result) is TableKind.POCKETS:
            while place and sections[place - 1].is_detail:
                place -= 1
        sections[place:place] = sections_of(result)
    return sections


def _page_template() -> jinja2.Template:
    """Load the page. Every value that goes into it is escaped and loses its control characters."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("segflow.reports", "."), autoescape=True, finalize=printable, trim_blocks=True
    )
    return environment.get_template("page.html")
