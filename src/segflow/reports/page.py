"""Write results as one HTML page."""

from os import PathLike
from typing import Any

import jinja2

from segflow import __version__
from segflow.errors import InputError, printable
from segflow.reports.sections import sections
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
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("segflow.reports", "."), autoescape=True, finalize=printable, trim_blocks=True
    )
    with writing(path) as stream:
        parts = [section for result in results for section in sections(result)]
        stream.write(pages.get_template("page.html").render(title=title, sections=parts, version=__version__))
