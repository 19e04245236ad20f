"""Write results as one HTML page."""

from os import PathLike
from typing import Any

import jinja2

from segflow import __version__
from segflow.errors import InputError, printable
from segflow.reports.dispatch import sections_of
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
        sections = [section for result in results for section in sections_of(result)]
        stream.write(_page_template().render(title=title, sections=sections, version=__version__))


def _page_template() -> jinja2.Template:
    """Load the page. Every value that goes into it is escaped and loses its control characters."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("segflow.reports", "."), autoescape=True, finalize=printable, trim_blocks=True
    )
    return environment.get_template("page.html")
